/* SPDX-License-Identifier: GPL-3.0-or-later */
/* advice.calendarMode: where and when a shape could be had. It holds nothing. */
#include "shape.h"

struct question {
	json_object *spec;
	struct shape shape;
	int64_t earliest_ms, latest_ms; /* of the start */
	int64_t length_ms;
	const char *unmet; /* why no zone can answer it */
};

static bool read_shape(struct call *call, struct question *question)
{
	json_object *vms = doc_object(question->spec, "targetResources.specificSkuResources");
	json_object *chips = doc_object(question->spec, "targetResources.aggregateResources");
	struct shape *shape = &question->shape;

	if (!vms == !chips)
		return refuse_field(call, "targetResources", "Exactly one kind must be given.");
	if (vms)
		return shape_of_vms(call, shape, doc_text(vms, "machineType"),
				    doc_count(vms, "instanceCount", 0));
	if (!shape_of_chips(call, shape, chips, doc_count(chips, "acceleratorCount", 0)))
		return false;
	return shape->tpu->has_advice ||
	       refuse_field(call, "vmFamily", "There is no advice for this family.");
}

static int64_t optional_instant(json_object *range, const char *field, int64_t absent)
{
	return doc_get(range, field) ? instant_parse(doc_text(range, field)) : absent;
}

static bool read_range(struct call *call, struct question *question)
{
	json_object *range = doc_object(question->spec, "timeRangeSpec");
	const struct terms *terms = shape_terms(&question->shape);
	int64_t earliest = optional_instant(range, "startTimeNotEarlierThan", 0);
	int64_t latest = optional_instant(range, "startTimeNotLaterThan", NEVER);
	int64_t shortest = seconds_parse(doc_text(range, "minDuration"));
	int64_t longest = seconds_parse(doc_text(range, "maxDuration"));
	int64_t now = call->emu->now_ms;

	if (doc_get(range, "endTimeNotEarlierThan") || doc_get(range, "endTimeNotLaterThan"))
		return refuse(call, REFUSE_INVALID,
			      "Invalid JSON payload received. Unknown name in 'timeRangeSpec'.");
	if (earliest < 0 || latest < earliest || shortest < 0 || longest < shortest)
		return refuse_field(call, "timeRangeSpec", "The range is malformed or empty.");

	/* An offer at the very edge of the lead time would be stale before anyone could take it. */
	if (earliest < now + terms->lead_ms)
		earliest = round_up(now + terms->lead_ms + MINUTE, MINUTE);
	question->earliest_ms = earliest;
	question->latest_ms = MIN(latest, now + terms->horizon_ms);
	question->length_ms = MIN(longest, MAX_LENGTH_MS);
	if (question->earliest_ms > question->latest_ms)
		question->unmet = "The start is too soon or too far ahead.";
	if (shortest > MAX_LENGTH_MS || longest < MIN_LENGTH_MS)
		question->unmet = "The duration must be between 24 hours and 90 days.";
	return true;
}

static void recommend(struct emulator *emu, json_object *answer, const char *location,
		      int64_t start_ms, int64_t length_ms)
{
	doc_setf(answer, "recommendationId", "%016" PRIx64, invent_id(emu));
	doc_set_text(answer, "recommendationType", "FUTURE_RESERVATION");
	doc_set_text(answer, "location", location);
	doc_set(answer, "startTime", instant_utc(start_ms));
	doc_set(answer, "endTime", instant_utc(start_ms + length_ms));
}

static json_object *other_location(const struct question *question, int64_t start_ms)
{
	json_object *other = json_object_new_object();

	if (question->unmet) {
		doc_set_text(other, "status", "CONDITIONS_NOT_MET");
		doc_set_text(other, "details", question->unmet);
	} else if (start_ms > question->latest_ms) {
		doc_set_text(other, "status", "NO_CAPACITY");
		doc_set_text(other, "details", "The zone has no capacity in the range requested.");
	} else {
		doc_set_text(other, "status", "RECOMMENDED");
	}
	return other;
}

/* The earliest start wins, and among equals the first zone. */
static json_object *answer_to(struct call *call, const struct question *question)
{
	json_object *policy = doc_get(question->spec, "locationPolicy.locations");
	json_object *answer = json_object_new_object(), *others = json_object_new_object();
	g_autofree char *winner = NULL;
	int64_t best_ms = NEVER;

	for (const struct zone *zone = zones; zone < zones + ZONE_COUNT; zone++) {
		g_autofree char *location = g_strconcat("zones/", zone->name, NULL);

		if (zone->region != call->region ||
		    doc_is(doc_get(policy, location), "preference", "DENY"))
			continue;

		int64_t start_ms = question->unmet
					   ? NEVER
					   : capacity_from(call->emu, zone, question->earliest_ms);
		doc_set(others, location, other_location(question, start_ms));
		if (start_ms <= question->latest_ms && start_ms < best_ms) {
			best_ms = start_ms;
			g_free(winner);
			winner = g_steal_pointer(&location);
		}
	}
	if (winner) {
		recommend(call->emu, answer, winner, best_ms, question->length_ms);
		json_object_object_del(others, winner);
	}
	doc_set(answer, "otherLocations", others);
	return answer;
}

static bool check_policy(struct call *call, json_object *locations)
{
	if (!locations)
		return true;
	json_object_object_foreach(locations, location, entry) {
		if (!g_str_has_prefix(location, "zones/"))
			return refuse_field(call, "locationPolicy", "Keys must be zones/ZONE.");
		if (!call_allows(call, entry, "preference", "ALLOW", "DENY", NULL))
			return false;
	}
	return true;
}

void advice_calendar_mode(struct call *call)
{
	json_object *specs = doc_object(call->body, "futureResourcesSpecs");

	if (!specs || json_object_object_length(specs) != 1) {
		refuse_field(call, "futureResourcesSpecs", "Exactly one entry must be given.");
		return;
	}
	json_object_object_foreach(specs, key, spec) {
		struct question question = { .spec = spec };

		if (!read_shape(call, &question) || !read_range(call, &question) ||
		    !call_allows(call, spec, "deploymentType", "DENSE", NULL) ||
		    !check_policy(call, doc_object(spec, "locationPolicy.locations")))
			return;

		json_object *answers = json_object_new_object();
		json_object_object_add(answers, key, answer_to(call, &question));
		call->reply = json_object_new_object();
		doc_set(call->reply, "recommendations.0.recommendationsPerSpec", answers);
	}
}
