// SPDX-License-Identifier: GPL-3.0-or-later
/*
 * The daemon's state, and what its commands may do with it. All of it runs in tasks (task.h).
 *
 * Each unsettled booking has a tracker, whose tasks observe, decide, record and act, and then
 * end until they are due or woken. Only they talk to Google and Slurm about the booking.
 * A command records what its user wants, wakes the tracker, and may wait to see it done.
 */
#pragma once

#include <syslog.h>

#include "cluster/cluster.h"
#include "core/task.h"
#include "daemon/store.h"
#include "gce/fleet.h"

typedef struct booking booking_t;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(booking_t, booking_free)

#define BY_DAEMON "slurmcald"
#define BY_GOOGLE "google"

/* The kinds of notice. */
#define NOTICE_APPROVAL "approval-needed"
#define NOTICE_BOOKED "booked"
#define NOTICE_REFUSED "refused"
#define NOTICE_DEADLINE "deadline-near"
#define NOTICE_UNUSED "no-jobs"
#define NOTICE_CANCELLED "cancelled"
#define NOTICE_TRANSFERRED "transferred"
#define NOTICE_PROBLEM "problem"
#define NOTICE_STARTED "started"
#define NOTICE_LATE "late"
#define NOTICE_DEGRADED "degraded"
#define NOTICE_IDLE "idle"
#define NOTICE_ENDING "ending"
#define NOTICE_ENDED "ended"
#define NOTICE_FAILED "failed"

/* The value in the store that stops all buying while it is not 0. */
#define VALUE_BUYING_OFF "buying-off"

/* How a booking's nodes stand, as last seen. */
struct census {
	int usable; /* that Google's reservation can run */
	int wanted;
	int running;	/* VMs */
	int registered; /* slurmds on verified VMs */
	int serving;	/* open to jobs */
	int busy;
};

/* A tracker's work is in lanes, so that waiting for Google in one never holds up another. */
enum lane {
	LANE_REQUEST, /* the purchase, and Google's view of it */
	LANE_HOSTS,   /* VMs and nodes */
	LANE_JOBS,    /* the Slurm reservation and its jobs */
};

#define LANES (LANE_JOBS + 1)

struct tracker {
	struct daemon *daemon;
	struct booking *booking; /* replaced by each commit: never keep it while the turn passes */
	GHashTable *jobs;	 /* id to struct cluster_job: those that have not finished */
	struct census census;
	int references;

	struct lane_state {
		struct tracker *tracker;
		int64_t due_ms;
		bool is_running;
		int failures;  /* in a row; they set the pause before the next try */
		char *trouble; /* the last one, or NULL */
	} lanes[LANES];

	bool is_unsaved;  /* the store has an older booking than this */
	GHashTable *told; /* notices queued since the daemon started */

	/* What each lane remembers. All of it can be observed again after a restart. */
	struct purchase *purchase;
	int64_t polled_ms;    /* when Google last showed the request; 0 to ask at once */
	int64_t cancelled_ms; /* when Google took our cancellation */
	bool is_checked;      /* by the doctor, a day before the start */
	struct hosts *hosts;
	time_t stops; /* when Google will stop the VMs, if that is shortly before the window ends */
	time_t lands_by; /* a creation of VMs that got no answer may take effect until then; or 0 */
	bool is_reserving;
	bool hosts_are_clear, jobs_are_clear; /* after the booking's time */
};

struct daemon {
	struct config config; /* overwritten by a reload: copy what must outlast the turn */
	struct cluster_settings settings;
	struct store *store;
	struct gce *gce;
	GHashTable *trackers; /* by booking id */

	bool is_ready;	       /* Slurm has been read, and the parking reservations exist */
	bool is_stopping;      /* tasks end at their next chance */
	int64_t reconciled_ms; /* the last whole listing from Google; 0 before the first */

	struct view *view;
	struct intake *intake;
	int64_t sweep_due_ms, watch_due_ms;
	struct snapshot *snapshot; /* only until it is published or out of date */
	bool is_published, cannot_publish;
};

/* Opens the store, loads its bookings and starts the daemon's tasks. Call it with the turn. */
struct daemon *daemon_create(const struct config *config, struct text *why);

/* Once is_stopping is set and every task has ended. */
void daemon_destroy(struct daemon *daemon);

/* Takes a new configuration, unless that would strand a booking. */
bool daemon_reconfigure(struct daemon *daemon, const struct config *config, struct text *why);

/* The user is about to submit a job of ours. With ANY_USER, someone's ring may have been lost. */
#define ANY_USER ((uid_t)-1)
void daemon_ring(struct daemon *daemon, uid_t uid);

/* Reads Slurm and Google anew and wakes every tracker. Passes the turn until it has. */
bool daemon_reconcile(struct daemon *daemon, struct text *why);

/* Whether the user has a job in the booking, and the right to. */
bool tracker_has_job_of(const struct tracker *tracker, uid_t uid);

/* Brings the trackers' jobs of one user up to date. Passes the turn. */
bool daemon_refresh_jobs(struct daemon *daemon, uid_t uid, struct text *why);

/* The live bookings, for admit(). Valid until the turn passes or a booking is committed. */
struct market daemon_market(struct daemon *daemon);

/* Has job_submit see them too. Call it before telling anyone that a booking has changed. */
void daemon_publish(struct daemon *daemon);

/*
 * Waits until that time for the verdict on the user's submission with this ticket: what was
 * requested or joined, or why it was refused. False if there is none by then, and at once if
 * Slurm has no such job.
 */
bool daemon_verdict(struct daemon *daemon, uid_t uid, uint64_t ticket, int64_t until_ms,
		    const struct local_zone *zone, struct text *verdict);

/* Whether Buyers or BuyerAccounts admit the user. Passes the turn. */
bool daemon_is_buyer(struct daemon *daemon, uid_t uid, const char *account, struct text *why);

/* Whether daemon_book() would take the request now. Passes the turn. */
bool daemon_would_book(struct daemon *daemon, uid_t uid, const char *account,
		       const struct request *request, struct text *why);

/*
 * A purchase that admit() has passed, without a job. Checks who may buy, the user's limits, the
 * live bookings and the budgets, and starts the booking, whose id is the request's. The name
 * must be set. Passes the turn. "follows" is as in struct booking; whoever may use that booking
 * may use this one.
 */
bool daemon_book(struct daemon *daemon, uid_t uid, const char *account,
		 const struct request *request, uint64_t follows, struct text *why);

/*
 * Takes over a booking that exists at Google, described by all but its nodes: finds it free
 * ones in its pool, stores it as BOOKED and tracks it. Frees the booking. Passes the turn.
 */
bool daemon_adopt(struct daemon *daemon, struct booking *booking, const char *actor,
		  struct text *why);

/* Whether the booking fits the cluster's, its user's and its account's budgets, beside the rest. */
bool budget_allows(struct daemon *daemon, const struct booking *booking, struct text *why);

/* The start of the budget month that holds the time, or of one that many months on. */
time_t budget_month(const struct config *config, time_t time, int months_on);

/* NULL once the booking is settled. The pointer lasts while you keep the turn, or hold it. */
struct tracker *tracker_find(struct daemon *daemon, uint64_t booking);
struct tracker *tracker_hold(struct tracker *tracker);
void tracker_release(struct tracker *tracker);

/* A table by booking id, which holds each of its trackers. */
GHashTable *trackers_create(void);
void trackers_add(GHashTable *trackers, struct tracker *tracker);

/*
 * The only way to change a tracked booking: booking_copy() it, change the copy, and commit that
 * in the same turn. The copy becomes the tracker's, or is freed if it could not be stored. The
 * event may be NULL, and its time is filled in. Waiting tasks are notified.
 */
bool tracker_commit(struct tracker *tracker, struct booking *changed, const struct event *event,
		    struct text *why);

/* Has the tracker look again at once. */
void tracker_wake(struct tracker *tracker);

/*
 * What users ask of a live booking; the caller has checked that they may. Each records the wish
 * and wakes the tracker. After tracker_cancel(), the booking becomes CANCELLED, or cancel_asked
 * goes back to 0 with Google's refusal in the reason.
 */
bool tracker_cancel(struct tracker *tracker, const char *actor, struct text *why);
bool tracker_approve(struct tracker *tracker, const char *actor, bool even_if_final,
		     struct text *why);
bool tracker_deny(struct tracker *tracker, const char *actor, const char *reason, struct text *why);

/* One line: what the booking waits for, and until when. */
void tracker_status(const struct tracker *tracker, const struct local_zone *zone,
		    struct text *status);
