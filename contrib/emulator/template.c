/* SPDX-License-Identifier: GPL-3.0-or-later */
#include "template.h"
#include "operation.h"

static bool check_properties(struct call *call, json_object *properties)
{
	if (!find_machine(doc_text(properties, "machineType")))
		return refuse_field(call, "properties.machineType",
				    "Must be the bare name of a machine type.");
	if (!doc_length(properties, "disks") || !doc_length(properties, "networkInterfaces"))
		return refuse_field(call, "properties", "Needs disks and networkInterfaces.");
	return true;
}

/* Google takes a 64-bit integer as a number too, but never returns one so. */
static void quote_disk_sizes(json_object *doc)
{
	for (size_t i = 0; i < doc_length(doc, "properties.disks"); i++) {
		json_object *disk = doc_item(doc, "properties.disks", i);
		int64_t size = doc_count(disk, "initializeParams.diskSizeGb", -1);

		if (size >= 0)
			doc_set_int64(disk, "initializeParams.diskSizeGb", size);
	}
}

void template_insert(struct call *call)
{
	const char *name = doc_text(call->body, "name");

	if (!call_may_name(call, KIND_TEMPLATE, name) ||
	    !check_properties(call, doc_object(call->body, "properties")))
		return;

	struct resource *template =
		resource_create(call->emu, sizeof(*template), KIND_TEMPLATE, call->scope, name);
	doc_pick(template->doc, call->body, "description", "properties", NULL);
	doc_set_text(template->doc, "properties.metadata.kind", "compute#metadata");
	quote_disk_sizes(template->doc);
	operation_reply(call, "insert", template, NULL);
}

void unused_resource_delete(struct call *call)
{
	struct resource *target = call_target(call);
	g_autoptr(GPtrArray) groups = resources_under(call->emu, KIND_GROUP, "");

	if (!target)
		return;

	const char *link = doc_text(target->doc, "selfLink");
	for (unsigned i = 0; i < groups->len; i++) {
		const struct resource *group = groups->pdata[i];

		if (doc_is(group->doc, "instanceTemplate", link) ||
		    doc_is(group->doc, "resourcePolicies.workloadPolicy", link)) {
			refuse(call, REFUSE_IN_USE, "The resource '%s' is being used by '%s'",
			       target->path, group->path);
			return;
		}
	}
	operation_reply(call, "delete", target, resource_delete);
}

json_object *template_expand(struct call *call, const char *link, json_object *overrides)
{
	const struct resource *template = resource_by_link(call->emu, KIND_TEMPLATE, link);
	const char *region = template ? link_leaf(doc_text(template->doc, "region")) : NULL;

	if (link && !template) {
		refuse(call, REFUSE_NOT_FOUND, "The resource '%s' was not found", link);
		return NULL;
	}
	if (region && region_find(region) != call->region) {
		refuse_field(call, "sourceInstanceTemplate", "The template is of another region.");
		return NULL;
	}

	json_object *properties = template ? doc_copy(doc_get(template->doc, "properties"))
					   : json_object_new_object();
	doc_merge(properties, overrides);
	return properties;
}
