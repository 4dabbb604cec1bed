// SPDX-License-Identifier: GPL-3.0-or-later
#include "fuzz.h"

const struct target targets[] = {
	{ "amount", fuzz_amount }, { "comment", fuzz_comment },
	{ "config", fuzz_config }, { "description", fuzz_description },
	{ "google", fuzz_google }, { "keyfile", fuzz_keyfile },
	{ "reply", fuzz_reply },   { "request", fuzz_request },
	{ "submit", fuzz_submit }, { "time", fuzz_time },
};

const size_t target_count = COUNT_OF(targets);

void assert_message(const struct text *message)
{
	struct text plain = *message;

	g_assert_cmpuint(message->length, >, 0);
	g_assert_cmpuint(message->length, ==, strlen(message->s));
	g_strdelimit(plain.s, "\n", ' ');

	struct text printable = plain;

	make_printable(printable.s);
	g_assert_cmpstr(plain.s, ==, printable.s);
}

void target_run(const struct target *target, const void *bytes, size_t size)
{
	g_autofree char *input = memcpy(g_malloc0(size + 1), bytes, size);

	world = (struct world){ .now_ms = NOW * 1000 };
	/* GLib reports misuse and carries on. */
	g_log_set_always_fatal(G_LOG_LEVEL_CRITICAL);
	target->run(input, size);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
	FOR_EACH(target, targets, target_count)
		if (same(target->name, getenv("FUZZ_TARGET"))) {
			target_run(target, bytes, size);
			return 0;
		}
	g_error("FUZZ_TARGET must name a file in tests/fuzz/seeds");
}
