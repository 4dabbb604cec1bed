// SPDX-License-Identifier: GPL-3.0-or-later
/* What a notice says, and to whom. */
#include "daemon/notices.h"

#include <grp.h>

#include "core/quote.h"
#include "daemon/commands.h"
#include "daemon/commands/describe.h"

#define GROUP_ENTRY_SIZE (1 << 20)

enum audience {
	OWNER_ALONE,
	WITH_APPROVERS,
	WITH_ADMINISTRATORS
};

static const struct kind {
	const char *name, *headline;
	enum audience audience;
} kinds[] = {
	{ NOTICE_APPROVAL, "needs approval", WITH_APPROVERS },
	{ NOTICE_BOOKED, "is booked", OWNER_ALONE },
	{ NOTICE_REFUSED, "was refused", OWNER_ALONE },
	{ NOTICE_DEADLINE, "is near its cancellation deadline", OWNER_ALONE },
	{ NOTICE_UNUSED, "has no jobs", OWNER_ALONE },
	{ NOTICE_CANCELLED, "was cancelled", OWNER_ALONE },
	{ NOTICE_TRANSFERRED, "has a new owner", WITH_ADMINISTRATORS },
	{ NOTICE_PROBLEM, "has a problem", WITH_ADMINISTRATORS },
	{ NOTICE_STARTED, "has started", OWNER_ALONE },
	{ NOTICE_LATE, "is late", WITH_ADMINISTRATORS },
	{ NOTICE_DEGRADED, "is degraded", WITH_ADMINISTRATORS },
	{ NOTICE_IDLE, "is paid for but idle", OWNER_ALONE },
	{ NOTICE_ENDING, "is ending", OWNER_ALONE },
	{ NOTICE_ENDED, "has ended", OWNER_ALONE },
	{ NOTICE_FAILED, "has failed", WITH_ADMINISTRATORS },
};

/* A newer version may have queued a kind that this one does not know. */
static const struct kind *kind_of(const struct notice *notice)
{
	static const struct kind unknown = { "", "has news", OWNER_ALONE };

	FOR_EACH(kind, kinds, COUNT_OF(kinds))
		if (same(kind->name, notice->kind))
			return kind;
	return &unknown;
}

/* A name that the mail program would read as an option, a file or a command is left out. */
static void add_recipient(GPtrArray *names, const char *name)
{
	if (name[0] && !strchr("-/|", name[0]) &&
	    !g_ptr_array_find_with_equal_func(names, name, g_str_equal, NULL))
		g_ptr_array_add(names, g_strdup(name));
}

static void add_group(GPtrArray *names, const char *name)
{
	char *buffer = g_malloc(GROUP_ENTRY_SIZE);
	struct group entry, *group = NULL;

	if (BLOCKING(getgrnam_r(name, &entry, buffer, GROUP_ENTRY_SIZE, &group)) == 0 && group)
		for (char **member = group->gr_mem; *member; member++)
			add_recipient(names, *member);
	g_free(buffer);
}

/* Passes the turn. */
static GPtrArray *recipients_of(const struct delivery *delivery)
{
	const struct config *config = &delivery->daemon->config;
	enum audience audience = kind_of(&delivery->notice)->audience;
	const char *administrators = config->administrators[0] ? config->administrators : "root";
	const char *approvers = config->approvers[0] ? config->approvers : administrators;
	g_autofree char *others = g_strdup(audience == WITH_APPROVERS ? approvers : administrators);
	GPtrArray *names = g_ptr_array_new_with_free_func(g_free);

	add_recipient(names, delivery->booking->user);
	FOR_EACH_ITEM(item, audience == OWNER_ALONE ? "" : others) {
		if (item.word.s[0] == '@')
			add_group(names, item.word.s + 1);
		else
			add_recipient(names, item.word.s);
	}
	return names;
}

static struct word subject_of(const struct delivery *delivery)
{
	return word("Slurm booking %s %s", delivery->booking->name,
		    kind_of(&delivery->notice)->headline);
}

/* Every line is indented or ours, since mail(1) can take one that starts with ~ for a command. */
static char *body_of(const struct delivery *delivery)
{
	const struct booking *booking = delivery->booking;
	g_auto(GStrv) lines = g_strsplit(delivery->notice.text.s, "\n", 0);
	GString *body = g_string_new(NULL);
	bool awaits_approval = booking->state == BOOKING_NEEDS_APPROVAL;

	g_string_printf(body, "%s, on cluster %s at %s:\n\n", subject_of(delivery).s,
			delivery->daemon->settings.name, time_text(delivery->notice.time, NULL).s);
	for (char **line = lines; *line; line++) {
		make_printable(*line);
		g_string_append_printf(body, "  %s\n", *line);
	}
	g_string_append_printf(body, "\nOwner:   %s\nNodes:   %d of %s in %s %s\n", booking->user,
			       (int)booking->nodes, booking->machine, booking->partition,
			       booking->zone);
	g_string_append_printf(body, "Window:  %s to %s\n", time_text(booking->start, NULL).s,
			       time_text(booking->end, NULL).s);
	if (booking_is_owed(booking))
		g_string_append_printf(body, "Cost:    %s\n",
				       config_money(&delivery->daemon->config, booking->cost).s);
	if (booking_is_live(booking))
		g_string_append_printf(
			body, "Terms:   %s%s\n", awaits_approval ? "if approved now, " : "",
			cancel_text(booking_cancel_by(booking, clock_now()), clock_now(), NULL).s);
	g_string_append_printf(body, "\nMore:    scalendar show %s\n", booking->name);
	/* By the time that this is read, the name may be another request's. */
	if (awaits_approval)
		g_string_append_printf(body,
				       "Decide:  scalendar approve %s, or scalendar deny %s\n",
				       id_text(booking->id).s, id_text(booking->id).s);
	return g_string_free(body, false);
}

/* As slurmctld calls it: MailProg -s SUBJECT ADDRESS. */
static bool mail_to(struct delivery *delivery, const char *name, struct text *why)
{
	const struct cluster_settings *slurm = &delivery->daemon->settings;
	bool needs_domain = slurm->mail_domain[0] && !strchr(name, '@');
	g_autofree char *address =
		g_strconcat(name, needs_domain ? "@" : NULL, slurm->mail_domain, NULL);
	g_autofree char *program = g_strdup(slurm->mail_program);
	g_autofree char *body = body_of(delivery);
	struct word subject = subject_of(delivery);

	return notice_run(delivery->daemon, (char *[]){ program, "-s", subject.s, address, NULL },
			  body, why);
}

bool notice_mail(struct delivery *delivery, struct text *why)
{
	g_autoptr(GPtrArray) names = NULL;
	bool ok = true;

	if (!delivery->daemon->settings.mail_program[0])
		return true;
	names = recipients_of(delivery);
	FOR_EACH(name, (char **)names->pdata, names->len) {
		if (g_hash_table_contains(delivery->reached, *name))
			continue;
		if (mail_to(delivery, *name, why))
			g_hash_table_add(delivery->reached, g_strdup(*name));
		else
			ok = false;
	}
	return ok;
}

static char *json_of(const struct delivery *delivery)
{
	g_autoptr(GPtrArray) names = recipients_of(delivery);
	json_object *object = json_object_new_object(), *recipients;
	char *line;

	put_number(object, "serial", delivery->notice.serial);
	put_string(object, "kind", delivery->notice.kind);
	put_time(object, "time", delivery->notice.time);
	put_string(object, "cluster", delivery->daemon->settings.name);
	put_string(object, "subject", subject_of(delivery).s);
	put_lines(object, "text", delivery->notice.text.s);
	recipients = put_array(object, "recipients");
	FOR_EACH(name, (char **)names->pdata, names->len)
		json_object_array_add(recipients, json_object_new_string(shown(*name).s));
	json_object_object_add(object, "booking",
			       describe_booking(delivery->daemon, delivery->booking, NULL, NULL));
	line = g_strconcat(json_object_to_json_string_ext(object, JSON_COMPACT), "\n", NULL);
	json_object_put(object);
	return line;
}

bool notice_post(struct delivery *delivery, struct text *why)
{
	g_autofree char *program = g_strdup(delivery->daemon->config.notice_program);
	g_autofree char *line = program[0] ? json_of(delivery) : NULL;

	return !line || notice_run(delivery->daemon, (char *[]){ program, NULL }, line, why);
}
