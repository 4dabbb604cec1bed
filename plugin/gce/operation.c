// SPDX-License-Identifier: GPL-3.0-or-later
/* Compute Engine's operations. One that failed comes as HTTP 200, with the status DONE. */
#include "gce/client.h"

#include <string.h>

#include "core/task.h"

#define FIRST_PAUSE_MS 100
#define LONGEST_PAUSE_MS 5000
#define LONGEST_WAIT_S 130 /* Google's wait returns within two minutes */

static bool is_operation(json_object *reply)
{
	return !jpath_is(reply, "name", "") && jpath_is(reply, "kind", "compute#operation");
}

static enum gce_result outcome(struct gce *gce, json_object *operation, struct text *why)
{
	const char *code = jpath_text(operation, "error.errors.0.code");

	if (!jpath_get(operation, "error") && jpath_count(operation, "httpErrorStatusCode") < 400)
		return GCE_OK;
	fail(why, "Google's operation failed");
	FOR_EACH_JSON(error, operation, "error.errors") {
		text_add(why, ": %s: ", shown(jpath_text(error, "code")).s);
		add_remote_text(why, jpath_text(error, "message"), gce->cache.token.value);
	}
	if (has_prefix(code, "ZONE_RESOURCE_POOL_EXHAUSTED"))
		return GCE_NO_CAPACITY;
	if (same(code, "RESOURCE_ALREADY_EXISTS"))
		return GCE_EXISTS;
	if (same(code, "RESOURCE_NOT_FOUND"))
		return GCE_ABSENT;
	/* Trouble of Google's own, under whatever code, does not say how far the work had come. */
	if (same(code, "") || same(code, "INTERNAL_ERROR") ||
	    jpath_count(operation, "httpErrorStatusCode") >= 500)
		return GCE_UNKNOWN;
	return GCE_REFUSED;
}

/* An operation lies in the scope of the call that began it: a zone, a region or "global". */
static char *wait_url(const char *call_url, const char *operation)
{
	const char *scope = strchr(strstr(call_url, "/projects/") + strlen("/projects/"), '/') + 1;
	const char *end = strchr(scope, '/');
	g_autofree char *base = NULL;

	if (!has_prefix(scope, "global/"))
		end = strchr(end + 1, '/');
	base = g_strndup(call_url, end - call_url);
	return url_format(base, "/operations/%s/wait", operation);
}

/* Whatever goes wrong here, the operation itself goes on. */
static bool follow(struct gce *gce, const char *call_url, time_t patience, json_object **operation,
		   struct text *why)
{
	g_autofree char *url = wait_url(call_url, jpath_text(*operation, "name"));
	time_t deadline = clock_now() + patience;
	int64_t pause_ms = 0;

	while (!jpath_is(*operation, "status", "DONE")) {
		struct call wait = { .method = "POST", .url = url };
		g_autoptr(json_object) reply = NULL;
		time_t left = deadline - clock_now();

		if (left <= 0 || left > patience)
			return fail(why, "it had not ended after %s", length_text(patience).s);
		if (pause_ms)
			task_sleep(pause_ms);
		pause_ms = CLAMP(2 * pause_ms, FIRST_PAUSE_MS, LONGEST_PAUSE_MS);
		wait.timeout_s = earlier(left, LONGEST_WAIT_S);
		if (gce_call(gce, &wait, &reply, why) != GCE_OK)
			return false;
		if (!is_operation(reply) ||
		    !jpath_is(reply, "name", jpath_text(*operation, "name")))
			return fail(why, "the reply was not that operation");
		json_object_put(*operation);
		*operation = g_steal_pointer(&reply);
	}
	return true;
}

enum gce_result gce_operate(struct gce *gce, const struct call *call, time_t patience,
			    struct text *why)
{
	g_autoptr(json_object) operation = NULL;
	enum gce_result result = gce_call(gce, call, &operation, why);

	if (result != GCE_OK)
		return result;
	if (!is_operation(operation))
		return gce_unreadable(why, "an operation");
	if (patience && !follow(gce, call->url, patience, &operation, why))
		return gce_while(GCE_UNKNOWN, why, "following operation %s",
				 shown(jpath_text(operation, "name")).s);
	return jpath_is(operation, "status", "DONE") ? outcome(gce, operation, why) : GCE_OK;
}
