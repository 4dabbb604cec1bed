// SPDX-License-Identifier: GPL-3.0-or-later
/* avail: the first window on offer in each of a partition's zones, or the nearest smaller ones. */
#include "core/quote.h"
#include "daemon/commands/advice.h"
#include "daemon/commands/call.h"

/* Time to read an offer and paste its line, before Google's lead time rules it out. */
#define THINKING_TIME (15 * MINUTE)
#define SUGGESTION_TRIES 3

struct search {
	struct call *call;
	struct word partition;
	GArray *pools;	      /* copies */
	struct question wish; /* for every zone */
	bool is_unsure;	      /* some zone gave no answer */
};

/* The nodes that no live booking holds at any time in the window, and when the next comes free. */
static int free_nodes(const struct search *search, const struct pool *pool, time_t start,
		      time_t end, time_t *next_free)
{
	int count = pool->size;
	GHashTableIter trackers;
	gpointer value;

	*next_free = 0;
	g_hash_table_iter_init(&trackers, search->call->daemon->trackers);
	while (g_hash_table_iter_next(&trackers, NULL, &value)) {
		const struct booking *booking = ((struct tracker *)value)->booking;

		if (booking_is_live(booking) && same(booking->partition, search->partition.s) &&
		    same(booking->zone, pool->zone) && booking->start < end &&
		    start < booking->end) {
			count -= (int)booking->nodes;
			*next_free = earlier(*next_free ?: booking->end, booking->end);
		}
	}
	return count;
}

/* The wish as a question for the pool's zone, from when Slurm has the nodes to spare. */
static bool ask_for(const struct search *search, const struct pool *pool,
		    const struct question *wish, struct question *question, struct text *why)
{
	time_t next_free;

	*question = *wish;
	COPY(question->zone, pool->zone);
	if (pool->size < wish->nodes)
		return fail(why, "the partition has only %d nodes there", pool->size);
	while (free_nodes(search, pool, question->earliest, question->earliest + wish->length,
			  &next_free) < wish->nodes)
		question->earliest = next_free;
	return question->earliest <= question->latest ||
	       fail(why, "other bookings hold the partition's nodes there until %s",
		    time_text(question->earliest, &search->call->zone).s);
}

/* Passes the turn. */
static void add_offer(const struct search *search, json_object *offers, const struct pool *pool,
		      int nodes, const struct gce_offer *offer)
{
	const struct config *config = &search->call->daemon->config;
	money_t cost = money_cost(pool->price, nodes, offer->end - offer->start);
	time_t usable = offer->end - offer->start - margins(config);
	json_object *object = append_object(offers);
	struct request request = { .nodes = nodes,
				   .earliest = offer->start,
				   .latest = offer->start,
				   .length = offer->end - offer->start };
	struct text line = { 0 };

	text_add(&line, "sbatch -p %s -N%d --time=%s --calendar-window=%s/%s --calendar-zone=%s",
		 search->partition.s, nodes, length_option(usable).s, time_rfc3339(offer->start).s,
		 time_rfc3339(offer->end).s, pool->zone);
	text_add(&line, " --calendar-max-cost=%s", money_number(cost).s);

	put_string(object, "partition", search->partition.s);
	put_string(object, "zone", pool->zone);
	put_number(object, "nodes", nodes);
	put_time(object, "start", offer->start);
	put_time(object, "end", offer->end);
	put_time(object, "cancel_by", cancel_deadline(clock_now(), offer->start));
	put_money(object, "cost", cost);
	put_string(object, "currency", config->currency);
	put_flag(object, "over_cap", config_can_buy(config) && cost > config->max_booking_cost);
	put_flag(object, "needs_approval",
		 config->approval_threshold != NO_CAP && cost > config->approval_threshold);
	put_time(object, "buy_by",
		 offer->start - machine_lead(search->wish.machine) - PURCHASE_TIME);
	put_flag(object, "confirmed", !search->wish.machine->no_advice);
	put_string(object, "sbatch", line.s);
	COPY(request.partition, search->partition.s);
	COPY(request.zones, pool->zone);
	call_put_obstacle(search->call, object, &request);
}

static bool try_pool(struct search *search, const struct pool *pool, const struct question *wish,
		     json_object *offers, struct text *why)
{
	struct question question;
	struct answer answer = { 0 };
	time_t next_free;

	if (!ask_for(search, pool, wish, &question, why))
		return false;
	advice_get(search->call->daemon, search->call->uid, &question, &answer);
	if (answer.result != GCE_OK) {
		search->is_unsure |= answer.result != GCE_NO_CAPACITY;
		return fail(why, "%s", answer.why.s);
	}
	if (free_nodes(search, pool, answer.offer.start, answer.offer.end, &next_free) <
	    wish->nodes)
		return fail(why,
			    "other bookings hold the partition's nodes in the window that Google "
			    "offers; try --begin=%s",
			    time_option(next_free, &search->call->zone).s);
	add_offer(search, offers, pool, wish->nodes, &answer.offer);
	return true;
}

/* Asks all zones at once. Their refusals are kept if there is an array for them. */
static bool try_pools(struct search *search, const struct question *wish, json_object *offers,
		      json_object *refusals)
{
	const struct pool *pools = (const struct pool *)search->pools->data;
	struct question question;
	struct text why = { 0 };
	bool found = false;

	FOR_EACH(pool, pools, search->pools->len)
		if (ask_for(search, pool, wish, &question, &why))
			advice_prefetch(search->call->daemon, search->call->uid, &question);
	FOR_EACH(pool, pools, search->pools->len) {
		if (try_pool(search, pool, wish, offers, &why)) {
			found = true;
		} else if (refusals) {
			json_object *refusal = append_object(refusals);

			put_string(refusal, "zone", pool->zone);
			put_string(refusal, "reason", why.s);
		}
	}
	return found;
}

/* Each halves a wish, and is false if it cannot get smaller. */

static bool fewer_nodes(struct question *wish)
{
	struct text ignored = { 0 };

	wish->nodes /= 2;
	while (wish->nodes > 0 && !machine_check_nodes(wish->machine, wish->nodes, &ignored))
		wish->nodes--;
	return wish->nodes > 0;
}

static bool shorter_run(struct question *wish)
{
	time_t before = wish->length;

	wish->length = later(round_up(before / 2, HOUR), WINDOW_SHORTEST);
	return wish->length < before;
}

static void suggest(struct search *search, bool (*shrink)(struct question *wish),
		    json_object *suggestions)
{
	struct question wish = search->wish;

	for (int try = 0; try < SUGGESTION_TRIES && !search->is_unsure && shrink(&wish); try++)
		if (try_pools(search, &wish, suggestions, NULL))
			return;
}

/* Whole hours, unless the user says otherwise, let one answer serve the next question too. */
static bool read_range(struct call *call, const struct submission *submission,
		       struct question *wish)
{
	time_t now = clock_now(), begin_by = 0, end_after = 0;
	time_t first = round_up(now + machine_lead(wish->machine) + THINKING_TIME, HOUR);
	time_t last = (now + machine_horizon(wish->machine)) / HOUR * HOUR;

	if (!call_time(call, "begin-by", &begin_by) || !call_time(call, "end-after", &end_after))
		return false;
	wish->earliest = later(first, later(submission->begin, end_after - wish->length));
	wish->latest = earlier(last, begin_by ?: last);
	if (submission->deadline)
		wish->latest = earlier(wish->latest, submission->deadline - wish->length);
	return wish->earliest <= wish->latest ||
	       fail(&call->why,
		    "no window of %s lies in that range; Google sells starts from %s to %s",
		    length_text(wish->length).s, time_text(first, &call->zone).s,
		    time_text(last, &call->zone).s);
}

/* The shape passes the rules of a purchase, at a start that does, and the range is read apart. */
static bool read_wish(struct search *search)
{
	struct call *call = search->call;
	const struct config *config = &call->daemon->config;
	const struct market market = { .config = config, .now = clock_now() };
	struct question *wish = &search->wish;
	const struct partition *partition;
	struct submission submission, shape;
	struct request request = { 0 };

	if (!call_submission(call, &submission) || !call_check_partition(call, &submission))
		return false;
	partition = config_partition(config, submission.partition ?: submission.default_partition);
	if (!submission.minutes || (!submission.least_nodes && !submission.gpus))
		return fail(&call->why, "give a size and a length, as in -N2 --time=3d");
	wish->machine = machine_find(partition->machine);
	shape = submission;
	shape.begin = market.now + machine_lead(wish->machine) + DAY;
	shape.deadline = 0;
	COPY(request.partition, partition->name);
	COPY(request.zones, submission.zones ?: "");
	make_lower(request.zones);
	if (!quote_shape(&market, &shape, wish->machine, &request, &call->why) ||
	    !quote_check(&market, &shape, wish->machine, &request, &call->why))
		return false;

	search->partition = word("%s", partition->name);
	wish->nodes = (int)request.nodes;
	wish->length = request.length;
	FOR_EACH(pool, config->pools, config->pool_count)
		if (pool_is_in(config, pool, partition) && pool_is_offered(pool, request.zones))
			g_array_append_val(search->pools, *pool);
	if (search->pools->len == 0)
		return fail(&call->why, "partition %s has no nodes with a price%s%s",
			    partition->name, request.zones[0] ? " in " : "",
			    shown(request.zones).s);
	return read_range(call, &submission, wish);
}

bool command_avail(struct call *call)
{
	g_autoptr(GArray) pools = g_array_new(false, false, sizeof(struct pool));
	struct search search = { .call = call, .pools = pools };
	json_object *offers = put_array(call->reply, "offers");
	json_object *refusals = put_array(call->reply, "refusals");
	json_object *suggestions = put_array(call->reply, "suggestions");

	if (!read_wish(&search))
		return false;
	if (!try_pools(&search, &search.wish, offers, refusals)) {
		suggest(&search, fewer_nodes, suggestions);
		suggest(&search, shorter_run, suggestions);
	}
	return true;
}
