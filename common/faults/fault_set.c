/* SPDX-License-Identifier: BSD-2-Clause */
#include <stdlib.h>
#include <string.h>

#include "common/faults/fault_set.h"
#include "common/util/text.h"

/* The fault comes first, so that a pointer to it can be cast to this struct. */
struct fault_entry {
	struct fault fault;
	struct topic *topic;
	TAILQ_ENTRY(fault_entry) link;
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
	for (struct fault_entry *entry = TAILQ_FIRST(&set->ended), *next; entry; entry = next) {
		next = TAILQ_NEXT(entry, link);
		free(entry);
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

uint64_t key_of_host(const struct port *port)
{
	return *port->host ? text_hash(port->host, strlen(port->host)) : hash_mix(port->node_guid);
}

static void add_to_indexes(struct fault_set *set, struct fault_entry *entry)
{
	const struct event *e = &entry->fault.event;
	uint64_t near = event_changes_port(e) ? key_of_host(&e->port) : e->port.node_guid;

	if (e->type == EVENT_LINK_FLAPPING)
		index_add(&set->by_id, &entry->by_id, entry->fault.id, entry);
	if (event_state(e) != STATE_DOWN)
		return;
	index_add(&set->by_place, &entry->by_place[0], near, entry);
	if (e->type == EVENT_PORT_DOWN || e->type == EVENT_LINK_DOWN)
		index_add(&set->by_place, &entry->by_place[1], e->peer.node_guid, entry);
	else
		index_add(&set->by_id, &entry->by_id, entry->fault.id, entry);
}

static void mark_open(struct fault_set *set, struct fault_entry *entry)
{
	entry->fault.until = NEVER;
	entry->fault.serial = ++set->serial;
	entry->topic->open = &entry->fault;
	entry->topic->is_forgotten = false;
	TAILQ_INSERT_TAIL(&set->open, entry, link);
}

struct fault *fault_set_open(struct fault_set *set, struct topic *topic, const struct event *event,
			     int64_t from)
{
	struct fault_entry *entry = malloc(sizeof(*entry));

	if (!entry) {
		set->has_failed = true;
		return NULL;
	}
	*entry = (struct fault_entry){ .fault = { .event = *event,
						  .topic = topic->entry.key,
						  .id = hash_mix(topic->entry.key + (uint64_t)from),
						  .from = from,
						  .is_silenced = *event->silenced },
				       .topic = topic };
	entry->fault.event.port.aliases = NULL;
	add_to_indexes(set, entry);
	mark_open(set, entry);
	return &entry->fault;
}

void fault_set_end(struct fault_set *set, struct fault *f, const struct event *ending)
{
	struct fault_entry *entry = (struct fault_entry *)f;

	/* If the clock was set back during the fault, the two times are swapped to cover both. */
	f->until = MAX(ending->time, f->from);
	f->from = MIN(ending->time, f->from);
	f->ending = ending->type;
	f->ending_reason = ending->reason;
	f->serial = ++set->serial;
	entry->topic->open = NULL;
	entry->topic->ended_at = ending->time;
	entry->topic->is_forgotten = event_forgets(ending);
	TAILQ_REMOVE(&set->open, entry, link);
	TAILQ_INSERT_TAIL(&set->ended, entry, link);
}

void fault_set_reopen(struct fault_set *set, struct fault *f)
{
	struct fault_entry *entry = (struct fault_entry *)f;

	TAILQ_REMOVE(&set->ended, entry, link);
	mark_open(set, entry);
}

struct fault *fault_set_settled(const struct fault_set *set, int64_t now)
{
	struct fault_entry *entry = TAILQ_FIRST(&set->ended);

	if (!entry ||
	    (now > entry->fault.until - SETTLING_TIME && now < entry->fault.until + SETTLING_TIME))
		return NULL;
	return &entry->fault;
}

void fault_set_remove(struct fault_set *set, struct fault *f)
{
	struct fault_entry *entry = (struct fault_entry *)f;

	TAILQ_REMOVE(&set->ended, entry, link);
	index_remove(&set->by_id, &entry->by_id);
	for (size_t i = 0; i < ARRAY_LEN(entry->by_place); i++)
		index_remove(&set->by_place, &entry->by_place[i]);
	set->serial++;
	free(entry);
}

struct fault *fault_set_next(const struct fault_set *set, const struct fault *last)
{
	struct fault_entry *next =
		last ? TAILQ_NEXT((const struct fault_entry *)last, link) : TAILQ_FIRST(&set->open);

	if (!next && (!last || fault_is_open(last)))
		next = TAILQ_FIRST(&set->ended);
	return next ? &next->fault : NULL;
}
