// SPDX-License-Identifier: GPL-3.0-or-later
#include "cluster/channel.h"

#include <errno.h>
#include <netdb.h>
#include <poll.h>
#include <slurm/slurm.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>
#include <sys/socket.h>
#include <unistd.h>

#include "cluster/channel_wire.h"

#define CONNECT_TIMEOUT_MS 3000
#define LINE_MOST (2 * WIRE_PART_MOST)

extern slurm_conf_t slurm_conf;

struct exchange {
	int fd;
	uint64_t nonce;
	int64_t deadline_ms;
	size_t received; /* bytes in the buffer, which starts with the next line */
	char buffer[LINE_MOST];
};

static int connect_address(const struct addrinfo *address, int64_t deadline_ms)
{
	int fd = socket(address->ai_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
	int error = 0;
	socklen_t size = sizeof(error);

	if (fd < 0)
		return -1;
	if ((connect(fd, address->ai_addr, address->ai_addrlen) < 0 && errno != EINPROGRESS) ||
	    !wire_await(fd, POLLOUT, deadline_ms) ||
	    getsockopt(fd, SOL_SOCKET, SO_ERROR, &error, &size) < 0)
		error = errno;
	if (!error)
		return fd;
	close(fd);
	errno = error;
	return -1;
}

/* Adds the cause of a failure to the message. */
static int connect_host(const char *host, int port, int64_t deadline_ms, struct text *why)
{
	const struct addrinfo hints = { .ai_socktype = SOCK_STREAM, .ai_flags = AI_NUMERICSERV };
	struct addrinfo *addresses;
	int error = getaddrinfo(host, word("%d", port).s, &hints, &addresses);
	int fd = -1;

	if (error) {
		text_add(why, "; %s: %s", host, gai_strerror(error));
		return -1;
	}
	for (struct addrinfo *address = addresses; address && fd < 0; address = address->ai_next)
		fd = connect_address(address, deadline_ms);
	if (fd < 0)
		text_add(why, "; %s: %s", host, strerror(errno));
	freeaddrinfo(addresses);
	return fd;
}

/* Each host gets a share of the time, so that a dead primary does not hide the backup. */
static int connect_daemon(const struct config *config, int timeout_ms, struct text *why)
{
	int count = config->daemon_host[0] ? 1 : (int)slurm_conf.control_cnt;
	int fd = -1;

	fail(why, "cannot reach slurmcald on port %d", config->daemon_port);
	for (int i = 0; i < count && fd < 0; i++) {
		const char *host =
			config->daemon_host[0] ? config->daemon_host : slurm_conf.control_addr[i];
		int64_t share_ms = earlier(timeout_ms / count, CONNECT_TIMEOUT_MS);

		if (host)
			fd = connect_host(host, config->daemon_port, wire_clock_ms() + share_ms,
					  why);
	}
	return fd;
}

/* Returns the end of the buffer's first line, once that is whole. */
static char *receive_line(struct exchange *exchange, struct text *why)
{
	char *end;

	while (!(end = memchr(exchange->buffer, '\n', exchange->received))) {
		size_t room = sizeof(exchange->buffer) - exchange->received;
		ssize_t count = -1;

		if (room == 0) {
			fail(why, "what answers on slurmcald's port is not slurmcald");
			return NULL;
		}
		if (wire_await(exchange->fd, POLLIN, exchange->deadline_ms))
			count = recv(exchange->fd, exchange->buffer + exchange->received, room, 0);
		if (count > 0) {
			exchange->received += count;
		} else if (count == 0 || errno != EAGAIN) {
			fail(why, "no reply from slurmcald: %s",
			     count ? strerror(errno) : "it closed the connection");
			return NULL;
		}
	}
	return end;
}

static bool receive_message(struct exchange *exchange, struct wire_message *message,
			    struct text *why)
{
	char *line = exchange->buffer, *end = receive_line(exchange, why);

	if (!end)
		return false;
	*end++ = '\0';
	if (line[0] == WIRE_REFUSAL)
		return fail(why, "slurmcald refused the request: %s", shown(line + 1).s);
	if (!wire_open(line, message, why))
		return false;
	exchange->received -= end - line;
	memmove(line, end, exchange->received);
	return true;
}

/* Copies a part of the reply to the stream, and returns its length or -1. */
static ssize_t receive_part(struct exchange *exchange, int sequence, FILE *reply, struct text *why)
{
	struct word header = wire_reply_header(exchange->nonce, sequence);
	struct wire_message message = { 0 };
	size_t skip = strlen(header.s);
	ssize_t length = -1;

	if (!receive_message(exchange, &message, why))
		return -1;
	if (!wire_is_slurm(message.sender))
		fail(why, "the reply came from uid %u, which is neither SlurmUser nor root",
		     message.sender);
	else if (!has_prefix(message.payload, header.s))
		fail(why, "the reply does not belong to this request");
	else if (ftell(reply) + message.length - skip > WIRE_REPLY_MOST)
		fail(why, "the reply is too long");
	else if (fputs(message.payload + skip, reply) < 0)
		fail(why, "out of memory");
	else
		length = (ssize_t)(message.length - skip);
	free(message.payload);
	return length;
}

static char *receive_reply(struct exchange *exchange, struct text *why)
{
	char *reply = NULL;
	size_t size;
	FILE *stream = open_memstream(&reply, &size);
	ssize_t length = 1;

	if (!stream) {
		fail(why, "out of memory");
		return NULL;
	}
	for (int sequence = 0; length > 0; sequence++)
		length = receive_part(exchange, sequence, stream, why);
	if (fclose(stream) == 0 && length == 0)
		return reply;
	free(reply);
	return NULL;
}

/* A request is sent once, to the first host that listens: it may buy something. */
static char *converse(struct exchange *exchange, const struct config *config, const char *line,
		      int timeout_ms, struct text *why)
{
	char *reply = NULL;

	exchange->deadline_ms = wire_clock_ms() + timeout_ms;
	exchange->fd = connect_daemon(config, timeout_ms, why);
	if (exchange->fd < 0)
		return NULL;
	if (wire_send(exchange->fd, line, exchange->deadline_ms))
		reply = receive_reply(exchange, why);
	else
		fail(why, "cannot send to slurmcald: %s", strerror(errno));
	close(exchange->fd);
	return reply;
}

char *channel_ask(const struct config *config, const char *request, int timeout_ms,
		  struct text *why)
{
	struct exchange *exchange = calloc(1, sizeof(*exchange));
	char *line = NULL, *reply = NULL;

	if (!exchange || getrandom(&exchange->nonce, sizeof(exchange->nonce), 0) < 0) {
		fail(why, "cannot prepare a request: %s", strerror(errno));
	} else {
		line = wire_seal(wire_request_header(exchange->nonce).s, request, strlen(request),
				 WIRE_ANYONE, why);
	}
	if (line && strlen(line) > WIRE_REQUEST_MOST)
		fail(why, "the request is longer than the %d bytes that slurmcald takes",
		     WIRE_REQUEST_MOST);
	else if (line)
		reply = converse(exchange, config, line, timeout_ms, why);
	free(line);
	free(exchange);
	return reply;
}
