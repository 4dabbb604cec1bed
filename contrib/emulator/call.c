/* SPDX-License-Identifier: GPL-3.0-or-later */
#include "call.h"

#include <string.h>

static const struct {
	int status;
	const char *phrase;
	const char *reason; /* in an HTTP error */
	const char *code;   /* in an operation */
	const char *rpc;    /* in the newer form of HTTP error */
} refusals[] = {
	[REFUSE_INVALID] = { 400, "BAD REQUEST", "invalid", "INVALID_FIELD_VALUE",
			     "INVALID_ARGUMENT" },
	[REFUSE_PARSE] = { 400, "BAD REQUEST", "parseError", NULL, "INVALID_ARGUMENT" },
	[REFUSE_UNAUTHENTICATED] = { 401, "UNAUTHORIZED", "authError", NULL, "UNAUTHENTICATED" },
	[REFUSE_FORBIDDEN] = { 403, "FORBIDDEN", "forbidden", NULL, "PERMISSION_DENIED" },
	[REFUSE_NOT_FOUND] = { 404, "NOT FOUND", "notFound", "RESOURCE_NOT_FOUND", "NOT_FOUND" },
	[REFUSE_EXISTS] = { 409, "CONFLICT", "alreadyExists", "RESOURCE_ALREADY_EXISTS",
			    "ALREADY_EXISTS" },
	[REFUSE_IN_USE] = { 400, "BAD REQUEST", "resourceInUseByAnotherResource",
			    "RESOURCE_IN_USE_BY_ANOTHER_RESOURCE", "FAILED_PRECONDITION" },
	[REFUSE_CONDITION] = { 412, "PRECONDITION FAILED", "conditionNotMet", "CONDITION_NOT_MET",
			       "FAILED_PRECONDITION" },
	[REFUSE_QUOTA] = { 403, "FORBIDDEN", "quotaExceeded", "QUOTA_EXCEEDED",
			   "RESOURCE_EXHAUSTED" },
	[REFUSE_NO_CAPACITY] = { 503, "SERVICE UNAVAILABLE", "insufficientCapacity",
				 "ZONE_RESOURCE_POOL_EXHAUSTED", "UNAVAILABLE" },
	[REFUSE_RATE] = { 403, "FORBIDDEN", "rateLimitExceeded", NULL, "RESOURCE_EXHAUSTED" },
	[REFUSE_TOO_MANY] = { 429, "TOO MANY REQUESTS", "rateLimitExceeded", NULL,
			      "RESOURCE_EXHAUSTED" },
	[REFUSE_INTERNAL] = { 500, "INTERNAL SERVER ERROR", "internalError", "INTERNAL_ERROR",
			      "INTERNAL" },
	[REFUSE_UNAVAILABLE] = { 503, "SERVICE UNAVAILABLE", "backendError", NULL, "UNAVAILABLE" },
};

static char *form_decode(char *text)
{
	char *decoded = g_uri_unescape_string(g_strdelimit(text, "+", ' '), NULL);

	return decoded ? decoded : g_strdup(text);
}

GHashTable *form_parse(const char *text)
{
	GHashTable *form = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
	g_auto(GStrv) pairs = g_strsplit(text ? text : "", "&", -1);

	for (char **pair = pairs; *pair; pair++) {
		char *value = strchr(*pair, '=');

		if (!value)
			continue;
		*value++ = '\0';
		g_hash_table_insert(form, form_decode(*pair), form_decode(value));
	}
	return form;
}

const char *call_parameter(const struct call *call, const char *name)
{
	const char *value = g_hash_table_lookup(call->query, name);

	return value && *value ? value : NULL;
}

bool call_is_set(const struct call *call, const char *name)
{
	const char *value = call_parameter(call, name);

	return value && !g_ascii_strcasecmp(value, "true");
}

bool refuse(struct call *call, enum refusal refusal, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	g_autofree char *message = g_strdup_vprintf(format, args);
	va_end(args);
	g_free(call->message);
	call->message = g_utf8_make_valid(message, -1);
	call->refusal = refusal;
	return false;
}

bool refuse_field(struct call *call, const char *field, const char *why)
{
	return refuse(call, REFUSE_INVALID, "Invalid value for field 'resource.%s'. %s", field,
		      why);
}

bool refuse_missing(struct call *call, const char *path)
{
	return refuse(call, REFUSE_NOT_FOUND, "The resource 'projects/%s/%s' was not found",
		      call->emu->project, path);
}

void *call_target(struct call *call)
{
	g_autofree char *path =
		g_strjoin("/", call->scope, kinds[call->kind].collection, call->name, NULL);
	void *resource = resource_at(call->emu, call->kind, path);

	if (!resource)
		refuse_missing(call, path);
	return resource;
}

bool call_may_name(struct call *call, enum kind kind, const char *name)
{
	if (!is_resource_name(name))
		return refuse_field(call, "name",
				    "Must be a match of regex '[a-z]([-a-z0-9]{0,61}[a-z0-9])?'");

	const struct resource *holder = resource_find(call->emu, kind, call->scope, name);
	return !holder ||
	       refuse(call, REFUSE_EXISTS, "The resource 'projects/%s/%s' already exists",
		      call->emu->project, holder->path);
}

bool call_allows(struct call *call, json_object *doc, const char *field, ...)
{
	bool allowed = !doc_get(doc, field);
	const char *value;
	va_list args;

	va_start(args, field);
	while ((value = va_arg(args, const char *)))
		allowed = allowed || doc_is(doc, field, value);
	va_end(args);
	return allowed || refuse_field(call, field, "The value is not allowed here.");
}

int refusal_status(enum refusal refusal)
{
	return refusals[refusal].status;
}

json_object *refusal_body(const struct call *call)
{
	json_object *body = json_object_new_object();
	bool newer = call->tpu_api || call->refusal == REFUSE_TOO_MANY;

	doc_set_number(body, "error.code", refusal_status(call->refusal));
	doc_set_text(body, "error.message", call->message);
	if (newer || call->refusal == REFUSE_UNAUTHENTICATED)
		doc_set_text(body, "error.status", refusals[call->refusal].rpc);
	if (!newer) {
		json_object *error = doc_append_object(body, "error.errors");
		bool limit = call->refusal == REFUSE_RATE || call->refusal == REFUSE_QUOTA;

		doc_set_text(error, "message", call->message);
		doc_set_text(error, "domain", limit ? "usageLimits" : "global");
		doc_set_text(error, "reason", refusals[call->refusal].reason);
	}
	return body;
}

void refusal_to_operation(const struct call *call, json_object *operation)
{
	doc_set_text(operation, "error.errors.0.code", refusals[call->refusal].code);
	doc_set_text(operation, "error.errors.0.message", call->message);
	doc_set_number(operation, "httpErrorStatusCode", refusal_status(call->refusal));
	doc_set_text(operation, "httpErrorMessage", refusals[call->refusal].phrase);
}

void resource_get(struct call *call)
{
	const struct resource *resource = call_target(call);

	if (resource)
		call->reply = json_object_get(resource->doc);
}
