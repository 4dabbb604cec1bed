// SPDX-License-Identifier: GPL-3.0-or-later
/* What a client reads from the daemon's port, and what sbatch prints of a verdict. */
#include "../../spank/verdict.c" /* NOLINT(bugprone-suspicious-include) */
#include "cluster/channel.c"	 /* NOLINT(bugprone-suspicious-include) */

#include "../unit/test_munge.h"
#include "fuzz.h"

void slurm_info(const char *format, ...)
{
	struct text line;
	va_list arguments;

	va_start(arguments, format);
	line.length = g_vsnprintf(line.s, sizeof(line.s), format, arguments);
	va_end(arguments);
	assert_message(&line);
}

void fuzz_reply(char *input, size_t size)
{
	static struct exchange exchange = { .nonce = 1 };
	struct text why = { 0 };
	int pair[2];

	g_assert_true(socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, pair) == 0);
	g_assert_true(write(pair[1], input, size) >= 0);
	close(pair[1]);
	munged.sender = 0;
	exchange.fd = pair[0];
	exchange.received = 0;
	exchange.deadline_ms = wire_clock_ms() + MINUTE * 1000;

	g_autofree char *reply = receive_reply(&exchange, &why);

	close(pair[0]);
	if (!reply) {
		assert_message(&why);
		return;
	}
	g_assert_true(has_prefix(input, "calendar-1 reply 0000000000000001 0"));
	if (has_prefix(reply, REPLY_PREFIX))
		print_lines(reply + strlen(REPLY_PREFIX));
}
