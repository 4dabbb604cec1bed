// SPDX-License-Identifier: GPL-3.0-or-later
/* One node of a booking and its VM: what is known of them, and what follows. No I/O happens here.
 */
#pragma once

#include "cluster/cluster.h"
#include "core/request.h"
#include "gce/fleet.h"

struct host {
	bool has_vm;
	struct vm vm;
	bool is_wanted;
	bool is_creating; /* an insert is under way */
	bool is_awaited;  /* or was, when the last list was asked for */
	int inserts;	  /* since it last served for a good while */
	int64_t insert_after_ms, delete_after_ms;
	time_t leaving; /* since when its VM has been VM_LEAVING, or 0 */
	time_t needed;	/* when jobs last had a use for it */
	unsigned steps; /* planned */
};

/* In the order in which they are taken. */
enum host_step {
	HOST_DOWN = 1 << 0,
	HOST_DRAIN = 1 << 1,
	HOST_UNMARK = 1 << 2,
	HOST_RESET = 1 << 3, /* ends a power-down, or our drain, of a node that has no VM */
	HOST_POWER_UP = 1 << 4,
	HOST_POWER_UP_DONE = 1 << 5,
	HOST_CALL = 1 << 6, /* has slurmctld ask its slurmd to register */
	HOST_POWER_DOWN = 1 << 7,
	HOST_MARK = 1 << 8,
	HOST_OPEN = 1 << 9, /* marks it too */
	HOST_CREATE = 1 << 10,
	HOST_DELETE = 1 << 11,
};

/* What is the same for all of a booking's hosts. */
struct host_terms {
	uint64_t booking;
	time_t end; /* for the mark */
	time_t boot_limit;
	int64_t now_ms;
	time_t slurm_started;
	time_t google_now; /* VMs are dated by that clock */
};

/* How far a host has come. Each stage implies those before it. */
enum host_stage {
	HOST_ABSENT,
	HOST_RUNNING,
	HOST_REGISTERED,
	HOST_SERVING
};

enum host_stage host_stage(const struct host *host, const struct cluster_node *node,
			   const struct host_terms *terms);

/* Whether Slurm shows the node as open under this booking's mark, whatever is known of its VM. */
bool node_is_open(const struct cluster_node *node, const struct host_terms *terms);

bool host_is_overdue(const struct host *host, const struct host_terms *terms); /* with its boot */

/* Why its VM has to be replaced; NULL if it has none, or need not be. */
const char *host_fault(const struct host *host, const struct cluster_node *node,
		       const struct host_terms *terms);

/* The steps towards a verified VM that is open to jobs, or towards none if it is not wanted. */
unsigned host_plan(const struct host *host, const struct cluster_node *node,
		   const struct host_terms *terms);

/* The steps towards a node as we found it: unmarked, undrained and powered down. */
unsigned host_plan_release(const struct cluster_node *node, uint64_t booking, bool vm_is_gone,
			   bool *is_released);

/* The reasons that we give for draining a node begin with this. */
#define NODE_REASON "calendar: "

/* Whether someone else has drained the node, and so must be the one to undrain it. */
bool node_is_held(const struct cluster_node *node);
