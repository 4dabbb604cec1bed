// SPDX-License-Identifier: GPL-3.0-or-later
/*
 * Preloaded beside libfaketime, which holds a lock while it tells the time and does nothing about
 * fork(). A task that slurmstepd forks just then would hang at its first look at the clock. So we
 * learn which lock that is, by watching one call, and hold it across each fork.
 */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include <dlfcn.h>
#include <pthread.h>
#include <stdbool.h>
#include <time.h>

/* Volatile, since the compiler takes it that time() cannot come back into this file. */
static pthread_mutex_t *volatile clock_lock;
static volatile bool is_watching;

int pthread_mutex_lock(pthread_mutex_t *mutex)
{
	static int (*lock)(pthread_mutex_t *);

	if (!lock)
		lock = (int (*)(pthread_mutex_t *))dlsym(RTLD_NEXT, "pthread_mutex_lock");
	if (is_watching)
		clock_lock = mutex;
	return lock(mutex);
}

static void take(void)
{
	pthread_mutex_lock(clock_lock);
}

static void give(void)
{
	pthread_mutex_unlock(clock_lock);
}

__attribute__((constructor)) static void learn(void)
{
	time(NULL); /* The first call takes other locks too. */
	is_watching = true;
	time(NULL);
	is_watching = false;
	if (clock_lock)
		pthread_atfork(take, give, give);
}
