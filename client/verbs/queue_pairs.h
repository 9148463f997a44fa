/* SPDX-License-Identifier: BSD-2-Clause */
/* The program's connected queue pairs, by the peer that they lead to. */
#ifndef IBHERALD_CLIENT_VERBS_QUEUE_PAIRS_H
#define IBHERALD_CLIENT_VERBS_QUEUE_PAIRS_H

#include <infiniband/verbs.h>

#include "common/util/base.h"
#include "ibherald/client.h"

#define PEER_NAME_LEN 64

/* Where a queue pair leads, and how long it would keep trying by itself. */
struct route {
	char peer[PEER_NAME_LEN]; /* "" if the queue pair has no destination */
	int64_t connected_at;
	bool peer_was_up; /* the peer has been up at some time since @connected_at */
	bool has_timeout; /* a queue pair that only receives has no timeout */
	uint8_t timeout, retry_count; /* as in struct ibv_qp_attr */
};

/* Any thread may call these three. pairs_add() returns whether to call watcher_notify(). */
bool pairs_add(struct ibv_qp *qp, const struct route *route);
/* After this call the library will not touch @qp. Returns the route that @qp had. */
struct route pairs_remove(struct ibv_qp *qp);
void pairs_remove_all_of(const struct ibv_context *context);

/* The rest is for the watcher's thread alone. A peer is never freed. */
struct qp_peer;

/* Returns each new peer once, and then NULL. */
struct qp_peer *pairs_take_new_peer(void);
/* @why is the sentence that explains a peer which is down. */
void pairs_set_state(const char *name, enum ibherald_state state, const char *why);
/* Returns the peer after @last that is down and has queue pairs, or NULL. Begin with NULL. */
struct qp_peer *pairs_next_down_peer(struct qp_peer *last);
const char *peer_name(const struct qp_peer *peer);
const char *peer_why_down(const struct qp_peer *peer);

/*
 * Picks the peer's queue pairs for which @is_due returns true, and returns how many. A queue pair
 * is not picked again until the peer has been up.
 */
size_t pairs_pick(struct qp_peer *peer, bool (*is_due)(const struct route *route, const void *arg),
		  const void *arg);
/* Moves the picked queue pairs to the error state, and stops tracking them. */
void pairs_fail_picked(struct qp_peer *peer);

#endif
