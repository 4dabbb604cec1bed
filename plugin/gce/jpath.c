// SPDX-License-Identifier: GPL-3.0-or-later
#include "gce/jpath.h"

#include <limits.h>
#include <string.h>

static int line_at(const char *text, size_t offset)
{
	int line = 1;

	FOR_EACH(byte, text, offset)
		line += *byte == '\n';
	return line;
}

json_object *jpath_parse(const char *text, size_t size, const char **cause, int *line)
{
	json_tokener *tokener = json_tokener_new();
	enum json_tokener_error error;
	json_object *document;

	/* Not JSON_TOKENER_STRICT, with which json-c 0.18 refuses all text beyond ASCII. */
	document = json_tokener_parse_ex(tokener, text, -1);
	error = json_tokener_get_error(tokener);
	if (!json_object_is_type(document, json_type_object) ||
	    (size_t)tokener->char_offset != size)
		json_object_put(g_steal_pointer(&document));
	if (cause)
		*cause = error ? json_tokener_error_desc(error) : "not one JSON object";
	if (line)
		*line = error ? line_at(text, MIN((size_t)tokener->char_offset, size)) : 1;
	json_tokener_free(tokener);
	return document;
}

const char *jpath_print(json_object *document)
{
	return json_object_to_json_string_ext(document, JSON_C_TO_STRING_NOSLASHESCAPE);
}

static struct word next_key(const char **path)
{
	const char *start = *path, *end = strchrnul(start, '.');

	*path = *end ? end + 1 : end;
	return word("%.*s", (int)(end - start), start);
}

json_object *jpath_get(json_object *document, const char *path)
{
	while (document && *path) {
		struct word key = next_key(&path);
		int64_t index;

		if (json_object_is_type(document, json_type_object))
			document = json_object_object_get(document, key.s);
		else if (number_parse(key.s, 0, INT_MAX, &index))
			document = jpath_element(document, index);
		else
			document = NULL;
	}
	return document;
}

const char *jpath_text(json_object *document, const char *path)
{
	json_object *value = jpath_get(document, path);

	return json_object_is_type(value, json_type_string) ? json_object_get_string(value) : "";
}

bool jpath_is(json_object *document, const char *path, const char *text)
{
	return same(jpath_text(document, path), text);
}

bool jpath_flag(json_object *document, const char *path)
{
	json_object *value = jpath_get(document, path);

	return json_object_is_type(value, json_type_boolean) && json_object_get_boolean(value);
}

int jpath_count(json_object *document, const char *path)
{
	const char *digits = json_object_get_string(jpath_get(document, path));
	int64_t count;

	return digits && number_parse(digits, 0, INT_MAX, &count) ? (int)count : -1;
}

time_t jpath_time(json_object *document, const char *path)
{
	time_t time;

	return time_parse_rfc3339(jpath_text(document, path), &time) ? time : 0;
}

bool jpath_allows(json_object *document, const char *path, json_type type)
{
	json_object *value = jpath_get(document, path);

	return !value || json_object_is_type(value, type);
}

size_t jpath_length(json_object *array)
{
	return json_object_is_type(array, json_type_array) ? json_object_array_length(array) : 0;
}

json_object *jpath_element(json_object *array, size_t index)
{
	return index < jpath_length(array) ? json_object_array_get_idx(array, index) : NULL;
}

json_object *jpath_set(json_object *document, const char *path, json_object *value)
{
	struct word key = next_key(&path);
	json_object *child = jpath_get(document, key.s);

	if (!*path) {
		json_object_object_add(document, key.s, value);
		return value;
	}
	if (!json_object_is_type(child, json_type_object))
		child = jpath_set(document, key.s, json_object_new_object());
	return jpath_set(child, path, value);
}

json_object *jpath_append(json_object *document, const char *path, json_object *value)
{
	json_object *array = jpath_get(document, path);

	if (!json_object_is_type(array, json_type_array))
		array = jpath_set(document, path, json_object_new_array());
	json_object_array_add(array, value);
	return value;
}

void jpath_set_text(json_object *document, const char *path, const char *text)
{
	jpath_set(document, path, json_object_new_string(text));
}

void jpath_set_flag(json_object *document, const char *path, bool flag)
{
	jpath_set(document, path, json_object_new_boolean(flag));
}
