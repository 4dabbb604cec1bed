// SPDX-License-Identifier: GPL-3.0-or-later
/* A booking's tracker: how its changes are stored, and how its lanes are run. */
#include "daemon/engine.h"

#define RETRY_FIRST_MS 250
#define RETRY_LONGEST_MS (30 * SECOND_MS)
/* While nodes are paid for, an outage should end within seconds of its cause. */
#define RETRY_LONGEST_PAID_MS (4 * SECOND_MS)
/* Trouble that has lasted this many tries is more than a blip, and the owner is told. */
#define FAILURES_TOLD 12

static void free_job(void *job)
{
	cluster_job_free(job);
}

static void drop_tracker(void *tracker)
{
	tracker_release(tracker);
}

GHashTable *trackers_create(void)
{
	return g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, drop_tracker);
}

void trackers_add(GHashTable *trackers, struct tracker *tracker)
{
	g_hash_table_insert(trackers, g_memdup(&tracker->booking->id, sizeof(uint64_t)),
			    tracker_hold(tracker));
}

struct tracker *tracker_create(struct daemon *daemon, struct booking *booking)
{
	struct tracker *tracker = g_new0(struct tracker, 1);

	tracker->daemon = daemon;
	tracker->booking = booking;
	tracker->jobs = g_hash_table_new_full(NULL, NULL, NULL, free_job);
	tracker->told = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	FOR_EACH(lane, tracker->lanes, LANES)
		lane->tracker = tracker;
	trackers_add(daemon->trackers, tracker);
	daemon_outdate(daemon);
	return tracker;
}

struct tracker *tracker_find(struct daemon *daemon, uint64_t booking)
{
	return g_hash_table_lookup(daemon->trackers, &booking);
}

struct tracker *tracker_hold(struct tracker *tracker)
{
	tracker->references++;
	return tracker;
}

void tracker_release(struct tracker *tracker)
{
	if (!tracker || --tracker->references > 0)
		return;
	FOR_EACH(lane, tracker->lanes, LANES)
		g_free(lane->trouble);
	purchase_free(tracker->purchase);
	hosts_free(tracker->hosts);
	g_hash_table_unref(tracker->told);
	g_hash_table_unref(tracker->jobs);
	booking_free(tracker->booking);
	g_free(tracker);
}

static bool save(struct tracker *tracker, const struct booking *booking, const struct event *event,
		 struct text *why)
{
	struct event timed = event ? *event : (struct event){ 0 };

	timed.time = clock_now();
	if (!store_save(tracker->daemon->store, booking, event ? &timed : NULL, why))
		return false;
	tracker->is_unsaved = false;
	return true;
}

static void replace(struct tracker *tracker, struct booking *changed, const struct event *event)
{
	struct listing before, after;
	bool has_moved = changed->state != tracker->booking->state;

	booking_list(tracker->booking, &before);
	booking_list(changed, &after);
	if (booking_is_live(changed) != booking_is_live(tracker->booking) ||
	    !listing_equals(&before, &after))
		daemon_outdate(tracker->daemon);
	if (event)
		log_line(LOG_INFO, "booking %s, %s: %s: %s", changed->name,
			 booking_state_name(changed->state), event->actor, event->text);
	booking_free(tracker->booking);
	tracker->booking = changed;
	if (has_moved)
		tracker_wake(tracker);
	task_notify();
}

bool tracker_commit(struct tracker *tracker, struct booking *changed, const struct event *event,
		    struct text *why)
{
	if (tracker->booking->is_settled ? fail(why, "booking %s is over", changed->name)
					 : save(tracker, changed, event, why)) {
		replace(tracker, changed, event);
		return true;
	}
	booking_free(changed);
	return false;
}

void tracker_record(struct tracker *tracker, struct booking *changed, const struct event *event)
{
	struct text why;

	if (!save(tracker, changed, event, &why)) {
		log_line(LOG_CRIT, "booking %s: %s", changed->name, why.s);
		tracker->is_unsaved = true;
		lane_due(tracker, LANE_REQUEST, clock_ms() + SECOND_MS);
	}
	replace(tracker, changed, event);
}

void tracker_enter(struct tracker *tracker, enum booking_state state, const char *actor,
		   const char *notice, const char *reason)
{
	struct booking *changed = booking_copy(tracker->booking);

	changed->state = state;
	booking_set(&changed->reason, reason);
	make_printable(changed->reason);

	/* A booking that comes to a state again is told of again. */
	struct event event = { 0, actor, changed->reason, notice, clock_now() };

	tracker_record(tracker, changed, &event);
}

static void PRINTF(4, 0) tell(struct tracker *tracker, const char *notice, int64_t round,
			      const char *format, va_list arguments)
{
	g_autofree char *text = g_strdup_vprintf(format, arguments);

	if (same(notice, NOTICE_PROBLEM))
		round = round << 32 | g_str_hash(text);

	struct word key = word("%s %ld", notice, round);

	if (g_hash_table_contains(tracker->told, key.s))
		return;
	make_printable(text);
	tracker_record(tracker, booking_copy(tracker->booking),
		       &(struct event){ 0, BY_DAEMON, text, notice, round });
	g_hash_table_add(tracker->told, g_strdup(key.s));
}

void tracker_tell(struct tracker *tracker, const char *notice, int64_t round, const char *format,
		  ...)
{
	va_list arguments;

	va_start(arguments, format);
	tell(tracker, notice, round, format, arguments);
	va_end(arguments);
}

void tracker_report(struct tracker *tracker, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	tell(tracker, NOTICE_PROBLEM, clock_now() / DAY, format, arguments);
	va_end(arguments);
}

void lane_due(struct tracker *tracker, enum lane lane, int64_t at_ms)
{
	struct lane_state *state = &tracker->lanes[lane];

	if (at_ms >= state->due_ms)
		return;
	state->due_ms = at_ms;
	if (!state->is_running)
		task_notify();
}

void lane_wake(struct tracker *tracker, enum lane lane)
{
	lane_due(tracker, lane, 0);
}

bool lane_reached(struct tracker *tracker, enum lane lane, time_t time)
{
	if (clock_now() >= time)
		return true;
	lane_due(tracker, lane, time * SECOND_MS);
	return false;
}

void tracker_wake(struct tracker *tracker)
{
	for (int lane = 0; lane < LANES; lane++)
		lane_wake(tracker, lane);
}

void tracker_forget_times(struct tracker *tracker)
{
	tracker->cancelled_ms = 0;
	tracker->lands_by = earlier(tracker->lands_by, clock_now() + DOUBT_MS / SECOND_MS);
	hosts_forget_times(tracker->hosts);
	if (tracker->purchase)
		purchase_forget_times(tracker->purchase);
}

/* The last thing that happens to a tracker, once the other lanes have left nothing behind. */
static bool settle(struct tracker *tracker, struct text *why)
{
	if (!tracker->hosts_are_clear || !tracker->jobs_are_clear || tracker->lands_by ||
	    tracker->lanes[LANE_HOSTS].is_running || tracker->lanes[LANE_JOBS].is_running)
		return true;

	struct booking *settled = booking_copy(tracker->booking);

	settled->is_settled = true;
	if (!tracker_commit(tracker, settled, NULL, why))
		return false;
	g_hash_table_remove(tracker->daemon->trackers, &settled->id);
	return true;
}

static bool request_step(struct tracker *tracker, struct text *why)
{
	bool went_well;

	if (!booking_is_live(tracker->booking))
		return settle(tracker, why);
	went_well = (is_placed(tracker->booking) ? follow_step : purchase_step)(tracker, why);
	return went_well && (!tracker->is_unsaved || save(tracker, tracker->booking, NULL, why));
}

static void note_failure(struct tracker *tracker, enum lane lane, struct text *why)
{
	struct lane_state *state = &tracker->lanes[lane];
	bool is_paid = is_placed(tracker->booking) && !is_over(tracker) &&
		       clock_now() >= tracker->booking->start;
	int64_t pause_ms = (int64_t)RETRY_FIRST_MS << MIN(state->failures, 10);

	make_printable(why->s);
	if (!same(state->trouble, why->s))
		log_line(LOG_WARNING, "booking %s: %s; trying again", tracker->booking->name,
			 why->s);
	booking_set(&state->trouble, why->s);
	if (++state->failures == FAILURES_TOLD && !tracker->booking->is_settled)
		tracker_report(tracker, "slurmcald keeps trying, but: %s", why->s);
	lane_due(tracker, lane,
		 clock_ms() + MIN(pause_ms, is_paid ? RETRY_LONGEST_PAID_MS : RETRY_LONGEST_MS));
}

static void run_lane(void *argument)
{
	static bool (*const steps[LANES])(struct tracker *, struct text *) = {
		[LANE_REQUEST] = request_step,
		[LANE_HOSTS] = hosts_step,
		[LANE_JOBS] = jobs_step,
	};
	struct lane_state *state = argument;
	struct tracker *tracker = state->tracker;
	enum lane lane = state - tracker->lanes;
	struct text why = { 0 };

	state->due_ms = INT64_MAX;
	if (tracker->daemon->is_stopping || steps[lane](tracker, &why)) {
		state->failures = 0;
		g_free(g_steal_pointer(&state->trouble));
	} else {
		note_failure(tracker, lane, &why);
	}
	state->is_running = false;
	if (lane != LANE_REQUEST && tracker->hosts_are_clear && is_over(tracker))
		lane_wake(tracker, LANE_REQUEST);
	task_notify();
	tracker_release(tracker);
}

void lane_start(struct tracker *tracker, enum lane lane)
{
	tracker->lanes[lane].is_running = true;
	task_start(run_lane, &tracker_hold(tracker)->lanes[lane]);
}
