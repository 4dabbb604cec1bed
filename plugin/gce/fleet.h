// SPDX-License-Identifier: GPL-3.0-or-later
/*
 * A booking's VMs, whichever way Google makes them: plain instances, a managed group that forms a
 * TPU slice, or a queued resource. It keeps no state, and every call is safe to repeat after a
 * crash at any point. Everything is found by the booking's id, so nothing else is ever touched.
 */
#pragma once

#include "gce/gce.h"

struct fleet {
	uint64_t booking;
	const struct machine *machine;
	const char *zone;
	const char *template, *runtime_version; /* as configured */
	const char *reservation_project, *reservation;
	char *const *nodes; /* all of the booking's, in worker order; the VMs take these names */
	int count;
};

enum vm_state {
	VM_STARTING,
	VM_RUNNING,
	VM_LEAVING, /* being stopped or deleted, or in a state newer than this program */
	VM_STOPPED, /* stopped, suspended, failed or under repair: to be deleted */
};

enum vm_proof {
	VM_UNPROVEN, /* not yet running, or the answer shows nothing either way */
	VM_VERIFIED, /* bound to the booking's reservation, and consuming no other */
	VM_WRONG,
};

struct vm {
	char node[NAME_SIZE];
	char address[NAME_SIZE]; /* an IP address, or "" */
	enum vm_state state;
	enum vm_proof proof;
	time_t created;
	time_t terminates; /* when Google says that it will stop the VM, or 0 */
};

/* Appends each VM of the booking as a struct vm. GCE_OK means that the list is whole. */
enum gce_result fleet_list(struct gce *gce, const struct fleet *fleet, GArray *vms,
			   struct text *why);

/*
 * Creates the named nodes' VMs, as many of them as it can, and follows the operation until it
 * ends or for some minutes, so call it from a task of its own. The insert is the first request
 * that it sends, if the kind of fleet allows. A slice is created whole, whatever the names.
 */
enum gce_result fleet_create(struct gce *gce, const struct fleet *fleet, char *const *names,
			     int count, struct text *why);

/* Begins to delete VMs that fleet_list() showed; for a slice, all. What is gone is GCE_OK. */
enum gce_result fleet_delete(struct gce *gce, const struct fleet *fleet, char *const *names,
			     int count, struct text *why);

/*
 * Takes the next steps towards leaving nothing: VMs, group, policy, template, queued resource.
 * GCE_OK when it has seen that all are gone, and GCE_BUSY while they are going.
 */
enum gce_result fleet_remove(struct gce *gce, const struct fleet *fleet, struct text *why);
