/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The servers and the options that a program gives. A zeroed struct has none.
 * A call that fails returns -1, with the cause in @failure.
 */
#ifndef IBHERALD_CLIENT_LIB_OPTIONS_H
#define IBHERALD_CLIENT_LIB_OPTIONS_H

#include "client/lib/exchange.h"
#include "client/lib/failure.h"
#include "client/lib/own_ports.h"
#include "common/util/timestamp.h"

#define SERVERS_MAX 16
#define CURSOR_LEN 256

struct client_options {
	struct origin servers[SERVERS_MAX];
	size_t server_count;
	SSL_CTX *tls;
	bool tls_for_all; /* a TLS file was given, which turns TLS on for every server */
	bool has_ca, has_key, is_complete;
	char *token, *token_file;
	struct own_ports own;
	int64_t grace, crash_grace;
	struct filter single_ports; /* by their devices, which stand in the place of hosts */
	bool is_job;
	char since[TIME_TEXT_LEN], after[CURSOR_LEN];
	struct buffer filters; /* as the parameters of a query */
	bool filters_types, all_states;
};

/* These two are ibherald_add_server() and ibherald_set(). */
int options_add_servers(struct client_options *o, const char *list, struct failure *failure);
int options_set(struct client_options *o, const char *name, const char *value,
		struct failure *failure);
/* Fills in the defaults. It is called before each use, when all options are known. */
int options_complete(struct client_options *o, struct failure *failure);
/* Opens @x with the token and the names of our own ports. Fails as exchange_open() does. */
int options_open_exchange(const struct client_options *o, struct exchange *x,
			  const struct origin *origin, const char *target);
/* After a failure of @x, reads the token's file again if that may help. Returns true if it has
 * changed. */
bool options_renew_token(struct client_options *o, const struct exchange *x);
void options_free(struct client_options *o);

#endif
