/* SPDX-License-Identifier: GPL-3.0-or-later */
/* The model behind HTTP, on the wall clock. */
#pragma once

#include "emulator.h"

#include <event2/event.h>
#include <openssl/ssl.h>
#include <stdio.h>

struct server;

/* Borrows all it is given. The record may be NULL. */
struct server *server_create(struct event_base *base, struct emulator *emu, int latency_ms,
			     FILE *record_file);
void server_destroy(struct server *server);

/* Listens on 127.0.0.1, with TLS if there is a context. Returns the port, or -1 with errno. */
int server_listen(struct server *server, int port, SSL_CTX *tls);

/* How often to look at a clock that may jump. */
extern const struct timeval server_tick;
int64_t wall_clock_ms(void);
