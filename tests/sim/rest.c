// SPDX-License-Identifier: GPL-3.0-or-later
/* What must hold once faults have stopped and nothing changes any more. */
#include "daemon/host.h"
#include "process.h"
#include "promises.h"
#include "users.h"

#define expect(condition, ...) require(condition, CONVERGENCE, __VA_ARGS__)

static bool is_open(const struct deal *deal)
{
	return deal && !deal->bought->is_dead && deal->bought->start_ms <= world.now_ms &&
	       clock_now() < deal_jobs_end(deal) + site.config.end_margin / 2;
}

static bool is_serving(const struct node *node, const struct deal *deal)
{
	return deal->nodes & node_bit(node) && node_is_available(node) && node_has_slurmd(node) &&
	       !node->powered_down && !node->powering_up && node->has_mark &&
	       node->mark.booking == deal->bought->booking &&
	       guest_of(node)->booted_ms / 1000 <= node->mark.verified + GUARD_SKEW;
}

/* What Google can run. A slice is of no use in part. */
static int usable_nodes(const struct deal *deal)
{
	const struct bought *bought = deal->bought;

	return *deal->intent->partition == 'v' && bought->usable < bought->nodes ? 0
										 : bought->usable;
}

static void check_open(const struct deal *deal)
{
	int serving = 0;

	FOR_EACH_NODE(node)
		serving += is_serving(node, deal);
	/* One that other projects share runs only what its jobs need, which is checked for each. */
	expect(deal->intent->share || serving == usable_nodes(deal),
	       "%d nodes of %s are open to jobs, and %d are paid for and usable", serving,
	       deal->bought->name, usable_nodes(deal));
}

static void check_deal(const struct deal *deal)
{
	const struct bought *bought = deal->bought;
	const struct booking *stored = disk_booking(bought->booking);

	/* A lost or old store cannot get back what has been deleted at Google. */
	expect(stored || bought->is_deleted, "the store lacks %s", bought->name);
	if (!stored || (bought->is_deleted && !stored->sent))
		return;
	if (world.now_ms >= bought->end_ms || same(bought->status, "CANCELLED") ||
	    same(bought->status, "DECLINED"))
		expect(stored->is_settled, "%s is over, but its booking is %s and not settled",
		       bought->name, booking_state_name(stored->state));
	if (bought->is_dead || clock_now() >= deal_jobs_end(deal)) {
		expect(bought->is_dead || booking_is_owed(stored),
		       "%s was billed, but its booking is %s", bought->name,
		       booking_state_name(stored->state));
		return;
	}

	const struct reservation *reservation =
		reservation_named(word(RESERVATION_PREFIX "%s", stored->name).s);

	expect(same(stored->cloud_status, bought->status) || same(bought->status, "APPROVED"),
	       "%s is %s, but the store says %s", bought->name, bought->status,
	       stored->cloud_status);
	expect(reservation && reservation->nodes == deal->nodes &&
		       SECONDS(reservation->start) <= MAX(bought->start_ms, world.now_ms) &&
		       reservation->end > deal_jobs_end(deal) - 5 * MINUTE &&
		       SECONDS(reservation->end) < bought->vms_end_ms,
	       "%s lacks the right reservation in Slurm", bought->name);
	if (is_open(deal))
		check_open(deal);
}

static void check_booking(const struct booking *booking)
{
	const struct deal *deal = deal_of(booking->id);

	expect(booking_is_live(booking) || booking->is_settled, "booking %s is not settled",
	       booking->name);
	expect(!booking_is_live(booking) || booking->state == BOOKING_NEEDS_APPROVAL || deal,
	       "booking %s is %s, but Google does not have it", booking->name,
	       booking_state_name(booking->state));
	expect(!booking_is_live(booking) || !booking->cancel_asked,
	       "booking %s is still being cancelled", booking->name);
}

static void check_snapshot(void)
{
	struct market market = disk_market();
	size_t live = 0;

	FOR_EACH_STORED(booking)
		live += booking_is_live(*booking);
	FOR_EACH(listing, market.listings, market.count)
		expect(disk_booking(listing->id) && booking_is_live(disk_booking(listing->id)),
		       "job_submit still offers booking %s", listing->name);
	expect(market.count == live, "job_submit does not know of every live booking");
}

static bool could_start(const struct job *job, const struct booking *booking)
{
	const struct deal *deal = deal_of(booking->id);
	int idle = is_open(deal) && clock_now() < deal_jobs_end(deal) ? usable_nodes(deal) : 0;

	FOR_EACH_NODE(node)
		idle -= deal && deal->nodes & node_bit(node) && node_is_busy(node);
	return job->nodes <= idle && !job->is_held && !job->is_unfit &&
	       job->begin < clock_now() - 30 * MINUTE &&
	       (job->uid != LIMITED_USER || job->minutes <= LIMITED_MINUTES) &&
	       (job->uid == booking->owner || list_has(booking->guests, word("%u", job->uid).s));
}

static void check_job(const struct job *job)
{
	const struct booking *booking = disk_booking(job->booking);
	struct request request;

	expect(booking && booking_is_live(booking), "job %u is left without a booking", job->id);
	expect(request_thaw(job->comment, &request) && !request.ceiling,
	       "job %u still carries its consent", job->id);
	if (job->state == CLUSTER_JOB_RUNNING) {
		expect(job->launched, "job %u has nodes, but is never launched", job->id);
		promises_check_limit(job);
	} else {
		expect(!could_start(job, booking), "job %u waits while paid nodes are idle",
		       job->id);
	}
}

static void check_unbooked(const struct node *node)
{
	FOR_EACH_DEAL(deal) {
		const struct booking *stored = disk_booking(deal->bought->booking);

		if (deal->nodes & node_bit(node) && deal->bought->start_ms <= world.now_ms &&
		    stored && booking_is_live(stored))
			return;
	}
	expect(node->powered_down || slurm.nodes_were_meddled_with, "node %s stays powered up",
	       node->name);
	expect(!node->has_mark, "node %s keeps its mark", node->name);
	expect(!node->drained || !has_prefix(node->reason, NODE_REASON),
	       "node %s stays drained: %s", node->name, node->reason);
}

static void check_reservation(const struct reservation *reservation)
{
	FOR_EACH_STORED(booking)
		if (booking_is_live(*booking) &&
		    same(reservation->name, word(RESERVATION_PREFIX "%s", (*booking)->name).s))
			return;
	expect(has_prefix(reservation->name, PARKING_PREFIX) || reservation->is_meddled_with,
	       "reservation %s has no booking", reservation->name);
}

static void check_google(void)
{
	bool has_open_window = false;

	FOR_EACH_VM(vm) {
		const struct deal *deal = deal_of(vm->booking);

		require(vm->is_deleted ||
				(is_open(deal) && same(vm->reservation, deal->bought->name)),
			PROMISE_TRACKED, "VM %s runs outside its booking", vm->name);
	}
	FOR_EACH_DEAL(deal)
		has_open_window |= deal->bought->start_ms <= world.now_ms &&
				   world.now_ms < deal->bought->end_ms;
	require(has_open_window || (!ledger.slice_parts && ledger.templates == site.templates),
		PROMISE_TRACKED, "a part of a TPU slice outlives its booking");
}

void promises_check_rest(void)
{
	trace("at rest");
	tally("checks at rest", 1);
	FOR_EACH_DEAL(deal)
		check_deal(deal);
	FOR_EACH_STORED(booking)
		check_booking(*booking);
	FOR_EACH_JOB(job)
		if (job->booking && job->state != CLUSTER_JOB_FINISHED)
			check_job(job);
	FOR_EACH_NODE(node)
		check_unbooked(node);
	FOR_EACH_RESERVATION(reservation)
		check_reservation(reservation);
	FOR_EACH(partition, site.config.partitions, site.config.partition_count)
		expect(reservation_named(word(PARKING_PREFIX "%s", partition->name).s),
		       "partition %s has nowhere to park", partition->name);
	check_snapshot();
	check_google();
}

void promises_check_end(void)
{
	expect(!process_trackers(), "%d bookings are never settled", process_trackers());
	tally("VMs", ledger.vm_count);
}
