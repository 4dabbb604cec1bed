// SPDX-License-Identifier: GPL-3.0-or-later
/* What job_submit_calendar.so does to a job, and that it keeps nothing of one. */
#include "test_slurmctld.h"

#include <slurm/slurm_errno.h>
#include <sys/socket.h>
#include <unistd.h>

#include "test_core.h"

#define SHAPE "partition=h4d\tmin_nodes=2\ttime_limit=60"
#define QUOTE "script=#!\t" SHAPE
#define PURCHASE QUOTE "\tmax_cost=1k"
#define JOIN "reservation=cal-b0"

static job_desc_msg_t *const job = &slurmctld.job;
static struct request request;
static int bell;

static int setup(void **state G_GNUC_UNUSED)
{
	slurmctld_start("");

	struct sockaddr_un address = doorbell_address(&slurmctld.config);

	bell = socket(AF_UNIX, SOCK_DGRAM | SOCK_NONBLOCK, 0);
	return bind(bell, (struct sockaddr *)&address, sizeof(address));
}

static int teardown(void **state G_GNUC_UNUSED)
{
	slurmctld_stop();
	return close(bell);
}

static int64_t who_rang(void)
{
	uid_t uid;

	return recv(bell, &uid, sizeof(uid), 0) == sizeof(uid) ? (int64_t)uid : -1;
}

static void expect_parked(uid_t uid, const char *items)
{
	CHECK(slurmctld_submit(uid, items) == SLURM_SUCCESS, "%s", slurmctld.message);
	assert_string_equal(job->reservation, word("calendar-%s", job->partition).s);
	assert_true(request_thaw(job->admin_comment, &request));
	assert_int_equal(who_rang(), ALICE);
}

static void expect_refused(uid_t uid, const char *items, const char *words)
{
	CHECK(slurmctld_submit(uid, items) != SLURM_SUCCESS, "%s", items);
	CHECK_SAYS(items, slurmctld.message, words);
	assert_int_equal(who_rang(), -1);
}

TEST(an_ordinary_job_is_untouched_but_for_a_copied_request)
{
	g_autofree char *copied = fixture("format-1.comment");
	g_autofree char *items = g_strconcat("deadline=5\tadmin_comment=", copied, NULL);

	assert_int_equal(slurmctld_submit(ALICE, items), SLURM_SUCCESS);
	assert_string_equal(job->admin_comment, "the site's [own] note");
	assert_true(!job->partition && !job->reservation && job->deadline == 5);
	assert_null(slurmctld.message);
	assert_int_equal(who_rang(), -1);
}

TEST(a_purchase_is_frozen_parked_and_rung_in)
{
	expect_parked(ALICE, PURCHASE "\tdeadline=+900000\tadmin_comment=site\t"
				      "CALENDAR_TICKET=00000000000000ff\tmax_cost=2k\t"
				      "CALENDAR_TZ=0:32400:JST");
	CHECK_SAYS("a purchase", slurmctld.message, " JST to ");
	assert_true(has_prefix(job->admin_comment, "site [calendar: waiting"));
	assert_true(request.ceiling == DOLLARS(2000) && request.nodes == 2);
	assert_true(request.ticket == 0xff && request.deadline && !job->deadline);
	assert_int_equal(job->begin_time, request.earliest);

	uint64_t first = request.booking;

	expect_parked(ALICE, PURCHASE);
	assert_int_not_equal(request.booking, first);
}

TEST(gpus_are_counted_in_each_slurms_spelling)
{
	FOR_EACH_ITEM(tres, "gres:gpu:17 gres:gpu:h200:17 gres/gpu:h200:17 gres/gpu=17 "
			    "gres/gpu:h200=17") {
		expect_parked(ALICE, word("script=#!\tpartition=gpu\ttime_limit=9\tmax_cost=9k\t"
					  "tres_per_job=%s",
					  tres.word.s)
					     .s);
		assert_int_equal(request.nodes, 3);
	}
}

TEST(only_sbatch_with_a_ceiling_buys)
{
	expect_refused(ALICE, QUOTE, "To buy it, add");
	expect_refused(ALICE, QUOTE "\tadmin_comment=" FIT_TEST_COMMENT, "To buy it, add");
	expect_refused(ALICE, SHAPE "\tmax_cost=1k", "srun and salloc never");
	expect_refused(ALICE, PURCHASE "\thet_job_offset=0", "heterogeneous");
	expect_refused(ALICE, word(PURCHASE "\tbitflags=%ju", (uintmax_t)CRON_JOB).s, "scrontab");
	expect_refused(ALICE, PURCHASE "\tSPANK_CALENDAR_INSIDE=-", "inside a job");
	expect_refused(ALICE, PURCHASE "\ttime_limit=4294967295", "a finite --time");
	expect_refused(ALICE, PURCHASE "\tbegin_time=9223372036854775807", "the year 10000");
}

TEST(a_join_follows_the_snapshot_and_carries_no_consent)
{
	expect_refused(ALICE, JOIN, "no live booking");
	slurmctld_publish(1);
	expect_parked(ALICE, JOIN "\tmax_cost=1k");
	assert_string_equal(job->partition, "gpu");
	assert_true(request.booking == 1 && !request.ceiling);
	expect_parked(0, JOIN "\tuser_id=1001");
	expect_refused(geteuid() + 2 * ALICE, JOIN "\tuser_id=1001", "another user's");
	slurmctld_publish(0);
	expect_refused(ALICE, JOIN, "no live booking");
}

TEST(a_snapshot_that_is_cut_or_of_another_build_is_ignored)
{
	g_autofree char *bytes = NULL;
	gsize size;

	slurmctld_publish(2);
	assert_true(g_file_get_contents(scratch_path(SNAPSHOT_FILE), &bytes, &size, NULL));

	const size_t cuts[] = { 0, 100, size - sizeof(struct listing), size - 1 };

	EACH(cut, cuts)
	{
		scratch_write(SNAPSHOT_FILE, bytes, (ssize_t)*cut);
		assert_null(snapshot_read(scratch_path(SNAPSHOT_FILE), NULL));
	}
	bytes[0]++;
	scratch_write(SNAPSHOT_FILE, bytes, (ssize_t)size);
	expect_refused(ALICE, JOIN, "no live booking");
	expect_parked(ALICE, PURCHASE);
}

TEST(a_bad_configuration_stops_purchases_and_no_other_job)
{
	slurmctld_stop();
	slurmctld_start("Oops\n");
	CHECK_SAYS("the start", slurmctld.logged.s, "calendar.conf:4: ");
	expect_refused(ALICE, PURCHASE, "only quotes");
	assert_int_equal(slurmctld_submit(ALICE, "partition=cpu"), SLURM_SUCCESS);
}

TEST(a_user_cannot_move_a_job_into_a_booking)
{
	static const char *const ours[] = { JOIN, "reservation=maint,calendar-gpu",
					    "partition=cpu,gpu" };
	uid_t user = geteuid() + ALICE;

	EACH(items, ours)
	{
		slurmctld_describe(*items);
		assert_int_equal(slurmctld.job_modify(job, NULL, user, &slurmctld.message),
				 ESLURM_RESERVATION_ACCESS);
		assert_int_equal(slurmctld.job_modify(job, NULL, geteuid(), NULL), SLURM_SUCCESS);
	}
	slurmctld_describe("partition=cpu\treservation=maint");
	assert_int_equal(slurmctld.job_modify(job, NULL, user, NULL), SLURM_SUCCESS);
}

/* Nobody answers the bell, so this also shows that a full one makes no submission wait. */
static void submit_one(int serial)
{
	static const struct {
		const char *items;
		bool is_taken;
	} kinds[] = {
		{ "partition=cpu\tadmin_comment=a [calendar: b]", true },
		{ PURCHASE "\tname=x\tshare_with=ally\twindow=now+5d/+2d\tadmin_comment=a", true },
		{ JOIN "\tpartition=gpu\tadmin_comment=[calendar: b]", true },
		{ QUOTE, false },
		{ PURCHASE "\tzone=nowhere", false },
	};
	const __typeof__(*kinds) *kind = &kinds[serial % COUNT_OF(kinds)];

	if (serial % 100 == 0)
		slurmctld_publish(2);
	if (serial % 250 == 0)
		assert_true(slurmctld.fini() == 0 && slurmctld.init() == 0);
	assert_int_equal(slurmctld_submit(ALICE, kind->items) == SLURM_SUCCESS, kind->is_taken);
	slurmctld.job_modify(job, NULL, ALICE, &slurmctld.message);
}

TEST(nothing_leaks_over_100000_submissions)
{
	check_no_leak(submit_one, 100000);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		WITH_SETUP(an_ordinary_job_is_untouched_but_for_a_copied_request),
		WITH_SETUP(a_purchase_is_frozen_parked_and_rung_in),
		WITH_SETUP(gpus_are_counted_in_each_slurms_spelling),
		WITH_SETUP(only_sbatch_with_a_ceiling_buys),
		WITH_SETUP(a_join_follows_the_snapshot_and_carries_no_consent),
		WITH_SETUP(a_snapshot_that_is_cut_or_of_another_build_is_ignored),
		WITH_SETUP(a_bad_configuration_stops_purchases_and_no_other_job),
		WITH_SETUP(a_user_cannot_move_a_job_into_a_booking),
		WITH_SETUP(nothing_leaks_over_100000_submissions),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
