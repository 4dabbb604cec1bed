// SPDX-License-Identifier: GPL-3.0-or-later
/* The coming weeks as a chart: a row for each booking, and one for each pool's free nodes. */
#include "cli/table.h"

#define WEEKS_USUAL 4
#define WEEKS_MOST 30
#define CHART_WIDTH 56 /* characters, but a day never gets fewer than one */
#define LABEL_WIDTH 22

struct chart {
	int days, cells_a_day;
	time_t edges[WEEKS_MOST * 7 + 1]; /* of the cells: a day is not always 24 hours */
};

static int cell_count(const struct chart *chart)
{
	return chart->days * chart->cells_a_day;
}

static void lay_out(struct chart *chart, int weeks)
{
	time_t now = time(NULL);
	struct tm today;

	chart->days = 7 * weeks;
	chart->cells_a_day = MAX(CHART_WIDTH / chart->days, 1);
	localtime_r(&now, &today);
	for (int i = 0; i <= cell_count(chart); i++)
		chart->edges[i] = mktime(&(struct tm){
			.tm_year = today.tm_year,
			.tm_mon = today.tm_mon,
			.tm_mday = today.tm_mday + i / chart->cells_a_day,
			.tm_hour = i % chart->cells_a_day * 24 / chart->cells_a_day,
			.tm_isdst = -1,
		});
}

static void print_dates(const struct chart *chart)
{
	int step = (chart->cells_a_day >= 8 ? 1 : 7) * chart->cells_a_day;
	char date[16];
	struct tm tm;

	strftime(date, sizeof(date), "%Z", localtime_r(chart->edges, &tm));
	printf("%-*s", LABEL_WIDTH, date);
	for (int i = 0; i < cell_count(chart); i += step) {
		strftime(date, sizeof(date), "|%b %-d", localtime_r(&chart->edges[i], &tm));
		printf("%-*s", i + step < cell_count(chart) ? step : 0, date);
	}
	putchar('\n');
}

static void print_booking(const struct chart *chart, json_object *booking)
{
	const char *state = string_of(booking, "state");
	time_t start = time_of(booking, "start"), end = time_of(booking, "end");
	bool is_wish = list_has("NEEDS_APPROVAL,REQUESTING", state);
	struct word name =
		word("%s", member(booking, "name") ? string_of(booking, "name") : "(private)");

	printf("  %-*.*s %3d %s", LABEL_WIDTH - 7, LABEL_WIDTH - 7, name.s,
	       number_of(booking, "nodes"), state_colour(state));
	for (int i = 0; i < cell_count(chart); i++)
		putchar(start < chart->edges[i + 1] && chart->edges[i] < end ? "#?"[is_wish] : ' ');
	printf("%s", state_colour(NULL));
	if (member(booking, "name"))
		printf("  %s; %s", string_of(booking, "user"), terms_of(booking).s);
	putchar('\n');
}

/* A booking takes its nodes at its start, and gives them back at its end. */
struct change {
	time_t time;
	int nodes;
};

static int compare_changes(const void *a, const void *b)
{
	const struct change *first = a, *second = b;
	time_t order = first->time - second->time ?: first->nodes - second->nodes;

	return (order > 0) - (order < 0);
}

/* The fewest nodes that are free at any moment of each cell. */
static void count_free(const struct chart *chart, json_object *pool, int *counts)
{
	g_autoptr(GArray) array = g_array_new(false, false, sizeof(struct change));
	int held = 0;

	FOR_EACH_ELEMENT(booking, member(pool, "bookings")) {
		int nodes = number_of(booking.object, "nodes");
		struct change both[] = { { time_of(booking.object, "start"), nodes },
					 { time_of(booking.object, "end"), -nodes } };

		g_array_append_vals(array, both, COUNT_OF(both));
	}
	g_array_sort(array, compare_changes);

	const struct change *changes = (const struct change *)array->data;

	for (guint cell = 0, next = 0; (int)cell < cell_count(chart); cell++) {
		while (next < array->len && changes[next].time <= chart->edges[cell])
			held += changes[next++].nodes;

		int most = held;

		while (next < array->len && changes[next].time < chart->edges[cell + 1]) {
			held += changes[next++].nodes;
			most = MAX(most, held);
		}
		counts[cell] = MAX(number_of(pool, "nodes") - most, 0);
	}
}

/* A count stands where it begins to hold. A run too short for its digits is marked +. */
static void print_free(const struct chart *chart, json_object *pool)
{
	int counts[COUNT_OF(chart->edges)], cells = cell_count(chart);

	count_free(chart, pool, counts);
	printf("  %-*s", LABEL_WIDTH - 2, "free nodes");
	for (int i = 0, run; i < cells; i += run) {
		struct word count = word("%d", counts[i]);
		int digits = (int)strlen(count.s);

		for (run = 1; i + run < cells && counts[i + run] == counts[i]; run++)
			;
		for (int j = 0; j < run; j++)
			putchar(digits > run ? '+' : j < digits ? count.s[j] : '.');
	}
	putchar('\n');
}

static int compare_starts(const void *a, const void *b)
{
	return strcmp(string_of(*(json_object *const *)a, "start"),
		      string_of(*(json_object *const *)b, "start"));
}

static void print_pool(const struct chart *chart, json_object *pool)
{
	json_object *bookings = member(pool, "bookings");
	int beyond = 0;

	printf("%s in %s, %d nodes\n", string_of(pool, "partition"), string_of(pool, "zone"),
	       number_of(pool, "nodes"));
	json_object_array_sort(bookings, compare_starts);
	FOR_EACH_ELEMENT(booking, bookings) {
		if (time_of(booking.object, "start") < chart->edges[cell_count(chart)])
			print_booking(chart, booking.object);
		else
			beyond++;
	}
	print_free(chart, pool);
	if (beyond)
		printf("  and %d later: see --weeks\n", beyond);
}

enum status print_timeline(const struct invocation *invocation, json_object *reply)
{
	int64_t weeks = WEEKS_USUAL;
	struct chart chart;

	if (member(invocation->options, "weeks") &&
	    !number_parse(string_of(invocation->options, "weeks"), 1, WEEKS_MOST, &weeks))
		return complain(STATUS_USAGE, "--weeks takes a number from 1 to %d", WEEKS_MOST);
	lay_out(&chart, (int)weeks);
	print_dates(&chart);
	FOR_EACH_ELEMENT(pool, member(reply, "pools"))
		print_pool(&chart, pool.object);
	puts("\n# bought, ? not bought yet. Free nodes are Slurm's; 'scalendar avail' asks "
	     "Google.");
	return STATUS_OK;
}
