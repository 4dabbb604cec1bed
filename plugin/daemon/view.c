// SPDX-License-Identifier: GPL-3.0-or-later
#include "daemon/engine.h"

struct view {
	struct view_cache {
		GHashTable *table;
		int64_t loaded_ms; /* when the load began */
		uint64_t changes, changes_seen;
		bool is_loading;
		uint64_t failures;
		struct text failure; /* the last one */
	} parts[2];
};

static GHashTable *new_table(enum view_part part)
{
	return g_hash_table_new_full(g_str_hash, g_str_equal, NULL,
				     part == VIEW_NODES ? (GDestroyNotify)cluster_node_free
							: (GDestroyNotify)cluster_reservation_free);
}

struct view *view_create(void)
{
	struct view *view = g_new0(struct view, 1);

	FOR_EACH(cache, view->parts, COUNT_OF(view->parts)) {
		cache->table = new_table(cache - view->parts);
		cache->changes = 1;
	}
	return view;
}

void view_free(struct view *view)
{
	FOR_EACH(cache, view->parts, COUNT_OF(view->parts))
		g_hash_table_unref(cache->table);
	g_free(view);
}

GHashTable *view_table(struct daemon *daemon, enum view_part part)
{
	return daemon->view->parts[part].table;
}

void view_outdate(struct daemon *daemon, enum view_part part)
{
	daemon->view->parts[part].changes++;
}

static void load(struct view_cache *cache, enum view_part part)
{
	g_autoptr(GHashTable) table = new_table(part);
	int64_t began_ms = clock_ms();
	uint64_t changes = cache->changes;
	struct text why;

	cache->is_loading = true;
	if ((part == VIEW_NODES ? cluster_load_nodes : cluster_load_reservations)(table, &why) ==
	    CLUSTER_OK) {
		g_hash_table_unref(cache->table);
		cache->table = g_steal_pointer(&table);
		cache->loaded_ms = began_ms;
		cache->changes_seen = changes;
	} else {
		cache->failures++;
		cache->failure = why;
	}
	cache->is_loading = false;
	task_notify();
}

bool view_refresh(struct daemon *daemon, enum view_part part, int64_t age_ms, struct text *why)
{
	struct view_cache *cache = &daemon->view->parts[part];
	int64_t now_ms = clock_ms();

	if (cache->loaded_ms <= now_ms - age_ms || cache->loaded_ms > now_ms)
		cache->changes++;

	uint64_t changes = cache->changes, failures = cache->failures;

	while (cache->changes_seen < changes && cache->failures == failures)
		if (cache->is_loading)
			task_wait(clock_ms() + SECOND_MS);
		else
			load(cache, part);
	return cache->changes_seen >= changes || fail(why, "%s", cache->failure.s);
}
