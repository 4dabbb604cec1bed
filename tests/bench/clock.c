// SPDX-License-Identifier: GPL-3.0-or-later
/*
 * Preloaded ahead of libfaketime, whose time() makes two system calls. slurmctld calls it for each
 * queued job in each pass, so that a long queue would time libfaketime and not Slurm.
 */
#include <dlfcn.h>
#include <stddef.h>
#include <time.h>

static time_t (*real_time)(time_t *), (*fake_time)(time_t *);

static void __attribute__((constructor)) find_clocks(void)
{
	fake_time = dlsym(RTLD_NEXT, "time");
	real_time = dlsym(dlopen("libc.so.6", RTLD_LAZY), "time");
}

time_t time(time_t *result)
{
	static __thread time_t asked, offset;

	if (!real_time)
		find_clocks();

	time_t now = real_time(NULL);

	if (now != asked) {
		offset = fake_time(NULL) - now;
		/* If the second has just changed, the offset may be one too large. */
		if (real_time(NULL) != now)
			return time(result);
		asked = now;
	}
	if (result)
		*result = now + offset;
	return now + offset;
}
