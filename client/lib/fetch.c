/* SPDX-License-Identifier: BSD-2-Clause */
#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>

#include "client/lib/fetch.h"
#include "client/lib/session.h"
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

/* Tries each address of @server until one answers. */
static char *get(const struct fetching *f, const struct origin *server, const char *target)
{
	const struct client_options *options = f->options;
	struct origin origin = *server;
	char *body = NULL;
	struct exchange x;

	for (size_t i = 0; i < origin.count; i++) {
		if (exchange_open(&x, &origin, options->tls, target, options->token) == 0 &&
		    await_end(f, &x) == 0)
			body = strdup(x.body.len ? x.body.data : "");
		exchange_close(&x);
		if (!body)
			fail_with(f->failure, x.status ? EPROTO : EHOSTUNREACH, "%s: %s",
				  origin.label, x.error);
		if (body || x.status)
			break;
		origin.current = (origin.current + 1) % origin.count;
	}
	return body;
}

static const struct origin *best_server(const struct fetching *f)
{
	const struct client_options *options = f->options;
	const struct origin *best = NULL;
	enum rank best_rank = RANK_NOT_KNOWN;

	for (size_t i = 0; i < options->server_count && best_rank != RANK_MASTER; i++) {
		char *body = get(f, &options->servers[i], "/v1/status");
		json_t *status = body ? json_loads(body, 0, NULL) : NULL;
		enum rank rank = status ? rank_of_server(status) : RANK_NOT_KNOWN;

		if (rank > best_rank) {
			best = &options->servers[i];
			best_rank = rank;
		}
		json_decref(status);
		free(body);
	}
	return best;
}

char *fetch(const struct fetching *f, const char *target)
{
	const struct origin *server =
		f->options->server_count > 1 ? best_server(f) : &f->options->servers[0];

	return server ? get(f, server, target) : NULL;
}
