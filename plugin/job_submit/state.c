// SPDX-License-Identifier: GPL-3.0-or-later
#include "job_submit/state.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include "core/snapshot.h"

static struct {
	pthread_mutex_t lock;
	struct config config; /* serves until the daemon has published the one in force */
	char config_path[PATH_SIZE], snapshot_path[PATH_SIZE + sizeof(SNAPSHOT_FILE)];
	struct stat config_file, snapshot_file;
	struct snapshot *snapshot;
	time_t checked;
	struct sockaddr_un bell;
	int socket;
} state = { .lock = PTHREAD_MUTEX_INITIALIZER, .socket = -1 };

static bool has_changed(const char *path, struct stat *known)
{
	struct stat file = { 0 };

	stat(path, &file);

	bool changed = file.st_ino != known->st_ino ||
		       file.st_mtim.tv_sec != known->st_mtim.tv_sec ||
		       file.st_mtim.tv_nsec != known->st_mtim.tv_nsec;

	*known = file;
	return changed;
}

static void load_config(struct text *problem)
{
	config_load(state.config_path, &state.config, problem);
	snprintf(state.snapshot_path, sizeof(state.snapshot_path), "%s/" SNAPSHOT_FILE,
		 state.config.state_dir);
	state.bell = doorbell_address(&state.config);
}

void state_open(struct text *problem)
{
	config_path(state.config_path);
	has_changed(state.config_path, &state.config_file);
	load_config(problem);
	state.socket = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
}

void state_close(void)
{
	free(state.snapshot);
	close(state.socket);
	state.socket = -1;
	state.snapshot = NULL;
	state.snapshot_file = (struct stat){ 0 };
	state.checked = 0;
}

void state_lock(void)
{
	pthread_mutex_lock(&state.lock);
}

void state_unlock(void)
{
	pthread_mutex_unlock(&state.lock);
}

bool state_refresh(void)
{
	bool changed = !state.snapshot && has_changed(state.config_path, &state.config_file);
	struct text problem;

	if (changed)
		load_config(&problem);
	if (!has_changed(state.snapshot_path, &state.snapshot_file))
		return changed;
	state.snapshot = snapshot_read(state.snapshot_path, state.snapshot);
	return true;
}

struct market state_market(void)
{
	time_t now = time(NULL);

	if (now != state.checked)
		state_refresh();
	state.checked = now;
	if (!state.snapshot)
		return (struct market){ .config = &state.config, .now = now };
	return (struct market){ &state.snapshot->config, state.snapshot->listings,
				state.snapshot->count, now };
}

void state_ring(uid_t uid)
{
	sendto(state.socket, &uid, sizeof(uid), MSG_NOSIGNAL, (struct sockaddr *)&state.bell,
	       sizeof(state.bell));
}
