/* SPDX-License-Identifier: BSD-2-Clause */
/* The parts of the configuration that take OpenSSL to read. The engine does without them. */
#ifndef IBHERALD_COMMON_CONFIG_CRYPTO_H
#define IBHERALD_COMMON_CONFIG_CRYPTO_H

#include <openssl/ssl.h>

#include "common/config/config.h"
#include "common/config/load.h"

#define SECRET_MAX TOKEN_LEN_MAX

/* The certificates in @file, to be trusted. Returns NULL if there are none, or without memory. */
X509_STORE *tls_authorities(struct config *c, const struct config_file *file);
/* Returns NULL if @s has no certificate, or after a config_error(). */
SSL_CTX *tls_server_context(struct config *c, const struct server_config *s);
/* Decodes a Standard Webhooks secret, and returns its length or -1. */
int secret_decode(const char *text, size_t len, unsigned char key[SECRET_MAX]);
/* Checks the certificates, keys and secrets, which config_load() cannot, and adds to @c->errors. */
void config_check_crypto(struct config *c);

#endif
