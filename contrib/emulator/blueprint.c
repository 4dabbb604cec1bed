/* SPDX-License-Identifier: GPL-3.0-or-later */
/* Instance properties: what Google accepts, and what it makes of them. */
#include "vm.h"

#include <string.h>

#define AFFINITY_KEY "compute.googleapis.com/reservation-name"

static bool is_label_text(const char *text)
{
	size_t length = strlen(text);

	return length <= 63 && strspn(text, G_CSET_a_2_z G_CSET_DIGITS "_-") == length;
}

static bool check_labels(struct call *call, json_object *labels)
{
	if (!labels)
		return true;
	json_object_object_foreach(labels, key, value) {
		if (!g_ascii_islower(*key) || !is_label_text(key) ||
		    !json_object_is_type(value, json_type_string) ||
		    !is_label_text(json_object_get_string(value)))
			return refuse_field(call, "labels",
					    "Labels hold up to 63 of a-z, 0-9, '_' and '-'.");
	}
	return true;
}

static bool check_devices(struct call *call, json_object *properties, const char *field)
{
	size_t count = doc_length(properties, field);

	for (size_t i = 0; i < count; i++)
		if (!json_object_is_type(doc_item(properties, field, i), json_type_object))
			return refuse_field(call, field, "Each must be an object.");
	return count || refuse_field(call, field, "At least one must be given.");
}

static bool check_bound_scheduling(struct call *call, json_object *scheduling,
				   const struct machine *machine)
{
	bool stops = doc_is(scheduling, "instanceTerminationAction", "STOP");

	if (!stops && !doc_is(scheduling, "instanceTerminationAction", "DELETE"))
		return refuse_field(call, "scheduling.instanceTerminationAction",
				    "RESERVATION_BOUND needs DELETE or STOP.");
	if (!doc_is(scheduling, "onHostMaintenance", "TERMINATE"))
		return refuse_field(call, "scheduling.onHostMaintenance", "Must be TERMINATE.");
	if (stops && machine->local_ssds &&
	    !doc_true(scheduling, "onInstanceStopAction.discardLocalSsd"))
		return refuse_field(call, "scheduling.onInstanceStopAction",
				    "STOP needs discardLocalSsd on this machine type.");
	if (doc_get(scheduling, "terminationTime") || doc_get(scheduling, "maxRunDuration"))
		return refuse_field(call, "scheduling",
				    "The reservation alone limits the run time.");
	return true;
}

static bool read_affinity(struct call *call, struct blueprint *blueprint)
{
	json_object *affinity = doc_object(blueprint->properties, "reservationAffinity");
	json_object *scheduling = doc_object(blueprint->properties, "scheduling");
	bool specific = doc_is(affinity, "consumeReservationType", "SPECIFIC_RESERVATION");
	bool bound = doc_is(scheduling, "provisioningModel", "RESERVATION_BOUND");
	const char *value = doc_text(affinity, "values.0");

	if (specific != bound)
		return refuse_field(call, "scheduling.provisioningModel",
				    "RESERVATION_BOUND and SPECIFIC_RESERVATION need each other.");
	if (!specific) {
		blueprint->quota[METRIC_CPUS] = blueprint->machine->cpus;
		return true;
	}
	if (!doc_is(affinity, "key", AFFINITY_KEY))
		return refuse_field(call, "reservationAffinity.key", "Must be " AFFINITY_KEY ".");
	if (!value || doc_length(affinity, "values") != 1 || strstr(value, "/zones/"))
		return refuse_field(call, "reservationAffinity.values",
				    "Must be one NAME or projects/OWNER/reservations/NAME.");
	if (!check_bound_scheduling(call, scheduling, blueprint->machine))
		return false;
	blueprint->draw = blueprint->machine->tpu ? blueprint->machine->accelerators : 1;
	blueprint->reservation = reservation_by_affinity(call->emu, call->zone, value);
	return blueprint->reservation ||
	       refuse(call, REFUSE_NOT_FOUND, "The reservation '%s' was not found in zone %s.",
		      value, call->zone->name);
}

static int64_t disk_gb(json_object *disk)
{
	int64_t size = doc_count(disk, "initializeParams.diskSizeGb",
				 doc_count(disk, "diskSizeGb", IMAGE_GB));

	return MAX(size, 1);
}

static enum metric disk_metric(json_object *disk)
{
	const char *type = link_leaf(doc_text(disk, "initializeParams.diskType"));

	if (!type || !strcmp(type, "pd-standard"))
		return METRIC_DISKS_GB;
	return g_str_has_prefix(type, "hyperdisk") ? METRIC_HYPERDISK_GB : METRIC_SSD_GB;
}

static void count_quota(json_object *properties, int64_t *quota)
{
	quota[METRIC_INSTANCES] = 1;
	for (size_t i = 0; i < doc_length(properties, "disks"); i++) {
		json_object *disk = doc_item(properties, "disks", i);

		if (!doc_is(disk, "type", "SCRATCH") && !doc_get(disk, "source"))
			quota[disk_metric(disk)] += disk_gb(disk);
	}
	for (size_t i = 0; i < doc_length(properties, "networkInterfaces"); i++)
		quota[METRIC_ADDRESSES] +=
			doc_length(doc_item(properties, "networkInterfaces", i), "accessConfigs");
}

bool blueprint_read(struct call *call, json_object *properties, struct blueprint *blueprint)
{
	*blueprint = (struct blueprint){
		.properties = properties,
		.zone = call->zone,
		.machine = find_machine(link_leaf(doc_text(properties, "machineType"))),
	};
	if (!blueprint->machine)
		return refuse_field(call, "machineType", "The machine type does not exist.");
	count_quota(properties, blueprint->quota);
	return check_devices(call, properties, "disks") &&
	       check_devices(call, properties, "networkInterfaces") &&
	       check_labels(call, doc_object(properties, "labels")) &&
	       read_affinity(call, blueprint);
}

static const char *obstacle(const struct emulator *emu, const struct blueprint *blueprint,
			    int64_t count)
{
	const struct reservation *reservation = blueprint->reservation;
	const struct machine *machine = blueprint->machine;

	if (machine && (machine->tpu ? machine->tpu != reservation->shape.tpu
				     : machine != reservation->shape.machine))
		return "does not match the instance's machine type";
	if (!reservation->assured)
		return "is not ready";
	if (reservation_room(emu, reservation) < count * blueprint->draw)
		return "does not have available resources for the request";
	return NULL;
}

bool blueprint_fits(struct call *call, const struct blueprint *blueprint, int64_t count)
{
	const char *why = blueprint->reservation ? obstacle(call->emu, blueprint, count) : NULL;

	if (why)
		return refuse(call, REFUSE_CONDITION, "Specified reservation '%s' %s.",
			      blueprint->reservation->resource.name, why);
	return quota_allows(call, blueprint->quota, count);
}

static void describe_disks(json_object *doc, const struct resource *instance)
{
	for (size_t i = 0; i < doc_length(doc, "disks"); i++) {
		json_object *disk = doc_item(doc, "disks", i);

		doc_set_text(disk, "kind", "compute#attachedDisk");
		doc_set_number(disk, "index", i);
		doc_set_int64(disk, "diskSizeGb", disk_gb(disk));
		doc_set_bool(disk, "autoDelete", doc_true(disk, "autoDelete"));
		json_object_object_del(disk, "initializeParams");
		if (doc_get(disk, "source") || doc_is(disk, "type", "SCRATCH"))
			continue;
		doc_setf(disk, "source", "%s/disks/%s%s%.0zu", doc_text(doc, "zone"),
			 instance->name, i ? "-" : "", i);
	}
}

/* Each VM has an address of its own in 127.128.0.0/9, so that all lead to this host. */
static void describe_interfaces(json_object *doc, unsigned number)
{
	for (size_t i = 0; i < doc_length(doc, "networkInterfaces"); i++) {
		json_object *interface = doc_item(doc, "networkInterfaces", i);

		doc_set_text(interface, "kind", "compute#networkInterface");
		doc_setf(interface, "name", "nic%zu", i);
		doc_setf(interface, "networkIP", "127.%zu.%u.%u", 128 + i % 127, number / 250 % 256,
			 number % 250 + 2);
	}
}

void blueprint_describe(const struct emulator *emu, const struct blueprint *blueprint,
			struct resource *instance)
{
	const struct machine *machine = blueprint->machine;
	json_object *doc = instance->doc;
	const char *zone = doc_text(doc, "zone");

	doc_set_text(doc, "scheduling.provisioningModel", "STANDARD");
	doc_pick(doc, blueprint->properties, "description", "hostname", "labels", "tags",
		 "metadata", "disks", "networkInterfaces", "serviceAccounts", "reservationAffinity",
		 "resourcePolicies", "canIpForward", "deletionProtection",
		 "advancedMachineFeatures", "shieldedInstanceConfig", NULL);
	doc_merge(doc_get(doc, "scheduling"), doc_get(blueprint->properties, "scheduling"));
	doc_set_text(doc, "metadata.kind", "compute#metadata");
	describe_disks(doc, instance);
	describe_interfaces(doc, emu->vms->len);
	if (machine)
		doc_setf(doc, "machineType", "%s/machineTypes/%s", zone, machine->name);
	if (machine && machine->gpu) {
		doc_setf(doc, "guestAccelerators.0.acceleratorType", "%s/acceleratorTypes/%s", zone,
			 machine->gpu);
		doc_set_number(doc, "guestAccelerators.0.acceleratorCount", machine->accelerators);
	}
}
