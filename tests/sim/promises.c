// SPDX-License-Identifier: GPL-3.0-or-later
/* What must hold at every instant, whatever the faults. */
#include "promises.h"

#include <stdlib.h>
#include <string.h>

#include "faults.h"
#include "process.h"
#include "users.h"

#define CLOUD_PREFIX "slurm-calendar-"
/* From the daemon's last look to its call: a token may have to be fetched, and may time out. */
#define RACE_MS MINUTES(2)

struct deals deals;

static struct {
	int purchases_seen;
	int64_t buying_off_ms;
	bool strangers_leaving[VMS_MOST];
} state;

void promises_begin(void)
{
	deals.count = 0;
	memset(&state, 0, sizeof(state));
	state.buying_off_ms = NEVER;
}

const struct deal *deal_of(uint64_t booking)
{
	FOR_EACH_DEAL(deal)
		if (deal->bought->booking == booking)
			return deal;
	return NULL;
}

time_t deal_jobs_end(const struct deal *deal)
{
	return deal->bought->end_ms / 1000 - site.config.end_margin;
}

static struct word described(const char *description, const char *key)
{
	struct word opening = word(" %s=", key);
	const char *value = strstr(description, opening.s);

	if (!value)
		return word("%s", "");
	value += strlen(opening.s);

	g_autofree char *plain = g_uri_unescape_segment(value, value + strcspn(value, " \""), NULL);

	return word("%s", plain);
}

static struct intent *intent_behind(uint64_t booking, const char *description)
{
	FOR_EACH_INTENT(intent)
		if (intent->is_jobless && same(described(description, "name").s, intent->name) &&
		    same(described(description, "user").s, user_name(intent->uid).s) &&
		    !intent_consenting(booking))
			return intent;
	return intent_consenting(booking);
}

/* A new purchase */

static void check_budget(const struct deal *new, money_t budget, bool is_users)
{
	const int64_t bounds_ms[] = { 0, SECONDS(MONTH_END), NEVER };

	for (int month = 0; month < 2 && budget != NO_CAP; month++) {
		money_t sum = 0;

		FOR_EACH_DEAL(deal) {
			const struct bought *bought = deal->bought;
			int64_t part_ms = MIN(bought->end_ms, bounds_ms[month + 1]) -
					  MAX(bought->start_ms, bounds_ms[month]);

			if (part_ms > 0 && !bought->is_dead &&
			    (!is_users || (deal->intent->uid == new->intent->uid &&
					   !deal->intent->is_transferred)))
				sum += deal->cost * part_ms / (bought->end_ms - bought->start_ms);
		}
		require(sum <= budget + deals.count * MONEY_CENT, PROMISE_CONSENT,
			"%s brings a month to %s, above the %s budget of %s", new->bought->name,
			money_text(sum).s, is_users ? "user's" : "cluster's", money_text(budget).s);
	}
}

static void check_consent(const struct deal *deal)
{
	const struct config *config = &site.config;
	const struct bought *bought = deal->bought;
	const struct intent *intent = deal->intent;

	require(bought->nodes == intent->nodes && bought->start_ms >= SECONDS(intent->earliest) &&
			bought->start_ms <= SECONDS(intent->latest) &&
			bought->end_ms - bought->start_ms == SECONDS(intent->length) &&
			same(intent->zone ?: bought->zone, bought->zone),
		PROMISE_CONSENT, "%s is not what was asked for", bought->name);
	require(deal->cost <= MIN(intent->ceiling, config->max_booking_cost), PROMISE_CONSENT,
		"%s costs %s, above its ceiling or the cap", bought->name,
		money_text(deal->cost).s);
	require(config->approval_threshold == NO_CAP || deal->cost <= config->approval_threshold ||
			intent->is_approved,
		PROMISE_CONSENT, "%s was not approved", bought->name);
	check_budget(deal, config->monthly_budget, false);
	check_budget(deal, config->user_budget, true);
}

static void check_against(const struct deal *deal, const struct deal *older)
{
	const struct bought *bought = deal->bought, *other = older->bought;

	require(other->booking != bought->booking, PROMISE_ONCE, "%s was bought in %s and in %s",
		bought->name, other->zone, bought->zone);
	if (other->is_dead)
		return;
	require(older->intent != deal->intent || deal->intent->is_transferred, PROMISE_ONCE,
		"%s and %s were bought for one wish", other->name, bought->name);
	require(!(older->nodes & deal->nodes) || other->end_ms <= bought->start_ms ||
			bought->end_ms <= other->start_ms,
		PROMISE_USABLE, "%s needs nodes that %s has", bought->name, other->name);
}

static void check_usable(const struct deal *deal, const struct pool *pool)
{
	const struct intent *intent = deal->intent;
	const char *name = deal->bought->name;

	require(__builtin_popcount(deal->nodes & nodes_in(pool->nodes)) == intent->nodes,
		PROMISE_USABLE, "%s lacks Slurm nodes in its zone", name);
	require(!same(intent->partition, site.broken_partition), PROMISE_USABLE,
		"%s has a template for another machine", name);
}

static void see_purchase(const struct bought *bought)
{
	struct intent *intent = intent_behind(bought->booking, bought->description);

	require(intent, PROMISE_CONSENT, "nobody asked for %s", bought->name);

	const struct pool *pool = config_pool(&site.config, intent->partition, bought->zone);
	struct deal *deal = &deals.each[deals.count++];

	require(pool, PROMISE_USABLE, "%s is in a zone without nodes", bought->name);
	*deal = (struct deal){ bought, intent,
			       nodes_in(described(bought->description, "node_list").s),
			       pool->price * bought->nodes * (bought->end_ms - bought->start_ms) /
				       HOURS(1) };
	tally("purchases", 1);
	for (const struct deal *older = deals.each; older < deal; older++)
		check_against(deal, older);
	if (!bought->is_dead)
		check_consent(deal);
	check_usable(deal, pool);

	/* The moments at which the daemon has to act, though nothing else happens. */
	int64_t cancel_by_ms =
		SECONDS(cancel_deadline(world.now_ms / 1000, bought->start_ms / 1000));

	if (cancel_by_ms && !intent->is_jobless)
		stir_at(cancel_by_ms - HOURS(1));
	stir_at(bought->end_ms - SECONDS(site.config.end_margin / 2));
}

void promises_see_ledger(bool by_daemon)
{
	for (; state.purchases_seen < ledger.purchase_count; state.purchases_seen++) {
		const struct bought *bought = &ledger.purchases[state.purchases_seen];

		if (!same(described(bought->description, "cluster").s, "other"))
			see_purchase(bought);
	}
	FOR_EACH_VM(vm) {
		bool *was_leaving = &state.strangers_leaving[vm - ledger.vms];

		if (vm->booking) {
			require(vm->is_reservation_bound && vm->reservation, PROMISE_VERIFIED,
				"VM %s is on demand", vm->name);
			require(!vm->keeps_disk, PROMISE_TRACKED, "a disk would outlive %s",
				vm->name);
			continue;
		}
		require(!by_daemon || vm->is_leaving == *was_leaving, PROMISE_TRACKED,
			"the daemon has removed a stranger's VM, %s", vm->name);
		*was_leaving = vm->is_leaving;
	}
	require(ledger.templates >= site.templates, PROMISE_TRACKED,
		"a template of the site is gone");
}

/* The daemon's calls */

void promises_see_buying(bool is_on)
{
	state.buying_off_ms = is_on ? NEVER : MIN(state.buying_off_ms, world.now_ms);
}

static uint64_t booking_named_in(const char *text)
{
	const char *name = strstr(text, CLOUD_PREFIX);

	return name ? g_ascii_strtoull(name + strlen(CLOUD_PREFIX), NULL, 16) : 0;
}

static void check_insert(const char *body)
{
	uint64_t booking = booking_named_in(body);
	const struct intent *intent = intent_behind(booking, body);
	bool has_fit_job = false;

	require(intent, PROMISE_CONSENT, "nobody asked for %s", body);
	/* An approver can give consent anew. */
	require(!g_hash_table_contains(disk.closed, &booking) || *described(body, "approver").s,
		PROMISE_CONSENT,
		"an insert leaves for a booking that had been refused or withdrawn");
	require(world.now_ms < state.buying_off_ms + RACE_MS, PROMISE_CONSENT,
		"an insert leaves while buying is off");
	require(intent->is_jobless || intent->has_job ||
			world.now_ms < intent->jobless_ms + RACE_MS,
		PROMISE_CONSENT, "an insert leaves for a job that is gone");
	/* Another job may have joined it, and outlasted the one that asked. */
	FOR_EACH_JOB(job)
		has_fit_job |= job->booking && !job->is_unfit &&
			       (job->uid != LIMITED_USER || job->nodes == 1) &&
			       (job->intent == intent || job->booking == booking);
	require(has_fit_job ||
			(!intent->is_unfit && (intent->uid != LIMITED_USER || intent->nodes == 1)),
		PROMISE_USABLE, "an insert leaves for a job that could not run");
}

void promises_see_call(const struct emulator_request *request)
{
	if (same(request->method, "GET") || !strstr(request->target, "/futureReservations"))
		return;
	if (request->body) {
		check_insert(request->body);
		return;
	}

	const struct deal *deal = deal_of(booking_named_in(request->target));

	FOR_EACH_PURCHASE(bought)
		require(deal || !strstr(request->target, bought->name), PROMISE_TRACKED,
			"the daemon changes a stranger's request, %s", bought->name);
	/* The ledger leaves out a request that Google is about to decline. */
	if (!deal)
		return;
	require(deal->intent->is_cancelled || deal->intent->is_transferred ||
			(deal->intent->was_abandoned && !deal->intent->is_jobless),
		PROMISE_TRACKED, "the daemon cancels %s, which is wanted", deal->bought->name);
}

void promises_see_job_update(const struct job *job, const struct cluster_job_change *change)
{
	require(job->booking, PROMISE_UNNOTICED, "the daemon changes ordinary job %u", job->id);
	require(!change->comment || has_prefix(change->comment, SITE_COMMENT), PROMISE_UNNOTICED,
		"the daemon drops the site's comment from job %u", job->id);
}

void promises_see_job_cancel(const struct job *job)
{
	const struct deal *deal = deal_of(job->booking);

	require(job->booking, PROMISE_UNNOTICED, "the daemon cancels ordinary job %u", job->id);
	if (!deal || deal->bought->is_dead || job->uid != deal->intent->uid ||
	    deal->intent->is_transferred || world.clock_was_wild)
		return;
	/* A job needs ten minutes to start, a requeued one two more, and the clock may be ahead. */
	require(later(clock_now(), job->begin) >
			earlier(deal_jobs_end(deal), job->own_deadline) - 20 * MINUTE,
		PROMISE_TRACKED, "the daemon cancels job %u, for which %s was bought", job->id,
		deal->bought->name);
}

void promises_see_node_update(const struct node *node, const struct cluster_node_change *change)
{
	/* One that is down is opened for a new VM, since whoever set it down meant the old one. */
	require(change->action != CLUSTER_NODE_RESUME || !node->drained || node->down ||
			node->powering_down || !same(node->reason, ADMINISTRATORS_REASON) ||
			world.now_ms < node->reason_ms + RACE_MS,
		PROMISE_TRACKED, "the daemon undrains %s, which an administrator has drained",
		node->name);
	require(!same(node->name, ORDINARY_NODE), PROMISE_UNNOTICED,
		"the daemon changes an ordinary node");
}

void promises_see_reservation_change(const char *name)
{
	require(!same(name, STRANGERS_RESERVATION), PROMISE_TRACKED,
		"the daemon changes a stranger's reservation");
}

/* Every step */

void promises_check_limit(const struct job *job)
{
	const struct deal *deal = deal_of(job->booking);

	require(deal, PROMISE_VERIFIED, "job %u runs, though its booking was not bought", job->id);
	/* Limits are in whole minutes. */
	require(job_limit_end(job) <= deal_jobs_end(deal) + MINUTE, PROMISE_IN_TIME,
		"job %u may run until %s, and so outlast %s", job->id,
		time_rfc3339(job_limit_end(job)).s, deal->bought->name);
}

static bool is_shared(const struct intent *intent)
{
	return intent && (intent->is_shared || is_shared(intent->after));
}

static void check_running(const struct job *job)
{
	const struct deal *deal = deal_of(job->booking);

	FOR_EACH_NODE(node) {
		const struct instance *vm = guest_of(node)->vm;

		if (job->allocation & node_bit(node) && node_has_slurmd(node) &&
		    guard_passes(job, node))
			require(deal && same(vm->reservation, deal->bought->name), PROMISE_VERIFIED,
				"job %u can run on %s, whose reservation is %s", job->id, vm->name,
				vm->reservation ?: "none");
	}
	if (job->is_meddled_with)
		return;
	promises_check_limit(job);
	require(job->uid == deal->intent->uid || is_shared(deal->intent) ||
			deal->intent->is_transferred,
		PROMISE_CONSENT, "job %u runs in %s, which is not shared with its user", job->id,
		deal->bought->name);
}

static void follow_jobs(struct intent *intent)
{
	bool has_job = false, has_owners_job = false;

	FOR_EACH_JOB(job)
		if (job->booking && job->state != CLUSTER_JOB_FINISHED &&
		    (job->intent == intent || job->host == intent)) {
			has_job = true;
			has_owners_job |= job->uid == intent->uid && job->host == intent;
		}
	if (intent->has_job && !has_job)
		intent->jobless_ms = world.now_ms;
	intent->has_job = has_job;
	intent->was_abandoned |= intent->job && !has_owners_job;
}

static void check_tracked(const struct deal *deal)
{
	const struct bought *bought = deal->bought;
	const struct booking *stored = disk_booking(bought->booking);

	if (bought->is_dead || world.now_ms / 1000 >= deal_jobs_end(deal) || disk.has_amnesia ||
	    world.clock_was_wild)
		return;
	require(stored && booking_is_live(stored) && stored->sent &&
			same(stored->zone, bought->zone),
		PROMISE_TRACKED, "%s is billed, but the store has it as %s", bought->name,
		!stored ? "nothing"
		: !stored->sent
			? "not sent"
			: word("%s in %s", booking_state_name(stored->state), stored->zone).s);
}

void promises_check(void)
{
	FOR_EACH_INTENT(intent)
		follow_jobs(intent);
	FOR_EACH_JOB(job)
		if (job->state == CLUSTER_JOB_RUNNING && job->launched)
			check_running(job);
	FOR_EACH_DEAL(deal)
		check_tracked(deal);
}
