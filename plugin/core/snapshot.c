// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/snapshot.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

static struct word this_build(void)
{
	return word("%s/%zu/%zu", PACKAGE_VERSION, sizeof(struct config), sizeof(struct listing));
}

static size_t size_for(size_t count)
{
	return sizeof(struct snapshot) + count * sizeof(struct listing);
}

struct snapshot *snapshot_create(size_t count)
{
	struct snapshot *snapshot = calloc(1, size_for(count));

	if (snapshot) {
		COPY(snapshot->build, this_build().s);
		snapshot->size = size_for(count);
		snapshot->count = count;
	}
	return snapshot;
}

static bool is_whole(const struct snapshot *snapshot, size_t size)
{
	return strncmp(snapshot->build, this_build().s, sizeof(snapshot->build)) == 0 &&
	       snapshot->size == size && snapshot->count < size &&
	       size_for(snapshot->count) == size;
}

/* Not mapped: whoever lets go of a replaced file last must wait for the disk to free it. */
struct snapshot *snapshot_read(const char *path, struct snapshot *old)
{
	int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	struct snapshot *snapshot = NULL;
	struct stat file;

	if (fd >= 0 && fstat(fd, &file) == 0 && (size_t)file.st_size >= sizeof(*snapshot))
		snapshot = realloc(old, file.st_size);

	bool is_read = snapshot && read(fd, snapshot, file.st_size) == file.st_size &&
		       is_whole(snapshot, file.st_size);

	if (fd >= 0)
		close(fd);
	if (is_read)
		return snapshot;
	free(snapshot ?: old);
	return NULL;
}

struct sockaddr_un doorbell_address(const struct config *config)
{
	struct sockaddr_un address = { .sun_family = AF_UNIX };

	COPY(address.sun_path, word("%s/" DOORBELL_FILE, config->state_dir).s);
	return address;
}
