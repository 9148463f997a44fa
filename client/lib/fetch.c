/* SPDX-License-Identifier: BSD-2-Clause */
/* One blocking request, to the server that sees the most. */
#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>

#include "client/lib/private.h"
#include "common/util/text.h"

/* Ten times the ports of a full subnet. */
#define BODY_MAX (256 * MIB)

static int complete(struct link *l, int64_t deadline)
{
	while (!l->ended) {
		struct pollfd ready = { .fd = l->fd,
					.events = link_wants_to_write(l) ? POLLIN | POLLOUT :
									   POLLIN };

		poll(&ready, 1, poll_timeout(deadline));
		if (link_advance(l) < 0)
			return -1;
		if (!l->ended && (clock_mono() >= deadline || l->body.len > BODY_MAX)) {
			text_copy(l->error, sizeof(l->error), "its answer did not end in time");
			return -1;
		}
	}
	return 0;
}

static char *get(struct ibherald *h, const struct server *s, const char *target, int timeout_ms)
{
	struct origin origin = s->origin;
	char *body = NULL;
	struct link l;

	for (size_t i = 0; i < origin.count; i++, origin.current++) {
		int64_t deadline = timeout_ms < 0 ? NEVER : clock_mono() + timeout_ms * MSEC;

		if (!link_open(&l, &origin, h->tls, target, h->token) && !complete(&l, deadline))
			body = strdup(l.body.len ? l.body.data : "");
		link_close(&l);
		if (!body)
			client_fail(h, l.status ? EPROTO : EHOSTUNREACH, "%s: %s", s->label,
				    l.error);
		if (body || l.status)
			break;
	}
	return body;
}

static const struct server *best_server(struct ibherald *h, int timeout_ms)
{
	const struct server *best = NULL;
	int best_rank = 0;

	for (size_t i = 0; i < h->server_count && best_rank < role_rank("master"); i++) {
		char *body = get(h, &h->servers[i], "/v1/status", timeout_ms);
		json_t *status = body ? json_loads(body, 0, NULL) : NULL;
		int rank = status ? role_rank(json_get_text(status, "role")) : 0;

		if (rank > best_rank) {
			best = &h->servers[i];
			best_rank = rank;
		}
		json_decref(status);
		free(body);
	}
	return best;
}

char *ibherald_fetch(struct ibherald *h, const char *target, int timeout_ms)
{
	if (!target || *target != '/' || strpbrk(target, " \r\n")) {
		client_fail(h, EINVAL, "a route begins with / and holds no spaces");
		return NULL;
	}
	if (client_need_server(h) < 0)
		return NULL;
	const struct server *s = h->server_count > 1 ? best_server(h, timeout_ms) : h->servers;

	return s ? get(h, s, target, timeout_ms) : NULL;
}
