// SPDX-License-Identifier: GPL-3.0-or-later
/* Bounded strings that need no allocation: messages, short words and comma-separated lists. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define PRINTF(string, first) __attribute__((format(printf, string, first)))
#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

/* An empty array may be NULL, to which not even 0 may be added. */
#define FOR_EACH(item, array, count) \
	for (__typeof__((array)[0]) *(item) = (array); (count) > 0 && (item) < (array) + (count); \
	     (item)++)

/* A message for people. What does not fit is dropped. Start it as { 0 }, or with fail(). */
struct text {
	size_t length;
	char s[2048];
};

/* A short value returned by a formatter, for use within one expression: money_text(cost).s */
struct word {
	char s[128];
};

void text_add(struct text *text, const char *format, ...) PRINTF(2, 3);

/* Replaces the message and returns false. No argument may point into the message itself. */
bool fail(struct text *why, const char *format, ...) PRINTF(2, 3);

struct word word(const char *format, ...) PRINTF(1, 2);

/* Someone else's text, made safe for a terminal or a log: no control characters, and short. */
struct word shown(const char *string);

/* Replaces, in place, all that is not printable ASCII or valid printable UTF-8. */
void make_printable(char *string);

/* Copies into an array without the blanks around it. False if it had to be cut. */
#define COPY(array, string) copy_trimmed(array, sizeof(array), string)
bool copy_trimmed(char *buffer, size_t size, const char *string);

void make_lower(char *string);
bool has_prefix(const char *string, const char *prefix);

/* Like !strcmp(), with NULL taken as "". */
bool same(const char *a, const char *b);

/* A whole decimal number within the bounds, with nothing after it. */
bool number_parse(const char *string, int64_t least, int64_t most, int64_t *number);

/* Takes the next item off a list separated by commas or blanks. */
bool list_next(const char **list, struct word *item);
#define FOR_EACH_ITEM(item, list) \
	for (struct { \
		     const char *rest; \
		     struct word word; \
	     }(item) = { .rest = (list) }; \
	     list_next(&(item).rest, &(item).word);)

bool list_has(const char *list, const char *item);

/* Appends the item unless it is there. False, and no change, if there is no room. */
bool list_add(char *list, size_t size, const char *item);
void list_remove(char *list, const char *item);
