/* SPDX-License-Identifier: BSD-2-Clause */
/* The credentials for NATS, in the forms that a subscriber's credentials_file takes. */
#ifndef IBHERALD_CLIENT_LIB_NATS_LOGIN_H
#define IBHERALD_CLIENT_LIB_NATS_LOGIN_H

#include "common/util/json.h"

#define NATS_SEED_BYTES 32

/* What a .creds file holds. A zeroed struct has none. */
struct nats_creds {
	char *jwt;
	unsigned char seed[NATS_SEED_BYTES];
};

bool nats_is_creds_file(const char *text);
/* Replaces @creds. Returns false if the text lacks a JWT or a user's seed, or without memory. */
bool nats_creds_parse(struct nats_creds *creds, const char *text);
void nats_creds_free(struct nats_creds *creds);

/*
 * Returns the fields of CONNECT that say who we are, or NULL without memory. @token is NULL, a
 * token or USER:PASSWORD, and @nonce is from the server's INFO.
 */
json_t *nats_login_fields(const struct nats_creds *creds, const char *token, const char *nonce);

#endif
