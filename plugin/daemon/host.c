// SPDX-License-Identifier: GPL-3.0-or-later
#include "daemon/host.h"

#define SLURM_SILENT "Not responding"

/*
 * Ours, or one that Slurm gives when a VM goes or comes, and that a new VM settles. Slurm keeps the
 * drain but erases its reason if a node registers before the power-up has been acted on.
 */
static bool is_our_reason(const char *reason)
{
	return !*reason || has_prefix(reason, NODE_REASON) || has_prefix(reason, SLURM_SILENT) ||
	       has_prefix(reason, "ResumeTimeout") ||
	       has_prefix(reason, "Node unexpectedly rebooted");
}

bool node_is_held(const struct cluster_node *node)
{
	return node->drained && !is_our_reason(node->reason);
}

/* Whether the node's mark is about this very VM. */
static bool is_marked(const struct host *host, const struct cluster_node *node,
		      const struct host_terms *terms, struct mark *mark)
{
	return host->has_vm && mark_parse(node->comment, mark) && mark->booking == terms->booking &&
	       mark->verified >= host->vm.created;
}

static bool is_verified(const struct host *host)
{
	return host->has_vm && host->vm.state == VM_RUNNING && host->vm.proof == VM_VERIFIED;
}

/* Slurm remembers the slurmd of a VM that is gone, so this one must be the newer. */
static bool has_booted(const struct host *host, const struct cluster_node *node)
{
	return is_verified(host) && node->slurmd_started >= host->vm.created &&
	       node->slurmd_started;
}

static bool is_powered(const struct cluster_node *node)
{
	return !node->powered_down && !node->powering_up && !node->powering_down &&
	       !node->power_down_asked;
}

bool node_is_open(const struct cluster_node *node, const struct host_terms *terms)
{
	struct mark mark;

	return mark_parse(node->comment, &mark) && mark.booking == terms->booking &&
	       mark.end == terms->end && is_powered(node) && !node->drained && !node->down;
}

bool host_is_overdue(const struct host *host, const struct host_terms *terms)
{
	return terms->google_now > host->vm.created + terms->boot_limit;
}

const char *host_fault(const struct host *host, const struct cluster_node *node,
		       const struct host_terms *terms)
{
	struct mark mark;

	if (!host->has_vm)
		return NULL;
	if (host->vm.state == VM_LEAVING)
		return host->leaving && terms->now_ms / 1000 > host->leaving + terms->boot_limit
			       ? "it neither runs nor goes"
			       : NULL;
	if (host->vm.proof == VM_WRONG)
		return "it is not bound to the booking's reservation";
	if (host->vm.state == VM_STOPPED)
		return "it has stopped";
	if (node->powering_down)
		return "Slurm has powered its node down";
	if (is_marked(host, node, terms, &mark))
		return node->down && has_prefix(node->reason, SLURM_SILENT)
			       ? "its slurmd does not respond"
			       : NULL;
	if (!has_booted(host, node) && !node->busy && host_is_overdue(host, terms))
		return is_verified(host) ? "its slurmd has not registered" : "it has not started";
	return NULL;
}

enum host_stage host_stage(const struct host *host, const struct cluster_node *node,
			   const struct host_terms *terms)
{
	struct mark mark;
	bool marked = is_marked(host, node, terms, &mark);

	if (!host->has_vm || host->vm.state != VM_RUNNING || host_fault(host, node, terms))
		return HOST_ABSENT;
	/* A mark stands unless Google says otherwise: a restarted slurmctld may not know the
	 * slurmd. */
	if (!(marked || has_booted(host, node)) || !is_powered(node))
		return HOST_RUNNING;
	return marked && !node->drained && !node->down ? HOST_SERVING : HOST_REGISTERED;
}

static unsigned plan_opening(const struct host *host, const struct cluster_node *node,
			     const struct host_terms *terms)
{
	struct mark mark;
	bool marked = is_marked(host, node, terms, &mark);

	if (!is_verified(host))
		return 0;
	/* Whoever set the node down before this VM was marked meant an earlier VM. */
	if ((node->drained || node->down) &&
	    (is_our_reason(node->reason) || (node->down && !marked)))
		return HOST_OPEN;
	/* The guard trusts no machine that booted after its mark. */
	return !marked || mark.end != terms->end || node->slurmd_started > mark.verified ? HOST_MARK
											 : 0;
}

static unsigned plan_closing(const struct cluster_node *node, enum host_stage stage)
{
	struct mark mark;
	unsigned steps = node->drained ? 0 : HOST_DRAIN;

	if (stage != HOST_ABSENT)
		return steps;
	if (mark_parse(node->comment, &mark))
		steps |= HOST_UNMARK;
	/* This requeues its jobs now, and not when Slurm's patience ends. */
	return node->busy && !node->down ? steps | HOST_DOWN : steps;
}

static unsigned plan_coming(const struct host *host, const struct cluster_node *node,
			    const struct host_terms *terms)
{
	bool needs_vm =
		!host->has_vm && !host->is_awaited && terms->now_ms >= host->insert_after_ms;
	unsigned steps = needs_vm ? HOST_CREATE : 0;

	/* Slurm ignores a power-up, and a registration, until the power-down is over. */
	if (node->powering_down)
		return needs_vm ? HOST_RESET : 0;
	if (node->power_down_asked)
		return 0;
	if (node->powered_down && !node->power_up_asked &&
	    (needs_vm || host->is_awaited || (host->has_vm && host->vm.state != VM_LEAVING)))
		steps |= HOST_POWER_UP;
	if (!node->powering_up || !is_verified(host))
		return steps;
	/* Slurm waits for ever for a node that booted before it asked. */
	if (has_booted(host, node))
		return steps | HOST_POWER_UP_DONE;
	/* A slurmd registers once, and the slurmctld that heard it may have died. */
	if (terms->slurm_started >= host->vm.created && !node_is_held(node))
		return steps | HOST_POWER_UP_DONE | HOST_CALL;
	return steps;
}

static unsigned plan_going(const struct host *host, const struct cluster_node *node)
{
	if (host->has_vm)
		return node->drained && !node->busy && host->vm.state != VM_LEAVING ? HOST_DELETE
										    : 0;
	return !host->is_awaited && (is_powered(node) || node->powering_up) ? HOST_POWER_DOWN : 0;
}

unsigned host_plan(const struct host *host, const struct cluster_node *node,
		   const struct host_terms *terms)
{
	enum host_stage stage = host_stage(host, node, terms);
	bool is_faulty = host_fault(host, node, terms);

	if (host->is_wanted && (stage == HOST_REGISTERED || stage == HOST_SERVING))
		return plan_opening(host, node, terms);

	unsigned steps = plan_closing(node, stage);

	if (is_faulty)
		return steps | HOST_DELETE;
	return steps | (host->is_wanted ? plan_coming(host, node, terms) : plan_going(host, node));
}

unsigned host_plan_release(const struct cluster_node *node, uint64_t booking, bool vm_is_gone,
			   bool *is_released)
{
	struct mark mark;
	bool has_mark = mark_parse(node->comment, &mark);
	unsigned steps = has_mark ? HOST_UNMARK : 0;

	*is_released = has_mark && mark.booking != booking;
	if (*is_released)
		return 0;
	if (node->busy && !node->down)
		return steps | HOST_DOWN;
	if (is_powered(node) || node->powering_up)
		return steps | HOST_POWER_DOWN;
	if (node->power_down_asked || !vm_is_gone)
		return steps;
	/* A power-up that Slurm never got round to outlasts the power-down, and must be undone too.
	 */
	if (((node->drained || node->down) && is_our_reason(node->reason)) ||
	    (node->powering_down && node->power_up_asked))
		return steps | HOST_RESET;
	*is_released = !steps && !node->power_up_asked;
	return steps;
}
