// SPDX-License-Identifier: GPL-3.0-or-later
/* Instants and lengths of time, as people type and read them. All are in whole seconds. */
#pragma once

#include <time.h>

#include "core/text.h"

#define MINUTE ((time_t)60)
#define HOUR (60 * MINUTE)
#define DAY (24 * HOUR)
#define TIME_LATEST ((time_t)253402300799) /* the end of the year 9999 */
#define ZONE_SPANS_MOST 4

/*
 * A submitter's time zone over the months in which a booking can lie. It travels with the job,
 * because slurmctld can neither know that zone nor switch to it. NULL, or no spans, stands for
 * this process's zone.
 */
struct local_zone {
	int count;
	struct zone_span {
		time_t from;
		int offset;
		char name[8];
	} spans[ZONE_SPANS_MOST];
};

struct zone_span local_zone_at(const struct local_zone *zone, time_t time);

/* This process's zone, for local_zone_parse(). */
struct word local_zone_describe(time_t now);
bool local_zone_parse(const char *string, struct local_zone *zone);

/* RFC 3339 or Slurm's spelling: 2027-03-01T09:00, 03/25/27, tomorrow, now+4days, and so on. */
bool time_parse(const char *string, time_t now, const struct local_zone *zone, time_t *time,
		struct text *why);

/* RFC 3339 with an offset, and nothing else. A fraction of a second is dropped. */
bool time_parse_rfc3339(const char *string, time_t *time);

/* 90m, 36h, 2w, 1d12h, "14 days", or Slurm's 14-00:00:00. A bare number is minutes. */
bool length_parse(const char *string, time_t *length, struct text *why);

/* START/END or START/+LENGTH. */
bool window_parse(const char *string, time_t now, const struct local_zone *zone, time_t *start,
		  time_t *end, struct text *why);

struct word time_rfc3339(time_t time);				     /* 2027-03-01T08:00:00Z */
struct word time_text(time_t time, const struct local_zone *zone);   /* 2027-03-01 09:00 CET */
struct word time_option(time_t time, const struct local_zone *zone); /* 2027-03-01T09:00 */
struct word length_text(time_t length);				     /* 13d 30m */
struct word length_option(time_t length);			     /* 13-00:30:00 */

static inline time_t earlier(time_t a, time_t b)
{
	return a < b ? a : b;
}

static inline time_t later(time_t a, time_t b)
{
	return a > b ? a : b;
}

static inline time_t round_up(time_t time, time_t unit)
{
	return (time + unit - 1) / unit * unit;
}
