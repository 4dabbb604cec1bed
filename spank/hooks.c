// SPDX-License-Identifier: GPL-3.0-or-later
/*
 * What Slurm calls. On a node only the task's own hook may fail: a failure in any earlier one
 * drains the node, which is paid for.
 */
#include <slurm/slurm_version.h>
#include <stdbool.h>

#include "calendar.h"

SPANK_PLUGIN(calendar, 1)

static bool is_client(void)
{
	return spank_context() == S_CTX_LOCAL || spank_context() == S_CTX_ALLOCATOR;
}

int slurm_spank_init(spank_t spank, int count, char **arguments)
{
	(void)count, (void)arguments;
	if (is_client())
		client_forget_inherited(spank);
	if (is_client() || spank_remote(spank))
		client_register(spank);
	return 0;
}

int slurm_spank_init_post_opt(spank_t spank, int count, char **arguments)
{
	if (is_client())
		return client_describe(spank);
	if (spank_remote(spank)) {
		client_erase_traces(spank);
		guard_judge(spank, count, arguments);
	}
	return 0;
}

int slurm_spank_task_init_privileged(spank_t spank, int count, char **arguments)
{
	(void)spank, (void)count, (void)arguments;
	guard_enforce();
	return 0;
}

int slurm_spank_exit(spank_t spank, int count, char **arguments)
{
	(void)spank, (void)count, (void)arguments;
	if (is_client())
		client_finish();
	return 0;
}
