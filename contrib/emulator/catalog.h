/* SPDX-License-Identifier: GPL-3.0-or-later */
/* What Google offers, and where. The finders take NULL, and return it for an unknown name. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum {
	REGION_COUNT = 6,
	ZONE_COUNT = 19
};

struct region {
	const char *name;
};

struct zone {
	const char *name;
	const struct region *region;
};

/* What calendar mode allows for a class of machines. */
struct terms {
	int64_t lead_ms;
	int64_t horizon_ms;
	int max_vms;
	bool needs_cpu_quota;
};

struct tpu_family {
	const char *name;
	const char *accelerator; /* as a reservation names it */
	const char *node_prefix; /* as the TPU API names it */
	int cores_per_chip;	 /* the TPU API counts cores */
	int min_chips, max_chips;
	int dimensions;
	bool has_advice;
	bool needs_workload_type;
};

struct machine {
	const char *name;
	int cpus, memory_gb;
	const struct terms *terms; /* NULL unless it is reserved by the VM */
	int local_ssds;
	int accelerators; /* GPUs or chips */
	const char *gpu;
	const struct tpu_family *tpu;
};

extern const struct region regions[REGION_COUNT];
extern const struct zone zones[ZONE_COUNT]; /* in alphabetical order */
extern const struct terms tpu_terms;

const struct region *region_find(const char *name);
const struct zone *zone_find(const char *name);
const struct machine *find_machine(const char *name);
const struct tpu_family *tpu_family_find(const char *name);

/* Whether that many chips make a slice. */
bool tpu_is_slice(const struct tpu_family *family, int64_t chips);
/* The chips in a topology such as 4x4, or 0 if the family has no such slice. */
int tpu_topology_chips(const struct tpu_family *family, const char *topology);
/* The family and the chips of a type such as v5litepod-16. */
const struct tpu_family *tpu_node_type(const char *type, int *chips);
