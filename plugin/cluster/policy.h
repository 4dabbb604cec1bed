// SPDX-License-Identifier: GPL-3.0-or-later
/* The limits of partitions, QOS and associations, which a will-run test misses. */
#pragma once

#include "cluster/call.h"

/* What a job, real or imagined, would take. It holds copies, so it outlasts the turn. */
struct demand {
	uid_t uid;
	struct word partition, account, qos; /* "" for the user's default */
	int nodes;
	uint32_t cpus;
	int64_t minutes;  /* the least that it could be started with; 0 for any */
	const char *tres; /* the caller's own "cpu=2,mem=4G,gres/gpu=16", or NULL */
};

/* What applies to one demand. It points into the reading, and lasts until the turn passes. */
struct policy {
	const partition_info_t *partition;
	const assoc_mgr_info_msg_t *accounting;
	bool enforces_limits;
	const slurmdb_assoc_rec_t *association;
	const slurmdb_qos_rec_t *job_qos;
	const slurmdb_qos_rec_t *qos[2]; /* in order of precedence; either may be NULL */
};

enum cluster_result policy_load(const struct demand *demand, struct policy *policy,
				struct text *why);

/* NULL above the root account. */
const slurmdb_assoc_rec_t *policy_parent(const struct policy *policy,
					 const slurmdb_assoc_rec_t *association);

/* Refuses only what could not run even on an empty cluster. Fills in a default account. */
enum cluster_result policy_check(struct demand *demand, struct text *why);
