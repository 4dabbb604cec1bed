// SPDX-License-Identifier: GPL-3.0-or-later
/* The SQLite store. A write is on disk when it returns. Only a search passes the turn. */
#pragma once

#include "core/booking.h"

#define STORE_FILE "bookings.db"

struct store;

/* Fails if another daemon has the store open. A corrupt one is set aside, and a new one begun. */
struct store *store_open(const char *directory, struct text *why);
void store_close(struct store *store);

/* A line of a booking's history. */
struct event {
	time_t time;
	const char *actor; /* a user's name, "slurmcald" or "google" */
	const char *text;
	/*
	 * If set, the event is also queued as a notice of this kind. A booking has one notice of a
	 * kind for each round, and a repeat is dropped with its event.
	 */
	const char *notice;
	int64_t round;
};

/* Writes the booking and the event, which may be NULL, in one transaction. */
bool store_save(struct store *store, const struct booking *booking, const struct event *event,
		struct text *why);

/* What is NULL, 0 or false selects all. */
struct store_filter {
	uint64_t id;
	const char *name, *user, *partition;
	uint32_t job;	 /* that bought or joined it */
	time_t from, to; /* its window meets this span */
	bool settled, unsettled;
	int limit; /* with one, the newest come first */
};

/* The booking lasts only for the call, which must not use the store. */
typedef void booking_visitor(const struct booking *booking, void *argument);

bool store_each(struct store *store, const struct store_filter *filter, booking_visitor *visit,
		void *argument, struct text *why);

/* The same for what may read the whole store. It passes the turn around each visit. */
bool store_search(struct store *store, const struct store_filter *filter, booking_visitor *visit,
		  void *argument, struct text *why);

/* The newest match, for the caller to free; NULL with why->length 0 if there is none. */
struct booking *store_find(struct store *store, const struct store_filter *filter,
			   struct text *why);

bool store_history(struct store *store, uint64_t booking,
		   void (*visit)(const struct event *event, void *argument), void *argument,
		   struct text *why);

/* Notices go out by two channels, each of which keeps its own place in the queue. */
enum notice_channel {
	NOTICE_BY_MAIL,
	NOTICE_BY_PROGRAM
};

struct notice {
	int64_t serial;
	uint64_t booking;
	time_t time;
	char kind[32];
	struct text text;
};

/* The oldest notice after that serial number which the channel has not delivered, if any. */
bool store_next_notice(struct store *store, enum notice_channel channel, int64_t after,
		       struct notice *notice);
bool store_notice_delivered(struct store *store, enum notice_channel channel, int64_t serial,
			    struct text *why);

/* Small values that outlive the daemon. One never set is 0, and one that cannot be read -1. */
int64_t store_value(struct store *store, const char *name);
bool store_set_value(struct store *store, const char *name, int64_t value, struct text *why);

/* Writes a consistent copy to a file that does not exist yet. It needs no turn. */
bool store_backup(const struct store *store, const char *path, struct text *why);
