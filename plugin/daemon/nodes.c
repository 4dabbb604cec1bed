// SPDX-License-Identifier: GPL-3.0-or-later
/* Which of a pool's Slurm nodes a booking gets. */
#include "daemon/engine.h"
#include "daemon/host.h"

/* From the best to the worst. */
enum fitness {
	NODE_FREE = 1,
	NODE_ADJOINS, /* another booking leaves it too shortly before or after for a clean boot */
	NODE_TAKEN,
};

struct choice {
	GHashTable *fitness; /* by name, for each of the pool's nodes */
	time_t start, end, gap;
	time_t retry; /* the soonest that something in the way ends */
};

static void note_use(struct choice *choice, const char *nodes, time_t start, time_t end)
{
	bool overlaps = start < choice->end && choice->start < end;
	enum fitness fitness = overlaps ? NODE_TAKEN : NODE_ADJOINS;

	if (start >= choice->end + choice->gap || end <= choice->start - choice->gap)
		return;

	g_auto(GStrv) names = cluster_expand(nodes);

	for (char **name = names; name && *name; name++) {
		void *key, *known;

		if (!g_hash_table_lookup_extended(choice->fitness, *name, &key, &known))
			continue;
		if (GPOINTER_TO_INT(known) < (int)fitness)
			g_hash_table_insert(choice->fitness, key, GINT_TO_POINTER(fitness));
		if (overlaps && (!choice->retry || end < choice->retry))
			choice->retry = end;
	}
}

static void note_uses(struct daemon *daemon, const struct booking *booking, struct choice *choice)
{
	g_autoptr(GHashTable) ours = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);

	FOR_EACH_VALUE(struct tracker, tracker, daemon->trackers) {
		const struct booking *other = tracker->booking;

		if (!*other->node_list && other->id != booking->id)
			continue;
		g_hash_table_add(ours, g_strdup(reservation_name(other).s));
		if (other->id != booking->id && booking_is_live(other))
			note_use(choice, other->node_list, other->start, other->end);
	}
	FOR_EACH_VALUE(struct cluster_reservation, other, view_table(daemon, VIEW_RESERVATIONS))
		if (!g_hash_table_contains(ours, other->name))
			note_use(choice, other->nodes, other->start, other->end);
}

char *nodes_choose(struct daemon *daemon, const struct booking *booking, const struct pool *pool,
		   time_t start, time_t *retry, struct text *why)
{
	g_auto(GStrv) names = cluster_expand(pool->nodes);
	g_autoptr(GHashTable) fitness = g_hash_table_new(g_str_hash, g_str_equal);
	g_autoptr(GPtrArray) chosen = g_ptr_array_new();
	struct choice choice = { fitness, start, start + booking->length,
				 daemon->settings.suspend_timeout + daemon->config.boot_allowance,
				 0 };
	int unusable = 0;

	for (char **name = names; name && *name; name++) {
		const struct cluster_node *node =
			g_hash_table_lookup(view_table(daemon, VIEW_NODES), *name);

		if (node && !node_is_held(node))
			g_hash_table_insert(fitness, *name, GINT_TO_POINTER(NODE_FREE));
		else
			unusable++;
	}
	note_uses(daemon, booking, &choice);
	for (int wanted = NODE_FREE; wanted < NODE_TAKEN; wanted++)
		for (char **name = names; name && *name && chosen->len < booking->nodes; name++)
			if (GPOINTER_TO_INT(g_hash_table_lookup(fitness, *name)) == wanted) {
				g_ptr_array_add(chosen, *name);
				/* A host list may name a node twice. */
				g_hash_table_remove(fitness, *name);
			}
	*retry = choice.retry;
	if (chosen->len == booking->nodes)
		return cluster_compress((char **)chosen->pdata, (int)chosen->len);
	fail(why, "only %u of its %d Slurm nodes are free then, and %ld are needed", chosen->len,
	     pool->size, booking->nodes);
	if (unusable)
		text_add(why,
			 " (%d are drained, or are not State=CLOUD nodes that Slurm shows: see "
			 "\"scalendar doctor\")",
			 unusable);
	if (choice.retry)
		text_add(why, "; more are free from %s", time_text(choice.retry, NULL).s);
	return NULL;
}
