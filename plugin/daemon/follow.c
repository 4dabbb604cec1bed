// SPDX-License-Identifier: GPL-3.0-or-later
/* A request that Google has: its status, its cancellation, its capacity, and its end. */
#include "daemon/doctor.h"
#include "daemon/engine.h"

#define LATE_AFTER (10 * MINUTE)
#define DEADLINE_WARNING (6 * HOUR)
#define ENDING_WARNING HOUR
/* Long enough before the last free moment to outlast a short outage. */
#define ABANDON_AHEAD HOUR
#define CANCEL_REPEAT_MS (5 * MINUTE_MS)

#define POLL_DUE_MS SECOND_MS /* just after the start */
#define POLL_LATE_MS (3 * SECOND_MS)
#define POLL_SHORT_MS (10 * SECOND_MS) /* while some nodes are missing */
#define POLL_FULL_MS MINUTE_MS

static bool has_status(const struct booking *booking, const char *statuses)
{
	return list_has(statuses, booking->cloud_status);
}

static bool is_delivered(const struct booking *booking)
{
	return booking->is_borrowed || has_status(booking, "FULFILLED,FAILED_PARTIALLY_FULFILLED");
}

static bool has_started(enum booking_state state)
{
	return state == BOOKING_STARTING || state == BOOKING_ACTIVE;
}

/* A TPU reservation may list chips that cannot run yet, and only trying them tells. */
static bool is_on_trial(const struct booking *booking)
{
	return booking->state == BOOKING_STARTING && !is_delivered(booking) &&
	       machine_find(booking->machine)->kind == MACHINE_TPU;
}

static bool had_capacity(const struct booking *booking)
{
	return is_delivered(booking) || (has_started(booking->state) && !is_on_trial(booking));
}

/* The state that Google's status puts a booking in. Capacity and the clock take it further. */
static enum booking_state state_for(enum procurement status, enum booking_state state)
{
	switch (status) {
	case PROCUREMENT_DRAFTING:
	case PROCUREMENT_PENDING_APPROVAL:
		return state == BOOKING_BOOKED || has_started(state) ? state : BOOKING_REQUESTING;
	case PROCUREMENT_UNSPECIFIED: /* It exists, and so may be billed. */
	case PROCUREMENT_PENDING_AMENDMENT_APPROVAL:
	case PROCUREMENT_APPROVED:
	case PROCUREMENT_COMMITTED:
	case PROCUREMENT_PROCURING:
	case PROCUREMENT_PROVISIONING:
	case PROCUREMENT_FULFILLED:
	case PROCUREMENT_FAILED_PARTIALLY_FULFILLED:
		return has_started(state) ? state : BOOKING_BOOKED;
	case PROCUREMENT_DECLINED:
		return BOOKING_REFUSED;
	case PROCUREMENT_FAILED:
		return has_started(state) ? state : BOOKING_FAILED;
	case PROCUREMENT_CANCELLED:
		break;
	}
	return BOOKING_CANCELLED;
}

/* Why the booking has come to its new state. Returns the kind of notice, or NULL. */
static const char *explain(const struct config *config, const struct booking *booking,
			   struct text *reason)
{
	switch (booking->state) {
	case BOOKING_BOOKED:
		fail(reason, "booked %ld x %s in %s, %s to %s, for %s; %s", booking->nodes,
		     booking->machine, booking->zone, time_text(booking->start, NULL).s,
		     time_text(booking->end, NULL).s, config_money(config, booking->cost).s,
		     cancel_text(booking->cancel_by, clock_now(), NULL).s);
		return NOTICE_BOOKED;
	case BOOKING_REFUSED:
		fail(reason, "Google declined the request, and nothing was bought: "
			     "\"scalendar avail\" shows what is on offer");
		return NOTICE_REFUSED;
	case BOOKING_FAILED:
		fail(reason, "Google failed to deliver the capacity");
		return NOTICE_FAILED;
	case BOOKING_CANCELLED:
		fail(reason, "%s",
		     booking->cancel_asked ? booking->reason
					   : "cancelled at Google, and not by slurmcald");
		return NOTICE_CANCELLED;
	case BOOKING_NEEDS_APPROVAL:
	case BOOKING_REQUESTING:
	case BOOKING_STARTING:
	case BOOKING_ACTIVE:
	case BOOKING_ENDED:
		break;
	}
	fail(reason, "%s", "");
	return NULL;
}

static const char *status_name(const struct gce_request *request)
{
	return *request->status_name ? request->status_name : "PROCUREMENT_STATUS_UNSPECIFIED";
}

static bool has_other_window(const struct booking *booking, const struct gce_request *request)
{
	return request->end > request->start && request->start > 0 &&
	       (request->start != booking->start || request->end != booking->end);
}

bool follow_differs(const struct booking *booking, const struct gce_request *request)
{
	return !same(booking->cloud_status, status_name(request)) ||
	       has_other_window(booking, request) ||
	       (*request->reservation && !same(booking->reservation, request->reservation));
}

static void take_window(struct tracker *tracker, const struct gce_request *request)
{
	struct booking *moved = booking_copy(tracker->booking);
	struct text text = { 0 };

	moved->start = request->start;
	moved->end = request->end;
	moved->cost = money_cost(moved->price, (int)moved->nodes, moved->end - moved->start);
	moved->cancel_by = earlier(
		moved->cancel_by,
		cancel_deadline(moved->sent ? moved->sent : request->created, moved->start));
	text_add(&text, "the window is %s to %s, which makes the cost %s",
		 time_text(moved->start, NULL).s, time_text(moved->end, NULL).s,
		 config_money(&tracker->daemon->config, moved->cost).s);
	tracker_record(tracker, moved,
		       &(struct event){ 0, BY_GOOGLE, text.s,
					moved->cost > moved->ceiling ? NOTICE_PROBLEM : NULL,
					moved->start ^ moved->end << 16 });
}

void follow_request(struct tracker *tracker, const struct gce_request *request)
{
	if (!follow_differs(tracker->booking, request))
		return;
	if (has_other_window(tracker->booking, request))
		take_window(tracker, request);

	struct booking *changed = booking_copy(tracker->booking);
	struct word status = word("the request is %s", shown(status_name(request)).s);
	struct event event = { .actor = BY_GOOGLE, .text = status.s, .round = clock_now() };
	struct text reason;

	booking_set(&changed->cloud_status, shown(status_name(request)).s);
	if (*request->reservation || !*changed->reservation)
		booking_set(&changed->reservation,
			    *request->reservation ? request->reservation : changed->cloud_name);
	changed->state = request->status == PROCUREMENT_FAILED && is_on_trial(tracker->booking)
				 ? BOOKING_FAILED
				 : state_for(request->status, changed->state);
	if (changed->state != tracker->booking->state) {
		event.notice = explain(&tracker->daemon->config, changed, &reason);
		event.text = event.notice ? reason.s : status.s;
		if (!booking_is_live(changed))
			booking_set(&changed->reason, reason.s);
	}
	tracker_record(tracker, changed, &event);
	tracker_wake(tracker);
}

static bool poll_request(struct tracker *tracker, struct text *why)
{
	g_autoptr(booking_t) booking = booking_copy(tracker->booking);
	struct gce_request *request;
	enum gce_result result = gce_request_get(tracker->daemon->gce, booking->project,
						 booking->zone, booking->cloud_name, &request, why);

	if (result == GCE_OK) {
		follow_request(tracker, request);
		gce_request_free(request);
	} else if (result == GCE_ABSENT) {
		/* Google deletes only what is cancelled or past. What it has delivered is judged by
		 * its capacity. */
		if (clock_now() < booking->end && !had_capacity(booking))
			tracker_enter(tracker, BOOKING_CANCELLED, BY_GOOGLE, NOTICE_CANCELLED,
				      "its request was cancelled and deleted at Google");
	}
	return result == GCE_OK || result == GCE_ABSENT;
}

/* Google's status and the reservation's own count must both allow VMs: never the clock alone. */
static bool poll_capacity(struct tracker *tracker, struct text *why)
{
	g_autoptr(booking_t) booking = booking_copy(tracker->booking);
	const struct machine *machine = machine_find(booking->machine);
	enum gce_result result = GCE_OK;
	int usable = 0;

	/* PROVISIONING may last for a day of the window, which is billed. */
	if (is_delivered(booking) || has_status(booking, "PROVISIONING") ||
	    booking->state == BOOKING_ACTIVE)
		result = gce_reservation_usable(tracker->daemon->gce, booking->project,
						booking->zone, booking->reservation, machine,
						&usable, why);
	if (result == GCE_DENIED && is_delivered(booking)) {
		/* Each VM is verified all the same, and is the evidence. */
		usable = (int)booking->nodes;
		if (!booking->is_borrowed)
			tracker_report(tracker, "cannot read the reservation: %s", why->s);
	} else if (result == GCE_ABSENT) {
		usable = 0;
	} else if (result != GCE_OK) {
		return false;
	}
	usable = (int)MIN(usable, booking->nodes);
	if (usable != tracker->census.usable)
		lane_wake(tracker, LANE_HOSTS);
	tracker->census.usable = usable;
	if (usable && tracker->booking->state == BOOKING_BOOKED)
		tracker_enter(tracker, BOOKING_STARTING, BY_GOOGLE, NULL,
			      word("%d of %ld nodes are usable", usable, booking->nodes).s);
	return true;
}

/* When to ask Google next. A booking that only waits is left to the sweep's one listing. */
static int64_t poll_time(const struct tracker *tracker)
{
	const struct booking *booking = tracker->booking;
	int64_t last_ms = tracker->polled_ms, start_ms = booking->start * SECOND_MS;

	if (!last_ms || last_ms > clock_ms())
		return tracker->daemon->reconciled_ms || clock_ms() >= start_ms ? 0 : start_ms;
	if (last_ms >= start_ms) {
		int64_t pause_ms = tracker->census.usable == booking->nodes	     ? POLL_FULL_MS
				   : last_ms < start_ms + MINUTE_MS		     ? POLL_DUE_MS
				   : tracker->census.usable && is_delivered(booking) ? POLL_SHORT_MS
										     : POLL_LATE_MS;

		return last_ms + pause_ms;
	}

	int64_t since_ms =
		booking->cancel_asked ? tracker->cancelled_ms : booking->sent * SECOND_MS;

	if (booking->cancel_asked || has_status(booking, "PENDING_APPROVAL,APPROVED"))
		return MIN(start_ms,
			   last_ms + CLAMP((last_ms - since_ms) / 3,
					   booking->cancel_asked ? SECOND_MS / 4 : 2 * SECOND_MS,
					   10 * MINUTE_MS));
	return start_ms;
}

static bool poll_if_due(struct tracker *tracker, struct text *why)
{
	if (clock_ms() >= poll_time(tracker)) {
		int64_t began_ms = clock_ms();

		if (!tracker->booking->is_borrowed && !poll_request(tracker, why))
			return false;
		if (began_ms >= tracker->booking->start * SECOND_MS && !is_over(tracker) &&
		    !poll_capacity(tracker, why))
			return false;
		tracker->polled_ms = began_ms;
	}
	lane_due(tracker, LANE_REQUEST, poll_time(tracker));
	return true;
}

static void forget_cancel(struct tracker *tracker, const char *refusal)
{
	struct booking *kept = booking_copy(tracker->booking);

	kept->cancel_asked = false;
	/* Or the next look would find it without jobs, and ask again. */
	kept->is_kept = true;
	g_free(kept->reason);
	kept->reason =
		g_strdup_printf("Google did not cancel it, so it is still billed: %s", refusal);
	make_printable(kept->reason);
	tracker_record(tracker, kept,
		       &(struct event){ 0, BY_GOOGLE, kept->reason, NOTICE_PROBLEM, clock_now() });
}

/* Another project's nodes can be given back at any time, and the hours so far still count. */
static void give_back(struct tracker *tracker)
{
	time_t now = clock_now();
	struct booking *changed = booking_copy(tracker->booking);

	changed->state = now > changed->start ? BOOKING_ENDED : BOOKING_CANCELLED;
	if (changed->state == BOOKING_ENDED) {
		changed->cost = booking_cost_between(changed, changed->start, now);
		changed->end = earlier(changed->end, now);
	}
	tracker_record(tracker, changed,
		       &(struct event){ 0, BY_DAEMON, changed->reason, NOTICE_CANCELLED, now });
}

static bool cancel(struct tracker *tracker, struct text *why)
{
	g_autoptr(booking_t) booking = booking_copy(tracker->booking);
	struct text refusal;

	if (booking->is_borrowed) {
		give_back(tracker);
		return true;
	}
	if (tracker->cancelled_ms && clock_ms() < tracker->cancelled_ms + CANCEL_REPEAT_MS)
		return true;

	enum gce_result result = gce_request_cancel(tracker->daemon->gce, booking->project,
						    booking->zone, booking->cloud_name, &refusal);

	if (result == GCE_OK)
		tracker->cancelled_ms = clock_ms();
	if (!poll_request(tracker, why))
		return false;
	if (result == GCE_OK || !booking_is_live(tracker->booking))
		return true;
	/* Google may take a cancellation only once it has approved the request. */
	if (gce_is_transient(result) ||
	    (result != GCE_DENIED && has_status(booking, "PENDING_APPROVAL,APPROVED") &&
	     clock_now() < booking->cancel_by))
		return fail(why, "Google has not taken the cancellation yet: %s", refusal.s);
	forget_cancel(tracker, refusal.s);
	return true;
}

static bool is_abandoned(const struct tracker *tracker)
{
	const struct booking *booking = tracker->booking;

	return booking->job && !booking->is_kept && !booking->cancel_asked &&
	       clock_now() < booking->cancel_by && !tracker_has_runnable_job(tracker);
}

/* scancel does not stop the bill. So the owner is told, and we stop it while that is still free. */
static bool mind_deadline(struct tracker *tracker, struct text *why)
{
	const struct booking *booking = tracker->booking;
	time_t cancel_by = booking->cancel_by, now = clock_now();

	if (booking->job && !booking->is_kept && !booking->cancel_asked &&
	    !tracker_has_runnable_job(tracker))
		tracker_tell(tracker, NOTICE_UNUSED, 0,
			     "it has no job left, but scancel does not stop the bill; %s%s",
			     cancel_text(cancel_by, now, NULL).s,
			     is_abandoned(tracker) ? ". Unless it gets a job or you run "
						     "\"scalendar keep\", it will be "
						     "cancelled an hour before that"
						   : "");
	if (now >= cancel_by || !lane_reached(tracker, LANE_REQUEST, cancel_by - DEADLINE_WARNING))
		return true;
	tracker_tell(tracker, NOTICE_DEADLINE, 0, "it %s, and is billed in full after that",
		     cancel_text(cancel_by, now, NULL).s);
	if (!lane_reached(tracker, LANE_REQUEST, cancel_by - ABANDON_AHEAD) ||
	    !tracker->booking->job)
		return true;
	lane_due(tracker, LANE_REQUEST, clock_ms() + MINUTE_MS);
	if (!intake_refresh(tracker, why))
		return false;
	if (!is_abandoned(tracker))
		return true;

	struct booking *changed = booking_copy(tracker->booking);

	changed->cancel_asked = true;
	booking_set(&changed->reason,
		    "cancelled before its last free moment, since no job of it could still run");
	tracker_record(tracker, changed,
		       &(struct event){ .actor = BY_DAEMON, .text = changed->reason });
	lane_wake(tracker, LANE_REQUEST);
	return true;
}

/* What was sound at the purchase may have been changed since, and a day is time to mend it. */
static bool check_ahead(struct tracker *tracker, struct text *why)
{
	g_autoptr(booking_t) booking = booking_copy(tracker->booking);

	if (tracker->is_checked || !lane_reached(tracker, LANE_REQUEST, booking->start - DAY) ||
	    clock_now() > booking->start - MINUTE)
		return true;

	const struct pool *configured =
		config_pool(&tracker->daemon->config, booking->partition, booking->zone);
	struct pool pool = configured ? *configured : (struct pool){ 0 };
	enum diagnosis diagnosis = DOCTOR_ILL;

	if (configured)
		diagnosis = doctor_check_pool(tracker->daemon, booking->partition, &pool,
					      (int)booking->nodes, why);
	else
		fail(why, "calendar.conf no longer has [Zone %s] in partition %s", booking->zone,
		     booking->partition);
	if (diagnosis == DOCTOR_ILL)
		tracker_report(tracker, "it starts at %s, and may not be usable: %s",
			       time_text(booking->start, NULL).s, why->s);
	tracker->is_checked = diagnosis != DOCTOR_UNSURE;
	return tracker->is_checked;
}

static void mind_window(struct tracker *tracker)
{
	if ((tracker->booking->state == BOOKING_BOOKED ||
	     (is_on_trial(tracker->booking) && !tracker->census.running)) &&
	    lane_reached(tracker, LANE_REQUEST, tracker->booking->start + LATE_AFTER) &&
	    tracker->polled_ms >= tracker->booking->start * SECOND_MS)
		tracker_tell(tracker, NOTICE_LATE, 0,
			     "Google has not delivered what was due at %s (the request is %s); "
			     "jobs will get the time that remains",
			     time_text(tracker->booking->start, NULL).s,
			     tracker->booking->cloud_status);
	if (tracker->booking->state == BOOKING_ACTIVE && clock_now() < jobs_end(tracker) &&
	    lane_reached(tracker, LANE_REQUEST, jobs_end(tracker) - ENDING_WARNING))
		tracker_tell(tracker, NOTICE_ENDING, 0, "its jobs must end by %s",
			     time_text(jobs_end(tracker), NULL).s);
}

/* No status means "ended", so that is told by the clock, once the VMs are gone. */
static bool finish(struct tracker *tracker, struct text *why)
{
	if (!tracker->hosts_are_clear)
		return true;
	if (tracker->booking->state != BOOKING_ACTIVE && !tracker->booking->is_borrowed &&
	    !poll_request(tracker, why))
		return false;

	const struct booking *booking = tracker->booking;

	if (!booking_is_live(booking) || !is_over(tracker))
		return true;
	if (had_capacity(booking))
		tracker_enter(tracker, BOOKING_ENDED, BY_DAEMON, NOTICE_ENDED,
			      word("its window ended at %s", time_text(booking->end, NULL).s).s);
	else
		tracker_enter(tracker, BOOKING_FAILED, BY_DAEMON, NOTICE_FAILED,
			      "its window passed, and Google never delivered the capacity");
	return true;
}

bool follow_step(struct tracker *tracker, struct text *why)
{
	if (lane_reached(tracker, LANE_REQUEST, closing_time(tracker)))
		return finish(tracker, why);

	purchase_free(g_steal_pointer(&tracker->purchase));

	/* A cancellation that Google keeps failing must not keep the booking from starting. */
	struct text trouble;
	bool is_cancelling = tracker->booking->cancel_asked && !cancel(tracker, &trouble);

	if (!booking_is_live(tracker->booking))
		return true;
	mind_window(tracker);
	if (!poll_if_due(tracker, why))
		return false;
	if (is_cancelling)
		return fail(why, "%s", trouble.s);
	if (!booking_is_live(tracker->booking) || clock_now() >= tracker->booking->start)
		return true;
	return mind_deadline(tracker, why) && check_ahead(tracker, why);
}
