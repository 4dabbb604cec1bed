// SPDX-License-Identifier: GPL-3.0-or-later
/*
 * Slurm's ResumeProgram. It passes ordinary nodes to the site's own program and does nothing for
 * calendar nodes, whose VMs only the daemon makes: powering one up can never start an on-demand VM.
 */
#include <errno.h>
#include <json.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <syslog.h>
#include <unistd.h>

#include "cluster/cluster.h"
#include "core/config.h"

#define RESUME_FILE "SLURM_RESUME_FILE"

static GHashTable *calendar_nodes(const struct config *config)
{
	GHashTable *nodes = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);

	FOR_EACH(pool, config->pools, config->pool_count) {
		g_auto(GStrv) names = cluster_expand(pool->nodes);

		for (char **name = names; name && *name; name++)
			g_hash_table_add(nodes, g_strdup(*name));
	}
	return nodes;
}

/* The host list without our nodes; as it was given, if it has none of them. */
static char *without(GHashTable *ours, const char *list)
{
	g_auto(GStrv) names = cluster_expand(list);
	g_autoptr(GPtrArray) others = g_ptr_array_new();

	for (char **name = names; name && *name; name++)
		if (!g_hash_table_contains(ours, *name))
			g_ptr_array_add(others, *name);
	if (!names || others->len == g_strv_length(names))
		return g_strdup(list);
	return cluster_compress((char **)others->pdata, others->len);
}

/* Takes our nodes out of an object's host lists. False if that empties one. */
static bool filter_lists(GHashTable *ours, json_object *object)
{
	/* Slurm renamed these in 23.02. */
	static const char *const keys[] = { "all_nodes", "all_nodes_resume", "nodes",
					    "nodes_resume" };
	bool has_nodes = true;

	FOR_EACH(key, keys, COUNT_OF(keys)) {
		const char *list = json_object_get_string(json_object_object_get(object, *key));
		g_autofree char *others = list ? without(ours, list) : NULL;

		if (others) {
			json_object_object_add(object, *key, json_object_new_string(others));
			has_nodes = has_nodes && *others;
		}
	}
	return has_nodes;
}

/* A site's program may read its nodes from this file. The copy lives as long as this process. */
static void filter_resume_file(GHashTable *ours)
{
	const char *path = getenv(RESUME_FILE);
	json_object *root = path ? json_object_from_file(path) : NULL;
	json_object *jobs = json_object_object_get(root, "jobs");
	int copy = root ? memfd_create(RESUME_FILE, 0) : -1;

	if (json_object_is_type(jobs, json_type_array))
		for (size_t index = json_object_array_length(jobs); index--;)
			if (!filter_lists(ours, json_object_array_get_idx(jobs, index)))
				json_object_array_del_idx(jobs, index, 1);
	filter_lists(ours, root);
	if (copy >= 0 && !json_object_to_fd(copy, root, JSON_C_TO_STRING_PLAIN))
		setenv(RESUME_FILE, word("/proc/%d/fd/%d", getpid(), copy).s, true);
	json_object_put(root);
}

int main(int count, char **arguments)
{
	static struct config config;
	g_autoptr(GHashTable) ours = NULL;
	g_autofree char *others = NULL;
	char path[PATH_SIZE];
	struct text why;

	/* slurmctld discards what its programs print. */
	openlog("slurm-calendar-resume", LOG_PERROR, LOG_DAEMON);
	if (count < 2) {
		syslog(LOG_ERR, "usage: resume HOSTLIST, as ResumeProgram in slurm.conf");
		return 2;
	}
	config_path(path);
	if (!config_load(path, &config, &why))
		syslog(LOG_WARNING, "%s", why.s);
	ours = calendar_nodes(&config);
	others = without(ours, arguments[1]);
	if (!*others)
		return 0;
	if (!*config.site_resume_program) {
		syslog(LOG_ERR, "cannot resume %s: %s has no SiteResumeProgram", others, path);
		return 1;
	}
	if (!same(others, arguments[1]))
		filter_resume_file(ours);
	arguments[0] = config.site_resume_program;
	arguments[1] = others;
	execv(arguments[0], arguments);
	syslog(LOG_ERR, "cannot resume %s: %s: %s", others, arguments[0], strerror(errno));
	return 1;
}
