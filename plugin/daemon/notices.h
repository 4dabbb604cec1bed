// SPDX-License-Identifier: GPL-3.0-or-later
/* One notice on its way out by one channel. */
#pragma once

#include "daemon/daemon.h"

struct delivery {
	struct daemon *daemon;
	struct notice notice;
	struct booking *booking; /* as it is at this try */
	GHashTable *reached;	 /* the recipients that need no other try */
	int failures;
	int64_t pause_ms, due_ms;
};

/* These pass the turn. A channel that the site has not set up succeeds at once. */
bool notice_mail(struct delivery *delivery, struct text *why);
bool notice_post(struct delivery *delivery, struct text *why);

/*
 * Runs a program, without a shell, with that standard input. It and its children are killed if
 * it takes too long, or if the daemon stops. Passes the turn.
 */
bool notice_run(const struct daemon *daemon, char **argv, const char *input, struct text *why);
