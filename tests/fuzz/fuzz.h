// SPDX-License-Identifier: GPL-3.0-or-later
/* The fuzz targets, and the world that stands still around them. Nothing here opens a port. */
#pragma once

#include "../unit/test_core.h"

/* The input may be changed, and has a NUL after its last byte. */
typedef void target_fn(char *input, size_t size);

target_fn fuzz_amount, fuzz_time, fuzz_config, fuzz_comment, fuzz_description, fuzz_submit;
target_fn fuzz_request, fuzz_reply, fuzz_keyfile, fuzz_google;

extern const struct target {
	const char *name; /* of its file in seeds/ too */
	target_fn *run;
} targets[];
extern const size_t target_count;

void target_run(const struct target *target, const void *bytes, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);

/* A message must say something, and hold nothing that a terminal would obey. */
void assert_message(const struct text *message);

/* Starts over for each input. */
extern struct world {
	int64_t now_ms;
	char *replies;	   /* what Google will say, as lines of "STATUS BODY" */
	bool holds_tasks;  /* otherwise a new task runs to its end at once */
	bool *is_stopping; /* set after an hour's waiting, since the daemon's own tasks never run */
} world;

const struct config *world_config(void);
