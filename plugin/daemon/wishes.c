// SPDX-License-Identifier: GPL-3.0-or-later
/* What people ask of a live booking. Each wish is stored before the tracker acts on it. */
#include "daemon/engine.h"

static bool wish(struct tracker *tracker, struct booking *changed, const struct event *event,
		 struct text *why)
{
	if (!tracker_commit(tracker, changed, event, why))
		return false;
	tracker_wake(tracker);
	return true;
}

bool tracker_cancel(struct tracker *tracker, const char *actor, struct text *why)
{
	const struct booking *booking = tracker->booking;

	if (!booking_is_live(booking))
		return fail(why, "booking %s is %s already", booking->name,
			    booking_state_name(booking->state));
	if (is_placed(booking) && !booking->is_borrowed && booking->cancel_by < clock_now())
		return fail(why, "Google does not cancel booking %s: %s. It is billed, used or not",
			    booking->name, cancel_text(booking->cancel_by, clock_now(), NULL).s);

	struct booking *changed = booking_copy(booking);

	changed->cancel_asked = true;
	booking_set(&changed->reason, word("cancelled by %s", actor).s);
	return wish(tracker, changed,
		    &(struct event){ .actor = actor, .text = "asked to cancel it" }, why);
}

static bool awaits_approval(const struct booking *booking, struct text *why)
{
	return (booking->state == BOOKING_NEEDS_APPROVAL && !booking->cancel_asked) ||
	       fail(why, "booking %s is %s, and does not wait for approval", booking->name,
		    booking->cancel_asked ? "withdrawn" : booking_state_name(booking->state));
}

bool tracker_approve(struct tracker *tracker, const char *actor, bool even_if_final,
		     struct text *why)
{
	const struct booking *booking = tracker->booking;
	time_t cancel_by = booking_cancel_by(booking, clock_now());

	if (!awaits_approval(booking, why) || !buying_is_on(tracker->daemon, why))
		return false;
	if (booking->cancel_by && !cancel_by && !even_if_final)
		return fail(
			why,
			"booking %s was quoted with a right to cancel, and would now be final at "
			"once: add --final to approve it all the same",
			booking->name);

	struct booking *changed = booking_copy(booking);
	struct word text = word("approved it for up to %s",
				config_money(&tracker->daemon->config, booking->cost).s);

	/* The new quote may be no dearer, and no sooner, than the one approved. */
	changed->state = BOOKING_REQUESTING;
	changed->ceiling = booking->cost;
	changed->earliest = booking->start;
	changed->cancel_by = cancel_by;
	booking_set(&changed->approver, actor);
	booking_set(&changed->reason, "");
	return wish(tracker, changed, &(struct event){ .actor = actor, .text = text.s }, why);
}

bool tracker_deny(struct tracker *tracker, const char *actor, const char *reason, struct text *why)
{
	if (!awaits_approval(tracker->booking, why))
		return false;

	struct booking *changed = booking_copy(tracker->booking);

	changed->state = BOOKING_REFUSED;
	g_free(changed->reason);
	changed->reason = g_strdup_printf("denied by %s%s%.500s", actor,
					  same(reason, "") ? "" : ": ", reason ? reason : "");
	make_printable(changed->reason);
	return wish(tracker, changed,
		    &(struct event){ 0, actor, changed->reason, NOTICE_REFUSED, 0 }, why);
}
