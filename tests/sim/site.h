// SPDX-License-Identifier: GPL-3.0-or-later
/* What the administrator has set up. Each seed has other budgets, timeouts and habits of Google. */
#pragma once

#include "cluster/cluster.h"
#include "core/config.h"
#include "world.h"

#define PROJECT "demo-project"
#define CLUSTER "sim"
#define MONTH_END ((time_t)1806537600) /* of March 2027 */

#define FIRST_UID 1000
#define USERS 6
#define ADMINISTRATOR 0
#define LIMITED_USER (FIRST_UID + USERS - 1) /* whom Slurm allows one node and two hours a job */
#define LIMITED_MINUTES 120
#define ORDINARY_NODE "cpu-1"

extern struct site {
	struct config config;
	struct cluster_settings settings;
	time_t slurmd_timeout;
	bool returns_to_service, idles_on_suspend;
	int64_t boot_ms;    /* at the longest, from RUNNING to slurmd */
	int64_t latency_ms; /* likewise, of a call */
	int templates;
	const char *broken_partition; /* whose template is for another machine, or NULL */
} site;

/* Once for each process: makes a folder for the daemon's state in that one. */
void site_prepare(const char *parent);

/* A plain site is the same for each seed, with generous budgets. */
void site_choose(bool is_plain);
void site_set_up_google(bool is_plain);

int64_t latency_ms(void);
