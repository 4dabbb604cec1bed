// SPDX-License-Identifier: GPL-3.0-or-later
/* The only file that sees inside the emulator, whose names clash with the daemon's. */
#include "ledger.h"

#include <string.h>

#include "../../contrib/emulator/future.h"
#include "../../contrib/emulator/slice.h"

#define CHIPS_PER_NODE 4

#define TAKE(field, value) (has_changed |= (field) != (value), (field) = (value))

static uint64_t id_in(const char *text)
{
	return text ? g_ascii_strtoull(text, NULL, 16) : 0;
}

static int nodes_in(const struct future *future, int64_t count)
{
	return (int)(future->shape.tpu ? count / CHIPS_PER_NODE : count);
}

static struct bought new_purchase(const struct emulator *emu, const struct future *future)
{
	return (struct bought){
		.name = future->resource.name,
		.zone = future->zone->name,
		.description = doc_text(future->body, "description"),
		.booking = id_in(strrchr(future->resource.name, '-') + 1),
		.start_ms = future->start_ms,
		.end_ms = future->end_ms,
		.vms_end_ms = future->end_ms - emu->switches[SWITCH_VMS_END_EARLY],
		.nodes = nodes_in(future, future->shape.count),
	};
}

static bool read_purchase(struct bought *bought, const struct emulator *emu,
			  const struct future *future)
{
	bool has_changed = false;
	int usable =
		nodes_in(future, future->shape.tpu ? future->assured
						   : MIN(future->assured, emu->faults.assured));

	TAKE(bought->status, future->status);
	TAKE(bought->usable, usable);
	TAKE(bought->is_deleted, future->resource.deleted);
	bought->is_dead = future->fate && strcmp(future->fate, "FAILED_PARTIALLY_FULFILLED") != 0;
	return has_changed;
}

/* Google names a queued TPU's hosts, so each finds its node in metadata. */
static void find_node(struct instance *instance, const struct emulator *emu, const struct vm *vm)
{
	g_strlcpy(instance->node, vm->resource.name, sizeof(instance->node));
	if (!vm->slice || vm->slice->resource.kind != KIND_QUEUED)
		return;

	g_autofree char *scope = g_strconcat("locations/", vm->zone->name, NULL);
	const struct resource *node =
		resource_find(emu, KIND_TPU_NODE, scope, vm->slice->resource.name);
	g_auto(GStrv) names =
		g_strsplit(doc_text(node->doc, "metadata.slurm-calendar-nodes"), ",", -1);

	g_strlcpy(instance->node, names[vm->worker], sizeof(instance->node));
}

static struct instance new_vm(const struct emulator *emu, const struct vm *vm)
{
	json_object *doc = vm->resource.doc;
	struct instance instance = {
		.name = vm->resource.name,
		.zone = vm->zone->name,
		.reservation = vm_consumed_reservation(vm),
		.booking = id_in(doc_text(doc, "labels.slurm_calendar")),
		.is_reservation_bound =
			doc_is(doc, "scheduling.provisioningModel", "RESERVATION_BOUND"),
		.keeps_disk = doc_length(doc, "disks") && !doc_true(doc, "disks.0.autoDelete"),
	};

	find_node(&instance, emu, vm);
	return instance;
}

static bool read_vm(struct instance *instance, const struct vm *vm)
{
	bool has_changed = false;

	TAKE(instance->is_up, vm->guest_up);
	TAKE(instance->is_leaving, vm->doomed || vm->state > VM_RUNNING);
	TAKE(instance->is_deleted, vm->resource.deleted);
	TAKE(instance->phase, 2 * (int)vm->state + vm->doomed);
	return has_changed;
}

bool ledger_read(struct ledger *ledger, const struct emulator *emu)
{
	bool has_changed = ledger->vm_count < (int)emu->vms->len;
	int parts = g_tree_nnodes(emu->collections[KIND_GROUP]) +
		    g_tree_nnodes(emu->collections[KIND_POLICY]) +
		    g_tree_nnodes(emu->collections[KIND_QUEUED]);

	if (emu->purchases->len > PURCHASES_MOST || emu->vms->len > VMS_MOST)
		g_error("%u purchases and %u VMs are too many", emu->purchases->len, emu->vms->len);
	for (int i = 0; i < (int)emu->purchases->len; i++) {
		if (i == ledger->purchase_count)
			ledger->purchases[ledger->purchase_count++] =
				new_purchase(emu, emu->purchases->pdata[i]);
		has_changed |= read_purchase(&ledger->purchases[i], emu, emu->purchases->pdata[i]);
	}
	for (int i = 0; i < (int)emu->vms->len; i++) {
		if (i == ledger->vm_count)
			ledger->vms[ledger->vm_count++] = new_vm(emu, emu->vms->pdata[i]);
		has_changed |= read_vm(&ledger->vms[i], emu->vms->pdata[i]);
	}
	TAKE(ledger->templates, g_tree_nnodes(emu->collections[KIND_TEMPLATE]));
	TAKE(ledger->slice_parts, parts);
	return has_changed;
}
