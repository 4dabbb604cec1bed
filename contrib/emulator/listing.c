/* SPDX-License-Identifier: GPL-3.0-or-later */
#include "listing.h"
#include "filter.h"

#include <string.h>

enum {
	MAX_PAGE = 500
};

static int by_path(const void *a, const void *b)
{
	return strcmp((*(struct resource *const *)a)->path, (*(struct resource *const *)b)->path);
}

static int newest_first(const void *a, const void *b)
{
	return (int)(*(struct resource *const *)b)->serial -
	       (int)(*(struct resource *const *)a)->serial;
}

struct paging {
	GCompareFunc order;
	guint64 size;
	const struct resource *after;
};

/* A token is the serial of the last item sent, so it outlives changes to the collection. */
static bool read_paging(struct call *call, struct paging *paging)
{
	const GPtrArray *resources = call->emu->resources;
	const char *order = call_parameter(call, "orderBy");
	const char *size = call_parameter(call, call->tpu_api ? "pageSize" : "maxResults");
	const char *token = call_parameter(call, "pageToken");
	guint64 limit = call->emu->switches[SWITCH_PAGE_SIZE], serial = 0;

	if (!g_strcmp0(order, "creationTimestamp desc"))
		paging->order = newest_first;
	else if (order && strcmp(order, "name") != 0)
		return refuse_field(call, "orderBy", "Unsupported order.");
	if (size && !g_ascii_string_to_unsigned(size, 10, 0, MAX_PAGE, &paging->size, NULL))
		return refuse_field(call, "maxResults", "Must be between 0 and 500.");
	paging->size = MIN(paging->size ? paging->size : MAX_PAGE, MAX(limit, 1));
	if (!token)
		return true;
	if (!g_ascii_string_to_unsigned(token, 16, 0, G_MAXUINT, &serial, NULL) ||
	    serial >= resources->len)
		return refuse_field(call, "pageToken", "The token is not valid.");
	paging->after = resources->pdata[serial];
	return true;
}

GPtrArray *listing_page(struct call *call, GPtrArray *all)
{
	const char *text = call_parameter(call, "filter");
	struct paging paging = { .order = by_path };

	if (!read_paging(call, &paging))
		return NULL;

	struct filter *filter = filter_parse(text ? text : "");
	if (!filter) {
		refuse_field(call, "filter", "Invalid list filter expression.");
		return NULL;
	}

	GPtrArray *page = g_ptr_array_new();
	call->reply = json_object_new_object();
	if (paging.order != by_path)
		g_ptr_array_sort(all, paging.order);
	for (unsigned i = 0; i < all->len; i++) {
		struct resource *item = all->pdata[i];

		if ((paging.after && paging.order(&item, &paging.after) <= 0) ||
		    !filter_matches(filter, item->doc))
			continue;
		if (page->len == paging.size) {
			item = page->pdata[page->len - 1];
			doc_setf(call->reply, "nextPageToken", "%012x", item->serial);
			break;
		}
		g_ptr_array_add(page, item);
	}
	filter_destroy(filter);
	return page;
}

static void describe(struct call *call, const char *kind)
{
	const char *collection = kinds[call->kind].collection;

	doc_setf(call->reply, "kind", "compute#%s", kind);
	doc_setf(call->reply, "id", "projects/%s/%s/%s", call->emu->project, call->scope,
		 collection);
	doc_setf(call->reply, "selfLink", "%s/%s/%s", call->emu->link, call->scope, collection);
}

/* A list that should cover a zone out of reach fails, unless the caller settles for less. */
static bool may_omit(struct call *call, const struct zone *zone)
{
	return call_is_set(call, "returnPartialSuccess") ||
	       refuse(call, REFUSE_UNAVAILABLE, "The zone '%s' is unreachable.", zone->name);
}

static void warn(json_object *doc, const char *code, const char *message, const char *scope)
{
	doc_set_text(doc, "warning.code", code);
	doc_set_text(doc, "warning.message", message);
	doc_set_text(doc, "warning.data.0.key", "scope");
	doc_set_text(doc, "warning.data.0.value", scope);
}

void resource_list(struct call *call)
{
	bool unreachable = call->zone && call->zone == switch_unreachable_zone(call->emu);
	g_autofree char *prefix = g_strconcat(call->scope, "/", NULL);
	g_autoptr(GPtrArray) all =
		unreachable ? g_ptr_array_new() : resources_under(call->emu, call->kind, prefix);
	g_autoptr(GPtrArray) page = listing_page(call, all);

	if (!page || (unreachable && !may_omit(call, call->zone)))
		return;
	for (unsigned i = 0; i < page->len; i++)
		doc_append(call->reply, call->tpu_api ? kinds[call->kind].collection : "items",
			   json_object_get(((struct resource *)page->pdata[i])->doc));
	if (call->tpu_api)
		return;
	describe(call, kinds[call->kind].list);
	if (unreachable)
		warn(call->reply, "UNREACHABLE", "The scope is unreachable.", call->scope);
	if (unreachable && call->kind == KIND_FUTURE)
		doc_append(call->reply, "unreachables", json_object_new_string(call->scope));
}

static bool lies_in(const struct resource *resource, const struct zone *zone)
{
	const char *rest = resource->path + strlen("zones/");

	return zone && g_str_has_prefix(rest, zone->name) && rest[strlen(zone->name)] == '/';
}

static void add_scope(struct call *call, const GPtrArray *page, const struct zone *zone)
{
	g_autofree char *path = g_strconcat("items.zones/", zone->name, NULL);
	const char *scope = strchr(path, '.') + 1;
	json_object *entry = json_object_new_object();

	doc_set(call->reply, path, entry);
	for (unsigned i = 0; i < page->len; i++) {
		const struct resource *item = page->pdata[i];

		if (lies_in(item, zone))
			doc_append(entry, kinds[call->kind].collection, json_object_get(item->doc));
	}
	if (zone == switch_unreachable_zone(call->emu)) {
		warn(entry, "UNREACHABLE", "The scope is unreachable.", scope);
		doc_append(call->reply, "unreachables", json_object_new_string(scope));
	} else if (!json_object_object_length(entry)) {
		warn(entry, "NO_RESULTS_ON_PAGE", "The scope has no results on this page.", scope);
	}
}

void resource_aggregated_list(struct call *call)
{
	const struct zone *unreachable = switch_unreachable_zone(call->emu);
	g_autoptr(GPtrArray) all = resources_under(call->emu, call->kind, "zones/");

	for (unsigned i = all->len; unreachable && i--;)
		if (lies_in(all->pdata[i], unreachable))
			g_ptr_array_remove_index(all, i);

	g_autoptr(GPtrArray) page = listing_page(call, all);
	if (!page || (unreachable && !may_omit(call, unreachable)))
		return;
	describe(call, kinds[call->kind].aggregated_list);
	for (int i = 0; i < ZONE_COUNT; i++)
		add_scope(call, page, &zones[i]);
}
