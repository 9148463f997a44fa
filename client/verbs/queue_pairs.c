/* SPDX-License-Identifier: BSD-2-Clause */
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/queue.h>

#include "client/verbs/cm.h"
#include "client/verbs/queue_pairs.h"
#include "client/verbs/rdma_core.h"
#include "common/util/index.h"
#include "common/util/text.h"

struct pair {
	struct index_entry by_address;
	LIST_ENTRY(pair) link;
	struct ibv_qp *qp;
	struct route route;
	bool is_picked;
};

/* A peer is kept after its last queue pair is gone, as programs often connect to it again. */
struct qp_peer {
	struct index_entry by_name;
	LIST_ENTRY(qp_peer) link, down_link;
	SLIST_ENTRY(qp_peer) new_link;
	LIST_HEAD(, pair) pairs;
	char name[PEER_NAME_LEN];
	enum ibherald_state state;
	char *why_down; /* or NULL */
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct table {
	struct index pairs_by_address, peers_by_name;
	LIST_HEAD(, qp_peer) peers, down_peers;
	SLIST_HEAD(, qp_peer) new_peers;
} table;

/*
 * A forked child does not own its parent's queue pairs, and may inherit the lock while it is held.
 */
static void forget_all(void)
{
	pthread_mutex_init(&lock, NULL);
	table = (struct table){ 0 };
}

static void __attribute__((constructor)) prepare_for_fork(void)
{
	pthread_atfork(NULL, NULL, forget_all);
}

static struct qp_peer *peer_named(const char *name)
{
	index_foreach(e, &table.peers_by_name, text_hash(name, strlen(name))) {
		struct qp_peer *peer = e->item;

		if (!strcmp(peer->name, name))
			return peer;
	}
	return NULL;
}

static struct qp_peer *add_peer(const char *name)
{
	struct qp_peer *peer = calloc(1, sizeof(*peer));

	if (!peer)
		return NULL;
	text_copy(peer->name, sizeof(peer->name), name);
	index_add(&table.peers_by_name, &peer->by_name, text_hash(name, strlen(name)), peer);
	LIST_INSERT_HEAD(&table.peers, peer, link);
	SLIST_INSERT_HEAD(&table.new_peers, peer, new_link);
	return peer;
}

static void add_pair(struct qp_peer *peer, struct ibv_qp *qp, const struct route *route)
{
	struct pair *pair = calloc(1, sizeof(*pair));

	if (!pair)
		return;
	pair->qp = qp;
	pair->route = *route;
	pair->route.peer_was_up |= peer->state == IBHERALD_UP;
	index_add(&table.pairs_by_address, &pair->by_address, (uintptr_t)qp, pair);
	LIST_INSERT_HEAD(&peer->pairs, pair, link);
}

static void drop_pair(struct pair *pair)
{
	index_remove(&table.pairs_by_address, &pair->by_address);
	LIST_REMOVE(pair, link);
	free(pair);
}

bool pairs_add(struct ibv_qp *qp, const struct route *route)
{
	pthread_mutex_lock(&lock);

	struct qp_peer *existing = peer_named(route->peer),
		       *peer = existing ? existing : add_peer(route->peer);
	bool needs_watcher = !existing || existing->state == IBHERALD_DOWN;
	/* Two threads may have given @qp a path at the same time. */
	struct pair *old = index_get(&table.pairs_by_address, (uintptr_t)qp);

	if (old)
		drop_pair(old);
	if (peer)
		add_pair(peer, qp, route);
	pthread_mutex_unlock(&lock);
	return needs_watcher;
}

struct route pairs_remove(struct ibv_qp *qp)
{
	pthread_mutex_lock(&lock);

	struct pair *pair = index_get(&table.pairs_by_address, (uintptr_t)qp);
	struct route route = pair ? pair->route : (struct route){ 0 };

	if (pair)
		drop_pair(pair);
	pthread_mutex_unlock(&lock);
	return route;
}

void pairs_remove_all_of(const struct ibv_context *context)
{
	struct qp_peer *peer;

	pthread_mutex_lock(&lock);
	LIST_FOREACH(peer, &table.peers, link) {
		for (struct pair *pair = LIST_FIRST(&peer->pairs), *next; pair; pair = next) {
			next = LIST_NEXT(pair, link);
			if (pair->qp->context == context)
				drop_pair(pair);
		}
	}
	pthread_mutex_unlock(&lock);
}

struct qp_peer *pairs_take_new_peer(void)
{
	pthread_mutex_lock(&lock);

	struct qp_peer *peer = SLIST_FIRST(&table.new_peers);

	if (peer)
		SLIST_REMOVE_HEAD(&table.new_peers, new_link);
	pthread_mutex_unlock(&lock);
	return peer;
}

void pairs_set_state(const char *name, enum ibherald_state state, const char *why)
{
	struct pair *pair;

	pthread_mutex_lock(&lock);

	struct qp_peer *peer = peer_named(name);

	if (peer->state == IBHERALD_DOWN)
		LIST_REMOVE(peer, down_link);
	if (state == IBHERALD_DOWN)
		LIST_INSERT_HEAD(&table.down_peers, peer, down_link);
	peer->state = state;
	free(peer->why_down);
	peer->why_down = why ? strdup(why) : NULL;
	LIST_FOREACH(pair, &peer->pairs, link) {
		pair->route.peer_was_up |= state == IBHERALD_UP;
		pair->is_picked &= state != IBHERALD_UP;
	}
	pthread_mutex_unlock(&lock);
}

struct qp_peer *pairs_next_down_peer(struct qp_peer *last)
{
	pthread_mutex_lock(&lock);

	struct qp_peer *peer = last ? LIST_NEXT(last, down_link) : LIST_FIRST(&table.down_peers);

	while (peer && LIST_EMPTY(&peer->pairs))
		peer = LIST_NEXT(peer, down_link);
	pthread_mutex_unlock(&lock);
	return peer;
}

const char *peer_name(const struct qp_peer *peer)
{
	return peer->name;
}

const char *peer_why_down(const struct qp_peer *peer)
{
	return peer->why_down ? peer->why_down : "it is down";
}

size_t pairs_pick(struct qp_peer *peer, bool (*is_due)(const struct route *route, const void *arg),
		  const void *arg)
{
	struct pair *pair;
	size_t count = 0;

	pthread_mutex_lock(&lock);
	LIST_FOREACH(pair, &peer->pairs, link) {
		if (!pair->is_picked && is_due(&pair->route, arg)) {
			pair->is_picked = true;
			count++;
		}
	}
	pthread_mutex_unlock(&lock);
	return count;
}

void pairs_fail_picked(struct qp_peer *peer)
{
	struct ibv_qp_attr error_state = { .qp_state = IBV_QPS_ERR };
	/*
	 * The first rdma_core() takes the loader's lock, so it must come before our lock: a
	 * library's constructor may hold the loader's lock and wait for ours.
	 */
	const struct rdma_core *verbs = rdma_core();

	pthread_mutex_lock(&lock);
	for (struct pair *pair = LIST_FIRST(&peer->pairs), *next; pair; pair = next) {
		next = LIST_NEXT(pair, link);
		if (!pair->is_picked)
			continue;
		verbs->modify_qp(pair->qp, &error_state, IBV_QP_STATE);
		cm_mark_failed(pair->qp);
		drop_pair(pair);
	}
	pthread_mutex_unlock(&lock);
	/* librdmacm may call our verbs with its own locks held, so we call it without our lock. */
	cm_announce_failed();
}
