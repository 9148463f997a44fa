/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * rdma_disconnect() to a dead peer gives its event only after all its retries,
 * and nothing can be written into an event channel. So a "messenger", an id of
 * our own on the program's channel, resolves the loopback address, which sends
 * nothing. Its event wakes the program, and is rewritten on its way there.
 */
#include <netinet/in.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "client/verbs/cm.h"
#include "client/verbs/real.h"
#include "common/util/map.h"

#define RESOLVE_TIMEOUT_MS 100

struct connection {
	struct rdma_cm_id *id, *messenger;
	const struct ibv_qp *qp; /* NULL once nothing more is to be announced */
	bool has_failed;
	bool is_disconnected; /* the program has been told so */
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct table {
	struct map by_id, by_messenger;
} table;

static void forget_all(void)
{
	pthread_mutex_init(&lock, NULL);
	table = (struct table){ 0 };
}

static void __attribute__((constructor)) prepare_for_fork(void)
{
	pthread_atfork(NULL, NULL, forget_all);
}

void cm_mark_failed(const struct ibv_qp *qp)
{
	pthread_mutex_lock(&lock);
	map_foreach(struct connection, c, &table.by_id)
		c->has_failed |= c->qp == qp && c->id->qp == qp;
	pthread_mutex_unlock(&lock);
}

static void send_messenger(struct connection *c)
{
	struct sockaddr_in loopback = { .sin_family = AF_INET,
					.sin_addr.s_addr = htonl(INADDR_LOOPBACK) };

	if (rdma_create_id(c->id->channel, &c->messenger, c, RDMA_PS_TCP) == 0 &&
	    map_put(&table.by_messenger, (uintptr_t)c->messenger, c) == 0)
		rdma_resolve_addr(c->messenger, NULL, (struct sockaddr *)&loopback,
				  RESOLVE_TIMEOUT_MS);
}

void cm_announce_failed(void)
{
	pthread_mutex_lock(&lock);
	map_foreach(struct connection, c, &table.by_id) {
		if (c->has_failed && c->qp) {
			c->qp = NULL;
			send_messenger(c);
		}
	}
	pthread_mutex_unlock(&lock);
}

static void add_connection(struct rdma_cm_id *id)
{
	struct connection *c = calloc(1, sizeof(*c));

	if (c)
		*c = (struct connection){ .id = id, .qp = id->qp };
	if (c && map_put(&table.by_id, (uintptr_t)id, c) < 0)
		free(c);
}

static void take_event(struct rdma_cm_event *event)
{
	struct connection *c = map_get(&table.by_messenger, (uintptr_t)event->id);

	/* An id of the program's may have the address of a messenger that has just gone. */
	if (c && event->id->context == c)
		*event = (struct rdma_cm_event){ .id = c->id, .event = RDMA_CM_EVENT_DISCONNECTED };
	else
		c = map_get(&table.by_id, (uintptr_t)event->id);
	if (!c && event->event == RDMA_CM_EVENT_ESTABLISHED && event->id->qp)
		add_connection(event->id);
	if (!c || event->event != RDMA_CM_EVENT_DISCONNECTED)
		return;
	/* A connection ends once. Programs expect this event after that, and pass over it. */
	if (c->is_disconnected)
		event->event = RDMA_CM_EVENT_TIMEWAIT_EXIT;
	c->is_disconnected = true;
	c->qp = NULL;
}

int rdma_get_cm_event(struct rdma_event_channel *channel, struct rdma_cm_event **event)
{
	int rc = real()->get_cm_event(channel, event);

	if (rc)
		return rc;
	pthread_mutex_lock(&lock);
	take_event(*event);
	pthread_mutex_unlock(&lock);
	return 0;
}

/* Like the program's own id, the messenger waits until its event has been acknowledged. */
static void dismiss_messenger(struct connection *c, struct rdma_cm_id *messenger)
{
	/* An id with no channel of the program's holds on to its last event. */
	if (c->id->event) {
		rdma_ack_cm_event(c->id->event);
		c->id->event = NULL;
	}
	/* Another thread may be holding its event, and needs the entry until then. */
	real()->destroy_id(messenger);
	pthread_mutex_lock(&lock);
	/* A new messenger may have been given the same address meanwhile. */
	if (map_get(&table.by_messenger, (uintptr_t)messenger) == c)
		map_remove(&table.by_messenger, (uintptr_t)messenger);
	c->messenger = NULL;
	pthread_mutex_unlock(&lock);
}

/* Returns its record, if it has one, for which no messenger is then on its way. */
static struct connection *take_connection(struct rdma_cm_id *id)
{
	pthread_mutex_lock(&lock);

	struct connection *c = map_remove(&table.by_id, (uintptr_t)id);

	pthread_mutex_unlock(&lock);
	if (c && c->messenger)
		dismiss_messenger(c, c->messenger);
	return c;
}

int rdma_destroy_id(struct rdma_cm_id *id)
{
	free(take_connection(id));
	return real()->destroy_id(id);
}

int rdma_migrate_id(struct rdma_cm_id *id, struct rdma_event_channel *channel)
{
	struct connection *c = take_connection(id);
	int rc = real()->migrate_id(id, channel);

	if (!c)
		return rc;
	pthread_mutex_lock(&lock);
	if (map_put(&table.by_id, (uintptr_t)id, c) < 0)
		free(c);
	else if (!c->is_disconnected)
		c->qp = id->qp;
	pthread_mutex_unlock(&lock);
	cm_announce_failed();
	return rc;
}
