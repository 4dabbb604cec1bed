// SPDX-License-Identifier: GPL-3.0-or-later
/*
 * What we write into Slurm, where only administrators can change it: the request frozen in a
 * job's AdminComment, and the mark in a verified node's Comment.
 *
 *	site's own text [calendar: STATUS FOR PEOPLE |v=1 booking=9f3c... key=value ...]
 */
#pragma once

#include "core/config.h"

#define RESERVATION_PREFIX "cal-"  /* and a booking's name */
#define PARKING_PREFIX "calendar-" /* and a partition's name */
#define BOOKING_NAME_SIZE 41

/*
 * How the SPANK plugin tells job_submit what only the client knows. Each is an entry of the job
 * control environment, and so is user input like the options themselves.
 */
#define CLIENT_INSIDE "CALENDAR_INSIDE" /* in a job: that job's reservation, or "-" */
#define CLIENT_TICKET "CALENDAR_TICKET" /* an id_text() by which sbatch asks for the verdict */
#define CLIENT_ZONE "CALENDAR_TZ"	/* local_zone_describe() */

/* Slurm's clients also put each entry into the job's environment, behind this. */
#define CONTROL_PREFIX "SLURM_SPANK_"

/* The AdminComment of the daemon's own will-run tests, which job_submit lets through. */
#define FIT_TEST_COMMENT "calendar fit test"

struct request {
	uint64_t booking; /* the one to join, or the id that a purchase will have */
	uint64_t ticket;

	/* A purchase. These leave the job before anything is bought, so consent is used once. */
	money_t ceiling;	      /* 0 in a join */
	char name[BOOKING_NAME_SIZE]; /* "" for the default */
	char partition[NAME_SIZE];
	int64_t nodes;
	time_t earliest, latest; /* the bounds of the start */
	time_t length;
	char zones[LIST_SIZE];	   /* "" for any */
	char share[4 * LIST_SIZE]; /* projects */

	/* The job's own times, which we replace with the booking's. 0 where it gave none. */
	time_t begin, deadline;
	int64_t minutes, least_minutes;
};

struct word id_text(uint64_t id); /* 16 hexadecimal digits */
bool id_parse(const char *string, uint64_t *id);

/* Trims and checks a booking's name, and puts it in lower case. */
bool name_parse(const char *string, char name[BOOKING_NAME_SIZE], struct text *why);

/* The time that must remain for the job to start. */
int64_t request_least_minutes(const struct request *request);

/* Drops the purchase from the request, and keeps the job's own times. */
void request_make_join(struct request *request, uint64_t booking);

/* False if the comment, which may be NULL, holds no request that this version can read. */
bool request_thaw(const char *comment, struct request *request);

/*
 * The comment with its request replaced, or with none if request is NULL. The site's text stays.
 * The caller frees the result, which is NULL if memory ran out.
 */
char *request_freeze(const char *comment, const struct request *request, const char *status);

/* Says that the machine running as this node at that time was read back as the booking's. */
struct mark {
	uint64_t booking;
	char name[BOOKING_NAME_SIZE];
	time_t verified; /* a machine that booted after this is another one */
	time_t end;	 /* of the time that jobs may use */
};

struct word mark_text(const struct mark *mark);
bool mark_parse(const char *comment, struct mark *mark);
