/* SPDX-License-Identifier: BSD-2-Clause */
/* ibherald check-config */
#include <inttypes.h>
#include <pwd.h>
#include <stdio.h>

#include "client/cmd/commands.h"
#include "client/cmd/die.h"
#include "client/cmd/print.h"
#include "common/config/crypto.h"
#include "common/config/load.h"
#include "common/config/m_keys.h"

static void print_server(const struct server_config *s)
{
	char text[ADDRESS_TEXT_LEN];

	printf("server%s%s:", s->guid ? " " : "", s->guid ? guid_format(text, s->guid) : "");
	for (size_t i = 0; i < s->listen_count; i++)
		printf(" %s", address_format(text, &s->listen[i]));
	printf("%s%s%s%s, as %s\n", s->listen_count ? "" : " off", s->tls_cert.path ? ", TLS" : "",
	       s->token_file.path ? ", tokens" : "", s->allow_count ? ", allow list" : "", s->user);
}

static void print_counters(const struct counter_limits *limits)
{
	if (!limits->interval) {
		printf("counters: off\n");
		return;
	}
	printf("counters: every %g s\n", (double)limits->interval / SEC);
	for (int i = 0; i < CABLE_COUNTERS; i++) {
		if (limits->of[i].period)
			printf("  %s: up to %" PRIu64 " in %g s\n", counter_names[i],
			       limits->of[i].count, (double)limits->of[i].period / SEC);
		else
			printf("  %s: no limit\n", counter_names[i]);
	}
}

/* So that its writer sees what the file was taken to mean. */
static void print_summary(const struct config *c, const struct m_keys *keys)
{
	printf("journal: ");
	print_clean(c->state_dir);
	printf(", up to %" PRIu64 " KiB\n", c->journal_size / KIB);
	if (c->host_interval)
		printf("host probes: every %g s, down after %g s\n", (double)c->host_interval / SEC,
		       (double)MAX(c->host_timeout, c->host_interval) / SEC);
	else
		printf("host probes: off\n");
	printf("link probes: %" PRIu64 " in flight, timeout %g s; %" PRIu64
	       " probes a second in all\n",
	       c->limits.window, (double)c->limits.timeout / SEC, c->limits.rate);
	print_counters(&c->counters);
	if (c->m_key_file)
		printf("M_Keys: %zu for single ports and cables, %s for the others\n", keys->count,
		       keys->has_usual ? "one" : "none");
	for (size_t i = 0; i < c->server_count; i++)
		print_server(&c->servers[i]);
	for (size_t i = 0; i < c->subscriber_count; i++)
		printf("subscriber %s: %s, %zu filter items%s\n", c->subscribers[i].name,
		       c->subscribers[i].shown, c->subscribers[i].filter.items,
		       c->subscribers[i].from_always ? ", from always" : "");
	printf("ok\n");
}

static void check_keys(struct config *c, struct m_keys *keys)
{
	struct files files = { 0 };
	char error[400];

	if (!m_keys_load(keys, c->m_key_file, &files, &(struct disk){ 0 }, error, sizeof(error)))
		config_error(c, 0, "m_key_file: %s", error);
	files_free(&files);
}

int command_check_config(struct options *o)
{
	if (o->argument_count > 1)
		die(EXIT_USAGE, "check-config takes one file");
	struct config *c = need(config_load(o->argument_count ? o->arguments[0] : DEFAULT_CONF_FILE,
					    !o->argument_count));

	struct m_keys keys = { 0 };

	config_check_crypto(c);
	if (c->m_key_file)
		check_keys(c, &keys);
	for (size_t i = 0; !c->errors.len && i < c->server_count; i++) {
		const struct passwd *user = getpwnam(c->servers[i].user);

		if (!user || !user->pw_uid)
			config_error(c, 0, "user %s %s", c->servers[i].user,
				     user ? "is root" : "does not exist on this host");
	}
	bool wrong = c->errors.len;

	if (wrong)
		fputs(c->errors.data, stderr);
	else
		print_summary(c, &keys);
	m_keys_free(&keys);
	config_free(c);
	return wrong ? EXIT_NO : 0;
}
