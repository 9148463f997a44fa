/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * rdma_disconnect() to a dead peer gives its event only after all its retries, and an event cannot
 * be written into an event channel. So we create an id of our own on the program's channel, the
 * "wakeup id", and have it resolve the loopback address, which sends nothing. The resulting event
 * wakes the program, and rdma_get_cm_event() turns it into RDMA_CM_EVENT_DISCONNECTED.
 */
#include <netinet/in.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "client/verbs/cm.h"
#include "client/verbs/rdma_core.h"
#include "common/util/map.h"

#define RESOLVE_TIMEOUT_MS 100

struct connection {
	struct rdma_cm_id *id, *wakeup_id;
	const struct ibv_qp *qp; /* NULL once the connection needs no event from us */
	bool has_failed;
	bool is_disconnected; /* the program has had RDMA_CM_EVENT_DISCONNECTED */
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct table {
	struct map by_id, by_wakeup_id;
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

static void send_wakeup(struct connection *c)
{
	struct sockaddr_in loopback = { .sin_family = AF_INET,
					.sin_addr.s_addr = htonl(INADDR_LOOPBACK) };

	if (rdma_create_id(c->id->channel, &c->wakeup_id, c, RDMA_PS_TCP) == 0 &&
	    map_put(&table.by_wakeup_id, (uintptr_t)c->wakeup_id, c) == 0)
		rdma_resolve_addr(c->wakeup_id, NULL, (struct sockaddr *)&loopback,
				  RESOLVE_TIMEOUT_MS);
}

void cm_announce_failed(void)
{
	pthread_mutex_lock(&lock);
	map_foreach(struct connection, c, &table.by_id) {
		if (c->has_failed && c->qp) {
			c->qp = NULL;
			send_wakeup(c);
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
	struct connection *c = map_get(&table.by_wakeup_id, (uintptr_t)event->id);

	/* One of the program's ids may reuse the address of a wakeup id that was just destroyed. */
	if (c && event->id->context == c)
		*event = (struct rdma_cm_event){ .id = c->id, .event = RDMA_CM_EVENT_DISCONNECTED };
	else
		c = map_get(&table.by_id, (uintptr_t)event->id);
	if (!c && event->event == RDMA_CM_EVENT_ESTABLISHED && event->id->qp)
		add_connection(event->id);
	if (!c || event->event != RDMA_CM_EVENT_DISCONNECTED)
		return;
	/* A second disconnect is shown as TIMEWAIT_EXIT, which programs expect then and ignore. */
	if (c->is_disconnected)
		event->event = RDMA_CM_EVENT_TIMEWAIT_EXIT;
	c->is_disconnected = true;
	c->qp = NULL;
}

int rdma_get_cm_event(struct rdma_event_channel *channel, struct rdma_cm_event **event)
{
	int rc = rdma_core()->get_cm_event(channel, event);

	if (rc)
		return rc;
	pthread_mutex_lock(&lock);
	take_event(*event);
	pthread_mutex_unlock(&lock);
	return 0;
}

/* Destroys the wakeup id. As with any id, that blocks until its event has been acknowledged. */
static void destroy_wakeup_id(struct connection *c, struct rdma_cm_id *wakeup_id)
{
	/* A synchronous id keeps its last event unacknowledged, and that may be the wakeup id's. */
	if (c->id->event) {
		rdma_ack_cm_event(c->id->event);
		c->id->event = NULL;
	}
	/*
	 * Another thread may be handling the wakeup id's event, so its map entry is removed last.
	 */
	rdma_core()->destroy_id(wakeup_id);
	pthread_mutex_lock(&lock);
	/* A new wakeup id may have been given the same address meanwhile. */
	if (map_get(&table.by_wakeup_id, (uintptr_t)wakeup_id) == c)
		map_remove(&table.by_wakeup_id, (uintptr_t)wakeup_id);
	c->wakeup_id = NULL;
	pthread_mutex_unlock(&lock);
}

/* Removes and returns the record of @id, or NULL. Any wakeup id of the record is destroyed. */
static struct connection *take_connection(struct rdma_cm_id *id)
{
	pthread_mutex_lock(&lock);

	struct connection *c = map_remove(&table.by_id, (uintptr_t)id);

	pthread_mutex_unlock(&lock);
	if (c && c->wakeup_id)
		destroy_wakeup_id(c, c->wakeup_id);
	return c;
}

int rdma_destroy_id(struct rdma_cm_id *id)
{
	free(take_connection(id));
	return rdma_core()->destroy_id(id);
}

int rdma_migrate_id(struct rdma_cm_id *id, struct rdma_event_channel *channel)
{
	struct connection *c = take_connection(id);
	int rc = rdma_core()->migrate_id(id, channel);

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
