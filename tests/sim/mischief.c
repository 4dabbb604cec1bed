// SPDX-License-Identifier: GPL-3.0-or-later
/* What Google, Slurm, the controller and other people do behind the daemon's back. */
#include "faults.h"
#include "google.h"
#include "slurm.h"
#include "users.h"

#define ANY_TIME (WHILE_BUYING | WHILE_STARTING | WHILE_RUNNING | WHILE_ENDING)
#define WHILE_UP (WHILE_STARTING | WHILE_RUNNING)
#define LONG_MS HOURS(8)
#define SHORT_MS MINUTES(3) /* for faults under which VMs are replaced again and again */

/* Sets "chosen" to any item that meets the condition, or leaves it. */
#define CHOOSE(chosen, each, item, condition) \
	do { \
		int seen = 0; \
		each(item) if ((condition) && !roll(++seen))(chosen) = (item); \
	} while (0)

/* Google */

static bool end_vm(const char *fault)
{
	const struct instance *chosen = NULL;

	CHOOSE(chosen, FOR_EACH_VM, vm, vm->booking && !vm->is_leaving);
	if (chosen)
		google_fault("%s %s", fault, chosen->name);
	return chosen;
}

bool faults_kill_vm(void)
{
	return end_vm("kill-vm");
}

static bool stop_vm(void)
{
	return end_vm("stop-vm");
}

static const struct bought *any_purchase(void)
{
	const struct bought *chosen = NULL;

	CHOOSE(chosen, FOR_EACH_PURCHASE, bought,
	       !bought->is_dead && bought->end_ms > world.now_ms);
	return chosen;
}

static bool end_request(void)
{
	const struct bought *bought = any_purchase();

	if (bought)
		google_fault("status %s %s", chance(60) ? "CANCELLED" : "FAILED", bought->name);
	if (bought && world.now_ms < bought->start_ms && chance(50))
		google_call("DELETE",
			    word("zones/%s/futureReservations/%s", bought->zone, bought->name).s,
			    NULL);
	return bought;
}

static bool deny_permission(void)
{
	google_fault("deny compute.%s", ONE_OF(const char *, "*", "instances.*", "instances.delete",
					       "reservations.get", "futureReservations.*",
					       "futureReservations.cancel"));
	return true;
}

/* Among those of bookings, if there are any. */
static struct node *any_node(void)
{
	node_set reserved = 0;
	struct node *chosen = NULL;

	FOR_EACH_RESERVATION(found)
		if (has_prefix(found->name, RESERVATION_PREFIX))
			reserved |= found->nodes;
	CHOOSE(chosen, FOR_EACH_NODE, node,
	       reserved ? reserved & node_bit(node) : !same(node->name, ORDINARY_NODE));
	return chosen;
}

static bool start_strangers_vm(void)
{
	const struct node *node = any_node();
	const char *zone = NULL;

	/* The hosts of a queued TPU go by other names, and the model has no addresses. */
	if (has_prefix(node->name, "v5e"))
		return false;
	FOR_EACH_VM(vm)
		if (!vm->is_deleted && same(vm->node, node->name))
			return false;
	FOR_EACH(pool, site.config.pools, site.config.pool_count)
		if (nodes_in(pool->nodes) & node_bit(node))
			zone = pool->zone;

	g_autofree char *body = g_strdup_printf(
		"{'name':'%s','machineType':'zones/%s/machineTypes/n2-standard-2','disks':[{'boot':"
		"true,'autoDelete':true,'initializeParams':{'sourceImage':'global/images/slurm'}}],"
		"'networkInterfaces':[{}]}",
		node->name, zone);

	slurm.may_mislead_guard = slurm.nodes_were_meddled_with = true;
	return google_call("POST", word("zones/%s/instances", zone).s, body);
}

/* Another cluster's, which looks just like ours. */
static bool buy_for_stranger(void)
{
	struct word id = id_text(random_id());
	time_t start = round_up(world.now_ms / 1000 + 5 * DAY, HOUR);
	g_autofree char *body = g_strdup_printf(
		"{'name':'slurm-calendar-%s','description':'slurm-calendar v=1 id=%s cluster=other "
		"name=plan1 owner=1000 user=user0 partition=h4d machine=h4d-standard-192 nodes=1',"
		"'reservationName':'slurm-calendar-%s','reservationMode':'CALENDAR',"
		"'planningStatus':'SUBMITTED','specificReservationRequired':true,"
		"'autoDeleteAutoCreatedReservations':true,'deploymentType':'DENSE',"
		"'timeWindow':{'startTime':'%s','endTime':'%s'},'specificSkuProperties':"
		"{'totalCount':'1','instanceProperties':{'machineType':'h4d-standard-192'}}}",
		id.s, id.s, id.s, time_rfc3339(start).s, time_rfc3339(start + DAY).s);

	return google_call("POST", "zones/us-central1-b/futureReservations", body);
}

/* Slurm */

static bool update_node(enum cluster_node_action action, const char *reason, const char *comment)
{
	slurm.may_mislead_guard = slurm.nodes_were_meddled_with = true;
	return !slurm.is_down &&
	       node_update(any_node(), &(struct cluster_node_change){ .action = action,
								      .reason = reason,
								      .comment = comment });
}

static bool drain_node(void)
{
	return update_node(chance(50) ? CLUSTER_NODE_DRAIN : CLUSTER_NODE_DOWN,
			   ADMINISTRATORS_REASON, NULL);
}

static bool resume_node(void)
{
	return update_node(CLUSTER_NODE_RESUME, NULL, NULL);
}

static bool power_node(void)
{
	return update_node(chance(70) ? CLUSTER_NODE_POWER_DOWN : CLUSTER_NODE_POWER_UP, NULL,
			   NULL);
}

static bool erase_mark(void)
{
	return update_node(CLUSTER_NODE_KEEP, NULL, "");
}

static bool disturb_slurmd(bool reboots, int64_t length_ms)
{
	struct node *node = any_node();
	struct guest *guest = guest_of(node);

	if (!node_has_slurmd(node))
		return false;
	trace("vm: %s %s", node->name, reboots ? "reboots" : "loses its slurmd");
	slurm.may_mislead_guard |= reboots;
	slurm.nodes_were_meddled_with |= reboots;
	node->heard = clock_now();
	guest->slurmd_ms = world.now_ms + length_ms;
	guest->booted_ms = reboots ? guest->slurmd_ms : guest->booted_ms;
	guest->has_registered = false;
	slurm_look_at(world.now_ms);
	return true;
}

static bool reboot_vm(void)
{
	return disturb_slurmd(true, spread(SECONDS(30), MINUTES(6)));
}

static bool lose_slurmd(void)
{
	return disturb_slurmd(false, chance(50) ? SECONDS(2) : DAYS(30));
}

static struct reservation *any_reservation(const char *prefix)
{
	struct reservation *chosen = NULL;

	CHOOSE(chosen, FOR_EACH_RESERVATION, found,
	       !slurm.is_down && has_prefix(found->name, prefix));
	return chosen;
}

static bool delete_reservation(void)
{
	struct reservation *found =
		any_reservation(chance(70) ? RESERVATION_PREFIX : PARKING_PREFIX);
	struct text why;

	return found && reservation_delete(found, &why);
}

static bool change_reservation(void)
{
	const struct reservation *found = any_reservation(RESERVATION_PREFIX);
	struct text why;

	if (!found)
		return false;

	struct reservation changed = *found;

	changed.is_meddled_with = true;
	if (chance(50))
		changed.users = keep(user_name(FIRST_UID + roll(USERS)).s);
	else
		changed.end += chance(50) ? HOUR : -HOUR;
	return reservation_set(&changed, &why);
}

static bool reserve_for_stranger(void)
{
	const struct node *node = any_node();
	struct text why;

	return !slurm.is_down &&
	       reservation_set(&(struct reservation){ STRANGERS_RESERVATION, node->name, "root", "",
						      node_bit(node), clock_now(),
						      clock_now() + 20 * DAY, false, false },
			       &why);
}

/* As root, who may bind a job without a deadline, and raise a running job's limit. */
static bool change_job(void)
{
	const struct reservation *found = any_reservation(RESERVATION_PREFIX);
	struct job *chosen = NULL;
	struct text why;

	CHOOSE(chosen, FOR_EACH_JOB, job, job->booking && job->state != CLUSTER_JOB_FINISHED);
	if (!found || !chosen)
		return false;
	chosen->is_meddled_with = true;
	return job_update(chosen,
			  chosen->state == CLUSTER_JOB_RUNNING
				  ? &(struct cluster_job_change){ .minutes = 5000 }
				  : &(struct cluster_job_change){ .reservation = found->name },
			  &why);
}

static void start_slurmctld(void *unused)
{
	(void)unused;
	slurm_start();
}

static bool kill_slurmctld(void)
{
	slurm_kill();
	if (chance(70))
		at(world.now_ms + spread(200, MINUTES(1)), start_slurmctld, NULL);
	return true;
}

static bool stop_munged(void)
{
	return slurm.munge_is_down = true;
}

static bool stop_directory(void)
{
	return slurm.directory_is_down = true;
}

/* The controller */

static bool kill_daemon(void)
{
	process.is_held_down = chance(50);
	process_kill();
	return true;
}

static bool fill_disk(void)
{
	return disk.is_full = true;
}

static bool befall_store(enum store_fate fate)
{
	disk.fate = fate;
	return kill_daemon();
}

static bool lose_store(void)
{
	return befall_store(STORE_LOST);
}

static bool corrupt_store(void)
{
	return befall_store(STORE_CORRUPTED);
}

static bool restore_store(void)
{
	return disk.has_backup && befall_store(STORE_RESTORED);
}

static void set_skew(int64_t skew_ms)
{
	if (skew_ms == world.skew_ms)
		return;
	trace("the controller's clock is now %ld ms ahead", skew_ms);
	world.skew_ms = skew_ms;
	/* Slurm would miss a dead slurmd until the clock had caught up, and so would the daemon. */
	FOR_EACH_NODE(node)
		node->heard = earlier(node->heard, clock_now());
	slurm_look_at(world.now_ms);
	task_notify();
}

static bool jump_clock(void)
{
	set_skew(spread(SECONDS(2), MINUTES(4)) * (chance(50) ? 1 : -1));
	return true;
}

static bool throw_clock(void)
{
	set_skew(spread(MINUTES(5), DAYS(8)) * (chance(50) ? 1 : -1));
	world.clock_was_wild = slurm.may_mislead_guard = slurm.nodes_were_meddled_with = true;
	return true;
}

const struct mischief mischiefs[] = {
	{ "fault: no capacity", WHILE_BUYING, LONG_MS, .line = "no-capacity" },
	{ "fault: no capacity in one zone", WHILE_BUYING, LONG_MS,
	  .line = "no-capacity us-central1-b" },
	{ "fault: capacity only later", WHILE_BUYING, LONG_MS, .line = "no-capacity 40m" },
	{ "fault: capacity gone at the insert", WHILE_BUYING, LONG_MS,
	  .line = "no-capacity-at-insert us-central1-b" },
	{ "fault: late provisioning", WHILE_STARTING, LONG_MS, .line = "late-provisioning 3h" },
	{ "fault: partial provisioning", WHILE_STARTING, LONG_MS,
	  .line = "partial-provisioning 1" },
	{ "fault: failed provisioning", WHILE_STARTING, LONG_MS, .line = "failed-provisioning" },
	{ "fault: capacity shrinks", WHILE_UP, LONG_MS, .line = "assured 1" },
	{ "fault: VMs name another reservation", WHILE_UP, SHORT_MS, .line = "wrong-affinity" },
	{ "fault: VMs consume another reservation", WHILE_UP, SHORT_MS, .line = "ignore-affinity" },
	{ "fault: VMs boot slowly", WHILE_UP, HOURS(1), .line = "slow-vm 45m *1" },
	{ "fault: VMs never register", WHILE_UP, HOURS(1), .line = "never-boot *1" },
	{ "fault: partial bulk insert", WHILE_UP, LONG_MS, .line = "partial-bulk-insert 1" },
	{ "fault: slow operations", ANY_TIME, LONG_MS, .line = "slow-operations 150s" },
	{ "fault: quota runs out", WHILE_BUYING | WHILE_UP, HOURS(1), .line = "quota INSTANCES 1" },
	{ "fault: outage at Google", ANY_TIME, LONG_MS, .line = "outage" },
	{ "fault: no tokens", ANY_TIME, LONG_MS, .line = "token-outage" },
	{ "fault: a zone cannot be listed", ANY_TIME, LONG_MS,
	  .line = "switch unreachable-zone us-central1-b" },
	{ "fault: permission is denied", ANY_TIME, HOURS(1), .strike = deny_permission },
	{ "fault: VM dies", WHILE_UP | WHILE_ENDING, LONG_MS, .strike = faults_kill_vm },
	{ "fault: VM dies", WHILE_RUNNING, LONG_MS, .strike = faults_kill_vm },
	{ "fault: VM stops", WHILE_UP | WHILE_ENDING, LONG_MS, .strike = stop_vm },
	{ "fault: VM reboots", WHILE_UP, LONG_MS, .strike = reboot_vm },
	{ "fault: slurmd restarts or dies", WHILE_UP, LONG_MS, .strike = lose_slurmd },
	{ "fault: request is cancelled or fails", WHILE_BUYING | WHILE_RUNNING, LONG_MS,
	  .strike = end_request },
	{ "fault: stranger's VM takes a node's name", ANY_TIME, HOURS(1),
	  .strike = start_strangers_vm },
	{ "fault: another cluster buys", WHILE_BUYING, LONG_MS, .strike = buy_for_stranger },
	{ "fault: node is drained or set down", ANY_TIME, LONG_MS, .strike = drain_node },
	{ "fault: node is resumed", WHILE_UP | WHILE_ENDING, LONG_MS, .strike = resume_node },
	{ "fault: node is powered down or up", WHILE_UP, LONG_MS, .strike = power_node },
	{ "fault: node's mark is erased", WHILE_UP, LONG_MS, .strike = erase_mark },
	{ "fault: reservation is deleted", ANY_TIME, LONG_MS, .strike = delete_reservation },
	{ "fault: reservation is changed", WHILE_BUYING | WHILE_UP, LONG_MS,
	  .strike = change_reservation },
	{ "fault: stranger reserves a node", WHILE_BUYING, LONG_MS,
	  .strike = reserve_for_stranger },
	{ "fault: root binds or extends a job", WHILE_UP, LONG_MS, .strike = change_job },
	{ "fault: slurmctld is killed", ANY_TIME, LONG_MS, .strike = kill_slurmctld },
	{ "fault: slurmctld is killed", ANY_TIME, LONG_MS, .strike = kill_slurmctld },
	{ "fault: munged is down", ANY_TIME, LONG_MS, .strike = stop_munged },
	{ "fault: directory of users is down", ANY_TIME, LONG_MS, .strike = stop_directory },
	{ "fault: slurmcald is killed", ANY_TIME, LONG_MS, .strike = kill_daemon },
	{ "fault: disk is full", ANY_TIME, LONG_MS, .strike = fill_disk },
	{ "fault: store is lost", ANY_TIME, LONG_MS, .strike = lose_store },
	{ "fault: store is corrupt", ANY_TIME, LONG_MS, .strike = corrupt_store },
	{ "fault: store is an old backup", ANY_TIME, LONG_MS, .strike = restore_store },
	{ "backups", WHILE_BUYING, LONG_MS, .strike = process_back_up },
	{ "reloads", ANY_TIME, LONG_MS, .strike = process_reload },
	{ "backups", ANY_TIME, LONG_MS, .strike = process_back_up },
	{ "fault: clock is off by up to 4 minutes", ANY_TIME, LONG_MS, .strike = jump_clock },
	{ "fault: clock is off by up to 8 days", ANY_TIME, SHORT_MS, .strike = throw_clock },
};

const int mischief_count = COUNT_OF(mischiefs);

static void mend_slurm(void)
{
	struct reservation *strangers = reservation_named(STRANGERS_RESERVATION);
	struct text why;

	slurm.munge_is_down = slurm.directory_is_down = false;
	slurm_start();
	if (strangers)
		reservation_delete(strangers, &why);
	FOR_EACH_NODE(node)
		if (same(node->reason, ADMINISTRATORS_REASON))
			node_update(node,
				    &(struct cluster_node_change){ .action = CLUSTER_NODE_RESUME });
}

void mischief_mend(void)
{
	google_fault("clear");
	google_fault("switch unreachable-zone default");
	FOR_EACH_VM(vm)
		if (!vm->booking && !vm->is_leaving)
			google_fault("kill-vm %s", vm->name);
	mend_slurm();
	set_skew(0);
	disk.is_full = process.is_held_down = false;
	process_start(NULL);
}
