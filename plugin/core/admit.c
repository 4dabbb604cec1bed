// SPDX-License-Identifier: GPL-3.0-or-later
/* The join-or-buy table of doc/users.md, row by row. */
#include "core/admit.h"

#include <inttypes.h>
#include <string.h>
#include <strings.h>

#include "core/quote.h"

/* What someone wants of a booking: to start between two times, and to run for so long. */
struct wish {
	uid_t uid;
	const char *account, *partition, *zones;
	int64_t nodes;
	time_t earliest, latest, length;
	const struct local_zone *zone;
	const char *option_prefix;
};

#define refuse(message, ...) (fail(message, __VA_ARGS__), ADMIT_REFUSE)

static time_t listing_end(const struct listing *listing)
{
	return listing->latest + listing->length;
}

static struct word listing_text(const struct listing *listing, const struct local_zone *zone)
{
	return word("%d node%s, %s to %s", listing->nodes, listing->nodes == 1 ? "" : "s",
		    time_text(listing->earliest, zone).s,
		    time_text(listing->earliest + listing->length, zone).s);
}

bool listing_admits(const struct listing *listing, uid_t uid, const char *account)
{
	if (listing->owner == uid)
		return true;
	FOR_EACH(guest, listing->guests, listing->guest_count)
		if (*guest == uid)
			return true;
	if (!account)
		return *listing->accounts;
	FOR_EACH_ITEM(shared, listing->accounts)
		if (strcasecmp(shared.word.s, account) == 0)
			return true;
	return false;
}

bool listing_equals(const struct listing *a, const struct listing *b)
{
	return a->id == b->id && a->owner == b->owner && a->nodes == b->nodes &&
	       a->earliest == b->earliest && a->latest == b->latest && a->length == b->length &&
	       a->has_jobs == b->has_jobs && same(a->name, b->name) &&
	       same(a->partition, b->partition) && same(a->zone, b->zone) &&
	       same(a->accounts, b->accounts) && a->guest_count == b->guest_count &&
	       memcmp(a->guests, b->guests, a->guest_count * sizeof(*a->guests)) == 0;
}

static const struct listing *find_named(const struct market *market, const char *name)
{
	FOR_EACH(listing, market->listings, *name ? market->count : 0)
		if (same(listing->name, name))
			return listing;
	return NULL;
}

static bool in_zones(const struct listing *listing, const char *zones)
{
	return !*zones || !*listing->zone || list_has(zones, listing->zone);
}

static bool starts_within(const struct listing *listing, const struct wish *wish)
{
	time_t start = later(wish->earliest, listing->earliest);

	return start <= wish->latest && start < listing_end(listing);
}

static bool lies_within(const struct market *market, const struct listing *listing,
			const struct wish *wish)
{
	return starts_within(listing, wish) &&
	       later(wish->earliest, listing->earliest) + wish->length <=
		       listing_end(listing) + market->config->start_slack;
}

static bool is_own(const struct listing *listing, const struct wish *wish)
{
	return listing->owner == wish->uid && same(listing->partition, wish->partition);
}

static time_t jobs_must_end(const struct market *market, const struct listing *listing)
{
	return listing->earliest + listing->length - market->config->end_margin;
}

/* For how long the job could run in the booking. */
static time_t time_left(const struct market *market, const struct listing *listing,
			const struct request *request)
{
	return earlier(jobs_must_end(market, listing),
		       request->deadline ? request->deadline : TIME_LATEST) -
	       later(later(market->now, listing->earliest), request->begin);
}

static bool has_time(const struct market *market, const struct listing *listing,
		     const struct request *request)
{
	return time_left(market, listing, request) >= request_least_minutes(request) * MINUTE;
}

/* Of the user's bookings that hold the wish, the first with time for the job, or else any. */
static const struct listing *find_holding(const struct market *market, const struct wish *wish,
					  const struct request *request)
{
	const struct listing *first = NULL, *any = NULL;

	FOR_EACH(listing, market->listings, market->count) {
		if (!is_own(listing, wish) || wish->nodes > listing->nodes ||
		    !in_zones(listing, wish->zones) || !lies_within(market, listing, wish) ||
		    listing_end(listing) - market->config->end_margin <= market->now)
			continue;
		any = listing;
		if (has_time(market, listing, request) &&
		    (!first || listing->earliest < first->earliest))
			first = listing;
	}
	return first ? first : any;
}

/* A purchase without a name may be a second try at one of the user's bookings. */
static bool check_distinct(const struct market *market, const struct wish *wish,
			   const struct request *request, struct text *why)
{
	FOR_EACH(listing, market->listings, market->count) {
		if (!is_own(listing, wish))
			continue;

		bool overlaps = starts_within(listing, wish) ||
				(request->earliest < listing_end(listing) &&
				 listing->earliest < request->latest + request->length);

		if (overlaps || !listing->has_jobs)
			return fail(why,
				    "your booking %s (%s) %s, so nothing was bought. Join it with "
				    "--reservation=" RESERVATION_PREFIX "%s, cancel it with "
				    "\"scalendar cancel %s\", or buy another with a new --%sname",
				    listing->name, listing_text(listing, wish->zone).s,
				    overlaps ? "overlaps this one without holding it"
					     : "has no jobs",
				    listing->name, listing->name, wish->option_prefix);
	}
	return true;
}

/* Whether the wish may join the booking that it names. */
static bool check_named(const struct market *market, const struct listing *listing,
			const struct wish *wish, struct text *why)
{
	struct word difference;

	if (!listing_admits(listing, wish->uid, wish->account))
		return fail(
			why,
			"booking %s is another user's: ask them to run \"scalendar share %s\" for "
			"you, or choose another name",
			listing->name, listing->name);
	if (wish->partition && !same(wish->partition, listing->partition))
		difference = word("it is in partition %s", listing->partition);
	else if (wish->nodes > listing->nodes)
		difference = word("you ask for %" PRId64 " nodes", wish->nodes);
	else if (!in_zones(listing, wish->zones))
		difference = word("it is in zone %s", listing->zone);
	else if (!starts_within(listing, wish))
		difference = word("you ask to start at %s",
				  time_text(later(wish->earliest, market->now), wish->zone).s);
	else if (!lies_within(market, listing, wish))
		difference = word("you ask to end at %s",
				  time_text(wish->earliest + wish->length, wish->zone).s);
	else
		return true;
	return fail(
		why,
		"this differs from booking %s (%s): %s. A booking cannot be changed: fit the job "
		"to it, cancel it with \"scalendar cancel %s\", or buy another with a new --%sname",
		listing->name, listing_text(listing, wish->zone).s, difference.s, listing->name,
		wish->option_prefix);
}

static enum admission join(const struct market *market, const struct listing *listing,
			   const struct local_zone *zone, struct request *request,
			   struct text *message)
{
	time_t end = jobs_must_end(market, listing), left = time_left(market, listing, request);
	time_t paid_from = later(listing->earliest, market->now);
	bool waits = later(listing->earliest, request->begin) > market->now;

	if (!has_time(market, listing, request))
		return refuse(
			message,
			"jobs in booking %s (%s) must end by %s%s, which leaves this one less "
			"than the %s that it needs: see --time-min",
			listing->name, listing_text(listing, zone).s, time_text(end, zone).s,
			request->deadline ? " and by their --deadline" : "",
			length_text(request_least_minutes(request) * MINUTE).s);
	request_make_join(request, listing->id);
	COPY(request->name, listing->name);
	COPY(request->partition, listing->partition);
	request->earliest = listing->earliest;
	fail(message, "Joins booking %s (%s); nothing more is bought.", listing->name,
	     listing_text(listing, zone).s);
	if (request->begin > paid_from + market->config->start_slack)
		text_add(message,
			 "\nIt waits for its --begin, %s, though the nodes are paid for %s before "
			 "that. To start sooner, submit it with --begin=now.",
			 time_text(request->begin, zone).s,
			 length_text(round_up(request->begin - paid_from, MINUTE)).s);
	if (request->minutes * MINUTE > left)
		text_add(message, "\nIts time limit is cut to the %s that remain%s.",
			 length_text(left).s, waits ? " at its start" : "");
	return ADMIT_JOIN;
}

enum admission admit_again(const struct market *market, uid_t uid, const char *account,
			   struct request *request, struct text *message)
{
	bool is_exact = request->earliest == request->latest || !request->minutes;
	struct wish wish = {
		.uid = uid,
		.account = account,
		.partition = request->partition,
		.zones = request->zones,
		.nodes = request->nodes,
		.earliest = request->begin || is_exact ? request->earliest : 0,
		.latest = request->latest + (is_exact ? market->config->start_slack : 0),
		.length = is_exact ? request->length : request->minutes * MINUTE,
		.option_prefix = "calendar-",
	};
	const struct listing *listing = *request->name ? find_named(market, request->name)
						       : find_holding(market, &wish, request);

	/* With a name, only what the job said outright can differ. */
	if (*request->name && !is_exact) {
		wish.length = 0;
		wish.latest = request->begin ? wish.latest : TIME_LATEST;
	}
	if (listing)
		return check_named(market, listing, &wish, message)
			       ? join(market, listing, NULL, request, message)
			       : ADMIT_REFUSE;
	return *request->name || check_distinct(market, &wish, request, message) ? ADMIT_BUY
										 : ADMIT_REFUSE;
}

/* What the submission's words name. */
struct target {
	const struct partition *partition; /* given or default, if it is one of ours */
	bool is_list;			   /* of partitions */
	bool names_reservation;		   /* a booking's */
	bool names_other_reservation;
	const struct listing *around; /* the booking of the job that submits */
};

static bool has_options(const struct submission *submission)
{
	return submission->max_cost || submission->name || submission->window ||
	       submission->zones || submission->share;
}

static bool is_booking_reservation(const char *name)
{
	return strncasecmp(name, RESERVATION_PREFIX, strlen(RESERVATION_PREFIX)) == 0;
}

static void find_target(const struct market *market, const struct submission *submission,
			struct target *target)
{
	const char *partitions =
		submission->partition ? submission->partition : submission->default_partition;
	int count = 0;

	*target = (struct target){ 0 };
	FOR_EACH_ITEM(name, partitions) {
		target->is_list = ++count > 1;
		if (!target->partition)
			target->partition = config_partition(market->config, name.word.s);
	}
	FOR_EACH_ITEM(name, submission->reservation)
		if (is_booking_reservation(name.word.s))
			target->names_reservation = true;
		else if (!has_prefix(name.word.s, PARKING_PREFIX))
			target->names_other_reservation = true;
	if (has_prefix(submission->inside, RESERVATION_PREFIX) && !submission->reservation)
		target->around =
			find_named(market, submission->inside + strlen(RESERVATION_PREFIX));
	if (target->around && submission->partition &&
	    !same(submission->partition, target->around->partition))
		target->around = NULL;
}

bool is_calendar_job(const struct market *market, const struct submission *submission)
{
	struct target target;

	find_target(market, submission, &target);
	return target.partition || target.names_reservation || target.around ||
	       has_options(submission);
}

static bool read_name(const struct submission *submission, const struct target *target,
		      struct request *request, struct text *why)
{
	char other[BOOKING_NAME_SIZE];

	if (target->names_other_reservation ||
	    (target->names_reservation && strchr(submission->reservation, ',')))
		return fail(
			why,
			"a job on calendar nodes runs in one booking's reservation, not in \"%s\": "
			"give --reservation=" RESERVATION_PREFIX "NAME or none",
			shown(submission->reservation).s);
	if (submission->name && !name_parse(submission->name, request->name, why))
		return false;
	if (!target->names_reservation)
		return true;
	if (!name_parse(submission->reservation, other, why))
		return false;
	if (submission->name && !same(other, request->name))
		return fail(why, "--reservation names booking %s and --calendar-name %s: give one",
			    other, request->name);
	return COPY(request->name, other);
}

static bool read_zones(const char *typed, struct request *request, struct text *why)
{
	FOR_EACH_ITEM(zone, typed) {
		make_lower(zone.word.s);
		if (!zone_is_valid(zone.word.s))
			return fail(why, "\"%s\" is not a zone, like us-central1-b",
				    shown(zone.word.s).s);
		if (!list_add(request->zones, sizeof(request->zones), zone.word.s))
			return fail(why, "the list of zones is over %zu characters",
				    sizeof(request->zones) - 1);
	}
	return !typed || *request->zones || fail(why, "the list of zones is empty");
}

static bool check_zones(const struct config *config, const struct partition *partition,
			const char *zones, struct text *why)
{
	FOR_EACH_ITEM(zone, zones) {
		if (config_pool(config, partition->name, zone.word.s))
			continue;
		fail(why, "partition %s has no nodes in %s; its zones are", partition->name,
		     zone.word.s);
		FOR_EACH(pool, config->pools, config->pool_count)
			if (pool_is_in(config, pool, partition))
				text_add(why, " %s", pool->zone);
		return false;
	}
	return true;
}

static int64_t nodes_needed(const struct config *config, const struct submission *submission,
			    const char *partition_name)
{
	const struct partition *partition = config_partition(config, partition_name);

	if (!partition)
		return submission->least_nodes;
	return later(submission->least_nodes,
		     machine_nodes_for_gpus(machine_find(partition->machine), submission->gpus));
}

/* When the submission would run. With a name, only what it says outright can differ. */
static bool read_times(const struct market *market, const struct submission *submission,
		       const struct machine *machine, struct wish *wish, struct text *why)
{
	time_t slack = market->config->start_slack, end;
	bool is_named = !machine;

	if (submission->window) {
		if (!window_parse(submission->window, market->now, submission->zone,
				  &wish->earliest, &end, why))
			return false;
		wish->latest = later(wish->earliest, market->now) + slack;
		wish->length = end - wish->earliest;
		return true;
	}
	wish->length = is_named ? 0 : submission->minutes * MINUTE;
	if (submission->begin > market->now) {
		wish->earliest = submission->begin;
		wish->latest = submission->begin + slack;
	} else {
		wish->latest = is_named ? TIME_LATEST : quote_soonest(machine, market->now) + slack;
	}
	if (submission->deadline)
		wish->latest = later(wish->latest, submission->deadline - wish->length);
	return true;
}

static bool may_buy(const struct submission *submission, struct text *why)
{
	static const char *const others[] = {
		[FROM_SRUN] = "srun and salloc never buy",
		[FROM_SCRONTAB] = "a scrontab job never buys",
		[FROM_HETEROGENEOUS] = "a heterogeneous job never buys",
	};

	if (!submission->inside &&
	    (submission->origin == FROM_SBATCH || submission->origin == FROM_SCALENDAR))
		return true;
	return fail(why,
		    "this fits none of your bookings, and %s: join one with "
		    "--reservation=" RESERVATION_PREFIX
		    "NAME (scalendar lists them), or buy one with sbatch or \"scalendar book\"%s",
		    submission->inside ? "a submission from inside a job never buys"
				       : others[submission->origin],
		    submission->inside ? " outside any job" : "");
}

static enum admission buy(const struct market *market, const struct submission *submission,
			  const struct partition *partition, const struct wish *wish,
			  struct request *request, struct text *message)
{
	const struct machine *machine = machine_find(partition->machine);

	COPY(request->partition, partition->name);
	if (!may_buy(submission, message) ||
	    !check_zones(market->config, partition, request->zones, message) ||
	    !quote_shape(market, submission, machine, request, message) ||
	    (!*request->name && !check_distinct(market, wish, request, message)) ||
	    !quote_check(market, submission, machine, request, message) ||
	    (submission->max_cost &&
	     !config_parse_money(market->config, submission->max_cost, &request->ceiling, message)))
		return ADMIT_REFUSE;
	return quote_price(market, submission, request, message);
}

/*
 * Slurm checks a job's account after us, so one who comes by an account may be a stranger. They
 * learn nothing of the booking, not even by a refusal: the daemon holds the job against it.
 */
static enum admission join_unseen(const struct listing *listing, struct request *request,
				  struct text *message)
{
	request_make_join(request, listing->id);
	COPY(request->name, listing->name);
	COPY(request->partition, listing->partition);
	fail(message,
	     "Joins booking %s if that is shared with the job's account and can hold the job, "
	     "which \"scontrol show job\" will tell; nothing more is bought.",
	     listing->name);
	return ADMIT_JOIN;
}

static enum admission join_named(const struct market *market, const struct submission *submission,
				 const struct listing *listing, bool is_around, struct wish *wish,
				 struct request *request, struct text *message)
{
	if (submission->is_private && !listing_admits(listing, wish->uid, "") &&
	    listing_admits(listing, wish->uid, wish->account))
		return join_unseen(listing, request, message);
	wish->partition = submission->partition;
	wish->nodes = nodes_needed(market->config, submission, listing->partition);
	if (is_around) {
		/* A script that submits itself carries options that were meant for the purchase. */
		wish->zones = "";
		wish->latest = TIME_LATEST;
	} else if (!read_times(market, submission, NULL, wish, message)) {
		return ADMIT_REFUSE;
	}
	return check_named(market, listing, wish, message)
		       ? join(market, listing, submission->zone, request, message)
		       : ADMIT_REFUSE;
}

static enum admission refuse_partition(const struct config *config, const struct target *target,
				       struct text *message)
{
	fail(message, "%s: add -p with one of",
	     target->partition ? "a calendar partition cannot be in a list of partitions"
			       : "the --calendar options need a calendar partition");
	FOR_EACH(partition, config->partitions, config->partition_count)
		text_add(message, " %s", partition->name);
	return ADMIT_REFUSE;
}

enum admission admit(const struct market *market, const struct submission *submission,
		     struct request *request, struct text *message)
{
	const struct listing *listing;
	struct target target;

	find_target(market, submission, &target);

	struct wish wish = { .uid = submission->uid,
			     .account = submission->account,
			     .zones = request->zones,
			     .zone = submission->zone,
			     .option_prefix = option_prefix(submission) };

	*request =
		(struct request){ .begin = earlier(later(submission->begin, 0), TIME_LATEST),
				  .deadline = earlier(later(submission->deadline, 0), TIME_LATEST),
				  .minutes = submission->minutes,
				  .least_minutes = submission->least_minutes };
	if (request->begin != submission->begin || request->deadline != submission->deadline)
		return refuse(message, "--begin and --deadline must lie before the year 10000");
	if (!read_name(submission, &target, request, message) ||
	    !read_zones(submission->zones, request, message))
		return ADMIT_REFUSE;

	listing = find_named(market, request->name);
	if (listing || target.around)
		return join_named(market, submission, listing ? listing : target.around,
				  target.around && (!listing || listing == target.around), &wish,
				  request, message);
	if (target.names_reservation)
		return refuse(message, "there is no live booking named %s: scalendar lists yours",
			      request->name);
	if (!target.partition || target.is_list)
		return refuse_partition(market->config, &target, message);

	wish.partition = target.partition->name;
	wish.nodes = nodes_needed(market->config, submission, wish.partition);
	if (!read_times(market, submission, machine_find(target.partition->machine), &wish,
			message))
		return ADMIT_REFUSE;
	listing = *request->name ? NULL : find_holding(market, &wish, request);
	if (listing)
		return join(market, listing, submission->zone, request, message);
	return buy(market, submission, target.partition, &wish, request, message);
}
