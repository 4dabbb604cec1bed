// SPDX-License-Identifier: GPL-3.0-or-later
/*
 * TPU v5e, which only the TPU API runs: one queued resource with one node, both under the
 * booking's cloud name. Google names the hosts, so each learns its Slurm node from metadata.
 */
#include "gce/kinds.h"

#include "core/booking.h"
#include "core/request.h"
#include "core/task.h"

#define NODES_KEY "slurm-calendar-nodes"
#define LONGEST_PAUSE_MS 30000

static char *url_of(const struct gce *gce, const struct fleet *fleet, const char *collection,
		    const char *suffix)
{
	g_autofree char *url = url_format(gce->config->tpu_endpoint, "/projects/%s/locations/%s/",
					  gce->config->project, fleet->zone);

	return g_strconcat(url, collection, booking_cloud_name(fleet->booking).s, suffix, NULL);
}

static enum gce_result get(struct gce *gce, const struct fleet *fleet, const char *collection,
			   json_object **resource, struct text *why)
{
	g_autofree char *url = url_of(gce, fleet, collection, "");
	enum gce_result result = gce_get(gce, url, resource, why);

	if (result == GCE_OK &&
	    !same(link_name(jpath_text(*resource, "name")), booking_cloud_name(fleet->booking).s))
		return gce_unreadable(why, "the booking's queued resource or its node");
	return result;
}

/* This API's operations differ from Compute Engine's. The resource shows how one went on. */
static enum gce_result begin(struct gce *gce, const struct call *call, struct text *why)
{
	g_autoptr(json_object) operation = NULL;
	enum gce_result result = gce_call(gce, call, &operation, why);

	if (result != GCE_OK)
		return result;
	if (jpath_is(operation, "name", ""))
		return gce_unreadable(why, "an operation");
	if (!jpath_get(operation, "error"))
		return GCE_OK;
	fail(why, "Google's operation failed: ");
	add_remote_text(why, jpath_text(operation, "error.message"), gce->cache.token.value);
	return GCE_REFUSED;
}

static enum vm_state resource_state(json_object *resource)
{
	return vm_state_among(jpath_text(resource, "state.state"),
			      "CREATING,ACCEPTED,WAITING_FOR_RESOURCES,PROVISIONING", "ACTIVE",
			      "FAILED,SUSPENDED");
}

static enum vm_proof prove(json_object *resource, json_object *node, const struct fleet *fleet)
{
	const char *claims[] = { jpath_text(resource, "reservationName"),
				 jpath_text(node, "schedulingConfig.reservationName") };
	const char *models[] = { jpath_text(resource, "provisioningModel"),
				 jpath_text(node, "schedulingConfig.provisioningModel") };

	FOR_EACH(claim, claims, COUNT_OF(claims))
		if (**claim && !link_is_reservation(*claim, fleet->reservation_project, fleet->zone,
						    fleet->reservation))
			return VM_WRONG;
	FOR_EACH(model, models, COUNT_OF(models))
		if (**model && !same(*model, "RESERVATION_BOUND"))
			return VM_WRONG;
	return jpath_is(node, "state", "READY") && (*claims[0] || *claims[1]) ? VM_VERIFIED
									      : VM_UNPROVEN;
}

static void append_hosts(json_object *resource, json_object *node, const struct fleet *fleet,
			 GArray *vms)
{
	json_object *workers = jpath_get(node, "networkEndpoints");
	struct vm vm = {
		.state = resource_state(resource),
		.proof = prove(resource, node, fleet),
		.created = jpath_time(resource, "createTime"),
		.terminates = jpath_time(node, "schedulingConfig.terminationTimestamp"),
	};

	if (vm.state == VM_RUNNING)
		vm.state = vm_state_among(node ? jpath_text(node, "state") : "TERMINATED",
					  "CREATING,STARTING,RESTARTING,REIMAGING", "READY",
					  "STOPPED,PREEMPTED,TERMINATED,REPAIRING,HIDDEN");
	for (int i = 0; i < fleet->count; i++) {
		COPY(vm.node, fleet->nodes[i]);
		vm_set_address(&vm, jpath_text(jpath_element(workers, i), "ipAddress"));
		g_array_append_val(vms, vm);
	}
}

static enum gce_result list(struct gce *gce, const struct fleet *fleet, GArray *vms,
			    struct text *why)
{
	g_autoptr(json_object) resource = NULL;
	g_autoptr(json_object) node = NULL;
	enum gce_result result = get(gce, fleet, "queuedResources/", &resource, why);

	if (result != GCE_OK)
		return ok_if(GCE_ABSENT, result);
	if (resource_state(resource) == VM_RUNNING)
		result = ok_if(GCE_ABSENT, get(gce, fleet, "nodes/", &node, why));
	append_hosts(resource, node, fleet, vms);
	return result;
}

static void borrow(json_object *node, const char *to, json_object *properties, const char *from)
{
	if (jpath_get(properties, from))
		jpath_set(node, to, json_object_get(jpath_get(properties, from)));
}

/* The TPU API takes no template, but a pool may name one for the settings that both have. */
static void borrow_settings(json_object *node, json_object *properties)
{
	json_object *metadata = jpath_set(node, "metadata", json_object_new_object());

	FOR_EACH_JSON(item, properties, "metadata.items")
		json_object_object_add(metadata, jpath_text(item, "key"),
				       json_object_new_string(jpath_text(item, "value")));
	borrow(node, "labels", properties, "labels");
	borrow(node, "tags", properties, "tags.items");
	borrow(node, "networkConfig.network", properties, "networkInterfaces.0.network");
	borrow(node, "networkConfig.subnetwork", properties, "networkInterfaces.0.subnetwork");
	if (jpath_get(properties, "networkInterfaces.0.accessConfigs.0"))
		jpath_set_flag(node, "networkConfig.enableExternalIps", true);
	if (!jpath_is(properties, "serviceAccounts.0.email", "default"))
		borrow(node, "serviceAccount.email", properties, "serviceAccounts.0.email");
	borrow(node, "serviceAccount.scope", properties, "serviceAccounts.0.scopes");
}

static json_object *node_of(const struct fleet *fleet, json_object *properties)
{
	json_object *node = json_object_new_object();
	g_autoptr(GString) names = g_string_new("");

	FOR_EACH(name, fleet->nodes, fleet->count)
		g_string_append_printf(names, "%s%s", names->len ? "," : "", *name);
	borrow_settings(node, properties);
	jpath_set_text(node, "acceleratorType",
		       word("v5litepod-%d", fleet->count * fleet->machine->accelerators).s);
	jpath_set_text(node, "runtimeVersion", fleet->runtime_version);
	jpath_set_text(node, "labels." BOOKING_LABEL, id_text(fleet->booking).s);
	jpath_set_text(node, "metadata." NODES_KEY, names->str);
	return node;
}

static enum gce_result enqueue(struct gce *gce, const struct fleet *fleet, json_object *properties,
			       struct text *why)
{
	g_autofree char *url = url_of(gce, fleet, "queuedResources?queuedResourceId=", "");
	g_autofree char *parent =
		g_strdup_printf("projects/%s/locations/%s", gce->config->project, fleet->zone);
	g_autofree char *reservation =
		g_strdup_printf("projects/%s/locations/%s/reservations/%s",
				fleet->reservation_project, fleet->zone, fleet->reservation);
	g_autoptr(json_object) body = json_object_new_object();
	json_object *spec = jpath_append(body, "tpu.nodeSpec", json_object_new_object());

	jpath_set_text(spec, "parent", parent);
	jpath_set_text(spec, "nodeId", booking_cloud_name(fleet->booking).s);
	jpath_set(spec, "node", node_of(fleet, properties));
	jpath_set_text(body, "reservationName", reservation);
	jpath_set_text(body, "provisioningModel", "RESERVATION_BOUND");
	return begin(gce, &(struct call){ .method = "POST", .url = url, .body = jpath_print(body) },
		     why);
}

/* Only the resource says why its node could not be made. */
static enum gce_result follow(struct gce *gce, const struct fleet *fleet, struct text *why)
{
	time_t deadline = clock_now() + CREATE_PATIENCE;

	for (int pause_ms = 250; clock_now() < deadline;
	     pause_ms = MIN(2 * pause_ms, LONGEST_PAUSE_MS)) {
		g_autoptr(json_object) resource = NULL;

		if (get(gce, fleet, "queuedResources/", &resource, why) != GCE_OK)
			return GCE_UNKNOWN;
		if (resource_state(resource) == VM_RUNNING)
			return GCE_OK;
		if (resource_state(resource) != VM_STARTING) {
			fail(why, "the queued resource is %s ",
			     shown(jpath_text(resource, "state.state")).s);
			add_remote_text(why, jpath_text(resource, "state.failedData.error.message"),
					gce->cache.token.value);
			return GCE_REFUSED;
		}
		task_sleep(pause_ms);
	}
	fail(why, "the queued resource is still waiting for its hosts");
	return GCE_UNKNOWN;
}

static enum gce_result create(struct gce *gce, const struct fleet *fleet, char *const *names,
			      int count, struct text *why)
{
	g_autoptr(json_object) properties = NULL;
	enum gce_result result = GCE_OK;

	(void)names, (void)count;
	if (!same(fleet->template, ""))
		result = template_get(gce, fleet->template, &properties, why);
	if (result == GCE_OK)
		result = ok_if(GCE_EXISTS, enqueue(gce, fleet, properties, why));
	return result == GCE_OK ? follow(gce, fleet, why) : result;
}

static enum gce_result dequeue(struct gce *gce, const struct fleet *fleet, char *const *names,
			       int count, struct text *why)
{
	g_autofree char *url = url_of(gce, fleet, "queuedResources/", "?force=true");

	(void)names, (void)count;
	return ok_if(GCE_ABSENT, begin(gce, &(struct call){ .method = "DELETE", .url = url }, why));
}

static enum gce_result remove_all(struct gce *gce, const struct fleet *fleet, struct text *why)
{
	g_autoptr(json_object) resource = NULL;
	enum gce_result result = get(gce, fleet, "queuedResources/", &resource, why);

	if (result != GCE_OK)
		return ok_if(GCE_ABSENT, result);
	if (!list_has("DELETING,SUSPENDING", jpath_text(resource, "state.state")))
		result = dequeue(gce, fleet, NULL, 0, why);
	if (result != GCE_OK)
		return result;
	fail(why, "the queued resource is being deleted");
	return GCE_BUSY;
}

const struct fleet_kind queued_fleet = { list, create, dequeue, remove_all };
