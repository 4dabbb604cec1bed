// SPDX-License-Identifier: GPL-3.0-or-later
/*
 * The purchase: the only code that spends money.
 *
 * A booking has one name at Google. Its zone, requestId and body are stored before the insert
 * leaves, and from then on only that same insert is ever repeated, until Google has shown the
 * request or has refused it beyond doubt. Only then may another zone be tried.
 */
#include "daemon/doctor.h"
#include "daemon/engine.h"

#define DOUBT_POLL_MS (5 * SECOND_MS)
#define CONSENT_WAIT_MS 10
#define CONSENT_WAITS 100

struct purchase {
	struct refusals refusals;
	int64_t doubted_ms;    /* when an insert last had an unknown outcome, or 0 */
	struct text rejection; /* Google's definite answer to the stored insert, if it gave one */
};

void purchase_free(struct purchase *purchase)
{
	g_free(purchase);
}

void purchase_forget_times(struct purchase *purchase)
{
	purchase->doubted_ms = MIN(purchase->doubted_ms, clock_ms());
}

static bool give_up(struct tracker *tracker, enum booking_state state, const char *reason)
{
	if (booking_is_live(tracker->booking) && !is_placed(tracker->booking))
		tracker_enter(tracker, state, BY_DAEMON,
			      state == BOOKING_REFUSED ? NOTICE_REFUSED : NOTICE_CANCELLED, reason);
	return true;
}

/* BOOKING_REQUESTING if the booking may be bought at this instant; otherwise how it ends. */
static enum booking_state judge(struct tracker *tracker, struct text *why)
{
	const struct booking *booking = tracker->booking;
	const struct config *config = &tracker->daemon->config;

	if (booking->cancel_asked || (booking->job && !tracker_has_runnable_job(tracker))) {
		fail(why, "withdrawn before anything was bought%s",
		     booking->cancel_asked ? "" : ", since no job of it could still run");
		return BOOKING_CANCELLED;
	}
	if ((booking->sent ? booking->start : booking->latest) < soonest_start(booking)) {
		fail(why, "Google's %ld hours' notice ran out %s: submit again with a later start",
		     machine_lead(machine_find(booking->machine)) / HOUR,
		     booking->state == BOOKING_NEEDS_APPROVAL ? "before it was approved"
							      : "before it could be requested");
		return BOOKING_REFUSED;
	}
	FOR_EACH_ITEM(project, booking->share)
		if (!list_has(config->share_projects, project.word.s)) {
			fail(why, "bookings may no longer be shared with %s",
			     shown(project.word.s).s);
			return BOOKING_REFUSED;
		}
	/* One that waits for approval is not bought while the switch is off, and need not be lost.
	 */
	if (booking->state != BOOKING_NEEDS_APPROVAL && !buying_is_on(tracker->daemon, why))
		return BOOKING_REFUSED;
	return BOOKING_REQUESTING;
}

/* Whether a command or the sweep has taken the booking out of our hands while the turn passed. */
static bool is_overtaken(const struct tracker *tracker)
{
	return tracker->booking->state != BOOKING_REQUESTING || is_placed(tracker->booking);
}

/* The insert has failed for certain, and nothing came of it. */
static bool try_elsewhere(struct tracker *tracker, struct text *why)
{
	struct purchase *purchase = tracker->purchase;
	struct booking *unsent = booking_copy(tracker->booking);
	g_autofree char *text =
		g_strdup_printf("no capacity in %s: %s", unsent->zone, purchase->rejection.s);

	unsent->sent = 0;
	booking_set(&unsent->request_id, "");
	booking_set(&unsent->body, "");
	if (!tracker_commit(tracker, unsent, &(struct event){ .actor = BY_GOOGLE, .text = text },
			    why))
		return false;
	refusals_add(&purchase->refusals, unsent->zone, purchase->rejection.s);
	purchase->refusals.lacks_capacity = true;
	purchase->rejection.length = 0;
	lane_wake(tracker, LANE_REQUEST);
	return true;
}

static bool send_insert(struct tracker *tracker, struct text *why)
{
	struct purchase *purchase = tracker->purchase;
	g_autoptr(booking_t) sent = booking_copy(tracker->booking);
	enum gce_result result = gce_request_insert(tracker->daemon->gce, sent->project, sent->zone,
						    sent->request_id, sent->body, why);

	if (is_overtaken(tracker))
		return true;
	switch (result) {
	case GCE_UNKNOWN:
		purchase->doubted_ms = clock_ms();
		return false;
	case GCE_BUSY:
		return false;
	case GCE_OK:
	case GCE_EXISTS:
		/* Until a get shows it. One that keeps saying 404 must not make us spin. */
		lane_due(tracker, LANE_REQUEST,
			 clock_ms() + (purchase->doubted_ms ? SECOND_MS : 0));
		purchase->doubted_ms = clock_ms();
		return true;
	case GCE_NO_CAPACITY:
	case GCE_ABSENT:
	case GCE_DENIED:
	case GCE_REFUSED:
		break;
	}
	purchase->rejection = *why;
	if (result == GCE_NO_CAPACITY && !purchase->doubted_ms)
		return try_elsewhere(tracker, why);
	lane_wake(tracker, LANE_REQUEST);
	return true;
}

/* An insert has left, and Google has not shown its request. The money stays held meanwhile. */
static bool resolve(struct tracker *tracker, struct text *why)
{
	struct purchase *purchase = tracker->purchase;
	g_autoptr(booking_t) sent = booking_copy(tracker->booking);
	struct gce_request *request;
	struct text reason;
	enum gce_result result = gce_request_get(tracker->daemon->gce, sent->project, sent->zone,
						 sent->cloud_name, &request, why);

	if (result == GCE_OK) {
		tracker->polled_ms = clock_ms();
		follow_request(tracker, request);
		gce_request_free(request);
		return true;
	}
	if (result != GCE_ABSENT || !intake_refresh(tracker, why))
		return false;
	if (is_overtaken(tracker))
		return true;

	enum booking_state ending = judge(tracker, &reason);

	if (purchase->rejection.length) {
		fail(&reason, "Google refused the request: %s", purchase->rejection.s);
		ending = BOOKING_REFUSED;
	}
	if (ending == BOOKING_REQUESTING)
		return send_insert(tracker, why);
	if (!purchase->doubted_ms || clock_ms() >= purchase->doubted_ms + DOUBT_MS)
		return give_up(tracker, ending, reason.s);
	lane_due(tracker, LANE_REQUEST, clock_ms() + DOUBT_POLL_MS);
	return true;
}

static struct word new_request_id(void)
{
	uint64_t high = random_id(), low = random_id();

	return word("%08lx-%04lx-4%03lx-8%03lx-%012lx", high >> 32, high >> 16 & 0xffff,
		    high & 0xfff, low >> 52, low & 0xffffffffffff);
}

/* The last checks and the commit share one turn, so nothing can come between them. */
static bool commit_and_send(struct tracker *tracker, struct text *why)
{
	struct daemon *daemon = tracker->daemon;
	const struct booking *booking = tracker->booking;
	time_t now = clock_now(), cancel_by = cancel_deadline(now, booking->start);
	struct text text;
	enum booking_state ending = judge(tracker, &text);

	if (ending != BOOKING_REQUESTING)
		return give_up(tracker, ending, text.s);
	if (booking->cancel_by && !cancel_by)
		return give_up(
			tracker, BOOKING_REFUSED,
			"it was quoted with a right to cancel, and would now be final at once: "
			"submit it again to accept that");
	if (booking->start < soonest_start(booking) || !daemon->reconciled_ms ||
	    booking->cost > daemon->config.max_booking_cost)
		return fail(why, "the offer is out of date");
	if (!budget_allows(daemon, booking, &text))
		return give_up(tracker, BOOKING_REFUSED, text.s);

	struct booking *sent = booking_copy(tracker->booking);
	g_autofree char *description = booking_describe(sent, daemon->settings.name);

	booking_set(&sent->project, daemon->config.project);
	booking_set(&sent->cloud_name, booking_cloud_name(sent->id).s);
	booking_set(&sent->request_id, new_request_id().s);
	g_free(sent->body);
	sent->body = gce_order_body(
		&(struct gce_order){ sent->cloud_name, description, machine_find(sent->machine),
				     (int)sent->nodes, sent->start, sent->end, sent->share });
	sent->sent = now;
	sent->cancel_by = cancel_by;
	fail(&text, "requesting %s in %s, %s to %s, for %s", sent->cloud_name, sent->zone,
	     time_text(sent->start, NULL).s, time_text(sent->end, NULL).s,
	     config_money(&daemon->config, sent->cost).s);
	return tracker_commit(tracker, sent, &(struct event){ .actor = BY_DAEMON, .text = text.s },
			      why) &&
	       send_insert(tracker, why);
}

/* Records the offer with its nodes, which no other booking can then choose. */
static enum diagnosis hold(struct tracker *tracker, const struct offer *offer, struct text *why)
{
	g_autoptr(booking_t) held = booking_copy(tracker->booking);
	time_t retry;

	held->start = offer->start;
	held->end = offer->end;
	held->price = offer->pool.price;
	held->cost = offer->cost;
	booking_set(&held->zone, offer->pool.zone);
	booking_set(&held->template, offer->pool.template);
	if (!budget_allows(tracker->daemon, held, why))
		return DOCTOR_ILL;

	g_autofree char *nodes =
		nodes_choose(tracker->daemon, held, &offer->pool, offer->start, &retry, why);

	/* They were free in the survey, so another booking has just taken them. */
	if (!nodes)
		return DOCTOR_UNSURE;
	booking_set(&held->node_list, nodes);
	return tracker_commit(tracker, g_steal_pointer(&held), NULL, why) ? DOCTOR_WELL
									  : DOCTOR_UNSURE;
}

static enum diagnosis from_cluster(enum cluster_result result)
{
	return result == CLUSTER_OK	   ? DOCTOR_WELL
	       : result == CLUSTER_REFUSED ? DOCTOR_ILL
					   : DOCTOR_UNSURE;
}

/* The job that asked, or failing that the first that joined, must be able to run there. */
static enum diagnosis check_fit(struct tracker *tracker, struct text *why)
{
	g_autoptr(booking_t) booking = booking_copy(tracker->booking);
	struct word account = word("%s", booking->account);
	uint32_t first = 0;

	FOR_EACH_VALUE(struct cluster_job, job, tracker->jobs)
		if (!job->is_stuck && first != booking->job &&
		    (!first || job->id < first || job->id == booking->job))
			first = job->id;
	if (booking->job && first)
		return from_cluster(cluster_check_job(first, booking->partition, booking->node_list,
						      (int)booking->nodes, why));
	return from_cluster(cluster_check_user(booking->owner, &account, booking->partition,
					       (int)booking->nodes, why));
}

/* Whether the offer could be used. If so, its nodes are reserved in Slurm. */
static enum diagnosis examine(struct tracker *tracker, const struct offer *offer, struct text *why)
{
	struct word partition = word("%s", tracker->booking->partition);
	enum diagnosis diagnosis = doctor_check_pool(tracker->daemon, partition.s, &offer->pool,
						     (int)tracker->booking->nodes, why);

	if (is_overtaken(tracker))
		return DOCTOR_WELL;
	if (diagnosis == DOCTOR_WELL)
		diagnosis = hold(tracker, offer, why);
	if (diagnosis == DOCTOR_WELL)
		diagnosis = from_cluster(reservation_keep(tracker, why));
	return diagnosis == DOCTOR_WELL ? check_fit(tracker, why) : diagnosis;
}

static bool refuse_for_zones(struct tracker *tracker)
{
	struct text reason = tracker->purchase->refusals.reasons;

	if (tracker->purchase->refusals.lacks_capacity)
		survey_alternatives(tracker, &reason);
	return give_up(tracker, BOOKING_REFUSED, reason.s);
}

static bool needs_approval(const struct tracker *tracker)
{
	money_t threshold = tracker->daemon->config.approval_threshold;

	return threshold != NO_CAP && tracker->booking->cost > threshold &&
	       !*tracker->booking->approver;
}

static bool ask_for_approval(struct tracker *tracker)
{
	const struct booking *booking = tracker->booking;
	struct text text = { 0 };

	text_add(&text, "%s's %ld x %s in %s, %s to %s, for %s, waits for \"scalendar approve %s\"",
		 booking->user, booking->nodes, booking->machine, booking->zone,
		 time_text(booking->start, NULL).s, time_text(booking->end, NULL).s,
		 config_money(&tracker->daemon->config, booking->cost).s, booking->name);
	tracker_enter(tracker, BOOKING_NEEDS_APPROVAL, BY_DAEMON, NOTICE_APPROVAL, text.s);
	return true;
}

/* The jobs' lane takes the consent off the job, so that no later daemon can use it again. */
static bool await_consent_used(struct tracker *tracker, struct text *why)
{
	for (int i = 0; i < CONSENT_WAITS && jobs_carry_consent(tracker); i++)
		task_sleep(CONSENT_WAIT_MS);
	return intake_refresh(tracker, why) &&
	       (!jobs_carry_consent(tracker) || fail(why, "Slurm has not yet updated its job"));
}

static bool choose_and_buy(struct tracker *tracker, struct text *why)
{
	struct refusals *refusals = &tracker->purchase->refusals;
	enum diagnosis diagnosis;
	struct offer offer;

	if (!view_refresh(tracker->daemon, VIEW_NODES, 0, why) ||
	    !view_refresh(tracker->daemon, VIEW_RESERVATIONS, 0, why))
		return false;
	if (reservation_name_is_foreign(tracker->daemon, tracker->booking))
		return give_up(tracker, BOOKING_REFUSED,
			       "Slurm has a reservation of that name already: choose another");
	do {
		enum survey_result result = survey(tracker, refusals, &offer, why);

		if (result != SURVEY_FOUND)
			return result == SURVEY_NONE && refuse_for_zones(tracker);
		diagnosis = examine(tracker, &offer, why);
		if (diagnosis == DOCTOR_ILL)
			refusals_add(refusals, offer.pool.zone, why->s);
	} while (diagnosis == DOCTOR_ILL);
	if (diagnosis == DOCTOR_UNSURE || !await_consent_used(tracker, why))
		return false;
	if (is_overtaken(tracker))
		return true;
	if (needs_approval(tracker))
		return ask_for_approval(tracker);
	return commit_and_send(tracker, why);
}

bool purchase_step(struct tracker *tracker, struct text *why)
{
	if (!tracker->purchase) {
		tracker->purchase = g_new0(struct purchase, 1);
		/* What an earlier daemon sent, and heard, is unknown. */
		tracker->purchase->doubted_ms = tracker->booking->sent ? clock_ms() : 0;
	}
	if (tracker->booking->sent)
		return resolve(tracker, why);
	/* A store from a backup may not know that this was bought. The sweep wakes us. */
	if (!tracker->daemon->reconciled_ms)
		return true;

	enum booking_state ending = judge(tracker, why);

	if (ending != BOOKING_REQUESTING)
		return give_up(tracker, ending, why->s);
	if (tracker->booking->state == BOOKING_REQUESTING)
		return choose_and_buy(tracker, why);
	/* Approval may come days later, when other zones have other answers. */
	g_free(g_steal_pointer(&tracker->purchase));
	lane_due(tracker, LANE_REQUEST,
		 clock_ms() + (tracker->booking->latest - soonest_start(tracker->booking) + 1) *
				      SECOND_MS);
	return true;
}
