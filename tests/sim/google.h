// SPDX-License-Identifier: GPL-3.0-or-later
/* The emulator, and the network between it and the daemon. */
#pragma once

#include "ledger.h"
#include "world.h"

extern struct ledger ledger;

void google_begin(void);
void google_end(void);

int64_t google_next_ms(void);
void google_advance(void);

/* A line of doc/emulator.md's faults. */
void google_fault(const char *format, ...) PRINTF(1, 2);

/* Someone else's call, to a path below the project. Takes ' for " in the body. */
bool google_call(const char *method, const char *path, const char *body);

#define FOR_EACH_PURCHASE(bought) FOR_EACH(bought, ledger.purchases, ledger.purchase_count)
#define FOR_EACH_VM(vm) FOR_EACH(vm, ledger.vms, ledger.vm_count)
