// SPDX-License-Identifier: GPL-3.0-or-later
/* task.h for the real daemon: a task is a thread, and the turn is one lock. */
#include "core/task.h"

#include <errno.h>
#include <glib.h>
#include <stdio.h>
#include <sys/random.h>

#include "core/text.h"

#define TICK_US (250 * G_TIME_SPAN_MILLISECOND)
#define JUMP_US (50 * G_TIME_SPAN_MILLISECOND)
#define WAIT_LONGEST_MS 60000

static GMutex turn;
static GCond news;

struct task {
	void (*run)(void *argument);
	void *argument;
};

static void run_task(void *data, void *unused)
{
	g_autofree struct task *task = data;

	(void)unused;
	task_take_turn();
	task->run(task->argument);
	task_release_turn();
}

/* Tasks wait on the steady clock for a time on the wall clock, so a jump must wake them. */
static void *watch_clock(void *unused)
{
	for (int64_t known_us = 0;; g_usleep(TICK_US)) {
		int64_t offset_us = g_get_real_time() - g_get_monotonic_time();

		if (ABS(offset_us - known_us) < JUMP_US)
			continue;
		known_us = offset_us;
		task_take_turn();
		task_notify();
		task_release_turn();
	}
	return unused;
}

static void *create_pool(void *unused)
{
	g_thread_unref(g_thread_new("clock", watch_clock, unused));
	g_thread_pool_set_max_unused_threads(8);
	return g_thread_pool_new(run_task, NULL, -1, FALSE, NULL);
}

void task_start(void (*run)(void *argument), void *argument)
{
	static GOnce pool = G_ONCE_INIT;
	struct task *task = g_new(struct task, 1);

	*task = (struct task){ run, argument };
	g_thread_pool_push(g_once(&pool, create_pool, NULL), task, NULL);
}

void task_release_turn(void)
{
	int error = errno;

	g_mutex_unlock(&turn);
	errno = error;
}

void task_take_turn(void)
{
	int error = errno;

	g_mutex_lock(&turn);
	errno = error;
}

void task_wait(int64_t until_ms)
{
	int64_t left_ms = until_ms - clock_ms();

	g_cond_wait_until(&news, &turn,
			  g_get_monotonic_time() +
				  CLAMP(left_ms, 0, WAIT_LONGEST_MS) * G_TIME_SPAN_MILLISECOND);
}

void task_notify(void)
{
	g_cond_broadcast(&news);
}

void task_sleep(int64_t length_ms)
{
	int64_t start_ms = clock_ms();

	for (int64_t now_ms = start_ms; now_ms >= start_ms && now_ms < start_ms + length_ms;
	     now_ms = clock_ms())
		task_wait(start_ms + length_ms);
}

int64_t clock_ms(void)
{
	return g_get_real_time() / G_TIME_SPAN_MILLISECOND;
}

uint64_t random_id(void)
{
	uint64_t id = 0;

	while (!id)
		if (getrandom(&id, sizeof(id), 0) < 0 && errno != EINTR)
			g_error("getrandom: %s", g_strerror(errno));
	return id;
}

void log_line(int priority, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	g_autofree char *line = g_strdup_vprintf(format, arguments);
	va_end(arguments);

	make_printable(line);
	/* The journal takes the priority from this prefix. */
	fprintf(stderr, "<%d>%s\n", priority, line);
}
