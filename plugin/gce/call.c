// SPDX-License-Identifier: GPL-3.0-or-later
/* One call to Google, and what its answer means. Decisions go by codes, never by messages. */
#include "gce/client.h"

#include <stdarg.h>

#include "core/task.h"
#include "gce/http.h"

#define USUAL_TIMEOUT_S 30
#define PAGES_MOST 10000

struct gce *gce_create(const struct config *config)
{
	struct gce *gce = g_new0(struct gce, 1);

	gce->config = config;
	return gce;
}

void gce_destroy(struct gce *gce)
{
	g_free(gce);
}

const struct gce_counters *gce_counters(const struct gce *gce)
{
	return &gce->counters;
}

time_t gce_now(const struct gce *gce)
{
	return clock_now() - gce->counters.clock_skew;
}

enum gce_result gce_unreadable(struct text *why, const char *what)
{
	fail(why, "Google's reply was not understood: expected %s", what);
	return GCE_UNKNOWN;
}

enum gce_result gce_while(enum gce_result result, struct text *why, const char *format, ...)
{
	g_autofree char *doing = NULL, *cause = NULL;
	va_list arguments;

	if (result == GCE_OK)
		return result;
	va_start(arguments, format);
	doing = g_strdup_vprintf(format, arguments);
	va_end(arguments);
	cause = g_strdup(why->s);
	fail(why, "%s: %s", doing, cause);
	make_printable(why->s);
	return result;
}

/* Compute Engine gives a "reason", and Google's other services only a "status". */
static enum gce_result classify(int status, json_object *error)
{
	static const struct {
		int status;
		const char *names;
		enum gce_result result;
	} meanings[] = {
		{ 403, "rateLimitExceeded,userRateLimitExceeded", GCE_BUSY },
		{ 403, "quotaExceeded", GCE_REFUSED },
		{ 404, "notFound,NOT_FOUND", GCE_ABSENT },
		{ 409, "alreadyExists,ALREADY_EXISTS", GCE_EXISTS },
		{ 503, "insufficientCapacity", GCE_NO_CAPACITY },
	};
	const char *name = jpath_text(error, "errors.0.reason");

	if (!*name)
		name = jpath_text(error, "status");
	FOR_EACH(meaning, meanings, COUNT_OF(meanings))
		if (meaning->status == status && list_has(meaning->names, name))
			return meaning->result;
	if (status == 401 || status == 429)
		return GCE_BUSY;
	if (status == 403)
		return GCE_DENIED;
	return status == 400 || status == 412 ? GCE_REFUSED : GCE_UNKNOWN;
}

static enum gce_result interpret(int status, json_object *document, const struct token *token,
				 struct text *why)
{
	json_object *error = jpath_get(document, "error");

	if (status == 200)
		return document ? GCE_OK : gce_unreadable(why, "a whole JSON object");
	if (jpath_count(error, "code") != status) {
		fail(why, "HTTP %d, and not in Google's form; check the endpoint and any proxy",
		     status);
		return GCE_UNKNOWN;
	}
	fail(why, "Google answered %d: ", status);
	add_remote_text(why, jpath_text(error, "message"), token->value);
	return classify(status, error);
}

static enum http_outcome send_with(struct gce *gce, const struct call *call,
				   const struct token *token, struct http_reply *reply,
				   struct text *why)
{
	g_autofree char *authorization = g_strconcat("Authorization: Bearer ", token->value, NULL);
	g_autofree char *ca_file = g_strdup(gce->config->ca_file);
	struct word payer = word("X-Goog-User-Project: %s", token->quota_project);
	const struct http_request request = {
		.method = call->method,
		.url = call->url,
		.headers = (const char *[]){ authorization, "Content-Type: application/json",
					     *token->quota_project ? payer.s : NULL, NULL },
		.body = call->body,
		.ca_file = ca_file,
		.timeout_s = call->timeout_s ? call->timeout_s : USUAL_TIMEOUT_S,
	};

	return http_send(&request, reply, why);
}

static enum gce_result attempt(struct gce *gce, const struct call *call, json_object **document,
			       bool *token_refused, struct text *why)
{
	struct http_reply reply;
	enum http_outcome outcome;
	struct token token;
	time_t sent;

	if (!token_get(gce, &token, why))
		return GCE_BUSY;
	sent = clock_now();
	outcome = send_with(gce, call, &token, &reply, why);
	if (outcome != HTTP_ANSWERED)
		return outcome == HTTP_UNSENT ? GCE_BUSY : GCE_UNKNOWN;
	/* The reply may have been dated at any moment of the exchange. */
	if (reply.date)
		gce->counters.clock_skew = CLAMP(reply.date, sent, clock_now()) - reply.date;
	*token_refused = reply.status == 401;
	if (*token_refused)
		token_reject(gce, &token);
	json_object_put(*document);
	*document = jpath_parse(reply.body, reply.size, NULL, NULL);
	g_free(reply.body);
	return interpret(reply.status, *document, &token, why);
}

enum gce_result gce_call(struct gce *gce, const struct call *call, json_object **reply,
			 struct text *why)
{
	g_autoptr(json_object) document = NULL;
	bool token_refused = false;
	enum gce_result result = attempt(gce, call, &document, &token_refused, why);

	if (token_refused)
		result = attempt(gce, call, &document, &token_refused, why);
	gce->counters.calls++;
	gce->counters.errors += result != GCE_OK && result != GCE_ABSENT;
	if (reply)
		*reply = result == GCE_OK ? g_steal_pointer(&document) : NULL;
	return result;
}

enum gce_result gce_get(struct gce *gce, const char *url, json_object **reply, struct text *why)
{
	return gce_call(gce, &(struct call){ .method = "GET", .url = url }, reply, why);
}

enum gce_result gce_list(struct gce *gce, const char *url, page_reader *read, void *argument,
			 struct text *why)
{
	g_autofree char *page_url = g_strdup(url);

	for (int pages = 0; pages < PAGES_MOST; pages++) {
		g_autoptr(json_object) page = NULL;
		g_autofree char *previous = NULL;
		enum gce_result result = gce_get(gce, page_url, &page, why);

		if (result != GCE_OK)
			return result == GCE_ABSENT ? GCE_REFUSED : result;
		/* An empty list has no items, so only its kind tells it from any other object. */
		if (!has_prefix(jpath_text(page, "kind"), "compute#") ||
		    !jpath_allows(page, "nextPageToken", json_type_string))
			return gce_unreadable(why, "a page of a list");
		result = read(page, argument, why);
		if (result != GCE_OK || jpath_is(page, "nextPageToken", ""))
			return result;
		previous = page_url;
		page_url = url_format(url, "&pageToken=%s", jpath_text(page, "nextPageToken"));
		if (same(page_url, previous))
			break;
	}
	return gce_unreadable(why, "a list with a last page");
}
