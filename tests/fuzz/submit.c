// SPDX-License-Identifier: GPL-3.0-or-later
/* A job as slurmctld hands it to job_submit_calendar.so, written as slurmctld_describe() reads. */
#include "../unit/test_slurmctld.h"
#include "fuzz.h"

static void check_purchase(const struct request *request, const char *input)
{
	const struct partition *partition = config_partition(&slurmctld.config, request->partition);
	const struct machine *machine = machine_find(partition->machine);
	time_t now = time(NULL);
	struct text why;

	g_assert_true(slurmctld.job.script && strstr(input, "max_cost="));
	g_assert_true(machine_check_nodes(machine, (int)request->nodes, &why));
	g_assert_true(request->length >= WINDOW_SHORTEST && request->length <= WINDOW_LONGEST);
	g_assert_true(now + machine_lead(machine) <= request->earliest &&
		      request->earliest <= request->latest &&
		      request->latest <= now + machine_horizon(machine));
	g_assert_cmpint(money_cost(partition->price, (int)request->nodes, request->length), <=,
			MIN(request->ceiling, slurmctld.config.max_booking_cost));
}

void fuzz_submit(char *input, size_t size G_GNUC_UNUSED)
{
	job_desc_msg_t *job = &slurmctld.job;
	struct text message = { 0 };
	struct request request;

	if (!slurmctld.init) {
		slurmctld_start("");
		slurmctld_publish(2);
	}

	bool is_taken = slurmctld_submit(ALICE, input) == SLURM_SUCCESS;

	if (slurmctld.message || !is_taken) {
		text_add(&message, "%s", slurmctld.message ? slurmctld.message : "");
		assert_message(&message);
	}
	if (is_taken && !slurmctld.message) {
		g_assert_false(request_thaw(job->admin_comment, &request));
		FOR_EACH_ITEM(partition, job->partition)
			g_assert_null(config_partition(&slurmctld.config, partition.word.s));
	} else if (is_taken) {
		g_assert_true(request_thaw(job->admin_comment, &request));
		g_assert_cmpstr(job->reservation, ==, word(PARKING_PREFIX "%s", job->partition).s);
		if (request.ceiling)
			check_purchase(&request, input);
	}
	slurmctld.job_modify(job, NULL, ALICE, &slurmctld.message);
}
