// SPDX-License-Identifier: GPL-3.0-or-later
/* The command line, and the help that is made from the same tables. */
#include <getopt.h>

#include "cli/cli.h"

#define FIRST_LONG_CODE 256

static const struct option_spec {
	const char *name;
	char letter;
	const char *value; /* NULL for a flag */
	const char *help;
	const char *alias; /* as sbatch or squeue has it */
} specs[] = {
	{ "partition", 'p', "NAME", "The partition", NULL },
	{ "nodes", 'N', "COUNT", "The number of nodes", NULL },
	{ "gpus", 'G', "COUNT", "The size in GPUs", NULL },
	{ "time", 't', "LENGTH", "The time that jobs get: 36h, 14d, 2w, 14-00:00:00", NULL },
	{ "begin", 'b', "TIME", "The earliest start", NULL },
	{ "begin-by", 0, "TIME", "The latest start", NULL },
	{ "end-after", 0, "TIME", "The earliest end", NULL },
	{ "deadline", 0, "TIME", "The latest end", NULL },
	{ "window", 0, "START/END", "An exact window; or START/+LENGTH", "calendar-window" },
	{ "after", 0, "NAME", "Start as this booking ends, in its zone", NULL },
	{ "zone", 0, "ZONE,...", "Only these zones", "calendar-zone" },
	{ "name", 0, "NAME", "The booking's name", "calendar-name" },
	{ "share-with", 0, "PROJECT,...", "Share it with other projects", "calendar-share-with" },
	{ "max-cost", 0, "AMOUNT", "Consent to spend up to this much", "calendar-max-cost" },
	{ "project", 0, "PROJECT", "The project that owns it, if not ours", NULL },
	{ "all", 'a', NULL, "Everyone's bookings, or all that qualify", NULL },
	{ "me", 0, NULL, "Only bookings that you own or may use", NULL },
	{ "user", 'u', "USER", "The user, or a list of users", NULL },
	{ "account", 'A', "ACCOUNT", "The account, or a list of accounts", NULL },
	{ "state", 's', "STATE,...", "Only bookings in these states", "states" },
	{ "since", 'S', "TIME", "Reach back to this time, day or month", NULL },
	{ "until", 'E', "TIME", "Stop at this time, or after this day or month", NULL },
	{ "by", 0, "GROUP,...", "month (the default), account, user, partition, booking", NULL },
	{ "weeks", 0, "COUNT", "How far to look ahead (4)", NULL },
	{ "for", 0, "STATE", "booked, active (the default) or ended", NULL },
	{ "timeout", 0, "LENGTH", "Give up after this long", NULL },
	{ "quiet", 'Q', NULL, "Print no progress", NULL },
	{ "remove", 0, NULL, "Stop sharing with them", NULL },
	{ "final", 0, NULL, "Approve although the quoted right to cancel has gone", NULL },
	{ "reason", 0, "TEXT", "Tell the requester why", NULL },
	{ "dry-run", 0, NULL, "Only list the differences", NULL },
	{ "cloud", 0, NULL, "Also try each call to Google that only reads", NULL },
	{ "format", 'o', "KEY,...", "The columns, by their keys in --json", NULL },
	{ "noheader", 'n', NULL, "Print no heading", NULL },
	{ "parsable2", 'P', NULL, "Separate the columns with |", NULL },
	{ "csv", 0, NULL, "Print CSV", NULL },
	{ "ical", 0, NULL, "Print iCalendar", NULL },
	{ "json", 0, NULL, "Print JSON", NULL },
	{ "help", 'h', NULL, "Print this help", "usage" },
	{ "version", 'V', NULL, "Print the version", NULL },
};

static bool takes(const struct command *command, const struct option_spec *spec)
{
	return list_has("json,help,version", spec->name) || list_has(command->options, spec->name);
}

static void print_overview(void)
{
	puts("Usage: scalendar [COMMAND] [OPTION...]\n"
	     "Finds, buys and manages Google Compute Engine capacity for Slurm jobs.\n");
	FOR_EACH(command, commands, command_count)
		printf("  %-10s %s\n", command->name, command->summary);
	puts("\nExamples:\n"
	     "  scalendar avail -p a3ultra -N16 --time=14d\n"
	     "  scalendar book pretrain -p a3ultra -N16 --begin=2027-03-01 --time=14d "
	     "--max-cost=320k\n"
	     "  sbatch --reservation=cal-pretrain -N16 train.sh\n\n"
	     "Exit status: 0 done, 1 refused, 2 bad usage, 3 no answer, 4 not decided yet.\n"
	     "See 'scalendar COMMAND --help' and scalendar(1).");
}

static void print_help(const struct command *command)
{
	g_auto(GStrv) examples = g_strsplit(command->examples, "\n", 0);

	printf("Usage: scalendar %s %s%s[OPTION...]\n%s.\n\n", command->name, command->usage ?: "",
	       command->usage ? " " : "", command->summary);
	FOR_EACH(spec, specs, COUNT_OF(specs))
		if (takes(command, spec))
			printf("  %3s %-25s %s\n", spec->letter ? word("-%c,", spec->letter).s : "",
			       word("--%s%s%s", spec->name, spec->value ? "=" : "",
				    spec->value ?: "")
				       .s,
			       spec->help);
	if (examples[0])
		puts("\nExamples:");
	for (char **example = examples; *example; example++)
		printf("  scalendar %s%s%s\n", command->name, **example ? " " : "", *example);
}

static int code_of(const struct option_spec *spec)
{
	return spec->letter ?: FIRST_LONG_CODE + (int)(spec - specs);
}

/* The last of an option wins, as with sbatch. getopt explains its own refusals. */
static bool read_options(int argc, char **argv, json_object *options)
{
	struct option longs[2 * COUNT_OF(specs) + 1] = { 0 }, *next = longs;
	struct text shorts = { 0 };
	int code;

	FOR_EACH(spec, specs, COUNT_OF(specs)) {
		*next++ = (struct option){ spec->name, spec->value != NULL, NULL, code_of(spec) };
		if (spec->alias)
			*next++ = (struct option){ spec->alias, spec->value != NULL, NULL,
						   code_of(spec) };
		if (spec->letter)
			text_add(&shorts, "%c%s", spec->letter, spec->value ? ":" : "");
	}
	argv[0] = "scalendar";
	while ((code = getopt_long(argc, argv, shorts.s, longs, NULL)) != -1 && code != '?')
		FOR_EACH(spec, specs, COUNT_OF(specs))
			if (code == code_of(spec))
				json_object_object_add(options, spec->name,
						       spec->value ? json_object_new_string(optarg)
								   : json_object_new_boolean(true));
	return code == -1;
}

static bool check_options(const struct invocation *invocation, struct text *why)
{
	const struct command *command = invocation->command;
	const char *form = NULL;

	FOR_EACH(spec, specs, COUNT_OF(specs)) {
		if (!member(invocation->options, spec->name))
			continue;
		if (!takes(command, spec))
			return fail(why, "%s has no option --%s", command->name, spec->name);
		if (!list_has("parsable2,csv,ical,json", spec->name))
			continue;
		if (form)
			return fail(why, "give --%s or --%s, not both", form, spec->name);
		form = spec->name;
	}
	return true;
}

static bool read_operands(char **words, const struct invocation *invocation, struct text *why)
{
	const struct command *command = invocation->command;

	FOR_EACH_ITEM(operand, command->operands) {
		char *name = operand.word.s, *optional = strchr(name, '?');

		if (!*words)
			return optional || fail(why, "%s needs %s", command->name, command->usage);
		if (optional)
			*optional = '\0';
		if (member(invocation->options, name))
			return fail(why, "give '%s' or --%s, not both", shown(*words).s, name);
		json_object_object_add(invocation->options, name, json_object_new_string(*words++));
	}
	return !*words || fail(why, "%s does not expect '%s'", command->name, shown(*words).s);
}

static const struct command *find_command(const char *name)
{
	FOR_EACH(command, commands, command_count)
		if (same(command->name, name))
			return command;
	return NULL;
}

bool options_parse(int argc, char **argv, struct invocation *invocation, enum status *status)
{
	struct text why = { 0 };
	bool wants_help;
	char **words;

	*status = STATUS_USAGE;
	if (!read_options(argc, argv, invocation->options)) {
		complain(*status, "see 'scalendar --help'");
		return false;
	}
	words = argv + optind;
	wants_help = flag_of(invocation->options, "help") || same(*words, "help");
	words += same(*words, "help");
	invocation->command = *words ? find_command(*words) : commands;

	if (!invocation->command) {
		complain(*status, "there is no command '%s'; see 'scalendar --help'",
			 shown(*words).s);
	} else if (flag_of(invocation->options, "version")) {
		puts(PACKAGE_STRING);
		*status = STATUS_OK;
	} else if (wants_help) {
		*words ? print_help(invocation->command) : print_overview();
		*status = STATUS_OK;
	} else if (check_options(invocation, &why) &&
		   read_operands(*words ? words + 1 : words, invocation, &why)) {
		return true;
	} else {
		complain(*status, "%s; see 'scalendar %s --help'", why.s,
			 invocation->command->name);
	}
	return false;
}
