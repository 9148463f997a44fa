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

static void print_server(const struct server_config *s)
{
	char text[ADDRESS_TEXT_LEN];

	printf("server%s%s:", s->guid ? " " : "", s->guid ? guid_format(text, s->guid) : "");
	for (size_t i = 0; i < s->listen_count; i++)
		printf(" %s", address_format(text, &s->listen[i]));
	printf("%s%s%s%s, as %s\n", s->listen_count ? "" : " off", s->tls_cert.path ? ", TLS" : "",
	       s->token_file.path ? ", tokens" : "", s->allow_count ? ", allow list" : "", s->user);
}

/* So that its writer sees what the file was taken to mean. */
static void print_summary(const struct config *c)
{
	printf("journal: ");
	print_clean(c->state_dir);
	printf(", up to %" PRIu64 " KiB\n", c->journal_size / KIB);
	if (c->host_interval)
		printf("host probes: every %g s, down after %g s\n", (double)c->host_interval / SEC,
		       (double)MAX(c->host_timeout, c->host_interval) / SEC);
	else
		printf("host probes: off\n");
	for (size_t i = 0; i < c->server_count; i++)
		print_server(&c->servers[i]);
	for (size_t i = 0; i < c->subscriber_count; i++)
		printf("subscriber %s: %s, %zu filter items%s\n", c->subscribers[i].name,
		       c->subscribers[i].shown, c->subscribers[i].filter.items,
		       c->subscribers[i].from_always ? ", from always" : "");
	printf("ok\n");
}

int command_check_config(struct options *o)
{
	if (o->argument_count > 1)
		die(EXIT_USAGE, "check-config takes one file");
	struct config *c = need(config_load(o->argument_count ? o->arguments[0] : DEFAULT_CONF_FILE,
					    !o->argument_count));

	config_check_crypto(c);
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
		print_summary(c);
	config_free(c);
	return wrong ? EXIT_NO : 0;
}
