// SPDX-License-Identifier: GPL-3.0-or-later
#include "users.h"

#include "core/quote.h"
#include "faults.h"
#include "google.h"
#include "process.h"
#include "promises.h"
#include "slurm.h"

struct intents intents;

void intent_add_consent(struct intent *intent, uint64_t booking)
{
	g_assert(intent->consent_count < CONSENTS_MOST);
	intent->consents[intent->consent_count++] = booking;
}

struct intent *intent_consenting(uint64_t booking)
{
	FOR_EACH_INTENT(intent)
		FOR_EACH(consent, intent->consents, intent->consent_count)
			if (*consent == booking)
				return intent;
	return NULL;
}

static struct word name_of(const struct intent *intent)
{
	return intent->name ? word("%s", intent->name) : word("job%u", intent->job);
}

static struct word window_of(const struct intent *intent)
{
	return word("%s/%s", time_rfc3339(intent->earliest).s,
		    time_rfc3339(intent->earliest + intent->length).s);
}

static uid_t anyone(void)
{
	return FIRST_UID + roll(USERS);
}

static uid_t friend_of(const struct intent *intent)
{
	return FIRST_UID + (intent->uid + 1) % USERS;
}

/* Buying */

static void sbatch(struct intent *intent, bool has_consent, bool is_test)
{
	struct word ceiling = money_number(intent->ceiling), window = window_of(intent);
	bool is_exact = intent->earliest == intent->latest;
	bool has_deadline = intent->latest > intent->earliest + site.config.start_slack;
	struct submission submission = {
		.uid = intent->uid,
		.partition = intent->partition,
		.max_cost = has_consent ? ceiling.s : NULL,
		.name = intent->name,
		.window = is_exact ? window.s : NULL,
		.zones = intent->zone,
		.share = intent->share,
		.least_nodes = intent->nodes,
		.begin = is_exact ? 0 : intent->earliest,
		.deadline = has_deadline ? intent->latest + intent->length : 0,
		.minutes = is_exact ? 0 : (intent->length - margins(&site.config)) / MINUTE,
		.is_array = intent->tasks > 1,
		.is_held = intent->is_held,
	};
	const struct job *job = job_submit(&submission,
					   (struct job){ .intent = intent,
							 .tasks = intent->tasks,
							 .work = intent->work,
							 .is_unfit = intent->is_unfit },
					   is_test);

	if (job && !intent->job)
		intent->job = job->id;
	if (job && process_is_up() && chance(70))
		process_command(job->uid, "{'command':'verdict','ticket':'%s'}",
				id_text(job->booking).s);
}

static void buy(void *subject)
{
	struct intent *intent = subject;

	if (intent->after)
		process_command(
			intent->uid, "{'command':'book','name':'%s','after':'%s','max-cost':'%s'}",
			intent->name, name_of(intent->after).s, money_number(intent->ceiling).s);
	else if (intent->is_jobless)
		process_command(intent->uid,
				"{'command':'book','name':'%s','partition':'%s','nodes':'%d',"
				"'window':'%s','max-cost':'%s'}",
				intent->name, intent->partition, intent->nodes, window_of(intent).s,
				money_number(intent->ceiling).s);
	else
		sbatch(intent, true, false);
}

static void ask_for_quote(void *intent)
{
	bool is_test = chance(50);

	sbatch(intent, is_test, is_test);
}

static void command(const struct intent *intent, uid_t uid, const char *name, const char *options)
{
	process_command(uid, "{'command':'%s','booking':'%s'%s}", name, name_of(intent).s, options);
}

/* A command names a booking, and two people may have chosen the same name. */
#define FOR_EACH_NAMESAKE(other, intent) \
	FOR_EACH_INTENT(other) \
		if (same(name_of(other).s, name_of(intent).s))

static void approve(void *intent)
{
	FOR_EACH_NAMESAKE(other, intent)
		other->is_approved = true;
	command(intent, ADMINISTRATOR, "approve", ",'final':true");
}

static void deny(void *intent)
{
	command(intent, ADMINISTRATOR, "deny", "");
}

static void switch_buying_off(void *unused)
{
	(void)unused;
	process_command(ADMINISTRATOR, "{'command':'buying','setting':'off'}");
}

/* Looking after a booking */

static void cancel(void *intent)
{
	FOR_EACH_NAMESAKE(other, intent)
		other->is_cancelled = true;
	command(intent, ADMINISTRATOR, "cancel", "");
}

static void share(void *subject)
{
	const struct intent *intent = subject;

	FOR_EACH_NAMESAKE(other, intent)
		other->is_shared = true;
	command(intent, intent->uid, "share",
		word(",'user':'%s'", user_name(friend_of(intent)).s).s);
}

static void stop_sharing(void *subject)
{
	const struct intent *intent = subject;

	command(intent, intent->uid, "share",
		word(",'remove':true,'user':'%s'", user_name(friend_of(intent)).s).s);
}

static void transfer(void *subject)
{
	struct intent *intent = subject;

	FOR_EACH_NAMESAKE(other, intent)
		other->is_transferred = true;
	command(intent, intent->uid, "transfer", word(",'to':'%s'", user_name(anyone()).s).s);
}

static void reconcile(void *unused)
{
	(void)unused;
	process_command(ADMINISTRATOR, "{'command':'reconcile'}");
}

static void back_up(void *unused)
{
	(void)unused;
	if (process_back_up())
		tally("backups", 1);
}

/* Jobs */

static void join_as(struct intent *intent, uid_t uid)
{
	struct word reservation = word(RESERVATION_PREFIX "%s", name_of(intent).s);

	job_submit(&(struct submission){ .uid = uid,
					 .reservation = reservation.s,
					 .least_nodes = between(1, intent->nodes),
					 .minutes = ONE_OF(int64_t, 0, 30, 90, 3000) },
		   (struct job){ .intent = intent, .work = ONE_OF(time_t, 1, HOUR, 9 * DAY) },
		   false);
}

static void join(void *intent)
{
	join_as(intent, ((struct intent *)intent)->uid);
}

static void join_as_friend(void *intent)
{
	join_as(intent, friend_of(intent));
}

static void submit_ordinary_job(void *intent)
{
	job_submit(
		&(struct submission){ .uid = ((struct intent *)intent)->uid, .partition = "cpu" },
		(struct job){ 0 }, false);
}

static void scancel(void *intent)
{
	FOR_EACH_JOB(job)
		if (!slurm.is_down && job->intent == intent && job->state != CLUSTER_JOB_FINISHED)
			job_end(job, "job: cancelled by its user");
}

static struct job *first_job_if(const struct intent *intent, enum cluster_job_state state)
{
	struct job *job = job_numbered(intent->job);

	return job && job->intent == intent && job->state == state && !slurm.is_down ? job : NULL;
}

static void requeue(void *intent)
{
	struct job *job = first_job_if(intent, CLUSTER_JOB_RUNNING);

	if (job)
		job_requeue(job);
}

/* Slurm lets a user do both to a pending job, and the daemon hears of neither. */
static void release_and_raise_limit(void *intent)
{
	struct job *job = first_job_if(intent, CLUSTER_JOB_PENDING);

	if (!job)
		return;
	slurm_touch(PART_JOBS);
	trace("slurm: job %u is released, and its limit raised", job->id);
	job->is_held = false;
	job->minutes = job->minutes ? job->minutes + 600 : 0;
}

/* Plans */

static struct intent *add_intent(const char *partition, int nodes, time_t start)
{
	struct intent *intent = &intents.each[intents.count++];

	*intent = (struct intent){ .uid = FIRST_UID,
				   .name = keep(word("plan%d", intents.count).s),
				   .partition = partition,
				   .nodes = nodes,
				   .earliest = start,
				   .latest = start,
				   .length = DAY,
				   .ceiling = 5000 * MONEY_UNIT,
				   .work = 9 * DAY };
	return intent;
}

static void vary_purchase(struct intent *intent)
{
	intent->uid = anyone();
	intent->length = chance(80) ? DAY : DAY + 5 * HOUR;
	intent->ceiling = chance(90) ? intent->ceiling : between(500, 2500) * MONEY_UNIT;
	intent->is_jobless = chance(20);
	if (intents.count > 1 && intent->uid != intent[-1].uid && chance(8))
		intent->name = intent[-1].name ?: intent->name;
	if (intent->is_jobless)
		return;
	intent->name = chance(25) ? NULL : intent->name;
	intent->latest += ONE_OF(time_t, 0, 0, site.config.start_slack, 2 * DAY);
	intent->zone = same(intent->partition, "a3") && chance(15) ? "us-central1-c" : NULL;
	intent->share = chance(10) ? "friends-project" : NULL;
	intent->tasks = chance(10) ? 2 : 1;
	intent->work = intent->tasks > 1 || chance(25) ? HOUR : intent->work;
	intent->is_unfit = chance(3);
	intent->is_held = chance(4);
}

static struct intent *add_follower(const struct intent *before)
{
	struct intent *intent =
		add_intent(before->partition, before->nodes, before->earliest + before->length);

	intent->uid = before->uid;
	intent->length = before->length;
	intent->after = before;
	intent->is_jobless = true;
	return intent;
}

static struct intent *invent_intent(time_t anchor)
{
	const struct intent *last = intents.count ? &intents.each[intents.count - 1] : NULL;
	const char *partition = last && chance(50) ? last->partition
						   : ONE_OF(const char *, "a3", "a3", "a3", "h4d",
							    "v6e", "v6e", "v5e");
	int nodes = same(partition, "v5e")   ? 4
		    : same(partition, "v6e") ? ONE_OF(int, 1, 2, 2)
					     : ONE_OF(int, 1, 1, 2, 2, 3);
	time_t start = last && chance(35) ? last->earliest + last->length
					  : anchor + (chance(80) ? 0 : 3 * HOUR);
	struct intent *intent = add_intent(partition, nodes, start);

	vary_purchase(intent);
	return intent;
}

static void plan_deeds(struct intent *intent, int64_t asked_ms)
{
	static const struct deed {
		void (*act)(void *intent);
		int early_percent, late_percent; /* after the purchase, and in the window */
	} deeds[] = {
		{ buy, 40, 5 },
		{ buy, 10, 0 },
		{ ask_for_quote, 10, 0 },
		{ deny, 2, 0 },
		{ switch_buying_off, 1, 0 },
		{ cancel, 8, 1 },
		{ share, 20, 3 },
		{ stop_sharing, 0, 4 },
		{ transfer, 2, 2 },
		{ back_up, 25, 5 },
		{ reconcile, 3, 3 },
		{ join, 15, 20 },
		{ join_as_friend, 8, 12 },
		{ submit_ordinary_job, 10, 0 },
		{ scancel, 8, 4 },
		{ requeue, 0, 6 },
		{ release_and_raise_limit, 5, 8 },
	};

	at(asked_ms, buy, intent);
	stir_at(SECONDS(intent->latest));
	if (site.config.approval_threshold != NO_CAP && chance(90))
		at(asked_ms + spread(SECONDS(2), HOURS(12)), approve, intent);
	FOR_EACH(deed, deeds, COUNT_OF(deeds)) {
		if (chance(deed->early_percent))
			at(asked_ms + spread(1, DAYS(1)), deed->act, intent);
		if (chance(deed->late_percent))
			at(SECONDS(intent->earliest) + spread(SECONDS(1), DAYS(1)), deed->act,
			   intent);
	}
}

void users_plan(void)
{
	time_t anchor = round_up(clock_now() + between(96 * HOUR, 144 * HOUR), HOUR);
	int count = ONE_OF(int, 1, 1, 1, 1, 1, 2, 2, 2, 3, chance(20) ? 6 : 3);

	intents.count = 0;
	while (intents.count < count) {
		const struct intent *last = &intents.each[MAX(intents.count - 1, 0)];
		bool follows = intents.count && last->earliest == last->latest && chance(20);
		struct intent *intent = follows ? add_follower(last) : invent_intent(anchor);
		int64_t asked_ms =
			world.now_ms + SECONDS(1) + spread(1, chance(60) ? 2000 : HOURS(8));

		asked_ms += follows ? HOURS(12) : 0;
		plan_deeds(intent, asked_ms);
		faults_plan(
			asked_ms, SECONDS(intent->earliest),
			SECONDS(intent->earliest + intent->length - site.config.end_margin / 2));
	}
}

static void lose_vm(void *unused)
{
	(void)unused;
	faults_kill_vm();
}

static const struct life_cycle {
	const char *name, *partition;
	int nodes;
	bool is_cancelled;
} life_cycles[LIFE_CYCLES] = {
	{ "GPUs, with an approval", "a3", 3, false },
	{ "a TPU slice", "v6e", 2, false },
	{ "a queued TPU", "v5e", 4, false },
	{ "H4D, booked and cancelled", "h4d", 2, true },
};

const char *life_cycle_name(int kind)
{
	return life_cycles[kind].name;
}

void users_plan_life_cycle(int kind)
{
	const struct life_cycle *cycle = &life_cycles[kind];
	int64_t asked_ms = world.now_ms + SECONDS(10);

	intents.count = 0;

	struct intent *intent =
		add_intent(cycle->partition, cycle->nodes, round_up(clock_now() + 5 * DAY, HOUR));

	intent->is_jobless = cycle->is_cancelled;
	at(asked_ms, buy, intent);
	at(asked_ms + 100, buy, intent);
	at(asked_ms + MINUTES(5), approve, intent);
	if (cycle->is_cancelled)
		at(asked_ms + HOURS(1), cancel, intent);
	else
		at(SECONDS(intent->earliest) + HOURS(2), lose_vm, NULL);
}

void users_check_life_cycle(void)
{
	const struct intent *intent = intents.each;

	require(ledger.purchase_count == 1, CONVERGENCE, "the booking was not bought");
	require(ledger.purchases->is_dead == intent->is_cancelled, CONVERGENCE, "its request is %s",
		ledger.purchases->status);
	require(intent->is_cancelled || intent->completions, CONVERGENCE, "its job did not run");
}
