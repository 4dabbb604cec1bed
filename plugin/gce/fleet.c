// SPDX-License-Identifier: GPL-3.0-or-later
#include "gce/kinds.h"

static const struct fleet_kind *kind_of(const struct fleet *fleet)
{
	if (fleet->machine->queued)
		return &queued_fleet;
	return machine_is_slice(fleet->machine, fleet->count) ? &slice_fleet : &plain_fleet;
}

enum gce_result fleet_list(struct gce *gce, const struct fleet *fleet, GArray *vms,
			   struct text *why)
{
	guint before = vms->len;
	enum gce_result result = kind_of(fleet)->list(gce, fleet, vms, why);

	if (result != GCE_OK)
		g_array_set_size(vms, before);
	return result;
}

enum gce_result fleet_create(struct gce *gce, const struct fleet *fleet, char *const *names,
			     int count, struct text *why)
{
	return count ? kind_of(fleet)->create(gce, fleet, names, count, why) : GCE_OK;
}

enum gce_result fleet_delete(struct gce *gce, const struct fleet *fleet, char *const *names,
			     int count, struct text *why)
{
	return count ? kind_of(fleet)->delete (gce, fleet, names, count, why) : GCE_OK;
}

enum gce_result fleet_remove(struct gce *gce, const struct fleet *fleet, struct text *why)
{
	return kind_of(fleet)->remove(gce, fleet, why);
}

enum vm_state vm_state_among(const char *state, const char *starting, const char *running,
			     const char *stopped)
{
	if (list_has(starting, state))
		return VM_STARTING;
	if (list_has(running, state))
		return VM_RUNNING;
	return list_has(stopped, state) ? VM_STOPPED : VM_LEAVING;
}

void vm_set_address(struct vm *vm, const char *address)
{
	COPY(vm->address, g_hostname_is_ip_address(address) ? address : "");
}
