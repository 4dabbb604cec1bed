// SPDX-License-Identifier: GPL-3.0-or-later
/* What the files of this folder share: the client's state, calls, lists and operations. */
#pragma once

#include "gce/credentials.h"
#include "gce/gce.h"

struct token_cache {
	struct token token;
	time_t fetched;
	bool is_fetching;
	unsigned fetches, reloads;
	struct text failure; /* of the last fetch */
};

struct gce {
	const struct config *config;
	struct gce_counters counters;
	struct token_cache cache;
	int bulk_inserts; /* in flight */
};

/* token.c */

bool token_get(struct gce *gce, struct token *token, struct text *why);
void token_reject(struct gce *gce, const struct token *token);

/* link.c */

/* The base, then the format with each %s percent-encoded. The caller g_free()s it. */
char *url_format(const char *base, const char *format, ...) PRINTF(2, 3);

#define COMPUTE_URL(gce, ...) url_format((gce)->config->endpoint, "/projects/" __VA_ARGS__)

/* Google's links are parsed and never followed. These give "" for what the link lacks. */
struct word link_part(const char *link, const char *collection);
const char *link_name(const char *link);

/* Whether a bare name or a link means that reservation. A project's number matches any ID. */
bool link_is_reservation(const char *link, const char *project, const char *zone, const char *name);

/* call.c */

struct call {
	const char *method, *url;
	const char *body; /* JSON, or NULL */
	int timeout_s;	  /* 0 for the usual */
};

/* On GCE_OK the reply is an object for the caller to put, unless the caller passed NULL. */
enum gce_result gce_call(struct gce *gce, const struct call *call, json_object **reply,
			 struct text *why);
enum gce_result gce_get(struct gce *gce, const char *url, json_object **reply, struct text *why);

/* Calls back for each page of a list, while that returns GCE_OK. The URL must have a query. */
typedef enum gce_result page_reader(json_object *page, void *argument, struct text *why);
enum gce_result gce_list(struct gce *gce, const char *url, page_reader *read, void *argument,
			 struct text *why);

/* Says that a reply lacks what it should hold, and returns GCE_UNKNOWN. */
enum gce_result gce_unreadable(struct text *why, const char *what);

/* Puts what was being done before the message, unless the result is GCE_OK. Returns the result. */
enum gce_result gce_while(enum gce_result result, struct text *why, const char *format, ...)
	PRINTF(3, 4);

static inline enum gce_result ok_if(enum gce_result harmless, enum gce_result result)
{
	return result == harmless ? GCE_OK : result;
}

/* operation.c */

/*
 * Makes a call that answers with a Compute Engine operation, and follows that for at most so
 * long. With no patience, an operation that has begun is GCE_OK.
 */
enum gce_result gce_operate(struct gce *gce, const struct call *call, time_t patience,
			    struct text *why);

/* template.c */

/* From projects/ on. The caller g_free()s it. */
char *template_path(const struct gce *gce, const char *template);
enum gce_result template_get(struct gce *gce, const char *template, json_object **properties,
			     struct text *why);

/* quota.c */

enum gce_result quota_check(struct gce *gce, const struct machine *machine, const char *zone,
			    json_object *properties, int nodes, struct text *why);
