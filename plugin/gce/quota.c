// SPDX-License-Identifier: GPL-3.0-or-later
/* The regional quotas that a reservation does not cover, against their use today. */
#include "gce/client.h"

#define SMALLEST_DISK_GB 10 /* for a disk that takes its size from an image */

static const char *disk_metric(json_object *disk)
{
	static const struct {
		const char *types, *metric;
	} metrics[] = {
		{ "pd-standard", "DISKS_TOTAL_GB" },
		{ "pd-balanced,pd-ssd", "SSD_TOTAL_GB" },
		{ "hyperdisk-balanced", "HDB_TOTAL_GB" },
	};
	const char *type = link_name(jpath_text(disk, "initializeParams.diskType"));

	if (jpath_is(disk, "type", "SCRATCH") || !jpath_is(disk, "source", ""))
		return NULL;
	FOR_EACH(entry, metrics, COUNT_OF(metrics))
		if (list_has(entry->types, *type ? type : "pd-standard"))
			return entry->metric;
	return NULL;
}

static double need_of_one_vm(const char *metric, const struct machine *machine,
			     json_object *properties)
{
	double need = 0;

	if (list_has("CPUS,H4D_CPUS", metric) && machine->kind == MACHINE_H4D)
		return machine->cpus;
	FOR_EACH_JSON(interface, properties, "networkInterfaces")
		if (same(metric, "IN_USE_ADDRESSES"))
			need += jpath_length(jpath_get(interface, "accessConfigs"));
	FOR_EACH_JSON(disk, properties, "disks")
		if (*metric && same(metric, disk_metric(disk)))
			need += MAX(jpath_count(disk, "initializeParams.diskSizeGb"),
				    SMALLEST_DISK_GB);
	return need;
}

enum gce_result quota_check(struct gce *gce, const struct machine *machine, const char *zone,
			    json_object *properties, int nodes, struct text *why)
{
	struct word region = zone_region(zone);
	g_autofree char *url = COMPUTE_URL(gce, "%s/regions/%s", gce->config->project, region.s);
	g_autoptr(json_object) reply = NULL;
	enum gce_result result = gce_get(gce, url, &reply, why);

	if (result == GCE_OK && !jpath_length(jpath_get(reply, "quotas")))
		result = gce_unreadable(why, "a region with quotas");
	if (result != GCE_OK)
		return gce_while(result, why, "reading the quotas of %s", region.s);
	FOR_EACH_JSON(quota, reply, "quotas") {
		const char *metric = jpath_text(quota, "metric");
		double need = nodes * need_of_one_vm(metric, machine, properties);
		double limit = json_object_get_double(jpath_get(quota, "limit"));
		double usage = json_object_get_double(jpath_get(quota, "usage"));

		if (need > 0 && limit >= 0 && usage + need > limit) {
			fail(why,
			     "quota %s in %s is %.0f with %.0f in use, and this needs %.0f more; "
			     "ask Google to raise it",
			     metric, region.s, limit, usage, need);
			return GCE_REFUSED;
		}
	}
	return GCE_OK;
}
