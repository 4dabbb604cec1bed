// SPDX-License-Identifier: GPL-3.0-or-later
/* A booking as it is stored, and what follows from that alone. */
#pragma once

#include "core/admit.h"

enum booking_state {
	BOOKING_NEEDS_APPROVAL,
	BOOKING_REQUESTING,
	BOOKING_BOOKED,
	BOOKING_STARTING,
	BOOKING_ACTIVE,
	BOOKING_ENDED,
	BOOKING_CANCELLED,
	BOOKING_REFUSED,
	BOOKING_FAILED,
};

#define BOOKING_STATES (BOOKING_FAILED + 1)

/* Strings are never NULL; they belong to the booking, and booking_set() changes them. */
struct booking {
	uint64_t id;
	enum booking_state state;
	char *name;
	char *reason; /* what it waits for, or why it is over; may be "" */
	int64_t owner;
	char *user, *account;
	int64_t job; /* that asked for it, or 0 */
	time_t created;

	/* What was asked for and consented to. */
	char *partition, *machine;
	int64_t nodes;
	time_t earliest, latest, length;
	char *zones, *share; /* lists: the zones allowed ("" for any), and projects */
	money_t ceiling;
	uint64_t follows; /* the booking whose pending jobs it takes over, or 0 */
	char *approver;	  /* who approved it */

	/* What was chosen. Until then the window is the earliest, and the price the highest. */
	char *zone, *node_list, *template;
	time_t start, end;
	money_t price, cost;

	/* The purchase. From the moment that "sent" is stored, Google may have it. */
	time_t sent;
	char *project, *cloud_name, *request_id, *body;
	char *cloud_status, *reservation; /* "" until Google has shown the request */
	time_t cancel_by;		  /* 0 if it never could be cancelled */
	int64_t is_adopted;		  /* bought by someone else: we do not delete it */
	int64_t is_borrowed; /* another project's reservation, whose request we cannot read */

	/* What people have asked since. */
	char *guests, *guest_accounts; /* lists of uids and of accounts that may run in it */
	int64_t is_kept;	       /* not to be cancelled for want of jobs */
	int64_t cancel_asked;
	int64_t is_deleted; /* from Google */

	char *jobs;	    /* a list of the ids of the first jobs that joined it */
	int64_t used;	    /* node-seconds in which jobs ran */
	int64_t is_settled; /* over, with nothing of it left in Slurm or running at Google */
};

struct booking *booking_create(uint64_t id);
struct booking *booking_copy(const struct booking *booking);
void booking_free(struct booking *booking);
void booking_set(char **field, const char *value);

/* The fields by name, for the store and for copying. The state and the id are not among them. */
struct booking_field {
	const char *name;
	size_t offset;
	bool is_string; /* otherwise 64 bits wide */
};

extern const struct booking_field booking_fields[];
extern const size_t booking_field_count;

const char *booking_state_name(enum booking_state state);
bool booking_state_parse(const char *name, enum booking_state *state);

/* Live bookings take jobs, and own their name and nodes. */
bool booking_is_live(const struct booking *booking);

/* Whether its cost counts against budgets: it is live, or it was billed. */
bool booking_is_owed(const struct booking *booking);

/* The last moment to cancel free, or 0. Of one that awaits approval: if that came now. */
time_t booking_cancel_by(const struct booking *booking, time_t now);

/* The part of its cost that falls between two instants. Adjoining parts add up exactly. */
money_t booking_cost_between(const struct booking *booking, time_t from, time_t to);

void booking_list(const struct booking *booking, struct listing *listing);

/* The name of a request that we buy, and of its reservation. */
struct word booking_cloud_name(uint64_t id);

/* The request's description at Google, from which a lost booking is rebuilt. g_free() it. */
char *booking_describe(const struct booking *booking, const char *cluster);

/* The booking that a description tells of; NULL if it is not this cluster's. */
struct booking *booking_from_description(const char *description, const char *cluster);
