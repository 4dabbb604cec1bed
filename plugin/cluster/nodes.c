// SPDX-License-Identifier: GPL-3.0-or-later
/* Reading and changing cloud nodes. */
#include "cluster/call.h"

void cluster_node_free(struct cluster_node *node)
{
	if (!node)
		return;
	g_free(node->name);
	g_free(node->comment);
	g_free(node->reason);
	g_free(node->address);
	g_free(node);
}

static struct cluster_node *convert(const node_info_t *info)
{
	struct cluster_node *node = g_new(struct cluster_node, 1);
	uint32_t state = info->node_state, base = state & NODE_STATE_BASE;

	*node = (struct cluster_node){
		.name = g_strdup(info->name),
		.comment = copy_or_empty(info->comment),
		.reason = copy_or_empty(info->reason),
		.address = copy_or_empty(info->node_addr),
		.powered_down = state & NODE_STATE_POWERED_DOWN,
		.powering_up = state & NODE_STATE_POWERING_UP,
		.powering_down = state & NODE_STATE_POWERING_DOWN,
		.power_up_asked = state & NODE_STATE_POWER_UP,
		.power_down_asked = state & NODE_STATE_POWER_DOWN,
		.drained = state & (NODE_STATE_DRAIN | NODE_STATE_FAIL),
		.down = base == NODE_STATE_DOWN,
		.responding = !(state & NODE_STATE_NO_RESPOND),
		.busy = base == NODE_STATE_ALLOCATED || base == NODE_STATE_MIXED ||
			state & NODE_STATE_COMPLETING,
		.slurmd_started = info->slurmd_start_time,
	};
	return node;
}

enum cluster_result cluster_load_nodes(GHashTable *nodes, struct text *why)
{
	g_autoptr(node_info_msg_t) reply = NULL;
	int error = CALL(slurm_load_node(0, &reply, SHOW_OURS));

	if (error)
		return call_result(error, why, "read Slurm's nodes");
	FOR_EACH(info, reply->node_array, reply->record_count) {
		if (info->name && info->node_state & NODE_STATE_CLOUD) {
			struct cluster_node *node = convert(info);

			g_hash_table_replace(nodes, node->name, node);
		}
	}
	return CLUSTER_OK;
}

/* Unlike a compressed host list, this keeps names and addresses in step. */
static char *join(char *const *items, int count)
{
	GString *list = g_string_new(NULL);

	FOR_EACH(item, items, count)
		g_string_append_printf(list, "%s%s", item == items ? "" : ",", *item);
	return g_string_free(list, false);
}

enum cluster_result cluster_update_nodes(char *const *names, int count,
					 const struct cluster_node_change *change, struct text *why)
{
	static const uint32_t states[] = {
		[CLUSTER_NODE_KEEP] = NO_VAL,
		[CLUSTER_NODE_DRAIN] = NODE_STATE_DRAIN,
		[CLUSTER_NODE_DOWN] = NODE_STATE_DOWN,
		[CLUSTER_NODE_RESUME] = NODE_RESUME,
		[CLUSTER_NODE_POWER_UP] = NODE_STATE_POWER_UP,
		[CLUSTER_NODE_POWER_UP_DONE] = NODE_STATE_POWER_DOWN | NODE_STATE_POWER_UP,
		[CLUSTER_NODE_POWER_DOWN] = NODE_STATE_POWER_DOWN | NODE_STATE_POWERED_DOWN,
	};
	g_autofree char *list = join(names, count);
	g_autofree char *ranged = cluster_compress(names, count);
	g_autofree char *addresses = change->addresses ? join(change->addresses, count) : NULL;
	g_autofree char *reason = g_strdup(change->reason);
	g_autofree char *comment = g_strdup(change->comment);
	update_node_msg_t update;

	if (!count)
		return CLUSTER_OK;
	slurm_init_update_node_msg(&update);
	update.node_names = list;
	update.node_addr = addresses;
	/* After NODE_RESUME, jobs wait for slurmctld to call the node, which takes it a second. */
	update.node_state = change->are_ready ? NODE_STATE_IDLE : states[change->action];
	update.reason = reason;
	update.comment = comment;
	return call_result(CALL(slurm_update_node(&update)), why, "update %s", ranged);
}
