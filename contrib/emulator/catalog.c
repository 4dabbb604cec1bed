/* SPDX-License-Identifier: GPL-3.0-or-later */
#include "catalog.h"
#include "times.h"

#include <glib.h>
#include <string.h>

const struct region regions[REGION_COUNT] = {
	{ "europe-west4" }, { "u-france-east1" }, { "us-central1" },
	{ "us-east4" },	    { "us-east5" },	  { "us-west4" },
};

const struct zone zones[ZONE_COUNT] = {
	{ "europe-west4-a", &regions[0] },   { "europe-west4-b", &regions[0] },
	{ "europe-west4-c", &regions[0] },   { "u-france-east1-a", &regions[1] },
	{ "u-france-east1-b", &regions[1] }, { "u-france-east1-c", &regions[1] },
	{ "us-central1-a", &regions[2] },    { "us-central1-b", &regions[2] },
	{ "us-central1-c", &regions[2] },    { "us-central1-f", &regions[2] },
	{ "us-east4-a", &regions[3] },	     { "us-east4-b", &regions[3] },
	{ "us-east4-c", &regions[3] },	     { "us-east5-a", &regions[4] },
	{ "us-east5-b", &regions[4] },	     { "us-east5-c", &regions[4] },
	{ "us-west4-a", &regions[5] },	     { "us-west4-b", &regions[5] },
	{ "us-west4-c", &regions[5] },
};

static const struct terms gpu_terms = { 87 * HOUR, 60 * DAY, 80, false };
static const struct terms h4d_terms = { 87 * HOUR, 60 * DAY, 256, true };
const struct terms tpu_terms = { 6 * HOUR, 120 * DAY, 0, false };

enum {
	V6E,
	V5P,
	TPU7X,
	V5E
};

#define FAMILY "VM_FAMILY_CLOUD_TPU_"
static const struct tpu_family families[] = {
	[V6E] = { FAMILY "LITE_POD_SLICE_CT6E", "ct6e", "v6e-", 1, 1, 256, 2, true, false },
	[V5P] = { FAMILY "POD_SLICE_CT5P", "ct5p", "v5p-", 2, 4, 1024, 3, true, false },
	[TPU7X] = { FAMILY "POD_SLICE_TPU7X", "tpu7x", NULL, 2, 4, 1024, 3, false, false },
	[V5E] = { FAMILY "LITE_POD_SLICE_CT5LP", "ct5lp", "v5litepod-", 1, 1, 256, 2, true, true },
};

static const struct machine machines[] = {
	{ "a4-highgpu-8g", 224, 3968, &gpu_terms, 32, 8, "nvidia-b200", NULL },
	{ "a3-ultragpu-8g", 224, 2952, &gpu_terms, 32, 8, "nvidia-h200-141gb", NULL },
	{ "a3-megagpu-8g", 208, 1872, &gpu_terms, 16, 8, "nvidia-h100-mega-80gb", NULL },
	{ "a3-highgpu-8g", 208, 1872, &gpu_terms, 16, 8, "nvidia-h100-80gb", NULL },
	{ "a3-edgegpu-8g", 208, 1872, &gpu_terms, 16, 8, "nvidia-h100-80gb", NULL },
	{ "h4d-standard-192", 192, 720, &h4d_terms, 0, 0, NULL, NULL },
	{ "h4d-highmem-192", 192, 1488, &h4d_terms, 0, 0, NULL, NULL },
	{ "h4d-highmem-192-lssd", 192, 1488, &h4d_terms, 10, 0, NULL, NULL },
	{ "h4d-megamem-192", 192, 3024, &h4d_terms, 0, 0, NULL, NULL },
	{ "h4d-megamem-192-lssd", 192, 3024, &h4d_terms, 32, 0, NULL, NULL },
	{ "ct6e-standard-1t", 44, 176, NULL, 0, 1, NULL, &families[V6E] },
	{ "ct6e-standard-4t", 180, 720, NULL, 0, 4, NULL, &families[V6E] },
	{ "ct6e-standard-8t", 360, 1440, NULL, 0, 8, NULL, &families[V6E] },
	{ "ct5p-hightpu-4t", 208, 448, NULL, 0, 4, NULL, &families[V5P] },
	{ "tpu7x-standard-4t", 224, 960, NULL, 0, 4, NULL, &families[TPU7X] },
	{ "a2-highgpu-1g", 12, 85, NULL, 0, 1, "nvidia-tesla-a100", NULL },
	{ "n2-standard-2", 2, 8, NULL, 0, 0, NULL, NULL },
};

/* Every table's rows begin with their name. */
static const void *find(const void *table, size_t size, size_t row_size, const char *name)
{
	for (size_t offset = 0; name && offset < size; offset += row_size) {
		const char *row = (const char *)table + offset, *row_name;

		memcpy(&row_name, row, sizeof(row_name));
		if (!strcmp(row_name, name))
			return row;
	}
	return NULL;
}

#define FIND(table, name) find(table, sizeof(table), sizeof(*(table)), name)

const struct region *region_find(const char *name)
{
	return FIND(regions, name);
}

const struct zone *zone_find(const char *name)
{
	return FIND(zones, name);
}

const struct machine *find_machine(const char *name)
{
	return FIND(machines, name);
}

const struct tpu_family *tpu_family_find(const char *name)
{
	return FIND(families, name);
}

bool tpu_is_slice(const struct tpu_family *family, int64_t chips)
{
	return chips >= family->min_chips && chips <= family->max_chips && chips != 2 &&
	       !(chips & (chips - 1));
}

int tpu_topology_chips(const struct tpu_family *family, const char *topology)
{
	static const struct {
		int chips;
		const char *flat, *cubic;
	} slices[] = {
		{ 1, "1x1", NULL },	  { 4, "2x2", "2x2x1" },     { 8, "2x4", "2x2x2" },
		{ 16, "4x4", "2x2x4" },	  { 32, "4x8", "2x4x4" },    { 64, "8x8", "4x4x4" },
		{ 128, "8x16", "4x4x8" }, { 256, "16x16", "4x8x8" }, { 512, NULL, "8x8x8" },
		{ 1024, NULL, "8x8x16" },
	};

	for (size_t i = 0; topology && i < G_N_ELEMENTS(slices); i++)
		if (!g_strcmp0(family->dimensions == 2 ? slices[i].flat : slices[i].cubic,
			       topology))
			return slices[i].chips;
	return 0;
}

const struct tpu_family *tpu_node_type(const char *type, int *chips)
{
	for (size_t i = 0; type && i < G_N_ELEMENTS(families); i++) {
		const struct tpu_family *family = &families[i];
		const char *prefix = family->node_prefix;
		guint64 cores;

		if (!prefix || !g_str_has_prefix(type, prefix) ||
		    !g_ascii_string_to_unsigned(type + strlen(prefix), 10, 1, 4096, &cores, NULL))
			continue;
		*chips = (int)cores / family->cores_per_chip;
		if (cores % family->cores_per_chip == 0 && tpu_is_slice(family, *chips))
			return family;
	}
	return NULL;
}
