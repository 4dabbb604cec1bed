/* SPDX-License-Identifier: GPL-3.0-or-later */
/* Instants and lengths, all in milliseconds. The parsers return -1 for NULL or bad text. */
#pragma once

#include <json.h>
#include <stdint.h>

#define SECOND INT64_C(1000)
#define MINUTE (60 * SECOND)
#define HOUR (60 * MINUTE)
#define DAY (24 * HOUR)
#define NEVER INT64_MAX

/* RFC 3339. */
int64_t instant_parse(const char *text);
/* Digits and one of ms, s, m, h and d. */
int64_t length_in_ms(const char *text);
/* Google's "86400s", with an optional fraction. */
int64_t seconds_parse(const char *text);

/* One resource mixes these two styles: 2027-03-01T09:00:00Z and 2027-03-01T01:00:00.000-08:00. */
json_object *instant_utc(int64_t ms);
json_object *instant_pacific(int64_t ms);

int64_t round_up(int64_t ms, int64_t unit);
