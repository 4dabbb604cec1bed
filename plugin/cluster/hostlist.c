// SPDX-License-Identifier: GPL-3.0-or-later
/* Slurm's host lists, which need no slurmctld and no slurm_init(). */
#include <stdlib.h>

#include "cluster/cluster.h"
#include "cluster/compat.h"

char **cluster_expand(const char *list)
{
	hostlist_ref hosts = slurm_hostlist_create(list);
	GPtrArray *names;

	if (!hosts)
		return NULL;
	names = g_ptr_array_new();
	for (char *name; (name = slurm_hostlist_shift(hosts)); free(name))
		g_ptr_array_add(names, g_strdup(name));
	g_ptr_array_add(names, NULL);
	slurm_hostlist_destroy(hosts);
	return (char **)g_ptr_array_free(names, false);
}

char *cluster_compress(char *const *names, int count)
{
	hostlist_ref hosts = slurm_hostlist_create(NULL);
	char *ranged, *list;

	FOR_EACH(name, names, count)
		slurm_hostlist_push_host(hosts, *name);
	ranged = slurm_hostlist_ranged_string_xmalloc(hosts);
	list = g_strdup(ranged);
	slurm_xfree((void **)&ranged);
	slurm_hostlist_destroy(hosts);
	return list;
}
