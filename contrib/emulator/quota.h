/* SPDX-License-Identifier: GPL-3.0-or-later */
/* Regional resource quotas. An array of amounts has one for each metric. */
#pragma once

#include "catalog.h"

#include <json.h>

enum metric {
	METRIC_CPUS,
	METRIC_DISKS_GB,
	METRIC_SSD_GB,
	METRIC_HYPERDISK_GB,
	METRIC_ADDRESSES,
	METRIC_INSTANCES,
	METRIC_COUNT
};

struct call;
struct emulator;

/* METRIC_COUNT if there is none of that name. */
enum metric metric_find(const char *name);

/* Whether the call's region has room for `times` the amounts; else the call is refused. */
bool quota_allows(struct call *call, const int64_t *amounts, int64_t times);
/* A negative `times` gives back. */
void quota_charge(struct emulator *emu, const struct region *region, const int64_t *amounts,
		  int64_t times);
void quota_describe(const struct emulator *emu, const struct region *region, json_object *doc);
