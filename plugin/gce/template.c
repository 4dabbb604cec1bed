// SPDX-License-Identifier: GPL-3.0-or-later
/* Instance templates, and whether VMs made from one could use a reservation. */
#include "gce/client.h"

#include <string.h>

char *template_path(const struct gce *gce, const char *template)
{
	if (has_prefix(template, "projects/"))
		return g_strdup(template);
	return g_strdup_printf("projects/%s/%s%s", gce->config->project,
			       strchr(template, '/') ? "" : "global/instanceTemplates/", template);
}

enum gce_result template_get(struct gce *gce, const char *template, json_object **properties,
			     struct text *why)
{
	g_autofree char *path = template_path(gce, template);
	g_autofree char *escaped = g_uri_escape_string(path, "/", false);
	g_autofree char *url = g_strconcat(gce->config->endpoint, "/", escaped, NULL);
	g_autoptr(json_object) reply = NULL;
	enum gce_result result = gce_get(gce, url, &reply, why);

	if (result == GCE_ABSENT) {
		fail(why,
		     "instance template %s does not exist; create it, or correct calendar.conf",
		     path);
		return GCE_REFUSED;
	}
	if (result == GCE_OK && jpath_is(reply, "properties.machineType", ""))
		result = gce_unreadable(why, "a template with a machine type");
	*properties = result == GCE_OK ? json_object_get(jpath_get(reply, "properties")) : NULL;
	return gce_while(result, why, "reading instance template %s", path);
}

static bool check_shape(json_object *properties, const struct machine *machine, struct text *why)
{
	const char *type = link_name(jpath_text(properties, "machineType"));
	const char *platform = jpath_text(properties, "minCpuPlatform");
	int gpus = jpath_count(properties, "guestAccelerators.0.acceleratorCount");

	if (!same(type, machine->type))
		return fail(why, "machineType is %s; make it %s, as the partition has it",
			    shown(type).s, machine->type);
	if (gpus > 0 && gpus != machine->accelerators)
		return fail(why, "guestAccelerators has %d where %s has %d; leave it out", gpus,
			    machine->type, machine->accelerators);
	if (*platform && g_ascii_strcasecmp(platform, "Automatic"))
		return fail(why,
			    "minCpuPlatform is set, and the reservation's is not; leave it out");
	FOR_EACH_ITEM(limit, "scheduling.maxRunDuration scheduling.terminationTime")
		if (jpath_get(properties, limit.word.s))
			return fail(why, "%s would stop VMs within the booking; leave it out",
				    limit.word.s);
	return true;
}

/* Slurm drains a node that has fewer CPUs than it expects. An H4D vCPU is a whole core. */
static bool check_cpus(json_object *properties, const struct machine *machine, int expected,
		       struct text *why)
{
	int usual = machine->kind == MACHINE_H4D ? 1 : 2;
	int threads = jpath_count(properties, "advancedMachineFeatures.threadsPerCore");
	int cores = jpath_count(properties, "advancedMachineFeatures.visibleCoreCount");
	int cpus = (cores > 0 ? MIN(cores, machine->cpus) : machine->cpus / usual) *
		   (threads == 1 ? 1 : usual);

	return cpus >= expected || fail(why,
					"advancedMachineFeatures leaves %d CPUs where slurm.conf "
					"has %d; make them agree",
					cpus, expected);
}

static bool check_disk(json_object *disk, int index, int nodes, struct text *why)
{
	if (jpath_is(disk, "source", "")) {
		if (!jpath_flag(disk, "autoDelete"))
			return fail(why, "disks[%d] would outlive its VM; set its autoDelete",
				    index);
		if (nodes > 1 && !jpath_is(disk, "initializeParams.diskName", ""))
			return fail(why,
				    "disks[%d] has a diskName, which fits one VM; leave it out",
				    index);
	} else if (jpath_flag(disk, "autoDelete")) {
		return fail(why, "disks[%d] would delete an existing disk; clear its autoDelete",
			    index);
	} else if (nodes > 1 && !jpath_is(disk, "mode", "READ_ONLY")) {
		return fail(why, "disks[%d] is one disk for all VMs; set its mode to READ_ONLY",
			    index);
	}
	return true;
}

/* These machine types come with their local SSDs, so a template lists either all or none. */
static bool check_disks(json_object *properties, const struct machine *machine, int nodes,
			struct text *why)
{
	int index = 0, local_ssds = 0;

	FOR_EACH_JSON(disk, properties, "disks") {
		if (jpath_is(disk, "type", "SCRATCH"))
			local_ssds++;
		else if (!check_disk(disk, index, nodes, why))
			return false;
		index++;
	}
	if (local_ssds && local_ssds != machine->local_ssds)
		return fail(why, "disks has %d local SSDs where the reservation has %d; list none",
			    local_ssds, machine->local_ssds);
	return true;
}

static bool check_addresses(json_object *properties, int nodes, struct text *why)
{
	FOR_EACH_JSON(interface, properties, "networkInterfaces")
		FOR_EACH_ITEM(address, "networkIP accessConfigs.0.natIP")
			if (nodes > 1 && !jpath_is(interface, address.word.s, ""))
				return fail(
					why,
					"networkInterfaces has a fixed address (%s), which fits "
					"one VM; leave it out",
					address.word.s);
	return true;
}

static bool check_region(const struct pool *pool, struct text *why)
{
	struct word region = link_part(pool->template, "regions");

	return !*region.s || same(region.s, zone_region(pool->zone).s) ||
	       fail(why, "its region does not hold %s; use a global template", pool->zone);
}

enum gce_result gce_check_pool(struct gce *gce, const struct machine *machine,
			       const struct pool *pool, int nodes, int cpus, struct text *why)
{
	const struct pool copy = *pool;
	g_autoptr(json_object) properties = NULL;
	enum gce_result result = GCE_OK;

	if (*copy.template || !machine->queued)
		result = template_get(gce, copy.template, &properties, why);
	if (result != GCE_OK || machine->queued)
		return result;
	if (!check_region(&copy, why) || !check_shape(properties, machine, why) ||
	    !check_cpus(properties, machine, cpus, why) ||
	    !check_disks(properties, machine, nodes, why) ||
	    !check_addresses(properties, nodes, why))
		return gce_while(GCE_REFUSED, why, "instance template %s", copy.template);
	return quota_check(gce, machine, copy.zone, properties, nodes, why);
}
