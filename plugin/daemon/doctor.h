// SPDX-License-Identifier: GPL-3.0-or-later
/* All that can be known before money is spent. The simulator replaces the Slurm half. */
#pragma once

#include "daemon/daemon.h"

struct json_object;

enum diagnosis {
	DOCTOR_WELL,
	DOCTOR_ILL,
	DOCTOR_UNSURE, /* Slurm or Google did not answer */
};

/*
 * The checks that bear on running that many nodes in the pool: Slurm's settings, the partition,
 * its nodes against the machine type, the plugins, file modes, permissions, gce_check_pool() and
 * the clock. Gives the first finding with its fix. Passes the turn, so the pool must be a copy.
 */
enum diagnosis doctor_check_pool(struct daemon *daemon, const char *partition,
				 const struct pool *pool, int nodes, struct text *why);

/*
 * Every check, of every pool: {"findings": [{"check", "ok", "problem", "fix"}, ...]}, where the
 * last two are "" for a check that passed. "cloud" adds each call to Google that only reads.
 * Passes the turn.
 */
struct json_object *doctor_report(struct daemon *daemon, bool cloud);
