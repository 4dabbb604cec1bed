// SPDX-License-Identifier: GPL-3.0-or-later
/* The plugin's link to the daemon: the snapshot that it reads, and the doorbell that it rings. */
#pragma once

#include "core/admit.h"

void state_open(struct text *problem);
void state_close(void);

/* Calls into the plugin overlap. The market and the bell are used between these two. */
void state_lock(void);
void state_unlock(void);

/* As of a second ago at most, which costs most callers no system call. */
struct market state_market(void);

/* Looks at the file now. True if the market has changed. */
bool state_refresh(void);

/* Never waits, and a daemon that is not there is no error: it looks at every job when it starts. */
void state_ring(uid_t uid);
