// SPDX-License-Identifier: GPL-3.0-or-later
/*
 * A connection to the daemon, from its first byte through the command to the reply. The input's
 * first character picks the user, and any lines after its first are Google's replies too.
 * server.c is included so that a socket pair can stand for a port.
 */
#include "daemon/server.c" /* NOLINT(bugprone-suspicious-include) */

#include <sqlite3.h>

#include "../unit/test_munge.h"
#include "daemon/engine.h"
#include "gce/jpath.h"

#include "../unit/test_stored.h"
#include "fuzz.h"

/* The linker sends calls here, so that no input can name a file to be written. */
__typeof__(store_backup) __wrap_store_backup;

bool __wrap_store_backup(const struct store *store G_GNUC_UNUSED, const char *path G_GNUC_UNUSED,
			 struct text *why G_GNUC_UNUSED)
{
	return true;
}

/* Its store is in memory, and has a booking named by each state in lower case. */
static struct daemon *make_daemon(void)
{
	struct text why;

	sqlite3_vfs_register(sqlite3_vfs_find("memdb"), true);
	world.holds_tasks = true;

	struct daemon *daemon = daemon_create(world_config(), &why);

	g_assert_nonnull(daemon);
	for (int state = 0; state < BOOKING_STATES; state++) {
		struct booking *booking = booking_copy(&format_1);

		booking->id = state + 1;
		booking->state = state;
		booking->owner = 1;
		booking->is_adopted = booking->is_borrowed = booking->is_kept = false;
		booking->is_deleted = booking->is_settled = booking->cancel_asked = false;
		booking_set(&booking->name, booking_state_name(state));
		make_lower(booking->name);
		g_assert_true(store_save(daemon->store, booking, NULL, &why));
		tracker_create(daemon, booking);
	}
	daemon->is_ready = daemon->settings.has_accounting = true;
	daemon->reconciled_ms = clock_ms();
	world.holds_tasks = false;
	world.is_stopping = &daemon->is_stopping;
	return daemon;
}

/* One line in the clear, or a JSON object and then the empty part. */
static void check_reply(int fd)
{
	static char bytes[WIRE_PART_MOST];
	ssize_t size = recv(fd, bytes, sizeof(bytes) - 1, MSG_DONTWAIT);

	g_assert_true(size > 0 && bytes[size - 1] == '\n');
	bytes[size] = '\0';
	if (*bytes == WIRE_REFUSAL)
		return;

	g_auto(GStrv) parts = g_strsplit_set(bytes, "\t\n", -1);

	g_assert_true(g_strv_length(parts) == 5 && !*parts[3]);

	g_autoptr(json_object) reply = jpath_parse(parts[1], strlen(parts[1]), NULL, NULL);
	struct text error = { 0 };

	g_assert_nonnull(reply);
	text_add(&error, "%s", jpath_text(reply, "error"));
	if (jpath_get(reply, "error"))
		assert_message(&error);
}

void fuzz_request(char *input, size_t size)
{
	struct event_base *base = event_base_new();
	struct server server = { .daemon = make_daemon(),
				 .loads = g_hash_table_new_full(NULL, NULL, NULL, g_free) };
	int pair[2];

	g_assert_true(socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, pair) == 0);

	struct evconnlistener *listener = evconnlistener_new(base, NULL, NULL, 0, 0, pair[0]);

	munged.sender = (unsigned char)*input % 4;
	g_assert_true(size < 2 || write(pair[1], input + 1, size - 1) > 0);
	shutdown(pair[1], SHUT_WR);
	world.replies = input;
	strsep(&world.replies, "\n");
	on_accept(listener, pair[0], NULL, 0, &server);
	event_base_dispatch(base);
	check_reply(pair[1]);
	g_assert_true(!server.reading.length && !server.answering);
	g_assert_cmpuint(g_hash_table_size(server.loads), ==, 0);

	close(pair[1]);
	evconnlistener_free(listener);
	event_base_free(base);
	g_hash_table_unref(server.loads);
	daemon_destroy(server.daemon);
}
