// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/booking.h"

#include <glib.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "core/fields.h"
#include "core/quote.h"

#define DESCRIPTION_OPENING "slurm-calendar v=1 "
/* Google states no limit for a description, so a scattered list of nodes is left to Slurm. */
#define DESCRIBED_NODES_MOST 600

#define STRING(member) \
	{ \
#member, offsetof(struct booking, member), true \
	}
#define NUMBER(member) \
	{ \
#member, offsetof(struct booking, member), false \
	}

const struct booking_field booking_fields[] = {
	STRING(name),		STRING(reason),	    NUMBER(owner),	  STRING(user),
	STRING(account),	NUMBER(job),	    NUMBER(created),	  STRING(partition),
	STRING(machine),	NUMBER(nodes),	    NUMBER(earliest),	  NUMBER(latest),
	NUMBER(length),		STRING(zones),	    STRING(share),	  NUMBER(ceiling),
	NUMBER(follows),	STRING(approver),   STRING(zone),	  STRING(node_list),
	STRING(template),	NUMBER(start),	    NUMBER(end),	  NUMBER(price),
	NUMBER(cost),		NUMBER(sent),	    STRING(project),	  STRING(cloud_name),
	STRING(request_id),	STRING(body),	    STRING(cloud_status), STRING(reservation),
	NUMBER(cancel_by),	NUMBER(is_adopted), NUMBER(is_borrowed),  STRING(guests),
	STRING(guest_accounts), NUMBER(is_kept),    NUMBER(cancel_asked), NUMBER(is_deleted),
	STRING(jobs),		NUMBER(used),	    NUMBER(is_settled),
};

const size_t booking_field_count = COUNT_OF(booking_fields);

static const char *const state_names[BOOKING_STATES] = {
	[BOOKING_NEEDS_APPROVAL] = "NEEDS_APPROVAL",
	[BOOKING_REQUESTING] = "REQUESTING",
	[BOOKING_BOOKED] = "BOOKED",
	[BOOKING_STARTING] = "STARTING",
	[BOOKING_ACTIVE] = "ACTIVE",
	[BOOKING_ENDED] = "ENDED",
	[BOOKING_CANCELLED] = "CANCELLED",
	[BOOKING_REFUSED] = "REFUSED",
	[BOOKING_FAILED] = "FAILED",
};

static char **string_at(struct booking *booking, const struct booking_field *field)
{
	return (char **)((char *)booking + field->offset);
}

struct booking *booking_copy(const struct booking *booking)
{
	struct booking *copy = g_new(struct booking, 1);

	*copy = *booking;
	FOR_EACH(field, booking_fields, booking_field_count) {
		char **string = string_at(copy, field);

		if (field->is_string)
			*string = g_strdup(*string ? *string : "");
	}
	return copy;
}

struct booking *booking_create(uint64_t id)
{
	return booking_copy(&(struct booking){ .id = id, .state = BOOKING_REQUESTING });
}

void booking_free(struct booking *booking)
{
	FOR_EACH(field, booking_fields, booking ? booking_field_count : 0)
		if (field->is_string)
			g_free(*string_at(booking, field));
	g_free(booking);
}

void booking_set(char **field, const char *value)
{
	char *old = *field;

	*field = g_strdup(value);
	g_free(old);
}

const char *booking_state_name(enum booking_state state)
{
	return state_names[state];
}

bool booking_state_parse(const char *name, enum booking_state *state)
{
	for (int i = 0; i < BOOKING_STATES; i++)
		if (strcasecmp(name, state_names[i]) == 0) {
			*state = i;
			return true;
		}
	return false;
}

bool booking_is_live(const struct booking *booking)
{
	switch (booking->state) {
	case BOOKING_NEEDS_APPROVAL:
	case BOOKING_REQUESTING:
	case BOOKING_BOOKED:
	case BOOKING_STARTING:
	case BOOKING_ACTIVE:
		return true;
	case BOOKING_ENDED:
	case BOOKING_CANCELLED:
	case BOOKING_REFUSED:
	case BOOKING_FAILED:
		break;
	}
	return false;
}

bool booking_is_owed(const struct booking *booking)
{
	return booking_is_live(booking) || booking->state == BOOKING_ENDED;
}

/* In whole cents, so that a report's lines add up to its total. */
static money_t cost_until(const struct booking *booking, time_t time)
{
	if (time <= booking->start)
		return 0;
	if (time >= booking->end)
		return booking->cost;
	return (money_t)((__int128)booking->cost * (time - booking->start) /
			 (booking->end - booking->start) / MONEY_CENT * MONEY_CENT);
}

time_t booking_cancel_by(const struct booking *booking, time_t now)
{
	return booking->state == BOOKING_NEEDS_APPROVAL
		       ? earlier(cancel_deadline(now, booking->start),
				 cancel_deadline(now + PURCHASE_TIME, booking->start))
		       : booking->cancel_by;
}

money_t booking_cost_between(const struct booking *booking, time_t from, time_t to)
{
	return to > from ? cost_until(booking, to) - cost_until(booking, from) : 0;
}

void booking_list(const struct booking *booking, struct listing *listing)
{
	bool has_window = booking->sent || booking->is_adopted;
	int64_t uid;

	*listing = (struct listing){
		.id = booking->id,
		.owner = (uid_t)booking->owner,
		.nodes = (int)booking->nodes,
		.earliest = has_window ? booking->start : booking->earliest,
		.latest = has_window ? booking->start : booking->latest,
		.length = booking->end - booking->start,
	};
	COPY(listing->name, booking->name);
	COPY(listing->partition, booking->partition);
	COPY(listing->zone, booking->zone);
	COPY(listing->accounts, booking->guest_accounts);
	FOR_EACH_ITEM(guest, booking->guests)
		if (listing->guest_count < GUESTS_MOST &&
		    number_parse(guest.word.s, 0, UINT32_MAX, &uid))
			listing->guests[listing->guest_count++] = (uid_t)uid;
}

struct word booking_cloud_name(uint64_t id)
{
	return word("slurm-calendar-%s", id_text(id).s);
}

/* These keys are in descriptions at Google, and must keep their meaning in every later version. */
static bool is_described(const struct booking_field *field)
{
	return list_has(
		"name,owner,user,account,job,partition,machine,nodes,node_list,ceiling,price,"
		"follows,approver",
		field->name);
}

char *booking_describe(const struct booking *booking, const char *cluster)
{
	char *line = NULL;
	size_t size;
	FILE *out = open_memstream(&line, &size);

	if (!out)
		g_error("out of memory");
	fprintf(out, DESCRIPTION_OPENING "id=%s", id_text(booking->id).s);
	fields_put(out, "cluster", cluster);
	FOR_EACH(field, booking_fields, booking_field_count) {
		const void *value = (const char *)booking + field->offset;

		if (!is_described(field))
			continue;
		if (!field->is_string)
			fields_put_number(out, field->name, *(const int64_t *)value);
		else if (strlen(*(char *const *)value) <= DESCRIBED_NODES_MOST)
			fields_put(out, field->name, *(char *const *)value);
	}
	fclose(out);
	return line;
}

static bool read_described(const char *line, const struct booking_field *field,
			   struct booking *booking)
{
	char value[DESCRIBED_NODES_MOST + 1];

	if (!FIELDS_GET(line, field->name, value))
		return false;
	make_printable(value);
	if (field->is_string)
		booking_set(string_at(booking, field), value);
	return field->is_string || !*value ||
	       number_parse(value, INT64_MIN, INT64_MAX,
			    (int64_t *)((char *)booking + field->offset));
}

struct booking *booking_from_description(const char *description, const char *cluster)
{
	char name[BOOKING_NAME_SIZE];
	struct word value;
	struct text why;
	uint64_t id;

	if (!has_prefix(description, DESCRIPTION_OPENING) ||
	    !FIELDS_GET(description, "cluster", value.s) || !same(value.s, cluster) ||
	    !FIELDS_GET(description, "id", value.s) || !id_parse(value.s, &id) || !id)
		return NULL;

	struct booking *booking = booking_create(id);
	bool is_whole = true;

	FOR_EACH(field, booking_fields, booking_field_count)
		is_whole &= !is_described(field) || read_described(description, field, booking);

	const struct machine *machine = machine_find(booking->machine);

	if (is_whole && machine && booking->nodes > 0 && booking->nodes <= machine->most_nodes &&
	    booking->price >= 0 && booking->owner == (uid_t)booking->owner &&
	    name_parse(booking->name, name, &why) && same(booking->name, name))
		return booking;
	booking_free(booking);
	return NULL;
}
