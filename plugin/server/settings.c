/* SPDX-License-Identifier: BSD-2-Clause */
/* Takes new settings as a whole or not at all, and says whom they let in. */
#include <stdlib.h>
#include <string.h>

#include "common/util/text.h"
#include "plugin/server/replay.h"
#include "plugin/server/server.h"

/* Descriptors kept back for the journal, name lookups and refusals. */
#define FILES_RESERVED 96
#define FILES_PER_SUBSCRIBER 6

struct settings *settings_get(struct settings *settings)
{
	settings->refs++;
	return settings;
}

void settings_put(struct settings *settings)
{
	if (!settings || --settings->refs)
		return;
	SSL_CTX_free(settings->tls);
	config_free(settings->config);
	free(settings->tokens);
	free(settings);
}

struct token token_of(const char *text, size_t len)
{
	struct token token;

	SHA256((const unsigned char *)text, len, token.digest);
	return token;
}

/* Digests are compared, so the time depends on neither length nor content. */
bool settings_accept_token(const struct settings *settings, const struct token *token)
{
	bool found = !settings->server->token_file.path;

	for (size_t i = 0; i < settings->token_count; i++)
		found |= !CRYPTO_memcmp(token, &settings->tokens[i], sizeof(*token));
	return found;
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

static void read_tokens(struct settings *settings)
{
	const char *text = settings->server->token_file.text, *rest = text, *token;
	size_t len, count = 0;

	while (rest && token_next(&rest, &len))
		count++;
	settings->tokens = calloc(count + 1, sizeof(*settings->tokens));
	if (!settings->tokens)
		config_error(settings->config, 0, "out of memory");
	while (settings->tokens && text && (token = token_next(&text, &len)))
		settings->tokens[settings->token_count++] = token_of(token, len);
}

static struct settings *settings_new(struct server *s, const char *bundle, size_t len)
{
	struct settings *settings = calloc(1, sizeof(*settings));
	struct config *config = config_unbundle(bundle, len);

	if (!settings || !config) {
		say("out of memory");
		exit(1);
	}
	atomic_init(&settings->refs, 1);
	settings->config = config;
	config_check_crypto(config);
	if (!config->errors.len) {
		settings->server = config_server(config, s->start.sm);
		settings->tls = tls_server_context(config, settings->server);
		read_tokens(settings);
	}
	if (!config->errors.len)
		return settings;
	char *rest = config->errors.data;

	text_clean(s->settings_problem, PROBLEM_LEN, rest, strcspn(rest, "\n"));
	for (char *line; *(line = strsep(&rest, "\n"));)
		say("%s", line);
	say(s->settings ? "the old settings stay in force" :
			  "no socket is opened until that is mended");
	settings_put(settings);
	return NULL;
}

/* A session that was set up under other terms cannot be judged again. */
static bool handshake_changed(const struct settings *old, const struct settings *new)
{
	const char *was = old->server->tls_client_ca.text, *is = new->server->tls_client_ca.text;

	return !old->tls != !new->tls || (is && (!was || strcmp(was, is) != 0));
}

bool settings_apply(struct server *s, const char *bundle, size_t len)
{
	struct settings *old = s->settings, *new = settings_new(s, bundle, len);
	char guid[GUID_TEXT_LEN];

	if (!new)
		return false;
	size_t files = raise_file_limit();
	size_t reserved = FILES_RESERVED + FILES_PER_SUBSCRIBER * new->config->subscriber_count;

	s->settings = new;
	s->settings_problem[0] = '\0';
	s->conn_limit = MIN(new->server->max_connections,
			    files > 2 * reserved ? files - reserved : files / 2);
	listeners_update(s);
	if (old) {
		if (strcmp(old->server->user, new->server->user) != 0)
			say("the new user takes effect when the server is next started");
		conns_review(s, handshake_changed(old, new));
	} else {
		snprintf(s->history.path, PATH_MAX, "%s/%s", new->config->state_dir,
			 guid_format(guid, s->start.sm));
		confine(new->server->user);
		s->replays = replays_start(s->base, &s->history);
		if (!s->replays) {
			say("cannot start a thread");
			exit(1);
		}
	}
	subscribers_update(s);
	settings_put(old);
	return true;
}
