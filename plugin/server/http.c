/* SPDX-License-Identifier: BSD-2-Clause */
/* Answers a request: who may ask, which route, and HTTP's framing. */
#include <string.h>

#include "plugin/server/server.h"

static const char *status_line(int status)
{
	switch (status) {
	case 200:
		return "200 OK";
	case 400:
		return "400 Bad Request";
	case 401:
		return "401 Unauthorized\r\nWWW-Authenticate: Bearer";
	case 403:
		return "403 Forbidden";
	case 404:
		return "404 Not Found";
	case 405:
		return "405 Method Not Allowed\r\nAllow: GET";
	case 408:
		return "408 Request Timeout";
	case 429:
		return "429 Too Many Requests\r\nRetry-After: 1";
	case 431:
		return "431 Request Header Fields Too Large";
	default:
		return "503 Service Unavailable\r\nRetry-After: 1";
	}
}

static void head(struct buffer *out, int status, const char *content_type)
{
	buffer_printf(out,
		      "HTTP/1.1 %s\r\nContent-Type: %s\r\nCache-Control: no-store\r\n"
		      "X-Content-Type-Options: nosniff\r\nConnection: close\r\n",
		      status_line(status), content_type);
}

void http_begin(const struct conn *c, struct buffer *out, const char *content_type)
{
	head(out, 200, content_type);
	buffer_printf(out, "%s\r\n", c->chunked ? "Transfer-Encoding: chunked\r\n" : "");
}

void http_chunk_begin(const struct conn *c, struct buffer *out, size_t len)
{
	char text[20], *end = text + sizeof(text) - 2, *first = end;

	if (!c->chunked)
		return;
	/* By hand, as it is done for each subscriber on the way of an event. */
	end[0] = '\r';
	end[1] = '\n';
	do {
		*--first = "0123456789abcdef"[len % 16];
		len /= 16;
	} while (len);
	buffer_add(out, first, (size_t)(end + 2 - first));
}

void http_chunk_end(const struct conn *c, struct buffer *out)
{
	if (c->chunked)
		buffer_add(out, "\r\n", 2);
}

static void answer(struct conn *c, int status, const char *content_type, struct buffer *body)
{
	struct buffer out = { 0 };

	head(&out, status, content_type);
	buffer_printf(&out, "Content-Length: %zu\r\n\r\n", body->len);
	buffer_add(&out, body->data, body->len);
	if (out.failed || body->failed)
		conn_close(c);
	else if (conn_write(c, out.data, out.len))
		conn_finish(c);
	buffer_free(&out);
	buffer_free(body);
}

void http_refuse(struct conn *c, int status, const char *message)
{
	struct buffer body = { 0 };

	c->server->refusals++;
	json_append_line(&body, json_pack("{ss}", "error", message));
	answer(c, status, "application/json", &body);
}

void http_serve(struct conn *c, char *head)
{
	struct server *s = c->server;
	struct buffer body = { 0 };
	struct request r;

	request_parse(head, &r);
	c->chunked = r.chunked;
	if (r.token)
		c->token = token_of(r.token, strlen(r.token));
	if (!settings_accept_token(s->settings, &c->token)) {
		http_refuse(c, 401,
			    r.token ? "the token is not in the server's token_file" :
				      "this server needs a token: Authorization: Bearer TOKEN");
	} else if (r.status != 200) {
		http_refuse(c, r.status, r.error);
	} else if (r.route == ROUTE_STATUS) {
		json_append_line(&body, report_status(s));
		answer(c, 200, "application/json", &body);
	} else if (r.route == ROUTE_METRICS) {
		report_metrics(s, &body);
		answer(c, 200, "text/plain; version=0.0.4; charset=utf-8", &body);
	} else {
		stream_open(c, &r);
	}
	filter_free(&r.filter);
}
