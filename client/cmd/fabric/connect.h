/* SPDX-License-Identifier: BSD-2-Clause */
/* Reaches the server that the options name, or says why not. */
#ifndef IBHERALD_CLIENT_CMD_FABRIC_CONNECT_H
#define IBHERALD_CLIENT_CMD_FABRIC_CONNECT_H

#include "client/cmd/cli/options.h"
#include "common/util/json.h"
#include "ibherald/client.h"

#define ONLY_NATS "NATS carries only the stream of events, and no server can be asked through it"

const char *advice_for_unreachable(const char *why);
/* Ends the command with @why, and advice that fits it. */
void die_unreachable(const char *why) __attribute__((noreturn));
bool server_is_given(const struct options *o);
bool has_only_nats(const struct options *o);
struct ibherald *client_open(const struct options *o);
/* Sets the client's TLS files and then its token. Returns false at the first that is unusable. */
bool client_try_access(struct ibherald *client, const struct options *o);
void client_set(struct ibherald *client, const char *name, const char *value);
void client_set_filters(struct ibherald *client, const struct options *o);
/* Returns NULL if the server cannot be reached; ibherald_error() says why. */
json_t *client_get(struct ibherald *client, const char *target);

/* Returns the text of the answer, for the caller to free, or ends the command. */
char *client_fetch(struct ibherald *client, const char *target);
json_t *client_fetch_json(struct ibherald *client, const char *target);

/* The servers that answer, sorted with the best view of the fabric first. */
struct reached {
	struct reached_server {
		struct ibherald *client; /* for this server alone */
		json_t *status;
		char *address; /* as it was given; empty for the default */
	} * all;
	size_t count, given;
	struct buffer errors; /* why the other servers did not answer */
};

/* Asks each server for its status. If only some answer, it warns once on standard error. */
void reach_servers(const struct options *o, struct reached *reached);
void reached_free(struct reached *reached);

#endif
