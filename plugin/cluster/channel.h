// SPDX-License-Identifier: GPL-3.0-or-later
/*
 * The client's end of the daemon's protocol, for scalendar and the SPANK plugin: libc, libslurm
 * and libmunge only. Munge proves who asks and who answers, and covers every byte.
 */
#pragma once

#include "core/config.h"

/*
 * Sends one JSON request and returns the reply, for the caller to free(); NULL if there is none
 * in time. Call slurm_init() first. The configuration gives the host and the port.
 */
char *channel_ask(const struct config *config, const char *request, int timeout_ms,
		  struct text *why);
