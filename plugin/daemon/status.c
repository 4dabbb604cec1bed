// SPDX-License-Identifier: GPL-3.0-or-later
/* What a booking waits for, in words: for its jobs' AdminComment, scalendar and sbatch. */
#include "daemon/engine.h"

static void add_counts(const struct tracker *tracker, struct text *status)
{
	const struct census *census = &tracker->census;

	text_add(status, " (%d/%d VMs running, %d/%d slurmds registered", census->running,
		 census->wanted, census->registered, census->wanted);
	if (census->serving < census->registered)
		text_add(status, ", %d drained or down", census->registered - census->serving);
	if (census->usable < census->wanted)
		text_add(status, ", Google has capacity for %d", census->usable);
	text_add(status, ")");
}

static const char *requesting_text(const struct tracker *tracker)
{
	if (is_placed(tracker->booking))
		return "requested; waiting for Google's approval";
	if (tracker->booking->sent)
		return "requested; waiting for Google's answer";
	return tracker->daemon->reconciled_ms ? "being checked; nothing is bought yet"
					      : "waiting for slurmcald to reach Google";
}

static void add_trouble(const struct tracker *tracker, struct text *status)
{
	FOR_EACH(lane, tracker->lanes, LANES)
		if (lane->failures > 2) {
			text_add(status, "; retrying: %.300s", lane->trouble);
			return;
		}
}

void status_line(const struct tracker *tracker, const struct local_zone *zone, bool in_detail,
		 struct text *status)
{
	const struct booking *booking = tracker->booking;
	const struct census *census = &tracker->census;
	struct word start = time_text(booking->start, zone),
		    end = time_text(jobs_end(tracker), zone);

	switch (booking->state) {
	case BOOKING_NEEDS_APPROVAL:
		fail(status,
		     "waiting for the site's approval until %s; it holds budget and nodes, but "
		     "none of Google's capacity",
		     time_text(booking->latest - machine_lead(machine_find(booking->machine)), zone)
			     .s);
		break;
	case BOOKING_REQUESTING:
		fail(status, "%s", requesting_text(tracker));
		break;
	case BOOKING_BOOKED:
		if (clock_now() < booking->start)
			fail(status, "waiting for its window, %s to %s; %s", start.s,
			     time_text(booking->end, zone).s,
			     cancel_text(booking->cancel_by, clock_now(), zone).s);
		else
			fail(status,
			     "waiting for Google to deliver what was due at %s; jobs end by %s",
			     start.s, end.s);
		break;
	case BOOKING_STARTING:
		fail(status, "waiting for its nodes to boot; jobs end by %s", end.s);
		break;
	case BOOKING_ACTIVE:
		fail(status, "%s; jobs end by %s", is_over(tracker) ? "closing" : "open", end.s);
		break;
	case BOOKING_ENDED:
	case BOOKING_CANCELLED:
	case BOOKING_REFUSED:
	case BOOKING_FAILED:
		fail(status, "%s", booking->reason);
		return;
	}
	if (booking->cancel_asked)
		text_add(status, "; being cancelled");
	if (in_detail && census->serving < census->wanted)
		add_counts(tracker, status);
	if (in_detail)
		add_trouble(tracker, status);
}

void tracker_status(const struct tracker *tracker, const struct local_zone *zone,
		    struct text *status)
{
	status_line(tracker, zone, true, status);
}

void job_epitaph(const struct booking *booking, struct text *text)
{
	if (booking_is_live(booking) || booking->state == BOOKING_ENDED)
		fail(text, "booking %s ended before this job could start", booking->name);
	else
		fail(text, "booking %s is %s: %s", booking->name,
		     booking_state_name(booking->state), booking->reason);
}

static bool is_undecided(const struct tracker *tracker)
{
	return tracker && tracker->booking->state == BOOKING_REQUESTING &&
	       !is_placed(tracker->booking);
}

bool status_verdict(struct daemon *daemon, uint64_t id, bool is_join, int64_t until_ms,
		    const struct local_zone *zone, struct text *verdict)
{
	while (is_undecided(tracker_find(daemon, id)) && clock_ms() < until_ms &&
	       !daemon->is_stopping)
		task_wait(until_ms);
	daemon_publish(daemon);

	const struct tracker *tracker = tracker_find(daemon, id);
	g_autoptr(booking_t) booking =
		tracker ? booking_copy(tracker->booking)
			: store_find(daemon->store, &(struct store_filter){ .id = id }, verdict);
	struct text status;

	if (!booking)
		return false;
	if (!tracker || !booking_is_live(booking)) {
		fail(verdict,
		     "Booking %s was refused, so nothing was bought and the job is cancelled: %s",
		     booking->name, booking->reason);
		return true;
	}
	tracker_status(tracker, zone, &status);
	if (is_join)
		fail(verdict,
		     "Joined booking %s, which you had asked for already; nothing more is bought.",
		     booking->name);
	else if (is_placed(booking))
		fail(verdict, "Booking %s was requested in %s, %s to %s, for %s; %s.",
		     booking->name, booking->zone, time_text(booking->start, zone).s,
		     time_text(booking->end, zone).s,
		     config_money(&daemon->config, booking->cost).s,
		     cancel_text(booking->cancel_by, clock_now(), zone).s);
	else
		fail(verdict, "Booking %s: %s.", booking->name, status.s);
	text_add(verdict, "\nFollow it with: scalendar show %s", booking->name);
	return true;
}
