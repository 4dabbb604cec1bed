/* SPDX-License-Identifier: GPL-3.0-or-later */
/* Virtual machines, however they were asked for. */
#pragma once

#include "reservation.h"

enum vm_state {
	VM_STAGING,
	VM_RUNNING,
	VM_STOPPING,
	VM_TERMINATED
};

/* What some VMs are to be, once checked. */
struct blueprint {
	json_object *properties; /* borrowed */
	const struct zone *zone;
	const struct machine *machine;	 /* NULL for the TPU API's hosts, which are in no list */
	struct reservation *reservation; /* NULL on demand */
	int64_t draw;			 /* on the reservation, by each VM */
	int64_t quota[METRIC_COUNT];	 /* likewise */
};

struct vm {
	struct resource resource;
	const struct zone *zone;
	enum vm_state state;
	bool guest_up, doomed;
	int64_t running_ms; /* 0 if it never ran */
	struct reservation *reservation;
	int64_t draw;
	int64_t quota[METRIC_COUNT];
	struct slice *slice; /* that it was made for, if any */
	unsigned worker;
};

/*
 * Checks instance properties for the call's zone, and finds their reservation; else the call is
 * refused. Whether there is room is left to blueprint_fits().
 */
bool blueprint_read(struct call *call, json_object *properties, struct blueprint *blueprint);
/* Whether reservation and quota have room for that many VMs; else the call is refused. */
bool blueprint_fits(struct call *call, const struct blueprint *blueprint, int64_t count);
/* Writes the parts of an instance that follow from its properties. */
void blueprint_describe(const struct emulator *emu, const struct blueprint *blueprint,
			struct resource *instance);

struct vm *vm_create(struct emulator *emu, const struct blueprint *blueprint, const char *name);
/* The guest dies at once. The rest takes a moment, and frees the VM's slot only then. */
void vm_stop(struct emulator *emu, struct vm *vm);
void vm_delete(struct emulator *emu, struct vm *vm);
/* One or the other, as its termination action says. */
void vm_terminate(struct emulator *emu, struct vm *vm);

/* In any zone; NULL if none exists. */
struct vm *vm_named(const struct emulator *emu, const char *name);
const char *vm_consumed_reservation(const struct vm *vm);

void instance_insert(struct call *call);
void instance_bulk_insert(struct call *call);
void instance_stop(struct call *call);
void instance_delete(struct call *call);
