// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/quote.h"

#include <inttypes.h>

/* A start that we suggest must still pass when it has been typed in. */
#define SUGGESTION_STEP (15 * MINUTE)
#define TYPING_TIME (5 * MINUTE)

static bool shape_nodes(const struct submission *submission, const struct machine *machine,
			struct request *request, struct text *why)
{
	int64_t for_gpus = machine_nodes_for_gpus(machine, submission->gpus);

	if (submission->gpus && !for_gpus)
		return fail(why, "%s has no GPUs: leave out --gpus", machine->type);
	if (submission->names_nodes)
		return fail(why, "a purchase takes whichever nodes are free: leave out --nodelist");
	if (submission->least_nodes && submission->most_nodes > submission->least_nodes)
		return fail(why,
			    "a purchase needs an exact size: ask for -N%" PRId64 " or -N%" PRId64,
			    submission->least_nodes, submission->most_nodes);
	request->nodes = submission->least_nodes ? submission->least_nodes : for_gpus;
	if (!request->nodes)
		return fail(why, "a purchase needs an exact size: add -N NODES%s",
			    machine->kind == MACHINE_GPU ? " or --gpus=COUNT" : "");
	if (request->nodes < for_gpus)
		return fail(why, "%" PRId64 " GPUs do not fit, at %d a node: ask for -N%" PRId64,
			    submission->gpus, machine->accelerators, for_gpus);
	return machine_check_nodes(machine, (int)earlier(request->nodes, INT32_MAX), why);
}

static bool shape_window(const struct market *market, const struct submission *submission,
			 struct request *request, struct text *why)
{
	time_t start, end;

	if (!window_parse(submission->window, market->now, submission->zone, &start, &end, why))
		return false;
	request->earliest = request->latest = start;
	request->length = end - start;
	return true;
}

bool quote_shape(const struct market *market, const struct submission *submission,
		 const struct machine *machine, struct request *request, struct text *why)
{
	if (!shape_nodes(submission, machine, request, why))
		return false;
	if (submission->window)
		return shape_window(market, submission, request, why);
	if (!submission->minutes)
		return fail(why, "a purchase needs a length: add a finite --time, or "
				 "--calendar-window=START/END");
	request->length =
		later(submission->minutes * MINUTE + margins(market->config), WINDOW_SHORTEST);
	request->earliest =
		submission->begin ? submission->begin : quote_soonest(machine, market->now);
	request->latest = submission->deadline ? submission->deadline - request->length
					       : request->earliest + market->config->start_slack;
	return true;
}

time_t quote_soonest(const struct machine *machine, time_t now)
{
	return round_up(now + machine_lead(machine) + PURCHASE_TIME, MINUTE);
}

/* The option that asks for this start, in the way that the submission did. */
static struct word start_option(const struct submission *submission, time_t start, time_t length)
{
	struct word time = time_option(start, submission->zone);

	if (submission->window)
		return word("--%swindow=%s/+%s", option_prefix(submission), time.s,
			    length_option(length).s);
	return word("--begin=%s", time.s);
}

/* Likewise for a length of the window. */
static struct word length_fix(const struct config *config, const struct submission *submission,
			      time_t start, time_t length)
{
	if (submission->window)
		return start_option(submission, start, length);
	return word("--time=%s", length_option((length - margins(config)) / MINUTE * MINUTE).s);
}

static bool check_length(const struct market *market, const struct submission *submission,
			 const struct request *request, struct text *why)
{
	time_t nearest = earlier(later(request->length, WINDOW_SHORTEST), WINDOW_LONGEST);

	return request->length == nearest ||
	       fail(why, "Google's windows last from 1 to 90 days, not %s: ask for %s",
		    length_text(request->length).s,
		    length_fix(market->config, submission, request->earliest, nearest).s);
}

static bool check_start(const struct market *market, const struct submission *submission,
			const struct machine *machine, struct request *request, struct text *why)
{
	time_t soonest = quote_soonest(machine, market->now);
	time_t farthest = (market->now + machine_horizon(machine)) / MINUTE * MINUTE;
	time_t suggested = round_up(soonest + TYPING_TIME, SUGGESTION_STEP);

	if (request->earliest > farthest)
		return fail(
			why,
			"Google takes requests at most %ld days ahead: the latest start is %s "
			"(%s); "
			"for yours, submit after %s",
			machine_horizon(machine) / DAY, time_text(farthest, submission->zone).s,
			start_option(submission, farthest, request->length).s,
			time_text(round_up(request->earliest - machine_horizon(machine), MINUTE),
				  submission->zone)
				.s);
	if (request->latest < later(request->earliest, soonest) && submission->deadline &&
	    !submission->window)
		return fail(why,
			    "no window of %s that starts %ld hours from now or later, and after "
			    "--begin, ends by the deadline: the earliest that would pass is "
			    "--deadline=%s",
			    length_text(request->length).s, machine_lead(machine) / HOUR,
			    time_option(later(request->earliest, suggested) + request->length,
					submission->zone)
				    .s);
	if (request->latest < soonest)
		return fail(why, "Google needs %ld hours' notice: the earliest start is %s (%s)",
			    machine_lead(machine) / HOUR, time_text(suggested, submission->zone).s,
			    start_option(submission, suggested, request->length).s);
	request->earliest = later(request->earliest, soonest);
	request->latest = earlier(request->latest, farthest);
	return true;
}

/* Whether the job's own times let it run in the exact window that it asks for. */
static bool check_job_fits(const struct config *config, const struct submission *submission,
			   const struct request *request, struct text *why)
{
	time_t least = request_least_minutes(request) * MINUTE;
	time_t room = request->length - margins(config);
	time_t first_end =
		later(request->earliest, submission->begin) + config->boot_allowance + least;

	if (least > room)
		return fail(why,
			    "--time-min does not fit the window, of which %s are margins: ask for "
			    "--time-min=%s at most",
			    length_text(margins(config)).s,
			    length_option(room / MINUTE * MINUTE).s);
	if (submission->begin > request->earliest + room - least)
		return fail(why,
			    "--begin is too late for the window, which ends at %s: the latest that "
			    "would pass is --begin=%s",
			    time_text(request->earliest + request->length, submission->zone).s,
			    time_option(request->earliest + room - least, submission->zone).s);
	if (submission->deadline && submission->deadline < first_end)
		return fail(why,
			    "--deadline is too early for the window, which starts at %s: the "
			    "earliest that would pass is --deadline=%s",
			    time_text(request->earliest, submission->zone).s,
			    time_option(first_end, submission->zone).s);
	return true;
}

static bool check_share(const struct config *config, const char *typed, struct request *request,
			struct text *why)
{
	int count = 0;

	FOR_EACH_ITEM(project, typed) {
		make_lower(project.word.s);
		if (same(project.word.s, config->project) ||
		    list_has(request->share, project.word.s))
			continue;
		if (!list_has(config->share_projects, project.word.s))
			return fail(why, "bookings may not be shared with project \"%s\": %s%.500s",
				    shown(project.word.s).s,
				    *config->share_projects
					    ? "the administrator allows "
					    : "ask the administrator to list it in ShareProjects",
				    config->share_projects);
		if (++count > SHARE_PROJECTS_MOST)
			return fail(why, "Google shares a reservation with %d projects at most",
				    SHARE_PROJECTS_MOST);
		list_add(request->share, sizeof(request->share), project.word.s);
	}
	return true;
}

bool quote_check(const struct market *market, const struct submission *submission,
		 const struct machine *machine, struct request *request, struct text *why)
{
	return check_length(market, submission, request, why) &&
	       check_start(market, submission, machine, request, why) &&
	       (!submission->window || check_job_fits(market->config, submission, request, why)) &&
	       check_share(market->config, submission->share, request, why);
}

bool pool_is_offered(const struct pool *pool, const char *zones)
{
	return pool->price && (!*zones || list_has(zones, pool->zone));
}

struct word cancel_text(time_t cancel_by, time_t now, const struct local_zone *zone)
{
	if (!cancel_by)
		return word("the purchase is final at once and cannot be cancelled");
	if (cancel_by < now)
		return word("the purchase is final: free cancellation ended at %s",
			    time_text(cancel_by, zone).s);
	return word("can be cancelled free until %s", time_text(cancel_by, zone).s);
}

bool quote_prices(const struct config *config, const struct request *request, struct prices *prices,
		  struct text *why)
{
	const struct partition *partition = config_partition(config, request->partition);
	int largest = 0;

	prices->lowest = MONEY_MAX;
	prices->highest = 0;
	*prices->zones = '\0';
	FOR_EACH(pool, config->pools, config->pool_count) {
		if (!pool_is_in(config, pool, partition) || !pool_is_offered(pool, request->zones))
			continue;
		largest = (int)later(largest, pool->size);
		if (pool->size < request->nodes)
			continue;
		prices->lowest = earlier(prices->lowest, pool->price);
		prices->highest = later(prices->highest, pool->price);
		list_add(prices->zones, sizeof(prices->zones), pool->zone);
	}
	if (!largest)
		return fail(why, "no Price is set for partition %s%s: ask the administrator",
			    request->partition, *request->zones ? " in those zones" : "");
	if (!prices->highest)
		return fail(
			why,
			"a booking lies in one zone, and partition %s has too few nodes in any%s: "
			"ask for -N%d at most",
			request->partition, *request->zones ? " of those" : "", largest);
	return true;
}

static void add_window(const struct market *market, const struct submission *submission,
		       const struct request *request, struct text *message)
{
	const struct local_zone *zone = submission->zone;
	time_t usable = request->length - market->config->end_margin;

	text_add(message, "Window: %s to %s (%s)\n", time_text(request->earliest, zone).s,
		 time_text(request->earliest + request->length, zone).s,
		 length_text(request->length).s);
	if (request->latest > request->earliest)
		text_add(message, "        or up to %s later: the earliest on offer is taken\n",
			 length_text(request->latest - request->earliest).s);
	if (!submission->window)
		text_add(message, "        %s\n",
			 request->length == WINDOW_SHORTEST
				 ? "24 hours is the shortest that Google sells"
				 : word("--time, with %s to boot and %s to end",
					length_text(market->config->boot_allowance).s,
					length_text(market->config->end_margin).s)
					   .s);
	else if (submission->minutes * MINUTE > usable)
		text_add(message, "        the job's limit is cut to %s at most\n",
			 length_text(usable).s);
}

static void add_quote(const struct market *market, const struct submission *submission,
		      const struct request *request, const struct prices *prices,
		      struct text *message)
{
	const struct config *config = market->config;
	const struct machine *machine =
		machine_find(config_partition(config, request->partition)->machine);
	int nodes = (int)request->nodes;
	money_t most = money_cost(prices->highest, nodes, request->length);
	bool varies = prices->lowest < prices->highest;

	fail(message, "Quote:  %d x %s", nodes, machine->type);
	if (machine->accelerators)
		text_add(message, " (%d %s)", nodes * machine->accelerators,
			 machine->kind == MACHINE_GPU
				 ? "GPUs"
				 : word("chips, %s", machine_topology(machine, nodes).s).s);
	text_add(message, " in partition %s, in", request->partition);
	FOR_EACH_ITEM(zone, prices->zones)
		text_add(message, " %s%s", zone.word.s, *zone.rest ? " or" : "\n");
	add_window(market, submission, request, message);
	text_add(message,
		 "Cost:   %s%s at %s a node-hour, used or not; disks and network are extra\n",
		 varies ? "up to " : "", config_money(config, most).s,
		 money_number(prices->highest).s);
	text_add(message, "Cancel: %s\n",
		 cancel_text(cancel_deadline(market->now, request->earliest), market->now,
			     submission->zone)
			 .s);
	if (*request->share)
		text_add(message, "Shared: with %.500s\n", request->share);
	if (submission->is_array)
		text_add(message,
			 "Note:   an array buys one task's nodes, which its tasks share\n");
	if (submission->is_held)
		text_add(message, "Note:   a held or dependent job buys at once\n");
	if (config->approval_threshold != NO_CAP && most > config->approval_threshold)
		text_add(message, "Note:   above %s, a booking waits for the site's approval\n",
			 config_money(config, config->approval_threshold).s);
}

/* The longest window that the cap buys or, if that is under a day, the most nodes. */
static void add_cap_fix(const struct config *config, const struct submission *submission,
			const struct request *request, money_t price, struct text *message)
{
	const struct machine *machine =
		machine_find(config_partition(config, request->partition)->machine);
	money_t cap = config->max_booking_cost / MONEY_CENT * MONEY_CENT;
	time_t length = (time_t)((__int128)cap * 60 / price / request->nodes * MINUTE);
	int nodes = (int)request->nodes;
	struct text ignored;

	while (nodes && (money_cost(price, nodes, request->length) > cap ||
			 !machine_check_nodes(machine, nodes, &ignored)))
		nodes--;
	if (length >= WINDOW_SHORTEST)
		text_add(message, "ask for %s%s",
			 length_fix(config, submission, request->earliest, length).s,
			 nodes ? word(" or -N%d", nodes).s : "");
	else if (nodes)
		text_add(message, "ask for -N%d", nodes);
	else if (money_cost(price, machine->least_nodes, WINDOW_SHORTEST) <= cap)
		text_add(message, "ask for fewer nodes and less time");
	else
		text_add(message, "that buys none here, so ask the administrator");
}

enum admission quote_price(const struct market *market, const struct submission *submission,
			   const struct request *request, struct text *message)
{
	const struct config *config = market->config;
	struct prices prices;

	if (!quote_prices(config, request, &prices, message))
		return ADMIT_REFUSE;
	add_quote(market, submission, request, &prices, message);

	money_t least = money_cost(prices.lowest, (int)request->nodes, request->length);
	money_t most = money_cost(prices.highest, (int)request->nodes, request->length);
	struct word consent = word("--%smax-cost=%" PRId64, option_prefix(submission),
				   round_up(most, MONEY_UNIT) / MONEY_UNIT);

	if (!config_can_buy(config)) {
		text_add(message, "Nothing was bought: this cluster only quotes until its "
				  "administrator sets MaxBookingCost and MonthlyBudget.");
		return ADMIT_QUOTE;
	}
	if (least > config->max_booking_cost) {
		text_add(message, "Nothing was bought: one booking may cost %s at most; ",
			 config_money(config, config->max_booking_cost).s);
		add_cap_fix(config, submission, request, prices.lowest, message);
		return ADMIT_REFUSE;
	}
	if (!submission->max_cost) {
		text_add(message, "Nothing was bought. To buy it, add %s", consent.s);
		return ADMIT_QUOTE;
	}
	if (request->ceiling < least) {
		text_add(message,
			 "Nothing was bought: that is above your ceiling of %s. To buy it, give %s",
			 config_money(config, request->ceiling).s, consent.s);
		return ADMIT_REFUSE;
	}
	text_add(message,
		 "Once it is bought, scancel does not stop the bill: only scalendar cancel can.");
	return ADMIT_BUY;
}
