// SPDX-License-Identifier: GPL-3.0-or-later
/* Making, proving and removing VMs of each kind. */
#include "test_gce_fake.h"

#include <string.h>

#define NAME "slurm-calendar-00000000000000ab"
#define LABEL "'labels':{'slurm_calendar':'00000000000000ab'}"
#define VMS(items) 200, "{'kind':'compute#instanceList','items':[" items "]}"
#define VM(name, status) "{'name':'" name "','status':'" status "'," LABEL "}"
#define LIST "GET " ZONE "/instances?filter=labels.slurm_calendar%3D%2200000000000000ab%22&fields=*"
#define GROUPS ZONE "/instanceGroupManagers"
#define POLICIES PROJECT "/regions/us-east5/resourcePolicies"
#define TEMPLATES PROJECT "/global/instanceTemplates"
#define QUEUE "https://tpu.test/v2alpha1/projects/demo/locations/us-east5-b/queuedResources"
#define SITE \
	200, "{'properties':{'machineType':'ct6e-standard-4t','labels':{'site':'kept'}," \
	     "'metadata':{'items':[{'key':'startup-script','value':'go'}]}," \
	     "'scheduling':{'provisioningModel':'SPOT','preemptible':true}}}"

static char *const nodes[] = { "n-1", "n-2", "n-3", "n-4" };

static const struct fleet *fleet_of(const char *type)
{
	static struct fleet fleet = { .booking = 0xab,
				      .zone = "us-east5-b",
				      .template = "site",
				      .runtime_version = "v2-lite",
				      .reservation_project = "owner",
				      .reservation = "r",
				      .nodes = nodes,
				      .count = COUNT_OF(nodes) };

	fleet.machine = machine_find(type);
	return &fleet;
}

#define PLAIN fleet_of("a3-ultragpu-8g")
#define SLICE fleet_of("ct6e-standard-4t")
#define QUEUED fleet_of("v5litepod-batch")

static struct vm last_vm(const struct fleet *fleet, guint count)
{
	g_autoptr(GArray) vms = g_array_new(false, false, sizeof(struct vm));

	assert_int_equal(fleet_list(fake.gce, fleet, vms, &fake.why), GCE_OK);
	assert_int_equal(vms->len, count);
	return g_array_index(vms, struct vm, count - 1);
}

TEST(plain_vms_take_one_bulk_insert)
{
	answer("POST " ZONE "/instances/bulkInsert", DONE);
	assert_int_equal(fleet_create(fake.gce, PLAIN, nodes + 2, 2, &fake.why), GCE_OK);
	assert_json(fake.body, "",
		    "{'count':'2','minCount':'1','perInstanceProperties':{'n-3':{},'n-4':{}},"
		    "'sourceInstanceTemplate':'projects/demo/global/instanceTemplates/site',"
		    "'instanceProperties':{" LABEL ",'reservationAffinity':{"
		    "'consumeReservationType':'SPECIFIC_RESERVATION',"
		    "'key':'compute.googleapis.com/reservation-name',"
		    "'values':['projects/owner/reservations/r']},"
		    "'scheduling':{'provisioningModel':'RESERVATION_BOUND','preemptible':false,"
		    "'instanceTerminationAction':'DELETE','onHostMaintenance':'TERMINATE'}}}");
}

static void create_one(void *begun)
{
	struct text why = { 0 };

	++*(int *)begun;
	assert_int_equal(fleet_create(fake.gce, PLAIN, nodes, 1, &why), GCE_OK);
}

static void get_a_token(void)
{
	answer(LIST, VMS(""));
	assert_int_equal(fleet_remove(fake.gce, PLAIN, &fake.why), GCE_OK);
}

TEST(at_most_ten_bulk_inserts_are_in_flight)
{
	int begun = 0;

	get_a_token();
	fake.is_holding = true;
	for (int i = 0; i < 25; i++) {
		answer("POST */bulkInsert", DONE);
		task_start(create_one, &begun);
	}
	AWAIT(begun == 25);
	assert_int_equal(fake.in_flight, 10);
	fake.is_holding = false;
	AWAIT(!fake.tasks);
}

static void release_when_crowded(void *argument G_GNUC_UNUSED)
{
	AWAIT(fake.in_flight == 32);
	fake.is_holding = false;
}

TEST(deletes_overlap_and_what_is_gone_is_no_error)
{
	char *names[256];

	get_a_token();
	FOR_EACH(name, names, COUNT_OF(names) - 1) {
		*name = "n-1";
		answer("DELETE " ZONE "/instances/n-1", RUNNING);
	}
	names[255] = "n-1";
	answer("DELETE *", NOT_FOUND);
	fake.is_holding = true;
	task_start(release_when_crowded, NULL);
	assert_int_equal(fleet_delete(fake.gce, PLAIN, names, 256, &fake.why), GCE_OK);
}

TEST(one_refused_delete_does_not_spare_the_other_vms)
{
	answer("DELETE */n-2", 400, ERROR(400, "invalid"));
	answer("DELETE */n-1", RUNNING);
	assert_int_equal(fleet_delete(fake.gce, PLAIN, nodes, 2, &fake.why), GCE_REFUSED);
	assert_says("deleting VM n-2");
}

TEST(a_vm_is_verified_only_against_its_own_reservation)
{
#define BOUND(link) \
	",'reservationAffinity':{'consumeReservationType':'SPECIFIC_RESERVATION','values':['" link \
	"']}"
#define CONSUMES(link) \
	",'resourceStatus':{'reservationConsumptionInfo':{'consumedReservation':'" link "'}}"
	static const struct {
		enum vm_proof proof;
		const char *status, *rest;
	} cases[] = {
		{ VM_VERIFIED, "RUNNING", BOUND("r") },
		{ VM_VERIFIED, "RUNNING", BOUND("projects/owner/reservations/r") },
		{ VM_VERIFIED, "RUNNING",
		  BOUND("r")
			  CONSUMES("https://x/v1/projects/314/zones/us-east5-b/reservations/r") },
		{ VM_UNPROVEN, "STAGING", BOUND("r") },
		{ VM_UNPROVEN, "RUNNING", "" },
		{ VM_WRONG, "RUNNING", BOUND("r2") },
		{ VM_WRONG, "RUNNING", BOUND("projects/stranger/reservations/r") },
		{ VM_WRONG, "RUNNING", BOUND("r") CONSUMES("zones/us-east5-b/reservations/other") },
		{ VM_WRONG, "RUNNING", BOUND("r") CONSUMES("zones/us-east5-a/reservations/r") },
		{ VM_WRONG, "RUNNING",
		  BOUND("r") ",'scheduling':{'provisioningModel':'STANDARD'}" },
		{ VM_WRONG, "RUNNING",
		  ",'reservationAffinity':{'consumeReservationType':'ANY_RESERVATION'}" },
	};

	FOR_EACH(each, cases, COUNT_OF(cases)) {
		g_autofree char *page = g_strdup_printf(
			"{'kind':'compute#instanceList','items':[{'name':'n-1','status':'%s'," LABEL
			"%s}]}",
			each->status, each->rest);

		answer(LIST, 200, page);
		if (last_vm(PLAIN, 1).proof != each->proof)
			fail_msg("misjudged: %s", page);
	}
}

TEST(a_list_that_fails_halfway_shows_nothing)
{
	g_autoptr(GArray) vms = g_array_new(false, false, sizeof(struct vm));

	answer(LIST, 200,
	       "{'kind':'compute#instanceList','nextPageToken':'2','items':[" VM("n-1",
										 "RUNNING") "]}");
	answer("GET *&pageToken=2", LOST, "");
	assert_int_equal(fleet_list(fake.gce, PLAIN, vms, &fake.why), GCE_UNKNOWN);
	assert_int_equal(vms->len, 0);
}

TEST(a_vm_without_our_label_is_never_deleted)
{
	answer(LIST, VMS(VM("n-1", "RUNNING") ",{'name':'theirs','status':'RUNNING'}"));
	assert_int_equal(fleet_remove(fake.gce, PLAIN, &fake.why), GCE_UNKNOWN);
}

TEST(removal_is_done_only_when_nothing_is_listed)
{
	answer(LIST, VMS(VM("n-1", "STOPPING") "," VM("n-2", "NOVEL")));
	answer("DELETE */n-2", RUNNING);
	assert_int_equal(fleet_remove(fake.gce, PLAIN, &fake.why), GCE_BUSY);
	answer(LIST, VMS(""));
	assert_int_equal(fleet_remove(fake.gce, PLAIN, &fake.why), GCE_OK);
}

static void expect_slice_to_be_built(void)
{
	answer("GET " TEMPLATES "/site", SITE);
	answer("GET " TEMPLATES "/" NAME, NOT_FOUND);
	answer("POST " TEMPLATES, RUNNING);
	answer("POST " PROJECT "/global/operations/op/wait", DONE);
	answer("GET " POLICIES "/" NAME, NOT_FOUND);
	answer("POST " POLICIES, RUNNING);
	answer("POST " PROJECT "/regions/us-east5/operations/op/wait",
	       FAILED("RESOURCE_ALREADY_EXISTS"));
	answer("POST " GROUPS, DONE);
	answer("POST " GROUPS "/" NAME "/createInstances", DONE);
}

TEST(a_slice_is_made_whole_and_in_worker_order)
{
	answer("GET " GROUPS "/" NAME, NOT_FOUND);
	expect_slice_to_be_built();
	assert_int_equal(fleet_create(fake.gce, SLICE, nodes + 3, 1, &fake.why), GCE_OK);
	assert_json(fake.bodies->pdata[3], "properties.labels",
		    "{'site':'kept','slurm_calendar':'00000000000000ab'}");
	assert_json(fake.bodies->pdata[3], "properties.metadata.items.0.value", "'go'");
	assert_json(fake.bodies->pdata[3], "properties.scheduling.provisioningModel",
		    "'RESERVATION_BOUND'");
	assert_json(fake.bodies->pdata[6], "workloadPolicy.acceleratorTopology", "'4x4'");
	assert_json(fake.body, "instances",
		    "[{'name':'n-1'},{'name':'n-2'},{'name':'n-3'},{'name':'n-4'}]");
}

TEST(a_group_that_lacks_a_host_is_replaced_unless_it_is_still_filling)
{
	answer("GET " GROUPS "/" NAME, 200,
	       "{'name':'" NAME "','status':{'bulkInstanceOperation':{'inProgress':true}}}");
	answer(LIST, VMS(""));
	assert_int_equal(fleet_create(fake.gce, SLICE, nodes, 4, &fake.why), GCE_BUSY);

	answer("GET " GROUPS "/" NAME, 200, "{'name':'" NAME "','targetSize':4}");
	answer(LIST, VMS(VM("n-1", "RUNNING")));
	answer("DELETE " GROUPS "/" NAME, DONE);
	expect_slice_to_be_built();
	assert_int_equal(fleet_create(fake.gce, SLICE, nodes, 4, &fake.why), GCE_OK);
}

TEST(a_copy_of_the_template_is_kept_until_the_site_changes_its_own)
{
	answer("GET " GROUPS "/" NAME, NOT_FOUND);
	answer("GET " TEMPLATES "/site", SITE);
	answer("GET " TEMPLATES "/" NAME, 200, "{'name':'" NAME "','description':'older'}");
	answer("DELETE " TEMPLATES "/" NAME, DONE);
	answer("POST " TEMPLATES, LOST, "");
	assert_int_equal(fleet_create(fake.gce, SLICE, nodes, 4, &fake.why), GCE_UNKNOWN);

	answer("GET " GROUPS "/" NAME, NOT_FOUND);
	answer("GET " TEMPLATES "/site", SITE);
	answer("GET " TEMPLATES "/" NAME, 200, fake.body);
	answer("GET " POLICIES "/" NAME, UNSENT, "");
	assert_int_equal(fleet_create(fake.gce, SLICE, nodes, 4, &fake.why), GCE_BUSY);
}

TEST(a_slice_is_removed_from_the_group_down)
{
	answer("GET " GROUPS "/" NAME, 200, "{'name':'" NAME "'}");
	answer("DELETE " GROUPS "/" NAME, RUNNING);
	assert_int_equal(fleet_remove(fake.gce, SLICE, &fake.why), GCE_BUSY);

	answer("GET " GROUPS "/" NAME, NOT_FOUND);
	answer(LIST, VMS(""));
	answer("DELETE " POLICIES "/" NAME, NOT_FOUND);
	answer("DELETE " TEMPLATES "/" NAME, DONE);
	assert_int_equal(fleet_remove(fake.gce, SLICE, &fake.why), GCE_OK);
}

TEST(a_queued_resource_names_the_reservation_and_is_followed)
{
	answer("GET " TEMPLATES "/site", SITE);
	answer("POST " QUEUE "?queuedResourceId=" NAME, 200, "{'name':'operations/1'}");
	answer("GET " QUEUE "/" NAME, 200, "{'name':'" NAME "','state':{'state':'ACCEPTED'}}");
	answer("GET " QUEUE "/" NAME, 200,
	       "{'name':'" NAME "','state':{'state':'FAILED',"
	       "'failedData':{'error':{'message':'No such runtime'}}}}");
	assert_int_equal(fleet_create(fake.gce, QUEUED, nodes, 4, &fake.why), GCE_REFUSED);
	assert_says("No such runtime");
	assert_json(fake.bodies->pdata[1], "reservationName",
		    "'projects/owner/locations/us-east5-b/reservations/r'");
	assert_json(fake.bodies->pdata[1], "tpu.nodeSpec.0.node.acceleratorType", "'v5litepod-16'");
	assert_json(fake.bodies->pdata[1], "tpu.nodeSpec.0.node.metadata",
		    "{'startup-script':'go','slurm-calendar-nodes':'n-1,n-2,n-3,n-4'}");
}

TEST(the_workers_of_a_queued_resource_are_the_nodes_in_order)
{
#define RESOURCE(state, reservation) \
	200, "{'name':'q/" NAME "','state':{'state':'" state "'},'reservationName':" \
	     "'projects/owner/locations/us-east5-b/reservations/" reservation "'}"
	struct vm vm;

	answer("GET " QUEUE "/" NAME, RESOURCE("ACTIVE", "r"));
	answer("GET */nodes/" NAME, 200,
	       "{'name':'n/" NAME "','state':'READY',"
	       "'networkEndpoints':[{},{},{},{'ipAddress':'10.0.0.4'}]}");
	vm = last_vm(QUEUED, 4);
	assert_string_equal(vm.node, "n-4");
	assert_string_equal(vm.address, "10.0.0.4");
	assert_int_equal(vm.state, VM_RUNNING);
	assert_int_equal(vm.proof, VM_VERIFIED);

	answer("GET " QUEUE "/" NAME, RESOURCE("FAILED", "other"));
	vm = last_vm(QUEUED, 4);
	assert_int_equal(vm.state, VM_STOPPED);
	assert_int_equal(vm.proof, VM_WRONG);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		WITH_FAKE(plain_vms_take_one_bulk_insert),
		WITH_FAKE(at_most_ten_bulk_inserts_are_in_flight),
		WITH_FAKE(deletes_overlap_and_what_is_gone_is_no_error),
		WITH_FAKE(one_refused_delete_does_not_spare_the_other_vms),
		WITH_FAKE(a_vm_is_verified_only_against_its_own_reservation),
		WITH_FAKE(a_list_that_fails_halfway_shows_nothing),
		WITH_FAKE(a_vm_without_our_label_is_never_deleted),
		WITH_FAKE(removal_is_done_only_when_nothing_is_listed),
		WITH_FAKE(a_slice_is_made_whole_and_in_worker_order),
		WITH_FAKE(a_group_that_lacks_a_host_is_replaced_unless_it_is_still_filling),
		WITH_FAKE(a_copy_of_the_template_is_kept_until_the_site_changes_its_own),
		WITH_FAKE(a_slice_is_removed_from_the_group_down),
		WITH_FAKE(a_queued_resource_names_the_reservation_and_is_followed),
		WITH_FAKE(the_workers_of_a_queued_resource_are_the_nodes_in_order),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
