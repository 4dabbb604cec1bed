// SPDX-License-Identifier: GPL-3.0-or-later
/*
 * A model of slurmctld, slurmd and our two plugins, after the source of Slurm 22.05. Jobs take
 * whole nodes. Times in seconds are by the controller's clock. No string is NULL or ever freed.
 */
#pragma once

#include "core/admit.h"
#include "ledger.h"
#include "site.h"

#define NODES_MOST 32
#define GUARD_SKEW 20
#define JOBS_MOST 96
#define RESERVATIONS_MOST 48

typedef uint32_t node_set;

struct job {
	uint32_t id, array;
	int tasks; /* that it stands for */
	uid_t uid;
	enum cluster_job_state state;
	bool is_held;
	int nodes;
	int64_t minutes, least_minutes;
	time_t submitted, begin, deadline, started, ended;
	const char *partition, *reservation, *comment;

	struct intent *intent; /* NULL for an ordinary job */
	uint64_t booking;      /* that its comment names */
	struct intent *host;   /* whose consent that booking has, if any */
	time_t own_deadline;
	node_set allocation;
	time_t work, launched;
	bool is_unfit;	      /* it asks for more memory than a node has */
	bool is_meddled_with; /* by root, or by an update that was half applied */
};

struct node {
	const char *name, *comment, *reason;
	bool powered_down, powering_up, powering_down, power_up_asked, power_down_asked;
	bool drained, down, silent, completing;
	time_t slurmd_started, booted, power_asked, heard;
	int64_t reason_ms;
	bool has_mark;
	struct mark mark;
};

/* The machine behind a node, which slurmctld knows only by what it says. */
struct guest {
	const struct instance *vm; /* NULL if none is up */
	int64_t booted_ms, slurmd_ms;
	bool has_registered;
};

struct reservation {
	const char *name, *node_list, *users, *accounts;
	node_set nodes;
	time_t start, end;
	bool overlaps;
	bool is_meddled_with; /* so that it no longer looks like ours */
};

/* What slurmctld saves, each part in a file of its own. */
enum slurm_part {
	PART_JOBS,
	PART_NODES,
	PART_RESERVATIONS
};

extern struct slurm {
	struct jobs {
		int count;
		struct job each[JOBS_MOST];
	} jobs;
	struct nodes {
		int count;
		struct node each[NODES_MOST];
	} nodes;
	struct reservations {
		int count;
		struct reservation each[RESERVATIONS_MOST];
	} reservations;
	struct guest guests[NODES_MOST];
	bool may_mislead_guard; /* something has been done to nodes or jobs that can fail a job */
	bool nodes_were_meddled_with;
	bool is_down, munge_is_down, directory_is_down;
} slurm;

#define FOR_EACH_JOB(job) FOR_EACH(job, slurm.jobs.each, slurm.jobs.count)
#define FOR_EACH_NODE(node) FOR_EACH(node, slurm.nodes.each, slurm.nodes.count)
#define FOR_EACH_RESERVATION(found) \
	FOR_EACH(found, slurm.reservations.each, slurm.reservations.count)

static inline node_set node_bit(const struct node *node)
{
	return (node_set)1 << (node - slurm.nodes.each);
}

static inline struct guest *guest_of(const struct node *node)
{
	return &slurm.guests[node - slurm.nodes.each];
}

/* slurm.c */

void slurm_begin(void);
int64_t slurm_next_ms(void);
void slurm_advance(void);

/* To be called before each change. slurmctld soon looks at what follows from it. */
void slurm_touch(enum slurm_part part);

/* Whether that time has come. If not, slurmctld looks again when it does. */
bool slurm_reached(time_t time);
void slurm_look_at(int64_t true_ms);

/* SIGKILL, which loses the changes of the last seconds. */
void slurm_kill(void);
void slurm_start(void);

struct reservation *reservation_named(const char *name);
bool reservation_admits(const struct reservation *reservation, uid_t uid);
bool reservation_set(const struct reservation *wanted, struct text *why); /* or create */
bool reservation_delete(struct reservation *reservation, struct text *why);

/* slurm_nodes.c */

void nodes_begin(void);
void nodes_tick(void);
void slurm_see_vms(void);

struct node *node_named(const char *name);
node_set nodes_in(const char *list);
bool node_is_busy(const struct node *node);
bool node_is_available(const struct node *node); /* Slurm would give it a job, if it had none */
bool node_has_slurmd(const struct node *node);
bool node_update(struct node *node, const struct cluster_node_change *change);

/* slurm_jobs.c */

void jobs_tick(void);

/* sbatch, through job_submit. The job gives what a submission lacks. NULL if it is refused. */
struct job *job_submit(const struct submission *submission, struct job job, bool is_test);
struct job *job_numbered(uint32_t id);
bool job_update(struct job *job, const struct cluster_job_change *change, struct text *why);
void job_end(struct job *job, const char *outcome);
void job_requeue(struct job *job);
void jobs_requeue_on(const struct node *node);
time_t job_limit_end(const struct job *job);

/* Whether the guard on that node would let a task of the job start now. */
bool guard_passes(const struct job *job, const struct node *node);

/* slurm_calls.c has cluster.h. */

struct word user_name(uid_t uid);
