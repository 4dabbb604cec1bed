// SPDX-License-Identifier: GPL-3.0-or-later
/*
 * The daemon's end of the protocol in cluster/channel_wire.h.
 *
 * The event loop accepts a connection and reads its line, so a stranger who is slow or silent
 * costs a descriptor and no more. A task then takes the socket over, learns from munge who is
 * asking, runs the command and sends the reply, and never waits for the client with the turn.
 */
#include "daemon/server.h"

#include <errno.h>
#include <event2/buffer.h>
#include <event2/listener.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <unistd.h>

#include "cluster/channel_wire.h"
#include "daemon/commands.h"

#define CONNECTIONS_MOST 512	/* half of the usual limit on descriptors */
#define REQUEST_TIMEOUT_MS 5000 /* for the whole line, however it trickles in */
#define REPLY_TIMEOUT_MS 10000
#define USER_REQUESTS_MOST 64	   /* at once */
#define USER_UNSENT_MOST (4 << 20) /* bytes of replies that a user has yet to read */

struct server {
	struct daemon *daemon;
	GQueue reading;	   /* the loop's connections, the oldest first */
	gint answering;	   /* how many connections the tasks have; atomic */
	GHashTable *loads; /* by uid; needs the turn */
};

/* What one user has under way. */
struct load {
	int requests;
	size_t unsent;
};

struct connection {
	struct server *server;
	int fd;

	/* While the loop reads. */
	GList link;
	struct event *readable;
	struct evbuffer *input;
	int64_t deadline_ms;

	/* While a task answers. */
	char *line;
	uid_t uid;
	uint64_t nonce;
};

static void hang_up(struct connection *connection)
{
	close(connection->fd);
	free(connection->line);
	g_free(connection);
}

/* One short line fits any socket's buffer, so this never waits. */
static void refuse(const struct connection *connection, const char *reason)
{
	wire_send(connection->fd, word("%c%.120s\n", WIRE_REFUSAL, reason).s, 0);
}

/* Answering, in a task */

/* Blocks. The empty part at the end tells the client that it has the whole reply. */
static bool send_parts(const struct connection *connection, const char *reply, struct text *why)
{
	int64_t deadline_ms = wire_clock_ms() + REPLY_TIMEOUT_MS;
	size_t left = strlen(reply), length = 1;

	for (int sequence = 0; length > 0; sequence++) {
		g_autofree char *line = NULL;

		length = MIN(left, WIRE_PART_MOST);
		line = wire_seal(wire_reply_header(connection->nonce, sequence).s, reply, length,
				 connection->uid, why);
		if (!line)
			return false;
		if (!wire_send(connection->fd, line, deadline_ms))
			return fail(why, "%s", g_strerror(errno));
		reply += length;
		left -= length;
	}
	return true;
}

static void send_reply(struct connection *connection, struct load *load, json_object *reply)
{
	size_t length;
	const char *text = json_object_to_json_string_length(reply, JSON_COMPACT, &length);
	struct text why = { 0 };

	if (length > WIRE_REPLY_MOST) {
		refuse(connection, "the reply would be too long: ask for less");
		return;
	}
	if (load->unsent > USER_UNSENT_MOST) {
		refuse(connection, "you have too many replies waiting to be read");
		return;
	}
	load->unsent += length;
	if (!BLOCKING(send_parts(connection, text, &why)))
		log_line(LOG_DEBUG, "cannot reply to uid %u: %s", connection->uid, why.s);
	load->unsent -= length;
}

static void serve(struct connection *connection, const char *request, size_t length)
{
	struct server *server = connection->server;
	gpointer key = GUINT_TO_POINTER(connection->uid);
	struct load *load = g_hash_table_lookup(server->loads, key);
	json_object *reply;

	if (!load) {
		load = g_new0(struct load, 1);
		g_hash_table_insert(server->loads, key, load);
	}
	if (load->requests == USER_REQUESTS_MOST) {
		refuse(connection, "you have too many requests under way");
		return;
	}
	load->requests++;
	reply = command_run(server->daemon, connection->uid, request, length);
	send_reply(connection, load, reply);
	json_object_put(reply);
	if (--load->requests == 0)
		g_hash_table_remove(server->loads, key);
}

/* Returns the length of the payload's header, or 0 if that is not a request's. */
static size_t read_header(const char *payload, uint64_t *nonce)
{
	struct word header;

	if (!has_prefix(payload, WIRE_REQUEST_HEADER))
		return 0;
	*nonce = g_ascii_strtoull(payload + strlen(WIRE_REQUEST_HEADER), NULL, 16);
	header = wire_request_header(*nonce);
	return has_prefix(payload, header.s) ? strlen(header.s) : 0;
}

static void answer(void *argument)
{
	struct connection *connection = argument;
	struct wire_message message = { 0 };
	struct text why = { 0 };

	if (connection->server->daemon->is_stopping) {
		refuse(connection, "it is stopping");
	} else if (BLOCKING(wire_open(connection->line, &message, &why))) {
		size_t skip = read_header(message.payload, &connection->nonce);

		connection->uid = message.sender;
		if (skip)
			serve(connection, message.payload + skip, message.length - skip);
		else
			refuse(connection, "this is no request that this version understands");
	} else {
		refuse(connection, why.s);
	}
	free(message.payload);
	g_atomic_int_add(&connection->server->answering, -1);
	hang_up(connection);
}

/* Reading, on the loop */

static void stop_reading(struct connection *connection)
{
	g_queue_unlink(&connection->server->reading, &connection->link);
	event_free(connection->readable);
	evbuffer_free(connection->input);
}

static void turn_away(struct connection *connection, const char *reason)
{
	refuse(connection, reason);
	stop_reading(connection);
	hang_up(connection);
}

static void await_input(struct connection *connection)
{
	int64_t left_ms = MAX(connection->deadline_ms - wire_clock_ms(), 0);
	struct timeval timeout = { .tv_sec = left_ms / 1000, .tv_usec = left_ms % 1000 * 1000 };

	event_add(connection->readable, &timeout);
}

static void on_input(evutil_socket_t fd, short what G_GNUC_UNUSED, void *argument)
{
	struct connection *connection = argument;
	int room = WIRE_REQUEST_MOST - (int)evbuffer_get_length(connection->input);
	int count = evbuffer_read(connection->input, fd, room);
	bool has_ended = count == 0 || (count < 0 && errno != EAGAIN);

	connection->line = evbuffer_readln(connection->input, NULL, EVBUFFER_EOL_LF);
	if (connection->line) {
		stop_reading(connection);
		g_atomic_int_inc(&connection->server->answering);
		task_start(answer, connection);
	} else if (count == room) {
		turn_away(connection, "the request is too long");
	} else if (has_ended) {
		turn_away(connection, "the request is incomplete");
	} else if (wire_clock_ms() >= connection->deadline_ms) {
		turn_away(connection, "the request took too long to arrive");
	} else {
		await_input(connection);
	}
}

/* An honest client sends its line at once, so the one to make room is the oldest still silent. */
static void on_accept(struct evconnlistener *listener, evutil_socket_t fd,
		      struct sockaddr *address G_GNUC_UNUSED, int size G_GNUC_UNUSED,
		      void *argument)
{
	struct server *server = argument;
	struct connection *connection = g_new0(struct connection, 1);

	setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &(int){ 1 }, sizeof(int));
	*connection = (struct connection){
		.server = server,
		.fd = fd,
		.link.data = connection,
		.readable = event_new(evconnlistener_get_base(listener), fd, EV_READ, on_input,
				      connection),
		.input = evbuffer_new(),
		.deadline_ms = wire_clock_ms() + REQUEST_TIMEOUT_MS,
	};
	g_queue_push_tail_link(&server->reading, &connection->link);
	await_input(connection);
	if (server->reading.length + g_atomic_int_get(&server->answering) > CONNECTIONS_MOST)
		turn_away(server->reading.head->data, "there are too many connections");
}

static void resume_accepting(evutil_socket_t fd G_GNUC_UNUSED, short what G_GNUC_UNUSED,
			     void *listener)
{
	evconnlistener_enable(listener);
}

/* Out of descriptors, the socket stays readable, and trying again at once would spin. */
static void on_accept_error(struct evconnlistener *listener, void *argument G_GNUC_UNUSED)
{
	log_line(LOG_WARNING, "cannot accept a connection: %s", g_strerror(errno));
	evconnlistener_disable(listener);
	event_base_once(evconnlistener_get_base(listener), -1, EV_TIMEOUT, resume_accepting,
			listener, &(struct timeval){ .tv_sec = 1 });
}

/* On every address: IPv6's wildcard takes IPv4 too, where the host has IPv6. */
static int bind_port(int port)
{
	struct sockaddr_in6 six = { .sin6_family = AF_INET6, .sin6_port = htons(port) };
	struct sockaddr_in four = { .sin_family = AF_INET, .sin_port = htons(port) };
	const int type = SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC;
	int fd = socket(AF_INET6, type, 0);
	bool has_six = fd >= 0;

	if (has_six)
		setsockopt(fd, IPPROTO_IPV6, IPV6_V6ONLY, &(int){ 0 }, sizeof(int));
	else if ((fd = socket(AF_INET, type, 0)) < 0)
		return -1;
	evutil_make_listen_socket_reuseable(fd);
	if (has_six ? bind(fd, (struct sockaddr *)&six, sizeof(six))
		    : bind(fd, (struct sockaddr *)&four, sizeof(four))) {
		close(fd);
		return -1;
	}
	return fd;
}

bool server_start(struct daemon *daemon, struct event_base *base, struct text *why)
{
	static struct server server;
	static struct evconnlistener *listener;
	int fd = bind_port(daemon->config.daemon_port);

	if (fd >= 0)
		listener = evconnlistener_new(base, on_accept, &server, LEV_OPT_CLOSE_ON_EXEC,
					      SOMAXCONN, fd);
	if (!listener)
		return fail(why, "cannot listen on port %d: %s; set another DaemonPort",
			    daemon->config.daemon_port, g_strerror(errno));
	server.daemon = daemon;
	server.loads = g_hash_table_new_full(NULL, NULL, NULL, g_free);
	evconnlistener_set_error_cb(listener, on_accept_error);
	return true;
}
