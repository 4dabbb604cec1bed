// SPDX-License-Identifier: GPL-3.0-or-later
/*
 * scalendar passes its options to the daemon as they were typed, and prints the reply. It checks
 * and decides nothing itself, since the daemon could not trust it.
 */
#pragma once

#include <glib.h>
#include <json.h>
#include <stdio.h>

#include "core/config.h"

G_DEFINE_AUTOPTR_CLEANUP_FUNC(json_object, json_object_put)

/* Exit statuses, as scalendar(1) lists them. */
enum status {
	STATUS_OK,
	STATUS_REFUSED,
	STATUS_USAGE,
	STATUS_UNREACHABLE,
	STATUS_PENDING,
};

struct invocation {
	const struct command *command;
	json_object *options; /* and operands, by name: the request */
	struct config config;
};

typedef enum status printer_fn(const struct invocation *invocation, json_object *reply);

struct command {
	const char *name;
	const char *operands; /* their names in the request; "?" ends an optional one's */
	const char *usage;    /* the operands, for people */
	const char *options;  /* a list of long names */
	const char *summary, *examples;
	const char *json_member; /* the part of the reply that --json prints; NULL for all */
	printer_fn *print;
	enum status (*judge)(json_object *reply); /* what a reply means for scripts, if not OK */
	enum status (*run)(struct invocation *invocation); /* if it is more than ask and print */
	bool is_slow;					   /* it waits for Google */
};

extern const struct command commands[];
extern const size_t command_count;

/* False if there is nothing more to do, but to exit with that status. */
bool options_parse(int argc, char **argv, struct invocation *invocation, enum status *status);

/* Sends the options as a request. On failure the reply is NULL, and "why" is for the user. */
enum status ask(const struct invocation *invocation, const char *command, json_object **reply,
		struct text *why);
enum status ask_and_print(struct invocation *invocation);

/* Prints the reply, or --json's part of it. */
enum status present(const struct invocation *invocation, json_object *reply);

/* Writes to standard error, and returns the status. */
enum status complain(enum status status, const char *format, ...) PRINTF(2, 3);

printer_fn print_list, print_show, print_outcome, print_quote, print_avail, print_timeline;
printer_fn print_ical, print_report, print_message, print_ping, print_deleted;
printer_fn print_differences, print_findings;

enum status run_list(struct invocation *invocation);
enum status run_wait(struct invocation *invocation);

/* Members of the daemon's objects. One that is missing or null is "", 0 or false. */

static inline json_object *member(json_object *object, const char *key)
{
	return json_object_object_get(object, key);
}

static inline const char *string_of(json_object *object, const char *key)
{
	return json_object_get_string(member(object, key)) ?: "";
}

static inline int number_of(json_object *object, const char *key)
{
	return json_object_get_int(member(object, key));
}

static inline bool flag_of(json_object *object, const char *key)
{
	return json_object_get_boolean(member(object, key));
}

static inline time_t time_of(json_object *object, const char *key)
{
	time_t time;

	return time_parse_rfc3339(string_of(object, key), &time) ? time : 0;
}

static inline size_t length_of(json_object *array)
{
	return json_object_is_type(array, json_type_array) ? json_object_array_length(array) : 0;
}

/* For an array without nulls. */
#define FOR_EACH_ELEMENT(value, array) \
	for (struct { \
		     size_t index; \
		     json_object *object; \
	     }(value) = { 0 }; \
	     (value).index < length_of(array) && \
	     ((value).object = json_object_array_get_idx(array, (value).index)); \
	     (value).index++)
