// SPDX-License-Identifier: GPL-3.0-or-later
/*
 * The daemon's files for job_submit, in StateDir: a snapshot of the configuration in force and
 * of the live bookings, and the doorbell. The snapshot is a cache, in this build's own layout.
 */
#pragma once

#include <sys/un.h>

#include "core/admit.h"

#define SNAPSHOT_FILE "snapshot"
#define DOORBELL_FILE "doorbell" /* a datagram socket; each datagram is a submitter's uid_t */

struct snapshot {
	char build[32];
	size_t size;
	struct config config;
	size_t count;
	struct listing listings[];
};

/* A zeroed snapshot with its header set. The caller frees it. */
struct snapshot *snapshot_create(size_t count);

/*
 * NULL if the file is missing, or is not a whole snapshot of this build. The caller frees it. The
 * old one, which may be NULL, is used up.
 */
struct snapshot *snapshot_read(const char *path, struct snapshot *old);

struct sockaddr_un doorbell_address(const struct config *config);
