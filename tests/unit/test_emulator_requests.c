/* SPDX-License-Identifier: GPL-3.0-or-later */
/* Advice, and future reservations from their purchase to their end. */
#include "test_emulator.h"

#define ANSWER "recommendations.0.recommendationsPerSpec.mine."
#define ASSURED "specificReservation.assuredCount"

static int advise(const char *spec_patch)
{
	g_autofree char *patch =
		g_strdup_printf("{'futureResourcesSpecs':{'mine':{%s}}}", spec_patch);

	return post("regions/us-central1/advice/calendarMode",
		    "{'futureResourcesSpecs':{'mine':{'targetResources':{'specificSkuResources':"
		    "{'machineType':'a3-ultragpu-8g','instanceCount':'2'}},'timeRangeSpec':{"
		    "'startTimeNotEarlierThan':'2027-01-11T00:00:00Z','minDuration':'86400s',"
		    "'startTimeNotLaterThan':'2027-01-15T00:00:00Z','maxDuration':'172800s'}}}}",
		    patch);
}

static size_t purchases(void)
{
	get("/sim/ledger");
	return doc_length(world.reply, "purchases");
}

TEST(advice_offers_the_longest_block_in_the_first_zone_not_denied)
{
	advise("'locationPolicy':{'locations':{'zones/us-central1-a':{'preference':'DENY'},"
	       "'zones/us-central1-f':{'preference':'ALLOW'}}}");
	assert_field(ANSWER "location", "zones/us-central1-b");
	assert_field(ANSWER "startTime", "2027-01-11T00:00:00Z");
	assert_field(ANSWER "endTime", "2027-01-13T00:00:00Z");
	assert_field(ANSWER "otherLocations.zones/us-central1-f.status", "RECOMMENDED");
}

TEST(advice_respects_the_lead_time)
{
	advise("'timeRangeSpec':{'startTimeNotEarlierThan':'2027-01-01T00:00:00Z'}");
	assert_field(ANSWER "startTime", "2027-01-04T15:01:00Z");
	advise("'timeRangeSpec':{'startTimeNotEarlierThan':'2027-01-01T00:00:00Z',"
	       "'startTimeNotLaterThan':'2027-01-02T00:00:00Z'}");
	assert_field(ANSWER "otherLocations.zones/us-central1-a.status", "CONDITIONS_NOT_MET");
}

TEST(advice_refuses_what_v1_lacks)
{
	assert_int_equal(advise("'timeRangeSpec':{'endTimeNotLaterThan':'2027-02-01T00:00:00Z'}"),
			 400);
	assert_int_equal(advise("'timeRangeSpec':{'minDuration':'999999s'}"), 400);
	assert_int_equal(advise("'targetResources':{'specificSkuResources':null,"
				"'aggregateResources':{'acceleratorCount':'4',"
				"'vmFamily':'VM_FAMILY_CLOUD_TPU_POD_SLICE_TPU7X'}}"),
			 400);
}

TEST(no_capacity_is_a_normal_answer)
{
	fault("no-capacity us-central1-a");
	advise("");
	assert_field(ANSWER "location", "zones/us-central1-b");
	fault("no-capacity");
	assert_int_equal(advise(""), 200);
	assert_field(ANSWER "location", "absent");
	assert_field(ANSWER "otherLocations.zones/us-central1-b.status", "NO_CAPACITY");
}

TEST(late_capacity_keeps_its_date)
{
	fault("no-capacity 1d");
	advise("");
	assert_field(ANSWER "startTime", "2027-01-12T00:00:00Z");
	buy(NULL);
	assert_string_equal(finish(), "ZONE_RESOURCE_POOL_EXHAUSTED");
	buy("{'timeWindow':{'startTime':'2027-01-12T00:00:00Z'}}");
	assert_string_equal(finish(), "");
}

TEST(a_request_goes_through_its_states)
{
	buy(NULL);
	assert_string_equal(finish(), "");
	assert_status("PENDING_APPROVAL");
	assert_int_equal(get(RESERVATION), 404);
	pass(MINUTE);
	assert_status("APPROVED");
	assert_string_equal(field_of(RESERVATION, "specificReservation.count"), "0");
	pass(MINUTE);
	assert_status("PROCURING");
	pass_until(START_MS - 1);
	assert_status("PROVISIONING");
	assert_string_equal(field_of(RESERVATION, ASSURED), "0");
	pass(1);
	assert_status("FULFILLED");
	assert_string_equal(field_of(RESERVATION, ASSURED), "2");
	assert_int_equal(call("DELETE", FUTURE, NULL), 400);
	pass_until(END_MS);
	assert_status("FULFILLED");
	assert_int_equal(get(RESERVATION), 404);
	call("DELETE", FUTURE, NULL);
	assert_string_equal(finish(), "");
	assert_int_equal(get(FUTURE), 404);
	assert_int_equal(purchases(), 1);
}

TEST(the_answer_is_no_echo)
{
	buy("{'specificSkuProperties':{'totalCount':2},'timeWindow':{'endTime':null,"
	    "'startTime':'2027-01-11T08:00:00+08:00','duration':{'seconds':'86400'}}}");
	assert_string_equal(field_of(FUTURE, "timeWindow.endTime"), "2027-01-12T00:00:00Z");
	assert_field("timeWindow.duration", "absent");
	assert_field("autoDeleteAutoCreatedReservations", "absent");
	assert_field("creationTimestamp", "2026-12-31T16:00:00.000-08:00");
	assert_true(doc_is(world.reply, "specificSkuProperties.totalCount", "2"));
}

TEST(bad_requests_buy_nothing)
{
	static const char *const patches[] = {
		"{'name':'Upper'}",
		"{'reservationName':'a23456789012345678901234567890123456789'}",
		"{'planningStatus':'DRAFT'}",
		"{'reservationMode':null}",
		"{'specificReservationRequired':false}",
		"{'autoDeleteAutoCreatedReservations':false}",
		"{'deploymentType':'FLEXIBLE'}",
		"{'labels':{'a':'b'}}",
		"{'specificSkuProperties':{'totalCount':'81'}}",
		"{'specificSkuProperties':{'totalCount':'two'}}",
		"{'specificSkuProperties':{'instanceProperties':{'machineType':'a2-highgpu-1g'}}}",
		"{'timeWindow':{'startTime':'2027-01-04T14:59:59Z'}}",
		"{'timeWindow':{'startTime':'2027-01-11T00:00:00'}}",
		("{'timeWindow':{'startTime':'2027-03-02T00:00:01Z',"
		 "'endTime':'2027-03-04T00:00:00Z'}}"),
		"{'timeWindow':{'endTime':'2027-01-11T23:59:59Z'}}",
		"{'timeWindow':{'endTime':'2027-04-11T00:00:01Z'}}",
		"{'shareSettings':{'shareType':'SPECIFIC_PROJECTS'}}",
		(CHIPS("LITE_POD_SLICE_CT6E", 12)),
		(CHIPS("LITE_POD_SLICE_CT5LP", 8)),
		(CHIPS("POD_SLICE_CT5P", 1)),
	};

	for (size_t i = 0; i < G_N_ELEMENTS(patches); i++)
		if (buy(patches[i]) != 400)
			fail_msg("accepted %s", patches[i]);
	assert_int_equal(buy_as("00000000-0000-0000-0000-000000000000", NULL), 400);
	assert_int_equal(call("POST", ZONE "futureReservations", "{"), 400);
	assert_int_equal(purchases(), 0);
	assert_int_equal(buy("{'timeWindow':{'startTime':'2027-01-04T15:00:00Z'}}"), 200);
}

TEST(a_repeat_buys_nothing_more)
{
	fault("lose-insert-reply");
	buy_as(UUID, NULL);
	assert_int_equal(world.response.delivery, EMULATOR_DROP);
	assert_int_equal(buy_as(UUID, "{'name':'other'}"), 200);
	assert_int_equal(world.response.delivery, EMULATOR_DELIVER);
	assert_field("clientOperationId", UUID);
	assert_int_equal(buy(NULL), 409);
	fault("switch request-id forgotten");
	assert_int_equal(buy_as(UUID, NULL), 409);
	assert_int_equal(purchases(), 1);
}

TEST(a_failed_request_id_may_be_remembered)
{
	fault("no-capacity-at-insert");
	buy_as(UUID, NULL);
	finish();
	fault("clear");
	buy_as(UUID, NULL);
	assert_field("httpErrorStatusCode", "503");
	fault("switch request-id unless-failed");
	buy_as(UUID, NULL);
	assert_string_equal(finish(), "");
}

TEST(a_refusal_arrives_as_switched)
{
	fault("no-capacity-at-insert");
	advise("");
	assert_field(ANSWER "location", "zones/us-central1-a");
	fault("switch refusal http");
	assert_int_equal(buy(NULL), 400);
	fault("switch refusal http-503");
	assert_int_equal(buy(NULL), 503);
	assert_reason("insufficientCapacity");
	fault("switch refusal declined");
	buy(NULL);
	assert_string_equal(finish(), "");
	pass(MINUTE);
	assert_status("DECLINED");
	assert_int_equal(get(RESERVATION), 404);
	assert_int_equal(purchases(), 0);
}

static int cancel_after(int64_t length_ms, const char *window)
{
	world_restart(NULL, 1);
	buy(window);
	pass(length_ms);
	return call("POST", FUTURE "/cancel", NULL);
}

TEST(cancelling_has_deadlines)
{
	const char *soon = "{'timeWindow':{'startTime':'2027-01-04T23:00:00Z'}}";
	const char *far = "{'timeWindow':{'startTime':'2027-02-10T00:00:00Z',"
			  "'endTime':'2027-02-11T00:00:00Z'}}";

	assert_int_equal(cancel_after(SECOND, NULL), 400);
	assert_int_equal(cancel_after(HOUR, soon), 400);
	assert_int_equal(cancel_after(10 * DAY, far), 400);
	assert_int_equal(cancel_after(10 * DAY - 1, far), 200);
	assert_int_equal(cancel_after(25 * HOUR, NULL), 400);
	fault("switch late-cancel operation");
	call("POST", FUTURE "/cancel", NULL);
	assert_string_equal(finish(), "CONDITION_NOT_MET");
	assert_int_equal(cancel_after(DAY, NULL), 200);
	assert_string_equal(finish(), "");
	assert_status("CANCELLED");
	assert_int_equal(get(RESERVATION), 404);
	assert_int_equal(call("DELETE", FUTURE, NULL), 200);
}

TEST(a_reservation_name_given_twice_is_one_reservation)
{
	buy(NULL);
	buy("{'name':'second','timeWindow':{'endTime':'2027-01-12T00:00:00Z'}}");
	pass_until(START_MS);
	assert_string_equal(field_of(RESERVATION, ASSURED), "4");
	pass(DAY);
	assert_string_equal(field_of(RESERVATION, ASSURED), "2");
}

TEST(h4d_holds_cpu_quota_until_the_end)
{
	const char *h4d = "{'specificSkuProperties':{'instanceProperties':"
			  "{'machineType':'h4d-standard-192'}}}";

	fault("quota CPUS 383");
	assert_int_equal(buy(h4d), 403);
	assert_reason("quotaExceeded");
	fault("quota CPUS 384");
	assert_int_equal(buy(h4d), 200);
	assert_string_equal(field_of("regions/us-central1", "quotas.0.usage"), "384.0");
	pass_until(END_MS);
	assert_string_equal(field_of("regions/us-central1", "quotas.0.usage"), "0.0");
}

TEST(provisioning_can_be_late_and_capacity_can_shrink)
{
	buy(NULL);
	fault("late-provisioning 2h");
	pass_until(START_MS + HOUR);
	assert_status("PROVISIONING");
	assert_string_equal(field_of(RESERVATION, ASSURED), "0");
	pass(HOUR);
	fault("late-provisioning 9h");
	assert_status("FULFILLED");
	fault("assured 1");
	assert_string_equal(field_of(RESERVATION, ASSURED), "1");
	assert_field("resourceStatus.healthInfo.healthStatus", "DEGRADED");
	fault("clear");
	assert_string_equal(field_of(RESERVATION, ASSURED), "2");
}

TEST(partial_provisioning_is_for_good)
{
	buy(NULL);
	fault("partial-provisioning 1");
	pass_until(START_MS);
	fault("clear");
	assert_status("FAILED_PARTIALLY_FULFILLED");
	assert_field("status.fulfilledCount", "1");
	assert_string_equal(field_of(RESERVATION, ASSURED), "1");
}

TEST(failed_provisioning_leaves_no_reservation)
{
	buy(NULL);
	fault("failed-provisioning");
	pass_until(START_MS);
	assert_status("FAILED");
	assert_int_equal(get(RESERVATION), 404);
}

TEST(a_forced_status_passes_unless_it_is_final)
{
	buy(NULL);
	pass(HOUR);
	fault("status DECLINED another");
	fault("status COMMITTED res");
	assert_status("COMMITTED");
	fault("clear");
	assert_status("PROCURING");
	fault("status CANCELLED");
	fault("clear");
	assert_status("CANCELLED");
}

TEST(switches_change_windows_and_states)
{
	fault("switch round-times 1h");
	fault("switch provisioning-overrun 3h");
	fault("switch early-reservation INACTIVE");
	buy("{'timeWindow':{'startTime':'2027-01-10T23:00:01Z'}}");
	pass(HOUR);
	assert_string_equal(field_of(FUTURE, "timeWindow.startTime"), "2027-01-11T00:00:00Z");
	assert_string_equal(field_of(RESERVATION, "status"), "INACTIVE");
	pass_until(START_MS);
	assert_status("PROVISIONING");
	assert_string_equal(field_of(RESERVATION, ASSURED), "2");
	pass(3 * HOUR);
	assert_status("FULFILLED");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		CASE(advice_offers_the_longest_block_in_the_first_zone_not_denied),
		CASE(advice_respects_the_lead_time),
		CASE(advice_refuses_what_v1_lacks),
		CASE(no_capacity_is_a_normal_answer),
		CASE(late_capacity_keeps_its_date),
		CASE(a_request_goes_through_its_states),
		CASE(the_answer_is_no_echo),
		CASE(bad_requests_buy_nothing),
		CASE(a_repeat_buys_nothing_more),
		CASE(a_failed_request_id_may_be_remembered),
		CASE(a_refusal_arrives_as_switched),
		CASE(cancelling_has_deadlines),
		CASE(a_reservation_name_given_twice_is_one_reservation),
		CASE(h4d_holds_cpu_quota_until_the_end),
		CASE(provisioning_can_be_late_and_capacity_can_shrink),
		CASE(partial_provisioning_is_for_good),
		CASE(failed_provisioning_leaves_no_reservation),
		CASE(a_forced_status_passes_unless_it_is_final),
		CASE(switches_change_windows_and_states),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
