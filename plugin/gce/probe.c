// SPDX-License-Identifier: GPL-3.0-or-later
#include "gce/probe.h"

#include "core/booking.h"
#include "core/task.h"
#include "gce/kinds.h"

struct probe {
	struct gce *gce;
	gce_trial_report *report;
	void *argument;
};

static void tell(const struct probe *probe, const char *subject, enum gce_result result,
		 const char *detail)
{
	probe->report(&(struct gce_trial){ subject, result, detail }, probe->argument);
}

static void tell_outcome(const struct probe *probe, const char *subject, enum gce_result result,
			 const struct text *why)
{
	tell(probe, subject, result, result == GCE_OK ? "" : why->s);
}

/* A copy of a pool's settings, since a reload may come between any two calls. */
struct site {
	const struct machine *machine;
	struct pool pool;
};

static GArray *list_sites(const struct config *config)
{
	GArray *sites = g_array_new(false, false, sizeof(struct site));

	FOR_EACH(pool, config->pools, config->pool_count) {
		struct site site = { machine_find(config->partitions[pool->partition].machine),
				     *pool };

		g_array_append_val(sites, site);
	}
	return sites;
}

static enum gce_result try_advice(struct gce *gce, const struct site *site, struct text *why)
{
	const struct machine *machine = site->machine;
	time_t now = clock_now();
	struct gce_wish wish = {
		.machine = machine,
		.nodes = machine->least_nodes,
		.earliest = round_up(now + machine_lead(machine) + HOUR, HOUR),
		.latest = now + machine_horizon(machine) - DAY,
		.length = WINDOW_SHORTEST,
		.zones = site->pool.zone,
	};
	struct gce_offer offer;
	enum gce_result result = gce_advise(gce, &wish, &offer, why);

	if (result == GCE_OK)
		fail(why, "the smallest request could start at %s", time_rfc3339(offer.start).s);
	return ok_if(GCE_NO_CAPACITY, result);
}

enum need {
	ALWAYS,
	FOR_INSTANCES,
	FOR_SLICES,
	FOR_QUEUED
};

/* In a path, ZONE and REGION are the pool's, and NAME is one that nothing has. */
static const struct permission {
	const char *name, *role;
	enum need need;
	const char *method, *path;
} permissions[] = {
#define BUYER "roles/compute.futureReservationAdmin"
#define RUNNER "roles/compute.instanceAdmin.v1"
	{ "compute.futureReservations.get", BUYER, ALWAYS, "GET",
	  "zones/ZONE/futureReservations/NAME" },
	{ "compute.futureReservations.list", BUYER, ALWAYS, "GET",
	  "zones/ZONE/futureReservations?maxResults=1" },
	{ "compute.futureReservations.cancel", BUYER, ALWAYS, "POST",
	  "zones/ZONE/futureReservations/NAME/cancel" },
	{ "compute.futureReservations.delete", BUYER, ALWAYS, "DELETE",
	  "zones/ZONE/futureReservations/NAME" },
	{ "compute.zoneOperations.get", RUNNER, ALWAYS, "GET", "zones/ZONE/operations/NAME" },
	{ "compute.reservations.get", RUNNER, ALWAYS, "GET", "zones/ZONE/reservations/NAME" },
	{ "compute.instances.list", RUNNER, FOR_INSTANCES, "GET",
	  "zones/ZONE/instances?maxResults=1" },
	{ "compute.instances.delete", RUNNER, FOR_INSTANCES, "DELETE",
	  "zones/ZONE/instances/NAME" },
	{ "compute.instanceGroupManagers.get", RUNNER, FOR_SLICES, "GET",
	  "zones/ZONE/instanceGroupManagers/NAME" },
	{ "compute.instanceGroupManagers.delete", RUNNER, FOR_SLICES, "DELETE",
	  "zones/ZONE/instanceGroupManagers/NAME" },
	{ "compute.resourcePolicies.get", RUNNER, FOR_SLICES, "GET",
	  "regions/REGION/resourcePolicies/NAME" },
	{ "compute.regionOperations.get", RUNNER, FOR_SLICES, "GET",
	  "regions/REGION/operations/NAME" },
	{ "compute.globalOperations.get", RUNNER, FOR_SLICES, "GET", "global/operations/NAME" },
	{ "compute.resourcePolicies.delete", RUNNER, FOR_SLICES, "DELETE",
	  "regions/REGION/resourcePolicies/NAME" },
	{ "compute.instanceTemplates.delete", RUNNER, FOR_SLICES, "DELETE",
	  "global/instanceTemplates/NAME" },
	{ "tpu.nodes.get", "roles/tpu.admin", FOR_QUEUED, "GET",
	  "locations/ZONE/queuedResources/NAME" },
	{ "tpu.nodes.delete", "roles/tpu.admin", FOR_QUEUED, "DELETE",
	  "locations/ZONE/queuedResources/NAME" },
};

static bool needs(const struct machine *machine, enum need need)
{
	switch (need) {
	case FOR_INSTANCES:
		return !machine->queued;
	case FOR_SLICES:
		return !machine->queued && machine_is_slice(machine, machine->most_nodes);
	case FOR_QUEUED:
		return machine->queued;
	case ALWAYS:
		break;
	}
	return true;
}

static char *trial_url(const struct gce *gce, const struct permission *permission, const char *zone)
{
	const struct config *config = gce->config;
	g_autofree char *project =
		url_format(permission->need == FOR_QUEUED ? config->tpu_endpoint : config->endpoint,
			   "/projects/%s", config->project);
	struct word region = zone_region(zone), name = booking_cloud_name(random_id());
	g_auto(GStrv) parts = g_strsplit(permission->path, "/", 0);
	GString *url = g_string_new(project);

	for (char **part = parts; *part; part++)
		g_string_append_printf(url, "/%s",
				       same(*part, "ZONE")     ? zone
				       : same(*part, "REGION") ? region.s
				       : same(*part, "NAME")   ? name.s
							       : *part);
	return g_string_free(url, false);
}

static enum gce_result name_role(enum gce_result result, const struct gce *gce, const char *role,
				 struct text *why)
{
	if (result == GCE_DENIED)
		text_add(why, "; grant %s on project %s", role, gce->config->project);
	return result;
}

struct attempt {
	struct gce *gce;
	const struct permission *permission;
	const char *zone; /* NULL if no site needs the permission */
	bool is_running;
	enum gce_result result;
	struct text why;
};

/* Google checks the permission before it looks for the resource. */
static void try_permission(void *argument)
{
	struct attempt *attempt = argument;
	const struct permission *permission = attempt->permission;
	g_autofree char *url = trial_url(attempt->gce, permission, attempt->zone);
	struct call call = { .method = permission->method, .url = url };
	enum gce_result result = gce_call(attempt->gce, &call, NULL, &attempt->why);

	/* A list is not found only if the project or the zone is not. */
	if (!g_str_has_suffix(permission->name, ".list"))
		result = ok_if(GCE_ABSENT, result);
	attempt->result = name_role(result, attempt->gce, permission->role, &attempt->why);
	attempt->is_running = false;
	task_notify();
}

/* All at once, since sbatch may be waiting. */
static void try_permissions(const struct probe *probe, const struct site *sites, int count)
{
	g_autofree struct attempt *attempts = g_new0(struct attempt, COUNT_OF(permissions));

	FOR_EACH(permission, permissions, COUNT_OF(permissions)) {
		struct attempt *attempt = &attempts[permission - permissions];

		FOR_EACH(site, sites, count)
			if (!attempt->zone && needs(site->machine, permission->need))
				*attempt = (struct attempt){ probe->gce, permission,
							     site->pool.zone, .is_running = true };
		if (attempt->zone)
			task_start(try_permission, attempt);
	}
	FOR_EACH(attempt, attempts, COUNT_OF(permissions)) {
		while (attempt->is_running)
			task_wait(clock_ms() + 1000);
		if (attempt->zone)
			tell_outcome(probe, attempt->permission->name, attempt->result,
				     &attempt->why);
	}
}

static bool try_credentials(const struct probe *probe)
{
	struct text source = { 0 }, why = { 0 };
	struct token token;

	if (!gce_check_credentials(probe->gce->config, &source)) {
		tell(probe, "credentials", GCE_REFUSED, source.s);
		return false;
	}
	if (!token_get(probe->gce, &token, &why)) {
		tell(probe, "credentials", GCE_BUSY, why.s);
		return false;
	}
	tell(probe, "credentials", GCE_OK, source.s);
	return true;
}

void gce_probe_permissions(struct gce *gce, gce_trial_report *report, void *argument)
{
	const struct probe probe = { gce, report, argument };
	g_autoptr(GArray) sites = list_sites(gce->config);
	struct text why = { 0 };

	if (!try_credentials(&probe))
		return;
	FOR_EACH(site, (struct site *)sites->data, sites->len) {
		if (site->machine->no_advice)
			continue;
		tell_outcome(&probe, "compute.advice.calendarMode",
			     name_role(try_advice(gce, site, &why), gce, BUYER, &why), &why);
		break;
	}
	try_permissions(&probe, (struct site *)sites->data, (int)sites->len);
}

void gce_probe_pool(struct gce *gce, const struct machine *machine, const struct pool *pool,
		    gce_trial_report *report, void *argument)
{
	try_permissions(&(struct probe){ gce, report, argument }, &(struct site){ machine, *pool },
			1);
}

static void try_site(const struct probe *probe, const struct site *site)
{
	const struct fleet nobody = { .booking = random_id(),
				      .machine = site->machine,
				      .zone = site->pool.zone };
	struct word place = word("%s in %s", site->machine->type, site->pool.zone);
	g_autoptr(GArray) vms = g_array_new(false, false, sizeof(struct vm));
	struct text why = { 0 };

	if (!site->machine->no_advice) {
		enum gce_result result = try_advice(probe->gce, site, &why);

		tell(probe, word("advice on %s", place.s).s, result, why.s);
	}
	tell_outcome(probe, word("listing VMs of %s", place.s).s,
		     fleet_list(probe->gce, &nobody, vms, &why), &why);
}

static const struct machine *machine_of(const struct gce_request *request, const GArray *sites)
{
	FOR_EACH(site, (struct site *)sites->data, sites->len)
		if (same(site->machine->family, request->machine))
			return site->machine;
	return machine_find(request->machine);
}

static enum gce_result try_request(struct gce *gce, const struct gce_request *listed,
				   const struct machine *machine, struct text *why)
{
	struct word project = word("%s", gce->config->project);
	struct gce_request *request;
	enum gce_result result =
		gce_request_get(gce, project.s, listed->zone, listed->name, &request, why);
	int nodes;

	if (result != GCE_OK)
		return result;
	if (request->status == PROCUREMENT_UNSPECIFIED)
		result =
			gce_unreadable(why, word("a known status, not %s", request->status_name).s);
	else if (!*request->machine || !request->count)
		result = gce_unreadable(why, "a machine type and a count");
	else if (machine && *request->reservation)
		result = gce_reservation_usable(gce, project.s, request->zone, request->reservation,
						machine, &nodes, why);
	gce_request_free(request);
	return result;
}

/* The copy's two allocated strings are not ours, and are not used. */
static void remember(const struct gce_request *request, void *requests)
{
	if (request->is_calendar && request->status != PROCUREMENT_DRAFTING)
		g_array_append_vals(requests, request, 1);
}

void gce_probe_calls(struct gce *gce, gce_trial_report *report, void *argument)
{
	const struct probe probe = { gce, report, argument };
	g_autoptr(GArray) requests = g_array_new(false, false, sizeof(struct gce_request));
	g_autoptr(GArray) sites = list_sites(gce->config);
	struct text why = { 0 };

	FOR_EACH(site, (struct site *)sites->data, sites->len)
		try_site(&probe, site);
	tell_outcome(&probe, "listing requests", gce_request_list(gce, remember, requests, &why),
		     &why);
	FOR_EACH(request, (struct gce_request *)requests->data, requests->len) {
		enum gce_result result =
			try_request(gce, request, machine_of(request, sites), &why);

		/* A reservation exists only from approval to the end. */
		tell_outcome(&probe, word("request %s in %s", request->name, request->zone).s,
			     ok_if(GCE_ABSENT, result), &why);
	}
}
