/* SPDX-License-Identifier: GPL-3.0-or-later */
/* What every API call goes through: faults, identity, permission, its handler, its mask. */
#include "api.h"
#include "filter.h"
#include "operation.h"
#include "route.h"

#include <string.h>

#define COMPUTE_ROOT "/compute/v1/projects/"
#define TPU_ROOT "/v2alpha1/projects/"

bool api_serves(const char *path)
{
	return g_str_has_prefix(path, COMPUTE_ROOT) || g_str_has_prefix(path, TPU_ROOT);
}

/* The project, then what lies below it. */
static char **split_path(const char *path)
{
	char **segments = g_strsplit(strstr(path, "/projects/") + strlen("/projects/"), "/", -1);

	for (char **segment = segments; *segment; segment++) {
		char *decoded = g_uri_unescape_string(*segment, "/");

		if (decoded) {
			g_free(*segment);
			*segment = decoded;
		}
	}
	return segments;
}

/* Fills in the call's scope and name from the segments after the project's. */
static bool locate(struct call *call, char **segments)
{
	if (!segments[0])
		return true;

	bool placed = strcmp(segments[0], "global") != 0 && strcmp(segments[0], "aggregated") != 0;
	char **rest = segments + 1 + placed;
	call->scope = g_strjoin("/", segments[0], placed ? segments[1] : NULL, NULL);
	call->name = rest[0] ? rest[1] : NULL;
	if (!placed)
		return true;
	if (!strcmp(segments[0], "regions"))
		call->region = region_find(segments[1]);
	else if ((call->zone = zone_find(segments[1])))
		call->region = call->zone->region;
	return call->region || refuse_missing(call, call->scope);
}

/* We hold no role in any other project. */
static bool permit(struct call *call, const struct route *route, const char *project)
{
	g_auto(GStrv) needed =
		g_strsplit(route->permissions ? route->permissions : route->method, " ", -1);

	for (char **name = needed; *name; name++) {
		g_autofree char *permission =
			g_strconcat(call->tpu_api ? "tpu." : "compute.", *name, NULL);

		if (!is_our_project(call->emu, project) ||
		    fault_denies(&call->emu->faults, permission))
			return refuse(call, REFUSE_FORBIDDEN,
				      "Required '%s' permission for 'projects/%s'", permission,
				      project);
	}
	return true;
}

static bool read_body(struct call *call)
{
	const char *text = call->request->body;

	call->body = doc_parse(text && *text ? text : "{}");
	return call->body || refuse(call, REFUSE_PARSE, "Invalid JSON payload received.");
}

static void replace_reply(struct call *call, json_object *reply)
{
	json_object_put(call->reply);
	call->reply = reply;
}

static void serve(struct call *call, const struct route *route, char **segments)
{
	const char *fields = call_parameter(call, "fields");
	g_autoptr(json_object) mask = fields ? mask_parse(fields) : NULL;

	call->kind = route->kind;
	if (!auth_check(call) || !permit(call, route, segments[0]) || !locate(call, segments + 1) ||
	    !read_body(call))
		return;
	if (fields && !mask) {
		refuse(call, REFUSE_INVALID, "Invalid field selection %s", fields);
		return;
	}
	if (!operation_replay(call))
		route->handler(call);
	if (call->message)
		return;
	replace_reply(call, switches_disguise(call->emu, call->reply));
	if (mask)
		replace_reply(call, mask_apply(mask, call->reply));
}

static void arrive_late(struct emulator *emu, void *saved)
{
	struct emulator_request request = { .method = doc_text(saved, "method"),
					    .target = doc_text(saved, "target"),
					    .body = doc_text(saved, "body"),
					    .authorization = doc_text(saved, "authorization") };

	emu->calls--; /* it was counted when it was sent */
	g_free(emulator_handle(emu, emu->now_ms, &request).body);
}

static void delay(const struct call *call)
{
	struct emulator *emu = call->emu;
	json_object *saved = json_object_new_object();

	doc_set_text(saved, "method", call->request->method);
	doc_set_text(saved, "target", call->request->target);
	doc_set_text(saved, "body", call->request->body);
	doc_set_text(saved, "authorization", call->request->authorization);
	json_object_array_add(emu->delayed_calls, saved);
	schedule(emu, emu->now_ms + emu->faults.delay_ms, arrive_late, saved);
}

/* Whether the call gets as far as the service; else it is refused. */
static bool arrives(struct call *call, enum mishap_type mishap)
{
	if (mishap == MISHAP_RATE_LIMIT)
		return refuse(call, REFUSE_RATE, "Rate Limit Exceeded");
	if (mishap == MISHAP_TOO_MANY)
		return refuse(call, REFUSE_TOO_MANY, "Resource has been exhausted.");
	if (mishap == MISHAP_ERROR_BEFORE || mishap == MISHAP_DELAY ||
	    call->emu->now_ms < call->emu->faults.outage_until_ms)
		return refuse(call, REFUSE_UNAVAILABLE, "The service is currently unavailable.");
	return true;
}

static struct emulator_response respond(const struct call *call, enum mishap_type mishap)
{
	g_autoptr(json_object) error = call->message ? refusal_body(call) : NULL;
	struct emulator_response response =
		error ? respond_json(refusal_status(call->refusal), error)
		      : respond_json(200, call->reply);

	if (mishap == MISHAP_MALFORM)
		response.body[strlen(response.body) / 2] = '\0';
	else if (mishap == MISHAP_DROP || mishap == MISHAP_DELAY)
		response.delivery = EMULATOR_DROP;
	else if (mishap == MISHAP_HANG)
		response.delivery = EMULATOR_HANG;
	else if (mishap == MISHAP_TRUNCATE)
		response.delivery = EMULATOR_TRUNCATE;
	return response;
}

struct emulator_response api_handle(struct call *call, const char *path)
{
	g_auto(GStrv) segments = split_path(path);

	call->emu->calls++;
	call->tpu_api = g_str_has_prefix(path, TPU_ROOT);

	const struct route *route =
		*segments ? route_find(call->tpu_api, call->request->method, segments + 1) : NULL;
	if (!route)
		return respond_text(404, "Not Found");

	enum mishap_type mishap = fault_next_mishap(&call->emu->faults, route->method);
	if (mishap == MISHAP_DELAY)
		delay(call);
	if (arrives(call, mishap))
		serve(call, route, segments);
	if (mishap == MISHAP_ERROR_AFTER)
		refuse(call, REFUSE_INTERNAL, "Internal error. Please try again.");
	return respond(call, mishap);
}

bool emulator_would_block(struct emulator *emu, int64_t now_ms,
			  const struct emulator_request *request)
{
	g_autofree char *path = g_strndup(request->target, strcspn(request->target, "?"));

	emulator_advance(emu, now_ms);
	if (!g_str_has_suffix(path, "/wait") || emu->switches[SWITCH_WAIT_RETURNS_EARLY])
		return false;
	*strrchr(path, '/') = '\0';

	const struct operation *operation = resource_by_link(emu, KIND_OPERATION, path);
	return operation && !operation->done;
}
