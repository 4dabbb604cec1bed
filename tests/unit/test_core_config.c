// SPDX-License-Identifier: GPL-3.0-or-later
/* calendar.conf: what it may look like, and what is said when it is wrong. */
#include "test_core.h"

#include <errno.h>

#define PARTITION "[Partition p]\nMachineType=a3-highgpu-8g\nTemplate=t\n"
#define ZONE "[Zone us-east5-b]\nNodes=n[1-4]\n"

static struct config config;
static struct text why;

static bool load(const char *text)
{
	return config_from(text, strlen(text), &config, &why);
}

#define LOAD(text) CHECK(load(text), "%s", why.s)

TEST(nothing_is_bought_until_both_caps_are_set)
{
	LOAD("Project=demo");
	assert_false(config_can_buy(&config));
	LOAD("Project=demo\nMaxBookingCost=1");
	assert_false(config_can_buy(&config));
	LOAD("Project=demo\nMonthlyBudget=1");
	assert_false(config_can_buy(&config));
	LOAD("Project=demo\nMaxBookingCost=1\nMonthlyBudget=1");
	assert_true(config_can_buy(&config));
}

TEST(a_bad_file_buys_nothing_but_still_names_the_nodes_to_guard)
{
	assert_false(
		load("Project=demo\nMaxBookingCost=1\nMonthlyBudget=1\nOops\n" PARTITION ZONE));
	assert_false(config_can_buy(&config));
	assert_string_equal(config_pool(&config, "p", "us-east5-b")->nodes, "n[1-4]");
	assert_false(config_load(scratch_path("none"), &config, &why));
	assert_int_equal(errno, ENOENT);
}

TEST(sections_inherit_and_override)
{
	LOAD("Project=s3ns:demo\nUniverseDomain=s3nsapis.fr\nUserBudget=5k\n" PARTITION
	     "Price=1.125\n" ZONE "[Zone us-east5-c]\nNodes=a[01-04,7]x[1-2], b\nPrice=$2\n"
	     "Template=https://x/compute/v1/projects/o/global/instanceTemplates/u\n"
	     "[User alice]\nMonthlyBudget=0\n[Account Physics]\nMonthlyBudget=9\n");
	assert_string_equal(config.endpoint, "https://compute.s3nsapis.fr/compute/v1");
	assert_int_equal(config.pools[0].price, 1125000);
	assert_string_equal(config.pools[0].template, "t");
	assert_int_equal(config.pools[1].price, DOLLARS(2));
	assert_int_equal(config.pools[1].size, 11);
	assert_string_equal(config.pools[1].template, "projects/o/global/instanceTemplates/u");
	assert_int_equal(config_allowance(&config, false, "alice"), 0);
	assert_int_equal(config_allowance(&config, false, "physics"), DOLLARS(5000));
	assert_int_equal(config_allowance(&config, true, "physics"), DOLLARS(9));
	assert_int_equal(config_allowance(&config, true, "alice"), NO_CAP);
}

TEST(editors_and_habits_change_nothing)
{
	static const char *const forms[] = {
		"\xef\xbb\xbfProject=demo\r\nMonthlyBudget=12000\r\n[Partition p]\r\n"
		"MachineType=a3-highgpu-8g\r\nTemplate=t\r\nPrice=2\r\n[Zone "
		"us-east5-b]\rNodes=n[1-4]",
		"# ours\n\n  PROJECT = \"Demo\" # x\n\tmonthlybudget\xc2\xa0= 12,000 USD ; y\n"
		"[ partition \"p\" ]; z\nMachineType='A3-HIGHGPU-8G'\nTemplate=t\nPrice=2.00 usd\n"
		"[Zone=US-EAST5-B]\nNodes=n[1-4] \n",
	};
	static struct config plain;

	LOAD("Project=demo\nMonthlyBudget=12000\n" PARTITION "Price=2\n" ZONE);
	plain = config;
	EACH(form, forms)
	{
		LOAD(*form);
		assert_memory_equal(&config, &plain, sizeof(config));
	}
}

TEST(quotes_keep_a_commands_own_punctuation)
{
	LOAD("Project=demo\nTokenCommand=\"cd /x ; ./token # now\" # it's ours");
	assert_string_equal(config.token_command, "cd /x ; ./token # now");
	LOAD("Project=demo\nTokenCommand=sh -c 'a ; b' --format=\"%s\"");
	assert_string_equal(config.token_command, "sh -c 'a ; b' --format=\"%s\"");
}

TEST(the_currency_holds_for_amounts_above_it_too)
{
	LOAD("Project=demo\nMonthlyBudget=500 EUR\nCurrency=eur");
	assert_string_equal(config_money(&config, config.monthly_budget).s, "500.00 EUR");
}

TEST(an_error_has_its_file_line_and_cause)
{
	/* Each follows a first line that sets Project. */
	static const char *const rows[][2] = {
		{ "MaxBokingCost=1", ":2: there is no key \"MaxBokingCost\"" },
		{ "\r\n\rproject=x", ":4: Project is set already, on line 1" },
		{ "MonthlyBudget 5", ":2: \"MonthlyBudget 5\" is neither Key=Value" },
		{ "MonthlyBudget= # none", ":2: MonthlyBudget has no value" },
		{ "MonthlyBudget=50.000", ":2: MonthlyBudget: the point in \"50.000\"" },
		{ "MonthlyBudget=5 EUR", ":2: MonthlyBudget: \"5 EUR\" is not an amount" },
		{ "MonthlyBudget=5 USD\nCurrency=JPY", ":2: MonthlyBudget: \"5 USD\" is not an" },
		{ "MonthlyBudget=$5\nCurrency=EUR", ":2: MonthlyBudget: amounts here are in EUR" },
		{ "Currency=EUR\n" PARTITION "Price=$5", ":6: Price: amounts here are in EUR" },
		{ "Currency=$", ":2: Currency: \"$\" is not a currency" },
		{ "Buyers=,", ":2: Buyers: \",\" is not a list" },
		{ "Buyers=a;b", ":2: Buyers: \"a;b\" is not a list" },
		{ "ShareProjects=a,b/c", ":2: ShareProjects: \"b/c\" is not a project" },
		{ "BudgetTimeZone=Mars/Olympus", ":2: BudgetTimeZone: \"Mars/Olympus\" is not" },
		{ "BudgetTimeZone=/Asia/Tokyo", ":2: BudgetTimeZone: \"/Asia/Tokyo\" is not" },
		{ "Endpoint=http://127.0.0.1.example/v1", ":2: Endpoint: plain HTTP" },
		{ "StateDir=~/state", ":2: StateDir: \"~/state\" is not an absolute path" },
		{ "DaemonPort=65536", ":2: DaemonPort: \"65536\" is not a port" },
		{ "DaemonHost=ctl:6821", ":2: DaemonHost: \"ctl:6821\" is not a host" },
		{ "MetricsAddress=9821", ":2: MetricsAddress: \"9821\" is not an address" },
		{ "EndMargin=600", ":2: EndMargin: it must be from 2m to 6h, not 10h" },
		{ "BootAllowance=0", ":2: BootAllowance: it must be from 1m to 6h" },
		{ "StartSlack=8d", ":2: StartSlack: it must be from 0s to 7d" },
		{ "TokenCommand=x\nCredentialsFile=/k", ":3: CredentialsFile and TokenCommand" },
		{ "Nodes=n1", ":2: Nodes belongs in a [Zone NAME] section" },
		{ PARTITION "UserBudget=1", ":5: UserBudget belongs above the first section" },
		{ "[Partitions p]", ":2: [Partitions p] is not a section" },
		{ ZONE, ":2: a [Zone] belongs below its [Partition NAME]" },
		{ PARTITION, ":2: this partition needs a [Zone NAME]" },
		{ PARTITION ZONE PARTITION, ":7: partition p has a section already" },
		{ PARTITION ZONE ZONE, ":7: this partition has a section for us-east5-b already" },
		{ PARTITION "[Zone us-east5]", ":5: \"us-east5\" is not a zone" },
		{ PARTITION "[Zone us-east5-b]", ":5: this zone needs its Nodes" },
		{ PARTITION "[Zone us-east5-b]\nNodes=n[4-1]", ":6: Nodes: \"n[4-1]\" is not" },
		{ PARTITION "[Zone us-east5-b]\nNodes=n[1-999][1-999]", ":6: Nodes: " },
		{ PARTITION "Price=59,36", ":5: Price: \"59,36\" is not a price" },
		{ PARTITION "Price=0", ":5: Price: \"0\" is not a price" },
		{ "[Partition p]\n" ZONE, ":2: this partition needs a MachineType" },
		{ "[Partition p]\nMachineType=n2-standard-2",
		  ":3: MachineType: \"n2-standard-2\" is "
		  "not sold in calendar mode; these are" },
		{ "[Partition p]\nMachineType=a4-highgpu-8g\n" ZONE,
		  ":4: this zone, or its partition" },
		{ "[Partition p]\nMachineType=v5litepod-4\n" ZONE,
		  ":2: a v5e partition needs a Run" },
		{ "[User a]\n[User a]", ":3: a has a section already" },
		{ "\x1b[2J%n=1", ":2: there is no key \"?[2J%n\"" },
	};

	EACH(row, rows)
	{
		g_autofree char *text = g_strconcat("Project=demo\n", (*row)[0], NULL);

		CHECK(!load(text), "%s", text);
		CHECK_SAYS(text, why.s, word("/calendar.conf%s", (*row)[1]).s);
	}
	assert_false(load(""));
	CHECK_SAYS("nothing", why.s, "calendar.conf: Project is not set");
	assert_false(config_from("\xff\xfeP\0r\0", 6, &config, &why));
	CHECK_SAYS("UTF-16", why.s, "calendar.conf:1: this is UTF-16");
}

TEST(past_a_limit_the_file_is_refused_and_not_cut)
{
	static const char *const rows[][3] = {
		{ "Buyers=", "user#,", ":2: Buyers: the list is longer than" },
		{ "TokenCommand=", "x#", ":2: TokenCommand: the value is longer than" },
		{ "", "; a long comment, # ", ":2: the line is over" },
		{ "", "[User u#]\n", ":258: there may be 256 such sections" },
		{ "", "[Partition p#]\n", ":66: there may be 64 such sections" },
	};

	EACH(row, rows)
	{
		g_auto(GStrv) halves = g_strsplit((*row)[1], "#", 2);
		g_autoptr(GString) text = g_string_new("Project=demo\n");

		g_string_append(text, (*row)[0]);
		for (int i = 0; i < 300; i++)
			g_string_append_printf(text, "%s%d%s", halves[0], i, halves[1]);
		assert_false(load(text->str));
		CHECK_SAYS((*row)[1], why.s, (*row)[2]);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(nothing_is_bought_until_both_caps_are_set),
		cmocka_unit_test(a_bad_file_buys_nothing_but_still_names_the_nodes_to_guard),
		cmocka_unit_test(sections_inherit_and_override),
		cmocka_unit_test(editors_and_habits_change_nothing),
		cmocka_unit_test(quotes_keep_a_commands_own_punctuation),
		cmocka_unit_test(the_currency_holds_for_amounts_above_it_too),
		cmocka_unit_test(an_error_has_its_file_line_and_cause),
		cmocka_unit_test(past_a_limit_the_file_is_refused_and_not_cut),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
