// SPDX-License-Identifier: GPL-3.0-or-later
#include "daemon/commands/spending.h"

/* Only a booking's total use is recorded, so it is spread evenly over its time so far. */
static int64_t used_by(const struct booking *booking, time_t time, time_t now)
{
	time_t elapsed = earlier(now, booking->end) - booking->start;
	int64_t used = earlier(booking->used, booking->nodes * elapsed);

	return used * (time - booking->start) / elapsed;
}

void spending_add(struct spending *sum, const struct booking *booking, time_t from, time_t to,
		  time_t now)
{
	bool can_cancel = booking_is_live(booking) && (!booking->sent || booking->cancel_by > now);
	time_t split;

	from = later(from, booking->start);
	to = earlier(to, booking->end);
	if (!booking_is_owed(booking) || from >= to)
		return;
	split = can_cancel ? from : later(from, earlier(now, to));
	*(can_cancel ? &sum->cancellable : &sum->committed) +=
		booking_cost_between(booking, split, to);
	if (split > from) {
		int64_t used = used_by(booking, split, now) - used_by(booking, from, now);

		sum->spent += booking_cost_between(booking, from, split);
		sum->used += used;
		sum->idle += booking->nodes * (split - from) - used;
	}
}
