// SPDX-License-Identifier: GPL-3.0-or-later
/* Stands in for slurmctld around the job_submit_calendar.so of this build. */
#pragma once

#include <slurm/slurm.h>

#include "core/snapshot.h"

#define ALICE 1001

extern struct slurmctld {
	int (*init)(void);
	int (*fini)(void);
	int (*job_submit)(job_desc_msg_t *job, uint32_t uid, char **message);
	int (*job_modify)(job_desc_msg_t *change, void *job, uint32_t uid, char **message);
	struct config config;
	struct text logged;
	job_desc_msg_t job; /* the last one, as the plugin left it */
	char *message;
} slurmctld;

/* Writes a calendar.conf with caps and these lines above the site's, and starts the plugin. */
void slurmctld_start(const char *settings);
void slurmctld_stop(void);

/* As the daemon does: Alice has that many bookings, b0 and on, each of 4 nodes and just begun. */
void slurmctld_publish(size_t count);

/*
 * Makes a job of KEY=VALUE items, separated by tabs. A key is a member of job_desc_msg_t, one of
 * our options as max_cost is, or else goes into the job control environment as it is.
 */
void slurmctld_describe(const char *items);
int slurmctld_submit(uid_t uid, const char *items);
