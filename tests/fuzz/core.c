// SPDX-License-Identifier: GPL-3.0-or-later
/* What the core reads. Whatever it accepts, it must read the same once it has written it out. */
#include "fuzz.h"

static struct text why;

void fuzz_amount(char *input, size_t size G_GNUC_UNUSED)
{
	const struct config *config = world_config();
	money_t amount, again = 0;

	if (config_parse_price(config, input, &amount, &why)) {
		g_assert_true(amount > 0 && price_parse(money_number(amount).s, &again, &why));
		g_assert_cmpint(again, ==, amount);
	}
	if (!config_parse_money(config, input, &amount, &why)) {
		assert_message(&why);
		return;
	}
	g_assert_true(amount >= 0 && amount < MONEY_MAX);
	amount -= amount % MONEY_CENT;
	g_assert_true(config_parse_money(config, config_money(config, amount).s, &again, &why));
	g_assert_cmpint(again, ==, amount);
}

static void check_time(time_t time, const struct local_zone *zone)
{
	time_t again;

	if (time < DAY || time > TIME_LATEST - DAY)
		return;
	g_assert_true(time_parse_rfc3339(time_rfc3339(time).s, &again));
	g_assert_cmpint(again, ==, time);
	g_assert_true(time_parse(time_rfc3339(time).s, NOW, zone, &again, &why));
	g_assert_cmpint(again, ==, time);
}

/* A time, a length or a window, and after a tab the submitter's zone. */
void fuzz_time(char *input, size_t size G_GNUC_UNUSED)
{
	const char *typed = strsep(&input, "\t");
	struct local_zone zone = { 0 };
	time_t time, other = 0;

	local_zone_parse(input, &zone);
	if (time_parse(typed, NOW, &zone, &time, &why))
		check_time(time, &zone);
	else
		assert_message(&why);
	if (time_parse_rfc3339(typed, &time))
		g_assert_true(time_parse(typed, NOW, &zone, &other, &why) && other == time);
	if (length_parse(typed, &time, &why))
		g_assert_true(length_parse(length_option(time).s, &other, &why) && other == time);
	if (window_parse(typed, NOW, &zone, &time, &other, &why))
		g_assert_cmpint(time, <, other);
	else
		assert_message(&why);
}

void fuzz_config(char *input, size_t size)
{
	static struct config config;

	if (!config_from(input, size, &config, &why)) {
		assert_message(&why);
		g_assert_true(has_prefix(why.s, scratch_path("calendar.conf:")));
		g_assert_false(config_can_buy(&config));
	}
	/* job_submit works with a bad file too. */
	FOR_EACH(partition, config.partitions, config.partition_count)
		g_assert_nonnull(machine_find(partition->machine));
	FOR_EACH(pool, config.pools, config.pool_count)
		g_assert_true(pool->partition < config.partition_count && pool->price >= 0);
}

/* A job's AdminComment, or a node's Comment. */
void fuzz_comment(char *input, size_t size G_GNUC_UNUSED)
{
	struct request request, again;
	struct mark mark;

	if (mark_parse(input, &mark))
		g_assert_true(mark.booking && mark.verified >= 0 && mark.end >= 0);
	if (!request_thaw(input, &request))
		request = (struct request){ .booking = 1 };

	g_autofree char *frozen = request_freeze(input, &request, input);
	g_autofree char *bare = request_freeze(input, NULL, NULL);

	g_assert_false(request_thaw(bare, &again));
	g_assert_true(request_thaw(frozen, &again));

	g_autofree char *first = request_freeze(NULL, &request, "");
	g_autofree char *second = request_freeze(NULL, &again, "");

	g_assert_cmpstr(first, ==, second);
}

void fuzz_description(char *input, size_t size G_GNUC_UNUSED)
{
	struct booking *booking = booking_from_description(input, "c");

	if (!booking)
		return;

	g_autofree char *first = booking_describe(booking, "c");
	struct booking *again = booking_from_description(first, "c");

	g_assert_nonnull(again);

	g_autofree char *second = booking_describe(again, "c");

	g_assert_cmpstr(first, ==, second);
	g_assert_cmpint(money_cost(booking->price, (int)booking->nodes, WINDOW_LONGEST), >=, 0);
	booking_free(booking);
	booking_free(again);
}
