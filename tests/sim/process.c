// SPDX-License-Identifier: GPL-3.0-or-later
/*
 * A daemon that is killed is cut off from the store, Slurm and Google at that instant. Its tasks
 * then run to their ends unheard, so that its memory is freed and a leak can still be told.
 */
#include "process.h"

#include <malloc.h>
#include <string.h>

#include "daemon/commands.h"
#include "daemon/doctor.h"
#include "disk.h"
#include "faults.h"
#include "gce/probe.h"
#include "promises.h"
#include "slurm.h"

#define COMMAND_TRIES 8
#define CLOCK_SKEW_MOST 30

struct process process;

struct command {
	uid_t uid;
	int tries;
	char text[512];
};

static struct {
	struct daemon *daemon;
	bool is_dead;
	GPtrArray *commands;
} state;

bool process_is_up(void)
{
	return state.daemon && !state.is_dead;
}

int process_trackers(void)
{
	return (int)g_hash_table_size(state.daemon->trackers);
}

void log_line(int priority, const char *format, ...)
{
	va_list arguments;

	if (!world.is_traced || state.is_dead)
		return;
	va_start(arguments, format);
	g_autofree char *line = g_strdup_vprintf(format, arguments);
	va_end(arguments);

	g_auto(GStrv) parts = g_strsplit(line, site.config.state_dir, -1);
	g_autofree char *portable = g_strjoinv("STATE", parts);

	trace("slurmcald <%d>: %s", priority, portable);
}

void process_start(void *unused)
{
	struct text why;

	(void)unused;
	if (state.daemon || process.is_held_down)
		return;
	/* No daemon can know of an insert that is still on its way, and that its store has lost. */
	if (disk.fate != STORE_KEPT && world.now_ms <= faults_last_arrival_ms()) {
		at(faults_last_arrival_ms() + 1, process_start, NULL);
		return;
	}
	trace("slurmcald starts");
	disk_meet_fate();
	state.daemon = daemon_create(&site.config, &why);
	require(state.daemon, CONVERGENCE, "the daemon does not start: %s", why.s);
	disk_read(state.daemon->store);
	stir();
}

void process_kill(void)
{
	if (!process_is_up())
		return;
	trace("slurmcald is killed");
	state.is_dead = state.daemon->is_stopping = true;
}

static gboolean is_unsaved(void *id, void *tracker, void *unused)
{
	(void)id, (void)unused;
	return ((struct tracker *)tracker)->is_unsaved;
}

void process_reap(void)
{
	if (disk.has_amnesia && process_is_up() && state.daemon->reconciled_ms)
		disk.has_amnesia = g_hash_table_find(state.daemon->trackers, is_unsaved, NULL);
	if (!state.is_dead)
		return;
	tasks_drain();
	daemon_destroy(g_steal_pointer(&state.daemon));
	state.is_dead = false;
	at(world.now_ms + spread(100, SECONDS(5)), process_start, NULL);
}

bool process_reaches(enum point point)
{
	static const char *const names[POINTS] = {
		"crash: before a commit",	  "crash: after a commit",
		"crash: before a call to Google", "crash: after a call to Google",
		"crash: before a call to Slurm",  "crash: after a call to Slurm",
	};

	if (process_is_up() && (++process.points == process.fatal_point || faults_crash(point))) {
		tally(names[point], 1);
		process_kill();
	}
	return process_is_up();
}

/* Memory that the daemon hands back, the next seed would have to fetch again. */
__typeof__(malloc_trim) __wrap_malloc_trim;

int __wrap_malloc_trim(size_t pad)
{
	(void)pad;
	return 0;
}

void process_begin(void)
{
	process = (struct process){ 0 };
	state = (__typeof__(state)){ .commands = g_ptr_array_new_with_free_func(g_free) };
	process_start(NULL);
}

void process_end(void)
{
	process_kill();
	process_reap();
	g_ptr_array_unref(state.commands);
}

/* Ways in */

void process_ring(uid_t uid)
{
	if (process_is_up())
		daemon_ring(state.daemon, uid);
}

bool process_back_up(void)
{
	if (process_is_up() && !disk.is_full)
		disk_back_up(state.daemon->store);
	return process_is_up() && !disk.is_full;
}

bool process_reload(void)
{
	struct text why;

	if (process_is_up())
		require(daemon_reconfigure(state.daemon, &site.config, &why), CONVERGENCE,
			"the daemon refuses its own configuration: %s", why.s);
	return process_is_up();
}

static void send_command(void *command);

static void try_again(struct command *command)
{
	if (++command->tries < COMMAND_TRIES)
		at(world.now_ms + between(SECONDS(5), MINUTES(1)), send_command, command);
}

static void run_command(void *argument)
{
	struct command *command = argument;
	json_object *reply =
		command_run(state.daemon, command->uid, command->text, strlen(command->text));
	const char *error = json_object_get_string(json_object_object_get(reply, "error"));

	if (process_is_up())
		trace("uid %u is told: %s", command->uid, error ?: "done");
	if (!process_is_up() || has_prefix(error, "slurmcald "))
		try_again(command);
	else
		daemon_publish(state.daemon);
	json_object_put(reply);
}

static void send_command(void *argument)
{
	struct command *command = argument;

	trace("uid %u asks: %s", command->uid, command->text);
	stir();
	if (process_is_up() && !slurm.munge_is_down)
		task_start(run_command, command);
	else
		try_again(command);
}

void process_command(uid_t uid, const char *format, ...)
{
	struct command *command = g_new0(struct command, 1);
	va_list arguments;

	command->uid = uid;
	va_start(arguments, format);
	g_vsnprintf(command->text, sizeof(command->text), format, arguments);
	va_end(arguments);
	g_strdelimit(command->text, "'", '"');
	g_ptr_array_add(state.commands, command);
	send_command(command);
}

/* The doctor, without its checks of slurm.conf, which the model of Slurm does not have. */

enum diagnosis doctor_check_pool(struct daemon *daemon, const char *partition,
				 const struct pool *pool, int nodes, struct text *why)
{
	const struct machine *machine =
		machine_find(config_partition(&daemon->config, partition)->machine);
	struct cluster_settings settings;

	if (cluster_load_settings(&settings, why) != CLUSTER_OK)
		return DOCTOR_UNSURE;

	enum gce_result result = gce_check_pool(daemon->gce, machine, pool, nodes, 0, why);

	if (result != GCE_OK)
		return gce_is_transient(result) ? DOCTOR_UNSURE : DOCTOR_ILL;
	if (llabs(gce_counters(daemon->gce)->clock_skew) > CLOCK_SKEW_MOST)
		return fail(why, "the controller's clock differs from Google's"), DOCTOR_ILL;
	return DOCTOR_WELL;
}

struct json_object *doctor_report(struct daemon *daemon, bool cloud)
{
	(void)daemon, (void)cloud;
	g_error("nobody in the simulator runs \"scalendar doctor\"");
}
