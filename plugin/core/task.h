// SPDX-License-Identifier: GPL-3.0-or-later
/*
 * The daemon's concurrency, clock and chance, which the simulator replaces at link time.
 *
 * Tasks take turns: one runs at a time, so shared data needs no other lock. The turn passes only
 * inside BLOCKING() and task_wait(), which is to say in any call to Slurm, Google or munge, and
 * in a search of the store. Across such a call, hold a reference or a copy, and expect other things
 * to have changed.
 */
#pragma once

#include <stdint.h>
#include <time.h>

/* May be called without the turn. */
void task_start(void (*run)(void *argument), void *argument);

void task_release_turn(void);
void task_take_turn(void);

/* Evaluates an expression that may block and that touches no shared data. errno survives. */
#define BLOCKING(expression) \
	({ \
		task_release_turn(); \
		__typeof__(expression) result_ = (expression); \
		task_take_turn(); \
		result_; \
	})

/* Returns by that time on clock_ms(), and sooner after a task_notify() or for no reason. */
void task_wait(int64_t until_ms);
void task_notify(void);

/* Lets at least that much time pass on clock_ms(), unless the clock is set back. */
void task_sleep(int64_t length_ms);

int64_t clock_ms(void);	  /* the wall clock */
uint64_t random_id(void); /* never 0 */

static inline time_t clock_now(void)
{
	return clock_ms() / 1000;
}

/* One line on standard error, made printable. The priority is one of syslog's. */
void log_line(int priority, const char *format, ...) __attribute__((format(printf, 2, 3)));
