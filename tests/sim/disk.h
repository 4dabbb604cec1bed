// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "daemon/store.h"
#include "site.h"

enum store_fate {
	STORE_KEPT,
	STORE_LOST,
	STORE_CORRUPTED,
	STORE_RESTORED /* from the last backup */
};

extern struct disk {
	bool is_full, has_backup;
	enum store_fate fate; /* before the daemon's next start */
	bool has_amnesia;     /* since such a fate, no daemon has stored what Google lists */
	GHashTable *closed;   /* the ids of those that were ever stored as over */
	GPtrArray *bookings;  /* as they were last committed */
} disk;

#define FOR_EACH_STORED(booking) \
	FOR_EACH(booking, (struct booking **)disk.bookings->pdata, disk.bookings->len)

void disk_prepare(void); /* once for each process */
void disk_begin(void);

/* Before and after the daemon opens its store. */
void disk_meet_fate(void);
void disk_read(struct store *store);

void disk_back_up(struct store *store);
const struct booking *disk_booking(uint64_t id); /* NULL if there is none */

/* What job_submit reads. */
struct market disk_market(void);
