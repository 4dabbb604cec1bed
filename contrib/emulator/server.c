/* SPDX-License-Identifier: GPL-3.0-or-later */
#include "server.h"
#include "doc.h"
#include "times.h"

#include <arpa/inet.h>
#include <event2/buffer.h>
#include <event2/bufferevent_ssl.h>
#include <event2/http.h>
#include <netinet/tcp.h>
#include <string.h>

#define MAX_BODY (16 << 20)
#define MAX_WAIT_MS (2 * MINUTE)
#define MAX_HANG_MS HOUR
/* Longer than any jump of the clock, which would otherwise cut every connection. */
#define IDLE_SECONDS (1000 * 86400)

const struct timeval server_tick = { .tv_usec = 20000 };

struct server {
	struct event_base *base;
	struct emulator *emu;
	struct timeval latency;
	FILE *record;
	GPtrArray *listeners;
	GHashTable *exchanges;
};

/* A request is held while it would block, then handled, and its response held for the latency. */
struct exchange {
	struct server *server;
	struct evhttp_request *http;
	struct event *timer;
	int64_t arrived_ms;
	char *body, *origin;
	struct emulator_request request;
	struct emulator_response response;
};

int64_t wall_clock_ms(void)
{
	return g_get_real_time() / 1000;
}

static void exchange_free(void *subject)
{
	struct exchange *exchange = subject;

	event_free(exchange->timer);
	g_free(exchange->response.body);
	g_free(exchange->origin);
	g_free(exchange->body);
	g_free(exchange);
}

static bool is_control(const struct exchange *exchange)
{
	return g_str_has_prefix(exchange->request.target, "/sim/");
}

/* JSON goes in as it is, other text as a string, and nothing as null. */
static void record_body(json_object *line, const char *key, const char *text)
{
	json_object *value = doc_parse(text);
	g_autofree char *valid = value ? NULL : g_utf8_make_valid(text, -1);

	json_object_object_add(line, key, valid && *valid ? json_object_new_string(valid) : value);
}

static void record(const struct exchange *exchange)
{
	g_autoptr(json_object) line = json_object_new_object();

	doc_set_number(line, "time_ms", wall_clock_ms());
	doc_set_text(line, "method", exchange->request.method);
	record_body(line, "path", exchange->request.target);
	record_body(line, "request", exchange->body);
	doc_set_number(line, "status", exchange->response.status);
	record_body(line, "response", exchange->response.body);
	doc_set_bool(line, "delivered", exchange->response.delivery == EMULATOR_DELIVER);
	fprintf(exchange->server->record, "%s\n", doc_print(line));
	fflush(exchange->server->record);
}

/* -1 once the client has gone. */
static int socket_of(struct evhttp_request *http)
{
	struct evhttp_connection *connection = evhttp_request_get_connection(http);

	return connection ? bufferevent_getfd(evhttp_connection_get_bufferevent(connection)) : -1;
}

static void send_response(struct exchange *exchange)
{
	const struct emulator_response *response = &exchange->response;
	struct evkeyvalq *headers = evhttp_request_get_output_headers(exchange->http);
	size_t length = strlen(response->body);
	g_autofree char *promised = g_strdup_printf("%zu", length);

	evhttp_add_header(headers, "Content-Type", response->content_type);
	evhttp_add_header(headers, "Content-Length", promised);
	if (exchange->request.metadata_flavor)
		evhttp_add_header(headers, "Metadata-Flavor", "Google");
	if (response->delivery == EMULATOR_TRUNCATE) {
		evhttp_add_header(headers, "Connection", "close");
		length /= 2;
	} else if (response->delivery != EMULATOR_DELIVER) {
		/* The write then fails, and libevent disposes of the connection as usual. */
		shutdown(socket_of(exchange->http), SHUT_RDWR);
	}
	evbuffer_add(evhttp_request_get_output_buffer(exchange->http), response->body, length);
	evhttp_send_reply(exchange->http, response->status, NULL, NULL);
}

static bool client_waits(const struct exchange *exchange)
{
	int fd = socket_of(exchange->http);
	char byte;

	return fd >= 0 && recv(fd, &byte, 1, MSG_PEEK | MSG_DONTWAIT) < 0;
}

/* Takes the exchange as far as it can go. Returns the time until the next try, or NULL if done. */
static const struct timeval *progress(struct exchange *exchange)
{
	struct server *server = exchange->server;
	int64_t now_ms = wall_clock_ms(), held_ms = now_ms - exchange->arrived_ms;

	if (!exchange->response.body) {
		if (held_ms < MAX_WAIT_MS &&
		    emulator_would_block(server->emu, now_ms, &exchange->request))
			return &server_tick;
		exchange->response = emulator_handle(server->emu, now_ms, &exchange->request);
		if (server->record && !is_control(exchange))
			record(exchange);
		if (evutil_timerisset(&server->latency) && !is_control(exchange))
			return &server->latency;
	}
	if (exchange->response.delivery == EMULATOR_HANG && held_ms < MAX_HANG_MS &&
	    client_waits(exchange))
		return &server_tick;
	send_response(exchange);
	return NULL;
}

static void on_timer(evutil_socket_t fd G_GNUC_UNUSED, short what G_GNUC_UNUSED, void *subject)
{
	struct exchange *exchange = subject;
	const struct timeval *delay = progress(exchange);

	if (delay)
		evtimer_add(exchange->timer, delay);
	else
		g_hash_table_remove(exchange->server->exchanges, exchange);
}

static const char *method_of(const struct evhttp_request *http)
{
	enum evhttp_cmd_type command = evhttp_request_get_command(http);

	if (command == EVHTTP_REQ_GET)
		return "GET";
	return command == EVHTTP_REQ_POST ? "POST" : "DELETE";
}

static char *body_of(struct evhttp_request *http)
{
	struct evbuffer *input = evhttp_request_get_input_buffer(http);
	size_t length = evbuffer_get_length(input);

	return length ? g_strndup((char *)evbuffer_pullup(input, -1), length) : g_strdup("");
}

static char *origin_of(struct evhttp_request *http)
{
	struct bufferevent *stream =
		evhttp_connection_get_bufferevent(evhttp_request_get_connection(http));
	const char *host = evhttp_find_header(evhttp_request_get_input_headers(http), "Host");

	return g_strconcat(bufferevent_openssl_get_ssl(stream) ? "https://" : "http://",
			   host ? host : "127.0.0.1", NULL);
}

static void on_request(struct evhttp_request *http, void *context)
{
	struct server *server = context;
	struct evkeyvalq *headers = evhttp_request_get_input_headers(http);
	struct exchange *exchange = g_new0(struct exchange, 1);

	exchange->server = server;
	exchange->http = http;
	exchange->timer = evtimer_new(server->base, on_timer, exchange);
	exchange->arrived_ms = wall_clock_ms();
	exchange->body = body_of(http);
	exchange->origin = origin_of(http);
	exchange->request = (struct emulator_request){
		.method = method_of(http),
		.target = evhttp_request_get_uri(http),
		.body = exchange->body,
		.authorization = evhttp_find_header(headers, "Authorization"),
		.metadata_flavor = evhttp_find_header(headers, "Metadata-Flavor"),
		.origin = exchange->origin,
	};
	g_hash_table_add(server->exchanges, exchange);
	on_timer(-1, 0, exchange);
}

static struct bufferevent *new_tls_stream(struct event_base *base, void *tls)
{
	return bufferevent_openssl_socket_new(base, -1, SSL_new(tls), BUFFEREVENT_SSL_ACCEPTING,
					      BEV_OPT_CLOSE_ON_FREE);
}

int server_listen(struct server *server, int port, SSL_CTX *tls)
{
	struct evhttp *http = evhttp_new(server->base);
	struct sockaddr_in address = { 0 };
	socklen_t size = sizeof(address);
	int on = 1;

	g_ptr_array_add(server->listeners, http);
	evhttp_set_gencb(http, on_request, server);
	evhttp_set_allowed_methods(http, EVHTTP_REQ_GET | EVHTTP_REQ_POST | EVHTTP_REQ_DELETE);
	evhttp_set_max_body_size(http, MAX_BODY);
	evhttp_set_timeout(http, IDLE_SECONDS);
	if (tls)
		evhttp_set_bevcb(http, new_tls_stream, tls);

	struct evhttp_bound_socket *bound = evhttp_bind_socket_with_handle(http, "127.0.0.1", port);
	if (!bound)
		return -1;

	int fd = evhttp_bound_socket_get_fd(bound);
	if (listen(fd, SOMAXCONN) || setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &on, sizeof(on)) ||
	    getsockname(fd, (struct sockaddr *)&address, &size))
		return -1;
	return ntohs(address.sin_port);
}

struct server *server_create(struct event_base *base, struct emulator *emu, int latency_ms,
			     FILE *record_file)
{
	struct server *server = g_new(struct server, 1);

	*server = (struct server){
		.base = base,
		.emu = emu,
		.latency = { latency_ms / 1000, latency_ms % 1000 * 1000 },
		.record = record_file,
		.listeners = g_ptr_array_new_with_free_func((GDestroyNotify)evhttp_free),
		.exchanges = g_hash_table_new_full(NULL, NULL, exchange_free, NULL),
	};
	return server;
}

void server_destroy(struct server *server)
{
	if (!server)
		return;
	g_hash_table_unref(server->exchanges);
	g_ptr_array_unref(server->listeners);
	g_free(server);
}
