/* SPDX-License-Identifier: GPL-3.0-or-later */
#include "times.h"

#include <glib.h>
#include <string.h>
#include <time.h>

int64_t instant_parse(const char *text)
{
	/* GLib reads all of ISO 8601, which is more than Google does. */
	if (!text || strlen(text) < 20 || text[7] != '-' || text[10] != 'T' || text[16] != ':')
		return -1;

	g_autoptr(GDateTime) instant = g_date_time_new_from_iso8601(text, NULL);
	if (!instant)
		return -1;
	return g_date_time_to_unix(instant) * SECOND + g_date_time_get_microsecond(instant) / 1000;
}

int64_t length_in_ms(const char *text)
{
	static const struct {
		const char *suffix;
		int64_t ms;
	} units[] = { { "ms", 1 }, { "s", SECOND }, { "m", MINUTE }, { "h", HOUR }, { "d", DAY } };
	char *suffix;

	if (!text || !g_ascii_isdigit(*text))
		return -1;

	guint64 count = g_ascii_strtoull(text, &suffix, 10);
	for (size_t i = 0; i < G_N_ELEMENTS(units); i++)
		if (!strcmp(suffix, units[i].suffix) && count <= G_MAXINT32)
			return (int64_t)count * units[i].ms;
	return -1;
}

int64_t seconds_parse(const char *text)
{
	char *suffix;

	if (!text || !g_ascii_isdigit(*text))
		return -1;

	double seconds = g_ascii_strtod(text, &suffix);
	return !strcmp(suffix, "s") && seconds <= G_MAXINT32 ? (int64_t)(seconds * SECOND) : -1;
}

static json_object *format(int64_t ms, gboolean fraction, const char *offset)
{
	time_t seconds = ms / SECOND;
	struct tm fields;
	char text[48];
	size_t length = strftime(text, sizeof(text), "%FT%T", gmtime_r(&seconds, &fields));

	if (fraction)
		g_snprintf(text + length, sizeof(text) - length, ".%03d", (int)(ms % SECOND));
	g_strlcat(text, offset, sizeof(text));
	return json_object_new_string(text);
}

json_object *instant_utc(int64_t ms)
{
	return format(ms, ms % SECOND != 0, "Z");
}

json_object *instant_pacific(int64_t ms)
{
	return format(ms - 8 * HOUR, TRUE, "-08:00");
}

int64_t round_up(int64_t ms, int64_t unit)
{
	return (ms + unit - 1) / unit * unit;
}
