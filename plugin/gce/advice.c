// SPDX-License-Identifier: GPL-3.0-or-later
/* advice.calendarMode: where and when there is capacity. It holds nothing for us. */
#include "gce/client.h"

#define SPEC "futureResourcesSpecs.spec"
#define ROUNDS_MOST 16 /* more than any region has zones */

static void set_target(json_object *target, const struct machine *machine, int nodes)
{
	if (machine->kind != MACHINE_TPU) {
		jpath_set_text(target, "specificSkuResources.machineType", machine->type);
		jpath_set_text(target, "specificSkuResources.instanceCount", word("%d", nodes).s);
		return;
	}
	jpath_set_text(target, "aggregateResources.vmFamily", machine->family);
	jpath_set_text(target, "aggregateResources.acceleratorCount",
		       word("%d", nodes * machine->accelerators).s);
	if (machine->workload)
		jpath_set_text(target, "aggregateResources.workloadType", machine->workload);
}

static json_object *question(const struct gce_wish *wish)
{
	json_object *body = json_object_new_object();
	json_object *spec = jpath_set(body, SPEC, json_object_new_object());
	json_object *range = jpath_set(spec, "timeRangeSpec", json_object_new_object());
	struct word length = word("%llds", (long long)wish->length);

	jpath_set_text(spec, "deploymentType", "DENSE");
	set_target(jpath_set(spec, "targetResources", json_object_new_object()), wish->machine,
		   wish->nodes);
	jpath_set_text(range, "startTimeNotEarlierThan", time_rfc3339(wish->earliest).s);
	jpath_set_text(range, "startTimeNotLaterThan", time_rfc3339(wish->latest).s);
	/* Given a range, Google prefers the longest window to the earliest. */
	jpath_set_text(range, "minDuration", length.s);
	jpath_set_text(range, "maxDuration", length.s);
	return body;
}

/* Zones that are not listed are allowed, so ours can be chosen only by denying the others. */
static void deny(json_object *body, const char *location)
{
	jpath_set_text(body, word(SPEC ".locationPolicy.locations.%s.preference", location).s,
		       "DENY");
}

static void deny_others(json_object *body, json_object *advice, const char *zones)
{
	json_object *others = jpath_get(advice, "otherLocations");

	deny(body, jpath_text(advice, "location"));
	if (!json_object_is_type(others, json_type_object))
		return;
	json_object_object_foreach(others, location, verdict) {
		(void)verdict;
		if (zone_is_valid(link_name(location)) && !list_has(zones, link_name(location)))
			deny(body, location);
	}
}

static enum gce_result explain_refusal(json_object *advice, const char *zones, struct text *why)
{
	fail(why, "Google has no such capacity");
	FOR_EACH_ITEM(zone, zones) {
		json_object *verdict =
			jpath_get(advice, word("otherLocations.zones/%s", zone.word.s).s);
		const char *status = jpath_text(verdict, "status");

		text_add(why, "; %s: %s", zone.word.s, *status ? shown(status).s : "no offer");
		if (!jpath_is(verdict, "details", ""))
			text_add(why, " (%.300s)", jpath_text(verdict, "details"));
	}
	make_printable(why->s);
	return GCE_NO_CAPACITY;
}

static enum gce_result read_offer(json_object *advice, struct gce_offer *offer, struct text *why)
{
	COPY(offer->zone, link_name(jpath_text(advice, "location")));
	offer->start = jpath_time(advice, "startTime");
	offer->end = jpath_time(advice, "endTime");
	if (offer->start && offer->end > offer->start)
		return GCE_OK;
	*offer = (struct gce_offer){ 0 };
	return gce_unreadable(why, "an offer with a start and an end");
}

static enum gce_result ask(struct gce *gce, const char *url, const struct gce_wish *wish,
			   struct gce_offer *offer, struct text *why)
{
	g_autoptr(json_object) body = question(wish);

	for (int round = 0; round < ROUNDS_MOST; round++) {
		struct call call = { .method = "POST", .url = url, .body = jpath_print(body) };
		g_autoptr(json_object) reply = NULL;
		enum gce_result result = gce_call(gce, &call, &reply, why);
		json_object *advice =
			jpath_get(reply, "recommendations.0.recommendationsPerSpec.spec");
		const char *zone = link_name(jpath_text(advice, "location"));

		if (result != GCE_OK)
			return result;
		if (!json_object_is_type(advice, json_type_object))
			return gce_unreadable(why, "a recommendation");
		if (!jpath_get(advice, "location"))
			return explain_refusal(advice, wish->zones, why);
		if (!zone_is_valid(zone))
			return gce_unreadable(why, "an offer in a zone");
		if (list_has(wish->zones, zone))
			return read_offer(advice, offer, why);
		deny_others(body, advice, wish->zones);
	}
	return gce_unreadable(why, "no offer in a zone that was denied");
}

enum gce_result gce_advise(struct gce *gce, const struct gce_wish *wish, struct gce_offer *offer,
			   struct text *why)
{
	g_autofree char *url = NULL;
	const char *zones = wish->zones;
	struct word first = { 0 };

	list_next(&zones, &first);
	*offer = (struct gce_offer){ 0 };
	if (wish->machine->no_advice) {
		COPY(offer->zone, first.s);
		offer->start = wish->earliest;
		offer->end = wish->earliest + wish->length;
		return GCE_OK;
	}
	url = COMPUTE_URL(gce, "%s/regions/%s/advice/calendarMode", gce->config->project,
			  zone_region(first.s).s);
	return ask(gce, url, wish, offer, why);
}
