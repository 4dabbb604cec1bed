/* SPDX-License-Identifier: GPL-3.0-or-later */
/* One request on its way through a handler, which leaves either a reply or a refusal in it. */
#pragma once

#include "model.h"

enum refusal {
	REFUSE_INVALID,
	REFUSE_PARSE,
	REFUSE_UNAUTHENTICATED,
	REFUSE_FORBIDDEN,
	REFUSE_NOT_FOUND,
	REFUSE_EXISTS,
	REFUSE_IN_USE,
	REFUSE_CONDITION,
	REFUSE_QUOTA,
	REFUSE_NO_CAPACITY,
	REFUSE_RATE,
	REFUSE_TOO_MANY,
	REFUSE_INTERNAL,
	REFUSE_UNAVAILABLE,
};

struct call {
	struct emulator *emu;
	const struct emulator_request *request;
	GHashTable *query;
	json_object *body;

	/* From the path; each is NULL where the path has none. */
	char *scope; /* zones/ZONE, regions/REGION, locations/ZONE, global or aggregated */
	const struct region *region;
	const struct zone *zone;
	enum kind kind;
	const char *name;
	bool tpu_api;

	json_object *reply;
	enum refusal refusal;
	char *message; /* set by a refusal */
};

typedef void handler_fn(struct call *call);

/* Reads a query string or a form, which may be NULL. */
GHashTable *form_parse(const char *text);
const char *call_parameter(const struct call *call, const char *name);
bool call_is_set(const struct call *call, const char *name);

/* All of these return false, so that a check can explain and fail in one statement. */
bool refuse(struct call *call, enum refusal refusal, const char *format, ...) G_GNUC_PRINTF(3, 4);
bool refuse_field(struct call *call, const char *field, const char *why);
bool refuse_missing(struct call *call, const char *path);

/* The resource that the path names; else the call is refused. */
void *call_target(struct call *call);
/* Whether a new resource of that kind may have the name; else the call is refused. */
bool call_may_name(struct call *call, enum kind kind, const char *name);
/* Whether the field is absent or one of the values, up to a NULL; else the call is refused. */
bool call_allows(struct call *call, json_object *doc, const char *field,
		 ...) G_GNUC_NULL_TERMINATED;

int refusal_status(enum refusal refusal);
/* The refusal as the body of an HTTP error. */
json_object *refusal_body(const struct call *call);
/* The refusal as the outcome of an operation. */
void refusal_to_operation(const struct call *call, json_object *operation);

void resource_get(struct call *call);
