// SPDX-License-Identifier: GPL-3.0-or-later
/* What owners and approvers do to a live booking. Its tracker carries the change out. */
#include "daemon/commands/call.h"

static struct tracker *own_tracker(struct call *call)
{
	struct tracker *tracker = call_tracker(call);

	return tracker && call_may_change(call, tracker->booking) ? tracker : NULL;
}

static bool commit(struct call *call, struct tracker *tracker, struct booking *changed,
		   const char *text)
{
	const struct event event = { .actor = call->user.s, .text = text };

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

	if (!tracker || !tracker_cancel(tracker, call->user.s, &call->why))
		return false;
	booking = call_await(call, id, cancel_is_decided);
	if (booking && booking_is_live(booking) && !booking->cancel_asked)
		return fail(&call->why, "%s was not cancelled: %s", booking->name, booking->reason);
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
	return commit(call, tracker, changed, "kept: it will not be cancelled for want of jobs");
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

bool command_approve(struct call *call)
{
	struct tracker *tracker = tracker_to_judge(call);
	uint64_t id = tracker ? tracker->booking->id : 0;

	return tracker &&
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

static bool edit_guests(struct call *call, struct booking *booking, const char *uids,
			const char *accounts)
{
	bool removes = call_flag(call, "remove");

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

static bool check_accounts(struct call *call, const char *accounts)
{
	FOR_EACH_ITEM(account, accounts) {
		if (!call_check_account(call, account.word.s))
			return false;
		if (!call->daemon->settings.has_accounting && !call_flag(call, "remove"))
			return fail(&call->why,
				    "without accounting, Slurm cannot tell who belongs to "
				    "an account; share with --user instead");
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
	return commit(call, tracker, g_steal_pointer(&changed), text.s);
}

/* transfer */

struct heir {
	uid_t uid;
	struct word name, account;
};

/* Whether Slurm would let the new owner use the booking, and under which account. */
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
				  (int)booking->nodes, &call->why) == CLUSTER_OK;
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

	changed = booking_copy(tracker->booking);
	text_add(&text, "transferred from %s to %s", changed->user, heir.name.s);
	if (heir.account.s[0])
		text_add(&text, ", account %s", heir.account.s);
	changed->owner = heir.uid;
	booking_set(&changed->user, heir.name.s);
	booking_set(&changed->account, heir.account.s);
	remove_owner_from_guests(changed);
	return budget_allows(call->daemon, changed, &call->why) &&
	       commit(call, tracker, g_steal_pointer(&changed), text.s);
}
