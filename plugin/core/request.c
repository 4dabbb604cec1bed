// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/request.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "core/fields.h"

#define OPENING "[calendar: "
#define VERSION_1 "|v=1 "
#define MARK_OPENING "calendar "
#define LEAST_MINUTES_DEFAULT 10
#define MINUTES_MOST UINT32_MAX

#define NUMBER(key, member, most) \
	{ \
		key, offsetof(struct request, member), most \
	}
#define STRING(key, member) \
	{ \
		key, offsetof(struct request, member), sizeof(((struct request *)0)->member) \
	}

/* These keys are in queued jobs, and must keep their meaning in every later version. */
static const struct field {
	const char *key;
	size_t offset;
	int64_t bound; /* a number's largest value, or a string's size */
} numbers[] = {
	NUMBER("ceiling", ceiling, MONEY_MAX),
	NUMBER("nodes", nodes, INT16_MAX),
	NUMBER("earliest", earliest, TIME_LATEST),
	NUMBER("latest", latest, TIME_LATEST),
	NUMBER("length", length, WINDOW_LONGEST),
	NUMBER("begin", begin, TIME_LATEST),
	NUMBER("deadline", deadline, TIME_LATEST),
	NUMBER("time", minutes, MINUTES_MOST),
	NUMBER("time-min", least_minutes, MINUTES_MOST),
}, strings[] = {
	STRING("name", name),
	STRING("partition", partition),
	STRING("zones", zones),
	STRING("share", share),
};

struct word id_text(uint64_t id)
{
	return word("%016" PRIx64, id);
}

bool id_parse(const char *string, uint64_t *id)
{
	if (strspn(string, "0123456789abcdef") != 16 || string[16])
		return false;
	*id = strtoull(string, NULL, 16);
	return true;
}

bool name_parse(const char *string, char name[BOOKING_NAME_SIZE], struct text *why)
{
	struct word typed;
	bool fits = COPY(typed.s, string);

	make_lower(typed.s);

	const char *bare = typed.s;

	/* People name a booking by its Slurm reservation too. */
	while (has_prefix(bare, RESERVATION_PREFIX))
		bare += strlen(RESERVATION_PREFIX);
	if (!fits || *bare < 'a' || *bare > 'z' ||
	    bare[strspn(bare, "abcdefghijklmnopqrstuvwxyz0123456789._-")] ||
	    !copy_trimmed(name, BOOKING_NAME_SIZE, bare))
		return fail(why,
			    "\"%s\" is not a booking's name: use up to %d letters, digits, dots, "
			    "dashes and underscores, beginning with a letter",
			    shown(string).s, BOOKING_NAME_SIZE - 1);
	return true;
}

int64_t request_least_minutes(const struct request *request)
{
	int64_t least = request->least_minutes ? request->least_minutes : LEAST_MINUTES_DEFAULT;

	return request->minutes ? earlier(least, request->minutes) : least;
}

void request_make_join(struct request *request, uint64_t booking)
{
	request->booking = booking;
	request->ceiling = request->nodes = request->earliest = request->latest = request->length =
		0;
	*request->name = *request->partition = *request->zones = *request->share = '\0';
}

static bool get_id(const char *line, const char *key, uint64_t *id)
{
	struct word digits;

	*id = 0;
	return FIELDS_GET(line, key, digits.s) && (!*digits.s || id_parse(digits.s, id));
}

bool request_thaw(const char *comment, struct request *request)
{
	const char *segment = comment ? strstr(comment, OPENING) : NULL;
	const char *line = segment ? segment + strcspn(segment, "|]") : "";

	if (!has_prefix(line, VERSION_1) || !strchr(line, ']'))
		return false;
	FOR_EACH(field, numbers, COUNT_OF(numbers))
		if (!fields_get_number(line, field->key, field->bound,
				       (int64_t *)((char *)request + field->offset)))
			return false;
	FOR_EACH(field, strings, COUNT_OF(strings))
		if (!fields_get(line, field->key, (char *)request + field->offset, field->bound))
			return false;
	return get_id(line, "ticket", &request->ticket) &&
	       get_id(line, "booking", &request->booking) && request->booking;
}

static void put_site_text(FILE *out, const char *comment)
{
	for (const char *segment; (segment = strstr(comment, OPENING));) {
		bool is_spaced = segment > comment && segment[-1] == ' ';

		fwrite(comment, 1, segment - comment - is_spaced, out);
		comment = segment + strcspn(segment, "]");
		comment += *comment == ']';
		/* Or the text on both sides might join into another opening. */
		if (*comment)
			putc(';', out);
	}
	fputs(comment, out);
}

static void put_request(FILE *out, const struct request *request, const char *status)
{
	fputs(OPENING, out);
	for (const char *c = status; *c; c++)
		putc(*c == '[' ? '(' : *c == ']' ? ')' : *c == '|' || *c == '\n' ? ' ' : *c, out);
	fprintf(out, " " VERSION_1 "booking=%s", id_text(request->booking).s);
	fields_put(out, "ticket", request->ticket ? id_text(request->ticket).s : "");
	FOR_EACH(field, strings, COUNT_OF(strings))
		fields_put(out, field->key, (const char *)request + field->offset);
	FOR_EACH(field, numbers, COUNT_OF(numbers))
		fields_put_number(out, field->key,
				  *(const int64_t *)((const char *)request + field->offset));
	putc(']', out);
}

char *request_freeze(const char *comment, const struct request *request, const char *status)
{
	char *result = NULL;
	size_t size;
	FILE *out = open_memstream(&result, &size);

	if (!out)
		return NULL;
	put_site_text(out, comment ? comment : "");
	if (request) {
		if (ftell(out) > 0)
			putc(' ', out);
		put_request(out, request, status);
	}
	if (ferror(out) | fclose(out)) {
		free(result);
		return NULL;
	}
	return result;
}

struct word mark_text(const struct mark *mark)
{
	return word(MARK_OPENING "booking=%s name=%s verified=%ld end=%ld",
		    id_text(mark->booking).s, mark->name, mark->verified, mark->end);
}

bool mark_parse(const char *comment, struct mark *mark)
{
	return has_prefix(comment, MARK_OPENING) && get_id(comment, "booking", &mark->booking) &&
	       mark->booking && FIELDS_GET(comment, "name", mark->name) &&
	       fields_get_number(comment, "verified", TIME_LATEST, &mark->verified) &&
	       fields_get_number(comment, "end", TIME_LATEST, &mark->end);
}
