/* SPDX-License-Identifier: GPL-3.0-or-later */
/* VMs, alone and in TPU slices. */
#include "test_emulator.h"

#define PROGRESS "instancesBulkInsertOperationMetadata.perLocationStatus.zones/us-central1-a."
#define GROUP ZONE "instanceGroupManagers/mig"
#define LOCATION "/v2alpha1/projects/demo-project/locations/us-central1-a/"
#define HOSTS "{'instances':[{'name':'d'},{'name':'c'},{'name':'b'},{'name':'a'}]}"

static void book(void)
{
	make_template("a3-ultragpu-8g");
	buy(NULL);
	pass_until(START_MS);
}

static int bulk(const char *patch)
{
	return post(ZONE "instances/bulkInsert",
		    "{'sourceInstanceTemplate':'global/instanceTemplates/tmpl',"
		    "'perInstanceProperties':{'n0':{},'n1':{}}}",
		    patch);
}

static int insert(const char *patch)
{
	return post(ZONE "instances?sourceInstanceTemplate=global/instanceTemplates/tmpl",
		    "{'name':'one'}", patch);
}

TEST(vms_run_in_their_reservation_and_end_with_it)
{
	book();
	bulk("{'instanceProperties':{'labels':{'job':'7'}}}");
	assert_string_equal(world.guests->str, "");
	assert_string_equal(finish(), "");
	assert_field(PROGRESS "createdVmCount", "2");
	assert_string_equal(field_of(ZONE "instances/n1", "status"), "RUNNING");
	assert_field("labels.site", "here");
	assert_field("labels.job", "7");
	assert_field("networkInterfaces.0.networkIP", "127.128.0.3");
	assert_field("resourceStatus.reservationConsumptionInfo.consumedReservation",
		     "https://www.googleapis.com/compute/v1/projects/demo-project/" RESERVATION);
	assert_string_equal(field_of(RESERVATION, "specificReservation.inUseCount"), "2");
	pass_until(END_MS + SECOND);
	assert_string_equal(world.guests->str, "+n0 +n1 -n0 -n1 ");
	assert_int_equal(get(ZONE "instances/n0"), 404);
	assert_string_equal(field_of("/sim/ledger", "instances.1.reservation"), "res");
	assert_field("instances.1.provisioning_model", "RESERVATION_BOUND");
	assert_field("instances.1.deleted", "true");
}

TEST(a_disk_without_auto_delete_outlives_its_vm)
{
	book();
	insert("{'name':'tidy','disks':[{'autoDelete':true}]}");
	insert(NULL);
	assert_string_equal(field_of("/sim/ledger", "orphaned_disks.0"), "absent");
	pass_until(END_MS + SECOND);
	assert_string_equal(field_of("/sim/ledger", "orphaned_disks.0"), "one");
	assert_length("orphaned_disks", 1);
}

TEST(bad_properties_make_no_vm)
{
	static const char *const patches[] = {
		"{'machineType':'a3-ultragpu-8g'}",
		"{'disks':[]}",
		"{'networkInterfaces':[7]}",
		"{'labels':{'job':'Upper'}}",
		"{'reservationAffinity':{'consumeReservationType':'ANY_RESERVATION'}}",
		"{'reservationAffinity':{'key':'googleapis.com/reservation-name'}}",
		"{'reservationAffinity':{'values':['projects/p/zones/z/reservations/res']}}",
		"{'scheduling':{'provisioningModel':'STANDARD'}}",
		"{'scheduling':{'instanceTerminationAction':null}}",
		"{'scheduling':{'instanceTerminationAction':'STOP'}}",
		"{'scheduling':{'onHostMaintenance':'MIGRATE'}}",
	};

	book();
	for (size_t i = 0; i < G_N_ELEMENTS(patches); i++)
		if (insert(patches[i]) != 400)
			fail_msg("accepted %s", patches[i]);
	assert_int_equal(bulk("{'perInstanceProperties':{'n0':{'labels':{}}}}"), 400);
	assert_int_equal(bulk("{'count':'3'}"), 400);
	assert_int_equal(insert("{'reservationAffinity':{'values':['none']}}"), 404);
	insert("{'machineType':'zones/us-central1-a/machineTypes/a4-highgpu-8g'}");
	assert_string_equal(finish(), "CONDITION_NOT_MET");
	assert_string_equal(world.guests->str, "");
}

TEST(no_vm_runs_before_the_start)
{
	make_template("a3-ultragpu-8g");
	buy(NULL);
	pass_until(START_MS - MINUTE);
	bulk(NULL);
	assert_string_equal(finish(), "CONDITION_NOT_MET");
	fault("switch vm-refusal http");
	assert_int_equal(bulk(NULL), 412);
}

TEST(a_slot_is_free_only_when_the_delete_has_finished)
{
	book();
	bulk(NULL);
	finish();
	assert_int_equal(bulk(NULL), 409);
	call("DELETE", ZONE "instances/n0", NULL);
	assert_string_equal(world.guests->str, "+n0 +n1 -n0 ");
	insert(NULL);
	assert_string_equal(finish(), "CONDITION_NOT_MET");
	insert(NULL);
	assert_string_equal(finish(), "");
}

TEST(a_shortfall_fails_unless_min_count_allows_it)
{
	book();
	fault("assured 1");
	bulk(NULL);
	assert_string_equal(finish(), "CONDITION_NOT_MET");
	assert_string_equal(world.guests->str, "");
	bulk("{'minCount':'1'}");
	assert_string_equal(finish(), "");
	assert_field(PROGRESS "failedToCreateVmCount", "1");

	g_autofree char *children =
		g_strdup_printf(ZONE "operations?filter=operationGroupId=%s+AND+error:*",
				field("operationGroupId"));
	assert_string_equal(field_of(children, "items.0.error.errors.0.code"), "CONDITION_NOT_MET");
	assert_length("items", 1);
}

TEST(a_partial_bulk_insert_happens_once)
{
	book();
	fault("partial-bulk-insert 1");
	bulk(NULL);
	assert_string_equal(finish(), "ZONE_RESOURCE_POOL_EXHAUSTED");
	bulk(NULL);
	assert_string_equal(finish(), "");
}

TEST(only_ten_bulk_inserts_run_at_once)
{
	const char *patch = "{'perInstanceProperties':null,'namePattern':'n-##','count':1}";

	make_template("a3-ultragpu-8g");
	buy("{'specificSkuProperties':{'totalCount':11}}");
	pass_until(START_MS);
	for (int i = 0; i < 10; i++)
		assert_int_equal(bulk(patch), 200);
	assert_int_equal(bulk(patch), 403);
	assert_reason("rateLimitExceeded");
	pass(SECOND);
	assert_int_equal(bulk(patch), 200);
	assert_int_equal(get(ZONE "instances/n-11"), 200);
}

TEST(disks_and_addresses_need_quota)
{
	book();
	fault("quota SSD_TOTAL_GB 199");
	assert_int_equal(bulk(NULL), 403);
	fault("quota SSD_TOTAL_GB 200");
	fault("quota IN_USE_ADDRESSES 1");
	fault("switch vm-refusal operation");
	bulk(NULL);
	assert_string_equal(finish(), "QUOTA_EXCEEDED");
	bulk("{'minCount':1}");
	fault("kill-vm n0");
	pass(SECOND);
	insert(NULL);
	assert_string_equal(finish(), "");
}

TEST(a_vm_with_the_wrong_affinity_outlives_the_reservation)
{
	book();
	fault("wrong-affinity");
	insert(NULL);
	fault("ignore-affinity");
	insert("{'name':'two'}");
	pass_until(END_MS + HOUR);
	assert_string_equal(field_of(ZONE "instances/one", "reservationAffinity.values.0"),
			    "someone-elses");
	assert_string_equal(field_of(ZONE "instances/two", "reservationAffinity.values.0"), "res");
	assert_string_equal(field_of("/sim/ledger", "instances.1.reservation"), "someone-elses");
}

TEST(vms_can_be_slow_dead_stopped_or_ended_early)
{
	book();
	fault("never-boot n0");
	fault("slow-vm 1h n1");
	fault("switch vms-end-early 30m");
	bulk(NULL);
	finish();
	assert_string_equal(field_of(ZONE "instances/n0", "status"), "RUNNING");
	assert_string_equal(field_of(ZONE "instances/n1", "status"), "STAGING");
	fault("stop-vm n0");
	pass(HOUR);
	assert_string_equal(field_of(ZONE "instances/n0", "status"), "TERMINATED");
	assert_string_equal(world.guests->str, "+n1 ");
	pass_until(END_MS - 29 * MINUTE);
	assert_string_equal(world.guests->str, "+n1 -n1 ");
	assert_int_equal(get(ZONE "instances/n0"), 404);
}

TEST(a_shared_reservation_can_be_used_but_not_read)
{
	make_template("a3-ultragpu-8g");
	fault("share-reservation owner theirs us-central1-a a3-ultragpu-8g 1 1d");
	assert_int_equal(get("/compute/v1/projects/owner/" ZONE "reservations/theirs"), 403);
	insert("{'reservationAffinity':{'values':['projects/owner/reservations/theirs']}}");
	assert_string_equal(finish(), "");
	pass(DAY);
	assert_string_equal(world.guests->str, "+one -one ");
}

TEST(a_single_tpu_host_draws_chips)
{
	make_template("ct6e-standard-4t");
	buy(CHIPS("LITE_POD_SLICE_CT6E", 4));
	pass_until(START_MS);
	assert_string_equal(field_of(RESERVATION, "aggregateReservation.inUseResources"), "absent");
	bulk("{'minCount':1}");
	finish();
	assert_field(PROGRESS "createdVmCount", "1");
	get(RESERVATION);
	assert_field("aggregateReservation.inUseResources.0.accelerator.acceleratorCount", "4");
}

static int make_group(const char *patch)
{
	return post(
		ZONE "instanceGroupManagers",
		"{'name':'mig','targetSize':0,'instanceTemplate':'global/instanceTemplates/tmpl',"
		"'resourcePolicies':{'workloadPolicy':'regions/us-central1/resourcePolicies/wp'},"
		"'instanceLifecyclePolicy':{'defaultActionOnFailure':'DO_NOTHING'},"
		"'targetSizePolicy':{'mode':'BULK'}}",
		patch);
}

static void prepare_slice(void)
{
	make_template("ct6e-standard-4t");
	buy(CHIPS("LITE_POD_SLICE_CT6E", 16));
	post("regions/us-central1/resourcePolicies",
	     "{'name':'wp','workloadPolicy':{'type':'HIGH_THROUGHPUT','acceleratorTopology':'4x4'}"
	     "}",
	     NULL);
	finish();
	pass(HOUR);
}

TEST(a_group_waits_for_capacity_and_goes_as_a_whole)
{
	prepare_slice();
	make_group(NULL);
	post(GROUP "/createInstances", HOSTS, NULL);
	assert_string_equal(finish(), "");
	call("POST", GROUP "/listManagedInstances", NULL);
	assert_field("managedInstances.3.lastAttempt.errors.errors.0.code", "CONDITION_NOT_MET");
	pass_until(START_MS + SECOND);
	assert_string_equal(world.guests->str, "+d +c +b +a ");
	assert_string_equal(field_of(GROUP, "status.isStable"), "true");
	assert_string_equal(field_of("/sim/ledger", "instances.3.worker"), "3");

	fault("kill-vm c");
	pass(HOUR);
	assert_string_equal(field_of(GROUP, "targetSize"), "3");
	assert_int_equal(post(GROUP "/createInstances", HOSTS, NULL), 400);
	assert_int_equal(call("DELETE", "global/instanceTemplates/tmpl", NULL), 400);
	assert_int_equal(call("DELETE", "regions/us-central1/resourcePolicies/wp", NULL), 400);
	call("DELETE", GROUP, NULL);
	finish();
	assert_string_equal(field_of(ZONE "instances", "items"), "absent");
	assert_int_equal(call("DELETE", "global/instanceTemplates/tmpl", NULL), 200);
}

TEST(a_group_must_fit_its_topology)
{
	prepare_slice();
	assert_int_equal(make_group("{'targetSize':3}"), 400);
	assert_int_equal(make_group("{'targetSizePolicy':null}"), 400);
	assert_int_equal(make_group("{'instanceLifecyclePolicy':null}"), 400);
	assert_int_equal(make_group("{'instanceTemplate':null}"), 404);
	assert_int_equal(make_group(NULL), 200);
	assert_int_equal(post(GROUP "/createInstances", "{'instances':[{'name':'a'}]}", NULL), 400);
	assert_int_equal(post(GROUP "/createInstances",
			      "{'instances':[{'name':'a'},{'name':'a'},{'name':'b'},{}]}", NULL),
			 400);
}

static int queue(const char *patch)
{
	return post(
		LOCATION "queuedResources?queuedResourceId=qr",
		"{'provisioningModel':'RESERVATION_BOUND','reservationName':"
		"'projects/demo-project/locations/us-central1-a/reservations/res',"
		"'tpu':{'nodeSpec':[{'parent':'projects/demo-project/locations/us-central1-a',"
		"'nodeId':'t','node':{'acceleratorType':'v5litepod-16','runtimeVersion':'v'}}]}}",
		patch);
}

TEST(a_queued_resource_waits_runs_and_is_suspended)
{
	buy(CHIPS("LITE_POD_SLICE_CT5LP", 16));
	pass(HOUR);
	assert_int_equal(queue("{'provisioningModel':null}"), 400);
	assert_field("error.status", "INVALID_ARGUMENT");
	queue(NULL);
	assert_field("done", "false");

	g_autofree char *operation = g_strconcat("/v2alpha1/", field("name"), NULL);
	pass(SECOND);
	assert_string_equal(field_of(operation, "done"), "true");
	assert_string_equal(field_of(LOCATION "queuedResources/qr", "state.state"),
			    "WAITING_FOR_RESOURCES");
	pass_until(START_MS + SECOND);
	assert_string_equal(field_of(LOCATION "queuedResources", "queuedResources.0.state.state"),
			    "ACTIVE");
	assert_string_equal(world.guests->str, "+t-w-0 +t-w-1 +t-w-2 +t-w-3 ");
	assert_string_equal(field_of(LOCATION "nodes/t", "state"), "READY");
	assert_length("networkEndpoints", 4);
	assert_string_equal(field_of(ZONE "instances", "items"), "absent");
	assert_int_equal(call("DELETE", LOCATION "queuedResources/qr", NULL), 400);

	fault("kill-vm t-w-2");
	pass(SECOND);
	assert_string_equal(field_of(LOCATION "queuedResources/qr", "state.state"), "SUSPENDED");
	assert_int_equal(get(LOCATION "nodes/t"), 404);
	assert_int_equal(call("DELETE", LOCATION "queuedResources/qr", NULL), 200);
	pass(SECOND);
	assert_int_equal(queue(NULL), 200);
	pass(SECOND);
	call("DELETE", LOCATION "queuedResources/qr?force=true", NULL);
	pass(SECOND);
	assert_int_equal(get(LOCATION "nodes/t"), 404);
	assert_string_equal(field_of("/sim/ledger", "instances.7.deleted"), "true");
	assert_length("queued_resources", 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		CASE(vms_run_in_their_reservation_and_end_with_it),
		CASE(a_disk_without_auto_delete_outlives_its_vm),
		CASE(bad_properties_make_no_vm),
		CASE(no_vm_runs_before_the_start),
		CASE(a_slot_is_free_only_when_the_delete_has_finished),
		CASE(a_shortfall_fails_unless_min_count_allows_it),
		CASE(a_partial_bulk_insert_happens_once),
		CASE(only_ten_bulk_inserts_run_at_once),
		CASE(disks_and_addresses_need_quota),
		CASE(a_vm_with_the_wrong_affinity_outlives_the_reservation),
		CASE(vms_can_be_slow_dead_stopped_or_ended_early),
		CASE(a_shared_reservation_can_be_used_but_not_read),
		CASE(a_single_tpu_host_draws_chips),
		CASE(a_group_waits_for_capacity_and_goes_as_a_whole),
		CASE(a_group_must_fit_its_topology),
		CASE(a_queued_resource_waits_runs_and_is_suspended),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
