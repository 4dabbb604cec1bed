/* SPDX-License-Identifier: GPL-3.0-or-later */
/* The two APIs, and the identities that may call them. */
#pragma once

#include "call.h"

struct emulator_response respond_json(int status, json_object *doc);
struct emulator_response respond_text(int status, const char *text);

/* Whether the path is one of Compute Engine's or the TPU API's. */
bool api_serves(const char *path);
struct emulator_response api_handle(struct call *call, const char *path);
struct emulator_response batch_handle(struct call *call);

struct emulator_response metadata_handle(struct call *call, const char *path);
/* A new access token, as the metadata server and the token endpoint hand it out. */
struct emulator_response auth_grant(struct emulator *emu);
/* Whether the call's bearer token is good; else the call is refused. */
bool auth_check(struct call *call);
const char *auth_universe(const struct emulator *emu);

struct emulator_response oauth_token(struct call *call);
struct emulator_response oauth_key_file(struct call *call);
struct emulator_response oauth_user_file(struct call *call);
