// SPDX-License-Identifier: GPL-3.0-or-later
/* The emulator's ledger as plain structures, since it is read too often to go through JSON. */
#pragma once

#include "../../contrib/emulator/emulator.h"

#define PURCHASES_MOST 64
#define VMS_MOST 2048

struct bought {
	const char *name, *zone, *description, *status;
	uint64_t booking; /* from its name, or 0 */
	int64_t start_ms, end_ms;
	int64_t vms_end_ms; /* when Google takes the VMs away */
	int nodes, usable;
	bool is_dead; /* it is not billed, and delivers nothing */
	bool is_deleted;
};

struct instance {
	const char *name, *zone;
	char node[32];		 /* that its slurmd serves */
	const char *reservation; /* that it consumes, or NULL */
	uint64_t booking;	 /* from its label, or 0 */
	bool is_reservation_bound, keeps_disk;
	bool is_up, is_leaving, is_deleted;
	int phase; /* any number that changes with its status */
};

/* Entries keep their places, and their strings are the emulator's. */
struct ledger {
	int purchase_count, vm_count;
	struct bought purchases[PURCHASES_MOST];
	struct instance vms[VMS_MOST];
	int templates;
	int slice_parts; /* managed groups, policies and queued resources */
};

/* Brings the ledger up to date. True if anything in it has changed. */
bool ledger_read(struct ledger *ledger, const struct emulator *emu);
