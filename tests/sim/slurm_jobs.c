// SPDX-License-Identifier: GPL-3.0-or-later
/* Jobs: job_submit's part around admit(), updates, the scheduler, and the guard's verdict. */
#include <stdlib.h>
#include <string.h>

#include "faults.h"
#include "process.h"
#include "promises.h"
#include "slurm.h"
#include "users.h"

#define REQUEUE_PAUSE 121 /* a credential's life */

static struct job *add_job(const struct job *model)
{
	require(slurm.jobs.count < JOBS_MOST, CONVERGENCE, "jobs pile up");
	slurm_touch(PART_JOBS);

	struct job *job = &slurm.jobs.each[slurm.jobs.count++];

	*job = *model;
	job->id = slurm.jobs.count;
	return job;
}

struct job *job_numbered(uint32_t id)
{
	return id && id <= (uint32_t)slurm.jobs.count ? &slurm.jobs.each[id - 1] : NULL;
}

static void set_comment(struct job *job, const char *comment)
{
	struct request request;

	job->comment = keep(comment);
	job->booking = request_thaw(comment, &request) ? request.booking : 0;
	job->host = intent_consenting(job->booking);
}

static void park(struct job *job, struct request *request, enum admission admission)
{
	if (admission == ADMIT_BUY) {
		request->booking = request->ticket = random_id();
		intent_add_consent(job->intent, request->booking);
	} else {
		request_make_join(request, request->booking);
	}

	g_autofree char *comment = request_freeze(SITE_COMMENT, request, "waiting for slurmcald");

	set_comment(job, comment);
}

struct job *job_submit(const struct submission *submission, struct job job, bool is_test)
{
	struct market market = disk_market();
	struct request request;
	struct text message = { 0 };

	if (slurm.is_down || slurm.munge_is_down)
		return NULL;

	bool is_ours = is_calendar_job(&market, submission);
	enum admission admission =
		is_ours ? admit(&market, submission, &request, &message) : ADMIT_JOIN;

	trace("sbatch by uid %u: %s", submission->uid, g_strdelimit(message.s, "\n", ' '));
	if (admission == ADMIT_QUOTE || admission == ADMIT_REFUSE)
		return NULL;
	job.uid = submission->uid;
	job.nodes = (int)MAX(submission->least_nodes, 1);
	job.minutes = submission->minutes;
	job.least_minutes = submission->least_minutes;
	job.is_held = submission->is_held;
	job.own_deadline = submission->deadline ?: TIME_LATEST;
	job.submitted = clock_now();
	job.begin = later(submission->begin, clock_now());
	job.partition = job.reservation = "";
	job.comment = SITE_COMMENT;
	if (is_ours) {
		job.partition = keep(request.partition);
		job.reservation = keep(word(PARKING_PREFIX "%s", request.partition).s);
		job.begin = later(job.begin, request.earliest);
		park(&job, &request, admission);
		if (faults_let_ring())
			process_ring(job.uid);
	}
	if (is_test || (*job.reservation && !reservation_named(job.reservation)))
		return NULL;

	struct job *added = add_job(&job);

	added->array = job.tasks > 1 ? added->id : 0;
	trace("slurm: job %u is submitted", added->id);
	return added;
}

time_t job_limit_end(const struct job *job)
{
	return job->minutes ? job->started + job->minutes * MINUTE : TIME_LATEST;
}

static bool update_times(struct job *job, const struct cluster_job_change *change, struct text *why)
{
	bool is_pending = job->state == CLUSTER_JOB_PENDING;

	job->minutes = change->minutes ?: job->minutes;
	if (is_pending && (change->least_minutes || change->clear_deadline)) {
		if (job->minutes && change->least_minutes > job->minutes)
			return fail(why, "Requested time limit is invalid");
		job->least_minutes = change->least_minutes;
	}
	if (is_pending && (change->deadline || change->clear_deadline)) {
		if (change->deadline && change->deadline < clock_now())
			return fail(why, "Invalid time specified");
		job->deadline = change->deadline;
	}
	if (change->begin && !is_pending)
		return fail(why, "Job is no longer pending execution");
	job->begin = change->begin ? later(change->begin, clock_now()) : job->begin;
	return true;
}

bool job_update(struct job *job, const struct cluster_job_change *change, struct text *why)
{
	const struct reservation *reservation =
		change->reservation ? reservation_named(change->reservation) : NULL;

	if (job->state == CLUSTER_JOB_FINISHED)
		return fail(why, "Job has already finished");
	if (change->reservation && (!reservation || !reservation_admits(reservation, job->uid)))
		return fail(why, "Access denied to requested reservation");
	slurm_touch(PART_JOBS);
	trace("slurm: job %u is updated: reservation %s, limit %ld, deadline %s, comment %s",
	      job->id, change->reservation ?: "-", change->minutes,
	      change->deadline ? time_rfc3339(change->deadline).s : "-", change->comment ?: "-");
	if (reservation)
		job->reservation = reservation->name;
	if (change->comment)
		set_comment(job, change->comment);

	bool went_well = (faults_let_whole_update() || fail(why, "Invalid time specified")) &&
			 update_times(job, change, why);

	job->is_meddled_with |= !went_well;
	return went_well;
}

static void vacate(struct job *job, enum cluster_job_state state)
{
	slurm_touch(PART_JOBS);
	FOR_EACH_NODE(node)
		if (job->allocation & node_bit(node) && job->launched && !node->down &&
		    !node->powered_down && !node->powering_down) {
			slurm_touch(PART_NODES);
			node->completing = true;
		}
	job->state = state;
	job->allocation = 0;
	job->launched = 0;
}

void job_end(struct job *job, const char *outcome)
{
	trace("slurm: job %u ends, %s", job->id, outcome);
	tally(outcome, 1);
	vacate(job, CLUSTER_JOB_FINISHED);
	job->ended = clock_now();
}

void job_requeue(struct job *job)
{
	trace("slurm: job %u is requeued", job->id);
	tally("job: requeued", 1);
	vacate(job, CLUSTER_JOB_PENDING);
	job->submitted = clock_now();
	job->begin = clock_now() + REQUEUE_PAUSE;
}

void jobs_requeue_on(const struct node *node)
{
	FOR_EACH_JOB(job)
		if (job->state == CLUSTER_JOB_RUNNING && job->allocation & node_bit(node))
			job_requeue(job);
}

bool guard_passes(const struct job *job, const struct node *node)
{
	return node->has_mark && node->mark.booking == job->booking &&
	       has_prefix(job->reservation, RESERVATION_PREFIX) &&
	       same(job->reservation + strlen(RESERVATION_PREFIX), node->mark.name) &&
	       world.now_ms / 1000 < node->mark.end &&
	       guest_of(node)->booted_ms / 1000 <= node->mark.verified + GUARD_SKEW;
}

static void launch(struct job *job)
{
	bool is_allowed = true;

	FOR_EACH_NODE(node) {
		if (!(job->allocation & node_bit(node)))
			continue;
		if (node->powered_down || node->powering_up || !node_has_slurmd(node))
			return;
		is_allowed &= guard_passes(job, node);
	}
	slurm_touch(PART_JOBS);
	trace("slurm: job %u is launched", job->id);
	job->launched = clock_now();
	require(is_allowed || slurm.may_mislead_guard || job->is_meddled_with, CONVERGENCE,
		"job %u is given a node on which the guard fails it", job->id);
	if (!is_allowed)
		job_end(job, "job: failed by the guard");
}

static bool has_its_machines(const struct job *job)
{
	FOR_EACH_NODE(node)
		if (job->allocation & node_bit(node) && !node_has_slurmd(node))
			return false;
	return true;
}

static void tend_running(struct job *job)
{
	if (!job->launched)
		launch(job);
	if (job->state != CLUSTER_JOB_RUNNING)
		return;
	if (job->launched && slurm_reached(job->launched + job->work) && has_its_machines(job)) {
		job->intent->completions++;
		job_end(job, "job: completed");
	} else if (slurm_reached(job_limit_end(job))) {
		job->intent->completions += job->launched && has_its_machines(job);
		job_end(job, "job: ran to its limit");
	}
}

/* Nodes that are up come first. 0 if there are too few. */
static node_set select_nodes(const struct job *job, const struct reservation *reservation)
{
	node_set chosen = 0;
	int left = job->nodes;

	for (int powered_down = 0; powered_down < 2; powered_down++)
		FOR_EACH_NODE(node)
			if (left && reservation->nodes & node_bit(node) &&
			    node->powered_down == powered_down && node_is_available(node) &&
			    !node_is_busy(node)) {
				chosen |= node_bit(node);
				left--;
			}
	return left ? 0 : chosen;
}

static void start(struct job *job, node_set nodes)
{
	int64_t left = (job->deadline - clock_now()) / MINUTE;

	slurm_touch(PART_JOBS);
	if (job->tasks > 1) {
		job->tasks--;
		job = add_job(job);
		job->tasks = 1;
	}
	if (job->deadline)
		job->minutes = job->minutes ? MIN(job->minutes, left) : left;
	job->state = CLUSTER_JOB_RUNNING;
	job->allocation = nodes;
	job->started = clock_now();
	trace("slurm: job %u starts on %#x for %ld minutes", job->id, nodes, job->minutes);
}

static void tend_pending(struct job *job)
{
	const struct reservation *reservation = reservation_named(job->reservation);
	node_set nodes;

	if (job->deadline &&
	    slurm_reached(job->deadline - (job->least_minutes ?: job->minutes) * MINUTE + 1)) {
		job_end(job, "job: missed its deadline");
		return;
	}
	if (!job->is_held && !job->is_unfit && reservation &&
	    reservation_admits(reservation, job->uid) &&
	    slurm_reached(later(reservation->start, job->begin)) &&
	    clock_now() < reservation->end && (nodes = select_nodes(job, reservation)))
		start(job, nodes);
}

void jobs_tick(void)
{
	FOR_EACH_JOB(job)
		if (job->state == CLUSTER_JOB_RUNNING)
			tend_running(job);
		else if (job->state == CLUSTER_JOB_PENDING)
			tend_pending(job);
}
