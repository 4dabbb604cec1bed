// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/text.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define BLANKS " \t\r\n"
#define SEPARATORS "," BLANKS
#define SHOWN_MOST 80

static void PRINTF(2, 0) text_add_list(struct text *text, const char *format, va_list arguments)
{
	size_t room = sizeof(text->s) - text->length;
	int added = vsnprintf(text->s + text->length, room, format, arguments);

	if (added > 0)
		text->length += (size_t)added < room ? (size_t)added : room - 1;
}

void text_add(struct text *text, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	text_add_list(text, format, arguments);
	va_end(arguments);
}

bool fail(struct text *why, const char *format, ...)
{
	va_list arguments;

	why->length = 0;
	va_start(arguments, format);
	text_add_list(why, format, arguments);
	va_end(arguments);
	return false;
}

struct word word(const char *format, ...)
{
	struct word result;
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(result.s, sizeof(result.s), format, arguments);
	va_end(arguments);
	return result;
}

/* The bytes in the printable character that starts here, or 0 if none does. */
static int printable_length(const unsigned char *c)
{
	static const uint32_t least[] = { [2] = 0xa0, [3] = 0x800, [4] = 0x10000 };
	int length = *c >= 0xf0 ? 4 : *c >= 0xe0 ? 3 : 2;
	uint32_t code = *c & (0xff >> length);

	if (*c < 0xc0)
		return *c >= ' ' && *c <= '~';
	for (int i = 1; i < length; i++) {
		if ((c[i] & 0xc0) != 0x80)
			return 0;
		code = code << 6 | (c[i] & 0x3f);
	}
	bool is_surrogate = code >= 0xd800 && code <= 0xdfff;
	bool moves_text = (code >= 0x2028 && code <= 0x202e) || (code >= 0x2066 && code <= 0x2069);

	return code < least[length] || code > 0x10ffff || is_surrogate || moves_text ? 0 : length;
}

void make_printable(char *string)
{
	while (*string) {
		int length = printable_length((unsigned char *)string);

		if (length)
			string += length;
		else if (strchr(BLANKS, *string))
			*string++ = ' ';
		else
			*string++ = '?';
	}
}

struct word shown(const char *string)
{
	bool is_long = strnlen(string, SHOWN_MOST + 1) > SHOWN_MOST;
	struct word result = word("%.*s%s", SHOWN_MOST, string, is_long ? "..." : "");

	make_printable(result.s);
	return result;
}

bool copy_trimmed(char *buffer, size_t size, const char *string)
{
	string += strspn(string, BLANKS);

	size_t length = strlen(string);

	while (length && strchr(BLANKS, string[length - 1]))
		length--;

	size_t kept = length < size ? length : size - 1;

	memmove(buffer, string, kept);
	buffer[kept] = '\0';
	return kept == length;
}

void make_lower(char *string)
{
	for (; *string; string++)
		if (*string >= 'A' && *string <= 'Z')
			*string += 'a' - 'A';
}

bool has_prefix(const char *string, const char *prefix)
{
	return string && strncmp(string, prefix, strlen(prefix)) == 0;
}

bool same(const char *a, const char *b)
{
	return strcmp(a ? a : "", b ? b : "") == 0;
}

bool number_parse(const char *string, int64_t least, int64_t most, int64_t *number)
{
	char *end;

	errno = 0;
	int64_t value = strtoll(string, &end, 10);

	if (errno || end == string || *end || value < least || value > most)
		return false;
	*number = value;
	return true;
}

bool list_next(const char **list, struct word *item)
{
	if (!*list)
		return false;
	*list += strspn(*list, SEPARATORS);

	size_t length = strcspn(*list, SEPARATORS);
	size_t kept = length < sizeof(item->s) ? length : sizeof(item->s) - 1;

	memcpy(item->s, *list, kept);
	item->s[kept] = '\0';
	*list += length;
	return length > 0;
}

bool list_has(const char *list, const char *item)
{
	FOR_EACH_ITEM(each, list)
		if (same(each.word.s, item))
			return true;
	return false;
}

bool list_add(char *list, size_t size, const char *item)
{
	size_t length = strlen(list);

	if (list_has(list, item))
		return true;
	if (length + (length > 0) + strlen(item) >= size)
		return false;
	snprintf(list + length, size - length, "%s%s", length ? "," : "", item);
	return true;
}

void list_remove(char *list, const char *item)
{
	char *end = list;

	/* What is written never overtakes what has been read. */
	FOR_EACH_ITEM(each, list) {
		if (same(each.word.s, item))
			continue;
		if (end > list)
			*end++ = ',';
		end = mempcpy(end, each.word.s, strlen(each.word.s));
	}
	*end = '\0';
}
