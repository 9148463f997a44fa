/* SPDX-License-Identifier: BSD-2-Clause */
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "client/cmd/connect.h"
#include "client/cmd/die.h"
#include "common/util/text.h"

#define FETCH_TIMEOUT_MS 10000

void die_unreachable(const char *why)
{
	const char *advice =
		"Is OpenSM running with the plugin? Run 'grep ibherald' on its log, or name the server with --server HOST:PORT.";

	if (strstr(why, "HTTP 401"))
		advice = "Give a token with --token-file FILE.";
	else if (strstr(why, "HTTP "))
		advice = "See the [server] section of the server's configuration.";
	else if (strstr(why, "TLS"))
		advice = "See --ca-file, --cert-file and --key-file.";
	die(EXIT_UNREACHABLE, "%s. %s", why, advice);
}

static const char *or_variable(const char *value, const char *name)
{
	const char *preset = getenv(name);

	if (value)
		return value;
	return preset && *preset ? preset : NULL;
}

bool server_is_given(const struct options *o)
{
	bool journal_is_given = o->state_dir || o->conf_file;

	return o->server || (!journal_is_given && or_variable(NULL, "IBHERALD_SERVER"));
}

void client_set(struct ibherald *client, const char *name, const char *value)
{
	if (value && ibherald_set(client, name, value) < 0)
		die(EXIT_USAGE, "%s", ibherald_error(client));
}

void client_set_filters(struct ibherald *client, const struct options *o)
{
	for (int field = 0; field < FILTER_FIELDS; field++)
		client_set(client, filter_names[field], o->lists[field].data);
}

struct ibherald *client_open(const struct options *o)
{
	struct ibherald *client = need(ibherald_new());

	if (ibherald_add_server(client, o->server) < 0)
		die(errno == EHOSTUNREACH ? EXIT_UNREACHABLE : EXIT_USAGE, "%s",
		    ibherald_error(client));
	client_set(client, "token_file", or_variable(o->token_file, "IBHERALD_TOKEN_FILE"));
	client_set(client, "ca_file", or_variable(o->ca_file, "IBHERALD_CA_FILE"));
	client_set(client, "cert_file", o->cert_file);
	client_set(client, "key_file", o->key_file ? o->key_file : o->cert_file);
	return client;
}

json_t *client_get(struct ibherald *client, const char *target)
{
	char *body = ibherald_fetch(client, target, FETCH_TIMEOUT_MS);
	json_t *value = body ? json_loads(body, 0, NULL) : NULL;

	if (body && !json_object_get(value, "id"))
		die(EXIT_UNREACHABLE, "that is not an ibherald server; check --server");
	free(body);
	return value;
}
