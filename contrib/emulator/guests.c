/* SPDX-License-Identifier: GPL-3.0-or-later */
#include "guests.h"

#include <glib.h>
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

/*
 * A leader is not reaped while its VM runs, even if it has exited: that keeps the group's number
 * from passing to a stranger before we kill it.
 */
struct guests {
	const char *program;
	GHashTable *leaders; /* a VM's name to its pid */
	GArray *killed;
};

struct guests *guests_create(const char *program)
{
	struct guests *guests = g_new(struct guests, 1);

	guests->program = program;
	guests->leaders = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	guests->killed = g_array_new(FALSE, FALSE, sizeof(GPid));
	return guests;
}

static gboolean kill_group(void *name G_GNUC_UNUSED, void *leader, void *context)
{
	struct guests *guests = context;
	GPid pid = GPOINTER_TO_INT(leader);

	kill(-pid, SIGKILL);
	g_array_append_val(guests->killed, pid);
	return TRUE;
}

void guests_destroy(struct guests *guests)
{
	if (!guests)
		return;
	g_hash_table_foreach_remove(guests->leaders, kill_group, guests);
	for (unsigned i = 0; i < guests->killed->len; i++)
		waitpid(g_array_index(guests->killed, GPid, i), NULL, 0);
	g_array_unref(guests->killed);
	g_hash_table_unref(guests->leaders);
	g_free(guests);
}

static void prepare_child(void *unused G_GNUC_UNUSED)
{
	setpgid(0, 0);
	signal(SIGPIPE, SIG_DFL);
}

static void start(struct guests *guests, const char *name)
{
	char *argv[] = { (char *)guests->program, (char *)name, NULL };
	g_autoptr(GError) error = NULL;
	GPid pid;

	if (g_spawn_async(NULL, argv, NULL, G_SPAWN_DO_NOT_REAP_CHILD | G_SPAWN_SEARCH_PATH,
			  prepare_child, NULL, &pid, &error))
		g_hash_table_insert(guests->leaders, g_strdup(name), GINT_TO_POINTER(pid));
	else
		g_printerr("gce-emulator: %s does not boot: %s\n", name, error->message);
}

void guests_set(void *context, const char *name, bool running)
{
	struct guests *guests = context;
	void *leader = g_hash_table_lookup(guests->leaders, name);

	if (leader) {
		kill_group(NULL, leader, guests);
		g_hash_table_remove(guests->leaders, name);
	}
	if (running && guests->program)
		start(guests, name);
}

void guests_reap(struct guests *guests)
{
	for (unsigned i = guests->killed->len; i--;)
		if (waitpid(g_array_index(guests->killed, GPid, i), NULL, WNOHANG))
			g_array_remove_index_fast(guests->killed, i);
}
