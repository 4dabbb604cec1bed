// SPDX-License-Identifier: GPL-3.0-or-later
#include "daemon/commands/call.h"

/* Long enough for Google to answer; short enough for a person at a prompt. */
#define AWAIT_MS 30000

#define ACCOUNT_CHARACTERS G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "_-."

const char *call_option(const struct call *call, const char *name)
{
	return json_object_get_string(json_object_object_get(call->request, name));
}

bool call_flag(const struct call *call, const char *name)
{
	return same(call_option(call, name), "true");
}

bool call_number(struct call *call, const char *name, int64_t most, int64_t *number)
{
	const char *value = call_option(call, name);

	return !value || number_parse(value, 1, most, number) ||
	       fail(&call->why,
		    "--%s takes one whole number from 1 to %" G_GINT64_FORMAT ", not '%s'", name,
		    most, shown(value).s);
}

bool call_time(struct call *call, const char *name, time_t *time)
{
	const char *value = call_option(call, name);
	struct text why = { 0 };

	return !value || time_parse(value, clock_now(), &call->zone, time, &why) ||
	       fail(&call->why, "--%s: %s", name, why.s);
}

bool call_length(struct call *call, const char *name, time_t *length)
{
	const char *value = call_option(call, name);
	struct text why = { 0 };

	return !value || length_parse(value, length, &why) ||
	       fail(&call->why, "--%s: %s", name, why.s);
}

bool call_selects(const struct call *call, const char *name, const char *item)
{
	const char *list = call_option(call, name);

	return !list || list_has(list, item);
}

bool call_selects_account(const struct call *call, const char *account)
{
	const char *list = call_option(call, "account");

	FOR_EACH_ITEM(each, list)
		if (g_ascii_strcasecmp(each.word.s, account) == 0)
			return true;
	return !list;
}

static bool read_bound(struct call *call, const char *name, bool is_end, time_t *time)
{
	const char *value = call_option(call, name);
	struct text ignored = { 0 };

	if (!value)
		return true;
	if (time_parse_rfc3339(word("%s-15T00:00:00Z", value).s, time)) {
		*time = budget_month(&call->daemon->config, *time, is_end);
		return true;
	}
	if (is_end && time_parse_rfc3339(word("%sT00:00:00Z", value).s, time) &&
	    time_parse(word("%.10s", time_rfc3339(*time + DAY).s).s, clock_now(), &call->zone, time,
		       &ignored))
		return true;
	return call_time(call, name, time);
}

bool call_span(struct call *call, time_t *from, time_t *to)
{
	return read_bound(call, "since", false, from) && read_bound(call, "until", true, to);
}

bool call_user_id(struct call *call, const char *name, uid_t *uid)
{
	enum cluster_result result = cluster_user_id(name, uid);

	if (result == CLUSTER_UNREACHABLE)
		return fail(&call->why, "cannot look up the user '%s' now; try again",
			    shown(name).s);
	return result == CLUSTER_OK || fail(&call->why, "there is no user '%s'", shown(name).s);
}

/* To Slurm, a leading minus means "everyone but". */
bool call_check_account(struct call *call, const char *account)
{
	size_t length = strspn(account, ACCOUNT_CHARACTERS);

	return (length > 0 && length < NAME_SIZE && !account[length] && account[0] != '-') ||
	       fail(&call->why, "'%s' is not the name of an account", shown(account).s);
}

bool fail_no_partition(struct call *call, const char *name)
{
	const struct config *config = &call->daemon->config;

	if (name)
		fail(&call->why, "'%s' is not a calendar partition; there are:", shown(name).s);
	else
		fail(&call->why, "name a calendar partition with -p; there are:");
	FOR_EACH(partition, config->partitions, config->partition_count)
		text_add(&call->why, " %s (%s)", partition->name, partition->machine);
	return false;
}

/* Who may see and change what */

bool call_takes_part(const struct call *call, const struct booking *booking)
{
	const struct tracker *tracker = tracker_find(call->daemon, booking->id);

	return booking->owner == call->uid || list_has(booking->guests, word("%u", call->uid).s) ||
	       (tracker && booking->guest_accounts[0] && tracker_has_job_of(tracker, call->uid));
}

/* A booking shows a reservation, jobs and usage at once, so any of the three hides it. */
bool call_sees_all(const struct call *call)
{
	const struct cluster_settings *slurm = &call->daemon->settings;

	return call->is_administrator || call->is_approver ||
	       (call->daemon->is_ready && !slurm->private_jobs && !slurm->private_reservations &&
		!slurm->private_usage);
}

bool call_may_see(const struct call *call, const struct booking *booking)
{
	return call_sees_all(call) || call_takes_part(call, booking);
}

bool call_may_change(struct call *call, const struct booking *booking)
{
	return call->is_administrator || booking->owner == call->uid ||
	       fail(&call->why,
		    "%s belongs to %s: only its owner or an administrator may change it",
		    booking->name, booking->user);
}

/* Finding a booking */

static gboolean is_live_with_name(gpointer id G_GNUC_UNUSED, gpointer value, gpointer name)
{
	const struct booking *booking = ((const struct tracker *)value)->booking;

	return booking_is_live(booking) && same(booking->name, name);
}

static gboolean job_has_id(gpointer key G_GNUC_UNUSED, gpointer value, gpointer id)
{
	const struct cluster_job *job = value;

	return job->id == GPOINTER_TO_UINT(id) || job->array == GPOINTER_TO_UINT(id);
}

static gboolean holds_job(gpointer key G_GNUC_UNUSED, gpointer tracker, gpointer id)
{
	return g_hash_table_find(((struct tracker *)tracker)->jobs, job_has_id, id) != NULL;
}

static struct booking *find_tracked(struct call *call, GHRFunc matches, gpointer key)
{
	const struct tracker *tracker = g_hash_table_find(call->daemon->trackers, matches, key);

	return tracker ? booking_copy(tracker->booking) : NULL;
}

static struct booking *find_name(struct call *call, char *name)
{
	return find_tracked(call, is_live_with_name, name)
		       ?: store_find(call->daemon->store, &(struct store_filter){ .name = name },
				     &call->why);
}

static void note_id(const struct booking *booking, void *id)
{
	*(uint64_t *)id = booking->id;
}

static struct booking *find_job(struct call *call, uint32_t job)
{
	const struct store_filter filter = { .job = job, .limit = 1 };
	struct booking *booking = find_tracked(call, holds_job, GUINT_TO_POINTER(job));
	struct text ignored = { 0 };
	uint64_t id = 0;

	if (booking || !store_search(call->daemon->store, &filter, note_id, &id, &call->why))
		return booking;
	if (id)
		return call_load(call, id);
	/* A job that was submitted a moment ago may be news to the daemon. */
	if (call->daemon->is_ready)
		daemon_refresh_jobs(call->daemon, call->uid, &ignored);
	return find_tracked(call, holds_job, GUINT_TO_POINTER(job));
}

static struct booking *find_key(struct call *call, char *key)
{
	struct booking *booking = find_name(call, key);
	int64_t job;
	uint64_t id;

	if (!booking && has_prefix(key, RESERVATION_PREFIX) && key[strlen(RESERVATION_PREFIX)])
		booking = find_name(call, key + strlen(RESERVATION_PREFIX));
	if (!booking && id_parse(key, &id) && id)
		booking = store_find(call->daemon->store, &(struct store_filter){ .id = id },
				     &call->why);
	if (!booking && number_parse(key, 1, UINT32_MAX, &job))
		booking = find_job(call, job);
	return booking;
}

struct booking *call_find(struct call *call, const char *key)
{
	g_autofree char *lower = g_strstrip(g_ascii_strdown(key ?: "", -1));
	struct booking *booking = lower[0] ? find_key(call, lower) : NULL;

	if (booking && call_may_see(call, booking))
		return booking;
	if (!call->why.length)
		fail(&call->why,
		     "no booking has the name or job '%s'; 'scalendar list' shows yours",
		     shown(lower).s);
	booking_free(booking);
	return NULL;
}

struct booking *call_load(struct call *call, uint64_t id)
{
	const struct tracker *tracker = tracker_find(call->daemon, id);
	struct booking *booking;

	if (tracker)
		return booking_copy(tracker->booking);
	booking = store_find(call->daemon->store, &(struct store_filter){ .id = id }, &call->why);
	if (!booking && !call->why.length)
		fail(&call->why, "the booking %s is not in the store", id_text(id).s);
	return booking;
}

struct tracker *call_tracker(struct call *call)
{
	g_autoptr(booking_t) booking = call_find(call, call_option(call, "booking"));

	if (!booking)
		return NULL;
	if (booking_is_live(booking))
		return tracker_find(call->daemon, booking->id);
	fail(&call->why, "%s is already %s", booking->name, booking_state_name(booking->state));
	return NULL;
}

static gboolean follows(gpointer key G_GNUC_UNUSED, gpointer value, gpointer id)
{
	const struct booking *booking = ((struct tracker *)value)->booking;

	return booking_is_live(booking) && (uint64_t)booking->follows == *(uint64_t *)id;
}

const struct booking *call_follower(const struct call *call, const struct booking *booking)
{
	uint64_t id = booking->id;
	const struct tracker *next = g_hash_table_find(call->daemon->trackers, follows, &id);

	return next ? next->booking : NULL;
}

/* Replying */

json_object *call_describe(const struct call *call, const struct booking *booking)
{
	bool hides_jobs = call->daemon->settings.private_jobs && !call->is_administrator &&
			  booking->owner != call->uid;

	return describe_booking(call->daemon, booking, &call->zone, hides_jobs ? &call->uid : NULL);
}

json_object *call_return(struct call *call, const struct booking *booking)
{
	json_object *object = call_describe(call, booking);

	json_object_object_add(call->reply, "booking", object);
	return object;
}

struct booking *call_await(struct call *call, uint64_t id,
			   bool (*is_done)(const struct booking *booking))
{
	int64_t until_ms = clock_ms() + AWAIT_MS;
	const struct tracker *tracker;
	struct booking *booking;

	while ((tracker = tracker_find(call->daemon, id)) && !is_done(tracker->booking) &&
	       clock_ms() < until_ms && !call->daemon->is_stopping)
		task_wait(until_ms);
	booking = call_load(call, id);
	if (booking) {
		call_return(call, booking);
		put_flag(call->reply, "pending", !is_done(booking));
	}
	return booking;
}

/* Google takes minutes to approve a request, and showing it is answer enough. */
static bool purchase_is_answered(const struct booking *booking)
{
	return booking->state != BOOKING_REQUESTING || booking->cloud_status[0];
}

bool call_await_purchase(struct call *call, uint64_t id)
{
	g_autoptr(booking_t) booking = call_await(call, id, purchase_is_answered);

	return booking && (booking_is_live(booking) ||
			   fail(&call->why, "%s is %s: %s", booking->name,
				booking_state_name(booking->state), booking->reason));
}
