// SPDX-License-Identifier: GPL-3.0-or-later
/* Bookings for people: the list, one in full, and what a command did to one. */
#include "cli/table.h"
#include "core/request.h"

#define LIST_KEYS "name,state,user,partition,nodes,start,end,cost,cancel_by,status"
#define CSV_KEYS "name,id,state,user,account,partition,nodes,start,end,cost,currency,owed,cancel_by"

static const struct column columns[] = {
	{ "name", "NAME", CELL_TEXT },
	{ "id", "ID", CELL_TEXT },
	{ "state", "STATE", CELL_STATE },
	{ "cloud_status", "CLOUD_STATUS", CELL_TEXT },
	{ "cloud_name", "CLOUD_NAME", CELL_TEXT },
	{ "user", "USER", CELL_TEXT },
	{ "account", "ACCOUNT", CELL_TEXT },
	{ "partition", "PARTITION", CELL_TEXT },
	{ "machine_type", "MACHINE_TYPE", CELL_TEXT },
	{ "nodes", "NODES", CELL_NUMBER },
	{ "node_list", "NODE_LIST", CELL_TEXT },
	{ "zone", "ZONE", CELL_TEXT },
	{ "start", "START", CELL_TIME },
	{ "end", "END", CELL_TIME },
	{ "cost", "COST", CELL_MONEY },
	{ "currency", "CURRENCY", CELL_TEXT },
	{ "owed", "OWED", CELL_TEXT },
	{ "cancel_by", "CANCEL_BY", CELL_DEADLINE },
	{ "approver", "APPROVER", CELL_TEXT },
	{ "jobs", "JOBS", CELL_LIST },
	{ "status", "STATUS", CELL_TEXT },
};

/* Most of a long list's time goes into members that the usual table does not show. */
enum status run_list(struct invocation *invocation)
{
	json_object *options = invocation->options;

	if (!member(options, "format") && flag_of(options, "csv"))
		json_object_object_add(options, "format", json_object_new_string(CSV_KEYS));
	if (!member(options, "format") && !flag_of(options, "json") && !flag_of(options, "ical"))
		json_object_object_add(options, "brief", json_object_new_boolean(true));
	return ask_and_print(invocation);
}

enum status print_list(const struct invocation *invocation, json_object *reply)
{
	const char *keys = json_object_get_string(member(invocation->options, "format"));

	if (flag_of(invocation->options, "ical"))
		return print_ical(invocation, reply);
	return table_print(invocation, columns, COUNT_OF(columns), keys ?: LIST_KEYS,
			   member(reply, "bookings"));
}

static void print_line(const char *label, const char *text)
{
	if (text[0])
		printf("%-13s%s\n", word("%s:", label).s, text);
}

static void print_field(json_object *booking, const char *label, const char *key,
			enum cell_kind kind)
{
	g_autofree char *text = cell_text(booking, &(struct column){ key, label, kind });

	print_line(label, text);
}

static void print_window(json_object *booking)
{
	time_t start = time_of(booking, "start"), end = time_of(booking, "end");

	print_line("Window", word("%s to %s (%s)", time_text(start, NULL).s, time_text(end, NULL).s,
				  length_text(end - start).s)
				     .s);
}

static void print_cost(json_object *booking)
{
	g_autofree char *cost = cell_text(booking, &(struct column){ "cost", "", CELL_MONEY });

	print_line("Cost", word("%s %s", cost,
				flag_of(booking, "owed") ? "estimated, used or not" : "not billed")
				   .s);
	print_line("Cancel", terms_of(booking).s);
}

static void print_history(json_object *history)
{
	int width = 0;

	FOR_EACH_ELEMENT(event, history)
		width = MAX(width, (int)strlen(string_of(event.object, "actor")));
	puts("\nHistory:");
	FOR_EACH_ELEMENT(event, history)
		printf("  %s  %-*s  %s\n", time_text(time_of(event.object, "time"), NULL).s, width,
		       string_of(event.object, "actor"), string_of(event.object, "text"));
}

enum status print_show(const struct invocation *invocation G_GNUC_UNUSED, json_object *reply)
{
	json_object *booking = member(reply, "booking");
	const char *state = string_of(booking, "state");

	print_field(booking, "Name", "name", CELL_TEXT);
	print_field(booking, "Id", "id", CELL_TEXT);
	print_line("State", word("%s%s%s", state_colour(state), state, state_colour(NULL)).s);
	print_field(booking, "Status", "status", CELL_TEXT);
	if (!strstr(string_of(booking, "status"), string_of(booking, "reason")))
		print_field(booking, "Reason", "reason", CELL_TEXT);
	print_field(booking, "Owner", "user", CELL_TEXT);
	print_field(booking, "Account", "account", CELL_TEXT);
	print_field(booking, "Approver", "approver", CELL_TEXT);
	print_field(booking, "Partition", "partition", CELL_TEXT);
	print_line(
		"Nodes",
		word("%d x %s", number_of(booking, "nodes"), string_of(booking, "machine_type")).s);
	print_field(booking, "Node list", "node_list", CELL_TEXT);
	print_field(booking, "Zone", "zone", CELL_TEXT);
	print_window(booking);
	print_cost(booking);
	if (terms_of(booking).s[0])
		print_line("Join with", word("--reservation=" RESERVATION_PREFIX "%s",
					     string_of(booking, "name"))
						.s);
	print_line("Kept", flag_of(booking, "kept") ? "even without jobs" : "");
	print_field(booking, "Guests", "shared_users", CELL_LIST);
	print_field(booking, "Accounts", "shared_accounts", CELL_LIST);
	print_field(booking, "Projects", "shared_projects", CELL_LIST);
	print_field(booking, "Jobs", "jobs", CELL_LIST);
	print_field(booking, "Request", "cloud_name", CELL_TEXT);
	print_field(booking, "At Google", "cloud_status", CELL_TEXT);
	print_history(member(booking, "history"));
	return STATUS_OK;
}

enum status print_outcome(const struct invocation *invocation G_GNUC_UNUSED, json_object *reply)
{
	json_object *booking = member(reply, "booking");
	const char *name = string_of(booking, "name");

	if (member(reply, "message"))
		printf("%s: %s\n", name, string_of(reply, "message"));
	else
		printf("%s is %s\n", name, string_of(booking, "state"));
	print_field(booking, "Status", "status", CELL_TEXT);
	print_line("Nodes", word("%d x %s %s", number_of(booking, "nodes"),
				 string_of(booking, "machine_type"), string_of(booking, "zone"))
				    .s);
	print_window(booking);
	print_cost(booking);
	if (flag_of(reply, "pending"))
		complain(STATUS_PENDING,
			 "Google has not answered yet. slurmcald keeps at it: see "
			 "'scalendar show %s'",
			 name);
	return STATUS_OK;
}

enum status print_quote(const struct invocation *invocation, json_object *reply)
{
	if (member(reply, "booking"))
		return print_outcome(invocation, reply);
	puts(string_of(reply, "quote"));
	if (member(reply, "obstacle"))
		printf("It would be refused now: %s\n", string_of(reply, "obstacle"));
	return STATUS_OK;
}
