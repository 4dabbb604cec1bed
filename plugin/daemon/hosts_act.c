// SPDX-License-Identifier: GPL-3.0-or-later
/* The calls to Slurm and Google that carry out the hosts' steps. */
#include "daemon/hosts.h"

#define INSERT_PAUSE_LONGEST_MS (2 * MINUTE_MS)
#define DELETE_REPEAT_MS (30 * SECOND_MS)

/* A fleet with copies of its strings, which last while the turn passes. */
struct crew {
	struct tracker *tracker;
	struct booking *booking;
	char runtime_version[NAME_SIZE];
	struct fleet fleet;
	GPtrArray *names; /* that a call is about */
};

static struct crew *crew_create(struct tracker *tracker)
{
	const struct config *config = &tracker->daemon->config;
	struct booking *booking = booking_copy(tracker->booking);
	const struct partition *partition = config_partition(config, booking->partition);
	const struct pool *pool = config_pool(config, booking->partition, booking->zone);
	struct crew *crew = g_new0(struct crew, 1);

	/* A redeployment may have replaced the template since the purchase. */
	if (pool && same(partition->machine, booking->machine))
		booking_set(&booking->template, pool->template);
	COPY(crew->runtime_version, partition ? partition->runtime_version : "");
	crew->tracker = tracker_hold(tracker);
	crew->booking = booking;
	crew->names = g_ptr_array_new();
	crew->fleet = (struct fleet){
		.booking = booking->id,
		.machine = machine_find(booking->machine),
		.zone = booking->zone,
		.template = booking->template,
		.runtime_version = crew->runtime_version,
		.reservation_project = booking->project,
		.reservation = booking->reservation,
		.nodes = tracker->hosts->names,
		/* One that was rebuilt long after its end has no nodes, and only removes what is
		   left. */
		.count = tracker->hosts->count ?: (int)booking->nodes,
	};
	return crew;
}

static void crew_free(struct crew *crew)
{
	g_ptr_array_unref(crew->names);
	booking_free(crew->booking);
	tracker_release(crew->tracker);
	g_free(crew);
}

typedef struct crew crew_t;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(crew_t, crew_free)

static void note_stop(struct tracker *tracker, time_t terminates)
{
	if (terminates < machines_end(tracker) &&
	    terminates >= tracker->booking->end - EARLY_STOP_MOST) {
		tracker->stops = terminates;
		tracker_wake(tracker);
	}
}

bool hosts_list(struct tracker *tracker, struct text *why)
{
	struct hosts *hosts = tracker->hosts;
	g_autoptr(crew_t) crew = crew_create(tracker);
	g_autoptr(GArray) vms = g_array_new(FALSE, FALSE, sizeof(struct vm));
	g_autoptr(GHashTable) by_node = g_hash_table_new(g_str_hash, g_str_equal);
	g_autofree bool *was_creating = g_new(bool, hosts->count);

	for (int i = 0; i < hosts->count; i++)
		was_creating[i] = hosts->each[i].is_creating;
	hosts->listed_ms = clock_ms();
	if (fleet_list(tracker->daemon->gce, &crew->fleet, vms, why) != GCE_OK) {
		hosts->listed_ms = 0;
		return false;
	}
	FOR_EACH(vm, (struct vm *)vms->data, vms->len) {
		g_hash_table_insert(by_node, vm->node, vm);
		note_stop(tracker, vm->terminates);
	}
	for (int i = 0; i < hosts->count; i++) {
		const struct vm *vm = g_hash_table_lookup(by_node, hosts->names[i]);
		struct host *host = &hosts->each[i];

		if (!vm || vm->created != host->vm.created)
			host->delete_after_ms = 0;
		host->leaving = vm && vm->state == VM_LEAVING ? host->leaving ?: clock_now() : 0;
		host->has_vm = vm;
		host->vm = vm ? *vm : (struct vm){ 0 };
		host->is_awaited = was_creating[i];
	}
	return true;
}

enum gce_result hosts_remove(struct tracker *tracker, struct text *why)
{
	g_autoptr(crew_t) crew = crew_create(tracker);

	return fleet_remove(tracker->daemon->gce, &crew->fleet, why);
}

static void create(void *argument)
{
	g_autoptr(crew_t) crew = argument;
	struct tracker *tracker = crew->tracker;
	struct hosts *hosts = tracker->hosts;
	struct text why;
	enum gce_result result =
		fleet_create(tracker->daemon->gce, &crew->fleet, (char **)crew->names->pdata,
			     (int)crew->names->len, &why);

	for (int i = 0, next = 0; i < hosts->count && next < (int)crew->names->len; i++)
		if (hosts->names[i] == crew->names->pdata[next]) {
			hosts->each[i].is_creating = false;
			next++;
		}
	if (result != GCE_OK)
		log_line(LOG_WARNING, "booking %s: cannot create VMs: %s", crew->booking->name,
			 why.s);
	if (result != GCE_OK && !gce_is_transient(result) && !is_over(tracker))
		tracker_tell(tracker, NOTICE_PROBLEM, clock_now() / DAY,
			     "Google has refused to create VMs, and slurmcald keeps trying: %s",
			     why.s);
	if (result == GCE_UNKNOWN)
		tracker->lands_by = clock_now() + DOUBT_MS / SECOND_MS;
	hosts->creations--;
	hosts->listed_ms = 0;
	lane_wake(tracker, LANE_HOSTS);
}

/* In a task of its own, since it takes minutes in which other nodes come up and go down. */
static void start_creating(struct tracker *tracker)
{
	struct hosts *hosts = tracker->hosts;
	g_autoptr(crew_t) crew = crew_create(tracker);

	for (int i = 0; i < hosts->count; i++) {
		struct host *host = &hosts->each[i];

		if (!(host->steps & HOST_CREATE))
			continue;
		host->is_creating = host->is_awaited = true;
		host->insert_after_ms = clock_ms() + MIN((SECOND_MS / 2) << MIN(host->inserts, 10),
							 INSERT_PAUSE_LONGEST_MS);
		host->inserts++;
		g_ptr_array_add(crew->names, hosts->names[i]);
	}
	if (crew->names->len) {
		hosts->creations++;
		task_start(create, g_steal_pointer(&crew));
	}
}

static bool delete (struct tracker *tracker, struct text *why)
{
	struct hosts *hosts = tracker->hosts;
	g_autoptr(crew_t) crew = crew_create(tracker);

	for (int i = 0; i < hosts->count; i++)
		if (hosts->each[i].steps & HOST_DELETE)
			g_ptr_array_add(crew->names, hosts->names[i]);
	if (fleet_delete(tracker->daemon->gce, &crew->fleet, (char **)crew->names->pdata,
			 (int)crew->names->len, why) != GCE_OK)
		return false;
	FOR_EACH(host, hosts->each, hosts->count)
		if (host->steps & HOST_DELETE)
			host->delete_after_ms = clock_ms() + DELETE_REPEAT_MS;
	return true;
}

static const struct node_step {
	enum host_step step;
	enum cluster_node_action action;
	const char *reason;
} node_steps[] = {
	{ HOST_DOWN, CLUSTER_NODE_DOWN, NODE_REASON "its VM is gone" },
	{ HOST_DRAIN, CLUSTER_NODE_DRAIN, NODE_REASON "it has no verified VM" },
	{ HOST_UNMARK, CLUSTER_NODE_KEEP, NULL },
	{ HOST_RESET, CLUSTER_NODE_RESUME, NULL },
	{ HOST_POWER_UP, CLUSTER_NODE_POWER_UP, NULL },
	{ HOST_POWER_UP_DONE, CLUSTER_NODE_POWER_UP_DONE, NULL },
	/* Slurm keeps jobs off a resumed node until it has answered. */
	{ HOST_CALL, CLUSTER_NODE_RESUME, NULL },
	{ HOST_CALL, CLUSTER_NODE_DRAIN, NODE_REASON "its slurmd has not registered" },
	{ HOST_POWER_DOWN, CLUSTER_NODE_POWER_DOWN, NULL },
	{ HOST_MARK, CLUSTER_NODE_KEEP, NULL },
	{ HOST_OPEN, CLUSTER_NODE_RESUME, NULL },
};

static bool are_ready(const struct tracker *tracker, const GPtrArray *names)
{
	FOR_EACH(name, names->pdata, names->len) {
		const struct cluster_node *node =
			g_hash_table_lookup(view_table(tracker->daemon, VIEW_NODES), *name);

		if (!node || !node->responding || node->down || node->busy)
			return false;
	}
	return true;
}

static bool update_nodes(struct tracker *tracker, const struct node_step *step, struct text *why)
{
	struct hosts *hosts = tracker->hosts;
	g_autoptr(GPtrArray) names = g_ptr_array_new();
	g_autoptr(GPtrArray) addresses = g_ptr_array_new();
	struct cluster_node_change change = { .action = step->action, .reason = step->reason };
	/* By Google's clock, since it is held against the times at which VMs were made and booted.
	 */
	struct mark mark = { .booking = tracker->booking->id,
			     .verified = gce_now(tracker->daemon->gce),
			     .end = jobs_end(tracker) };

	COPY(mark.name, tracker->booking->name);

	struct word comment = mark_text(&mark);

	for (int i = 0; i < hosts->count; i++)
		if (hosts->each[i].steps & step->step) {
			g_ptr_array_add(names, hosts->names[i]);
			g_ptr_array_add(addresses, *hosts->each[i].vm.address
							   ? hosts->each[i].vm.address
							   : hosts->names[i]);
		}
	if (step->step & (HOST_CALL | HOST_MARK | HOST_OPEN))
		change.addresses = (char **)addresses->pdata;
	if (step->step & (HOST_MARK | HOST_OPEN))
		change.comment = comment.s;
	else if (step->step == HOST_UNMARK)
		change.comment = "";
	change.are_ready = step->step == HOST_OPEN && are_ready(tracker, names);

	bool went_well = cluster_update_nodes((char **)names->pdata, (int)names->len, &change,
					      why) == CLUSTER_OK;

	view_outdate(tracker->daemon, VIEW_NODES);
	return went_well;
}

bool hosts_act(struct tracker *tracker, struct text *why)
{
	unsigned steps = 0, failed = 0;

	FOR_EACH(host, tracker->hosts->each, tracker->hosts->count)
		steps |= host->steps;
	FOR_EACH(step, node_steps, COUNT_OF(node_steps))
		if (steps & step->step && !update_nodes(tracker, step, why))
			failed |= step->step;
	/* A VM that joins an undrained node could be given a job before it is verified. */
	if (steps & HOST_CREATE && !(failed & (HOST_DRAIN | HOST_UNMARK | HOST_POWER_UP)) &&
	    !is_over(tracker))
		start_creating(tracker);
	return (!(steps & HOST_DELETE) || delete (tracker, why)) && !failed;
}
