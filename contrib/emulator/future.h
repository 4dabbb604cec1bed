/* SPDX-License-Identifier: GPL-3.0-or-later */
/* Future reservations: calendar-mode requests, from their purchase to their end. */
#pragma once

#include "reservation.h"

#define APPROVAL_MS MINUTE

struct future {
	struct resource resource;
	json_object *body; /* as received */
	char *request_id;
	const struct zone *zone;
	struct shape shape;
	int64_t start_ms, end_ms;
	int64_t quota[METRIC_COUNT]; /* held until it is over */

	const char *status;
	const char *fate;   /* a status that it can no longer leave */
	bool delivered;	    /* once it is, no fault can make it late */
	bool evicted, over; /* its VMs were ended; it holds nothing any more */
	struct reservation *reservation;
	int64_t provisioned, assured; /* its share of the reservation's counts */
	int64_t next_step_ms;
};

void future_insert(struct call *call);
void future_cancel(struct call *call);
void future_delete(struct call *call);

/* Puts the request in the state that the time and the faults call for. Safe to repeat. */
void future_step(struct emulator *emu, void *subject);
/* The same for every request. */
void futures_review(struct emulator *emu);
