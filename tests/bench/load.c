// SPDX-License-Identifier: GPL-3.0-or-later
/*
 * Calls slurmctld as fast as one client can, which sbatch and scontrol are too slow for.
 *
 *	load submit COUNT PARTITION [RESERVATION]
 *	load release COUNT LAST_JOB RESERVATION		the update that slurmcald makes
 */
#include <slurm/slurm.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#define DEADLINE_AHEAD 36000

static int submit(char *partition, char *reservation)
{
	char script[] = "#!/bin/sh\n", variable[] = "PATH=/bin", folder[] = "/";
	char *environment[] = { variable };
	submit_response_msg_t *reply = NULL;
	job_desc_msg_t job;

	slurm_init_job_desc_msg(&job);
	job.script = script;
	job.environment = environment;
	job.env_size = 1;
	job.work_dir = folder;
	job.user_id = getuid();
	job.group_id = getgid();
	job.time_limit = 10;
	job.partition = partition;
	job.reservation = reservation;

	int error = slurm_submit_batch_job(&job, &reply);

	slurm_free_submit_response_response_msg(reply);
	return error;
}

static int release(long id, char *reservation)
{
	char name[24], comment[] = "released into its booking";
	job_array_resp_msg_t *reply = NULL;
	job_desc_msg_t change;

	snprintf(name, sizeof(name), "%ld", id);
	slurm_init_job_desc_msg(&change);
	change.job_id_str = name;
	change.reservation = reservation;
	change.admin_comment = comment;
	change.deadline = time(NULL) + DEADLINE_AHEAD;
	change.time_min = 10;

	int error = slurm_update_job2(&change, &reply);

	slurm_free_job_array_resp(reply);
	return error;
}

int main(int count, char **arguments)
{
	if (count < 4)
		return 2;
	slurm_init(NULL);
	for (long left = strtol(arguments[2], NULL, 10); left-- > 0;)
		if (strcmp(arguments[1], "submit") == 0
			    ? submit(arguments[3], arguments[4])
			    : release(strtol(arguments[3], NULL, 10) - left, arguments[4])) {
			slurm_perror(arguments[1]);
			return 1;
		}
	return 0;
}
