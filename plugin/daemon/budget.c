// SPDX-License-Identifier: GPL-3.0-or-later
/* Monthly budgets. A booking holds its part from the moment that it is stored until it is refused.
 */
#include <strings.h>

#include "daemon/engine.h"

time_t budget_month(const struct config *config, time_t time, int months_on)
{
	g_autoptr(GTimeZone) zone = g_time_zone_new(config->budget_zone);
	g_autoptr(GDateTime) utc = g_date_time_new_from_unix_utc(CLAMP(time, 0, TIME_LATEST / 2));
	g_autoptr(GDateTime) local = g_date_time_to_timezone(utc, zone);
	int month = g_date_time_get_year(local) * 12 + g_date_time_get_month(local) - 1 + months_on;
	g_autoptr(GDateTime) first = g_date_time_new_utc(month / 12, month % 12 + 1, 1, 0, 0, 0);
	gint64 wall = g_date_time_to_unix(first);
	/* Where that midnight comes twice, the month begins at the first. */
	int interval = g_time_zone_adjust_time(zone, G_TIME_TYPE_DAYLIGHT, &wall);

	return wall - g_time_zone_get_offset(zone, interval);
}

enum payer {
	PAYER_CLUSTER,
	PAYER_USER,
	PAYER_ACCOUNT,
	PAYERS
};

struct month {
	const struct booking *booking;
	time_t from, to;
	money_t owed[PAYERS]; /* for other bookings */
};

static void count(const struct booking *other, void *argument)
{
	struct month *month = argument;
	const bool shares[PAYERS] = { true, other->owner == month->booking->owner,
				      strcasecmp(other->account, month->booking->account) == 0 };
	money_t part = booking_cost_between(other, month->from, month->to);

	for (int payer = 0; payer < PAYERS; payer++)
		if (shares[payer] && other->id != month->booking->id && booking_is_owed(other))
			month->owed[payer] = MIN(month->owed[payer] + part, MONEY_MAX);
}

static bool month_allows(const struct config *config, const struct month *month, struct text *why)
{
	const struct booking *booking = month->booking;
	const money_t caps[PAYERS] = {
		config->monthly_budget,
		config_allowance(config, false, booking->user),
		*booking->account ? config_allowance(config, true, booking->account) : NO_CAP,
	};
	const struct word names[PAYERS] = { word("the cluster"), word("user %s", booking->user),
					    word("account %s", booking->account) };
	money_t part = booking_cost_between(booking, month->from, month->to);

	for (int payer = 0; payer < PAYERS; payer++)
		if (caps[payer] != NO_CAP && month->owed[payer] + part > caps[payer])
			return fail(
				why,
				"%s of it falls in %.7s, where %s has %s left of a monthly budget "
				"of %s: ask for less or for another month, or ask the "
				"administrator",
				config_money(config, part).s, time_rfc3339(month->from + 2 * DAY).s,
				names[payer].s,
				config_money(config, MAX(caps[payer] - month->owed[payer], 0)).s,
				config_money(config, caps[payer]).s);
	return true;
}

bool budget_allows(struct daemon *daemon, const struct booking *booking, struct text *why)
{
	struct month month = { .to = budget_month(&daemon->config, booking->start, 0) };

	/* Sums come from the store, so it must have every booking. */
	FOR_EACH_VALUE(struct tracker, tracker, daemon->trackers)
		if (tracker->is_unsaved &&
		    !tracker_commit(tracker, booking_copy(tracker->booking), NULL, why))
			return false;
	while (month.to < booking->end) {
		month = (struct month){
			booking, month.to, budget_month(&daemon->config, month.to, 1), { 0 }
		};
		if (!store_each(daemon->store,
				&(struct store_filter){ .from = month.from, .to = month.to }, count,
				&month, why) ||
		    !month_allows(&daemon->config, &month, why))
			return false;
	}
	return true;
}
