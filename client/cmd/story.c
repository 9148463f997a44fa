/* SPDX-License-Identifier: BSD-2-Clause */
#include <stdlib.h>
#include <string.h>

#include "client/cmd/story.h"

void story_add(void *story, const struct event *event, const char *line)
{
	struct story *s = story;

	if (event->type == EVENT_TRAP_NOTICE)
		return;
	if (!(s->count & (s->count + 1)))
		s->records = need(reallocarray(s->records, 2 * s->count + 2, sizeof(*s->records)));
	s->records[s->count++] = (struct record){ *event, need(strdup(line)) };
}

void story_free(struct story *s)
{
	for (size_t i = 0; i < s->count; i++)
		free(s->records[i].line);
	free(s->records);
	free(s->ports);
}

static bool tells_of_port(const struct event *e)
{
	return e->type <= EVENT_HOST_UP || e->type == EVENT_ADDRESS_CHANGED;
}

static void apply(struct port_status *p, const struct event *e)
{
	p->port = e->port;
	p->peer = e->peer;
	if (e->type == EVENT_ADDRESS_CHANGED)
		return;
	p->state = e->type == EVENT_PORT_DOWN ? STATE_DOWN : STATE_UP;
	if (e->type == EVENT_HOST_DOWN || e->type == EVENT_HOST_UP)
		p->host_state = e->type == EVENT_HOST_DOWN ? STATE_DOWN : STATE_UP;
	else if (p->host_state == STATE_UP)
		p->host_state = STATE_UNKNOWN;
	p->reason = e->reason			? e->reason :
		    p->host_state == STATE_DOWN ? REASON_NO_ANSWER :
						  REASON_NONE;
	p->cause = e->cause;
	p->since = e->time;
}

/* Down and up alternate, so an event also says what came before it. */
static void undo(struct port_status *p, const struct event *e)
{
	p->port = e->type == EVENT_ADDRESS_CHANGED ? e->before : e->port;
	p->peer = e->peer;
	if (e->type == EVENT_ADDRESS_CHANGED)
		return;
	*p = (struct port_status){
		.port = p->port,
		.peer = p->peer,
		.state = e->type == EVENT_PORT_UP ? STATE_DOWN : STATE_UP,
		.host_state = e->type == EVENT_HOST_UP ? STATE_DOWN : STATE_UNKNOWN,
	};
}

static struct port_status port_at(const struct story *s, uint64_t guid, int64_t at)
{
	struct port_status p = { .port.guid = guid };

	for (size_t i = 0; i < s->port_count; i++) {
		if (s->ports[i].port.guid == guid)
			p = s->ports[i];
	}
	if (!at && p.port.node_guid)
		return p;
	/* Back to before the first event, and forward again to @at. */
	p.host_state = p.host_state == STATE_DOWN ? STATE_DOWN : STATE_UNKNOWN;
	for (size_t i = s->count; i--;) {
		if (s->records[i].event.port.guid == guid && tells_of_port(&s->records[i].event))
			undo(&p, &s->records[i].event);
	}
	for (size_t i = 0; i < s->count && (!at || s->records[i].event.time <= at); i++) {
		if (s->records[i].event.port.guid == guid && tells_of_port(&s->records[i].event))
			apply(&p, &s->records[i].event);
	}
	/* Before it was first seen, or while nothing was. */
	if ((at && p.since > at) || (at && story_blindness(s, at))) {
		p.state = p.host_state = STATE_UNKNOWN;
		p.reason = REASON_NONE;
		p.since = 0;
	}
	return p;
}

static void consider(const struct story *s, const struct port *port, const struct target *target,
		     int64_t at, struct buffer *found)
{
	const struct port_status *all = (const struct port_status *)found->data;

	if (!port_has_key(port, target->key))
		return;
	for (size_t i = 0; i < found->len / sizeof(*all); i++) {
		if (all[i].port.guid == port->guid)
			return;
	}
	struct port_status p = port_at(s, port->guid, at);

	if (port_has_key(&p.port, target->key))
		buffer_add(found, &p, sizeof(p));
}

struct port_status *story_ports(const struct story *s, const struct target *target, int64_t at,
				size_t *count)
{
	struct buffer found = { 0 };

	for (size_t i = 0; i < s->port_count; i++)
		consider(s, &s->ports[i].port, target, at, &found);
	for (size_t i = 0; i < s->count; i++) {
		const struct event *e = &s->records[i].event;

		if (tells_of_port(e))
			consider(s, &e->port, target, at, &found);
		if (e->type == EVENT_ADDRESS_CHANGED)
			consider(s, &e->before, target, at, &found);
	}
	struct port_status *all = (struct port_status *)found.block;

	*count = found.len / sizeof(*all);
	/* A LID has one owner: the port that was up, or else the last to go down. */
	for (; target->kind == TARGET_LID && *count > 1; --*count) {
		const struct port_status *other = &all[*count - 1];

		if (all->state != STATE_UP &&
		    (other->state == STATE_UP || other->since > all->since))
			*all = *other;
	}
	return all;
}

const struct record *story_blindness(const struct story *s, int64_t at)
{
	const struct record *last = NULL;

	for (size_t i = 0; i < s->count && s->records[i].event.time <= at; i++) {
		enum event_type type = s->records[i].event.type;

		if (type >= EVENT_SM_MASTER && type <= EVENT_SM_STOPPED)
			last = type == EVENT_SM_MASTER ? NULL : &s->records[i];
	}
	return last;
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

		if (e->time <= at && e->port.guid == guid &&
		    (e->type == EVENT_PORT_DOWN || e->type == EVENT_HOST_DOWN))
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
	else if ((type == EVENT_LINK_UP || type == EVENT_PORT_UP) && !t->ended)
		t->ended = r;
}

void story_troubles(const struct story *s, const struct port_status *port, int64_t at,
		    struct trouble troubles[256])
{
	uint64_t leaf = port->peer.node_guid;

	memset(troubles, 0, 256 * sizeof(*troubles));
	for (size_t i = 0; leaf && i < s->count && s->records[i].event.time <= at; i++) {
		const struct record *r = &s->records[i];

		/* Its own down and up are in its history. */
		if (r->event.port.guid == port->port.guid && r->event.type != EVENT_LINK_FLAPPING) {
			if (r->event.type == EVENT_PORT_UP)
				note(&troubles[r->event.peer.num], r);
		} else if (r->event.peer.node_guid == leaf) {
			note(&troubles[r->event.peer.num], r);
		} else if (r->event.port.node_guid == leaf) {
			note(&troubles[r->event.port.num], r);
		}
	}
}
