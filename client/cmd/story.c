/* SPDX-License-Identifier: BSD-2-Clause */
#include <stdlib.h>
#include <string.h>

#include "client/cmd/die.h"
#include "client/cmd/story.h"
#include "common/model/apply.h"
#include "common/util/array.h"

void story_add(void *story, const struct event *event, const char *line)
{
	struct story *s = story;

	if (event_subject(event) == SUBJECT_NOTICE)
		return;
	struct record *record = need(ARRAY_APPEND(s->records, s->count));

	record->event = *event;
	port_keep_aliases(&record->event.port);
	record->line = need(strdup(line));
}

void story_free(struct story *s)
{
	for (size_t i = 0; i < s->count; i++) {
		port_free_aliases(&s->records[i].event.port);
		free(s->records[i].line);
	}
	for (size_t i = 0; i < s->port_count; i++)
		port_free_aliases(&s->ports[i].port);
	free(s->records);
	free(s->ports);
	coverage_free(&s->coverage);
}

static void put_port(struct store *store, const struct port_status *port)
{
	if (ports_set(&store->ports, port) < 0)
		die(EXIT_NO, "out of memory");
}

/* Down and up alternate, so an event also says what came before it. */
static void undo(struct store *store, const struct event *e)
{
	const struct port_status *after = ports_find(&store->ports, e->port.guid);
	struct port_status before = { .port = e->port, .peer = e->peer };

	if (e->type == EVENT_ADDRESS_CHANGED) {
		if (after)
			before = *after;
		before.port = e->before;
		before.port.aliases = e->port.aliases;
		before.peer = e->peer;
	} else if (event_forgets(e)) {
		before.state = STATE_DOWN;
	} else {
		before.state = e->type == EVENT_PORT_UP ? STATE_DOWN : STATE_UP;
		before.host_state = e->type == EVENT_HOST_UP ? STATE_DOWN : STATE_UNKNOWN;
	}
	put_port(store, &before);
}

/* Fills @store with the ports as they were before the first event. */
static void rewind_ports(const struct story *s, struct store *store)
{
	for (size_t i = 0; i < s->port_count; i++) {
		struct port_status port = s->ports[i];

		/* That its kernel answers now says nothing about the past. */
		if (port.host_state == STATE_UP)
			port.host_state = STATE_UNKNOWN;
		put_port(store, &port);
	}
	for (size_t i = s->count; i--;) {
		if (event_changes_port(&s->records[i].event))
			undo(store, &s->records[i].event);
	}
}

/* Fills @store with the ports as they were at @at, or as they are now if that is 0. */
static void replay(const struct story *s, int64_t at, struct store *store)
{
	rewind_ports(s, store);
	for (size_t i = 0; i < s->count; i++) {
		if (at && s->records[i].event.time > at)
			break;
		if (store_apply(store, &s->records[i].event) < 0)
			die(EXIT_NO, "out of memory");
	}
	/* Of the present, the server knows more than the events say. */
	for (size_t i = 0; !at && i < s->port_count; i++)
		put_port(store, &s->ports[i]);
}

static int port_compare(const void *a, const void *b)
{
	const struct port_status *x = a, *y = b;

	return compare_numbers(x->port.guid, y->port.guid);
}

/* A LID has one owner: the port that was up, or else the last to go down. */
static const struct port_status *lid_owner(const struct port_status *ports, size_t count)
{
	const struct port_status *owner = ports;

	for (const struct port_status *p = ports; p < ports + count; p++) {
		if (p->state == STATE_UP)
			return p;
		if (p->since > owner->since)
			owner = p;
	}
	return owner;
}

struct port_status *story_ports(const struct story *s, const struct target *target, int64_t at,
				size_t *count)
{
	bool blind = at && !coverage_has(&s->coverage, at);
	const struct index_entry *place = NULL;
	const struct port_status *port;
	struct port_status *found = NULL;
	struct store store;

	store_init(&store);
	replay(s, at, &store);
	*count = 0;
	while ((port = ports_next_with_key(&store.ports, target->key, &place))) {
		struct port_status *p = need(ARRAY_APPEND(found, *count));
		bool first_seen_later = at && port->since > at;

		*p = *port;
		p->port.aliases = NULL;
		if (blind || first_seen_later) {
			p->state = p->host_state = STATE_UNKNOWN;
			p->reason = REASON_NONE;
			p->since = 0;
		}
	}
	store_free(&store);
	if (*count < 2)
		return found;
	qsort(found, *count, sizeof(*found), port_compare);
	if (target->kind == TARGET_LID) {
		*found = *lid_owner(found, *count);
		*count = 1;
	}
	return found;
}

const struct record *story_blindness(const struct story *s, int64_t at)
{
	const struct record *last = NULL;

	for (size_t i = 0; i < s->count && s->records[i].event.time <= at; i++) {
		const struct event *e = &s->records[i].event;

		if (event_subject(e) == SUBJECT_SM || e->reason == REASON_STALLED)
			last = e->type == EVENT_SM_MASTER ? NULL : &s->records[i];
	}
	return coverage_has(&s->coverage, at) ? NULL : last;
}

const struct record *story_find(const struct story *s, struct event_id id)
{
	for (size_t i = 0; id.seq && i < s->count; i++) {
		if (id_equal(s->records[i].event.id, id))
			return &s->records[i];
	}
	return NULL;
}

const struct record *story_last_down(const struct story *s, uint64_t guid, int64_t at)
{
	for (size_t i = s->count; i--;) {
		const struct event *e = &s->records[i].event;

		if (e->time <= at && e->port.guid == guid && event_changes_port(e) &&
		    event_state(e) == STATE_DOWN)
			return &s->records[i];
	}
	return NULL;
}

static void note(struct trouble *t, const struct record *r)
{
	enum event_type type = r->event.type;

	if (type == EVENT_LINK_DOWN || type == EVENT_LINK_FLAPPING ||
	    (type == EVENT_PORT_DOWN && r->event.reason == REASON_LINK_DOWN))
		*t = (struct trouble){ r, NULL };
	else if ((type == EVENT_LINK_UP || type == EVENT_PORT_UP || event_forgets(&r->event)) &&
		 !t->ended)
		t->ended = r;
}

void story_troubles(const struct story *s, const struct port_status *port, int64_t at,
		    struct trouble troubles[PORT_NUMBERS])
{
	uint64_t leaf = port->peer.node_guid;

	memset(troubles, 0, PORT_NUMBERS * sizeof(*troubles));
	for (size_t i = 0; leaf && i < s->count && s->records[i].event.time <= at; i++) {
		const struct record *r = &s->records[i];

		/* Its own down and up are in its history. */
		if (r->event.port.guid == port->port.guid && r->event.type != EVENT_LINK_FLAPPING) {
			if (r->event.type == EVENT_PORT_UP || event_forgets(&r->event))
				note(&troubles[r->event.peer.num], r);
		} else if (r->event.peer.node_guid == leaf) {
			note(&troubles[r->event.peer.num], r);
		} else if (r->event.port.node_guid == leaf) {
			note(&troubles[r->event.port.num], r);
		}
	}
}
