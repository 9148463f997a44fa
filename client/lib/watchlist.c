/* SPDX-License-Identifier: BSD-2-Clause */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "client/lib/watchlist.h"
#include "common/model/address/meanings.h"
#include "common/model/event/filter.h"
#include "common/util/query.h"
#include "common/util/text.h"

/* A longer list of peers does not fit in a request; then every port is asked for. */
#define QUERY_MAX (56 * KIB)

void watchlist_init(struct watchlist *w)
{
	*w = (struct watchlist){ 0 };
	TAILQ_INIT(&w->all);
	TAILQ_INIT(&w->changed);
}

static void mark_peer(struct watchlist *w, struct watched_peer *peer)
{
	if (!peer->changed)
		TAILQ_INSERT_TAIL(&w->changed, peer, changed_link);
	peer->changed = true;
}

static void peer_free(struct watched_peer *peer)
{
	buffer_free(&peer->items);
	free(peer->name);
	free(peer);
}

void watchlist_free(struct watchlist *w)
{
	for (struct watched_peer *peer = TAILQ_FIRST(&w->all), *next; peer; peer = next) {
		next = TAILQ_NEXT(peer, link);
		peer_free(peer);
	}
	index_free(&w->by_key);
	index_free(&w->by_name);
}

struct watched_peer *watchlist_find(const struct watchlist *w, const char *name)
{
	if (!name)
		return NULL;
	index_foreach(e, &w->by_name, text_hash(name, strlen(name))) {
		struct watched_peer *peer = e->item;

		if (!strcmp(peer->name, name))
			return peer;
	}
	return NULL;
}

/*
 * Whether to look up the host names of an address. A GID looks like an IPv6 address but must not
 * wait for a name server, so only global and unique local IPv6 addresses are looked up.
 */
static bool needs_resolver(const struct meanings *meanings, const char *text)
{
	uint64_t prefix, guid;

	if (!meanings->is_address || !gid_parse(text, &prefix, &guid))
		return meanings->is_address;
	bool is_global = prefix >> 61 == 1, is_unique_local = prefix >> 57 == 0x7e;

	return is_global || is_unique_local;
}

/* Reads "NAME", "LID@GUID" or Lustre's "ADDRESS@o2ib". */
static bool read_name(const char *name, struct meanings *meanings, uint64_t *near)
{
	const char *at = strchrnul(name, '@');
	char own[FILTER_ITEM_LEN];

	if (at - name >= FILTER_ITEM_LEN)
		return false;
	text_copy(own, (size_t)(at - name) + 1, name);
	if (*at && strncmp(at, "@o2ib", strlen("@o2ib")) != 0 && !guid_parse(at + 1, near))
		return false;
	if (!meanings_find(meanings, own))
		return false;
	/* No server lists a RoCE port's GID, but it is a valid name, so it is accepted. */
	if (meanings->is_roce) {
		char gid[sizeof("gid:") + FILTER_ITEM_LEN];

		snprintf(gid, sizeof(gid), "gid:%s", own);
		return meanings_find(meanings, gid) && meanings->count;
	}
	if (needs_resolver(meanings, own))
		meanings_resolve(meanings, own);
	return meanings->count > 0;
}

static void add_item(struct buffer *items, const char *item)
{
	buffer_printf(items, "%s", items->len ? "," : "");
	query_add(items, NULL, item);
}

static struct watched_peer *peer_new(const char *name, const struct meanings *meanings,
				     uint64_t near)
{
	struct watched_peer *peer =
		calloc(1, sizeof(*peer) + meanings->count * sizeof(peer->meanings[0]));
	char guid[GUID_TEXT_LEN];

	if (!peer)
		return NULL;
	peer->name = strdup(name);
	peer->near = near;
	peer->meaning_count = meanings->count;
	for (size_t i = 0; i < meanings->count; i++)
		add_item(&peer->items, meanings->all[i].text);
	if (near)
		add_item(&peer->items, guid_format(guid, near));
	if (peer->name && !peer->items.failed)
		return peer;
	peer_free(peer);
	return NULL;
}

struct watched_peer *watchlist_add(struct watchlist *w, const char *name, struct last_error *err)
{
	struct meanings meanings;
	uint64_t near = 0;

	if (watchlist_find(w, name)) {
		fail_with(err, EEXIST, "%s is watched already", name);
		return NULL;
	}
	if (!read_name(name, &meanings, &near)) {
		fail_with(err, EINVAL,
			  "\"%.100s\" is not a host name, IP address, LID, GID or GUID", name);
		return NULL;
	}
	struct watched_peer *peer = peer_new(name, &meanings, near);

	if (!peer) {
		fail_with(err, ENOMEM, "out of memory");
		return NULL;
	}
	for (size_t i = 0; i < meanings.count; i++) {
		peer->meanings[i].kind = meanings.all[i].target.kind;
		index_add(&w->by_key, &peer->meanings[i].entry, meanings.all[i].target.key, peer);
	}
	index_add(&w->by_name, &peer->by_name, text_hash(name, strlen(name)), peer);
	TAILQ_INSERT_TAIL(&w->all, peer, link);
	peer->revision = ++w->revision;
	mark_peer(w, peer);
	return peer;
}

void watchlist_remove(struct watchlist *w, struct watched_peer *peer)
{
	for (size_t i = 0; i < peer->meaning_count; i++)
		index_remove(&w->by_key, &peer->meanings[i].entry);
	index_remove(&w->by_name, &peer->by_name);
	TAILQ_REMOVE(&w->all, peer, link);
	if (peer->changed)
		TAILQ_REMOVE(&w->changed, peer, changed_link);
	peer_free(peer);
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
		index_foreach(e, &w->by_key, keys[i])
			mark_peer(w, e->item);
	}
}

void watchlist_mark_all(struct watchlist *w)
{
	struct watched_peer *peer;

	TAILQ_FOREACH(peer, &w->all, link)
		mark_peer(w, peer);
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

bool watchlist_add_to_query(const struct watchlist *w, const struct own_ports *own,
			    struct buffer *query)
{
	struct buffer list = { 0 };
	const struct watched_peer *peer;
	size_t items = 0;

	TAILQ_FOREACH(peer, &w->all, link) {
		buffer_printf(&list, "%s%s", list.len ? "," : "&peer=", peer->items.data);
		items += peer->meaning_count + (peer->near != 0);
	}
	if (own->names.len)
		add_item(&list, own->names.data);
	/* Half of a filter's items are left for the program's own filters. */
	bool fits = items && items <= FILTER_ITEMS_MAX / 2 && query->len + list.len < QUERY_MAX &&
		    !list.failed;

	if (fits)
		buffer_add(query, list.data, list.len);
	buffer_free(&list);
	return fits;
}
