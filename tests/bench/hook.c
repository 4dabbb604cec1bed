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
	{ "a quote", "h4d", NULL, 55, { NULL }, "To buy it" },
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
	job.spank_job_env_size = trial->options[0] ? 2 : 0;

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

int main(int count, char **arguments)
{
	void *plugin = count == 3 ? dlopen(arguments[1], RTLD_NOW) : NULL;
	int (*init)(void) = plugin ? dlsym(plugin, "init") : NULL;
	double times[CALLS];

	if (!init || init() || !(hook = dlsym(plugin, "job_submit")))
		return 2;
	for (size_t i = 0; i < sizeof(trials) / sizeof(*trials); i++) {
		for (int call = 0; call < CALLS; call++) {
			/* With the daemon's queue full, a ring would fail early and cost less. */
			usleep(1000);
			times[call] = time_call(&trials[i], strtoul(arguments[2], NULL, 10));
		}
		qsort(times, CALLS, sizeof(*times), compare);
		printf("%s\tmedian %.1f us, 90th percentile %.1f us\n", trials[i].label,
		       times[CALLS / 2], times[CALLS * 9 / 10]);
	}
	return 0;
}
