/* SPDX-License-Identifier: BSD-2-Clause */
/* What the servers have said of each port. */
#include <stdlib.h>

#include "client/lib/peers.h"

enum ibherald_state port_state(const struct port_entry *port)
{
	if (port->crashed || port->status.state == STATE_DOWN)
		return IBHERALD_DOWN;
	/* An up port has a reason only while its host is held as unknown. */
	return port->status.state == STATE_UP && !port->status.reason ? IBHERALD_UP :
									IBHERALD_UNKNOWN;
}

static struct port_entry *find(const struct ibherald *h, uint64_t guid)
{
	index_foreach(e, &h->ports_by_key, guid) {
		struct port_entry *port = e->item;

		if (port->status.port.guid == guid)
			return port;
	}
	return NULL;
}

static void drop(struct ibherald *h, struct port_entry *port)
{
	peers_touch(h, port);
	for (size_t i = 0; i < port->key_count; i++)
		index_remove(&h->ports_by_key, &port->keys[i]);
	TAILQ_REMOVE(&h->ports, port, link);
	free(port);
}

static struct port_entry *store(struct ibherald *h, const struct port_status *status)
{
	uint64_t keys[PORT_KEYS_MAX];
	size_t count = port_keys(&status->port, keys);
	struct port_entry *old = find(h, status->port.guid);
	struct port_entry *port = malloc(sizeof(*port) + count * sizeof(port->keys[0]));

	if (!port) {
		h->dropped = true;
		return NULL;
	}
	port->status = *status;
	port->crashed = status->host_state ? status->host_state == STATE_DOWN : old && old->crashed;
	port->sync = h->synced ? h->sync : old ? old->sync : 0;
	port->told = old ? old->told : IBHERALD_UP;
	port->reported = old && old->reported;
	port->key_count = count;
	if (old)
		drop(h, old);
	for (size_t i = 0; i < count; i++)
		index_add(&h->ports_by_key, &port->keys[i], keys[i], port);
	TAILQ_INSERT_TAIL(&h->ports, port, link);
	peers_touch(h, port);
	return port;
}

static bool concerns(const struct ibherald *h, const struct port *port)
{
	return !h->watching || peers_include(h, port);
}

bool ports_take_event(struct ibherald *h, const struct event *event, enum ibherald_state *state)
{
	bool about_host = event->type == EVENT_HOST_DOWN || event->type == EVENT_HOST_UP;
	bool down = event->type == EVENT_PORT_DOWN || event->type == EVENT_HOST_DOWN;
	struct port_status status = {
		.port = event->port,
		.peer = event->peer,
		.reason = event->reason,
		.since = event->time,
		.cause = event->cause,
		.state = down && !about_host ? STATE_DOWN : STATE_UP,
		.host_state = !about_host ? STATE_UNKNOWN :
			      down	  ? STATE_DOWN :
					    STATE_UP,
	};

	if (event_type_universal(event->type))
		return true;
	if (!concerns(h, &event->port))
		return false;
	struct port_entry *port =
		event->type <= EVENT_HOST_UP && event->port.guid ? store(h, &status) : NULL;

	if (port)
		*state = port_state(port);
	/* A program need not act on a replay: its outcome is told again as state. */
	if (port && h->synced) {
		port->told = *state;
		port->reported = true;
	}
	return true;
}

bool ports_take_status(struct ibherald *h, const struct port_status *status,
		       enum ibherald_state *state)
{
	bool known = find(h, status->port.guid), wanted = concerns(h, &status->port);
	struct port_entry *port = status->port.guid && (known || wanted) ? store(h, status) : NULL;

	if (!port)
		return false;
	port->sync = h->sync;
	*state = port_state(port);
	bool news = *state != port->told || (!port->reported && h->all_states);

	port->told = *state;
	port->reported = true;
	return wanted && news;
}

void ports_finish_sync(struct ibherald *h)
{
	for (struct port_entry *port = TAILQ_FIRST(&h->ports), *next; port; port = next) {
		bool wanted = concerns(h, &port->status.port);

		struct ibherald_event *told = NULL;

		next = TAILQ_NEXT(port, link);
		if (port->sync == h->sync)
			continue;
		port->status.state = port->status.host_state = STATE_UNKNOWN;
		port->status.reason = REASON_NONE;
		if (wanted && port_state(port) != port->told)
			told = client_queue(h, IBHERALD_STATE,
					    json_port_status(&port->status, "state"), NULL);
		if (told)
			told->state = port->told = port_state(port);
		if (!wanted)
			drop(h, port);
	}
}

void ports_free(struct ibherald *h)
{
	for (struct port_entry *port = TAILQ_FIRST(&h->ports), *next; port; port = next) {
		next = TAILQ_NEXT(port, link);
		free(port);
	}
	index_free(&h->ports_by_key);
}
