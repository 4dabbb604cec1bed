// SPDX-License-Identifier: GPL-3.0-or-later
/* Slurm's own limit for our SPANK plugin: one that registers as many options, and does no more. */
#include <slurm/slurm_version.h>
#include <slurm/spank.h>
#include <stddef.h>

SPANK_PLUGIN(options, 1)

int slurm_spank_init(spank_t spank, int count, char **arguments)
{
	static char *const names[] = { "calendar-a", "calendar-b", "calendar-c", "calendar-d",
				       "calendar-e" };

	(void)count, (void)arguments;
	for (size_t i = 0; i < sizeof(names) / sizeof(*names); i++)
		if (spank_option_register(
			    spank, &(struct spank_option){ names[i], "VALUE", "", 1, 0, NULL }))
			return -1;
	return 0;
}
