// SPDX-License-Identifier: GPL-3.0-or-later
/* The three ways to make a booking's VMs, between which fleet.c chooses. */
#pragma once

#include "gce/client.h"
#include "gce/fleet.h"

#define BOOKING_LABEL "slurm_calendar"
#define CREATE_PATIENCE (10 * MINUTE)

struct fleet_kind {
	__typeof__(fleet_list) *list;
	__typeof__(fleet_create) *create;
	__typeof__(fleet_delete) *delete;
	__typeof__(fleet_remove) *remove;
};

extern const struct fleet_kind plain_fleet, slice_fleet, queued_fleet;

/* A slice's hosts are instances too, so it borrows these. */
__typeof__(fleet_list) instances_list;
__typeof__(fleet_remove) instances_remove;

/* Labels an instance's properties and binds them to the reservation, whatever they said. */
void instances_bind(json_object *properties, const struct fleet *fleet);

/* States that are in none of the lists are VM_LEAVING. */
enum vm_state vm_state_among(const char *state, const char *starting, const char *running,
			     const char *stopped);

/* Keeps an address only if it is one, since Slurm is told of it. */
void vm_set_address(struct vm *vm, const char *address);
