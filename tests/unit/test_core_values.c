// SPDX-License-Identifier: GPL-3.0-or-later
/* Text, amounts, times and machines. */
#include "test_core.h"

static struct text why;

TEST(other_peoples_text_cannot_steer_a_terminal)
{
	static const char *const rows[][2] = {
		{ "caf\xc3\xa9 \xe6\x97\xa5 \xf0\x9f\x98\x80",
		  "caf\xc3\xa9 \xe6\x97\xa5 \xf0\x9f\x98\x80" },
		{ "%s%n $(id) `id`", "%s%n $(id) `id`" },
		{ "a\r\nb\tc", "a  b c" },
		{ "\x1b[2J\x7f\b", "?[2J??" },
		{ "\xc2\x9b \x9b", "?? ?" },	       /* the other form of ESC [ */
		{ "\xe2\x80\xae", "???" },	       /* NOLINT(misc-misleading-bidirectional) */
		{ "\xc0\xaf \xed\xa0\x80", "?? ???" }, /* overlong, and a surrogate */
		{ "\xf4\x90\x80\x80 \xe6\x97", "???? ??" },
	};

	EACH(row, rows)
	assert_string_equal(shown((*row)[0]).s, (*row)[1]);
	assert_string_equal(shown(word("%0100d", 0).s).s, word("%080d...", 0).s);
}

TEST(what_does_not_fit_is_cut_or_refused)
{
	struct text text = { 0 };
	char small[8] = "";

	for (int i = 0; i < 3; i++)
		text_add(&text, "%1000d", i);
	assert_int_equal(text.length, sizeof(text.s) - 1);
	assert_int_equal(strlen(text.s), text.length);
	assert_false(COPY(small, "12345678"));
	assert_true(COPY(small, " \ta,bb\r\n"));
	assert_true(list_add(small, sizeof(small), "bb"));
	assert_false(list_add(small, sizeof(small), "ccc"));
	assert_true(list_add(small, sizeof(small), "cc"));
	assert_false(list_has(small, "b"));
	list_remove(small, "bb");
	assert_string_equal(small, "a,cc");
}

TEST(amounts_are_read_as_people_write_them)
{
	static const char *const rows[][2] = {
		{ "12000", "12000.00" },
		{ "12,000", "12000.00" },
		{ "$12000.50", "12000.50" },
		{ " $ 12,000.5 ", "12000.50" },
		{ "12k", "12000.00" },
		{ "1.5M", "1500000.00" },
		{ "12 000", "12000.00" },
		{ "1'234'567", "1234567.00" },
		{ "12_000", "12000.00" },
		{ "0", "0.00" },
		{ "0.125", "0.125" },
		{ "12000.125", "12000.125" },
		{ "999999999999.99", "999999999999.99" },
	};
	money_t amount;

	EACH(row, rows)
	{
		CHECK(money_parse((*row)[0], &amount, &why), "%s", why.s);
		assert_string_equal(money_number(amount).s, (*row)[1]);
	}
}

TEST(an_ambiguous_or_malformed_amount_is_refused)
{
	static const char *const rows[][2] = {
		{ "12.000", "thousands or decimals" },
		{ "1.500k", "thousands or decimals" },
		{ "12,50", "not an amount" },
		{ "12.000,50", "not an amount" },
		{ "1,5k", "not an amount" },
		{ "0,500", "not an amount" },
		{ "1234,567", "not an amount" },
		{ "1.234.567", "not an amount" },
		{ "1 234,567", "not an amount" },
		{ "-5", "not an amount" },
		{ "1e6", "not an amount" },
		{ "0x10", "not an amount" },
		{ "inf", "not an amount" },
		{ "$", "not an amount" },
		{ "", "not an amount" },
		{ "12kk", "not an amount" },
		{ "1000000M", "too large" },
		{ "99999999999999999999M", "too large" },
	};
	money_t amount;

	EACH(row, rows)
	{
		CHECK(!money_parse((*row)[0], &amount, &why), "%s", (*row)[0]);
		CHECK_SAYS((*row)[0], why.s, (*row)[1]);
	}
}

TEST(a_cost_is_rounded_up_to_a_cent_and_never_wraps)
{
	assert_string_equal(money_text(money_cost(59360000, 16, 14 * DAY)).s, "319,119.36");
	assert_int_equal(money_cost(1, 1, 1), MONEY_CENT);
	assert_int_equal(money_cost(INT64_MAX, INT32_MAX, INT64_MAX), MONEY_MAX);
	for (int i = 0; i < 20000; i++) {
		money_t price = random_between(1, 500 * MONEY_UNIT), again;
		int nodes = (int)random_between(1, 256);
		time_t length = random_between(DAY, 90 * DAY);
		money_t cost = money_cost(price, nodes, length);
		__int128 excess = (__int128)cost * HOUR - (__int128)price * nodes * length;

		assert_true(cost % MONEY_CENT == 0 && excess >= 0 && excess < MONEY_CENT * HOUR);
		assert_true(money_parse(money_text(cost).s, &again, &why) && again == cost);
		assert_true(price_parse(money_number(price).s, &again, &why) && again == price);
	}
}

TEST(times_are_read_in_the_submitters_zone)
{
	static const char *const rows[][2] = {
		{ "2027-03-01T09:00", "2027-03-01T08:00:00Z" },
		{ " 2027-3-1 9:00:30 ", "2027-03-01T08:00:30Z" },
		{ "2027/03/01 9:30 PM", "2027-03-01T20:30:00Z" },
		{ "2027-03-01 12am", "2027-02-28T23:00:00Z" },
		{ "2027-03-01", "2027-02-28T23:00:00Z" },
		{ "2027-03-01T24:00", "2027-03-01T23:00:00Z" },
		{ "2027-03-01t09:00:00.999z", "2027-03-01T09:00:00Z" },
		{ "2027-03-01 09:00 UTC", "2027-03-01T09:00:00Z" },
		{ "2027-03-01T09:00-08:00", "2027-03-01T17:00:00Z" },
		{ "2027-03-01T09:00+0530", "2027-03-01T03:30:00Z" },
		{ "03/25/27-09:00", "2027-03-25T08:00:00Z" },
		{ "01/14", "2028-01-13T22:00:00Z" /* in the last offset that the zone tells of */ },
		{ "tomorrow", "2027-01-15T23:00:00Z" },
		{ "noon", "2027-01-15T11:00:00Z" },
		{ "08:30", "2027-01-16T07:30:00Z" },
		{ "now+90", "2027-01-15T08:01:30Z" },
		{ "NOW + 4 days", "2027-01-19T08:00:00Z" },
		/* On both sides of the night in which the clocks go forward. */
		{ "2027-03-28T01:59", "2027-03-28T00:59:00Z" },
		{ "2027-03-28T03:00", "2027-03-28T01:00:00Z" },
	};
	struct local_zone zone;
	time_t time;

	set_time_zone(BERLIN);
	assert_true(local_zone_parse(local_zone_describe(NOW).s, &zone));
	set_time_zone("EST5");
	EACH(row, rows)
	{
		CHECK(time_parse((*row)[0], NOW, &zone, &time, &why), "%s", why.s);
		CHECK_SAYS((*row)[0], time_rfc3339(time).s, (*row)[1]);
	}
	assert_string_equal(time_text(at("2027-03-28T00:59:59Z"), &zone).s, "2027-03-28 01:59 CET");
	assert_string_equal(time_text(at("2027-03-28T01:00:00Z"), &zone).s,
			    "2027-03-28 03:00 CEST");
}

TEST(a_time_that_could_be_misread_is_refused)
{
	static const char *const rows[][2] = {
		{ "2027-03-28T02:30", "is skipped when the clocks change" },
		{ "2027-10-31T02:30", "comes twice when the clocks change: write "
				      "2027-10-31T00:30:00Z or 2027-10-31T01:30:00Z" },
		{ "03/04/27", "the month or the day first" },
		{ "1.2.2027", "the month or the day first" },
		{ "25/03/2027", "not a time" },
		{ "2027-02-29", "not a time" },
		{ "2027-03-01 9.30pm", "not a time" },
		{ "2027-03-01T09:00.5", "not a time" },
		{ "2027-03-01T09", "not a time" },
		{ "2027-03-01T09:60", "not a time" },
		{ "2027-03-01 13:00pm", "not a time" },
		{ "2027-03-01T09:00 EST", "not a time" },
		{ "1800000000", "not a time" },
		{ "now-1day", "not a time" },
		{ "now+1month", "not a time" },
		{ "", "not a time" },
	};
	time_t time;

	set_time_zone(BERLIN);
	EACH(row, rows)
	{
		CHECK(!time_parse((*row)[0], NOW, NULL, &time, &why), "%s", (*row)[0]);
		CHECK_SAYS((*row)[0], why.s, (*row)[1]);
	}
}

TEST(lengths_are_read_with_units_or_as_slurm_does)
{
	static const char *const rows[][2] = {
		{ "90", "0-01:30:00" },
		{ "90:30", "0-01:30:30" },
		{ "36:00:00", "1-12:00:00" },
		{ "1-12", "1-12:00:00" },
		{ "1-12:30", "1-12:30:00" },
		{ "1d12h", "1-12:00:00" },
		{ "2 Weeks", "14-00:00:00" },
		{ "5mins", "0-00:05:00" },
		{ "1.5d", NULL },
		{ "-1", NULL },
		{ "1mo", NULL },
		{ "1d12", NULL },
		{ "1:2:3:4", NULL },
		{ "999999999w", NULL },
	};
	time_t length;

	EACH(row, rows)
	CHECK(same(length_parse((*row)[0], &length, &why) ? length_option(length).s : NULL,
		   (*row)[1]),
	      "%s", (*row)[0]);
}

TEST(a_window_is_two_times_or_a_time_and_a_length)
{
	const char *const rows[][2] = {
		{ "2027-03-27T09:00/2027-03-28T09:00", "2027-03-27T08:00:00Z for 23h" },
		{ "2027-03-27T09:00 / +1d", "2027-03-27T08:00:00Z for 1d" },
		{ "03/25/27/03/27/27", "2027-03-24T23:00:00Z for 2d" },
		{ "2027/03/01/+1-12:00:00", "2027-02-28T23:00:00Z for 1d 12h" },
		{ "now+4days/now+6days", "2027-01-19T08:00:00Z for 2d" },
		{ "2027-03-01", "not a window" },
		{ "2027-03-01/", "not a time" },
		{ "2027-03-01/+long", "not a length" },
		{ "2027-03-02/2027-03-01", "not after its start" },
		{ "2027-03-01/+0", "not after its start" },
	};
	g_autofree char *padded = g_strdup_printf("2027-03-01%130s/+1d", "09:00");
	time_t start, end;

	set_time_zone(BERLIN);
	EACH(row, rows)
	{
		if (window_parse((*row)[0], NOW, NULL, &start, &end, &why))
			(fail)(&why, "%s for %s", time_rfc3339(start).s,
			       length_text(end - start).s);
		CHECK_SAYS((*row)[0], why.s, (*row)[1]);
	}
	assert_false(window_parse(padded, NOW, NULL, &start, &end, &why));
}

/* Lord Howe's clocks move by half an hour, Santiago's at midnight, and Casablanca's for Ramadan. */
TEST(a_window_that_we_write_is_read_back_in_any_zone)
{
	FOR_EACH_ITEM(name, "Europe/Berlin America/Santiago Australia/Lord_Howe Africa/Casablanca "
			    "Asia/Kathmandu Pacific/Kiritimati") {
		set_time_zone(name.word.s);
		for (int i = 0; i < 2000; i++) {
			time_t now = NOW + random_between(0, 365 * DAY), start, end;
			time_t first = round_up(now + random_between(0, 120 * DAY), 15 * MINUTE);
			time_t length = random_between(DAY, 90 * DAY);
			struct local_zone zone;

			assert_true(local_zone_parse(local_zone_describe(now).s, &zone));
			assert_string_equal(time_text(first + length, &zone).s,
					    time_text(first + length, NULL).s);

			struct word typed = word("%s/+%s", time_option(first, &zone).s,
						 length_option(length).s);

			if (window_parse(typed.s, now, &zone, &start, &end, &why))
				CHECK(start == first && end == first + length, "%s", typed.s);
			else
				CHECK_SAYS(typed.s, why.s, time_rfc3339(first).s);
		}
	}
}

TEST(node_counts_are_googles_and_a_tpu_count_makes_a_slice)
{
	static const struct {
		const char *type;
		int nodes;
		const char *words; /* a TPU's topology, or the refusal's */
	} rows[] = {
		{ "A4-HIGHGPU-8G", 80, "fine" },
		{ "a3-megagpu-8g", 81, "ask for -N80" },
		{ "h4d-highmem-192", 256, "fine" },
		{ "h4d-highmem-192", 257, "ask for -N256" },
		{ "ct6e-standard-1t", 1, "1x1" },
		{ "ct6e-standard-8t", 1, "2x4" },
		{ "ct6e-standard-8t", 2, "ask for -N1" },
		{ "ct6e-standard-4t", 1, "2x2" },
		{ "ct6e-standard-4t", 2, "2x4" },
		{ "ct6e-standard-4t", 3, "ask for -N2 or -N4" },
		{ "ct6e-standard-4t", 8, "4x8" },
		{ "ct6e-standard-4t", 63, "ask for -N32 or -N64" },
		{ "ct6e-standard-4t", 64, "16x16" },
		{ "ct6e-standard-4t", 128, "ask for -N64" },
		{ "ct5p-hightpu-4t", 1, "2x2x1" },
		{ "ct5p-hightpu-4t", 2, "2x2x2" },
		{ "ct5p-hightpu-4t", 8, "2x4x4" },
		{ "tpu7x-standard-4t", 32, "4x4x8" },
		{ "tpu7x-standard-4t", 256, "8x8x16" },
		{ "tpu7x-standard-4t", 512, "ask for -N256" },
		{ "v5litepod-batch", 2, "ask for -N4" },
		{ "v5litepod-batch", 4, "4x4" },
		{ "v5litepod-batch", 6, "ask for -N4 or -N8" },
	};

	EACH(row, rows)
	{
		const struct machine *machine = machine_find(row->type);

		if (machine_check_nodes(machine, row->nodes, &why))
			assert_string_equal(machine->kind == MACHINE_TPU
						    ? machine_topology(machine, row->nodes).s
						    : "fine",
					    row->words);
		else
			CHECK(g_str_has_suffix(why.s, row->words), "%s", why.s);
	}
	assert_null(machine_find("a2-ultragpu-8g"));
}

TEST(free_cancellation_follows_the_stricter_reading_of_googles_rule)
{
	static const time_t rows[][2] = {
		{ 87 * HOUR, 0 },    { 96 * HOUR, 0 },	{ 100 * HOUR, 4 * HOUR },
		{ 120 * HOUR, DAY }, { 31 * DAY, DAY }, { 40 * DAY, 10 * DAY - 1 },
	};

	EACH(row, rows)
	assert_int_equal(cancel_deadline(NOW, NOW + (*row)[0]), (*row)[1] ? NOW + (*row)[1] : 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(other_peoples_text_cannot_steer_a_terminal),
		cmocka_unit_test(what_does_not_fit_is_cut_or_refused),
		cmocka_unit_test(amounts_are_read_as_people_write_them),
		cmocka_unit_test(an_ambiguous_or_malformed_amount_is_refused),
		cmocka_unit_test(a_cost_is_rounded_up_to_a_cent_and_never_wraps),
		cmocka_unit_test(times_are_read_in_the_submitters_zone),
		cmocka_unit_test(a_time_that_could_be_misread_is_refused),
		cmocka_unit_test(lengths_are_read_with_units_or_as_slurm_does),
		cmocka_unit_test(a_window_is_two_times_or_a_time_and_a_length),
		cmocka_unit_test(a_window_that_we_write_is_read_back_in_any_zone),
		cmocka_unit_test(node_counts_are_googles_and_a_tpu_count_makes_a_slice),
		cmocka_unit_test(free_cancellation_follows_the_stricter_reading_of_googles_rule),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
