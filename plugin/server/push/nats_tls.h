/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * libnats trusts the system's authorities beside those that it is given, and its
 * TLS handshake has no timeout. It has no option for either. But it makes the
 * connection in the caller's thread, where OpenSSL can hand it to us first.
 */
#ifndef IBHERALD_SERVER_PUSH_NATS_TLS_H
#define IBHERALD_SERVER_PUSH_NATS_TLS_H

#include <nats/nats.h>
#include <openssl/x509.h>

/* Connects, trusting only @authorities, or the system's if that is NULL. */
natsStatus nats_connect(natsConnection **connection, natsOptions *options, X509_STORE *authorities);

#endif
