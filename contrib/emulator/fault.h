/* SPDX-License-Identifier: GPL-3.0-or-later */
/* Faults: what can be made to go wrong, until "clear". */
#pragma once

#include "quota.h"

#include <glib.h>

struct shortage {
	int64_t delay_ms; /* becomes until_ms with the first question */
	int64_t until_ms;
	bool at_insert; /* advice knows nothing of it */
};

enum affinity_fault {
	AFFINITY_RIGHT,
	AFFINITY_WRONG,
	AFFINITY_IGNORED /* reads back as asked for, but consumes another reservation */
};

enum mishap_type {
	MISHAP_NONE,
	/* Instead of the call. */
	MISHAP_RATE_LIMIT,
	MISHAP_TOO_MANY,
	MISHAP_ERROR_BEFORE,
	MISHAP_DELAY, /* the connection drops, and the call arrives later all the same */
	/* After the call has had its effect. */
	MISHAP_ERROR_AFTER,
	MISHAP_DROP,
	MISHAP_HANG,
	MISHAP_TRUNCATE,
	MISHAP_MALFORM,
};

/* Something that befalls the next calls of a method. */
struct mishap {
	enum mishap_type type;
	int64_t remaining;
	const char *method; /* a pattern */
};

/* Strings live in the chunk. A limit that does not bind is NEVER. */
struct faults {
	GStringChunk *strings;
	struct shortage shortages[ZONE_COUNT];
	int64_t late_ms;
	int64_t provision, assured, bulk_limit;
	const char *status, *status_of;
	enum affinity_fault affinity;
	const char *slow_vm, *never_boot; /* patterns */
	int64_t slow_vm_ms, slow_operations_ms;
	int64_t quotas[METRIC_COUNT]; /* -1 for the usual limit */
	GPtrArray *denied;	      /* patterns of permissions */
	GArray *mishaps;
	int64_t delay_ms, outage_until_ms;
	bool token_outage;
};

void faults_init(struct faults *faults);
void faults_release(struct faults *faults);

bool fault_hits_vm(const char *pattern, const char *name);
bool fault_denies(const struct faults *faults, const char *permission);
/* What befalls this call of a method such as futureReservations.insert. Uses the mishap up. */
enum mishap_type fault_next_mishap(struct faults *faults, const char *method);

/* -1 for NULL, or for anything but digits. */
int64_t count_parse(const char *text);
