// SPDX-License-Identifier: GPL-3.0-or-later
#include "test_gce_fake.h"

#include <string.h>

struct fake fake;

struct exchange {
	char *pattern, *body;
	int status;
};

struct task {
	void (*run)(void *argument);
	void *argument;
};

static GQueue script = G_QUEUE_INIT;
static GPtrArray *threads;
static GMutex turn;
static GCond news;

static void *run_task(void *argument)
{
	g_autofree struct task *task = argument;

	task_take_turn();
	task->run(task->argument);
	fake.tasks--;
	task_release_turn();
	return NULL;
}

void task_start(void (*run)(void *argument), void *argument)
{
	struct task *task = g_new(struct task, 1);

	*task = (struct task){ run, argument };
	fake.tasks++;
	g_ptr_array_add(threads, g_thread_new(NULL, run_task, task));
}

void task_release_turn(void)
{
	g_mutex_unlock(&turn);
}

void task_take_turn(void)
{
	g_mutex_lock(&turn);
}

void task_wait(int64_t until_ms G_GNUC_UNUSED)
{
	g_cond_wait_until(&news, &turn, g_get_monotonic_time() + G_TIME_SPAN_MILLISECOND);
}

void task_notify(void)
{
	g_cond_broadcast(&news);
}

void task_sleep(int64_t length_ms)
{
	fake.now_ms += length_ms;
}

int64_t clock_ms(void)
{
	return fake.now_ms;
}

uint64_t random_id(void)
{
	return 0xdead;
}

static char *requoted(const char *json)
{
	return g_strdelimit(g_strdup(json), "'", '"');
}

void answer(const char *pattern, int status, const char *json)
{
	struct exchange *exchange = g_new(struct exchange, 1);

	*exchange = (struct exchange){ g_strdup(pattern), requoted(json), status };
	g_queue_push_tail(&script, exchange);
}

static void keep(char **place, char *string)
{
	g_free(*place);
	*place = string;
}

static int differs(const void *exchange, const void *line)
{
	return !g_pattern_match_simple(((const struct exchange *)exchange)->pattern, line);
}

static struct http_reply follow_script(const struct http_request *request)
{
	g_autofree char *line = g_strconcat(request->method, " ", request->url, NULL);
	GList *next = fake.is_unordered ? g_queue_find_custom(&script, line, differs) : script.head;
	g_autofree struct exchange *exchange = next ? next->data : NULL;

	if (!exchange || differs(exchange, line)) {
		fail_msg("got %s; expected %s", line, exchange ? exchange->pattern : "nothing");
		abort();
	}
	g_queue_delete_link(&script, next);
	g_free(exchange->pattern);
	keep(&fake.url, g_strdup(request->url));
	keep(&fake.headers, g_strjoinv("\n", (char **)request->headers));
	fake.body = g_strdup(request->body);
	g_ptr_array_add(fake.bodies, fake.body);
	return (struct http_reply){ .status = exchange->status,
				    .body = exchange->body,
				    .date = NOW };
}

static struct http_reply give_token(void)
{
	if (fake.metadata_is_down)
		return (struct http_reply){ .status = UNSENT };
	return (struct http_reply){
		.status = 200,
		.body = g_strdup_printf("{\"access_token\":\"secret-%d\",\"expires_in\":3600}",
					++fake.tokens),
	};
}

enum http_outcome http_send(const struct http_request *request, struct http_reply *reply,
			    struct text *why)
{
	fake.in_flight++;
	AWAIT(!fake.is_holding);
	fake.in_flight--;
	*reply = request->to_metadata ? give_token() : follow_script(request);
	if (reply->status > 0) {
		reply->size = strlen(reply->body);
		return HTTP_ANSWERED;
	}
	g_clear_pointer(&reply->body, g_free);
	(fail)(why, "no answer");
	return reply->status == UNSENT ? HTTP_UNSENT : HTTP_LOST;
}

void assert_json(const char *actual, const char *path, const char *expected)
{
	g_autofree char *text = requoted(expected);
	g_autoptr(json_object) document = json_tokener_parse(actual);
	g_autoptr(json_object) wanted = json_tokener_parse(text);

	if (!wanted || !json_object_equal(jpath_get(document, path), wanted))
		fail_msg("\"%s\" is %s, not %s", path, jpath_print(jpath_get(document, path)),
			 text);
}

void assert_says(const char *words)
{
	if (!strstr(fake.why.s, words))
		fail_msg("\"%s\" lacks \"%s\"", fake.why.s, words);
}

int fake_setup(void **state G_GNUC_UNUSED)
{
	memset(&fake, 0, sizeof(fake));
	COPY(fake.config.project, "demo");
	COPY(fake.config.universe, "googleapis.com");
	COPY(fake.config.endpoint, "https://compute.test/v1");
	COPY(fake.config.tpu_endpoint, "https://tpu.test/v2alpha1");
	COPY(fake.config.partitions[0].machine, "a3-ultragpu-8g");
	fake.config.partition_count = fake.config.pool_count = 1;
	fake.config.pools[0] = (struct pool){ .zone = "us-east5-b", .template = "site" };
	fake.gce = gce_create(&fake.config);
	fake.now_ms = NOW * 1000;
	fake.bodies = g_ptr_array_new_with_free_func(g_free);
	threads = g_ptr_array_new();
	g_unsetenv("GOOGLE_APPLICATION_CREDENTIALS");
	task_take_turn();
	return 0;
}

int fake_teardown(void **state G_GNUC_UNUSED)
{
	const struct exchange *unused = g_queue_peek_head(&script);

	task_release_turn();
	for (guint i = 0; i < threads->len; i++)
		g_thread_join(threads->pdata[i]);
	g_ptr_array_unref(threads);
	g_ptr_array_unref(fake.bodies);
	g_free(fake.url);
	g_free(fake.headers);
	gce_destroy(fake.gce);
	if (unused)
		print_error("never asked: %s\n", unused->pattern);
	g_queue_clear(&script);
	return unused ? -1 : 0;
}
