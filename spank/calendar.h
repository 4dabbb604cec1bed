// SPDX-License-Identifier: GPL-3.0-or-later
/* The SPANK plugin's two halves: one in sbatch, salloc and srun, and one in slurmstepd. */
#pragma once

#include <slurm/spank.h>
#include <stdint.h>

void client_register(spank_t spank);

/* Drops the options of an enclosing job, before Slurm takes them for this submission's own. */
void client_forget_inherited(spank_t spank);

/* Tells job_submit what only the client knows. */
int client_describe(spank_t spank);

void client_finish(void);

/* Takes the options, and what came with them, out of the environment of a job's tasks. */
void client_erase_traces(spank_t spank);

/* Prints what the daemon has made of the submission with this ticket, if it says so soon. */
void verdict_print(uint64_t ticket);

/* Decides, once for the step, whether it may run on this node. The arguments are plugstack's. */
void guard_judge(spank_t spank, int count, char **arguments);

/* In a task's own process, before it runs: returns only if it may. */
void guard_enforce(void);
