// SPDX-License-Identifier: GPL-3.0-or-later
/* HTTP by libcurl. Handles are reused, and with them their connections. */
#include "gce/http.h"

#include <arpa/inet.h>
#include <curl/curl.h>
#include <glib.h>
#include <string.h>

#include "core/task.h"

#define REPLY_LIMIT_MIB 32
#define CONNECT_TIMEOUT_S 10L
#define IDLE_HANDLES_MOST 32

struct transfer {
	const struct http_request *request;
	GString *body;
	int64_t date;
	int times_sent;
	bool too_long;
	char error[CURL_ERROR_SIZE];
};

static GQueue idle_handles = G_QUEUE_INIT;

static CURL *take_handle(void)
{
	static bool started;

	if (!started)
		started = curl_global_init(CURL_GLOBAL_DEFAULT) == CURLE_OK;
	return idle_handles.length ? g_queue_pop_head(&idle_handles) : curl_easy_init();
}

static void return_handle(CURL *curl)
{
	curl_easy_reset(curl);
	g_queue_push_head(&idle_handles, curl);
	if (idle_handles.length > IDLE_HANDLES_MOST)
		curl_easy_cleanup(g_queue_pop_tail(&idle_handles));
}

/* The host and port, with any user name still before them. */
static struct word authority(const char *url)
{
	const char *scheme_end = strstr(url, "://");
	const char *start = scheme_end ? scheme_end + 3 : url;

	return word("%.*s", (int)strcspn(start, "/?#"), start);
}

static bool is_loopback(const char *url)
{
	struct word host = authority(url);
	char *port = strrchr(host.s, ':');
	struct in_addr address;

	if (port && !port[1 + strspn(port + 1, "0123456789")])
		*port = '\0';
	if (inet_pton(AF_INET, host.s, &address) == 1)
		return ntohl(address.s_addr) >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET;
	return same(host.s, "localhost") || same(host.s, "[::1]");
}

static size_t on_body(char *data, size_t size, size_t count, void *argument)
{
	struct transfer *transfer = argument;

	transfer->too_long = transfer->body->len + size * count > (size_t)REPLY_LIMIT_MIB << 20;
	if (transfer->too_long)
		return 0;
	g_string_append_len(transfer->body, data, size * count);
	return size * count;
}

/*
 * When a reused connection dies, libcurl sends the request again and reports only on the second
 * try. Its trace is the one place that shows the first.
 */
static int on_trace(CURL *curl, curl_infotype type, char *data, size_t size, void *argument)
{
	struct transfer *transfer = argument;
	struct word line;

	(void)curl;
	if (type != CURLINFO_HEADER_OUT && type != CURLINFO_HEADER_IN)
		return 0;
	line = word("%.*s", (int)size, data);
	if (type == CURLINFO_HEADER_OUT && has_prefix(line.s, transfer->request->method))
		transfer->times_sent++;
	if (type == CURLINFO_HEADER_IN && !g_ascii_strncasecmp(line.s, "Date:", 5))
		transfer->date = curl_getdate(line.s + 5, NULL);
	return 0;
}

/* libcurl's defaults verify the certificate and the host's name, and follow no redirect. */
static void prepare(CURL *curl, struct transfer *transfer, struct curl_slist *headers, bool direct)
{
	const struct http_request *request = transfer->request;

	curl_easy_setopt(curl, CURLOPT_URL, request->url);
	curl_easy_setopt(curl, CURLOPT_PATH_AS_IS, 1L);
	curl_easy_setopt(curl, CURLOPT_CUSTOMREQUEST, request->method);
	curl_easy_setopt(curl, CURLOPT_HTTPHEADER, headers);
	curl_easy_setopt(curl, CURLOPT_USERAGENT, PACKAGE_NAME "/" PACKAGE_VERSION " (gzip)");
	curl_easy_setopt(curl, CURLOPT_ACCEPT_ENCODING, "gzip");
	if (request->body || same(request->method, "POST"))
		curl_easy_setopt(curl, CURLOPT_POSTFIELDS, request->body ? request->body : "");

	curl_easy_setopt(curl, CURLOPT_SSLVERSION, (long)CURL_SSLVERSION_TLSv1_2);
	if (!same(request->ca_file, "")) {
		curl_easy_setopt(curl, CURLOPT_CAINFO, request->ca_file);
		curl_easy_setopt(curl, CURLOPT_CAPATH, NULL);
	}
	if (direct)
		curl_easy_setopt(curl, CURLOPT_PROXY, "");

	curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
	curl_easy_setopt(curl, CURLOPT_TCP_KEEPALIVE, 1L);
	curl_easy_setopt(curl, CURLOPT_CONNECTTIMEOUT, CONNECT_TIMEOUT_S);
	curl_easy_setopt(curl, CURLOPT_TIMEOUT, (long)request->timeout_s);

	curl_easy_setopt(curl, CURLOPT_ERRORBUFFER, transfer->error);
	curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, on_body);
	curl_easy_setopt(curl, CURLOPT_WRITEDATA, transfer);
	curl_easy_setopt(curl, CURLOPT_DEBUGFUNCTION, on_trace);
	curl_easy_setopt(curl, CURLOPT_DEBUGDATA, transfer);
	curl_easy_setopt(curl, CURLOPT_VERBOSE, 1L);
}

static CURLcode perform(struct transfer *transfer, bool direct, long *status)
{
	CURL *curl = take_handle();
	struct curl_slist *headers;
	CURLcode code;

	if (!curl)
		return CURLE_FAILED_INIT;
	headers = curl_slist_append(NULL, "Expect:");
	for (const char *const *line = transfer->request->headers; line && *line; line++)
		headers = curl_slist_append(headers, *line);
	prepare(curl, transfer, headers, direct);
	code = BLOCKING(curl_easy_perform(curl));
	curl_easy_getinfo(curl, CURLINFO_RESPONSE_CODE, status);
	return_handle(curl);
	curl_slist_free_all(headers);
	return code;
}

static enum http_outcome judge(const struct transfer *transfer, CURLcode code, long status,
			       struct text *why)
{
	const struct http_request *request = transfer->request;
	struct word host = shown(authority(request->url).s);

	if (transfer->too_long) {
		fail(why, "the reply of %s is longer than %d MiB", host.s, REPLY_LIMIT_MIB);
		return HTTP_LOST;
	}
	if (code != CURLE_OK) {
		fail(why, "no answer from %s: %s", host.s,
		     *transfer->error ? transfer->error : curl_easy_strerror(code));
		make_printable(why->s);
		return transfer->times_sent || code == CURLE_SEND_ERROR ? HTTP_LOST : HTTP_UNSENT;
	}
	/* That the second copy was refused does not show that the first took no effect. */
	if (transfer->times_sent > 1 && status >= 400 && !same(request->method, "GET")) {
		fail(why, "the connection to %s broke, and a repeat got HTTP %ld", host.s, status);
		return HTTP_LOST;
	}
	return HTTP_ANSWERED;
}

enum http_outcome http_send(const struct http_request *request, struct http_reply *reply,
			    struct text *why)
{
	bool direct = request->to_metadata || is_loopback(request->url);
	struct transfer transfer = { .request = request };
	enum http_outcome outcome;
	long status = 0;
	CURLcode code;

	*reply = (struct http_reply){ 0 };
	if (!has_prefix(request->url, "https://") &&
	    !(direct && has_prefix(request->url, "http://"))) {
		fail(why, "%s must be reached by https://; plain HTTP is for loopback only",
		     shown(authority(request->url).s).s);
		return HTTP_UNSENT;
	}
	transfer.body = g_string_new("");
	code = perform(&transfer, direct, &status);
	outcome = judge(&transfer, code, status, why);
	if (outcome == HTTP_ANSWERED)
		*reply = (struct http_reply){ .status = status,
					      .size = transfer.body->len,
					      .date = MAX(transfer.date, 0) };
	reply->body = g_string_free(transfer.body, outcome != HTTP_ANSWERED);
	return outcome;
}
