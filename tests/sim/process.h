// SPDX-License-Identifier: GPL-3.0-or-later
/* slurmcald as a process: its starts and deaths, and the ways to reach it. */
#pragma once

#include "disk.h"

enum point {
	POINT_BEFORE_COMMIT,
	POINT_AFTER_COMMIT,
	POINT_BEFORE_HTTP,
	POINT_AFTER_HTTP,
	POINT_BEFORE_SLURM,
	POINT_AFTER_SLURM,
};

#define POINTS (POINT_AFTER_SLURM + 1)

extern struct process {
	int points;	 /* that it has passed */
	int fatal_point; /* at which it dies, counted from 1 */
	bool is_held_down;
} process;

void process_begin(void);
void process_end(void);

bool process_is_up(void);
int process_trackers(void);

/* Where it may die. False if it is dead, now or already. */
bool process_reaches(enum point point);

/* SIGKILL. It is started again after a moment, unless it is held down. */
void process_kill(void);
void process_reap(void);
void process_start(void *unused);

void process_ring(uid_t uid);
bool process_back_up(void);
bool process_reload(void);

/* Runs a command of scalendar, written with ' for ". Its user repeats it until an answer comes. */
void process_command(uid_t uid, const char *format, ...) PRINTF(2, 3);
