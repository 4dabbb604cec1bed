// SPDX-License-Identifier: GPL-3.0-or-later
#include "cluster/channel_wire.h"

#include <errno.h>
#include <inttypes.h>
#include <munge.h>
#include <poll.h>
#include <slurm/slurm.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <time.h>

/* libslurm exports what slurm_init() has read, but no public header declares it. */
extern slurm_conf_t slurm_conf;

struct word wire_request_header(uint64_t nonce)
{
	return word(WIRE_REQUEST_HEADER "%016" PRIx64 "\n", nonce);
}

struct word wire_reply_header(uint64_t nonce, int sequence)
{
	return word("calendar-1 reply %016" PRIx64 " %d\n", nonce, sequence);
}

/* AuthInfo names munged's socket as socket=PATH or, from before it had keys, as a bare path. */
static munge_ctx_t create_context(void)
{
	munge_ctx_t context = munge_ctx_create();

	FOR_EACH_ITEM(item, slurm_conf.authinfo ?: "") {
		const char *path = item.word.s;

		if (has_prefix(path, "socket="))
			path += strlen("socket=");
		if (context && path[0] == '/')
			munge_ctx_set(context, MUNGE_OPT_SOCKET, path);
	}
	return context;
}

static bool munge_failed(munge_ctx_t context, munge_err_t error, struct text *why)
{
	return fail(why, "munge: %s", munge_ctx_strerror(context) ?: munge_strerror(error));
}

static char *encode(const char *payload, int length, uid_t reader, struct text *why)
{
	munge_ctx_t context = create_context();
	char *credential = NULL, *line = NULL;
	munge_err_t error;

	if (!context)
		return NULL;
	error = munge_ctx_set(context, MUNGE_OPT_UID_RESTRICTION, reader);
	if (error == EMUNGE_SUCCESS)
		error = munge_encode(&credential, context, payload, length);
	if (error != EMUNGE_SUCCESS)
		munge_failed(context, error, why);
	else if (asprintf(&line, "%s\n", credential) < 0)
		line = NULL;
	free(credential);
	munge_ctx_destroy(context);
	return line;
}

char *wire_seal(const char *header, const char *body, size_t length, uid_t reader, struct text *why)
{
	char *payload, *line;
	int size = asprintf(&payload, "%s%.*s", header, (int)length, body);

	fail(why, "out of memory");
	if (size < 0)
		return NULL;
	line = encode(payload, size, reader, why);
	free(payload);
	return line;
}

bool wire_open(const char *line, struct wire_message *message, struct text *why)
{
	munge_ctx_t context = create_context();
	void *payload = NULL;
	int length = 0;
	munge_err_t error;

	if (!context)
		return fail(why, "out of memory");
	error = munge_decode(line, context, &payload, &length, &message->sender, NULL);
	if (error != EMUNGE_SUCCESS)
		munge_failed(context, error, why);
	else if (!payload)
		fail(why, "the credential carries no message");
	munge_ctx_destroy(context);

	/* munge hands over the payload of an expired or replayed credential too. */
	if (error != EMUNGE_SUCCESS || !payload) {
		free(payload);
		return false;
	}
	message->payload = payload;
	message->length = length;
	return true;
}

bool wire_is_slurm(uid_t uid)
{
	return uid == 0 || uid == slurm_conf.slurm_user_id;
}

int64_t wire_clock_ms(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return (int64_t)now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

bool wire_await(int fd, short events, int64_t deadline_ms)
{
	struct pollfd watch = { .fd = fd, .events = events };
	int64_t left_ms;

	while ((left_ms = deadline_ms - wire_clock_ms()) > 0) {
		int ready = poll(&watch, 1, (int)left_ms);

		if (ready > 0)
			return true;
		if (ready < 0 && errno != EINTR)
			return false;
	}
	errno = ETIMEDOUT;
	return false;
}

bool wire_send(int fd, const char *line, int64_t deadline_ms)
{
	for (size_t left = strlen(line); left > 0;) {
		ssize_t sent = send(fd, line, left, MSG_NOSIGNAL | MSG_DONTWAIT);

		if (sent >= 0) {
			line += sent;
			left -= sent;
		} else if (errno != EAGAIN || !wire_await(fd, POLLOUT, deadline_ms)) {
			return false;
		}
	}
	return true;
}
