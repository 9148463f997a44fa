/* SPDX-License-Identifier: BSD-2-Clause */
#include <errno.h>
#include <openssl/err.h>
#include <openssl/x509v3.h>
#include <poll.h>
#include <string.h>
#include <sys/epoll.h>

#include "client/lib/connection.h"
#include "common/util/text.h"

#define BLOCK (32 * KIB)

int connection_fail(struct connection *c, const char *why)
{
	text_clean(c->error, sizeof(c->error), why, SIZE_MAX);
	return -1;
}

int connection_open(struct connection *c, const struct server_address *server)
{
	const union address *to = &server->addresses[server->current];

	*c = (struct connection){ .fd = -1, .is_drained = true };
	if (!server->count)
		return connection_fail(c, "its name cannot be looked up");
	c->fd = socket(to->any.sa_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
	if (c->fd < 0 || (connect(c->fd, &to->any, address_len(to)) < 0 && errno != EINPROGRESS))
		return connection_fail(c, strerror(errno));
	return 0;
}

int connection_start_tls(struct connection *c, const struct server_address *server, SSL_CTX *tls)
{
	const char *host = server->endpoint.host;

	c->ssl = SSL_new(tls);
	if (!c->ssl)
		return connection_fail(c, "cannot set up TLS");
	SSL_set_bio(c->ssl, BIO_new(BIO_s_mem()), BIO_new(BIO_s_mem()));
	SSL_set_connect_state(c->ssl);
	/* The certificate must be for the address, or if @host is no address, for the name. */
	if (X509_VERIFY_PARAM_set1_ip_asc(SSL_get0_param(c->ssl), host) != 1 &&
	    (!SSL_set1_host(c->ssl, host) || !SSL_set_tlsext_host_name(c->ssl, host)))
		return connection_fail(c, "cannot set up TLS");
	return SSL_get_rbio(c->ssl) && SSL_get_wbio(c->ssl) ?
		       0 :
		       connection_fail(c, "cannot set up TLS");
}

/* Returns 0 if @rc from OpenSSL only means that more input is needed, or that the stream ended. */
static int tls_failure(struct connection *c, int rc)
{
	int error = SSL_get_error(c->ssl, rc);
	long verified = SSL_get_verify_result(c->ssl);
	const char *reason = verified != X509_V_OK ? X509_verify_cert_error_string(verified) :
						     ERR_reason_error_string(ERR_peek_error());

	ERR_clear_error();
	if (error == SSL_ERROR_ZERO_RETURN)
		c->tls_has_ended = true;
	if (error == SSL_ERROR_WANT_READ || error == SSL_ERROR_ZERO_RETURN)
		return 0;
	snprintf(c->error, sizeof(c->error), "TLS: %s", reason ? reason : "failed");
	c->tls_has_failed = true;
	return -1;
}

/* Decrypts all input at once, because poll() cannot see bytes that wait inside OpenSSL. */
static int run_tls(struct connection *c, const char *data, size_t len)
{
	char block[BLOCK];
	int n;

	ERR_clear_error();
	if (len && BIO_write(SSL_get_rbio(c->ssl), data, (int)len) < 0)
		return connection_fail(c, "out of memory");
	while ((n = SSL_read(c->ssl, block, sizeof(block))) > 0)
		buffer_add(&c->in, block, (size_t)n);
	if (tls_failure(c, n) < 0)
		return -1;
	if (c->out.len && SSL_is_init_finished(c->ssl)) {
		n = SSL_write(c->ssl, c->out.data, (int)c->out.len);
		if (n > 0)
			buffer_free(&c->out);
		else if (tls_failure(c, n) < 0)
			return -1;
	}
	while ((n = BIO_read(SSL_get_wbio(c->ssl), block, sizeof(block))) > 0)
		buffer_add(&c->encrypted, block, (size_t)n);
	return 0;
}

int connection_read(struct connection *c)
{
	char block[BLOCK];
	ssize_t n = recv(c->fd, block, sizeof(block), 0);
	size_t len = (size_t)MAX(n, 0);

	c->was_reset = n < 0 && errno == ECONNRESET;
	c->is_closed = n == 0 || c->was_reset;
	c->is_drained = len < sizeof(block);
	c->has_answered |= len || c->is_closed;
	if (n < 0 && !c->is_closed && errno != EAGAIN && errno != EINTR)
		return connection_fail(c, strerror(errno));
	if (!c->ssl)
		buffer_add(&c->in, block, len);
	else if (run_tls(c, block, len) < 0)
		return -1;
	return c->in.failed ? connection_fail(c, "out of memory") : len || c->is_closed;
}

int connection_write(struct connection *c)
{
	struct buffer *bytes = c->ssl ? &c->encrypted : &c->out;

	if (c->ssl && c->out.len && !c->out.failed && run_tls(c, NULL, 0) < 0)
		return -1;
	if (c->out.failed || c->encrypted.failed)
		return connection_fail(c, "out of memory");
	ssize_t sent = bytes->len && !c->is_closed ?
			       send(c->fd, bytes->data, bytes->len, MSG_NOSIGNAL) :
			       0;

	if (sent < 0 && errno != EAGAIN && errno != EINTR)
		return connection_fail(c, strerror(errno));
	buffer_consume(bytes, (size_t)MAX(sent, 0));
	return sent > 0;
}

bool connection_has_sent_all(const struct connection *c)
{
	return !c->out.len && !c->encrypted.len;
}

short connection_events(const struct connection *c)
{
	bool wants_to_write = c->ssl ? c->encrypted.len || SSL_in_before(c->ssl) : c->out.len;

	return wants_to_write ? POLLIN | POLLOUT : POLLIN;
}

void connection_poll(struct connection *c, int epoll_fd, uint32_t events)
{
	struct epoll_event event = { .events = events };
	int operation = EPOLL_CTL_MOD;

	if (events == c->polled)
		return;
	if (!events)
		operation = EPOLL_CTL_DEL;
	else if (!c->polled)
		operation = EPOLL_CTL_ADD;
	epoll_ctl(epoll_fd, operation, c->fd, &event);
	c->polled = events;
}

void connection_close(struct connection *c)
{
	close_fd(&c->fd);
	SSL_free(c->ssl);
	c->ssl = NULL;
	c->polled = 0;
	buffer_free(&c->in);
	buffer_free(&c->out);
	buffer_free(&c->encrypted);
}
