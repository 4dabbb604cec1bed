// SPDX-License-Identifier: GPL-3.0-or-later
/* How the daemon calls libslurm: without the turn, and with replies that free themselves. */
#pragma once

#include "cluster/cluster.h"
#include "cluster/compat.h"
#include "core/task.h"

G_DEFINE_AUTOPTR_CLEANUP_FUNC(slurm_conf_t, slurm_free_ctl_conf)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(job_info_msg_t, free_job_reply)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(node_info_msg_t, free_node_reply)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(partition_info_msg_t, slurm_free_partition_info_msg)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(reserve_info_msg_t, free_reservation_reply)

/* Hidden partitions too, and no other cluster of a federation. */
#define SHOW_OURS (SHOW_ALL | SHOW_LOCAL)

/* Evaluates a call that returns 0 on success, and gives 0 or Slurm's error code. */
#define CALL(expression) BLOCKING((call_prepare(), (expression) ? call_error() : 0))

void call_prepare(void);
int call_error(void);

/* What an error code means to our callers. The format says what was being done. */
enum cluster_result call_result(int error, struct text *why, const char *format, ...) PRINTF(3, 4);

/* A copy of one of Slurm's strings, which are NULL when empty. */
static inline char *copy_or_empty(const char *string)
{
	return g_strdup(string ? string : "");
}

/* NULL if the reply holds none of that name. */
const partition_info_t *find_partition(const partition_info_msg_t *partitions, const char *name);
