/* SPDX-License-Identifier: BSD-2-Clause */
#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>

#include "client/lib/fetch.h"
#include "common/model/store/server_view.h"

/* This is ten times what the ports of a full subnet take. */
#define BODY_MAX (256 * MIB)

static int await_end(const struct fetch_params *f, struct exchange *x)
{
	int64_t deadline = deadline_after(f->timeout_ms);

	while (!x->ended) {
		struct pollfd ready[] = { { x->connection.fd, connection_events(&x->connection),
					    0 },
					  { .fd = f->wake_fd, .events = POLLIN } };

		poll(ready, ARRAY_LEN(ready), poll_timeout(deadline));
		if (ready[1].revents || exchange_advance(x) < 0)
			return -1;
		if (!x->ended && (clock_mono() >= deadline || x->body.len > BODY_MAX))
			return connection_fail(&x->connection, "its answer did not end in time");
	}
	return 0;
}

static char *get_once(const struct fetch_params *f, const struct server_address *address,
		      const char *target, struct exchange *x)
{
	char *body = NULL;

	if (options_open_exchange(f->options, x, address, target) == 0 && await_end(f, x) == 0)
		body = strdup(x->body.len ? x->body.data : "");
	exchange_close(x);
	if (!body)
		fail_with(f->err, x->status ? EPROTO : EHOSTUNREACH, "%s: %s", address->label,
			  x->connection.error);
	return body;
}

/* Tries each address of @server until one answers. */
static char *get(const struct fetch_params *f, struct server_address *server, const char *target)
{
	struct exchange x;

	if (server->has_failed_fetch)
		server_address_look_up(server);
	struct server_address address = *server;
	char *body = get_once(f, &address, target, &x);

	for (size_t tried = 1; !body && !x.status && tried < address.count; tried++) {
		address.current = (address.current + 1) % address.count;
		body = get_once(f, &address, target, &x);
	}
	if (!body && x.status == 401 && options_renew_token(f->options))
		body = get_once(f, &address, target, &x);
	server->has_failed_fetch = !x.status;
	return body;
}

static struct server_address *best_server(const struct fetch_params *f)
{
	struct client_options *options = f->options;
	struct server_address *best = NULL;
	struct server_view best_view = { 0 };

	for (size_t i = 0; i < options->server_count && !server_view_is_best(best_view); i++) {
		char *body = get(f, &options->servers[i], "/v1/status");
		json_t *status = body ? json_loads(body, 0, NULL) : NULL;

		if (status &&
		    (!best || server_view_is_better(json_to_server_view(status), best_view))) {
			best = &options->servers[i];
			best_view = json_to_server_view(status);
		}
		json_decref(status);
		free(body);
	}
	return best;
}

char *fetch(const struct fetch_params *f, const char *target)
{
	if (!f->options->server_count) {
		fail_with(f->err, EOPNOTSUPP, "%s: NATS carries only the stream of events",
			  f->options->nats.nodes[0].label);
		return NULL;
	}
	struct server_address *server =
		f->options->server_count > 1 ? best_server(f) : &f->options->servers[0];

	return server ? get(f, server, target) : NULL;
}
