// SPDX-License-Identifier: GPL-3.0-or-later
/* Where the money of bookings stands, for reports and metrics. */
#pragma once

#include "core/booking.h"

/* The three amounts add up to the cost. */
struct spending {
	money_t cancellable; /* still to come, and can be avoided */
	money_t committed;   /* still to come, and will be billed */
	money_t spent;	     /* for time that has passed */
	int64_t used, idle;  /* node-seconds of that time */
};

/* Adds the part of the booking that falls between two instants, if it is owed. */
void spending_add(struct spending *sum, const struct booking *booking, time_t from, time_t to,
		  time_t now);

static inline money_t spending_total(const struct spending *sum)
{
	return sum->cancellable + sum->committed + sum->spent;
}
