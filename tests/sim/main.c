// SPDX-License-Identifier: GPL-3.0-or-later
/* Runs seeds, or one crash after another, in worker processes, so that a failure ends only one. */
#include <ftw.h>
#include <malloc.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#include "faults.h"
#include "promises.h"
#include "users.h"

#define WORKERS_MOST 64
#define TALLIES_MOST 128
#define RUN_CPU_SECONDS 120 /* for a loop that never passes the turn */

static struct {
	gint64 first, count;
	int workers, failures_most, cycle, every;
	gboolean crashes, trace, tallies;
} options = { .first = 1, .workers = 1, .failures_most = 10, .cycle = -1, .every = 1 };

/* Between the workers and their parent. */
static struct shared {
	atomic_int_fast64_t next;
	int64_t running[WORKERS_MOST];
	int points;
	struct tally {
		_Atomic(const char *) name;
		atomic_int_fast64_t count;
	} tallies[TALLIES_MOST];
} * shared;

static char *folder;
static int cycle = -1; /* that is being crashed; -1 while seeds are run */
static int64_t running;

void tally(const char *name, int64_t count)
{
	FOR_EACH(entry, shared->tallies, TALLIES_MOST) {
		const char *found = NULL;

		if (atomic_compare_exchange_strong(&entry->name, &found, name) ||
		    same(found, name)) {
			entry->count += count;
			return;
		}
	}
	g_error("too many tallies");
}

static struct word replay_options(int64_t run)
{
	return cycle < 0 ? word("--first=%ld", run) : word("--cycle=%d --first=%ld", cycle, run);
}

void broken(const char *promise, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	g_autofree char *text = g_strdup_vprintf(format, arguments);
	va_end(arguments);

	printf("%s: %s: %s\n", replay_options(running).s, promise, text);
	fflush(stdout);
	_exit(EXIT_FAILURE);
}

/* A seed, or a life cycle with its crash at that point; point 0 is none. */
static void run_one(int64_t run)
{
	setitimer(ITIMER_VIRTUAL, &(struct itimerval){ .it_value.tv_sec = RUN_CPU_SECONDS }, NULL);
	world_begin(cycle < 0 ? run : cycle);
	trace("%s", replay_options(run).s);
	promises_begin();
	faults_begin();
	site_choose(cycle >= 0);
	slurm_begin();
	google_begin();
	site_set_up_google(cycle >= 0);
	disk_begin();
	process_begin();
	if (cycle < 0) {
		users_plan();
	} else {
		process.fatal_point = (int)run;
		users_plan_life_cycle(cycle);
	}
	world_run();
	promises_check_end();
	if (cycle >= 0)
		users_check_life_cycle();
	if (!run)
		shared->points = process.points;
	process_end();
	google_end();
	world_end();
}

static pid_t start_worker(int index, int64_t last)
{
	fflush(stdout);

	pid_t pid = fork();

	if (pid < 0)
		g_error("cannot fork");
	if (pid)
		return pid;
	site_prepare(folder);
	disk_prepare();
	while ((running = atomic_fetch_add(&shared->next, options.every)) <= last)
		run_one(shared->running[index] = running);
	exit(EXIT_SUCCESS);
}

/* Returns the number that failed. */
static int run_all(int64_t first, int64_t last)
{
	pid_t workers[WORKERS_MOST];
	int failures = 0, status;

	shared->next = first;
	for (int i = 0; i < options.workers; i++)
		workers[i] = start_worker(i, last);
	for (pid_t pid; (pid = wait(&status)) > 0;)
		for (int i = 0; i < options.workers && status; i++) {
			if (workers[i] != pid)
				continue;
			if (WIFSIGNALED(status))
				printf("%s: %s\n", replay_options(shared->running[i]).s,
				       strsignal(WTERMSIG(status)));
			if (++failures >= options.failures_most)
				shared->next = last + 1;
			else if (shared->next <= last)
				workers[i] = start_worker(i, last);
		}
	return failures;
}

static int run_seeds(void)
{
	int64_t count = options.count ? options.count : 1;
	int failures = run_all(options.first, options.first + count - 1);

	printf("%ld seeds from %ld: %d failed%s\n", count, options.first, failures,
	       failures >= options.failures_most ? ", and the rest were not run" : "");
	return failures;
}

static int run_crashes(void)
{
	int failures = 0;

	for (cycle = 0; cycle < LIFE_CYCLES; cycle++) {
		int failed = run_all(0, 0) ?: run_all(1, shared->points);

		printf("%s: crashes at %d of %d points: %d failed\n", life_cycle_name(cycle),
		       (shared->points + options.every - 1) / options.every, shared->points,
		       failed);
		failures += failed;
	}
	return failures;
}

static int compare_tallies(const void *a, const void *b)
{
	return strcmp(((const struct tally *)a)->name, ((const struct tally *)b)->name);
}

static void print_tallies(void)
{
	int count = 0;

	while (count < TALLIES_MOST && shared->tallies[count].name)
		count++;
	qsort(shared->tallies, count, sizeof(struct tally), compare_tallies);
	FOR_EACH(entry, shared->tallies, count)
		printf("%12ld %s\n", (int64_t)entry->count, entry->name);
}

static bool parse_options(int argc, char **argv)
{
	const GOptionEntry entries[] = {
		{ "first", 0, 0, G_OPTION_ARG_INT64, &options.first,
		  "The first seed (1), or with --cycle the point of the crash", "N" },
		{ "seeds", 0, 0, G_OPTION_ARG_INT64, &options.count, "How many seeds to run (1)",
		  "N" },
		{ "crashes", 0, 0, G_OPTION_ARG_NONE, &options.crashes,
		  "Crash at each point of each life cycle, one after another", NULL },
		{ "every", 0, 0, G_OPTION_ARG_INT, &options.every,
		  "With --crashes: only at every Nth point", "N" },
		{ "cycle", 0, 0, G_OPTION_ARG_INT, &options.cycle, "Run this one life cycle", "N" },
		{ "jobs", 'j', 0, G_OPTION_ARG_INT, &options.workers, "Worker processes (1)", "N" },
		{ "failures", 0, 0, G_OPTION_ARG_INT, &options.failures_most,
		  "Stop after this many failures (10)", "N" },
		{ "trace", 0, 0, G_OPTION_ARG_NONE, &options.trace, "Print all that happens",
		  NULL },
		{ "tallies", 0, 0, G_OPTION_ARG_NONE, &options.tallies,
		  "Print how often each fault and outcome came", NULL },
		{ 0 },
	};
	g_autoptr(GOptionContext) context = g_option_context_new(NULL);

	g_option_context_set_summary(context,
				     "Simulates slurmcald under faults; see doc/promises.md.");
	g_option_context_add_main_entries(context, entries, NULL);
	return g_option_context_parse(context, &argc, &argv, NULL) && argc == 1 &&
	       options.first >= 0 && options.count >= 0 && options.cycle < LIFE_CYCLES &&
	       options.workers > 0 && options.workers <= WORKERS_MOST &&
	       options.failures_most > 0 &&
	       (options.crashes ? options.every > 0 : options.every == 1);
}

static int remove_file(const char *path, const struct stat *file, int type, struct FTW *place)
{
	(void)file, (void)type, (void)place;
	return remove(path);
}

int main(int argc, char **argv)
{
	if (!parse_options(argc, argv)) {
		fprintf(stderr, "simulate: bad options; see --help\n");
		return 2;
	}
	mallopt(M_MMAP_THRESHOLD, 1 << 24);
	mallopt(M_TRIM_THRESHOLD, 1 << 28);
	setenv("TZ", "UTC", true);
	shared = mmap(NULL, sizeof(*shared), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1,
		      0);
	/* On a disk, the store's commits would take most of the time. */
	folder = g_mkdtemp(g_build_filename(access("/dev/shm", W_OK) ? "/tmp" : "/dev/shm",
					    "simulate-XXXXXX", NULL));
	if (shared == MAP_FAILED || !folder)
		g_error("no room to work in");
	world.is_traced = options.trace;
	cycle = options.cycle;

	int failures = options.crashes ? run_crashes() : run_seeds();

	if (options.tallies)
		print_tallies();
	nftw(folder, remove_file, 8, FTW_DEPTH | FTW_PHYS);
	return failures ? EXIT_FAILURE : EXIT_SUCCESS;
}
