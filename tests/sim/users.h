// SPDX-License-Identifier: GPL-3.0-or-later
/* What people want and do. The checks hold purchases against this, and not against the store. */
#pragma once

#include "site.h"

#define INTENTS_MOST 8
#define CONSENTS_MOST 8
#define SITE_COMMENT "billing=lab7"

/* One wish for capacity, however often it is submitted. */
struct intent {
	uid_t uid;
	const char *name; /* NULL for the default */
	const char *partition, *zone, *share;
	int nodes, tasks;
	time_t earliest, latest, length;
	money_t ceiling;
	bool is_jobless;	    /* it is made with "scalendar book" */
	const struct intent *after; /* that it follows, with --after */
	bool is_unfit, is_held;
	time_t work; /* of its job */

	int consent_count;
	uint64_t consents[CONSENTS_MOST]; /* the booking ids that job_submit gave it */
	uint32_t job;
	bool is_approved, is_cancelled, is_shared, is_transferred;
	int completions;

	bool has_job, was_abandoned;
	int64_t jobless_ms; /* since when it has had no job */
};

extern struct intents {
	int count;
	struct intent each[INTENTS_MOST];
} intents;

#define FOR_EACH_INTENT(intent) FOR_EACH(intent, intents.each, intents.count)

/* Puts the seed's people on the agenda, with storms around the moments that matter to them. */
void users_plan(void);

/* One booking from its purchase to its end, with no storm. */
#define LIFE_CYCLES 4
const char *life_cycle_name(int kind);
void users_plan_life_cycle(int kind);
void users_check_life_cycle(void);

void intent_add_consent(struct intent *intent, uint64_t booking);
struct intent *intent_consenting(uint64_t booking);
