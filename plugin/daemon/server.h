// SPDX-License-Identifier: GPL-3.0-or-later
/*
 * The daemon's two listeners. Start each with the turn. Their callbacks run on the event loop
 * without it, and leave to tasks whatever touches the daemon.
 */
#pragma once

#include <event2/event.h>

#include "daemon/daemon.h"

/* Serves scalendar and sbatch on DaemonPort. Call slurm_init() first. */
bool server_start(struct daemon *daemon, struct event_base *base, struct text *why);

/* Serves /metrics on MetricsAddress, if there is one. */
bool metrics_start(struct daemon *daemon, struct event_base *base, struct text *why);
