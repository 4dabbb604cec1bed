// SPDX-License-Identifier: GPL-3.0-or-later
/* What the doctor's checks share: a copy of all that they look at, and a way to say what is wrong.
 */
#pragma once

#include "cluster/call.h"
#include "daemon/doctor.h"

struct finding {
	char *check;
	char *problem, *fix; /* NULL if the check passed */
	bool is_unsure;
};

struct exam {
	struct config config;
	slurm_conf_t *slurm;
	partition_info_msg_t *partitions;
	node_info_msg_t *nodes;
	GHashTable *nodes_by_name;
	GArray *findings;
};

/* Begins a check, which has passed unless a problem follows. */
void exam_check(struct exam *exam, const char *format, ...) PRINTF(2, 3);

/* Only a check's first problem is kept. */
void exam_problem(struct exam *exam, const char *fix, const char *format, ...) PRINTF(3, 4);

/* These work on the copies alone, and keep the turn. */
void examine_settings(struct exam *exam);
void examine_other_nodes(struct exam *exam);
void examine_accounts(struct exam *exam);
void examine_partition(struct exam *exam, const char *name);
void examine_nodes(struct exam *exam, const char *partition, const struct machine *machine,
		   const struct pool *pool);

/* These read the controller's files, so call them without the turn. */
void examine_safeguards(struct exam *exam);  /* the plugins, and who can spend by writing a file */
void examine_other_files(struct exam *exam); /* those that no purchase depends on */
