/* SPDX-License-Identifier: BSD-2-Clause */
/* The program's connected queue pairs, by the peer that they lead to. Any thread may call these. */
#ifndef IBHERALD_CLIENT_VERBS_PAIRS_H
#define IBHERALD_CLIENT_VERBS_PAIRS_H

#include <infiniband/verbs.h>
#include <stdbool.h>

#define PEER_NAME_LEN 64

/* Returns whether @peer is one that nobody watches yet. */
bool pairs_add(struct ibv_qp *qp, const char *peer);
/* Once it returns, this library will not touch @qp. @peer gets the name that it had, or "". */
void pairs_remove(struct ibv_qp *qp, char peer[PEER_NAME_LEN]);
void pairs_remove_all_of(const struct ibv_context *context);

/* Gives each new peer once, and returns false when there is none. */
bool pairs_take_new_peer(char peer[PEER_NAME_LEN]);
size_t pairs_count(const char *peer);
/* Moves its queue pairs to the error state, and forgets it. */
void pairs_fail(const char *peer);

#endif
