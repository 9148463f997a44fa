/* SPDX-License-Identifier: BSD-2-Clause */
/* The peers that a program watches, and what it has been told of each. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "client/lib/peers.h"
#include "common/util/text.h"

/* A longer list does not fit in a request; then every port is asked for. */
#define QUERY_MAX (56 * KIB)

struct peer_entry {
	TAILQ_ENTRY(peer_entry) link, touched_link;
	struct index_entry entry;
	struct target target;
	uint64_t revision; /* the first that includes it */
	enum ibherald_state told;
	bool reported, touched;
	char name[];
};

static struct peer_entry *find(const struct ibherald *h, const char *name)
{
	struct target target;

	if (!name || !target_parse(name, &target))
		return NULL;
	index_foreach(e, &h->peers_by_key, target.key) {
		if (!strcmp(((struct peer_entry *)e->item)->name, name))
			return e->item;
	}
	return NULL;
}

bool peers_include(const struct ibherald *h, const struct port *port)
{
	uint64_t keys[PORT_KEYS_MAX];

	for (size_t n = port_keys(port, keys); n--;) {
		if (index_first(&h->peers_by_key, keys[n]))
			return true;
	}
	return false;
}

void peers_touch(struct ibherald *h, const struct port_entry *port)
{
	for (size_t i = 0; i < port->key_count; i++) {
		index_foreach(e, &h->peers_by_key, port->keys[i].key) {
			struct peer_entry *peer = e->item;

			if (!peer->touched)
				TAILQ_INSERT_TAIL(&h->touched, peer, touched_link);
			peer->touched = true;
		}
	}
}

/*
 * A peer may have several ports, and is up while any is. But one port that
 * finds a host's kernel dead speaks for those whose probes never got an answer.
 */
static int weight(const struct peer_entry *peer, const struct port_entry *port)
{
	enum ibherald_state state = port_state(port);

	if (state == IBHERALD_UP)
		return port->status.host_state == STATE_UP ? 5 : 3;
	if (port->crashed && peer->target.kind != TARGET_LID)
		return 4;
	return state == IBHERALD_UNKNOWN ? 2 : 1;
}

static const struct port_entry *deciding_port(const struct ibherald *h,
					      const struct peer_entry *peer)
{
	const struct port_entry *best = NULL;
	int most = 0;

	index_foreach(e, &h->ports_by_key, peer->target.key) {
		const struct port_entry *port = e->item;
		/* One that the server no longer lists counts only if there is no other. */
		int own = port->sync == h->sync || port->crashed ? 2 * weight(peer, port) : 1;

		if (own > most) {
			best = port;
			most = own;
		}
	}
	return best;
}

static void report(struct ibherald *h, struct peer_entry *peer)
{
	const struct port_entry *port = h->synced ? deciding_port(h, peer) : NULL;
	enum ibherald_state state = port ? port_state(port) : IBHERALD_UNKNOWN;
	const char *word = state_names[state];

	/* Losing the servers changes no peer, but a new one must get its answer. */
	if (peer->reported ? state == peer->told || !h->synced :
			     h->synced && peer->revision > h->active->revision)
		return;
	enum reason reason = !port ? REASON_NONE :
			     port->crashed && port->status.state != STATE_DOWN ?
				     REASON_NO_ANSWER :
				     port->status.reason;
	const char *why = reason_names[reason];
	struct ibherald_event *event = client_queue(
		h, IBHERALD_PEER,
		json_pack("{so ss ss ss* so* so* so}", "type", json_sprintf("peer.%s", word),
			  "watched", peer->name, "state", word, "reason", why, "port",
			  port ? json_port(&port->status.port) : NULL, "peer",
			  port ? json_peer(&port->status.peer) : NULL, "text",
			  json_sprintf("%s is %s%s%s", peer->name, word, why ? ": " : "",
				       why ? why : "")),
		NULL);

	if (event)
		event->state = state;
	peer->told = state;
	peer->reported = true;
}

void peers_report(struct ibherald *h)
{
	struct peer_entry *peer;

	TAILQ_FOREACH(peer, &h->peers, link)
		report(h, peer);
}

void peers_report_changed(struct ibherald *h)
{
	struct peer_entry *peer;

	TAILQ_FOREACH(peer, &h->touched, touched_link) {
		peer->touched = false;
		report(h, peer);
	}
	TAILQ_INIT(&h->touched);
}

void peers_add_to_query(const struct ibherald *h, struct buffer *query)
{
	struct buffer list = { 0 };
	const struct peer_entry *peer;

	TAILQ_FOREACH(peer, &h->peers, link) {
		buffer_printf(&list, "%s", list.len ? "," : "&peer=");
		query_add(&list, NULL, peer->name);
	}
	if (!list.failed && query->len + list.len < QUERY_MAX &&
	    h->peers_by_key.count <= FILTER_ITEMS_MAX / 2)
		buffer_add(query, list.data, list.len);
	buffer_free(&list);
}

int ibherald_watch(struct ibherald *h, const char *name)
{
	struct peer_entry *peer = find(h, name);
	struct target target;

	if (!name || !target_parse(name, &target))
		return client_fail(h, EINVAL, "\"%.100s\" is not a host name, LID, GID or GUID",
				   name ? name : "");
	if (peer)
		return client_fail(h, EEXIST, "%s is watched already", name);
	size_t size = strlen(name) + 1;

	peer = calloc(1, sizeof(*peer) + size);
	if (!peer)
		return client_fail(h, ENOMEM, "out of memory");
	memcpy(peer->name, name, size);
	peer->target = target;
	peer->revision = ++h->revision;
	index_add(&h->peers_by_key, &peer->entry, target.key, peer);
	TAILQ_INSERT_TAIL(&h->peers, peer, link);
	h->watching = h->work_due = true;
	client_wake(h, true);
	return 0;
}

/* The program may already have freed what the name stood for. */
static void drop_queued(struct ibherald *h, const char *name)
{
	struct ibherald_event *event = STAILQ_FIRST(&h->queue), *next;

	STAILQ_INIT(&h->queue);
	for (; event; event = next) {
		next = STAILQ_NEXT(event, link);
		if (event->kind == IBHERALD_PEER && !strcmp(ibherald_event_peer(event), name))
			ibherald_event_free(event);
		else
			STAILQ_INSERT_TAIL(&h->queue, event, link);
	}
}

int ibherald_unwatch(struct ibherald *h, const char *name)
{
	struct peer_entry *peer = find(h, name);

	if (!peer)
		return client_fail(h, ENOENT, "%.100s is not watched", name ? name : "");
	drop_queued(h, peer->name);
	index_remove(&h->peers_by_key, &peer->entry);
	TAILQ_REMOVE(&h->peers, peer, link);
	if (peer->touched)
		TAILQ_REMOVE(&h->touched, peer, touched_link);
	free(peer);
	return 0;
}

enum ibherald_state ibherald_peer_state(const struct ibherald *h, const char *name)
{
	const struct peer_entry *peer = find(h, name);

	return !peer || (h->lost && peer->told == IBHERALD_UP) ? IBHERALD_UNKNOWN : peer->told;
}

void peers_free(struct ibherald *h)
{
	for (struct peer_entry *peer = TAILQ_FIRST(&h->peers), *next; peer; peer = next) {
		next = TAILQ_NEXT(peer, link);
		free(peer);
	}
	index_free(&h->peers_by_key);
	ports_free(h);
}
