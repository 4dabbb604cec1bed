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

/* Slurm reads 14 and 48:00 as minutes. Of a booking, which lasts a day at least, nobody means that.
 */
static bool check_unit(struct call *call, time_t length)
{
	const char *typed = call_option(call, "time");

	return !typed || length >= WINDOW_SHORTEST ||
	       !g_regex_match_simple("^\\s*\\d+(:\\d+)?\\s*$", typed, 0, 0) ||
	       fail(&call->why, "--time=%s would be %s: give a unit, as in 14d, 48h or 30m",
		    shown(typed).s, length_text(length).s);
}

bool call_submission(struct call *call, struct submission *submission)
{
	const struct config *config = &call->daemon->config;
	time_t length = 0;

	*submission = (struct submission){
		.origin = FROM_SCALENDAR,
		.uid = call->uid,
		.is_private = !call_sees_all(call),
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
	    !call_length(call, "time", &length) || !check_unit(call, length))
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

static bool check_predecessor(struct call *call, struct booking *booking, const char *name)
{
	static const char *const fixed[] = { "partition", "zone", "begin", "deadline", "window" };
	const struct booking *next = call_follower(call, booking);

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
	if (next && g_ascii_strcasecmp(next->name, name))
		return fail(&call->why, "%s already follows %s; use --after %s", next->name,
			    booking->name, next->name);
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

/* Beside a window, these are a job's own times to sbatch. Here there is no job. */
static bool check_window(struct call *call, const struct submission *submission)
{
	time_t start, end;

	if (!submission->window)
		return true;
	if (submission->begin || submission->deadline)
		return fail(&call->why, "--window fixes the start and the end: leave --%s out",
			    submission->begin ? "begin" : "deadline");
	return window_parse(submission->window, clock_now(), &call->zone, &start, &end,
			    &call->why) &&
	       (submission->minutes * MINUTE <= end - start ||
		fail(&call->why, "--time is longer than the window of %s: give one of the two",
		     length_text(end - start).s));
}

bool call_check_partition(struct call *call, const struct submission *submission)
{
	return config_partition(&call->daemon->config,
				submission->partition ?: submission->default_partition ?: "") ||
	       fail_no_partition(call, submission->partition);
}

static enum admission judge(struct call *call, struct order *order, const char *inside)
{
	struct market market;
	enum admission admission;

	if (!call_submission(call, &order->submission) ||
	    (call_option(call, "after") && !adjoin(call, order)) ||
	    !call_check_partition(call, &order->submission) ||
	    !check_window(call, &order->submission))
		return ADMIT_REFUSE;
	order->submission.inside = inside;
	market = daemon_market(call->daemon);
	admission = admit(&market, &order->submission, &order->request, &order->message);
	if (admission == ADMIT_REFUSE)
		call->why = order->message;
	return admission;
}

/* A job may join another's booking, or a shorter one. An order that did would only seem filled. */
static bool return_joined(struct call *call, const struct order *order)
{
	g_autoptr(booking_t) booking = call_load(call, order->request.booking);

	if (!booking)
		return false;
	if (booking->owner != call->uid)
		return fail(&call->why, "booking %s is another user's: choose another name",
			    booking->name);
	if (order->submission.minutes * MINUTE > booking->end - booking->start)
		return fail(&call->why,
			    "your booking %s lasts %s, and cannot be changed: add time with "
			    "'scalendar book --after %s'",
			    booking->name, length_text(booking->end - booking->start).s,
			    booking->name);
	call_return(call, booking);
	put_string(call->reply, "message",
		   order->submission.name
			   ? "you have this booking already, so nothing more is bought"
			   : "this booking of yours holds that already, so nothing more is bought; "
			     "a new name would buy another");
	return true;
}

void call_put_obstacle(struct call *call, json_object *object, const struct request *request)
{
	struct text why = { 0 };
	bool is_clear = !config_can_buy(&call->daemon->config) || !call->daemon->is_ready ||
			daemon_would_book(call->daemon, call->uid, call_option(call, "account"),
					  request, &why);

	put_string(object, "obstacle", is_clear ? NULL : why.s);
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
	put_string(call->reply, "partition", request->partition);
	put_number(call->reply, "nodes", request->nodes);
	put_time(call->reply, "start", request->earliest);
	put_time(call->reply, "latest_start", request->latest);
	put_time(call->reply, "end", request->earliest + request->length);
	put_time(call->reply, "cancel_by", cancel_deadline(clock_now(), request->earliest));
	put_money(call->reply, "cost", cost);
	put_string(call->reply, "currency", config->currency);
	put_lines(call->reply, "quote", order->message.s);
	call_put_obstacle(call, call->reply, request);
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
	     (admission == ADMIT_JOIN ? return_joined(call, &order) : return_quote(call, &order));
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
		ok = return_joined(call, &order);
	else if (admission == ADMIT_QUOTE)
		call->why = order.message;
	booking_free(order.predecessor);
	return ok;
}
