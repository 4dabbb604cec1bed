/* SPDX-License-Identifier: GPL-3.0-or-later */
#include "quota.h"
#include "call.h"

#include <string.h>

/* Ample, so that only a fault makes them bind. */
static const struct {
	const char *name;
	int64_t limit;
} metrics[METRIC_COUNT] = {
	[METRIC_CPUS] = { "CPUS", 10000000 },
	[METRIC_DISKS_GB] = { "DISKS_TOTAL_GB", 10000000 },
	[METRIC_SSD_GB] = { "SSD_TOTAL_GB", 10000000 },
	[METRIC_HYPERDISK_GB] = { "HDB_TOTAL_GB", 10000000 },
	[METRIC_ADDRESSES] = { "IN_USE_ADDRESSES", 100000 },
	[METRIC_INSTANCES] = { "INSTANCES", 100000 },
};

enum metric metric_find(const char *name)
{
	enum metric metric = 0;

	while (metric < METRIC_COUNT && strcmp(metrics[metric].name, name) != 0)
		metric++;
	return metric;
}

static int64_t limit_of(const struct emulator *emu, enum metric metric)
{
	return emu->faults.quotas[metric] < 0 ? metrics[metric].limit : emu->faults.quotas[metric];
}

bool quota_allows(struct call *call, const int64_t *amounts, int64_t times)
{
	const int64_t *usage = call->emu->usage[call->region - regions];

	for (enum metric metric = 0; metric < METRIC_COUNT; metric++) {
		int64_t limit = limit_of(call->emu, metric);

		if (amounts[metric] && usage[metric] + amounts[metric] * times > limit)
			return refuse(call, REFUSE_QUOTA,
				      "Quota '%s' exceeded. Limit: %" PRId64 ".0 in region %s.",
				      metrics[metric].name, limit, call->region->name);
	}
	return true;
}

void quota_charge(struct emulator *emu, const struct region *region, const int64_t *amounts,
		  int64_t times)
{
	for (enum metric metric = 0; metric < METRIC_COUNT; metric++)
		emu->usage[region - regions][metric] += amounts[metric] * times;
}

void quota_describe(const struct emulator *emu, const struct region *region, json_object *doc)
{
	for (enum metric metric = 0; metric < METRIC_COUNT; metric++) {
		json_object *quota = doc_append_object(doc, "quotas");

		doc_set_text(quota, "metric", metrics[metric].name);
		doc_set(quota, "limit", json_object_new_double(limit_of(emu, metric)));
		doc_set(quota, "usage",
			json_object_new_double(emu->usage[region - regions][metric]));
	}
}
