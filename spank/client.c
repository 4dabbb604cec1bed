// SPDX-License-Identifier: GPL-3.0-or-later
/*
 * The options. Slurm carries their values to job_submit, which alone judges them. This runs for
 * every submission on the cluster, so an ordinary one reads no file and calls no one.
 */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>
#include <unistd.h>

#include "calendar.h"
#include "core/request.h"

/* Slurm exports an option under this name. */
#define OPTION_PREFIX "_SLURM_SPANK_OPTION_calendar_"

enum option {
	MAX_COST,
	NAME,
	WINDOW,
	ZONE,
	SHARE_WITH,
};

static const char *const control_names[] = {
	OPTION_PREFIX "calendar_max_cost",
	OPTION_PREFIX "calendar_name",
	OPTION_PREFIX "calendar_window",
	OPTION_PREFIX "calendar_zone",
	OPTION_PREFIX "calendar_share_with",
	CLIENT_INSIDE,
	CLIENT_TICKET,
	CLIENT_ZONE,
};

static bool has_options, has_consent;
static uint64_t ticket;

static int note_option(int option, const char *value, int is_remote)
{
	(void)value, (void)is_remote;
	has_options = true;
	has_consent |= option == MAX_COST;
	return 0;
}

static struct spank_option options[] = {
	{ "calendar-max-cost", "AMOUNT",
	  "Consent to buy a Google Cloud calendar-mode reservation for this job, at up to this "
	  "cost.",
	  1, MAX_COST, note_option },
	{ "calendar-name", "NAME", "The booking to buy or to join; its reservation is cal-NAME.", 1,
	  NAME, note_option },
	{ "calendar-window", "START/END",
	  "Book exactly this window. START/+LENGTH is understood too.", 1, WINDOW, note_option },
	{ "calendar-zone", "ZONE[,...]", "Book only in these of the partition's zones.", 1, ZONE,
	  note_option },
	{ "calendar-share-with", "PROJECT[,...]", "Share the reservation with these projects.", 1,
	  SHARE_WITH, note_option },
};

void client_register(spank_t spank)
{
	FOR_EACH(option, options, COUNT_OF(options))
		if (spank_option_register(spank, option) != ESPANK_SUCCESS)
			slurm_error("calendar: cannot register --%s", option->name);
}

static bool may_have_inherited(void)
{
	for (char **entry = environ; entry && *entry; entry++)
		if ((**entry == 'S' && has_prefix(*entry, CONTROL_PREFIX)) ||
		    (**entry == '_' && has_prefix(*entry, OPTION_PREFIX)))
			return true;
	return false;
}

void client_forget_inherited(spank_t spank)
{
	if (!may_have_inherited())
		return;
	FOR_EACH(name, control_names, COUNT_OF(control_names)) {
		if (has_prefix(*name, OPTION_PREFIX))
			unsetenv(*name);
		unsetenv(word(CONTROL_PREFIX "%s", *name).s);
		spank_job_control_unsetenv(spank, *name); /* srun has copied them already */
	}
}

void client_erase_traces(spank_t spank)
{
	FOR_EACH(name, control_names, COUNT_OF(control_names))
		spank_unsetenv(spank, word(CONTROL_PREFIX "%s", *name).s);
}

static bool tell(spank_t spank, const char *name, const char *value)
{
	spank_err_t error = spank_job_control_setenv(spank, name, value, true);

	if (error != ESPANK_SUCCESS)
		slurm_error("calendar: cannot set %s: %s", name, spank_strerror(error));
	return error == ESPANK_SUCCESS;
}

static bool is_sbatch(void)
{
	return same(program_invocation_short_name, "sbatch");
}

static void tell_zone(spank_t spank)
{
	struct word zone = local_zone_describe(time(NULL));

	/*
	 * Slurm clears 256 KiB for each entry, which an ordinary job should not pay for. sbatch
	 * sends its environment too, unless --export-file replaces it: no purchase may depend on
	 * that.
	 */
	if (is_sbatch() && !has_options)
		setenv(CONTROL_PREFIX CLIENT_ZONE, zone.s, true);
	else
		tell(spank, CLIENT_ZONE, zone.s);
}

int client_describe(spank_t spank)
{
	const char *reservation = getenv("SLURM_JOB_RESERVATION");

	if (has_options || getenv("TZ"))
		tell_zone(spank);

	/* Of the two allocators, salloc never buys. */
	if (has_consent && !ticket && is_sbatch() &&
	    getrandom(&ticket, sizeof(ticket), 0) != sizeof(ticket))
		ticket = 0;
	if (ticket)
		tell(spank, CLIENT_TICKET, id_text(ticket).s);

	/* Consent from inside a job must not pass for a user's own. */
	if (getenv("SLURM_JOB_ID") &&
	    !tell(spank, CLIENT_INSIDE, reservation && *reservation ? reservation : "-"))
		return has_consent ? -1 : 0;
	return 0;
}

void client_finish(void)
{
	if (ticket)
		verdict_print(ticket);
}
