// SPDX-License-Identifier: GPL-3.0-or-later
/* What a booking's hosts lane remembers, and the steps that it takes. */
#pragma once

#include "daemon/engine.h"
#include "daemon/host.h"

struct hosts {
	char **names;
	int count;
	struct host *each;

	int64_t listed_ms; /* when the last whole list of VMs was asked for; 0 to ask at once */
	int creations;	   /* under way */
	unsigned last_steps;
	time_t began;		       /* when this daemon first had them to start */
	int64_t counted_ms, stored_ms; /* when use was last counted, and stored */
	int64_t used_ms;	       /* node-milliseconds not yet stored */
	time_t last_busy;
	time_t gone; /* when the last VM was seen to be gone, at the end */
};

/* Replaces what is known of the VMs. */
bool hosts_list(struct tracker *tracker, struct text *why);

/* Takes each host's planned steps, all of a kind in one call. */
bool hosts_act(struct tracker *tracker, struct text *why);

enum gce_result hosts_remove(struct tracker *tracker, struct text *why);
