// SPDX-License-Identifier: GPL-3.0-or-later
/* The daemon as a whole: its start, its configuration, its snapshot, and whose turn it is. */
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "core/snapshot.h"
#include "daemon/engine.h"

/* A thousand trackers woken together should not become a thousand threads. */
#define STARTS_AT_ONCE 8
#define STARTS_PAUSE_MS 2

void daemon_outdate(struct daemon *daemon)
{
	free(g_steal_pointer(&daemon->snapshot));
	daemon->is_published = false;
	task_notify();
}

static const struct snapshot *take_snapshot(struct daemon *daemon)
{
	size_t count = 0;

	if (daemon->snapshot)
		return daemon->snapshot;
	FOR_EACH_VALUE(struct tracker, tracker, daemon->trackers)
		count += booking_is_live(tracker->booking);
	if (!(daemon->snapshot = snapshot_create(count)))
		g_error("out of memory");
	daemon->snapshot->config = daemon->config;

	struct listing *listing = daemon->snapshot->listings;

	FOR_EACH_VALUE(struct tracker, tracker, daemon->trackers)
		if (booking_is_live(tracker->booking)) {
			booking_list(tracker->booking, listing);
			listing++->has_jobs = g_hash_table_size(tracker->jobs) > 0;
		}
	return daemon->snapshot;
}

struct market daemon_market(struct daemon *daemon)
{
	const struct snapshot *snapshot = take_snapshot(daemon);

	return (struct market){ &daemon->config, snapshot->listings, snapshot->count, clock_now() };
}

/* job_submit tells files apart by inode and time. Inodes recur, and the kernel's times are coarse.
 */
static void stamp(const char *path)
{
	struct timespec times[2] = { { .tv_nsec = UTIME_OMIT } };

	clock_gettime(CLOCK_REALTIME, &times[1]);
	utimensat(AT_FDCWD, path, times, 0);
}

/* By a rename, so that job_submit never reads half. It is only a cache, so it is not synced. */
void daemon_publish(struct daemon *daemon)
{
	if (daemon->is_published)
		return;

	const struct snapshot *snapshot = take_snapshot(daemon);
	g_autofree char *path = g_build_filename(daemon->config.state_dir, SNAPSHOT_FILE, NULL);
	g_autofree char *next = g_strconcat(path, ".new", NULL);
	FILE *file = fopen(next, "we");
	bool is_written = file && fwrite(snapshot, snapshot->size, 1, file) == 1;

	is_written = file && fclose(file) == 0 && is_written;
	if (is_written)
		stamp(next);
	daemon->is_published = is_written && rename(next, path) == 0;
	if (!daemon->is_published && !daemon->cannot_publish)
		log_line(LOG_ERR, "cannot write %s: %s", path, g_strerror(errno));
	daemon->cannot_publish = !daemon->is_published;
	if (daemon->is_published)
		free(g_steal_pointer(&daemon->snapshot));
}

/* Returns when to look again. */
static int64_t start_due_lanes(struct daemon *daemon, int64_t now_ms)
{
	int64_t next_ms = now_ms + MINUTE_MS;
	int started = 0;

	FOR_EACH_VALUE(struct tracker, tracker, daemon->trackers)
		for (int lane = 0; lane < LANES; lane++) {
			const struct lane_state *state = &tracker->lanes[lane];

			if (state->is_running)
				continue;
			if (state->due_ms > now_ms)
				next_ms = MIN(next_ms, state->due_ms);
			else if (started++ < STARTS_AT_ONCE)
				lane_start(tracker, lane);
			else
				return now_ms + STARTS_PAUSE_MS;
		}
	return next_ms;
}

static void look_again(struct daemon *daemon)
{
	daemon->sweep_due_ms = daemon->watch_due_ms = 0;
	daemon_ring(daemon, ANY_USER);
	FOR_EACH_VALUE(struct tracker, tracker, daemon->trackers)
		tracker_wake(tracker);
}

static void dispatch(void *argument)
{
	struct daemon *daemon = argument;

	for (int64_t before_ms = 0; !daemon->is_stopping;) {
		int64_t now_ms = clock_ms(), next_ms = now_ms + MINUTE_MS;

		if (now_ms < before_ms - SECOND_MS) {
			log_line(LOG_WARNING, "the clock has gone back by %s",
				 length_text((before_ms - now_ms) / SECOND_MS).s);
			FOR_EACH_VALUE(struct tracker, tracker, daemon->trackers)
				tracker_forget_times(tracker);
			look_again(daemon);
		}
		before_ms = now_ms;
		if (daemon->is_ready) {
			daemon_publish(daemon);
			next_ms = start_due_lanes(daemon, now_ms);
		}
		task_wait(next_ms);
	}
}

static void load_booking(const struct booking *booking, void *daemon)
{
	tracker_create(daemon, booking_copy(booking));
}

/* A booking keeps its own nodes, price and template, but needs its pool to guard those nodes. */
static bool keeps_booking(const struct config *config, const struct booking *booking,
			  struct text *why)
{
	const struct partition *partition = config_partition(config, booking->partition);
	const struct pool *pool = config_pool(config, booking->partition, booking->zone);

	if (!partition || !same(partition->machine, booking->machine))
		return fail(why, "booking %s needs partition %s with MachineType=%s", booking->name,
			    booking->partition, booking->machine);
	if (!*booking->node_list)
		return true;
	if (!pool)
		return fail(why, "booking %s needs [Zone %s] in partition %s", booking->name,
			    booking->zone, booking->partition);

	g_auto(GStrv) held = cluster_expand(booking->node_list);
	g_auto(GStrv) configured = cluster_expand(pool->nodes);

	for (char **node = held; node && *node; node++)
		if (!configured || !g_strv_contains((const char *const *)configured, *node))
			return fail(why, "booking %s needs node %s in [Zone %s]", booking->name,
				    *node, booking->zone);
	return true;
}

static bool keeps_bookings(const struct daemon *daemon, const struct config *config,
			   const struct config *old, struct text *why)
{
	FOR_EACH_VALUE(struct tracker, tracker, daemon->trackers) {
		if (!booking_is_live(tracker->booking))
			continue;
		if (!same(config->project, old->project) || !same(config->universe, old->universe))
			return fail(why, "booking %s needs Project=%s in %s",
				    tracker->booking->name, old->project, old->universe);
		if (!keeps_booking(config, tracker->booking, why))
			return false;
	}
	return true;
}

/* A file that a reload would refuse must not come in by a restart. It may have lower caps, though.
 */
static void keep_old_config_if_needed(struct daemon *daemon)
{
	struct config *config = &daemon->config;
	g_autofree char *path = g_build_filename(config->state_dir, SNAPSHOT_FILE, NULL);
	struct snapshot *last = snapshot_read(path, NULL);
	struct text why;

	if (last && keeps_bookings(daemon, &last->config, &last->config, &why) &&
	    !keeps_bookings(daemon, config, &last->config, &why)) {
		g_autofree struct config *edited = g_new(struct config, 1);

		log_line(LOG_ERR, "keeping the old configuration, and buying nothing: %s", why.s);
		*edited = *config;
		*config = last->config;
		config->max_booking_cost = NO_CAP;
		config->daemon_port = edited->daemon_port;
		COPY(config->state_dir, edited->state_dir);
		COPY(config->metrics_address, edited->metrics_address);
	}
	free(last);
}

struct daemon *daemon_create(const struct config *config, struct text *why)
{
	struct daemon *daemon = g_new0(struct daemon, 1);

	daemon->config = *config;
	daemon->gce = gce_create(&daemon->config);
	daemon->trackers = trackers_create();
	daemon->view = view_create();
	daemon->intake = intake_create();
	daemon->store = store_open(config->state_dir, why);
	if (!daemon->store ||
	    !store_each(daemon->store, &(struct store_filter){ .unsettled = true }, load_booking,
			daemon, why)) {
		daemon_destroy(daemon);
		return NULL;
	}
	keep_old_config_if_needed(daemon);
	task_start(watch_run, daemon);
	task_start(sweep_run, daemon);
	task_start(intake_run, daemon);
	task_start(dispatch, daemon);
	return daemon;
}

void daemon_destroy(struct daemon *daemon)
{
	g_hash_table_unref(daemon->trackers);
	intake_free(daemon->intake);
	view_free(daemon->view);
	gce_destroy(daemon->gce);
	store_close(daemon->store);
	free(daemon->snapshot);
	g_free(daemon);
}

bool daemon_reconfigure(struct daemon *daemon, const struct config *config, struct text *why)
{
	const struct config *old = &daemon->config;

	if (!same(config->state_dir, old->state_dir) || config->daemon_port != old->daemon_port ||
	    !same(config->metrics_address, old->metrics_address))
		return fail(why,
			    "StateDir, DaemonPort and MetricsAddress change only at a restart");
	if (!keeps_bookings(daemon, config, old, why))
		return false;
	if (!same(config->project, old->project))
		daemon->reconciled_ms = 0;
	daemon->config = *config;
	gce_forget_token(daemon->gce);
	daemon_outdate(daemon);
	daemon_publish(daemon);
	look_again(daemon);
	return true;
}
