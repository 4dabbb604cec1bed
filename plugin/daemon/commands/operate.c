// SPDX-License-Identifier: GPL-3.0-or-later
/* buying, reconcile, backup and doctor: running the service. */
#include "daemon/commands/call.h"
#include "daemon/doctor.h"

static bool switch_buying(struct call *call, const char *setting)
{
	bool is_off = same(setting, "off");

	if (!is_off && !same(setting, "on"))
		return fail(&call->why, "buying is 'on' or 'off', not '%s'", shown(setting).s);
	if (!call->is_administrator)
		return fail(&call->why, "only an administrator may switch buying on or off");
	if (!store_set_value(call->daemon->store, VALUE_BUYING_OFF, is_off, &call->why))
		return false;
	log_line(LOG_NOTICE, "%s switched buying %s", call->user.s, setting);
	return true;
}

bool command_buying(struct call *call)
{
	const char *setting = call_option(call, "setting");
	bool is_on;

	if (setting && !switch_buying(call, setting))
		return false;
	is_on = !store_value(call->daemon->store, VALUE_BUYING_OFF);
	put_flag(call->reply, "buying", is_on);
	put_string(call->reply, "message",
		   is_on ? "buying is on" : "buying is off; what is already bought goes ahead");
	return true;
}

/* Google's list, held against the store. */
struct comparison {
	struct call *call;
	GHashTable *unseen; /* the ids of live bookings that Google had shown, by place() */
	json_object *differences;
};

static char *place(const char *zone, const char *cloud_name)
{
	return g_strdup_printf("%s/%s", zone, cloud_name);
}

static void differ(struct comparison *comparison, const char *booking, const char *request,
		   const char *text)
{
	json_object *difference = append_object(comparison->differences);

	put_string(difference, "booking", booking);
	put_string(difference, "request", request);
	put_string(difference, "difference", text);
}

static void expect(gpointer key G_GNUC_UNUSED, gpointer value, gpointer unseen)
{
	const struct booking *booking = ((struct tracker *)value)->booking;

	if (booking_is_live(booking) && booking->cloud_status[0] && !booking->is_borrowed)
		g_hash_table_insert(unseen, place(booking->zone, booking->cloud_name),
				    booking_copy(booking));
}

static void compare_known(struct comparison *comparison, const struct booking *booking,
			  const struct gce_request *request, const char *where)
{
	if (!same(booking->cloud_status, request->status_name))
		differ(comparison, booking->name, where,
		       word("%s at Google, but %s in the store", request->status_name,
			    booking->cloud_status)
			       .s);
	if (booking->start != request->start || booking->end != request->end)
		differ(comparison, booking->name, where,
		       word("Google's window is %s/%s", time_rfc3339(request->start).s,
			    time_rfc3339(request->end).s)
			       .s);
}

static void compare_unexpected(struct comparison *comparison, const struct gce_request *request,
			       const char *where)
{
	struct daemon *daemon = comparison->call->daemon;
	g_autoptr(booking_t) ours =
		booking_from_description(request->description, daemon->settings.name);
	g_autoptr(booking_t) stored = ours ? call_load(comparison->call, ours->id) : NULL;
	bool delivers = request->end > clock_now() && request->status != PROCUREMENT_CANCELLED &&
			request->status != PROCUREMENT_DECLINED &&
			request->status != PROCUREMENT_FAILED;

	if (ours && !stored)
		differ(comparison, ours->name, where,
		       "bought by this cluster, but not in the store");
	else if (stored && delivers && !booking_is_live(stored))
		differ(comparison, stored->name, where,
		       word("%s at Google, but %s in the store", request->status_name,
			    booking_state_name(stored->state))
			       .s);
	else if (!ours && delivers && request->is_calendar)
		differ(comparison, NULL, where,
		       "not this cluster's; 'scalendar adopt' takes it over");
}

static void compare(const struct gce_request *request, void *argument)
{
	struct comparison *comparison = argument;
	g_autofree char *where = place(request->zone, request->name);
	const struct booking *booking = g_hash_table_lookup(comparison->unseen, where);

	if (booking)
		compare_known(comparison, booking, request, where);
	else
		compare_unexpected(comparison, request, where);
	g_hash_table_remove(comparison->unseen, where);
}

static void report_missing(gpointer where, gpointer booking, gpointer comparison)
{
	differ(comparison, ((struct booking *)booking)->name, where,
	       "live in the store, but not in Google's list");
}

bool command_reconcile(struct call *call)
{
	g_autoptr(GHashTable) unseen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free,
							     (GDestroyNotify)booking_free);
	struct comparison comparison = { call, unseen, put_array(call->reply, "differences") };
	bool is_dry_run = call_flag(call, "dry-run");

	g_hash_table_foreach(call->daemon->trackers, expect, unseen);
	if (gce_request_list(call->daemon->gce, compare, &comparison, &call->why) != GCE_OK)
		return false;
	g_hash_table_foreach(unseen, report_missing, &comparison);
	put_flag(call->reply, "reconciled", !is_dry_run);
	return is_dry_run || daemon_reconcile(call->daemon, &call->why);
}

bool command_backup(struct call *call)
{
	const char *path = call_option(call, "file") ?: "";
	struct text text = { 0 };

	if (!g_path_is_absolute(path))
		return fail(&call->why, "the file's path must be absolute");
	if (!BLOCKING(store_backup(call->daemon->store, path, &text)))
		return fail(&call->why,
			    "%s\nslurmcald writes the copy itself, as %s on %s, to a file "
			    "that does not exist yet",
			    text.s, g_get_user_name(), g_get_host_name());
	fail(&text, "copied the store to %s on %s", path, g_get_host_name());
	log_line(LOG_NOTICE, "%s %s", call->user.s, text.s);
	put_string(call->reply, "message", text.s);
	return true;
}

/* Findings quote Google and the site's files, and so are made printable like all else. */
bool command_doctor(struct call *call)
{
	g_autoptr(json_object) report = doctor_report(call->daemon, call_flag(call, "cloud"));
	json_object *found = json_object_object_get(report, "findings");
	json_object *findings = put_array(call->reply, "findings");

	for (size_t i = 0; i < json_object_array_length(found); i++) {
		json_object *finding = append_object(findings);

		json_object_object_foreach(json_object_array_get_idx(found, i), key, value) {
			if (json_object_is_type(value, json_type_string))
				put_lines(finding, key, json_object_get_string(value));
			else
				json_object_object_add(finding, key, json_object_get(value));
		}
	}
	return true;
}
