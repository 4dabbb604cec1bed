// SPDX-License-Identifier: GPL-3.0-or-later
/*
 * A booking's jobs. Each is parked with its status until enough verified nodes are open, and is
 * then bound: given the booking's reservation, and a deadline by which Slurm cuts its limit.
 */
#include <stdlib.h>

#include "daemon/engine.h"

/* We deal with a job this long before Slurm would end it for its deadline, and so give a reason. */
#define DEADLINE_LEAD 20
/* So many parked jobs are not all updated each time that a node comes up. */
#define DETAILED_JOBS_MOST 100
#define REMEMBERED_JOBS_SIZE 1024
/* A stranger's new job is refused. An older one was admitted once, and waits to be again. */
#define NEW_JOB_AGE (5 * MINUTE)

/* One pass over the jobs. */
struct pass {
	struct tracker *tracker;
	enum booking_state state;
	struct word reservation, parking;
	struct text status;
	GHashTable *wall_limits; /* by user, account and QOS */
	GHashTable *updated_users;
};

bool tracker_admits(const struct tracker *tracker, const struct cluster_job *job)
{
	struct listing listing;

	if (job->uid == tracker->booking->owner)
		return true;
	booking_list(tracker->booking, &listing);
	return listing_admits(&listing, job->uid, job->account);
}

bool tracker_has_job_of(const struct tracker *tracker, uid_t uid)
{
	FOR_EACH_VALUE(struct cluster_job, job, tracker->jobs)
		if (job->uid == uid && tracker_admits(tracker, job))
			return true;
	return false;
}

/* Its user can bring about either of these with scontrol, even before anything is bought. */
static bool has_left_partition(const struct tracker *tracker, const struct cluster_job *job)
{
	return !list_has(job->partition, tracker->booking->partition);
}

static bool begins_after_window(const struct tracker *tracker, const struct cluster_job *job)
{
	const struct booking *booking = tracker->booking;

	return job->begin >= later(booking->end, booking->latest + booking->length);
}

static bool is_runnable(const struct tracker *tracker, const struct cluster_job *job)
{
	return !job->is_stuck && !has_left_partition(tracker, job) &&
	       !begins_after_window(tracker, job) && tracker_admits(tracker, job);
}

bool tracker_has_runnable_job(const struct tracker *tracker)
{
	FOR_EACH_VALUE(struct cluster_job, job, tracker->jobs)
		if (is_runnable(tracker, job))
			return true;
	return false;
}

int jobs_demand(const struct tracker *tracker)
{
	time_t soon = clock_now() + tracker->daemon->config.boot_allowance;
	int64_t nodes = 0, most = tracker->booking->nodes;

	FOR_EACH_VALUE(struct cluster_job, job, tracker->jobs)
		if (job->state == CLUSTER_JOB_RUNNING ||
		    (is_runnable(tracker, job) && !job->is_held && job->begin <= soon &&
		     job->nodes <= most))
			nodes += MAX(job->nodes, 1);
	return (int)MIN(nodes, most);
}

bool jobs_carry_consent(const struct tracker *tracker)
{
	struct request request;

	FOR_EACH_VALUE(struct cluster_job, job, tracker->jobs)
		if (request_thaw(job->comment, &request) && request.ceiling &&
		    request.booking == tracker->booking->id)
			return true;
	return false;
}

static char *comment_for(const struct cluster_job *job, const struct request *request,
			 const char *status)
{
	char *comment = request_freeze(job->comment, request, status);

	if (!comment)
		g_error("out of memory");
	return comment;
}

bool job_dismiss(const struct cluster_job *job, const char *reason, struct text *why)
{
	g_autofree char *status = g_strconcat("cancelled: ", reason, NULL);
	struct request request;

	if (request_thaw(job->comment, &request)) {
		request_make_join(&request, request.booking);

		g_autofree char *comment = comment_for(job, &request, status);

		/* The reason is a courtesy: the job goes with or without it. */
		if (cluster_update_job(job, &(struct cluster_job_change){ .comment = comment },
				       why) == CLUSTER_UNREACHABLE)
			return false;
	}
	log_line(LOG_INFO, "job %u: %s", job->id, status);
	return cluster_cancel_job(job, why) == CLUSTER_OK;
}

/* Notes that the job has left us, and has the next scan confirm it. */
static bool let_go(struct tracker *tracker, const struct cluster_job *job, bool went_well)
{
	intake_changed(tracker->daemon, job->id);
	daemon_ring(tracker->daemon, job->uid);
	if (went_well && g_hash_table_remove(tracker->jobs, ID_KEY(job->id)) &&
	    !g_hash_table_size(tracker->jobs))
		daemon_outdate(tracker->daemon);
	return went_well;
}

static bool dismiss(struct tracker *tracker, const struct cluster_job *job, const char *reason,
		    struct text *why)
{
	return let_go(tracker, job, job_dismiss(job, reason, why));
}

/* We take the change as made until the scan after the pass has read it back. */
static bool update(struct pass *pass, const struct cluster_job *job,
		   const struct cluster_job_change *change, struct text *why)
{
	struct tracker *tracker = pass->tracker;
	bool went_well = cluster_update_job(job, change, why) == CLUSTER_OK;
	struct cluster_job *known = g_hash_table_lookup(tracker->jobs, ID_KEY(job->id));

	g_hash_table_add(pass->updated_users, ID_KEY(job->uid));
	if (!went_well || !known)
		return went_well;
	intake_changed(tracker->daemon, job->id);
	booking_set(&known->reservation,
		    change->reservation ? change->reservation : job->reservation);
	booking_set(&known->comment, change->comment ? change->comment : job->comment);
	known->begin = change->begin ? change->begin : known->begin;
	known->minutes = change->minutes ? change->minutes : known->minutes;
	if (change->deadline || change->clear_deadline) {
		known->deadline = change->deadline;
		known->least_minutes = change->least_minutes;
	}
	return true;
}

/* Our changes to a job lift Slurm's own check of this limit, so we make it. */
static bool wall_limit(struct pass *pass, const struct cluster_job *job, int64_t *minutes,
		       struct text *why)
{
	g_autofree char *key = g_strdup_printf("%u %s %s", job->uid, job->account, job->qos);
	void *known;

	if (g_hash_table_lookup_extended(pass->wall_limits, key, NULL, &known)) {
		*minutes = GPOINTER_TO_UINT(known);
		return true;
	}
	if (cluster_wall_limit(job, minutes, why) != CLUSTER_OK)
		return false;
	g_hash_table_insert(pass->wall_limits, g_steal_pointer(&key), GUINT_TO_POINTER(*minutes));
	return true;
}

static bool is_bound(const struct pass *pass, const struct cluster_job *job)
{
	return same(job->reservation, pass->reservation.s);
}

static bool park(struct pass *pass, const struct cluster_job *job, const struct request *request,
		 const char *status, struct text *why)
{
	const struct booking *booking = pass->tracker->booking;
	g_autofree char *comment = comment_for(job, request, status);
	bool is_parked = same(job->reservation, pass->parking.s);
	time_t begin = later(request->begin, booking->start);

	if (is_parked && !job->deadline && same(comment, job->comment))
		return true;
	return update(
		pass, job,
		&(struct cluster_job_change){
			.reservation = is_parked ? NULL : pass->parking.s,
			.comment = comment,
			.begin = booking->start > clock_now() && begin != job->begin ? begin : 0,
			.clear_deadline = job->deadline,
		},
		why);
}

static time_t deadline_for(const struct tracker *tracker, const struct request *request)
{
	return request->deadline ? earlier(request->deadline, jobs_end(tracker))
				 : jobs_end(tracker);
}

static bool bind(struct pass *pass, const struct cluster_job *job, struct request *request,
		 struct text *why)
{
	struct tracker *tracker = pass->tracker;
	int64_t wall;

	if (!wall_limit(pass, job, &wall, why))
		return false;

	time_t deadline = deadline_for(tracker, request);
	int64_t left = (deadline - later(clock_now(), job->begin)) / MINUTE;
	int64_t minutes = job->minutes ? MIN(job->minutes, left) : left;

	if (wall && minutes > wall && job->minutes &&
	    !(request->least_minutes && request->least_minutes <= wall))
		return park(
			pass, job, request,
			word("its time limit is above the %s that its partition, QOS or account "
			     "allows: lower it with scontrol",
			     length_text(wall * MINUTE).s)
				.s,
			why);
	if (is_bound(pass, job) && job->deadline && job->deadline <= deadline &&
	    (!wall || job->minutes <= wall))
		return true;
	minutes = MAX(wall ? MIN(minutes, wall) : minutes, 1);

	g_autofree char *status =
		g_strdup_printf("released into booking %s; it must end by %s",
				tracker->booking->name, time_text(deadline, NULL).s);
	g_autofree char *comment = comment_for(job, request, status);

	return update(pass, job,
		      &(struct cluster_job_change){
			      .reservation = is_bound(pass, job) ? NULL : pass->reservation.s,
			      .comment = comment,
			      .deadline = deadline,
			      .minutes = minutes == job->minutes ? 0 : minutes,
			      .least_minutes = MIN(request_least_minutes(request), minutes),
		      },
		      why);
}

static const struct tracker *find_follower(const struct tracker *tracker,
					   const struct cluster_job *job)
{
	FOR_EACH_VALUE(struct tracker, other, tracker->daemon->trackers)
		if (other->booking->follows == tracker->booking->id && !is_over(other) &&
		    job->nodes <= other->booking->nodes && tracker_admits(other, job))
			return other;
	return NULL;
}

/* The job cannot start in this booking any more. */
static bool move_on(struct pass *pass, const struct cluster_job *job, struct request *request,
		    struct text *why)
{
	struct tracker *tracker = pass->tracker;
	const struct tracker *follower = find_follower(tracker, job);
	struct text reason;

	if (!follower || (request->deadline && request->deadline <= follower->booking->start)) {
		if (is_over(tracker))
			job_epitaph(tracker->booking, &reason);
		else
			fail(&reason, "less than the %s that it needs remains of booking %s%s",
			     length_text(request_least_minutes(request) * MINUTE).s,
			     tracker->booking->name,
			     request->deadline ? " before its deadline" : "");
		return dismiss(tracker, job, reason.s, why);
	}
	request->booking = follower->booking->id;

	g_autofree char *comment =
		comment_for(job, request, word("moved to booking %s", follower->booking->name).s);
	struct cluster_job_change change = {
		.reservation = pass->parking.s,
		.comment = comment,
		.minutes = request->minutes,
		.clear_deadline = job->deadline,
	};
	time_t length = follower->booking->length;
	int64_t wall;

	/* It had no limit before we cut it to what remained here. */
	if (!request->minutes && job->minutes) {
		if (!wall_limit(pass, job, &wall, why))
			return false;
		change.minutes = wall ? wall : length / MINUTE;
	}
	return let_go(tracker, job, cluster_update_job(job, &change, why) == CLUSTER_OK);
}

/* One can run over by a suspension, a deadline half applied, or a window that Google cut short. */
static bool tend_running(struct pass *pass, const struct cluster_job *job, struct text *why)
{
	struct tracker *tracker = pass->tracker;
	int64_t minutes = MAX((jobs_end(tracker) - job->counts_from) / MINUTE, 1);

	if (!is_bound(pass, job))
		return true;
	if (is_over(tracker))
		return dismiss(tracker, job, word("booking %s is over", tracker->booking->name).s,
			       why);
	if (job->minutes && job->minutes <= minutes + 1)
		return true;
	return update(pass, job, &(struct cluster_job_change){ .minutes = minutes }, why);
}

static bool tend_pending(struct pass *pass, const struct cluster_job *job, struct request *request,
			 struct text *why)
{
	struct tracker *tracker = pass->tracker;

	/* Until we have cut it, the limit is the user's, who may have changed it. */
	if (!job->deadline && !is_bound(pass, job))
		request->minutes = job->minutes;
	/* So is a begin time that we would never have given. */
	if (job->begin && clock_now() < tracker->booking->start &&
	    (job->begin < request->begin ||
	     job->begin > later(tracker->booking->start, tracker->booking->latest)))
		request->begin = job->begin;

	time_t last_start = deadline_for(tracker, request) -
			    request_least_minutes(request) * MINUTE - DEADLINE_LEAD;

	if (is_over(tracker) || begins_after_window(tracker, job) ||
	    (is_placed(tracker->booking) &&
	     (later(job->begin, tracker->booking->start) > last_start + DEADLINE_LEAD ||
	      lane_reached(tracker, LANE_JOBS, last_start))))
		return move_on(pass, job, request, why);
	if (!tracker_admits(tracker, job)) {
		struct word reason = word("booking %s is not shared with this user or account",
					  tracker->booking->name);

		return clock_now() < job->submitted + NEW_JOB_AGE
			       ? dismiss(tracker, job, reason.s, why)
			       : park(pass, job, request, reason.s, why);
	}
	if (has_left_partition(tracker, job))
		return park(
			pass, job, request,
			word("it cannot run outside partition %s: cancel it and submit it again",
			     tracker->booking->partition)
				.s,
			why);
	if (job->nodes > tracker->booking->nodes)
		return park(pass, job, request,
			    word("it needs %d nodes, and booking %s has %ld", job->nodes,
				 tracker->booking->name, tracker->booking->nodes)
				    .s,
			    why);
	/* One that is bound stays so while nodes are replaced: they are drained meanwhile. */
	if (pass->state == BOOKING_ACTIVE &&
	    (is_bound(pass, job) || MAX(job->nodes, 1) <= tracker->census.serving))
		return bind(pass, job, request, why);
	return park(pass, job, request, pass->status.s, why);
}

static bool tend(struct pass *pass, uint32_t id, struct text *why)
{
	const struct cluster_job *known = g_hash_table_lookup(pass->tracker->jobs, ID_KEY(id));
	g_autoptr(cluster_job_t) job = known ? cluster_job_copy(known) : NULL;
	struct request request;

	if (job && job->state == CLUSTER_JOB_RUNNING)
		return tend_running(pass, job, why);
	if (!job || !request_thaw(job->comment, &request))
		return true;
	request_make_join(&request, pass->tracker->booking->id);
	request.ticket = 0;
	return tend_pending(pass, job, &request, why);
}

static int compare_ids(const void *a, const void *b)
{
	uint32_t first = *(const uint32_t *)a, second = *(const uint32_t *)b;

	return (first > second) - (first < second);
}

/* The first jobs' ids are stored, so that "scalendar show JOBID" outlasts Slurm's memory. */
static void remember(struct tracker *tracker, const GArray *ids)
{
	char list[REMEMBERED_JOBS_SIZE];

	COPY(list, tracker->booking->jobs);
	FOR_EACH(id, (uint32_t *)ids->data, ids->len) {
		const struct cluster_job *job = g_hash_table_lookup(tracker->jobs, ID_KEY(*id));

		if (strlen(list) + sizeof(",4294967295") > sizeof(list))
			break;
		if (job)
			list_add(list, sizeof(list),
				 word("%u", job->array ? job->array : job->id).s);
	}
	if (same(list, tracker->booking->jobs))
		return;

	struct booking *changed = booking_copy(tracker->booking);

	booking_set(&changed->jobs, list);
	tracker_record(tracker, changed, NULL);
}

/* In the order of submission, so that the job which bought the booking gets its nodes. */
static bool tend_all(struct tracker *tracker, struct text *why)
{
	g_autoptr(GArray) ids = g_array_new(FALSE, FALSE, sizeof(uint32_t));
	g_autoptr(GHashTable) limits = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	g_autoptr(GHashTable) users = g_hash_table_new(NULL, NULL);
	struct pass pass = { tracker,
			     tracker->booking->state,
			     reservation_name(tracker->booking),
			     parking_name(tracker->booking->partition),
			     .wall_limits = limits,
			     .updated_users = users };
	struct text status;
	bool went_well = true;

	FOR_EACH_VALUE(struct cluster_job, job, tracker->jobs)
		g_array_append_val(ids, job->id);
	g_array_sort(ids, compare_ids);
	status_line(tracker, NULL, ids->len <= DETAILED_JOBS_MOST, &status);
	fail(&pass.status, "booking %s: %s", tracker->booking->name, status.s);
	/* After a change of state the lane runs again, from the first job. */
	FOR_EACH(id, (uint32_t *)ids->data, ids->len)
		if (tracker->booking->state == pass.state && !tracker->daemon->is_stopping)
			went_well &= tend(&pass, *id, went_well ? why : &status);
	/* Scans in between would have slurmctld spend half of its time on them. */
	FOR_EACH_VALUE(void, uid, users)
		daemon_ring(tracker->daemon, GPOINTER_TO_UINT(uid));
	remember(tracker, ids);
	return went_well;
}

static bool clear_away(struct tracker *tracker, struct text *why)
{
	if (tracker->jobs_are_clear)
		return true;
	if (!tend_all(tracker, why) || !intake_refresh(tracker, why))
		return false;
	FOR_EACH_VALUE(struct cluster_job, job, tracker->jobs)
		if (job->state == CLUSTER_JOB_PENDING ||
		    same(job->reservation, reservation_name(tracker->booking).s)) {
			lane_due(tracker, LANE_JOBS, clock_ms() + SECOND_MS);
			return true;
		}
	tracker->jobs_are_clear = reservation_remove(tracker, why);
	return tracker->jobs_are_clear;
}

bool jobs_step(struct tracker *tracker, struct text *why)
{
	struct text trouble;

	if (is_over(tracker))
		return clear_away(tracker, why);
	tracker->jobs_are_clear = false;
	if (is_placed(tracker->booking))
		lane_reached(tracker, LANE_JOBS, closing_time(tracker));
	/* The status changes at these times. */
	lane_reached(tracker, LANE_JOBS, tracker->booking->cancel_by + 1);
	lane_reached(tracker, LANE_JOBS, tracker->booking->start + 5);

	bool is_reserved = reservation_keep(tracker, &trouble) == CLUSTER_OK;

	return tend_all(tracker, why) && (is_reserved || fail(why, "%s", trouble.s));
}
