// SPDX-License-Identifier: GPL-3.0-or-later
/* Usage: hook PLUGIN UID. Times job_submit() as slurmctld calls it, for a user who owns b1000. */
#include <dlfcn.h>
#include <slurm/slurm.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#define CALLS 1001
#define PAUSE_US 1000
#define OPTION "SPANK__SLURM_SPANK_OPTION_calendar_calendar_"
#define DAY 86400L

char *slurm_xstrdup(const char *string);
void slurm_xfree(void **pointer);

static int (*hook)(job_desc_msg_t *job, uint32_t uid, char **message);

static const struct trial {
	const char *label, *partition, *reservation;
	int days; /* until it begins */
	char *options[2];
	const char *answer; /* a part of it, which shows that the intended path was timed */
} trials[] = {
	{ "an ordinary job", "cpu", NULL, 0, { NULL }, "" },
	{ "a job that joins by name", NULL, "cal-b1000", 0, { NULL }, "Joins" },
	{ "a job that joins without a name", "h4d", NULL, 11, { NULL }, "Joins" },
	{ "a quote", "h4d", NULL, 55, { OPTION "name=new" }, "To buy it" },
	{ "a purchase", "h4d", NULL, 55, { OPTION "name=new", OPTION "max_cost=1k" }, "Once it" },
};

static double microseconds(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return (double)now.tv_sec * 1e6 + (double)now.tv_nsec / 1e3;
}

static double time_call(const struct trial *trial, uint32_t uid)
{
	char script[] = "#!/bin/sh\n", *message = NULL;
	job_desc_msg_t job;

	slurm_init_job_desc_msg(&job);
	job.script = script;
	job.het_job_offset = NO_VAL;
	job.min_nodes = 1;
	job.time_limit = 30;
	job.begin_time = trial->days ? time(NULL) + trial->days * DAY - DAY / 2 : 0;
	job.partition = slurm_xstrdup(trial->partition);
	job.reservation = slurm_xstrdup(trial->reservation);
	job.spank_job_env = (char **)trial->options;
	job.spank_job_env_size = !!trial->options[0] + !!trial->options[1];

	double began = microseconds();

	hook(&job, uid, &message);

	double took = microseconds() - began;

	if (!strstr(message ? message : "", trial->answer)) {
		fprintf(stderr, "%s: %s\n", trial->label, message ? message : "no answer");
		exit(EXIT_FAILURE);
	}
	slurm_xfree((void **)&message);
	slurm_xfree((void **)&job.partition);
	slurm_xfree((void **)&job.reservation);
	slurm_xfree((void **)&job.admin_comment);
	return took;
}

static int compare(const void *a, const void *b)
{
	double first = *(const double *)a, second = *(const double *)b;

	return (first > second) - (first < second);
}

static double median(const struct trial *trial, uint32_t uid, useconds_t pause_us)
{
	double times[CALLS];

	for (int call = 0; call < CALLS; call++) {
		if (pause_us)
			usleep(pause_us);
		times[call] = time_call(trial, uid);
	}
	qsort(times, CALLS, sizeof(*times), compare);
	return times[CALLS / 2];
}

int main(int count, char **arguments)
{
	void *plugin = count == 3 ? dlopen(arguments[1], RTLD_NOW) : NULL;
	int (*init)(void) = plugin ? dlsym(plugin, "init") : NULL;

	if (!init || init() || !(hook = dlsym(plugin, "job_submit")))
		return 2;

	uint32_t uid = strtoul(arguments[2], NULL, 10);

	/* After a pause the caches are cold, and the ring has a sleeping daemon to wake. */
	for (size_t i = 0; i < sizeof(trials) / sizeof(*trials); i++) {
		double paused = median(&trials[i], uid, PAUSE_US);

		printf("%s\tmedians %.1f us in a burst, %.1f us after a pause\n", trials[i].label,
		       median(&trials[i], uid, 0), paused);
	}
	return 0;
}
