// SPDX-License-Identifier: GPL-3.0-or-later
/* The replies to the commands that run the service. */
#include "cli/table.h"

enum status print_message(const struct invocation *invocation G_GNUC_UNUSED, json_object *reply)
{
	if (member(reply, "message"))
		puts(string_of(reply, "message"));
	return STATUS_OK;
}

enum status print_ping(const struct invocation *invocation G_GNUC_UNUSED, json_object *reply)
{
	printf("slurmcald %s of cluster %s is UP\n", string_of(reply, "version"),
	       string_of(reply, "cluster"));
	return STATUS_OK;
}

enum status print_deleted(const struct invocation *invocation G_GNUC_UNUSED, json_object *reply)
{
	FOR_EACH_ELEMENT(name, member(reply, "deleted"))
		printf("%s: deleted from Google; its record stays\n",
		       json_object_get_string(name.object));
	if (length_of(member(reply, "deleted")) == 0)
		puts("There is nothing to delete.");
	return STATUS_OK;
}

enum status print_differences(const struct invocation *invocation, json_object *reply)
{
	static const struct column columns[] = {
		{ "booking", "BOOKING", CELL_TEXT },
		{ "request", "REQUEST", CELL_TEXT },
		{ "difference", "DIFFERENCE", CELL_TEXT },
	};
	json_object *differences = member(reply, "differences");

	if (length_of(differences) || table_is_plain(invocation))
		table_print(invocation, columns, COUNT_OF(columns), "booking,request,difference",
			    differences);
	else
		puts("The store agrees with Google's list of requests.");
	if (!table_is_plain(invocation))
		puts(flag_of(reply, "reconciled") ? "Slurm and Google have been read anew."
						  : "Nothing was changed.");
	return STATUS_OK;
}

enum status print_findings(const struct invocation *invocation G_GNUC_UNUSED, json_object *reply)
{
	int problems = 0;

	FOR_EACH_ELEMENT(each, member(reply, "findings")) {
		json_object *finding = each.object;
		bool ok = flag_of(finding, "ok");

		printf("%s%-4s%s  %s\n", state_colour(ok ? "ACTIVE" : "FAILED"), ok ? "ok" : "FAIL",
		       state_colour(NULL), string_of(finding, "check"));
		if (ok)
			continue;
		problems++;
		printf("        %s\n", string_of(finding, "problem"));
		if (string_of(finding, "fix")[0])
			printf("        Fix: %s\n", string_of(finding, "fix"));
	}
	printf("\n%s problem%s found.\n", problems ? word("%d", problems).s : "No",
	       problems == 1 ? "" : "s");
	return STATUS_OK;
}
