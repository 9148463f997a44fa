/* SPDX-License-Identifier: BSD-2-Clause */
/* ibherald check-config */
#include <inttypes.h>
#include <pwd.h>
#include <stdio.h>

#include "client/cmd/cli/die.h"
#include "client/cmd/commands.h"
#include "client/cmd/output/print.h"
#include "common/config/crypto.h"
#include "common/config/load.h"
#include "common/config/name_map.h"
#include "common/plan/plan_file.h"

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
	printf("counters: every %g s%s\n", (double)limits->interval / SEC,
	       limits->reads_traffic ? "" : ", without traffic");
	for (int i = 0; i < CABLE_COUNTERS; i++) {
		if (limits->of[i].period)
			printf("  %s: up to %" PRIu64 " in %g s\n", counter_names[i],
			       limits->of[i].count, (double)limits->of[i].period / SEC);
		else
			printf("  %s: no limit\n", counter_names[i]);
	}
}

/* Shows the administrator how the file was understood. */
static void print_summary(const struct config *c, const struct port_keys *keys, size_t named,
			  size_t planned)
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
	printf("routes: %s\n", c->routes.are_read ? "read" : "not read");
	if (c->node_name_map)
		printf("node names: %zu\n", named);
	if (c->key_files[KEY_M])
		printf("M_Keys: %zu for single ports and cables, %s for the others\n", keys->count,
		       keys->has_usual ? "one" : "none");
	if (c->plan)
		printf("plan: %zu cables\n", planned);
	if (c->acceptances.count)
		printf("accepted: %zu\n", c->acceptances.count);
	for (size_t i = 0; i < c->server_count; i++)
		print_server(&c->servers[i]);
	for (size_t i = 0; i < c->subscriber_count; i++)
		printf("subscriber %s: %s, %zu filter items%s\n", c->subscribers[i].name,
		       c->subscribers[i].shown, c->subscribers[i].filter.items,
		       c->subscribers[i].from_always ? ", from always" : "");
	printf("ok\n");
}

static void check_keys(struct config *c, enum key_class class, struct port_keys *keys)
{
	struct files files = { 0 };
	char error[400];

	if (c->key_files[class] && !port_keys_load(keys, class, c->key_files, &files,
						   &(struct disk){ 0 }, error, sizeof(error)))
		config_error(c, 0, "%s: %s", key_settings[class], error);
	files_free(&files);
}

/* Returns the number of its names. */
static size_t check_names(struct config *c)
{
	struct files files = { 0 };
	char error[400];
	struct map *names =
		name_map_load(c->node_name_map, &files, &(struct disk){ 0 }, error, sizeof(error));
	size_t count = names ? names->index.count : 0;

	if (!names)
		config_error(c, 0, "node_name_map: %s", error);
	name_map_free(names);
	files_free(&files);
	return count;
}

/* Returns the number of its cables. */
static size_t check_plan(struct config *c)
{
	struct files files = { 0 };
	char error[PLAN_ERROR_LEN];
	struct plan *plan =
		plan_file_load(c->plan, &files, &(struct disk){ 0 }, error, sizeof(error));
	size_t count = plan ? plan_cable_count(plan) : 0;

	if (!plan)
		config_error(c, 0, "plan: %s", error);
	plan_free(plan);
	files_free(&files);
	return count;
}

int command_check_config(struct options *o)
{
	if (o->argument_count > 1)
		die(EXIT_USAGE, "check-config takes one file");
	struct config *c = need(config_load(o->argument_count ? o->arguments[0] : DEFAULT_CONF_FILE,
					    !o->argument_count));

	struct port_keys keys[KEY_CLASSES] = { 0 };

	config_check_crypto(c);
	for (int class = 0; class < KEY_CLASSES; class ++)
		check_keys(c, class, &keys[class]);
	for (size_t i = 0; !c->errors.len && i < c->server_count; i++) {
		const struct passwd *user = getpwnam(c->servers[i].user);

		if (!user || !user->pw_uid)
			config_error(c, 0, "user %s %s", c->servers[i].user,
				     user ? "is root" : "does not exist on this host");
	}
	size_t named = c->node_name_map ? check_names(c) : 0;
	size_t planned = c->plan ? check_plan(c) : 0;
	bool wrong = c->errors.len;

	if (wrong)
		fputs(c->errors.data, stderr);
	else
		print_summary(c, &keys[KEY_M], named, planned);
	for (int class = 0; class < KEY_CLASSES; class ++)
		port_keys_free(&keys[class]);
	config_free(c);
	return wrong ? EXIT_NO : 0;
}
