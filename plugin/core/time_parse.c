// SPDX-License-Identifier: GPL-3.0-or-later
/* Times, lengths and windows as people type them. Each reader moves a cursor past what it takes. */
#include <ctype.h>
#include <string.h>

#include "core/times.h"

#define LENGTH_MOST (3650 * DAY)

static bool take(const char **at, const char *literal)
{
	if (!has_prefix(*at, literal))
		return false;
	*at += strlen(literal);
	return true;
}

static bool take_one_of(const char **at, const char *characters)
{
	if (!**at || !strchr(characters, **at))
		return false;
	++*at;
	return true;
}

static void skip_spaces(const char **at)
{
	*at += strspn(*at, " ");
}

static bool take_digits(const char **at, int least, int most, int *number)
{
	int count = 0;

	for (*number = 0; count < most && isdigit((unsigned char)(*at)[count]); count++)
		*number = *number * 10 + (*at)[count] - '0';
	if (count < least)
		return false;
	*at += count;
	return true;
}

/* Any beginning of a unit's name, or a usual short form. */
static bool take_unit(const char **at, time_t *size)
{
	static const struct {
		const char *name;
		time_t size;
	} units[] = { { "seconds", 1 },	  { "secs", 1 },       { "minutes", MINUTE },
		      { "mins", MINUTE }, { "hours", HOUR },   { "hrs", HOUR },
		      { "days", DAY },	  { "weeks", 7 * DAY } };
	size_t length = strspn(*at, "abcdefghijklmnopqrstuvwxyz");

	FOR_EACH(unit, units, COUNT_OF(units))
		if (length && strncmp(*at, unit->name, length) == 0) {
			*at += length;
			*size = unit->size;
			return true;
		}
	return false;
}

/* 1d12h, or "2 weeks". */
static bool read_units(const char *at, time_t *length)
{
	*length = 0;
	do {
		time_t size;
		int count;

		if (!take_digits(&at, 1, 9, &count))
			return false;
		skip_spaces(&at);
		if (!take_unit(&at, &size))
			return false;
		skip_spaces(&at);
		*length += count * size;
	} while (*at);
	return *length <= LENGTH_MOST;
}

/* M, M:S, H:M:S, D-H, D-H:M or D-H:M:S. */
static bool read_slurm_length(const char *at, time_t *length)
{
	int days = 0, part[3] = { 0 }, count = 0;
	bool has_days = strchr(at, '-');

	if (has_days && !(take_digits(&at, 1, 9, &days) && take(&at, "-")))
		return false;
	do {
		if (!take_digits(&at, 1, 9, &part[count++]))
			return false;
	} while (count < 3 && take(&at, ":"));
	if (has_days || count == 3)
		*length = days * DAY + part[0] * HOUR + part[1] * MINUTE + part[2];
	else
		*length = part[0] * MINUTE + part[1];
	return !*at && *length <= LENGTH_MOST;
}

/* The input without the blanks around it, and in lower case. */
static bool input_read(const char *string, struct word *input)
{
	if (!COPY(input->s, string))
		return false;
	make_lower(input->s);
	return true;
}

bool length_parse(const char *string, time_t *length, struct text *why)
{
	struct word input;

	if (!input_read(string, &input) ||
	    !(read_units(input.s, length) || read_slurm_length(input.s, length)))
		return fail(why,
			    "\"%s\" is not a length of time: write it like 36h, 14d or 1-12:00:00",
			    shown(string).s);
	return true;
}

/* Nothing, or :SS with any fraction, which is dropped. */
static bool take_seconds(const char **at, int *second)
{
	if (!take(at, ":"))
		return true;
	if (!take_digits(at, 2, 2, second))
		return false;
	if (take(at, "."))
		*at += strspn(*at, "0123456789");
	return true;
}

static bool take_clock(const char **at, time_t *clock)
{
	static const struct {
		const char *name;
		int hour;
	} names[] = { { "midnight", 0 },
		      { "elevenses", 11 },
		      { "noon", 12 },
		      { "fika", 15 },
		      { "teatime", 16 } };
	int hour, minute = 0, second = 0;

	FOR_EACH(name, names, COUNT_OF(names))
		if (take(at, name->name)) {
			*clock = name->hour * HOUR;
			return true;
		}
	if (!take_digits(at, 1, 2, &hour))
		return false;

	bool has_minute = take(at, ":");

	if (has_minute && (!take_digits(at, 2, 2, &minute) || !take_seconds(at, &second)))
		return false;
	skip_spaces(at);

	bool is_pm = take(at, "pm");

	if (is_pm || take(at, "am")) {
		if (hour < 1 || hour > 12)
			return false;
		hour = hour % 12 + (is_pm ? 12 : 0);
	} else if (!has_minute) {
		return false;
	}
	*clock = hour * HOUR + minute * MINUTE + second;
	return minute < 60 && second < 60 && *clock <= DAY;
}

static bool take_offset(const char **at, time_t *offset)
{
	bool is_utc = take(at, "z") || take(at, "utc") || take(at, "gmt");
	int sign = **at == '-' ? -1 : 1, hours, minutes = 0;

	*offset = 0;
	if (!take_one_of(at, "+-"))
		return is_utc;
	if (!take_digits(at, 1, 2, &hours) ||
	    ((take(at, ":") || **at) && !take_digits(at, 2, 2, &minutes)))
		return false;
	*offset = sign * (hours * HOUR + minutes * MINUTE);
	return hours < 24 && minutes < 60;
}

/* Midnight of that day, on a clock that knows no zone. */
static bool make_date(int year, int month, int day, time_t *date)
{
	struct tm fields = { .tm_year = year - 1900, .tm_mon = month - 1, .tm_mday = day };

	*date = timegm(&fields);
	return year >= 1970 && fields.tm_mon == month - 1 && fields.tm_mday == day;
}

static bool take_iso_date(const char **at, time_t *date)
{
	int year, month, day;

	return take_digits(at, 4, 4, &year) && take_one_of(at, "-/.") &&
	       take_digits(at, 1, 2, &month) && take_one_of(at, "-/.") &&
	       take_digits(at, 1, 2, &day) && make_date(year, month, day, date);
}

/* Slurm's MM/DD[/YY]. Much of the world puts the day first, so it must be plain which is meant. */
static bool take_slurm_date(const char **at, time_t today, time_t *date, bool *is_ambiguous)
{
	int month, day, year;
	struct tm fields;

	if (!take_digits(at, 1, 2, &month) || !take_one_of(at, "/.") ||
	    !take_digits(at, 1, 2, &day))
		return false;
	*is_ambiguous = day <= 12 && month <= 12 && day != month;
	if (take_one_of(at, "/."))
		return take_digits(at, 2, 4, &year) &&
		       make_date(year < 100 ? 2000 + year : year, month, day, date);
	year = gmtime_r(&today, &fields)->tm_year + 1900;
	return (make_date(year, month, day, date) && *date >= today) ||
	       make_date(year + 1, month, day, date);
}

/* What a clock on the wall shows, and its offset if that was given. */
struct reading {
	time_t wall, offset;
	bool has_offset, is_ambiguous;
};

static bool read_wall(const char *string, time_t wall_now, struct reading *reading)
{
	time_t today = wall_now / DAY * DAY, date = today, clock = 0;
	const char *at = string;
	bool has_date = true;

	if (take(&at, "tomorrow"))
		date += DAY;
	else if (!take(&at, "today") && !take_iso_date(&at, &date)) {
		at = string;
		has_date = take_slurm_date(&at, today, &date, &reading->is_ambiguous);
	}
	if (!has_date) {
		at = string;
		if (!take_clock(&at, &clock))
			return false;
		date = today + clock < wall_now ? today + DAY : today;
	} else if (*at && !same(at, "z") && !same(at, " utc")) {
		take_one_of(&at, "t_-, ");
		skip_spaces(&at);
		if (!take_clock(&at, &clock))
			return false;
	}
	skip_spaces(&at);
	reading->wall = date + clock;
	reading->has_offset = *at;
	return (!*at || take_offset(&at, &reading->offset)) && !*at;
}

/* A wall clock shows some times twice in a year, and others never. */
static bool place_in_zone(const char *string, time_t wall, const struct local_zone *zone,
			  time_t *time, struct text *why)
{
	time_t first = wall - local_zone_at(zone, wall - DAY).offset;
	time_t second = wall - local_zone_at(zone, wall + DAY).offset;
	bool first_fits = first + local_zone_at(zone, first).offset == wall;
	bool second_fits = second + local_zone_at(zone, second).offset == wall;

	if (first != second && first_fits == second_fits)
		return fail(why, "\"%s\" %s when the clocks change: write %s or %s",
			    shown(string).s, first_fits ? "comes twice" : "is skipped",
			    time_rfc3339(first).s, time_rfc3339(second).s);
	*time = first_fits ? first : second;
	return true;
}

/* What follows "now": nothing, +SECONDS or +LENGTH. */
static bool read_from_now(const char *at, time_t *length)
{
	*length = 0;
	skip_spaces(&at);
	if (!take(&at, "+"))
		return !*at;
	skip_spaces(&at);
	return number_parse(at, 0, LENGTH_MOST, length) || read_units(at, length);
}

bool time_parse(const char *string, time_t now, const struct local_zone *zone, time_t *time,
		struct text *why)
{
	struct reading reading = { 0 };
	struct word input;
	bool fits = input_read(string, &input);
	time_t length;

	if (fits && has_prefix(input.s, "now") && read_from_now(input.s + strlen("now"), &length)) {
		*time = now + length;
		return true;
	}
	if (!fits || !read_wall(input.s, now + local_zone_at(zone, now).offset, &reading))
		return fail(why,
			    "\"%s\" is not a time: write it like 2027-03-01T09:00, "
			    "2027-03-01T09:00+01:00 or now+5days",
			    shown(string).s);
	if (reading.is_ambiguous)
		return fail(why,
			    "\"%s\" could have the month or the day first: write it as YYYY-MM-DD",
			    shown(string).s);
	if (!reading.has_offset)
		return place_in_zone(string, reading.wall, zone, time, why);
	*time = reading.wall - reading.offset;
	return true;
}

bool time_parse_rfc3339(const char *string, time_t *time)
{
	time_t date, clock, offset;
	struct word input;
	const char *at = input.s;

	if (!input_read(string, &input) || !take_iso_date(&at, &date) || !take(&at, "t") ||
	    !take_clock(&at, &clock) || !take_offset(&at, &offset) || *at)
		return false;
	*time = date + clock - offset;
	return true;
}

static bool end_parse(const char *string, time_t now, const struct local_zone *zone, time_t start,
		      time_t *end, struct text *why)
{
	time_t length = 0;

	skip_spaces(&string);
	if (!take(&string, "+"))
		return time_parse(string, now, zone, end, why);
	if (!length_parse(string, &length, why))
		return false;
	*end = start + length;
	return true;
}

/* Dates may hold slashes of their own, so this is the one before a plus, else the middle one. */
static const char *find_divider(const char *string)
{
	const char *slashes[8];
	size_t count = 0;

	for (const char *c = strchr(string, '/'); c && count < COUNT_OF(slashes);
	     c = strchr(c + 1, '/')) {
		if (c[1 + strspn(c + 1, " ")] == '+')
			return c;
		slashes[count++] = c;
	}
	return count % 2 ? slashes[count / 2] : NULL;
}

bool window_parse(const char *string, time_t now, const struct local_zone *zone, time_t *start,
		  time_t *end, struct text *why)
{
	struct word input;
	const char *divider = COPY(input.s, string) ? find_divider(input.s) : NULL;

	if (!divider)
		return fail(why,
			    "\"%s\" is not a window: write START/END or START/+LENGTH, "
			    "like 2027-03-01T09:00/+14d",
			    shown(string).s);
	if (!time_parse(word("%.*s", (int)(divider - input.s), input.s).s, now, zone, start, why) ||
	    !end_parse(divider + 1, now, zone, *start, end, why))
		return false;
	if (*end <= *start)
		return fail(why, "the window ends at %s, which is not after its start at %s",
			    time_text(*end, zone).s, time_text(*start, zone).s);
	return true;
}
