// SPDX-License-Identifier: GPL-3.0-or-later
/* Finds the partition, association and QOS that govern a job. */
#include "cluster/policy.h"

#include <inttypes.h>

/* A burst of releases shares one reading. */
#define FRESH_MS 1000

struct reading {
	int64_t taken_ms;
	slurm_conf_t *conf;
	partition_info_msg_t *partitions;
	assoc_mgr_info_msg_t *accounting; /* NULL unless associations are enforced */
};

static void reading_clear(struct reading *reading)
{
	g_clear_pointer(&reading->conf, slurm_free_ctl_conf);
	g_clear_pointer(&reading->partitions, slurm_free_partition_info_msg);
	g_clear_pointer(&reading->accounting, slurm_free_assoc_mgr_info_msg);
}

static int reading_take(struct reading *reading)
{
	assoc_mgr_info_request_msg_t request = {
		.flags = ASSOC_MGR_INFO_FLAG_ASSOC | ASSOC_MGR_INFO_FLAG_QOS,
	};

	if (slurm_load_ctl_conf(0, &reading->conf) ||
	    slurm_load_partitions(0, &reading->partitions, SHOW_OURS))
		return SLURM_ERROR;
	if (!(reading->conf->accounting_storage_enforce & ACCOUNTING_ENFORCE_ASSOCS))
		return SLURM_SUCCESS;
	return slurm_load_assoc_mgr_info(&request, &reading->accounting);
}

static int reading_get(const struct reading **result)
{
	static struct reading last;
	struct reading next = { .taken_ms = clock_ms() };
	int error;

	*result = &last;
	if (last.conf && imaxabs(next.taken_ms - last.taken_ms) < FRESH_MS)
		return 0;
	error = CALL(reading_take(&next));
	reading_clear(error ? &next : &last);
	if (!error)
		last = next;
	return error;
}

static const void *find(list_ref list, bool (*matches)(const void *item, const void *key),
			const void *key)
{
	list_iterator_ref iterator = list ? slurm_list_iterator_create(list) : NULL;
	const void *item = NULL;

	if (!iterator)
		return NULL;
	do
		item = slurm_list_next(iterator);
	while (item && !matches(item, key));
	slurm_list_iterator_destroy(iterator);
	return item;
}

static bool qos_has_name(const void *qos, const void *name)
{
	return same(((const slurmdb_qos_rec_t *)qos)->name, name);
}

static bool qos_has_id(const void *qos, const void *id)
{
	return ((const slurmdb_qos_rec_t *)qos)->id == *(const uint32_t *)id;
}

static bool association_has_id(const void *association, const void *id)
{
	return ((const slurmdb_assoc_rec_t *)association)->id == *(const uint32_t *)id;
}

static bool association_serves(const void *item, const void *key)
{
	const slurmdb_assoc_rec_t *association = item;
	const struct demand *demand = key;

	if (!association->user || association->uid != demand->uid ||
	    !same(association->partition, demand->partition.s))
		return false;
	return *demand->account.s ? same(association->acct, demand->account.s)
				  : association->is_def == 1;
}

const slurmdb_assoc_rec_t *policy_parent(const struct policy *policy,
					 const slurmdb_assoc_rec_t *association)
{
	return find(policy->accounting->assoc_list, association_has_id, &association->parent_id);
}

static void find_association(struct policy *policy, const struct demand *demand)
{
	list_ref associations = policy->accounting->assoc_list;
	struct demand anywhere = *demand;

	anywhere.partition = (struct word){ "" };
	policy->association = find(associations, association_serves, demand);
	if (!policy->association)
		policy->association = find(associations, association_serves, &anywhere);
}

static void find_qos(struct policy *policy, const struct demand *demand)
{
	list_ref all = policy->accounting->qos_list;
	const slurmdb_qos_rec_t *own = find(all, qos_has_name, demand->qos.s);
	bool overrides;

	if (!own && policy->association)
		own = find(all, qos_has_id, &policy->association->def_qos_id);
	overrides = own && own->flags & QOS_FLAG_OVER_PART_QOS;
	policy->job_qos = own;
	policy->qos[!overrides] = own;
	policy->qos[overrides] = find(all, qos_has_name, policy->partition->qos_char);
}

enum cluster_result policy_load(const struct demand *demand, struct policy *policy,
				struct text *why)
{
	const struct reading *reading;
	int error = reading_get(&reading);

	if (error)
		return call_result(error, why, "read Slurm's limits");
	*policy = (struct policy){
		.partition = find_partition(reading->partitions, demand->partition.s),
		.accounting = reading->accounting,
		.enforces_limits =
			reading->accounting &&
			reading->conf->accounting_storage_enforce & ACCOUNTING_ENFORCE_LIMITS,
	};
	if (!policy->partition) {
		fail(why, "Slurm has no partition %s", shown(demand->partition.s).s);
		return CLUSTER_REFUSED;
	}
	if (policy->accounting) {
		find_association(policy, demand);
		find_qos(policy, demand);
	}
	return CLUSTER_OK;
}

static bool association_is_of(const void *association, const void *account)
{
	return same(((const slurmdb_assoc_rec_t *)association)->acct, account);
}

enum cluster_result cluster_check_account(const char *account, struct text *why)
{
	const struct reading *reading;
	int error = reading_get(&reading);

	if (error)
		return call_result(error, why, "read Slurm's accounts");
	if (reading->accounting &&
	    find(reading->accounting->assoc_list, association_is_of, account))
		return CLUSTER_OK;
	fail(why, "Slurm has no account %s: 'sacctmgr show account' lists them", shown(account).s);
	return CLUSTER_REFUSED;
}
