// SPDX-License-Identifier: GPL-3.0-or-later
#include "daemon/commands/describe.h"

#include "daemon/commands.h"

static json_object *printable(const char *string)
{
	g_autofree char *copy = g_strdelimit(g_strdup(string), "\n\t", ' ');

	make_printable(copy);
	return json_object_new_string(copy);
}

void put_string(json_object *object, const char *key, const char *string)
{
	json_object_object_add(object, key, string && string[0] ? printable(string) : NULL);
}

void put_lines(json_object *object, const char *key, const char *lines)
{
	g_auto(GStrv) each = g_strsplit(lines, "\n", 0);
	g_autofree char *joined = NULL;

	for (char **line = each; *line; line++)
		make_printable(*line);
	joined = g_strjoinv("\n", each);
	json_object_object_add(object, key, json_object_new_string(g_strchomp(joined)));
}

void put_number(json_object *object, const char *key, int64_t number)
{
	json_object_object_add(object, key, json_object_new_int64(number));
}

void put_flag(json_object *object, const char *key, bool flag)
{
	json_object_object_add(object, key, json_object_new_boolean(flag));
}

void put_time(json_object *object, const char *key, time_t time)
{
	put_string(object, key, time ? time_rfc3339(time).s : NULL);
}

void put_decimal(json_object *object, const char *key, const char *digits)
{
	json_object_object_add(object, key,
			       json_object_new_double_s(g_ascii_strtod(digits, NULL), digits));
}

void put_money(json_object *object, const char *key, money_t amount)
{
	put_decimal(object, key, money_number(amount).s);
}

json_object *put_array(json_object *object, const char *key)
{
	json_object *array = json_object_new_array();

	json_object_object_add(object, key, array);
	return array;
}

json_object *append_object(json_object *array)
{
	json_object *object = json_object_new_object();

	json_object_array_add(array, object);
	return object;
}

json_object *freeze(json_object *object)
{
	json_object *frozen = json_object_new_boolean(true);

	json_object_set_serializer(frozen, json_object_userdata_to_json_string,
				   g_strdup(json_object_to_json_string_ext(object, JSON_COMPACT)),
				   json_object_free_userdata);
	json_object_put(object);
	return frozen;
}

static void put_list(json_object *object, const char *key, const char *list)
{
	json_object *array = put_array(object, key);

	FOR_EACH_ITEM(item, list)
		json_object_array_add(array, printable(item.word.s));
}

static int compare_ids(const void *a, const void *b)
{
	const int64_t *first = a, *second = b;

	return (*first > *second) - (*first < *second);
}

/* An array is one job to its owner, however many of its tasks have records. */
static void collect_live_jobs(GArray *ids, const struct tracker *tracker, const uid_t *only_of)
{
	GHashTableIter jobs;
	gpointer value;

	g_hash_table_iter_init(&jobs, tracker->jobs);
	while (g_hash_table_iter_next(&jobs, NULL, &value)) {
		const struct cluster_job *job = value;
		int64_t id = job->array ?: job->id;

		if (!only_of || job->uid == *only_of)
			g_array_append_val(ids, id);
	}
}

static void put_jobs(json_object *object, const struct booking *booking,
		     const struct tracker *tracker, const uid_t *only_of)
{
	g_autoptr(GArray) ids = g_array_new(false, false, sizeof(int64_t));
	json_object *array = put_array(object, "jobs");
	int64_t id, last = 0;

	FOR_EACH_ITEM(item, only_of ? "" : booking->jobs)
		if (number_parse(item.word.s, 1, UINT32_MAX, &id))
			g_array_append_val(ids, id);
	if (tracker)
		collect_live_jobs(ids, tracker, only_of);
	g_array_sort(ids, compare_ids);
	for (guint i = 0; i < ids->len; i++, last = id) {
		id = g_array_index(ids, int64_t, i);
		if (id != last)
			json_object_array_add(array, json_object_new_int64(id));
	}
}

/* In these states the stored reason is only the news of how it got there, and soon out of date. */
static bool has_reason(const struct booking *booking)
{
	return booking->state != BOOKING_NEEDS_APPROVAL && booking->state != BOOKING_STARTING &&
	       booking->state != BOOKING_ACTIVE;
}

json_object *describe_briefly(struct daemon *daemon, const struct booking *booking,
			      const struct local_zone *zone)
{
	const struct tracker *tracker = tracker_find(daemon, booking->id);
	json_object *object = json_object_new_object();
	struct text status = { 0 };

	if (tracker)
		tracker_status(tracker, zone, &status);
	else
		text_add(&status, "%s", booking->reason);
	put_string(object, "name", booking->name);
	put_string(object, "state", booking_state_name(booking->state));
	put_string(object, "status", status.s);
	put_string(object, "user", booking->user);
	put_string(object, "partition", booking->partition);
	put_number(object, "nodes", booking->nodes);
	put_time(object, "start", booking->start);
	put_time(object, "end", booking->end);
	put_time(object, "cancel_by", booking_cancel_by(booking, clock_now()));
	put_money(object, "cost", booking->cost);
	put_string(object, "currency", daemon->config.currency);
	put_flag(object, "owed", booking_is_owed(booking));
	return object;
}

json_object *describe_booking(struct daemon *daemon, const struct booking *booking,
			      const struct local_zone *zone, const uid_t *only_jobs_of)
{
	json_object *object = describe_briefly(daemon, booking, zone);

	put_money(object, "price", booking->price);
	put_string(object, "id", id_text(booking->id).s);
	put_lines(object, "reason", has_reason(booking) ? booking->reason : "");
	put_string(object, "cloud_status", booking->cloud_status);
	put_string(object, "cloud_name", booking->cloud_name);
	put_string(object, "account", booking->account);
	put_string(object, "machine_type", booking->machine);
	put_string(object, "node_list", booking->node_list);
	put_string(object, "zone", booking->zone);
	put_flag(object, "kept", booking->is_kept);
	put_string(object, "approver", booking->approver);
	put_list(object, "shared_accounts", booking->guest_accounts);
	put_list(object, "shared_projects", booking->share);
	put_jobs(object, booking, tracker_find(daemon, booking->id), only_jobs_of);
	return object;
}
