/* SPDX-License-Identifier: GPL-3.0-or-later */
/* What the emulator's tests share: one model, one clock, and the last response. */
#pragma once

#include "../../contrib/emulator/doc.h"
#include "../../contrib/emulator/emulator.h"
#include "../../contrib/emulator/times.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

#define TEST(name) static void name(void **state G_GNUC_UNUSED)
#define CASE(name) cmocka_unit_test_setup_teardown(name, world_set_up, world_tear_down)

/* The clock begins at 2027-01-01T00:00:00Z, and the usual window ten days later. */
#define EPOCH_MS INT64_C(1798761600000)
#define START_MS (EPOCH_MS + 10 * DAY)
#define END_MS (START_MS + 2 * DAY)

#define ZONE "zones/us-central1-a/"
#define FUTURE ZONE "futureReservations/fr"
#define RESERVATION ZONE "reservations/res"
#define UUID "0f8fad5b-d9cb-469f-a165-70867728950e"

/* JSON is written with single quotes. */
#define BOUND \
	"'reservationAffinity':{'consumeReservationType':'SPECIFIC_RESERVATION'," \
	"'key':'compute.googleapis.com/reservation-name','values':['res']}," \
	"'scheduling':{'provisioningModel':'RESERVATION_BOUND'," \
	"'instanceTerminationAction':'DELETE','onHostMaintenance':'TERMINATE'}"
#define CHIPS(family, count) \
	"{'deploymentType':null,'specificSkuProperties':null,'aggregateReservation':{" \
	"'vmFamily':'VM_FAMILY_CLOUD_TPU_" family "','workloadType':'BATCH'," \
	"'reservedResources':[{'accelerator':{'acceleratorCount':" #count "}}]}}"

extern struct world {
	struct emulator *emu;
	int64_t now_ms;
	const char *authorization, *metadata_flavor;
	GString *guests; /* "+NAME " for each start and "-NAME " for each stop */
	struct emulator_response response;
	json_object *reply;
} world;

int world_set_up(void **state);
int world_tear_down(void **state);
void world_restart(const char *project, uint32_t seed);

void pass(int64_t length_ms);
void pass_until(int64_t instant_ms);
void fault(const char *line);

/* These return the HTTP status. A path without a leading slash lies below the project. */
int call(const char *method, const char *path, const char *body);
int get(const char *path);
/* Posts the body with an RFC 7396 patch, which may be NULL, applied. */
int post(const char *path, const char *body, const char *patch);
/* Requests two a3-ultragpu-8g as "fr" and "res", with a requestId unless that is NULL. */
int buy_as(const char *request_id, const char *patch);
int buy(const char *patch);

/* Lets the operation in the last reply finish, and reads it. Returns its error code, or "". */
const char *finish(void);
/* Makes the template "tmpl", bound to "res". */
void make_template(const char *machine_type);

/* A value in the last reply as text, or "absent". */
const char *field(const char *path);
const char *field_of(const char *resource, const char *path);

#define assert_field(path, text) assert_string_equal(field(path), text)
#define assert_reason(text) assert_field("error.errors.0.reason", text)
#define assert_status(text) assert_string_equal(field_of(FUTURE, "status.procurementStatus"), text)
#define assert_length(path, count) assert_int_equal(doc_length(world.reply, path), count)
