// SPDX-License-Identifier: GPL-3.0-or-later
/*
 * Slurm takes each limit from the first of these that sets it: the partition's QOS, the job's QOS
 * (the other way round with OverPartQOS), the association. slurmdbd has already passed the
 * parents' per-job limits down to the association; only their group limits stand apart.
 */
#include <inttypes.h>
#include <string.h>

#include "cluster/policy.h"

#define NO_FIELD SIZE_MAX

enum measure {
	PER_JOB,
	PER_NODE,
	TIMES_MINUTES
};

#define QOS(field) offsetof(slurmdb_qos_rec_t, field)
#define ASSOCIATION(field) offsetof(slurmdb_assoc_rec_t, field)

static const struct tres_limit {
	const char *name;
	size_t in_qos, in_association;
	enum measure measure;
	bool binds_parents;
} tres_limits[] = {
	{ "MaxTRES", QOS(max_tres_pj_ctld), ASSOCIATION(max_tres_ctld), PER_JOB, false },
	{ "MaxTRESPerNode", QOS(max_tres_pn_ctld), ASSOCIATION(max_tres_pn_ctld), PER_NODE, false },
	{ "MaxTRESPerUser", QOS(max_tres_pu_ctld), NO_FIELD, PER_JOB, false },
	{ "MaxTRESPerAccount", QOS(max_tres_pa_ctld), NO_FIELD, PER_JOB, false },
	{ "GrpTRES", QOS(grp_tres_ctld), ASSOCIATION(grp_tres_ctld), PER_JOB, true },
	{ "MaxTRESMins", QOS(max_tres_mins_pj_ctld), ASSOCIATION(max_tres_mins_ctld), TIMES_MINUTES,
	  false },
	{ "GrpTRESRunMins", QOS(grp_tres_run_mins_ctld), ASSOCIATION(grp_tres_run_mins_ctld),
	  TIMES_MINUTES, true },
	{ "GrpTRESMins", QOS(grp_tres_mins_ctld), ASSOCIATION(grp_tres_mins_ctld), TIMES_MINUTES,
	  true },
};

/* Sites set these to 0 to stop someone from running jobs. */
static const struct count_limit {
	const char *name;
	size_t in_qos, in_association;
	bool binds_parents;
} count_limits[] = {
	{ "MaxJobs", QOS(max_jobs_pu), ASSOCIATION(max_jobs), false },
	{ "MaxJobsPerAccount", QOS(max_jobs_pa), NO_FIELD, false },
	{ "GrpJobs", QOS(grp_jobs), ASSOCIATION(grp_jobs), true },
	{ "GrpWall", QOS(grp_wall), ASSOCIATION(grp_wall), true },
};

/* A limit's value and where it is set. The lowest that binds is the one that counts. */
struct bound {
	uint64_t value; /* INFINITE64 for none */
	struct word source;
};

/* Reads a count, or with a TRES's index, that entry of an array. */
static uint64_t read_limit(const void *record, size_t offset, int tres)
{
	const uint64_t *array;
	uint32_t count;

	if (!record || offset == NO_FIELD)
		return INFINITE64;
	if (tres >= 0) {
		array = G_STRUCT_MEMBER(const uint64_t *, record, offset);
		return array ? array[tres] : INFINITE64;
	}
	count = G_STRUCT_MEMBER(uint32_t, record, offset);
	return count == INFINITE || count == NO_VAL ? INFINITE64 : count;
}

static struct bound find_bound(const struct policy *policy, size_t in_qos, size_t in_association,
			       bool binds_parents, int tres)
{
	struct bound bound = { .value = INFINITE64 };

	if (!policy->enforces_limits)
		return bound;
	FOR_EACH(qos, policy->qos, COUNT_OF(policy->qos)) {
		bound.value = read_limit(*qos, in_qos, tres);
		if (*qos && bound.value != INFINITE64)
			return (struct bound){ bound.value, word("QOS %s", (*qos)->name) };
	}
	for (const slurmdb_assoc_rec_t *association = policy->association; association;
	     association = binds_parents ? policy_parent(policy, association) : NULL) {
		uint64_t value = read_limit(association, in_association, tres);

		if (value < bound.value)
			bound = (struct bound){ value, word("account %s", association->acct) };
	}
	return bound;
}

static bool qos_lifts(const struct policy *policy, uint64_t flag)
{
	return policy->job_qos && policy->job_qos->flags & flag;
}

static struct bound wall_bound(const struct policy *policy)
{
	struct bound bound =
		find_bound(policy, QOS(max_wall_pj), ASSOCIATION(max_wall_pj), false, -1);
	uint32_t max_time = policy->partition->max_time;

	if (max_time != INFINITE && max_time < bound.value &&
	    !qos_lifts(policy, QOS_FLAG_PART_TIME_LIMIT))
		return (struct bound){ max_time, word("partition %s", policy->partition->name) };
	return bound;
}

static bool check_wall(const struct policy *policy, const struct demand *demand, struct text *why)
{
	struct bound bound = wall_bound(policy);

	return (uint64_t)demand->minutes <= bound.value ||
	       fail(why, "the job needs %s, but %s limits a job to %s (MaxWall or MaxTime)",
		    length_text(demand->minutes * MINUTE).s, bound.source.s,
		    length_text(bound.value * MINUTE).s);
}

static bool is_admitted(const char *allowed, const char *denied, const char *name)
{
	if (allowed && *allowed && strcasecmp(allowed, "ALL") != 0)
		return list_has(allowed, name);
	return !denied || !list_has(denied, name);
}

/* From 23.02, AllowAccounts covers an account's children too. */
static bool admits_account(const struct policy *policy)
{
	const partition_info_t *partition = policy->partition;

	for (const slurmdb_assoc_rec_t *association = policy->association; association;
	     association = SLURM_SINCE(23, 2) ? policy_parent(policy, association) : NULL)
		if (is_admitted(partition->allow_accounts, NULL, association->acct))
			return is_admitted(NULL, partition->deny_accounts,
					   policy->association->acct);
	return false;
}

static bool check_access(const struct policy *policy, const struct demand *demand, struct text *why)
{
	const partition_info_t *partition = policy->partition;

	if (!policy->accounting)
		return true;
	if (!policy->association)
		return fail(why, "the user has no association with %s%s for partition %s",
			    *demand->account.s ? "account " : "a default account",
			    shown(demand->account.s).s, partition->name);
	if (!admits_account(policy))
		return fail(why, "partition %s does not admit account %s (AllowAccounts)",
			    partition->name, policy->association->acct);
	/* Without a job, the user is still free to choose another QOS. */
	if (*demand->qos.s &&
	    !is_admitted(partition->allow_qos, partition->deny_qos, demand->qos.s))
		return fail(why, "partition %s does not admit QOS %s (AllowQos)", partition->name,
			    demand->qos.s);
	return true;
}

static bool check_size(const struct policy *policy, const struct demand *demand, struct text *why)
{
	const partition_info_t *partition = policy->partition;
	uint32_t nodes = demand->nodes;

	if (nodes > partition->max_nodes && !qos_lifts(policy, QOS_FLAG_PART_MAX_NODE))
		return fail(why, "partition %s limits a job to %u nodes (MaxNodes), not %u",
			    partition->name, partition->max_nodes, nodes);
	if (nodes < partition->min_nodes && !qos_lifts(policy, QOS_FLAG_PART_MIN_NODE))
		return fail(why, "partition %s takes jobs of at least %u nodes (MinNodes), not %u",
			    partition->name, partition->min_nodes, nodes);
	return true;
}

static bool check_counts(const struct policy *policy, struct text *why)
{
	FOR_EACH(limit, count_limits, COUNT_OF(count_limits)) {
		struct bound bound = find_bound(policy, limit->in_qos, limit->in_association,
						limit->binds_parents, -1);

		if (!bound.value)
			return fail(why, "%s lets no job run: its %s is 0", bound.source.s,
				    limit->name);
	}
	return true;
}

/* Memory is counted in megabytes, and shown in whichever unit is shortest. */
static uint64_t amount_parse(const char *string)
{
	static const char units[] = "MGTP";
	char *unit;
	double amount = g_ascii_strtod(string, &unit);
	const char *place = *unit ? strchr(units, *unit) : NULL;

	return place ? amount * (double)(1ULL << (10 * (place - units))) : amount;
}

static uint64_t amount_needed(const struct demand *demand, const char *tres)
{
	struct word key = word("%s=", tres);
	uint64_t amount = same(tres, "cpu") ? demand->cpus : 0;

	if (same(tres, "node"))
		return demand->nodes;
	FOR_EACH_ITEM(item, demand->tres ? demand->tres : "")
		if (has_prefix(item.word.s, key.s))
			return MAX(amount, amount_parse(item.word.s + strlen(key.s)));
	return amount;
}

static bool check_tres(const struct policy *policy, const struct demand *demand, int tres,
		       struct text *why)
{
	const char *name = policy->accounting->tres_names[tres];
	uint64_t amount = amount_needed(demand, name);
	const uint64_t needs[] = {
		[PER_JOB] = amount,
		[PER_NODE] = amount / MAX(demand->nodes, 1),
		[TIMES_MINUTES] = amount * MAX(demand->minutes, 1),
	};

	FOR_EACH(limit, tres_limits, amount ? COUNT_OF(tres_limits) : 0) {
		struct bound bound = find_bound(policy, limit->in_qos, limit->in_association,
						limit->binds_parents, tres);

		if (needs[limit->measure] > bound.value)
			return fail(why, "the job needs %s=%" PRIu64 ", but %s has %s %s=%" PRIu64,
				    name, needs[limit->measure], bound.source.s, limit->name, name,
				    bound.value);
	}
	return true;
}

static bool check_all(const struct policy *policy, const struct demand *demand, struct text *why)
{
	if (!check_access(policy, demand, why) || !check_size(policy, demand, why) ||
	    !check_wall(policy, demand, why) || !check_counts(policy, why))
		return false;
	for (uint32_t tres = 0; policy->accounting && tres < policy->accounting->tres_cnt; tres++)
		if (!check_tres(policy, demand, tres, why))
			return false;
	return true;
}

enum cluster_result policy_check(struct demand *demand, struct text *why)
{
	struct policy policy;
	enum cluster_result result = policy_load(demand, &policy, why);

	if (result != CLUSTER_OK)
		return result;
	if (!check_all(&policy, demand, why))
		return CLUSTER_REFUSED;
	if (policy.association)
		demand->account = word("%s", policy.association->acct);
	return CLUSTER_OK;
}

/* Slurm checks AllowGroups when a job is submitted, so only a booking without one needs this. */
static enum cluster_result check_groups(const struct demand *demand, struct text *why)
{
	g_autoptr(GString) groups = g_string_new(NULL);
	struct policy policy;
	enum cluster_result result = policy_load(demand, &policy, why);

	if (result != CLUSTER_OK || !demand->uid ||
	    is_admitted(policy.partition->allow_groups, NULL, ""))
		return result;
	FOR_EACH_ITEM(group, policy.partition->allow_groups)
		g_string_append_printf(groups, "@%s,", group.word.s);
	if (cluster_user_is_listed(demand->uid, groups->str))
		return CLUSTER_OK;
	fail(why, "partition %s admits none of the user's groups (AllowGroups)",
	     demand->partition.s);
	return CLUSTER_REFUSED;
}

enum cluster_result cluster_check_user(uid_t uid, struct word *account, const char *partition,
				       int count, struct text *why)
{
	struct demand demand = {
		.uid = uid,
		.partition = word("%s", partition),
		.account = *account,
		.nodes = count,
		.cpus = count,
	};
	enum cluster_result result = check_groups(&demand, why);

	if (result == CLUSTER_OK)
		result = policy_check(&demand, why);
	*account = demand.account;
	return result;
}

enum cluster_result cluster_wall_limit(const struct cluster_job *job, int64_t *minutes,
				       struct text *why)
{
	struct demand demand = {
		.uid = job->uid,
		.partition = word("%s", job->partition),
		.account = word("%s", job->account),
		.qos = word("%s", job->qos),
	};
	struct policy policy;
	enum cluster_result result = policy_load(&demand, &policy, why);
	uint64_t limit = result == CLUSTER_OK ? wall_bound(&policy).value : INFINITE64;

	*minutes = limit == INFINITE64 ? 0 : limit;
	return result;
}
