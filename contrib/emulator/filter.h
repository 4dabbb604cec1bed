/* SPDX-License-Identifier: GPL-3.0-or-later */
/* The two query languages: `filter`, which chooses items, and `fields`, which chooses members. */
#pragma once

#include "doc.h"

struct filter;

/* NULL if the text is no filter. An empty one matches everything. */
struct filter *filter_parse(const char *text);
void filter_destroy(struct filter *filter);
bool filter_matches(const struct filter *filter, json_object *doc);

/* A tree of the members named, with `true` for a whole value; NULL if the text is no mask. */
json_object *mask_parse(const char *text);
/* A new document that shares the chosen values with the old one. */
json_object *mask_apply(json_object *mask, json_object *doc);
