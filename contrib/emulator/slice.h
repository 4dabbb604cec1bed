/* SPDX-License-Identifier: GPL-3.0-or-later */
/* VMs that are made together or not at all: a managed group's, or a queued resource's. */
#pragma once

#include "vm.h"

/* The first member of a group's or a queued resource's own structure. */
struct slice {
	struct resource resource;
	const struct zone *zone;
	json_object *properties; /* of each host */
	GPtrArray *wanted;	 /* the names of hosts not made yet, in worker order */
	GPtrArray *hosts;	 /* struct vm */
	action_fn *review;	 /* called when a host has changed, or there may be room */
	bool connected;		 /* the hosts form one TPU slice */
	bool waiting, closing;
};

/* Creates the structure in the call's scope. It takes over the properties. */
void *slice_new(struct call *call, size_t size, const char *name, json_object *properties,
		action_fn *review);
/* Makes the wanted hosts if all of them fit; else the call is refused. */
bool slice_fill(struct call *call, struct slice *slice, const struct blueprint *blueprint);
/* Has the slice reviewed when there may be room. */
void slice_wait(struct emulator *emu, struct slice *slice);
/* Gives up the wanted hosts and deletes the others. */
void slice_close(struct emulator *emu, struct slice *slice);
unsigned slice_count(const struct slice *slice, enum vm_state state);

/* To be called whenever a reservation or a quota may have gained room. */
void slices_wake(struct emulator *emu);

void policy_insert(struct call *call);
void group_insert(struct call *call);
void group_create_instances(struct call *call);
void group_list_instances(struct call *call);
void group_delete(struct call *call);

void queued_create(struct call *call);
void queued_delete(struct call *call);
