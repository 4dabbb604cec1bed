// SPDX-License-Identifier: GPL-3.0-or-later
/*
 * Google's advice for people who are only looking. Answers are shared for a minute, and new
 * questions are rationed, so that browsing never takes the API quota that purchases need.
 */
#pragma once

#include "daemon/daemon.h"

struct question {
	const struct machine *machine;
	int nodes;
	time_t earliest, latest, length;
	char zone[NAME_SIZE];
};

struct answer {
	enum gce_result result; /* GCE_BUSY if the ration is used up */
	struct gce_offer offer;
	struct text why;
};

/* Sets the question on its way, so that several can be under way at once. */
void advice_prefetch(struct daemon *daemon, uid_t uid, const struct question *question);

/* Passes the turn. */
void advice_get(struct daemon *daemon, uid_t uid, const struct question *question,
		struct answer *answer);
