// SPDX-License-Identifier: GPL-3.0-or-later
/* Usage: hook PLUGIN UID SNAPSHOT. Times job_submit() as slurmctld calls it, for b100's owner. */
#include <dlfcn.h>
#include <err.h>
#include <fcntl.h>
#include <limits.h>
#include <slurm/slurm.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/sendfile.h>
#include <time.h>
#include <unistd.h>

#define CALLS_MOST 1001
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
	{ "a job that joins by name", NULL, "cal-b100", 0, { NULL }, "Joins" },
	{ "a job that joins without a name", "h4d", NULL, 21, { NULL }, "Joins" },
	{ "a quote", "h4d", NULL, 55, { OPTION "name=new" }, "To buy it" },
	{ "a purchase", "h4d", NULL, 55, { OPTION "name=new", OPTION "max_cost=1k" }, "Once it" },
};

/* After a pause the caches are cold, and the ring has a sleeping daemon to wake. */
static const struct pace {
	int calls;
	useconds_t pause_us;
	bool republishes;
} paces[] = {
	{ CALLS_MOST, 0, false },
	{ CALLS_MOST, 1000, false },
	{ 7, 1000000, false },
	{ 101, 1000, true },
};

static const char *snapshot;

/* As the daemon does whenever a booking changes. */
static void republish(void)
{
	char next[PATH_MAX];

	snprintf(next, sizeof(next), "%s.copy", snapshot);

	int from = open(snapshot, O_RDONLY), to = creat(next, 0600);

	if (sendfile(to, from, NULL, INT_MAX) <= 0 || close(from) || close(to) ||
	    rename(next, snapshot))
		err(EXIT_FAILURE, "%s", snapshot);
}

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
	job.user_id = uid;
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

static double median(const struct trial *trial, uint32_t uid, const struct pace *pace)
{
	double times[CALLS_MOST];

	for (int call = 0; call < pace->calls; call++) {
		if (pace->republishes)
			republish();
		if (pace->pause_us)
			usleep(pace->pause_us);
		times[call] = time_call(trial, uid);
	}
	qsort(times, pace->calls, sizeof(*times), compare);
	return times[pace->calls / 2];
}

int main(int count, char **arguments)
{
	void *plugin = count == 4 ? dlopen(arguments[1], RTLD_NOW) : NULL;
	int (*init)(void) = plugin ? dlsym(plugin, "init") : NULL;

	if (!init || init() || !(hook = dlsym(plugin, "job_submit")))
		return 2;

	uint32_t uid = strtoul(arguments[2], NULL, 10);

	snapshot = arguments[3];
	for (size_t i = 0; i < sizeof(trials) / sizeof(*trials); i++) {
		printf("%s\t", trials[i].label);
		for (size_t k = 0; k < sizeof(paces) / sizeof(*paces); k++)
			printf("%s%.1f", k ? "; " : "", median(&trials[i], uid, &paces[k]));
		putchar('\n');
	}
	return 0;
}
