/* SPDX-License-Identifier: GPL-3.0-or-later */
#include "doc.h"

#include <string.h>

/* The longest key is a label's. */
enum {
	KEY_SIZE = 64
};

json_object *doc_parse(const char *text)
{
	if (!text || !g_utf8_validate(text, -1, NULL))
		return NULL;

	json_tokener *tokener = json_tokener_new();
	/* In its strict mode json-c 0.18 refuses text beyond ASCII. */
	json_tokener_set_flags(tokener, g_str_is_ascii(text) ? JSON_TOKENER_STRICT : 0);
	g_autoptr(json_object) doc = json_tokener_parse_ex(tokener, text, -1);
	json_tokener_free(tokener);
	return json_object_is_type(doc, json_type_object) ? g_steal_pointer(&doc) : NULL;
}

const char *doc_print(json_object *doc)
{
	return json_object_to_json_string_ext(doc, JSON_C_TO_STRING_NOSLASHESCAPE);
}

json_object *doc_copy(json_object *doc)
{
	json_object *copy = NULL;

	if (doc)
		json_object_deep_copy(doc, &copy, NULL);
	return copy;
}

/* Moves the first key of path into key. Returns the rest, or NULL after the last key. */
static const char *next_key(const char *path, char key[KEY_SIZE])
{
	size_t length = strcspn(path, ".");

	g_strlcpy(key, path, MIN(length + 1, KEY_SIZE));
	return path[length] ? path + length + 1 : NULL;
}

static json_object *member(json_object *doc, const char *key)
{
	if (json_object_is_type(doc, json_type_array) && g_ascii_isdigit(*key))
		return json_object_array_get_idx(doc, g_ascii_strtoull(key, NULL, 10));
	return json_object_object_get(doc, key);
}

json_object *doc_get(json_object *doc, const char *path)
{
	char key[KEY_SIZE];

	while (doc && path) {
		path = next_key(path, key);
		doc = member(doc, key);
	}
	return doc;
}

static json_object *typed(json_object *doc, const char *path, json_type type)
{
	json_object *value = doc_get(doc, path);

	return json_object_is_type(value, type) ? value : NULL;
}

json_object *doc_object(json_object *doc, const char *path)
{
	return typed(doc, path, json_type_object);
}

const char *doc_text(json_object *doc, const char *path)
{
	return json_object_get_string(typed(doc, path, json_type_string));
}

bool doc_is(json_object *doc, const char *path, const char *text)
{
	return !g_strcmp0(doc_text(doc, path), text);
}

bool doc_true(json_object *doc, const char *path)
{
	return json_object_get_boolean(typed(doc, path, json_type_boolean));
}

int64_t doc_count(json_object *doc, const char *path, int64_t absent)
{
	const char *text = json_object_get_string(doc_get(doc, path));
	gint64 count;

	if (!text)
		return absent;
	return g_ascii_string_to_signed(text, 10, 0, G_MAXUINT32, &count, NULL) ? count : -1;
}

size_t doc_length(json_object *doc, const char *path)
{
	json_object *array = typed(doc, path, json_type_array);

	return array ? json_object_array_length(array) : 0;
}

json_object *doc_item(json_object *doc, const char *path, size_t index)
{
	json_object *array = typed(doc, path, json_type_array);

	return array ? json_object_array_get_idx(array, index) : NULL;
}

static void put(json_object *doc, const char *key, json_object *value)
{
	if (json_object_is_type(doc, json_type_array))
		json_object_array_put_idx(doc, g_ascii_strtoull(key, NULL, 10), value);
	else
		json_object_object_add(doc, key, value);
}

void doc_set(json_object *doc, const char *path, json_object *value)
{
	char key[KEY_SIZE];

	if (!value)
		return;
	while ((path = next_key(path, key))) {
		bool array = g_ascii_isdigit(*path);
		json_object *inner = member(doc, key);

		if (!json_object_is_type(inner, array ? json_type_array : json_type_object)) {
			inner = array ? json_object_new_array() : json_object_new_object();
			put(doc, key, inner);
		}
		doc = inner;
	}
	put(doc, key, value);
}

void doc_append(json_object *doc, const char *path, json_object *value)
{
	if (!typed(doc, path, json_type_array))
		doc_set(doc, path, json_object_new_array());
	json_object_array_add(doc_get(doc, path), value);
}

json_object *doc_append_object(json_object *doc, const char *path)
{
	json_object *item = json_object_new_object();

	doc_append(doc, path, item);
	return item;
}

void doc_set_text(json_object *doc, const char *path, const char *text)
{
	if (text)
		doc_set(doc, path, json_object_new_string(text));
}

void doc_setf(json_object *doc, const char *path, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	g_autofree char *text = g_strdup_vprintf(format, args);
	va_end(args);
	doc_set_text(doc, path, text);
}

void doc_set_bool(json_object *doc, const char *path, bool value)
{
	doc_set(doc, path, json_object_new_boolean(value));
}

void doc_set_number(json_object *doc, const char *path, int64_t value)
{
	doc_set(doc, path, json_object_new_int64(value));
}

void doc_set_int64(json_object *doc, const char *path, int64_t value)
{
	doc_setf(doc, path, "%" PRId64, value);
}

void doc_pick(json_object *doc, json_object *from, ...)
{
	const char *path;
	va_list args;

	va_start(args, from);
	while ((path = va_arg(args, const char *)))
		doc_set(doc, path, doc_copy(doc_get(from, path)));
	va_end(args);
}

void doc_merge(json_object *doc, json_object *patch)
{
	if (!json_object_is_type(patch, json_type_object))
		return;
	json_object_object_foreach(patch, key, value) {
		json_object *old = json_object_object_get(doc, key);

		if (!value)
			json_object_object_del(doc, key);
		else if (json_object_is_type(value, json_type_object) &&
			 json_object_is_type(old, json_type_object))
			doc_merge(old, value);
		else
			json_object_object_add(doc, key, doc_copy(value));
	}
}
