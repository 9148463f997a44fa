/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * libnats trusts the system's authorities as well as those that it is given, and its TLS handshake
 * has no timeout. It has no option for either. But it connects in the caller's thread, so an
 * OpenSSL callback can set both on the new SSL object.
 */
#ifndef IBHERALD_PLUGIN_SERVER_PUSH_NATS_TLS_H
#define IBHERALD_PLUGIN_SERVER_PUSH_NATS_TLS_H

#include <nats/nats.h>
#include <openssl/x509.h>

/* Connects, trusting only @authorities, or the system's if that is NULL. */
natsStatus nats_connect(natsConnection **connection, natsOptions *options, X509_STORE *authorities);

#endif
