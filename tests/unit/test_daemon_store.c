// SPDX-License-Identifier: GPL-3.0-or-later
/* The store, and the budgets that are summed from it. */
#include <signal.h>
#include <sqlite3.h>
#include <sys/resource.h>
#include <unistd.h>

#include "daemon/daemon.h"
#include "test_stored.h"

static struct daemon the_daemon;
static struct text why;
static int alarms;

int64_t clock_ms(void)
{
	return NOW * 1000;
}

void log_line(int priority, const char *format G_GNUC_UNUSED, ...)
{
	alarms += priority == LOG_CRIT;
}

static void (*other_task)(void);

void task_release_turn(void)
{
	if (other_task)
		other_task();
}

void task_take_turn(void)
{
}

void task_notify(void)
{
}

void task_wait(int64_t until_ms G_GNUC_UNUSED)
{
	abort();
}

/* Stands for a full disk. */
bool tracker_commit(struct tracker *tracker G_GNUC_UNUSED, struct booking *changed,
		    const struct event *event G_GNUC_UNUSED, struct text *cause)
{
	booking_free(changed);
	return (fail)(cause, "no room");
}

static void open_store(void)
{
	the_daemon.store = store_open(scratch_folder(), &why);
	CHECK(the_daemon.store, "%s", why.s);
}

static void close_store(void)
{
	store_close(g_steal_pointer(&the_daemon.store));
}

static int setup(void **state G_GNUC_UNUSED)
{
	the_daemon.trackers = g_hash_table_new(NULL, NULL);
	alarms = 0;
	return 0;
}

static int teardown(void **state G_GNUC_UNUSED)
{
	g_hash_table_unref(the_daemon.trackers);
	close_store();
	scratch_empty();
	return 0;
}

static void run_sql(const char *sql)
{
	sqlite3 *db;

	assert_int_equal(sqlite3_open(scratch_path(STORE_FILE), &db), SQLITE_OK);
	CHECK(sqlite3_exec(db, sql, NULL, NULL, NULL) == SQLITE_OK, "%s", sqlite3_errmsg(db));
	sqlite3_close(db);
}

static void restore_fixture(void)
{
	g_autofree char *dump = fixture("format-1.sql");

	run_sql(dump);
}

static void save(const struct booking *booking, const struct event *event)
{
	CHECK(store_save(the_daemon.store, booking, event, &why), "%s", why.s);
}

static void add_booking(const struct booking *booking, void *text)
{
	text_add(text, "%s %s;", booking->name, booking_state_name(booking->state));
}

static struct text found(struct store_filter filter)
{
	struct text text = { 0 };

	CHECK(store_each(the_daemon.store, &filter, add_booking, &text, &why), "%s", why.s);
	return text;
}

#define FOUND(...) found((struct store_filter){ __VA_ARGS__ }).s

static void add_event(const struct event *event, void *text)
{
	text_add(text, "%ld %s %s %s %ld;", event->time, event->actor, event->text,
		 event->notice ? event->notice : "-", event->round);
}

static struct text history(void)
{
	struct text text = { 0 };

	assert_true(store_history(the_daemon.store, format_1.id, add_event, &text, &why));
	return text;
}

static struct text queued(enum notice_channel channel)
{
	struct notice notice = { 0 };
	struct text text = { 0 };

	while (store_next_notice(the_daemon.store, channel, notice.serial, &notice))
		text_add(&text, "%s;", notice.kind);
	return text;
}

static void check_stored_whole(void)
{
	struct booking *booking =
		store_find(the_daemon.store, &(struct store_filter){ .id = format_1.id }, &why);

	check_format_1(booking, NULL);
	assert_int_equal(booking->state, format_1.state);
	booking_free(booking);
}

TEST(a_store_of_format_1_opens_whole)
{
	restore_fixture();
	open_store();
	check_stored_whole();
	assert_string_equal(FOUND(.unsettled = true), "job7 REQUESTING;");
	assert_string_equal(history().s, "11 carol approved - 0;12 google booked booked 0;"
					 "13 slurmcald idle idle 2;");
	assert_string_equal(queued(NOTICE_BY_MAIL).s, "idle;");
	assert_string_equal(queued(NOTICE_BY_PROGRAM).s, "booked;idle;");
	assert_int_equal(store_value(the_daemon.store, VALUE_BUYING_OFF), 1);
	save(&format_1, NULL);
	assert_int_equal(alarms, 0);
}

static void save_another(void)
{
	static uint64_t saved;
	struct booking booking = format_1;

	booking.id = ++saved;
	save(&booking, NULL);
}

TEST(a_search_lets_others_write_and_sees_the_store_as_it_was)
{
	struct text seen = { 0 };

	open_store();
	other_task = save_another;
	assert_true(store_search(the_daemon.store, &(struct store_filter){ 0 }, add_booking, &seen,
				 &why));
	other_task = NULL;
	assert_string_equal(seen.s, "pre.train-2 ACTIVE;");
	assert_string_equal(FOUND(.id = 0), "pre.train-2 ACTIVE;pre.train-2 ACTIVE;");
}

TEST(what_is_saved_survives_a_restart_and_a_backup)
{
	const struct event idle = { 1, "x'); --", "%s", NOTICE_IDLE, 1 };
	g_autofree char *copy = g_strdup(scratch_path("copy"));

	open_store();
	save(&format_1, &idle);
	save(&format_1, &idle);
	assert_true(store_notice_delivered(the_daemon.store, NOTICE_BY_PROGRAM, 1, &why));
	assert_true(store_backup(the_daemon.store, copy, &why));
	assert_false(store_backup(the_daemon.store, copy, &why));
	for (int i = 0; i < 2; i++) {
		close_store();
		assert_true(i == 0 || rename(copy, scratch_path(STORE_FILE)) == 0);
		open_store();
		check_stored_whole();
		assert_string_equal(history().s, "1 x'); -- %s idle 1;");
		assert_string_equal(queued(NOTICE_BY_MAIL).s, "idle;");
		assert_string_equal(queued(NOTICE_BY_PROGRAM).s, "");
	}
}

TEST(filters_match_whole_values)
{
	const char *first = "pre.train-2 ACTIVE;";

	restore_fixture();
	open_store();
	assert_string_equal(FOUND(.limit = 1), "job7 REQUESTING;");
	assert_string_equal(FOUND(.job = 4711), first);
	assert_string_equal(FOUND(.job = 4713, .partition = "gpu", .user = format_1.user), first);
	assert_string_equal(FOUND(.job = 471), "");
	assert_string_equal(FOUND(.name = "' OR 1 --"), "");
	assert_string_equal(FOUND(.from = format_1.end - 1, .to = format_1.start + 1), first);
	assert_string_equal(FOUND(.from = format_1.end), "");
	assert_string_equal(FOUND(.from = 1, .to = format_1.start), "");
}

TEST(a_second_daemon_and_a_newer_store_are_refused)
{
	open_store();
	assert_null(store_open(scratch_folder(), &why));
	CHECK_SAYS("a second", why.s, "another slurmcald");
	close_store();
	run_sql("PRAGMA user_version = 99");
	assert_null(store_open(scratch_folder(), &why));
	CHECK_SAYS("a newer", why.s, "format 99");
	assert_int_equal(alarms, 0);
}

TEST(a_store_with_any_page_damaged_is_set_aside)
{
	const size_t page = 4096;
	g_autofree char *sound = NULL;
	gsize size;

	restore_fixture();
	assert_true(g_file_get_contents(scratch_path(STORE_FILE), &sound, &size, NULL));
	for (size_t offset = 0; offset < size; offset += page / 2) {
		char *damaged = memcpy(g_malloc(size), sound, size);

		memset(damaged + offset, 0xee, page / 2);
		scratch_empty();
		scratch_write(STORE_FILE, damaged, (ssize_t)size);
		g_free(damaged);
		open_store();
		assert_int_equal(access(scratch_path(STORE_FILE ".corrupt-1800000000"), F_OK), 0);
		assert_string_equal(FOUND(0), "");
		close_store();
	}
	assert_int_equal(alarms, 2 * size / page);
}

TEST(a_save_on_a_full_disk_changes_nothing_and_works_later)
{
	const struct event event = { 1, "a", "b", NULL, 0 };
	struct rlimit usual;

	open_store();
	signal(SIGXFSZ, SIG_IGN);
	getrlimit(RLIMIT_FSIZE, &usual);
	setrlimit(RLIMIT_FSIZE, &(struct rlimit){ 0, usual.rlim_max });

	bool is_saved = store_save(the_daemon.store, &format_1, &event, &why);

	setrlimit(RLIMIT_FSIZE, &usual);
	assert_false(is_saved);
	assert_string_equal(FOUND(0), "");
	save(&format_1, &event);
	assert_string_equal(history().s, "1 a b - 0;");
}

/* For two days, of which the first is February's last in Los Angeles. */
static struct booking booking_of(uint64_t id, char *user, char *account, int dollars)
{
	struct booking booking = format_1;

	booking.id = id;
	booking.owner = g_str_hash(user);
	booking.user = user;
	booking.account = account;
	booking.start = at("2027-02-28T00:00:00-08:00");
	booking.end = booking.start + 2 * DAY;
	booking.cost = DOLLARS(dollars);
	return booking;
}

static void open_budgets(void)
{
	const char *text = "Project=demo\nBudgetTimeZone=America/Los_Angeles\nMonthlyBudget=1000\n"
			   "UserBudget=500\nAccountBudget=700\n[User rich]\nMonthlyBudget=1M\n";

	CHECK(config_from(text, strlen(text), &the_daemon.config, &why), "%s", why.s);
	open_store();
}

TEST(a_budget_is_filled_to_the_cent_and_no_further)
{
	static const struct {
		char *user, *account;
		int most;
		const char *words;
	} rows[] = {
		{ "alice", "", 400, "user alice has 200.00 USD left" },
		{ "bob", "PHYSICS", 800, "account PHYSICS has 400.00 USD left" },
		{ "bob", "biology", 1000, "user bob has 500.00 USD left" },
		{ "rich", "", 1400,
		  "700.01 USD of it falls in 2027-03, where the cluster has 700.00" },
	};
	struct booking held = booking_of(1, "alice", "physics", 600);

	open_budgets();
	save(&held, NULL);
	EACH(row, rows)
	{
		struct booking wanted = booking_of(2, row->user, row->account, row->most);

		save(&wanted, NULL);
		CHECK(budget_allows(&the_daemon, &wanted, &why), "%s", why.s);
		wanted.cost += MONEY_CENT;
		assert_false(budget_allows(&the_daemon, &wanted, &why));
		CHECK_SAYS(row->user, why.s, row->words);
	}
}

TEST(a_booking_holds_its_budget_unless_nothing_is_billed)
{
	struct booking held = booking_of(1, "rich", "", 2000), wanted = booking_of(2, "bob", "", 1);
	struct tracker unsaved = { .booking = &held, .is_unsaved = true };

	open_budgets();
	for (held.state = 0; held.state < BOOKING_STATES; held.state++) {
		save(&held, NULL);
		assert_int_equal(
			budget_allows(&the_daemon, &wanted, &why),
			list_has("CANCELLED,REFUSED,FAILED", booking_state_name(held.state)));
	}
	g_hash_table_add(the_daemon.trackers, &unsaved);
	assert_false(budget_allows(&the_daemon, &wanted, &why));
	assert_string_equal(why.s, "no room");
}

/* Asuncion's and Havana's clocks have changed at a month's first midnight. */
TEST(the_months_of_any_booking_add_up_to_its_cost)
{
	struct config *config = &the_daemon.config;

	FOR_EACH_ITEM(zone, "UTC America/Asuncion America/Havana Pacific/Kiritimati") {
		COPY(config->budget_zone, zone.word.s);
		set_time_zone(zone.word.s);
		for (int i = 0; i < 1000; i++) {
			struct booking booking = { .start = NOW + random_between(-2500, 900) * DAY +
							    random_between(0, DAY) };
			time_t length = random_between(DAY, 90 * DAY), to;
			money_t sum = 0;

			booking.end = booking.start + length;
			booking.cost = money_cost(random_between(1, 500 * MONEY_UNIT), 256, length);
			for (time_t from = budget_month(config, booking.start, 0);
			     from < booking.end; from = to) {
				to = budget_month(config, from, 1);
				CHECK(strncmp(time_text(to - 1, NULL).s, time_text(to, NULL).s, 7) <
					      0,
				      "%s", time_text(to, NULL).s);

				money_t part = booking_cost_between(&booking, from, to);
				time_t share =
					earlier(to, booking.end) - later(from, booking.start);
				money_t exact = (money_t)((__int128)booking.cost * share / length);

				assert_true(part % MONEY_CENT == 0 &&
					    ABS(part - exact) <= MONEY_CENT);
				sum += part;
			}
			assert_int_equal(sum, booking.cost);
		}
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		WITH_SETUP(a_store_of_format_1_opens_whole),
		WITH_SETUP(a_search_lets_others_write_and_sees_the_store_as_it_was),
		WITH_SETUP(what_is_saved_survives_a_restart_and_a_backup),
		WITH_SETUP(filters_match_whole_values),
		WITH_SETUP(a_second_daemon_and_a_newer_store_are_refused),
		WITH_SETUP(a_store_with_any_page_damaged_is_set_aside),
		WITH_SETUP(a_save_on_a_full_disk_changes_nothing_and_works_later),
		WITH_SETUP(a_budget_is_filled_to_the_cent_and_no_further),
		WITH_SETUP(a_booking_holds_its_budget_unless_nothing_is_billed),
		WITH_SETUP(the_months_of_any_booking_add_up_to_its_cost),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
