// SPDX-License-Identifier: GPL-3.0-or-later
/* One HTTP exchange. It passes the turn, and the simulator replaces it at link time. */
#pragma once

#include "core/text.h"

struct http_request {
	const char *method, *url;
	const char *const *headers; /* "Name: value", ended by NULL */
	const char *body;	    /* or NULL */
	const char *ca_file;	    /* "" for the system's */
	int timeout_s;
	bool to_metadata; /* the metadata server has no TLS, and is behind no proxy */
};

enum http_outcome {
	HTTP_ANSWERED,
	HTTP_UNSENT, /* no byte of it can have reached the server */
	HTTP_LOST,   /* it may have */
};

struct http_reply {
	int status;
	char *body; /* ended by a NUL; the caller g_free()s it */
	size_t size;
	int64_t date; /* the server's clock, or 0 */
};

enum http_outcome http_send(const struct http_request *request, struct http_reply *reply,
			    struct text *why);
