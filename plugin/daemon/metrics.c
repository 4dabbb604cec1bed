// SPDX-License-Identifier: GPL-3.0-or-later
/* /metrics for Prometheus. The loop takes a scrape, a task measures, and the loop replies. */
#include <errno.h>
#include <event2/buffer.h>
#include <event2/http.h>

#include "daemon/commands/spending.h"
#include "daemon/server.h"

#define PREFIX "slurm_calendar_"
#define SCRAPES_MOST 4
#define SCRAPE_TIMEOUT_S 10
#define HEADERS_MOST 8192 /* bytes */

struct exporter {
	struct daemon *daemon;
	struct event_base *base;
	time_t started;
	int scrapes; /* under way; the loop's */
};

enum node_count {
	NODES_PAID,
	NODES_SERVING,
	NODES_IDLE,
	NODE_COUNTS
};

struct scrape {
	struct exporter *exporter;
	struct evhttp_request *request;
	struct evbuffer *page;
	const char *family; /* the metric being written */

	time_t now, month, next_month;
	int states[BOOKING_STATES];
	struct spending this_month, outstanding;
	int nodes[COUNT_OF(((struct config *)NULL)->partitions)][NODE_COUNTS];
};

/* Measuring, in a task */

static void count_nodes(struct scrape *scrape, const struct booking *booking)
{
	struct daemon *daemon = scrape->exporter->daemon;
	const struct partition *partition = config_partition(&daemon->config, booking->partition);
	const struct tracker *tracker = tracker_find(daemon, booking->id);
	int *nodes;

	if (!partition || !tracker || !booking_is_live(booking) || !booking->sent ||
	    scrape->now < booking->start || scrape->now >= booking->end)
		return;
	nodes = scrape->nodes[partition - daemon->config.partitions];
	/* Where projects share a reservation, the others may be using what we do not. */
	nodes[NODES_PAID] += booking->share[0] || booking->is_borrowed ? tracker->census.wanted
								       : (int)booking->nodes;
	nodes[NODES_SERVING] += tracker->census.serving;
	nodes[NODES_IDLE] += MAX(tracker->census.serving - tracker->census.busy, 0);
}

static void count_booking(const struct booking *booking, void *argument)
{
	struct scrape *scrape = argument;

	scrape->states[booking->state]++;
	spending_add(&scrape->this_month, booking, scrape->month, scrape->next_month, scrape->now);
	spending_add(&scrape->outstanding, booking, scrape->now, booking->end, scrape->now);
	count_nodes(scrape, booking);
}

static void family(struct scrape *scrape, const char *name, const char *help)
{
	scrape->family = name;
	evbuffer_add_printf(scrape->page, "# HELP " PREFIX "%s %s\n# TYPE " PREFIX "%s %s\n", name,
			    help, name, g_str_has_suffix(name, "_total") ? "counter" : "gauge");
}

static void sample(struct scrape *scrape, const char *label, const char *text, double value)
{
	evbuffer_add_printf(scrape->page, PREFIX "%s", scrape->family);
	if (label) {
		struct word safe = shown(text);

		evbuffer_add_printf(scrape->page, "{%s=\"%s\"}", label,
				    g_strdelimit(safe.s, "\"\\", '_'));
	}
	evbuffer_add_printf(scrape->page, " %.15g\n", value);
}

static void scalar(struct scrape *scrape, const char *name, const char *help, double value)
{
	family(scrape, name, help);
	sample(scrape, NULL, NULL, value);
}

static void money(struct scrape *scrape, const char *name, const char *help, money_t amount)
{
	family(scrape, name, help);
	sample(scrape, "currency", scrape->exporter->daemon->config.currency,
	       (double)amount / MONEY_UNIT);
}

static void write_bookings(struct scrape *scrape)
{
	static const char *const node_families[NODE_COUNTS][2] = {
		{ "paid_nodes", "Nodes of bookings whose window is open." },
		{ "serving_nodes", "Paid nodes that are open to jobs." },
		{ "idle_paid_nodes", "Serving nodes that run no job." },
	};
	const struct config *config = &scrape->exporter->daemon->config;

	family(scrape, "bookings", "Bookings whose window is in this month or later, by state.");
	for (int state = 0; state < BOOKING_STATES; state++)
		sample(scrape, "state", booking_state_name(state), scrape->states[state]);
	for (int count = 0; count < NODE_COUNTS; count++) {
		family(scrape, node_families[count][0], node_families[count][1]);
		for (int i = 0; i < config->partition_count; i++)
			sample(scrape, "partition", config->partitions[i].name,
			       scrape->nodes[i][count]);
	}
	money(scrape, "committed_money", "Cost still to come that can no longer be cancelled.",
	      scrape->outstanding.committed);
	money(scrape, "cancellable_money", "Cost still to come that can be cancelled.",
	      scrape->outstanding.cancellable);
	money(scrape, "month_money", "Cost of all the hours booked in this month.",
	      spending_total(&scrape->this_month));
	if (config->monthly_budget != NO_CAP)
		money(scrape, "month_budget_money", "MonthlyBudget.", config->monthly_budget);
}

static double notice_age(struct scrape *scrape, enum notice_channel channel)
{
	struct notice oldest;

	if (!store_next_notice(scrape->exporter->daemon->store, channel, 0, &oldest))
		return 0;
	return (double)(scrape->now - oldest.time);
}

static void write_health(struct scrape *scrape)
{
	struct daemon *daemon = scrape->exporter->daemon;
	const struct gce_counters *gce = gce_counters(daemon->gce);
	time_t reconciled = daemon->reconciled_ms / 1000 ?: scrape->exporter->started;

	scalar(scrape, "ready", "Whether Slurm has been read since the start.", daemon->is_ready);
	scalar(scrape, "buying_enabled", "Whether buying is switched on.",
	       !store_value(daemon->store, VALUE_BUYING_OFF));
	scalar(scrape, "reconcile_age_seconds",
	       "Time since the last whole listing from Google, or since the start.",
	       (double)(scrape->now - reconciled));
	scalar(scrape, "api_calls_total", "Calls to Google.", (double)gce->calls);
	scalar(scrape, "api_errors_total", "Calls to Google that failed.", (double)gce->errors);
	scalar(scrape, "clock_skew_seconds", "This host's clock less Google's.",
	       (double)gce->clock_skew);
	family(scrape, "notice_age_seconds", "Age of the oldest notice that has not gone out.");
	sample(scrape, "channel", "mail", notice_age(scrape, NOTICE_BY_MAIL));
	sample(scrape, "channel", "program", notice_age(scrape, NOTICE_BY_PROGRAM));
}

static void reply(evutil_socket_t fd, short what, void *argument);

static void measure(void *argument)
{
	struct scrape *scrape = argument;
	struct daemon *daemon = scrape->exporter->daemon;
	struct text why = { 0 };

	scrape->now = clock_now();
	scrape->month = budget_month(&daemon->config, scrape->now, 0);
	scrape->next_month = budget_month(&daemon->config, scrape->now, 1);
	if (store_each(daemon->store, &(struct store_filter){ .from = scrape->month },
		       count_booking, scrape, &why)) {
		write_bookings(scrape);
		write_health(scrape);
	} else {
		log_line(LOG_ERR, "no metrics: %s", why.s);
	}
	event_base_once(scrape->exporter->base, -1, EV_TIMEOUT, reply, scrape, NULL);
}

/* Serving, on the loop */

/* libevent keeps a request until its reply, even if the client has gone. */
static void reply(evutil_socket_t fd G_GNUC_UNUSED, short what G_GNUC_UNUSED, void *argument)
{
	g_autofree struct scrape *scrape = argument;

	if (evbuffer_get_length(scrape->page) > 0)
		evhttp_send_reply(scrape->request, HTTP_OK, "OK", scrape->page);
	else
		evhttp_send_reply(scrape->request, HTTP_INTERNAL, "Cannot read the store", NULL);
	evbuffer_free(scrape->page);
	scrape->exporter->scrapes--;
}

static void on_scrape(struct evhttp_request *request, void *argument)
{
	struct exporter *exporter = argument;
	struct scrape *scrape;

	if (exporter->scrapes == SCRAPES_MOST) {
		evhttp_send_error(request, HTTP_SERVUNAVAIL, NULL);
		return;
	}
	exporter->scrapes++;
	scrape = g_new0(struct scrape, 1);
	scrape->exporter = exporter;
	scrape->request = request;
	scrape->page = evbuffer_new();
	task_start(measure, scrape);
}

static bool bind_address(struct evhttp *http, const char *address, struct text *why)
{
	struct word host = word("%s", address);
	char *colon = strrchr(host.s, ':');
	int64_t port;

	if (!colon || !number_parse(colon + 1, 1, UINT16_MAX, &port))
		return fail(why, "MetricsAddress is HOST:PORT, not '%s'", address);
	*colon = '\0';
	g_strstrip(g_strdelimit(host.s, "[]", ' '));
	errno = EADDRNOTAVAIL;
	return evhttp_bind_socket(http, host.s[0] ? host.s : NULL, port) == 0 ||
	       fail(why, "cannot serve metrics on %s: %s; set another MetricsAddress", address,
		    g_strerror(errno));
}

bool metrics_start(struct daemon *daemon, struct event_base *base, struct text *why)
{
	static struct exporter exporter;
	static struct evhttp *http;

	if (!daemon->config.metrics_address[0])
		return true;
	exporter = (struct exporter){ .daemon = daemon, .base = base, .started = clock_now() };
	http = evhttp_new(base);
	evhttp_set_allowed_methods(http, EVHTTP_REQ_GET);
	evhttp_set_max_headers_size(http, HEADERS_MOST);
	evhttp_set_max_body_size(http, 0);
	evhttp_set_timeout(http, SCRAPE_TIMEOUT_S);
	evhttp_set_default_content_type(http, "text/plain; version=0.0.4; charset=utf-8");
	evhttp_set_cb(http, "/metrics", on_scrape, &exporter);
	return bind_address(http, daemon->config.metrics_address, why);
}
