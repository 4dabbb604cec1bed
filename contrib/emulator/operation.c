/* SPDX-License-Identifier: GPL-3.0-or-later */
#include "operation.h"

#include <string.h>

static void clear(struct resource *resource)
{
	json_object_put(((struct operation *)resource)->outcome);
}

static void finish(struct emulator *emu, void *subject)
{
	struct operation *operation = subject;
	json_object *doc = operation->resource.doc;
	int64_t kept_ms = emu->switches[SWITCH_OPERATIONS_KEPT];

	operation->done = true;
	if (operation->resource.kind == KIND_OPERATION) {
		doc_set_text(doc, "status", "DONE");
		doc_set_number(doc, "progress", 100);
		doc_set(doc, "endTime", instant_pacific(emu->now_ms));
	}
	doc_merge(doc, operation->outcome);
	if (operation->on_done)
		operation->on_done(emu, operation->subject);
	schedule(emu, emu->now_ms + kept_ms, resource_delete, operation);
}

static void describe(struct call *call, struct operation *operation, const char *type,
		     const char *target_path)
{
	struct emulator *emu = call->emu;
	json_object *doc = operation->resource.doc;

	resource_describe(emu, &operation->resource);
	doc_set_text(doc, "operationType", type);
	doc_setf(doc, "targetLink", "%s/%s", emu->link, target_path);
	doc_set_text(doc, "status", "RUNNING");
	doc_set_text(doc, "user", DEFAULT_ACCOUNT);
	doc_set_number(doc, "progress", 0);
	doc_set(doc, "startTime", instant_pacific(emu->now_ms));
}

static void describe_for_tpu_api(struct call *call, struct operation *operation, const char *type,
				 const char *target_path)
{
	json_object *doc = operation->resource.doc;

	doc_setf(doc, "name", "projects/%s/%s", call->emu->project, operation->resource.path);
	doc_set_text(doc, "metadata.@type",
		     "type.googleapis.com/google.cloud.common.OperationMetadata");
	doc_setf(doc, "metadata.target", "projects/%s/%s", call->emu->project, target_path);
	doc_set_text(doc, "metadata.verb", type);
	doc_set_bool(doc, "done", false);
	doc_set_bool(operation->outcome, "done", true);
}

struct operation *operation_start(struct call *call, const char *type, const char *target_path)
{
	struct emulator *emu = call->emu;
	g_autofree char *name =
		g_strdup_printf("operation-%" PRId64 "-%016" PRIx64, emu->now_ms, invent_id(emu));
	enum kind kind = call->tpu_api ? KIND_TPU_OPERATION : KIND_OPERATION;
	struct operation *operation =
		resource_new(emu, sizeof(*operation), kind, call->scope, name);

	operation->resource.clear = clear;
	operation->outcome = json_object_new_object();
	(call->tpu_api ? describe_for_tpu_api : describe)(call, operation, type, target_path);
	resource_publish(emu, &operation->resource);
	schedule(emu, emu->now_ms + STEP_MS + emu->faults.slow_operations_ms, finish, operation);
	return operation;
}

/* A requestId holds for one method of one resource or collection. */
static char *request_key(const struct call *call, const char *id)
{
	return g_strjoin(" ", call->request->method, call->scope, kinds[call->kind].collection, id,
			 call->name, NULL);
}

void operation_answer(struct call *call, struct operation *operation)
{
	const char *id = call_parameter(call, "requestId");

	call->reply = json_object_get(operation->resource.doc);
	if (!id)
		return;
	if (!call->tpu_api)
		doc_set_text(call->reply, "clientOperationId", id);
	g_hash_table_insert(call->emu->request_ids, request_key(call, id), operation);
}

struct operation *operation_reply(struct call *call, const char *type, struct resource *target,
				  action_fn *on_done)
{
	struct operation *operation = operation_start(call, type, target->path);

	operation->on_done = on_done;
	operation->subject = target;
	doc_set_text(operation->resource.doc, "targetId", doc_text(target->doc, "id"));
	operation_answer(call, operation);
	return operation;
}

void operation_fail(struct call *call, struct operation *operation)
{
	refusal_to_operation(call, operation->outcome);
	g_clear_pointer(&call->message, g_free);
}

void operation_reply_failure(struct call *call, const char *type, const char *name)
{
	g_autofree char *path =
		g_strjoin("/", call->scope, kinds[call->kind].collection, name, NULL);
	struct operation *operation = operation_start(call, type, path);

	operation_fail(call, operation);
	operation_answer(call, operation);
}

static bool is_remembered(const struct emulator *emu, const struct operation *operation)
{
	switch ((enum request_id_memory)emu->switches[SWITCH_REQUEST_ID]) {
	case REQUEST_ID_REMEMBERED:
		return true;
	case REQUEST_ID_FORGOTTEN:
		return false;
	case REQUEST_ID_UNLESS_FAILED:
		break;
	}
	return !doc_get(operation->outcome, "error");
}

bool operation_replay(struct call *call)
{
	const char *id = call_parameter(call, "requestId");

	if (!id || !kinds[call->kind].collection || !strcmp(call->request->method, "GET"))
		return false;
	if (!g_uuid_string_is_valid(id) || !id[strspn(id, "0-")])
		return !refuse_field(call, "requestId", "Must be a UUID other than the zero one.");

	g_autofree char *key = request_key(call, id);
	const struct operation *first = g_hash_table_lookup(call->emu->request_ids, key);
	if (!first || first->resource.deleted || !is_remembered(call->emu, first))
		return false;
	call->reply = json_object_get(first->resource.doc);
	return true;
}
