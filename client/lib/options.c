/* SPDX-License-Identifier: BSD-2-Clause */
#include <errno.h>
#include <fcntl.h>
#include <netdb.h>
#include <openssl/err.h>
#include <stdlib.h>
#include <string.h>

#include "client/lib/grace.h"
#include "client/lib/options.h"
#include "common/config/config.h"
#include "common/util/query.h"
#include "common/util/text.h"
#include "common/util/timestamp.h"

#define NATS_PORT "4222"

int options_need_tls(struct client_options *o, struct last_error *err)
{
	if (o->tls)
		return 0;
	o->tls = SSL_CTX_new(TLS_client_method());
	if (!o->tls)
		return fail_with(err, ENOMEM, "cannot set up TLS");
	SSL_CTX_set_min_proto_version(o->tls, TLS1_2_VERSION);
	SSL_CTX_set_verify(o->tls, SSL_VERIFY_PEER, NULL);
	SSL_CTX_set_default_passwd_cb_userdata(o->tls, "");
	SSL_CTX_set_default_verify_paths(o->tls);
	return 0;
}

/* Moves *@text past @prefix if it begins with @prefix, in any letter case. */
static bool skip_prefix(const char **text, const char *prefix)
{
	if (strncasecmp(*text, prefix, strlen(prefix)) != 0)
		return false;
	*text += strlen(prefix);
	return true;
}

/* A server whose name cannot be looked up is kept, so adding it again must reuse its entry. */
static int keep_server(struct server_address *all, size_t *count,
		       const struct server_address *server, size_t room, struct last_error *err)
{
	struct server_address *kept = all;

	while (kept < all + *count && (kept->count || strcmp(kept->label, server->label) != 0))
		kept++;
	if (kept == all + room)
		return fail_with(err, E2BIG, "a client may have at most %d servers", SERVERS_MAX);
	if (kept == all + *count)
		all[(*count)++] = *server;
	int rc = server_address_look_up(kept);

	if (rc)
		return fail_with(err, EHOSTUNREACH, "cannot look up %s: %s", server->endpoint.host,
				 gai_strerror(rc));
	return 0;
}

static int add_nats_node(struct client_options *o, const char *address, struct last_error *err)
{
	struct nats_options *nats = &o->nats;
	struct server_address node = { 0 };
	size_t len = strcspn(address, "/");
	const char *fabric = address[len] ? address + len + 1 : "";

	if (strchr(address, '@'))
		return fail_with(
			err, EINVAL,
			"any user could read a password in a server's address; put USER:PASSWORD in the token's file");
	if (!endpoint_parse(address, len, NATS_PORT, &node.endpoint) ||
	    fabric[strspn(fabric, NATS_WORD_LETTERS)] || strlen(fabric) >= sizeof(nats->fabric))
		return fail_with(
			err, EINVAL,
			"\"%.100s\" is not a NATS server; write nats://HOST:PORT or nats://HOST:PORT/FABRIC",
			address);
	if (*fabric && *nats->fabric && strcmp(fabric, nats->fabric) != 0)
		return fail_with(err, EINVAL,
				 "the fabrics %s and %s are both named; name none to follow all",
				 nats->fabric, fabric);
	if (*fabric)
		text_copy(nats->fabric, sizeof(nats->fabric), fabric);
	text_format(node.label, sizeof(node.label), "nats://%s", address);
	return keep_server(nats->nodes, &nats->count, &node,
			   o->server_count < SERVERS_MAX ? SERVERS_MAX : 0, err);
}

static int add_server(struct client_options *o, const char *text, bool is_nats,
		      struct last_error *err)
{
	const char *address = text;

	if (is_nats) {
		skip_prefix(&address, "nats://");
		return add_nats_node(o, address, err);
	}
	struct server_address server = { .tls = skip_prefix(&address, "https://") };

	if (!server.tls)
		skip_prefix(&address, "http://");
	size_t len = strcspn(address, "/");
	bool has_path = address[len] && address[len + 1];

	if (has_path || !endpoint_parse(address, len, DEFAULT_PORT, &server.endpoint))
		return fail_with(
			err, EINVAL,
			"\"%.100s\" is not a server; write HOST:PORT, [IPV6]:PORT, https://HOST:PORT or nats://HOST:PORT",
			text);
	if (server.tls && options_need_tls(o, err) < 0)
		return -1;
	text_copy(server.label, sizeof(server.label), text);
	/* The bus needs a place for at least one of its engines. */
	return keep_server(o->servers, &o->server_count, &server, SERVERS_MAX - !!o->nats.count,
			   err);
}

static const char *variable(const char *name)
{
	const char *value = secure_getenv(name);

	return value && *value ? value : NULL;
}

static const char *default_servers(void)
{
	const char *preset = variable("IBHERALD_SERVER");

	return preset ? preset : DEFAULT_ADDRESS;
}

int options_add_servers(struct client_options *o, const char *list, struct last_error *err)
{
	char *copy = strdup(list ? list : default_servers()), *rest = copy;
	size_t before = o->server_count, nodes_before = o->nats.count, resolved = 0, unresolved = 0;
	bool had_fabric = *o->nats.fabric, is_nats = false;
	int rc = 0;

	if (!copy)
		return fail_with(err, ENOMEM, "out of memory");
	*err->text = '\0';
	for (char *text; !rc && (text = text_item(&rest));) {
		is_nats = server_is_nats(text, is_nats);
		if (add_server(o, text, is_nats, err) == 0)
			resolved++;
		else if (errno == EHOSTUNREACH)
			unresolved++;
		else
			rc = -1;
	}
	free(copy);
	if (rc) {
		o->server_count = before;
		o->nats.count = nodes_before;
		if (!had_fabric)
			*o->nats.fabric = '\0';
		return -1;
	}
	if (resolved)
		return 0;
	if (!unresolved)
		return fail_with(err, EINVAL, "the list of servers is empty");
	errno = EHOSTUNREACH;
	return -1;
}

void options_free(struct client_options *o)
{
	for (size_t i = 0; i < o->server_count; i++)
		server_address_free(&o->servers[i]);
	for (size_t i = 0; i < o->nats.count; i++)
		server_address_free(&o->nats.nodes[i]);
	nats_creds_free(&o->nats.creds);
	filter_free(&o->filter);
	SSL_CTX_free(o->tls);
	own_ports_free(&o->own);
	filter_free(&o->single_ports);
	free(o->token_file);
	buffer_free(&o->filters);
	free(o->token);
}

static int set_token(struct client_options *o, const char *token, size_t len,
		     struct last_error *err)
{
	if (!len || len > TOKEN_LEN_MAX || strcspn(token, " \t\r\n") < len)
		return fail_with(err, EINVAL, "a token is one word of at most %d bytes",
				 TOKEN_LEN_MAX);
	nats_creds_free(&o->nats.creds);
	free(o->token);
	o->token = strndup(token, len);
	return o->token ? 0 : fail_with(err, ENOMEM, "out of memory");
}

/* text_hash() would miss a change of letter case. */
static uint64_t hash_of(const struct buffer *text)
{
	uint64_t hash = 0;

	for (size_t i = 0; i < text->len; i++)
		hash = hash_pair(hash, (unsigned char)text->data[i]);
	return hash;
}

static int read_token_file(struct client_options *o, struct last_error *err)
{
	const char *path = o->token_file;
	struct buffer text = { 0 };
	int rc = buffer_read_file(&text, AT_FDCWD, path, CONFIG_FILE_MAX);
	const char *rest = text.data;
	size_t len = 0;

	if (rc < 0) {
		rc = fail_with(err, errno, "cannot read %s: %s", path, strerror(errno));
	} else if (nats_is_creds_file(rest)) {
		if (!nats_creds_parse(&o->nats.creds, rest))
			rc = fail_with(err, EINVAL, "%s lacks a user's JWT or seed", path);
	} else {
		const char *token = token_next(&rest, &len);

		rc = set_token(o, token ? token : "", len, err);
	}
	if (rc == 0)
		o->token_file_hash = hash_of(&text);
	buffer_free(&text);
	return rc;
}

/* The path is kept also if the file cannot be read, as it may be there by the time it is needed. */
static int set_token_file(struct client_options *o, const char *path, struct last_error *err)
{
	char *folder = *path == '/' ? NULL : get_current_dir_name();

	free(o->token_file);
	/* The program may change its directory before the file is read again. */
	if (asprintf(&o->token_file, "%s%s%s", folder ? folder : "", folder ? "/" : "", path) < 0)
		o->token_file = NULL;
	free(folder);
	return o->token_file ? read_token_file(o, err) : fail_with(err, ENOMEM, "out of memory");
}

bool options_renew_token(struct client_options *o)
{
	uint64_t before = o->token_file_hash;
	struct last_error ignored;

	return o->token_file && read_token_file(o, &ignored) == 0 && o->token_file_hash != before;
}

int options_open_exchange(const struct client_options *o, struct exchange *x,
			  const struct server_address *server, const char *target)
{
	struct buffer headers = { 0 };

	if (o->token)
		buffer_printf(&headers, "Authorization: Bearer %s\r\n", o->token);
	if (o->own.names.len)
		buffer_printf(&headers, ASKER_HEADER ": %s\r\n", o->own.names.data);
	int rc = exchange_open(x, server, o->tls, target, headers.len ? headers.data : "");

	buffer_free(&headers);
	return rc;
}

static int set_tls_file(struct client_options *o, const char *name, const char *path,
			struct last_error *err)
{
	int ok;

	if (options_need_tls(o, err) < 0)
		return -1;
	if (!strcmp(name, "ca_file")) {
		/* Trust that authority alone, and not the system's too. */
		SSL_CTX_set_cert_store(o->tls, X509_STORE_new());
		ok = SSL_CTX_load_verify_locations(o->tls, path, NULL);
	} else if (!strcmp(name, "cert_file")) {
		ok = SSL_CTX_use_certificate_chain_file(o->tls, path);
	} else {
		ok = SSL_CTX_use_PrivateKey_file(o->tls, path, SSL_FILETYPE_PEM);
	}
	ERR_clear_error();
	o->tls_for_all = true;
	o->has_ca |= ok == 1 && !strcmp(name, "ca_file");
	o->has_key |= ok == 1 && !strcmp(name, "key_file");
	if (ok == 1)
		return 0;
	return fail_with(err, EINVAL,
			 "%s: %s cannot be read, is not PEM, or does not go with the certificate",
			 name, path);
}

static int set_filter(struct client_options *o, enum filter_field field, const char *value,
		      struct last_error *err)
{
	struct filter filter = { 0 };
	char error[256];
	int rc = filter_add(&filter, field, value, error, sizeof(error));

	filter_free(&filter);
	if (rc < 0)
		return fail_with(err, EINVAL, "%s", error);
	/* A bad value has been refused above, before any of its items could take effect. */
	if (filter_add(&o->filter, field, value, error, sizeof(error)) < 0)
		return fail_with(err, EINVAL, "%s", error);
	query_add(&o->filters, filter_names[field], value);
	return o->filters.failed ? fail_with(err, ENOMEM, "out of memory") : 0;
}

static int set_single_ports(struct client_options *o, const char *patterns, struct last_error *err)
{
	char error[256];

	if (filter_add(&o->single_ports, FILTER_HOST, patterns, error, sizeof(error)) < 0)
		return fail_with(err, EINVAL,
				 "\"%.80s\" is no list of devices, such as mlx5_[0-7] or *",
				 patterns);
	return 0;
}

int options_set(struct client_options *o, const char *name, const char *value,
		struct last_error *err)
{
	int field = text_lookup(name, filter_names, FILTER_FIELDS);
	int64_t time;

	if (field >= 0)
		return set_filter(o, field, value, err);
	if (!strcmp(name, "token"))
		return set_token(o, value, strlen(value), err);
	if (!strcmp(name, "token_file"))
		return set_token_file(o, value, err);
	if (!strcmp(name, "ports"))
		return set_single_ports(o, value, err);
	if (!strcmp(name, "ca_file") || !strcmp(name, "cert_file") || !strcmp(name, "key_file"))
		return set_tls_file(o, name, value, err);
	if (!strcmp(name, "after") && *value && strlen(value) < sizeof(o->after))
		text_copy(o->after, sizeof(o->after), value);
	else if (!strcmp(name, "since") && time_parse(value, &time))
		time_format(o->since, MAX(time, 0));
	else if (!strcmp(name, "grace") && grace_parse(value, &time))
		o->grace = time;
	else if (!strcmp(name, "crash_grace") && grace_parse(value, &time))
		o->crash_grace = time;
	else if (!strcmp(name, "job") && !strcmp(value, "yes"))
		o->is_job = true;
	else if (!strcmp(name, "state") && !strcmp(value, "all"))
		o->all_states = true;
	else
		return fail_with(err, EINVAL, "%.40s = \"%.80s\" is no option, or no value for it",
				 name, value);
	return 0;
}

static int set_if_given(struct client_options *o, const char *name, const char *value,
			struct last_error *err)
{
	return value ? options_set(o, name, value, err) : 0;
}

/* An option that the program has set takes precedence over its environment variable. */
static int take_environment(struct client_options *o, struct last_error *err)
{
	const char *token = o->token || o->token_file ? NULL : variable("IBHERALD_TOKEN_FILE");
	const char *ca = o->has_ca ? NULL : variable("IBHERALD_CA_FILE");
	const char *cert = o->has_key ? NULL : variable("IBHERALD_CERT_FILE");
	const char *key = cert ? variable("IBHERALD_KEY_FILE") : NULL;

	if (set_if_given(o, "ca_file", ca, err) < 0 || set_if_given(o, "cert_file", cert, err) < 0)
		return -1;
	if (set_if_given(o, "key_file", key ? key : cert, err) < 0)
		return -1;
	return set_if_given(o, "token_file", token, err);
}

int options_complete(struct client_options *o, struct last_error *err)
{
	if (!o->server_count && !o->nats.count && options_add_servers(o, NULL, err) < 0)
		return -1;
	if (!o->is_complete && take_environment(o, err) < 0)
		return -1;
	o->is_complete = true;
	for (size_t i = 0; o->tls_for_all && i < o->server_count; i++)
		o->servers[i].tls = true;
	return 0;
}
