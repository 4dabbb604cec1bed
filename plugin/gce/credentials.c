// SPDX-License-Identifier: GPL-3.0-or-later
#include "gce/credentials.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "core/task.h"
#include "gce/client.h"
#include "gce/http.h"
#include "gce/probe.h"

#define SCOPE "https://www.googleapis.com/auth/cloud-platform"
#define TIMEOUT_S 20
#define UNSTATED_LIFETIME (5 * MINUTE)

void add_remote_text(struct text *text, const char *remote, const char *secret)
{
	g_autofree char *copy = g_strdup(remote);

	for (char *place = copy; *secret && (place = strstr(place, secret)); place++)
		memset(place, '*', strlen(secret));
	text_add(text, "%.600s", copy);
	make_printable(text->s);
}

/* A token goes into a header, so it must be one word of ASCII. */
static bool take_token(struct token *token, const char *value, time_t lifetime)
{
	token->lifetime = lifetime > 0 ? lifetime : UNSTATED_LIFETIME;
	if (!COPY(token->value, value))
		return false;
	for (const char *byte = token->value; *byte; byte++)
		if (!g_ascii_isgraph(*byte))
			return false;
	return *token->value;
}

static bool take_grant(struct token *token, json_object *grant)
{
	return take_token(token, jpath_text(grant, "access_token"),
			  jpath_count(grant, "expires_in"));
}

static bool ask(const struct http_request *request, const char *secret, struct token *token,
		struct text *why)
{
	g_autoptr(json_object) grant = NULL;
	struct http_reply reply;

	if (http_send(request, &reply, why) != HTTP_ANSWERED)
		return false;
	grant = jpath_parse(reply.body, reply.size, NULL, NULL);
	g_free(reply.body);
	if (reply.status == 200 && take_grant(token, grant))
		return true;
	fail(why, "%s gave none (HTTP %d)", shown(request->url).s, reply.status);
	FOR_EACH_ITEM(field, "error error_description") {
		if (jpath_is(grant, field.word.s, ""))
			continue;
		text_add(why, ": ");
		add_remote_text(why, jpath_text(grant, field.word.s), secret);
	}
	return false;
}

static const char *metadata_host(void)
{
	FOR_EACH_ITEM(name, "GCE_METADATA_HOST GCE_METADATA_ROOT")
		if (!same(getenv(name.word.s), ""))
			return getenv(name.word.s);
	return "metadata.google.internal";
}

static bool from_metadata(struct token *token, struct text *why)
{
	g_autofree char *url = g_strdup_printf(
		"http://%s/computeMetadata/v1/instance/service-accounts/default/token",
		metadata_host());
	const struct http_request request = {
		.method = "GET",
		.url = url,
		.headers = (const char *[]){ "Metadata-Flavor: Google", NULL },
		.ca_file = "",
		.timeout_s = TIMEOUT_S,
		.to_metadata = true,
	};

	if (ask(&request, "", token, why))
		return true;
	text_add(why, "; give this VM a service account, or set CredentialsFile or TokenCommand");
	return false;
}

static bool post_form(const struct config *config, json_object *key, const char *form,
		      const char *secret, struct token *token, struct text *why)
{
	g_autofree char *ca_file = g_strdup(config->ca_file);
	const struct http_request request = {
		.method = "POST",
		.url = keyfile_token_uri(key),
		.headers =
			(const char *[]){ "Content-Type: application/x-www-form-urlencoded", NULL },
		.body = form,
		.ca_file = ca_file,
		.timeout_s = TIMEOUT_S,
	};

	return ask(&request, secret, token, why);
}

/* Other universes have no token service: there the signed claims are the token. */
static bool from_account(const struct config *config, json_object *key, struct token *token,
			 struct text *why)
{
	bool is_exchanged = same(keyfile_universe(key), DEFAULT_UNIVERSE);
	g_autoptr(json_object) claims = json_object_new_object();
	g_autofree char *jwt = NULL, *form = NULL;
	time_t now = clock_now();

	jpath_set_text(claims, "iss", jpath_text(key, "client_email"));
	if (is_exchanged)
		jpath_set_text(claims, "aud", GOOGLE_TOKEN_URI);
	else
		jpath_set_text(claims, "sub", jpath_text(key, "client_email"));
	jpath_set_text(claims, "scope", SCOPE);
	jpath_set(claims, "iat", json_object_new_int64(now));
	jpath_set(claims, "exp", json_object_new_int64(now + HOUR));
	jwt = keyfile_sign(key, claims);
	if (!jwt || (!is_exchanged && !take_token(token, jwt, HOUR)))
		return fail(why, "the service account's key cannot sign");
	if (!is_exchanged)
		return true;
	form = url_format("", "grant_type=%s&assertion=%s",
			  "urn:ietf:params:oauth:grant-type:jwt-bearer", jwt);
	return post_form(config, key, form, jwt, token, why);
}

static bool from_user(const struct config *config, json_object *key, struct token *token,
		      struct text *why)
{
	const char *refresh_token = jpath_text(key, "refresh_token");
	g_autofree char *form = url_format(
		"", "grant_type=refresh_token&client_id=%s&client_secret=%s&refresh_token=%s",
		jpath_text(key, "client_id"), jpath_text(key, "client_secret"), refresh_token);

	COPY(token->quota_project, jpath_text(key, "quota_project_id"));
	return post_form(config, key, form, refresh_token, token, why);
}

/* Its standard error is dropped, since nobody can say what secrets it holds. */
static bool run(char *command, char *output, size_t size)
{
	char *arguments[] = {
		"timeout", "--signal=KILL", G_STRINGIFY(TIMEOUT_S), "/bin/sh", "-c", command, NULL
	};
	GSpawnFlags flags =
		G_SPAWN_SEARCH_PATH | G_SPAWN_DO_NOT_REAP_CHILD | G_SPAWN_STDERR_TO_DEV_NULL;
	int descriptor, status;
	FILE *stream;
	GPid child;

	if (!g_spawn_async_with_pipes(NULL, arguments, NULL, flags, NULL, NULL, &child, NULL,
				      &descriptor, NULL, NULL))
		return false;
	stream = fdopen(descriptor, "r");
	if (stream) {
		output[fread(output, 1, size - 1, stream)] = '\0';
		fclose(stream);
	}
	return TEMP_FAILURE_RETRY(waitpid(child, &status, 0)) == child && status == 0;
}

static bool from_command(const struct config *config, struct token *token, struct text *why)
{
	g_autofree char *command = g_strdup(config->token_command);
	g_autoptr(json_object) grant = NULL;
	char output[2 * sizeof(token->value)] = "";

	if (!BLOCKING(run(command, output, sizeof(output))))
		return fail(why,
			    "TokenCommand failed or took over %d s; run it as SlurmUser to see why",
			    TIMEOUT_S);
	grant = jpath_parse(output, strlen(output), NULL, NULL);
	return (grant ? take_grant(token, grant) : take_token(token, g_strstrip(output), 0)) ||
	       fail(why, "TokenCommand must print only a token, or JSON with \"access_token\"");
}

static const char *keyfile_path(const struct config *config)
{
	const char *path = *config->credentials_file ? config->credentials_file
						     : getenv("GOOGLE_APPLICATION_CREDENTIALS");

	return same(path, "") ? NULL : path;
}

bool credentials_fetch(const struct config *config, struct token *token, struct text *why)
{
	g_autoptr(json_object) key = NULL;

	*token = (struct token){ 0 };
	if (*config->token_command)
		return from_command(config, token, why);
	if (!keyfile_path(config))
		return from_metadata(token, why);
	key = keyfile_load(keyfile_path(config), config->universe, why);
	if (!key)
		return false;
	if (jpath_is(key, "type", "service_account"))
		return from_account(config, key, token, why);
	return from_user(config, key, token, why);
}

bool gce_check_credentials(const struct config *config, struct text *why)
{
	const char *path = keyfile_path(config);
	g_autoptr(json_object) key = NULL;

	*why = (struct text){ 0 };
	if (*config->token_command || !path) {
		text_add(why, "%s",
			 *config->token_command ? "TokenCommand" : "the metadata server");
		return true;
	}
	key = keyfile_load(path, config->universe, why);
	if (key)
		text_add(why, "the %s in %s", jpath_text(key, "type"), path);
	return key;
}
