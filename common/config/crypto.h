/* SPDX-License-Identifier: BSD-2-Clause */
/* The parts of the configuration that take OpenSSL to read. Not for OpenSM's process. */
#ifndef IBHERALD_COMMON_CONFIG_CRYPTO_H
#define IBHERALD_COMMON_CONFIG_CRYPTO_H

#include <openssl/ssl.h>

#include "common/config/config.h"

#define SECRET_MAX TOKEN_LEN_MAX

/* The reason for OpenSSL's latest failure. Empties its error queue. */
const char *tls_error(void);
/* Returns NULL if @s has no certificate, or after a config_error(). */
SSL_CTX *tls_server_context(struct config *c, const struct server_config *s);
/* Decodes a Standard Webhooks secret, and returns its length or -1. */
int secret_decode(const char *text, size_t len, unsigned char key[SECRET_MAX]);
/* Adds to @c's errors what config_load() could not judge. */
void config_check_crypto(struct config *c);

#endif
