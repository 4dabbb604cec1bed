// SPDX-License-Identifier: GPL-3.0-or-later
/* How a booking begins: from a job, from "scalendar book", or by adoption. Nothing here buys. */
#include <strings.h>

#include "daemon/engine.h"

bool buying_is_on(struct daemon *daemon, struct text *why)
{
	if (!config_can_buy(&daemon->config))
		return fail(why, "this cluster only quotes until its administrator sets "
				 "MaxBookingCost and MonthlyBudget");
	if (store_value(daemon->store, VALUE_BUYING_OFF))
		return fail(why, "an administrator has turned buying off");
	return true;
}

/* Who asks. Finding this out passes the turn, so it is done before anything is decided. */
struct buyer {
	uid_t uid;
	struct word name, account;
	bool is_listed;
};

static bool identify(struct daemon *daemon, struct buyer *buyer, struct text *why)
{
	g_autofree char *buyers = g_strdup(daemon->config.buyers);

	if (cluster_user_name(buyer->uid, &buyer->name) != CLUSTER_OK)
		return fail(why, "the controller cannot look up the user with uid %u", buyer->uid);
	buyer->is_listed = *buyers && cluster_user_is_listed(buyer->uid, buyers);
	return true;
}

static bool may_buy(const struct daemon *daemon, const struct buyer *buyer, struct text *why)
{
	const struct config *config = &daemon->config;
	/* Unless Slurm enforces associations, anyone can name any account. */
	const char *accounts = daemon->settings.has_accounting ? config->buyer_accounts : "";

	FOR_EACH_ITEM(account, accounts)
		if (strcasecmp(account.word.s, buyer->account.s) == 0)
			return true;
	return buyer->is_listed || (!*config->buyers && !*config->buyer_accounts) ||
	       fail(why, "%s may not buy: ask the administrator to add you to Buyers%s",
		    buyer->name.s, *accounts ? ", or use one of BuyerAccounts" : "");
}

static bool name_is_live(struct daemon *daemon, const char *name)
{
	FOR_EACH_VALUE(struct tracker, tracker, daemon->trackers)
		if (booking_is_live(tracker->booking) && same(tracker->booking->name, name))
			return true;
	return false;
}

static struct word default_name(struct daemon *daemon, uint32_t job)
{
	struct word name = word("job%u", job);

	for (int i = 2; name_is_live(daemon, name.s); i++)
		name = word("job%u-%d", job, i);
	return name;
}

static struct booking *draft(const struct buyer *buyer, const struct request *request, time_t asked)
{
	struct booking *booking = booking_create(request->booking);

	booking_set(&booking->name, request->name);
	booking_set(&booking->user, buyer->name.s);
	booking_set(&booking->account, buyer->account.s);
	booking_set(&booking->partition, request->partition);
	booking_set(&booking->zones, request->zones);
	booking_set(&booking->share, request->share);
	booking->owner = buyer->uid;
	booking->created = clock_now();
	booking->nodes = request->nodes;
	booking->start = booking->earliest = request->earliest;
	booking->latest = request->latest;
	booking->length = request->length;
	booking->end = booking->start + booking->length;
	booking->ceiling = request->ceiling;
	booking->cancel_by = cancel_deadline(asked, booking->start);
	return booking;
}

/* job_submit has checked all this, but by a configuration that may have changed since. */
static bool price(const struct config *config, const struct request *request,
		  struct booking *booking, struct text *why)
{
	const struct partition *partition = config_partition(config, request->partition);
	struct prices prices;

	if (!partition)
		return fail(why, "%s is no longer a calendar partition",
			    shown(request->partition).s);
	booking_set(&booking->machine, partition->machine);
	if (!machine_check_nodes(machine_find(partition->machine), (int)request->nodes, why) ||
	    !quote_prices(config, request, &prices, why))
		return false;
	if (request->length < WINDOW_SHORTEST)
		return fail(why, "Google's windows last a day at least");
	/* Until a zone is chosen it holds the lowest price: choosing one checks the budgets again.
	 */
	booking->price = prices.lowest;
	booking->cost = money_cost(prices.lowest, (int)booking->nodes, booking->length);
	return true;
}

static bool is_allowed(struct daemon *daemon, const struct buyer *buyer,
		       const struct request *request, struct booking *booking, struct text *why)
{
	return price(&daemon->config, request, booking, why) && buying_is_on(daemon, why) &&
	       may_buy(daemon, buyer, why) && budget_allows(daemon, booking, why);
}

static bool begin(struct daemon *daemon, struct booking *booking, const struct event *event,
		  struct text *why)
{
	struct event timed = *event;

	timed.time = clock_now();
	if (!store_save(daemon->store, booking, &timed, why)) {
		booking_free(booking);
		return false;
	}
	log_line(LOG_INFO, "booking %s, %s: %s: %s", booking->name,
		 booking_state_name(booking->state), event->actor, event->text);
	tracker_create(daemon, booking);
	return true;
}

static bool begin_purchase(struct daemon *daemon, struct booking *booking, struct text *why)
{
	struct text text = { 0 };

	text_add(&text, "asked%s for %ld x %s for %s from %s, with a ceiling of %s",
		 booking->job ? word(", by job %ld,", booking->job).s : "", booking->nodes,
		 booking->machine, length_text(booking->length).s,
		 time_text(booking->start, NULL).s,
		 config_money(&daemon->config, booking->ceiling).s);
	return begin(daemon, booking, &(struct event){ .actor = booking->user, .text = text.s },
		     why);
}

/* A refusal is stored too: it is the job's answer, and it uses up the consent. */
static bool begin_refused(struct daemon *daemon, struct booking *booking, const char *reason,
			  struct text *why)
{
	booking->state = BOOKING_REFUSED;
	booking_set(&booking->reason, reason);
	make_printable(booking->reason);
	return begin(daemon, booking,
		     &(struct event){ 0, BY_DAEMON, booking->reason, NOTICE_REFUSED, 0 }, why);
}

uint64_t propose_for_job(struct daemon *daemon, const struct cluster_job *job,
			 const struct request *frozen, struct text *why)
{
	struct buyer buyer = { .uid = job->uid, .account = word("%s", job->account) };
	struct request request = *frozen;
	struct text reason;

	if (!identify(daemon, &buyer, why))
		return 0;
	if (tracker_find(daemon, frozen->booking))
		return frozen->booking;

	struct market market = daemon_market(daemon);
	enum admission admission = admit_again(&market, job->uid, job->account, &request, &reason);

	if (admission == ADMIT_JOIN)
		return request.booking;

	struct booking *booking = draft(&buyer, frozen, job->submitted);

	booking->job = job->array ? job->array : job->id;
	if (!*booking->name || name_is_live(daemon, booking->name))
		booking_set(&booking->name, default_name(daemon, booking->job).s);

	bool is_stored =
		admission == ADMIT_BUY && is_allowed(daemon, &buyer, frozen, booking, &reason)
			? begin_purchase(daemon, booking, why)
			: begin_refused(daemon, booking, reason.s, why);

	return is_stored ? frozen->booking : 0;
}

static bool is_reconciled(const struct daemon *daemon, struct text *why)
{
	return (daemon->is_ready && daemon->reconciled_ms) ||
	       fail(why,
		    "slurmcald has not yet read what Slurm and Google hold: try again shortly");
}

bool daemon_is_buyer(struct daemon *daemon, uid_t uid, const char *account, struct text *why)
{
	struct buyer buyer = { .uid = uid, .account = word("%s", account) };

	return identify(daemon, &buyer, why) && may_buy(daemon, &buyer, why);
}

/* NULL if it may not be bought. Passes the turn before it decides. */
static struct booking *draft_without_job(struct daemon *daemon, uid_t uid, const char *account,
					 const struct request *request, struct text *why)
{
	struct buyer buyer = { .uid = uid, .account = word("%s", account ? account : "") };

	make_lower(buyer.account.s);
	if (!identify(daemon, &buyer, why) ||
	    cluster_check_user(uid, &buyer.account, request->partition, (int)request->nodes, why) !=
		    CLUSTER_OK)
		return NULL;

	g_autoptr(booking_t) booking = draft(&buyer, request, clock_now());

	if (name_is_live(daemon, request->name))
		fail(why, "there is a booking named %s already: see \"scalendar show %s\"",
		     request->name, request->name);
	else if (is_allowed(daemon, &buyer, request, booking, why))
		return g_steal_pointer(&booking);
	return NULL;
}

bool daemon_would_book(struct daemon *daemon, uid_t uid, const char *account,
		       const struct request *request, struct text *why)
{
	g_autoptr(booking_t) booking = draft_without_job(daemon, uid, account, request, why);

	return booking != NULL;
}

/* Or their pending jobs could not move on. The first owner is a guest of an administrator's. */
static void inherit_guests(struct booking *booking, const struct booking *first)
{
	char guests[(GUESTS_MOST + 1) * sizeof("4294967295,")] = "";

	list_add(guests, sizeof(guests), word("%u", (uid_t)first->owner).s);
	FOR_EACH_ITEM(guest, first->guests)
		list_add(guests, sizeof(guests), guest.word.s);
	list_remove(guests, word("%u", (uid_t)booking->owner).s);
	booking_set(&booking->guests, guests);
	booking_set(&booking->guest_accounts, first->guest_accounts);
}

bool daemon_book(struct daemon *daemon, uid_t uid, const char *account,
		 const struct request *request, uint64_t follows, struct text *why)
{
	struct booking *booking = is_reconciled(daemon, why)
					  ? draft_without_job(daemon, uid, account, request, why)
					  : NULL;
	const struct tracker *first = tracker_find(daemon, follows);

	if (!booking)
		return false;
	booking->follows = follows;
	if (first)
		inherit_guests(booking, first->booking);
	return begin_purchase(daemon, booking, why);
}

static bool place_adopted(struct daemon *daemon, struct booking *booking, struct text *why)
{
	time_t retry;

	if (!is_reconciled(daemon, why) || !view_refresh(daemon, VIEW_NODES, 0, why) ||
	    !view_refresh(daemon, VIEW_RESERVATIONS, 0, why))
		return false;

	const struct pool *pool = config_pool(&daemon->config, booking->partition, booking->zone);

	if (!pool)
		return fail(why, "partition %s has no nodes in %s", booking->partition,
			    booking->zone);
	if (name_is_live(daemon, booking->name) || reservation_name_is_foreign(daemon, booking))
		return fail(why, "the name %s is taken: give another", booking->name);
	FOR_EACH_VALUE(struct tracker, other, daemon->trackers)
		if (booking_is_live(other->booking) && same(other->booking->zone, booking->zone) &&
		    same(other->booking->project, booking->project) &&
		    same(other->booking->reservation, booking->reservation))
			return fail(why, "that is booking %s already", other->booking->name);
	booking->length = booking->end - booking->start;

	g_autofree char *nodes = nodes_choose(daemon, booking, pool, booking->start, &retry, why);

	if (!nodes)
		return false;
	booking_set(&booking->node_list, nodes);
	booking_set(&booking->template, pool->template);
	return true;
}

bool daemon_adopt(struct daemon *daemon, struct booking *booking, const char *actor,
		  struct text *why)
{
	if (!place_adopted(daemon, booking, why)) {
		booking_free(booking);
		return false;
	}

	g_autofree char *text =
		g_strdup_printf("adopted reservation %s of project %s in %s", booking->reservation,
				booking->project, booking->zone);

	booking->state = BOOKING_BOOKED;
	booking->is_adopted = true;
	booking->earliest = booking->latest = booking->start;
	return begin(daemon, booking, &(struct event){ 0, actor, text, NOTICE_BOOKED, 0 }, why);
}
