/* SPDX-License-Identifier: GPL-3.0-or-later */
#include "slice.h"

static void clear(struct resource *resource)
{
	struct slice *slice = (struct slice *)resource;

	json_object_put(slice->properties);
	g_ptr_array_unref(slice->wanted);
	g_ptr_array_unref(slice->hosts);
}

void *slice_new(struct call *call, size_t size, const char *name, json_object *properties,
		action_fn *review)
{
	struct slice *slice = resource_new(call->emu, size, call->kind, call->scope, name);

	slice->resource.clear = clear;
	slice->zone = call->zone;
	slice->properties = properties;
	slice->wanted = g_ptr_array_new_with_free_func(g_free);
	slice->hosts = g_ptr_array_new();
	slice->review = review;
	resource_publish(call->emu, &slice->resource);
	return slice;
}

bool slice_fill(struct call *call, struct slice *slice, const struct blueprint *blueprint)
{
	if (!blueprint_fits(call, blueprint, slice->wanted->len))
		return false;
	for (unsigned i = 0; i < slice->wanted->len; i++) {
		struct vm *vm = vm_create(call->emu, blueprint, slice->wanted->pdata[i]);

		vm->slice = slice;
		vm->worker = i;
		g_ptr_array_add(slice->hosts, vm);
	}
	g_ptr_array_set_size(slice->wanted, 0);
	return true;
}

void slice_wait(struct emulator *emu, struct slice *slice)
{
	if (!slice->waiting)
		g_ptr_array_add(emu->waiting_slices, slice);
	slice->waiting = true;
}

void slices_wake(struct emulator *emu)
{
	for (unsigned i = 0; i < emu->waiting_slices->len; i++) {
		struct slice *slice = emu->waiting_slices->pdata[i];

		slice->waiting = false;
		schedule(emu, emu->now_ms + STEP_MS, slice->review, slice);
	}
	g_ptr_array_set_size(emu->waiting_slices, 0);
}

void slice_close(struct emulator *emu, struct slice *slice)
{
	slice->closing = true;
	g_ptr_array_set_size(slice->wanted, 0);
	for (unsigned i = 0; i < slice->hosts->len; i++)
		vm_delete(emu, slice->hosts->pdata[i]);
}

unsigned slice_count(const struct slice *slice, enum vm_state state)
{
	unsigned count = 0;

	for (unsigned i = 0; i < slice->hosts->len; i++)
		count += ((const struct vm *)slice->hosts->pdata[i])->state == state;
	return count;
}
