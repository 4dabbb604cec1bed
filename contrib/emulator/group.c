/* SPDX-License-Identifier: GPL-3.0-or-later */
/* Managed instance groups in bulk mode, and the workload policies that make TPU slices of them. */
#include "operation.h"
#include "slice.h"
#include "template.h"

enum {
	MAX_GROUP_SIZE = 1000
};

struct group {
	struct slice slice;
	int64_t slice_size; /* the hosts that its topology takes; 0 without one */
};

void policy_insert(struct call *call)
{
	const char *name = doc_text(call->body, "name");

	if (!call_may_name(call, KIND_POLICY, name) ||
	    !call_allows(call, call->body, "workloadPolicy.type", "HIGH_THROUGHPUT",
			 "HIGH_AVAILABILITY", NULL))
		return;
	if (doc_get(call->body, "workloadPolicy.acceleratorTopology") &&
	    !doc_is(call->body, "workloadPolicy.type", "HIGH_THROUGHPUT")) {
		refuse_field(call, "workloadPolicy.type", "A topology needs HIGH_THROUGHPUT.");
		return;
	}

	struct resource *policy =
		resource_create(call->emu, sizeof(*policy), KIND_POLICY, call->scope, name);
	doc_pick(policy->doc, call->body, "description", "workloadPolicy", "groupPlacementPolicy",
		 NULL);
	doc_set_text(policy->doc, "status", "READY");
	operation_reply(call, "insert", policy, NULL);
}

static bool names_are_free(struct call *call, const GPtrArray *names)
{
	for (unsigned i = 0; i < names->len; i++) {
		unsigned first;

		if (!call_may_name(call, KIND_INSTANCE, names->pdata[i]))
			return false;
		g_ptr_array_find_with_equal_func((GPtrArray *)names, names->pdata[i], g_str_equal,
						 &first);
		if (first != i)
			return refuse_field(call, "instances", "A name is given twice.");
	}
	return true;
}

/* A group does not fail for want of capacity: it says why it waits, and waits. */
static void try_to_fill(struct emulator *emu, struct slice *slice)
{
	g_autofree char *scope = g_strconcat("zones/", slice->zone->name, NULL);
	struct call attempt = {
		.emu = emu, .scope = scope, .zone = slice->zone, .region = slice->zone->region
	};
	g_autoptr(json_object) failure = json_object_new_object();
	json_object *status = doc_get(slice->resource.doc, "status.bulkInstanceOperation");
	struct blueprint blueprint;

	json_object_object_del(status, "lastProgressCheck");
	if (names_are_free(&attempt, slice->wanted) &&
	    blueprint_read(&attempt, slice->properties, &blueprint) &&
	    slice_fill(&attempt, slice, &blueprint))
		return;
	refusal_to_operation(&attempt, failure);
	doc_set(status, "lastProgressCheck.error", json_object_get(doc_get(failure, "error")));
	doc_set(status, "lastProgressCheck.timestamp", instant_utc(emu->now_ms));
	g_free(attempt.message);
	slice_wait(emu, slice);
}

static void describe_progress(struct slice *slice)
{
	json_object *doc = slice->resource.doc;
	unsigned size = slice->wanted->len + slice->hosts->len;
	unsigned creating = slice->wanted->len + slice_count(slice, VM_STAGING);
	unsigned deleting = slice->closing ? slice->hosts->len : 0;

	doc_set_number(doc, "targetSize", size - deleting);
	doc_set_number(doc, "currentActions.creating", creating);
	doc_set_number(doc, "currentActions.deleting", deleting);
	doc_set_number(doc, "currentActions.none", size - creating - deleting);
	doc_set_bool(doc, "status.isStable", !creating && !deleting);
	doc_set_bool(doc, "status.bulkInstanceOperation.inProgress", creating);
}

/* Nothing is repaired: a stopped host stays so, and a deleted one leaves the group. */
static void review(struct emulator *emu, void *subject)
{
	struct slice *slice = subject;

	for (unsigned i = slice->hosts->len; i--;)
		if (((struct resource *)slice->hosts->pdata[i])->deleted)
			g_ptr_array_remove_index(slice->hosts, i);
	if (slice->wanted->len)
		try_to_fill(emu, slice);
	describe_progress(slice);
}

static bool read_topology(struct call *call, const struct resource *policy,
			  const struct machine *machine, int64_t *slice_size)
{
	const char *topology =
		policy ? doc_text(policy->doc, "workloadPolicy.acceleratorTopology") : NULL;
	int chips = machine->tpu ? tpu_topology_chips(machine->tpu, topology) : 0;

	*slice_size = chips ? chips / machine->accelerators : 0;
	if (!topology)
		return true;
	if (*slice_size < 2 || machine->accelerators != 4)
		return refuse_field(call, "resourcePolicies.workloadPolicy",
				    "The machine type has no multi-host slice of this topology.");
	if (!doc_is(call->body, "targetSizePolicy.mode", "BULK"))
		return refuse_field(call, "targetSizePolicy.mode", "A slice needs BULK.");
	if (!doc_is(call->body, "instanceLifecyclePolicy.defaultActionOnFailure", "DO_NOTHING"))
		return refuse_field(call, "instanceLifecyclePolicy", "A slice needs DO_NOTHING.");
	return true;
}

static bool check_size(struct call *call, int64_t size, int64_t slice_size)
{
	if (size < 0 || size > MAX_GROUP_SIZE)
		return refuse_field(call, "targetSize", "Must be between 0 and 1000.");
	return !size || !slice_size || size == slice_size ||
	       refuse(call, REFUSE_INVALID, "The topology takes exactly %" PRId64 " VMs.",
		      slice_size);
}

static bool find_policy(struct call *call, const struct resource **policy)
{
	const char *link = doc_text(call->body, "resourcePolicies.workloadPolicy");

	*policy = resource_by_link(call->emu, KIND_POLICY, link);
	if (!link ||
	    (*policy && region_find(link_leaf(doc_text((*policy)->doc, "region"))) == call->region))
		return true;
	return refuse(call, REFUSE_NOT_FOUND, "The resource '%s' was not found in region %s.", link,
		      call->region->name);
}

static void describe(struct call *call, struct slice *slice, const struct resource *policy)
{
	const struct resource *template = resource_by_link(
		call->emu, KIND_TEMPLATE, doc_text(call->body, "instanceTemplate"));
	json_object *doc = slice->resource.doc;

	resource_describe(call->emu, &slice->resource);
	doc_set_text(doc, "baseInstanceName", slice->resource.name);
	doc_pick(doc, call->body, "description", "baseInstanceName", "targetSizePolicy",
		 "instanceLifecyclePolicy", NULL);
	doc_set_text(doc, "instanceTemplate", doc_text(template->doc, "selfLink"));
	doc_setf(doc, "instanceGroup", "%s/instanceGroups/%s", doc_text(doc, "zone"),
		 slice->resource.name);
	doc_set_text(doc, "listManagedInstancesResults", "PAGELESS");
	if (policy)
		doc_set_text(doc, "resourcePolicies.workloadPolicy",
			     doc_text(policy->doc, "selfLink"));

	json_object *item = doc_append_object(slice->properties, "metadata.items");
	doc_set_text(item, "key", "created-by");
	doc_setf(item, "value", "projects/" PROJECT_NUMBER "/%s", slice->resource.path);
}

static json_object *read_template(struct call *call, struct blueprint *blueprint)
{
	const char *link = doc_text(call->body, "instanceTemplate");
	g_autoptr(json_object) properties = template_expand(call, link ? link : "", NULL);

	return properties && blueprint_read(call, properties, blueprint)
		       ? g_steal_pointer(&properties)
		       : NULL;
}

void group_insert(struct call *call)
{
	const char *name = doc_text(call->body, "name");
	int64_t size = doc_count(call->body, "targetSize", -1), slice_size;
	const struct resource *policy;
	struct blueprint blueprint;
	g_autoptr(json_object) properties = read_template(call, &blueprint);

	if (!properties || !call_may_name(call, KIND_GROUP, name) || !find_policy(call, &policy) ||
	    !read_topology(call, policy, blueprint.machine, &slice_size) ||
	    !check_size(call, size, slice_size))
		return;

	struct group *group =
		slice_new(call, sizeof(*group), name, g_steal_pointer(&properties), review);
	struct slice *slice = &group->slice;
	group->slice_size = slice_size;
	slice->connected = slice_size;
	describe(call, slice, policy);

	const char *base = doc_text(slice->resource.doc, "baseInstanceName");
	unsigned first = invent_id(call->emu) % 0xf000;
	for (unsigned i = 0; i < size; i++)
		g_ptr_array_add(slice->wanted,
				g_strdup_printf("%.58s-%04x", base ? base : name, first + i));
	describe_progress(slice);
	operation_reply(call, "compute.instanceGroupManagers.insert", &slice->resource, review);
}

void group_create_instances(struct call *call)
{
	struct group *group = call_target(call);
	g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);
	size_t count = doc_length(call->body, "instances");

	if (!group || !check_size(call, count ? (int64_t)count : -1, group->slice_size))
		return;

	struct slice *slice = &group->slice;
	if (slice->closing || slice->wanted->len || slice->hosts->len) {
		refuse(call, REFUSE_INVALID, "A group in bulk mode takes VMs only while empty.");
		return;
	}
	for (size_t i = 0; i < count; i++)
		g_ptr_array_add(names,
				g_strdup(doc_text(doc_item(call->body, "instances", i), "name")));
	if (!names_are_free(call, names))
		return;
	g_ptr_array_unref(slice->wanted);
	slice->wanted = g_steal_pointer(&names);
	describe_progress(slice);
	operation_reply(call, "compute.instanceGroupManagers.createInstances", &slice->resource,
			review);
}

static json_object *add_managed(struct call *call, const char *name, const char *action)
{
	json_object *managed = doc_append_object(call->reply, "managedInstances");

	doc_set_text(managed, "name", name);
	doc_setf(managed, "instance", "%s/%s/instances/%s", call->emu->link, call->scope, name);
	doc_set_text(managed, "currentAction", action);
	return managed;
}

void group_list_instances(struct call *call)
{
	const struct slice *slice = call_target(call);

	if (!slice)
		return;

	json_object *errors = doc_get(slice->resource.doc,
				      "status.bulkInstanceOperation.lastProgressCheck.error");
	call->reply = json_object_new_object();
	for (unsigned i = 0; i < slice->wanted->len; i++)
		doc_set(add_managed(call, slice->wanted->pdata[i], "CREATING"),
			"lastAttempt.errors", json_object_get(errors));
	for (unsigned i = 0; i < slice->hosts->len; i++) {
		const struct vm *vm = slice->hosts->pdata[i];
		const char *action = vm->state == VM_STAGING ? "CREATING" : "NONE";
		json_object *managed =
			add_managed(call, vm->resource.name, vm->doomed ? "DELETING" : action);

		doc_pick(managed, vm->resource.doc, "id", NULL);
		doc_set_text(managed, "instanceStatus", doc_text(vm->resource.doc, "status"));
	}
}

void group_delete(struct call *call)
{
	struct slice *slice = call_target(call);

	if (!slice)
		return;
	slice_close(call->emu, slice);
	describe_progress(slice);
	operation_reply(call, "compute.instanceGroupManagers.delete", &slice->resource,
			resource_delete);
}
