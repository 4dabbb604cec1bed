// SPDX-License-Identifier: GPL-3.0-or-later
/* Where access tokens come from. No secret is ever put in a message. */
#pragma once

#include "core/config.h"
#include "gce/jpath.h"

struct token {
	char value[12 * 1024 + 1];     /* Google's limit; "" for none */
	char quota_project[NAME_SIZE]; /* or "" */
	time_t lifetime;
};

/* Gets a new token from the first of TokenCommand, a credentials file and the metadata server. */
bool credentials_fetch(const struct config *config, struct token *token, struct text *why);

/* A service account's key or a user's credentials, checked as far as can be done offline. */
json_object *keyfile_load(const char *path, const char *universe, struct text *why);
const char *keyfile_universe(json_object *key);
const char *keyfile_token_uri(json_object *key);

/* The claims as a JWT signed by the account, or NULL. The caller g_free()s it. */
char *keyfile_sign(json_object *key, json_object *claims);

/* Adds a server's words to a message, without the secret that they may be quoting. */
void add_remote_text(struct text *text, const char *remote, const char *secret);

#define DEFAULT_UNIVERSE "googleapis.com"
#define GOOGLE_TOKEN_URI "https://oauth2.googleapis.com/token"
