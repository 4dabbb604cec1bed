// SPDX-License-Identifier: GPL-3.0-or-later
/*
 * Storms, and what they do to single calls. Each storm has only a few kinds of fault, so that
 * these come often enough to meet, and the daemon still gets far enough to be caught out.
 */
#include "faults.h"

#include <string.h>

#include "google.h"

#define STORMS_MOST 40
#define MISCHIEF_MOST 3
#define CRASHES_MOST 4

enum mishap {
	MISHAP_CRASH,
	MISHAP_HTTP,
	MISHAP_INSERT, /* to the purchase alone, which is a rare call */
	MISHAP_SLURM,
	MISHAP_SLOW_SLURM,
	MISHAP_HALF_UPDATE,
	MISHAP_RING,
	MISHAP_MISCHIEF, /* between two calls, where no timer would hit */
	MISHAPS
};

static struct {
	int storm_percent;
	int storms;
	enum phase phases[STORMS_MOST];

	unsigned phase; /* of the storms that rage, or 0 */
	int64_t ends_ms, arrival_ms;
	int per_mille[MISHAPS];
	int crashes_left, mischief_left;
} state;

void faults_begin(void)
{
	state = (__typeof__(state)){ .storm_percent = ONE_OF(int, 25, 50, 50, 90) };
}

bool faults_are_over(void)
{
	return !state.phase;
}

static void end_storm(void *unused)
{
	(void)unused;
	if (!state.phase || world.now_ms < state.ends_ms)
		return;
	trace("the storm ends");
	state.phase = 0;
	memset(state.per_mille, 0, sizeof(state.per_mille));
	mischief_mend();
	stir();
}

static void end_storm_within(int64_t length_ms)
{
	if (world.now_ms + length_ms >= state.ends_ms)
		return;
	state.ends_ms = world.now_ms + length_ms;
	at(state.ends_ms, end_storm, NULL);
}

static void strike(void *unused)
{
	const struct mischief *mischief;

	(void)unused;
	if (!state.phase)
		return;
	do
		mischief = &mischiefs[roll(mischief_count)];
	while (!(mischief->phases & state.phase));
	trace("%s?", mischief->name);
	if (mischief->line)
		google_fault("%s", mischief->line);
	else if (!mischief->strike())
		return;
	tally(mischief->name, 1);
	end_storm_within(mischief->longest_ms);
	stir();
}

static void begin_storm(void *phase)
{
	static const int most_per_mille[MISHAPS] = {
		[MISHAP_CRASH] = 30,  [MISHAP_HTTP] = 400,	 [MISHAP_INSERT] = 800,
		[MISHAP_SLURM] = 100, [MISHAP_SLOW_SLURM] = 200, [MISHAP_HALF_UPDATE] = 400,
		[MISHAP_RING] = 1000, [MISHAP_MISCHIEF] = 30,
	};
	int64_t length_ms = spread(SECONDS(10), HOURS(8));

	trace("a storm begins");
	tally("storms", 1);
	state.phase |= *(enum phase *)phase;
	state.ends_ms = NEVER;
	state.crashes_left = CRASHES_MOST;
	state.mischief_left = MISCHIEF_MOST;
	for (int mishap = 0; mishap < MISHAPS; mishap++)
		if (chance(35))
			state.per_mille[mishap] =
				(int)between(most_per_mille[mishap] / 8, most_per_mille[mishap]);
	end_storm_within(length_ms);
	for (int count = roll(MISCHIEF_MOST + 1); count > 0; count--)
		at(world.now_ms + (chance(40) ? 0 : spread(1, MIN(length_ms, MINUTES(10)))), strike,
		   NULL);
}

static void plan_storm(int64_t time_ms, enum phase phase)
{
	if (!chance(state.storm_percent))
		return;
	state.phases[state.storms] = phase;
	at(time_ms - spread(1, SECONDS(4)), begin_storm, &state.phases[state.storms++]);
}

void faults_plan(int64_t asked_ms, int64_t start_ms, int64_t closing_ms)
{
	plan_storm(asked_ms + (chance(80) ? 0 : spread(MINUTES(1), DAYS(2))), WHILE_BUYING);
	plan_storm(start_ms, WHILE_STARTING);
	plan_storm(start_ms + spread(MINUTES(2), HOURS(20)), WHILE_RUNNING);
	if (chance(50))
		plan_storm(closing_ms - (chance(70) ? 0 : spread(1, MINUTES(20))), WHILE_ENDING);
}

static bool befalls(enum mishap mishap, const char *name)
{
	if (!state.per_mille[mishap] || roll(1000) >= state.per_mille[mishap])
		return false;
	if (name) {
		trace("%s", name);
		tally(name, 1);
	}
	return true;
}

bool faults_crash(enum point point)
{
	bool is_commit = point == POINT_BEFORE_COMMIT || point == POINT_AFTER_COMMIT;

	if (state.mischief_left && befalls(MISHAP_MISCHIEF, NULL)) {
		state.mischief_left--;
		at(world.now_ms, strike, NULL);
	}
	/* Commits are few among the calls, and matter most. */
	for (int tries = is_commit ? 4 : 1; tries > 0 && state.crashes_left; tries--)
		if (befalls(MISHAP_CRASH, NULL))
			return state.crashes_left--;
	return false;
}

static void delay_call(void)
{
	int64_t delay_ms = spread(100, MINUTES(8));

	google_fault("delay-call %ldms", delay_ms);
	state.arrival_ms = MAX(state.arrival_ms, world.now_ms + delay_ms);
}

int64_t faults_last_arrival_ms(void)
{
	return state.arrival_ms;
}

bool faults_let_http(const struct emulator_request *request)
{
	static const struct {
		const char *name, *line;
	} mishaps[] = {
		{ "fault: call is rate-limited with 403", "rate-limit" },
		{ "fault: call is rate-limited with 429", "too-many-requests" },
		{ "fault: call gets 503 without effect", "error-before" },
		{ "fault: call gets 500 after its effect", "error-after" },
		{ "fault: call's reply is lost", "lose-reply" },
		{ "fault: call hangs", "hang" },
		{ "fault: call's reply is truncated", "truncated" },
		{ "fault: call's reply is malformed", "malformed" },
		{ "fault: call's token has expired", "expire-tokens" },
		{ "fault: call cannot connect", NULL },
	};
	bool is_insert = request->body && strstr(request->target, "/futureReservations?");

	if (!request->authorization ||
	    !((is_insert && befalls(MISHAP_INSERT, NULL)) || befalls(MISHAP_HTTP, NULL)))
		return true;
	if (!same(request->method, "GET") && chance(is_insert ? 30 : 10)) {
		tally("fault: call arrives minutes late", 1);
		delay_call();
		return true;
	}

	int choice = roll(COUNT_OF(mishaps));

	tally(mishaps[choice].name, 1);
	if (mishaps[choice].line)
		google_fault("%s", mishaps[choice].line);
	return mishaps[choice].line;
}

bool faults_let_slurm(void)
{
	return !befalls(MISHAP_SLURM, "fault: Slurm call or its reply is lost");
}

int64_t faults_slurm_delay_ms(void)
{
	return befalls(MISHAP_SLOW_SLURM, "fault: Slurm call is slow") ? spread(50, SECONDS(4)) : 0;
}

bool faults_let_whole_update(void)
{
	return !befalls(MISHAP_HALF_UPDATE, "fault: job update is half applied");
}

bool faults_let_ring(void)
{
	return !befalls(MISHAP_RING, "fault: doorbell is lost");
}
