/* SPDX-License-Identifier: BSD-2-Clause */
#include <stdlib.h>
#include <string.h>

#include "common/faults/fault_set.h"
#include "common/util/text.h"

/* It begins with its fault, so that a pointer to one is a pointer to both. */
struct kept_fault {
	struct fault fault;
	struct topic *topic;
	TAILQ_ENTRY(kept_fault) link;
	struct index_entry by_id, by_place[2];
};

void fault_set_init(struct fault_set *set)
{
	*set = (struct fault_set){ 0 };
	TAILQ_INIT(&set->open);
	TAILQ_INIT(&set->ended);
}

void fault_set_free(struct fault_set *set)
{
	TAILQ_CONCAT(&set->ended, &set->open, link);
	for (struct kept_fault *k = TAILQ_FIRST(&set->ended), *next; k; k = next) {
		next = TAILQ_NEXT(k, link);
		free(k);
	}
	for (struct topic *topic = SLIST_FIRST(&set->topics), *next; topic; topic = next) {
		next = SLIST_NEXT(topic, link);
		free(topic);
	}
	index_free(&set->by_topic);
	index_free(&set->by_id);
	index_free(&set->by_place);
}

const struct topic *fault_set_find_topic(const struct fault_set *set, uint64_t topic)
{
	return index_get(&set->by_topic, topic);
}

struct topic *fault_set_topic(struct fault_set *set, uint64_t key)
{
	struct topic *topic = index_get(&set->by_topic, key);

	if (topic)
		return topic;
	topic = calloc(1, sizeof(*topic));
	if (!topic) {
		set->has_failed = true;
		return NULL;
	}
	index_add(&set->by_topic, &topic->entry, key, topic);
	SLIST_INSERT_HEAD(&set->topics, topic, link);
	return topic;
}

struct fault *fault_set_find(const struct fault_set *set, uint64_t key)
{
	const struct topic *topic = fault_set_find_topic(set, key);

	return topic ? topic->open : NULL;
}

struct fault *fault_set_cause(const struct fault_set *set, const struct fault *f)
{
	return f->cause ? index_get(&set->by_id, f->cause) : NULL;
}

uint64_t place_of_host(const struct port *port)
{
	return *port->host ? text_hash(port->host, strlen(port->host)) : hash_mix(port->node_guid);
}

static void add_to_indexes(struct fault_set *set, struct kept_fault *k)
{
	const struct event *e = &k->fault.event;
	uint64_t near = event_changes_port(e) ? place_of_host(&e->port) : e->port.node_guid;

	if (e->type == EVENT_LINK_FLAPPING)
		index_add(&set->by_id, &k->by_id, k->fault.id, k);
	if (event_state(e) != STATE_DOWN)
		return;
	index_add(&set->by_place, &k->by_place[0], near, k);
	if (e->type == EVENT_PORT_DOWN || e->type == EVENT_LINK_DOWN)
		index_add(&set->by_place, &k->by_place[1], e->peer.node_guid, k);
	else
		index_add(&set->by_id, &k->by_id, k->fault.id, k);
}

static void mark_open(struct fault_set *set, struct kept_fault *k)
{
	k->fault.until = NEVER;
	k->fault.serial = ++set->serial;
	k->topic->open = &k->fault;
	k->topic->is_forgotten = false;
	TAILQ_INSERT_TAIL(&set->open, k, link);
}

struct fault *fault_set_open(struct fault_set *set, struct topic *topic, const struct event *event,
			     int64_t from)
{
	struct kept_fault *k = malloc(sizeof(*k));

	if (!k) {
		set->has_failed = true;
		return NULL;
	}
	*k = (struct kept_fault){ .topic = topic };
	k->fault.event = *event;
	k->fault.event.port.aliases = NULL;
	k->fault.topic = topic->entry.key;
	k->fault.id = hash_mix(topic->entry.key + (uint64_t)from);
	k->fault.from = from;
	k->fault.is_silenced = *event->silenced;
	add_to_indexes(set, k);
	mark_open(set, k);
	return &k->fault;
}

void fault_set_end(struct fault_set *set, struct fault *f, const struct event *ending)
{
	struct kept_fault *k = (struct kept_fault *)f;

	/* If the clock was set back meanwhile, either time may be the one asked about. */
	f->until = MAX(ending->time, f->from);
	f->from = MIN(ending->time, f->from);
	f->ending = ending->type;
	f->ending_reason = ending->reason;
	f->serial = ++set->serial;
	k->topic->open = NULL;
	k->topic->ended_at = ending->time;
	k->topic->is_forgotten = event_forgets(ending);
	TAILQ_REMOVE(&set->open, k, link);
	TAILQ_INSERT_TAIL(&set->ended, k, link);
}

void fault_set_reopen(struct fault_set *set, struct fault *f)
{
	struct kept_fault *k = (struct kept_fault *)f;

	TAILQ_REMOVE(&set->ended, k, link);
	mark_open(set, k);
}

struct fault *fault_set_settled(const struct fault_set *set, int64_t now)
{
	struct kept_fault *k = TAILQ_FIRST(&set->ended);

	if (!k || (now > k->fault.until - SETTLING_TIME && now < k->fault.until + SETTLING_TIME))
		return NULL;
	return &k->fault;
}

void fault_set_remove(struct fault_set *set, struct fault *f)
{
	struct kept_fault *k = (struct kept_fault *)f;

	TAILQ_REMOVE(&set->ended, k, link);
	index_remove(&set->by_id, &k->by_id);
	for (size_t i = 0; i < ARRAY_LEN(k->by_place); i++)
		index_remove(&set->by_place, &k->by_place[i]);
	set->serial++;
	free(k);
}

struct fault *fault_set_next(const struct fault_set *set, const struct fault *last)
{
	struct kept_fault *next =
		last ? TAILQ_NEXT((const struct kept_fault *)last, link) : TAILQ_FIRST(&set->open);

	if (!next && (!last || fault_is_open(last)))
		next = TAILQ_FIRST(&set->ended);
	return next ? &next->fault : NULL;
}
