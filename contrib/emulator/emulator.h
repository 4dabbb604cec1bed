/* SPDX-License-Identifier: GPL-3.0-or-later */
/*
 * A model of the part of Compute Engine that calendar-mode reservations touch.
 *
 * It has no sockets and no clock: each call brings the time, in milliseconds since the epoch, and
 * time never runs backwards. The same seed and the same calls give the same answers.
 */
#pragma once

#include <json.h>
#include <stdbool.h>
#include <stdint.h>

struct emulator;

struct emulator_config {
	const char *project; /* NULL means demo-project */
	const char *token;   /* a bearer token that never expires, or NULL */
	uint32_t seed;
	/* Told when a VM's guest starts or stops. Optional; it must not call the emulator. */
	void (*on_vm)(void *context, const char *name, bool running);
	void *context;
};

/* Every member but the first two may be NULL. */
struct emulator_request {
	const char *method;
	const char *target; /* path and query, as sent */
	const char *body;
	const char *authorization;   /* the header of that name */
	const char *metadata_flavor; /* likewise */
	const char *origin;	     /* scheme://host:port, for the token_uri of key files */
};

/* What the network does to a response. The request has had its effect in every case. */
enum emulator_delivery {
	EMULATOR_DELIVER,
	EMULATOR_DROP,	   /* the connection closes with nothing sent */
	EMULATOR_HANG,	   /* the connection stays open with nothing sent */
	EMULATOR_TRUNCATE, /* the connection closes halfway through the body */
};

struct emulator_response {
	int status;
	const char *content_type;
	char *body; /* the caller's, to g_free() */
	enum emulator_delivery delivery;
};

struct emulator *emulator_create(const struct emulator_config *config);
void emulator_destroy(struct emulator *emu);

/* Lets everything happen that is due by now_ms. The calls that take a time do so first. */
void emulator_advance(struct emulator *emu, int64_t now_ms);

/* When something next happens by itself, or INT64_MAX. */
int64_t emulator_next_event_ms(const struct emulator *emu);

struct emulator_response emulator_handle(struct emulator *emu, int64_t now_ms,
					 const struct emulator_request *request);

/*
 * Whether the request waits for an unfinished operation. Google would hold it back for up to two
 * minutes; emulator_handle() answers at once, with the operation as it stands.
 */
bool emulator_would_block(struct emulator *emu, int64_t now_ms,
			  const struct emulator_request *request);

/* Applies "NAME [ARG...]". Returns NULL, or a complaint for the caller to g_free(). */
char *emulator_fault(struct emulator *emu, int64_t now_ms, const char *line);

/* What was bought and run so far. The caller puts the object and must not change it. */
json_object *emulator_ledger(const struct emulator *emu);
