// SPDX-License-Identifier: GPL-3.0-or-later
/* Bookings and their values as JSON. Text is made printable here, for every reader at once. */
#pragma once

#include <json.h>

#include "daemon/daemon.h"

void put_string(json_object *object, const char *key, const char *string); /* "" is null */
void put_lines(json_object *object, const char *key, const char *lines);
void put_number(json_object *object, const char *key, int64_t number);
void put_flag(json_object *object, const char *key, bool flag);
void put_time(json_object *object, const char *key, time_t time); /* 0 is null */
void put_decimal(json_object *object, const char *key, const char *digits);
void put_money(json_object *object, const char *key, money_t amount);

/* These return the new, empty member. */
json_object *put_array(json_object *object, const char *key);
json_object *append_object(json_object *array);

/* Trades an object for one that can only be written out, and takes a tenth of the memory. */
json_object *freeze(json_object *object);

/* What the default columns of a list need. */
json_object *describe_briefly(struct daemon *daemon, const struct booking *booking,
			      const struct local_zone *zone);

/* With everyone's jobs, or with those of one user. */
json_object *describe_booking(struct daemon *daemon, const struct booking *booking,
			      const struct local_zone *zone, const uid_t *only_jobs_of);
