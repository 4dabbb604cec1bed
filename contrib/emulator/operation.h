/* SPDX-License-Identifier: GPL-3.0-or-later */
/* Operations: every change answers with one that is running, and finishes it a moment later. */
#pragma once

#include "call.h"

struct operation {
	struct resource resource;
	json_object *outcome; /* merged into the document at the end */
	bool done;
	action_fn *on_done;
	void *subject;
};

/* Starts an operation in the call's scope, apart from the reply. */
struct operation *operation_start(struct call *call, const char *type, const char *target_path);
/* Starts an operation as the call's reply. Its end calls on_done, if any, with the target. */
struct operation *operation_reply(struct call *call, const char *type, struct resource *target,
				  action_fn *on_done);
/* Makes the operation the call's reply, and the answer to repeats of its requestId. */
void operation_answer(struct call *call, struct operation *operation);
/* Takes the refusal out of the call, for the operation to end with. */
void operation_fail(struct call *call, struct operation *operation);
/* Turns the call's refusal into a reply: an operation on the named resource that will fail. */
void operation_reply_failure(struct call *call, const char *type, const char *name);

/* Whether the call's requestId settled it: by being invalid, or by having been seen before. */
bool operation_replay(struct call *call);
