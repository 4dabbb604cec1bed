// SPDX-License-Identifier: GPL-3.0-or-later
/* What the tests of the core, the plugins and the store share. */
#pragma once

#include <glib.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "core/booking.h"

/* Last, since it makes a macro of fail(). */
#include <cmocka.h>

#define NOW ((time_t)1800000000) /* 2027-01-15T08:00:00Z */
#define BERLIN "CET-1CEST,M3.5.0,M10.5.0/3"
#define DOLLARS(amount) ((money_t)((amount)*100LL + 0.5) * MONEY_CENT)

#define TEST(name) static void name(void **state G_GNUC_UNUSED)
#define WITH_SETUP(name) cmocka_unit_test_setup_teardown(name, setup, teardown)
#define EACH(row, table) FOR_EACH(row, table, COUNT_OF(table))

#define CHECK(condition, ...) \
	do { \
		if (!(condition)) { \
			print_error(__VA_ARGS__); \
			print_error("\n"); \
			fail_msg("not so that %s", #condition); \
			abort(); \
		} \
	} while (0)

/* The text, which came of the input, must hold the words. */
#define CHECK_SAYS(input, text, words) \
	CHECK(strstr(text, words), "%s gave \"%s\", without \"%s\"", input, text, words)

/* A calendar.conf. Global keys may be put before it. */
extern const char site[];

/* Loads the text as a file named calendar.conf. */
bool config_from(const char *text, size_t size, struct config *config, struct text *why);

time_t at(const char *rfc3339);
void set_time_zone(const char *zone);

/* A folder that lasts as long as the program, and a path in it that lasts until the next call. */
const char *scratch_folder(void);
const char *scratch_path(const char *name);
void scratch_empty(void);

/* Writes a new file, and renames it into place. A size of -1 stands for the string's length. */
void scratch_write(const char *name, const void *bytes, ssize_t size);

/* A file in tests/unit/fixtures, for the caller to g_free(). */
char *fixture(const char *name);

/* Loads a plugin of this build as Slurm does, and finds one of its symbols. */
void *plugin_symbol(const char *plugin, const char *name);

/* Fails if the heap, the open files or the mapped ones have grown after that many calls. */
void check_no_leak(void (*call)(int serial), int count);

/* Seeded by $TEST_SEED, or else by 1. */
int64_t random_between(int64_t least, int64_t most);
