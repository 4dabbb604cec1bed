/* SPDX-License-Identifier: GPL-3.0-or-later */
/* Access tokens, and the metadata server that hands them out. */
#include "api.h"
#include "keys.h"

#include <string.h>

#define TOKEN_SECONDS 3599

struct emulator_response auth_grant(struct emulator *emu)
{
	if (emu->faults.token_outage)
		return respond_text(503, "Service Unavailable");

	g_autoptr(json_object) grant = json_object_new_object();
	char *token = g_strdup_printf("emulated.%016" PRIx64, invent_id(emu));
	int64_t *expiry_ms = g_new(int64_t, 1);

	*expiry_ms = emu->now_ms + TOKEN_SECONDS * SECOND;
	doc_set_text(grant, "access_token", token);
	doc_set_number(grant, "expires_in", TOKEN_SECONDS);
	doc_set_text(grant, "token_type", "Bearer");
	g_hash_table_insert(emu->access_tokens, token, expiry_ms);
	return respond_json(200, grant);
}

static bool is_self_signed(const struct emulator *emu, const char *token)
{
	g_autoptr(json_object) claims = jwt_verify(emu, token);

	return claims && doc_is(claims, "sub", doc_text(claims, "iss")) &&
	       !doc_get(claims, "aud") &&
	       doc_count(claims, "iat", 0) >= emu->tokens_expired_ms / SECOND;
}

static bool accepts(struct emulator *emu, const char *token)
{
	const int64_t *expiry_ms = g_hash_table_lookup(emu->access_tokens, token);

	if (expiry_ms)
		return emu->now_ms < *expiry_ms;
	return !g_strcmp0(token, emu->token) || is_self_signed(emu, token);
}

bool auth_check(struct call *call)
{
	const char *header = call->request->authorization;

	if (header && g_str_has_prefix(header, "Bearer ") &&
	    accepts(call->emu, header + strlen("Bearer ")))
		return true;
	return refuse(call, REFUSE_UNAUTHENTICATED,
		      "Request had invalid authentication credentials.");
}

const char *auth_universe(const struct emulator *emu)
{
	return g_str_has_prefix(emu->project, "s3ns:") ? "s3nsapis.fr" : "googleapis.com";
}

struct emulator_response metadata_handle(struct call *call, const char *path)
{
	if (g_strcmp0(call->request->metadata_flavor, "Google") != 0)
		return respond_text(403, "Missing required header: Metadata-Flavor");
	if (!strcmp(path, "instance/service-accounts/default/token"))
		return auth_grant(call->emu);
	if (!strcmp(path, "instance/service-accounts/default/email"))
		return respond_text(200, DEFAULT_ACCOUNT);
	if (!strcmp(path, "project/project-id"))
		return respond_text(200, call->emu->project);
	if (!strcmp(path, "project/numeric-project-id"))
		return respond_text(200, PROJECT_NUMBER);
	if (!strcmp(path, "universe/universe-domain"))
		return respond_text(200, auth_universe(call->emu));
	return respond_text(404, "Not Found");
}
