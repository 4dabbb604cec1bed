// SPDX-License-Identifier: GPL-3.0-or-later
/* One seed's world: its time, its chance, its agenda, and the daemon's tasks. */
#pragma once

#include <glib.h>
#include <stdbool.h>

#include "core/task.h"
#include "core/times.h"

#define SECONDS(n) ((int64_t)(n)*1000)
#define MINUTES(n) (SECONDS(n) * 60)
#define HOURS(n) (MINUTES(n) * 60)
#define DAYS(n) (HOURS(n) * 24)
#define NEVER (INT64_MAX / 4)

extern struct world {
	int64_t now_ms;	 /* Google's and the nodes' */
	int64_t skew_ms; /* what the controller's clock, and so clock_ms(), adds to that */
	int pace; /* after a quiet spell the daemon's timers are held back for that many more */
	bool clock_was_wild; /* since the daemon last came to rest */
	bool is_traced;
} world;

/* world.c */

void world_begin(uint64_t seed);
void world_run(void); /* until nothing is left on the agenda, and the daemon has come to rest */
void world_end(void);

/* In true time. What is due at one instant happens in the order of these calls. */
void at(int64_t time_ms, void (*act)(void *subject), void *subject);

/* Something has changed that the daemon may want to act on, so its timers run true for a while. */
void stir(void);
void stir_at(int64_t time_ms);

/* The daemon makes a call. One that makes too many in a short time fails the seed. */
void count_call(void);

int roll(int sides); /* from 0 */
bool chance(int percent);
int64_t between(int64_t least, int64_t most);
int64_t spread(int64_t least, int64_t most); /* each order of magnitude is as likely */
#define ONE_OF(type, ...) ((type[]){ __VA_ARGS__ }[roll(COUNT_OF(((type[]){ __VA_ARGS__ })))])

/* A copy that lasts as long as the seed. */
const char *keep(const char *string);

void trace_line(const char *format, ...) PRINTF(1, 2);
#define trace(...) (world.is_traced ? trace_line(__VA_ARGS__) : (void)0)

/* main.c */

/* Counts over all seeds. The name must be a constant. */
void tally(const char *name, int64_t count);

_Noreturn void broken(const char *promise, const char *format, ...) PRINTF(2, 3);
#define require(condition, ...) ((condition) ? (void)0 : broken(__VA_ARGS__))

/* tasks.c */

/* Gives the turn to one of the tasks that are ready. False if there is none. */
bool tasks_step(void);

/* Passes the turn until that true time, as a call does. */
void task_block(int64_t until_ms);

/* In true time: when the next call returns, and when the next wait ends. */
int64_t tasks_next_return(void);
int64_t tasks_next_timer(void);
void tasks_wake(bool timers_too);

/* Runs every task to its end, with no time passing. */
void tasks_drain(void);
