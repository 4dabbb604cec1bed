// SPDX-License-Identifier: GPL-3.0-or-later
/*
 * Slurm, as the daemon sees it: no Slurm type or version difference gets past this header.
 * Calls pass the turn and may overlap. The simulator replaces them at link time.
 * Slurm can half apply an update or lose it, so callers read back what matters.
 */
#pragma once

#include <glib.h>
#include <sys/types.h>

#include "core/times.h"

enum cluster_result {
	CLUSTER_OK,
	CLUSTER_REFUSED,     /* slurmctld answered no */
	CLUSTER_UNREACHABLE, /* no answer, or "try again": an update may have taken effect */
};

/* From slurm.conf as slurmctld has it. */
struct cluster_settings {
	char name[64];
	char mail_program[512], mail_domain[256];
	uid_t slurm_user;
	time_t started; /* when slurmctld did */
	time_t suspend_timeout, resume_timeout;
	bool has_accounting; /* reservations can name only users and accounts that slurmdbd knows */
	bool private_jobs, private_reservations, private_usage;
};

enum cluster_result cluster_load_settings(struct cluster_settings *settings, struct text *why);

/* Host lists. These do not pass the turn. The caller frees the result; NULL for a bad list. */
char **cluster_expand(const char *list);
char *cluster_compress(char *const *names, int count);

/* Users, which may live in a directory server. A lookup that fails is not "no such user". */
enum cluster_result cluster_user_name(uid_t uid, struct word *name);
enum cluster_result cluster_user_id(const char *name, uid_t *uid);
bool cluster_user_is_listed(uid_t uid, const char *list); /* of users and @groups */

/* Jobs */

enum cluster_job_state {
	CLUSTER_JOB_PENDING,
	CLUSTER_JOB_RUNNING,
	CLUSTER_JOB_FINISHED
};

/* One record: a job, a started task of an array, or all of an array's tasks that have not. */
struct cluster_job {
	uint32_t id;
	uint32_t array; /* the array's id, or 0 */
	uid_t uid;
	enum cluster_job_state state; /* one that is being requeued is pending */
	bool is_held;
	bool is_stuck;			   /* its dependency can never be met */
	int nodes;			   /* held if it runs, else the least that it needs */
	int64_t minutes, least_minutes;	   /* 0 for none or unlimited */
	time_t submitted, begin, deadline; /* 0 for none */
	time_t counts_from; /* its limit does: its start, plus the time that it was suspended */
	char *partition, *account, *qos, *reservation, *comment; /* AdminComment; none is NULL */
};

struct cluster_job *cluster_job_copy(const struct cluster_job *job);
void cluster_job_free(struct cluster_job *job);

/*
 * These append, to an array that frees its items, each job that is ours: it holds a request, or
 * is in a booking's or a parking reservation. A job that Slurm does not know adds nothing.
 */
enum cluster_result cluster_load_jobs(GPtrArray *jobs, struct text *why);
enum cluster_result cluster_load_user_jobs(uid_t uid, GPtrArray *jobs, struct text *why);
enum cluster_result cluster_load_job(uint32_t id, GPtrArray *jobs, struct text *why);

/* What is NULL or 0 stays as it is. */
struct cluster_job_change {
	const char *reservation, *comment;
	time_t begin, deadline;
	int64_t minutes, least_minutes;
	bool clear_deadline; /* and the least minutes with it */
};

/* These act on the one record, and never on the other records of its array. */
enum cluster_result cluster_update_job(const struct cluster_job *job,
				       const struct cluster_job_change *change, struct text *why);
enum cluster_result cluster_cancel_job(const struct cluster_job *job, struct text *why);

/*
 * Whether the job could run on these nodes once they are up and its booking is open: a will-run
 * test of a copy, then the limits of its partition, QOS and associations, which that test misses.
 * CLUSTER_REFUSED names the obstacle. Nodes that are drained or down for now are no refusal.
 */
enum cluster_result cluster_check_job(uint32_t id, const char *partition, const char *nodes,
				      int count, struct text *why);

/*
 * The same limits for a booking without a job: that the user may run a job of that size in the
 * partition at all. An empty account is replaced by the user's default, if Slurm has accounts.
 */
enum cluster_result cluster_check_user(uid_t uid, struct word *account, const char *partition,
				       int count, struct text *why);

/* That Slurm's accounting has the account. Only for a cluster that enforces associations. */
enum cluster_result cluster_check_account(const char *account, struct text *why);

/* The longest limit that the job's partition, QOS and associations allow it; 0 for any. */
enum cluster_result cluster_wall_limit(const struct cluster_job *job, int64_t *minutes,
				       struct text *why);

/* Nodes */

struct cluster_node {
	char *name;
	char *comment, *reason, *address; /* none is NULL */
	bool powered_down, powering_up, powering_down;
	bool power_up_asked, power_down_asked; /* and not yet acted on */
	bool drained, down, responding;
	bool busy;	       /* a job runs or completes on it */
	time_t slurmd_started; /* by the node's clock; 0 if it has not registered */
};

void cluster_node_free(struct cluster_node *node);

/* Adds each State=CLOUD node, by its own name string, to a table that frees its values. */
enum cluster_result cluster_load_nodes(GHashTable *nodes, struct text *why);

enum cluster_node_action {
	CLUSTER_NODE_KEEP,
	CLUSTER_NODE_DRAIN,
	CLUSTER_NODE_DOWN, /* which requeues its jobs */
	CLUSTER_NODE_RESUME,
	CLUSTER_NODE_POWER_UP,
	CLUSTER_NODE_POWER_UP_DONE, /* for a node that registered before Slurm powered it up */
	CLUSTER_NODE_POWER_DOWN,    /* at once, whatever runs there */
};

/* What is NULL stays as it is. */
struct cluster_node_change {
	enum cluster_node_action action;
	const char *reason;
	const char *comment;	/* "" clears it */
	char *const *addresses; /* one for each node */
	bool are_ready; /* for a resume: all are idle and respond, so none need register again */
};

enum cluster_result cluster_update_nodes(char *const *names, int count,
					 const struct cluster_node_change *change,
					 struct text *why);

/* Reservations */

/* No string is NULL. The lists are separated by commas, and the nodes are a host list. */
struct cluster_reservation {
	char *name, *nodes, *users, *accounts;
	time_t start, end;
	bool overlaps; /* Flags=OVERLAP; otherwise ours are STATIC_ALLOC and IGNORE_JOBS */
};

void cluster_reservation_free(struct cluster_reservation *reservation);

/* Adds every reservation, by its own name string, to a table that frees its values. */
enum cluster_result cluster_load_reservations(GHashTable *reservations, struct text *why);
enum cluster_result cluster_create_reservation(const struct cluster_reservation *wanted,
					       struct text *why);
/* Changes what differs between the two. A start that has passed is left alone. */
enum cluster_result cluster_update_reservation(const struct cluster_reservation *found,
					       const struct cluster_reservation *wanted,
					       struct text *why);
/* One that is not there is CLUSTER_OK. */
enum cluster_result cluster_delete_reservation(const char *name, struct text *why);
