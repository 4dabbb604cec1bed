/* SPDX-License-Identifier: GPL-3.0-or-later */
/* The emulator's life, and the agenda of things that happen by themselves. */
#include "model.h"

#include <openssl/evp.h>
#include <string.h>

struct event {
	int64_t at_ms;
	uint64_t order;
	action_fn *action;
	void *subject;
};

static int compare_paths(const void *a, const void *b)
{
	return strcmp(a, b);
}

struct emulator *emulator_create(const struct emulator_config *config)
{
	struct emulator *emu = g_new0(struct emulator, 1);

	emu->config = *config;
	emu->project = g_strdup(config->project ? config->project : "demo-project");
	emu->token = g_strdup(config->token);
	emu->link = g_strconcat(LINK_ROOT "projects/", emu->project, NULL);
	emu->random = g_rand_new_with_seed(config->seed);
	emu->agenda = g_sequence_new(g_free);
	emu->resources = g_ptr_array_new_with_free_func(resource_free);
	for (int kind = 0; kind < KIND_COUNT; kind++)
		emu->collections[kind] = g_tree_new(compare_paths);
	emu->purchases = g_ptr_array_new();
	emu->vms = g_ptr_array_new();
	emu->delayed_calls = json_object_new_array();
	emu->waiting_slices = g_ptr_array_new();
	emu->keys = g_hash_table_new_full(g_str_hash, g_str_equal, g_free,
					  (GDestroyNotify)EVP_PKEY_free);
	emu->request_ids = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	emu->access_tokens = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
	faults_init(&emu->faults);
	switches_init(emu->switches);
	return emu;
}

void emulator_destroy(struct emulator *emu)
{
	if (!emu)
		return;
	faults_release(&emu->faults);
	g_hash_table_unref(emu->keys);
	g_hash_table_unref(emu->access_tokens);
	g_hash_table_unref(emu->request_ids);
	json_object_put(emu->delayed_calls);
	g_ptr_array_unref(emu->waiting_slices);
	g_ptr_array_unref(emu->vms);
	g_ptr_array_unref(emu->purchases);
	for (int kind = 0; kind < KIND_COUNT; kind++)
		g_tree_unref(emu->collections[kind]);
	g_ptr_array_unref(emu->resources);
	g_sequence_free(emu->agenda);
	g_rand_free(emu->random);
	g_free(emu->link);
	g_free(emu->token);
	g_free(emu->project);
	g_free(emu);
}

uint64_t invent_id(struct emulator *emu)
{
	uint64_t high = g_rand_int(emu->random);

	return high << 32 | g_rand_int(emu->random);
}

static int compare_events(const void *left, const void *right, void *unused G_GNUC_UNUSED)
{
	const struct event *a = left, *b = right;

	if (a->at_ms != b->at_ms)
		return a->at_ms < b->at_ms ? -1 : 1;
	return (a->order > b->order) - (a->order < b->order);
}

void schedule(struct emulator *emu, int64_t at_ms, action_fn *action, void *subject)
{
	struct event *event = g_new(struct event, 1);

	*event = (struct event){ at_ms, emu->events++, action, subject };
	g_sequence_insert_sorted(emu->agenda, event, compare_events, NULL);
}

int64_t emulator_next_event_ms(const struct emulator *emu)
{
	if (g_sequence_is_empty(emu->agenda))
		return NEVER;

	const struct event *first = g_sequence_get(g_sequence_get_begin_iter(emu->agenda));
	return first->at_ms;
}

void emulator_advance(struct emulator *emu, int64_t now_ms)
{
	while (!g_sequence_is_empty(emu->agenda) && emulator_next_event_ms(emu) <= now_ms) {
		GSequenceIter *first = g_sequence_get_begin_iter(emu->agenda);
		struct event event = *(struct event *)g_sequence_get(first);

		g_sequence_remove(first);
		emu->now_ms = MAX(emu->now_ms, event.at_ms);
		event.action(emu, event.subject);
	}
	emu->now_ms = MAX(emu->now_ms, now_ms);
}
