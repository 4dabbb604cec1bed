// SPDX-License-Identifier: GPL-3.0-or-later
/* From a request's bytes to its command: what a request may be, and who may make it. */
#include "cluster/channel_wire.h"
#include "daemon/commands/call.h"

#define OPTIONS_MOST 32
#define OPTION_SIZE_MOST (4 * LIST_SIZE)
#define FIRST_LISTING_MS 5000
#define VERDICT_MS 2800 /* sbatch waits for 3 s */

static bool command_ping(struct call *call)
{
	put_string(call->reply, "version", PACKAGE_VERSION);
	put_string(call->reply, "cluster", call->daemon->settings.name);
	return true;
}

/* The SPANK plugin has no JSON parser, and counts on this reply having one member or none. */
static bool command_verdict(struct call *call)
{
	struct text verdict = { 0 };
	uint64_t ticket;

	if (!id_parse(call_option(call, "ticket") ?: "", &ticket))
		return fail(&call->why, "a ticket is 16 hexadecimal digits");
	if (call->daemon->is_ready &&
	    daemon_verdict(call->daemon, call->uid, ticket, clock_ms() + VERDICT_MS, &call->zone,
			   &verdict))
		put_lines(call->reply, "verdict", verdict.s);
	return true;
}

enum {
	NAMELESS = 1 << 0, /* needs no more than a uid, so a slow directory cannot delay it */
	NEEDS_SLURM = 1 << 1,
	ADMINISTRATORS = 1 << 2,
	NEEDS_GOOGLE = 1 << 3,
};

static const struct command {
	const char *name;
	command_fn *run;
	int flags;
} commands[] = {
	{ "ping", command_ping, NAMELESS | NEEDS_SLURM },
	{ "verdict", command_verdict, NAMELESS },
	{ "list", command_list, 0 },
	{ "show", command_show, 0 },
	{ "watch", command_watch, 0 },
	{ "timeline", command_timeline, 0 },
	{ "report", command_report, 0 },
	{ "avail", command_avail, 0 },
	{ "quote", command_quote, 0 },
	{ "book", command_book, NEEDS_SLURM | NEEDS_GOOGLE },
	{ "cancel", command_cancel, 0 },
	{ "keep", command_keep, 0 },
	{ "share", command_share, NEEDS_SLURM },
	{ "transfer", command_transfer, NEEDS_SLURM },
	{ "approve", command_approve, NEEDS_SLURM },
	{ "deny", command_deny, 0 },
	{ "delete", command_delete, 0 },
	{ "buying", command_buying, 0 },
	{ "adopt", command_adopt, ADMINISTRATORS | NEEDS_SLURM | NEEDS_GOOGLE },
	{ "reconcile", command_reconcile, ADMINISTRATORS | NEEDS_SLURM },
	{ "backup", command_backup, ADMINISTRATORS },
	{ "doctor", command_doctor, ADMINISTRATORS },
};

static bool check_options(json_object *request, struct text *why)
{
	if (json_object_object_length(request) > OPTIONS_MOST)
		return fail(why, "a request has at most %d members", OPTIONS_MOST);
	json_object_object_foreach(request, name, value) {
		size_t length = json_object_get_string_len(value);

		if (length > OPTION_SIZE_MOST)
			return fail(why, "--%s is longer than %d bytes", shown(name).s,
				    OPTION_SIZE_MOST);
		if (length > 0 && strlen(json_object_get_string(value)) != length)
			return fail(why, "--%s holds a NUL", shown(name).s);
	}
	return true;
}

static bool parse(struct call *call, const char *request, size_t length)
{
	/* json-c counts the object and its values as two levels. */
	json_tokener *tokener = json_tokener_new_ex(2);
	size_t parsed;

	call->request = json_tokener_parse_ex(tokener, request, (int)length);
	parsed = tokener->char_offset;
	json_tokener_free(tokener);
	if (!json_object_is_type(call->request, json_type_object) || parsed != length)
		return fail(&call->why, "a request is one JSON object, with nothing nested in it");
	return check_options(call->request, &call->why);
}

/* Passes the turn, which is why the lists are copied. */
static void identify(struct call *call)
{
	const struct config *config = &call->daemon->config;
	g_autofree char *administrators = g_strdup(config->administrators);
	g_autofree char *approvers = g_strdup(config->approvers);

	if (cluster_user_name(call->uid, &call->user) != CLUSTER_OK)
		call->user = word("%u", call->uid);
	call->is_administrator =
		wire_is_slurm(call->uid) || cluster_user_is_listed(call->uid, administrators);
	call->is_approver = approvers[0] ? cluster_user_is_listed(call->uid, approvers)
					 : call->is_administrator;
}

/* Google's list comes moments after a start. If it does not, the command says so itself. */
static void await_first_listing(const struct daemon *daemon)
{
	int64_t until_ms = clock_ms() + FIRST_LISTING_MS;

	while (!daemon->reconciled_ms && !daemon->is_stopping && clock_ms() < until_ms)
		task_wait(until_ms);
}

static bool run(struct call *call, const struct command *command)
{
	const char *zone = call_option(call, "tz");

	if (zone && !local_zone_parse(zone, &call->zone))
		return fail(&call->why, "cannot read your time zone '%s'", shown(zone).s);
	if ((command->flags & NEEDS_SLURM) && !call->daemon->is_ready)
		return fail(&call->why, "slurmcald is not ready: it is waiting for slurmctld");
	if (!(command->flags & NAMELESS))
		identify(call);
	if ((command->flags & ADMINISTRATORS) && !call->is_administrator)
		return fail(&call->why, "only an administrator may run '%s'", command->name);
	if (command->flags & NEEDS_GOOGLE)
		await_first_listing(call->daemon);
	return command->run(call);
}

static bool dispatch(struct call *call)
{
	const char *name = call_option(call, "command") ?: "";

	FOR_EACH(command, commands, COUNT_OF(commands))
		if (same(command->name, name))
			return run(call, command);
	return fail(&call->why, "slurmcald " PACKAGE_VERSION " has no command '%s'", shown(name).s);
}

json_object *command_run(struct daemon *daemon, uid_t uid, const char *request, size_t length)
{
	struct call call = { .daemon = daemon, .uid = uid, .reply = json_object_new_object() };

	if (!parse(&call, request, length) || !dispatch(&call)) {
		json_object_put(call.reply);
		call.reply = json_object_new_object();
		put_lines(call.reply, "error", call.why.s);
	}
	daemon_publish(daemon);
	json_object_put(call.request);
	return call.reply;
}
