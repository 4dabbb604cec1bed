// SPDX-License-Identifier: GPL-3.0-or-later
/* list, show, timeline, and the step of "scalendar wait": commands that only look. */
#include "daemon/commands/call.h"

/* Unasked, a list holds the finished bookings of the last week, and not too many of them. */
#define RECENT (7 * DAY)
#define RECENT_MOST 200
#define FINISHED_MOST 2000

#define WATCH_MS 10000

struct selection {
	struct call *call;
	bool is_everyones;
	unsigned states;     /* a bit for each */
	GHashTable *tracked; /* by id: held, since they may settle during the search */
	GPtrArray *rows;
	int finished_room;
	bool is_cut;
};

struct row {
	time_t start, created;
	json_object *booking;
};

static bool read_states(struct call *call, unsigned *states)
{
	const char *list = call_option(call, "state");
	enum booking_state state;

	*states = list ? 0 : ~0U;
	FOR_EACH_ITEM(item, list ?: "") {
		g_autofree char *name = g_ascii_strup(item.word.s, -1);

		if (booking_state_parse(name, &state)) {
			*states |= 1U << state;
			continue;
		}
		fail(&call->why, "there is no state '%s'; the states are", shown(item.word.s).s);
		for (state = 0; state < BOOKING_STATES; state++)
			text_add(&call->why, "%s %s", state ? "," : "", booking_state_name(state));
		return false;
	}
	return true;
}

static bool is_selected(const struct selection *selection, const struct booking *booking)
{
	const struct call *call = selection->call;

	return (selection->states & 1U << booking->state) &&
	       call_selects(call, "user", booking->user) &&
	       call_selects_account(call, booking->account) &&
	       call_selects(call, "partition", booking->partition) &&
	       (selection->is_everyones || call_takes_part(call, booking));
}

static void add_row(struct selection *selection, const struct booking *booking)
{
	const struct call *call = selection->call;
	json_object *object = call_flag(call, "brief")
				      ? describe_briefly(call->daemon, booking, &call->zone)
				      : call_describe(call, booking);
	struct row *row = g_new(struct row, 1);

	*row = (struct row){ booking->start, booking->created, freeze(object) };
	g_ptr_array_add(selection->rows, row);
}

static void hold(gpointer id G_GNUC_UNUSED, gpointer tracker, gpointer tracked)
{
	trackers_add(tracked, tracker);
}

static void select_tracked(gpointer id G_GNUC_UNUSED, gpointer value, gpointer selection)
{
	const struct tracker *tracker = value;

	if (is_selected(selection, tracker->booking))
		add_row(selection, tracker->booking);
}

static void select_finished(const struct booking *booking, void *argument)
{
	struct selection *selection = argument;

	if (g_hash_table_contains(selection->tracked, &booking->id) ||
	    !is_selected(selection, booking))
		return;
	if (selection->finished_room-- > 0)
		add_row(selection, booking);
	else
		selection->is_cut = true;
}

/* The store can select by one value, and the visitor does the rest. */
static const char *single(const char *list)
{
	return list && list[0] && !strpbrk(list, ", \t") ? list : NULL;
}

static bool takes_every_row(const struct selection *selection, const struct store_filter *filter)
{
	const struct call *call = selection->call;

	return selection->is_everyones && !call_option(call, "state") &&
	       !call_option(call, "account") && (filter->user || !call_option(call, "user")) &&
	       (filter->partition || !call_option(call, "partition"));
}

static bool select_stored(struct selection *selection)
{
	struct call *call = selection->call;
	struct store_filter filter = {
		.user = single(call_option(call, "user")),
		.partition = single(call_option(call, "partition")),
		.from = clock_now() - RECENT,
		.settled = true,
	};

	selection->finished_room = call_option(call, "since") ? FINISHED_MOST : RECENT_MOST;
	filter.limit = takes_every_row(selection, &filter) ? selection->finished_room + 1 : INT_MAX;
	return call_span(call, &filter.from, &filter.to) &&
	       store_search(call->daemon->store, &filter, select_finished, selection, &call->why);
}

static int compare_rows(const void *a, const void *b)
{
	const struct row *first = *(struct row *const *)a, *second = *(struct row *const *)b;
	time_t order = first->start - second->start ?: first->created - second->created;

	return (order > 0) - (order < 0);
}

/* Those who run the service want the whole picture, and others their own part of it. */
static bool wants_everyones(const struct call *call)
{
	if (call_flag(call, "me"))
		return false;
	return call->is_administrator || call->is_approver || call_flag(call, "all") ||
	       call_option(call, "user") || call_option(call, "account");
}

bool command_list(struct call *call)
{
	g_autoptr(GPtrArray) rows = g_ptr_array_new_with_free_func(g_free);
	g_autoptr(GHashTable) tracked = trackers_create();
	json_object *bookings = put_array(call->reply, "bookings");
	struct selection selection = {
		.call = call,
		.is_everyones = wants_everyones(call) && call_sees_all(call),
		.tracked = tracked,
		.rows = rows,
	};

	g_hash_table_foreach(call->daemon->trackers, hold, tracked);

	bool ok = read_states(call, &selection.states) && select_stored(&selection);

	g_hash_table_foreach(tracked, select_tracked, &selection);
	g_ptr_array_sort(rows, compare_rows);
	for (guint i = 0; i < rows->len; i++)
		json_object_array_add(bookings, ((struct row *)rows->pdata[i])->booking);
	if (selection.is_cut)
		put_string(
			call->reply, "note",
			"older finished bookings are left out; see --since, or 'scalendar report'");
	return ok;
}

static void add_event(const struct event *event, void *history)
{
	json_object *entry = append_object(history);

	put_time(entry, "time", event->time);
	put_string(entry, "actor", event->actor);
	put_string(entry, "text", event->text);
}

/* Passes the turn. */
static void put_guests(json_object *object, const struct booking *booking)
{
	json_object *names = put_array(object, "shared_users");
	struct word name;
	int64_t uid;

	FOR_EACH_ITEM(guest, booking->guests) {
		if (!number_parse(guest.word.s, 0, UINT32_MAX, &uid) ||
		    cluster_user_name(uid, &name) != CLUSTER_OK)
			name = guest.word;
		json_object_array_add(names, json_object_new_string(shown(name.s).s));
	}
}

/* If Slurm does not answer, the jobs are shown as they were last seen. */
static void refresh_jobs(struct call *call, const struct booking *booking)
{
	struct text ignored = { 0 };

	if (call->daemon->is_ready && booking_is_live(booking) &&
	    daemon_refresh_jobs(call->daemon, booking->owner, &ignored) &&
	    call->uid != booking->owner && (booking->guests[0] || booking->guest_accounts[0]))
		daemon_refresh_jobs(call->daemon, call->uid, &ignored);
}

bool command_show(struct call *call)
{
	g_autoptr(booking_t) found = call_find(call, call_option(call, "booking"));
	g_autoptr(booking_t) booking = NULL;
	json_object *object;

	if (!found)
		return false;
	refresh_jobs(call, found);
	booking = call_load(call, found->id);
	if (!booking)
		return false;
	object = call_return(call, booking);
	if (!store_history(call->daemon->store, booking->id, add_event,
			   put_array(object, "history"), &call->why))
		return false;
	put_guests(object, booking);
	return true;
}

/* Answers when the booking has left the state that the caller has "seen", or after a while. */
bool command_watch(struct call *call)
{
	g_autoptr(booking_t) found = call_find(call, call_option(call, "booking"));
	g_autoptr(booking_t) booking = NULL;
	int64_t wait_ms = WATCH_MS, until_ms;
	const struct tracker *tracker;

	if (!found || !call_number(call, "wait-ms", INT32_MAX, &wait_ms))
		return false;
	until_ms = clock_ms() + MIN(wait_ms, WATCH_MS);
	while ((tracker = tracker_find(call->daemon, found->id)) && !call->daemon->is_stopping &&
	       same(booking_state_name(tracker->booking->state), call_option(call, "seen")) &&
	       clock_ms() < until_ms)
		task_wait(until_ms);
	booking = call_load(call, found->id);
	return booking && call_return(call, booking);
}

/* A booking that the caller may not see still takes nodes, and so is there without its name. */
static void add_spans(struct call *call, const struct pool *pool, json_object *spans)
{
	const char *partition = call->daemon->config.partitions[pool->partition].name;
	GHashTableIter trackers;
	gpointer value;

	g_hash_table_iter_init(&trackers, call->daemon->trackers);
	while (g_hash_table_iter_next(&trackers, NULL, &value)) {
		const struct booking *booking = ((struct tracker *)value)->booking;
		json_object *span;

		if (!booking_is_live(booking) || !same(booking->partition, partition) ||
		    !same(booking->zone, pool->zone))
			continue;
		span = append_object(spans);
		put_number(span, "nodes", booking->nodes);
		put_time(span, "start", booking->start);
		put_time(span, "end", booking->end);
		if (call_may_see(call, booking)) {
			put_string(span, "name", booking->name);
			put_string(span, "user", booking->user);
			put_string(span, "state", booking_state_name(booking->state));
			put_time(span, "cancel_by", booking_cancel_by(booking, clock_now()));
		}
	}
}

bool command_timeline(struct call *call)
{
	const struct config *config = &call->daemon->config;
	json_object *pools = put_array(call->reply, "pools");

	FOR_EACH(pool, config->pools, config->pool_count) {
		const char *partition = config->partitions[pool->partition].name;
		json_object *object;

		if (!call_selects(call, "partition", partition))
			continue;
		object = append_object(pools);
		put_string(object, "partition", partition);
		put_string(object, "zone", pool->zone);
		put_number(object, "nodes", pool->size);
		add_spans(call, pool, put_array(object, "bookings"));
	}
	return json_object_array_length(pools) > 0 ||
	       fail_no_partition(call, call_option(call, "partition"));
}
