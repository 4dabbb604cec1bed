// SPDX-License-Identifier: GPL-3.0-or-later
/* Bookings and their cancellation deadlines as iCalendar (RFC 5545). */
#include "cli/table.h"

#define LINE_OCTETS_MOST 75

/* Folds the line, never inside a character. */
static void print_folded(const char *line)
{
	int octets = 0;

	for (const char *c = line; *c; c = g_utf8_next_char(c)) {
		int size = (int)(g_utf8_next_char(c) - c);

		if (octets + size > LINE_OCTETS_MOST) {
			fputs("\r\n ", stdout);
			octets = 1;
		}
		octets += printf("%.*s", size, c);
	}
	fputs("\r\n", stdout);
}

static void print_text(const char *property, const char *text)
{
	g_autoptr(GString) line = g_string_append_c(g_string_new(property), ':');

	for (const char *c = text; *c; c++) {
		if (strchr("\\;,\n", *c))
			g_string_append_c(line, '\\');
		g_string_append_c(line, *c == '\n' ? 'n' : *c);
	}
	print_folded(line->str);
}

static void print_time(const char *property, time_t time)
{
	char value[sizeof("20270301T080000Z")];
	struct tm tm;

	strftime(value, sizeof(value), "%Y%m%dT%H%M%SZ", gmtime_r(&time, &tm));
	print_text(property, value);
}

static const char *status_of(json_object *booking)
{
	if (!flag_of(booking, "owed"))
		return "CANCELLED";
	return list_has("NEEDS_APPROVAL,REQUESTING", string_of(booking, "state")) ? "TENTATIVE"
										  : "CONFIRMED";
}

/* An event's UID never changes, so a calendar that subscribes updates it in place. */
static void print_event(json_object *booking, const char *kind, const char *summary, time_t start,
			time_t end)
{
	g_autofree char *cost = cell_text(booking, &(struct column){ "cost", "", CELL_MONEY });
	g_autofree char *description =
		g_strdup_printf("%s: %s\nOwner: %s\nCost: %s\n%s", string_of(booking, "state"),
				string_of(booking, "status"), string_of(booking, "user"), cost,
				terms_of(booking).s);

	print_text("BEGIN", "VEVENT");
	print_text("UID", word("%s-%s@slurm-calendar", string_of(booking, "id"), kind).s);
	print_time("DTSTAMP", time(NULL));
	print_time("DTSTART", start);
	if (end)
		print_time("DTEND", end);
	print_text("SUMMARY", summary);
	print_text("DESCRIPTION", g_strchomp(description));
	print_text("LOCATION", string_of(booking, "zone"));
	print_text("STATUS", status_of(booking));
	print_text("TRANSP", "TRANSPARENT");
	print_text("END", "VEVENT");
}

enum status print_ical(const struct invocation *invocation G_GNUC_UNUSED, json_object *reply)
{
	print_text("BEGIN", "VCALENDAR");
	print_text("VERSION", "2.0");
	print_text("PRODID", "-//slurm-calendar//scalendar " PACKAGE_VERSION "//EN");
	FOR_EACH_ELEMENT(each, member(reply, "bookings")) {
		json_object *booking = each.object;
		const char *name = string_of(booking, "name");

		print_event(booking, "window",
			    word("%s: %d x %s", name, number_of(booking, "nodes"),
				 string_of(booking, "machine_type"))
				    .s,
			    time_of(booking, "start"), time_of(booking, "end"));
		if (member(booking, "cancel_by"))
			print_event(booking, "deadline", word("Last moment to cancel %s", name).s,
				    time_of(booking, "cancel_by"), 0);
	}
	print_text("END", "VCALENDAR");
	return STATUS_OK;
}
