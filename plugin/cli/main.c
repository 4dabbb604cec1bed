// SPDX-License-Identifier: GPL-3.0-or-later
#include <errno.h>
#include <locale.h>
#include <slurm/slurm.h>
#include <stdarg.h>
#include <stdlib.h>

#include "cli/cli.h"
#include "cluster/channel.h"
#include "core/request.h"

#define QUICK_TIMEOUT_MS 45000
#define SLOW_TIMEOUT_MS 300000

enum status complain(enum status status, const char *format, ...)
{
	g_autofree char *message = NULL;
	va_list arguments;

	va_start(arguments, format);
	message = g_strdup_vprintf(format, arguments);
	va_end(arguments);
	fflush(stdout);
	/* A quote's lines are aligned with each other. */
	fprintf(stderr, "%s%s\n", has_prefix(message, "Quote:") ? "" : "scalendar: ", message);
	return status;
}

static void set_option(const struct invocation *invocation, const char *name, const char *value)
{
	json_object_object_add(invocation->options, name, json_object_new_string(value));
}

enum status ask(const struct invocation *invocation, const char *command, json_object **reply,
		struct text *why)
{
	int timeout_ms = invocation->command->is_slow ? SLOW_TIMEOUT_MS : QUICK_TIMEOUT_MS;
	g_autofree char *text = NULL;

	set_option(invocation, "command", command);
	text = channel_ask(&invocation->config, json_object_to_json_string(invocation->options),
			   timeout_ms, why);
	*reply = text ? json_tokener_parse(text) : NULL;
	if (text && !*reply)
		fail(why, "cannot read slurmcald's reply");
	if (!*reply)
		return STATUS_UNREACHABLE;
	if (!member(*reply, "error"))
		return STATUS_OK;
	fail(why, "%s", string_of(*reply, "error"));
	json_object_put(*reply);
	*reply = NULL;
	return STATUS_REFUSED;
}

enum status present(const struct invocation *invocation, json_object *reply)
{
	const struct command *command = invocation->command;
	json_object *part = command->json_member ? member(reply, command->json_member) : reply;
	enum status status = STATUS_OK;

	if (flag_of(invocation->options, "json"))
		puts(json_object_to_json_string_ext(part, JSON_C_TO_STRING_PRETTY |
								  JSON_C_TO_STRING_SPACED |
								  JSON_C_TO_STRING_NOSLASHESCAPE));
	else
		status = command->print(invocation, reply);
	if (member(reply, "note"))
		complain(status, "%s", string_of(reply, "note"));
	return status == STATUS_OK && command->judge ? command->judge(reply) : status;
}

enum status ask_and_print(struct invocation *invocation)
{
	g_autoptr(json_object) reply = NULL;
	struct text why = { 0 };
	enum status status = ask(invocation, invocation->command->name, &reply, &why);

	return reply ? present(invocation, reply) : complain(status, "%s", why.s);
}

/* What the daemon cannot know of the caller. */
static void add_surroundings(const struct invocation *invocation)
{
	const char *file = string_of(invocation->options, "file");

	set_option(invocation, "tz", local_zone_describe(time(NULL)).s);
	if (getenv("SLURM_JOB_ID"))
		set_option(invocation, "inside", getenv("SLURM_JOB_RESERVATION") ?: "-");
	if (file[0] && !g_path_is_absolute(file)) {
		g_autofree char *directory = g_get_current_dir();
		g_autofree char *path = g_build_filename(directory, file, NULL);

		set_option(invocation, "file", path);
	}
}

/*
 * Only the daemon's address is needed here. A login node may have no calendar.conf, and a mistake
 * in one must not keep anyone from cancelling, or from asking the doctor.
 */
static void load_config(struct config *config)
{
	char path[PATH_SIZE];
	struct text why = { 0 };

	slurm_init(NULL);
	config_path(path);
	if (!config_load(path, config, &why) && errno != ENOENT)
		complain(STATUS_OK, "warning: %s", why.s);
}

int main(int argc, char **argv)
{
	static struct invocation invocation;
	enum status status;

	setlocale(LC_CTYPE, "");
	invocation.options = json_object_new_object();
	if (options_parse(argc, argv, &invocation, &status)) {
		load_config(&invocation.config);
		add_surroundings(&invocation);
		status = (invocation.command->run ?: ask_and_print)(&invocation);
	}
	if (fflush(stdout) != 0 || ferror(stdout))
		return complain(STATUS_REFUSED, "cannot write the output: %s", g_strerror(errno));
	return status;
}
