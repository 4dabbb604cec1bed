// SPDX-License-Identifier: GPL-3.0-or-later
/* futureReservations: the request that commits the money, and the reservation made for it. */
#include "gce/client.h"

#include <string.h>

#define REQUESTS "%s/zones/%s/futureReservations"
#define PATIENCE MINUTE

static void set_shape(json_object *body, const struct machine *machine, int nodes)
{
	json_object *resource;

	if (machine->kind != MACHINE_TPU) {
		jpath_set_text(body, "deploymentType", "DENSE");
		jpath_set_text(body, "specificSkuProperties.instanceProperties.machineType",
			       machine->type);
		jpath_set_text(body, "specificSkuProperties.totalCount", word("%d", nodes).s);
		return;
	}
	jpath_set_text(body, "aggregateReservation.vmFamily", machine->family);
	if (machine->workload)
		jpath_set_text(body, "aggregateReservation.workloadType", machine->workload);
	resource = jpath_append(body, "aggregateReservation.reservedResources",
				json_object_new_object());
	jpath_set(resource, "accelerator.acceleratorCount",
		  json_object_new_int(nodes * machine->accelerators));
}

static void set_sharing(json_object *body, const char *projects)
{
	json_object *map;

	jpath_set_text(body, "shareSettings.shareType", *projects ? "SPECIFIC_PROJECTS" : "LOCAL");
	if (!*projects)
		return;
	map = jpath_set(body, "shareSettings.projectMap", json_object_new_object());
	FOR_EACH_ITEM(project, projects) {
		json_object *entry = json_object_new_object();

		jpath_set_text(entry, "projectId", project.word.s);
		json_object_object_add(map, project.word.s, entry); /* an ID may hold a dot */
	}
}

char *gce_order_body(const struct gce_order *order)
{
	g_autoptr(json_object) body = json_object_new_object();

	jpath_set_text(body, "name", order->name);
	jpath_set_text(body, "description", order->description);
	jpath_set_text(body, "reservationName", order->name);
	jpath_set_text(body, "reservationMode", "CALENDAR");
	jpath_set_text(body, "planningStatus", "SUBMITTED");
	jpath_set_flag(body, "specificReservationRequired", true);
	jpath_set_flag(body, "autoDeleteAutoCreatedReservations", true);
	jpath_set_text(body, "timeWindow.startTime", time_rfc3339(order->start).s);
	jpath_set_text(body, "timeWindow.endTime", time_rfc3339(order->end).s);
	set_shape(body, order->machine, order->nodes);
	set_sharing(body, order->share ? order->share : "");
	return g_strdup(jpath_print(body));
}

static enum procurement procurement_named(const char *name)
{
	static const char *const names[] = {
		[PROCUREMENT_DRAFTING] = "DRAFTING",
		[PROCUREMENT_PENDING_APPROVAL] = "PENDING_APPROVAL",
		[PROCUREMENT_PENDING_AMENDMENT_APPROVAL] = "PENDING_AMENDMENT_APPROVAL",
		[PROCUREMENT_APPROVED] = "APPROVED",
		[PROCUREMENT_COMMITTED] = "COMMITTED",
		[PROCUREMENT_PROCURING] = "PROCURING",
		[PROCUREMENT_PROVISIONING] = "PROVISIONING",
		[PROCUREMENT_FULFILLED] = "FULFILLED",
		[PROCUREMENT_FAILED_PARTIALLY_FULFILLED] = "FAILED_PARTIALLY_FULFILLED",
		[PROCUREMENT_FAILED] = "FAILED",
		[PROCUREMENT_DECLINED] = "DECLINED",
		[PROCUREMENT_CANCELLED] = "CANCELLED",
	};

	FOR_EACH(known, names, COUNT_OF(names))
		if (same(*known, name))
			return known - names;
	return PROCUREMENT_UNSPECIFIED;
}

/* Of a request or a reservation; -1 if a count cannot be read. */
static int count_chips(json_object *resource)
{
	int64_t chips = 0;

	FOR_EACH_JSON(part, resource, "aggregateReservation.reservedResources") {
		const char *path = "accelerator.acceleratorCount";
		int count = jpath_get(part, path) ? jpath_count(part, path) : 0;

		chips += count;
		if (count < 0 || chips > G_MAXINT)
			return -1;
	}
	return chips;
}

static char *read_sharing(json_object *resource)
{
	json_object *map = jpath_get(resource, "shareSettings.projectMap");
	GString *projects = g_string_new("");

	if (json_object_is_type(map, json_type_object)) {
		json_object_object_foreach(map, key, entry) {
			const char *id = jpath_text(entry, "projectId");

			g_string_append_printf(projects, "%s%s", projects->len ? "," : "",
					       shown(*id ? id : key).s);
		}
	}
	return g_string_free(projects, false);
}

static void read_shape(json_object *resource, struct gce_request *request)
{
	json_object *sku = jpath_get(resource, "specificSkuProperties");
	const char *machine = sku ? link_name(jpath_text(sku, "instanceProperties.machineType"))
				  : jpath_text(resource, "aggregateReservation.vmFamily");

	COPY(request->machine, shown(machine).s);
	request->count = MAX(0, sku ? jpath_count(sku, "totalCount") : count_chips(resource));
	/* Whether v1 returns the mode is not known, so only another mode counts against it. */
	request->is_calendar = jpath_is(resource, "reservationMode", "CALENDAR") ||
			       !jpath_get(resource, "reservationMode");
	request->is_specific = jpath_flag(resource, "specificReservationRequired");
}

static void read_window(json_object *resource, struct gce_request *request)
{
	int length = jpath_count(resource, "timeWindow.duration.seconds");

	request->created = jpath_time(resource, "creationTimestamp");
	request->start = jpath_time(resource, "timeWindow.startTime");
	request->end = jpath_time(resource, "timeWindow.endTime");
	if (!request->end && request->start && length > 0)
		request->end = request->start + length;
}

static struct gce_request *read_request(json_object *resource, const char *zone)
{
	const char *status = jpath_text(resource, "status.procurementStatus");
	const char *created = link_name(jpath_text(resource, "status.autoCreatedReservations.0"));
	struct gce_request *request = g_new0(struct gce_request, 1);

	COPY(request->name, shown(jpath_text(resource, "name")).s);
	COPY(request->zone, shown(zone).s);
	COPY(request->status_name, shown(status).s);
	COPY(request->reservation,
	     shown(*created ? created : jpath_text(resource, "reservationName")).s);
	request->status = procurement_named(status);
	read_window(resource, request);
	read_shape(resource, request);
	request->share = read_sharing(resource);
	request->description = g_strdup(jpath_text(resource, "description"));
	return request;
}

/* A draft, which someone else made, may be anything. Others must say what was bought. */
static bool is_whole(const struct gce_request *request)
{
	return *request->name &&
	       (request->status == PROCUREMENT_DRAFTING ||
		(*request->status_name && request->start && request->end > request->start));
}

void gce_request_free(struct gce_request *request)
{
	if (!request)
		return;
	g_free(request->share);
	g_free(request->description);
	g_free(request);
}

enum gce_result gce_request_insert(struct gce *gce, const char *project, const char *zone,
				   const char *request_id, const char *body, struct text *why)
{
	g_autofree char *url =
		COMPUTE_URL(gce, REQUESTS "?requestId=%s", project, zone, request_id);

	return gce_operate(gce, &(struct call){ .method = "POST", .url = url, .body = body },
			   PATIENCE, why);
}

enum gce_result gce_request_get(struct gce *gce, const char *project, const char *zone,
				const char *name, struct gce_request **request, struct text *why)
{
	g_autofree char *url = COMPUTE_URL(gce, REQUESTS "/%s", project, zone, name);
	g_autoptr(json_object) resource = NULL;
	enum gce_result result = gce_get(gce, url, &resource, why);

	*request = NULL;
	if (result != GCE_OK)
		return result;
	*request = read_request(resource, zone);
	if (same((*request)->name, name) && is_whole(*request))
		return GCE_OK;
	g_clear_pointer(request, gce_request_free);
	return gce_unreadable(why, "the request, with its status and window");
}

enum gce_result gce_request_cancel(struct gce *gce, const char *project, const char *zone,
				   const char *name, struct text *why)
{
	g_autofree char *url = COMPUTE_URL(gce, REQUESTS "/%s/cancel", project, zone, name);

	return gce_operate(gce, &(struct call){ .method = "POST", .url = url }, PATIENCE, why);
}

enum gce_result gce_request_delete(struct gce *gce, const char *project, const char *zone,
				   const char *name, struct text *why)
{
	g_autofree char *url = COMPUTE_URL(gce, REQUESTS "/%s", project, zone, name);

	return gce_operate(gce, &(struct call){ .method = "DELETE", .url = url }, PATIENCE, why);
}

struct listing {
	const struct config *config;
	void (*visit)(const struct gce_request *request, void *argument);
	void *argument;
	struct word missed; /* a pool's zone that did not answer */
};

static void note_unreachable(struct listing *listing, const char *scope)
{
	const char *place = link_name(scope);

	FOR_EACH(pool, listing->config->pools, listing->config->pool_count)
		if (same(pool->zone, place) || same(zone_region(pool->zone).s, place))
			listing->missed = word("%s", pool->zone);
}

static bool read_scope(struct listing *listing, const char *scope, json_object *content)
{
	bool whole = json_object_is_type(content, json_type_object) &&
		     jpath_allows(content, "futureReservations", json_type_array);

	if (list_has("UNREACHABLE,PARTIAL_SUCCESS", jpath_text(content, "warning.code")))
		note_unreachable(listing, scope);
	FOR_EACH_JSON(resource, content, "futureReservations") {
		struct gce_request *request = read_request(resource, link_name(scope));

		if (is_whole(request))
			listing->visit(request, listing->argument);
		else
			whole = false;
		gce_request_free(request);
	}
	return whole;
}

static enum gce_result read_page(json_object *page, void *argument, struct text *why)
{
	json_object *scopes = jpath_get(page, "items");

	if (!jpath_allows(page, "items", json_type_object) ||
	    !jpath_allows(page, "unreachables", json_type_array))
		return gce_unreadable(why, "requests by zone");
	FOR_EACH_JSON(scope, page, "unreachables")
		note_unreachable(argument, jpath_text(scope, ""));
	if (!scopes)
		return GCE_OK;
	json_object_object_foreach(scopes, name, content)
		if (!read_scope(argument, name, content))
			return gce_unreadable(why, "requests, each with its status and window");
	return GCE_OK;
}

enum gce_result gce_request_list(struct gce *gce,
				 void (*visit)(const struct gce_request *request, void *argument),
				 void *argument, struct text *why)
{
	g_autofree char *url =
		COMPUTE_URL(gce, "%s/aggregated/futureReservations?returnPartialSuccess=true",
			    gce->config->project);
	struct listing listing = { .config = gce->config, .visit = visit, .argument = argument };
	enum gce_result result = gce_list(gce, url, read_page, &listing, why);

	if (result != GCE_OK || !*listing.missed.s)
		return result;
	fail(why, "Google could not list the requests in %s", listing.missed.s);
	return GCE_UNKNOWN;
}

/* -1 if the reservation does not say. TPUs have no assured count. */
static int count_usable(json_object *reservation, const struct machine *machine)
{
	json_object *specific = jpath_get(reservation, "specificReservation");
	int chips = count_chips(reservation);

	if (machine->kind == MACHINE_TPU)
		return chips < 0 || !jpath_get(reservation, "aggregateReservation")
			       ? -1
			       : chips / machine->accelerators;
	if (jpath_get(specific, "assuredCount"))
		return jpath_count(specific, "assuredCount");
	return specific ? 0 : -1;
}

enum gce_result gce_reservation_usable(struct gce *gce, const char *project, const char *zone,
				       const char *name, const struct machine *machine, int *nodes,
				       struct text *why)
{
	g_autofree char *url = COMPUTE_URL(gce, "%s/zones/%s/reservations/%s", project, zone, name);
	g_autoptr(json_object) reservation = NULL;
	enum gce_result result = gce_get(gce, url, &reservation, why);
	/* Google's guides call one that has lost hosts DEGRADED, and the rest of it usable. */
	bool is_ready = list_has("READY,DEGRADED", jpath_text(reservation, "status"));
	int usable = is_ready ? count_usable(reservation, machine) : 0;

	*nodes = 0;
	if (result != GCE_OK)
		return result;
	if (!jpath_is(reservation, "name", name) || jpath_is(reservation, "status", "") ||
	    usable < 0)
		return gce_unreadable(why, "the reservation, with its status and size");
	*nodes = usable;
	return GCE_OK;
}
