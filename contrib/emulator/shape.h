/* SPDX-License-Identifier: GPL-3.0-or-later */
/* What is reserved, and the limits on it that advice and requests share. */
#pragma once

#include "call.h"

#define MIN_LENGTH_MS DAY
#define MAX_LENGTH_MS (90 * DAY)

/* VMs of one machine type, or chips of one family. */
struct shape {
	const struct machine *machine;
	const struct tpu_family *tpu;
	int64_t count;
};

/* These read and check a shape; else the call is refused. */
bool shape_of_vms(struct call *call, struct shape *shape, const char *machine_type, int64_t count);
bool shape_of_chips(struct call *call, struct shape *shape, json_object *aggregate, int64_t count);

const struct terms *shape_terms(const struct shape *shape);

/* The first instant from wanted_ms on at which the zone has capacity, or NEVER. */
int64_t capacity_from(struct emulator *emu, const struct zone *zone, int64_t wanted_ms);

void advice_calendar_mode(struct call *call);
