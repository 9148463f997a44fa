/* SPDX-License-Identifier: BSD-2-Clause */
#include <openssl/err.h>
#include <sys/socket.h>

#include "plugin/server/http/transport.h"

int transport_start_tls(struct transport *t, SSL_CTX *context)
{
	t->ssl = SSL_new(context);
	if (!t->ssl || !SSL_set_fd(t->ssl, t->fd))
		return -1;
	SSL_set_accept_state(t->ssl);
	return 0;
}

static ssize_t tls_outcome(struct transport *t, int rc)
{
	int error = rc > 0 ? SSL_ERROR_NONE : SSL_get_error(t->ssl, rc);

	ERR_clear_error();
	t->wants_to_write = error == SSL_ERROR_WANT_WRITE;
	if (rc > 0)
		return rc;
	return error == SSL_ERROR_WANT_READ || error == SSL_ERROR_WANT_WRITE ? 0 : -1;
}

static ssize_t plain_outcome(ssize_t n)
{
	if (n > 0)
		return n;
	return n < 0 && (errno == EAGAIN || errno == EINTR) ? 0 : -1;
}

ssize_t transport_read(struct transport *t, char *data, size_t len)
{
	if (t->ssl)
		return tls_outcome(t, SSL_read(t->ssl, data, (int)len));
	return plain_outcome(recv(t->fd, data, len, 0));
}

static ssize_t write_once(struct transport *t, const char *data, size_t len)
{
	if (t->ssl)
		return tls_outcome(t, SSL_write(t->ssl, data, (int)len));
	return plain_outcome(send(t->fd, data, len, MSG_NOSIGNAL));
}

ssize_t transport_write(struct transport *t, const char *data, size_t len)
{
	size_t done = 0;

	while (done < len) {
		ssize_t n = write_once(t, data + done, len - done);

		if (n < 0)
			return -1;
		if (n == 0)
			break;
		done += (size_t)n;
	}
	return (ssize_t)done;
}

ssize_t transport_discard(struct transport *t)
{
	char ignored[16 * KIB];

	return plain_outcome(recv(t->fd, ignored, sizeof(ignored), 0));
}

void transport_shut_down(struct transport *t)
{
	if (t->ssl)
		tls_outcome(t, SSL_shutdown(t->ssl));
	shutdown(t->fd, SHUT_WR);
}

void transport_close(struct transport *t)
{
	SSL_free(t->ssl);
	t->ssl = NULL;
	close_fd(&t->fd);
}
