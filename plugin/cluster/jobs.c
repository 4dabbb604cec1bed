// SPDX-License-Identifier: GPL-3.0-or-later
/* Reading, changing and cancelling the jobs that are ours. */
#include <malloc.h>
#include <signal.h>

#include "cluster/call.h"
#include "core/request.h"

/* After a reply with this many jobs, it pays to hand the freed memory back to the system. */
#define LARGE_REPLY 1000

static bool is_ours(const slurm_job_info_t *job)
{
	struct request request;

	/* A will-run test that slurmctld refuses can leave a failed job behind. */
	if (same(job->admin_comment, FIT_TEST_COMMENT))
		return false;
	if (job->resv_name && (has_prefix(job->resv_name, RESERVATION_PREFIX) ||
			       has_prefix(job->resv_name, PARKING_PREFIX)))
		return true;
	return job->admin_comment && request_thaw(job->admin_comment, &request);
}

static enum cluster_job_state state_of(const slurm_job_info_t *job)
{
	uint32_t base = job->job_state & JOB_STATE_BASE;

	if (base == JOB_PENDING || job->job_state & (JOB_REQUEUE | JOB_REQUEUE_HOLD))
		return CLUSTER_JOB_PENDING;
	return base == JOB_RUNNING || base == JOB_SUSPENDED ? CLUSTER_JOB_RUNNING
							    : CLUSTER_JOB_FINISHED;
}

/* Slurm has three ways to say "none", for lengths and instants alike. */
static int64_t finite_or_zero(int64_t value)
{
	return value == NO_VAL || value == INFINITE ? 0 : value;
}

static time_t limit_start(const slurm_job_info_t *job)
{
	time_t limit = finite_or_zero(job->time_limit) * MINUTE;

	return later(job->start_time, limit ? finite_or_zero(job->end_time) - limit : 0);
}

static struct cluster_job *convert(const slurm_job_info_t *info)
{
	struct cluster_job *job = g_new(struct cluster_job, 1);
	enum cluster_job_state state = state_of(info);

	*job = (struct cluster_job){
		.id = info->job_id,
		.array = info->array_job_id,
		.uid = info->user_id,
		.state = state,
		.is_held = state == CLUSTER_JOB_PENDING && info->priority == 0,
		.is_stuck = info->state_reason == WAIT_DEP_INVALID,
		.nodes = finite_or_zero(info->num_nodes),
		.minutes = finite_or_zero(info->time_limit),
		.least_minutes = finite_or_zero(info->time_min),
		.submitted = info->submit_time,
		.begin = finite_or_zero(info->eligible_time),
		.deadline = finite_or_zero(info->deadline),
		.counts_from = state == CLUSTER_JOB_PENDING ? 0 : limit_start(info),
		.partition = copy_or_empty(info->partition),
		.account = copy_or_empty(info->account),
		.qos = copy_or_empty(info->qos),
		.reservation = copy_or_empty(info->resv_name),
		.comment = copy_or_empty(info->admin_comment),
	};
	return job;
}

/* Frees the reply. With a long queue this takes a while, so it runs without the turn. */
static GPtrArray *pick_ours(job_info_msg_t *reply)
{
	GPtrArray *ours = g_ptr_array_new();
	bool is_large = reply->record_count >= LARGE_REPLY;

	FOR_EACH(job, reply->job_array, reply->record_count)
		if (is_ours(job))
			g_ptr_array_add(ours, convert(job));
	free_job_reply(reply);
	if (is_large)
		malloc_trim(0);
	return ours;
}

static enum cluster_result collect(int error, job_info_msg_t *reply, GPtrArray *jobs,
				   struct text *why)
{
	g_autoptr(GPtrArray) ours = NULL;

	if (error)
		return call_result(error, why, "read Slurm's jobs");
	ours = BLOCKING(pick_ours(reply));
	FOR_EACH(job, ours->pdata, ours->len)
		g_ptr_array_add(jobs, *job);
	return CLUSTER_OK;
}

enum cluster_result cluster_load_jobs(GPtrArray *jobs, struct text *why)
{
	job_info_msg_t *reply = NULL;
	int error = CALL(slurm_load_jobs(0, &reply, SHOW_OURS));

	return collect(error, reply, jobs, why);
}

enum cluster_result cluster_load_user_jobs(uid_t uid, GPtrArray *jobs, struct text *why)
{
	job_info_msg_t *reply = NULL;
	int error = CALL(slurm_load_job_user(&reply, uid, SHOW_OURS));

	return collect(error, reply, jobs, why);
}

enum cluster_result cluster_load_job(uint32_t id, GPtrArray *jobs, struct text *why)
{
	job_info_msg_t *reply = NULL;
	int error = CALL(slurm_load_job(&reply, id, SHOW_OURS));

	return error == ESLURM_INVALID_JOB_ID ? CLUSTER_OK : collect(error, reply, jobs, why);
}

/*
 * The name of one record alone. An array's id would mean all of its records, so the record that
 * bears this id goes by the tasks that it stands for.
 */
static int name_record(uint32_t id, uint32_t array, char **name)
{
	g_autoptr(job_info_msg_t) reply = NULL;
	const slurm_job_info_t *job;
	char *tasks;
	int error;

	if (id != array) {
		*name = g_strdup_printf("%u", id);
		return 0;
	}
	error = CALL(slurm_load_job(&reply, id, SHOW_OURS));
	if (error)
		return error;
	job = find_job(reply, id);
	if (job && job->array_task_id != NO_VAL) {
		*name = g_strdup_printf("%u_%u", id, job->array_task_id);
		return 0;
	}
	if (!job || !job->array_bitmap)
		return ESLURM_INVALID_JOB_ID;
	tasks = slurm_bit_fmt_full(job->array_bitmap); /* array_task_str may be cut short */
	*name = g_strdup_printf("%u_%s", id, tasks);
	slurm_xfree((void **)&tasks);
	return 0;
}

/* For an array's tasks, slurmctld reports success and lists the failures apart. */
static int send_update(job_desc_msg_t *update)
{
	job_array_resp_msg_t *tasks = NULL;
	int error = CALL(slurm_update_job2(update, &tasks));

	if (!tasks)
		return error;
	FOR_EACH(code, tasks->error_code, tasks->job_array_count)
		if (*code)
			error = *code;
	slurm_free_job_array_resp(tasks);
	return error;
}

enum cluster_result cluster_update_job(const struct cluster_job *job,
				       const struct cluster_job_change *change, struct text *why)
{
	g_autofree char *reservation = g_strdup(change->reservation);
	g_autofree char *comment = g_strdup(change->comment);
	g_autofree char *name = NULL;
	uint32_t id = job->id;
	job_desc_msg_t update;
	int error;

	slurm_init_job_desc_msg(&update);
	update.reservation = reservation;
	update.admin_comment = comment;
	update.begin_time = change->begin;
	update.deadline = change->clear_deadline ? NO_VAL : change->deadline;
	if (change->minutes)
		update.time_limit = change->minutes;
	if (change->least_minutes || change->clear_deadline)
		update.time_min = change->least_minutes;

	error = name_record(id, job->array, &name);
	update.job_id_str = name;
	if (!error)
		error = send_update(&update);
	return call_result(error, why, "update job %u", id);
}

enum cluster_result cluster_cancel_job(const struct cluster_job *job, struct text *why)
{
	g_autofree char *name = NULL;
	uint32_t id = job->id;
	int error = name_record(id, job->array, &name);

	if (!error)
		error = CALL(slurm_kill_job2(name, SIGKILL, 0, NULL));
	if (error == ESLURM_ALREADY_DONE || error == ESLURM_INVALID_JOB_ID)
		return CLUSTER_OK;
	return call_result(error, why, "cancel job %u", id);
}
