// SPDX-License-Identifier: GPL-3.0-or-later
#include "daemon/store.h"

#include <errno.h>
#include <fcntl.h>
#include <glib.h>
#include <sqlite3.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <syslog.h>
#include <unistd.h>

#include "core/task.h"

/* Each takes the store from its index to the next version. A released one never changes. */
static const char *const migrations[] = {
	"CREATE TABLE bookings ("
	" serial INTEGER PRIMARY KEY, id INTEGER NOT NULL UNIQUE, state TEXT NOT NULL,"
	" name TEXT, reason TEXT, owner INTEGER, user TEXT, account TEXT, job INTEGER,"
	" created INTEGER, partition TEXT, machine TEXT, nodes INTEGER, earliest INTEGER,"
	" latest INTEGER, length INTEGER, zones TEXT, share TEXT, ceiling INTEGER, follows INTEGER,"
	" approver TEXT, zone TEXT, node_list TEXT, template TEXT, start INTEGER, \"end\" INTEGER,"
	" price INTEGER, cost INTEGER, sent INTEGER, project TEXT, cloud_name TEXT,"
	" request_id TEXT, body TEXT, cloud_status TEXT, reservation TEXT, cancel_by INTEGER,"
	" is_adopted INTEGER, is_borrowed INTEGER, guests TEXT, guest_accounts TEXT,"
	" is_kept INTEGER, cancel_asked INTEGER, is_deleted INTEGER, jobs TEXT, used INTEGER,"
	" is_settled INTEGER);"
	"CREATE INDEX by_name ON bookings (name, created);"
	"CREATE INDEX by_user ON bookings (user, created);"
	"CREATE INDEX by_creation ON bookings (created);"
	"CREATE INDEX by_end ON bookings (\"end\");"
	"CREATE INDEX unsettled ON bookings (created) WHERE is_settled = 0;"
	"CREATE TABLE events ("
	" serial INTEGER PRIMARY KEY, booking INTEGER NOT NULL, time INTEGER NOT NULL,"
	" actor TEXT NOT NULL, text TEXT NOT NULL, notice TEXT, round INTEGER,"
	" undelivered INTEGER NOT NULL, UNIQUE (booking, notice, round));"
	"CREATE INDEX outbox ON events (serial) WHERE undelivered != 0;"
	"CREATE TABLE settings (name TEXT PRIMARY KEY, value INTEGER NOT NULL);",
};

/* Live bookings are in memory and the kernel caches the file, so 256 KiB of pages will do. */
#define SMALL_CACHE "PRAGMA cache_size = -256"
#define PRAGMAS "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; " SMALL_CACHE

/* Someone's sqlite3 shell, or a backup tool, may hold a lock for a moment. */
#define LOCK_PATIENCE_MS 2000

/* A notice's "undelivered" has a bit for each channel. */
#define ALL_CHANNELS (1 << NOTICE_BY_MAIL | 1 << NOTICE_BY_PROGRAM)

struct store {
	char *path;
	sqlite3 *db;
	sqlite3 *reader; /* for one search at a time */
	bool is_searching;
	int lock;
	char *columns; /* booking_fields, quoted */
	sqlite3_stmt *save;
};

G_DEFINE_AUTOPTR_CLEANUP_FUNC(sqlite3, sqlite3_close)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(sqlite3_stmt, sqlite3_finalize)

static bool failed_on(const struct store *store, sqlite3 *db, struct text *why)
{
	return fail(why, "the store %s: %s", store->path, sqlite3_errmsg(db));
}

static bool failed(const struct store *store, struct text *why)
{
	return failed_on(store, store->db, why);
}

static bool execute(struct store *store, const char *sql, struct text *why)
{
	return sqlite3_exec(store->db, sql, NULL, NULL, NULL) == SQLITE_OK || failed(store, why);
}

/* Binds one argument for each letter of the types: "i" is an int64_t, and "s" a string or NULL. */
static sqlite3_stmt *prepare(sqlite3 *db, const char *sql, const char *types, ...)
{
	sqlite3_stmt *statement = NULL;
	va_list arguments;

	sqlite3_prepare_v2(db, sql, -1, &statement, NULL);
	va_start(arguments, types);
	for (int i = 0; statement && types[i]; i++)
		if (types[i] == 'i')
			sqlite3_bind_int64(statement, i + 1, va_arg(arguments, int64_t));
		else
			sqlite3_bind_text(statement, i + 1, va_arg(arguments, const char *), -1,
					  SQLITE_STATIC);
	va_end(arguments);
	return statement;
}

static bool run(struct store *store, sqlite3_stmt *prepared, struct text *why)
{
	g_autoptr(sqlite3_stmt) statement = prepared;

	return sqlite3_step(statement) == SQLITE_DONE || failed(store, why);
}

static const char *text_at(sqlite3_stmt *statement, int column)
{
	const char *text = (const char *)sqlite3_column_text(statement, column);

	return text ? text : "";
}

/* The first value that a query gives, as text. */
static bool ask(struct store *store, const char *sql, struct word *answer, struct text *why)
{
	g_autoptr(sqlite3_stmt) statement = prepare(store->db, sql, "");

	if (sqlite3_step(statement) != SQLITE_ROW)
		return failed(store, why);
	*answer = shown(text_at(statement, 0));
	return true;
}

static bool migrate(struct store *store, struct text *why)
{
	struct word answer;
	int64_t version;

	if (!ask(store, "PRAGMA user_version", &answer, why))
		return false;
	if (!number_parse(answer.s, 0, COUNT_OF(migrations), &version))
		return fail(why, "the store has format %s, which needs a newer slurmcald",
			    answer.s);
	for (; version < (int64_t)COUNT_OF(migrations); version++)
		if (!execute(store, "BEGIN", why) || !execute(store, migrations[version], why) ||
		    !execute(store, word("PRAGMA user_version = %ld; COMMIT", version + 1).s, why))
			return false;
	return true;
}

static bool prepare_save(struct store *store, struct text *why)
{
	GString *columns = g_string_new("id, state");
	g_autoptr(GString) values = g_string_new("?1, ?2");

	FOR_EACH(field, booking_fields, booking_field_count) {
		g_string_append_printf(columns, ", \"%s\"", field->name);
		g_string_append_printf(values, ", ?%td", field - booking_fields + 3);
	}
	store->columns = g_string_free(columns, FALSE);

	g_autofree char *sql = g_strdup_printf(
		"INSERT INTO bookings (%s) VALUES (%s) ON CONFLICT (id) DO UPDATE SET (%s) = (%s)",
		store->columns, values->str, store->columns, values->str);

	store->save = prepare(store->db, sql, "");
	return store->save || failed(store, why);
}

enum soundness {
	STORE_SOUND,
	STORE_CORRUPT,
	STORE_UNREADABLE
};

static enum soundness open_database(struct store *store, struct text *why)
{
	struct word check;

	if (sqlite3_open(store->path, &store->db) != SQLITE_OK) {
		failed(store, why);
		return STORE_UNREADABLE;
	}

	sqlite3_busy_timeout(store->db, LOCK_PATIENCE_MS);

	int result = sqlite3_exec(store->db, PRAGMAS, NULL, NULL, NULL);

	if (result != SQLITE_OK) {
		failed(store, why);
		return result == SQLITE_CORRUPT || result == SQLITE_NOTADB ? STORE_CORRUPT
									   : STORE_UNREADABLE;
	}
	if (!ask(store, "PRAGMA quick_check(1)", &check, why))
		return strstr(why->s, sqlite3_errstr(SQLITE_CORRUPT)) ? STORE_CORRUPT
								      : STORE_UNREADABLE;
	fail(why, "the store %s: %s", store->path, check.s);
	return same(check.s, "ok") ? STORE_SOUND : STORE_CORRUPT;
}

static bool set_aside(struct store *store, struct text *why)
{
	static const char *const suffixes[] = { "-wal", "-shm", "" };
	g_autofree char *aside = g_strdup_printf("%s.corrupt-%ld", store->path, clock_now());

	log_line(LOG_CRIT, "%s; it is kept as %s, and bookings will be rebuilt from Google", why->s,
		 aside);
	FOR_EACH(suffix, suffixes, COUNT_OF(suffixes)) {
		g_autofree char *from = g_strconcat(store->path, *suffix, NULL);
		g_autofree char *to = g_strconcat(aside, *suffix, NULL);

		if (rename(from, to) != 0 && errno != ENOENT)
			return fail(why, "cannot set %s aside: %s", from, g_strerror(errno));
	}
	sqlite3_close(g_steal_pointer(&store->db));
	return open_database(store, why) == STORE_SOUND;
}

/* A reader sees the store as it was when its query began, and holds up no write. */
static bool open_reader(const struct store *store, sqlite3 **reader, struct text *why)
{
	return (sqlite3_open_v2(store->path, reader, SQLITE_OPEN_READONLY, NULL) == SQLITE_OK &&
		sqlite3_busy_timeout(*reader, LOCK_PATIENCE_MS) == SQLITE_OK &&
		sqlite3_exec(*reader, SMALL_CACHE, NULL, NULL, NULL) == SQLITE_OK) ||
	       failed_on(store, *reader, why);
}

static bool take_lock(struct store *store, const char *directory, struct text *why)
{
	g_autofree char *path = g_build_filename(directory, "lock", NULL);

	store->lock = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
	if (store->lock < 0)
		return fail(why, "%s: %s; StateDir must exist and belong to SlurmUser", path,
			    g_strerror(errno));
	if (flock(store->lock, LOCK_EX | LOCK_NB) != 0)
		return fail(why, "%s: %s", directory,
			    errno == EWOULDBLOCK ? "another slurmcald is using this store"
						 : g_strerror(errno));
	return true;
}

struct store *store_open(const char *directory, struct text *why)
{
	struct store *store = g_new0(struct store, 1);

	store->path = g_build_filename(directory, STORE_FILE, NULL);

	enum soundness soundness =
		take_lock(store, directory, why) ? open_database(store, why) : STORE_UNREADABLE;

	if ((soundness == STORE_SOUND || (soundness == STORE_CORRUPT && set_aside(store, why))) &&
	    migrate(store, why) && prepare_save(store, why) &&
	    open_reader(store, &store->reader, why))
		return store;
	store_close(store);
	return NULL;
}

void store_close(struct store *store)
{
	if (!store)
		return;
	sqlite3_finalize(store->save);
	sqlite3_close(store->reader);
	sqlite3_close(store->db);
	if (store->lock >= 0)
		close(store->lock);
	g_free(store->columns);
	g_free(store->path);
	g_free(store);
}

static bool save_booking(struct store *store, const struct booking *booking, struct text *why)
{
	sqlite3_stmt *save = store->save;
	int column = 3;

	sqlite3_bind_int64(save, 1, (int64_t)booking->id);
	sqlite3_bind_text(save, 2, booking_state_name(booking->state), -1, SQLITE_STATIC);
	FOR_EACH(field, booking_fields, booking_field_count) {
		const void *value = (const char *)booking + field->offset;

		if (field->is_string)
			sqlite3_bind_text(save, column++, *(char *const *)value, -1, SQLITE_STATIC);
		else
			sqlite3_bind_int64(save, column++, *(const int64_t *)value);
	}

	bool is_saved = sqlite3_step(save) == SQLITE_DONE || failed(store, why);

	sqlite3_reset(save);
	return is_saved;
}

static bool save_event(struct store *store, uint64_t booking, const struct event *event,
		       struct text *why)
{
	return run(store,
		   prepare(store->db,
			   "INSERT OR IGNORE INTO events"
			   " (booking, time, actor, text, notice, round, undelivered)"
			   " VALUES (?, ?, ?, ?, ?, ?, ?)",
			   "iisssii", booking, event->time, event->actor, event->text,
			   event->notice, event->round,
			   (int64_t)(event->notice ? ALL_CHANNELS : 0)),
		   why);
}

bool store_save(struct store *store, const struct booking *booking, const struct event *event,
		struct text *why)
{
	if (execute(store, "BEGIN IMMEDIATE", why) && save_booking(store, booking, why) &&
	    (!event || save_event(store, booking->id, event, why)) && execute(store, "COMMIT", why))
		return true;
	sqlite3_exec(store->db, "ROLLBACK", NULL, NULL, NULL);
	return false;
}

static sqlite3_stmt *select_bookings(const struct store *store, sqlite3 *db,
				     const struct store_filter *filter)
{
	const struct {
		bool applies;
		const char *sql;
	} conditions[] = {
		{ filter->id, "id = ?1" },
		{ filter->name, "name = ?2" },
		{ filter->user, "user = ?3" },
		{ filter->partition, "\"partition\" = ?4" },
		{ filter->job, "(job = ?5 OR instr(',' || jobs || ',', ',' || ?5 || ','))" },
		{ filter->from, "\"end\" > ?6" },
		{ filter->to, "start < ?7" },
		{ filter->settled, "is_settled != 0" },
		{ filter->unsettled, "is_settled = 0" },
	};
	g_autoptr(GString) sql = g_string_new(NULL);

	g_string_printf(sql, "SELECT %s FROM bookings WHERE 1", store->columns);
	FOR_EACH(condition, conditions, COUNT_OF(conditions))
		if (condition->applies)
			g_string_append_printf(sql, " AND %s", condition->sql);
	/* The plus has SQLite find a span by its index and sort it, instead of reading all. */
	if (filter->limit)
		g_string_append_printf(sql, " ORDER BY %screated DESC, serial DESC",
				       filter->from ? "+" : "");
	g_string_append(sql, " LIMIT ?8");
	return prepare(db, sql->str, "isssiiii", filter->id, filter->name, filter->user,
		       filter->partition, (int64_t)filter->job, filter->from, filter->to,
		       (int64_t)(filter->limit ? filter->limit : -1));
}

static bool read_booking(sqlite3_stmt *row, struct booking *booking)
{
	int column = 2;

	booking->id = (uint64_t)sqlite3_column_int64(row, 0);
	FOR_EACH(field, booking_fields, booking_field_count) {
		void *value = (char *)booking + field->offset;

		if (field->is_string)
			*(const char **)value = text_at(row, column++);
		else
			*(int64_t *)value = sqlite3_column_int64(row, column++);
	}
	return booking_state_parse(text_at(row, 1), &booking->state);
}

static bool visit_rows(const struct store *store, sqlite3 *db, const struct store_filter *filter,
		       booking_visitor *visit, void *argument, struct text *why)
{
	g_autoptr(sqlite3_stmt) rows = select_bookings(store, db, filter);
	struct booking booking;
	int result;

	while ((result = db == store->reader ? BLOCKING(sqlite3_step(rows)) : sqlite3_step(rows)) ==
	       SQLITE_ROW) {
		if (!read_booking(rows, &booking))
			return fail(why, "the store has booking %s in an unknown state",
				    id_text(booking.id).s);
		visit(&booking, argument);
	}
	return result == SQLITE_DONE || failed_on(store, db, why);
}

bool store_each(struct store *store, const struct store_filter *filter, booking_visitor *visit,
		void *argument, struct text *why)
{
	return visit_rows(store, store->db, filter, visit, argument, why);
}

bool store_search(struct store *store, const struct store_filter *filter, booking_visitor *visit,
		  void *argument, struct text *why)
{
	while (store->is_searching)
		task_wait(clock_ms() + 1000);
	store->is_searching = true;

	bool went_well = visit_rows(store, store->reader, filter, visit, argument, why);

	store->is_searching = false;
	task_notify();
	return went_well;
}

static void keep_copy(const struct booking *booking, void *found)
{
	*(struct booking **)found = booking_copy(booking);
}

struct booking *store_find(struct store *store, const struct store_filter *filter, struct text *why)
{
	struct store_filter first = *filter;
	struct booking *found = NULL;

	first.limit = 1;
	why->length = 0;
	store_each(store, &first, keep_copy, &found, why);
	return found;
}

bool store_history(struct store *store, uint64_t booking,
		   void (*visit)(const struct event *event, void *argument), void *argument,
		   struct text *why)
{
	g_autoptr(sqlite3_stmt) rows = prepare(store->db,
					       "SELECT time, actor, text, notice, round FROM "
					       "events WHERE booking = ? ORDER BY serial",
					       "i", booking);
	int result;

	while ((result = sqlite3_step(rows)) == SQLITE_ROW)
		visit(&(struct event){ sqlite3_column_int64(rows, 0), text_at(rows, 1),
				       text_at(rows, 2), (const char *)sqlite3_column_text(rows, 3),
				       sqlite3_column_int64(rows, 4) },
		      argument);
	return result == SQLITE_DONE || failed(store, why);
}

bool store_next_notice(struct store *store, enum notice_channel channel, int64_t after,
		       struct notice *notice)
{
	g_autoptr(sqlite3_stmt) row = prepare(
		store->db,
		"SELECT serial, booking, time, notice, text FROM events WHERE undelivered != 0"
		" AND undelivered & ? AND serial > ? ORDER BY serial LIMIT 1",
		"ii", (int64_t)1 << channel, after);

	if (sqlite3_step(row) != SQLITE_ROW)
		return false;
	notice->serial = sqlite3_column_int64(row, 0);
	notice->booking = (uint64_t)sqlite3_column_int64(row, 1);
	notice->time = sqlite3_column_int64(row, 2);
	COPY(notice->kind, text_at(row, 3));
	fail(&notice->text, "%s", text_at(row, 4));
	return true;
}

bool store_notice_delivered(struct store *store, enum notice_channel channel, int64_t serial,
			    struct text *why)
{
	return run(store,
		   prepare(store->db,
			   "UPDATE events SET undelivered = undelivered & ~? WHERE serial = ?",
			   "ii", (int64_t)1 << channel, serial),
		   why);
}

int64_t store_value(struct store *store, const char *name)
{
	g_autoptr(sqlite3_stmt) row =
		prepare(store->db, "SELECT value FROM settings WHERE name = ?", "s", name);
	int result = sqlite3_step(row);

	return result == SQLITE_ROW ? sqlite3_column_int64(row, 0) : result == SQLITE_DONE ? 0 : -1;
}

bool store_set_value(struct store *store, const char *name, int64_t value, struct text *why)
{
	return run(store,
		   prepare(store->db, "REPLACE INTO settings VALUES (?, ?)", "si", name, value),
		   why);
}

/*
 * By the time that a copy is restored, a purchase that was under way may have been refused or
 * withdrawn. So the copy does not go on with it; if Google has it, the sweep brings it back.
 */
static const char withdraw_unplaced[] = "UPDATE bookings SET sent = 0, cancel_asked = 1"
					" WHERE state = 'REQUESTING' AND cloud_status = ''";

static int copy_database(sqlite3 *original, const char *path)
{
	g_autoptr(sqlite3) copy = NULL;
	int result = sqlite3_open(path, &copy);
	sqlite3_backup *backup =
		result ? NULL : sqlite3_backup_init(copy, "main", original, "main");

	if (!backup)
		return sqlite3_errcode(copy);
	result = sqlite3_backup_step(backup, -1);
	sqlite3_backup_finish(backup);
	return result == SQLITE_DONE ? sqlite3_exec(copy, withdraw_unplaced, NULL, NULL, NULL)
				     : result;
}

/* The copy gets its name last, so that one which was cut short cannot be taken for a backup. */
bool store_backup(const struct store *store, const char *path, struct text *why)
{
	g_autofree char *part = g_strconcat(path, ".part-XXXXXX", NULL);
	g_autoptr(sqlite3) original = NULL;
	struct stat file;

	if (lstat(path, &file) == 0)
		return fail(why, "%s: %s", shown(path).s, g_strerror(EEXIST));
	if (!open_reader(store, &original, why))
		return false;

	int fd = mkostemp(part, O_CLOEXEC);

	if (fd < 0)
		return fail(why, "%s: %s", shown(path).s, g_strerror(errno));
	close(fd);

	int result = copy_database(original, part);

	if (result == SQLITE_OK && rename(part, path) == 0)
		return true;
	fail(why, "%s: %s", shown(path).s, result ? sqlite3_errstr(result) : g_strerror(errno));
	unlink(part);
	return false;
}
