// SPDX-License-Identifier: GPL-3.0-or-later
/* URLs that we send, and links that Google sends. */
#include "gce/client.h"

#include <stdarg.h>
#include <string.h>

char *url_format(const char *base, const char *format, ...)
{
	GString *url = g_string_new(base);
	va_list arguments;

	va_start(arguments, format);
	for (const char *mark; (mark = strstr(format, "%s")); format = mark + 2) {
		g_string_append_len(url, format, mark - format);
		g_string_append_uri_escaped(url, va_arg(arguments, const char *), NULL, false);
	}
	va_end(arguments);
	return g_string_free(g_string_append(url, format), false);
}

struct word link_part(const char *link, const char *collection)
{
	g_auto(GStrv) parts = g_strsplit(link, "/", 0);

	for (int i = (int)g_strv_length(parts) - 2; i >= 0; i -= 2)
		if (same(parts[i], collection))
			return word("%s", parts[i + 1]);
	return (struct word){ 0 };
}

const char *link_name(const char *link)
{
	const char *slash = strrchr(link, '/');

	return slash ? slash + 1 : link;
}

static bool is_blank_or(struct word part, const char *expected)
{
	return !*part.s || same(part.s, expected);
}

bool link_is_reservation(const char *link, const char *project, const char *zone, const char *name)
{
	g_autofree char *owner = g_uri_unescape_string(link_part(link, "projects").s, NULL);

	return same(link_name(link), name) && owner &&
	       (same(owner, project) || !owner[strspn(owner, "0123456789")]) &&
	       is_blank_or(link_part(link, "zones"), zone) &&
	       is_blank_or(link_part(link, "locations"), zone);
}
