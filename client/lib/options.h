/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The servers and the options that a program gives. A zeroed struct has none.
 * A call that fails returns -1, with the cause in @err.
 */
#ifndef IBHERALD_CLIENT_LIB_OPTIONS_H
#define IBHERALD_CLIENT_LIB_OPTIONS_H

#include "client/lib/http_exchange.h"
#include "client/lib/last_error.h"
#include "client/lib/nats_login.h"
#include "client/lib/own_ports.h"
#include "common/util/timestamp.h"

#define SERVERS_MAX 16
#define CURSOR_LEN 256

#define NATS_FABRIC_LEN 65
#define NATS_WORD_LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-"

/* All the nats:// servers of a client are nodes of one cluster. */
struct nats_options {
	struct server_address nodes[SERVERS_MAX];
	size_t count;
	char fabric[NATS_FABRIC_LEN]; /* empty for every fabric */
	struct nats_creds creds; /* if the token's file is a .creds file */
};

struct client_options {
	struct server_address servers[SERVERS_MAX];
	size_t server_count;
	struct nats_options nats;
	SSL_CTX *tls;
	bool tls_for_all; /* a TLS file was given, which turns TLS on for every server */
	bool has_ca, has_key, is_complete;
	char *token, *token_file;
	uint64_t token_file_hash; /* of its text, as it was last read */
	struct own_ports own;
	int64_t grace, crash_grace;
	/* The devices whose ports count singly, held as patterns of host names. */
	struct filter single_ports;
	bool is_job;
	char since[TIME_TEXT_LEN], after[CURSOR_LEN];
	struct filter filter;
	struct buffer filters; /* the same, as the parameters of a query */
	bool all_states;
};

/* These two implement ibherald_add_server() and ibherald_set(). */
int options_add_servers(struct client_options *o, const char *list, struct last_error *err);
int options_set(struct client_options *o, const char *name, const char *value,
		struct last_error *err);
/* Fills in the defaults. It is called before each use, when all options are known. */
int options_complete(struct client_options *o, struct last_error *err);
/* Opens @x with the token and the names of our own ports. Fails as exchange_open() does. */
int options_open_exchange(const struct client_options *o, struct exchange *x,
			  const struct server_address *server, const char *target);
/* Reads the token's file again, after a server has refused us. Returns true if it has changed. */
bool options_renew_token(struct client_options *o);
/* Sets up @o->tls, unless that has been done. */
int options_need_tls(struct client_options *o, struct last_error *err);
void options_free(struct client_options *o);

#endif
