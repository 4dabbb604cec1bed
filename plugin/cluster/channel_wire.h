// SPDX-License-Identifier: GPL-3.0-or-later
/*
 * What both ends of the daemon's protocol share. A connection carries one request and its reply.
 * Each line is a munge credential, whose payload is a header and a body:
 *
 *	request		"calendar-1 request NONCE\n" JSON
 *	reply		"calendar-1 reply NONCE SEQUENCE\n" PART OF THE JSON, ..., and then no part
 *
 * Munge refuses a credential that is altered, old or used twice. The header keeps a reply from
 * passing as a request, as the reply to another, or with parts missing or out of order.
 * Where the daemon cannot tell who asks, it refuses in the clear, with "!" and the reason.
 */
#pragma once

#include <sys/types.h>

#include "core/text.h"

#define WIRE_REQUEST_HEADER "calendar-1 request "
#define WIRE_REFUSAL '!'

#define WIRE_REQUEST_MOST (32 << 10) /* bytes in the request's line */
#define WIRE_PART_MOST (256 << 10)   /* munged takes 1 MiB, as base64 */
#define WIRE_REPLY_MOST (16 << 20)

struct wire_message {
	uid_t sender;
	char *payload; /* for the caller to free(); a NUL follows it */
	size_t length;
};

#define WIRE_ANYONE ((uid_t)-1)

struct word wire_request_header(uint64_t nonce);
struct word wire_reply_header(uint64_t nonce, int sequence);

/* A line, with its newline, that only the reader can open. The caller frees it. */
char *wire_seal(const char *header, const char *body, size_t length, uid_t reader,
		struct text *why);
bool wire_open(const char *line, struct wire_message *message, struct text *why);

/* Whether the user is root or SlurmUser. */
bool wire_is_slurm(uid_t uid);

/* Deadlines are on this clock, which nobody sets. */
int64_t wire_clock_ms(void);

/* These two set errno, to ETIMEDOUT once the deadline has passed. */
bool wire_await(int fd, short events, int64_t deadline_ms);
bool wire_send(int fd, const char *line, int64_t deadline_ms);
