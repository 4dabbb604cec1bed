// SPDX-License-Identifier: GPL-3.0-or-later
/*
 * Delivers the store's queue of notices, by mail and to NoticeProgram, each in a task of its own.
 *
 * A notice is marked once its program has succeeded, so a crash in between repeats it and never
 * loses it. One that fails holds up no other, and is tried ever more rarely for about a day.
 */
#include "daemon/notices.h"

#include "daemon/commands.h"

#define FIRST_PAUSE_MS (MINUTE * 1000)
#define LONGEST_PAUSE_MS (HOUR * 1000)
#define TRIES_MOST 30

struct courier {
	struct daemon *daemon;
	enum notice_channel channel;
	const char *name;
	bool (*deliver)(struct delivery *delivery, struct text *why);

	int64_t serial; /* of the last notice taken from the queue */
	GQueue retries; /* of struct delivery */
};

static void delivery_free(void *argument)
{
	struct delivery *delivery = argument;

	g_hash_table_unref(delivery->reached);
	g_free(delivery);
}

static bool deliver(const struct courier *courier, struct delivery *delivery, struct text *why)
{
	const struct store_filter filter = { .id = delivery->notice.booking };
	bool ok;

	delivery->booking = store_find(courier->daemon->store, &filter, why);
	ok = delivery->booking && courier->deliver(delivery, why);
	g_clear_pointer(&delivery->booking, booking_free);
	return ok;
}

/* Takes the delivery over: it is finished, or joins the retries. */
static void attempt(struct courier *courier, struct delivery *delivery)
{
	const struct notice *notice = &delivery->notice;
	struct text why = { 0 };
	bool ok = deliver(courier, delivery, &why);
	bool gives_up = !ok && ++delivery->failures == TRIES_MOST;

	if (!ok && (gives_up || delivery->failures == 1))
		log_line(LOG_WARNING,
			 "notice %" G_GINT64_FORMAT " (%s) did not go out by %s, and %s: %s",
			 notice->serial, notice->kind, courier->name,
			 gives_up ? "is given up" : "will be tried again", why.s);
	if (!ok && !gives_up) {
		delivery->pause_ms =
			CLAMP(2 * delivery->pause_ms, FIRST_PAUSE_MS, LONGEST_PAUSE_MS);
		delivery->due_ms = clock_ms() + delivery->pause_ms;
		g_queue_push_tail(&courier->retries, delivery);
		return;
	}
	if (!store_notice_delivered(courier->daemon->store, courier->channel, notice->serial, &why))
		log_line(LOG_ERR, "notice %" G_GINT64_FORMAT " may be repeated after a restart: %s",
			 notice->serial, why.s);
	delivery_free(delivery);
}

/* NULL if nothing is due, and then the time to look again may be brought forward. */
static struct delivery *next_delivery(struct courier *courier, int64_t *wake_ms)
{
	struct delivery *delivery;
	struct notice notice;

	for (GList *link = courier->retries.head; link; link = link->next) {
		delivery = link->data;
		if (delivery->due_ms <= clock_ms()) {
			g_queue_delete_link(&courier->retries, link);
			return delivery;
		}
		*wake_ms = MIN(*wake_ms, delivery->due_ms);
	}
	if (!store_next_notice(courier->daemon->store, courier->channel, courier->serial, &notice))
		return NULL;
	courier->serial = notice.serial;
	delivery = g_new0(struct delivery, 1);
	delivery->daemon = courier->daemon;
	delivery->notice = notice;
	delivery->reached = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	return delivery;
}

static void run_courier(void *argument)
{
	g_autofree struct courier *courier = argument;

	while (!courier->daemon->is_stopping) {
		int64_t wake_ms = clock_ms() + FIRST_PAUSE_MS;
		/* The cluster's name and MailProg come from slurmctld. */
		struct delivery *delivery =
			courier->daemon->is_ready ? next_delivery(courier, &wake_ms) : NULL;

		if (delivery)
			attempt(courier, delivery);
		else
			task_wait(wake_ms);
	}
	while (courier->retries.head)
		delivery_free(g_queue_pop_head(&courier->retries));
}

void notices_start(struct daemon *daemon)
{
	const struct courier couriers[] = {
		{ daemon, NOTICE_BY_MAIL, "MailProg", .deliver = notice_mail },
		{ daemon, NOTICE_BY_PROGRAM, "NoticeProgram", .deliver = notice_post },
	};

	FOR_EACH(model, couriers, COUNT_OF(couriers)) {
		struct courier *courier = g_new(struct courier, 1);

		*courier = *model;
		task_start(run_courier, courier);
	}
}
