/* SPDX-License-Identifier: BSD-2-Clause */
#include <errno.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "client/cmd/cli/die.h"
#include "client/cmd/fabric/connect.h"
#include "common/model/store/server_view.h"
#include "common/util/array.h"
#include "common/util/net.h"
#include "common/util/text.h"

#define FETCH_TIMEOUT_MS 10000
#define INSPECTION_PAUSE_MS 50
/* A server that has given its status may take a while over a large fabric or journal. */
#define LONG_FETCH_TIMEOUT_MS 120000

const char *advice_for_unreachable(const char *why)
{
	if (strstr(why, "NATS carries only"))
		return "Name a server's own address with --server HOST:PORT.";
	if (strstr(why, "NATS refuses us"))
		return "Give its credentials with --token-file FILE.";
	if (strstr(why, "HTTP 401"))
		return "Give a token with --token-file FILE.";
	if (strstr(why, "HTTP "))
		return "See the [server] section of the server's configuration.";
	if (strstr(why, "TLS"))
		return "See --ca-file, --cert-file and --key-file.";
	if (strstr(why, "nats://"))
		return "See 'ibherald status' and the log on the subnet manager's host.";
	return "Is OpenSM running with the plugin? Run 'grep ibherald' on its log, or name the server with --server HOST:PORT.";
}

void die_unreachable(const char *why)
{
	die(EXIT_UNREACHABLE, "%s. %s", why, advice_for_unreachable(why));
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

bool has_only_nats(const struct options *o)
{
	const char *list = or_variable(o->server, "IBHERALD_SERVER");
	char *copy = need(strdup(list ? list : "")), *rest = copy;
	bool is_nats = false;

	for (const char *item;
	     (item = text_item(&rest)) && (is_nats = server_is_nats(item, is_nats));)
		;
	free(copy);
	return is_nats;
}

static bool try_set(struct ibherald *client, const char *name, const char *value)
{
	return !value || ibherald_set(client, name, value) == 0;
}

void client_set(struct ibherald *client, const char *name, const char *value)
{
	if (!try_set(client, name, value))
		die(EXIT_USAGE, "%s", ibherald_error(client));
}

void client_set_filters(struct ibherald *client, const struct options *o)
{
	for (int field = 0; field < FILTER_FIELDS; field++)
		client_set(client, filter_names[field], o->lists[field].data);
}

bool client_try_access(struct ibherald *client, const struct options *o)
{
	const char *cert_file = or_variable(o->cert_file, "IBHERALD_CERT_FILE");
	const char *key_file = o->key_file;

	/* $IBHERALD_KEY_FILE is used only with the certificate from $IBHERALD_CERT_FILE. */
	if (!o->cert_file && cert_file)
		key_file = or_variable(key_file, "IBHERALD_KEY_FILE");
	return try_set(client, "ca_file", or_variable(o->ca_file, "IBHERALD_CA_FILE")) &&
	       try_set(client, "cert_file", cert_file) &&
	       try_set(client, "key_file", key_file ? key_file : cert_file) &&
	       try_set(client, "token_file", or_variable(o->token_file, "IBHERALD_TOKEN_FILE"));
}

static void client_set_access(struct ibherald *client, const struct options *o)
{
	if (!client_try_access(client, o))
		die(EXIT_USAGE, "%s", ibherald_error(client));
}

/* Returns false if no server's name can be looked up, and warns once if only some can. */
static bool client_add_servers(struct ibherald *client, const char *servers)
{
	static bool has_warned;

	if (ibherald_add_server(client, servers) < 0) {
		if (errno != EHOSTUNREACH)
			die(EXIT_USAGE, "%s", ibherald_error(client));
		return false;
	}
	if (*ibherald_error(client) && !has_warned) {
		warn_user("%s; going on without it", ibherald_error(client));
		has_warned = true;
	}
	return true;
}

struct ibherald *client_open(const struct options *o)
{
	struct ibherald *client = need(ibherald_new());

	if (!client_add_servers(client, o->server))
		die(EXIT_UNREACHABLE, "%s", ibherald_error(client));
	client_set_access(client, o);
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

char *client_fetch(struct ibherald *client, const char *target)
{
	char *body = ibherald_fetch(client, target, LONG_FETCH_TIMEOUT_MS);

	if (!body && strstr(ibherald_error(client), "HTTP 400"))
		die(EXIT_USAGE, "%s", ibherald_error(client));
	if (!body)
		die_unreachable(ibherald_error(client));
	return body;
}

json_t *client_fetch_json(struct ibherald *client, const char *target)
{
	char *text = client_fetch(client, target);
	json_t *answer = json_loads(text, 0, NULL);

	free(text);
	if (!answer)
		die(EXIT_UNREACHABLE, "that is not an ibherald server; check --server");
	return answer;
}

/* A server that sees nothing will not inspect anything soon. */
static bool awaits_inspection(const json_t *status)
{
	enum reason lost_for = json_to_server_view(status).lost_for;

	return !json_get_flag(status, "inspected") && (!lost_for || lost_for == REASON_STARTING);
}

static json_t *get_status(struct ibherald *client, int64_t inspection_wait)
{
	int64_t deadline = clock_mono() + inspection_wait;
	json_t *status;

	while ((status = client_get(client, "/v1/status")) && awaits_inspection(status) &&
	       clock_mono() < deadline) {
		json_decref(status);
		poll(NULL, 0, INSPECTION_PAUSE_MS);
	}
	return status;
}

/* If @address is NULL, the default server is used. */
static void reach_server(const struct options *o, const char *address, struct reached *r)
{
	struct ibherald *client = need(ibherald_new());

	r->given++;
	/* reach_servers() has said which names cannot be looked up. */
	if (!client_add_servers(client, address)) {
		ibherald_free(client);
		return;
	}
	client_set_access(client, o);

	json_t *status = get_status(client, o->inspection_wait);

	if (!status) {
		buffer_printf(&r->errors, "%s%s", r->errors.len ? "; " : "",
			      ibherald_error(client));
		ibherald_free(client);
		return;
	}
	struct reached_server *place = need(ARRAY_APPEND(r->all, r->count));

	for (; place > r->all && server_view_is_better(json_to_server_view(status),
						       json_to_server_view(place[-1].status));
	     place--)
		place[0] = place[-1];
	*place = (struct reached_server){ client, status, need(strdup(address ?: "")) };
}

void reach_servers(const struct options *o, struct reached *r)
{
	const char *list = or_variable(o->server, "IBHERALD_SERVER");
	static bool has_warned;

	/* The library checks the list as a whole, and its length. */
	ibherald_free(client_open(o));
	*r = (struct reached){ 0 };
	if (!list) {
		reach_server(o, NULL, r);
		return;
	}
	char *copy = need(strdup(list)), *rest = copy;
	bool is_nats = false;

	for (const char *address; (address = text_item(&rest));) {
		is_nats = server_is_nats(address, is_nats);
		if (!is_nats)
			reach_server(o, address, r);
	}
	free(copy);
	if (has_only_nats(o))
		buffer_printf(&r->errors, ONLY_NATS);
	if (r->count && r->errors.len && !has_warned) {
		warn_user("%s; going on with the other servers", r->errors.data);
		has_warned = true;
	}
}

void reached_free(struct reached *r)
{
	for (size_t i = 0; i < r->count; i++) {
		ibherald_free(r->all[i].client);
		json_decref(r->all[i].status);
		free(r->all[i].address);
	}
	free(r->all);
	buffer_free(&r->errors);
}
