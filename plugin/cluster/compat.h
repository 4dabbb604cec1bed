// SPDX-License-Identifier: GPL-3.0-or-later
/* Slurm's public headers, with all that differs between releases 22.05 and 26.05 evened out. */
#pragma once

/* From 26.05, calls take a slurm_step_id_t unless this brings back the plain job id. */
#define SLURM_BACKWARD_COMPAT

#include <errno.h>
#include <slurm/slurm.h>
#include <slurm/slurm_errno.h>
#include <slurm/slurmdb.h>
#include <stdbool.h>
#include <stdlib.h>

#define SLURM_SINCE(major, minor) (SLURM_VERSION_NUMBER >= SLURM_VERSION_NUM(major, minor, 0))

/* hostlist_t, List and ListIterator were pointers once, and are structures or gone now. */
typedef __typeof__(slurm_hostlist_create(NULL)) hostlist_ref;
typedef __typeof__(slurm_list_create(NULL)) list_ref;
typedef __typeof__(slurm_list_iterator_create(NULL)) list_iterator_ref;

/* Before 23.02, powered-down cloud nodes are hidden even from SlurmUser, unless this is set. */
#if SLURM_SINCE(23, 2)
#define SHOWS_CLOUD_NODES(conf) true
#else
#define SHOWS_CLOUD_NODES(conf) ((conf)->private_data & PRIVATE_CLOUD_NODES)
#endif

#if SLURM_SINCE(26, 5)
#define slurm_free_ctl_conf slurm_free_conf
#define free_reservation_name(name) slurm_xfree((void **)&(name))
#else
#define free_reservation_name(name) free(name)
#endif

/* Every release exports or sends these, but not every release declares them in public. */
#ifndef ACCOUNTING_ENFORCE_ASSOCS
#define ACCOUNTING_ENFORCE_ASSOCS 0x0001
#define ACCOUNTING_ENFORCE_LIMITS 0x0002
#endif

char *slurm_bit_fmt_full(bitstr_t *bitmap);
void slurm_xfree(void **pointer);
void slurm_free_will_run_response_msg(will_run_response_msg_t *response);

/*
 * libslurm frees a reply but for some of its strings, which differ by release. A command does not
 * notice, but a daemon would grow by each job's AdminComment at every look. Where a release does
 * free one, it finds NULL.
 */
static inline void free_string(char **string)
{
	slurm_xfree((void **)string);
}

static inline void free_job_reply(job_info_msg_t *reply)
{
	for (uint32_t index = 0; reply && index < reply->record_count; index++) {
		slurm_job_info_t *job = &reply->job_array[index];

		free_string(&job->admin_comment);
		free_string(&job->cluster_features);
		free_string(&job->cronspec);
		free_string(&job->prefer);
		free_string(&job->system_comment);
#if SLURM_SINCE(23, 2)
		free_string(&job->container_id);
		free_string(&job->failed_node);
#endif
#if SLURM_SINCE(24, 5)
		free_string(&job->resv_ports);
#endif
#if SLURM_SINCE(25, 5)
		free_string(&job->licenses_allocated);
#endif
	}
	slurm_free_job_info_msg(reply);
}

static inline void free_node_reply(node_info_msg_t *reply)
{
	for (uint32_t index = 0; reply && index < reply->record_count; index++) {
		node_info_t *node = &reply->node_array[index];

		free_string(&node->bcast_address);
		free_string(&node->comment);
		free_string(&node->extra);
#if SLURM_SINCE(23, 11)
		free_string(&node->instance_type);
#endif
#if SLURM_SINCE(24, 5)
		free_string(&node->gpu_spec);
#endif
#if SLURM_SINCE(25, 11)
		free_string(&node->parameters);
#endif
	}
	slurm_free_node_info_msg(reply);
}

static inline void free_reservation_reply(reserve_info_msg_t *reply)
{
	for (uint32_t index = 0; reply && index < reply->record_count; index++) {
		free_string(&reply->reservation_array[index].groups);
#if SLURM_SINCE(23, 2)
		free_string(&reply->reservation_array[index].comment);
#endif
	}
	slurm_free_reservation_info_msg(reply);
}

/* After a failed call: whether slurmctld said no, as opposed to nothing or "try again". */
static inline bool error_is_refusal(int error)
{
	if (error == ESLURM_IN_STANDBY_MODE || error == ESLURM_TRANSITION_STATE_NO_UPDATE)
		return false;
#if !SLURM_SINCE(24, 11)
	if (error == ESLURM_JOB_SETTING_DB_INX)
		return false;
#endif
	/* slurmctld's own codes are the two thousands. */
	return error / 1000 == ESLURM_INVALID_PARTITION_NAME / 1000 || error == EINVAL;
}

/* Asked for one job, slurmctld may send its whole array. NULL if the job is not among them. */
static inline const slurm_job_info_t *find_job(const job_info_msg_t *jobs, uint32_t id)
{
	for (uint32_t index = 0; index < jobs->record_count; index++)
		if (jobs->job_array[index].job_id == id)
			return &jobs->job_array[index];
	return NULL;
}
