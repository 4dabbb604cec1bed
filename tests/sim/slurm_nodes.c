// SPDX-License-Identifier: GPL-3.0-or-later
/* Cloud nodes, as update_node(), validate_node_specs(), ping_nodes() and power_save.c have them. */
#include <string.h>

#include "google.h"
#include "slurm.h"

#define NOT_RESPONDING "Not responding"
/* The guard counts on a machine that we did not start taking this long to come up. */
#define STRANGER_BOOT_MS SECONDS(25)

static void add_nodes(const char *list)
{
	g_auto(GStrv) names = cluster_expand(list);

	for (char **name = names; *name; name++)
		slurm.nodes.each[slurm.nodes.count++] = (struct node){
			.name = keep(*name), .comment = "", .reason = "", .powered_down = true
		};
}

void nodes_begin(void)
{
	FOR_EACH(pool, site.config.pools, site.config.pool_count)
		add_nodes(pool->nodes);
	add_nodes(ORDINARY_NODE);
}

struct node *node_named(const char *name)
{
	FOR_EACH_NODE(node)
		if (strcmp(node->name, name) == 0)
			return node;
	return NULL;
}

node_set nodes_in(const char *list)
{
	g_auto(GStrv) names = cluster_expand(list);
	node_set set = 0;

	for (char **name = names; *name; name++)
		set |= node_bit(node_named(*name));
	return set;
}

bool node_is_busy(const struct node *node)
{
	FOR_EACH_JOB(job)
		if (job->state == CLUSTER_JOB_RUNNING && job->allocation & node_bit(node))
			return true;
	return node->completing;
}

bool node_is_available(const struct node *node)
{
	return !node->drained && !node->down && !node->powering_down && !node->power_down_asked &&
	       (!node->silent || node->powered_down || node->powering_up);
}

bool node_has_slurmd(const struct node *node)
{
	return guest_of(node)->vm && world.now_ms >= guest_of(node)->slurmd_ms;
}

static void boot(struct guest *guest, const struct instance *vm)
{
	guest->vm = vm;
	guest->booted_ms = world.now_ms + (vm->booking ? 0 : STRANGER_BOOT_MS);
	guest->slurmd_ms = guest->booted_ms + between(site.boot_ms / 2, site.boot_ms);
	guest->has_registered = false;
}

void slurm_see_vms(void)
{
	FOR_EACH_NODE(node) {
		struct guest *guest = guest_of(node);

		if (!guest->vm || guest->vm->is_up)
			continue;
		trace("vm: %s is down", node->name);
		node->heard = node_has_slurmd(node) ? clock_now() : node->heard;
		guest->vm = NULL;
		slurm_look_at(world.now_ms);
	}
	FOR_EACH_VM(vm) {
		const struct node *node = vm->is_up ? node_named(vm->node) : NULL;

		if (!node || guest_of(node)->vm)
			continue;
		trace("vm: %s boots in reservation %s", node->name, vm->reservation ?: "none");
		boot(guest_of(node), vm);
		slurm_look_at(guest_of(node)->slurmd_ms);
	}
}

static void make_down(struct node *node, const char *reason)
{
	if (reason && (!*node->reason || same(node->reason, NOT_RESPONDING)))
		node->reason = reason;
	node->down = true;
	jobs_requeue_on(node);
	node->completing = false;
}

static bool resume(struct node *node)
{
	if (!node->drained && !node->down && !node->powering_down)
		return false;
	if (node->drained || node->down) {
		node->silent = true;
		node->heard = clock_now();
		node->booted = 0;
	}
	node->powered_down |= node->powering_down;
	node->drained = node->down = node->powering_down = false;
	node->reason = "";
	return true;
}

static bool make_idle(struct node *node)
{
	if (node_is_busy(node) && !node->completing)
		return false;
	node->drained = node->down = false;
	node->reason = "";
	return true;
}

static void force_power_down(struct node *node)
{
	if (node->powering_down)
		return;
	jobs_requeue_on(node);
	node->completing = node->powering_up = node->powered_down = false;
	node->power_down_asked = true;
}

static bool act(struct node *node, enum cluster_node_action action)
{
	switch (action) {
	case CLUSTER_NODE_KEEP:
		break;
	case CLUSTER_NODE_DRAIN:
		if (node->powered_down || node->powering_up)
			jobs_requeue_on(node);
		node->drained = true;
		break;
	case CLUSTER_NODE_DOWN:
		make_down(node, NULL);
		break;
	case CLUSTER_NODE_RESUME:
		return resume(node);
	case CLUSTER_NODE_POWER_UP:
		node->powered_down |= node->powering_up;
		node->power_up_asked |= node->powered_down;
		break;
	case CLUSTER_NODE_POWER_UP_DONE:
		/* A node that is not powering up takes this for a plain power-down. */
		if (node->powering_up) {
			node->powering_up = false;
			node->heard = clock_now();
		} else if (!node->powering_down) {
			node->powered_down = false;
			node->power_down_asked = true;
		}
		break;
	case CLUSTER_NODE_POWER_DOWN:
		force_power_down(node);
		break;
	}
	return true;
}

bool node_update(struct node *node, const struct cluster_node_change *change)
{
	static const char *const actions[] = { "keep",	   "drain",	    "down",	 "resume",
					       "power up", "power-up done", "power down" };

	slurm_touch(PART_NODES);
	trace("slurm: node %s: %s%s", node->name, actions[change->action],
	      !change->comment	 ? ""
	      : *change->comment ? ", mark"
				 : ", unmark");
	if (change->comment) {
		node->comment = keep(change->comment);
		node->has_mark = mark_parse(node->comment, &node->mark);
	}
	if (change->reason) {
		node->reason = keep(change->reason);
		node->reason_ms = world.now_ms;
	}
	return change->are_ready ? make_idle(node) : act(node, change->action);
}

static void register_node(struct node *node)
{
	struct guest *guest = guest_of(node);

	slurm_touch(PART_NODES);
	trace("slurm: node %s registers", node->name);
	guest->has_registered = true;
	node->slurmd_started = guest->slurmd_ms / 1000;
	node->booted = (guest->booted_ms + world.skew_ms) / 1000;
	FOR_EACH_JOB(job)
		if (job->state == CLUSTER_JOB_RUNNING && job->allocation & node_bit(node) &&
		    job->launched && job->launched < node->booted)
			job_requeue(job);
	if ((node->powering_up && node->booted < node->power_asked) ||
	    (node->powering_down &&
	     node->booted < node->power_asked + site.settings.suspend_timeout))
		return;
	if (node->powered_down)
		node->reason = "";
	if (node->powering_up)
		node->heard = clock_now();
	node->silent = node->powering_up = node->powered_down = node->powering_down = false;
	node->completing = false;
	if (node->down && site.returns_to_service) {
		node->down = false;
		node->reason = node->drained ? node->reason : "";
	} else if (node->heard && node->booted > node->heard && !site.returns_to_service) {
		make_down(node, "Node unexpectedly rebooted");
	}
	node->heard = clock_now();
}

static void ping(struct node *node)
{
	const struct guest *guest = guest_of(node);

	if (node->powered_down || node->powering_up || node->powering_down)
		return;
	if (!node_has_slurmd(node)) {
		if ((node->down && node->silent) ||
		    !slurm_reached(node->heard + site.slurmd_timeout))
			return;
		slurm_touch(PART_NODES);
		trace("slurm: node %s does not respond", node->name);
		node->silent = true;
		if (!node->down)
			make_down(node, NOT_RESPONDING);
	} else if (node->silent ? !node->down : node->slurmd_started != guest->slurmd_ms / 1000) {
		register_node(node);
	} else if (node->completing) {
		slurm_touch(PART_NODES);
		node->completing = false;
	}
}

static void power_up(struct node *node)
{
	slurm_touch(PART_NODES);
	trace("slurm: node %s is powering up", node->name);
	node->power_up_asked = node->powered_down = false;
	node->powering_up = node->silent = true;
	node->power_asked = clock_now();
}

static void power_down(struct node *node)
{
	slurm_touch(PART_NODES);
	trace("slurm: node %s is powering down", node->name);
	node->drained = node->power_down_asked = node->silent = false;
	node->down &= !site.idles_on_suspend;
	node->powering_down = true;
	node->power_asked = clock_now();
}

static void save_power(struct node *node)
{
	if (node->powered_down && !node->powering_down &&
	    (node->power_up_asked || (node_is_busy(node) && !node->completing)))
		power_up(node);
	else if (node->power_down_asked && !node->powered_down && !node->powering_up &&
		 !node->powering_down && !node_is_busy(node))
		power_down(node);
	if (node->powering_down &&
	    slurm_reached(node->power_asked + site.settings.suspend_timeout + 1)) {
		slurm_touch(PART_NODES);
		node->powering_down = false;
		node->powered_down = true;
	}
	if (node->powering_up && node->silent &&
	    slurm_reached(node->power_asked + site.settings.resume_timeout + 1)) {
		slurm_touch(PART_NODES);
		trace("slurm: node %s misses ResumeTimeout", node->name);
		node->drained = node->power_down_asked = node->powering_up = false;
		node->powered_down = true;
		node->reason = "ResumeTimeout reached";
		make_down(node, NULL);
	}
}

void nodes_tick(void)
{
	FOR_EACH_NODE(node) {
		const struct guest *guest = guest_of(node);

		if (guest->vm && !node_has_slurmd(node))
			slurm_look_at(guest->slurmd_ms);
		else if (guest->vm && !guest->has_registered)
			register_node(node);
		ping(node);
		save_power(node);
	}
}
