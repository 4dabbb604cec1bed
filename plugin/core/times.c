// SPDX-License-Identifier: GPL-3.0-or-later
/* Time zones, and times written out. time_parse.c reads them. */
#include "core/times.h"

#include <stdio.h>
#include <string.h>

/* Past the end of the longest window that starts at the farthest horizon. */
#define ZONE_REACH (220 * DAY)
/* No zone changes its offset twice within this. */
#define ZONE_STEP (20 * DAY)

struct zone_span local_zone_at(const struct local_zone *zone, time_t time)
{
	struct zone_span span = { .from = time };
	struct tm local = { .tm_zone = "UTC" };

	if (zone && zone->count) {
		int i = zone->count - 1;

		while (i > 0 && zone->spans[i].from > time)
			i--;
		return zone->spans[i];
	}
	localtime_r(&time, &local);
	span.offset = (int)local.tm_gmtoff;
	COPY(span.name, local.tm_zone);
	return span;
}

static long offset_at(time_t time)
{
	struct tm local = { 0 };

	localtime_r(&time, &local);
	return local.tm_gmtoff;
}

/* The first minute after "before", and no later than "after", that does not have the offset. */
static time_t find_change(time_t before, time_t after, long offset)
{
	while (after - before > MINUTE) {
		time_t middle = round_up(before + (after - before) / 2, MINUTE);

		if (offset_at(middle) == offset)
			before = middle;
		else
			after = middle;
	}
	return after;
}

struct word local_zone_describe(time_t now)
{
	struct zone_span span = local_zone_at(NULL, now);
	/* With the present time in it, Slurm's accounting would store each job's environment anew.
	 */
	struct word result = word("0:%d:%s", span.offset, span.name);
	size_t count = 1;

	for (time_t t = now / MINUTE * MINUTE; t < now + ZONE_REACH && count < ZONE_SPANS_MOST;
	     t += ZONE_STEP) {
		if (offset_at(t + ZONE_STEP) == span.offset)
			continue;
		span = local_zone_at(NULL, find_change(t, t + ZONE_STEP, span.offset));
		result = word("%s,%ld:%d:%s", result.s, span.from, span.offset, span.name);
		count++;
	}
	return result;
}

static bool span_parse(char *string, struct zone_span *span)
{
	const char *from = strsep(&string, ":"), *offset = strsep(&string, ":");
	int64_t seconds;

	if (!string || !number_parse(from, 0, TIME_LATEST, &span->from) ||
	    !number_parse(offset, -DAY, DAY, &seconds) || !COPY(span->name, string))
		return false;
	span->offset = (int)seconds;
	make_printable(span->name);
	return true;
}

bool local_zone_parse(const char *string, struct local_zone *zone)
{
	struct local_zone parsed = { 0 };

	FOR_EACH_ITEM(item, string)
		if (parsed.count == COUNT_OF(parsed.spans) ||
		    !span_parse(item.word.s, &parsed.spans[parsed.count++]))
			return false;
	*zone = parsed;
	return parsed.count > 0;
}

static struct word format_clock(time_t clock, const char *format)
{
	struct word result = { "?" };
	struct tm fields;

#pragma GCC diagnostic ignored "-Wformat-nonliteral"
	if (gmtime_r(&clock, &fields))
		strftime(result.s, sizeof(result.s), format, &fields);
	return result;
}

struct word time_rfc3339(time_t time)
{
	return format_clock(time, "%FT%TZ");
}

struct word time_text(time_t time, const struct local_zone *zone)
{
	struct zone_span span = local_zone_at(zone, time);

	return word("%s %s", format_clock(time + span.offset, "%F %R").s, span.name);
}

struct word time_option(time_t time, const struct local_zone *zone)
{
	return format_clock(time + local_zone_at(zone, time).offset,
			    time % MINUTE ? "%FT%T" : "%FT%R");
}

struct word length_text(time_t length)
{
	static const struct {
		time_t size;
		char letter;
	} units[] = { { DAY, 'd' }, { HOUR, 'h' }, { MINUTE, 'm' } };
	struct word result = { "" };

	if (length < MINUTE)
		return word("%lds", length);
	FOR_EACH(unit, units, COUNT_OF(units)) {
		if (length >= unit->size)
			result = word("%s%s%ld%c", result.s, *result.s ? " " : "",
				      length / unit->size, unit->letter);
		length %= unit->size;
	}
	return result;
}

struct word length_option(time_t length)
{
	return word("%ld-%s", length / DAY, format_clock(length % DAY, "%T").s);
}
