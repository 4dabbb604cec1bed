// SPDX-License-Identifier: GPL-3.0-or-later
/* Faults come in storms. When a storm ends, all that can be mended from outside is. */
#pragma once

#include "ledger.h"
#include "process.h"

#define ADMINISTRATORS_REASON "bad fan"
#define STRANGERS_RESERVATION "maintenance"

void faults_begin(void);

/* May put a storm around each of these moments of a booking, and one between the last two. */
void faults_plan(int64_t asked_ms, int64_t start_ms, int64_t closing_ms);
bool faults_are_over(void);

/* What befalls one call. */
bool faults_crash(enum point point);
bool faults_let_http(const struct emulator_request *request); /* may arm a fault of Google's */
bool faults_let_slurm(void);
bool faults_let_whole_update(void);
bool faults_let_ring(void);
int64_t faults_slurm_delay_ms(void);

/* When the last call that the network has delayed arrives at Google. */
int64_t faults_last_arrival_ms(void);

/* mischief.c: what happens once, or lasts until the storm ends. */

enum phase {
	WHILE_BUYING = 1 << 0,
	WHILE_STARTING = 1 << 1,
	WHILE_RUNNING = 1 << 2,
	WHILE_ENDING = 1 << 3,
};

struct mischief {
	const char *name;
	unsigned phases;
	int64_t longest_ms;   /* that a storm lasts after it */
	bool (*strike)(void); /* false if it finds nothing to strike */
	const char *line;     /* or else a fault of the emulator's */
};

extern const struct mischief mischiefs[];
extern const int mischief_count;

void mischief_mend(void);
bool faults_kill_vm(void);
