// SPDX-License-Identifier: GPL-3.0-or-later
/* http_send() against a server on loopback that answers each request from a script. */
#include "core/task.h"
#include "gce/http.h"

#include <arpa/inet.h>
#include <glib.h>
#include <setjmp.h>
#include <string.h>
#include <unistd.h>

#include <cmocka.h>

#define TEST(name) static void name(void **state G_GNUC_UNUSED)
#define REPLY(status, headers) "HTTP/1.1 " status " X\r\nContent-Length: 2\r\n" headers "\r\n{}"
#define OK REPLY("200", "")

/* Steps that are not replies. */
#define HANG_UP "hang up"
#define GO_DOWN "hang up, and stop listening"
#define FLOOD "send without end"
#define STALL "send nothing"

static struct {
	int listener, port, connections;
	const char *const *script;
	GThread *thread;
	char request[4096];
} server;

static struct http_reply reply;
static struct text why;

void task_release_turn(void)
{
}

void task_take_turn(void)
{
}

/* Returns whether the connection stays open. */
static bool act(int connection, const char *step)
{
	static char filler[65536];

	if (same(step, GO_DOWN))
		shutdown(server.listener, SHUT_RDWR);
	if (same(step, STALL))
		recv(connection, filler, 1, 0);
	if (same(step, FLOOD) && act(connection, "HTTP/1.1 200 X\r\n\r\n"))
		while (send(connection, filler, sizeof(filler), MSG_NOSIGNAL) > 0)
			continue;
	return has_prefix(step, "HTTP/") && send(connection, step, strlen(step), MSG_NOSIGNAL) > 0;
}

static void *run_server(void *argument)
{
	const char *const *step = server.script;

	while (*step) {
		int connection = accept(server.listener, NULL, NULL);

		if (connection < 0)
			break;
		server.connections++;
		while (*step && recv(connection, server.request, sizeof(server.request) - 1, 0) > 0)
			if (!act(connection, *step++))
				break;
		close(connection);
	}
	return argument;
}

#define SERVE(...) serve((const char *[]){ __VA_ARGS__, NULL })

static void serve(const char *const *script)
{
	struct sockaddr_in address = { AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK) };
	socklen_t size = sizeof(address);

	memset(&server, 0, sizeof(server));
	server.listener = socket(AF_INET, SOCK_STREAM, 0);
	assert_int_equal(bind(server.listener, (struct sockaddr *)&address, size), 0);
	assert_int_equal(listen(server.listener, 1), 0);
	assert_int_equal(getsockname(server.listener, (struct sockaddr *)&address, &size), 0);
	server.port = ntohs(address.sin_port);
	server.script = script;
	server.thread = g_thread_new(NULL, run_server, NULL);
}

static void finish(void)
{
	shutdown(server.listener, SHUT_RDWR);
	g_thread_join(server.thread);
	close(server.listener);
}

static enum http_outcome send_to(const char *origin, bool to_metadata, int timeout_s)
{
	struct word url = word("%s:%d/a", origin, server.port);
	struct http_request request = { .method = "POST",
					.url = url.s,
					.ca_file = "",
					.timeout_s = timeout_s,
					.to_metadata = to_metadata };

	g_free(reply.body);
	return http_send(&request, &reply, &why);
}

static enum http_outcome post(void)
{
	return send_to("http://127.0.0.1", false, 60);
}

TEST(a_connection_is_reused_and_the_reply_read)
{
	SERVE(OK, REPLY("404", "date: Fri, 15 Jan 2027 08:00:00 GMT\r\n"));
	assert_int_equal(post(), HTTP_ANSWERED);
	assert_int_equal(post(), HTTP_ANSWERED);
	finish();
	assert_int_equal(reply.status, 404);
	assert_int_equal(reply.date, 1800000000);
	assert_string_equal(reply.body, "{}");
	assert_int_equal(server.connections, 1);
	assert_non_null(strstr(server.request, "Content-Length: 0\r\n"));
}

TEST(a_refused_connection_sent_nothing)
{
	SERVE(GO_DOWN);
	assert_int_equal(post(), HTTP_LOST);
	assert_int_equal(post(), HTTP_UNSENT);
	finish();
}

TEST(a_request_lost_on_a_reused_connection_is_never_unsent)
{
	SERVE(OK, GO_DOWN);
	assert_int_equal(post(), HTTP_ANSWERED);
	assert_int_equal(post(), HTTP_LOST);
	finish();
}

TEST(the_refusal_of_a_silent_repeat_settles_nothing)
{
	SERVE(OK, HANG_UP, REPLY("403", ""));
	assert_int_equal(post(), HTTP_ANSWERED);
	assert_int_equal(post(), HTTP_LOST);
	finish();
}

TEST(a_short_endless_or_late_reply_is_lost)
{
	SERVE(STALL, FLOOD, "HTTP/1.1 200 X\r\nContent-Length: 9\r\n\r\n{}");
	assert_int_equal(send_to("http://127.0.0.1", false, 1), HTTP_LOST);
	assert_int_equal(post(), HTTP_LOST);
	assert_non_null(strstr(why.s, "longer than 32 MiB"));
	assert_int_equal(post(), HTTP_LOST);
	assert_null(reply.body);
	finish();
}

TEST(a_redirect_is_not_followed)
{
	SERVE(REPLY("307", "Location: /b\r\n"));
	assert_int_equal(post(), HTTP_ANSWERED);
	assert_int_equal(reply.status, 307);
	finish();
}

/* Each of these would reach our own server, but none is spelt as loopback is. */
TEST(plain_http_is_only_for_loopback_and_the_metadata_server)
{
	SERVE(OK);
	FOR_EACH_ITEM(origin,
		      "http://0x7f.1 http://localhost:1@127.0.0.1 ftp://127.0.0.1 127.0.0.1") {
		assert_int_equal(send_to(origin.word.s, false, 60), HTTP_UNSENT);
		assert_non_null(strstr(why.s, "must be reached by https://"));
	}
	assert_int_equal(send_to("http://0x7f.1", true, 60), HTTP_ANSWERED);
	finish();
}

/* Through a proxy, the request line would hold the whole URL. */
TEST(loopback_and_the_metadata_server_are_behind_no_proxy)
{
	for (int to_metadata = 0; to_metadata <= 1; to_metadata++) {
		SERVE(OK);
		g_unsetenv("no_proxy");
		g_unsetenv("NO_PROXY");
		g_setenv("http_proxy", word("127.0.0.1:%d", server.port).s, true);
		send_to(to_metadata ? "http://0x7f.1" : "http://127.0.0.1", to_metadata, 60);
		finish();
		assert_true(has_prefix(server.request, "POST /a "));
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_connection_is_reused_and_the_reply_read),
		cmocka_unit_test(a_refused_connection_sent_nothing),
		cmocka_unit_test(a_request_lost_on_a_reused_connection_is_never_unsent),
		cmocka_unit_test(the_refusal_of_a_silent_repeat_settles_nothing),
		cmocka_unit_test(a_short_endless_or_late_reply_is_lost),
		cmocka_unit_test(a_redirect_is_not_followed),
		cmocka_unit_test(plain_http_is_only_for_loopback_and_the_metadata_server),
		cmocka_unit_test(loopback_and_the_metadata_server_are_behind_no_proxy),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
