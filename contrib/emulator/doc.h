/* SPDX-License-Identifier: GPL-3.0-or-later */
/*
 * JSON documents, addressed by paths such as "disks.0.type". Readers take NULL for a document and
 * treat a value of the wrong type as absent. Writers make whatever lies on the way.
 */
#pragma once

#include <glib.h>
#include <json.h>
#include <stdbool.h>
#include <stdint.h>

G_DEFINE_AUTOPTR_CLEANUP_FUNC(json_object, json_object_put)

/* NULL unless the whole text is one JSON object. */
json_object *doc_parse(const char *text);
/* The text belongs to the document. */
const char *doc_print(json_object *doc);
json_object *doc_copy(json_object *doc);

json_object *doc_get(json_object *doc, const char *path);
json_object *doc_object(json_object *doc, const char *path);
const char *doc_text(json_object *doc, const char *path);
bool doc_is(json_object *doc, const char *path, const char *text);
bool doc_true(json_object *doc, const char *path);
/* A number or a string of digits: `absent` if there is none, -1 if it is anything else. */
int64_t doc_count(json_object *doc, const char *path, int64_t absent);
size_t doc_length(json_object *doc, const char *path);
json_object *doc_item(json_object *doc, const char *path, size_t index);

/* These take over the value. Setting NULL, or a NULL text, does nothing. */
void doc_set(json_object *doc, const char *path, json_object *value);
void doc_append(json_object *doc, const char *path, json_object *value);
void doc_set_text(json_object *doc, const char *path, const char *text);
void doc_setf(json_object *doc, const char *path, const char *format, ...) G_GNUC_PRINTF(3, 4);
void doc_set_bool(json_object *doc, const char *path, bool value);
void doc_set_number(json_object *doc, const char *path, int64_t value);
/* Google sends 64-bit integers as strings. */
void doc_set_int64(json_object *doc, const char *path, int64_t value);
/* Appends an empty object to the array at path, and lends it. */
json_object *doc_append_object(json_object *doc, const char *path);

/* Copies the members named, up to a NULL, where `from` has them. */
void doc_pick(json_object *doc, json_object *from, ...) G_GNUC_NULL_TERMINATED;
/* RFC 7396. */
void doc_merge(json_object *doc, json_object *patch);
