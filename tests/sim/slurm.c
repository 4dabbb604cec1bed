// SPDX-License-Identifier: GPL-3.0-or-later
/* slurmctld's life, its saved state, and its reservations. */
#include "slurm.h"

#include <string.h>

#include "promises.h"

#define SAVE_WAIT_MS SECONDS(5)

struct slurm slurm;

static struct slurm saved;
static int64_t unsaved_until_ms[PART_RESERVATIONS + 1];
static int64_t next_ms;

#define COPY_PART(to, from, part) \
	memcpy(&(to)->part, &(from)->part, \
	       (const char *)&(from)->part.each[(from)->part.count] - (const char *)&(from)->part)

static void copy_part(struct slurm *to, const struct slurm *from, enum slurm_part part)
{
	if (part == PART_JOBS)
		COPY_PART(to, from, jobs);
	else if (part == PART_NODES)
		COPY_PART(to, from, nodes);
	else
		COPY_PART(to, from, reservations);
}

void slurm_begin(void)
{
	memset(&slurm, 0, sizeof(slurm));
	memset(unsaved_until_ms, 0, sizeof(unsaved_until_ms));
	next_ms = NEVER;
	nodes_begin();
}

void slurm_look_at(int64_t true_ms)
{
	next_ms = MIN(next_ms, true_ms);
}

bool slurm_reached(time_t time)
{
	if (clock_now() < time)
		slurm_look_at(SECONDS(time) - world.skew_ms);
	return clock_now() >= time;
}

void slurm_touch(enum slurm_part part)
{
	if (world.now_ms >= unsaved_until_ms[part]) {
		copy_part(&saved, &slurm, part);
		unsaved_until_ms[part] = world.now_ms + SAVE_WAIT_MS;
	}
	slurm_look_at(world.now_ms + spread(16, 1000));
	stir();
}

void slurm_kill(void)
{
	if (slurm.is_down)
		return;
	slurm.is_down = true;
	for (enum slurm_part part = 0; part <= PART_RESERVATIONS; part++) {
		if (world.now_ms < unsaved_until_ms[part] && chance(70)) {
			trace("slurmctld loses its last changes to part %d", part);
			tally("fault: slurmctld loses acknowledged changes", 1);
			copy_part(&slurm, &saved, part);
			slurm.may_mislead_guard |= part == PART_NODES; /* marks go with them */
		}
		unsaved_until_ms[part] = 0;
	}
}

void slurm_start(void)
{
	if (!slurm.is_down)
		return;
	trace("slurmctld starts");
	slurm.is_down = false;
	site.settings.started = clock_now();
	FOR_EACH_NODE(node) {
		node->slurmd_started = 0;
		node->heard = clock_now();
		if (node->down)
			jobs_requeue_on(node);
	}
	slurm_look_at(world.now_ms + spread(100, SECONDS(5)));
	stir();
}

int64_t slurm_next_ms(void)
{
	return slurm.is_down ? NEVER : next_ms;
}

struct reservation *reservation_named(const char *name)
{
	FOR_EACH_RESERVATION(found)
		if (same(found->name, name))
			return found;
	return NULL;
}

bool reservation_admits(const struct reservation *reservation, uid_t uid)
{
	return *reservation->users == '-' || *reservation->accounts ||
	       list_has(reservation->users, user_name(uid).s);
}

bool reservation_set(const struct reservation *wanted, struct text *why)
{
	struct reservation *place = reservation_named(wanted->name);

	if (wanted->end <= later(wanted->start, clock_now()))
		return fail(why, "Invalid time specified");
	FOR_EACH_RESERVATION(other)
		if (other != place && !other->overlaps && !wanted->overlaps &&
		    other->nodes & wanted->nodes && other->start < wanted->end &&
		    wanted->start < other->end)
			return fail(why, "Requested reservation overlaps with another reservation");
	require(slurm.reservations.count < RESERVATIONS_MOST, CONVERGENCE, "reservations pile up");
	slurm_touch(PART_RESERVATIONS);
	trace("slurm: reservation %s is for %s%s on %#x until %s", wanted->name, wanted->users,
	      wanted->accounts, wanted->nodes, time_rfc3339(wanted->end).s);
	*(place ?: &slurm.reservations.each[slurm.reservations.count++]) = *wanted;
	return true;
}

bool reservation_delete(struct reservation *reservation, struct text *why)
{
	FOR_EACH_JOB(job)
		if (job->state != CLUSTER_JOB_FINISHED && same(job->reservation, reservation->name))
			return fail(why, "Requested reservation is in use");
	slurm_touch(PART_RESERVATIONS);
	trace("slurm: reservation %s is gone", reservation->name);
	*reservation = slurm.reservations.each[--slurm.reservations.count];
	return true;
}

/* A job whose reservation has ended, or was lost in a crash, is killed or held. */
static void evict(struct job *job)
{
	slurm_touch(PART_JOBS);
	if (job->state == CLUSTER_JOB_RUNNING) {
		job_end(job, "job: killed with its reservation");
		return;
	}
	trace("slurm: job %u has lost its reservation", job->id);
	job->is_held |= reservation_named(job->reservation) != NULL;
	job->reservation = "";
}

static void end_reservations(void)
{
	struct text ignored;

	FOR_EACH_JOB(job) {
		if (job->state == CLUSTER_JOB_FINISHED || !*job->reservation)
			continue;

		const struct reservation *reservation = reservation_named(job->reservation);

		if (reservation ? clock_now() >= reservation->end
				: job->state == CLUSTER_JOB_PENDING)
			evict(job);
	}
	for (int i = slurm.reservations.count; i--;)
		if (slurm_reached(slurm.reservations.each[i].end))
			reservation_delete(&slurm.reservations.each[i], &ignored);
}

void slurm_advance(void)
{
	next_ms = NEVER;
	nodes_tick();
	jobs_tick();
	end_reservations();
}
