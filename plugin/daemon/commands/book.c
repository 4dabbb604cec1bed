// SPDX-License-Identifier: GPL-3.0-or-later
/* quote and book: a submission without a job, judged by the same admit() as sbatch's. */
#include "core/quote.h"
#include "daemon/commands/call.h"

struct order {
	struct submission submission;
	struct request request;
	struct text message;

	struct booking *predecessor; /* that of --after; the submission borrows from it */
	struct word window, name;
};

bool call_submission(struct call *call, struct submission *submission)
{
	const struct config *config = &call->daemon->config;
	time_t length = 0;

	*submission = (struct submission){
		.origin = FROM_SCALENDAR,
		.uid = call->uid,
		.account = call_option(call, "account"),
		.partition = call_option(call, "partition"),
		.default_partition = config->partition_count == 1 ? config->partitions->name : NULL,
		.max_cost = call_option(call, "max-cost"),
		.name = call_option(call, "name"),
		.window = call_option(call, "window"),
		.zones = call_option(call, "zone"),
		.share = call_option(call, "share-with"),
		.zone = &call->zone,
	};
	if (!call_number(call, "nodes", INT32_MAX, &submission->least_nodes) ||
	    !call_number(call, "gpus", INT32_MAX, &submission->gpus) ||
	    !call_time(call, "begin", &submission->begin) ||
	    !call_time(call, "deadline", &submission->deadline) ||
	    !call_length(call, "time", &length))
		return false;
	submission->most_nodes = submission->least_nodes;
	submission->minutes = round_up(length, MINUTE) / MINUTE;
	return !submission->account || call_check_account(call, submission->account);
}

/* pretrain, pretrain-2, pretrain-3 */
static struct word next_name(const char *name)
{
	const char *dash = strrchr(name, '-');
	int64_t number = 1;
	int stem = dash && dash[1] != '0' && number_parse(dash + 1, 2, 98, &number)
			   ? (int)(dash - name)
			   : (int)strlen(name);

	return word("%.*s-%d", MIN(stem, BOOKING_NAME_SIZE - 4), name, (int)number + 1);
}

static gboolean follows(gpointer key G_GNUC_UNUSED, gpointer value, gpointer predecessor)
{
	const struct booking *booking = ((struct tracker *)value)->booking;

	return booking_is_live(booking) && booking->follows == ((struct booking *)predecessor)->id;
}

static bool check_predecessor(struct call *call, struct booking *booking, const char *name)
{
	static const char *const fixed[] = { "partition", "zone", "begin", "deadline", "window" };
	const struct tracker *next = g_hash_table_find(call->daemon->trackers, follows, booking);

	FOR_EACH(option, fixed, COUNT_OF(fixed))
		if (call_option(call, *option))
			return fail(&call->why,
				    "--after fixes the partition, the zone and the start: "
				    "leave --%s out",
				    *option);
	if (!booking_is_live(booking) || !booking->cloud_status[0])
		return fail(&call->why,
			    "%s is %s: --after needs a live booking that Google has taken",
			    booking->name, booking_state_name(booking->state));
	if (next && g_ascii_strcasecmp(next->booking->name, name))
		return fail(&call->why, "%s already follows %s; use --after %s",
			    next->booking->name, booking->name, next->booking->name);
	return call_may_change(call, booking);
}

/* Makes the submission one for the window that starts as the predecessor's ends. */
static bool adjoin(struct call *call, struct order *order)
{
	const struct config *config = &call->daemon->config;
	struct submission *submission = &order->submission;
	struct booking *before = call_find(call, call_option(call, "after"));
	time_t length;

	order->predecessor = before;
	if (!before)
		return false;
	order->name = next_name(before->name);
	submission->name = submission->name ?: order->name.s;
	if (!check_predecessor(call, before, submission->name))
		return false;

	length = before->end - before->start;
	if (submission->minutes)
		length = later(submission->minutes * MINUTE + margins(config), WINDOW_SHORTEST);
	order->window =
		word("%s/%s", time_rfc3339(before->end).s, time_rfc3339(before->end + length).s);
	submission->window = order->window.s;
	submission->partition = before->partition;
	submission->zones = before->zone;
	if (!submission->least_nodes && !submission->gpus)
		submission->least_nodes = submission->most_nodes = before->nodes;
	if (!submission->account && before->account[0] && before->owner == call->uid)
		submission->account = before->account;
	return true;
}

static enum admission judge(struct call *call, struct order *order, const char *inside)
{
	struct market market;
	enum admission admission;

	if (!call_submission(call, &order->submission) ||
	    (call_option(call, "after") && !adjoin(call, order)))
		return ADMIT_REFUSE;
	order->submission.inside = inside;
	if (order->submission.partition &&
	    !config_partition(&call->daemon->config, order->submission.partition)) {
		fail_no_partition(call, order->submission.partition);
		return ADMIT_REFUSE;
	}
	market = daemon_market(call->daemon);
	admission = admit(&market, &order->submission, &order->request, &order->message);
	if (admission == ADMIT_ORDINARY || (admission == ADMIT_REFUSE && !order->message.length))
		fail_no_partition(call, order->submission.partition);
	else if (admission == ADMIT_REFUSE)
		call->why = order->message;
	return admission == ADMIT_ORDINARY ? ADMIT_REFUSE : admission;
}

static bool return_joined(struct call *call, const struct request *request)
{
	g_autoptr(booking_t) booking = call_load(call, request->booking);

	if (!booking)
		return false;
	call_return(call, booking);
	put_string(call->reply, "message",
		   "you have this booking already, so nothing more is bought");
	return true;
}

/* What "book" would be told by the daemon's own checks, as far as they can be made now. */
static void add_obstacles(struct call *call, struct order *order, money_t cost)
{
	const struct request *request = &order->request;
	g_autoptr(booking_t) booking = booking_create(random_id());
	struct text why = { 0 };

	booking->state = BOOKING_REQUESTING;
	booking->owner = call->uid;
	booking_set(&booking->user, call->user.s);
	booking_set(&booking->account, order->submission.account ?: "");
	booking->start = request->earliest;
	booking->end = request->earliest + request->length;
	booking->cost = cost;
	if (store_value(call->daemon->store, VALUE_BUYING_OFF))
		text_add(&order->message, "\nAn administrator has switched buying off.");
	else if (!budget_allows(call->daemon, booking, &why))
		text_add(&order->message, "\nIt would be refused now: %s", why.s);
}

static bool return_quote(struct call *call, struct order *order)
{
	const struct config *config = &call->daemon->config;
	const struct request *request = &order->request;
	struct prices prices;
	money_t cost;

	if (!quote_prices(config, request, &prices, &call->why))
		return false;
	cost = money_cost(prices.highest, (int)request->nodes, request->length);
	order->message.length = strlen(g_strchomp(order->message.s));
	add_obstacles(call, order, cost);
	put_string(call->reply, "partition", request->partition);
	put_number(call->reply, "nodes", request->nodes);
	put_time(call->reply, "start", request->earliest);
	put_time(call->reply, "latest_start", request->latest);
	put_time(call->reply, "end", request->earliest + request->length);
	put_time(call->reply, "cancel_by", cancel_deadline(clock_now(), request->earliest));
	put_money(call->reply, "cost", cost);
	put_string(call->reply, "currency", config->currency);
	put_lines(call->reply, "quote", order->message.s);
	return true;
}

bool command_quote(struct call *call)
{
	struct order order = { 0 };
	enum admission admission;
	bool ok;

	/* A line for "book" can be quoted as it stands, and is never told that it was bought. */
	json_object_object_del(call->request, "max-cost");
	admission = judge(call, &order, NULL);
	ok = admission != ADMIT_REFUSE &&
	     (admission == ADMIT_JOIN ? return_joined(call, &order.request)
				      : return_quote(call, &order));
	booking_free(order.predecessor);
	return ok;
}

/* The same wish gets the same name, so that two of it at once are one purchase. */
static void name_request(const struct call *call, struct request *request)
{
	struct word day = word("%.5s", time_option(request->earliest, &call->zone).s + 5);
	struct word name = word("%.17s-%.16s-%s", call->user.s, request->partition, day.s);
	struct text ignored = { 0 };

	if (!name_parse(name.s, request->name, &ignored))
		COPY(request->name, word("u%u-%s", call->uid, day.s).s);
}

static bool buy(struct call *call, struct order *order)
{
	struct request *request = &order->request;

	request->booking = random_id();
	if (!request->name[0])
		name_request(call, request);
	return daemon_book(call->daemon, call->uid, order->submission.account, request,
			   order->predecessor ? order->predecessor->id : 0, &call->why) &&
	       call_await_purchase(call, request->booking);
}

bool command_book(struct call *call)
{
	struct order order = { 0 };
	enum admission admission = judge(call, &order, call_option(call, "inside"));
	bool ok = false;

	if (admission == ADMIT_BUY)
		ok = buy(call, &order);
	else if (admission == ADMIT_JOIN)
		ok = return_joined(call, &order.request);
	else if (admission == ADMIT_QUOTE)
		call->why = order.message;
	booking_free(order.predecessor);
	return ok;
}
