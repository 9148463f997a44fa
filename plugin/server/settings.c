/* SPDX-License-Identifier: BSD-2-Clause */
#include <stdlib.h>
#include <string.h>

#include "common/config/load.h"
#include "common/util/array.h"
#include "common/util/text.h"
#include "plugin/server/settings.h"

struct settings *settings_hold(struct settings *settings)
{
	settings->refs++;
	return settings;
}

void settings_release(struct settings *settings)
{
	if (!settings || --settings->refs)
		return;
	for (size_t i = 0; settings->destinations && i < settings->config->subscriber_count; i++)
		X509_STORE_free(settings->destinations[i].authorities);
	SSL_CTX_free(settings->tls);
	config_free(settings->config);
	free(settings->destinations);
	free(settings->tokens);
	free(settings);
}

struct token token_of(const char *text, size_t len)
{
	struct token token;

	SHA256((const unsigned char *)text, len, token.digest);
	return token;
}

/* Every digest is compared in full, so the time depends on neither length nor content. */
bool settings_accept_token(const struct settings *settings, const struct token *token)
{
	int matches = 0;

	for (size_t i = 0; i < settings->token_count; i++)
		matches += CRYPTO_memcmp(token, &settings->tokens[i], sizeof(*token)) == 0;
	return matches || !settings->server->token_file.path;
}

bool settings_allow(const struct settings *settings, const struct in6_addr *ip)
{
	const struct server_config *server = settings->server;

	for (size_t i = 0; i < server->allow_count; i++) {
		if (network_contains(&server->allow[i], ip))
			return true;
	}
	return !server->allow_count;
}

bool settings_change_handshake(const struct settings *older, const struct settings *newer)
{
	const char *old_ca = older->server->tls_client_ca.text;
	const char *new_ca = newer->server->tls_client_ca.text;

	if ((older->tls != NULL) != (newer->tls != NULL))
		return true;
	return new_ca && (!old_ca || strcmp(old_ca, new_ca) != 0);
}

/* This function and the next return -1 without memory. */
static int read_tokens(struct settings *settings)
{
	const char *rest = settings->server->token_file.text, *text;
	size_t len;

	while (rest && (text = token_next(&rest, &len))) {
		struct token *token = ARRAY_APPEND(settings->tokens, settings->token_count);

		if (!token)
			return -1;
		*token = token_of(text, len);
	}
	return 0;
}

static int make_destinations(struct settings *settings)
{
	struct config *config = settings->config;

	settings->destinations = calloc(config->subscriber_count + 1, sizeof(struct destination));
	if (!settings->destinations)
		return -1;
	for (size_t i = 0; i < config->subscriber_count; i++) {
		struct destination *d = &settings->destinations[i];
		size_t first = config_first_with_same_ca(config, i);

		d->config = &config->subscribers[i];
		if (!d->config->ca_file.path)
			continue;
		if (first == i)
			d->authorities = tls_authorities(config, &d->config->ca_file);
		else if (X509_STORE_up_ref(settings->destinations[first].authorities))
			d->authorities = settings->destinations[first].authorities;
		if (!d->authorities)
			return -1;
	}
	return 0;
}

struct settings *settings_new(const char *bundle, size_t len, uint64_t sm)
{
	struct config *config = config_unbundle(bundle, len);
	struct settings *settings = config ? calloc(1, sizeof(*settings)) : NULL;

	if (!settings) {
		config_free(config);
		return NULL;
	}
	atomic_init(&settings->refs, 1);
	settings->config = config;
	config_check_crypto(config);
	if (config->errors.len)
		return settings;
	settings->server = config_server(config, sm);
	settings->tls = tls_server_context(config, settings->server);
	if (read_tokens(settings) < 0 || make_destinations(settings) < 0)
		config_error(config, 0, "out of memory");
	return settings;
}
