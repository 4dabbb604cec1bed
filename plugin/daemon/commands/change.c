// SPDX-License-Identifier: GPL-3.0-or-later
/* What owners and approvers do to a live booking. Its tracker carries the change out. */
#include "daemon/commands/call.h"

static struct tracker *own_tracker(struct call *call)
{
	struct tracker *tracker = call_tracker(call);

	return tracker && call_may_change(call, tracker->booking) ? tracker : NULL;
}

static bool commit(struct call *call, struct tracker *tracker, struct booking *changed,
		   const char *text, const char *notice)
{
	const struct event event = { 0, call->user.s, text, notice, notice ? clock_ms() : 0 };

	if (!tracker_commit(tracker, changed, &event, &call->why))
		return false;
	call_return(call, tracker->booking);
	put_string(call->reply, "message", text);
	tracker_wake(tracker);
	return true;
}

/* cancel and keep */

static bool cancel_is_decided(const struct booking *booking)
{
	return !booking_is_live(booking) || !booking->cancel_asked;
}

bool command_cancel(struct call *call)
{
	struct tracker *tracker = own_tracker(call);
	uint64_t id = tracker ? tracker->booking->id : 0;
	g_autoptr(booking_t) booking = NULL;
	const struct booking *next;

	if (!tracker || !tracker_cancel(tracker, call->user.s, &call->why))
		return false;
	booking = call_await(call, id, cancel_is_decided);
	if (booking && booking_is_live(booking) && !booking->cancel_asked)
		return fail(&call->why, "%s was not cancelled: %s", booking->name, booking->reason);
	next = booking ? call_follower(call, booking) : NULL;
	if (next && call_may_see(call, next))
		put_string(
			call->reply, "note",
			word("%s, which was to follow it, is not cancelled with it", next->name).s);
	return booking != NULL;
}

bool command_keep(struct call *call)
{
	struct tracker *tracker = own_tracker(call);
	struct booking *changed;

	if (!tracker)
		return false;
	changed = booking_copy(tracker->booking);
	changed->is_kept = true;
	return commit(call, tracker, changed, "kept: it will not be cancelled for want of jobs",
		      NULL);
}

/* approve and deny */

static struct tracker *tracker_to_judge(struct call *call)
{
	struct tracker *tracker = call_tracker(call);
	const char *approvers = call->daemon->config.approvers;

	if (!tracker)
		return NULL;
	if (!call->is_approver)
		fail(&call->why, "you are not an approver; the approvers are: %s",
		     approvers[0] ? approvers : "the administrators");
	else if (tracker->booking->state != BOOKING_NEEDS_APPROVAL)
		fail(&call->why, "%s is %s, and is not waiting for approval",
		     tracker->booking->name, booking_state_name(tracker->booking->state));
	else if (tracker->booking->owner == call->uid)
		fail(&call->why,
		     "%s is your own request: another approver must decide, or you can "
		     "cancel it",
		     tracker->booking->name);
	else
		return tracker;
	return NULL;
}

struct namesakes {
	const struct booking *booking;
	bool is_confusable;
};

/* A request gets its nodes just before the approvers are asked. */
static void compare_namesake(const struct booking *other, void *argument)
{
	struct namesakes *namesakes = argument;
	const struct booking *booking = namesakes->booking;

	namesakes->is_confusable |=
		!other->sent && other->node_list[0] &&
		(other->owner != booking->owner || other->cost != booking->cost ||
		 other->start != booking->start);
}

/* The approver may have looked at an earlier request of this name, which has been replaced. */
static bool check_meant(struct call *call, const struct booking *booking)
{
	g_autofree char *key = g_ascii_strdown(call_option(call, "booking"), -1);
	const struct store_filter filter = { .name = booking->name, .from = clock_now() };
	struct namesakes namesakes = { booking, false };

	if (!g_str_has_suffix(g_strstrip(key), booking->name) || same(key, id_text(booking->id).s))
		return true;
	return store_each(call->daemon->store, &filter, compare_namesake, &namesakes, &call->why) &&
	       (!namesakes.is_confusable ||
		fail(&call->why,
		     "%s has been asked for more than once. It is now %s's %d x %s from %s, for "
		     "%s. "
		     "To buy that, run 'scalendar approve %s'",
		     booking->name, booking->user, (int)booking->nodes, booking->machine,
		     time_text(booking->start, &call->zone).s,
		     config_money(&call->daemon->config, booking->cost).s, id_text(booking->id).s));
}

bool command_approve(struct call *call)
{
	struct tracker *tracker = tracker_to_judge(call);
	uint64_t id = tracker ? tracker->booking->id : 0;

	return tracker && check_meant(call, tracker->booking) &&
	       tracker_approve(tracker, call->user.s, call_flag(call, "final"), &call->why) &&
	       call_await_purchase(call, id);
}

static bool is_over(const struct booking *booking)
{
	return !booking_is_live(booking);
}

bool command_deny(struct call *call)
{
	g_autofree char *reason = g_strdup(call_option(call, "reason") ?: "");
	struct tracker *tracker = tracker_to_judge(call);
	uint64_t id = tracker ? tracker->booking->id : 0;
	g_autoptr(booking_t) booking = NULL;

	make_printable(reason);
	if (tracker && tracker_deny(tracker, call->user.s, reason, &call->why))
		booking = call_await(call, id, is_over);
	return booking != NULL;
}

/* share */

#define GUEST_LIST_SIZE (GUESTS_MOST * sizeof("4294967295,"))
#define ACCOUNT_LIST_SIZE sizeof(((struct listing *)NULL)->accounts)

static int list_length(const char *list)
{
	int length = 0;

	FOR_EACH_ITEM(item, list)
		length++;
	return length;
}

static bool too_many_guests(struct call *call)
{
	return fail(&call->why,
		    "a booking can be shared with at most %d users; share it with an "
		    "account instead",
		    GUESTS_MOST);
}

/* Passes the turn. */
static bool look_up_users(struct call *call, const char *names, char uids[GUEST_LIST_SIZE])
{
	uid_t uid;

	if (list_length(names) > GUESTS_MOST)
		return too_many_guests(call);
	FOR_EACH_ITEM(name, names) {
		if (!call_user_id(call, name.word.s, &uid))
			return false;
		list_add(uids, GUEST_LIST_SIZE, word("%u", uid).s);
	}
	return true;
}

/* Adds the items to a booking's list or removes them. False if there is no room. */
static bool edit_list(char **field, size_t size, const char *items, bool removes)
{
	char list[MAX(GUEST_LIST_SIZE, ACCOUNT_LIST_SIZE)];

	g_strlcpy(list, *field, size);
	FOR_EACH_ITEM(item, items) {
		if (removes)
			list_remove(list, item.word.s);
		else if (!list_add(list, size, item.word.s))
			return false;
	}
	booking_set(field, list);
	return true;
}

static void remove_owner_from_guests(struct booking *booking)
{
	edit_list(&booking->guests, GUEST_LIST_SIZE, word("%u", (uid_t)booking->owner).s, true);
}

/* A slip of the keys must not pass for access taken away. */
static bool check_removal(struct call *call, const struct booking *booking, const char *guests,
			  const char *items, const char *option)
{
	FOR_EACH_ITEM(item, items)
		if (!list_has(guests, item.word.s))
			return fail(&call->why,
				    "%s is not shared with %s%s: see 'scalendar show %s'",
				    booking->name, list_length(items) > 1 ? "all of " : "",
				    shown(call_option(call, option)).s, booking->name);
	return true;
}

static bool edit_guests(struct call *call, struct booking *booking, const char *uids,
			const char *accounts)
{
	bool removes = call_flag(call, "remove");

	if (removes &&
	    !(check_removal(call, booking, booking->guests, uids, "user") &&
	      check_removal(call, booking, booking->guest_accounts, accounts, "account")))
		return false;
	if (!edit_list(&booking->guests, GUEST_LIST_SIZE, uids, removes))
		return too_many_guests(call);
	remove_owner_from_guests(booking);
	if (list_length(booking->guests) > GUESTS_MOST)
		return too_many_guests(call);
	if (!edit_list(&booking->guest_accounts, ACCOUNT_LIST_SIZE, accounts, removes))
		return fail(&call->why, "the accounts' names take more than %zu characters",
			    ACCOUNT_LIST_SIZE - 1);
	return true;
}

/* Passes the turn. */
static bool check_accounts(struct call *call, const char *accounts)
{
	FOR_EACH_ITEM(account, accounts) {
		if (!call_check_account(call, account.word.s))
			return false;
		if (call_flag(call, "remove"))
			continue;
		if (!call->daemon->settings.has_accounting)
			return fail(&call->why,
				    "without accounting, Slurm cannot tell who belongs to "
				    "an account; share with --user instead");
		if (cluster_check_account(account.word.s, &call->why) != CLUSTER_OK)
			return false;
	}
	return true;
}

bool command_share(struct call *call)
{
	const char *users = call_option(call, "user") ?: "";
	g_autofree char *accounts = g_ascii_strdown(call_option(call, "account") ?: "", -1);
	char uids[GUEST_LIST_SIZE] = "";
	g_autoptr(booking_t) changed = NULL;
	struct tracker *tracker;
	struct text text = { 0 };

	if (!list_length(users) && !list_length(accounts))
		return fail(&call->why, "say with whom: --user NAME,... or --account NAME,...");
	if (!check_accounts(call, accounts) || !look_up_users(call, users, uids))
		return false;
	tracker = own_tracker(call);
	if (!tracker)
		return false;
	changed = booking_copy(tracker->booking);
	if (!edit_guests(call, changed, uids, accounts))
		return false;
	text_add(&text, "%s with", call_flag(call, "remove") ? "no longer shared" : "shared");
	FOR_EACH_ITEM(user, users)
		text_add(&text, " user %s", shown(user.word.s).s);
	FOR_EACH_ITEM(account, accounts)
		text_add(&text, " account %s", account.word.s);
	return commit(call, tracker, g_steal_pointer(&changed), text.s, NULL);
}

/* transfer */

struct heir {
	uid_t uid;
	struct word name, account;
};

/* Whether the new owner could have bought the booking, and under which account. */
static bool check_heir(struct call *call, const struct booking *booking, struct heir *heir)
{
	const char *name = call_option(call, "to") ?: "", *account = call_option(call, "account");

	if (!call_user_id(call, name, &heir->uid) ||
	    (account && !call_check_account(call, account)))
		return false;
	if (cluster_user_name(heir->uid, &heir->name) != CLUSTER_OK)
		heir->name = shown(name);
	heir->account = word("%s", account ?: "");
	make_lower(heir->account.s);
	return cluster_check_user(heir->uid, &heir->account, booking->partition,
				  (int)booking->nodes, &call->why) == CLUSTER_OK &&
	       (call->is_administrator ||
		daemon_is_buyer(call->daemon, heir->uid, heir->account.s, &call->why));
}

bool command_transfer(struct call *call)
{
	struct tracker *tracker = own_tracker(call);
	g_autoptr(booking_t) before = tracker ? booking_copy(tracker->booking) : NULL;
	g_autoptr(booking_t) changed = NULL;
	struct text text = { 0 };
	struct heir heir;

	if (!tracker || !check_heir(call, before, &heir))
		return false;
	tracker = own_tracker(call);
	if (!tracker)
		return false;
	if (tracker->booking->id != before->id)
		return fail(&call->why, "%s is another booking by now; look again", before->name);
	/* Otherwise a requester could hand a booking to a friend, and then approve it. */
	if (tracker->booking->state == BOOKING_NEEDS_APPROVAL ||
	    tracker->booking->state == BOOKING_REQUESTING)
		return fail(&call->why, "%s can be transferred once it is BOOKED", before->name);
	if (heir.uid == before->owner && same(heir.account.s, before->account))
		return fail(&call->why, "%s belongs to %s already", before->name, before->user);

	changed = booking_copy(tracker->booking);
	text_add(&text, "transferred from %s to %s", changed->user, heir.name.s);
	if (heir.account.s[0])
		text_add(&text, ", account %s", heir.account.s);
	changed->owner = heir.uid;
	booking_set(&changed->user, heir.name.s);
	booking_set(&changed->account, heir.account.s);
	remove_owner_from_guests(changed);
	if (changed->owner != before->owner && !changed->guest_accounts[0])
		put_string(call->reply, "note",
			   word("%s's jobs can no longer run in it, unless it is shared with them",
				before->user)
				   .s);
	return budget_allows(call->daemon, changed, &call->why) &&
	       commit(call, tracker, g_steal_pointer(&changed), text.s, NOTICE_TRANSFERRED);
}
