/* SPDX-License-Identifier: GPL-3.0-or-later */
#include "route.h"
#include "future.h"
#include "listing.h"
#include "places.h"
#include "slice.h"
#include "template.h"

#include <string.h>

static const struct route compute_routes[] = {
	{ "GET ", "projects.get", KIND_NONE, project_get, NULL },
	{ "GET regions/*", "regions.get", KIND_NONE, region_get, NULL },
	{ "GET zones/*", "zones.get", KIND_NONE, zone_get, NULL },
	{ "GET zones/*/machineTypes/*", "machineTypes.get", KIND_NONE, machine_type_get, NULL },
	{ "GET global/images/*", "images.get", KIND_NONE, image_get, NULL },
	{ "GET zones/*/autoscalers", "autoscalers.list", KIND_NONE, autoscaler_list, NULL },
	{ "POST regions/*/advice/calendarMode", "advice.calendarMode", KIND_NONE,
	  advice_calendar_mode, NULL },

	{ "POST zones/*/futureReservations", "futureReservations.insert", KIND_FUTURE,
	  future_insert, "futureReservations.create reservations.create" },
	{ "GET zones/*/futureReservations/*", "futureReservations.get", KIND_FUTURE, resource_get,
	  NULL },
	{ "GET zones/*/futureReservations", "futureReservations.list", KIND_FUTURE, resource_list,
	  NULL },
	{ "GET aggregated/futureReservations", "futureReservations.aggregatedList", KIND_FUTURE,
	  resource_aggregated_list, "futureReservations.list" },
	{ "POST zones/*/futureReservations/*/cancel", "futureReservations.cancel", KIND_FUTURE,
	  future_cancel, NULL },
	{ "DELETE zones/*/futureReservations/*", "futureReservations.delete", KIND_FUTURE,
	  future_delete, NULL },

	{ "GET zones/*/reservations/*", "reservations.get", KIND_RESERVATION, resource_get, NULL },
	{ "GET zones/*/reservations", "reservations.list", KIND_RESERVATION, resource_list, NULL },
	{ "GET aggregated/reservations", "reservations.aggregatedList", KIND_RESERVATION,
	  resource_aggregated_list, "reservations.list" },

	{ "POST zones/*/instances", "instances.insert", KIND_INSTANCE, instance_insert,
	  "instances.create" },
	{ "POST zones/*/instances/bulkInsert", "instances.bulkInsert", KIND_INSTANCE,
	  instance_bulk_insert, "instances.create" },
	{ "GET zones/*/instances/*", "instances.get", KIND_INSTANCE, resource_get, NULL },
	{ "GET zones/*/instances", "instances.list", KIND_INSTANCE, resource_list, NULL },
	{ "GET aggregated/instances", "instances.aggregatedList", KIND_INSTANCE,
	  resource_aggregated_list, "instances.list" },
	{ "POST zones/*/instances/*/stop", "instances.stop", KIND_INSTANCE, instance_stop, NULL },
	{ "DELETE zones/*/instances/*", "instances.delete", KIND_INSTANCE, instance_delete, NULL },

	{ "POST global/instanceTemplates", "instanceTemplates.insert", KIND_TEMPLATE,
	  template_insert, "instanceTemplates.create" },
	{ "GET global/instanceTemplates/*", "instanceTemplates.get", KIND_TEMPLATE, resource_get,
	  NULL },
	{ "GET global/instanceTemplates", "instanceTemplates.list", KIND_TEMPLATE, resource_list,
	  NULL },
	{ "DELETE global/instanceTemplates/*", "instanceTemplates.delete", KIND_TEMPLATE,
	  unused_resource_delete, NULL },
	{ "POST regions/*/instanceTemplates", "regionInstanceTemplates.insert", KIND_TEMPLATE,
	  template_insert, "instanceTemplates.create" },
	{ "GET regions/*/instanceTemplates/*", "regionInstanceTemplates.get", KIND_TEMPLATE,
	  resource_get, "instanceTemplates.get" },
	{ "GET regions/*/instanceTemplates", "regionInstanceTemplates.list", KIND_TEMPLATE,
	  resource_list, "instanceTemplates.list" },
	{ "DELETE regions/*/instanceTemplates/*", "regionInstanceTemplates.delete", KIND_TEMPLATE,
	  unused_resource_delete, "instanceTemplates.delete" },

	{ "POST regions/*/resourcePolicies", "resourcePolicies.insert", KIND_POLICY, policy_insert,
	  "resourcePolicies.create" },
	{ "GET regions/*/resourcePolicies/*", "resourcePolicies.get", KIND_POLICY, resource_get,
	  NULL },
	{ "GET regions/*/resourcePolicies", "resourcePolicies.list", KIND_POLICY, resource_list,
	  NULL },
	{ "DELETE regions/*/resourcePolicies/*", "resourcePolicies.delete", KIND_POLICY,
	  unused_resource_delete, NULL },

	{ "POST zones/*/instanceGroupManagers", "instanceGroupManagers.insert", KIND_GROUP,
	  group_insert, "instanceGroupManagers.create" },
	{ "GET zones/*/instanceGroupManagers/*", "instanceGroupManagers.get", KIND_GROUP,
	  resource_get, NULL },
	{ "GET zones/*/instanceGroupManagers", "instanceGroupManagers.list", KIND_GROUP,
	  resource_list, NULL },
	{ "GET aggregated/instanceGroupManagers", "instanceGroupManagers.aggregatedList",
	  KIND_GROUP, resource_aggregated_list, "instanceGroupManagers.list" },
	{ "POST zones/*/instanceGroupManagers/*/createInstances",
	  "instanceGroupManagers.createInstances", KIND_GROUP, group_create_instances,
	  "instanceGroupManagers.update" },
	{ "POST zones/*/instanceGroupManagers/*/listManagedInstances",
	  "instanceGroupManagers.listManagedInstances", KIND_GROUP, group_list_instances,
	  "instanceGroupManagers.get" },
	{ "DELETE zones/*/instanceGroupManagers/*", "instanceGroupManagers.delete", KIND_GROUP,
	  group_delete, NULL },

	{ "GET zones/*/operations/*", "zoneOperations.get", KIND_OPERATION, resource_get, NULL },
	{ "GET zones/*/operations", "zoneOperations.list", KIND_OPERATION, resource_list, NULL },
	{ "POST zones/*/operations/*/wait", "zoneOperations.wait", KIND_OPERATION, resource_get,
	  "zoneOperations.get" },
	{ "GET regions/*/operations/*", "regionOperations.get", KIND_OPERATION, resource_get,
	  NULL },
	{ "GET regions/*/operations", "regionOperations.list", KIND_OPERATION, resource_list,
	  NULL },
	{ "POST regions/*/operations/*/wait", "regionOperations.wait", KIND_OPERATION, resource_get,
	  "regionOperations.get" },
	{ "GET global/operations/*", "globalOperations.get", KIND_OPERATION, resource_get, NULL },
	{ "GET global/operations", "globalOperations.list", KIND_OPERATION, resource_list, NULL },
	{ "POST global/operations/*/wait", "globalOperations.wait", KIND_OPERATION, resource_get,
	  "globalOperations.get" },
	{ 0 },
};

static const struct route tpu_routes[] = {
	{ "POST locations/*/queuedResources", "queuedResources.create", KIND_QUEUED, queued_create,
	  "nodes.create" },
	{ "GET locations/*/queuedResources/*", "queuedResources.get", KIND_QUEUED, resource_get,
	  "nodes.get" },
	{ "GET locations/*/queuedResources", "queuedResources.list", KIND_QUEUED, resource_list,
	  "nodes.list" },
	{ "DELETE locations/*/queuedResources/*", "queuedResources.delete", KIND_QUEUED,
	  queued_delete, "nodes.delete" },
	{ "GET locations/*/nodes/*", "nodes.get", KIND_TPU_NODE, resource_get, NULL },
	{ "GET locations/*/nodes", "nodes.list", KIND_TPU_NODE, resource_list, NULL },
	{ "GET locations/*/operations/*", "operations.get", KIND_TPU_OPERATION, resource_get,
	  NULL },
	{ 0 },
};

static bool matches(const char *pattern, const char *http_method, char **segments)
{
	size_t length = strlen(http_method);

	if (strncmp(pattern, http_method, length) != 0 || pattern[length] != ' ')
		return false;
	for (pattern += length + 1; *pattern && *segments; segments++) {
		length = strcspn(pattern, "/");
		if (*pattern == '*'
			    ? !**segments
			    : strncmp(pattern, *segments, length) != 0 || (*segments)[length])
			return false;
		pattern += length + (pattern[length] == '/');
	}
	return !*pattern && !*segments;
}

const struct route *route_find(bool tpu_api, const char *http_method, char **segments)
{
	const struct route *route = tpu_api ? tpu_routes : compute_routes;

	while (route->pattern && !matches(route->pattern, http_method, segments))
		route++;
	return route->pattern ? route : NULL;
}
