/* SPDX-License-Identifier: BSD-2-Clause */
#include "plugin/server/push/nats_tls.h"

#include <openssl/ssl.h>
#include <pthread.h>
#include <sys/socket.h>

#include "plugin/server/push/sink.h"

struct attempt {
	X509_STORE *authorities;
	bool has_own_trust;
};

/* NULL unless this thread is connecting to NATS. */
static _Thread_local struct attempt *attempt;

static void limit_handshake(const SSL *tls, int where, int result UNUSED)
{
	struct timeval limit = { .tv_sec =
					 where & SSL_CB_HANDSHAKE_START ? SINK_TIMEOUT / SEC : 0 };

	if (!(where & (SSL_CB_HANDSHAKE_START | SSL_CB_HANDSHAKE_DONE)))
		return;
	setsockopt(SSL_get_fd(tls), SOL_SOCKET, SO_RCVTIMEO, &limit, sizeof(limit));
	setsockopt(SSL_get_fd(tls), SOL_SOCKET, SO_SNDTIMEO, &limit, sizeof(limit));
}

static void on_new_connection(void *tls, void *item UNUSED, CRYPTO_EX_DATA *items UNUSED,
			      int index UNUSED, long number UNUSED, void *arg UNUSED)
{
	if (!attempt)
		return;
	SSL_set_info_callback(tls, limit_handshake);
	if (attempt->authorities)
		attempt->has_own_trust = SSL_set1_verify_cert_store(tls, attempt->authorities) == 1;
}

static void watch_connections(void)
{
	SSL_get_ex_new_index(0, NULL, on_new_connection, NULL, NULL);
}

natsStatus nats_connect(natsConnection **connection, natsOptions *options, X509_STORE *authorities)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	struct attempt this = { .authorities = authorities };

	pthread_once(&once, watch_connections);
	attempt = &this;
	natsStatus status = natsConnection_Connect(connection, options);

	attempt = NULL;
	/* If libnats has its own copy of OpenSSL, our callback did not run, so fail. */
	return !status && authorities && !this.has_own_trust ? NATS_SSL_ERROR : status;
}
