// SPDX-License-Identifier: GPL-3.0-or-later
/* Offers, each with the line that would buy it. */
#include "cli/table.h"

#define OFFER_KEYS "zone,nodes,start,end,cost,cancel_by"

static const struct column columns[] = {
	{ "zone", "ZONE", CELL_TEXT },	   { "nodes", "NODES", CELL_NUMBER },
	{ "start", "START", CELL_TIME },   { "end", "END", CELL_TIME },
	{ "cost", "COST", CELL_MONEY },	   { "cancel_by", "CANCEL_BY", CELL_DEADLINE },
	{ "sbatch", "SBATCH", CELL_TEXT },
};

static int compare_offers(const void *a, const void *b)
{
	json_object *first = *(json_object *const *)a, *second = *(json_object *const *)b;

	return strcmp(string_of(first, "start"), string_of(second, "start"))
		       ?: strcmp(string_of(first, "zone"), string_of(second, "zone"));
}

static void print_line_to_paste(json_object *offer)
{
	printf("\n  %s job.sh\n", string_of(offer, "sbatch"));
	if (!member(offer, "cancel_by"))
		printf("  # %s; --begin=now+5days finds one that can\n", terms_of(offer).s);
	if (flag_of(offer, "over_cap"))
		puts("  # the site's cap on one booking would refuse this");
	else if (member(offer, "obstacle"))
		printf("  # this would be refused now: %s\n", string_of(offer, "obstacle"));
	else if (flag_of(offer, "needs_approval"))
		printf("  # the site would have to approve this by %s\n",
		       time_text(time_of(offer, "buy_by"), NULL).s);
	if (!flag_of(offer, "confirmed"))
		puts("  # Google gives no advice on this machine type, so it may have no capacity");
}

static void print_offers(const struct invocation *invocation, json_object *offers)
{
	table_print(invocation, columns, COUNT_OF(columns), OFFER_KEYS, offers);
	puts("\nNothing is held until it is bought. To buy:");
	FOR_EACH_ELEMENT(offer, offers)
		print_line_to_paste(offer.object);
}

enum status print_avail(const struct invocation *invocation, json_object *reply)
{
	json_object *offers = member(reply, "offers"), *suggestions = member(reply, "suggestions");

	json_object_array_sort(offers, compare_offers);
	if (table_is_plain(invocation))
		return table_print(invocation, columns, COUNT_OF(columns), OFFER_KEYS ",sbatch",
				   offers);
	if (length_of(offers))
		print_offers(invocation, offers);
	else
		puts("No window is on offer.");
	FOR_EACH_ELEMENT(refusal, member(reply, "refusals"))
		printf("%sNot in %s: %s\n", refusal.index ? "" : "\n",
		       string_of(refusal.object, "zone"), string_of(refusal.object, "reason"));
	if (length_of(suggestions)) {
		puts("\nWith fewer nodes or a shorter run:");
		print_offers(invocation, suggestions);
	}
	return STATUS_OK;
}
