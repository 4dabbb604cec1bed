// SPDX-License-Identifier: GPL-3.0-or-later
/* In place of tasks, the clock, HTTP and Slurm, which knows its users and is otherwise down. */
#include "daemon/doctor.h"
#include "gce/http.h"
#include "gce/jpath.h"

#include "fuzz.h"

#pragma GCC diagnostic ignored "-Wunused-parameter"
/* NOLINTBEGIN(misc-unused-parameters) */

struct world world;

const struct config *world_config(void)
{
	static struct config config;
	struct text why;

	if (!config.partition_count) {
		g_autofree char *text =
			g_strdup_printf("StateDir=%s\nMaxBookingCost=100k\nMonthlyBudget=9M\n%s",
					scratch_folder(), site);

		g_assert_true(config_from(text, strlen(text), &config, &why));
		g_unsetenv("GOOGLE_APPLICATION_CREDENTIALS");
	}
	return &config;
}

void task_start(void (*run)(void *argument), void *argument)
{
	if (!world.holds_tasks)
		run(argument);
}

void task_wait(int64_t until_ms)
{
	world.now_ms = CLAMP(until_ms, world.now_ms + 1, world.now_ms + HOUR * 1000);
	if (world.is_stopping && clock_now() > NOW + HOUR)
		*world.is_stopping = true;
}

void task_sleep(int64_t length_ms)
{
	world.now_ms += length_ms;
}

int64_t clock_ms(void)
{
	return world.now_ms;
}

enum http_outcome http_send(const struct http_request *request, struct http_reply *reply,
			    struct text *why)
{
	const char *line = request->to_metadata && !has_prefix(world.replies, "token ")
				   ? "200 {\"access_token\":\"secret\",\"expires_in\":3600}"
				   : strsep(&world.replies, "\n");
	char *body;

	/* Whatever a reply held, it must not steer the next request. */
	g_assert_true(request->to_metadata || has_prefix(request->url, world_config()->endpoint) ||
		      has_prefix(request->url, world_config()->tpu_endpoint));
	for (const char *c = request->url; *c; c++)
		g_assert_true(g_ascii_isgraph(*c) && *c != '#');
	for (const char *const *header = request->headers; *header; header++)
		g_assert_null(strpbrk(*header, "\r\n"));
	if (!line) {
		(fail)(why, "no answer");
		return HTTP_LOST;
	}
	line += has_prefix(line, "token ") ? strlen("token ") : 0;
	*reply = (struct http_reply){ .status = (int)(strtoul(line, &body, 10) % 1000) };
	reply->body = g_strdup(body);
	reply->size = strlen(body);
	return HTTP_ANSWERED;
}

enum cluster_result cluster_user_name(uid_t uid, struct word *name)
{
	*name = word("%u", uid);
	return CLUSTER_OK;
}

enum cluster_result cluster_user_id(const char *name, uid_t *uid)
{
	int64_t number;

	if (!number_parse(name, 0, INT32_MAX, &number))
		return CLUSTER_REFUSED;
	*uid = number;
	return CLUSTER_OK;
}

#define GIVES(result, type, name, ...) \
	type name(__VA_ARGS__) \
	{ \
		return result; \
	}
#define IS_DOWN(name, ...) \
	GIVES(((fail)(why, "Slurm is down"), CLUSTER_UNREACHABLE), enum cluster_result, name, \
	      __VA_ARGS__, struct text *why)

GIVES(, void, task_release_turn, void)
GIVES(, void, task_take_turn, void)
GIVES(, void, task_notify, void)
GIVES(0xdead, uint64_t, random_id, void)
GIVES(, void, log_line, int priority, const char *format, ...)
GIVES(, void, cluster_node_free, struct cluster_node *node)
GIVES(, void, cluster_reservation_free, struct cluster_reservation *reservation)
GIVES(NULL, char **, cluster_expand, const char *list)
GIVES(NULL, char *, cluster_compress, char *const *names, int count)
GIVES(false, bool, cluster_user_is_listed, uid_t uid, const char *list)
GIVES(CLUSTER_OK, enum cluster_result, cluster_check_user, uid_t uid, struct word *account,
      const char *partition, int count, struct text *why)
GIVES(CLUSTER_OK, enum cluster_result, cluster_check_account, const char *account, struct text *why)
GIVES(DOCTOR_WELL, enum diagnosis, doctor_check_pool, struct daemon *daemon, const char *partition,
      const struct pool *pool, int nodes, struct text *why)
GIVES(json_tokener_parse("{\"findings\":[]}"), json_object *, doctor_report, struct daemon *daemon,
      bool cloud)
IS_DOWN(cluster_load_settings, struct cluster_settings *settings)
IS_DOWN(cluster_load_jobs, GPtrArray *jobs)
IS_DOWN(cluster_load_user_jobs, uid_t uid, GPtrArray *jobs)
IS_DOWN(cluster_load_job, uint32_t id, GPtrArray *jobs)
IS_DOWN(cluster_update_job, const struct cluster_job *job, const struct cluster_job_change *change)
IS_DOWN(cluster_cancel_job, const struct cluster_job *job)
IS_DOWN(cluster_check_job, uint32_t id, const char *partition, const char *nodes, int count)
IS_DOWN(cluster_wall_limit, const struct cluster_job *job, int64_t *minutes)
IS_DOWN(cluster_load_nodes, GHashTable *nodes)
IS_DOWN(cluster_update_nodes, char *const *names, int count,
	const struct cluster_node_change *change)
IS_DOWN(cluster_load_reservations, GHashTable *reservations)
IS_DOWN(cluster_create_reservation, const struct cluster_reservation *wanted)
IS_DOWN(cluster_update_reservation, const struct cluster_reservation *found,
	const struct cluster_reservation *wanted)
IS_DOWN(cluster_delete_reservation, const char *name)

/* NOLINTEND(misc-unused-parameters) */
