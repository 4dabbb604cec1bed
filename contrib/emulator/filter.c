/* SPDX-License-Identifier: GPL-3.0-or-later */
/*
 *	all  = any { ["AND"] any }
 *	any  = term { "OR" term }		as in Google's grammar, OR binds tighter
 *	term = "(" all ")" | FIELD OPERATOR VALUE
 */
#include "filter.h"

#include <string.h>

enum test {
	ALL,
	ANY,
	MATCHES,
	DIFFERS,
	NOT_EQUAL,
	AT_MOST,
	AT_LEAST,
	EQUAL,
	LESS,
	GREATER,
	HAS
};

enum {
	MAX_DEPTH = 16
};

struct filter {
	enum test test;
	GPtrArray *parts; /* of ALL and ANY */
	char *field, *value;
	GRegex *regex;
};

struct parser {
	const char *at;
	int depth;
	bool failed, has_regex, has_comparison;
};

void filter_destroy(struct filter *filter)
{
	if (!filter)
		return;
	g_clear_pointer(&filter->parts, g_ptr_array_unref);
	g_clear_pointer(&filter->regex, g_regex_unref);
	g_free(filter->field);
	g_free(filter->value);
	g_free(filter);
}

static struct filter *new_list(enum test test)
{
	struct filter *filter = g_new0(struct filter, 1);

	filter->test = test;
	filter->parts = g_ptr_array_new_with_free_func((GDestroyNotify)filter_destroy);
	return filter;
}

static char peek(struct parser *parser)
{
	parser->at += strspn(parser->at, " ");
	return *parser->at;
}

static bool take(struct parser *parser, const char *word)
{
	if (!peek(parser) || !g_str_has_prefix(parser->at, word))
		return false;
	parser->at += strlen(word);
	return true;
}

static char *take_span(struct parser *parser, size_t length)
{
	char *text = g_strndup(parser->at, length);

	parser->at += length;
	return text;
}

/* An unquoted value ends at a space, or at a parenthesis that it did not open. */
static size_t bare_length(const char *text)
{
	size_t length = 0;

	for (int open = 0; text[length] && text[length] != ' '; length++) {
		open += (text[length] == '(') - (text[length] == ')');
		if (open < 0)
			break;
	}
	return length;
}

static char *take_value(struct parser *parser)
{
	const char quote[] = { peek(parser), '\0' };

	if (*quote != '"' && *quote != '\'') {
		size_t length = bare_length(parser->at);

		parser->failed |= !length;
		return take_span(parser, length);
	}
	parser->at++;

	char *value = take_span(parser, strcspn(parser->at, quote));
	parser->failed |= !take(parser, quote);
	return value;
}

static enum test take_operator(struct parser *parser)
{
	static const char *const spellings[] = {
		[MATCHES] = "eq ", [DIFFERS] = "ne ", [NOT_EQUAL] = "!=",
		[AT_MOST] = "<=",  [AT_LEAST] = ">=", [EQUAL] = "=",
		[LESS] = "<",	   [GREATER] = ">",   [HAS] = ":",
	};

	for (enum test test = MATCHES; test <= HAS; test++)
		if (take(parser, spellings[test]))
			return test;
	parser->failed = true;
	return EQUAL;
}

static struct filter *parse_comparison(struct parser *parser)
{
	struct filter *filter = g_new0(struct filter, 1);

	peek(parser);
	filter->field = take_span(
		parser, strspn(parser->at, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "._-"));
	filter->test = take_operator(parser);
	filter->value = take_value(parser);
	parser->failed |= !*filter->field;
	if (filter->test == MATCHES || filter->test == DIFFERS) {
		g_autofree char *whole = g_strdup_printf("^(?:%s)$", filter->value);

		filter->regex = g_regex_new(whole, 0, 0, NULL);
		parser->failed |= !filter->regex;
		parser->has_regex = true;
	} else {
		parser->has_comparison = true;
	}
	return filter;
}

static struct filter *parse_all(struct parser *parser);

static struct filter *parse_term(struct parser *parser)
{
	if (parser->depth == MAX_DEPTH || !take(parser, "("))
		return parse_comparison(parser);

	parser->depth++;
	struct filter *filter = parse_all(parser);
	parser->depth--;
	parser->failed |= !take(parser, ")");
	return filter;
}

static struct filter *parse_any(struct parser *parser)
{
	struct filter *any = new_list(ANY);

	do
		g_ptr_array_add(any->parts, parse_term(parser));
	while (!parser->failed && take(parser, "OR "));
	parser->has_comparison |= any->parts->len > 1;
	return any;
}

static struct filter *parse_all(struct parser *parser)
{
	struct filter *all = new_list(ALL);

	while (!parser->failed && peek(parser) && peek(parser) != ')') {
		if (all->parts->len)
			take(parser, "AND ");
		g_ptr_array_add(all->parts, parse_any(parser));
	}
	return all;
}

struct filter *filter_parse(const char *text)
{
	struct parser parser = { .at = text };
	struct filter *filter = parse_all(&parser);

	if (!parser.failed && !peek(&parser) && !(parser.has_regex && parser.has_comparison))
		return filter;
	filter_destroy(filter);
	return NULL;
}

static bool has_part(const struct filter *filter, json_object *doc, bool outcome)
{
	for (unsigned i = 0; i < filter->parts->len; i++)
		if (filter_matches(filter->parts->pdata[i], doc) == outcome)
			return true;
	return false;
}

bool filter_matches(const struct filter *filter, json_object *doc)
{
	const char *text =
		filter->field ? json_object_get_string(doc_get(doc, filter->field)) : NULL;
	int order = g_strcmp0(text, filter->value);

	switch (filter->test) {
	case ALL:
		return !has_part(filter, doc, false);
	case ANY:
		return has_part(filter, doc, true);
	case MATCHES:
	case DIFFERS:
		return (text && g_regex_match(filter->regex, text, 0, NULL)) ==
		       (filter->test == MATCHES);
	case NOT_EQUAL:
		return order != 0;
	case AT_MOST:
		return text && order <= 0;
	case AT_LEAST:
		return order >= 0;
	case EQUAL:
		return order == 0;
	case LESS:
		return text && order < 0;
	case GREATER:
		return order > 0;
	case HAS:
		break;
	}
	return order == 0 || (text && !g_strcmp0(filter->value, "*"));
}
