/* SPDX-License-Identifier: GPL-3.0-or-later */
/* The processes that play the VMs: one process group each. */
#pragma once

#include <stdbool.h>

struct guests;

struct guests *guests_create(const char *program);
/* Kills those that still run. */
void guests_destroy(struct guests *guests);

/* Fits emulator_config.on_vm. */
void guests_set(void *context, const char *name, bool running);
/* Collects the processes that have ended. */
void guests_reap(struct guests *guests);
