/* SPDX-License-Identifier: GPL-3.0-or-later */
/* Service accounts' keys, and the JWTs signed with them. Keys alone do not follow the seed. */
#pragma once

#include "model.h"

/* The account's private key in PEM, made on first use. The caller frees it. NULL on failure. */
char *key_export(struct emulator *emu, const char *email);

/*
 * The claims of an RS256 JWT that its issuer's key signed, that is valid now, and whose scope
 * covers Compute Engine. The caller puts them. NULL for any other text.
 */
json_object *jwt_verify(const struct emulator *emu, const char *jwt);
