/* SPDX-License-Identifier: GPL-3.0-or-later */
/* Reservations: capacity that requests fill and VMs draw on, counted in VMs or in chips. */
#pragma once

#include "shape.h"

struct reservation {
	struct resource resource;
	struct shape shape; /* its count is what has been provisioned */
	int64_t assured, in_use;
	int requests; /* that fill it: a name given twice is one reservation */
	int64_t end_ms;
	GPtrArray *vms; /* all that ever drew on it */
};

/* The reservation of that name, made empty if there is none, with one more request behind it. */
struct reservation *reservation_open(struct emulator *emu, const struct zone *zone,
				     const char *name, const struct shape *shape, int64_t end_ms);
/* The last request to leave takes the reservation and its VMs along. */
void reservation_close(struct emulator *emu, struct reservation *reservation);
void reservation_end_vms(struct emulator *emu, struct reservation *reservation);

/* Makes a usable reservation in another project, which ours may consume but not read. */
void reservation_share(struct emulator *emu, const char *owner, const struct zone *zone,
		       const char *name, const struct shape *shape, int64_t end_ms);
/* By NAME or projects/OWNER/reservations/NAME. */
struct reservation *reservation_by_affinity(const struct emulator *emu, const struct zone *zone,
					    const char *value);

/* Brings the document up to date after a change of the counts. */
void reservation_refresh(struct emulator *emu, struct reservation *reservation);
int64_t reservation_room(const struct emulator *emu, const struct reservation *reservation);

/* Writes a machine type's instanceProperties, or a family's aggregateReservation. */
void shape_describe(const struct emulator *emu, const struct zone *zone, const struct shape *shape,
		    json_object *doc, const char *vms_field);
