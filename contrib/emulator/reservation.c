/* SPDX-License-Identifier: GPL-3.0-or-later */
#include "reservation.h"
#include "slice.h"

#include <string.h>

#define RESERVED "aggregateReservation.reservedResources.0.accelerator"
#define IN_USE "aggregateReservation.inUseResources.0.accelerator"

static json_object *instance_properties(const struct machine *machine)
{
	json_object *properties = json_object_new_object();

	doc_set_text(properties, "machineType", machine->name);
	if (machine->gpu) {
		doc_set_text(properties, "guestAccelerators.0.acceleratorType", machine->gpu);
		doc_set_number(properties, "guestAccelerators.0.acceleratorCount",
			       machine->accelerators);
	}
	for (int i = 0; i < machine->local_ssds; i++) {
		json_object *ssd = doc_append_object(properties, "localSsds");

		doc_set_text(ssd, "diskSizeGb", "375");
		doc_set_text(ssd, "interface", "NVME");
	}
	return properties;
}

void shape_describe(const struct emulator *emu, const struct zone *zone, const struct shape *shape,
		    json_object *doc, const char *vms_field)
{
	if (shape->machine) {
		doc_set(doc, vms_field, instance_properties(shape->machine));
		return;
	}
	doc_set_text(doc, "aggregateReservation.vmFamily", shape->tpu->name);
	doc_setf(doc, RESERVED ".acceleratorType", "projects/%s/zones/%s/acceleratorTypes/%s",
		 emu->project, zone->name, shape->tpu->accelerator);
	doc_set_number(doc, RESERVED ".acceleratorCount", shape->count);
}

static void clear(struct resource *resource)
{
	g_ptr_array_unref(((struct reservation *)resource)->vms);
}

static struct reservation *open_in(struct emulator *emu, const char *scope, const struct zone *zone,
				   const char *name, const struct shape *shape, int64_t end_ms)
{
	struct reservation *reservation = resource_find(emu, KIND_RESERVATION, scope, name);

	if (!reservation) {
		reservation =
			resource_create(emu, sizeof(*reservation), KIND_RESERVATION, scope, name);
		reservation->resource.clear = clear;
		reservation->vms = g_ptr_array_new();
		reservation->shape = (struct shape){ shape->machine, shape->tpu, 0 };
		shape_describe(emu, zone, shape, reservation->resource.doc,
			       "specificReservation.instanceProperties");
		doc_set_bool(reservation->resource.doc, "specificReservationRequired", true);
	}
	reservation->requests++;
	reservation->end_ms = MAX(reservation->end_ms, end_ms);
	doc_set(reservation->resource.doc, "deleteAtTime", instant_utc(reservation->end_ms));
	return reservation;
}

struct reservation *reservation_open(struct emulator *emu, const struct zone *zone,
				     const char *name, const struct shape *shape, int64_t end_ms)
{
	g_autofree char *scope = g_strconcat("zones/", zone->name, NULL);

	return open_in(emu, scope, zone, name, shape, end_ms);
}

void reservation_end_vms(struct emulator *emu, struct reservation *reservation)
{
	for (unsigned i = 0; i < reservation->vms->len; i++)
		vm_terminate(emu, reservation->vms->pdata[i]);
}

void reservation_close(struct emulator *emu, struct reservation *reservation)
{
	if (--reservation->requests)
		return;
	reservation_end_vms(emu, reservation);
	resource_delete(emu, reservation);
	slices_wake(emu);
}

/* No path below our own project begins like this one, so no call can read what lies there. */
static char *foreign_scope(const char *owner, const struct zone *zone)
{
	return g_strdup_printf("projects/%s/zones/%s", owner, zone->name);
}

static void end_shared(struct emulator *emu, void *reservation)
{
	reservation_close(emu, reservation);
}

void reservation_share(struct emulator *emu, const char *owner, const struct zone *zone,
		       const char *name, const struct shape *shape, int64_t end_ms)
{
	g_autofree char *scope = foreign_scope(owner, zone);
	struct reservation *reservation = open_in(emu, scope, zone, name, shape, end_ms);

	doc_setf(reservation->resource.doc, "selfLink", LINK_ROOT "%s", reservation->resource.path);
	reservation->shape.count = reservation->assured = shape->count;
	schedule(emu, end_ms, end_shared, reservation);
}

struct reservation *reservation_by_affinity(const struct emulator *emu, const struct zone *zone,
					    const char *value)
{
	g_auto(GStrv) parts = g_strsplit(value, "/", -1);
	bool long_form = g_strv_length(parts) == 4 && !strcmp(parts[0], "projects") &&
			 !strcmp(parts[2], "reservations");
	g_autofree char *scope = long_form && !is_our_project(emu, parts[1])
					 ? foreign_scope(parts[1], zone)
					 : g_strconcat("zones/", zone->name, NULL);

	return resource_find(emu, KIND_RESERVATION, scope, long_form ? parts[3] : value);
}

static int64_t usable(const struct emulator *emu, const struct reservation *reservation)
{
	return MIN(reservation->assured, emu->faults.assured);
}

int64_t reservation_room(const struct emulator *emu, const struct reservation *reservation)
{
	return MAX(usable(emu, reservation) - reservation->in_use, 0);
}

static void refresh_chips(const struct reservation *reservation, json_object *doc)
{
	doc_set_number(doc, RESERVED ".acceleratorCount", reservation->shape.count);
	json_object_object_del(doc_get(doc, "aggregateReservation"), "inUseResources");
	if (!reservation->in_use)
		return;
	doc_set(doc, IN_USE, doc_copy(doc_get(doc, RESERVED)));
	doc_set_number(doc, IN_USE ".acceleratorCount", reservation->in_use);
}

void reservation_refresh(struct emulator *emu, struct reservation *reservation)
{
	json_object *doc = reservation->resource.doc;

	doc_set_text(doc, "status",
		     reservation->assured ? "READY" : switch_word(emu, SWITCH_EARLY_RESERVATION));
	doc_set_text(doc, "resourceStatus.healthInfo.healthStatus",
		     usable(emu, reservation) < reservation->assured ? "DEGRADED" : "HEALTHY");
	if (reservation->shape.tpu) {
		refresh_chips(reservation, doc);
		return;
	}
	doc_set_int64(doc, "specificReservation.count", reservation->shape.count);
	doc_set_int64(doc, "specificReservation.inUseCount", reservation->in_use);
	doc_set_int64(doc, "specificReservation.assuredCount", usable(emu, reservation));
}
