// SPDX-License-Identifier: GPL-3.0-or-later
#include "google.h"

#include <string.h>

#include "faults.h"
#include "gce/http.h"
#include "process.h"
#include "promises.h"
#include "slurm.h"

#define OWN_TOKEN "someone-else"
#define WAIT_LONGEST_MS MINUTES(2)

struct ledger ledger;

static struct emulator *emulator;

void google_begin(void)
{
	emulator = emulator_create(
		&(struct emulator_config){ .token = OWN_TOKEN, .seed = (uint32_t)random_id() });
	ledger.purchase_count = ledger.vm_count = 0;
}

void google_end(void)
{
	emulator_destroy(emulator);
}

static void read_ledger(bool by_daemon)
{
	if (!ledger_read(&ledger, emulator))
		return;
	stir();
	slurm_see_vms();
	promises_see_ledger(by_daemon);
}

int64_t google_next_ms(void)
{
	return emulator_next_event_ms(emulator);
}

void google_advance(void)
{
	emulator_advance(emulator, world.now_ms);
	read_ledger(false);
}

void google_fault(const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	g_autofree char *line = g_strdup_vprintf(format, arguments);
	va_end(arguments);

	g_autofree char *complaint = emulator_fault(emulator, world.now_ms, line);

	if (complaint)
		g_error("%s: %s", line, complaint);
	trace("google: %s", line);
	read_ledger(false);
}

bool google_call(const char *method, const char *path, const char *body)
{
	g_autofree char *target = g_strconcat("/compute/v1/projects/" PROJECT "/", path, NULL);
	g_autofree char *json = body ? g_strdelimit(g_strdup(body), "'", '"') : NULL;
	struct emulator_response response =
		emulator_handle(emulator, world.now_ms,
				&(struct emulator_request){ method, target, json,
							    "Bearer " OWN_TOKEN, NULL, NULL });

	trace("someone: %s %s: %d", method, path, response.status);
	g_free(response.body);
	read_ledger(false);
	return response.status == 200;
}

static const char *header(const struct http_request *request, const char *name)
{
	for (const char *const *line = request->headers; line && *line; line++)
		if (has_prefix(*line, name))
			return *line + strlen(name) + strlen(": ");
	return NULL;
}

static void hold_back(const struct emulator_request *request, int64_t until_ms)
{
	while (process_is_up() && world.now_ms < until_ms &&
	       emulator_would_block(emulator, world.now_ms, request))
		task_block(MIN(google_next_ms(), until_ms));
}

static enum http_outcome deliver(struct emulator_response response, int64_t timeout_ms,
				 struct http_reply *reply, struct text *why)
{
	int64_t date = world.now_ms / 1000;

	task_block(response.delivery == EMULATOR_HANG
			   ? timeout_ms
			   : MIN(world.now_ms + latency_ms(), timeout_ms));
	if (response.delivery != EMULATOR_DELIVER || world.now_ms >= timeout_ms ||
	    !process_is_up()) {
		g_free(response.body);
		fail(why, "no whole reply came");
		return HTTP_LOST;
	}
	*reply = (struct http_reply){ response.status, response.body, strlen(response.body), date };
	return HTTP_ANSWERED;
}

enum http_outcome http_send(const struct http_request *request, struct http_reply *reply,
			    struct text *why)
{
	const struct emulator_request sent = {
		.method = request->method,
		.target = strchr(strstr(request->url, "://") + strlen("://"), '/'),
		.body = request->body,
		.authorization = header(request, "Authorization"),
		.metadata_flavor = header(request, "Metadata-Flavor"),
	};
	int64_t timeout_ms = world.now_ms + SECONDS(request->timeout_s);

	if (process_reaches(POINT_BEFORE_HTTP)) {
		count_call();
		promises_see_call(&sent);
		task_block(world.now_ms + 1 + roll(4));
		hold_back(&sent, MIN(world.now_ms + WAIT_LONGEST_MS, timeout_ms));
	}
	if (!process_is_up() || !faults_let_http(&sent)) {
		fail(why, "cannot connect");
		return HTTP_UNSENT;
	}

	struct emulator_response response = emulator_handle(emulator, world.now_ms, &sent);

	trace("http: %s %.*s: %d%s", sent.method, (int)strcspn(sent.target, "?"), sent.target,
	      response.status, response.delivery == EMULATOR_DELIVER ? "" : ", lost");
	read_ledger(true);
	process_reaches(POINT_AFTER_HTTP);
	return deliver(response, timeout_ms, reply, why);
}
