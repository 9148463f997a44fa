/* SPDX-License-Identifier: BSD-2-Clause */
#include <openssl/evp.h>
#include <stdlib.h>
#include <string.h>

#include "client/lib/nats_login.h"

#define JWT_TITLE "BEGIN NATS USER JWT"
#define SEED_TITLE "BEGIN USER NKEY SEED"
/* A seed is the base32 of two bytes that give its kind, the key, and two bytes of a checksum. */
#define SEED_KIND_BYTES 2
#define SEED_TEXT_LEN 58
#define SIGNATURE_BYTES 64

bool nats_is_creds_file(const char *text)
{
	return text && strstr(text, JWT_TITLE);
}

/* Returns the word on the line after @title. Without one, *@len is 0. */
static const char *word_under(const char *text, const char *title, size_t *len)
{
	const char *at = strstr(text, title);

	at = at ? strchrnul(at, '\n') : "";
	at += strspn(at, " \t\r\n");
	*len = strcspn(at, " \t\r\n");
	return at;
}

static bool decode_seed(const char *text, unsigned char seed[NATS_SEED_BYTES])
{
	static const char digits[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZ234567";
	unsigned int bits = 0, bit_count = 0;

	for (size_t bytes = 0; bytes < SEED_KIND_BYTES + NATS_SEED_BYTES;) {
		const char *digit = strchr(digits, *text++);

		if (!digit)
			return false;
		bits = bits << 5 | (unsigned int)(digit - digits);
		bit_count += 5;
		if (bit_count < 8)
			continue;
		bit_count -= 8;
		if (bytes >= SEED_KIND_BYTES)
			seed[bytes - SEED_KIND_BYTES] = (unsigned char)(bits >> bit_count);
		bytes++;
	}
	return true;
}

bool nats_creds_parse(struct nats_creds *creds, const char *text)
{
	size_t jwt_len, seed_len;
	const char *jwt = word_under(text, JWT_TITLE, &jwt_len);
	const char *seed = word_under(text, SEED_TITLE, &seed_len);

	nats_creds_free(creds);
	if (jwt_len && seed_len == SEED_TEXT_LEN && !strncmp(seed, "SU", 2) &&
	    decode_seed(seed, creds->seed))
		creds->jwt = strndup(jwt, jwt_len);
	return creds->jwt;
}

void nats_creds_free(struct nats_creds *creds)
{
	free(creds->jwt);
	explicit_bzero(creds, sizeof(*creds));
}

/* Returns the signature in base64, or NULL. */
static json_t *sign(const struct nats_creds *creds, const char *nonce)
{
	EVP_PKEY *key =
		EVP_PKEY_new_raw_private_key(EVP_PKEY_ED25519, NULL, creds->seed, NATS_SEED_BYTES);
	EVP_MD_CTX *context = EVP_MD_CTX_new();
	unsigned char signature[SIGNATURE_BYTES], text[2 * SIGNATURE_BYTES];
	size_t len = sizeof(signature);
	bool is_signed = key && context &&
			 EVP_DigestSignInit(context, NULL, NULL, NULL, key) == 1 &&
			 EVP_DigestSign(context, signature, &len, (const unsigned char *)nonce,
					strlen(nonce)) == 1;

	EVP_MD_CTX_free(context);
	EVP_PKEY_free(key);
	if (!is_signed)
		return NULL;
	EVP_EncodeBlock(text, signature, (int)len);
	return json_string((const char *)text);
}

json_t *nats_login_fields(const struct nats_creds *creds, const char *token, const char *nonce)
{
	const char *colon = token ? strchr(token, ':') : NULL;

	if (creds->jwt)
		return json_pack("{ss so}", "jwt", creds->jwt, "sig", sign(creds, nonce));
	if (colon)
		return json_pack("{ss% ss}", "user", token, (size_t)(colon - token), "pass",
				 colon + 1);
	return json_pack("{ss*}", "auth_token", token);
}
