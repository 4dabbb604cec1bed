// SPDX-License-Identifier: GPL-3.0-or-later
/* adopt: a booking for capacity that was bought in the console, with gcloud, or by another project.
 */
#include "daemon/commands/call.h"

#define CLOUD_NAME "^[a-z]([-a-z0-9]{0,61}[a-z0-9])?$"

typedef struct gce_request gce_request_t;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(gce_request_t, gce_request_free)

static bool pool_is_meant(const struct call *call, const struct pool *pool)
{
	return call_selects(call, "zone", pool->zone) &&
	       call_selects(call, "partition",
			    call->daemon->config.partitions[pool->partition].name);
}

/* Looks in each zone that the options leave open. */
static enum gce_result fetch(struct call *call, const struct booking *booking,
			     struct gce_request **request)
{
	const struct config *config = &call->daemon->config;
	enum gce_result result = GCE_ABSENT;
	char zones[4 * LIST_SIZE] = "";

	FOR_EACH(pool, config->pools, config->pool_count)
		if (pool_is_meant(call, pool))
			list_add(zones, sizeof(zones), pool->zone);
	FOR_EACH_ITEM(zone, zones)
		if (result == GCE_ABSENT)
			result = gce_request_get(call->daemon->gce, booking->project, zone.word.s,
						 booking->cloud_name, request, &call->why);
	if (!zones[0])
		fail(&call->why, "calendar.conf has no nodes in that partition and zone");
	else if (result == GCE_ABSENT)
		fail(&call->why, "project %s has no request named %s in %s", booking->project,
		     booking->cloud_name, zones);
	return result;
}

static bool check_kind(const struct gce_request *request, struct text *why)
{
	const char *name = request->name;

	if (!request->is_calendar)
		return fail(why, "%s is not a calendar-mode request", name);
	if (!request->is_specific)
		return fail(why,
			    "%s is not for a specific reservation, so any VM of the project "
			    "could take its capacity",
			    name);
	if (request->status == PROCUREMENT_DRAFTING || request->status == PROCUREMENT_FAILED ||
	    request->status == PROCUREMENT_DECLINED || request->status == PROCUREMENT_CANCELLED)
		return fail(why, "%s is %s, and will deliver nothing", name, request->status_name);
	return true;
}

/* The one pool that the options mean and that could run the request, if that can be read. */
static const struct pool *choose_pool(struct call *call, const struct gce_request *request)
{
	const struct config *config = &call->daemon->config;
	const struct pool *chosen = NULL;

	FOR_EACH(pool, config->pools, config->pool_count) {
		const struct machine *machine =
			machine_find(config->partitions[pool->partition].machine);

		if (!pool_is_meant(call, pool) ||
		    (request && (!same(pool->zone, request->zone) ||
				 !same(machine->family ?: machine->type, request->machine))))
			continue;
		if (chosen) {
			fail(&call->why, "more than one pool could run it: give -p and --zone");
			return NULL;
		}
		chosen = pool;
	}
	if (!chosen && request)
		fail(&call->why, "%s is for %s in %s, which %s", request->name, request->machine,
		     request->zone,
		     call_option(call, "partition") ? "that partition does not run"
						    : "no partition runs");
	return chosen;
}

static bool take_request(struct call *call, const struct gce_request *request,
			 struct booking *booking)
{
	const struct machine *machine = machine_find(booking->machine);
	int per_node = machine->kind == MACHINE_TPU ? machine->accelerators : 1;
	int nodes = request->count / per_node;

	if (nodes == 0 || request->count % per_node)
		return fail(&call->why, "%s holds %d chips, which is no whole number of %s nodes",
			    request->name, request->count, machine->type);
	if (booking->nodes > nodes ||
	    (booking->nodes && booking->nodes < nodes && !booking->is_borrowed))
		return fail(&call->why,
			    "%s holds %d nodes; --nodes takes a part of another "
			    "project's request only",
			    request->name, nodes);
	booking->nodes = booking->nodes ?: nodes;
	booking->start = request->start;
	booking->end = request->end;
	booking_set(&booking->reservation, request->reservation);
	if (!booking->is_borrowed) {
		booking->sent = request->created;
		booking->cancel_by = cancel_deadline(request->created, request->start);
		booking_set(&booking->cloud_status, request->status_name);
		booking_set(&booking->share, request->share);
	}
	return true;
}

/* The administrator's word stands in for a request that we may not read. */
static bool take_options(struct call *call, struct booking *booking)
{
	const char *window = call_option(call, "window");

	if (!window)
		return fail(&call->why,
			    "cannot read a request named %s in project %s; name its "
			    "reservation instead, and give -p, --zone and --window",
			    booking->cloud_name, booking->project);
	booking_set(&booking->reservation, booking->cloud_name);
	return window_parse(window, clock_now(), &call->zone, &booking->start, &booking->end,
			    &call->why);
}

static bool describe_capacity(struct call *call, struct booking *booking)
{
	const struct config *config = &call->daemon->config;
	g_autoptr(gce_request_t) request = NULL;
	enum gce_result result = fetch(call, booking, &request);
	bool is_unreadable = booking->is_borrowed && (result == GCE_DENIED || result == GCE_ABSENT);
	const struct pool *pool;

	if (result == GCE_OK ? !check_kind(request, &call->why) : !is_unreadable)
		return false;
	pool = choose_pool(call, request);
	if (!pool)
		return false;
	booking_set(&booking->partition, config->partitions[pool->partition].name);
	booking_set(&booking->machine, config->partitions[pool->partition].machine);
	booking_set(&booking->zone, pool->zone);
	booking_set(&booking->zones, pool->zone);
	if (request ? !take_request(call, request, booking) : !take_options(call, booking))
		return false;
	booking->price = pool->price;
	booking->cost = money_cost(pool->price, (int)booking->nodes, booking->end - booking->start);
	booking->ceiling = booking->cost;
	return booking->end > clock_now() ||
	       fail(&call->why, "its window ended at %s", time_text(booking->end, &call->zone).s);
}

static bool read_origin(struct call *call, struct booking *booking)
{
	const char *own = call->daemon->config.project;
	const char *project = call_option(call, "project") ?: own;
	const char *cloud_name = call_option(call, "request") ?: "";
	char name[BOOKING_NAME_SIZE];
	struct text why = { 0 };

	if (!g_regex_match_simple(CLOUD_NAME, cloud_name, G_REGEX_DOLLAR_ENDONLY, 0))
		return fail(&call->why, "'%s' is not the name of a request at Google",
			    shown(cloud_name).s);
	if (!project_is_valid(project))
		return fail(&call->why, "'%s' is not a project ID", shown(project).s);
	if (!name_parse(call_option(call, "name") ?: cloud_name, name, &why))
		return fail(&call->why, "%s; choose a name with --name", why.s);
	booking_set(&booking->name, name);
	booking_set(&booking->project, project);
	booking_set(&booking->cloud_name, cloud_name);
	booking->is_borrowed = !same(project, own);
	if (booking->is_borrowed && !call_option(call, "nodes"))
		return fail(&call->why, "say with --nodes how many of project %s's nodes to use",
			    project);
	return call_number(call, "nodes", INT16_MAX, &booking->nodes);
}

/* Passes the turn. */
static bool read_owner(struct call *call, struct booking *booking)
{
	const char *user = call_option(call, "user"), *account = call_option(call, "account");
	uid_t uid = call->uid;

	if ((user && !call_user_id(call, user, &uid)) ||
	    (account && !call_check_account(call, account)))
		return false;
	booking->owner = uid;
	booking_set(&booking->user, user ?: call->user.s);
	booking_set(&booking->account, account ?: "");
	make_lower(booking->account);
	return true;
}

bool command_adopt(struct call *call)
{
	uint64_t id = random_id();
	g_autoptr(booking_t) booking = booking_create(id);

	booking->created = booking->sent = clock_now();
	booking->is_kept = true;
	if (!read_origin(call, booking) || !read_owner(call, booking) ||
	    !describe_capacity(call, booking))
		return false;
	if (!daemon_adopt(call->daemon, g_steal_pointer(&booking), call->user.s, &call->why))
		return false;
	booking = call_load(call, id);
	return booking && call_return(call, booking);
}
