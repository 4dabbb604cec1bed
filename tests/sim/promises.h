// SPDX-License-Identifier: GPL-3.0-or-later
/* The checks. Each holds the daemon against the ledger, the model of Slurm or people's wishes. */
#pragma once

#include "google.h"
#include "slurm.h"

#define PROMISE_CONSENT "promise 1"
#define PROMISE_ONCE "promise 2"
#define PROMISE_USABLE "promise 3"
#define PROMISE_VERIFIED "promise 4"
#define PROMISE_IN_TIME "promise 5"
#define PROMISE_TRACKED "promise 6"
#define PROMISE_UNNOTICED "promise 7"
#define CONVERGENCE "convergence"

/* A purchase of this cluster's. */
struct deal {
	const struct bought *bought;
	struct intent *intent;
	node_set nodes;
	money_t cost;
};

extern struct deals {
	int count;
	struct deal each[PURCHASES_MOST];
} deals;

#define FOR_EACH_DEAL(deal) FOR_EACH(deal, deals.each, deals.count)

const struct deal *deal_of(uint64_t booking); /* NULL if it was not bought */
time_t deal_jobs_end(const struct deal *deal);

/* promises.c */

void promises_begin(void);

/* After every step. */
void promises_check(void);
void promises_check_limit(const struct job *job);

void promises_see_ledger(bool by_daemon);
void promises_see_buying(bool is_on);

/* Just before the daemon's call takes effect. */
void promises_see_call(const struct emulator_request *request);
void promises_see_job_update(const struct job *job, const struct cluster_job_change *change);
void promises_see_job_cancel(const struct job *job);
void promises_see_node_update(const struct node *node, const struct cluster_node_change *change);
void promises_see_reservation_change(const char *name);

/* rest.c: with no fault, and nothing changing any more, all must be as it should. */

void promises_check_rest(void);
void promises_check_end(void);
