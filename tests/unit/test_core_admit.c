// SPDX-License-Identifier: GPL-3.0-or-later
/* Google's limits, the quote, and the join-or-buy table. Submissions are written as sbatch's. */
#include "core/quote.h"
#include "test_core.h"

#define CAPS "MaxBookingCost=100M\nMonthlyBudget=100M\n"
#define ORDINARY (ADMIT_REFUSE + 1)
#define CONSENT " --calendar-max-cost=100M"
#define MARCH " --begin=2027-03-01T09:00"

enum {
	ALICE = 1001,
	BOB,
	GUEST
};

static struct config config;
static struct listing listings[2];
static struct market market = { &config, listings, 0, NOW };
static struct request request;
static struct text message;

struct row {
	const char *line;
	enum admission admission;
	const char *words;
};

static void open_market(const char *settings)
{
	g_autofree char *text = g_strconcat(settings, site, NULL);

	set_time_zone("UTC");
	CHECK(config_from(text, strlen(text), &config, &message), "%s", message.s);
	market.count = 0;
	market.now = NOW;
}

/* Alice has 4 nodes from 2027-03-01T09:00 for 10 days. */
static void open_market_with_booking(void)
{
	time_t start = at("2027-03-01T09:00:00Z");

	open_market(CAPS);
	listings[market.count++] =
		(struct listing){ 7,	    ALICE,     4,	start, start,
				  10 * DAY, true,      "train", "gpu", "us-central1-b",
				  1,	    { GUEST }, "" };
}

/* The last value of an option. */
static const char *value_of(char **words, const char *option)
{
	const char *value = NULL;

	for (; *words; words++)
		if (has_prefix(*words, option))
			value = *words + strlen(option);
	return value;
}

static int64_t number_of(char **words, const char *option)
{
	return strtoll(value_of(words, option) ?: "0", NULL, 10);
}

static time_t time_of(char **words, const char *option)
{
	const char *value = value_of(words, option);
	time_t time = 0;

	CHECK(!value || time_parse(value, market.now, NULL, &time, &message), "%s", message.s);
	return time;
}

static int64_t minutes_of(char **words, const char *option)
{
	time_t length;

	CHECK(length_parse(value_of(words, option) ?: "0", &length, &message), "%s", message.s);
	return round_up(length, MINUTE) / MINUTE;
}

static enum admission submit(const char *line)
{
	g_auto(GStrv) words = g_strsplit(line, " ", -1);
	const char *range = strchr(value_of(words, "-N") ?: "", '-');
	const struct submission submission = {
		.origin = value_of(words, "srun")	 ? FROM_SRUN
			  : value_of(words, "scrontab")	 ? FROM_SCRONTAB
			  : value_of(words, "hetjob")	 ? FROM_HETEROGENEOUS
			  : value_of(words, "scalendar") ? FROM_SCALENDAR
							 : FROM_SBATCH,
		.uid = number_of(words, "--uid=") ?: ALICE,
		.account = value_of(words, "-A"),
		.partition = value_of(words, "-p"),
		.default_partition = value_of(words, "default=") ?: "cpu",
		.reservation = value_of(words, "--reservation="),
		.inside = value_of(words, "inside="),
		.max_cost = value_of(words, "--calendar-max-cost="),
		.name = value_of(words, "--calendar-name="),
		.window = value_of(words, "--calendar-window="),
		.zones = value_of(words, "--calendar-zone="),
		.share = value_of(words, "--calendar-share-with="),
		.least_nodes = number_of(words, "-N"),
		.most_nodes = range ? strtoll(range + 1, NULL, 10) : 0,
		.gpus = number_of(words, "--gpus="),
		.begin = time_of(words, "--begin="),
		.deadline = time_of(words, "--deadline="),
		.minutes = minutes_of(words, "--time="),
		.least_minutes = minutes_of(words, "--time-min="),
		.is_array = value_of(words, "--array="),
		.is_held = value_of(words, "--hold"),
		.names_nodes = value_of(words, "-w"),
	};

	message = (struct text){ 0 };
	if (submission.origin != FROM_SCALENDAR && !is_calendar_job(&market, &submission))
		return ORDINARY;
	return admit(&market, &submission, &request, &message);
}

static void expect(const char *line, enum admission admission, const char *words)
{
	CHECK(submit(line) == admission, "%s gave \"%s\"", line, message.s);
	CHECK_SAYS(line, message.s, words);
	if (admission == ADMIT_JOIN)
		assert_true(request.booking == listings[0].id && !request.ceiling);
}

#define EXPECT_ALL(rows) \
	EACH(row, rows) \
	expect(row->line, row->admission, row->words)

/* Each line is refused with that option, and is bought once the option is added. */
static void expect_fixes(const char *(*rows)[2], size_t count)
{
	FOR_EACH(row, rows, count) {
		g_autofree char *line = g_strconcat("sbatch" CONSENT " ", (*row)[0], NULL);
		g_autofree char *fixed = g_strconcat(line, " ", (*row)[1], NULL);

		expect(line, ADMIT_REFUSE, (*row)[1]);
		expect(fixed, ADMIT_BUY, "Quote:");
	}
}

TEST(the_quote_has_the_shape_window_cost_and_way_out)
{
	open_market(CAPS "ApprovalThreshold=50k\n");
	assert_int_equal(submit("-pgpu -N16 --time=13d" MARCH), ADMIT_QUOTE);
	assert_string_equal(
		message.s,
		"Quote:  16 x a3-ultragpu-8g (128 GPUs) in partition gpu, in us-central1-b or "
		"us-central1-c\n"
		"Window: 2027-03-01 09:00 UTC to 2027-03-14 09:30 UTC (13d 30m)\n"
		"        or up to 1h later: the earliest on offer is taken\n"
		"        --time, with 20m to boot and 10m to end\n"
		"Cost:   296,800.00 USD at 59.36 a node-hour, used or not; disks and network are "
		"extra\n"
		"Cancel: can be cancelled free until 2027-01-30 08:59 UTC\n"
		"Note:   above 50,000.00 USD, a booking waits for the site's approval\n"
		"Nothing was bought. To buy it, add --calendar-max-cost=296800");
}

TEST(the_quote_says_what_is_unusual)
{
	static const struct row rows[] = {
		{ "-pgpu -N1 --time=1h", ADMIT_QUOTE, "24 hours is the shortest" },
		{ "-pgpu -N1 --time=1h", ADMIT_QUOTE, "final at once" },
		{ "-ptpu -N4 --time=1h --begin=now+95h", ADMIT_QUOTE, "final at once" },
		{ "-ptpu -N4 --time=1h", ADMIT_QUOTE, "(16 chips, 4x4)" },
		{ "-pgpu --gpus=9 --time=1h", ADMIT_QUOTE, "2 x a3-ultragpu-8g (16 GPUs)" },
		{ "-pgpu -N17 --time=1h", ADMIT_QUOTE, "in us-central1-b\n" },
		{ "-ph4d -N1 --time=1h", ADMIT_QUOTE, "up to 288.00 USD" },
		{ "-ph4d -N1 --time=1h --array=1-9", ADMIT_QUOTE, "an array buys one task's" },
		{ "-ph4d -N1 --time=1h --hold", ADMIT_QUOTE, "buys at once" },
		{ "-ph4d -N1 --time=3d --calendar-window=now+5d/+2d", ADMIT_QUOTE,
		  "cut to 1d 23h" },
		{ "-ph4d -N1 --time=1h --calendar-share-with=Ally,demo,ally", ADMIT_QUOTE,
		  "Shared: with ally\n" },
		{ "scalendar -ph4d -N9 --time=1h", ADMIT_QUOTE, "add --max-cost=2160" },
		{ "default=h4d -N9 --time=1h", ADMIT_QUOTE, "in partition h4d" },
	};

	open_market(CAPS);
	EXPECT_ALL(rows);
}

TEST(a_value_on_each_limit_is_bought)
{
	static const char *const lines[] = {
		"-pgpu -N80 --time=1h",
		"-ph4d -N256 --time=1h",
		"-pgpu -N1 --time=89-23:30:00",
		"-pgpu -N1 --calendar-window=now+87h2m/+1d",
		"-pgpu -N1 --calendar-window=now+60d/+90d",
		"-ptpu -N1 --calendar-window=now+6h2m/+1d",
		"-ptpu -N1 --calendar-window=now+120d/+1d",
		"-pgpu -N1 --time=1h --deadline=now+111h2m",
	};

	open_market(CAPS);
	EACH(line, lines)
	expect(word("%s" CONSENT, *line).s, ADMIT_BUY, "scancel does not stop the bill");
}

TEST(a_refusal_names_the_nearest_value_and_that_value_passes)
{
	static const char *rows[][2] = {
		{ "-pgpu -N81 --time=1h", "-N80" },
		{ "-ph4d -N257 --time=1h", "-N256" },
		{ "-ptpu -N5 --time=1h", "-N8" },
		{ "-pgpu -N2-4 --time=1h", "-N4" },
		{ "-pgpu -N17 --time=1h --calendar-zone=us-central1-c", "-N16" },
		{ "-pgpu -N1 --gpus=16 --time=1h", "-N2" },
		{ "-pgpu -N1 --time=89-23:31:00", "--time=89-23:30:00" },
		{ "-pgpu -N1 --time=1h --begin=now+86h", "--begin=2027-01-18T23:15" },
		{ "-pgpu -N1 --time=1h --begin=2026-12-01", "--begin=2027-01-18T23:15" },
		{ "-ptpu -N1 --time=1h --begin=now+5h", "--begin=2027-01-15T14:15" },
		{ "-pgpu -N1 --time=1h --begin=now+60d1m", "--begin=2027-03-16T08:00" },
		{ "-ptpu -N1 --time=1h --begin=now+120d1m", "--begin=2027-05-15T08:00" },
		{ "-pgpu -N1 --time=1h --deadline=now+111h1m", "--deadline=2027-01-19T23:15" },
		{ "-pgpu -N1 --time=2d --deadline=2027-03-02" MARCH,
		  "--deadline=2027-03-03T09:30" },
		{ "-pgpu -N1 --calendar-window=now+87h1m/+2d",
		  "--calendar-window=2027-01-18T23:15/+2-00:00:00" },
		{ "-pgpu -N1 --calendar-window=2027-03-01/+23h59m",
		  "--calendar-window=2027-03-01T00:00/+1-00:00:00" },
		{ "-pgpu -N1 --calendar-window=2027-03-01/+14",
		  "--calendar-window=2027-03-01T00:00/+1-00:00:00" },
		{ "-pgpu -N1 --calendar-window=2027-03-01/+90d1s",
		  "--calendar-window=2027-03-01T00:00/+90-00:00:00" },
		{ "-pgpu -N1 --calendar-window=2027-03-01/+1d --begin=2027-03-01T23:45",
		  "--begin=2027-03-01T23:20" },
		{ "-pgpu -N1 --calendar-window=2027-03-01/+1d --deadline=2027-03-01T00:10",
		  "--deadline=2027-03-01T00:30" },
		{ "-pgpu -N1 --calendar-window=2027-03-01/+1d --time-min=1d",
		  "--time-min=0-23:30:00" },
		{ "-pgpu -N1 --time=1h --calendar-max-cost=1424.63", "--calendar-max-cost=1425" },
	};

	open_market(CAPS);
	expect_fixes(rows, COUNT_OF(rows));
}

TEST(above_the_cap_the_refusal_names_what_the_cap_buys)
{
	static const char *rows[][2] = {
		{ "-ph4d -N5 --time=30d", "--time=8-07:30:00" },
		{ "-ph4d -N5 --calendar-window=2027-03-01/+30d",
		  "--calendar-window=2027-03-01T00:00/+8-08:00:00" },
		{ "-ph4d -N50 --time=1h", "-N41" },
		{ "-ptpu -N64 --time=1h", "-N32" },
	};

	open_market("MaxBookingCost=10000\nMonthlyBudget=1M\n");
	expect_fixes(rows, COUNT_OF(rows));
	open_market("MaxBookingCost=100\nMonthlyBudget=1M\n");
	expect("-ph4d -N1 --time=1h" CONSENT, ADMIT_REFUSE, "ask the administrator");
}

TEST(what_cannot_be_bought_is_refused_with_the_cause)
{
	static const char *const rows[][2] = {
		{ "-pgpu --time=1h", "add -N NODES or --gpus" },
		{ "-ph4d -N1 --gpus=8 --time=1h", "leave out --gpus" },
		{ "-pgpu -N1", "add a finite --time" },
		{ "-pgpu -N1 --time=1h -wb-1", "leave out --nodelist" },
		{ "-pcpu,gpu -N1 --time=1h", "cannot be in a list" },
		{ "-N1 --time=1h", "add -p with one of gpu h4d tpu" },
		{ "-punpriced -N1 --time=1h", "no Price is set" },
		{ "-pgpu -N1 --time=1h --reservation=maint", "not in \"maint\"" },
		{ "-pgpu -N1 --time=1h --calendar-zone=us-east5-b",
		  "zones are us-central1-b us-c" },
		{ "-pgpu -N1 --time=1h --calendar-zone=", "list of zones is empty" },
		{ "-pgpu -N1 --time=1h --calendar-share-with=foe", "allows friend,ally" },
		{ "-pgpu -N1 --time=1h --calendar-name=7up", "not a booking's name" },
		{ "-pgpu -N1 --time=1h --calendar-max-cost=", "not an amount" },
		{ "-pgpu -N1 --time=1h --calendar-max-cost=5000EUR", "not an amount" },
		{ "-pgpu -N1 --time=1h --calendar-max-cost=0", "above your ceiling" },
		{ "srun -pgpu -N1 --time=1h", "srun and salloc never buy" },
		{ "scrontab -pgpu -N1 --time=1h", "a scrontab job never buys" },
		{ "hetjob -pgpu -N1 --time=1h", "a heterogeneous job never buys" },
	};

	open_market(CAPS);
	EACH(row, rows)
	expect(word(CONSENT " %s", (*row)[0]).s, ADMIT_REFUSE, (*row)[1]);
	open_market("MaxBookingCost=1M\n");
	expect("-pgpu -N1 --time=1h" CONSENT, ADMIT_QUOTE, "this cluster only quotes");
}

TEST(a_reservation_is_shared_with_100_projects_at_most)
{
	g_autoptr(GString) line = g_string_new("-pgpu -N1 --time=1h --calendar-share-with=demo");

	open_market(CAPS);
	for (int i = 1; i <= 101; i++) {
		list_add(config.share_projects, sizeof(config.share_projects), word("p%d", i).s);
		g_string_append_printf(line, ",p%d", i);
		expect(line->str, i <= 100 ? ADMIT_QUOTE : ADMIT_REFUSE,
		       i <= 100 ? "Shared:" : "100 projects at most");
	}
}

TEST(an_option_is_quoted_back_as_plain_text)
{
	open_market(CAPS);
	FOR_EACH_ITEM(option, "calendar-max-cost calendar-name calendar-window calendar-zone "
			      "calendar-share-with reservation")
		expect(word("-pgpu -N1 --time=1h --%s=%%n\x1b[2J]|", option.word.s).s, ADMIT_REFUSE,
		       "\"%n?[2");
}

TEST(a_submission_that_names_a_booking_joins_it_or_is_told_the_difference)
{
	static const struct row rows[] = {
		{ "--reservation=cal-train", ADMIT_JOIN, "Joins booking train" },
		{ "srun --reservation=CAL-Train -N4", ADMIT_JOIN, "" },
		{ "--calendar-name=train -pgpu -N4 --time=9d" MARCH CONSENT, ADMIT_JOIN, "" },
		{ "--calendar-name=train --begin=2027-03-01T08:00", ADMIT_JOIN, "" },
		{ "--calendar-name=train --begin=2027-03-05", ADMIT_JOIN, "" },
		{ "--calendar-name=train --begin=2027-01-01", ADMIT_JOIN, "" },
		{ "--calendar-name=train --calendar-window=2027-03-01T10:00/+10d", ADMIT_JOIN, "" },
		{ "--calendar-name=train --time=30d", ADMIT_JOIN, "cut to the 9d 23h 50m" },
		{ "--calendar-name=train -N5" CONSENT, ADMIT_REFUSE, "you ask for 5 nodes" },
		{ "--calendar-name=train --gpus=33", ADMIT_REFUSE, "\"scalendar cancel train\"" },
		{ "--calendar-name=train -ph4d", ADMIT_REFUSE, "it is in partition gpu" },
		{ "--calendar-name=train --calendar-zone=us-central1-c", ADMIT_REFUSE, "in zone" },
		{ "--calendar-name=train --begin=2027-03-01T07:59", ADMIT_REFUSE, "ask to start" },
		{ "--calendar-name=train --begin=2027-03-11T09:00", ADMIT_REFUSE, "ask to start" },
		{ "--calendar-name=train --calendar-window=2027-03-01T10:01/+10d", ADMIT_REFUSE,
		  "you ask to end at 2027-03-11 10:01" },
		{ "--calendar-name=train --time-min=10d", ADMIT_REFUSE, "see --time-min" },
		{ "--calendar-name=train --deadline=2027-02-01", ADMIT_REFUSE, "their --deadline" },
		{ "--reservation=cal-train --calendar-name=x", ADMIT_REFUSE, "give one" },
		{ "--reservation=cal-train,maint", ADMIT_REFUSE, "one booking's reservation" },
		{ "--reservation=cal-none -pgpu -N1 --time=1h" CONSENT, ADMIT_REFUSE, "no live" },
		{ "--reservation=cal-train --uid=1003", ADMIT_JOIN, "" },
		{ "--reservation=cal-train --uid=1002", ADMIT_REFUSE, "is another user's" },
		{ "--calendar-name=train --uid=1002 -pgpu -N1 --time=1h" CONSENT, ADMIT_REFUSE,
		  "is another user's" },
	};

	open_market_with_booking();
	EXPECT_ALL(rows);
	COPY(listings[0].accounts, "physics");
	expect("--reservation=cal-train --uid=1002 -APhysics", ADMIT_JOIN, "");
	expect("--reservation=cal-train --uid=1002 -Aphys", ADMIT_REFUSE, "is another user's");
}

TEST(a_submission_from_inside_a_job_never_buys)
{
	static const struct row rows[] = {
		{ "inside=cal-train", ADMIT_JOIN, "" },
		{ "inside=cal-train -pgpu --calendar-name=next --begin=now+5d" CONSENT, ADMIT_JOIN,
		  "" },
		{ "inside=cal-train -N5", ADMIT_REFUSE, "you ask for 5 nodes" },
		{ "inside=cal-train -pcpu", ORDINARY, "" },
		{ "inside=cal-train --reservation=maint", ORDINARY, "" },
		{ "inside=cal-train -ph4d -N1 --time=1h" CONSENT, ADMIT_REFUSE, "never buys" },
		{ "inside=cal-over -pgpu -N1 --time=1h" CONSENT, ADMIT_REFUSE, "never buys" },
		{ "inside=- -pgpu -N1 --time=1h --calendar-name=x" CONSENT, ADMIT_REFUSE,
		  "never buys" },
		{ "inside=-", ORDINARY, "" },
	};

	open_market_with_booking();
	EXPECT_ALL(rows);
}

TEST(without_a_name_a_submission_joins_what_holds_it_and_buys_only_what_is_apart)
{
	static const struct row rows[] = {
		{ "-pcpu,debug -N4", ORDINARY, "" },
		{ "-pgpu -N4 --time=9d" MARCH CONSENT, ADMIT_JOIN, "nothing more is bought" },
		{ "srun -pgpu --time=1d --begin=2027-03-05", ADMIT_JOIN, "" },
		{ "-pgpu -N4 --time=10d1h --begin=2027-03-01T08:00", ADMIT_JOIN, "" },
		{ "-pgpu -N4 --time=2d --deadline=2027-03-10" CONSENT, ADMIT_JOIN, "" },
		{ "-pgpu -N5 --time=1d" MARCH CONSENT, ADMIT_REFUSE, "overlaps this one" },
		{ "-pgpu -N4 --time=10d1h1m" MARCH CONSENT, ADMIT_REFUSE, "overlaps this one" },
		{ "-pgpu -N4 --time=2d --begin=2027-02-28" CONSENT, ADMIT_REFUSE, "overlaps" },
		{ "-pgpu -N1 --time=1d --calendar-zone=us-central1-c" MARCH CONSENT, ADMIT_REFUSE,
		  "--reservation=cal-train" },
		{ "-pgpu -N5 --time=1d --calendar-name=more" MARCH CONSENT, ADMIT_BUY, "" },
		{ "-pgpu -N4 --time=1d --begin=2027-03-11T09:00" CONSENT, ADMIT_BUY, "" },
		{ "-pgpu -N4 --time=1d --begin=2027-02-01" CONSENT, ADMIT_BUY, "" },
		{ "-ph4d -N4 --time=1d" MARCH CONSENT, ADMIT_BUY, "" },
		{ "-pgpu -N4 --time=1d --uid=1003" MARCH CONSENT, ADMIT_BUY, "" },
	};

	open_market_with_booking();
	EXPECT_ALL(rows);
	listings[0].has_jobs = false;
	expect("-pgpu -N4 --time=1d --begin=2027-02-01" CONSENT, ADMIT_REFUSE, "has no jobs");
}

TEST(a_job_joins_while_its_least_time_remains)
{
	open_market_with_booking();
	market.now = at("2027-03-02T09:00:00Z");
	expect("-pgpu -N4 --time=9-23:30:00" MARCH CONSENT, ADMIT_JOIN, "cut to the 8d 23h 50m");
	market.now = at("2027-03-11T08:40:00Z");
	expect("--reservation=cal-train --time=1h", ADMIT_JOIN, "cut to the 10m");
	market.now++;
	expect("--reservation=cal-train --time=1h", ADMIT_REFUSE, "must end by 2027-03-11 08:50");
	expect("--reservation=cal-train --time=5", ADMIT_JOIN, "");
}

TEST(a_job_that_one_booking_has_no_time_for_joins_the_next)
{
	open_market_with_booking();
	listings[market.count++] = listings[0];
	listings[1].id++;
	listings[0].earliest = listings[0].latest = listings[1].earliest + listings[1].length;
	market.now = at("2027-03-11T08:45:00Z");
	expect("-pgpu -N4 --time=1d", ADMIT_JOIN, "2027-03-11 09:00 UTC to");
}

/* job_submit lets both through when neither's booking is in the snapshot yet. */
TEST(the_daemon_judges_a_race_as_job_submit_would_have)
{
	static const char *const lines[] = {
		"-pgpu -N4 --time=9d" MARCH,
		"-pgpu -N5 --time=9d" MARCH,
		"-pgpu -N4 --time=20d" MARCH,
		"-pgpu -N4 --time=1d --begin=2027-02-01",
		"-pgpu -N4 --time=2d --deadline=2027-03-10",
		"-pgpu -N4 --calendar-window=2027-03-02/+2d",
		"-pgpu -N4 --calendar-window=2027-03-02/+20d",
		"-pgpu -N4 --time=1d",
		"-pgpu -N4 --time=50d",
	};

	open_market_with_booking();
	EACH(line, lines)
	FOR_EACH_ITEM(name, "-- --calendar-name=train --calendar-name=other") {
		struct word typed = word("%s %s" CONSENT, *line, name.word.s);
		enum admission admission = submit(typed.s);

		market.count = 0;
		assert_int_equal(submit(typed.s), ADMIT_BUY);
		market.count = 1;
		CHECK(admit_again(&market, ALICE, NULL, &request, &message) == admission,
		      "%s gave \"%s\"", typed.s, message.s);
	}
}

static char *random_purchase(void)
{
	static const char *const partitions[] = { "gpu", "h4d", "tpu" };
	GString *line = g_string_new(NULL);
	long begin = random_between(0, 70 * DAY), length = random_between(1, 100 * DAY);

	g_string_printf(line, "-p%s -N%ld --calendar-max-cost=%ld",
			partitions[random_between(0, 2)], random_between(1, 8),
			random_between(1, 500000));
	if (random_between(0, 3) == 0)
		g_string_append_printf(line, " --calendar-window=now+%ld/+%lds", begin, length);
	else
		g_string_append_printf(line, " --time=%lds", length);
	if (random_between(0, 1))
		g_string_append_printf(line, " --begin=%s", time_rfc3339(market.now + begin).s);
	if (random_between(0, 1))
		g_string_append_printf(line, " --deadline=now+%ld", random_between(0, 200 * DAY));
	if (random_between(0, 1))
		g_string_append(line, " --calendar-name=mine");
	return g_string_free(line, FALSE);
}

static void check_purchase(const char *line)
{
	bool is_tpu = same(request.partition, "tpu"), is_exact = strstr(line, "window");
	money_t price = config_partition(&config, request.partition)->price;

	CHECK(request.length >= DAY && request.length <= 90 * DAY, "%s", line);
	CHECK(request.earliest >= market.now + (is_tpu ? 6 : 87) * HOUR, "%s", line);
	CHECK(request.earliest <= request.latest, "%s", line);
	CHECK(request.latest <= market.now + (is_tpu ? 120 : 60) * DAY, "%s", line);
	CHECK(money_cost(price, (int)request.nodes, request.length) <= request.ceiling, "%s", line);
	CHECK(is_exact || (request.earliest >= request.begin &&
			   request.length >= (request.minutes + 30) * MINUTE &&
			   request.latest + request.length <= (request.deadline ?: TIME_LATEST)),
	      "%s", line);
}

TEST(any_purchase_keeps_googles_rules_and_is_not_made_twice)
{
	int bought = 0;

	open_market(CAPS);
	for (int i = 0; i < 20000; i++) {
		market.count = 0;
		market.now = NOW + random_between(0, 365 * DAY);

		g_autofree char *line = random_purchase();

		if (submit(line) != ADMIT_BUY)
			continue;
		bought++;
		check_purchase(line);

		/* Google may choose any start within the bounds. */
		time_t start = random_between(request.earliest, request.latest);

		listings[market.count++] =
			(struct listing){ 7,	 ALICE,		(int)request.nodes,
					  start, start,		request.length,
					  true,	 .name = "mine" };
		COPY(listings[0].partition, request.partition);
		CHECK(admit_again(&market, ALICE, NULL, &request, &message) == ADMIT_JOIN, "%s: %s",
		      line, message.s);
		CHECK(submit(line) == ADMIT_JOIN, "%s: %s", line, message.s);
		market.now = random_between(market.now, start + listings[0].length - 1);
		CHECK(strstr(line, "window=now") || submit(line) != ADMIT_BUY, "%s", line);
	}
	assert_in_range(bought, 2000, 18000);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_quote_has_the_shape_window_cost_and_way_out),
		cmocka_unit_test(the_quote_says_what_is_unusual),
		cmocka_unit_test(a_value_on_each_limit_is_bought),
		cmocka_unit_test(a_refusal_names_the_nearest_value_and_that_value_passes),
		cmocka_unit_test(above_the_cap_the_refusal_names_what_the_cap_buys),
		cmocka_unit_test(what_cannot_be_bought_is_refused_with_the_cause),
		cmocka_unit_test(a_reservation_is_shared_with_100_projects_at_most),
		cmocka_unit_test(an_option_is_quoted_back_as_plain_text),
		cmocka_unit_test(
			a_submission_that_names_a_booking_joins_it_or_is_told_the_difference),
		cmocka_unit_test(a_submission_from_inside_a_job_never_buys),
		cmocka_unit_test(
			without_a_name_a_submission_joins_what_holds_it_and_buys_only_what_is_apart),
		cmocka_unit_test(a_job_joins_while_its_least_time_remains),
		cmocka_unit_test(a_job_that_one_booking_has_no_time_for_joins_the_next),
		cmocka_unit_test(the_daemon_judges_a_race_as_job_submit_would_have),
		cmocka_unit_test(any_purchase_keeps_googles_rules_and_is_not_made_twice),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
