// SPDX-License-Identifier: GPL-3.0-or-later
/* sbatch's last word on a purchase. It goes through Slurm's log, so that --quiet silences it. */
#include <stdlib.h>
#include <string.h>

#include "calendar.h"
#include "cluster/channel.h"
#include "core/request.h"

#define VERDICT_TIMEOUT_MS 3000
#define REPLY_PREFIX "{\"verdict\":\""

/* The daemon escapes nothing but quotes, backslashes and newlines here. */
static void print_lines(const char *escaped)
{
	struct text line = { 0 };

	for (const char *next = escaped;; next++) {
		bool is_escaped = next[0] == '\\' && next[1];
		bool is_last = !*next || *next == '"';

		next += is_escaped;
		if (!is_last && !(is_escaped && *next == 'n')) {
			text_add(&line, "%c", *next);
			continue;
		}
		make_printable(line.s);
		if (line.length)
			slurm_info("%s", line.s);
		if (is_last)
			return;
		line = (struct text){ 0 };
	}
}

static char *ask(uint64_t ticket, struct text *why)
{
	struct text request = { 0 };
	struct config *config = calloc(1, sizeof(*config));
	char path[PATH_SIZE], *reply;

	if (!config)
		return NULL;
	text_add(&request, "{\"command\":\"verdict\",\"ticket\":\"%s\",\"tz\":\"%s\"}",
		 id_text(ticket).s, local_zone_describe(time(NULL)).s);
	/* Without a readable file, the daemon may still be where the defaults say. */
	config_path(path);
	config_load(path, config, why);
	reply = channel_ask(config, request.s, VERDICT_TIMEOUT_MS, why);
	free(config);
	return reply;
}

void verdict_print(uint64_t ticket)
{
	struct text why = { 0 };
	char *reply = ask(ticket, &why);

	if (!reply) {
		slurm_info("calendar: no word from slurmcald yet; a submitted job waits for it, "
			   "and scalendar will show the outcome");
		slurm_verbose("calendar: %s", why.s);
	} else if (has_prefix(reply, REPLY_PREFIX)) {
		print_lines(reply + strlen(REPLY_PREFIX));
	}
	free(reply);
}
