/* SPDX-License-Identifier: BSD-2-Clause */
/* A configuration as the server uses it. It never changes, and any thread may hold a reference. */
#ifndef IBHERALD_PLUGIN_SERVER_SETTINGS_H
#define IBHERALD_PLUGIN_SERVER_SETTINGS_H

#include <openssl/sha.h>
#include <stdatomic.h>

#include "common/config/crypto.h"

struct token {
	unsigned char digest[SHA256_DIGEST_LENGTH];
};

/* A configured subscriber. */
struct destination {
	const struct subscriber_config *config;
	X509_STORE *authorities; /* those of its ca_file, shared by all that name it; or NULL */
};

struct settings {
	atomic_uint refs;
	struct config *config; /* if it has errors, nothing below may be used */
	const struct server_config *server;
	SSL_CTX *tls; /* NULL for plain text */
	struct token *tokens;
	size_t token_count;
	struct destination *destinations; /* one for each subscriber of @config */
};

/* Loads a bundle, for the SM on port @sm. Returns NULL without memory. */
struct settings *settings_new(const char *bundle, size_t len, uint64_t sm);
struct settings *settings_hold(struct settings *settings);
void settings_release(struct settings *settings);

struct token token_of(const char *text, size_t len);
bool settings_accept_token(const struct settings *settings, const struct token *token);
bool settings_allow(const struct settings *settings, const struct in6_addr *ip);
/* Whether @newer would not have let in every TLS session that @older did. */
bool settings_change_handshake(const struct settings *older, const struct settings *newer);

#endif
