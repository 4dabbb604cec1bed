/* SPDX-License-Identifier: GPL-3.0-or-later */
/* instances.insert and instances.bulkInsert. */
#include "operation.h"
#include "template.h"
#include "vm.h"

#include <string.h>

enum {
	MAX_BULK_VMS = 5000,
	MAX_BULK_INSERTS = 10
};

/* Whether the call's refusal of well-formed VMs arrives in an operation, not as an HTTP error. */
static bool fails_by_operation(const struct call *call)
{
	switch ((enum vm_refusal_route)call->emu->switches[SWITCH_VM_REFUSAL]) {
	case VM_REFUSAL_HTTP:
		return false;
	case VM_REFUSAL_OPERATION:
		return call->refusal != REFUSE_INVALID;
	case VM_REFUSAL_MIXED:
		break;
	}
	return call->refusal == REFUSE_CONDITION;
}

static bool check_machine_form(struct call *call, json_object *properties, bool as_link)
{
	const char *type = doc_text(properties, "machineType");

	return !type || (strchr(type, '/') != NULL) == as_link ||
	       refuse_field(call, "machineType",
			    as_link ? "Must be a URL." : "Must be a bare name.");
}

void instance_insert(struct call *call)
{
	const char *name = doc_text(call->body, "name");
	g_autoptr(json_object) properties =
		template_expand(call, call_parameter(call, "sourceInstanceTemplate"), call->body);
	struct blueprint blueprint;

	if (!properties || !check_machine_form(call, call->body, true) ||
	    !blueprint_read(call, properties, &blueprint))
		return;
	if (call_may_name(call, KIND_INSTANCE, name) && blueprint_fits(call, &blueprint, 1))
		operation_reply(call, "insert", &vm_create(call->emu, &blueprint, name)->resource,
				NULL);
	else if (fails_by_operation(call))
		operation_reply_failure(call, "insert", name);
}

struct bulk {
	struct blueprint blueprint;
	GPtrArray *names;
	int64_t count, min_count;
	char group[24];
};

/* The run of '#' that ends a pattern counts up from the first free name. */
static void name_by_pattern(struct call *call, struct bulk *bulk, const char *pattern)
{
	int stem = (int)strcspn(pattern, "#"), digits = (int)strspn(pattern + stem, "#");

	for (int number = 1; digits && bulk->names->len < bulk->count; number++) {
		g_autofree char *name = g_strdup_printf("%.*s%0*d%s", stem, pattern, digits, number,
							pattern + stem + digits);

		if (!resource_find(call->emu, KIND_INSTANCE, call->scope, name))
			g_ptr_array_add(bulk->names, g_steal_pointer(&name));
	}
}

static bool name_by_keys(struct call *call, struct bulk *bulk, json_object *named)
{
	json_object_object_foreach(named, name, own) {
		if (!json_object_is_type(own, json_type_object) ||
		    json_object_object_length(own) >
			    !!doc_get(own, "name") + !!doc_get(own, "hostname"))
			return refuse_field(call, "perInstanceProperties",
					    "Only the hostname can differ between VMs.");
		g_ptr_array_add(bulk->names, g_strdup(name));
	}
	return true;
}

static bool read_names(struct call *call, struct bulk *bulk)
{
	json_object *named = doc_object(call->body, "perInstanceProperties");
	const char *pattern = doc_text(call->body, "namePattern");

	bulk->count = doc_count(call->body, "count", named ? json_object_object_length(named) : 0);
	bulk->min_count = doc_count(call->body, "minCount", bulk->count);
	if (bulk->count < 1 || bulk->count > MAX_BULK_VMS)
		return refuse_field(call, "count", "Must be between 1 and 5000.");
	if (bulk->min_count < 1 || bulk->min_count > bulk->count)
		return refuse_field(call, "minCount", "Must be between 1 and count.");
	if (named && !name_by_keys(call, bulk, named))
		return false;
	if (!named && pattern)
		name_by_pattern(call, bulk, pattern);
	return bulk->names->len == bulk->count ||
	       refuse_field(call, "count", "Must equal the number of names.");
}

static bool may_start(struct call *call, const struct bulk *bulk)
{
	for (unsigned i = 0; i < bulk->names->len; i++)
		if (!call_may_name(call, KIND_INSTANCE, bulk->names->pdata[i]))
			return false;
	return blueprint_fits(call, &bulk->blueprint, bulk->min_count);
}

static bool within_fault(struct call *call, int64_t count, int64_t allowed)
{
	return count <= allowed ||
	       refuse(call, REFUSE_NO_CAPACITY, "The zone '%s' does not have enough resources.",
		      call->zone->name);
}

/* Each VM has an operation of its own in the group, which alone tells why it failed. */
static bool create_one(struct call *call, const struct bulk *bulk, unsigned index, int64_t allowed)
{
	const char *name = bulk->names->pdata[index];
	g_autofree char *path = g_strconcat(call->scope, "/instances/", name, NULL);
	bool fits =
		within_fault(call, index + 1, allowed) && blueprint_fits(call, &bulk->blueprint, 1);

	if (fits) {
		struct vm *vm = vm_create(call->emu, &bulk->blueprint, name);
		json_object *own = doc_get(doc_get(call->body, "perInstanceProperties"), name);

		doc_pick(vm->resource.doc, own, "hostname", NULL);
	}

	struct operation *child = operation_start(call, "insert", path);
	doc_set_text(child->resource.doc, "operationGroupId", bulk->group);
	if (!fits)
		operation_fail(call, child);
	return fits;
}

static void set_progress(json_object *doc, const char *scope, const char *status, int64_t target,
			 int64_t created, int64_t failed)
{
	g_autofree char *path =
		g_strconcat("instancesBulkInsertOperationMetadata.perLocationStatus.", scope, NULL);
	json_object *progress = json_object_new_object();

	doc_set_text(progress, "status", status);
	doc_set_number(progress, "targetVmCount", target);
	doc_set_number(progress, "createdVmCount", created);
	doc_set_number(progress, "failedToCreateVmCount", failed);
	doc_set_number(progress, "deletedVmCount", 0);
	doc_set(doc, path, progress);
}

static void finish_bulk(struct emulator *emu, void *subject G_GNUC_UNUSED)
{
	emu->bulk_inserts--;
}

static void run_bulk(struct call *call, struct bulk *bulk)
{
	struct emulator *emu = call->emu;
	int64_t allowed = emu->faults.bulk_limit, created = 0;
	bool starts = may_start(call, bulk);

	if (!starts && !fails_by_operation(call))
		return;
	if (starts) {
		emu->faults.bulk_limit = NEVER;
		starts = within_fault(call, bulk->min_count, allowed);
	}
	g_snprintf(bulk->group, sizeof(bulk->group), "%016" PRIx64, invent_id(emu));
	for (unsigned i = 0; starts && i < bulk->names->len; i++)
		created += create_one(call, bulk, i, allowed);

	struct operation *operation = operation_start(call, "bulkInsert", call->scope);
	doc_set_text(operation->resource.doc, "operationGroupId", bulk->group);
	set_progress(operation->resource.doc, call->scope, "CREATING", bulk->count, 0, 0);
	set_progress(operation->outcome, call->scope, "DONE", bulk->count, created,
		     bulk->count - created);
	if (!starts)
		operation_fail(call, operation);
	operation->on_done = finish_bulk;
	emu->bulk_inserts++;
	operation_answer(call, operation);
}

void instance_bulk_insert(struct call *call)
{
	json_object *overrides = doc_object(call->body, "instanceProperties");
	g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);
	struct bulk bulk = { .names = names };

	if (call->emu->bulk_inserts >= MAX_BULK_INSERTS) {
		refuse(call, REFUSE_RATE, "Too many bulk operations are running at once.");
		return;
	}

	g_autoptr(json_object) properties =
		template_expand(call, doc_text(call->body, "sourceInstanceTemplate"), overrides);
	if (properties && read_names(call, &bulk) && check_machine_form(call, overrides, false) &&
	    blueprint_read(call, properties, &bulk.blueprint))
		run_bulk(call, &bulk);
}
