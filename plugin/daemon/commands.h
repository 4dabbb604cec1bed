// SPDX-License-Identifier: GPL-3.0-or-later
/* What the daemon does for scalendar and sbatch. */
#pragma once

#include <json.h>

#include "daemon/daemon.h"

#define JSON_COMPACT (JSON_C_TO_STRING_PLAIN | JSON_C_TO_STRING_NOSLASHESCAPE)

/*
 * Runs {"command": NAME, ...} for a user whom munge has vouched for, in the caller's task, and
 * returns the reply for the caller to put: {"error": MESSAGE} or the command's own object.
 */
json_object *command_run(struct daemon *daemon, uid_t uid, const char *request, size_t length);

/* Starts the tasks that deliver notices. */
void notices_start(struct daemon *daemon);
