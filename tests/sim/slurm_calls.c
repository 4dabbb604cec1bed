// SPDX-License-Identifier: GPL-3.0-or-later
/* cluster.h on the model. A call takes time to arrive, takes effect, and takes time to return. */
#include <stdio.h>

#include "faults.h"
#include "process.h"
#include "promises.h"
#include "slurm.h"

#define MESSAGE_TIMEOUT_MS SECONDS(10)
#define UNREACHABLE "Unable to contact slurm controller"

static bool arrives(struct text *why)
{
	if (process_reaches(POINT_BEFORE_SLURM)) {
		count_call();
		task_block(world.now_ms + 1 + faults_slurm_delay_ms());
	}
	if (process_is_up() && !slurm.is_down && !slurm.munge_is_down && faults_let_slurm())
		return true;
	return fail(why, UNREACHABLE);
}

static enum cluster_result answer(bool went_well, struct text *why)
{
	bool is_lost = !process_reaches(POINT_AFTER_SLURM) || !faults_let_slurm();

	task_block(world.now_ms +
		   (is_lost ? MESSAGE_TIMEOUT_MS : roll(3) + faults_slurm_delay_ms()));
	if (is_lost || !process_is_up())
		return fail(why, UNREACHABLE), CLUSTER_UNREACHABLE;
	return went_well ? CLUSTER_OK : CLUSTER_REFUSED;
}

enum cluster_result cluster_load_settings(struct cluster_settings *settings, struct text *why)
{
	if (!arrives(why))
		return CLUSTER_UNREACHABLE;
	*settings = site.settings;
	return answer(true, why);
}

/* Users */

struct word user_name(uid_t uid)
{
	return uid ? word("user%u", uid - FIRST_UID) : word("root");
}

static bool directory_answers(void)
{
	task_block(world.now_ms + roll(2));
	return process_is_up() && !slurm.directory_is_down;
}

enum cluster_result cluster_user_name(uid_t uid, struct word *name)
{
	*name = user_name(uid);
	return directory_answers() ? CLUSTER_OK : CLUSTER_UNREACHABLE;
}

enum cluster_result cluster_user_id(const char *name, uid_t *uid)
{
	if (!directory_answers())
		return CLUSTER_UNREACHABLE;
	for (*uid = FIRST_UID; *uid < FIRST_UID + USERS; ++*uid)
		if (same(user_name(*uid).s, name))
			return CLUSTER_OK;
	return CLUSTER_REFUSED;
}

bool cluster_user_is_listed(uid_t uid, const char *list)
{
	return directory_answers() && list_has(list, user_name(uid).s);
}

/* Jobs */

static struct cluster_job *show_job(const struct job *job)
{
	struct cluster_job *shown = g_new(struct cluster_job, 1);
	bool has_started = job->state != CLUSTER_JOB_PENDING;

	*shown = (struct cluster_job){
		.id = job->id,
		.array = job->array,
		.uid = job->uid,
		.state = job->state,
		.is_held = job->is_held,
		.nodes = job->nodes,
		.minutes = job->minutes,
		.least_minutes = job->least_minutes,
		.submitted = job->submitted,
		.begin = job->begin,
		.deadline = job->deadline,
		.counts_from = has_started ? job->started : 0,
		.partition = g_strdup(job->partition),
		.account = g_strdup(""),
		.qos = g_strdup(""),
		.reservation = g_strdup(job->reservation),
		.comment = g_strdup(job->comment),
	};
	return shown;
}

enum cluster_result cluster_load_user_jobs(uid_t uid, GPtrArray *jobs, struct text *why)
{
	unsigned before = jobs->len;

	if (!arrives(why))
		return CLUSTER_UNREACHABLE;
	FOR_EACH_JOB(job)
		if (job->booking && (uid == (uid_t)-1 || job->uid == uid))
			g_ptr_array_add(jobs, show_job(job));

	enum cluster_result result = answer(true, why);

	if (result != CLUSTER_OK)
		g_ptr_array_set_size(jobs, (int)before);
	return result;
}

enum cluster_result cluster_load_jobs(GPtrArray *jobs, struct text *why)
{
	return cluster_load_user_jobs((uid_t)-1, jobs, why);
}

enum cluster_result cluster_update_job(const struct cluster_job *known,
				       const struct cluster_job_change *change, struct text *why)
{
	if (!arrives(why))
		return CLUSTER_UNREACHABLE;

	struct job *job = job_numbered(known->id);

	if (job)
		promises_see_job_update(job, change);
	return answer(job ? job_update(job, change, why) : fail(why, "Invalid job id"), why);
}

enum cluster_result cluster_cancel_job(const struct cluster_job *known, struct text *why)
{
	if (!arrives(why))
		return CLUSTER_UNREACHABLE;

	struct job *job = job_numbered(known->id);

	if (job && job->state != CLUSTER_JOB_FINISHED) {
		promises_see_job_cancel(job);
		job_end(job, "job: cancelled by the daemon");
	}
	return answer(true, why);
}

static bool is_within_limits(uid_t uid, int nodes, struct text *why)
{
	return uid != LIMITED_USER || nodes == 1 || fail(why, "its QOS allows one node");
}

enum cluster_result cluster_check_job(uint32_t id, const char *partition, const char *nodes,
				      int count, struct text *why)
{
	(void)partition, (void)nodes;
	if (!arrives(why))
		return CLUSTER_UNREACHABLE;

	const struct job *job = job_numbered(id);

	return answer(job && !job->is_unfit && job->nodes <= count
			      ? is_within_limits(job->uid, job->nodes, why)
			      : fail(why, "Requested node configuration is not available"),
		      why);
}

enum cluster_result cluster_check_user(uid_t uid, struct word *account, const char *partition,
				       int count, struct text *why)
{
	(void)account, (void)partition;
	return arrives(why) ? answer(is_within_limits(uid, count, why), why) : CLUSTER_UNREACHABLE;
}

enum cluster_result cluster_check_account(const char *account, struct text *why)
{
	(void)account;
	return arrives(why) ? answer(true, why) : CLUSTER_UNREACHABLE;
}

enum cluster_result cluster_wall_limit(const struct cluster_job *job, int64_t *minutes,
				       struct text *why)
{
	*minutes = job->uid == LIMITED_USER ? LIMITED_MINUTES : 0;
	return arrives(why) ? answer(true, why) : CLUSTER_UNREACHABLE;
}

/* Nodes */

void cluster_node_free(struct cluster_node *node)
{
	g_free(node);
}

enum cluster_result cluster_load_nodes(GHashTable *nodes, struct text *why)
{
	if (!arrives(why))
		return CLUSTER_UNREACHABLE;
	FOR_EACH_NODE(node) {
		struct cluster_node *shown = g_new(struct cluster_node, 1);

		*shown = (struct cluster_node){
			.name = (char *)node->name,
			.comment = (char *)node->comment,
			.reason = (char *)node->reason,
			.address = (char *)node->name,
			.powered_down = node->powered_down,
			.powering_up = node->powering_up,
			.powering_down = node->powering_down,
			.power_up_asked = node->power_up_asked,
			.power_down_asked = node->power_down_asked,
			.drained = node->drained,
			.down = node->down,
			.responding = !node->silent,
			.busy = node_is_busy(node),
			.slurmd_started = node->slurmd_started,
		};
		g_hash_table_replace(nodes, shown->name, shown);
	}
	return answer(true, why);
}

enum cluster_result cluster_update_nodes(char *const *names, int count,
					 const struct cluster_node_change *change, struct text *why)
{
	bool went_well = true;

	if (!arrives(why))
		return CLUSTER_UNREACHABLE;
	FOR_EACH(name, names, count) {
		struct node *node = node_named(*name);

		promises_see_node_update(node, change);
		if (!node_update(node, change))
			went_well = fail(why, "Invalid node state specified");
	}
	return answer(went_well, why);
}

/* Reservations */

void cluster_reservation_free(struct cluster_reservation *reservation)
{
	g_free(reservation);
}

enum cluster_result cluster_load_reservations(GHashTable *reservations, struct text *why)
{
	if (!arrives(why))
		return CLUSTER_UNREACHABLE;
	FOR_EACH_RESERVATION(found) {
		struct cluster_reservation *shown = g_new(struct cluster_reservation, 1);

		*shown = (struct cluster_reservation){
			(char *)found->name,  (char *)found->node_list,
			(char *)found->users, (char *)found->accounts,
			found->start,	      found->end,
			found->overlaps
		};
		g_hash_table_replace(reservations, shown->name, shown);
	}
	return answer(true, why);
}

static struct reservation take_in(const struct cluster_reservation *wanted)
{
	promises_see_reservation_change(wanted->name);
	return (struct reservation){ keep(wanted->name),
				     keep(wanted->nodes),
				     keep(wanted->users),
				     keep(wanted->accounts),
				     nodes_in(wanted->nodes),
				     later(wanted->start, clock_now()),
				     wanted->end,
				     wanted->overlaps,
				     false };
}

enum cluster_result cluster_create_reservation(const struct cluster_reservation *wanted,
					       struct text *why)
{
	struct reservation created = take_in(wanted);

	if (!arrives(why))
		return CLUSTER_UNREACHABLE;
	return answer(reservation_named(created.name) ? fail(why, "Duplicate reservation name")
						      : reservation_set(&created, why),
		      why);
}

enum cluster_result cluster_update_reservation(const struct cluster_reservation *found,
					       const struct cluster_reservation *wanted,
					       struct text *why)
{
	struct reservation updated = take_in(wanted);

	(void)found;
	if (!arrives(why))
		return CLUSTER_UNREACHABLE;

	const struct reservation *present = reservation_named(updated.name);

	if (present && present->start <= clock_now())
		updated.start = present->start;
	return answer(present ? reservation_set(&updated, why)
			      : fail(why, "Requested reservation is invalid"),
		      why);
}

enum cluster_result cluster_delete_reservation(const char *name, struct text *why)
{
	const char *own = keep(name);

	promises_see_reservation_change(own);
	if (!arrives(why))
		return CLUSTER_UNREACHABLE;

	struct reservation *present = reservation_named(own);

	return answer(!present || reservation_delete(present, why), why);
}
