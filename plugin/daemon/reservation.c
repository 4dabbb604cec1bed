// SPDX-License-Identifier: GPL-3.0-or-later
/* Slurm's reservations: one for each booking's nodes, and one for each partition to park jobs in.
 */
#include "daemon/engine.h"

#define PARKING_START ((time_t)4070908800) /* 2099 */
#define PARKING_END (PARKING_START + 360 * DAY)
/* Until a booking is active, its reservation admits no user. */
#define CLOSED_USERS "root"

struct word reservation_name(const struct booking *booking)
{
	return word(RESERVATION_PREFIX "%s", booking->name);
}

struct word parking_name(const char *partition)
{
	return word(PARKING_PREFIX "%s", partition);
}

static const struct cluster_reservation *find(struct daemon *daemon, const char *name)
{
	return g_hash_table_lookup(view_table(daemon, VIEW_RESERVATIONS), name);
}

static bool same_items(char **a, char **b)
{
	g_autoptr(GHashTable) items = g_hash_table_new(g_str_hash, g_str_equal);
	unsigned count = 0;

	for (; a && *a; a++)
		g_hash_table_add(items, *a);
	for (; b && *b; b++, count++)
		if (!g_hash_table_contains(items, *b))
			return false;
	return count == g_hash_table_size(items);
}

static bool same_list(const char *a, const char *b)
{
	if (same(a, b))
		return true;

	g_auto(GStrv) first = cluster_expand(a);
	g_auto(GStrv) second = cluster_expand(b);

	return same_items(first, second);
}

static bool has_times(const struct cluster_reservation *found, time_t start, time_t end)
{
	time_t now = clock_now();

	/* Slurm moves no start that has passed, and an early one only holds the nodes for longer.
	 */
	return found && found->end == end && (found->start == start || found->start <= now);
}

static bool matches(const struct cluster_reservation *found,
		    const struct cluster_reservation *wanted)
{
	return has_times(found, wanted->start, wanted->end) &&
	       found->overlaps == wanted->overlaps && same_list(found->nodes, wanted->nodes) &&
	       same_list(found->users, wanted->users) &&
	       same_list(found->accounts, wanted->accounts);
}

static enum cluster_result make_so(struct daemon *daemon, const struct cluster_reservation *wanted,
				   struct text *why)
{
	if (!view_refresh(daemon, VIEW_RESERVATIONS, MINUTE_MS, why))
		return CLUSTER_UNREACHABLE;

	const struct cluster_reservation *found = find(daemon, wanted->name);

	if (matches(found, wanted))
		return CLUSTER_OK;

	enum cluster_result result = found ? cluster_update_reservation(found, wanted, why)
					   : cluster_create_reservation(wanted, why);
	struct text unread;

	view_outdate(daemon, VIEW_RESERVATIONS);
	if (!view_refresh(daemon, VIEW_RESERVATIONS, MINUTE_MS, &unread))
		return fail(why, "%s", unread.s), CLUSTER_UNREACHABLE;
	found = find(daemon, wanted->name);
	/* A start that had passed became the moment of the call, by slurmctld's clock. */
	if (matches(found, wanted))
		return CLUSTER_OK;
	if (result == CLUSTER_OK)
		fail(why, "Slurm's reservation %s did not become what was asked", wanted->name);
	return result == CLUSTER_REFUSED ? CLUSTER_REFUSED : CLUSTER_UNREACHABLE;
}

/* The owner, and each user who has been admitted with a job. NULL if one cannot be looked up. */
static char *list_users(struct tracker *tracker, struct text *why)
{
	g_autoptr(GHashTable) uids = g_hash_table_new(NULL, NULL);
	g_autoptr(GString) users = g_string_new(tracker->booking->user);
	struct word name;

	if (tracker->booking->state != BOOKING_ACTIVE)
		return g_strdup(CLOSED_USERS);
	FOR_EACH_VALUE(struct cluster_job, job, tracker->jobs)
		if (job->uid != tracker->booking->owner &&
		    (job->state == CLUSTER_JOB_RUNNING || tracker_admits(tracker, job)))
			g_hash_table_add(uids, ID_KEY(job->uid));
	FOR_EACH_VALUE(void, uid, uids) {
		enum cluster_result result = cluster_user_name(GPOINTER_TO_UINT(uid), &name);

		if (result == CLUSTER_OK)
			g_string_append_printf(users, ",%s", name.s);
		else if (result == CLUSTER_UNREACHABLE)
			return fail(why, "cannot look up uid %u", GPOINTER_TO_UINT(uid)), NULL;
	}
	return g_strdup(users->str);
}

static bool holds_reservation(const struct tracker *tracker)
{
	return *tracker->booking->node_list && !tracker->jobs_are_clear;
}

/* A booking that is over may not yet have given back its name or its nodes. */
static bool way_is_clear(const struct tracker *tracker, struct text *why)
{
	const struct booking *booking = tracker->booking;

	FOR_EACH_VALUE(struct tracker, each, tracker->daemon->trackers) {
		const struct booking *other = each->booking;

		if (!booking_is_live(other) && holds_reservation(each) &&
		    (same(other->name, booking->name) ||
		     (same(other->zone, booking->zone) &&
		      same(other->partition, booking->partition) && other->start < booking->end &&
		      booking->start < other->end)))
			return fail(why, "an earlier booking, %s, is still being cleared away",
				    other->name);
	}
	return true;
}

/* Two lanes have reason to change the reservation. */
static void take_reserving(struct tracker *tracker)
{
	while (tracker->is_reserving)
		task_wait(clock_ms() + SECOND_MS);
	tracker->is_reserving = true;
}

static enum cluster_result keep(struct tracker *tracker, struct text *why)
{
	g_autofree char *users = list_users(tracker, why);
	g_autofree char *nodes = g_strdup(tracker->booking->node_list);
	struct word name = reservation_name(tracker->booking);
	struct cluster_reservation wanted = {
		name.s, nodes, users, "", tracker->booking->start, closing_time(tracker), false
	};

	if (!users)
		return CLUSTER_UNREACHABLE;
	if (is_over(tracker) || !*nodes)
		return CLUSTER_OK;
	if (!reservation_looks_right(tracker) && !way_is_clear(tracker, why))
		return CLUSTER_UNREACHABLE;
	return make_so(tracker->daemon, &wanted, why);
}

enum cluster_result reservation_keep(struct tracker *tracker, struct text *why)
{
	take_reserving(tracker);

	enum cluster_result result = keep(tracker, why);

	tracker->is_reserving = false;
	task_notify();
	return result;
}

static const struct tracker *find_namesake(struct daemon *daemon, const struct booking *booking,
					   bool live)
{
	FOR_EACH_VALUE(struct tracker, other, daemon->trackers)
		if (other->booking->id != booking->id && holds_reservation(other) &&
		    booking_is_live(other->booking) == live &&
		    same(other->booking->name, booking->name))
			return other;
	return NULL;
}

bool reservation_remove(struct tracker *tracker, struct text *why)
{
	struct daemon *daemon = tracker->daemon;
	struct word name = reservation_name(tracker->booking);

	if (!*tracker->booking->node_list)
		return true;
	take_reserving(tracker);

	/* After a restart, the name may be a newer booking's already. */
	const struct cluster_reservation *found = find(daemon, name.s);
	const struct tracker *heir = find_namesake(daemon, tracker->booking, true);
	bool is_gone = (found && heir &&
			(found->end != closing_time(tracker) ||
			 has_times(found, heir->booking->start, closing_time(heir)))) ||
		       cluster_delete_reservation(name.s, why) == CLUSTER_OK;

	view_outdate(daemon, VIEW_RESERVATIONS);
	tracker->is_reserving = false;
	return is_gone;
}

bool reservation_looks_right(const struct tracker *tracker)
{
	const struct cluster_reservation *found =
		find(tracker->daemon, reservation_name(tracker->booking).s);

	return has_times(found, tracker->booking->start, closing_time(tracker)) &&
	       same_list(found->nodes, tracker->booking->node_list) &&
	       (tracker->booking->state == BOOKING_ACTIVE
			? list_has(found->users, tracker->booking->user)
			: same(found->users, CLOSED_USERS));
}

bool reservation_name_is_foreign(struct daemon *daemon, const struct booking *booking)
{
	return !*booking->node_list && find(daemon, reservation_name(booking).s) &&
	       !find_namesake(daemon, booking, false);
}

bool parking_keep(struct daemon *daemon, struct text *why)
{
	bool went_well = true;

	for (int i = 0; i < daemon->config.partition_count; i++) {
		const struct config *config = &daemon->config;
		g_autoptr(GString) nodes = g_string_new(NULL);
		struct word name = parking_name(config->partitions[i].name);
		/* With accounting every user named must be known to it, and without it no account
		 * is. */
		bool by_account = daemon->settings.has_accounting;

		FOR_EACH(pool, config->pools, config->pool_count)
			if (pool->partition == i)
				g_string_append_printf(nodes, "%s%s", nodes->len ? "," : "",
						       pool->nodes);
		went_well &= make_so(daemon,
				     &(struct cluster_reservation){
					     name.s, nodes->str, by_account ? "" : "-daemon",
					     by_account ? "root" : "", PARKING_START, PARKING_END,
					     true },
				     why) == CLUSTER_OK;
	}
	return went_well;
}

static bool is_in_a_pool(const struct config *config, const char *nodes)
{
	g_auto(GStrv) names = cluster_expand(nodes);

	FOR_EACH(pool, config->pools, names && *names ? config->pool_count : 0) {
		g_auto(GStrv) members = cluster_expand(pool->nodes);

		if (members && g_strv_contains((const char *const *)members, *names))
			return true;
	}
	return false;
}

/* One that is open could be the administrator's own, unless the store has its booking. */
static bool looks_ours(struct daemon *daemon, const struct cluster_reservation *found)
{
	if (same(found->users, CLOSED_USERS))
		return true;

	struct text why;
	g_autoptr(booking_t) booking =
		store_find(daemon->store,
			   &(struct store_filter){ .name = found->name + strlen(RESERVATION_PREFIX),
						   .from = found->end,
						   .to = found->end },
			   &why);

	return booking && same_list(found->nodes, booking->node_list);
}

/* They come of a lost store, or of a deletion that slurmctld lost in a crash. */
static bool find_orphan(struct daemon *daemon, struct word *name)
{
	g_autoptr(GHashTable) names = g_hash_table_new(g_str_hash, g_str_equal);

	FOR_EACH_VALUE(struct tracker, tracker, daemon->trackers)
		if (*tracker->booking->node_list)
			g_hash_table_add(names, tracker->booking->name);
	FOR_EACH_VALUE(struct cluster_reservation, found, view_table(daemon, VIEW_RESERVATIONS))
		if (has_prefix(found->name, RESERVATION_PREFIX) &&
		    !g_hash_table_contains(names, found->name + strlen(RESERVATION_PREFIX)) &&
		    is_in_a_pool(&daemon->config, found->nodes) && looks_ours(daemon, found))
			return COPY(name->s, found->name);
	return false;
}

void reservations_prune(struct daemon *daemon)
{
	struct word name;
	struct text why;

	while (view_refresh(daemon, VIEW_RESERVATIONS, 0, &why) && find_orphan(daemon, &name) &&
	       cluster_delete_reservation(name.s, &why) == CLUSTER_OK)
		log_line(LOG_NOTICE, "deleted the Slurm reservation %s, which no booking has",
			 name.s);
}
