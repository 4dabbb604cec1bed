/* SPDX-License-Identifier: GPL-3.0-or-later */
/* One port plays several hosts. This sends each request to its own. */
#include "api.h"

#include <string.h>

#define JSON_TYPE "application/json; charset=UTF-8"
#define METADATA_ROOT "/computeMetadata/v1/"

struct emulator_response respond_json(int status, json_object *doc)
{
	return (struct emulator_response){ status, JSON_TYPE, g_strdup(doc_print(doc)),
					   EMULATOR_DELIVER };
}

struct emulator_response respond_text(int status, const char *text)
{
	return (struct emulator_response){ status, "text/plain; charset=UTF-8", g_strdup(text),
					   EMULATOR_DELIVER };
}

static struct emulator_response show_ledger(struct call *call)
{
	g_autoptr(json_object) ledger = emulator_ledger(call->emu);

	return respond_json(200, ledger);
}

static struct emulator_response apply_fault(struct call *call)
{
	g_autofree char *complaint =
		emulator_fault(call->emu, call->emu->now_ms, call->request->body);
	g_autofree char *line = complaint ? g_strconcat(complaint, "\n", NULL) : NULL;

	return line ? respond_text(400, line) : respond_text(200, "");
}

static struct emulator_response dispatch(struct call *call, const char *path)
{
	static const struct {
		const char *method, *path;
		struct emulator_response (*handle)(struct call *call);
	} pages[] = {
		{ "GET", "/sim/ledger", show_ledger },
		{ "POST", "/sim/fault", apply_fault },
		{ "GET", "/sim/key", oauth_key_file },
		{ "GET", "/sim/refresh-token", oauth_user_file },
		{ "POST", "/token", oauth_token },
		{ "POST", "/batch/compute/v1", batch_handle },
	};

	if (api_serves(path))
		return api_handle(call, path);
	if (g_str_has_prefix(path, METADATA_ROOT))
		return metadata_handle(call, path + strlen(METADATA_ROOT));
	for (size_t i = 0; i < G_N_ELEMENTS(pages); i++)
		if (!strcmp(pages[i].path, path) && !strcmp(pages[i].method, call->request->method))
			return pages[i].handle(call);
	return respond_text(404, "Not Found");
}

struct emulator_response emulator_handle(struct emulator *emu, int64_t now_ms,
					 const struct emulator_request *request)
{
	const char *query = strchr(request->target, '?');
	g_autofree char *path = g_strndup(request->target, strcspn(request->target, "?"));
	g_autoptr(GHashTable) parameters = form_parse(query ? query + 1 : NULL);
	struct call call = { .emu = emu, .request = request, .query = parameters };

	emulator_advance(emu, now_ms);

	struct emulator_response response = dispatch(&call, path);
	json_object_put(call.reply);
	json_object_put(call.body);
	g_free(call.message);
	g_free(call.scope);
	return response;
}
