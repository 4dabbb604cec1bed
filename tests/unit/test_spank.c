// SPDX-License-Identifier: GPL-3.0-or-later
/* The client's side of spank_calendar.so, with stand-ins for sbatch and for the daemon. */
#include <errno.h>
#include <slurm/slurm.h>
#include <slurm/spank.h>
#include <sys/socket.h>
#include <unistd.h>

#include "cluster/channel_wire.h"
#include "test_core.h"
#include "test_munge.h"

#define INHERITED "_SLURM_SPANK_OPTION_calendar_calendar_max_cost"

extern slurm_conf_t slurm_conf;

static struct {
	spank_f *init, *init_post_opt, *exit;
	struct spank_option consent;
	struct text told, printed;
	const char *reply; /* NULL while the daemon is down */
	int daemon;
} sbatch;

spank_context_t spank_context(void)
{
	return S_CTX_ALLOCATOR;
}

spank_err_t spank_option_register(spank_t spank G_GNUC_UNUSED, struct spank_option *option)
{
	if (same(option->name, "calendar-max-cost"))
		sbatch.consent = *option;
	return ESPANK_SUCCESS;
}

spank_err_t spank_job_control_setenv(spank_t spank G_GNUC_UNUSED, const char *name,
				     const char *value, int overwrite G_GNUC_UNUSED)
{
	text_add(&sbatch.told, "%s=%s\n", name, value);
	return ESPANK_SUCCESS;
}

spank_err_t spank_job_control_unsetenv(spank_t spank G_GNUC_UNUSED, const char *name G_GNUC_UNUSED)
{
	return ESPANK_SUCCESS;
}

int spank_remote(spank_t spank G_GNUC_UNUSED)
{
	return false;
}

/* The plugin links these too, for the node and for errors. */
#define NOT_CALLED(type, name, ...) \
	type name(__VA_ARGS__) \
	{ \
		abort(); \
	}
#pragma GCC diagnostic ignored "-Wunused-parameter"
/* NOLINTBEGIN(misc-unused-parameters) */
NOT_CALLED(spank_err_t, spank_get_item, spank_t spank, spank_item_t item, ...)
NOT_CALLED(spank_err_t, spank_setenv, spank_t spank, const char *name, const char *value, int over)
NOT_CALLED(spank_err_t, spank_unsetenv, spank_t spank, const char *name)
NOT_CALLED(const char *, spank_strerror, spank_err_t error)
/* NOLINTEND(misc-unused-parameters) */

void slurm_info(const char *format, ...)
{
	char line[256];
	va_list arguments;

	va_start(arguments, format);
	g_vsnprintf(line, sizeof(line), format, arguments);
	va_end(arguments);
	text_add(&sbatch.printed, "%s\n", line);
}

/* The plugin's socket becomes one end of a pair, in which the reply is waiting. */
int connect(int fd, __CONST_SOCKADDR_ARG address G_GNUC_UNUSED, socklen_t size G_GNUC_UNUSED)
{
	uint64_t nonce = strtoull(munged.sealed + strlen(WIRE_REQUEST_HEADER), NULL, 16);
	int pair[2];

	errno = ECONNREFUSED;
	if (!sbatch.reply || socketpair(AF_UNIX, SOCK_STREAM, 0, pair) != 0)
		return -1;
	sbatch.daemon = pair[1];
	dprintf(sbatch.daemon, "calendar-1 reply %s 0\t%s\ncalendar-1 reply %s 1\t\n",
		id_text(nonce).s, sbatch.reply, id_text(nonce).s);
	dup2(pair[0], fd);
	return close(pair[0]);
}

static void submit(void)
{
	sbatch.told = sbatch.printed = (struct text){ 0 };
	setenv(INHERITED, "1M", true);
	assert_int_equal(sbatch.init(NULL, 0, NULL), 0);
	assert_null(getenv(INHERITED));
	assert_int_equal(sbatch.consent.cb(sbatch.consent.val, "1k", false), 0);
	assert_int_equal(sbatch.init_post_opt(NULL, 0, NULL), 0);
}

static void finish(const char *reply, const char *printed)
{
	sbatch.reply = reply;
	assert_int_equal(sbatch.exit(NULL, 0, NULL), 0);
	if (reply)
		close(sbatch.daemon);
	CHECK_SAYS(reply ? reply : "no daemon", sbatch.printed.s, printed);
}

static int setup(void **state G_GNUC_UNUSED)
{
	const char *plugin = "spank/.libs/spank_calendar.so";

	sbatch.init = plugin_symbol(plugin, "slurm_spank_init");
	sbatch.init_post_opt = plugin_symbol(plugin, "slurm_spank_init_post_opt");
	sbatch.exit = plugin_symbol(plugin, "slurm_spank_exit");
	program_invocation_short_name = "sbatch";
	munged.sender = slurm_conf.slurm_user_id = 64030;
	scratch_write("calendar.conf", "Project=demo\nDaemonHost=127.0.0.1\n", -1);
	return setenv("SLURM_CONF", scratch_path("slurm.conf"), true);
}

static int teardown(void **state G_GNUC_UNUSED)
{
	return unsetenv("SLURM_JOB_ID");
}

TEST(job_submit_is_told_the_zone_the_ticket_and_the_enclosing_job)
{
	set_time_zone("JST-9");
	setenv("SLURM_JOB_ID", "5", true);
	setenv("SLURM_JOB_RESERVATION", "cal-train", true);
	submit();
	FOR_EACH_ITEM(entry, ":32400:JST CALENDAR_TICKET= CALENDAR_INSIDE=cal-train")
		CHECK_SAYS("a submission", sbatch.told.s, entry.word.s);
}

TEST(only_the_daemons_verdict_is_printed_and_as_plain_text)
{
	const char *reply = "{\"verdict\":\"a \\\"b\\\"\\n%n \x1b[2J\"}";

	submit();
	finish(reply, "a \"b\"\n%n ?[2J\n");
	munged.sender++;
	finish(reply, "no word from slurmcald");
}

static void submit_one(int serial)
{
	submit();
	if (serial % 50 == 0)
		finish("{\"verdict\":\"requested\"}", "requested");
	else if (serial % 50 == 1)
		finish(NULL, "no word from slurmcald");
}

TEST(nothing_leaks_over_100000_submissions)
{
	set_time_zone(BERLIN);
	check_no_leak(submit_one, 100000);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		WITH_SETUP(job_submit_is_told_the_zone_the_ticket_and_the_enclosing_job),
		WITH_SETUP(only_the_daemons_verdict_is_printed_and_as_plain_text),
		WITH_SETUP(nothing_leaks_over_100000_submissions),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
