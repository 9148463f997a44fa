/* SPDX-License-Identifier: BSD-2-Clause */
#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>

#include "client/lib/fetch.h"
#include "common/model/sight.h"
#include "common/util/text.h"

/* This is ten times what the ports of a full subnet take. */
#define BODY_MAX (256 * MIB)

static int await_end(const struct fetching *f, struct exchange *x)
{
	int64_t deadline = deadline_after(f->timeout_ms);

	while (!x->ended) {
		struct pollfd ready[] = { { .fd = x->fd, .events = POLLIN },
					  { .fd = f->wake_fd, .events = POLLIN } };

		if (exchange_wants_to_write(x))
			ready[0].events |= POLLOUT;
		poll(ready, ARRAY_LEN(ready), poll_timeout(deadline));
		if (ready[1].revents || exchange_advance(x) < 0)
			return -1;
		if (!x->ended && (clock_mono() >= deadline || x->body.len > BODY_MAX)) {
			text_copy(x->error, sizeof(x->error), "its answer did not end in time");
			return -1;
		}
	}
	return 0;
}

static char *get_once(const struct fetching *f, const struct origin *origin, const char *target,
		      struct exchange *x)
{
	char *body = NULL;

	if (options_open_exchange(f->options, x, origin, target) == 0 && await_end(f, x) == 0)
		body = strdup(x->body.len ? x->body.data : "");
	exchange_close(x);
	if (!body)
		fail_with(f->failure, x->status ? EPROTO : EHOSTUNREACH, "%s: %s", origin->label,
			  x->error);
	return body;
}

/* Tries each address of @server until one answers. */
static char *get(const struct fetching *f, struct origin *server, const char *target)
{
	struct exchange x;

	if (server->has_failed_fetch)
		origin_look_up(server);
	struct origin origin = *server;
	char *body = get_once(f, &origin, target, &x);

	for (size_t tried = 1; !body && !x.status && tried < origin.count; tried++) {
		origin.current = (origin.current + 1) % origin.count;
		body = get_once(f, &origin, target, &x);
	}
	if (!body && options_renew_token(f->options, &x))
		body = get_once(f, &origin, target, &x);
	server->has_failed_fetch = !x.status;
	return body;
}

static struct origin *best_server(const struct fetching *f)
{
	struct client_options *options = f->options;
	struct origin *best = NULL;
	struct sight best_sight = { 0 };

	for (size_t i = 0; i < options->server_count && !sight_is_best(best_sight); i++) {
		char *body = get(f, &options->servers[i], "/v1/status");
		json_t *status = body ? json_loads(body, 0, NULL) : NULL;

		if (status && (!best || sight_is_better(json_to_sight(status), best_sight))) {
			best = &options->servers[i];
			best_sight = json_to_sight(status);
		}
		json_decref(status);
		free(body);
	}
	return best;
}

char *fetch(const struct fetching *f, const char *target)
{
	struct origin *server =
		f->options->server_count > 1 ? best_server(f) : &f->options->servers[0];

	return server ? get(f, server, target) : NULL;
}
