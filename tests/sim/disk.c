// SPDX-License-Identifier: GPL-3.0-or-later
/* The daemon's files: the real store, whose commits the linker leads through here, and the
 * snapshot. */
#include "disk.h"

#include <errno.h>
#include <glib/gstdio.h>
#include <sqlite3.h>
#include <stdio.h>

#include "core/snapshot.h"
#include "daemon/daemon.h"
#include "process.h"
#include "promises.h"

#define BACKUP_FILE "backup.db"
#define SNAPSHOT_SIZE (sizeof(struct snapshot) + PURCHASES_MOST * sizeof(struct listing))

struct disk disk;

/* It is large and often written, so it stays in memory. */
static struct snapshot *published, *next_published;

__typeof__(store_save) __real_store_save, __wrap_store_save;
__typeof__(store_set_value) __real_store_set_value, __wrap_store_set_value;
__typeof__(fopen) __real_fopen, __wrap_fopen;
__typeof__(rename) __real_rename, __wrap_rename;

static struct word path_of(const char *file)
{
	return word("%s/%s", site.config.state_dir, file);
}

static struct booking **find_stored(uint64_t id)
{
	FOR_EACH_STORED(booking)
		if ((*booking)->id == id)
			return booking;
	return NULL;
}

const struct booking *disk_booking(uint64_t id)
{
	struct booking **found = find_stored(id);

	return found ? *found : NULL;
}

static void note_stored(const struct booking *booking, void *unused)
{
	struct booking **known = find_stored(booking->id);

	(void)unused;
	if (!known || (*known)->state != booking->state)
		stir();
	if (!booking_is_live(booking))
		g_hash_table_add(disk.closed, g_memdup(&booking->id, sizeof(booking->id)));
	if (known)
		g_ptr_array_remove_fast(disk.bookings, *known);
	g_ptr_array_add(disk.bookings, booking_copy(booking));
}

static bool may_commit(struct text *why)
{
	return (process_reaches(POINT_BEFORE_COMMIT) && !disk.is_full) ||
	       fail(why, "the store: database or disk is full");
}

bool __wrap_store_save(struct store *store, const struct booking *booking,
		       const struct event *event, struct text *why)
{
	if (!may_commit(why))
		return false;
	if (!__real_store_save(store, booking, event, why))
		g_error("%s", why->s);
	/* A job that has outlasted the store with its consent unused may ask again. */
	if (!find_stored(booking->id))
		g_hash_table_remove(disk.closed, &booking->id);
	note_stored(booking, NULL);
	process_reaches(POINT_AFTER_COMMIT);
	return true;
}

bool __wrap_store_set_value(struct store *store, const char *name, int64_t value, struct text *why)
{
	if (!may_commit(why))
		return false;
	if (!__real_store_set_value(store, name, value, why))
		g_error("%s", why->s);
	if (same(name, VALUE_BUYING_OFF))
		promises_see_buying(!value);
	process_reaches(POINT_AFTER_COMMIT);
	return true;
}

FILE *__wrap_fopen(const char *path, const char *mode)
{
	if (!g_str_has_suffix(path, SNAPSHOT_FILE ".new"))
		return __real_fopen(path, mode);
	errno = ENOSPC;
	return disk.is_full || !process_is_up() ? NULL
						: fmemopen(next_published, SNAPSHOT_SIZE, "r+");
}

int __wrap_rename(const char *from, const char *to)
{
	struct snapshot *spare = published;

	if (!g_str_has_suffix(to, SNAPSHOT_FILE))
		return __real_rename(from, to);
	published = next_published;
	next_published = spare;
	return 0;
}

struct market disk_market(void)
{
	return (struct market){ &site.config, published->listings, published->count, clock_now() };
}

static void remove_store(void)
{
	FOR_EACH_ITEM(file, STORE_FILE " " STORE_FILE "-wal")
		g_unlink(path_of(file.word.s).s);
}

void disk_back_up(struct store *store)
{
	struct text why;

	g_unlink(path_of(BACKUP_FILE).s);
	if (!store_backup(store, path_of(BACKUP_FILE).s, &why))
		g_error("%s", why.s);
	disk.has_backup = true;
}

void disk_meet_fate(void)
{
	bool is_restored = disk.fate == STORE_RESTORED && disk.has_backup;

	if (disk.fate == STORE_KEPT)
		return;
	trace("the store is %s", is_restored ? "restored from the backup" : "lost");
	remove_store();
	if (disk.fate == STORE_CORRUPTED)
		g_file_set_contents(path_of(STORE_FILE).s, "This is no database.", -1, NULL);
	if (is_restored)
		g_rename(path_of(BACKUP_FILE).s, path_of(STORE_FILE).s);
	disk.has_backup &= !is_restored;
	disk.has_amnesia = true;
}

void disk_read(struct store *store)
{
	struct text why;

	if (disk.fate == STORE_CORRUPTED)
		require(!g_unlink(path_of(word(STORE_FILE ".corrupt-%ld", clock_now()).s).s),
			PROMISE_TRACKED, "the corrupt store was not set aside");
	disk.fate = STORE_KEPT;
	g_ptr_array_set_size(disk.bookings, 0);
	if (!store_each(store, &(struct store_filter){ 0 }, note_stored, NULL, &why))
		g_error("%s", why.s);
	promises_see_buying(!store_value(store, VALUE_BUYING_OFF));
}

void disk_prepare(void)
{
	/* These spare locks, of which one thread in one process has no need. */
	sqlite3_config(SQLITE_CONFIG_SINGLETHREAD);
	sqlite3_config(SQLITE_CONFIG_MEMSTATUS, false);
	sqlite3_vfs_register(sqlite3_vfs_find("unix-excl"), true);
	published = g_malloc0(SNAPSHOT_SIZE);
	next_published = g_malloc0(SNAPSHOT_SIZE);
	disk.closed = g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, NULL);
	disk.bookings = g_ptr_array_new_with_free_func((GDestroyNotify)booking_free);
}

void disk_begin(void)
{
	disk = (struct disk){ .closed = disk.closed, .bookings = disk.bookings };
	g_hash_table_remove_all(disk.closed);
	published->count = 0;
	remove_store();
}
