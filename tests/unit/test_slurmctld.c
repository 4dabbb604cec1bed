// SPDX-License-Identifier: GPL-3.0-or-later
#include "test_slurmctld.h"

#include "test_core.h"

/* As in Slurm, a header precedes each block, so that free() and xfree() cannot be mixed. */
#define HEADER "xmalloc"

struct slurmctld slurmctld;

/* What the plugin takes from the program that loads it. */
char *default_part_name = "cpu";
char *slurm_xstrdup(const char *string);
void slurm_xstrcat(char **string, const char *more);
void slurm_xfree(void **pointer);
void slurm_error(const char *format, ...) PRINTF(1, 2);

char *slurm_xstrdup(const char *string)
{
	return g_strconcat(HEADER, string, NULL) + strlen(HEADER);
}

void slurm_xfree(void **pointer)
{
	char *block = *pointer ? (char *)*pointer - strlen(HEADER) : NULL;

	assert_true(!block || has_prefix(block, HEADER));
	g_free(block);
	*pointer = NULL;
}

void slurm_xstrcat(char **string, const char *more)
{
	g_autofree char *joined = g_strconcat(*string ? *string : "", more, NULL);

	slurm_xfree((void **)string);
	*string = slurm_xstrdup(joined);
}

void slurm_error(const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	g_vsnprintf(slurmctld.logged.s, sizeof(slurmctld.logged.s), format, arguments);
	va_end(arguments);
}

#define MEMBER(name) \
	{ \
#name, offsetof(job_desc_msg_t, name), sizeof(slurmctld.job.name) \
	}

static const struct member {
	const char *name;
	size_t offset, size;
} strings[] = {
	MEMBER(account),   MEMBER(admin_comment), MEMBER(array_inx),
	MEMBER(dependency), MEMBER(partition),	  MEMBER(req_nodes),
	MEMBER(reservation), MEMBER(script),	  MEMBER(tres_per_job),
}, numbers[] = {
	MEMBER(begin_time), MEMBER(bitflags),  MEMBER(deadline), MEMBER(het_job_offset),
	MEMBER(max_nodes),  MEMBER(min_nodes), MEMBER(priority), MEMBER(time_limit),
	MEMBER(time_min),   MEMBER(user_id),
};

static void *place_of(const struct member *member)
{
	return (char *)&slurmctld.job + member->offset;
}

static void forget_job(void)
{
	EACH(member, strings)
	slurm_xfree(place_of(member));
	slurm_xfree((void **)&slurmctld.message);
	g_strfreev(slurmctld.job.spank_job_env);
	memset(&slurmctld.job, 0, sizeof(slurmctld.job));
}

static bool set_member(const char *key, const char *value)
{
	bool is_from_now = *value == '+';
	uint64_t number = strtoull(value, NULL, 10) + (is_from_now ? time(NULL) : 0);

	EACH(member, strings)
	if (same(member->name, key)) {
		slurm_xfree(place_of(member));
		slurm_xstrcat(place_of(member), value);
		return true;
	}
	EACH(member, numbers)
	if (same(member->name, key)) {
		if (member->size == sizeof(uint32_t))
			*(uint32_t *)place_of(member) = number;
		else
			*(uint64_t *)place_of(member) = number;
		return true;
	}
	return false;
}

void slurmctld_describe(const char *items)
{
	g_auto(GStrv) list = g_strsplit(items, "\t", -1);
	job_desc_msg_t *job = &slurmctld.job;

	forget_job();
	job->het_job_offset = job->max_nodes = job->min_nodes = job->priority = NO_VAL;
	job->time_limit = job->time_min = job->user_id = NO_VAL;
	job->spank_job_env = g_new0(char *, g_strv_length(list) + 1);
	for (char **item = list; *item; item++) {
		g_autofree char *key = g_strndup(*item, strcspn(*item, "="));
		const char *value = strchr(*item, '=');
		bool is_option = list_has("max_cost,name,window,zone,share_with", key);

		if (!value || !set_member(key, value + 1))
			job->spank_job_env[job->spank_job_env_size++] = g_strconcat(
				is_option ? "SPANK__SLURM_SPANK_OPTION_calendar_calendar_" : "",
				*item, NULL);
	}
}

int slurmctld_submit(uid_t uid, const char *items)
{
	slurmctld_describe(items);
	return slurmctld.job_submit(&slurmctld.job, uid, &slurmctld.message);
}

void slurmctld_publish(size_t count)
{
	g_autofree struct snapshot *snapshot = snapshot_create(count);
	time_t now = time(NULL);

	snapshot->config = slurmctld.config;
	for (size_t i = 0; i < count; i++) {
		snapshot->listings[i] =
			(struct listing){ i + 1, ALICE,	  4,	now,
					  now,	 2 * DAY, true, .partition = "gpu" };
		COPY(snapshot->listings[i].name, word("b%zu", i).s);
	}
	scratch_write(SNAPSHOT_FILE, snapshot, (ssize_t)snapshot->size);
}

void slurmctld_start(const char *settings)
{
	const char *plugin = "plugin/.libs/job_submit_calendar.so";
	g_autofree char *text =
		g_strdup_printf("StateDir=%s\nMaxBookingCost=1M\nMonthlyBudget=1M\n%s%s",
				scratch_folder(), settings, site);
	struct text why;

	slurmctld = (struct slurmctld){ .init = plugin_symbol(plugin, "init"),
					.fini = plugin_symbol(plugin, "fini"),
					.job_submit = plugin_symbol(plugin, "job_submit"),
					.job_modify = plugin_symbol(plugin, "job_modify") };
	config_from(text, strlen(text), &slurmctld.config, &why);
	setenv("SLURM_CONF", scratch_path("slurm.conf"), true);
	assert_int_equal(slurmctld.init(), SLURM_SUCCESS);
}

void slurmctld_stop(void)
{
	forget_job();
	slurmctld.fini();
	scratch_empty();
}
