// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/config_value.h"

#include <arpa/inet.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>

#define LOWER "abcdefghijklmnopqrstuvwxyz"
#define UPPER "ABCDEFGHIJKLMNOPQRSTUVWXYZ"
#define DIGITS "0123456789"
#define NAME_CHARACTERS LOWER UPPER DIGITS "._-"
#define POOL_SIZE_MOST 65536

static bool consists_of(const char *string, const char *characters)
{
	return !string[strspn(string, characters)];
}

static bool not_a(const struct config_value *value, const char *thing, struct text *why)
{
	return fail(why, "\"%s\" is not %s", shown(value->string).s, thing);
}

bool read_text(const struct config_value *value, struct text *why)
{
	return copy_trimmed(value->field, value->size, value->string) ||
	       fail(why, "the value is longer than %zu characters", value->size - 1);
}

bool read_word(const struct config_value *value, struct text *why)
{
	if (!consists_of(value->string, NAME_CHARACTERS))
		return not_a(value, "a name: use letters, digits, dots, dashes and underscores",
			     why);
	return read_text(value, why);
}

/* An empty list would lift a restriction that someone meant to set. */
bool read_list(const struct config_value *value, struct text *why)
{
	if (!consists_of(value->string, NAME_CHARACTERS "@$\\, \t") ||
	    consists_of(value->string, ", \t"))
		return not_a(value, "a list of names separated by commas", why);
	FOR_EACH_ITEM(item, value->string)
		if (!list_add(value->field, value->size, item.word.s))
			return fail(why, "the list is longer than %zu characters", value->size - 1);
	return true;
}

bool read_path(const struct config_value *value, struct text *why)
{
	char *last = strchr(value->string, '\0') - 1;

	if (*value->string != '/')
		return not_a(value, "an absolute path: begin it with /", why);
	while (last > value->string && *last == '/')
		*last-- = '\0';
	return read_text(value, why);
}

bool read_host(const struct config_value *value, struct text *why)
{
	struct in6_addr address;

	make_lower(value->string);
	if (!consists_of(value->string, NAME_CHARACTERS) &&
	    inet_pton(AF_INET6, value->string, &address) != 1)
		return not_a(value, "a host's name or address, with no port", why);
	return read_text(value, why);
}

bool read_address(const struct config_value *value, struct text *why)
{
	const char *colon = strrchr(value->string, ':');
	int64_t port;

	make_lower(value->string);
	if (same(value->string, "none")) {
		*(char *)value->field = '\0';
		return true;
	}
	if (!colon || colon == value->string || !number_parse(colon + 1, 1, UINT16_MAX, &port) ||
	    !consists_of(value->string, NAME_CHARACTERS ":[]"))
		return not_a(value, "an address: write it like 127.0.0.1:9821, or none", why);
	return read_text(value, why);
}

bool read_port(const struct config_value *value, struct text *why)
{
	int64_t port;

	if (!number_parse(value->string, 1, UINT16_MAX, &port))
		return not_a(value, "a port: give a number from 1 to 65535", why);
	*(int *)value->field = (int)port;
	return true;
}

static bool is_loopback(const char *authority)
{
	struct word host = word("%.*s", (int)strcspn(authority, ":/"), authority);
	struct in_addr address;

	return same(host.s, "localhost") || has_prefix(authority, "[::1]") ||
	       (inet_pton(AF_INET, host.s, &address) == 1 && ntohl(address.s_addr) >> 24 == 127);
}

bool read_url(const struct config_value *value, struct text *why)
{
	char *url = value->string, *last = strchr(url, '\0') - 1;

	make_lower(url);
	while (last > url && *last == '/')
		*last-- = '\0';
	if (!consists_of(url, NAME_CHARACTERS ":/[]") ||
	    !(has_prefix(url, "https://") || has_prefix(url, "http://")))
		return not_a(value, "a URL like https://compute.googleapis.com/compute/v1", why);
	if (has_prefix(url, "http://") && !is_loopback(url + strlen("http://")))
		return fail(why, "plain HTTP would show the token to the network: use https://");
	return read_text(value, why);
}

bool read_project(const struct config_value *value, struct text *why)
{
	make_lower(value->string);
	if (!project_is_valid(value->string))
		return not_a(value, "a project ID", why);
	return read_text(value, why);
}

bool read_projects(const struct config_value *value, struct text *why)
{
	make_lower(value->string);
	FOR_EACH_ITEM(item, value->string) {
		if (!project_is_valid(item.word.s))
			return fail(why, "\"%s\" is not a project ID", shown(item.word.s).s);
		if (!list_add(value->field, value->size, item.word.s))
			return fail(why, "the list is longer than %zu characters", value->size - 1);
	}
	return true;
}

bool read_currency(const struct config_value *value, struct text *why)
{
	if (strlen(value->string) != 3 || !consists_of(value->string, LOWER UPPER))
		return not_a(value, "a currency: give its three letters, like USD", why);
	for (char *c = value->string; *c; c++)
		*c &= ~('a' - 'A');
	return read_text(value, why);
}

/* GLib takes a zone that it does not know for UTC, so it is looked up here. */
bool read_time_zone(const struct config_value *value, struct text *why)
{
	struct stat file;

	if (strcasecmp(value->string, "UTC") == 0)
		return copy_trimmed(value->field, value->size, "UTC");
	if (!consists_of(value->string, LOWER UPPER DIGITS "/_+-") || *value->string == '/' ||
	    stat(word("/usr/share/zoneinfo/%s", value->string).s, &file) != 0 ||
	    !S_ISREG(file.st_mode))
		return not_a(value, "a time zone in /usr/share/zoneinfo, like America/Los_Angeles",
			     why);
	return read_text(value, why);
}

bool read_amount(const struct config_value *value, struct text *why)
{
	return config_parse_money(value->config, value->string, value->field, why);
}

bool read_price(const struct config_value *value, struct text *why)
{
	return config_parse_price(value->config, value->string, value->field, why);
}

static bool read_length(const struct config_value *value, time_t least, time_t most,
			struct text *why)
{
	time_t length;

	if (!length_parse(value->string, &length, why))
		return false;
	if (length < least || length > most)
		return fail(why, "it must be from %s to %s, not %s", length_text(least).s,
			    length_text(most).s, length_text(length).s);
	*(time_t *)value->field = length;
	return true;
}

bool read_slack(const struct config_value *value, struct text *why)
{
	return read_length(value, 0, 7 * DAY, why);
}

bool read_boot_allowance(const struct config_value *value, struct text *why)
{
	return read_length(value, MINUTE, 6 * HOUR, why);
}

bool read_end_margin(const struct config_value *value, struct text *why)
{
	return read_length(value, 2 * MINUTE, 6 * HOUR, why);
}

bool read_machine(const struct config_value *value, struct text *why)
{
	make_lower(value->string);
	if (machine_find(value->string))
		return read_text(value, why);
	not_a(value, "sold in calendar mode; these are: ", why);
	machine_list(why);
	return false;
}

bool read_template(const struct config_value *value, struct text *why)
{
	const char *path;

	make_lower(value->string);
	path = has_prefix(value->string, "https://") ? strstr(value->string, "projects/") : NULL;
	if (path)
		memmove(value->string, path, strlen(path) + 1);
	if (!consists_of(value->string, LOWER DIGITS "-./:") || strstr(value->string, "..") ||
	    (strchr(value->string, '/') && !strstr(value->string, "/instancetemplates/")))
		return not_a(value, "an instance template's name or link", why);

	char *collection = strstr(value->string, "/instancetemplates/");

	if (collection)
		collection[strlen("/instance")] = 'T';
	return read_text(value, why);
}

/* The count of "1-4,7]", up to and with the bracket. */
static int64_t take_ranges(const char **at)
{
	int64_t count = 0;
	char *end;

	do {
		if (!strspn(*at, DIGITS))
			return 0;

		int64_t first = strtol(*at, &end, 10), last = first;

		if (*end == '-')
			last = strspn(end + 1, DIGITS) ? strtol(end + 1, &end, 10) : -1;
		if (last < first || last > INT32_MAX)
			return 0;
		count += last - first + 1;
		*at = end + (*end != '\0');
	} while (*end == ',');
	return *end == ']' && count <= POOL_SIZE_MOST ? count : 0;
}

int host_list_size(const char *list)
{
	int64_t total = 0;

	do {
		const char *start = list;
		int64_t names = 1;

		for (list += strspn(list, NAME_CHARACTERS);
		     *list == '[' && names && names <= POOL_SIZE_MOST;
		     list += strspn(list, NAME_CHARACTERS)) {
			list++;
			names *= take_ranges(&list);
		}
		total += names;
		if (!names || list == start || total > POOL_SIZE_MOST)
			return 0;
	} while (*list++ == ',');
	return list[-1] ? 0 : (int)total;
}

bool read_nodes(const struct config_value *value, struct text *why)
{
	/* Blanks after commas, which Slurm would not take. */
	for (char *comma = value->string; (comma = strchr(comma, ','));) {
		const char *next = comma + 1 + strspn(comma + 1, " \t");

		memmove(++comma, next, strlen(next) + 1);
	}
	if (!host_list_size(value->string))
		return not_a(value, "a list of at most 65536 nodes, like gpu-[1-16]", why);
	return read_text(value, why);
}
