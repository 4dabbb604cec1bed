// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/machines.h"

#include <string.h>
#include <strings.h>

#define LETTERS "abcdefghijklmnopqrstuvwxyz"
#define DIGITS "0123456789"

#define GPU(type_, cpus_, memory, ssds) \
	{ \
		.type = (type_), .kind = MACHINE_GPU, .cpus = (cpus_), .memory_gb = (memory), \
		.accelerators = 8, .local_ssds = (ssds), .least_nodes = 1, .most_nodes = 80 \
	}
#define H4D(type_, memory, ssds) \
	{ \
		.type = (type_), .kind = MACHINE_H4D, .cpus = 192, .memory_gb = (memory), \
		.local_ssds = (ssds), .least_nodes = 1, .most_nodes = 256 \
	}
#define TPU(type_, family_, chips, cpus_, memory, least, most, ...) \
	{ \
		.type = (type_), .kind = MACHINE_TPU, .family = "VM_FAMILY_CLOUD_TPU_" family_, \
		.accelerators = (chips), .cpus = (cpus_), .memory_gb = (memory), \
		.least_nodes = (least), .most_nodes = (most), __VA_ARGS__ \
	}
#define V6E "LITE_POD_SLICE_CT6E"
#define V5E "LITE_POD_SLICE_CT5LP"

static const struct machine machines[] = {
	GPU("a4-highgpu-8g", 224, 3968, 32),
	GPU("a3-ultragpu-8g", 224, 2952, 32),
	GPU("a3-megagpu-8g", 208, 1872, 16),
	GPU("a3-highgpu-8g", 208, 1872, 16),
	GPU("a3-edgegpu-8g", 208, 1872, 16),
	H4D("h4d-standard-192", 720, 0),
	H4D("h4d-highmem-192", 1488, 0),
	H4D("h4d-highmem-192-lssd", 1488, 10),
	TPU("ct6e-standard-1t", V6E, 1, 44, 176, 1, 1, .dimensions = 2),
	TPU("ct6e-standard-4t", V6E, 4, 180, 720, 1, 64, .dimensions = 2),
	TPU("ct6e-standard-8t", V6E, 8, 360, 1440, 1, 1, .dimensions = 2),
	TPU("ct5p-hightpu-4t", "POD_SLICE_CT5P", 4, 208, 448, 1, 256, .dimensions = 3),
	TPU("tpu7x-standard-4t", "POD_SLICE_TPU7X", 4, 224, 960, 1, 256, .dimensions = 3,
	    .no_advice = true),
	TPU("v5litepod-1", V5E, 1, 24, 48, 1, 1, .dimensions = 2, .workload = "SERVING",
	    .queued = true),
	TPU("v5litepod-4", V5E, 4, 112, 192, 1, 1, .dimensions = 2, .workload = "SERVING",
	    .queued = true),
	TPU("v5litepod-8", V5E, 8, 224, 384, 1, 1, .dimensions = 2, .workload = "SERVING",
	    .queued = true),
	TPU("v5litepod-batch", V5E, 4, 112, 192, 4, 64, .dimensions = 2, .workload = "BATCH",
	    .queued = true),
};

const struct machine *machine_find(const char *type)
{
	FOR_EACH(machine, machines, COUNT_OF(machines))
		if (strcasecmp(machine->type, type) == 0)
			return machine;
	return NULL;
}

void machine_list(struct text *text)
{
	FOR_EACH(machine, machines, COUNT_OF(machines))
		text_add(text, "%s%s", machine == machines ? "" : ", ", machine->type);
}

time_t machine_lead(const struct machine *machine)
{
	return machine->kind == MACHINE_TPU ? 6 * HOUR : 87 * HOUR;
}

time_t machine_horizon(const struct machine *machine)
{
	return machine->kind == MACHINE_TPU ? 120 * DAY : 60 * DAY;
}

bool machine_check_nodes(const struct machine *machine, int nodes, struct text *why)
{
	int below = machine->least_nodes;

	if (machine->most_nodes == 1 && nodes != 1)
		return fail(why, "Google takes requests for one %s node, not %d: ask for -N1",
			    machine->type, nodes);
	if (nodes < machine->least_nodes || nodes > machine->most_nodes)
		return fail(
			why, "Google takes requests for %d to %d %s nodes, not %d: ask for -N%d",
			machine->least_nodes, machine->most_nodes, machine->type, nodes,
			nodes < machine->least_nodes ? machine->least_nodes : machine->most_nodes);
	while (below * 2 <= nodes)
		below *= 2;
	if (machine->kind == MACHINE_TPU && nodes != below)
		return fail(why, "%d %s nodes (%d chips) make no TPU slice: ask for -N%d or -N%d",
			    nodes, machine->type, nodes * machine->accelerators, below, below * 2);
	return true;
}

int64_t machine_nodes_for_gpus(const struct machine *machine, int64_t gpus)
{
	if (machine->kind != MACHINE_GPU)
		return 0;
	return round_up(gpus, machine->accelerators) / machine->accelerators;
}

bool machine_is_slice(const struct machine *machine, int nodes)
{
	return machine->kind == MACHINE_TPU && nodes > 1;
}

struct word machine_topology(const struct machine *machine, int nodes)
{
	int chips = machine->accelerators * nodes, sides[3] = { 1, 1, 1 };

	if (machine->dimensions == 3 && chips == 4)
		return word("2x2x1");
	/* Each doubling goes to the shortest side, the last of equals first. */
	for (int i = 0; chips > 1; chips /= 2, i++)
		sides[machine->dimensions - 1 - i % machine->dimensions] *= 2;
	if (machine->dimensions == 3)
		return word("%dx%dx%d", sides[0], sides[1], sides[2]);
	return word("%dx%d", sides[0], sides[1]);
}

/*
 * Google cancels while the start is over 30 days off, and within 24 hours of the request while
 * it is at least 96 hours off. Its pages differ on the edges, and this is the stricter reading.
 */
time_t cancel_deadline(time_t requested, time_t start)
{
	time_t deadline = later(start - 30 * DAY - 1, earlier(requested + DAY, start - 96 * HOUR));

	return deadline > requested ? deadline : 0;
}

bool zone_is_valid(const char *zone)
{
	size_t length = strspn(zone, LETTERS DIGITS "-");
	const char *last = strrchr(zone, '-');

	return !zone[length] && length < 64 && strspn(zone, LETTERS) && last && last[1] &&
	       strchr(DIGITS, last[-1]);
}

struct word zone_region(const char *zone)
{
	const char *last = strrchr(zone, '-');

	return word("%.*s", last ? (int)(last - zone) : 0, zone);
}

/* An ID, with or without a prefix such as "s3ns:", or a number. */
bool project_is_valid(const char *project)
{
	size_t length = strspn(project, LETTERS DIGITS "-.:");

	return !project[length] && length < 64 && strspn(project, LETTERS DIGITS) &&
	       strchr(LETTERS DIGITS, project[length - 1]);
}
