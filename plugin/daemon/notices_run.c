// SPDX-License-Identifier: GPL-3.0-or-later
/* Running the site's programs, which may hang, fail or never read their input. */
#include "daemon/notices.h"

#include <errno.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#define RUN_TIMEOUT_S 20
#define LONGEST_POLL_US 200000

/* A file and not a pipe, so that writing it cannot block. */
static int input_file(const char *input)
{
	int fd = memfd_create("notice", MFD_CLOEXEC);
	ssize_t length = (ssize_t)strlen(input);

	if (fd >= 0 && pwrite(fd, input, length, 0) != length) {
		close(fd);
		return -1;
	}
	return fd;
}

/* Between fork and exec. The daemon's own ways with signals would be inherited. */
static void prepare_child(void *input_fd)
{
	sigset_t none;

	dup2(GPOINTER_TO_INT(input_fd), STDIN_FILENO);
	setpgid(0, 0);
	signal(SIGPIPE, SIG_DFL);
	sigemptyset(&none);
	sigprocmask(SIG_SETMASK, &none, NULL);
}

static bool start(char **argv, const char *input, GPid *pid, struct text *why)
{
	g_autoptr(GError) error = NULL;
	int fd = input_file(input);

	if (fd < 0)
		return fail(why, "cannot prepare the input of %s: %s", argv[0], g_strerror(errno));
	BLOCKING(g_spawn_async("/", argv, NULL,
			       G_SPAWN_DO_NOT_REAP_CHILD | G_SPAWN_STDOUT_TO_DEV_NULL,
			       prepare_child, GINT_TO_POINTER(fd), pid, &error));
	close(fd);
	return !error || fail(why, "%s", error->message);
}

/* The clock is the monotonic one: a step of the other must not kill a mail half sent. */
static bool await_exit(const struct daemon *daemon, GPid pid, int *status)
{
	int64_t deadline_us = g_get_monotonic_time() + RUN_TIMEOUT_S * G_USEC_PER_SEC;

	for (useconds_t pause_us = 1000; waitpid(pid, status, WNOHANG) != pid;
	     pause_us = MIN(2 * pause_us, LONGEST_POLL_US)) {
		if (daemon->is_stopping || g_get_monotonic_time() > deadline_us)
			return false;
		BLOCKING(usleep(pause_us));
	}
	return true;
}

bool notice_run(const struct daemon *daemon, char **argv, const char *input, struct text *why)
{
	g_autoptr(GError) error = NULL;
	GPid pid = 0;
	int status = 0;

	if (!start(argv, input, &pid, why))
		return false;
	if (!await_exit(daemon, pid, &status)) {
		kill(-pid, SIGKILL);
		BLOCKING(waitpid(pid, NULL, 0));
		return fail(why, "%s did not finish in time, and was killed", argv[0]);
	}
	return g_spawn_check_exit_status(status, &error) ||
	       fail(why, "%s: %s", argv[0], error->message);
}
