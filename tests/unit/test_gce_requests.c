// SPDX-License-Identifier: GPL-3.0-or-later
/* Advice, requests and reservations, and what each kind of answer is taken to mean. */
#include "test_gce_fake.h"

#include <string.h>

#define REQUESTS ZONE "/futureReservations"
#define WINDOW \
	"'timeWindow':{'startTime':'2027-01-15T01:00:00.123456789-07:00'," \
	"'endTime':'2027-01-16T08:00:00Z'}"
#define REQUEST(rest) "{'name':'fr','status':{'procurementStatus':'PROCURING'}," WINDOW rest "}"
#define PAGE(rest) "{'kind':'compute#list'" rest "}"
#define ADVICE(spec) 200, "{'recommendations':[{'recommendationsPerSpec':{'spec':{" spec "}}}]}"
#define OFFER(zone) \
	"'location':'zones/" zone "','startTime':'2027-01-15T08:00:00Z'," \
	"'endTime':'2027-01-16T08:00:00Z'"

static enum gce_result get(struct gce_request **request)
{
	return gce_request_get(fake.gce, "demo", "us-east5-b", "fr", request, &fake.why);
}

static enum gce_result insert(void)
{
	return gce_request_insert(fake.gce, "demo", "us-east5-b", "id", "{}", &fake.why);
}

TEST(only_googles_own_404_means_absent)
{
	static const struct {
		enum gce_result result;
		int status;
		const char *body;
	} cases[] = {
		{ GCE_ABSENT, NOT_FOUND },
		{ GCE_ABSENT, 404, "{'error':{'code':404,'status':'NOT_FOUND'}}" },
		{ GCE_UNKNOWN, 404, "<html>Not Found</html>" },
		{ GCE_UNKNOWN, 404, "" },
		{ GCE_UNKNOWN, 404, "{'error':'not found'}" },
		{ GCE_UNKNOWN, 404, "{'error':{'code':404}}" },
		{ GCE_UNKNOWN, 404, "{'error':{'code':404,'errors':[{'reason':'notFound'" },
		{ GCE_UNKNOWN, 502, ERROR(404, "notFound") },
		{ GCE_UNKNOWN, 200, ERROR(404, "notFound") },
		{ GCE_UNKNOWN, 200, "{}" },
		{ GCE_UNKNOWN, 200, "[]" },
		{ GCE_UNKNOWN, 200, REQUEST("") " and more" },
		{ GCE_UNKNOWN, 200, "{'name':'fr','status':{'procurementStatus':'PROCURING'}}" },
		{ GCE_UNKNOWN, 200, "{'name':'fr','status':7," WINDOW "}" },
		{ GCE_UNKNOWN, 302, "" },
		{ GCE_UNKNOWN, 403, "Blocked by the proxy" },
		{ GCE_UNKNOWN, 408, ERROR(408, "timeout") },
		{ GCE_UNKNOWN, 503, ERROR(503, "backendError") },
		{ GCE_UNKNOWN, LOST, "" },
		{ GCE_BUSY, UNSENT, "" },
		{ GCE_BUSY, 403, ERROR(403, "rateLimitExceeded") },
		{ GCE_BUSY, 429, ERROR(429, "slowDown") },
		{ GCE_DENIED, 403, ERROR(403, "forbidden") },
		{ GCE_REFUSED, 403, ERROR(403, "quotaExceeded") },
		{ GCE_REFUSED, 400, ERROR(400, "invalid") },
		{ GCE_EXISTS, 409, ERROR(409, "alreadyExists") },
		{ GCE_NO_CAPACITY, 503, ERROR(503, "insufficientCapacity") },
	};

	FOR_EACH(each, cases, COUNT_OF(cases)) {
		struct gce_request *request;

		fake.why = (struct text){ 0 };
		answer("GET " REQUESTS "/fr", each->status, each->body);
		if (get(&request) != each->result)
			fail_msg("%d %s was misread: %s", each->status, each->body, fake.why.s);
		assert_null(request);
		assert_true(fake.why.length);
	}
}

TEST(a_request_is_read_in_googles_spelling)
{
	struct gce_request *request;

	answer("GET *", 200,
	       "{'name':'fr','description':'ours','specificReservationRequired':true,'new':[1],"
	       "'timeWindow':{'startTime':'2027-01-15T01:00:00.5-07:00',"
	       "'duration':{'seconds':'86400'}},"
	       "'shareSettings':{'projectMap':{'12':{'projectId':'one'},'two':{}}},"
	       "'specificSkuProperties':{'totalCount':'16',"
	       "'instanceProperties':{'machineType':'a3-ultragpu-8g'}},'reservationName':'asked',"
	       "'status':{'procurementStatus':'NOVEL',"
	       "'autoCreatedReservations':['https://x/projects/12/zones/z/reservations/made']}}");
	assert_int_equal(get(&request), GCE_OK);
	assert_int_equal(request->start, NOW);
	assert_int_equal(request->end, NOW + DAY);
	assert_int_equal(request->count, 16);
	assert_int_equal(request->status, PROCUREMENT_UNSPECIFIED);
	assert_string_equal(request->status_name, "NOVEL");
	assert_string_equal(request->reservation, "made");
	assert_string_equal(request->share, "one,two");
	assert_string_equal(request->description, "ours");
	assert_true(request->is_calendar && request->is_specific);
	gce_request_free(request);
}

TEST(text_stays_text)
{
	struct gce_order order = { .name = "fr",
				   .description = "\"},\\%s\n",
				   .machine = machine_find("h4d-standard-192"),
				   .share = "example.com:one" };
	g_autofree char *body = gce_order_body(&order);

	assert_json(body, "description", "'\\'},\\\\%s\\n'");
	assert_json(body, "shareSettings.projectMap",
		    "{'example.com:one':{'projectId':'example.com:one'}}");

	answer("POST */projects/s3ns%3Ademo/zones/z/futureReservations/..%2Fa%3Fb%23%25s/cancel",
	       400, "{'error':{'code':400,'message':'\\u001b[2J%n\\nsecret-1 is bad'}}");
	assert_int_equal(gce_request_cancel(fake.gce, "s3ns:demo", "z", "../a?b#%s", &fake.why),
			 GCE_REFUSED);
	assert_string_equal(fake.why.s, "Google answered 400: ?[2J%n ******** is bad");
}

TEST(an_insert_is_followed_to_its_end)
{
	answer("POST " REQUESTS "?requestId=id", RUNNING);
	answer("POST " ZONE "/operations/op/wait", RUNNING);
	answer("POST " ZONE "/operations/op/wait", DONE);
	assert_int_equal(insert(), GCE_OK);
}

TEST(after_an_insert_only_the_operation_can_say_no)
{
	static const struct {
		enum gce_result result;
		int status;
		const char *body;
	} cases[] = {
		{ GCE_NO_CAPACITY, FAILED("ZONE_RESOURCE_POOL_EXHAUSTED_WITH_DETAILS") },
		{ GCE_EXISTS, FAILED("RESOURCE_ALREADY_EXISTS") },
		{ GCE_REFUSED, FAILED("QUOTA_EXCEEDED") },
		{ GCE_UNKNOWN, FAILED("INTERNAL_ERROR") },
		{ GCE_UNKNOWN, 200,
		  OPERATION("'status':'DONE','httpErrorStatusCode':504,"
			    "'error':{'errors':[{'code':'TIMEOUT'}]}") },
		{ GCE_UNKNOWN, 200, OPERATION("'status':'DONE','error':{}") },
		{ GCE_UNKNOWN, 200, "{'kind':'compute#operation','name':'other','status':'DONE'}" },
		{ GCE_UNKNOWN, 200, "{}" },
		{ GCE_UNKNOWN, NOT_FOUND },
		{ GCE_UNKNOWN, 403, ERROR(403, "forbidden") },
		{ GCE_UNKNOWN, 403, ERROR(403, "rateLimitExceeded") },
		{ GCE_UNKNOWN, UNSENT, "" },
	};

	FOR_EACH(each, cases, COUNT_OF(cases)) {
		answer("POST " REQUESTS "?*", RUNNING);
		answer("POST */wait", each->status, each->body);
		if (insert() != each->result)
			fail_msg("%d %s was misread: %s", each->status, each->body, fake.why.s);
	}
}

TEST(an_endless_operation_is_left_after_a_minute)
{
	answer("POST " REQUESTS "?*", RUNNING);
	for (int waits = 0; waits < 18; waits++)
		answer("POST */wait", RUNNING);
	assert_int_equal(insert(), GCE_UNKNOWN);
	assert_in_range(clock_now() - NOW, 60, 65);
}

static void count_request(const struct gce_request *request, void *count)
{
	assert_string_equal(request->zone, "us-east5-b");
	++*(int *)count;
}

TEST(a_list_is_whole_only_if_every_page_and_pool_answered)
{
	static const struct {
		enum gce_result result;
		int status;
		const char *body;
	} last_pages[] = {
		{ GCE_OK, 200, PAGE("") },
		{ GCE_OK, 200, PAGE(",'unreachables':['zones/europe-west4-a']") },
		{ GCE_UNKNOWN, 200, PAGE(",'unreachables':['zones/us-east5-b']") },
		{ GCE_UNKNOWN, 200, PAGE(",'unreachables':['regions/us-east5']") },
		{ GCE_UNKNOWN, 200,
		  PAGE(",'items':{'zones/us-east5-b':{'warning':{'code':'UNREACHABLE'}}}") },
		{ GCE_UNKNOWN, 200, PAGE(",'items':{'zones/z':{'futureReservations':[null]}}") },
		{ GCE_UNKNOWN, 200, PAGE(",'items':[]") },
		{ GCE_UNKNOWN, 200, PAGE(",'nextPageToken':7") },
		{ GCE_UNKNOWN, 200, PAGE(",'nextPageToken':'a+b='") },
		{ GCE_UNKNOWN, 200, "{}" },
		{ GCE_REFUSED, NOT_FOUND },
	};

	FOR_EACH(page, last_pages, COUNT_OF(last_pages)) {
		int count = 0;

		answer("GET " PROJECT "/aggregated/futureReservations?*", 200,
		       PAGE(",'nextPageToken':'a+b=','items':{'zones/us-east5-b':"
			    "{'futureReservations':[" REQUEST("") "]}}"));
		answer("GET *&pageToken=a%2Bb%3D", page->status, page->body);
		if (gce_request_list(fake.gce, count_request, &count, &fake.why) != page->result)
			fail_msg("%s was misread: %s", page->body, fake.why.s);
		assert_int_equal(count, 1);
	}
}

static int usable(const char *type, const char *body)
{
	int nodes;

	answer("GET " ZONE "/reservations/r", 200, body);
	return gce_reservation_usable(fake.gce, "demo", "us-east5-b", "r", machine_find(type),
				      &nodes, &fake.why) == GCE_OK
		       ? nodes
		       : -1;
}

TEST(a_reservation_gives_what_is_assured)
{
#define GPUS(status, counts) \
	usable("a4-highgpu-8g", \
	       "{'name':'r','status':'" status "','specificReservation':" counts "}")
	assert_int_equal(GPUS("READY", "{'count':'4','assuredCount':'3'}"), 3);
	assert_int_equal(GPUS("READY", "{'count':'4'}"), 0);
	assert_int_equal(GPUS("INACTIVE", "{'count':'4','assuredCount':'4'}"), 0);
	assert_int_equal(GPUS("READY", "{'assuredCount':'many'}"), -1);
	assert_int_equal(GPUS("READY", "null"), -1);
	assert_int_equal(usable("ct6e-standard-4t",
				"{'name':'r','status':'READY','aggregateReservation':"
				"{'reservedResources':[{'accelerator':{'acceleratorCount':16}}]}}"),
			 4);
}

static enum gce_result advise(const char *type, struct gce_offer *offer)
{
	struct gce_wish wish = { machine_find(type), 2, NOW, NOW + HOUR, DAY, "us-east5-b" };

	return gce_advise(fake.gce, &wish, offer, &fake.why);
}

TEST(an_offer_in_another_zone_is_denied_and_advice_asked_again)
{
	struct gce_offer offer;

	answer("POST " PROJECT "/regions/us-east5/advice/calendarMode",
	       ADVICE(OFFER("us-east5-a") ",'otherLocations':{'zones/us-east5-b':{},"
					  "'zones/us-east5-c':{}}"));
	answer("POST *", ADVICE(OFFER("us-east5-b")));
	assert_int_equal(advise("a4-highgpu-8g", &offer), GCE_OK);
	assert_json(fake.body, "futureResourcesSpecs.spec.locationPolicy.locations",
		    "{'zones/us-east5-a':{'preference':'DENY'},"
		    "'zones/us-east5-c':{'preference':'DENY'}}");
	assert_string_equal(offer.zone, "us-east5-b");
	assert_int_equal(offer.end, NOW + DAY);
}

TEST(no_capacity_is_told_from_no_answer)
{
	struct gce_offer offer;

	answer("POST *", ADVICE("'otherLocations':{'zones/"
				"us-east5-b':{'status':'NO_CAPACITY','details':'Full'}}"));
	assert_int_equal(advise("a4-highgpu-8g", &offer), GCE_NO_CAPACITY);
	assert_says("us-east5-b: NO_CAPACITY (Full)");
	answer("POST *", 200, "{}");
	assert_int_equal(advise("a4-highgpu-8g", &offer), GCE_UNKNOWN);
	answer("POST *", ADVICE("'location':'zones/us-east5-b'"));
	assert_int_equal(advise("a4-highgpu-8g", &offer), GCE_UNKNOWN);
}

TEST(tpu7x_is_offered_without_asking)
{
	struct gce_offer offer;

	assert_int_equal(advise("tpu7x-standard-4t", &offer), GCE_OK);
	assert_int_equal(offer.start, NOW);
	assert_int_equal(gce_counters(fake.gce)->calls, 0);
}

#define TEMPLATE(rest) "{'properties':{'machineType':'a3-ultragpu-8g'," rest "}}"

static enum gce_result check_pool(const char *type, int nodes)
{
	return gce_check_pool(fake.gce, machine_find(type), fake.config.pools, nodes, 0, &fake.why);
}

TEST(a_template_that_cannot_be_used_is_refused_with_the_field)
{
	static const char *const cases[][2] = {
		{ "machineType is n2", "{'properties':{'machineType':'n2'}}" },
		{ "guestAccelerators", TEMPLATE("'guestAccelerators':[{'acceleratorCount':4}]") },
		{ "minCpuPlatform", TEMPLATE("'minCpuPlatform':'Intel Ice Lake'") },
		{ "maxRunDuration", TEMPLATE("'scheduling':{'maxRunDuration':{'seconds':'9'}}") },
		{ "disks[1] would outlive", TEMPLATE("'disks':[{'autoDelete':true},{}]") },
		{ "READ_ONLY", TEMPLATE("'disks':[{'source':'data'}]") },
		{ "existing disk", TEMPLATE("'disks':[{'source':'data','autoDelete':true}]") },
		{ "1 local SSDs where the reservation has 32",
		  TEMPLATE("'disks':[{'type':'SCRATCH'}]") },
		{ "networkIP", TEMPLATE("'networkInterfaces':[{'networkIP':'10.0.0.2'}]") },
	};

	FOR_EACH(each, cases, COUNT_OF(cases)) {
		answer("GET " PROJECT "/global/instanceTemplates/site", 200, (*each)[1]);
		assert_int_equal(check_pool("a3-ultragpu-8g", 2), GCE_REFUSED);
		assert_says((*each)[0]);
	}
	answer("GET *", NOT_FOUND);
	assert_int_equal(check_pool("a3-ultragpu-8g", 2), GCE_REFUSED);
	assert_says("does not exist");
}

TEST(each_quota_must_have_room)
{
	static const struct {
		const char *metric;
		int limit; /* that two VMs just fill, with 10 in use */
	} quotas[] = { { "HDB_TOTAL_GB", 210 }, { "IN_USE_ADDRESSES", 12 }, { "CPUS", 394 } };

	FOR_EACH(quota, quotas, COUNT_OF(quotas))
		for (int lack = 0; lack <= 1; lack++) {
			answer("GET */site", 200,
			       "{'properties':{'machineType':'h4d-standard-192',"
			       "'networkInterfaces':[{'accessConfigs':[{}]},{}],"
			       "'disks':[{'autoDelete':true,'initializeParams':"
			       "{'diskType':'hyperdisk-balanced','diskSizeGb':'100'}}]}}");
			answer("GET " PROJECT "/regions/us-east5", 200,
			       word("{'quotas':[{'metric':'%s','limit':%d.0,'usage':10},"
				    "{'metric':'SSD_TOTAL_GB','limit':0}]}",
				    quota->metric, quota->limit - lack)
				       .s);
			assert_int_equal(check_pool("h4d-standard-192", 2),
					 lack ? GCE_REFUSED : GCE_OK);
			if (lack)
				assert_says(quota->metric);
		}
}

TEST(calls_errors_and_skew_are_counted)
{
	struct gce_request *request;

	fake.now_ms += 90000;
	answer("GET *", NOT_FOUND);
	answer("GET *", LOST, "");
	get(&request);
	get(&request);
	assert_int_equal(gce_counters(fake.gce)->calls, 2);
	assert_int_equal(gce_counters(fake.gce)->errors, 1);
	assert_int_equal(gce_counters(fake.gce)->clock_skew, 90);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		WITH_FAKE(only_googles_own_404_means_absent),
		WITH_FAKE(a_request_is_read_in_googles_spelling),
		WITH_FAKE(text_stays_text),
		WITH_FAKE(an_insert_is_followed_to_its_end),
		WITH_FAKE(after_an_insert_only_the_operation_can_say_no),
		WITH_FAKE(an_endless_operation_is_left_after_a_minute),
		WITH_FAKE(a_list_is_whole_only_if_every_page_and_pool_answered),
		WITH_FAKE(a_reservation_gives_what_is_assured),
		WITH_FAKE(an_offer_in_another_zone_is_denied_and_advice_asked_again),
		WITH_FAKE(no_capacity_is_told_from_no_answer),
		WITH_FAKE(tpu7x_is_offered_without_asking),
		WITH_FAKE(a_template_that_cannot_be_used_is_refused_with_the_field),
		WITH_FAKE(each_quota_must_have_room),
		WITH_FAKE(calls_errors_and_skew_are_counted),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
