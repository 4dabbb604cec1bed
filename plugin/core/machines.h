// SPDX-License-Identifier: GPL-3.0-or-later
/* What calendar mode sells, and on what terms. */
#pragma once

#include "core/times.h"

#define WINDOW_SHORTEST DAY
#define WINDOW_LONGEST (90 * DAY)
#define SHARE_PROJECTS_MOST 100

enum machine_kind {
	MACHINE_GPU,
	MACHINE_H4D,
	MACHINE_TPU
};

struct machine {
	const char *type; /* for v5e, which Compute Engine does not run, the TPU API's host type */
	enum machine_kind kind;
	int cpus;
	int memory_gb;
	int accelerators;	     /* GPUs or TPU chips in one node */
	int local_ssds;		     /* built in, of 375 GiB each */
	int least_nodes, most_nodes; /* in one request */

	/* TPUs only */
	const char *family;   /* vmFamily */
	const char *workload; /* workloadType, where Google requires one */
	int dimensions;	      /* of a slice's topology */
	bool no_advice;	      /* advice.calendarMode does not know it */
	bool queued;	      /* made by the TPU API's queued resources, and from no template */
};

/* In any letter case. NULL if calendar mode does not sell it. */
const struct machine *machine_find(const char *type);
void machine_list(struct text *text);

time_t machine_lead(const struct machine *machine);    /* from the request to the earliest start */
time_t machine_horizon(const struct machine *machine); /* and to the latest */

/* Whether one request may hold that many nodes. If not, names the nearest counts that it may. */
bool machine_check_nodes(const struct machine *machine, int nodes, struct text *why);

/* How many nodes hold that many GPUs; 0 for a machine that has none. */
int64_t machine_nodes_for_gpus(const struct machine *machine, int64_t gpus);

/* Whether the nodes are one connected TPU slice, which comes and goes as a whole. */
bool machine_is_slice(const struct machine *machine, int nodes);
struct word machine_topology(const struct machine *machine, int nodes); /* 4x4 */

/* The last moment at which Google cancels a request made at that time; 0 if it never does. */
time_t cancel_deadline(time_t requested, time_t start);

bool zone_is_valid(const char *zone);
struct word zone_region(const char *zone);
bool project_is_valid(const char *project);
