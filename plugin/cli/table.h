// SPDX-License-Identifier: GPL-3.0-or-later
/* An array of the daemon's objects as a table: aligned, separated by |, or CSV. */
#pragma once

#include "cli/cli.h"

enum cell_kind {
	CELL_TEXT,
	CELL_STATE,
	CELL_NUMBER,
	CELL_MONEY, /* in the row's "currency" */
	CELL_TIME,
	CELL_DEADLINE, /* "cancel_by", which people read as "final" once it has passed */
	CELL_LIST,
};

struct column {
	const char *key, *title;
	enum cell_kind kind;
};

/* The columns that a list of keys selects, in that order, in the form that the options ask for. */
enum status table_print(const struct invocation *invocation, const struct column *columns,
			size_t count, const char *keys, json_object *rows);

/* Whether the table is for a program, and so must come without any other text. */
bool table_is_plain(const struct invocation *invocation);

/* One value as people read it; "" if there is none. g_free() it. */
char *cell_text(json_object *row, const struct column *column);

/* The booking's terms of cancellation, as a phrase; "" once it is over. */
struct word terms_of(json_object *booking);

/* The escape sequence of a booking state's colour, or of none for NULL; "" off a terminal. */
const char *state_colour(const char *state);
