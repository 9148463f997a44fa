/* SPDX-License-Identifier: BSD-2-Clause */
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "client/lib/http_exchange.h"
#include "common/util/json.h"

#define HEAD_MAX (16 * KIB)
/* The status follows "HTTP/1.1 ". */
#define STATUS_AT 9

static int fail(struct exchange *x, const char *why)
{
	return connection_fail(&x->connection, why);
}

int exchange_open(struct exchange *x, const struct server_address *server, SSL_CTX *tls,
		  const char *target, const char *headers)
{
	const struct endpoint *e = &server->endpoint;
	struct buffer *request = &x->connection.out;
	bool v6 = strchr(e->host, ':');

	*x = (struct exchange){ 0 };
	if (connection_open(&x->connection, server) < 0)
		return -1;
	buffer_printf(request, "GET %s HTTP/1.1\r\nHost: %s%s%s:%s\r\nConnection: close\r\n",
		      target, v6 ? "[" : "", e->host, v6 ? "]" : "", e->port);
	buffer_printf(request, "%s\r\n", headers);
	if (request->failed)
		return fail(x, "out of memory");
	return server->tls ? connection_start_tls(&x->connection, server, tls) : 0;
}

int exchange_errno(const struct exchange *x)
{
	if (x->status == 429 || x->status == 503)
		return EBUSY;
	if (x->status >= 400 || x->was_refused)
		return EACCES;
	return x->connection.tls_has_failed ? EPROTO : EHOSTUNREACH;
}

static int read_head(struct exchange *x)
{
	struct buffer *in = &x->connection.in;
	char *end = in->len ? strstr(in->data, "\r\n\r\n") : NULL;

	if (in->len >= STATUS_AT && !strncmp(in->data, "INFO ", 5))
		return fail(x, "it is a NATS server; write nats:// before its address");
	if (in->len >= STATUS_AT && strncmp(in->data, "HTTP/1.", 7) != 0)
		return fail(
			x,
			"it does not answer in plain HTTP; if it uses TLS, write https:// before its address");
	if (!end)
		return in->len > HEAD_MAX ? fail(x, "its answer has too long a head") : 0;
	*end = '\0';
	if (end - in->data > STATUS_AT)
		x->status = (int)strtol(in->data + STATUS_AT, NULL, 10);
	x->chunked = strcasestr(in->data, "\ntransfer-encoding: chunked");
	buffer_consume(in, (size_t)(end + 4 - in->data));
	return x->status ? 0 : fail(x, "its answer has no status");
}

static int read_body(struct exchange *x)
{
	struct buffer *in = &x->connection.in;

	while (in->len) {
		size_t len = x->chunked ? MIN(x->chunk_left, in->len) : in->len;

		if (len) {
			buffer_add(&x->body, in->data, len);
			buffer_consume(in, len);
			if (x->chunked)
				x->chunk_left -= len;
			continue;
		}
		char *end = memchr(in->data, '\n', in->len), *digits_end;

		if (!end)
			return in->len > HEAD_MAX ? fail(x, "its answer is malformed") : 0;
		*end = '\0';
		x->chunk_left = strtoul(in->data, &digits_end, 16);
		/* A chunk of length 0 is the last. The blank line after a chunk has no digits. */
		if (digits_end != in->data && !x->chunk_left)
			x->ended = true;
		buffer_consume(in, (size_t)(end + 1 - in->data));
	}
	return 0;
}

static int fail_with_status(struct exchange *x)
{
	json_t *body = x->body.len ? json_loadb(x->body.data, x->body.len, 0, NULL) : NULL;
	char text[sizeof(x->connection.error)];

	snprintf(text, sizeof(text), "HTTP %d: %s", x->status, json_get_text(body, "error"));
	json_decref(body);
	return fail(x, text);
}

/* The server has closed the connection, which may be the proper end of its answer. */
static int take_close(struct exchange *x)
{
	/* A server that closes the connection with our request unread causes a reset. */
	if (x->connection.was_reset && x->status)
		return fail(x, strerror(ECONNRESET));
	/* A TLS server refuses a disallowed address, or an excess connection, only by closing. */
	x->was_refused = !x->status && x->connection.ssl;
	if (x->was_refused)
		return fail(
			x,
			"it closed the connection; it may not allow this address, or so many connections");
	if (!x->status)
		return fail(
			x,
			"it closed the connection; if it uses TLS, write https:// before its address");
	if (x->chunked && !x->ended)
		return fail(x, "it closed the connection");
	x->ended = true;
	return 0;
}

int exchange_advance(struct exchange *x)
{
	int has_read = connection_read(&x->connection);
	int has_sent = has_read < 0 ? -1 : connection_write(&x->connection);

	if (has_sent < 0)
		return -1;
	x->ended |= x->connection.tls_has_ended;
	if (!x->status && read_head(x) < 0)
		return -1;
	if (x->status && read_body(x) < 0)
		return -1;
	if (x->body.failed)
		return fail(x, "out of memory");
	if (x->connection.is_closed && take_close(x) < 0)
		return -1;
	if (x->status && x->status != 200)
		return x->ended || x->body.len > HEAD_MAX ? fail_with_status(x) : has_read;
	return has_read || has_sent;
}

void exchange_close(struct exchange *x)
{
	connection_close(&x->connection);
	buffer_free(&x->body);
}
