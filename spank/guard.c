// SPDX-License-Identifier: GPL-3.0-or-later
/*
 * The last check before a task runs on a calendar node: that the daemon verified this very machine
 * for the job's own booking. It trusts only slurmctld, and there only what users cannot change.
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "calendar.h"
#include "cluster/compat.h"
#include "core/request.h"

#define NODES_ARGUMENT "nodes="

/* Between the daemon's clock and this machine's. A replacement takes longer than this to boot. */
#define CLOCK_SKEW 20

/* Long enough for slurmctld to restart or to fail over. */
#define PATIENCE (5 * MINUTE)

/* The daemon renews a mark within seconds of a reboot, or of slurmctld losing it. */
#define MARK_PATIENCE 8

/* Why the step may not run; empty if it may. Tasks are forked after the judgement. */
static struct text refusal;

static bool hostlist_has(const char *list, const char *node)
{
	hostlist_ref hosts = slurm_hostlist_create(list);
	bool is_there = hosts && slurm_hostlist_find(hosts, node) >= 0;

	if (hosts)
		slurm_hostlist_destroy(hosts);
	return is_there;
}

static bool is_in_a_pool(const char *node)
{
	struct config *config = calloc(1, sizeof(*config));
	char path[PATH_SIZE];
	struct text ignored;
	bool is_there = false;

	if (!config)
		return false;
	config_path(path);
	config_load(path, config, &ignored);
	FOR_EACH(pool, config->pools, config->pool_count)
		is_there = is_there || hostlist_has(pool->nodes, node);
	free(config);
	return is_there;
}

static bool is_calendar_node(const char *node, int count, char **arguments)
{
	FOR_EACH(argument, arguments, count)
		if (has_prefix(*argument, NODES_ARGUMENT) &&
		    hostlist_has(*argument + strlen(NODES_ARGUMENT), node))
			return true;
	return is_in_a_pool(node);
}

/* 0 if the kernel does not say. */
static time_t boot_time(void)
{
	FILE *stat = fopen("/proc/stat", "re");
	char *line = NULL;
	size_t size = 0;
	time_t booted = 0;

	if (!stat)
		return 0;
	while (!booted && getline(&line, &size, stat) > 0)
		if (has_prefix(line, "btime "))
			booted = strtoll(line + strlen("btime "), NULL, 10);
	free(line);
	fclose(stat);
	return booted;
}

static bool is_stale(const struct mark *mark)
{
	return boot_time() > mark->verified + CLOCK_SKEW;
}

static time_t seconds_running(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec;
}

static bool load(uint32_t id, char *node, job_info_msg_t **jobs, node_info_msg_t **nodes)
{
	time_t limit = seconds_running() + PATIENCE;

	while ((!*jobs && slurm_load_job(jobs, id, SHOW_ALL | SHOW_LOCAL)) ||
	       slurm_load_node_single(nodes, node, SHOW_ALL | SHOW_LOCAL)) {
		if (error_is_refusal(errno) || seconds_running() >= limit)
			return false;
		slurm_info("calendar: waiting for slurmctld: %s", slurm_strerror(errno));
		sleep(1);
	}
	return true;
}

static bool check(const slurm_job_info_t *job, const char *comment, struct mark *mark)
{
	struct request request;

	if (!job || !request_thaw(job->admin_comment, &request))
		return fail(&refusal, "the job belongs to no booking");
	if (!comment || !mark_parse(comment, mark))
		return fail(&refusal, "this machine has not been verified for any booking");
	if (request.booking != mark->booking ||
	    !same(job->resv_name, word(RESERVATION_PREFIX "%s", mark->name).s))
		return fail(&refusal, "the job is not bound to %s, the booking of this machine",
			    mark->name);
	if (time(NULL) >= mark->end)
		return fail(&refusal, "booking %s ended at %s", mark->name,
			    time_text(mark->end, NULL).s);
	if (is_stale(mark))
		return fail(&refusal, "this machine booted after it was verified for booking %s",
			    mark->name);
	return true;
}

static void export_booking(spank_t spank, const slurm_job_info_t *job, const struct mark *mark)
{
	bool has_deadline = job->deadline && job->deadline != NO_VAL;
	time_t end = has_deadline ? earlier(job->deadline, mark->end) : mark->end;

	spank_setenv(spank, "SLURM_CALENDAR_NAME", mark->name, true);
	spank_setenv(spank, "SLURM_CALENDAR_RESERVATION", job->resv_name, true);
	spank_setenv(spank, "SLURM_CALENDAR_END", word("%lld", (long long)end).s, true);
}

/* Returns whether the step is refused for a mark that the daemon may be about to renew. */
static bool judge(spank_t spank, uint32_t id, char *node)
{
	job_info_msg_t *jobs = NULL;
	node_info_msg_t *nodes = NULL;
	struct mark mark = { 0 };
	bool may_change = false;

	refusal.length = 0;
	if (load(id, node, &jobs, &nodes)) {
		const slurm_job_info_t *job = find_job(jobs, id);
		const char *comment = nodes->record_count ? nodes->node_array->comment : NULL;

		if (check(job, comment, &mark))
			export_booking(spank, job, &mark);
		else
			may_change = !comment || !mark_parse(comment, &mark) || is_stale(&mark);
	} else {
		fail(&refusal, "slurmctld did not confirm the booking: %s", slurm_strerror(errno));
	}
	slurm_free_job_info_msg(jobs);
	slurm_free_node_info_msg(nodes);
	return may_change;
}

void guard_judge(spank_t spank, int count, char **arguments)
{
	char *node = getenv("SLURMD_NODENAME"); /* slurmstepd's own, and not the job's */
	uint32_t id = 0, step = 0;

	spank_get_item(spank, S_JOB_ID, &id);
	spank_get_item(spank, S_JOB_STEPID, &step);
	if (!node || step == SLURM_EXTERN_CONT || !is_calendar_node(node, count, arguments))
		return;
	for (int waited = 0; judge(spank, id, node) && waited < MARK_PATIENCE; waited += 2) {
		slurm_info("calendar: waiting for slurmcald: %s", refusal.s);
		sleep(2);
	}
}

/* Slurm ignores the result of an "optional" plugin, so the task's process is ended here. */
void guard_enforce(void)
{
	if (!refusal.length)
		return;
	slurm_error("calendar: this task may not run here: %s", refusal.s);
	_exit(EXIT_FAILURE);
}
