// SPDX-License-Identifier: GPL-3.0-or-later
/*
 * Stands in for munged. A credential is its payload with tabs for newlines, and one that begins
 * with "?" has been used before.
 */
#pragma once

#include <sys/types.h>

extern struct munged {
	uid_t sender;
	char sealed[128]; /* the beginning of the last credential made */
} munged;
