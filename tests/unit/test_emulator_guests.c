/* SPDX-License-Identifier: GPL-3.0-or-later */
/* The processes that play VMs. */
#include "../../contrib/emulator/guests.h"
#include "test_emulator.h"

#include <fcntl.h>
#include <glib/gstdio.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

static short await(int fd, short events)
{
	struct pollfd wanted = { .fd = fd, .events = events };

	assert_int_equal(poll(&wanted, 1, 10000), 1);
	return wanted.revents;
}

/* The guest's name is a pipe, which its child holds open for as long as it lives. */
TEST(stopping_a_vm_kills_its_whole_group)
{
	g_autofree char *folder = g_dir_make_tmp("guests-XXXXXX", NULL);
	g_autofree char *program = g_build_filename(folder, "boot", NULL);
	g_autofree char *name = g_build_filename(folder, "pipe", NULL);
	struct guests *guests = guests_create(program);

	assert_true(g_file_set_contents(program, "#!/bin/sh\n(echo; exec sleep 30) >\"$1\" &\n", -1,
					NULL));
	assert_return_code(chmod(program, 0700), 0);
	assert_return_code(mkfifo(name, 0600), 0);

	int fd = open(name, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
	guests_set(guests, name, true);
	assert_int_equal(await(fd, POLLIN), POLLIN);
	guests_reap(guests);
	guests_set(guests, name, false);
	assert_int_equal(await(fd, 0), POLLHUP);

	guests_destroy(guests);
	close(fd);
	g_unlink(name);
	g_unlink(program);
	g_rmdir(folder);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		CASE(stopping_a_vm_kills_its_whole_group),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
