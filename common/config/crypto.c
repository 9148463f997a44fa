/* SPDX-License-Identifier: BSD-2-Clause */
#include <openssl/err.h>
#include <openssl/pem.h>
#include <string.h>

#include "common/config/crypto.h"
#include "common/util/text.h"

/* The reason for OpenSSL's latest failure. This empties its queue of errors. */
static const char *tls_error(void)
{
	const char *reason = ERR_reason_error_string(ERR_peek_error());

	ERR_clear_error();
	return reason ? reason : "TLS failed";
}

/* Returns the certificates in @pem, or NULL if there are none. */
static STACK_OF(X509) * read_certificates(const char *pem)
{
	BIO *bio = BIO_new_mem_buf(pem, -1);
	STACK_OF(X509) *all = sk_X509_new_null();
	X509 *cert;

	while (bio && (cert = PEM_read_bio_X509(bio, NULL, NULL, ""))) {
		if (sk_X509_push(all, cert) <= 0)
			X509_free(cert);
	}
	BIO_free(bio);
	ERR_clear_error();
	if (sk_X509_num(all) > 0)
		return all;
	sk_X509_free(all);
	return NULL;
}

static STACK_OF(X509) * file_certificates(struct config *c, const struct config_file *file)
{
	STACK_OF(X509) *all = read_certificates(file->text);

	if (!all)
		config_error(c, file->line, "%s holds no PEM certificate", file->path);
	return all;
}

static bool use_identity(struct config *c, const struct server_config *s, SSL_CTX *ctx)
{
	STACK_OF(X509) *chain = file_certificates(c, &s->tls_cert);
	X509 *cert = sk_X509_shift(chain);
	BIO *bio = BIO_new_mem_buf(s->tls_key.text, -1);
	EVP_PKEY *key = bio ? PEM_read_bio_PrivateKey(bio, NULL, NULL, "") : NULL;
	bool ok = cert && key && SSL_CTX_use_cert_and_key(ctx, cert, key, chain, 1) == 1;

	if (!key)
		config_error(c, s->tls_key.line, "%s holds no PEM private key without a passphrase",
			     s->tls_key.path);
	else if (cert && !ok)
		config_error(c, s->tls_key.line, "%s does not go with %s: %s", s->tls_key.path,
			     s->tls_cert.path, tls_error());
	BIO_free(bio);
	EVP_PKEY_free(key);
	X509_free(cert);
	sk_X509_pop_free(chain, X509_free);
	return ok;
}

X509_STORE *tls_authorities(struct config *c, const struct config_file *file)
{
	STACK_OF(X509) *all = file_certificates(c, file);
	X509_STORE *store = all ? X509_STORE_new() : NULL;

	for (int i = 0; store && i < sk_X509_num(all); i++)
		X509_STORE_add_cert(store, sk_X509_value(all, i));
	sk_X509_pop_free(all, X509_free);
	return store;
}

static bool require_clients(struct config *c, const struct config_file *file, SSL_CTX *ctx)
{
	X509_STORE *authorities = tls_authorities(c, file);

	if (!authorities)
		return false;
	SSL_CTX_set_cert_store(ctx, authorities);
	SSL_CTX_set_verify(ctx, SSL_VERIFY_PEER | SSL_VERIFY_FAIL_IF_NO_PEER_CERT, NULL);
	return true;
}

SSL_CTX *tls_server_context(struct config *c, const struct server_config *s)
{
	if (!s->tls_cert.path)
		return NULL;
	SSL_CTX *ctx = SSL_CTX_new(TLS_server_method());

	if (!ctx) {
		config_error(c, s->tls_cert.line, "%s", tls_error());
		return NULL;
	}
	SSL_CTX_set_min_proto_version(ctx, TLS1_2_VERSION);
	SSL_CTX_set_options(ctx, SSL_OP_NO_RENEGOTIATION | SSL_OP_NO_TICKET);
	SSL_CTX_set_num_tickets(ctx, 0);
	SSL_CTX_set_session_cache_mode(ctx, SSL_SESS_CACHE_OFF);
	SSL_CTX_set_mode(ctx, SSL_MODE_ENABLE_PARTIAL_WRITE | SSL_MODE_ACCEPT_MOVING_WRITE_BUFFER |
				      SSL_MODE_RELEASE_BUFFERS);
	if (use_identity(c, s, ctx) &&
	    (!s->tls_client_ca.path || require_clients(c, &s->tls_client_ca, ctx)))
		return ctx;
	SSL_CTX_free(ctx);
	return NULL;
}

int secret_decode(const char *text, size_t len, unsigned char key[SECRET_MAX])
{
	if (len > 6 && !strncmp(text, "whsec_", 6)) {
		text += 6;
		len -= 6;
	}
	if (len < 4 || len % 4 || len > SECRET_MAX)
		return -1;
	int n = EVP_DecodeBlock(key, (const unsigned char *)text, (int)len);

	/* OpenSSL counts each byte of padding as a byte of the result. */
	for (size_t i = len - 2; n > 0 && i < len; i++) {
		if (text[i] == '=')
			n--;
	}
	return n;
}

void config_check_crypto(struct config *c)
{
	if (c->errors.len)
		return;
	for (size_t i = 0; i < c->server_count; i++)
		SSL_CTX_free(tls_server_context(c, &c->servers[i]));
	for (size_t i = 0; i < c->subscriber_count; i++) {
		const struct subscriber_config *s = &c->subscribers[i];
		const char *rest = s->secret_file.text, *secret;
		unsigned char key[SECRET_MAX];
		size_t len;

		if (s->ca_file.path && config_first_with_same_ca(c, i) == i)
			sk_X509_pop_free(file_certificates(c, &s->ca_file), X509_free);
		while (rest && (secret = token_next(&rest, &len))) {
			if (secret_decode(secret, len, key) < 16)
				config_error(
					c, s->secret_file.line,
					"%s must hold whsec_ and at least 16 bytes in base64; make one with: echo whsec_$(openssl rand -base64 32)",
					s->secret_file.path);
		}
	}
}
