/* SPDX-License-Identifier: GPL-3.0-or-later */
/* gce-emulator: a stand-in for Compute Engine on 127.0.0.1. See doc/emulator.md. */
#include "guests.h"
#include "server.h"

#include <err.h>
#include <glib.h>
#include <signal.h>
#include <stdlib.h>

struct options {
	int port, tls_port, latency_ms, seed;
	char *project, *token, *vm_program, *record, *tls_cert, *tls_key;
};

struct program {
	struct emulator *emu;
	struct guests *guests;
};

static void parse_options(struct options *options, int argc, char **argv)
{
	const GOptionEntry entries[] = {
		{ "port", 0, 0, G_OPTION_ARG_INT, &options->port, "Serve HTTP here; 0 picks a port",
		  "PORT" },
		{ "project", 0, 0, G_OPTION_ARG_STRING, &options->project,
		  "The project's ID (demo-project)", "ID" },
		{ "token", 0, 0, G_OPTION_ARG_STRING, &options->token,
		  "A bearer token that never expires", "TOKEN" },
		{ "vm-program", 0, 0, G_OPTION_ARG_FILENAME, &options->vm_program,
		  "Run \"PATH NAME\" for as long as a VM runs", "PATH" },
		{ "latency", 0, 0, G_OPTION_ARG_INT, &options->latency_ms, "Delay each response",
		  "MS" },
		{ "record", 0, 0, G_OPTION_ARG_FILENAME, &options->record,
		  "Append a JSON line for each exchange", "FILE" },
		{ "seed", 0, 0, G_OPTION_ARG_INT, &options->seed, "Seed the IDs (0)", "N" },
		{ "tls-port", 0, 0, G_OPTION_ARG_INT, &options->tls_port, "Serve HTTPS here too",
		  "PORT" },
		{ "tls-cert", 0, 0, G_OPTION_ARG_FILENAME, &options->tls_cert,
		  "Its certificate chain, in PEM", "FILE" },
		{ "tls-key", 0, 0, G_OPTION_ARG_FILENAME, &options->tls_key, "Its key, in PEM",
		  "FILE" },
		{ 0 },
	};
	g_autoptr(GOptionContext) context = g_option_context_new("- play Compute Engine");
	g_autoptr(GError) error = NULL;

	g_option_context_add_main_entries(context, entries, NULL);
	if (!g_option_context_parse(context, &argc, &argv, &error))
		errx(2, "%s", error->message);
	if (argc > 1)
		errx(2, "unexpected argument: %s", argv[1]);
	if (options->port < 0 || options->port > G_MAXUINT16 || options->tls_port > G_MAXUINT16)
		errx(2, "--port is needed, and ports lie between 0 and 65535");
	if (options->latency_ms < 0)
		errx(2, "--latency cannot be negative");
	if ((options->tls_port >= 0) != !!options->tls_cert ||
	    !options->tls_cert != !options->tls_key)
		errx(2, "--tls-port, --tls-cert and --tls-key go together");
}

static SSL_CTX *load_tls(const struct options *options)
{
	SSL_CTX *tls = SSL_CTX_new(TLS_server_method());

	if (!tls || SSL_CTX_use_certificate_chain_file(tls, options->tls_cert) != 1 ||
	    SSL_CTX_use_PrivateKey_file(tls, options->tls_key, SSL_FILETYPE_PEM) != 1)
		errx(1, "%s and %s are not a certificate and its key", options->tls_cert,
		     options->tls_key);
	return tls;
}

static void listen_on(struct server *server, int port, SSL_CTX *tls)
{
	int bound = server_listen(server, port, tls);

	if (bound < 0)
		err(1, "cannot listen on port %d", port);
	printf("listening on %s://127.0.0.1:%d\n", tls ? "https" : "http", bound);
}

static void on_tick(evutil_socket_t fd G_GNUC_UNUSED, short what G_GNUC_UNUSED, void *context)
{
	struct program *program = context;

	emulator_advance(program->emu, wall_clock_ms());
	guests_reap(program->guests);
}

static void on_signal(evutil_socket_t fd G_GNUC_UNUSED, short what G_GNUC_UNUSED, void *base)
{
	event_base_loopbreak(base);
}

static void run(struct event_base *base, struct program *program)
{
	struct event *events[] = {
		event_new(base, -1, EV_PERSIST, on_tick, program),
		evsignal_new(base, SIGTERM, on_signal, base),
		evsignal_new(base, SIGINT, on_signal, base),
	};

	signal(SIGPIPE, SIG_IGN);
	for (size_t i = 0; i < G_N_ELEMENTS(events); i++)
		event_add(events[i], i ? NULL : &server_tick);
	/* Whoever waits for the ports may signal us as soon as they are out. */
	fflush(stdout);
	event_base_dispatch(base);
	for (size_t i = 0; i < G_N_ELEMENTS(events); i++)
		event_free(events[i]);
}

int main(int argc, char **argv)
{
	static struct options options = { .port = -1, .tls_port = -1 };
	struct program program;

	parse_options(&options, argc, argv);

	FILE *record = options.record ? fopen(options.record, "ae") : NULL;
	if (options.record && !record)
		err(1, "%s", options.record);

	SSL_CTX *tls = options.tls_cert ? load_tls(&options) : NULL;
	struct event_base *base = event_base_new();
	program.guests = guests_create(options.vm_program);
	program.emu = emulator_create(&(struct emulator_config){
		options.project, options.token, options.seed, guests_set, program.guests });

	struct server *server = server_create(base, program.emu, options.latency_ms, record);
	listen_on(server, options.port, NULL);
	if (tls)
		listen_on(server, options.tls_port, tls);
	run(base, &program);

	server_destroy(server);
	emulator_destroy(program.emu);
	guests_destroy(program.guests);
	event_base_free(base);
	SSL_CTX_free(tls);
	if (record)
		fclose(record);
	return EXIT_SUCCESS;
}
