/* SPDX-License-Identifier: BSD-2-Clause */
/* The servers and the options that a program gives. */
#include <errno.h>
#include <fcntl.h>
#include <netdb.h>
#include <openssl/err.h>
#include <stdlib.h>
#include <string.h>

#include "client/lib/private.h"
#include "common/config/config.h"
#include "common/util/text.h"
#include "common/util/timestamp.h"

static int need_tls(struct ibherald *h)
{
	if (h->tls)
		return 0;
	h->tls = SSL_CTX_new(TLS_client_method());
	if (!h->tls)
		return client_fail(h, ENOMEM, "cannot set up TLS");
	SSL_CTX_set_min_proto_version(h->tls, TLS1_2_VERSION);
	SSL_CTX_set_verify(h->tls, SSL_VERIFY_PEER, NULL);
	SSL_CTX_set_default_passwd_cb_userdata(h->tls, "");
	SSL_CTX_set_default_verify_paths(h->tls);
	return 0;
}

static int resolve(struct ibherald *h, struct origin *o)
{
	struct addrinfo hints = { .ai_socktype = SOCK_STREAM }, *all;
	int rc = getaddrinfo(o->endpoint.host, o->endpoint.port, &hints, &all);

	if (rc)
		return client_fail(h, EHOSTUNREACH, "cannot look up %s: %s", o->endpoint.host,
				   gai_strerror(rc));
	for (const struct addrinfo *a = all; a && o->count < ADDRESSES_MAX; a = a->ai_next)
		memcpy(&o->addresses[o->count++], a->ai_addr,
		       MIN(a->ai_addrlen, sizeof(union address)));
	freeaddrinfo(all);
	return 0;
}

static int add_one(struct ibherald *h, const char *text)
{
	struct server *s = &h->servers[h->server_count];
	bool tls = !strncasecmp(text, "https://", 8);
	const char *address = text + (tls ? 8 : strncasecmp(text, "http://", 7) ? 0 : 7);
	size_t len = strcspn(address, "/");

	if (h->server_count == SERVERS_MAX)
		return client_fail(h, E2BIG, "a client may have at most %d servers", SERVERS_MAX);
	*s = (struct server){ .link.fd = -1, .origin.tls = tls };
	if ((address[len] && address[len + 1]) ||
	    !endpoint_parse(address, len, DEFAULT_PORT, &s->origin.endpoint))
		return client_fail(
			h, EINVAL,
			"\"%.100s\" is not a server; write HOST:PORT, [IPV6]:PORT or https://HOST:PORT",
			text);
	if (resolve(h, &s->origin) < 0 || (tls && need_tls(h) < 0))
		return -1;
	text_copy(s->label, sizeof(s->label), text);
	h->server_count++;
	return 0;
}

int ibherald_add_server(struct ibherald *h, const char *servers)
{
	const char *preset = secure_getenv("IBHERALD_SERVER");
	char *copy = strdup(servers	      ? servers :
			    preset && *preset ? preset :
						DEFAULT_ADDRESS),
	     *rest = copy;
	size_t before = h->server_count;
	int rc = copy ? 0 : client_fail(h, ENOMEM, "out of memory");

	for (char *text; !rc && (text = text_item(&rest));)
		rc = add_one(h, text);
	free(copy);
	if (!rc && h->server_count == before)
		rc = client_fail(h, EINVAL, "the list of servers is empty");
	if (rc)
		h->server_count = before;
	h->work_due = true;
	client_wake(h, true);
	return rc;
}

/* Done at the first use, when all options are known. */
int client_need_server(struct ibherald *h)
{
	if (!h->server_count && ibherald_add_server(h, NULL) < 0)
		return -1;
	for (size_t i = 0; h->wants_tls && i < h->server_count; i++)
		h->servers[i].origin.tls = true;
	return 0;
}

static int set_token(struct ibherald *h, const char *token, size_t len)
{
	if (!len || len > TOKEN_LEN_MAX || strcspn(token, " \t\r\n") < len)
		return client_fail(h, EINVAL, "a token is one word of at most %d bytes",
				   TOKEN_LEN_MAX);
	free(h->token);
	h->token = strndup(token, len);
	return h->token ? 0 : client_fail(h, ENOMEM, "out of memory");
}

static int set_token_file(struct ibherald *h, const char *path)
{
	struct buffer text = { 0 };
	int rc = buffer_read_file(&text, AT_FDCWD, path, CONFIG_FILE_MAX);
	const char *rest = text.data;
	size_t len = 0;

	if (rc < 0) {
		rc = client_fail(h, errno, "cannot read %s: %s", path, strerror(errno));
	} else {
		const char *token = token_next(&rest, &len);

		rc = set_token(h, token ? token : "", len);
	}
	buffer_free(&text);
	return rc;
}

static int set_tls_file(struct ibherald *h, const char *name, const char *path)
{
	int ok;

	if (need_tls(h) < 0)
		return -1;
	if (!strcmp(name, "ca_file")) {
		/* That authority alone, not the system's too. */
		SSL_CTX_set_cert_store(h->tls, X509_STORE_new());
		ok = SSL_CTX_load_verify_locations(h->tls, path, NULL);
	} else if (!strcmp(name, "cert_file")) {
		ok = SSL_CTX_use_certificate_chain_file(h->tls, path);
	} else {
		ok = SSL_CTX_use_PrivateKey_file(h->tls, path, SSL_FILETYPE_PEM);
	}
	ERR_clear_error();
	h->wants_tls = true;
	return ok == 1 ?
		       0 :
		       client_fail(
			       h, EINVAL,
			       "%s: %s cannot be read, is not PEM, or does not go with the certificate",
			       name, path);
}

static int set_filter(struct ibherald *h, enum filter_field field, const char *value)
{
	struct filter filter = { 0 };
	char error[256];
	int rc = filter_add(&filter, field, value, error, sizeof(error));

	filter_free(&filter);
	if (rc < 0)
		return client_fail(h, EINVAL, "%s", error);
	h->has_types |= field == FILTER_TYPE;
	query_add(&h->query, filter_names[field], value);
	return h->query.failed ? client_fail(h, ENOMEM, "out of memory") : 0;
}

int ibherald_set(struct ibherald *h, const char *name, const char *value)
{
	int field = text_lookup(name, filter_names, FILTER_FIELDS);
	int64_t time;

	if (!name || !value || h->started)
		return client_fail(
			h, EINVAL,
			"an option needs a name and a value, and is set before the first ibherald_next()");
	if (field >= 0)
		return set_filter(h, field, value);
	if (!strcmp(name, "token"))
		return set_token(h, value, strlen(value));
	if (!strcmp(name, "token_file"))
		return set_token_file(h, value);
	if (!strcmp(name, "ca_file") || !strcmp(name, "cert_file") || !strcmp(name, "key_file"))
		return set_tls_file(h, name, value);
	if (!strcmp(name, "after") && *value && strlen(value) < sizeof(h->after))
		text_copy(h->after, sizeof(h->after), value);
	else if (!strcmp(name, "since") && time_parse(value, &time))
		time_format(h->since, MAX(time, 0));
	else if (!strcmp(name, "state") && !strcmp(value, "all"))
		h->all_states = true;
	else
		return client_fail(h, EINVAL, "%.40s = \"%.80s\" is no option, or no value for it",
				   name, value);
	return 0;
}
