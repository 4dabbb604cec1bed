/* SPDX-License-Identifier: GPL-3.0-or-later */
/* Which handler serves which path. */
#pragma once

#include "call.h"

struct route {
	const char *pattern; /* an HTTP method, and the path below the project with * for a name */
	const char *method;  /* as the discovery document names it */
	enum kind kind;
	handler_fn *handler;
	const char *permissions; /* apart by spaces; NULL if it is named after the method */
};

/* Segments are those after the project's. */
const struct route *route_find(bool tpu_api, const char *http_method, char **segments);
