/* SPDX-License-Identifier: GPL-3.0-or-later */
#include "test_emulator.h"

#include <string.h>

struct world world;

static void note_guest(void *context G_GNUC_UNUSED, const char *name, bool running)
{
	g_string_append_printf(world.guests, "%c%s ", running ? '+' : '-', name);
}

void world_restart(const char *project, uint32_t seed)
{
	world_tear_down(NULL);
	world = (struct world){
		.emu = emulator_create(
			&(struct emulator_config){ project, "secret", seed, note_guest, NULL }),
		.now_ms = EPOCH_MS,
		.authorization = "Bearer secret",
		.guests = g_string_new(""),
	};
}

int world_set_up(void **state G_GNUC_UNUSED)
{
	world_restart(NULL, 1);
	return 0;
}

int world_tear_down(void **state G_GNUC_UNUSED)
{
	emulator_destroy(world.emu);
	json_object_put(world.reply);
	g_free(world.response.body);
	if (world.guests)
		g_string_free(world.guests, TRUE);
	world = (struct world){ 0 };
	return 0;
}

void pass_until(int64_t instant_ms)
{
	world.now_ms = instant_ms;
	emulator_advance(world.emu, instant_ms);
}

void pass(int64_t length_ms)
{
	pass_until(world.now_ms + length_ms);
}

void fault(const char *line)
{
	g_autofree char *complaint = emulator_fault(world.emu, world.now_ms, line);

	assert_string_equal(complaint ? complaint : "", "");
}

int call(const char *method, const char *path, const char *body)
{
	g_autofree char *target =
		g_strconcat(*path == '/' ? "" : "/compute/v1/projects/demo-project/", path, NULL);
	struct emulator_request request = {
		method, target, body, world.authorization, world.metadata_flavor, "http://test"
	};
	struct emulator_response response = emulator_handle(world.emu, world.now_ms, &request);

	g_free(world.response.body);
	json_object_put(world.reply);
	world.response = response;
	world.reply = doc_parse(response.body);
	return response.status;
}

int get(const char *path)
{
	return call("GET", path, NULL);
}

static json_object *parse(const char *text)
{
	g_autofree char *json = g_strdelimit(g_strdup(text), "'", '"');
	json_object *doc = doc_parse(json);

	assert_non_null(doc);
	return doc;
}

int post(const char *path, const char *body, const char *patch)
{
	g_autoptr(json_object) doc = parse(body);
	g_autoptr(json_object) changes = parse(patch ? patch : "{}");

	doc_merge(doc, changes);
	return call("POST", path, doc_print(doc));
}

int buy_as(const char *request_id, const char *patch)
{
	g_autofree char *path = g_strconcat(ZONE "futureReservations?requestId=", request_id, NULL);

	return post(path,
		    "{'name':'fr','reservationName':'res','reservationMode':'CALENDAR',"
		    "'planningStatus':'SUBMITTED','specificReservationRequired':true,"
		    "'autoDeleteAutoCreatedReservations':true,'deploymentType':'DENSE',"
		    "'timeWindow':{'startTime':'2027-01-11T00:00:00Z',"
		    "'endTime':'2027-01-13T00:00:00Z'},'specificSkuProperties':{'totalCount':'2',"
		    "'instanceProperties':{'machineType':'a3-ultragpu-8g'}}}",
		    patch);
}

int buy(const char *patch)
{
	return buy_as(NULL, patch);
}

const char *finish(void)
{
	assert_int_equal(world.response.status, 200);
	assert_field("status", "RUNNING");
	pass(SECOND);
	assert_int_equal(get(strstr(field("selfLink"), "/compute/v1/")), 200);
	assert_field("status", "DONE");
	return doc_get(world.reply, "error") ? field("error.errors.0.code") : "";
}

void make_template(const char *machine_type)
{
	g_autofree char *patch =
		g_strdup_printf("{'properties':{'machineType':'%s'}}", machine_type);

	post("global/instanceTemplates",
	     "{'name':'tmpl','properties':{'labels':{'site':'here'},"
	     "'disks':[{'boot':true,'initializeParams':{'diskSizeGb':100,'diskType':'pd-ssd'}}],"
	     "'networkInterfaces':[{'accessConfigs':[{}]}]," BOUND "}}",
	     patch);
	assert_string_equal(finish(), "");
}

const char *field(const char *path)
{
	json_object *value = doc_get(world.reply, path);

	return value ? json_object_get_string(value) : "absent";
}

const char *field_of(const char *resource, const char *path)
{
	assert_int_equal(get(resource), 200);
	return field(path);
}
