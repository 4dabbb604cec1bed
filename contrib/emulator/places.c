/* SPDX-License-Identifier: GPL-3.0-or-later */
#include "places.h"

static json_object *reply_with(struct call *call, const char *kind, const char *name)
{
	call->reply = json_object_new_object();
	doc_setf(call->reply, "kind", "compute#%s", kind);
	doc_set_int64(call->reply, "id", g_str_hash(name));
	doc_set(call->reply, "creationTimestamp", instant_pacific(DAY));
	doc_set_text(call->reply, "name", name);
	return call->reply;
}

void project_get(struct call *call)
{
	json_object *doc = reply_with(call, "project", call->emu->project);

	doc_set_text(doc, "selfLink", call->emu->link);
	doc_set_text(doc, "defaultServiceAccount", DEFAULT_ACCOUNT);
	doc_set_text(doc, "commonInstanceMetadata.kind", "compute#metadata");
	doc_set_text(doc, "vmDnsSetting", "ZONAL_ONLY");
}

static json_object *reply_with_place(struct call *call, const char *kind)
{
	json_object *doc = reply_with(call, kind, link_leaf(call->scope));

	doc_set_text(doc, "status", "UP");
	doc_setf(doc, "selfLink", "%s/%s", call->emu->link, call->scope);
	return doc;
}

void region_get(struct call *call)
{
	json_object *doc = reply_with_place(call, "region");

	for (const struct zone *zone = zones; zone < zones + ZONE_COUNT; zone++) {
		g_autofree char *link = g_strconcat(call->emu->link, "/zones/", zone->name, NULL);

		if (zone->region == call->region)
			doc_append(doc, "zones", json_object_new_string(link));
	}
	quota_describe(call->emu, call->region, doc);
}

void zone_get(struct call *call)
{
	doc_setf(reply_with_place(call, "zone"), "region", "%s/regions/%s", call->emu->link,
		 call->region->name);
}

void machine_type_get(struct call *call)
{
	const struct machine *machine = find_machine(call->name);
	g_autofree char *path = g_strconcat(call->scope, "/machineTypes/", call->name, NULL);

	if (!machine) {
		refuse_missing(call, path);
		return;
	}

	json_object *doc = reply_with(call, "machineType", machine->name);
	doc_set_number(doc, "guestCpus", machine->cpus);
	doc_set_number(doc, "memoryMb", machine->memory_gb * 1024);
	doc_set_bool(doc, "isSharedCpu", false);
	doc_set_text(doc, "zone", call->zone->name); /* here alone it is no link */
	doc_setf(doc, "selfLink", "%s/%s", call->emu->link, path);
	if (machine->accelerators) {
		doc_set_text(doc, "accelerators.0.guestAcceleratorType",
			     machine->tpu ? machine->tpu->accelerator : machine->gpu);
		doc_set_number(doc, "accelerators.0.guestAcceleratorCount", machine->accelerators);
	}
	if (machine->local_ssds) {
		doc_set_text(doc, "bundledLocalSsds.defaultInterface", "NVME");
		doc_set_number(doc, "bundledLocalSsds.partitionCount", machine->local_ssds);
	}
}

/* Every image exists. */
void image_get(struct call *call)
{
	json_object *doc = reply_with(call, "image", call->name);

	doc_set_text(doc, "status", "READY");
	doc_set_int64(doc, "diskSizeGb", IMAGE_GB);
	doc_setf(doc, "selfLink", "%s/global/images/%s", call->emu->link, call->name);
}

/* gcloud looks for autoscalers before it deletes a group. */
void autoscaler_list(struct call *call)
{
	call->reply = json_object_new_object();
	doc_set_text(call->reply, "kind", "compute#autoscalerList");
}
