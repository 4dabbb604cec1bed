// SPDX-License-Identifier: GPL-3.0-or-later
/* Plain VMs: made in bulk from the site's template, and found again by the booking's label. */
#include "gce/kinds.h"

#include "core/request.h"
#include "core/task.h"

#define INSTANCES "%s/zones/%s/instances"
#define BULK_INSERTS_MOST 10 /* Google refuses more */
#define DELETES_AT_ONCE 32

/* An instance's metadata alone can run to hundreds of kilobytes. */
#define LIST_FIELDS \
	"kind,nextPageToken,warning,items(name,status,labels,creationTimestamp," \
	"networkInterfaces(networkIP),reservationAffinity,scheduling(provisioningModel)," \
	"resourceStatus(reservationConsumptionInfo,scheduling))"

static bool is_ours(const char *link, const struct fleet *fleet)
{
	return link_is_reservation(link, fleet->reservation_project, fleet->zone,
				   fleet->reservation);
}

static enum vm_proof prove(json_object *instance, const struct fleet *fleet)
{
	json_object *affinity = jpath_get(instance, "reservationAffinity");
	const char *model = jpath_text(instance, "scheduling.provisioningModel");
	const char *consumed = jpath_text(
		instance, "resourceStatus.reservationConsumptionInfo.consumedReservation");
	bool is_bound = jpath_is(affinity, "consumeReservationType", "SPECIFIC_RESERVATION") &&
			jpath_length(jpath_get(affinity, "values")) == 1 &&
			is_ours(jpath_text(affinity, "values.0"), fleet);

	if ((affinity && !is_bound) || (*consumed && !is_ours(consumed, fleet)) ||
	    (*model && !same(model, "RESERVATION_BOUND")))
		return VM_WRONG;
	if (!jpath_is(instance, "status", "RUNNING"))
		return VM_UNPROVEN;
	return is_bound || *consumed ? VM_VERIFIED : VM_UNPROVEN;
}

static struct vm read_vm(json_object *instance, const struct fleet *fleet)
{
	struct vm vm = {
		.state = vm_state_among(jpath_text(instance, "status"),
					"PENDING,PROVISIONING,STAGING", "RUNNING",
					"STOPPED,TERMINATED,SUSPENDED,REPAIRING"),
		.proof = prove(instance, fleet),
		.created = jpath_time(instance, "creationTimestamp"),
		.terminates =
			jpath_time(instance, "resourceStatus.scheduling.terminationTimestamp"),
	};

	COPY(vm.node, shown(jpath_text(instance, "name")).s);
	vm_set_address(&vm, jpath_text(instance, "networkInterfaces.0.networkIP"));
	return vm;
}

struct listing {
	const struct fleet *fleet;
	json_object *instances;
};

static enum gce_result read_page(json_object *page, void *argument, struct text *why)
{
	struct listing *listing = argument;

	if (!jpath_allows(page, "items", json_type_array) ||
	    list_has("UNREACHABLE,PARTIAL_SUCCESS", jpath_text(page, "warning.code")))
		return gce_unreadable(why, "a whole list of VMs");
	FOR_EACH_JSON(instance, page, "items") {
		if (jpath_is(instance, "name", "") || jpath_is(instance, "status", ""))
			return gce_unreadable(why, "VMs, each with its name and status");
		if (!jpath_is(instance, "labels." BOOKING_LABEL,
			      id_text(listing->fleet->booking).s))
			return gce_unreadable(why, "only VMs with the booking's label");
		json_object_array_add(listing->instances, json_object_get(instance));
	}
	return GCE_OK;
}

static enum gce_result find(struct gce *gce, const struct fleet *fleet, json_object *instances,
			    struct text *why)
{
	g_autofree char *url = COMPUTE_URL(
		gce, INSTANCES "?filter=%s&fields=%s", gce->config->project, fleet->zone,
		word("labels." BOOKING_LABEL "=\"%s\"", id_text(fleet->booking).s).s, LIST_FIELDS);

	return gce_list(gce, url, read_page, &(struct listing){ fleet, instances }, why);
}

enum gce_result instances_list(struct gce *gce, const struct fleet *fleet, GArray *vms,
			       struct text *why)
{
	g_autoptr(json_object) instances = json_object_new_array();
	enum gce_result result = find(gce, fleet, instances, why);

	FOR_EACH_JSON(instance, instances, "") {
		struct vm vm = read_vm(instance, fleet);

		g_array_append_val(vms, vm);
	}
	return result;
}

void instances_bind(json_object *properties, const struct fleet *fleet)
{
	json_object *affinity =
		jpath_set(properties, "reservationAffinity", json_object_new_object());
	g_autofree char *reservation = g_strdup_printf(
		"projects/%s/reservations/%s", fleet->reservation_project, fleet->reservation);

	jpath_set_text(affinity, "consumeReservationType", "SPECIFIC_RESERVATION");
	jpath_set_text(affinity, "key", "compute.googleapis.com/reservation-name");
	jpath_append(affinity, "values", json_object_new_string(reservation));
	jpath_set_text(properties, "scheduling.provisioningModel", "RESERVATION_BOUND");
	jpath_set_text(properties, "scheduling.instanceTerminationAction", "DELETE");
	jpath_set_text(properties, "scheduling.onHostMaintenance", "TERMINATE");
	jpath_set_flag(properties, "scheduling.preemptible", false);
	jpath_set_text(properties, "labels." BOOKING_LABEL, id_text(fleet->booking).s);
}

/* Google merges instanceProperties over the template, which so keeps its labels and metadata. */
static json_object *bulk_body(const struct gce *gce, const struct fleet *fleet, char *const *names,
			      int count)
{
	g_autofree char *template = template_path(gce, fleet->template);
	json_object *body = json_object_new_object();
	json_object *each = jpath_set(body, "perInstanceProperties", json_object_new_object());

	FOR_EACH(name, names, count)
		json_object_object_add(each, *name, json_object_new_object());
	jpath_set_text(body, "count", word("%d", count).s);
	jpath_set_text(body, "minCount", "1");
	jpath_set_text(body, "sourceInstanceTemplate", template);
	instances_bind(jpath_set(body, "instanceProperties", json_object_new_object()), fleet);
	return body;
}

static enum gce_result bulk_insert(struct gce *gce, const struct fleet *fleet, char *const *names,
				   int count, struct text *why)
{
	g_autofree char *url =
		COMPUTE_URL(gce, INSTANCES "/bulkInsert", gce->config->project, fleet->zone);
	g_autoptr(json_object) body = bulk_body(gce, fleet, names, count);
	struct call call = { .method = "POST", .url = url, .body = jpath_print(body) };
	enum gce_result result;

	while (gce->bulk_inserts >= BULK_INSERTS_MOST)
		task_wait(clock_ms() + 1000);
	gce->bulk_inserts++;
	result = gce_operate(gce, &call, CREATE_PATIENCE, why);
	gce->bulk_inserts--;
	task_notify();
	return result;
}

/* One name that is taken fails the whole insert, and must not keep the other nodes idle. */
static enum gce_result create(struct gce *gce, const struct fleet *fleet, char *const *names,
			      int count, struct text *why)
{
	enum gce_result result = bulk_insert(gce, fleet, names, count, why);
	int half = count / 2;
	struct text second;

	if (result != GCE_EXISTS || count == 1)
		return result;
	result = create(gce, fleet, names, half, why);
	if (result == GCE_OK)
		return create(gce, fleet, names + half, count - half, why);
	if (!gce_is_transient(result))
		create(gce, fleet, names + half, count - half, &second);
	return result;
}

/* Compute Engine has no bulk delete, so several tasks share the names. */
struct deletion {
	struct gce *gce;
	char *collection; /* a URL */
	char *const *names;
	int left, workers;
	enum gce_result result; /* of the first that failed */
	struct text *why;
};

static void delete_some(void *argument)
{
	struct deletion *deletion = argument;

	/* A refusal concerns one VM, but trouble in reaching Google concerns all. */
	while (deletion->left && !gce_is_transient(deletion->result)) {
		const char *name = deletion->names[--deletion->left];
		g_autofree char *url = url_format(deletion->collection, "/%s", name);
		struct call call = { .method = "DELETE", .url = url };
		struct text why = { 0 };
		enum gce_result result =
			ok_if(GCE_ABSENT, gce_operate(deletion->gce, &call, 0, &why));

		if (result != GCE_OK && deletion->result == GCE_OK) {
			deletion->result = gce_while(result, &why, "deleting VM %s", name);
			*deletion->why = why;
		}
	}
	deletion->workers--;
	task_notify();
}

static enum gce_result delete_vms(struct gce *gce, const struct fleet *fleet, char *const *names,
				  int count, struct text *why)
{
	g_autofree char *collection =
		COMPUTE_URL(gce, INSTANCES, gce->config->project, fleet->zone);
	int workers = CLAMP(count, 1, DELETES_AT_ONCE);
	struct deletion deletion = { .gce = gce,
				     .collection = collection,
				     .names = names,
				     .left = count,
				     .workers = workers,
				     .why = why };

	for (int i = 1; i < workers; i++)
		task_start(delete_some, &deletion);
	delete_some(&deletion);
	while (deletion.workers)
		task_wait(clock_ms() + 1000);
	return deletion.result;
}

enum gce_result instances_remove(struct gce *gce, const struct fleet *fleet, struct text *why)
{
	g_autoptr(json_object) instances = json_object_new_array();
	g_autoptr(GPtrArray) names = g_ptr_array_new();
	enum gce_result result = find(gce, fleet, instances, why);

	if (result != GCE_OK || !jpath_length(instances))
		return result;
	/* One that is stopping will either vanish or be seen stopped. */
	FOR_EACH_JSON(instance, instances, "")
		if (!jpath_is(instance, "status", "STOPPING"))
			g_ptr_array_add(names, (char *)jpath_text(instance, "name"));
	result = delete_vms(gce, fleet, (char **)names->pdata, names->len, why);
	if (result != GCE_OK)
		return result;
	fail(why, "VMs are being deleted (%zu left)", jpath_length(instances));
	return GCE_BUSY;
}

const struct fleet_kind plain_fleet = { instances_list, create, delete_vms, instances_remove };
