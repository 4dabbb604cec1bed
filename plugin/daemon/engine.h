// SPDX-License-Identifier: GPL-3.0-or-later
/* What the parts of the daemon's engine share. Commands use daemon.h alone. */
#pragma once

#include "core/quote.h"
#include "daemon/daemon.h"

#define SECOND_MS ((int64_t)1000)
#define MINUTE_MS (60 * SECOND_MS)

/* Google may stop VMs a little before the window ends. A time earlier than this is not that. */
#define EARLY_STOP_MOST (2 * HOUR)

/* How long an insert that got no answer could still take effect. */
#define DOUBT_MS (10 * MINUTE_MS)

#define ID_KEY(id) GUINT_TO_POINTER(id)

typedef struct cluster_job cluster_job_t;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(cluster_job_t, cluster_job_free)

/* Visits a hash table's values. The body must neither change the table nor pass the turn. */
#define FOR_EACH_VALUE(type, value, table) \
	for (GHashTableIter value##_at, \
	     *value##_once = (g_hash_table_iter_init(&value##_at, table), &value##_at); \
	     value##_once; value##_once = NULL) \
		for (type * value; g_hash_table_iter_next(&value##_at, NULL, (void **)&value);)

static inline time_t machines_end(const struct tracker *tracker)
{
	return tracker->stops ? earlier(tracker->stops, tracker->booking->end)
			      : tracker->booking->end;
}

/* Jobs must end by this, and the VMs go halfway between it and their own end. */
static inline time_t jobs_end(const struct tracker *tracker)
{
	return machines_end(tracker) - tracker->daemon->config.end_margin;
}

static inline time_t closing_time(const struct tracker *tracker)
{
	return machines_end(tracker) - tracker->daemon->config.end_margin / 2;
}

/* Whether Google has shown the booking's request, or its reservation is another project's. */
static inline bool is_placed(const struct booking *booking)
{
	return *booking->cloud_status || booking->is_borrowed;
}

static inline bool is_over(const struct tracker *tracker)
{
	return !booking_is_live(tracker->booking) ||
	       (is_placed(tracker->booking) && clock_now() >= closing_time(tracker));
}

/* tracker.c */

/* Takes the booking, which must be stored already or be marked is_unsaved. */
struct tracker *tracker_create(struct daemon *daemon, struct booking *booking);

/*
 * tracker_commit() for what has happened whether or not it can be stored, so that a full disk
 * idles no node: the copy always becomes the tracker's, and is stored as soon as it can be.
 * Neither a purchase nor a user's wish may go this way.
 */
void tracker_record(struct tracker *tracker, struct booking *changed, const struct event *event);

/* Records a new state with its reason, and a notice unless that is NULL. */
void tracker_enter(struct tracker *tracker, enum booking_state state, const char *actor,
		   const char *notice, const char *reason);

/* Queues a notice, once for each kind and round. */
void tracker_tell(struct tracker *tracker, const char *notice, int64_t round, const char *format,
		  ...) PRINTF(4, 5);

/* Tells of a problem, once a day for each text. */
void tracker_report(struct tracker *tracker, const char *format, ...) PRINTF(2, 3);

/* The clock has gone back, so what is planned is too far off. */
void tracker_forget_times(struct tracker *tracker);

void lane_start(struct tracker *tracker, enum lane lane);
void lane_wake(struct tracker *tracker, enum lane lane);
void lane_due(struct tracker *tracker, enum lane lane, int64_t at_ms); /* or sooner */

/* Whether that time has come. If not, the lane will run when it does. */
bool lane_reached(struct tracker *tracker, enum lane lane, time_t time);

/* The lanes. One that returns false is tried again, after a pause that grows. */
bool purchase_step(struct tracker *tracker, struct text *why);
bool follow_step(struct tracker *tracker, struct text *why);
bool hosts_step(struct tracker *tracker, struct text *why);
bool jobs_step(struct tracker *tracker, struct text *why);

void purchase_free(struct purchase *purchase);
void purchase_forget_times(struct purchase *purchase);
void hosts_free(struct hosts *hosts);
void hosts_forget_times(struct hosts *hosts);

/* follow.c */

/* Takes Google's word for the request's window and status. */
void follow_request(struct tracker *tracker, const struct gce_request *request);
bool follow_differs(const struct booking *booking, const struct gce_request *request);

/* survey.c */

/* Where and when a booking could be bought. */
struct offer {
	struct pool pool;
	time_t start, end;
	money_t cost;
};

/* Zones that have said no, and why. */
struct refusals {
	char zones[LIST_SIZE];
	struct text reasons;
	bool lacks_capacity;
};

enum survey_result {
	SURVEY_FOUND,
	SURVEY_NONE,
	SURVEY_UNSURE
};

/* The earliest offer, and of those the cheapest. Adds the zones that have none to the refusals. */
enum survey_result survey(struct tracker *tracker, struct refusals *refusals, struct offer *offer,
			  struct text *why);
void refusals_add(struct refusals *refusals, const char *zone, const char *reason);

/* Appends the nearest windows that Google does offer. */
void survey_alternatives(struct tracker *tracker, struct text *text);

/* The first start that Google would accept in a request sent very soon. */
time_t soonest_start(const struct booking *booking);

/* nodes.c */

/*
 * Nodes of the pool that are free for the booking from that start, as a host list for the caller
 * to g_free(). If there are too few: NULL, and in "retry" a later start worth trying, or 0.
 * It reads the view, which the caller has refreshed, and does not pass the turn.
 */
char *nodes_choose(struct daemon *daemon, const struct booking *booking, const struct pool *pool,
		   time_t start, time_t *retry, struct text *why);

/* nodes_prune.c */

void nodes_prune(struct daemon *daemon);

/* view.c: Slurm's nodes and reservations, loaded once for all the trackers that want them. */

enum view_part {
	VIEW_NODES,
	VIEW_RESERVATIONS
};

struct view *view_create(void);
void view_free(struct view *view);

/* Loads the part unless it is younger than that, and than our last change to it. */
bool view_refresh(struct daemon *daemon, enum view_part part, int64_t age_ms, struct text *why);
void view_outdate(struct daemon *daemon, enum view_part part);

/* By name. Valid until the turn passes. */
GHashTable *view_table(struct daemon *daemon, enum view_part part);

/* reservation.c */

struct word reservation_name(const struct booking *booking);
struct word parking_name(const char *partition);

/* Makes the booking's Slurm reservation what it should be, and reads it back. */
enum cluster_result reservation_keep(struct tracker *tracker, struct text *why);
bool reservation_remove(struct tracker *tracker, struct text *why);

/* Whether the view shows it with the right times, which is cheap to tell. */
bool reservation_looks_right(const struct tracker *tracker);
bool reservation_name_is_foreign(struct daemon *daemon, const struct booking *booking);
bool parking_keep(struct daemon *daemon, struct text *why);

/* Deletes reservations of ours that belong to no booking. */
void reservations_prune(struct daemon *daemon);

/* intake.c */

struct intake *intake_create(void);
void intake_free(struct intake *intake);
void intake_run(void *daemon);
bool intake_scan_all(struct daemon *daemon, struct text *why);

/* Looks at the jobs of the booking's owner, and of everyone who has one in it. */
bool intake_refresh(struct tracker *tracker, struct text *why);

/* We have just changed the job, so a scan that is under way may show it as it was. */
void intake_changed(struct daemon *daemon, uint32_t job);

/* propose.c */

/*
 * Decides a purchase that a job asks for. Returns the booking that the job now belongs to: a new
 * one, which may be REFUSED, or one that it joins; 0 if that cannot be decided yet. Passes the
 * turn.
 */
uint64_t propose_for_job(struct daemon *daemon, const struct cluster_job *job,
			 const struct request *request, struct text *why);

/* Whether anything may be bought now. */
bool buying_is_on(struct daemon *daemon, struct text *why);

/* jobs.c */

/* Writes the reason into a job and cancels it. */
bool job_dismiss(const struct cluster_job *job, const char *reason, struct text *why);

bool tracker_admits(const struct tracker *tracker, const struct cluster_job *job);
bool tracker_has_runnable_job(const struct tracker *tracker);

/* The nodes that the booking's jobs hold, or could use now. */
int jobs_demand(const struct tracker *tracker);

/* Whether a job still carries the consent that must be used only once. */
bool jobs_carry_consent(const struct tracker *tracker);

/* status.c */

/* The details, which tracker_status() has, are counts of nodes and errors: they change often. */
void status_line(const struct tracker *tracker, const struct local_zone *zone, bool in_detail,
		 struct text *status);

/* Waits until that time for the booking to be requested or refused, and says how it stands. */
bool status_verdict(struct daemon *daemon, uint64_t id, bool is_join, int64_t until_ms,
		    const struct local_zone *zone, struct text *verdict);

/* What became of a booking, for its jobs. */
void job_epitaph(const struct booking *booking, struct text *text);

/* sweep.c */

void sweep_run(void *daemon);
void watch_run(void *daemon);

/* daemon.c: job_submit's picture of the bookings is out of date. */
void daemon_outdate(struct daemon *daemon);
