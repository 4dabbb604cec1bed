// SPDX-License-Identifier: GPL-3.0-or-later
/*
 * The Compute Engine client: calendar-mode requests, their reservations, and what is checked
 * before one is bought. Calls pass the turn, may overlap, and are tried once (but for a renewed
 * token): the caller knows when a repeat is safe. Unless a call returns GCE_OK, "why" says what
 * happened, in Google's words where it gave any, and its other outputs hold nothing.
 */
#pragma once

#include <glib.h>

#include "core/config.h"

enum gce_result {
	GCE_OK,
	/* Definite answers: nothing was changed. */
	GCE_ABSENT, /* Google's own 404 */
	GCE_EXISTS,
	GCE_NO_CAPACITY,
	GCE_DENIED,  /* a missing permission; says nothing of whether the thing exists */
	GCE_REFUSED, /* any other, such as a bad field or a quota */
	/* Worth another try. */
	GCE_BUSY,    /* it took no effect: a rate limit, no token, no connection */
	GCE_UNKNOWN, /* it may have: a timeout, a 5xx, a reply that we cannot read */
};

static inline bool gce_is_transient(enum gce_result result)
{
	return result == GCE_BUSY || result == GCE_UNKNOWN;
}

struct gce;

/* Borrows the configuration, whose contents may change whenever the turn passes. */
struct gce *gce_create(const struct config *config);
void gce_destroy(struct gce *gce);
void gce_forget_token(struct gce *gce); /* after a reload */

struct gce_counters {
	uint64_t calls, errors;
	int64_t clock_skew; /* our clock less Google's, in seconds, at the last reply */
};

const struct gce_counters *gce_counters(const struct gce *gce);
time_t gce_now(const struct gce *gce); /* by Google's clock */

/* Advice */

struct gce_wish {
	const struct machine *machine;
	int nodes;
	time_t earliest, latest, length;
	const char *zones; /* a list, all of one region */
};

struct gce_offer {
	char zone[NAME_SIZE];
	time_t start, end;
};

/*
 * The best offer in one of the zones and never in another, or GCE_NO_CAPACITY with each zone's
 * reason. A machine that advice does not know is offered as wished, in the first zone.
 */
enum gce_result gce_advise(struct gce *gce, const struct gce_wish *wish, struct gce_offer *offer,
			   struct text *why);

/* Requests: futureReservations */

enum procurement {
	PROCUREMENT_UNSPECIFIED, /* or newer than this program */
	PROCUREMENT_DRAFTING,
	PROCUREMENT_PENDING_APPROVAL,
	PROCUREMENT_PENDING_AMENDMENT_APPROVAL,
	PROCUREMENT_APPROVED,
	PROCUREMENT_COMMITTED,
	PROCUREMENT_PROCURING,
	PROCUREMENT_PROVISIONING,
	PROCUREMENT_FULFILLED,
	PROCUREMENT_FAILED_PARTIALLY_FULFILLED,
	PROCUREMENT_FAILED,
	PROCUREMENT_DECLINED,
	PROCUREMENT_CANCELLED,
};

struct gce_order {
	const char *name; /* of the request and of its reservation */
	const char *description;
	const struct machine *machine;
	int nodes;
	time_t start, end;
	const char *share; /* a list of projects, or "" */
};

struct gce_request {
	char name[NAME_SIZE], zone[NAME_SIZE];
	char status_name[NAME_SIZE];
	enum procurement status;
	time_t created, start, end;
	char reservation[NAME_SIZE]; /* the one created, else the one asked for, else "" */
	char machine[NAME_SIZE];     /* the machine type, or a TPU's vmFamily */
	int count;		     /* VMs, or a TPU's chips */
	bool is_calendar;	     /* as far as the answer shows */
	bool is_specific;
	char *share;	   /* a list of projects; never NULL */
	char *description; /* never NULL */
};

void gce_request_free(struct gce_request *request);

/* The body of the insert, to be stored before it is sent. The caller g_free()s it. */
char *gce_order_body(const struct gce_order *order);

/*
 * Inserts, and follows the operation to its end or for a minute. Once Google has taken the
 * insert, only the operation's own failure is definite: any other trouble is GCE_UNKNOWN.
 */
enum gce_result gce_request_insert(struct gce *gce, const char *project, const char *zone,
				   const char *request_id, const char *body, struct text *why);
enum gce_result gce_request_get(struct gce *gce, const char *project, const char *zone,
				const char *name, struct gce_request **request, struct text *why);
/* These two follow their operations likewise. */
enum gce_result gce_request_cancel(struct gce *gce, const char *project, const char *zone,
				   const char *name, struct text *why);
enum gce_result gce_request_delete(struct gce *gce, const char *project, const char *zone,
				   const char *name, struct text *why);

/*
 * Calls back, without passing the turn, for each request of the configured project, page by page.
 * Only GCE_OK means that all were seen: an unreachable zone of any pool makes it GCE_UNKNOWN.
 */
enum gce_result gce_request_list(struct gce *gce,
				 void (*visit)(const struct gce_request *request, void *argument),
				 void *argument, struct text *why);

/* How many nodes of the reservation can run now, in use or not. 0 unless it is ready. */
enum gce_result gce_reservation_usable(struct gce *gce, const char *project, const char *zone,
				       const char *name, const struct machine *machine, int *nodes,
				       struct text *why);

/*
 * Whether that many VMs could be made in the pool: the template exists, is of the machine type,
 * can consume a reservation of it and leaves no disk behind, and the region's quotas for disks,
 * addresses and H4D CPUs have room. If not, GCE_REFUSED with the field and the fix. "cpus" is
 * what Slurm expects of a node, or 0.
 */
enum gce_result gce_check_pool(struct gce *gce, const struct machine *machine,
			       const struct pool *pool, int nodes, int cpus, struct text *why);
