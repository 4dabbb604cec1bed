// SPDX-License-Identifier: GPL-3.0-or-later
/* delete: removes finished requests from Google's list. The store keeps their record. */
#include "daemon/commands/call.h"

/* Deletions are slow and use the write quota, so a long backlog takes several runs. */
#define BATCH_MOST 20

struct backlog {
	const struct call *call;
	uint64_t ids[BATCH_MOST];
	int count, left;
};

static const char *obstacle(const struct booking *booking)
{
	if (booking_is_live(booking))
		return "is still live; only an ended or cancelled request can be deleted";
	if (booking->is_adopted)
		return "was bought by someone else, who may delete it";
	if (booking->is_deleted)
		return "is already deleted";
	if (!booking->cloud_status[0])
		return "never reached Google";
	return NULL;
}

static bool is_settled(const struct booking *booking)
{
	return booking->is_settled;
}

/* A settled booking has no tracker, and so nobody else talks to Google about it. */
static bool delete_request(struct call *call, uint64_t id)
{
	g_autoptr(booking_t) booking = call_await(call, id, is_settled);
	const struct event event = {
		.time = clock_now(),
		.actor = call->user.s,
		.text = "deleted the request from Google",
	};
	enum gce_result result;

	if (!booking)
		return false;
	if (!booking->is_settled)
		return fail(&call->why, "%s is still being cleared away; try again", booking->name);
	result = gce_request_delete(call->daemon->gce, booking->project, booking->zone,
				    booking->cloud_name, &call->why);
	if (result != GCE_OK && result != GCE_ABSENT)
		return false;
	booking->is_deleted = true;
	json_object_array_add(json_object_object_get(call->reply, "deleted"),
			      json_object_new_string(booking->name));
	return store_save(call->daemon->store, booking, &event, &call->why);
}

static void collect(const struct booking *booking, void *argument)
{
	struct backlog *backlog = argument;

	/* Google keeps a failed request until its window has passed. */
	if (obstacle(booking) ||
	    (booking->state != BOOKING_CANCELLED && booking->end > clock_now()) ||
	    (!backlog->call->is_administrator && booking->owner != backlog->call->uid))
		return;
	if (backlog->count < BATCH_MOST)
		backlog->ids[backlog->count++] = booking->id;
	else
		backlog->left++;
}

static bool delete_all(struct call *call)
{
	const struct store_filter filter = { 0 };
	struct backlog backlog = { .call = call };

	if (!store_search(call->daemon->store, &filter, collect, &backlog, &call->why))
		return false;
	FOR_EACH(id, backlog.ids, backlog.count)
		if (!delete_request(call, *id))
			return false;
	if (backlog.left)
		put_string(call->reply, "note", word("%d are left: run it again", backlog.left).s);
	return true;
}

static bool delete_one(struct call *call, const char *key)
{
	g_autoptr(booking_t) booking = call_find(call, key);

	if (!booking || !call_may_change(call, booking))
		return false;
	if (obstacle(booking))
		return fail(&call->why, "%s %s", booking->name, obstacle(booking));
	return delete_request(call, booking->id);
}

bool command_delete(struct call *call)
{
	const char *key = call_option(call, "booking");

	if (call_flag(call, "all") == (key != NULL))
		return fail(&call->why, "name one booking, or give --all");
	put_array(call->reply, "deleted");
	return key ? delete_one(call, key) : delete_all(call);
}
