/* SPDX-License-Identifier: GPL-3.0-or-later */
/* A VM's life. */
#include "vm.h"
#include "operation.h"
#include "slice.h"

#include <string.h>

#define CONSUMED "resourceStatus.reservationConsumptionInfo.consumedReservation"
#define STRAY_RESERVATION "someone-elses"

static void set_state(struct emulator *emu, struct vm *vm, enum vm_state state)
{
	static const char *const names[] = {
		[VM_STAGING] = "STAGING",
		[VM_RUNNING] = "RUNNING",
		[VM_STOPPING] = "STOPPING",
		[VM_TERMINATED] = "TERMINATED",
	};

	vm->state = state;
	doc_set_text(vm->resource.doc, "status", names[state]);
	if (vm->slice)
		schedule(emu, emu->now_ms, vm->slice->review, vm->slice);
}

static void set_guest(struct emulator *emu, struct vm *vm, bool up)
{
	if (vm->guest_up != up && emu->config.on_vm)
		emu->config.on_vm(emu->config.context, vm->resource.name, up);
	vm->guest_up = up;
}

static void boot(struct emulator *emu, void *subject)
{
	struct vm *vm = subject;

	if (vm->state != VM_STAGING)
		return;
	set_state(emu, vm, VM_RUNNING);
	vm->running_ms = emu->now_ms;
	doc_set(vm->resource.doc, "lastStartTimestamp", instant_pacific(emu->now_ms));
	set_guest(emu, vm, !fault_hits_vm(emu->faults.never_boot, vm->resource.name));
}

static void draw_on(struct emulator *emu, struct vm *vm, const struct blueprint *blueprint)
{
	vm->reservation = blueprint->reservation;
	vm->draw = blueprint->draw;
	vm->reservation->in_use += vm->draw;
	g_ptr_array_add(vm->reservation->vms, vm);
	reservation_refresh(emu, vm->reservation);
	doc_set_text(vm->resource.doc, CONSUMED,
		     doc_text(vm->reservation->resource.doc, "selfLink"));
	if (emu->switches[SWITCH_NEW_FIELDS])
		doc_set(vm->resource.doc, "resourceStatus.scheduling.terminationTimestamp",
			instant_utc(vm->reservation->end_ms - emu->switches[SWITCH_VMS_END_EARLY]));
}

static void go_astray(struct emulator *emu, struct vm *vm)
{
	json_object *doc = vm->resource.doc;

	doc_setf(doc, CONSUMED, "%s/zones/%s/reservations/" STRAY_RESERVATION, emu->link,
		 vm->zone->name);
	if (emu->faults.affinity == AFFINITY_WRONG)
		doc_set_text(doc, "reservationAffinity.values.0", STRAY_RESERVATION);
}

struct vm *vm_create(struct emulator *emu, const struct blueprint *blueprint, const char *name)
{
	g_autofree char *scope = g_strconcat("zones/", blueprint->zone->name, NULL);
	struct vm *vm = resource_new(emu, sizeof(*vm), KIND_INSTANCE, scope, name);
	bool slow = fault_hits_vm(emu->faults.slow_vm, name);

	vm->zone = blueprint->zone;
	memcpy(vm->quota, blueprint->quota, sizeof(vm->quota));
	quota_charge(emu, vm->zone->region, vm->quota, 1);
	resource_describe(emu, &vm->resource);
	blueprint_describe(emu, blueprint, &vm->resource);
	if (blueprint->machine)
		resource_publish(emu, &vm->resource);
	g_ptr_array_add(emu->vms, vm);
	if (blueprint->reservation && emu->faults.affinity != AFFINITY_RIGHT)
		go_astray(emu, vm);
	else if (blueprint->reservation)
		draw_on(emu, vm, blueprint);
	set_state(emu, vm, VM_STAGING);
	schedule(emu, emu->now_ms + STEP_MS + (slow ? emu->faults.slow_vm_ms : 0), boot, vm);
	return vm;
}

static void finish_stop(struct emulator *emu, void *subject)
{
	struct vm *vm = subject;

	set_state(emu, vm, VM_TERMINATED);
	doc_set(vm->resource.doc, "lastStopTimestamp", instant_pacific(emu->now_ms));
	if (vm->draw) {
		vm->reservation->in_use -= vm->draw;
		vm->draw = 0;
		reservation_refresh(emu, vm->reservation);
	}
	if (vm->doomed) {
		quota_charge(emu, vm->zone->region, vm->quota, -1);
		resource_delete(emu, vm);
	}
	slices_wake(emu);
}

static void begin_stop(struct emulator *emu, struct vm *vm)
{
	set_state(emu, vm, VM_STOPPING);
	set_guest(emu, vm, false);
	schedule(emu, emu->now_ms + STEP_MS + emu->faults.slow_operations_ms, finish_stop, vm);
}

void vm_stop(struct emulator *emu, struct vm *vm)
{
	if (vm->state == VM_STAGING || vm->state == VM_RUNNING)
		begin_stop(emu, vm);
}

void vm_delete(struct emulator *emu, struct vm *vm)
{
	if (!vm->doomed && vm->state != VM_STOPPING)
		begin_stop(emu, vm);
	vm->doomed = true;
}

void vm_terminate(struct emulator *emu, struct vm *vm)
{
	if (doc_is(vm->resource.doc, "scheduling.instanceTerminationAction", "DELETE"))
		vm_delete(emu, vm);
	else
		vm_stop(emu, vm);
}

struct vm *vm_named(const struct emulator *emu, const char *name)
{
	for (unsigned i = emu->vms->len; i--;) {
		struct vm *vm = emu->vms->pdata[i];

		if (!vm->resource.deleted && !strcmp(vm->resource.name, name))
			return vm;
	}
	return NULL;
}

const char *vm_consumed_reservation(const struct vm *vm)
{
	return link_leaf(doc_text(vm->resource.doc, CONSUMED));
}

void instance_stop(struct call *call)
{
	struct vm *vm = call_target(call);

	if (!vm)
		return;
	vm_stop(call->emu, vm);
	operation_reply(call, "stop", &vm->resource, NULL);
}

void instance_delete(struct call *call)
{
	struct vm *vm = call_target(call);

	if (!vm)
		return;
	if (doc_true(vm->resource.doc, "deletionProtection")) {
		refuse_field(call, "deletionProtection", "The instance is protected.");
		return;
	}
	vm_delete(call->emu, vm);
	operation_reply(call, "delete", &vm->resource, NULL);
}
