// SPDX-License-Identifier: GPL-3.0-or-later
/* Where and when a booking can be had: the pools' free nodes and prices, and Google's advice. */
#include "daemon/engine.h"

/* From choosing a start to Google's check of its lead time. */
#define SENDING_TIME (PURCHASE_TIME / 4)
#define ALTERNATIVES_MOST 3

time_t soonest_start(const struct booking *booking)
{
	return clock_now() + machine_lead(machine_find(booking->machine)) + SENDING_TIME;
}

void refusals_add(struct refusals *refusals, const char *zone, const char *reason)
{
	list_add(refusals->zones, sizeof(refusals->zones), zone);
	text_add(&refusals->reasons, "%s", refusals->reasons.length ? "; " : "");
	if (!has_prefix(reason, zone))
		text_add(&refusals->reasons, "%s: ", zone);
	text_add(&refusals->reasons, "%s", reason);
}

static int compare_prices(const void *a, const void *b)
{
	const struct pool *first = a, *second = b;

	return (first->price > second->price) - (first->price < second->price);
}

/* Copies of the pools that the booking allows, the cheapest first. */
static GArray *list_pools(const struct config *config, const struct booking *booking)
{
	const struct partition *partition = config_partition(config, booking->partition);
	GArray *pools = g_array_new(FALSE, FALSE, sizeof(struct pool));

	FOR_EACH(pool, config->pools, config->pool_count)
		if (pool_is_in(config, pool, partition) &&
		    same(partition->machine, booking->machine) &&
		    pool_is_offered(pool, booking->zones))
			g_array_append_val(pools, *pool);
	g_array_sort(pools, compare_prices);
	return pools;
}

static bool is_affordable(const struct config *config, const struct booking *booking, money_t cost,
			  struct text *why)
{
	if (cost <= MIN(booking->ceiling, config->max_booking_cost))
		return true;
	return fail(why, "it would cost %s, above %s of %s", config_money(config, cost).s,
		    cost <= booking->ceiling ? "the cap for one booking"
		    : *booking->approver     ? "the approved cost"
					     : "the ceiling",
		    config_money(config, cost > booking->ceiling ? booking->ceiling
								 : config->max_booking_cost)
			    .s);
}

/* Moves the wish's earliest start on to one at which the pool has the nodes. */
static bool skip_to_free_nodes(struct tracker *tracker, const struct pool *pool,
			       struct gce_wish *wish, struct text *why)
{
	for (time_t start = wish->earliest, retry; start && start <= wish->latest; start = retry) {
		g_autofree char *nodes =
			nodes_choose(tracker->daemon, tracker->booking, pool, start, &retry, why);

		if (nodes) {
			wish->earliest = start;
			return true;
		}
	}
	return false;
}

static struct gce_wish wish_for(const struct booking *booking, const struct pool *pool)
{
	time_t soonest = soonest_start(booking);

	return (struct gce_wish){
		.machine = machine_find(booking->machine),
		.nodes = (int)booking->nodes,
		.earliest = booking->earliest >= soonest
				    ? booking->earliest
				    : earlier(round_up(soonest, MINUTE), booking->latest),
		.latest = booking->latest,
		.length = booking->length,
		.zones = pool->zone,
	};
}

/* Google's first offer for which the pool has nodes. What stands in our way is GCE_REFUSED. */
static enum gce_result ask_pool(struct tracker *tracker, struct gce_wish wish, struct offer *offer,
				struct text *why)
{
	const struct config *config = &tracker->daemon->config;
	struct gce_offer advice;

	if (!is_affordable(config, tracker->booking,
			   money_cost(offer->pool.price, wish.nodes, wish.length), why) ||
	    !skip_to_free_nodes(tracker, &offer->pool, &wish, why))
		return GCE_REFUSED;
	do {
		enum gce_result result = gce_advise(tracker->daemon->gce, &wish, &advice, why);

		if (result != GCE_OK)
			return result;
		if (advice.start < wish.earliest || advice.start > wish.latest ||
		    advice.end - advice.start < wish.length) {
			fail(why, "Google offers only %s to %s", time_text(advice.start, NULL).s,
			     time_text(advice.end, NULL).s);
			return GCE_NO_CAPACITY;
		}
		wish.earliest = advice.start;
		if (!skip_to_free_nodes(tracker, &offer->pool, &wish, why))
			return GCE_REFUSED;
	} while (wish.earliest != advice.start);
	offer->start = advice.start;
	offer->end = advice.end;
	offer->cost = money_cost(offer->pool.price, wish.nodes, advice.end - advice.start);
	return is_affordable(config, tracker->booking, offer->cost, why) ? GCE_OK : GCE_REFUSED;
}

enum survey_result survey(struct tracker *tracker, struct refusals *refusals, struct offer *best,
			  struct text *why)
{
	g_autoptr(GArray) pools = list_pools(&tracker->daemon->config, tracker->booking);
	enum survey_result result = SURVEY_NONE;
	struct text reason;

	FOR_EACH(pool, (struct pool *)pools->data, pools->len) {
		struct gce_wish wish = wish_for(tracker->booking, pool);
		struct offer offer = { .pool = *pool };

		if (result == SURVEY_FOUND && best->start <= wish.earliest)
			break;
		if (list_has(refusals->zones, pool->zone))
			continue;

		enum gce_result answer = ask_pool(tracker, wish, &offer, &reason);

		if (answer == GCE_OK && (result != SURVEY_FOUND || offer.start < best->start)) {
			*best = offer;
			result = SURVEY_FOUND;
		} else if (gce_is_transient(answer)) {
			*why = reason;
			return SURVEY_UNSURE;
		} else if (answer != GCE_OK) {
			refusals->lacks_capacity |= answer == GCE_NO_CAPACITY;
			refusals_add(refusals, pool->zone, reason.s);
		}
	}
	if (!pools->len)
		refusals_add(refusals, tracker->booking->partition,
			     "no zone of it is on offer now");
	return result;
}

void survey_alternatives(struct tracker *tracker, struct text *text)
{
	g_autoptr(GArray) pools = list_pools(&tracker->daemon->config, tracker->booking);
	int found = 0;

	FOR_EACH(pool, (struct pool *)pools->data, pools->len) {
		struct gce_wish wish = wish_for(tracker->booking, pool);
		time_t soonest = round_up(quote_soonest(wish.machine, clock_now()), HOUR) + HOUR;
		struct offer offer = { .pool = *pool };
		struct text why;

		if (found == ALTERNATIVES_MOST || wish.machine->no_advice)
			break;
		wish.earliest = later(wish.earliest, soonest);
		wish.latest = (clock_now() + machine_horizon(wish.machine)) / HOUR * HOUR;

		bool has_offer = ask_pool(tracker, wish, &offer, &why) == GCE_OK;

		if (!has_offer && soonest < wish.earliest) {
			wish.earliest = soonest;
			has_offer = ask_pool(tracker, wish, &offer, &why) == GCE_OK;
		}
		if (has_offer)
			text_add(text, "%s %s/%s in %s", found++ ? "," : ". The nearest on offer:",
				 time_rfc3339(offer.start).s, time_rfc3339(offer.end).s,
				 pool->zone);
	}
	text_add(text, ". %s",
		 found ? "Ask for one with --calendar-window"
		       : "\"scalendar avail\" suggests other sizes and lengths");
}
