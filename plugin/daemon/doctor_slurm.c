// SPDX-License-Identifier: GPL-3.0-or-later
/* The doctor's checks of slurm.conf, as slurmctld has it. */
#include <stdlib.h>
#include <string.h>

#include "daemon/doctor_exam.h"

/* Large machines take minutes to create and to boot. */
#define RESUME_TIMEOUT_LEAST (5 * MINUTE)

/* Linux keeps at least 64 bytes of each 4 KiB page, and Slurm drains a node that falls short. */
#define FREE_MB_PER_GB (1024 - 16)

#define RESUME_PROGRAM PACKAGE_TARNAME "/resume"

static const char *or_none(const char *string)
{
	return string && *string ? string : "not set";
}

static void check_job_submit(struct exam *exam)
{
	const char *plugins = or_none(exam->slurm->job_submit_plugins);

	exam_check(exam, "JobSubmitPlugins");
	if (!list_has(plugins, "calendar") && !list_has(plugins, "job_submit/calendar"))
		exam_problem(exam, "add calendar to JobSubmitPlugins, and restart slurmctld",
			     "JobSubmitPlugins is %s, so no job can buy or join a booking",
			     plugins);
}

static void check_job_ends(struct exam *exam)
{
	exam_check(exam, "ResvOverRun");
	if (exam->slurm->resv_over_run)
		exam_problem(exam, "set ResvOverRun=0 in slurm.conf",
			     "ResvOverRun lets a job run on until Google deletes its VMs");
	exam_check(exam, "KillWait");
	if (exam->slurm->kill_wait > exam->config.end_margin)
		exam_problem(exam,
			     "lower KillWait in slurm.conf, or raise EndMargin in calendar.conf",
			     "KillWait is %u s, more than the %s between a job's end and its VMs'",
			     exam->slurm->kill_wait, length_text(exam->config.end_margin).s);
}

static void check_resume_program(struct exam *exam)
{
	const char *program = or_none(exam->slurm->resume_program);
	g_autofree char *target = realpath(program, NULL);

	exam_check(exam, "ResumeProgram");
	if (!g_str_has_suffix(target ? target : "", RESUME_PROGRAM))
		exam_problem(exam,
			     "set ResumeProgram to the installed " RESUME_PROGRAM
			     ", and name your own as SiteResumeProgram in calendar.conf",
			     "ResumeProgram is %s, which %s", program,
			     target ? "could start on-demand VMs for calendar nodes"
				    : "is no program");
}

static bool is_finite(uint32_t seconds)
{
	return seconds != INFINITE && seconds != NO_VAL;
}

static void check_power_saving(struct exam *exam)
{
	bool has_suspend_time = is_finite(exam->slurm->suspend_time);

	FOR_EACH(partition, exam->partitions->partition_array, exam->partitions->record_count)
		has_suspend_time |= is_finite(partition->suspend_time);
	exam_check(exam, "power saving");
	if (!exam->slurm->suspend_program)
		exam_problem(exam, "set SuspendProgram in slurm.conf; /bin/true will do",
			     "without a SuspendProgram, Slurm powers no node up or down");
	if (!has_suspend_time)
		exam_problem(exam,
			     "set SuspendTime in slurm.conf, and keep fixed nodes up with "
			     "SuspendExcNodes",
			     "without a finite SuspendTime, Slurm powers no node up or down");
	if (!SHOWS_CLOUD_NODES(exam->slurm))
		exam_problem(exam, "add cloud to PrivateData in slurm.conf",
			     "this release of Slurm hides cloud nodes that are powered down");
}

void examine_settings(struct exam *exam)
{
	check_job_submit(exam);
	check_job_ends(exam);
	check_resume_program(exam);
	check_power_saving(exam);
}

void examine_other_nodes(struct exam *exam)
{
	hostlist_ref ours = slurm_hostlist_create(NULL);

	FOR_EACH(pool, exam->config.pools, exam->config.pool_count)
		slurm_hostlist_push(ours, pool->nodes);
	exam_check(exam, "other cloud nodes");
	FOR_EACH(node, exam->nodes->node_array, exam->nodes->record_count)
		if (!*exam->config.site_resume_program && node->name &&
		    node->node_state & NODE_STATE_CLOUD &&
		    slurm_hostlist_find(ours, node->name) < 0)
			exam_problem(exam, "set SiteResumeProgram in calendar.conf",
				     "cloud node %s is in no pool, so nothing would power it up",
				     node->name);
	slurm_hostlist_destroy(ours);
}

static bool has_account_rules(const struct config *config)
{
	FOR_EACH(allowance, config->allowances, config->allowance_count)
		if (allowance->is_account)
			return true;
	return config->account_budget != NO_CAP || *config->buyer_accounts;
}

void examine_accounts(struct exam *exam)
{
	exam_check(exam, "accounts");
	if (has_account_rules(&exam->config) &&
	    !(exam->slurm->accounting_storage_enforce & ACCOUNTING_ENFORCE_ASSOCS))
		exam_problem(exam,
			     "add associations to AccountingStorageEnforce in slurm.conf, or use "
			     "UserBudget and Buyers instead",
			     "anyone can name any account, so accounts' budgets bind nobody and "
			     "BuyerAccounts admits nobody");
}

static void check_resume_timeout(struct exam *exam, const partition_info_t *partition)
{
	uint16_t timeout = partition->resume_timeout == NO_VAL16 ? exam->slurm->resume_timeout
								 : partition->resume_timeout;

	exam_check(exam, "partition %s: ResumeTimeout", partition->name);
	if (timeout < RESUME_TIMEOUT_LEAST)
		exam_problem(exam, "set ResumeTimeout=1200 on the partition",
			     "ResumeTimeout is %u s in partition %s, too short for a VM to boot",
			     timeout, partition->name);
}

void examine_partition(struct exam *exam, const char *name)
{
	const partition_info_t *partition = find_partition(exam->partitions, name);

	exam_check(exam, "partition %s", name);
	if (!partition) {
		exam_problem(exam, "add it to slurm.conf, or take it out of calendar.conf",
			     "Slurm has no partition %s", name);
		return;
	}
	if (partition->state_up != PARTITION_UP)
		exam_problem(exam, word("scontrol update PartitionName=%s State=UP", name).s,
			     "partition %s is not up", name);

	exam_check(exam, "partition %s: ReqResv", name);
	if (!(partition->flags & PART_FLAG_REQ_RESV))
		exam_problem(exam, "set ReqResv=YES on the partition",
			     "partition %s would start jobs that have no booking", name);

	exam_check(exam, "partition %s: SuspendTime", name);
	if (partition->suspend_time != INFINITE)
		exam_problem(exam, "set SuspendTime=INFINITE on the partition",
			     "partition %s would power down idle nodes that are paid for", name);

	check_resume_timeout(exam, partition);
}

/* gpu:8, gpu:h200:8(S:0-1), and lists of those. */
static int count_gpus(const char *gres)
{
	int count = 0;

	FOR_EACH_ITEM(item, gres ? gres : "") {
		char *entry = item.word.s;
		int64_t number = 1;

		entry[strcspn(entry, "(")] = '\0';
		if (has_prefix(entry, "gpu:"))
			number_parse(strrchr(entry, ':') + 1, 0, INT16_MAX, &number);
		if (has_prefix(entry, "gpu:") || same(entry, "gpu"))
			count += number;
	}
	return count;
}

static void check_shape(struct exam *exam, const node_info_t *node, const struct machine *machine)
{
	int gpus = machine->kind == MACHINE_GPU ? machine->accelerators : 0;

	/* A VM with one thread a core shows half of its CPUs. */
	if (node->cpus > machine->cpus || node->cpus < machine->cpus / 2)
		exam_problem(exam, word("set CPUs=%d on the node in slurm.conf", machine->cpus).s,
			     "node %s has %u CPUs, but %s has %d", node->name, node->cpus,
			     machine->type, machine->cpus);
	if (node->real_memory > (uint64_t)machine->memory_gb * FREE_MB_PER_GB)
		exam_problem(exam, "lower the node's RealMemory in slurm.conf",
			     "node %s has more memory than Linux leaves of the %d GB of %s",
			     node->name, machine->memory_gb, machine->type);
	if (count_gpus(node->gres) != gpus)
		exam_problem(exam,
			     word("give the node %d GPUs in slurm.conf and gres.conf", gpus).s,
			     "node %s has %d GPUs, but %s has %d", node->name,
			     count_gpus(node->gres), machine->type, gpus);
}

/* Only the TPU API names hosts itself. */
static void check_name(struct exam *exam, const char *name, const struct machine *machine)
{
	if (!machine->queued &&
	    !g_regex_match_simple("^[a-z]([-a-z0-9]{0,61}[a-z0-9])?$", name, 0, 0))
		exam_problem(exam,
			     "rename it with up to 63 small letters, digits and hyphens, beginning "
			     "with a letter",
			     "node %s has a name that Google would not give its VM", name);
}

static void check_membership(struct exam *exam, const node_info_t *node, const char *own)
{
	const char *partitions = node->partitions ? node->partitions : "";

	if (!list_has(partitions, own))
		exam_problem(exam, "add it to the partition's Nodes in slurm.conf",
			     "node %s is not in partition %s", node->name, own);
	FOR_EACH_ITEM(name, partitions) {
		const partition_info_t *other = find_partition(exam->partitions, name.word.s);

		if (other && !same(other->name, own) && !(other->flags & PART_FLAG_REQ_RESV))
			exam_problem(exam, "take it out of that partition in slurm.conf",
				     "node %s is also in partition %s, whose jobs need no booking",
				     node->name, other->name);
	}
}

void examine_nodes(struct exam *exam, const char *partition, const struct machine *machine,
		   const struct pool *pool)
{
	g_auto(GStrv) names = cluster_expand(pool->nodes);

	exam_check(exam, "partition %s in %s: nodes", partition, pool->zone);
	if (!names || !*names)
		exam_problem(exam, "correct Nodes in calendar.conf", "%s is not a host list",
			     pool->nodes);
	for (char **name = names; name && *name; name++) {
		const node_info_t *node = g_hash_table_lookup(exam->nodes_by_name, *name);

		if (!node || !(node->node_state & NODE_STATE_CLOUD)) {
			exam_problem(exam, "define it in slurm.conf with State=CLOUD",
				     "Slurm has no cloud node %s", *name);
			return;
		}
		check_name(exam, *name, machine);
		check_membership(exam, node, partition);
		check_shape(exam, node, machine);
	}
}
