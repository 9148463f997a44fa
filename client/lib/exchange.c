/* SPDX-License-Identifier: BSD-2-Clause */
#include <arpa/inet.h>
#include <errno.h>
#include <openssl/err.h>
#include <openssl/x509v3.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "client/lib/exchange.h"
#include "common/util/json.h"
#include "common/util/text.h"

#define BLOCK (32 * KIB)
#define HEAD_MAX (16 * KIB)
/* The status follows "HTTP/1.1 ". */
#define STATUS_AT 9

static int fail(struct exchange *x, const char *why)
{
	text_clean(x->error, sizeof(x->error), why, SIZE_MAX);
	return -1;
}

static int start_tls(struct exchange *x, const struct origin *origin, SSL_CTX *tls)
{
	const char *host = origin->endpoint.host;

	x->ssl = SSL_new(tls);
	if (!x->ssl)
		return fail(x, "cannot set up TLS");
	SSL_set_bio(x->ssl, BIO_new(BIO_s_mem()), BIO_new(BIO_s_mem()));
	SSL_set_connect_state(x->ssl);
	/* The certificate must be for the address, or if @host is no address, for the name. */
	if (X509_VERIFY_PARAM_set1_ip_asc(SSL_get0_param(x->ssl), host) != 1 &&
	    (!SSL_set1_host(x->ssl, host) || !SSL_set_tlsext_host_name(x->ssl, host)))
		return fail(x, "cannot set up TLS");
	return SSL_get_rbio(x->ssl) && SSL_get_wbio(x->ssl) ? 0 : fail(x, "cannot set up TLS");
}

int exchange_open(struct exchange *x, const struct origin *origin, SSL_CTX *tls, const char *target,
		  const char *headers)
{
	const union address *to = &origin->addresses[origin->current];
	const struct endpoint *e = &origin->endpoint;
	bool v6 = strchr(e->host, ':');

	*x = (struct exchange){ .fd = -1 };
	if (!origin->count)
		return fail(x, "its name cannot be looked up");
	x->fd = socket(to->any.sa_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
	if (x->fd < 0 || (connect(x->fd, &to->any, address_len(to)) < 0 && errno != EINPROGRESS))
		return fail(x, strerror(errno));
	struct buffer *request = origin->tls ? &x->request : &x->out;

	buffer_printf(request, "GET %s HTTP/1.1\r\nHost: %s%s%s:%s\r\nConnection: close\r\n",
		      target, v6 ? "[" : "", e->host, v6 ? "]" : "", e->port);
	buffer_printf(request, "%s\r\n", headers);
	if (request->failed)
		return fail(x, "out of memory");
	return origin->tls ? start_tls(x, origin, tls) : 0;
}

bool exchange_wants_to_write(const struct exchange *x)
{
	return x->out.len || (x->ssl && SSL_in_before(x->ssl));
}

bool exchange_has_asked(const struct exchange *x)
{
	return !x->request.len && !x->out.len;
}

int exchange_errno(const struct exchange *x)
{
	if (x->status == 429 || x->status == 503)
		return EBUSY;
	if (x->status >= 400 || x->was_turned_away)
		return EACCES;
	return x->tls_has_failed ? EPROTO : EHOSTUNREACH;
}

/* Returns 0 if @rc from OpenSSL only means that more must come, or that all has. */
static int tls_failure(struct exchange *x, int rc)
{
	int error = SSL_get_error(x->ssl, rc);
	long verdict = SSL_get_verify_result(x->ssl);
	const char *reason = verdict != X509_V_OK ? X509_verify_cert_error_string(verdict) :
						    ERR_reason_error_string(ERR_peek_error());

	ERR_clear_error();
	if (error == SSL_ERROR_ZERO_RETURN)
		x->ended = true;
	if (error == SSL_ERROR_WANT_READ || error == SSL_ERROR_ZERO_RETURN)
		return 0;
	snprintf(x->error, sizeof(x->error), "TLS: %s", reason ? reason : "failed");
	x->tls_has_failed = true;
	return -1;
}

/* Decrypts all that has come, so that none of it hides from poll(). */
static int run_tls(struct exchange *x, const char *data, size_t len)
{
	char block[BLOCK];
	int n = 0;

	ERR_clear_error();
	if (len && BIO_write(SSL_get_rbio(x->ssl), data, (int)len) < 0)
		return fail(x, "out of memory");
	if (x->request.len) {
		n = SSL_write(x->ssl, x->request.data, (int)x->request.len);
		if (n > 0)
			buffer_free(&x->request);
		else if (tls_failure(x, n) < 0)
			return -1;
	}
	while (!x->request.len && (n = SSL_read(x->ssl, block, sizeof(block))) > 0)
		buffer_add(&x->in, block, (size_t)n);
	if (!x->request.len && tls_failure(x, n) < 0)
		return -1;
	while ((n = BIO_read(SSL_get_wbio(x->ssl), block, sizeof(block))) > 0)
		buffer_add(&x->out, block, (size_t)n);
	return 0;
}

static int read_head(struct exchange *x)
{
	char *end = x->in.len ? strstr(x->in.data, "\r\n\r\n") : NULL;

	if (x->in.len >= STATUS_AT && strncmp(x->in.data, "HTTP/1.", 7) != 0)
		return fail(
			x,
			"it does not answer in plain HTTP; if it uses TLS, write https:// before its address");
	if (!end)
		return x->in.len > HEAD_MAX ? fail(x, "its answer has too long a head") : 0;
	*end = '\0';
	if (end - x->in.data > STATUS_AT)
		x->status = (int)strtol(x->in.data + STATUS_AT, NULL, 10);
	x->chunked = strcasestr(x->in.data, "\ntransfer-encoding: chunked");
	buffer_consume(&x->in, (size_t)(end + 4 - x->in.data));
	return x->status ? 0 : fail(x, "its answer has no status");
}

static int read_body(struct exchange *x)
{
	while (x->in.len) {
		size_t len = x->chunked ? MIN(x->chunk_left, x->in.len) : x->in.len;

		if (len) {
			buffer_add(&x->body, x->in.data, len);
			buffer_consume(&x->in, len);
			if (x->chunked)
				x->chunk_left -= len;
			continue;
		}
		char *end = memchr(x->in.data, '\n', x->in.len), *digits_end;

		if (!end)
			return x->in.len > HEAD_MAX ? fail(x, "its answer is malformed") : 0;
		*end = '\0';
		x->chunk_left = strtoul(x->in.data, &digits_end, 16);
		/* A chunk of length 0 is the last. The blank line after a chunk has no digits. */
		if (digits_end != x->in.data && !x->chunk_left)
			x->ended = true;
		buffer_consume(&x->in, (size_t)(end + 1 - x->in.data));
	}
	return 0;
}

static int refusal(struct exchange *x)
{
	json_t *body = x->body.len ? json_loadb(x->body.data, x->body.len, 0, NULL) : NULL;
	char text[sizeof(x->error)];

	snprintf(text, sizeof(text), "HTTP %d: %s", x->status, json_get_text(body, "error"));
	json_decref(body);
	return fail(x, text);
}

/* Returns whether any bytes went, or -1. */
static int send_some(struct exchange *x)
{
	ssize_t sent = x->out.len ? send(x->fd, x->out.data, x->out.len, MSG_NOSIGNAL) : 0;

	if (sent < 0 && errno != EAGAIN && errno != EINTR)
		return fail(x, strerror(errno));
	buffer_consume(&x->out, (size_t)MAX(sent, 0));
	return sent > 0;
}

/* The server has closed the connection, which may be the proper end of its answer. */
static int take_close(struct exchange *x)
{
	/* With TLS on, that is the only way in which it refuses an address or one too many. */
	x->was_turned_away = !x->status && x->ssl;
	if (x->was_turned_away)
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
	char block[BLOCK];
	ssize_t n = recv(x->fd, block, sizeof(block), 0);
	size_t len = (size_t)MAX(n, 0);
	/* A reset is how a server turns away a request that it has not read. */
	bool closed = n == 0 || (n < 0 && errno == ECONNRESET && !x->status);

	x->has_answered |= n > 0 || closed;
	if (n < 0 && !closed && errno != EAGAIN && errno != EINTR)
		return fail(x, strerror(errno));
	if (!x->ssl)
		buffer_add(&x->in, block, len);
	else if (run_tls(x, block, len) < 0)
		return -1;
	int sent = closed ? 0 : send_some(x);

	if (sent < 0)
		return -1;
	if (!x->status && read_head(x) < 0)
		return -1;
	if (x->status && read_body(x) < 0)
		return -1;
	if (x->in.failed || x->out.failed || x->body.failed)
		return fail(x, "out of memory");
	if (closed && take_close(x) < 0)
		return -1;
	if (x->status && x->status != 200)
		return x->ended || x->body.len > HEAD_MAX ? refusal(x) : len > 0;
	return len > 0 || sent || closed;
}

void exchange_close(struct exchange *x)
{
	close_fd(&x->fd);
	SSL_free(x->ssl);
	x->ssl = NULL;
	buffer_free(&x->request);
	buffer_free(&x->out);
	buffer_free(&x->in);
	buffer_free(&x->body);
}
