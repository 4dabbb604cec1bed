// SPDX-License-Identifier: GPL-3.0-or-later
/*
 * Finds our jobs in Slurm's queue, and hands each to its booking's tracker.
 *
 * The doorbell rings before a job exists, and for jobs that never will. So a ring has the user's
 * jobs scanned at once and then ever more rarely. Scans are one at a time, so that an older
 * answer never overwrites a newer one.
 */
#include <malloc.h>

#include "daemon/engine.h"

#define RESCAN_FIRST_MS 2
/* At the longest, for a user with jobs in an open window. */
#define RESCAN_BUSY_MS (10 * SECOND_MS)
#define RESCAN_LONGEST_MS (5 * MINUTE_MS)
#define RING_LASTS_MS MINUTE_MS
#define FULL_SCAN_MS (30 * MINUTE_MS)
#define FULL_SCAN_SOONEST_MS (2 * SECOND_MS)
#define RETRY_MS SECOND_MS

struct watch {
	uid_t uid;
	int64_t rung_ms, due_ms;
	int64_t rested_ms; /* rings bring no scan before this, which spares slurmctld in a burst */
	uint64_t scans, last_good_scan;
};

/* What became of a purchase that a job asked for. */
struct decision {
	uint64_t asked, booking;
	uid_t uid;
	uint64_t ticket;
	int64_t made_ms;
};

/* A job that a scan has shown. */
struct sighting {
	struct cluster_job *job;
	uint64_t named; /* the booking in its request, or 0 */
};

struct intake {
	GHashTable *watches;   /* by uid */
	GHashTable *decisions; /* by the id asked for */
	GHashTable *changed;   /* jobs that we have changed since the present scan began */
	struct watch everyone;
	bool is_scanning;
};

struct intake *intake_create(void)
{
	struct intake *intake = g_new0(struct intake, 1);

	intake->watches = g_hash_table_new_full(NULL, NULL, NULL, g_free);
	intake->decisions = g_hash_table_new_full(g_int64_hash, g_int64_equal, NULL, g_free);
	intake->changed = g_hash_table_new(NULL, NULL);
	intake->everyone.uid = ANY_USER;
	return intake;
}

void intake_free(struct intake *intake)
{
	g_hash_table_unref(intake->watches);
	g_hash_table_unref(intake->decisions);
	g_hash_table_unref(intake->changed);
	g_free(intake);
}

static struct watch *watch_for(struct intake *intake, uid_t uid)
{
	if (uid == ANY_USER)
		return &intake->everyone;

	struct watch *watch = g_hash_table_lookup(intake->watches, ID_KEY(uid));

	if (!watch) {
		watch = g_new(struct watch, 1);
		*watch = (struct watch){ .uid = uid, .due_ms = INT64_MAX };
		g_hash_table_insert(intake->watches, ID_KEY(uid), watch);
	}
	return watch;
}

void daemon_ring(struct daemon *daemon, uid_t uid)
{
	struct watch *watch = watch_for(daemon->intake, uid);

	watch->rung_ms = clock_ms();
	/* The bound is for a clock that has gone back. */
	watch->due_ms = MIN(watch->due_ms, MIN(watch->rested_ms, watch->rung_ms + RESCAN_BUSY_MS));
	task_notify();
}

void intake_changed(struct daemon *daemon, uint32_t job)
{
	if (daemon->intake->is_scanning)
		g_hash_table_add(daemon->intake->changed, ID_KEY(job));
}

static bool jobs_differ(const struct cluster_job *a, const struct cluster_job *b)
{
	return a->state != b->state || a->is_held != b->is_held || a->is_stuck != b->is_stuck ||
	       a->nodes != b->nodes || a->minutes != b->minutes ||
	       a->least_minutes != b->least_minutes || a->begin != b->begin ||
	       a->deadline != b->deadline || a->counts_from != b->counts_from ||
	       !same(a->partition, b->partition) || !same(a->reservation, b->reservation) ||
	       !same(a->account, b->account) || !same(a->qos, b->qos) ||
	       !same(a->comment, b->comment);
}

static void jobs_changed(struct tracker *tracker)
{
	tracker->jobs_are_clear = false;
	lane_wake(tracker, LANE_JOBS);
	if (*tracker->booking->share)
		lane_wake(tracker, LANE_HOSTS);
	if (clock_now() < tracker->booking->start && is_placed(tracker->booking))
		lane_wake(tracker, LANE_REQUEST);
	if (tracker->booking->state == BOOKING_NEEDS_APPROVAL)
		lane_wake(tracker, LANE_REQUEST);
}

static void hand_over(struct tracker *tracker, struct cluster_job *job)
{
	const struct cluster_job *known = g_hash_table_lookup(tracker->jobs, ID_KEY(job->id));

	if (!known || jobs_differ(known, job))
		jobs_changed(tracker);
	if (!g_hash_table_size(tracker->jobs))
		daemon_outdate(tracker->daemon);
	g_hash_table_insert(tracker->jobs, ID_KEY(job->id), job);
}

static uint64_t decide(struct daemon *daemon, const struct cluster_job *job,
		       const struct request *request, struct text *why)
{
	uint64_t booking = propose_for_job(daemon, job, request, why);
	struct decision *decision = booking ? g_new(struct decision, 1) : NULL;

	if (decision) {
		*decision = (struct decision){ request->booking, booking, job->uid, request->ticket,
					       clock_ms() };
		g_hash_table_replace(daemon->intake->decisions, &decision->asked, decision);
	}
	return booking;
}

/* For a job whose booking has no tracker. False if that cannot be dealt with yet. */
static bool take_stray(struct daemon *daemon, const struct cluster_job *job, uint64_t *booking,
		       struct text *why)
{
	g_autoptr(booking_t) past =
		store_find(daemon->store, &(struct store_filter){ .id = *booking }, why);
	struct request request;
	struct text reason;

	if (!past && why->length)
		return false;
	/* If the store was lost, Google may hold this booking. */
	if (!past && !daemon->reconciled_ms)
		return fail(why, "%s", "");
	if (!past && request_thaw(job->comment, &request) && request.ceiling)
		return (*booking = decide(daemon, job, &request, why)) != 0;
	if (job->state != CLUSTER_JOB_PENDING)
		return true;
	if (past)
		job_epitaph(past, &reason);
	else
		fail(&reason, "its booking is known neither to slurmcald nor to Google");
	return job_dismiss(job, reason.s, why);
}

/* The booking that an unfinished job belongs to or asks for; otherwise 0. */
static uint64_t booking_of(struct daemon *daemon, const struct sighting *seen)
{
	if (!seen->named || seen->job->state == CLUSTER_JOB_FINISHED)
		return 0;

	const struct decision *decision =
		g_hash_table_lookup(daemon->intake->decisions, &seen->named);

	return decision ? decision->booking : seen->named;
}

static void keep_watching(const struct tracker *tracker, uid_t uid)
{
	struct watch *watch = watch_for(tracker->daemon->intake, uid);
	int64_t until_start_ms = tracker->booking->start * SECOND_MS - clock_ms();

	watch->due_ms = MIN(watch->due_ms,
			    clock_ms() + CLAMP(until_start_ms, RESCAN_BUSY_MS, RESCAN_LONGEST_MS));
}

/* Takes the job if it has a tracker. False if it should be looked at again soon. */
static bool take_job(struct daemon *daemon, struct sighting *seen)
{
	const struct cluster_job *job = seen->job;
	uint64_t booking = booking_of(daemon, seen);
	struct text why;

	if (booking && !tracker_find(daemon, booking) && !take_stray(daemon, job, &booking, &why)) {
		if (why.length)
			log_line(LOG_WARNING, "job %u: %s", job->id, why.s);
		return false;
	}

	/* While Slurm remembers a finished job it can be requeued, and that rings no bell. */
	struct tracker *tracker = tracker_find(daemon, booking ?: seen->named);

	if (!tracker)
		return true;
	keep_watching(tracker, job->uid);
	if (booking && !g_hash_table_contains(daemon->intake->changed, ID_KEY(job->id)))
		hand_over(tracker, g_steal_pointer(&seen->job));
	return true;
}

/* Takes from the trackers those of the user's jobs that the scan does not show as theirs. */
static void forget_missing(struct daemon *daemon, uid_t uid, const struct sighting *sightings,
			   size_t count)
{
	g_autoptr(GHashTable) homes = g_hash_table_new(NULL, NULL);
	const struct cluster_job *known;
	GHashTableIter each;

	FOR_EACH(seen, sightings, count)
		g_hash_table_insert(homes, ID_KEY(seen->job->id),
				    tracker_find(daemon, booking_of(daemon, seen)));
	FOR_EACH_VALUE(struct tracker, tracker, daemon->trackers) {
		g_hash_table_iter_init(&each, tracker->jobs);
		while (g_hash_table_iter_next(&each, NULL, (void **)&known)) {
			if ((uid != ANY_USER && known->uid != uid) ||
			    g_hash_table_lookup(homes, ID_KEY(known->id)) == tracker)
				continue;
			g_hash_table_iter_remove(&each);
			jobs_changed(tracker);
			if (!g_hash_table_size(tracker->jobs))
				daemon_outdate(daemon);
		}
	}
}

static int compare_ids(const void *a, const void *b)
{
	const struct cluster_job *first = *(void *const *)a, *second = *(void *const *)b;

	return (first->id > second->id) - (first->id < second->id);
}

/* Takes the jobs. First come, first served: of two equal submissions, the earlier buys. */
static struct sighting *sight(GPtrArray *jobs)
{
	struct sighting *sightings = g_new(struct sighting, jobs->len);
	struct request request;

	g_ptr_array_sort(jobs, compare_ids);
	for (guint i = 0; i < jobs->len; i++) {
		struct cluster_job *job = g_steal_pointer(&jobs->pdata[i]);

		sightings[i] = (struct sighting){ job, request_thaw(job->comment, &request)
							       ? request.booking
							       : 0 };
	}
	return sightings;
}

static bool load_and_take(struct daemon *daemon, uid_t uid, struct text *why)
{
	g_autoptr(GPtrArray) jobs =
		g_ptr_array_new_with_free_func((GDestroyNotify)cluster_job_free);

	if ((uid == ANY_USER ? cluster_load_jobs(jobs, why)
			     : cluster_load_user_jobs(uid, jobs, why)) != CLUSTER_OK)
		return false;

	g_autofree struct sighting *sightings = sight(jobs);

	/* Whether a new job may buy depends on which of the earlier ones are left. */
	forget_missing(daemon, uid, sightings, jobs->len);
	FOR_EACH(seen, sightings, jobs->len) {
		if (!take_job(daemon, seen)) {
			struct watch *watch = watch_for(daemon->intake, seen->job->uid);

			watch->due_ms = MIN(watch->due_ms, clock_ms() + RETRY_MS);
		}
		cluster_job_free(seen->job);
	}
	return true;
}

static void plan_next_scan(struct watch *watch, int64_t began_ms, bool went_well)
{
	int64_t now_ms = clock_ms(), age_ms = now_ms - watch->rung_ms;
	int64_t took_ms = CLAMP(now_ms - began_ms, 0, RESCAN_BUSY_MS), pause_ms = INT64_MAX / 2;

	if (watch->uid == ANY_USER)
		pause_ms = FULL_SCAN_MS;
	else if (age_ms < RING_LASTS_MS || watch->due_ms != INT64_MAX)
		pause_ms = MAX(age_ms < SECOND_MS ? age_ms : MAX(SECOND_MS, age_ms / 10),
			       RESCAN_FIRST_MS);
	watch->rested_ms =
		now_ms +
		(watch->uid == ANY_USER ? MAX(10 * took_ms, FULL_SCAN_SOONEST_MS) : took_ms);
	watch->due_ms = MIN(watch->due_ms, now_ms + (went_well ? pause_ms : RETRY_MS));
	watch->due_ms = MAX(watch->due_ms, watch->rested_ms);
	/* A user with a long queue is read for a hundredth of the time, until the next ring. */
	if (went_well && began_ms > watch->rung_ms + SECOND_MS)
		watch->due_ms = MAX(watch->due_ms, now_ms + MIN(100 * took_ms, MINUTE_MS));
}

bool daemon_refresh_jobs(struct daemon *daemon, uid_t uid, struct text *why)
{
	struct intake *intake = daemon->intake;
	struct watch *watch = watch_for(intake, uid);
	uint64_t earlier_scans = watch->scans;

	/* One scan serves all who had asked before it began. */
	while (intake->is_scanning && watch->last_good_scan <= earlier_scans)
		task_wait(clock_ms() + SECOND_MS);
	if (watch->last_good_scan > earlier_scans)
		return true;
	intake->is_scanning = true;
	watch->scans++;
	watch->due_ms = INT64_MAX;

	int64_t began_ms = clock_ms();
	bool went_well = load_and_take(daemon, uid, why);

	if (went_well)
		watch->last_good_scan = watch->scans;
	plan_next_scan(watch, began_ms, went_well);
	g_hash_table_remove_all(intake->changed);
	intake->is_scanning = false;
	task_notify();
	return went_well;
}

static gboolean is_old(void *key, void *decision, void *unused)
{
	(void)key, (void)unused;
	return ((struct decision *)decision)->made_ms < clock_ms() - FULL_SCAN_MS;
}

bool intake_scan_all(struct daemon *daemon, struct text *why)
{
	bool went_well = daemon_refresh_jobs(daemon, ANY_USER, why);

	if (went_well)
		g_hash_table_foreach_remove(daemon->intake->decisions, is_old, NULL);
	malloc_trim(0);
	return went_well;
}

bool intake_refresh(struct tracker *tracker, struct text *why)
{
	g_autoptr(GHashTable) users = g_hash_table_new(NULL, NULL);
	struct listing listing;

	booking_list(tracker->booking, &listing);
	g_hash_table_add(users, ID_KEY(listing.owner));
	FOR_EACH(guest, listing.guests, listing.guest_count)
		g_hash_table_add(users, ID_KEY(*guest));
	FOR_EACH_VALUE(struct cluster_job, job, tracker->jobs)
		g_hash_table_add(users, ID_KEY(job->uid));
	FOR_EACH_VALUE(void, uid, users)
		if (!daemon_refresh_jobs(tracker->daemon, GPOINTER_TO_UINT(uid), why))
			return false;
	return true;
}

void intake_run(void *argument)
{
	struct daemon *daemon = argument;
	struct text why;

	while (!daemon->is_stopping) {
		const struct watch *next = &daemon->intake->everyone;

		FOR_EACH_VALUE(struct watch, watch, daemon->intake->watches)
			next = watch->due_ms < next->due_ms ? watch : next;
		if (!daemon->is_ready)
			task_wait(clock_ms() + MINUTE_MS);
		else if (next->due_ms > clock_ms())
			task_wait(next->due_ms);
		/* That slurmctld does not answer is for the watch on it to tell. */
		else if (next->uid == ANY_USER)
			intake_scan_all(daemon, &why);
		else
			daemon_refresh_jobs(daemon, next->uid, &why);
	}
}

static bool find_decision(struct intake *intake, uid_t uid, uint64_t ticket, struct decision *found)
{
	FOR_EACH_VALUE(struct decision, decision, intake->decisions)
		if (decision->uid == uid && decision->ticket == ticket) {
			*found = *decision;
			return true;
		}
	return false;
}

bool daemon_verdict(struct daemon *daemon, uid_t uid, uint64_t ticket, int64_t until_ms,
		    const struct local_zone *zone, struct text *verdict)
{
	struct decision decision;

	if (!ticket || !daemon->is_ready ||
	    !(find_decision(daemon->intake, uid, ticket, &decision) ||
	      (daemon_refresh_jobs(daemon, uid, verdict) &&
	       find_decision(daemon->intake, uid, ticket, &decision))))
		return false;
	return status_verdict(daemon, decision.booking, decision.booking != decision.asked,
			      until_ms, zone, verdict);
}
