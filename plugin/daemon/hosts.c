// SPDX-License-Identifier: GPL-3.0-or-later
/* A booking's nodes and VMs over its window: which are wanted, how they stand, and their release.
 */
#include "daemon/hosts.h"

#define LOOK_CHANGING_MS 250
#define LOOK_STEADY_MS (2 * SECOND_MS)
#define LIST_CHANGING_MS (2 * SECOND_MS)
#define LIST_STEADY_MS (5 * SECOND_MS)
#define STORE_USE_MS (5 * MINUTE_MS)

#define PROVEN_AFTER (10 * MINUTE) /* of service, when earlier failures are forgiven */
#define SURPLUS_AFTER (5 * MINUTE) /* without a job, for a VM of a shared reservation */
#define IDLE_AFTER (30 * MINUTE)
#define RELEASE_PATIENCE (5 * MINUTE) /* for Slurm to power down nodes whose VMs are gone */

/* These rest on what Google says now, and not on what it said a few seconds ago. */
#define WEIGHTY_STEPS (HOST_DOWN | HOST_CALL | HOST_MARK | HOST_OPEN | HOST_CREATE | HOST_DELETE)

static struct hosts *hosts_create(const struct booking *booking)
{
	struct hosts *hosts = g_new0(struct hosts, 1);

	hosts->names = cluster_expand(booking->node_list);
	hosts->count = hosts->names ? (int)g_strv_length(hosts->names) : 0;
	hosts->each = g_new0(struct host, hosts->count);
	hosts->began = hosts->last_busy = clock_now();
	hosts->counted_ms = hosts->stored_ms = clock_ms();
	FOR_EACH(host, hosts->each, hosts->count)
		host->needed = hosts->began;
	return hosts;
}

void hosts_forget_times(struct hosts *hosts)
{
	if (!hosts)
		return;
	hosts->listed_ms = 0;
	hosts->began = earlier(hosts->began, clock_now());
	FOR_EACH(host, hosts->each, hosts->count) {
		host->insert_after_ms = host->delete_after_ms = host->leaving = 0;
		host->needed = earlier(host->needed, clock_now());
	}
}

void hosts_free(struct hosts *hosts)
{
	if (!hosts)
		return;
	g_strfreev(hosts->names);
	g_free(hosts->each);
	g_free(hosts);
}

static const struct cluster_node *node_of(const struct tracker *tracker, const struct host *host)
{
	const struct hosts *hosts = tracker->hosts;

	return g_hash_table_lookup(view_table(tracker->daemon, VIEW_NODES),
				   hosts->names[host - hosts->each]);
}

static struct host_terms terms_of(const struct tracker *tracker)
{
	const struct daemon *daemon = tracker->daemon;

	return (struct host_terms){ tracker->booking->id,
				    jobs_end(tracker),
				    later(daemon->settings.resume_timeout,
					  daemon->config.boot_allowance),
				    clock_ms(),
				    daemon->settings.started,
				    gce_now(daemon->gce) };
}

static bool is_slice(const struct tracker *tracker)
{
	return machine_is_slice(machine_find(tracker->booking->machine), tracker->hosts->count);
}

/* All of them, unless other projects may use what our jobs do not. Returns how many jobs need. */
static int choose_wanted(struct tracker *tracker)
{
	struct hosts *hosts = tracker->hosts;
	int needed = *tracker->booking->share ? jobs_demand(tracker) : hosts->count;
	time_t now = clock_now();

	needed = needed && is_slice(tracker) ? hosts->count : needed;

	int left = needed;

	FOR_EACH(host, hosts->each, hosts->count)
		host->is_wanted = false;
	/* First the busy ones, then those that have a VM, then any that may take a job, then the
	 * rest. */
	for (int rank = 0; rank < 4; rank++)
		FOR_EACH(host, hosts->each, hosts->count) {
			const struct cluster_node *node = node_of(tracker, host);

			if (!node || host->is_wanted || (rank == 0 ? !node->busy : left <= 0) ||
			    (rank == 1 && !host->has_vm && !host->is_awaited) ||
			    (rank > 0 && rank < 3 && node_is_held(node)))
				continue;
			host->is_wanted = true;
			host->needed = now;
			left--;
		}
	FOR_EACH(host, hosts->each, hosts->count)
		host->is_wanted |= host->has_vm && now < host->needed + SURPLUS_AFTER;
	return needed;
}

/* A slice's hosts are made, opened and removed together. */
static void plan_slice(struct tracker *tracker, const struct host_terms *terms)
{
	struct hosts *hosts = tracker->hosts;
	unsigned any = 0, all = ~0U;
	bool is_whole = true, is_missing = false;

	FOR_EACH(host, hosts->each, hosts->count) {
		const struct cluster_node *node = node_of(tracker, host);
		enum host_stage stage = node ? host_stage(host, node, terms) : HOST_ABSENT;

		any |= host->steps;
		all &= host->steps;
		is_whole &= stage == HOST_REGISTERED || stage == HOST_SERVING;
		is_missing |= !host->has_vm && !host->is_awaited;
	}

	/* Hosts appear one by one, so one that is missing is lost only if the slice has served. */
	bool is_broken = any & (HOST_DELETE | HOST_UNMARK);

	FOR_EACH(host, hosts->each, hosts->count) {
		const struct cluster_node *node = node_of(tracker, host);

		if (!(all & HOST_CREATE))
			host->steps &= ~HOST_CREATE;
		if (is_whole || !node)
			continue;
		host->steps &= ~(HOST_MARK | HOST_OPEN);
		host->steps |= node->drained ? 0 : HOST_DRAIN;
		if (host->has_vm && host->vm.state != VM_LEAVING &&
		    (is_broken || (is_missing && host_is_overdue(host, terms))))
			host->steps |= HOST_DELETE;
	}
}

static unsigned plan(struct tracker *tracker)
{
	struct hosts *hosts = tracker->hosts;
	struct host_terms terms = terms_of(tracker);
	int room = tracker->census.usable;
	unsigned steps = 0;

	tracker->census.wanted = choose_wanted(tracker);
	FOR_EACH(host, hosts->each, hosts->count)
		room -= host->has_vm || host->is_awaited;
	FOR_EACH(host, hosts->each, hosts->count) {
		const struct cluster_node *node = node_of(tracker, host);

		host->steps = node ? host_plan(host, node, &terms) : 0;
		if (host->steps & HOST_CREATE && room-- <= 0)
			host->steps &= ~(HOST_CREATE | HOST_POWER_UP);
	}
	if (is_slice(tracker))
		plan_slice(tracker, &terms);
	FOR_EACH(host, hosts->each, hosts->count) {
		if (terms.now_ms < host->delete_after_ms)
			host->steps &= ~HOST_DELETE;
		steps |= host->steps;
	}
	return steps;
}

static bool is_changing(const struct tracker *tracker)
{
	FOR_EACH(host, tracker->hosts->each, tracker->hosts->count)
		if (host->is_awaited || (host->has_vm && host->vm.state != VM_RUNNING))
			return true;
	return tracker->census.registered < tracker->census.running;
}

static bool list_is_due(const struct tracker *tracker)
{
	const struct hosts *hosts = tracker->hosts;
	int64_t age_ms = clock_ms() - hosts->listed_ms;

	FOR_EACH(host, hosts->each, hosts->count) {
		const struct cluster_node *node = node_of(tracker, host);

		/* A slurmd has come up since, or a slot is about to be free for a replacement. */
		if (node && node->drained &&
		    (node->slurmd_started >= hosts->listed_ms / SECOND_MS ||
		     (host->delete_after_ms && age_ms >= SECOND_MS / 2)))
			return true;
	}
	return age_ms < 0 || age_ms >= (is_changing(tracker) ? LIST_CHANGING_MS : LIST_STEADY_MS);
}

static void count_use(struct tracker *tracker, bool must_store)
{
	struct hosts *hosts = tracker->hosts;
	int64_t now_ms = MIN(clock_ms(), closing_time(tracker) * SECOND_MS);

	hosts->used_ms += tracker->census.busy * MAX(now_ms - hosts->counted_ms, 0);
	hosts->counted_ms = now_ms;
	if (hosts->used_ms < SECOND_MS ||
	    !(must_store || now_ms >= hosts->stored_ms + STORE_USE_MS))
		return;

	struct booking *changed = booking_copy(tracker->booking);

	changed->used += hosts->used_ms / SECOND_MS;
	hosts->used_ms %= SECOND_MS;
	hosts->stored_ms = now_ms;
	tracker_record(tracker, changed, NULL);
}

static void take_census(struct tracker *tracker, const struct census *before)
{
	struct census *census = &tracker->census;
	struct host_terms terms = terms_of(tracker);

	count_use(tracker, false);
	census->running = census->registered = census->serving = census->busy = 0;
	FOR_EACH(host, tracker->hosts->each, tracker->hosts->count) {
		const struct cluster_node *node = node_of(tracker, host);
		enum host_stage stage = node ? host_stage(host, node, &terms) : HOST_ABSENT;

		census->running += stage != HOST_ABSENT;
		census->registered += stage == HOST_REGISTERED || stage == HOST_SERVING;
		census->serving += stage == HOST_SERVING;
		census->busy += stage != HOST_ABSENT && node->busy;
		if (stage == HOST_SERVING && clock_now() > host->vm.created + PROVEN_AFTER)
			host->inserts = 0;
	}
	if (census->busy || before->busy)
		tracker->hosts->last_busy = clock_now();
	if (census->serving != before->serving || census->registered != before->registered ||
	    census->running != before->running)
		lane_wake(tracker, LANE_JOBS);
}

/* Without Google, the nodes that were opened earlier, even by another daemon, still take jobs. */
static void count_open_nodes(struct tracker *tracker)
{
	struct census *census = &tracker->census;
	struct host_terms terms = terms_of(tracker);
	int open = 0;

	FOR_EACH(host, tracker->hosts->each, tracker->hosts->count) {
		const struct cluster_node *node = node_of(tracker, host);

		open += node && node_is_open(node, &terms);
	}
	if (open != census->serving)
		lane_wake(tracker, LANE_JOBS);
	census->serving = open;
	census->registered = MAX(census->registered, open);
	census->running = MAX(census->running, open);
}

/* A line of history for each VM that goes before its time. */
static void note_losses(struct tracker *tracker)
{
	struct host_terms terms = terms_of(tracker);
	struct text text = { 0 };

	FOR_EACH(host, tracker->hosts->each, tracker->hosts->count) {
		const struct cluster_node *node = node_of(tracker, host);
		const char *fault =
			node && host->steps & HOST_DELETE ? host_fault(host, node, &terms) : NULL;

		if (node && host->is_wanted && (fault || (host->steps & HOST_UNMARK)))
			text_add(&text, "%sreplacing the VM of %s: %s", text.length ? "; " : "",
				 node->name, fault ? fault : "it is gone");
	}
	if (text.length)
		tracker_record(tracker, booking_copy(tracker->booking),
			       &(struct event){ .actor = BY_DAEMON, .text = text.s });
}

static void report(struct tracker *tracker)
{
	const struct census *census = &tracker->census;
	time_t now = clock_now();
	bool is_shared = *tracker->booking->share;
	bool is_overdue = now >= tracker->hosts->began + tracker->daemon->config.boot_allowance;
	int expected = MIN(census->wanted, MAX(census->usable, census->running));
	struct text status;

	/* Waiting for all of them keeps a small job from taking a node that the buyer's job needs.
	 */
	if (tracker->booking->state == BOOKING_STARTING &&
	    (census->serving ? census->serving >= expected || is_overdue : !census->wanted))
		tracker_enter(tracker, BOOKING_ACTIVE, BY_DAEMON, NOTICE_STARTED,
			      word("%d of %ld nodes are open to jobs, which must end by %s",
				   census->serving, tracker->booking->nodes,
				   time_text(jobs_end(tracker), NULL).s)
				      .s);
	if (census->serving < census->wanted && tracker->polled_ms && !is_shared &&
	    (tracker->booking->state == BOOKING_ACTIVE || is_overdue)) {
		tracker_status(tracker, NULL, &status);
		tracker_tell(tracker, NOTICE_DEGRADED, now / DAY,
			     "only %d of %d nodes can run jobs: %s", census->serving,
			     census->wanted, status.s);
	}
	if (census->serving && !is_shared && now >= tracker->hosts->last_busy + IDLE_AFTER)
		tracker_tell(tracker, NOTICE_IDLE, now / DAY,
			     "its %d nodes are paid for, and have run no job since %s: submit with "
			     "--reservation=%s",
			     census->serving, time_text(tracker->hosts->last_busy, NULL).s,
			     reservation_name(tracker->booking).s);
}

static bool has_hosts(const struct tracker *tracker)
{
	const struct booking *booking = tracker->booking;
	time_t now = later(clock_now(), gce_now(tracker->daemon->gce));

	return !tracker->hosts_are_clear && is_placed(booking) &&
	       booking->state != BOOKING_REFUSED && (tracker->hosts || now >= booking->start);
}

/* A VM's name is its node's, so an earlier booking must be off the nodes first. */
static bool nodes_are_ours(const struct tracker *tracker)
{
	FOR_EACH_VALUE(struct tracker, other, tracker->daemon->trackers) {
		if (other == tracker || !has_hosts(other) || !is_over(other))
			continue;

		g_auto(GStrv) names = cluster_expand(other->booking->node_list);

		for (char **name = names; name && *name; name++)
			if (g_strv_contains((const char *const *)tracker->hosts->names, *name))
				return false;
	}
	return true;
}

static bool run(struct tracker *tracker, struct text *why)
{
	struct census before = tracker->census;
	int64_t pause_ms = is_changing(tracker) ? LOOK_CHANGING_MS : LOOK_STEADY_MS;

	if (tracker->booking->state == BOOKING_STARTING && !nodes_are_ours(tracker)) {
		lane_due(tracker, LANE_HOSTS, clock_ms() + LOOK_CHANGING_MS);
		return true;
	}
	if (!view_refresh(tracker->daemon, VIEW_NODES, pause_ms / 2, why))
		return false;
	if ((list_is_due(tracker) || plan(tracker) & WEIGHTY_STEPS) && !hosts_list(tracker, why)) {
		count_open_nodes(tracker);
		return false;
	}
	if (is_over(tracker))
		return true;

	unsigned steps = plan(tracker);

	take_census(tracker, &before);
	note_losses(tracker);
	report(tracker);
	if (!hosts_act(tracker, why))
		return false;
	/* Each step is read back at once, unless it is one that has just been taken in vain. */
	pause_ms = steps & ~tracker->hosts->last_steps ? 0
		   : steps || is_changing(tracker)     ? LOOK_CHANGING_MS
						       : LOOK_STEADY_MS;
	tracker->hosts->last_steps = steps;
	lane_due(tracker, LANE_HOSTS, clock_ms() + pause_ms);
	return true;
}

/* Slurm's part and Google's each go on while the other is unreachable. */
static bool release(struct tracker *tracker, struct text *why)
{
	struct hosts *hosts = tracker->hosts;
	enum gce_result result = GCE_OK;
	bool all_released = true, is_released;
	struct text trouble;

	count_use(tracker, true);
	tracker->census = (struct census){ 0 };

	bool slurm_went_well = view_refresh(tracker->daemon, VIEW_NODES, LOOK_CHANGING_MS / 2, why);

	FOR_EACH(host, hosts->each, slurm_went_well ? hosts->count : 0) {
		const struct cluster_node *node = node_of(tracker, host);

		host->steps = node ? host_plan_release(node, tracker->booking->id, hosts->gone,
						       &is_released)
				   : 0;
		all_released &= !node || is_released;
	}
	slurm_went_well = slurm_went_well && hosts_act(tracker, why);
	if (!hosts->gone && llabs(clock_ms() - hosts->listed_ms) >= SECOND_MS / 2) {
		bool may_land = hosts->creations;

		hosts->listed_ms = clock_ms();
		result = hosts_remove(tracker, &trouble);
		hosts->gone = result == GCE_OK && !may_land ? clock_now() : 0;
	}
	if (result != GCE_OK && result != GCE_BUSY)
		return fail(why, "cannot remove its VMs: %s", trouble.s);
	if (!slurm_went_well)
		return false;
	tracker->hosts_are_clear =
		hosts->gone && (all_released || clock_now() > hosts->gone + RELEASE_PATIENCE);
	if (hosts->gone > tracker->lands_by)
		tracker->lands_by = 0;
	if (!tracker->hosts_are_clear || tracker->lands_by)
		lane_due(tracker, LANE_HOSTS, clock_ms() + LOOK_CHANGING_MS);
	return true;
}

/* Apart from the release, for which the next booking on these nodes may be waiting. */
static bool remove_latecomers(struct tracker *tracker, struct text *why)
{
	if (!tracker->lands_by || !lane_reached(tracker, LANE_HOSTS, tracker->lands_by))
		return true;
	if (hosts_remove(tracker, why) != GCE_OK)
		return false;
	tracker->lands_by = 0;
	return true;
}

bool hosts_step(struct tracker *tracker, struct text *why)
{
	enum booking_state state = tracker->booking->state;

	if (is_over(tracker) && !has_hosts(tracker)) {
		/* That it never began is told by the clock, so Google must have shown its own. */
		tracker->hosts_are_clear |=
			!is_placed(tracker->booking) || tracker->daemon->reconciled_ms;
		if (!tracker->hosts_are_clear)
			lane_due(tracker, LANE_HOSTS, clock_ms() + SECOND_MS);
		return remove_latecomers(tracker, why);
	}
	/* It may have been taken for over, by a clock that was ahead. */
	if (!is_over(tracker) && tracker->hosts)
		tracker->hosts->gone = 0;
	tracker->hosts_are_clear = false;
	if (is_placed(tracker->booking))
		lane_reached(tracker, LANE_HOSTS, closing_time(tracker));
	if (!is_over(tracker) && state != BOOKING_STARTING && state != BOOKING_ACTIVE)
		return true;
	if (!tracker->hosts)
		tracker->hosts = hosts_create(tracker->booking);
	if (is_over(tracker))
		return release(tracker, why);
	return tracker->hosts->count ? run(tracker, why) : fail(why, "it has no Slurm nodes");
}
