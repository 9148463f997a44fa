/* SPDX-License-Identifier: BSD-2-Clause */
/* The events that a program gets, and the queue in which they wait for it. */
#ifndef IBHERALD_CLIENT_LIB_EVENT_H
#define IBHERALD_CLIENT_LIB_EVENT_H

#include <sys/queue.h>

#include "common/util/json.h"
#include "ibherald/client.h"

struct ibherald_event {
	STAILQ_ENTRY(ibherald_event) link;
	enum ibherald_kind kind;
	enum ibherald_state state;
	bool replayed;
	int error;
	void *data;
	json_t *object;
	json_t *texts; /* the strings that ibherald_event_field() has had to make */
	char json[];
};

struct event_queue {
	STAILQ_HEAD(, ibherald_event) events;
	unsigned int kinds; /* a mask of the kinds of event that the program wants */
	bool broken; /* something was lost for want of memory, so the client cannot go on */
};

void event_queue_init(struct event_queue *q);
void event_queue_free(struct event_queue *q);
/*
 * Takes over @object. @line is the event's text as the server sent it; if it is NULL, @object is
 * encoded instead. Returns NULL if the program does not want this kind of event. Without memory it
 * also returns NULL, and sets @q->broken.
 */
struct ibherald_event *event_queue_add(struct event_queue *q, enum ibherald_kind kind,
				       enum ibherald_state state, json_t *object, const char *line);
/* Returns the oldest event, or NULL. */
struct ibherald_event *event_queue_take(struct event_queue *q);
/* Drops the IBHERALD_PEER events of the peer that was watched under @name. */
void event_queue_drop_peer(struct event_queue *q, const char *name);

static inline bool event_queue_is_empty(const struct event_queue *q)
{
	return STAILQ_EMPTY(&q->events);
}

#endif
