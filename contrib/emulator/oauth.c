/* SPDX-License-Identifier: GPL-3.0-or-later */
/* The token endpoint, and the credential files that lead to it. */
#include "api.h"
#include "keys.h"

#include <string.h>

#define AUDIENCE "https://oauth2.googleapis.com/token"
#define JWT_GRANT "urn:ietf:params:oauth:grant-type:jwt-bearer"

/* There is one user. The odd characters catch a client that does not encode its form. */
static const struct {
	const char *name, *value;
} user_fields[] = {
	{ "client_id", "emulated-client" },
	{ "client_secret", "emulated+secret" },
	{ "refresh_token", "1//emulated&refresh=token" },
};

static struct emulator_response respond_credential(struct call *call, json_object *file,
						   const char *type)
{
	const char *origin = call->request->origin;

	doc_set_text(file, "type", type);
	doc_setf(file, "token_uri", "%s/token", origin ? origin : "http://127.0.0.1");
	doc_set_text(file, "universe_domain", auth_universe(call->emu));
	return respond_json(200, file);
}

struct emulator_response oauth_key_file(struct call *call)
{
	const char *email = call_parameter(call, "email");

	if (!email || !g_str_is_ascii(email))
		return respond_text(400, "usage: /sim/key?email=ADDRESS\n");

	g_autofree char *key = key_export(call->emu, email);
	if (!key)
		return respond_text(500, "OpenSSL could not make a key\n");

	g_autofree char *key_id = g_compute_checksum_for_string(G_CHECKSUM_SHA1, key, -1);
	g_autoptr(json_object) file = json_object_new_object();
	doc_set_text(file, "project_id", call->emu->project);
	doc_set_text(file, "private_key_id", key_id);
	doc_set_text(file, "private_key", key);
	doc_set_text(file, "client_email", email);
	doc_set_int64(file, "client_id", g_str_hash(email));
	return respond_credential(call, file, "service_account");
}

struct emulator_response oauth_user_file(struct call *call)
{
	g_autoptr(json_object) file = json_object_new_object();

	for (size_t i = 0; i < G_N_ELEMENTS(user_fields); i++)
		doc_set_text(file, user_fields[i].name, user_fields[i].value);
	return respond_credential(call, file, "authorized_user");
}

static struct emulator_response respond_error(const char *error, const char *description)
{
	g_autoptr(json_object) doc = json_object_new_object();

	doc_set_text(doc, "error", error);
	doc_set_text(doc, "error_description", description);
	return respond_json(400, doc);
}

static struct emulator_response grant_to_account(struct emulator *emu, GHashTable *form)
{
	g_autoptr(json_object) claims = jwt_verify(emu, g_hash_table_lookup(form, "assertion"));

	if (!doc_is(claims, "aud", AUDIENCE))
		return respond_error(
			"invalid_grant",
			"Invalid JWT: check its signature, times, scope and audience.");
	return auth_grant(emu);
}

static struct emulator_response grant_to_user(struct emulator *emu, GHashTable *form)
{
	for (size_t i = 0; i < G_N_ELEMENTS(user_fields); i++)
		if (g_strcmp0(g_hash_table_lookup(form, user_fields[i].name),
			      user_fields[i].value) != 0)
			return respond_error("invalid_grant", "Token has been expired or revoked.");
	return auth_grant(emu);
}

struct emulator_response oauth_token(struct call *call)
{
	g_autoptr(GHashTable) form = form_parse(call->request->body);
	const char *grant = g_hash_table_lookup(form, "grant_type");

	if (strcmp(auth_universe(call->emu), "googleapis.com") != 0)
		return respond_error("unauthorized_client",
				     "This universe takes self-signed JWTs.");
	if (!g_strcmp0(grant, JWT_GRANT))
		return grant_to_account(call->emu, form);
	if (!g_strcmp0(grant, "refresh_token"))
		return grant_to_user(call->emu, form);
	return respond_error("unsupported_grant_type", "Invalid grant_type.");
}
