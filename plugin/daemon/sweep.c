// SPDX-License-Identifier: GPL-3.0-or-later
/*
 * Notices what has happened behind our back. One listing of the project's requests stands in for
 * polling each booking that only waits, and brings back any that the store does not have.
 */
#include <malloc.h>

#include "daemon/engine.h"

#define SWEEP_MS (10 * MINUTE_MS)
#define SWEEP_RETRY_LONGEST_MS (30 * SECOND_MS)
#define WATCH_MS (10 * SECOND_MS)
#define WATCH_RETRY_MS (SECOND_MS / 2)

struct sweep {
	struct daemon *daemon;
	int64_t began_ms;
	GHashTable *by_request; /* "zone name" to the id of a booking not yet seen in the listing */
	bool has_rebuilt, has_failed;
};

static struct word request_key(const char *zone, const char *name)
{
	return word("%s %s", zone, name);
}

static bool is_dead(const struct gce_request *request)
{
	return request->status == PROCUREMENT_CANCELLED ||
	       request->status == PROCUREMENT_DECLINED || request->status == PROCUREMENT_FAILED;
}

/* A description leaves out a list that is too long for it, and then only Slurm has that. */
static const char *nodes_of(struct daemon *daemon, const struct booking *described)
{
	const struct cluster_reservation *found = g_hash_table_lookup(
		view_table(daemon, VIEW_RESERVATIONS), reservation_name(described).s);

	return *described->node_list || !found ? described->node_list : found->nodes;
}

/* Gives a booking the purchase that Google shows. */
static void restore(struct daemon *daemon, struct booking *booking, const struct booking *described,
		    const struct gce_request *request)
{
	booking->state = BOOKING_REQUESTING;
	booking->start = request->start;
	booking->end = request->end;
	booking->length = request->end - request->start;
	booking->price = described->price;
	booking->cost = money_cost(booking->price, (int)booking->nodes, booking->length);
	booking->sent = request->created ? request->created : 1;
	booking->created = booking->created ? booking->created : booking->sent;
	booking->cancel_by = cancel_deadline(booking->sent, booking->start);
	booking->cancel_asked = booking->is_settled = false;
	booking_set(&booking->node_list, nodes_of(daemon, described));
	booking_set(&booking->zone, request->zone);
	booking_set(&booking->share, request->share);
	booking_set(&booking->project, daemon->config.project);
	booking_set(&booking->cloud_name, request->name);
	booking_set(&booking->cloud_status, "");
	booking_set(&booking->reason, "");
}

static void make_name_unique(struct booking *booking)
{
	booking_set(&booking->name, word("%.30s-%.8s", booking->name, id_text(booking->id).s).s);
}

/* The later of two took the name when the earlier seemed over, and Slurm knows it by that name. */
static void settle_name(struct daemon *daemon, struct booking *booking)
{
	FOR_EACH_VALUE(struct tracker, other, daemon->trackers) {
		if (other->booking->id == booking->id || !booking_is_live(other->booking) ||
		    !same(other->booking->name, booking->name))
			continue;
		if (other->booking->created >= booking->created) {
			make_name_unique(booking);
			return;
		}

		struct booking *renamed = booking_copy(other->booking);

		make_name_unique(renamed);
		tracker_record(
			other, renamed,
			&(struct event){ .actor = BY_DAEMON,
					 .text = "renamed, since a later booking has its name" });
		tracker_wake(other);
	}
}

static void rebuild(struct sweep *sweep, const struct booking *known,
		    const struct booking *described, const struct gce_request *request)
{
	struct daemon *daemon = sweep->daemon;
	struct tracker *tracker = tracker_find(daemon, described->id);
	struct booking *booking = booking_copy(known ? known : described);
	time_t now = gce_now(daemon->gce);
	bool is_current = !is_dead(request) && request->end > now;

	restore(daemon, booking, described, request);
	/* Whether its owner ran "scalendar keep" is lost, and it is not ours to cancel on a guess.
	 */
	booking->is_kept |= !known;
	if (is_current)
		settle_name(daemon, booking);
	/* What is long over has nothing on its nodes, which may be another booking's by now. */
	if (request->end < now - DAY || (is_dead(request) && request->start > now))
		booking_set(&booking->node_list, "");
	if (!tracker)
		tracker = tracker_create(daemon, booking_copy(booking));
	tracker->hosts_are_clear = tracker->jobs_are_clear = tracker->is_checked = false;
	tracker_record(
		tracker, booking,
		&(struct event){ 0, BY_DAEMON,
				 "found at Google, though the store did not have it as bought",
				 is_current ? NOTICE_PROBLEM : NULL, clock_now() });
	follow_request(tracker, request);
	tracker->polled_ms = 0;
	sweep->has_rebuilt |= is_current;
}

static bool lacks_purchase(const struct booking *known, const struct gce_request *request,
			   bool is_first)
{
	return booking_is_live(known) ? !known->sent && (is_first || !is_dead(request))
				      : !is_dead(request) && !is_placed(known);
}

static void note_closing(const struct event *event, void *closed)
{
	if (same(event->notice, NOTICE_ENDED) || same(event->notice, NOTICE_FAILED))
		*(time_t *)closed = event->time;
}

/* We took a 404 for its cancellation, or a clock that was ahead for its end. */
static bool is_closed_wrongly(struct daemon *daemon, const struct booking *known,
			      const struct gce_request *request)
{
	time_t left = request->end - daemon->config.end_margin - clock_now(), closed = 0;
	struct text why;

	/* The page may be older than the status that ended it. */
	if (booking_is_live(known) || list_has("CANCELLED,DECLINED,FAILED", known->cloud_status))
		return false;
	if (known->state == BOOKING_CANCELLED || left > EARLY_STOP_MOST)
		return request->end > clock_now();
	store_history(daemon->store, known->id, note_closing, &closed, &why);
	/* A full disk leaves a gap in the history. */
	return left > 0 && (!closed || closed > clock_now());
}

/* A request that no tracker has as its own. */
static void consider(struct sweep *sweep, const struct gce_request *request)
{
	struct daemon *daemon = sweep->daemon;
	bool is_first = !daemon->reconciled_ms;

	if (!is_first && (is_dead(request) || request->end < clock_now()))
		return;

	g_autoptr(booking_t) described =
		booking_from_description(request->description, daemon->settings.name);

	if (!described || !same(request->name, booking_cloud_name(described->id).s) ||
	    request->end <= request->start || request->end - request->start > 2 * WINDOW_LONGEST)
		return;

	struct tracker *tracker = tracker_find(daemon, described->id);
	struct text why = { 0 };
	g_autoptr(booking_t) known =
		tracker ? booking_copy(tracker->booking)
			: store_find(daemon->store, &(struct store_filter){ .id = described->id },
				     &why);

	if (why.length) {
		log_line(LOG_ERR, "%s", why.s);
		sweep->has_failed = true;
	} else if (!known || lacks_purchase(known, request, is_first) ||
		   (!is_dead(request) && is_closed_wrongly(daemon, known, request))) {
		rebuild(sweep, known, described, request);
	}
}

static void visit(const struct gce_request *request, void *argument)
{
	struct sweep *sweep = argument;
	struct word key = request_key(request->zone, request->name);
	const uint64_t *id = g_hash_table_lookup(sweep->by_request, key.s);
	struct tracker *tracker = id ? tracker_find(sweep->daemon, *id) : NULL;

	if (!tracker || !booking_is_live(tracker->booking)) {
		consider(sweep, request);
		return;
	}
	/* This page may be older than what the tracker has read, so a difference only makes it
	 * look. */
	if (follow_differs(tracker->booking, request))
		return;
	if (clock_now() < tracker->booking->start)
		tracker->polled_ms = sweep->began_ms;
	g_hash_table_remove(sweep->by_request, key.s);
}

static bool sweep_cloud(struct daemon *daemon, struct text *why)
{
	g_autoptr(GHashTable) unseen =
		g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
	struct sweep sweep = { daemon, clock_ms(), unseen, false, false };
	bool is_first = !daemon->reconciled_ms;

	FOR_EACH_VALUE(struct tracker, tracker, daemon->trackers) {
		const struct booking *booking = tracker->booking;

		if (booking_is_live(booking) && is_placed(booking) && !booking->is_borrowed)
			g_hash_table_insert(
				unseen, g_strdup(request_key(booking->zone, booking->cloud_name).s),
				g_memdup(&booking->id, sizeof(booking->id)));
	}
	if ((is_first && !view_refresh(daemon, VIEW_RESERVATIONS, MINUTE_MS, why)) ||
	    gce_request_list(daemon->gce, visit, &sweep, why) != GCE_OK)
		return false;
	if (sweep.has_failed)
		return fail(why, "the store cannot be read");
	FOR_EACH_VALUE(uint64_t, id, unseen) {
		struct tracker *tracker = tracker_find(daemon, *id);

		if (tracker) {
			tracker->polled_ms = 0;
			lane_wake(tracker, LANE_REQUEST);
		}
	}
	/* Closed reservations that have no booking would stand in the way of purchases. */
	reservations_prune(daemon);
	nodes_prune(daemon);
	daemon->reconciled_ms = clock_ms();
	if (sweep.has_rebuilt)
		daemon_ring(daemon, ANY_USER);
	FOR_EACH_VALUE(struct tracker, tracker, daemon->trackers)
		if (is_first || tracker->is_unsaved)
			lane_wake(tracker, LANE_REQUEST);
	task_notify();
	return true;
}

/* Logs a trouble when it begins, changes and ends. */
static void log_trouble(struct text *last, bool went_well, const struct text *why,
			const char *recovery)
{
	if (went_well && last->length)
		log_line(LOG_NOTICE, "%s", recovery);
	else if (!went_well && !same(last->s, why->s))
		log_line(LOG_ERR, "%s", why->s);
	fail(last, "%s", went_well ? "" : why->s);
}

void sweep_run(void *argument)
{
	struct daemon *daemon = argument;
	struct text last = { 0 }, why;

	for (int failures = 0; !daemon->is_stopping;) {
		/* The cluster's name tells which requests are ours. */
		if (!*daemon->settings.name || clock_ms() < daemon->sweep_due_ms) {
			task_wait(MAX(daemon->sweep_due_ms, clock_ms() + SECOND_MS));
			continue;
		}
		daemon->sweep_due_ms = clock_ms() + SWEEP_MS;

		bool went_well = sweep_cloud(daemon, &why);

		malloc_trim(0); /* a page of the listing takes megabytes to parse */
		log_trouble(&last, went_well, &why, "Google's list of requests can be read again");
		failures = went_well ? 0 : MIN(failures + 1, 10);
		if (!went_well)
			daemon->sweep_due_ms = clock_ms() + MIN((SECOND_MS / 4) << failures,
								SWEEP_RETRY_LONGEST_MS);
	}
}

/* A slurmctld that was away may have lost our last changes, or have another slurm.conf. */
static bool read_slurm_anew(struct daemon *daemon, struct text *why)
{
	if (!intake_scan_all(daemon, why))
		return false;
	FOR_EACH_VALUE(struct tracker, tracker, daemon->trackers)
		tracker_wake(tracker);
	return true;
}

static enum cluster_result watch_slurm(struct daemon *daemon, bool was_away, struct text *why)
{
	struct cluster_settings settings;

	if (cluster_load_settings(&settings, why) != CLUSTER_OK)
		return CLUSTER_UNREACHABLE;
	was_away |= settings.started != daemon->settings.started;
	daemon->settings = settings;
	task_notify();
	if (!view_refresh(daemon, VIEW_RESERVATIONS, 0, why) ||
	    (was_away && !read_slurm_anew(daemon, why)))
		return CLUSTER_UNREACHABLE;
	FOR_EACH_VALUE(struct tracker, tracker, daemon->trackers)
		if (*tracker->booking->node_list && !is_over(tracker) &&
		    !reservation_looks_right(tracker))
			lane_wake(tracker, LANE_JOBS);
	/* A partition that cannot be parked in must not hold up the others. */
	return parking_keep(daemon, why) ? CLUSTER_OK : CLUSTER_REFUSED;
}

void watch_run(void *argument)
{
	struct daemon *daemon = argument;
	enum cluster_result result = CLUSTER_UNREACHABLE;
	struct text last = { 0 }, why;

	while (!daemon->is_stopping) {
		if (clock_ms() < daemon->watch_due_ms) {
			task_wait(daemon->watch_due_ms);
			continue;
		}
		daemon->watch_due_ms = clock_ms() + WATCH_MS;
		result = watch_slurm(daemon, result == CLUSTER_UNREACHABLE, &why);
		log_trouble(&last, result == CLUSTER_OK, &why, "Slurm is as it should be again");
		if (result != CLUSTER_OK)
			daemon->watch_due_ms =
				clock_ms() +
				(result == CLUSTER_REFUSED ? WATCH_MS / 4 : WATCH_RETRY_MS);
		if (result != CLUSTER_UNREACHABLE && !daemon->is_ready) {
			daemon->is_ready = true;
			daemon_publish(daemon);
			task_notify();
		}
	}
}

bool daemon_reconcile(struct daemon *daemon, struct text *why)
{
	return watch_slurm(daemon, true, why) == CLUSTER_OK && sweep_cloud(daemon, why);
}
