// SPDX-License-Identifier: GPL-3.0-or-later
/* What can be learnt about our access to Google without buying or changing anything. */
#pragma once

#include "gce/gce.h"

/*
 * Reads the credentials that the configuration and the environment name, and calls nobody. "why"
 * gets the file, line and cause of a fault, or else says which credentials they are.
 */
bool gce_check_credentials(const struct config *config, struct text *why);

struct gce_trial {
	const char *subject;	/* "credentials", a permission, or a call and its zone */
	enum gce_result result; /* GCE_OK if it passed; GCE_UNKNOWN covers replies we cannot read */
	const char *detail; /* what went wrong and the fix; of one that passed, a remark or "" */
};

/* Called once for each trial. The strings last only for the call. */
typedef void gce_trial_report(const struct gce_trial *trial, void *argument);

/*
 * Gets a token, then tries each permission that the pools need and that can be tried for nothing:
 * cancelling and deleting are tried on a random name that nothing has. Passes the turn.
 */
void gce_probe_permissions(struct gce *gce, gce_trial_report *report, void *argument);

/* The same for one pool, but for the token and advice, which a purchase has tried already. */
void gce_probe_pool(struct gce *gce, const struct machine *machine, const struct pool *pool,
		    gce_trial_report *report, void *argument);

/*
 * Makes each call that only reads, on what the project really holds: advice for every pool, every
 * calendar-mode request and its reservation, and VMs. Templates and quotas are left to
 * gce_check_pool(). Passes the turn.
 */
void gce_probe_calls(struct gce *gce, gce_trial_report *report, void *argument);
