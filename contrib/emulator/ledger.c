/* SPDX-License-Identifier: GPL-3.0-or-later */
/* The emulator's own record, against which tests check what a client claims. */
#include "future.h"
#include "slice.h"

static void set_or_null(json_object *doc, const char *key, const char *text)
{
	json_object_object_add(doc, key, text ? json_object_new_string(text) : NULL);
}

static json_object *add_entry(json_object *ledger, const char *list,
			      const struct resource *resource, const struct zone *zone)
{
	json_object *entry = doc_append_object(ledger, list);

	doc_set_text(entry, "name", resource->name);
	doc_set_text(entry, "zone", zone->name);
	doc_set_number(entry, "inserted_ms", resource->created_ms);
	doc_set_bool(entry, "deleted", resource->deleted);
	if (resource->deleted)
		doc_set_number(entry, "deleted_ms", resource->deleted_ms);
	return entry;
}

static void add_purchase(json_object *ledger, const struct future *future)
{
	json_object *entry = add_entry(ledger, "purchases", &future->resource, future->zone);

	doc_set(entry, "body", json_object_get(future->body));
	set_or_null(entry, "request_id", future->request_id);
	doc_set_text(entry, "status", future->status);
	doc_set_number(entry, "start_ms", future->start_ms);
	doc_set_number(entry, "end_ms", future->end_ms);
}

static void add_instance(json_object *ledger, const struct vm *vm)
{
	json_object *entry = add_entry(ledger, "instances", &vm->resource, vm->zone);
	json_object *doc = vm->resource.doc;

	set_or_null(entry, "reservation", vm_consumed_reservation(vm));
	set_or_null(entry, "provisioning_model", doc_text(doc, "scheduling.provisioningModel"));
	doc_set_text(entry, "status", doc_text(doc, "status"));
	doc_set(entry, "labels", json_object_get(doc_get(doc, "labels")));
	if (vm->running_ms)
		doc_set_number(entry, "running_ms", vm->running_ms);
	if (vm->slice && vm->slice->connected) {
		doc_set_text(entry, "slice", vm->slice->resource.name);
		doc_set_number(entry, "worker", vm->worker);
	}
}

static json_object *orphaned_disks(const struct emulator *emu)
{
	json_object *names = json_object_new_array();

	for (unsigned i = 0; i < emu->vms->len; i++) {
		const struct resource *vm = emu->vms->pdata[i];

		for (size_t j = 0; vm->deleted && j < doc_length(vm->doc, "disks"); j++) {
			json_object *disk = doc_item(vm->doc, "disks", j);
			const char *name = link_leaf(doc_text(disk, "source"));

			if (name && !doc_true(disk, "autoDelete"))
				json_object_array_add(names, json_object_new_string(name));
		}
	}
	return names;
}

static json_object *paths_of(const struct emulator *emu, enum kind kind)
{
	g_autoptr(GPtrArray) existing = resources_under(emu, kind, "");
	json_object *paths = json_object_new_array();

	for (unsigned i = 0; i < existing->len; i++) {
		const struct resource *resource = existing->pdata[i];

		json_object_array_add(paths, json_object_new_string(resource->path));
	}
	return paths;
}

json_object *emulator_ledger(const struct emulator *emu)
{
	json_object *ledger = json_object_new_object();

	doc_set(ledger, "purchases", json_object_new_array());
	for (unsigned i = 0; i < emu->purchases->len; i++)
		add_purchase(ledger, emu->purchases->pdata[i]);
	doc_set(ledger, "instances", json_object_new_array());
	for (unsigned i = 0; i < emu->vms->len; i++)
		add_instance(ledger, emu->vms->pdata[i]);
	doc_set_number(ledger, "calls", emu->calls);
	doc_set(ledger, "orphaned_disks", orphaned_disks(emu));
	doc_set(ledger, "reservations", paths_of(emu, KIND_RESERVATION));
	doc_set(ledger, "templates", paths_of(emu, KIND_TEMPLATE));
	doc_set(ledger, "policies", paths_of(emu, KIND_POLICY));
	doc_set(ledger, "groups", paths_of(emu, KIND_GROUP));
	doc_set(ledger, "queued_resources", paths_of(emu, KIND_QUEUED));
	return ledger;
}
