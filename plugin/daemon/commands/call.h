// SPDX-License-Identifier: GPL-3.0-or-later
/*
 * One run of a command: who asks, what they typed, and the reply.
 *
 * A request is a flat object of scalendar's options by their long names, as the user typed them,
 * so everything is checked here and nothing in the client.
 */
#pragma once

#include "daemon/commands.h"
#include "daemon/commands/describe.h"

struct call {
	struct daemon *daemon;
	uid_t uid;
	struct word user;
	bool is_administrator, is_approver;
	struct local_zone zone; /* the caller's */
	json_object *request, *reply;
	struct text why;
};

/* Each fills in the reply, or says why not. */
typedef bool command_fn(struct call *call);

command_fn command_list, command_show, command_watch, command_timeline;
command_fn command_cancel, command_approve, command_deny, command_keep, command_share;
command_fn command_transfer;
command_fn command_avail, command_quote, command_book, command_adopt, command_delete;
command_fn command_report;
command_fn command_buying, command_reconcile, command_backup, command_doctor;

/* Options. One that was not given is NULL or false, or leaves the value as it is. */

const char *call_option(const struct call *call, const char *name);
bool call_flag(const struct call *call, const char *name);
bool call_number(struct call *call, const char *name, int64_t most, int64_t *number);
bool call_time(struct call *call, const char *name, time_t *time);
bool call_length(struct call *call, const char *name, time_t *length);

/* --since and --until, which take a month too. A month or a day that ends the span is part of it.
 */
bool call_span(struct call *call, time_t *from, time_t *to);

/* Whether the option is a list with this item, or was not given. */
bool call_selects(const struct call *call, const char *name, const char *item);
bool call_selects_account(const struct call *call, const char *account); /* in any letter case */

/* Passes the turn. */
bool call_user_id(struct call *call, const char *name, uid_t *uid);

bool call_check_account(struct call *call, const char *account);

/* The options that describe a purchase, as sbatch's would reach admit(). */
bool call_submission(struct call *call, struct submission *submission);

bool call_check_partition(struct call *call, const struct submission *submission);

/* Puts why the daemon would refuse the caller this purchase now, or null. Passes the turn. */
void call_put_obstacle(struct call *call, json_object *object, const struct request *request);

/* Names the partitions that calendar.conf does have. */
bool fail_no_partition(struct call *call, const char *name);

/* Bookings */

G_DEFINE_AUTOPTR_CLEANUP_FUNC(json_object, json_object_put)

/* Whether the booking is the caller's own, is shared with them, or holds a job of theirs. */
bool call_takes_part(const struct call *call, const struct booking *booking);

/* Whether PrivateData lets the caller see everyone's bookings, or else at least this one. */
bool call_sees_all(const struct call *call);
bool call_may_see(const struct call *call, const struct booking *booking);

/*
 * A copy of the booking with this name, reservation, job or id, if the caller may see it. Of
 * several it is the live one, or else the newest. May pass the turn before it makes the copy.
 */
struct booking *call_find(struct call *call, const char *key);

/* A copy of the booking as it is now. */
struct booking *call_load(struct call *call, uint64_t id);

/* The tracker of the live booking that the request names. It lasts until the turn passes. */
struct tracker *call_tracker(struct call *call);

/* The live booking that was bought to follow this one, if any. It lasts until the turn passes. */
const struct booking *call_follower(const struct call *call, const struct booking *booking);

/* Whether the caller is its owner or an administrator. */
bool call_may_change(struct call *call, const struct booking *booking);

/*
 * Waits a while for the booking to be as wanted. Puts it in the reply as it then stands, with
 * "pending" if the wait ran out, and returns a copy.
 */
struct booking *call_await(struct call *call, uint64_t id,
			   bool (*is_done)(const struct booking *booking));

/* Likewise, for Google's answer to a purchase. False if nothing was bought. */
bool call_await_purchase(struct call *call, uint64_t id);

/* Puts the booking in the reply, and returns that member. */
json_object *call_return(struct call *call, const struct booking *booking);

/* The booking as this caller may see it. */
json_object *call_describe(const struct call *call, const struct booking *booking);
