// SPDX-License-Identifier: GPL-3.0-or-later
/*
 * JSON by dotted paths, such as "error.errors.0.reason". Readers take NULL for a document, and
 * treat a value of the wrong type as missing. What they return is borrowed from the document.
 */
#pragma once

#include <glib.h>
#include <json.h>

#include "core/times.h"

G_DEFINE_AUTOPTR_CLEANUP_FUNC(json_object, json_object_put)

/* An object and nothing after it, or NULL with the cause and the line. Either may be NULL. */
json_object *jpath_parse(const char *text, size_t size, const char **cause, int *line);
const char *jpath_print(json_object *document);

/* The path "" is the document itself. */
json_object *jpath_get(json_object *document, const char *path);
const char *jpath_text(json_object *document, const char *path); /* "" if missing */
bool jpath_is(json_object *document, const char *path, const char *text);
bool jpath_flag(json_object *document, const char *path);
int jpath_count(json_object *document, const char *path);   /* a number or its digits; or -1 */
time_t jpath_time(json_object *document, const char *path); /* 0 if missing */

/* Whether the value is either missing or of that type. */
bool jpath_allows(json_object *document, const char *path, json_type type);

json_object *jpath_element(json_object *array, size_t index);
size_t jpath_length(json_object *array);

#define FOR_EACH_JSON(item, document, path) \
	for (json_object *item##_array = jpath_get(document, path), *(item) = NULL; item##_array; \
	     item##_array = NULL) \
		for (size_t item##_index = 0; (item) = jpath_element(item##_array, item##_index), \
			    item##_index < jpath_length(item##_array); \
		     item##_index++)

/* Writers make the objects on the way, take over the value and return it. */
json_object *jpath_set(json_object *document, const char *path, json_object *value);
json_object *jpath_append(json_object *document, const char *path, json_object *value);
void jpath_set_text(json_object *document, const char *path, const char *text);
void jpath_set_flag(json_object *document, const char *path, bool flag);
