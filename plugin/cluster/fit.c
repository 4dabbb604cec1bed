// SPDX-License-Identifier: GPL-3.0-or-later
/*
 * Whether a job fits the nodes that would be bought for it. Slurm accepts a parked job of any
 * shape and will not test one by its id, so we ask about a copy, at the parking's own start.
 */
#include "cluster/policy.h"
#include "core/request.h"

#define UNAVAILABLE \
	(NODE_STATE_DRAIN | NODE_STATE_FAIL | NODE_STATE_POWERING_DOWN | NODE_STATE_POWER_DOWN | \
	 NODE_STATE_NO_RESPOND)

struct trial {
	const slurm_job_info_t *job;
	struct word partition, parking;
	time_t begin;
	char *nodes;
	int count;
	uint32_t cpus; /* that Slurm would allocate */
};

static uint16_t set_or_none(uint16_t value)
{
	return value && value != INFINITE16 ? value : NO_VAL16;
}

static void describe_node(const slurm_job_info_t *job, job_desc_msg_t *copy)
{
	copy->bitflags = job->bitflags & (JOB_CPUS_SET | GRES_ENFORCE_BIND | GRES_DISABLE_BIND);
	if (job->bitflags & JOB_CPUS_SET)
		copy->cpus_per_task = job->cpus_per_task;
	copy->features = job->features;
	copy->shared = job->shared;
	copy->core_spec = job->core_spec;
	copy->pn_min_cpus = job->pn_min_cpus;
	copy->pn_min_memory = job->pn_min_memory;
	copy->pn_min_tmp_disk = job->pn_min_tmp_disk;
	copy->sockets_per_node = set_or_none(job->sockets_per_node);
	copy->cores_per_socket = set_or_none(job->cores_per_socket);
	copy->threads_per_core = set_or_none(job->threads_per_core);
	copy->ntasks_per_node = set_or_none(job->ntasks_per_node);
	copy->ntasks_per_socket = set_or_none(job->ntasks_per_socket);
	copy->ntasks_per_core = set_or_none(job->ntasks_per_core);
	copy->ntasks_per_tres = set_or_none(job->ntasks_per_tres);
	copy->cpus_per_tres = job->cpus_per_tres;
	copy->mem_per_tres = job->mem_per_tres;
	copy->tres_per_node = job->tres_per_node;
	copy->tres_per_socket = job->tres_per_socket;
}

static void describe_whole(const struct trial *trial, job_desc_msg_t *copy)
{
	const slurm_job_info_t *job = trial->job;

	copy->min_nodes = copy->max_nodes = trial->count;
	copy->min_cpus = MAX(job->num_cpus, (uint32_t)trial->count);
	copy->tres_per_job = job->tres_per_job;
	copy->tres_per_task = job->tres_per_task;
	if (job->bitflags & JOB_NTASKS_SET) {
		copy->bitflags |= JOB_NTASKS_SET;
		copy->num_tasks = job->num_tasks;
	}
}

static void describe_owner(struct trial *trial, job_desc_msg_t *copy)
{
	copy->name = FIT_TEST_COMMENT;
	copy->admin_comment = FIT_TEST_COMMENT;
	copy->work_dir = "/";
	copy->user_id = trial->job->user_id;
	copy->group_id = trial->job->group_id;
	copy->account = trial->job->account;
	copy->qos = trial->job->qos;
	copy->wckey = trial->job->wckey;
	copy->partition = trial->partition.s;
	copy->reservation = trial->parking.s;
	copy->begin_time = trial->begin;
	copy->time_limit = 1;
}

static int will_run(job_desc_msg_t *copy, uint32_t *cpus)
{
	will_run_response_msg_t *response = NULL;
	int error = CALL(slurm_job_will_run2(copy, &response));

	if (response) {
		*cpus = response->proc_cnt;
		slurm_free_will_run_response_msg(response);
	}
	return error;
}

/* The copy counts against MaxSubmitJobs, where the job itself may have taken the last place. */
static int try_copy(job_desc_msg_t *copy, uint32_t *cpus)
{
	int error = will_run(copy, cpus);

	if (error != ESLURM_ACCOUNTING_POLICY)
		return error;
	copy->user_id = copy->group_id = 0;
	copy->account = copy->qos = copy->wckey = NULL;
	error = will_run(copy, cpus);
	if (error == ESLURM_ACCOUNTING_POLICY || error == ESLURM_INVALID_ACCOUNT ||
	    error == ESLURM_INVALID_QOS)
		return 0; /* root is shut out too, which says nothing of the job */
	return error;
}

static int find_parking(struct trial *trial)
{
	g_autoptr(reserve_info_msg_t) reply = NULL;
	int error = CALL(slurm_load_reservations(0, &reply));

	if (error)
		return error;
	FOR_EACH(reservation, reply->reservation_array, reply->record_count)
		if (same(reservation->name, trial->parking.s))
			trial->begin = reservation->start_time;
	return trial->begin ? 0 : EAGAIN;
}

/* How many of the trial's nodes, and of its partition's, a will-run test would consider. */
static int count_available(const struct trial *trial, int *chosen, int *all)
{
	g_auto(GStrv) names = cluster_expand(trial->nodes);
	g_autoptr(node_info_msg_t) nodes = NULL;
	g_autoptr(partition_info_msg_t) partitions = NULL;
	int error = CALL(slurm_load_node(0, &nodes, SHOW_OURS) ||
			 slurm_load_partitions(0, &partitions, SHOW_OURS));

	if (error || !names)
		return error ? error : ESLURM_INVALID_NODE_NAME;
	slurm_populate_node_partitions(nodes, partitions);
	FOR_EACH(node, nodes->node_array, nodes->record_count) {
		if (!node->name || !node->partitions || node->node_state & UNAVAILABLE ||
		    (node->node_state & NODE_STATE_BASE) == NODE_STATE_DOWN ||
		    !list_has(node->partitions, trial->partition.s))
			continue;
		*chosen += g_strv_contains((const char *const *)names, node->name);
		*all += 1;
	}
	return 0;
}

/*
 * Slurm gives one answer for nodes that are too small and nodes that are out of service. A
 * partition's nodes are all alike, so others stand in; failing that, one node takes its share.
 */
static int test_shape(struct trial *trial)
{
	int chosen = 0, all = 0, error = find_parking(trial);
	job_desc_msg_t copy;

	if (!error)
		error = count_available(trial, &chosen, &all);
	if (error || !all)
		return error;
	slurm_init_job_desc_msg(&copy);
	describe_owner(trial, &copy);
	describe_node(trial->job, &copy);
	if (all >= trial->count)
		describe_whole(trial, &copy);
	else
		copy.min_nodes = copy.max_nodes = copy.min_cpus = 1;
	if (chosen == trial->count)
		copy.req_nodes = trial->nodes;
	return try_copy(&copy, &trial->cpus);
}

/* --nodelist and --exclude */
static bool check_named_nodes(const struct trial *trial, struct text *why)
{
	const slurm_job_info_t *job = trial->job;
	g_auto(GStrv) ours = cluster_expand(trial->nodes);
	g_auto(GStrv) required = cluster_expand(job->req_nodes);
	g_auto(GStrv) excluded = cluster_expand(job->exc_nodes);

	for (char **name = required; ours && name && *name; name++)
		if (!g_strv_contains((const char *const *)ours, *name))
			return fail(why, "the job requires %s, but would be given %s", *name,
				    trial->nodes);
	for (char **name = excluded; ours && name && *name; name++)
		if (g_strv_contains((const char *const *)ours, *name))
			return fail(why, "the job excludes %s, but would be given %s", *name,
				    trial->nodes);
	return true;
}

static enum cluster_result check_limits(const struct trial *trial, struct text *why)
{
	const slurm_job_info_t *job = trial->job;
	struct demand demand = {
		.uid = job->user_id,
		.partition = trial->partition,
		.account = word("%s", job->account ? job->account : ""),
		.qos = word("%s", job->qos ? job->qos : ""),
		.nodes = trial->count,
		.cpus = trial->cpus,
		.tres = job->tres_req_str,
	};
	struct request request;

	if (request_thaw(job->admin_comment, &request))
		demand.minutes = request.least_minutes ? request.least_minutes : request.minutes;
	return policy_check(&demand, why);
}

static enum cluster_result check_shape(struct trial *trial, struct text *why)
{
	int error = test_shape(trial);

	if (!error_is_refusal(error))
		return call_result(error, why, "test job %u", trial->job->job_id);
	fail(why, "the job does not fit %s (%s): check its CPUs, GPUs, memory and constraints",
	     trial->nodes, slurm_strerror(error));
	return CLUSTER_REFUSED;
}

enum cluster_result cluster_check_job(uint32_t id, const char *partition, const char *nodes,
				      int count, struct text *why)
{
	g_autofree char *list = g_strdup(nodes);
	g_autoptr(job_info_msg_t) reply = NULL;
	struct trial trial = {
		.partition = word("%s", partition),
		.parking = word(PARKING_PREFIX "%s", partition),
		.nodes = list,
		.count = count,
	};
	int error = CALL(slurm_load_job(&reply, id, SHOW_OURS));
	enum cluster_result result;

	trial.job = error ? NULL : find_job(reply, id);
	if (!trial.job)
		return call_result(error ? error : ESLURM_INVALID_JOB_ID, why, "read job %u", id);
	if (MIN(trial.job->num_nodes, trial.job->max_nodes) > (uint32_t)count) {
		fail(why, "the job needs %u nodes, but would be given %d", trial.job->num_nodes,
		     count);
		return CLUSTER_REFUSED;
	}
	if (!check_named_nodes(&trial, why))
		return CLUSTER_REFUSED;
	if (trial.job->max_nodes)
		trial.count = MIN((uint32_t)count, trial.job->max_nodes);

	/* The limits come first, as they name the obstacle, and again once the CPUs are known. */
	result = check_limits(&trial, why);
	if (result == CLUSTER_OK)
		result = check_shape(&trial, why);
	return result == CLUSTER_OK ? check_limits(&trial, why) : result;
}
