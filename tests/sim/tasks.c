// SPDX-License-Identifier: GPL-3.0-or-later
/* task.h for the simulator: a task is a coroutine, and the seed says whose turn it is. */
#undef _FORTIFY_SOURCE /* whose longjmp() refuses another stack */
#include <setjmp.h>
#include <sys/mman.h>
#include <ucontext.h>

#include "promises.h"

#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/common_interface_defs.h>
#else
#define __sanitizer_start_switch_fiber(fake_stack, bottom, size) (void)(fake_stack)
#define __sanitizer_finish_switch_fiber(fake_stack, bottom, size) (void)(fake_stack)
#endif

#define STACK_SIZE (1 << 20)
#define GUARD_SIZE (1 << 16)
#define TASKS_MOST 256
#define DRAIN_STEPS_MOST 100000

enum task_state {
	TASK_FREE,
	TASK_READY,
	TASK_CALLING,  /* until a true time */
	TASK_WAITING,  /* until a time on clock_ms(), or news */
	TASK_SLEEPING, /* likewise, but deaf to news */
};

struct fiber {
	jmp_buf place;
	ucontext_t *entry; /* until it has first run */
	const void *stack;
	size_t size;
	void *fake_stack;
};

static struct task {
	enum task_state state;
	int64_t since_ms, until_ms;
	void (*run)(void *argument);
	void *argument;
	struct fiber *fiber; /* which serves one task after another */
} tasks[TASKS_MOST], *current;

static struct fiber scheduler;
static int task_count; /* up to the last that is not free */

/* swapcontext() would make a system call each time. */
static void switch_fiber(struct fiber *from, struct fiber *to)
{
	__sanitizer_start_switch_fiber(&from->fake_stack, to->stack, to->size);
	if (!_setjmp(from->place)) {
		if (to->entry)
			setcontext(to->entry);
		_longjmp(to->place, 1);
	}
	__sanitizer_finish_switch_fiber(from->fake_stack, NULL, NULL);
}

static void yield(enum task_state state, int64_t until_ms)
{
	current->state = state;
	current->since_ms = clock_ms();
	current->until_ms = until_ms;
	switch_fiber(current->fiber, &scheduler);
}

static void serve(void)
{
	__sanitizer_finish_switch_fiber(NULL, &scheduler.stack, &scheduler.size);
	g_free(g_steal_pointer(&current->fiber->entry));
	for (;;) {
		current->run(current->argument);
		yield(TASK_FREE, NEVER);
	}
}

static struct fiber *fiber_create(void)
{
	struct fiber *fiber = g_new0(struct fiber, 1);
	void *stack = mmap(NULL, STACK_SIZE, PROT_READ | PROT_WRITE,
			   MAP_PRIVATE | MAP_ANONYMOUS | MAP_STACK, -1, 0);

	if (stack == MAP_FAILED || mprotect(stack, GUARD_SIZE, PROT_NONE) != 0)
		g_error("no memory for a stack");
	fiber->entry = g_new(ucontext_t, 1);
	getcontext(fiber->entry);
	fiber->stack = fiber->entry->uc_stack.ss_sp = stack;
	fiber->size = fiber->entry->uc_stack.ss_size = STACK_SIZE;
	makecontext(fiber->entry, serve, 0);
	return fiber;
}

void task_start(void (*run)(void *argument), void *argument)
{
	struct task *task = tasks;

	while (task->state != TASK_FREE)
		require(++task < tasks + TASKS_MOST, CONVERGENCE, "the daemon's tasks pile up");
	*task = (struct task){ TASK_READY, 0, 0, run, argument, task->fiber ?: fiber_create() };
	task_count = MAX(task_count, task - tasks + 1);
}

void task_release_turn(void)
{
}

void task_take_turn(void)
{
	yield(TASK_READY, NEVER);
}

void task_block(int64_t until_ms)
{
	yield(TASK_CALLING, until_ms);
}

void task_wait(int64_t until_ms)
{
	yield(TASK_WAITING, MIN(until_ms, NEVER));
}

void task_sleep(int64_t length_ms)
{
	yield(TASK_SLEEPING, clock_ms() + length_ms);
}

void task_notify(void)
{
	FOR_EACH(task, tasks, task_count)
		if (task->state == TASK_WAITING ||
		    (task->state == TASK_SLEEPING && clock_ms() < task->since_ms))
			task->state = TASK_READY;
}

bool tasks_step(void)
{
	struct task *ready[TASKS_MOST];
	int count = 0;

	FOR_EACH(task, tasks, task_count)
		if (task->state == TASK_READY)
			ready[count++] = task;
	if (!count)
		return false;
	current = ready[roll(count)];
	switch_fiber(&scheduler, current->fiber);
	while (task_count && tasks[task_count - 1].state == TASK_FREE)
		task_count--;
	return true;
}

int64_t tasks_next_return(void)
{
	int64_t next_ms = NEVER;

	FOR_EACH(task, tasks, task_count)
		if (task->state == TASK_CALLING)
			next_ms = MIN(next_ms, task->until_ms);
	return next_ms;
}

static bool has_timer(const struct task *task)
{
	return task->state == TASK_WAITING || task->state == TASK_SLEEPING;
}

int64_t tasks_next_timer(void)
{
	int64_t next_ms = NEVER;

	FOR_EACH(task, tasks, task_count)
		if (has_timer(task))
			next_ms = MIN(next_ms, task->until_ms - world.skew_ms);
	return next_ms;
}

void tasks_wake(bool timers_too)
{
	FOR_EACH(task, tasks, task_count)
		if (task->state == TASK_CALLING
			    ? task->until_ms <= world.now_ms
			    : timers_too && has_timer(task) && task->until_ms <= clock_ms())
			task->state = TASK_READY;
}

void tasks_drain(void)
{
	for (int steps = 0; task_count; steps++) {
		require(steps < DRAIN_STEPS_MOST, CONVERGENCE, "a task of the daemon never ends");
		FOR_EACH(task, tasks, task_count)
			if (task->state != TASK_FREE)
				task->state = TASK_READY;
		tasks_step();
	}
}
