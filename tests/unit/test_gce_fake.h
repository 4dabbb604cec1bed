// SPDX-License-Identifier: GPL-3.0-or-later
/*
 * What the client's tests link in place of the network and the daemon: a Google that answers from
 * a script, and tasks that take turns under a clock that only sleeping moves. To spare
 * backslashes, JSON in the tests is written with single quotes.
 */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include "core/task.h"
#include "gce/fleet.h"
#include "gce/http.h"
#include "gce/jpath.h"

/* Last, since it makes a macro of fail(). */
#include <cmocka.h>

#define NOW ((time_t)1800000000) /* 2027-01-15T08:00:00Z */
#define PROJECT "https://compute.test/v1/projects/demo"
#define ZONE PROJECT "/zones/us-east5-b"

/* Statuses that stand for no answer. */
#define UNSENT (-1)
#define LOST (-2)

#define ERROR(code, reason) \
	"{'error':{'code':" #code ",'message':'It is so','errors':[{'reason':'" reason "'}]}}"
#define NOT_FOUND 404, ERROR(404, "notFound")
#define OPERATION(rest) "{'kind':'compute#operation','name':'op'," rest "}"
#define RUNNING 200, OPERATION("'status':'RUNNING'")
#define DONE 200, OPERATION("'status':'DONE'")
#define FAILED(code) \
	200, OPERATION("'status':'DONE','error':{'errors':[{'code':'" code "','message':'No'}]}")

extern struct fake {
	struct config config;
	struct gce *gce;
	struct text why;
	int64_t now_ms;
	int tokens; /* that the metadata server gave: "secret-1" and so on, each for an hour */
	bool metadata_is_down;
	bool is_holding;   /* requests wait until the test clears this */
	bool is_unordered; /* requests may come in any order */
	int in_flight, tasks;
	char *url, *body, *headers; /* of the last request, the metadata server's apart */
	GPtrArray *bodies;
} fake;

/* The next request must match the pattern, "METHOD URL" with * for anything, and gets this. */
void answer(const char *pattern, int status, const char *json);

/* Gives other tasks the turn until the condition holds. */
#define AWAIT(condition) \
	while (!(condition)) \
	task_wait(0)

void assert_json(const char *actual, const char *path, const char *expected);
void assert_says(const char *words);

int fake_setup(void **state);
int fake_teardown(void **state);

#define TEST(name) static void name(void **state G_GNUC_UNUSED)
#define WITH_FAKE(name) cmocka_unit_test_setup_teardown(name, fake_setup, fake_teardown)
