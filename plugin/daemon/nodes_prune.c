// SPDX-License-Identifier: GPL-3.0-or-later
/* Gives back the nodes that still bear our mark or drain, and that no booking has. */
#include "daemon/engine.h"
#include "daemon/host.h"

/* One that starts this soon could be on its nodes before our update has arrived. */
#define STARTS_SOON (5 * MINUTE)

static GHashTable *claimed_nodes(struct daemon *daemon)
{
	GHashTable *claimed = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);

	FOR_EACH_VALUE(struct tracker, tracker, daemon->trackers) {
		if (tracker->booking->start > clock_now() + STARTS_SOON)
			continue;

		g_autofree char **names = cluster_expand(tracker->booking->node_list);

		for (char **name = names; name && *name; name++)
			g_hash_table_add(claimed, *name);
	}
	return claimed;
}

/* The store cannot recall an adopted booking once it is lost, and its VMs may still be in use. */
static bool is_spent(struct daemon *daemon, const struct mark *mark)
{
	struct text why;
	g_autoptr(booking_t) booking =
		store_find(daemon->store, &(struct store_filter){ .id = mark->booking }, &why);

	return booking ? !booking_is_live(booking) : mark->end < clock_now();
}

static void update_all(struct daemon *daemon, const GPtrArray *names,
		       const struct cluster_node_change *change)
{
	struct text why;

	if (!names->len)
		return;
	if (cluster_update_nodes((char **)names->pdata, (int)names->len, change, &why) !=
	    CLUSTER_OK)
		log_line(LOG_WARNING, "%s", why.s);
	view_outdate(daemon, VIEW_NODES);
}

/* They come of a lost store, or of a release that slurmctld lost in a crash. */
void nodes_prune(struct daemon *daemon)
{
	g_autoptr(GPtrArray) strays = g_ptr_array_new_with_free_func(g_free);
	g_autoptr(GPtrArray) drained = g_ptr_array_new_with_free_func(g_free);
	struct mark mark;
	struct text why;

	if (!view_refresh(daemon, VIEW_NODES, 0, &why))
		return;

	g_autoptr(GHashTable) claimed = claimed_nodes(daemon);

	FOR_EACH_VALUE(struct cluster_node, node, view_table(daemon, VIEW_NODES)) {
		bool has_mark = mark_parse(node->comment, &mark);
		bool is_drained =
			(node->drained || node->down) && has_prefix(node->reason, NODE_REASON);

		if (node->busy || g_hash_table_contains(claimed, node->name))
			continue;
		if (has_mark ? !is_spent(daemon, &mark) : !is_drained)
			continue;
		if (is_drained)
			g_ptr_array_add(drained, g_strdup(node->name));
		g_ptr_array_add(strays, g_strdup(node->name));
	}
	update_all(daemon, drained, &(struct cluster_node_change){ .action = CLUSTER_NODE_RESUME });
	update_all(
		daemon, strays,
		&(struct cluster_node_change){ .action = CLUSTER_NODE_POWER_DOWN, .comment = "" });
}
