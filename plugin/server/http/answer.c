/* SPDX-License-Identifier: BSD-2-Clause */
#include "plugin/server/http/answer.h"
#include "common/util/json.h"

/* Some status lines are followed by a header that belongs to that status. */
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

static void add_head(struct buffer *out, int status, const char *content_type)
{
	buffer_printf(
		out,
		"HTTP/1.1 %s\r\nContent-Type: %s\r\nCache-Control: no-store\r\n"
		"X-Content-Type-Options: nosniff\r\nCross-Origin-Resource-Policy: same-origin\r\n"
		"Connection: close\r\n",
		status_line(status), content_type);
}

/* Writes and frees @out. Returns false if the connection has been closed. */
static bool send_buffer(struct conn *c, struct buffer *out)
{
	bool is_open = false;

	if (out->failed)
		conn_close(c);
	else
		is_open = conn_write(c, out->data, out->len);
	buffer_free(out);
	return is_open;
}

static void send_whole(struct conn *c, int status, const char *content_type, const char *headers,
		       struct buffer *body)
{
	struct buffer out = { .failed = body->failed };

	add_head(&out, status, content_type);
	buffer_printf(&out, "%sContent-Length: %zu\r\n\r\n", headers, body->len);
	buffer_add(&out, body->data, body->len);
	buffer_free(body);
	if (send_buffer(c, &out))
		conn_finish(c);
}

void answer_whole(struct conn *c, const char *content_type, struct buffer *body)
{
	send_whole(c, 200, content_type, "", body);
}

void answer_with_headers(struct conn *c, const char *content_type, const char *headers,
			 struct buffer *body)
{
	send_whole(c, 200, content_type, headers, body);
}

void answer_refusal(struct conn *c, int status, const char *why)
{
	struct buffer body = { 0 };

	conn_count_refusal(c);
	json_append_line(&body, json_pack("{ss}", "error", why));
	send_whole(c, status, "application/json", "", &body);
}

bool answer_begin(const struct answer *a, const char *content_type)
{
	struct buffer out = { 0 };

	add_head(&out, 200, content_type);
	buffer_printf(&out, "%s\r\n", a->chunked ? "Transfer-Encoding: chunked\r\n" : "");
	return send_buffer(a->conn, &out);
}

/* This runs for each subscriber of each event, where printf() would add to the latency. */
static void add_hex(struct buffer *out, size_t number)
{
	char text[2 * sizeof(number)], *end = text + sizeof(text), *first = end;

	do {
		*--first = "0123456789abcdef"[number % 16];
		number /= 16;
	} while (number);
	buffer_add(out, first, (size_t)(end - first));
}

bool answer_send(const struct answer *a, const char *data, size_t len)
{
	/* The buffer is reused, to save an allocation for each subscriber of each event. */
	static struct buffer chunk;

	if (!a->chunked)
		return conn_write(a->conn, data, len);
	buffer_consume(&chunk, chunk.len);
	add_hex(&chunk, len);
	buffer_add(&chunk, "\r\n", 2);
	buffer_add(&chunk, data, len);
	buffer_add(&chunk, "\r\n", 2);
	if (chunk.failed)
		return send_buffer(a->conn, &chunk);
	return conn_write(a->conn, chunk.data, chunk.len);
}

void answer_end(const struct answer *a)
{
	static const char last_chunk[] = "0\r\n\r\n";
	struct conn *c = a->conn;

	if (!a->chunked || conn_write(c, last_chunk, sizeof(last_chunk) - 1))
		conn_finish(c);
}
