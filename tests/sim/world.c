// SPDX-License-Identifier: GPL-3.0-or-later
/*
 * The clock goes from each event straight to the next. A daemon with open windows polls for days
 * on end, so while nothing changes its timers are held back for ever longer, as if it were paused.
 * Calls under way, Slurm, Google and people always keep their true times.
 */
#include <stdio.h>

#include "faults.h"
#include "google.h"
#include "process.h"
#include "promises.h"
#include "slurm.h"

#define TRUE_AFTER_CHANGE_MS 600
#define TRUE_AFTER_PAUSE_MS 100
/* Longer than any timer of the daemon's, so whatever it would do has been done. */
#define REST_MS MINUTES(35)
#define CALLS_MOST 2500 /* in ten seconds */
#define STEPS_MOST 2000000

struct world world;

struct entry {
	int64_t time_ms;
	void (*act)(void *subject);
	void *subject;
};

static struct {
	uint64_t random;
	GArray *agenda; /* the next is last */
	GStringChunk *strings;
	int64_t stirred_ms, true_until_ms, paused_until_ms;
	int64_t counted_ms;
	int calls; /* since then */
	bool has_rested;
} state;

/* SplitMix64 */
static uint64_t draw(void)
{
	uint64_t bits = state.random += 0x9e3779b97f4a7c15;

	bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9;
	bits = (bits ^ bits >> 27) * 0x94d049bb133111eb;
	return bits ^ bits >> 31;
}

int64_t between(int64_t least, int64_t most)
{
	return least + (int64_t)(draw() % (uint64_t)(most - least + 1));
}

int roll(int sides)
{
	return (int)between(0, sides - 1);
}

bool chance(int percent)
{
	return roll(100) < percent;
}

int64_t spread(int64_t least, int64_t most)
{
	int64_t top = (int64_t)1 << between(g_bit_storage(least), g_bit_storage(most));

	return between(MAX(top / 2, least), MIN(top, most));
}

uint64_t random_id(void)
{
	return draw() | 1;
}

int64_t clock_ms(void)
{
	return world.now_ms + world.skew_ms;
}

const char *keep(const char *string)
{
	return g_string_chunk_insert(state.strings, string);
}

void trace_line(const char *format, ...)
{
	va_list arguments;

	printf("%.19s.%03d ", time_rfc3339(world.now_ms / 1000).s, (int)(world.now_ms % 1000));
	va_start(arguments, format);
	vprintf(format, arguments);
	va_end(arguments);
	putchar('\n');
}

void at(int64_t time_ms, void (*act)(void *subject), void *subject)
{
	struct entry entry = { MAX(time_ms, world.now_ms), act, subject };
	unsigned place = state.agenda->len;

	while (place &&
	       g_array_index(state.agenda, struct entry, place - 1).time_ms <= entry.time_ms)
		place--;
	g_array_insert_val(state.agenda, place, entry);
}

static int64_t agenda_next_ms(void)
{
	return state.agenda->len
		       ? g_array_index(state.agenda, struct entry, state.agenda->len - 1).time_ms
		       : NEVER;
}

static void agenda_step(void)
{
	struct entry entry = g_array_index(state.agenda, struct entry, state.agenda->len - 1);

	g_array_set_size(state.agenda, state.agenda->len - 1);
	entry.act(entry.subject);
}

void stir(void)
{
	/* Its polls would have come at any moment of their period. */
	if (state.paused_until_ms > world.now_ms)
		state.paused_until_ms = MIN(state.paused_until_ms, world.now_ms + spread(1, 2000));
	state.stirred_ms = world.now_ms;
	state.true_until_ms = MAX(world.now_ms, state.paused_until_ms) + TRUE_AFTER_CHANGE_MS;
	state.has_rested = false;
}

static void stir_now(void *unused)
{
	(void)unused;
	stir();
}

void stir_at(int64_t time_ms)
{
	at(time_ms, stir_now, NULL);
}

void count_call(void)
{
	if (world.now_ms > state.counted_ms + SECONDS(10)) {
		state.counted_ms = world.now_ms;
		state.calls = 0;
	}
	require(++state.calls < CALLS_MOST, PROMISE_UNNOTICED, "the daemon calls without a pause");
}

static void pause_daemon(int64_t due_ms)
{
	int64_t quiet_ms = world.now_ms - state.stirred_ms;
	int64_t pause_ms = world.pace * quiet_ms;

	if (quiet_ms < REST_MS) {
		pause_ms = MIN(pause_ms, REST_MS - quiet_ms);
	} else if (faults_are_over() && tasks_next_return() == NEVER) {
		promises_check_rest();
		state.has_rested = true;
		world.clock_was_wild = false;
	}
	state.paused_until_ms = MAX(due_ms, world.now_ms + pause_ms);
	state.true_until_ms = state.paused_until_ms + TRUE_AFTER_PAUSE_MS;
}

/* When the daemon's next timer fires. */
static int64_t next_timer_ms(void)
{
	int64_t due_ms = tasks_next_timer();

	if (due_ms > state.true_until_ms && due_ms < NEVER &&
	    world.now_ms >= state.paused_until_ms &&
	    tasks_next_return() > world.now_ms + SECONDS(1))
		pause_daemon(due_ms);
	return MAX(due_ms, state.paused_until_ms);
}

static bool is_done(void)
{
	return state.has_rested && !state.agenda->len;
}

static void pass_time(void)
{
	int64_t timer_ms = next_timer_ms(), return_ms = tasks_next_return();
	int64_t google_ms = google_next_ms(), slurm_ms = slurm_next_ms();
	int64_t next_ms = MIN(MIN(timer_ms, return_ms), MIN(google_ms, slurm_ms));

	if (is_done())
		return;
	world.now_ms = MAX(world.now_ms, MIN(next_ms, agenda_next_ms()));
	if (google_ms <= world.now_ms)
		google_advance();
	else if (slurm_ms <= world.now_ms)
		slurm_advance();
	else if (agenda_next_ms() <= world.now_ms)
		agenda_step();
	else
		tasks_wake(timer_ms <= world.now_ms);
}

void world_run(void)
{
	int steps = 0;

	for (; !is_done(); steps++) {
		require(steps < STEPS_MOST, CONVERGENCE, "the daemon never comes to rest");
		if (!tasks_step())
			pass_time();
		process_reap();
		promises_check();
	}
	tally("steps", steps);
}

void world_begin(uint64_t seed)
{
	state = (__typeof__(state)){ .random = seed,
				     .agenda = g_array_new(false, false, sizeof(struct entry)),
				     .strings = g_string_chunk_new(16384) };
	state.random = draw();
	/* Most seeds have windows on both sides of the month's end. */
	world = (struct world){ .now_ms = SECONDS(MONTH_END) - between(DAYS(3), DAYS(9)),
				.pace = 60,
				.is_traced = world.is_traced };
	stir();
}

void world_end(void)
{
	g_array_unref(state.agenda);
	g_string_chunk_free(state.strings);
}
