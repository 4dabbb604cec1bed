// SPDX-License-Identifier: GPL-3.0-or-later
/* slurmcald: options, signals, the doorbell and systemd. It runs in the foreground, as SlurmUser.
 */
#include <errno.h>
#include <event2/thread.h>
#include <malloc.h>
#include <signal.h>
#include <slurm/slurm.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <systemd/sd-daemon.h>
#include <unistd.h>

#include "core/snapshot.h"
#include "daemon/commands.h"
#include "daemon/server.h"
#include "gce/probe.h"

/* The least that Linux queues on a datagram socket. With so many waiting, more may have been lost.
 */
#define RINGS_QUEUED 10

static struct daemon *the_daemon;
static char config_file[PATH_SIZE];

static bool load(struct config *config, struct text *why)
{
	return config_load(config_file, config, why) && gce_check_credentials(config, why);
}

static void reload(void *unused)
{
	g_autofree struct config *config = g_new(struct config, 1);
	struct text why;

	(void)unused;
	if (load(config, &why) && daemon_reconfigure(the_daemon, config, &why))
		log_line(LOG_INFO, "reloaded %s", config_file);
	else
		log_line(LOG_ERR, "keeping the old configuration: %s", why.s);
}

/* Whatever must last is on disk before it is acted on, so stopping needs only the turn. */
static void stop(void *unused)
{
	(void)unused;
	log_line(LOG_INFO, "stopping");
	store_close(the_daemon->store);
	_exit(EXIT_SUCCESS);
}

static void on_signal(evutil_socket_t number, short what, void *unused)
{
	(void)what, (void)unused;
	task_start(number == SIGHUP ? reload : stop, NULL);
}

static void ring(void *argument)
{
	g_autoptr(GArray) uids = argument;

	FOR_EACH(uid, (uid_t *)uids->data, uids->len)
		daemon_ring(the_daemon, *uid);
	if (uids->len >= RINGS_QUEUED)
		daemon_ring(the_daemon, ANY_USER);
}

static void on_doorbell(evutil_socket_t socket, short what, void *unused)
{
	GArray *uids = g_array_new(FALSE, FALSE, sizeof(uid_t));
	uid_t uid;

	(void)what, (void)unused;
	while (recv(socket, &uid, sizeof(uid), 0) == sizeof(uid))
		g_array_append_val(uids, uid);
	task_start(ring, uids);
}

/* The store's lock is ours by now, so a socket that is there is a dead daemon's. */
static bool doorbell_start(const struct config *config, struct event_base *base, struct text *why)
{
	struct sockaddr_un address = doorbell_address(config);
	int bell = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);

	unlink(address.sun_path);
	if (bell < 0 || bind(bell, (struct sockaddr *)&address, sizeof(address)) != 0)
		return fail(why, "%s: %s", address.sun_path, g_strerror(errno));
	event_add(event_new(base, bell, EV_READ | EV_PERSIST, on_doorbell, NULL), NULL);
	return true;
}

/* From a task, so that systemd restarts a daemon in which the turn is stuck. */
static void tell_alive(void *unused)
{
	(void)unused;
	sd_notify(0, "WATCHDOG=1");
}

static void on_watchdog(evutil_socket_t none, short what, void *unused)
{
	(void)none, (void)what;
	task_start(tell_alive, unused);
}

static bool start(const struct config *config, struct event_base *base, struct text *why)
{
	static const int signals[] = { SIGHUP, SIGINT, SIGTERM };
	uint64_t watchdog_us;

	if (!(the_daemon = daemon_create(config, why)) || !doorbell_start(config, base, why) ||
	    !server_start(the_daemon, base, why) || !metrics_start(the_daemon, base, why))
		return false;
	notices_start(the_daemon);
	FOR_EACH(number, signals, COUNT_OF(signals))
		event_add(evsignal_new(base, *number, on_signal, NULL), NULL);
	if (sd_watchdog_enabled(0, &watchdog_us) > 0)
		event_add(event_new(base, -1, EV_PERSIST, on_watchdog, NULL),
			  &(struct timeval){ (time_t)(watchdog_us / 3000000), 1000 });
	return true;
}

/* Files that root made would be closed to job_submit, and to the daemon at its next start. */
static bool check_user(const struct config *config, struct text *why)
{
	struct stat directory;

	if (stat(config->state_dir, &directory) != 0)
		return fail(why, "StateDir %s: %s; make it, owned by SlurmUser", config->state_dir,
			    g_strerror(errno));
	return directory.st_uid == geteuid() ||
	       fail(why,
		    "StateDir %s belongs to uid %u: it must be SlurmUser's, and slurmcald must "
		    "run as SlurmUser",
		    config->state_dir, directory.st_uid);
}

static int serve(const struct config *config)
{
	struct text why;

	umask(077);
	signal(SIGPIPE, SIG_IGN);
	/* Tasks take turns, so more arenas would only hold more memory. */
	mallopt(M_ARENA_MAX, 1);
	/* Fast bins scatter what is kept, like the thread caches that our unit turns off. */
	mallopt(M_MXFAST, 0);
	evthread_use_pthreads();
	slurm_init(NULL);

	struct event_base *base = event_base_new();

	task_take_turn();
	if (!check_user(config, &why) || !start(config, base, &why)) {
		log_line(LOG_CRIT, "%s", why.s);
		return EXIT_FAILURE;
	}
	log_line(LOG_INFO, "slurmcald %s has started%s", PACKAGE_VERSION,
		 config_can_buy(config)
			 ? ""
			 : "; without MaxBookingCost and MonthlyBudget it only quotes");
	task_release_turn();
	sd_notify(0, "READY=1");
	event_base_dispatch(base);
	return EXIT_FAILURE;
}

static struct word cap_text(const struct config *config, money_t cap)
{
	return cap == NO_CAP ? word("not set") : config_money(config, cap);
}

/* What was understood, for the administrator to hold against what was meant. */
static void summarize(const struct config *config)
{
	printf("Project %s at %s\n", config->project, config->endpoint);
	printf("Cap for one booking: %s\n", cap_text(config, config->max_booking_cost).s);
	printf("Budget for a month: %s\n", cap_text(config, config->monthly_budget).s);
	printf("Approval above: %s\n", cap_text(config, config->approval_threshold).s);
	FOR_EACH(pool, config->pools, config->pool_count) {
		const struct partition *partition = &config->partitions[pool->partition];

		printf("Partition %s in %s: %d x %s (%s), template %s, price %s\n", partition->name,
		       pool->zone, pool->size, partition->machine, pool->nodes,
		       *pool->template ? pool->template : "none",
		       pool->price ? money_number(pool->price).s : "not set");
	}
	printf("The configuration is valid, and %s.\n",
	       config_can_buy(config) ? "can buy" : "only quotes until both caps are set");
}

int main(int argc, char **argv)
{
	static struct config config;
	gboolean check = FALSE, version = FALSE;
	g_autofree char *file = NULL;
	const GOptionEntry entries[] = {
		{ "check-config", 0, 0, G_OPTION_ARG_NONE, &check,
		  "Check calendar.conf and the credentials it names, offline, and exit", NULL },
		{ "file", 'f', 0, G_OPTION_ARG_FILENAME, &file,
		  "With --check-config: check this file instead", "FILE" },
		{ "version", 'V', 0, G_OPTION_ARG_NONE, &version, "Print the version", NULL },
		{ 0 },
	};
	g_autoptr(GOptionContext) options = g_option_context_new(NULL);
	g_autoptr(GError) error = NULL;
	struct text why;

	g_option_context_set_summary(options,
				     "Buys and runs calendar-mode reservations for Slurm jobs.");
	g_option_context_add_main_entries(options, entries, NULL);
	if (!g_option_context_parse(options, &argc, &argv, &error) || argc > 1 ||
	    (file && !check)) {
		fprintf(stderr, "slurmcald: %s; see slurmcald --help\n",
			error	   ? shown(error->message).s
			: argc > 1 ? "it takes no arguments"
				   : "--file needs --check-config, since the plugins read the "
				     "usual file");
		return 2;
	}
	if (version)
		return printf("slurmcald %s, built for Slurm %d.%02d.%d\n", PACKAGE_VERSION,
			      SLURM_VERSION_MAJOR(SLURM_VERSION_NUMBER),
			      SLURM_VERSION_MINOR(SLURM_VERSION_NUMBER),
			      SLURM_VERSION_MICRO(SLURM_VERSION_NUMBER)) < 0;
	if (file)
		COPY(config_file, file);
	else
		config_path(config_file);
	if (!load(&config, &why)) {
		fprintf(stderr, "slurmcald: %s\n", why.s);
		return EXIT_FAILURE;
	}
	if (!check)
		return serve(&config);
	summarize(&config);
	return EXIT_SUCCESS;
}
