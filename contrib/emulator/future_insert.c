/* SPDX-License-Identifier: GPL-3.0-or-later */
/* futureReservations.insert: the one call that spends money. */
#include "future.h"
#include "operation.h"

#include <string.h>

enum {
	MAX_RESERVATION_NAME = 38,
	MAX_SHARED_PROJECTS = 100
};

struct order {
	struct shape shape;
	int64_t start_ms, end_ms;
	int64_t quota[METRIC_COUNT];
};

static bool check_mode(struct call *call)
{
	json_object *body = call->body;

	if (!doc_is(body, "reservationMode", "CALENDAR"))
		return refuse_field(call, "reservationMode", "Only CALENDAR is emulated.");
	if (!doc_is(body, "planningStatus", "SUBMITTED"))
		return refuse_field(call, "planningStatus", "Must be SUBMITTED in calendar mode.");
	if (!doc_true(body, "specificReservationRequired"))
		return refuse_field(call, "specificReservationRequired", "Must be true.");
	if (!doc_true(body, "autoDeleteAutoCreatedReservations"))
		return refuse_field(call, "autoDeleteAutoCreatedReservations",
				    "CALENDAR_MODE_MISSING_AUTO_DELETE");
	if (doc_get(body, "labels"))
		return refuse(call, REFUSE_INVALID,
			      "Invalid JSON payload received. Unknown name \"labels\".");
	return call_allows(call, body, "schedulingType", "GROUPED", "INDEPENDENT", NULL);
}

static bool check_texts(struct call *call)
{
	const char *name = doc_text(call->body, "reservationName");
	const char *description = doc_text(call->body, "description");

	if (name && (!is_resource_name(name) || strlen(name) > MAX_RESERVATION_NAME))
		return refuse_field(call, "reservationName",
				    "Must be a resource name of at most 38 characters.");
	if (description &&
	    g_utf8_strlen(description, -1) > call->emu->switches[SWITCH_DESCRIPTION_LIMIT])
		return refuse_field(call, "description", "The text is too long.");
	return true;
}

static bool check_sharing(struct call *call)
{
	json_object *projects = doc_object(call->body, "shareSettings.projectMap");
	int count = projects ? json_object_object_length(projects) : 0;

	if (!doc_is(call->body, "shareSettings.shareType", "SPECIFIC_PROJECTS"))
		return call_allows(call, call->body, "shareSettings.shareType", "LOCAL", NULL) &&
		       (!count || refuse_field(call, "shareSettings", "LOCAL takes no projects."));
	if (count < 1 || count > MAX_SHARED_PROJECTS)
		return refuse_field(call, "shareSettings", "Must name 1 to 100 projects.");
	json_object_object_foreach(projects, project, entry) {
		if (!doc_is(entry, "projectId", project) || is_our_project(call->emu, project))
			return refuse_field(call, "shareSettings.projectMap",
					    "A key must be its projectId, and not the owner.");
	}
	return true;
}

static bool read_shape(struct call *call, struct shape *shape)
{
	json_object *vms = doc_object(call->body, "specificSkuProperties");
	json_object *chips = doc_object(call->body, "aggregateReservation");

	if (!vms == !chips)
		return refuse(call, REFUSE_INVALID,
			      "Give either specificSkuProperties or aggregateReservation.");
	if (chips && doc_get(call->body, "deploymentType"))
		return refuse_field(call, "deploymentType", "Must not be set for TPUs.");
	if (chips)
		return shape_of_chips(
			call, shape, chips,
			doc_count(chips, "reservedResources.0.accelerator.acceleratorCount", 0));
	if (!doc_is(call->body, "deploymentType", "DENSE"))
		return refuse_field(call, "deploymentType", "Must be DENSE.");
	if (doc_get(vms, "sourceInstanceTemplate"))
		return refuse_field(call, "sourceInstanceTemplate",
				    "Not allowed in calendar mode.");
	return shape_of_vms(call, shape, doc_text(vms, "instanceProperties.machineType"),
			    doc_count(vms, "totalCount", 0));
}

static bool read_window(struct call *call, struct order *order)
{
	json_object *window = doc_object(call->body, "timeWindow");
	const struct terms *terms = shape_terms(&order->shape);
	int64_t start = instant_parse(doc_text(window, "startTime"));
	int64_t end = doc_get(window, "duration")
			      ? start + doc_count(window, "duration.seconds", 0) * SECOND
			      : instant_parse(doc_text(window, "endTime"));

	if (start < 0 || end < 0 || (doc_get(window, "duration") && doc_get(window, "endTime")))
		return refuse_field(call, "timeWindow",
				    "Needs a startTime, and an endTime or a duration.");
	if (start < call->emu->now_ms + terms->lead_ms)
		return refuse_field(call, "timeWindow.startTime", "The start is too soon.");
	if (start > call->emu->now_ms + terms->horizon_ms)
		return refuse_field(call, "timeWindow.startTime", "The start is too far ahead.");
	if (end - start < MIN_LENGTH_MS || end - start > MAX_LENGTH_MS)
		return refuse_field(call, "timeWindow", "Must last between 24 hours and 90 days.");
	order->start_ms = start;
	order->end_ms = end;
	return true;
}

static bool check_quota(struct call *call, struct order *order)
{
	const struct machine *machine = order->shape.machine;

	if (machine && machine->terms->needs_cpu_quota)
		order->quota[METRIC_CPUS] = order->shape.count * machine->cpus;
	return quota_allows(call, order->quota, 1);
}

/* Whether Google keeps the keys of projectMap or turns them into numbers is not known. */
static void describe_sharing(const struct emulator *emu, json_object *doc, json_object *body)
{
	json_object *projects = doc_object(body, "shareSettings.projectMap");

	if (!doc_is(body, "shareSettings.shareType", "SPECIFIC_PROJECTS")) {
		if (!emu->switches[SWITCH_SPARSE_REPLIES])
			doc_set_text(doc, "shareSettings.shareType", "LOCAL");
		return;
	}
	doc_pick(doc, body, "shareSettings", NULL);
	if (!emu->switches[SWITCH_PROJECT_NUMBERS])
		return;

	json_object *numbered = json_object_new_object();
	json_object_object_foreach(projects, project, entry) {
		g_autofree char *number = g_strdup_printf("7%011u", g_str_hash(project));
		json_object *copy = doc_copy(entry);

		doc_set_text(copy, "projectId", number);
		json_object_object_add(numbered, number, copy);
	}
	doc_set(doc, "shareSettings.projectMap", numbered);
}

static void describe(struct emulator *emu, struct future *future)
{
	json_object *doc = future->resource.doc;

	doc_setf(doc, "selfLinkWithId", "%s/futureReservations/%s", doc_text(doc, "zone"),
		 doc_text(doc, "id"));
	doc_pick(doc, future->body, "description", "reservationName", "planningStatus",
		 "specificReservationRequired", "deploymentType", "schedulingType",
		 "aggregateReservation.workloadType", NULL);
	if (!emu->switches[SWITCH_SPARSE_REPLIES])
		doc_set_text(doc, "reservationMode", "CALENDAR");
	doc_set(doc, "timeWindow.startTime", instant_utc(future->start_ms));
	doc_set(doc, "timeWindow.endTime", instant_utc(future->end_ms));
	doc_set(doc, "autoCreatedReservationsDeleteTime", instant_utc(future->end_ms));
	shape_describe(emu, future->zone, &future->shape, doc,
		       "specificSkuProperties.instanceProperties");
	if (future->shape.machine)
		doc_set_int64(doc, "specificSkuProperties.totalCount", future->shape.count);
	describe_sharing(emu, doc, future->body);
}

static void clear(struct resource *resource)
{
	struct future *future = (struct future *)resource;

	json_object_put(future->body);
	g_free(future->request_id);
}

static void create(struct call *call, const char *name, const struct order *order, bool declined)
{
	struct emulator *emu = call->emu;
	struct future *future =
		resource_create(emu, sizeof(*future), KIND_FUTURE, call->scope, name);
	int64_t unit_ms = MAX(emu->switches[SWITCH_ROUND_TIMES], 1);

	future->resource.clear = clear;
	future->body = json_object_get(call->body);
	future->request_id = g_strdup(call_parameter(call, "requestId"));
	future->zone = call->zone;
	future->shape = order->shape;
	future->start_ms = round_up(order->start_ms, unit_ms);
	future->end_ms = round_up(order->end_ms, unit_ms);
	memcpy(future->quota, order->quota, sizeof(future->quota));
	quota_charge(emu, call->region, future->quota, 1);
	if (declined)
		future->fate = "DECLINED";
	else
		g_ptr_array_add(emu->purchases, future);
	describe(emu, future);
	future_step(emu, future);
	operation_reply(call, "insert", &future->resource, NULL);
}

/* How Google says that it has no capacity is not known. */
static void turn_down(struct call *call, const char *name, const struct order *order)
{
	enum refusal_route route = call->emu->switches[SWITCH_REFUSAL];

	if (route == REFUSAL_DECLINED) {
		create(call, name, order, true);
		return;
	}
	refuse(call, route == REFUSAL_HTTP_400 ? REFUSE_INVALID : REFUSE_NO_CAPACITY,
	       "The zone '%s' does not have enough resources for the time requested.",
	       call->zone->name);
	if (route == REFUSAL_OPERATION)
		operation_reply_failure(call, "insert", name);
}

void future_insert(struct call *call)
{
	const char *name = doc_text(call->body, "name");
	struct order order = { 0 };

	if (!call_may_name(call, KIND_FUTURE, name) || !check_mode(call) || !check_texts(call) ||
	    !check_sharing(call) || !read_shape(call, &order.shape) || !read_window(call, &order) ||
	    !check_quota(call, &order))
		return;
	if (call->emu->faults.shortages[call->zone - zones].at_insert ||
	    capacity_from(call->emu, call->zone, order.start_ms) > order.start_ms)
		turn_down(call, name, &order);
	else
		create(call, name, &order, false);
}
