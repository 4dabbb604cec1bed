// SPDX-License-Identifier: GPL-3.0-or-later
#include "cluster/call.h"

#include <pthread.h>

static void initialize(void)
{
	slurm_init(NULL);
}

void call_prepare(void)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	pthread_once(&once, initialize);
	errno = 0;
}

int call_error(void)
{
	return errno ? errno : SLURM_ERROR;
}

enum cluster_result call_result(int error, struct text *why, const char *format, ...)
{
	g_autofree char *action = NULL;
	va_list arguments;

	if (!error)
		return CLUSTER_OK;
	va_start(arguments, format);
	action = g_strdup_vprintf(format, arguments);
	va_end(arguments);
	fail(why, "cannot %s: %s", action, slurm_strerror(error));
	return error_is_refusal(error) ? CLUSTER_REFUSED : CLUSTER_UNREACHABLE;
}

const partition_info_t *find_partition(const partition_info_msg_t *partitions, const char *name)
{
	FOR_EACH(partition, partitions->partition_array, partitions->record_count)
		if (same(partition->name, name))
			return partition;
	return NULL;
}

enum cluster_result cluster_load_settings(struct cluster_settings *settings, struct text *why)
{
	g_autoptr(slurm_conf_t) conf = NULL;
	int error = CALL(slurm_load_ctl_conf(0, &conf));

	if (error)
		return call_result(error, why, "read Slurm's configuration");
	*settings = (struct cluster_settings){
		.slurm_user = conf->slurm_user_id,
		.started = conf->boot_time,
		.suspend_timeout = conf->suspend_timeout,
		.resume_timeout = conf->resume_timeout,
		.has_accounting = conf->accounting_storage_enforce & ACCOUNTING_ENFORCE_ASSOCS,
		.private_jobs = conf->private_data & PRIVATE_DATA_JOBS,
		.private_reservations = conf->private_data & PRIVATE_DATA_RESERVATIONS,
		.private_usage = conf->private_data & PRIVATE_DATA_USAGE,
	};
	COPY(settings->name, conf->cluster_name);
	COPY(settings->mail_program, conf->mail_prog ? conf->mail_prog : "");
	COPY(settings->mail_domain, conf->mail_domain ? conf->mail_domain : "");
	return CLUSTER_OK;
}
