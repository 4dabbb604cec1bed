/* SPDX-License-Identifier: GPL-3.0-or-later */
#include "shape.h"

bool shape_of_vms(struct call *call, struct shape *shape, const char *machine_type, int64_t count)
{
	*shape = (struct shape){ .machine = find_machine(machine_type), .count = count };
	if (!shape->machine || !shape->machine->terms)
		return refuse_field(call, "machineType",
				    "Calendar mode does not offer this machine type.");
	if (count < 1 || count > shape->machine->terms->max_vms)
		return refuse(call, REFUSE_INVALID, "The number of VMs must be between 1 and %d.",
			      shape->machine->terms->max_vms);
	return true;
}

bool shape_of_chips(struct call *call, struct shape *shape, json_object *aggregate, int64_t count)
{
	*shape = (struct shape){ .tpu = tpu_family_find(doc_text(aggregate, "vmFamily")),
				 .count = count };
	if (!shape->tpu)
		return refuse_field(call, "vmFamily", "Calendar mode does not offer this family.");
	if (!tpu_is_slice(shape->tpu, count))
		return refuse_field(call, "acceleratorCount", "No slice has this many chips.");
	if (shape->tpu->needs_workload_type &&
	    !doc_is(aggregate, "workloadType", count <= 8 ? "SERVING" : "BATCH"))
		return refuse_field(call, "workloadType",
				    "Must be SERVING for up to 8 chips, and BATCH for more.");
	return call_allows(call, aggregate, "workloadType", "BATCH", "SERVING", "UNSPECIFIED",
			   NULL);
}

const struct terms *shape_terms(const struct shape *shape)
{
	return shape->tpu ? &tpu_terms : shape->machine->terms;
}

int64_t capacity_from(struct emulator *emu, const struct zone *zone, int64_t wanted_ms)
{
	struct shortage *shortage = &emu->faults.shortages[zone - zones];

	/* The first question fixes the date, so that an offer still stands when it is taken up. */
	if (shortage->delay_ms && !shortage->until_ms)
		shortage->until_ms = wanted_ms + shortage->delay_ms;
	return MAX(wanted_ms, shortage->until_ms);
}
