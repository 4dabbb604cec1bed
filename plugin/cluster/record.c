// SPDX-License-Identifier: GPL-3.0-or-later
/* The memory of a job's record, which needs no Slurm. */
#include "cluster/cluster.h"

struct cluster_job *cluster_job_copy(const struct cluster_job *job)
{
	struct cluster_job *copy = g_new(struct cluster_job, 1);

	*copy = *job;
	copy->partition = g_strdup(job->partition);
	copy->account = g_strdup(job->account);
	copy->qos = g_strdup(job->qos);
	copy->reservation = g_strdup(job->reservation);
	copy->comment = g_strdup(job->comment);
	return copy;
}

void cluster_job_free(struct cluster_job *job)
{
	if (!job)
		return;
	g_free(job->partition);
	g_free(job->account);
	g_free(job->qos);
	g_free(job->reservation);
	g_free(job->comment);
	g_free(job);
}
