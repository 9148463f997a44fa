/* SPDX-License-Identifier: BSD-2-Clause */
/* Carries what has been told from one run of OpenSM to the next. */
#include <stdlib.h>
#include <string.h>

#include "plugin/tracker/model.h"

bool tracker_unsaved(const struct tracker *t)
{
	return t->unsaved && t->known;
}

void saved_free(struct saved *saved)
{
	if (!saved)
		return;
	free(saved->nodes);
	free(saved->cables);
	free(saved);
}

static void save_node(struct saved *s, const struct node *n)
{
	if (!n->told)
		return;
	s->nodes[s->node_count++] = (struct saved_node){
		.port = n->port,
		.type = n->type,
		.state = n->told,
		.reason = n->reason,
		.host_state = n->host.told == STATE_DOWN ? STATE_DOWN :
			      n->host.answered		 ? STATE_UP :
							   STATE_UNKNOWN,
		.peer_guid = n->peer_guid,
		.peer_num = n->peer_num,
		.since = n->since,
		.cause = n->cause,
	};
	for (unsigned int i = 0; i < slot_count(n); i++) {
		const struct cable *c = n->slots[i].cable;

		if (!c || &n->slots[i] != slot_at(c->end[0].node, c->end[0].num) ||
		    !c->end[1].node->told)
			continue;
		s->cables[s->cable_count++] = (struct saved_cable){
			.guid = { n->port.guid, c->end[1].node->port.guid },
			.num = { c->end[0].num, c->end[1].num },
			.state = c->told,
			.up = c->state == LINK_UP,
			.flapping = c->told_flapping,
			.rate = c->told_rate,
		};
	}
}

struct saved *tracker_save(struct tracker *t)
{
	struct saved *s = calloc(1, sizeof(*s));
	size_t ends = t->ports.count;

	if (!s)
		return NULL;
	for (size_t i = 0; i < t->switches.count; i++)
		ends += t->switches.all[i]->port.num;
	s->nodes = calloc(t->nodes.count, sizeof(*s->nodes));
	s->cables = calloc(ends / 2 + 1, sizeof(*s->cables));
	if (!s->nodes || !s->cables) {
		saved_free(s);
		return NULL;
	}
	for (size_t i = 0; i < t->switches.count; i++)
		save_node(s, t->switches.all[i]);
	for (size_t i = 0; i < t->ports.count; i++)
		save_node(s, t->ports.all[i]);
	s->view_lost = t->view_told_lost;
	t->unsaved = false;
	return s;
}

static struct node *restore_node(struct tracker *t, const struct port *port, uint8_t type,
				 enum state state)
{
	struct node *n = node_ensure(t, port->guid, type, port->num);

	if (!n)
		return NULL;
	struct port kept = n->port;

	n->port = *port;
	n->port.lid = kept.lid;
	n->port.num = kept.num;
	node_set_lid(t, n, port->lid);
	t->unknown += !n->told && !is_switch(n) && n != t->root;
	n->told = state;
	return n;
}

static void restore_flapping(struct tracker *t, struct cable *c, bool flapping)
{
	c->flapping = c->told_flapping = flapping;
	c->changed_at = t->now;
	if (flapping)
		node_time(t, c->end[1].node);
}

void tracker_restore(struct tracker *t, const struct saved *saved)
{
	for (size_t i = 0; i < saved->node_count; i++) {
		const struct saved_node *s = &saved->nodes[i];
		struct node *n = s->state ? restore_node(t, &s->port, s->type, s->state) : NULL;

		if (!n)
			continue;
		n->reason = s->reason;
		n->since = s->since;
		n->cause = s->cause;
		n->evidence = is_switch(n) ? BY_SWEEP : 0;
		n->peer_guid = s->peer_guid;
		n->peer_num = s->peer_num;
		n->host.answered = s->host_state == STATE_UP;
		if (s->host_state == STATE_DOWN)
			n->host.state = n->host.told = STATE_DOWN;
	}
	for (size_t i = 0; i < saved->cable_count; i++) {
		const struct saved_cable *s = &saved->cables[i];
		struct cable *c =
			cable_ensure(t, (struct end){ node_find(t, s->guid[0]), s->num[0] },
				     (struct end){ node_find(t, s->guid[1]), s->num[1] });

		if (!c)
			continue;
		c->state = s->up ? LINK_UP : LINK_DOWN;
		c->told = s->state;
		c->rate = c->told_rate = s->rate;
		restore_flapping(t, c, s->flapping);
	}
	t->view_told_lost = saved->view_lost;
	t->known = saved->node_count > 0;
}

/* Events name the far end by its node, which for a switch is enough. */
static struct node *switch_of(const struct tracker *t, uint64_t node_guid)
{
	for (size_t i = 0; i < t->switches.count; i++) {
		if (t->switches.all[i]->port.node_guid == node_guid)
			return t->switches.all[i];
	}
	return NULL;
}

static struct cable *recall_cable(struct tracker *t, const struct event *e)
{
	struct node *n = node_find(t, e->port.guid);
	struct end far = { switch_of(t, e->peer.node_guid), e->peer.num };

	if (!n || !far.node)
		return n && !is_switch(n) ? n->slots[0].cable : NULL;
	struct cable *c = cable_ensure(t, (struct end){ n, e->port.num }, far);

	if (c && !is_switch(n)) {
		n->fell = false;
		n->peer_guid = far.node->port.guid;
		n->peer_num = far.num;
	}
	return c;
}

static void recall_port(struct tracker *t, const struct event *e)
{
	bool up = e->type == EVENT_PORT_UP;
	const struct node *old = node_find(t, e->port.guid);
	struct node *n =
		restore_node(t, &e->port, old && !is_switch(old) ? old->type : NODE_ADAPTER,
			     up ? STATE_UP : STATE_DOWN);

	if (!n)
		return;
	struct cable *c = up ? recall_cable(t, e) : n->slots[0].cable;

	if (c)
		c->state = e->reason == REASON_LINK_DOWN ? LINK_DOWN : LINK_UP;
	n->reason = e->reason;
	n->cause = e->cause;
	n->since = e->time;
	n->host.answered = false;
}

static void recall_switch(struct tracker *t, const struct event *e)
{
	struct node *n = switch_of(t, e->port.node_guid);
	struct port port = e->port;

	/* The event has only the node's GUID, which nearly every switch's port 0 shares. */
	port.guid = port.node_guid;

	if (!n)
		n = restore_node(t, &port, NODE_SWITCH, STATE_UP);
	if (!n)
		return;
	n->told = e->type == EVENT_SWITCH_UP ? STATE_UP : STATE_DOWN;
	n->since = e->time;
	n->cause = e->id;
}

static void recall_link(struct tracker *t, const struct event *e)
{
	struct cable *c = recall_cable(t, e);

	if (!c)
		return;
	if (e->type == EVENT_LINK_DOWN || e->type == EVENT_LINK_UP) {
		c->told = e->type == EVENT_LINK_UP ? STATE_UP : STATE_DOWN;
		c->state = e->type == EVENT_LINK_UP ? LINK_UP : LINK_DOWN;
	} else if (e->type == EVENT_LINK_DEGRADED) {
		c->rate = c->told_rate = (struct rate){ 0 };
	} else {
		restore_flapping(t, c, e->type == EVENT_LINK_FLAPPING);
	}
}

void tracker_recall(struct tracker *t, const struct event *e)
{
	struct node *n = node_find(t, e->port.guid);

	if (e->type == EVENT_VIEW_LOST || e->type == EVENT_VIEW_RESTORED)
		t->view_told_lost = e->type == EVENT_VIEW_LOST;
	if (!t->known)
		return;
	if (e->type <= EVENT_PORT_UP) {
		recall_port(t, e);
	} else if (e->type <= EVENT_HOST_UP && n) {
		n->host.answered = e->type == EVENT_HOST_UP;
		n->host.state = n->host.told = n->host.answered ? STATE_UNKNOWN : STATE_DOWN;
		n->since = e->time;
	} else if (e->type >= EVENT_LINK_DOWN && e->type <= EVENT_LINK_DEGRADED) {
		recall_link(t, e);
	} else if (e->type == EVENT_SWITCH_DOWN || e->type == EVENT_SWITCH_UP) {
		recall_switch(t, e);
	} else if (e->type == EVENT_ADDRESS_CHANGED && n && n->told) {
		restore_node(t, &e->port, n->type, n->told);
	}
}
