// SPDX-License-Identifier: GPL-3.0-or-later
/* The report's table. People get a total and the budget too, and programs only the rows. */
#include "cli/table.h"

static const struct column columns[] = {
	{ "month", "MONTH", CELL_TEXT },
	{ "account", "ACCOUNT", CELL_TEXT },
	{ "user", "USER", CELL_TEXT },
	{ "partition", "PARTITION", CELL_TEXT },
	{ "booking", "BOOKING", CELL_TEXT },
	{ "id", "ID", CELL_TEXT },
	{ "cancellable", "CANCELLABLE", CELL_MONEY },
	{ "committed", "COMMITTED", CELL_MONEY },
	{ "spent", "SPENT", CELL_MONEY },
	{ "total", "TOTAL", CELL_MONEY },
	{ "currency", "CURRENCY", CELL_TEXT },
	{ "used_node_hours", "USED_NODE_HOURS", CELL_NUMBER },
	{ "idle_node_hours", "IDLE_NODE_HOURS", CELL_NUMBER },
};

static void print_footnote(json_object *reply)
{
	g_autofree char *budget =
		cell_text(reply, &(struct column){ "monthly_budget", "", CELL_MONEY });

	printf("\nThe hours from %s %s. Amounts are estimates, without disks and network.\n",
	       time_text(time_of(reply, "from"), NULL).s,
	       member(reply, "to") ? word("to %s", time_text(time_of(reply, "to"), NULL).s).s
				   : "on");
	if (budget[0])
		printf("The cluster's budget is %s a month.\n", budget);
}

enum status print_report(const struct invocation *invocation, json_object *reply)
{
	json_object *rows = member(reply, "rows"), *total = member(reply, "total");
	bool is_plain = table_is_plain(invocation);
	bool has_summary = !is_plain && !flag_of(invocation->options, "noheader");
	struct text keys = { 0 };
	enum status status;

	FOR_EACH_ELEMENT(group, member(reply, "by")) {
		const char *key = json_object_get_string(group.object);

		/* Two bookings can have one name. */
		text_add(&keys, "%s,%s", key, is_plain && same(key, "booking") ? "id," : "");
		json_object_object_add(total, key,
				       json_object_new_string(group.index ? " " : "all"));
	}
	text_add(&keys, "cancellable,committed,spent,total,%sused_node_hours,idle_node_hours",
		 is_plain ? "currency," : "");
	if (has_summary && length_of(rows) > 1)
		json_object_array_add(rows, json_object_get(total));
	status = table_print(invocation, columns, COUNT_OF(columns), keys.s, rows);
	if (has_summary)
		print_footnote(reply);
	return status;
}
