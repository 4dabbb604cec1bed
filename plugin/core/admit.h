// SPDX-License-Identifier: GPL-3.0-or-later
/* Join or buy: one decision for sbatch, srun, salloc and scalendar, which the daemon repeats. */
#pragma once

#include <sys/types.h>

#include "core/request.h"

#define GUESTS_MOST 64

/* What the decision needs to know of a live booking. It holds no pointers. */
struct listing {
	uint64_t id;
	uid_t owner;
	int nodes;
	time_t earliest, latest; /* the bounds of its start: equal once it has a window */
	time_t length;
	bool has_jobs;
	char name[BOOKING_NAME_SIZE];
	char partition[NAME_SIZE];
	char zone[NAME_SIZE]; /* "" until it has one */
	int guest_count;
	uid_t guests[GUESTS_MOST];
	char accounts[256];
};

/* Everything but the submission that the decision rests on. */
struct market {
	const struct config *config;
	const struct listing *listings;
	size_t count;
	time_t now;
};

enum origin {
	FROM_SBATCH,
	FROM_SRUN,
	FROM_SCRONTAB,
	FROM_HETEROGENEOUS,
	FROM_SCALENDAR
};

/* As the user typed it. What was not given is NULL or 0. */
struct submission {
	enum origin origin;
	uid_t uid;
	const char *account;
	const char *partition, *default_partition, *reservation;
	const char *inside;				      /* see CLIENT_INSIDE */
	const char *max_cost, *name, *window, *zones, *share; /* the --calendar options */
	int64_t least_nodes, most_nodes, gpus;
	time_t begin, deadline;
	int64_t minutes, least_minutes; /* unlimited is 0 */
	bool is_array, is_held, names_nodes;
	bool is_private; /* PrivateData hides others' bookings from this user */
	const struct local_zone *zone;
};

enum admission {
	ADMIT_JOIN,
	ADMIT_BUY,   /* the caller gives request->booking a new random value */
	ADMIT_QUOTE, /* would buy, but for consent or the site's caps; the message is the quote */
	ADMIT_REFUSE,
};

/* Other jobs are none of our business, and are not for admit(). */
bool is_calendar_job(const struct market *market, const struct submission *submission);

/* The message is for the user, in lines. A join sets the request's name, partition and start. */
enum admission admit(const struct market *market, const struct submission *submission,
		     struct request *request, struct text *message);

/*
 * Holds a purchase against the live bookings: ADMIT_BUY, ADMIT_REFUSE, or ADMIT_JOIN with the
 * request's booking changed to the one to join.
 */
enum admission admit_again(const struct market *market, uid_t uid, const char *account,
			   struct request *request, struct text *message);

/* An account of NULL is the user's default, which only Slurm knows and so may be any. */
bool listing_admits(const struct listing *listing, uid_t uid, const char *account);

bool listing_equals(const struct listing *a, const struct listing *b);
