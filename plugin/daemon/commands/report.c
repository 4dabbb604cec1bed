// SPDX-License-Identifier: GPL-3.0-or-later
/* report: money and node-hours, grouped. An hour counts in the month that it falls in. */
#include "daemon/commands/call.h"
#include "daemon/commands/spending.h"

#define MONTHS_BACK 11
#define MONTHS_AHEAD 8 /* past the end of the longest window at the farthest start */
#define MONTHS_MOST 1200
#define ROWS_MOST 10000
#define SEPARATOR "\x1f" /* between the values in a row's key */

enum group {
	BY_MONTH,
	BY_ACCOUNT,
	BY_USER,
	BY_PARTITION,
	BY_BOOKING,
	GROUPS
};

static const char *const group_names[GROUPS] = { "month", "account", "user", "partition",
						 "booking" };

struct period {
	time_t from, to;
	char name[sizeof("2027-03")];
};

struct report {
	struct call *call;
	enum group groups[GROUPS];
	int group_count;
	time_t now, from, to;
	GArray *periods; /* months, or else the whole span */
	GTree *rows;	 /* key to struct spending */
	struct spending total;
};

static bool is_by(const struct report *report, enum group wanted)
{
	FOR_EACH(group, report->groups, report->group_count)
		if (*group == wanted)
			return true;
	return false;
}

static bool read_groups(struct report *report)
{
	FOR_EACH_ITEM(item, call_option(report->call, "by") ?: "") {
		enum group group = 0;

		while (group < GROUPS && g_ascii_strcasecmp(group_names[group], item.word.s))
			group++;
		if (group == GROUPS)
			return fail(&report->call->why,
				    "--by takes month, account, user, partition "
				    "and booking, not '%s'",
				    shown(item.word.s).s);
		if (!is_by(report, group))
			report->groups[report->group_count++] = group;
	}
	if (report->group_count == 0)
		report->groups[report->group_count++] = BY_MONTH;
	return true;
}

static bool read_periods(struct report *report)
{
	struct call *call = report->call;
	const struct config *config = &call->daemon->config;
	struct period period;

	report->to = budget_month(config, report->now, MONTHS_AHEAD + 1);
	if (!call_span(call, &report->from, &report->to))
		return false;
	if (!call_option(call, "since"))
		report->from =
			budget_month(config, earlier(report->now, report->to - 1), -MONTHS_BACK);
	if (report->from >= report->to || report->to - report->from > MONTHS_MOST * 31 * DAY)
		return fail(&call->why,
			    "the report would run from %s to %s; check --since and --until",
			    time_text(report->from, &call->zone).s,
			    time_text(report->to, &call->zone).s);

	for (period.from = report->from; period.from < report->to; period.from = period.to) {
		/* The middle of a month is in that month in every zone. */
		time_t middle = budget_month(config, period.from, 0) + 15 * DAY;

		COPY(period.name, time_rfc3339(middle).s);
		period.to = report->to;
		if (is_by(report, BY_MONTH))
			period.to = earlier(budget_month(config, period.from, 1), report->to);
		g_array_append_val(report->periods, period);
	}
	return true;
}

/* A name can be used again, so a booking's key ends with its id. */
static char *key_of(const struct report *report, const struct booking *booking,
		    const struct period *period)
{
	const char *const values[GROUPS] = { period->name, booking->account, booking->user,
					     booking->partition, booking->name };
	GString *key = g_string_new(NULL);

	FOR_EACH(group, report->groups, report->group_count)
		g_string_append_printf(key, "%s" SEPARATOR, values[*group]);
	if (is_by(report, BY_BOOKING))
		g_string_append(key, id_text(booking->id).s);
	return g_string_free(key, false);
}

static bool is_selected(const struct call *call, const struct booking *booking)
{
	return booking_is_owed(booking) && (call_sees_all(call) || booking->owner == call->uid) &&
	       call_selects(call, "user", booking->user) &&
	       call_selects_account(call, booking->account) &&
	       call_selects(call, "partition", booking->partition);
}

static void add_booking(const struct booking *booking, void *argument)
{
	struct report *report = argument;

	if (!is_selected(report->call, booking) || g_tree_nnodes(report->rows) > ROWS_MOST)
		return;
	FOR_EACH(period, (struct period *)report->periods->data, report->periods->len) {
		g_autofree char *key = NULL;
		struct spending *row;

		if (period->to <= booking->start || period->from >= booking->end)
			continue;
		key = key_of(report, booking, period);
		row = g_tree_lookup(report->rows, key);
		if (!row) {
			row = g_new0(struct spending, 1);
			g_tree_insert(report->rows, g_steal_pointer(&key), row);
		}
		spending_add(row, booking, period->from, period->to, report->now);
		spending_add(&report->total, booking, period->from, period->to, report->now);
	}
}

static json_object *put_spending(json_object *object, const struct config *config,
				 const struct spending *sum)
{
	put_money(object, "cancellable", sum->cancellable);
	put_money(object, "committed", sum->committed);
	put_money(object, "spent", sum->spent);
	put_money(object, "total", spending_total(sum));
	put_string(object, "currency", config->currency);
	put_decimal(object, "used_node_hours", word("%.2f", (double)sum->used / HOUR).s);
	put_decimal(object, "idle_node_hours", word("%.2f", (double)sum->idle / HOUR).s);
	return object;
}

static gboolean put_row(gpointer key, gpointer sum, gpointer argument)
{
	struct report *report = argument;
	g_auto(GStrv) values = g_strsplit(key, SEPARATOR, 0);
	json_object *row = json_object_new_object();

	for (int i = 0; i < report->group_count; i++)
		put_string(row, group_names[report->groups[i]], values[i]);
	if (is_by(report, BY_BOOKING))
		put_string(row, "id", values[report->group_count]);
	json_object_array_add(json_object_object_get(report->call->reply, "rows"),
			      freeze(put_spending(row, &report->call->daemon->config, sum)));
	return false;
}

static int compare_keys(const void *a, const void *b, void *unused G_GNUC_UNUSED)
{
	return strcmp(a, b);
}

bool command_report(struct call *call)
{
	const struct config *config = &call->daemon->config;
	g_autoptr(GArray) periods = g_array_new(false, false, sizeof(struct period));
	g_autoptr(GTree) rows = g_tree_new_full(compare_keys, NULL, g_free, g_free);
	struct report report = {
		.call = call, .now = clock_now(), .periods = periods, .rows = rows
	};
	json_object *groups = put_array(call->reply, "by");

	if (!read_groups(&report) || !read_periods(&report) ||
	    !store_search(call->daemon->store,
			  &(struct store_filter){ .from = report.from, .to = report.to },
			  add_booking, &report, &call->why))
		return false;
	if (g_tree_nnodes(rows) > ROWS_MOST)
		return fail(&call->why,
			    "the report has over %d rows; narrow it with --since and "
			    "--until, -u, -A or -p",
			    ROWS_MOST);

	FOR_EACH(group, report.groups, report.group_count)
		json_object_array_add(groups, json_object_new_string(group_names[*group]));
	put_array(call->reply, "rows");
	g_tree_foreach(rows, put_row, &report);
	json_object_object_add(call->reply, "total",
			       put_spending(json_object_new_object(), config, &report.total));
	put_string(call->reply, "currency", config->currency);
	put_time(call->reply, "from", report.from);
	put_time(call->reply, "to", call_option(call, "until") ? report.to : 0);
	if (!call_sees_all(call))
		put_string(call->reply, "note", "PrivateData limits this to your own bookings");
	if (config->monthly_budget != NO_CAP)
		put_money(call->reply, "monthly_budget", config->monthly_budget);
	return true;
}
