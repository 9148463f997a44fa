/* SPDX-License-Identifier: BSD-2-Clause */
#include <arpa/inet.h>
#include <errno.h>
#include <openssl/err.h>
#include <openssl/x509v3.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "client/lib/link.h"
#include "common/model/json.h"
#include "common/util/text.h"

#define BLOCK (32 * KIB)
#define HEAD_MAX (16 * KIB)

static int fail(struct link *l, const char *why)
{
	text_clean(l->error, sizeof(l->error), why, SIZE_MAX);
	return -1;
}

static int start_tls(struct link *l, const struct origin *origin, SSL_CTX *tls)
{
	const char *host = origin->endpoint.host;

	l->ssl = SSL_new(tls);
	if (!l->ssl)
		return fail(l, "cannot set up TLS");
	SSL_set_bio(l->ssl, BIO_new(BIO_s_mem()), BIO_new(BIO_s_mem()));
	SSL_set_connect_state(l->ssl);
	if (X509_VERIFY_PARAM_set1_ip_asc(SSL_get0_param(l->ssl), host) != 1 &&
	    (!SSL_set1_host(l->ssl, host) || !SSL_set_tlsext_host_name(l->ssl, host)))
		return fail(l, "cannot set up TLS");
	return SSL_get_rbio(l->ssl) && SSL_get_wbio(l->ssl) ? 0 : fail(l, "cannot set up TLS");
}

int link_open(struct link *l, const struct origin *origin, SSL_CTX *tls, const char *target,
	      const char *token)
{
	const union address *to = &origin->addresses[origin->current % origin->count];
	const struct endpoint *e = &origin->endpoint;
	bool v6 = strchr(e->host, ':');

	*l = (struct link){ .fd = socket(to->any.sa_family,
					 SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0) };
	if (l->fd < 0 || (connect(l->fd, &to->any, address_len(to)) < 0 && errno != EINPROGRESS))
		return fail(l, strerror(errno));
	struct buffer *request = origin->tls ? &l->request : &l->out;

	buffer_printf(request, "GET %s HTTP/1.1\r\nHost: %s%s%s:%s\r\nConnection: close\r\n",
		      target, v6 ? "[" : "", e->host, v6 ? "]" : "", e->port);
	if (token)
		buffer_printf(request, "Authorization: Bearer %s\r\n", token);
	if (buffer_add(request, "\r\n", 2) < 0 || request->failed)
		return fail(l, "out of memory");
	return origin->tls ? start_tls(l, origin, tls) : 0;
}

bool link_wants_to_write(const struct link *l)
{
	return l->out.len || (l->ssl && SSL_in_before(l->ssl));
}

static int tls_failure(struct link *l, int rc)
{
	int error = SSL_get_error(l->ssl, rc);
	long verdict = SSL_get_verify_result(l->ssl);
	const char *reason = verdict != X509_V_OK ? X509_verify_cert_error_string(verdict) :
						    ERR_reason_error_string(ERR_peek_error());

	ERR_clear_error();
	l->ended |= error == SSL_ERROR_ZERO_RETURN;
	if (error == SSL_ERROR_WANT_READ || error == SSL_ERROR_ZERO_RETURN)
		return 0;
	snprintf(l->error, sizeof(l->error), "TLS: %s", reason ? reason : "failed");
	return -1;
}

/* Decrypts all that has come, so that none of it hides from poll(). */
static int run_tls(struct link *l, const char *data, size_t len)
{
	char block[BLOCK];
	int n = 0;

	ERR_clear_error();
	if (len && BIO_write(SSL_get_rbio(l->ssl), data, (int)len) < 0)
		return fail(l, "out of memory");
	if (l->request.len) {
		n = SSL_write(l->ssl, l->request.data, (int)l->request.len);
		if (n > 0)
			buffer_free(&l->request);
		else if (tls_failure(l, n) < 0)
			return -1;
	}
	while (!l->request.len && (n = SSL_read(l->ssl, block, sizeof(block))) > 0)
		buffer_add(&l->in, block, (size_t)n);
	if (!l->request.len && tls_failure(l, n) < 0)
		return -1;
	while ((n = BIO_read(SSL_get_wbio(l->ssl), block, sizeof(block))) > 0)
		buffer_add(&l->out, block, (size_t)n);
	return 0;
}

static int read_head(struct link *l)
{
	char *end = l->in.len ? strstr(l->in.data, "\r\n\r\n") : NULL;

	if (l->in.len >= 9 && strncmp(l->in.data, "HTTP/1.", 7) != 0)
		return fail(
			l,
			"it does not answer in plain HTTP; if it uses TLS, write https:// before its address");
	if (!end)
		return l->in.len > HEAD_MAX ? fail(l, "its answer has too long a head") : 0;
	*end = '\0';
	l->status = end - l->in.data > 9 ? (int)strtol(l->in.data + 9, NULL, 10) : 0;
	l->chunked = strcasestr(l->in.data, "\ntransfer-encoding: chunked");
	buffer_consume(&l->in, (size_t)(end + 4 - l->in.data));
	return l->status ? 0 : fail(l, "its answer has no status");
}

static int read_body(struct link *l)
{
	while (l->in.len) {
		size_t len = l->chunked ? MIN(l->chunk_left, l->in.len) : l->in.len;

		if (len) {
			buffer_add(&l->body, l->in.data, len);
			buffer_consume(&l->in, len);
			l->chunk_left -= l->chunked ? len : 0;
			continue;
		}
		char *end = memchr(l->in.data, '\n', l->in.len), *digits_end;

		if (!end)
			return l->in.len > HEAD_MAX ? fail(l, "its answer is malformed") : 0;
		*end = '\0';
		l->chunk_left = strtoul(l->in.data, &digits_end, 16);
		l->ended |= digits_end != l->in.data && !l->chunk_left;
		buffer_consume(&l->in, (size_t)(end + 1 - l->in.data));
	}
	return 0;
}

static int refusal(struct link *l)
{
	json_t *body = l->body.len ? json_loadb(l->body.data, l->body.len, 0, NULL) : NULL;
	char text[sizeof(l->error)];

	snprintf(text, sizeof(text), "HTTP %d: %s", l->status, json_get_text(body, "error"));
	json_decref(body);
	return fail(l, text);
}

int link_advance(struct link *l)
{
	char block[BLOCK];
	ssize_t n = recv(l->fd, block, sizeof(block), 0);
	size_t len = (size_t)MAX(n, 0);

	/* That is how a server turns away a request that it has not read. */
	if (n < 0 && errno == ECONNRESET && !l->status)
		n = 0;
	if (n < 0 && errno != EAGAIN && errno != EINTR)
		return fail(l, strerror(errno));
	if (!l->ssl)
		buffer_add(&l->in, block, len);
	else if (run_tls(l, block, len) < 0)
		return -1;
	if (l->out.len && n) {
		ssize_t sent = send(l->fd, l->out.data, l->out.len, MSG_NOSIGNAL);

		if (sent < 0 && errno != EAGAIN && errno != EINTR)
			return fail(l, strerror(errno));
		buffer_consume(&l->out, (size_t)MAX(sent, 0));
	}
	if ((!l->status && read_head(l) < 0) || (l->status && read_body(l) < 0))
		return -1;
	if (l->in.failed || l->out.failed || l->body.failed)
		return fail(l, "out of memory");
	if (!n && !l->status)
		return fail(
			l,
			l->ssl ?
				"it closed the connection; it may not allow this address" :
				"it closed the connection; if it uses TLS, write https:// before its address");
	if (!n && l->chunked && !l->ended)
		return fail(l, "it closed the connection");
	l->ended |= !n;
	if (l->status && l->status != 200)
		return l->ended || l->body.len > HEAD_MAX ? refusal(l) : 0;
	return n >= 0;
}

void link_close(struct link *l)
{
	if (l->fd >= 0)
		close(l->fd);
	l->fd = -1;
	SSL_free(l->ssl);
	l->ssl = NULL;
	buffer_free(&l->request);
	buffer_free(&l->out);
	buffer_free(&l->in);
	buffer_free(&l->body);
}
