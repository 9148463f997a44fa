/* SPDX-License-Identifier: BSD-2-Clause */
/* The program's connected queue pairs, by the peer that they lead to. */
#ifndef IBHERALD_CLIENT_VERBS_PAIRS_H
#define IBHERALD_CLIENT_VERBS_PAIRS_H

#include <infiniband/verbs.h>

#include "common/util/base.h"
#include "ibherald/client.h"

#define PEER_NAME_LEN 64

/* Where a queue pair leads, and how long it would keep trying by itself. */
struct route {
	char peer[PEER_NAME_LEN]; /* "" if it has none */
	int64_t connected_at;
	bool peer_was_up; /* at some time since then */
	bool has_timeout; /* one that only receives has none */
	uint8_t timeout, retry_count; /* as in struct ibv_qp_attr */
};

/* Any thread may call these three. The first returns whether the watcher has work to do. */
bool pairs_add(struct ibv_qp *qp, const struct route *route);
/* Once it returns, this library will not touch @qp. Returns the route that it had. */
struct route pairs_remove(struct ibv_qp *qp);
void pairs_remove_all_of(const struct ibv_context *context);

/* The rest is for the watcher's thread alone. A peer is never freed. */
struct peer;

/* Gives each new peer once, and then NULL. */
struct peer *pairs_take_new_peer(void);
/* @why is the sentence that explains a peer which is down. */
void pairs_set_state(const char *name, enum ibherald_state state, const char *why);
/* Gives each peer that is down and has queue pairs in turn, and then NULL. @last begins as NULL. */
struct peer *pairs_next_down_peer(struct peer *last);
const char *peer_name(const struct peer *peer);
const char *peer_why_down(const struct peer *peer);

/* Picks the queue pairs that are due, each once while the peer is down. Returns their number. */
size_t pairs_pick(struct peer *peer, bool (*is_due)(const struct route *route, const void *arg),
		  const void *arg);
/* Moves those that were picked to the error state, and forgets them. */
void pairs_fail_picked(struct peer *peer);

#endif
