// SPDX-License-Identifier: GPL-3.0-or-later
/*
 * job_submit/calendar: checks and quotes a calendar job, freezes its request, and parks it.
 *
 * slurmctld holds its locks meanwhile, so nothing here waits. And nothing here buys: --test-only
 * looks just like a submission, so only a job that the daemon finds in the queue can.
 */
#include <slurm/slurm.h>
#include <slurm/slurm_errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>
#include <unistd.h>

#include "job_submit/state.h"

#define OPTION_PREFIX "_SLURM_SPANK_OPTION_calendar_calendar_"
#define PRIVATE_BOOKINGS (PRIVATE_DATA_JOBS | PRIVATE_DATA_RESERVATIONS | PRIVATE_DATA_USAGE)

const char plugin_name[] = "Calendar-mode reservations";
const char plugin_type[] = "job_submit/calendar";
const uint32_t plugin_version = SLURM_VERSION_NUMBER;

int init(void);
int fini(void);
int job_submit(job_desc_msg_t *job, uint32_t submit_uid, char **message);
int job_modify(job_desc_msg_t *change, void *job, uint32_t submit_uid, char **message);

/* From slurmctld itself, which installs no header for them. */
extern char *default_part_name __attribute__((weak));
extern slurm_conf_t slurm_conf __attribute__((weak));
char *slurm_xstrdup(const char *string);
void slurm_xstrcat(char **string, const char *more);
void slurm_xfree(void **pointer);
void slurm_error(const char *format, ...) PRINTF(1, 2);

static void replace(char **field, const char *value)
{
	slurm_xfree((void **)field);
	*field = slurm_xstrdup(value);
}

/* Below whatever an earlier plugin had to say. */
static void tell(char **message, const char *text)
{
	if (!message)
		return;
	if (*message)
		slurm_xstrcat(message, "\n");
	slurm_xstrcat(message, text);
}

static bool is_privileged(uid_t uid)
{
	return uid == 0 || uid == geteuid();
}

static const char *last_value(char *const *entries, uint32_t count, const char *name)
{
	for (uint32_t i = count; i-- > 0;) {
		const char *entry = entries[i];

		if (has_prefix(entry, "SPANK_"))
			entry += strlen("SPANK_");
		if (has_prefix(entry, name) && entry[strlen(name)] == '=')
			return entry + strlen(name) + 1;
	}
	return NULL;
}

static const char *client_value(const job_desc_msg_t *job, const char *name)
{
	return last_value(job->spank_job_env, job->spank_job_env_size, name);
}

static const struct local_zone *client_zone(const job_desc_msg_t *job, struct local_zone *zone)
{
	const char *described =
		client_value(job, CLIENT_ZONE)
			?: last_value(job->environment, job->env_size, CONTROL_PREFIX CLIENT_ZONE);

	return local_zone_parse(described, zone) ? zone : NULL;
}

/* --gpus arrives as gres:gpu:16, gres/gpu:TYPE:16 or gres/gpu=16, by Slurm's version. */
static int64_t count_gpus(const char *tres_per_job)
{
	int64_t total = 0, count;

	FOR_EACH_ITEM(tres, tres_per_job) {
		const char *last = strrchr(tres.word.s, strchr(tres.word.s, '=') ? '=' : ':');

		if (has_prefix(tres.word.s, "gres:gpu") || has_prefix(tres.word.s, "gres/gpu"))
			total += last && number_parse(last + 1, 0, INT32_MAX, &count) ? count : 1;
	}
	return total;
}

static int64_t given(uint32_t value)
{
	return value == NO_VAL || value == INFINITE ? 0 : value;
}

static const char *given_text(const char *value)
{
	return value && *value ? value : NULL;
}

static enum origin origin_of(const job_desc_msg_t *job)
{
	if (job->bitflags & CRON_JOB)
		return FROM_SCRONTAB;
	if (job->het_job_offset != NO_VAL)
		return FROM_HETEROGENEOUS;
	return job->script ? FROM_SBATCH : FROM_SRUN;
}

static struct submission read_submission(const job_desc_msg_t *job, uid_t submit_uid)
{
	bool is_for_another = given(job->user_id) && job->user_id != submit_uid;

	return (struct submission){
		.origin = origin_of(job),
		.uid = is_for_another && is_privileged(submit_uid) ? job->user_id : submit_uid,
		.account = given_text(job->account),
		.partition = given_text(job->partition),
		.default_partition = &default_part_name ? default_part_name : NULL,
		.reservation = given_text(job->reservation),
		.inside = client_value(job, CLIENT_INSIDE),
		.max_cost = client_value(job, OPTION_PREFIX "max_cost"),
		.name = client_value(job, OPTION_PREFIX "name"),
		.window = client_value(job, OPTION_PREFIX "window"),
		.zones = client_value(job, OPTION_PREFIX "zone"),
		.share = client_value(job, OPTION_PREFIX "share_with"),
		.least_nodes = given(job->min_nodes),
		.most_nodes = given(job->max_nodes),
		.gpus = count_gpus(job->tres_per_job),
		.begin = job->begin_time,
		.deadline = job->deadline == NO_VAL ? 0 : job->deadline,
		.minutes = given(job->time_limit),
		.least_minutes = given(job->time_min),
		.is_array = job->array_inx,
		.is_held = job->priority == 0 || given_text(job->dependency),
		.names_nodes = given_text(job->req_nodes),
		.is_private = &slurm_conf && slurm_conf.private_data & PRIVATE_BOOKINGS,
	};
}

static bool set_request(job_desc_msg_t *job, const struct request *request, const char *status)
{
	char *comment = request_freeze(job->admin_comment, request, status);

	if (comment)
		replace(&job->admin_comment, comment);
	free(comment);
	return comment;
}

/* A parked job cannot start, and only the daemon moves it. */
static void park(job_desc_msg_t *job, const struct request *request, time_t now)
{
	replace(&job->partition, request->partition);
	replace(&job->reservation, word(PARKING_PREFIX "%s", request->partition).s);
	job->bitflags &= ~USE_DEFAULT_PART;
	/* Slurm would end a parked job at its deadline less its limit. The request keeps it. */
	job->deadline = 0;
	if (request->earliest > later(now, job->begin_time))
		job->begin_time = request->earliest;
}

static bool freeze_purchase(job_desc_msg_t *job, struct request *request)
{
	const char *ticket = client_value(job, CLIENT_TICKET);

	if (ticket)
		id_parse(ticket, &request->ticket);
	return getrandom(&request->booking, sizeof(request->booking), GRND_NONBLOCK) > 0 &&
	       set_request(job, request, "waiting for slurmcald to request its booking");
}

static bool freeze_join(job_desc_msg_t *job, struct request *request)
{
	struct word status =
		word("waiting for slurmcald to take it into booking %s", request->name);

	request_make_join(request, request->booking);
	return set_request(job, request, status.s);
}

static int decide(job_desc_msg_t *job, struct submission submission, char **message)
{
	struct market market = state_market();

	if (!is_calendar_job(&market, &submission))
		/* A request can only have been copied from another job, and is not this one's. */
		return !job->admin_comment || set_request(job, NULL, NULL) ? SLURM_SUCCESS : ENOMEM;
	if (state_refresh())
		return decide(job, submission, message);

	struct local_zone zone;
	struct request request;
	struct text text;

	submission.zone = client_zone(job, &zone);

	enum admission admission = admit(&market, &submission, &request, &text);

	tell(message, text.s);
	if (admission != ADMIT_BUY && admission != ADMIT_JOIN)
		/* Slurm prints its own words for an error, and this one's mislead least. */
		return ECANCELED;
	park(job, &request, market.now);
	if (!(admission == ADMIT_BUY ? freeze_purchase : freeze_join)(job, &request))
		return ENOMEM;
	state_ring(submission.uid);
	return SLURM_SUCCESS;
}

int job_submit(job_desc_msg_t *job, uint32_t submit_uid, char **message)
{
	if (same(job->admin_comment, FIT_TEST_COMMENT) && is_privileged(submit_uid))
		return SLURM_SUCCESS;

	state_lock();

	int result = decide(job, read_submission(job, submit_uid), message);

	state_unlock();
	return result;
}

static bool names_ours(const job_desc_msg_t *change)
{
	bool found = false;

	FOR_EACH_ITEM(name, change->reservation)
		found |= has_prefix(name.word.s, RESERVATION_PREFIX) ||
			 has_prefix(name.word.s, PARKING_PREFIX);
	FOR_EACH_ITEM(name, change->partition) {
		state_lock();
		found |= config_partition(state_market().config, name.word.s) != NULL;
		state_unlock();
	}
	return found;
}

int job_modify(job_desc_msg_t *change, void *job, uint32_t submit_uid, char **message)
{
	(void)job;
	if (is_privileged(submit_uid) || !names_ours(change))
		return SLURM_SUCCESS;
	/* Before 23.02 Slurm passes no fourth argument. */
	if (SLURM_VERSION_NUMBER >= SLURM_VERSION_NUM(23, 2, 0))
		tell(message, "a job cannot be moved into a booking: submit it again with "
			      "--reservation=" RESERVATION_PREFIX "NAME");
	return ESLURM_RESERVATION_ACCESS;
}

/* A bad calendar.conf stops purchases, and must not stop slurmctld. */
int init(void)
{
	struct text problem = { 0 };

	state_open(&problem);
	if (problem.length)
		slurm_error("%s: %s", plugin_type, problem.s);
	return SLURM_SUCCESS;
}

int fini(void)
{
	state_close();
	return SLURM_SUCCESS;
}
