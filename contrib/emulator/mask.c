/* SPDX-License-Identifier: GPL-3.0-or-later */
/*
 *	list      = selection { "," selection }
 *	selection = NAME [ ("/" | ".") selection | "(" list ")" ]
 */
#include "filter.h"

#include <string.h>

enum {
	MAX_DEPTH = 16
};

static bool parse_list(const char **at, json_object *mask, int depth);

static bool parse_selection(const char **at, json_object *mask, int depth)
{
	*at += strspn(*at, " ");

	size_t length = strspn(*at, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "_-*");
	g_autofree char *name = g_strndup(*at, length);
	char next = (*at)[length];

	*at += length;
	if (!length || depth == MAX_DEPTH)
		return false;
	if (next != '/' && next != '.' && next != '(') {
		json_object_object_add(mask, name, json_object_new_boolean(true));
		return true;
	}

	json_object *inner = json_object_object_get(mask, name);
	if (!json_object_is_type(inner, json_type_object)) {
		inner = json_object_new_object();
		json_object_object_add(mask, name, inner);
	}
	++*at;
	if (next != '(')
		return parse_selection(at, inner, depth + 1);
	return parse_list(at, inner, depth + 1) && *(*at)++ == ')';
}

static bool parse_list(const char **at, json_object *mask, int depth)
{
	while (parse_selection(at, mask, depth)) {
		if (**at != ',')
			return true;
		++*at;
	}
	return false;
}

json_object *mask_parse(const char *text)
{
	g_autoptr(json_object) mask = json_object_new_object();

	return parse_list(&text, mask, 0) && !*text ? g_steal_pointer(&mask) : NULL;
}

/* In an aggregated list, "zones" chooses every "zones/ZONE". */
static json_object *mask_for(json_object *mask, const char *key)
{
	json_object *inner = json_object_object_get(mask, key);

	if (!inner && g_str_has_prefix(key, "zones/"))
		inner = json_object_object_get(mask, "zones");
	return inner ? inner : json_object_object_get(mask, "*");
}

static json_object *apply_to_array(json_object *mask, json_object *array)
{
	json_object *chosen = json_object_new_array();

	for (size_t i = 0; i < json_object_array_length(array); i++)
		json_object_array_add(chosen,
				      mask_apply(mask, json_object_array_get_idx(array, i)));
	return chosen;
}

json_object *mask_apply(json_object *mask, json_object *doc)
{
	bool whole = !json_object_is_type(mask, json_type_object);

	if (!whole && json_object_is_type(doc, json_type_array))
		return apply_to_array(mask, doc);
	if (whole || !json_object_is_type(doc, json_type_object))
		return json_object_get(doc);

	json_object *chosen = json_object_new_object();
	json_object_object_foreach(doc, key, value) {
		json_object *inner = mask_for(mask, key);

		if (inner)
			json_object_object_add(chosen, key, mask_apply(inner, value));
	}
	return chosen;
}
