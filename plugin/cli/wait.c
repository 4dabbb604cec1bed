// SPDX-License-Identifier: GPL-3.0-or-later
/* wait: follows a booking, through restarts of the daemon, until it reaches a state or cannot. */
#include <unistd.h>

#include "cli/cli.h"

#define RETRY_PAUSE_S 1
#define LONGEST_WATCH_MS 10000

static const struct goal {
	const char *name;
	const char *reached; /* the states in which it is */
} goals[] = {
	{ "active", "ACTIVE" },
	{ "booked", "BOOKED,STARTING,ACTIVE" },
	{ "ended", "ENDED" },
};

struct vigil {
	struct invocation *invocation;
	const struct goal *goal;
	int64_t deadline_ms;
	struct text said; /* the last line of progress */
};

static int64_t now_ms(void)
{
	return g_get_monotonic_time() / 1000;
}

static const struct goal *find_goal(const char *name)
{
	FOR_EACH(goal, goals, COUNT_OF(goals))
		if (g_ascii_strcasecmp(goal->name, name) == 0)
			return goal;
	return NULL;
}

static void say(struct vigil *vigil, const struct text *line)
{
	if (!flag_of(vigil->invocation->options, "quiet") && !same(line->s, vigil->said.s))
		fprintf(stderr, "%s  %s\n", time_text(time(NULL), NULL).s, line->s);
	vigil->said = *line;
}

/* STATUS_PENDING while it may yet get there. */
static enum status observe(struct vigil *vigil, json_object *reply)
{
	json_object *booking = member(reply, "booking"), *options = vigil->invocation->options;
	const char *name = string_of(booking, "name"), *state = string_of(booking, "state");
	struct text line = { 0 };

	/* From now on by its id: the name may pass to another booking. */
	json_object_object_add(options, "booking", json_object_get(member(booking, "id")));
	json_object_object_add(options, "seen", json_object_get(member(booking, "state")));
	text_add(&line, "%s is %s: %s", name, state, string_of(booking, "status"));
	if (!list_has(vigil->goal->reached, state) &&
	    list_has("ENDED,CANCELLED,REFUSED,FAILED", state)) {
		present(vigil->invocation, reply);
		return complain(STATUS_REFUSED, "%s", line.s);
	}
	say(vigil, &line);
	return list_has(vigil->goal->reached, state) ? present(vigil->invocation, reply)
						     : STATUS_PENDING;
}

/* Once the booking has been seen, silence is taken for a daemon that is restarting. */
static enum status watch(struct vigil *vigil)
{
	json_object *options = vigil->invocation->options;
	int64_t wait_ms = CLAMP(vigil->deadline_ms - now_ms(), 1, LONGEST_WATCH_MS);
	g_autoptr(json_object) reply = NULL;
	struct text why = { 0 };
	enum status status;

	json_object_object_add(options, "wait-ms", json_object_new_int64(wait_ms));
	status = ask(vigil->invocation, "watch", &reply, &why);
	if (reply)
		return observe(vigil, reply);
	if (!member(options, "seen") || status == STATUS_REFUSED)
		return complain(status, "%s", why.s);
	say(vigil, &why);
	sleep(RETRY_PAUSE_S);
	return STATUS_PENDING;
}

enum status run_wait(struct invocation *invocation)
{
	const char *goal = json_object_get_string(member(invocation->options, "for"));
	const char *timeout = json_object_get_string(member(invocation->options, "timeout"));
	struct vigil vigil = { .invocation = invocation, .goal = goal ? find_goal(goal) : goals };
	struct text why = { 0 };
	enum status status;
	time_t length = 0;

	if (!vigil.goal)
		return complain(STATUS_USAGE, "--for takes booked, active or ended, not '%s'",
				shown(goal).s);
	if (timeout && !length_parse(timeout, &length, &why))
		return complain(STATUS_USAGE, "--timeout: %s", why.s);
	vigil.deadline_ms = timeout ? now_ms() + length * 1000 : INT64_MAX;
	while ((status = watch(&vigil)) == STATUS_PENDING)
		if (now_ms() >= vigil.deadline_ms)
			return complain(status, "timed out: %s", vigil.said.s);
	return status;
}
