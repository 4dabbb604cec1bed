/* SPDX-License-Identifier: GPL-3.0-or-later */
/* What all resources have in common: a path, a collection and a document. */
#include "model.h"

#include <string.h>

const struct kind_names kinds[KIND_COUNT] = {
	[KIND_FUTURE] = { "futureReservations", "futureReservation",
			  "FutureReservationsListResponse",
			  "futureReservationsAggregatedListResponse" },
	[KIND_RESERVATION] = { "reservations", "reservation", "reservationList",
			       "reservationAggregatedList" },
	[KIND_INSTANCE] = { "instances", "instance", "instanceList", "instanceAggregatedList" },
	[KIND_TEMPLATE] = { "instanceTemplates", "instanceTemplate", "instanceTemplateList", NULL },
	[KIND_POLICY] = { "resourcePolicies", "resourcePolicy", "resourcePolicyList", NULL },
	[KIND_GROUP] = { "instanceGroupManagers", "instanceGroupManager",
			 "instanceGroupManagerList", "instanceGroupManagerAggregatedList" },
	[KIND_OPERATION] = { "operations", "operation", "operationList", NULL },
	[KIND_QUEUED] = { .collection = "queuedResources" },
	[KIND_TPU_NODE] = { .collection = "nodes" },
	[KIND_TPU_OPERATION] = { .collection = "operations" },
};

static char *path_of(enum kind kind, const char *scope, const char *name)
{
	return g_strjoin("/", scope, kinds[kind].collection, name, NULL);
}

void *resource_new(struct emulator *emu, size_t size, enum kind kind, const char *scope,
		   const char *name)
{
	struct resource *resource = g_malloc0(size);

	resource->kind = kind;
	resource->serial = emu->resources->len;
	resource->path = path_of(kind, scope, name);
	resource->name = link_leaf(resource->path);
	resource->doc = json_object_new_object();
	resource->created_ms = emu->now_ms;
	g_ptr_array_add(emu->resources, resource);
	return resource;
}

void resource_describe(struct emulator *emu, struct resource *resource)
{
	g_auto(GStrv) parts = g_strsplit(resource->path, "/", 3);
	json_object *doc = resource->doc;

	doc_setf(doc, "kind", "compute#%s", kinds[resource->kind].item);
	doc_setf(doc, "id", "%" PRIu64, invent_id(emu));
	doc_set(doc, resource->kind == KIND_OPERATION ? "insertTime" : "creationTimestamp",
		instant_pacific(emu->now_ms));
	doc_set_text(doc, "name", resource->name);
	if (!strcmp(parts[0], "zones"))
		doc_setf(doc, "zone", "%s/zones/%s", emu->link, parts[1]);
	else if (!strcmp(parts[0], "regions"))
		doc_setf(doc, "region", "%s/regions/%s", emu->link, parts[1]);
	doc_setf(doc, "selfLink", "%s/%s", emu->link, resource->path);
}

void resource_publish(struct emulator *emu, struct resource *resource)
{
	g_tree_replace(emu->collections[resource->kind], resource->path, resource);
}

void *resource_create(struct emulator *emu, size_t size, enum kind kind, const char *scope,
		      const char *name)
{
	struct resource *resource = resource_new(emu, size, kind, scope, name);

	resource_describe(emu, resource);
	resource_publish(emu, resource);
	return resource;
}

void resource_delete(struct emulator *emu, void *subject)
{
	struct resource *resource = subject;

	if (resource->deleted)
		return;
	resource->deleted = true;
	resource->deleted_ms = emu->now_ms;
	if (resource_at(emu, resource->kind, resource->path) == resource)
		g_tree_remove(emu->collections[resource->kind], resource->path);
}

void resource_free(void *subject)
{
	struct resource *resource = subject;

	if (resource->clear)
		resource->clear(resource);
	json_object_put(resource->doc);
	g_free(resource->path);
	g_free(resource);
}

void *resource_at(const struct emulator *emu, enum kind kind, const char *path)
{
	return g_tree_lookup(emu->collections[kind], path);
}

void *resource_find(const struct emulator *emu, enum kind kind, const char *scope, const char *name)
{
	g_autofree char *path = path_of(kind, scope, name);

	return resource_at(emu, kind, path);
}

void *resource_by_link(const struct emulator *emu, enum kind kind, const char *link)
{
	if (!link)
		return NULL;

	const char *projects = strstr(link, "projects/");
	if (!projects)
		return resource_at(emu, kind, link);

	g_auto(GStrv) parts = g_strsplit(projects, "/", 3);
	g_autofree char *project = g_uri_unescape_string(parts[1], NULL);
	return is_our_project(emu, project) && parts[2] ? resource_at(emu, kind, parts[2]) : NULL;
}

struct gathering {
	const char *prefix;
	GPtrArray *found;
};

static gboolean gather(void *path, void *resource, void *context)
{
	struct gathering *gathering = context;
	int order = strncmp(path, gathering->prefix, strlen(gathering->prefix));

	if (!order)
		g_ptr_array_add(gathering->found, resource);
	return order > 0;
}

GPtrArray *resources_under(const struct emulator *emu, enum kind kind, const char *prefix)
{
	struct gathering gathering = { prefix, g_ptr_array_new() };

	g_tree_foreach(emu->collections[kind], gather, &gathering);
	return gathering.found;
}

bool is_our_project(const struct emulator *emu, const char *project)
{
	return !g_strcmp0(project, emu->project) || !g_strcmp0(project, PROJECT_NUMBER);
}

bool is_resource_name(const char *name)
{
	size_t length = name ? strlen(name) : 0;

	return length >= 1 && length <= 63 && g_ascii_islower(name[0]) && name[length - 1] != '-' &&
	       strspn(name, G_CSET_a_2_z G_CSET_DIGITS "-") == length;
}

const char *link_leaf(const char *link)
{
	const char *slash = link ? strrchr(link, '/') : NULL;

	return slash ? slash + 1 : link;
}
