/* SPDX-License-Identifier: BSD-2-Clause */
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "client/lib/watchlist.h"
#include "common/model/filter.h"
#include "common/util/query.h"

/* A longer list does not fit in a request; then every port is asked for. */
#define QUERY_MAX (56 * KIB)

void watchlist_init(struct watchlist *w)
{
	*w = (struct watchlist){ 0 };
	TAILQ_INIT(&w->all);
	TAILQ_INIT(&w->changed);
}

void watchlist_free(struct watchlist *w)
{
	for (struct watched_peer *peer = TAILQ_FIRST(&w->all), *next; peer; peer = next) {
		next = TAILQ_NEXT(peer, link);
		free(peer);
	}
	index_free(&w->by_key);
}

struct watched_peer *watchlist_find(const struct watchlist *w, const char *name)
{
	struct target target;

	if (!name || !target_parse(name, &target))
		return NULL;
	index_foreach(e, &w->by_key, target.key) {
		struct watched_peer *peer = e->item;

		if (!strcmp(peer->name, name))
			return peer;
	}
	return NULL;
}

int watchlist_add(struct watchlist *w, const char *name, struct failure *failure)
{
	struct target target;

	if (!name || !target_parse(name, &target))
		return fail_with(failure, EINVAL, "\"%.100s\" is not a host name, LID, GID or GUID",
				 name ? name : "");
	if (watchlist_find(w, name))
		return fail_with(failure, EEXIST, "%s is watched already", name);
	size_t size = strlen(name) + 1;
	struct watched_peer *peer = calloc(1, sizeof(*peer) + size);

	if (!peer)
		return fail_with(failure, ENOMEM, "out of memory");
	memcpy(peer->name, name, size);
	peer->target = target;
	peer->revision = ++w->revision;
	index_add(&w->by_key, &peer->entry, target.key, peer);
	TAILQ_INSERT_TAIL(&w->all, peer, link);
	return 0;
}

void watchlist_remove(struct watchlist *w, struct watched_peer *peer)
{
	index_remove(&w->by_key, &peer->entry);
	TAILQ_REMOVE(&w->all, peer, link);
	if (peer->changed)
		TAILQ_REMOVE(&w->changed, peer, changed_link);
	free(peer);
}

bool watchlist_wants(const struct watchlist *w, const struct port *port)
{
	uint64_t keys[PORT_KEYS_MAX];

	if (!w->revision)
		return true;
	for (size_t i = port_keys(port, keys); i--;) {
		if (index_first(&w->by_key, keys[i]))
			return true;
	}
	return false;
}

void watchlist_mark(struct watchlist *w, const struct port *port)
{
	uint64_t keys[PORT_KEYS_MAX];
	size_t count = port_keys(port, keys);

	for (size_t i = 0; i < count; i++) {
		index_foreach(e, &w->by_key, keys[i]) {
			struct watched_peer *peer = e->item;

			if (!peer->changed)
				TAILQ_INSERT_TAIL(&w->changed, peer, changed_link);
			peer->changed = true;
		}
	}
}

struct watched_peer *watchlist_take_marked(struct watchlist *w)
{
	struct watched_peer *peer = TAILQ_FIRST(&w->changed);

	if (peer) {
		TAILQ_REMOVE(&w->changed, peer, changed_link);
		peer->changed = false;
	}
	return peer;
}

void watchlist_add_to_query(const struct watchlist *w, struct buffer *query)
{
	struct buffer list = { 0 };
	const struct watched_peer *peer;

	TAILQ_FOREACH(peer, &w->all, link) {
		buffer_printf(&list, "%s", list.len ? "," : "&peer=");
		query_add(&list, NULL, peer->name);
	}
	/* Half of a filter's items are left for the program's own filters. */
	bool fits = query->len + list.len < QUERY_MAX && w->by_key.count <= FILTER_ITEMS_MAX / 2;

	if (fits && !list.failed)
		buffer_add(query, list.data, list.len);
	buffer_free(&list);
}
