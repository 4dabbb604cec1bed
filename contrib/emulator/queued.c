/* SPDX-License-Identifier: GPL-3.0-or-later */
/* The TPU API's queued resources, each with one node. Their hosts are in no list of instances. */
#include "operation.h"
#include "slice.h"

#include <string.h>

#define TYPE_ROOT "type.googleapis.com/google."

struct queued {
	struct slice slice;
	struct blueprint blueprint;
	struct resource *node; /* unpublished until there are hosts */
};

static void set_state(struct queued *queued, const char *state)
{
	doc_set_text(queued->slice.resource.doc, "state.state", state);
}

static void publish_node(struct emulator *emu, struct queued *queued)
{
	const GPtrArray *hosts = queued->slice.hosts;
	json_object *doc = queued->node->doc;

	for (unsigned i = 0; i < hosts->len; i++) {
		const struct vm *host = hosts->pdata[i];
		json_object *endpoint = doc_append_object(doc, "networkEndpoints");

		doc_set_text(endpoint, "ipAddress",
			     doc_text(host->resource.doc, "networkInterfaces.0.networkIP"));
		doc_set_number(endpoint, "port", 8470);
	}
	doc_set(doc, "createTime", instant_utc(emu->now_ms));
	doc_set_text(doc, "state", "CREATING");
	doc_set_text(doc, "schedulingConfig.provisioningModel", "RESERVATION_BOUND");
	doc_setf(doc, "schedulingConfig.reservationName",
		 "projects/%s/locations/%s/reservations/%s", emu->project, queued->slice.zone->name,
		 vm_consumed_reservation(hosts->pdata[0]));
	resource_publish(emu, queued->node);
}

static void try_to_fill(struct emulator *emu, struct queued *queued)
{
	struct call attempt = { .emu = emu, .region = queued->slice.zone->region };

	if (queued->blueprint.reservation->resource.deleted) {
		slice_close(emu, &queued->slice);
		set_state(queued, "FAILED");
		doc_set_text(queued->slice.resource.doc, "state.failedData.error.message",
			     "The reservation has ended.");
	} else if (slice_fill(&attempt, &queued->slice, &queued->blueprint)) {
		publish_node(emu, queued);
		set_state(queued, "PROVISIONING");
	} else {
		slice_wait(emu, &queued->slice);
		set_state(queued, "WAITING_FOR_RESOURCES");
	}
	g_free(attempt.message);
}

static void close_node(struct emulator *emu, struct queued *queued, const char *state)
{
	slice_close(emu, &queued->slice);
	set_state(queued, state);
	doc_set_text(queued->node->doc, "state", "DELETING");
}

/* The loss of one host takes the whole node, and leaves the queued resource behind. */
static void review(struct emulator *emu, void *subject)
{
	struct queued *queued = subject;
	struct slice *slice = &queued->slice;
	unsigned running = slice_count(slice, VM_RUNNING);

	if (slice->wanted->len) {
		try_to_fill(emu, queued);
	} else if (slice->closing) {
		if (slice_count(slice, VM_TERMINATED) < slice->hosts->len)
			return;
		resource_delete(emu, queued->node);
		if (doc_is(slice->resource.doc, "state.state", "SUSPENDING"))
			set_state(queued, "SUSPENDED");
	} else if (running == slice->hosts->len) {
		set_state(queued, "ACTIVE");
		doc_set_text(queued->node->doc, "state", "READY");
		doc_set_text(queued->node->doc, "health", "HEALTHY");
	} else if (running + slice_count(slice, VM_STAGING) < slice->hosts->len) {
		close_node(emu, queued, "SUSPENDING");
		doc_set_text(slice->resource.doc, "state.stateInitiator", "SERVICE");
	}
}

static struct reservation *find_reservation(struct call *call)
{
	const char *name = doc_text(call->body, "reservationName");
	g_auto(GStrv) parts = g_strsplit(name ? name : "", "/", -1);

	if (g_strv_length(parts) != 6 || strcmp(parts[2], "locations") != 0 ||
	    zone_find(parts[3]) != call->zone) {
		refuse_field(call, "reservationName",
			     "Must be projects/OWNER/locations/ZONE/reservations/NAME.");
		return NULL;
	}

	g_autofree char *value = g_strjoin("/", parts[0], parts[1], parts[4], parts[5], NULL);
	struct reservation *reservation = reservation_by_affinity(call->emu, call->zone, value);
	if (!reservation)
		refuse(call, REFUSE_NOT_FOUND, "The reservation '%s' was not found", name);
	return reservation;
}

static bool node_id_is_free(struct call *call, const char *id)
{
	g_autofree char *prefix = g_strconcat(call->scope, "/", NULL);
	g_autoptr(GPtrArray) others = resources_under(call->emu, KIND_QUEUED, prefix);

	if (!is_resource_name(id))
		return refuse_field(call, "tpu.nodeSpec.nodeId", "Must be a resource name.");
	for (unsigned i = 0; i < others->len; i++) {
		const struct resource *node = ((const struct queued *)others->pdata[i])->node;

		if (!node->deleted && !strcmp(node->name, id))
			return refuse(call, REFUSE_EXISTS, "The node '%s' already exists", id);
	}
	return true;
}

static bool check_request(struct call *call, json_object *spec)
{
	if (doc_length(call->body, "tpu.nodeSpec") != 1)
		return refuse_field(call, "tpu.nodeSpec", "Exactly one is emulated.");
	if (!doc_is(call->body, "provisioningModel", "RESERVATION_BOUND") ||
	    doc_true(call->body, "guaranteed.reserved"))
		return refuse_field(call, "provisioningModel",
				    "Calendar mode needs RESERVATION_BOUND, and nothing else.");
	if (zone_find(link_leaf(doc_text(spec, "parent"))) != call->zone)
		return refuse_field(call, "tpu.nodeSpec.parent", "Must be the request's location.");
	if (!doc_text(spec, "node.runtimeVersion"))
		return refuse_field(call, "tpu.nodeSpec.node.runtimeVersion", "Must be given.");
	return node_id_is_free(call, doc_text(spec, "nodeId"));
}

/* Returns the number of hosts, or 0 if the call was refused. */
static int read_blueprint(struct call *call, json_object *node, struct blueprint *blueprint)
{
	int chips = 0;
	const struct tpu_family *family = tpu_node_type(doc_text(node, "acceleratorType"), &chips);

	*blueprint =
		(struct blueprint){ .zone = call->zone, .reservation = find_reservation(call) };
	if (!blueprint->reservation)
		return 0;
	if (!family || family != blueprint->reservation->shape.tpu)
		return refuse_field(call, "tpu.nodeSpec.node.acceleratorType",
				    "Must be a slice of the reservation's TPUs.");
	blueprint->draw = family->dimensions == 2 && chips <= 8 ? chips : 4;
	blueprint->quota[METRIC_ADDRESSES] = doc_true(node, "networkConfig.enableExternalIps");
	return chips / blueprint->draw;
}

static json_object *host_properties(json_object *node)
{
	json_object *properties = json_object_new_object();

	doc_pick(properties, node, "labels", NULL);
	doc_append_object(properties, "networkInterfaces");
	doc_set_text(properties, "scheduling.provisioningModel", "RESERVATION_BOUND");
	doc_set_text(properties, "scheduling.instanceTerminationAction", "DELETE");
	return properties;
}

static void describe(struct call *call, struct queued *queued, json_object *node)
{
	struct emulator *emu = call->emu;
	json_object *doc = queued->slice.resource.doc;

	doc_setf(doc, "name", "projects/%s/%s", emu->project, queued->slice.resource.path);
	doc_set(doc, "createTime", instant_utc(emu->now_ms));
	doc_pick(doc, call->body, "tpu", "provisioningModel", "reservationName", NULL);
	set_state(queued, "ACCEPTED");

	doc_merge(queued->node->doc, node);
	doc_setf(queued->node->doc, "name", "projects/%s/%s", emu->project, queued->node->path);
	doc_set_int64(queued->node->doc, "id", invent_id(emu) >> 1);
	doc_set_text(queued->node->doc, "queuedResource", doc_text(doc, "name"));
}

void queued_create(struct call *call)
{
	const char *name = call_parameter(call, "queuedResourceId");
	json_object *spec = doc_get(call->body, "tpu.nodeSpec.0"), *node = doc_get(spec, "node");
	const char *node_id = doc_text(spec, "nodeId");
	struct blueprint blueprint;

	if (!call_may_name(call, KIND_QUEUED, name) || !check_request(call, spec))
		return;

	int hosts = read_blueprint(call, node, &blueprint);
	if (!hosts)
		return;

	struct queued *queued =
		slice_new(call, sizeof(*queued), name, host_properties(node), review);
	queued->slice.connected = true;
	queued->blueprint = blueprint;
	queued->blueprint.properties = queued->slice.properties;
	queued->node =
		resource_new(call->emu, sizeof(*queued->node), KIND_TPU_NODE, call->scope, node_id);
	for (int i = 0; i < hosts; i++)
		g_ptr_array_add(queued->slice.wanted, g_strdup_printf("%s-w-%d", node_id, i));
	describe(call, queued, node);

	json_object *outcome =
		operation_reply(call, "create", &queued->slice.resource, review)->outcome;
	doc_set(outcome, "response", doc_copy(queued->slice.resource.doc));
	doc_set_text(outcome, "response.@type", TYPE_ROOT "cloud.tpu.v2alpha1.QueuedResource");
}

void queued_delete(struct call *call)
{
	struct queued *queued = call_target(call);

	if (!queued)
		return;
	if (queued->slice.hosts->len && !queued->slice.closing && !call_is_set(call, "force")) {
		refuse(call, REFUSE_IN_USE, "The queued resource has a node: use force.");
		return;
	}
	close_node(call->emu, queued, "DELETING");
	doc_set_text(
		operation_reply(call, "delete", &queued->slice.resource, resource_delete)->outcome,
		"response.@type", TYPE_ROOT "protobuf.Empty");
}
