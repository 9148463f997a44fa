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

static int need_tls(struct client_options *o, struct failure *failure)
{
	if (o->tls)
		return 0;
	o->tls = SSL_CTX_new(TLS_client_method());
	if (!o->tls)
		return fail_with(failure, ENOMEM, "cannot set up TLS");
	SSL_CTX_set_min_proto_version(o->tls, TLS1_2_VERSION);
	SSL_CTX_set_verify(o->tls, SSL_VERIFY_PEER, NULL);
	SSL_CTX_set_default_passwd_cb_userdata(o->tls, "");
	SSL_CTX_set_default_verify_paths(o->tls);
	return 0;
}

/* Moves *@text past @prefix if it begins with that, in any letter case. */
static bool skip_prefix(const char **text, const char *prefix)
{
	if (strncasecmp(*text, prefix, strlen(prefix)) != 0)
		return false;
	*text += strlen(prefix);
	return true;
}

/* A name that cannot be looked up is kept, and a program may add it again and again. */
static struct origin *unresolved_twin(struct client_options *o, const char *label)
{
	for (size_t i = 0; i < o->server_count; i++) {
		if (!o->servers[i].count && !strcmp(o->servers[i].label, label))
			return &o->servers[i];
	}
	return NULL;
}

static int add_server(struct client_options *o, const char *text, struct failure *failure)
{
	const char *address = text;
	struct origin origin = { .tls = skip_prefix(&address, "https://") };

	if (!origin.tls)
		skip_prefix(&address, "http://");
	size_t len = strcspn(address, "/");
	bool has_path = address[len] && address[len + 1];

	if (has_path || !endpoint_parse(address, len, DEFAULT_PORT, &origin.endpoint))
		return fail_with(
			failure, EINVAL,
			"\"%.100s\" is not a server; write HOST:PORT, [IPV6]:PORT or https://HOST:PORT",
			text);
	if (origin.tls && need_tls(o, failure) < 0)
		return -1;
	text_copy(origin.label, sizeof(origin.label), text);
	struct origin *kept = unresolved_twin(o, origin.label);

	if (!kept && o->server_count == SERVERS_MAX)
		return fail_with(failure, E2BIG, "a client may have at most %d servers",
				 SERVERS_MAX);
	if (!kept) {
		kept = &o->servers[o->server_count++];
		*kept = origin;
	}
	int rc = origin_look_up(kept);

	if (rc)
		return fail_with(failure, EHOSTUNREACH, "cannot look up %s: %s",
				 origin.endpoint.host, gai_strerror(rc));
	return 0;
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

int options_add_servers(struct client_options *o, const char *list, struct failure *failure)
{
	char *copy = strdup(list ? list : default_servers()), *rest = copy;
	size_t before = o->server_count, resolved = 0, unresolved = 0;
	int rc = 0;

	if (!copy)
		return fail_with(failure, ENOMEM, "out of memory");
	*failure->text = '\0';
	for (char *text; !rc && (text = text_item(&rest));) {
		if (add_server(o, text, failure) == 0)
			resolved++;
		else if (errno == EHOSTUNREACH)
			unresolved++;
		else
			rc = -1;
	}
	free(copy);
	if (rc) {
		o->server_count = before;
		return -1;
	}
	if (resolved)
		return 0;
	if (!unresolved)
		return fail_with(failure, EINVAL, "the list of servers is empty");
	errno = EHOSTUNREACH;
	return -1;
}

void options_free(struct client_options *o)
{
	for (size_t i = 0; i < o->server_count; i++)
		origin_free(&o->servers[i]);
	SSL_CTX_free(o->tls);
	own_ports_free(&o->own);
	filter_free(&o->single_ports);
	free(o->token_file);
	buffer_free(&o->filters);
	free(o->token);
}

static int set_token(struct client_options *o, const char *token, size_t len,
		     struct failure *failure)
{
	if (!len || len > TOKEN_LEN_MAX || strcspn(token, " \t\r\n") < len)
		return fail_with(failure, EINVAL, "a token is one word of at most %d bytes",
				 TOKEN_LEN_MAX);
	free(o->token);
	o->token = strndup(token, len);
	return o->token ? 0 : fail_with(failure, ENOMEM, "out of memory");
}

static int read_token_file(struct client_options *o, struct failure *failure)
{
	const char *path = o->token_file;
	struct buffer text = { 0 };
	int rc = buffer_read_file(&text, AT_FDCWD, path, CONFIG_FILE_MAX);
	const char *rest = text.data;
	size_t len = 0;

	if (rc < 0) {
		rc = fail_with(failure, errno, "cannot read %s: %s", path, strerror(errno));
	} else {
		const char *token = token_next(&rest, &len);

		rc = set_token(o, token ? token : "", len, failure);
	}
	buffer_free(&text);
	return rc;
}

/* The path is kept also if the file cannot be read, as it may be there by the time it is needed. */
static int set_token_file(struct client_options *o, const char *path, struct failure *failure)
{
	char *folder = *path == '/' ? NULL : get_current_dir_name();

	free(o->token_file);
	/* The program may change its directory before the file is read again. */
	if (asprintf(&o->token_file, "%s%s%s", folder ? folder : "", folder ? "/" : "", path) < 0)
		o->token_file = NULL;
	free(folder);
	return o->token_file ? read_token_file(o, failure) :
			       fail_with(failure, ENOMEM, "out of memory");
}

bool options_renew_token(struct client_options *o, const struct exchange *x)
{
	char *old = o->token;
	struct failure ignored;

	if (x->status != 401 || !o->token_file)
		return false;
	o->token = NULL;
	if (read_token_file(o, &ignored) < 0) {
		o->token = old;
		return false;
	}
	bool has_changed = !old || !o->token || strcmp(old, o->token) != 0;

	free(old);
	return has_changed;
}

int options_open_exchange(const struct client_options *o, struct exchange *x,
			  const struct origin *origin, const char *target)
{
	struct buffer headers = { 0 };

	if (o->token)
		buffer_printf(&headers, "Authorization: Bearer %s\r\n", o->token);
	if (o->own.names.len)
		buffer_printf(&headers, ASKER_HEADER ": %s\r\n", o->own.names.data);
	int rc = exchange_open(x, origin, o->tls, target, headers.len ? headers.data : "");

	buffer_free(&headers);
	return rc;
}

static int set_tls_file(struct client_options *o, const char *name, const char *path,
			struct failure *failure)
{
	int ok;

	if (need_tls(o, failure) < 0)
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
	return fail_with(failure, EINVAL,
			 "%s: %s cannot be read, is not PEM, or does not go with the certificate",
			 name, path);
}

static int set_filter(struct client_options *o, enum filter_field field, const char *value,
		      struct failure *failure)
{
	struct filter filter = { 0 };
	char error[256];
	int rc = filter_add(&filter, field, value, error, sizeof(error));

	filter_free(&filter);
	if (rc < 0)
		return fail_with(failure, EINVAL, "%s", error);
	if (field == FILTER_TYPE)
		o->filters_types = true;
	query_add(&o->filters, filter_names[field], value);
	return o->filters.failed ? fail_with(failure, ENOMEM, "out of memory") : 0;
}

static int set_single_ports(struct client_options *o, const char *patterns, struct failure *failure)
{
	char error[256];

	if (filter_add(&o->single_ports, FILTER_HOST, patterns, error, sizeof(error)) < 0)
		return fail_with(failure, EINVAL,
				 "\"%.80s\" is no list of devices, such as mlx5_[0-7] or *",
				 patterns);
	return 0;
}

int options_set(struct client_options *o, const char *name, const char *value,
		struct failure *failure)
{
	int field = text_lookup(name, filter_names, FILTER_FIELDS);
	int64_t time;

	if (field >= 0)
		return set_filter(o, field, value, failure);
	if (!strcmp(name, "token"))
		return set_token(o, value, strlen(value), failure);
	if (!strcmp(name, "token_file"))
		return set_token_file(o, value, failure);
	if (!strcmp(name, "ports"))
		return set_single_ports(o, value, failure);
	if (!strcmp(name, "ca_file") || !strcmp(name, "cert_file") || !strcmp(name, "key_file"))
		return set_tls_file(o, name, value, failure);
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
		return fail_with(failure, EINVAL,
				 "%.40s = \"%.80s\" is no option, or no value for it", name, value);
	return 0;
}

static int set_if_given(struct client_options *o, const char *name, const char *value,
			struct failure *failure)
{
	return value ? options_set(o, name, value, failure) : 0;
}

/* What the program has set itself comes first. */
static int take_environment(struct client_options *o, struct failure *failure)
{
	const char *token = o->token || o->token_file ? NULL : variable("IBHERALD_TOKEN_FILE");
	const char *ca = o->has_ca ? NULL : variable("IBHERALD_CA_FILE");
	const char *cert = o->has_key ? NULL : variable("IBHERALD_CERT_FILE");
	const char *key = cert ? variable("IBHERALD_KEY_FILE") : NULL;

	if (set_if_given(o, "ca_file", ca, failure) < 0 ||
	    set_if_given(o, "cert_file", cert, failure) < 0)
		return -1;
	if (set_if_given(o, "key_file", key ? key : cert, failure) < 0)
		return -1;
	return set_if_given(o, "token_file", token, failure);
}

int options_complete(struct client_options *o, struct failure *failure)
{
	if (!o->server_count && options_add_servers(o, NULL, failure) < 0)
		return -1;
	if (!o->is_complete && take_environment(o, failure) < 0)
		return -1;
	o->is_complete = true;
	for (size_t i = 0; o->tls_for_all && i < o->server_count; i++)
		o->servers[i].tls = true;
	return 0;
}
