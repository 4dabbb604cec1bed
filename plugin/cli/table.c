// SPDX-License-Identifier: GPL-3.0-or-later
#include "cli/table.h"

#include <libsmartcols.h>
#include <stdlib.h>
#include <unistd.h>

#include "core/quote.h"

#define RED "\033[31m"
#define GREEN "\033[32m"
#define YELLOW "\033[33m"
#define CYAN "\033[36m"
#define PLAIN "\033[0m"

static const struct state_style {
	const char *state, *colour;
	bool is_live;
} styles[] = {
	{ "NEEDS_APPROVAL", YELLOW, true }, { "REQUESTING", YELLOW, true },
	{ "BOOKED", CYAN, true },	    { "STARTING", YELLOW, true },
	{ "ACTIVE", GREEN, true },	    { "REFUSED", RED, false },
	{ "FAILED", RED, false },
};

static const struct state_style *style_of(const char *state)
{
	static const struct state_style over = { "", PLAIN, false };

	FOR_EACH(style, styles, COUNT_OF(styles))
		if (same(style->state, state))
			return style;
	return &over;
}

const char *state_colour(const char *state)
{
	static int has_colour = -1;

	if (has_colour < 0)
		has_colour = isatty(STDOUT_FILENO) && same(getenv("NO_COLOR"), "") &&
			     !same(getenv("TERM"), "dumb");
	return has_colour ? style_of(state)->colour : "";
}

/* An offer has no state. */
static bool is_over(json_object *row)
{
	return member(row, "state") && !style_of(string_of(row, "state"))->is_live;
}

static bool awaits_approval(json_object *row)
{
	return same(string_of(row, "state"), "NEEDS_APPROVAL");
}

struct word terms_of(json_object *booking)
{
	struct word terms = cancel_text(time_of(booking, "cancel_by"), time(NULL), NULL);

	if (is_over(booking))
		return word("%s", "");
	return awaits_approval(booking) ? word("free until approved; if approved now, %s", terms.s)
					: terms;
}

static struct word deadline_text(json_object *row, time_t deadline)
{
	if (is_over(row))
		return word("%s", "");
	if (deadline > time(NULL))
		return time_text(deadline, NULL);
	return word("%s", awaits_approval(row) ? "approval" : "final");
}

/* A booking that was never bought, or was cancelled, has a price but costs nothing. */
static struct word money_cell(json_object *row, const char *key)
{
	money_t amount =
		(money_t)(json_object_get_double(member(row, key)) * 100 + 0.5) * MONEY_CENT;

	if (member(row, "owed") && !flag_of(row, "owed"))
		return word("(%s %s)", money_text(amount).s, string_of(row, "currency"));
	return word("%s %s", money_text(amount).s, string_of(row, "currency"));
}

static char *join(json_object *array)
{
	GString *list = g_string_new(NULL);

	FOR_EACH_ELEMENT(item, array)
		g_string_append_printf(list, "%s%s", item.index ? "," : "",
				       json_object_get_string(item.object));
	return g_string_free(list, false);
}

/* As in the JSON, on one line. */
static char *plain_text(json_object *row, const struct column *column)
{
	if (column->kind == CELL_LIST)
		return join(member(row, column->key));
	return g_strdelimit(g_strdup(string_of(row, column->key)), "\n", ' ');
}

char *cell_text(json_object *row, const struct column *column)
{
	if (column->kind == CELL_DEADLINE)
		return g_strdup(deadline_text(row, time_of(row, column->key)).s);
	if (column->kind == CELL_TIME && member(row, column->key))
		return g_strdup(time_text(time_of(row, column->key), NULL).s);
	if (column->kind == CELL_MONEY && member(row, column->key))
		return g_strdup(money_cell(row, column->key).s);
	return plain_text(row, column);
}

static bool is_numeric(const struct column *column)
{
	return column->kind == CELL_NUMBER || column->kind == CELL_MONEY;
}

static void print_aligned(const struct column *columns, size_t count, json_object *rows,
			  bool has_heading)
{
	struct libscols_table *table = scols_new_table();

	/* A narrow terminal folds lines, as it does squeue's: no amount is ever cut short. */
	scols_table_set_termforce(table, SCOLS_TERMFORCE_NEVER);
	scols_table_set_column_separator(table, "  ");
	scols_table_enable_noheadings(table, !has_heading);
	scols_table_enable_colors(table, state_colour(NULL)[0] != '\0');
	FOR_EACH(column, columns, count)
		scols_table_new_column(table, column->title, 0,
				       is_numeric(column) ? SCOLS_FL_RIGHT : 0);
	FOR_EACH_ELEMENT(row, rows) {
		struct libscols_line *line = scols_table_new_line(table, NULL);

		for (size_t i = 0; i < count; i++) {
			g_autofree char *text = cell_text(row.object, &columns[i]);

			scols_line_set_data(line, i, text[0] ? text : "-");
			if (columns[i].kind == CELL_STATE && state_colour(text)[0])
				scols_cell_set_color(scols_line_get_cell(line, i),
						     state_colour(text));
		}
	}
	/* smartcols prints nothing at all for no lines. */
	if (length_of(rows) == 0 && has_heading)
		FOR_EACH(column, columns, count)
			printf("%s%s", column->title, column + 1 < columns + count ? "  " : "\n");
	scols_print_table(table);
	scols_unref_table(table);
}

/* RFC 4180. A spreadsheet runs text that starts like a formula, unless an apostrophe leads. */
static void print_csv_field(const char *text, bool is_number)
{
	bool is_formula = !is_number && text[0] && strchr("=+-@ ", text[0]);
	bool needs_quotes = is_formula || strpbrk(text, "\",;");

	printf("%s%s", needs_quotes ? "\"" : "", is_formula ? "'" : "");
	for (const char *c = text; *c; c++)
		printf("%s%c", *c == '"' ? "\"" : "", *c);
	printf("%s", needs_quotes ? "\"" : "");
}

/* A row of NULL is the heading. */
static void print_plain(const struct column *columns, size_t count, json_object *row, bool is_csv)
{
	FOR_EACH(column, columns, count) {
		g_autofree char *text = row ? plain_text(row, column)
					    : g_strdup(is_csv ? column->key : column->title);

		if (column > columns)
			putchar(is_csv ? ',' : '|');
		if (is_csv)
			print_csv_field(text, is_numeric(column));
		else
			fputs(g_strdelimit(text, "|", '/'), stdout);
	}
	fputs(is_csv ? "\r\n" : "\n", stdout);
}

static bool choose(const struct column *columns, size_t count, const char *key, GArray *chosen,
		   struct text *why)
{
	fail(why, "there is no column '%s'; there are:", shown(key).s);
	FOR_EACH(column, columns, count) {
		if (g_ascii_strcasecmp(column->key, key) == 0) {
			g_array_append_val(chosen, *column);
			return true;
		}
		text_add(why, " %s", column->key);
	}
	return false;
}

bool table_is_plain(const struct invocation *invocation)
{
	return flag_of(invocation->options, "csv") || flag_of(invocation->options, "parsable2");
}

enum status table_print(const struct invocation *invocation, const struct column *columns,
			size_t count, const char *keys, json_object *rows)
{
	g_autoptr(GArray) array = g_array_new(false, false, sizeof(struct column));
	bool has_heading = !flag_of(invocation->options, "noheader");
	bool is_csv = flag_of(invocation->options, "csv");
	const struct column *chosen;
	struct text why = { 0 };

	FOR_EACH_ITEM(key, keys)
		if (!choose(columns, count, key.word.s, array, &why))
			return complain(STATUS_USAGE, "%s", why.s);
	if (array->len == 0)
		return complain(STATUS_USAGE, "--format names no column");
	chosen = (const struct column *)array->data;
	if (!table_is_plain(invocation)) {
		print_aligned(chosen, array->len, rows, has_heading);
		return STATUS_OK;
	}
	if (has_heading)
		print_plain(chosen, array->len, NULL, is_csv);
	FOR_EACH_ELEMENT(row, rows)
		print_plain(chosen, array->len, row.object, is_csv);
	return STATUS_OK;
}
