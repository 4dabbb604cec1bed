/* SPDX-License-Identifier: GPL-3.0-or-later */
/* Several calls in one multipart request, as gcloud sends when a command names several resources.
 */
#include "api.h"

#include <string.h>

#define BOUNDARY "batch_emulated"

/* A part is its own headers, a request line, that request's headers, and its body. */
#define PART \
	"(?sm)^Content-ID: <([^>]*)>.*?\n\r?\n(GET|POST|DELETE) (/compute/\\S+) " \
	"HTTP.*?\n\r?\n(.*?)\\s*\\z"

static bool answer_part(struct call *call, const GRegex *syntax, const char *part, GString *answers)
{
	g_autoptr(GMatchInfo) match = NULL;

	if (!g_regex_match(syntax, part, 0, &match))
		return false;

	g_auto(GStrv) found = g_match_info_fetch_all(match);
	struct emulator_request request = { .method = found[2],
					    .target = found[3],
					    .body = found[4],
					    .authorization = call->request->authorization };
	struct emulator_response response = emulator_handle(call->emu, call->emu->now_ms, &request);

	g_string_append_printf(answers,
			       "--" BOUNDARY "\r\nContent-Type: application/http\r\n"
			       "Content-ID: <response-%s>\r\n\r\n"
			       "HTTP/1.1 %d %s\r\nContent-Type: %s\r\n\r\n%s\r\n",
			       found[1], response.status, response.status == 200 ? "OK" : "Error",
			       response.content_type, response.body);
	g_free(response.body);
	return true;
}

struct emulator_response batch_handle(struct call *call)
{
	const char *body = call->request->body;

	if (!body || !g_str_has_prefix(body, "--"))
		return respond_text(400, "The body is not multipart.\n");

	g_autofree char *boundary = g_strndup(body, strcspn(body, "\r\n"));
	g_auto(GStrv) parts = g_strsplit(body, boundary, -1);
	g_autoptr(GRegex) syntax = g_regex_new(PART, G_REGEX_RAW, 0, NULL);
	g_autoptr(GString) answers = g_string_new("");

	for (char **part = parts + 1; *part && !g_str_has_prefix(*part, "--"); part++)
		if (!answer_part(call, syntax, *part, answers))
			return respond_text(400, "A part is not a request to Compute Engine.\n");

	struct emulator_response response =
		respond_text(200, g_string_append(answers, "--" BOUNDARY "--\r\n")->str);
	response.content_type = "multipart/mixed; boundary=" BOUNDARY;
	return response;
}
