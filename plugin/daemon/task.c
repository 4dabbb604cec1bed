// SPDX-License-Identifier: GPL-3.0-or-later
/* task.h for the real daemon: a task is a thread, and the turn is one lock. */
#include "core/task.h"

#include <errno.h>
#include <glib.h>
#include <stdio.h>
#include <sys/random.h>

#include "core/text.h"

/* The wall clock may jump while we sleep on the steady one, so no sleep is longer than this. */
#define TICK_MS 250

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

static void *create_pool(void *unused)
{
	(void)unused;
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
				  CLAMP(left_ms, 0, TICK_MS) * G_TIME_SPAN_MILLISECOND);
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
