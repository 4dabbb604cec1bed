// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/fields.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

void fields_put(FILE *line, const char *key, const char *value)
{
	if (*value)
		fprintf(line, " %s=", key);
	for (const unsigned char *c = (const unsigned char *)value; *c; c++)
		if (*c > ' ' && *c <= '~' && !strchr("%[]|", *c))
			putc(*c, line);
		else
			fprintf(line, "%%%02x", *c);
}

void fields_put_number(FILE *line, const char *key, int64_t value)
{
	if (value)
		fprintf(line, " %s=%" PRId64, key, value);
}

static const char *find_value(const char *line, const char *key)
{
	size_t length = strlen(key);

	for (; *line && *line != ']'; line += strcspn(line, " ]")) {
		line += strspn(line, " ");
		if (strncmp(line, key, length) == 0 && line[length] == '=')
			return line + length + 1;
	}
	return "";
}

bool fields_get(const char *line, const char *key, char *value, size_t size)
{
	const char *at = find_value(line, key);
	size_t length = 0;

	while (*at && *at != ' ' && *at != ']' && length + 1 < size) {
		if (*at != '%') {
			value[length++] = *at++;
		} else if (isxdigit((unsigned char)at[1]) && isxdigit((unsigned char)at[2])) {
			value[length++] = (char)strtol((char[]){ at[1], at[2], '\0' }, NULL, 16);
			at += 3;
		} else {
			break;
		}
	}
	value[length] = '\0';
	return !*at || *at == ' ' || *at == ']';
}

bool fields_get_number(const char *line, const char *key, int64_t most, int64_t *value)
{
	char digits[24];

	*value = 0;
	return FIELDS_GET(line, key, digits) && (!*digits || number_parse(digits, 0, most, value));
}
