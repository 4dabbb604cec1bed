// SPDX-License-Identifier: GPL-3.0-or-later
/* What we leave in Slurm and at Google. The fixtures stand for what is out there: never edit one.
 */
#include "test_stored.h"

static struct request request;

static char *replaced(const char *text, const char *old, const char *new)
{
	g_auto(GStrv) parts = g_strsplit(text, old, 2);

	CHECK(g_strv_length(parts) == 2, "%s", old);
	return g_strjoinv(new, parts);
}

TEST(a_request_of_format_1_thaws_whole)
{
	static const struct request whole = {
		.booking = 0xfedcba9876543210,
		.ticket = 0xab,
		.ceiling = 320000500000,
		.name = "pre.train-2",
		.partition = "gpu",
		.nodes = 16,
		.earliest = 1803891600,
		.latest = 1803895200,
		.length = 1209600,
		.zones = "us-central1-b,us-central1-c",
		.share = "friend,s3ns:ally",
		.begin = 1803891599,
		.deadline = 1805104800,
		.minutes = 20130,
		.least_minutes = 60,
	};
	g_autofree char *comment = fixture("format-1.comment");
	g_autofree char *newer = replaced(comment, " nodes=", " more-nodes=1 nodes=");

	assert_true(request_thaw(comment, &request));
	assert_memory_equal(&request, &whole, sizeof(whole));
	assert_true(request_thaw(newer, &request));
	assert_memory_equal(&request, &whole, sizeof(whole));
}

TEST(a_damaged_or_newer_request_does_not_thaw)
{
	static const char *const edits[][2] = {
		{ "v=1", "v=2" },
		{ "v=1", "v=10" },
		{ "=60]", "=6" },
		{ "booking=f", "booking=" },
		{ "booking=", "x=" },
		{ "nodes=16", "nodes=-16" },
		{ "nodes=16", "nodes=1e3" },
		{ "length=", "length=9" },
		{ "name=pre", "name=%p" },
		{ "name=", "name=123456789012345678901234567890" },
	};
	g_autofree char *comment = fixture("format-1.comment");

	EACH(edit, edits)
	{
		g_autofree char *edited = replaced(comment, (*edit)[0], (*edit)[1]);

		CHECK(!request_thaw(edited, &request), "%s", edited);
	}
	assert_false(request_thaw(NULL, &request));
}

TEST(no_text_beside_or_in_a_request_can_forge_one)
{
	static const char *const texts[] = {
		"|v=1 booking=0000000000000009 ceiling=9]",
		"] [calendar: x |v=1 booking=0000000000000009 ceiling=9]",
		"[calen[calendar: ]dar: |v=1 booking=0000000000000009 ceiling=9]",
		"[calendar: |v=1 ceiling=9",
		"x ceiling=9 %20",
	};

	EACH(text, texts)
	{
		struct request join = { .booking = 1 };

		COPY(join.zones, *text);

		g_autofree char *frozen = request_freeze(*text, &join, *text);
		g_autofree char *bare = request_freeze(frozen, NULL, NULL);

		CHECK(request_thaw(frozen, &request), "%s", frozen);
		CHECK(request.booking == 1 && !request.ceiling, "%s", frozen);
		assert_string_equal(request.zones, *text);
		CHECK(!request_thaw(bare, &request), "%s", bare);
	}
}

TEST(a_mark_of_format_1_is_read_whole)
{
	const char *comment = "calendar booking=00000000000000ab name=b verified=17 end=19";
	struct mark mark;

	assert_true(mark_parse(comment, &mark));
	assert_true(mark.booking == 0xab && mark.verified == 17 && mark.end == 19);
	assert_string_equal(mark_text(&mark).s, comment);
	assert_false(mark_parse("calendar name=b", &mark));
	assert_false(mark_parse("not calendar booking=00000000000000ab", &mark));
}

TEST(a_description_of_format_1_rebuilds_its_booking)
{
	g_autofree char *stored = fixture("format-1.description");
	g_autofree char *fresh = booking_describe(&format_1, "our cluster");
	const char *const descriptions[] = { stored, fresh };

	EACH(description, descriptions)
	{
		struct booking *booking = booking_from_description(*description, "our cluster");

		check_format_1(booking, "name owner user account job partition machine nodes "
					"node_list ceiling price follows approver");
		booking_free(booking);
	}
	assert_string_equal(booking_cloud_name(format_1.id).s, format_1.cloud_name);
}

TEST(a_foreign_or_damaged_description_rebuilds_nothing)
{
	static const char *const edits[][2] = {
		{ "v=1", "v=2" },
		{ "cluster=our", "cluster=your" },
		{ "id=fedcba9876543210", "id=0000000000000000" },
		{ "nodes=16", "nodes=81" },
		{ "machine=a3", "machine=n2" },
		{ "price=", "price=-" },
		{ "owner=", "owner=1" },
		{ "name=", "name=../" },
		{ "name=", "name=%20" },
	};
	g_autofree char *description = fixture("format-1.description");

	EACH(edit, edits)
	{
		g_autofree char *edited = replaced(description, (*edit)[0], (*edit)[1]);

		CHECK(!booking_from_description(edited, "our cluster"), "%s", edited);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_request_of_format_1_thaws_whole),
		cmocka_unit_test(a_damaged_or_newer_request_does_not_thaw),
		cmocka_unit_test(no_text_beside_or_in_a_request_can_forge_one),
		cmocka_unit_test(a_mark_of_format_1_is_read_whole),
		cmocka_unit_test(a_description_of_format_1_rebuilds_its_booking),
		cmocka_unit_test(a_foreign_or_damaged_description_rebuilds_nothing),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
