/* SPDX-License-Identifier: BSD-2-Clause */
/* The role, the view, and each port's entry in /v1/ports. */
#include <string.h>

#include "common/util/text.h"
#include "plugin/tracker/model.h"

enum role current_role(const struct tracker *t)
{
	return t->cut && t->role != ROLE_STOPPED ? ROLE_ISOLATED : t->role;
}

static enum reason blindness(const struct tracker *t)
{
	switch (current_role(t)) {
	case ROLE_MASTER:
		return REASON_NONE;
	case ROLE_STANDBY:
		return REASON_STANDBY;
	case ROLE_ISOLATED:
		return REASON_ISOLATED;
	default:
		return REASON_STARTING;
	}
}

enum reason view_reason(const struct tracker *t)
{
	enum reason blind = blindness(t);

	/* With two hosts back to back, a master without its link still sees all. */
	if (blind && (t->unknown || t->role != ROLE_MASTER))
		return blind;
	if (t->unknown)
		return REASON_SWITCH_NOT_RESPONDING;
	if (t->hosts.held)
		return t->hosts.unattended ? REASON_NO_PROBER : REASON_HOSTS_SILENT;
	return REASON_NONE;
}

bool node_in_view(const struct tracker *t, const struct node *n)
{
	enum role role = current_role(t);

	if (role == ROLE_MASTER)
		return true;
	if (t->role == ROLE_STARTING || is_switch(n) || n == t->root)
		return false;
	/* A host on the SM's own cable needs no sweep to be seen. */
	if (!is_switch(t->root) && node_uplink(t, n) == t->root)
		return true;
	return role == ROLE_STANDBY && n->port.guid == t->master;
}

void node_status(const struct tracker *t, const struct node *n, struct port_status *s)
{
	const struct node *peer = node_find(t, n->peer_guid);

	memset(s, 0, sizeof(*s));
	s->port = n->port;
	s->state = n->shown;
	s->since = n->since;
	if (peer) {
		s->peer.node_guid = peer->port.node_guid;
		s->peer.num = n->peer_num;
		memcpy(s->peer.name, peer->port.name, NAME_LEN);
	}
	if (n->shown == STATE_UNKNOWN) {
		s->reason = blindness(t) ? blindness(t) : REASON_SWITCH_NOT_RESPONDING;
		return;
	}
	if (n->host.told == STATE_DOWN)
		s->host_state = STATE_DOWN;
	else if (n->shown == STATE_UP && !n->host.held)
		s->host_state = n->host.state == STATE_UP ? STATE_UP : STATE_UNKNOWN;
	if (n->shown == STATE_DOWN) {
		s->reason = n->reason;
		if (n->reason == REASON_UNREACHABLE)
			s->cause = n->cause;
	} else if (s->host_state == STATE_DOWN) {
		s->reason = REASON_NO_ANSWER;
	} else if (n->host.held) {
		s->reason = t->hosts.unattended ? REASON_NO_PROBER : REASON_HOSTS_SILENT;
	}
}

void emit(struct tracker *t, struct event *event, const struct port_status *status)
{
	event->time = t->wall;
	event->sm = t->root->port.guid;
	t->unsaved |= event->type != EVENT_TRAP_NOTICE;
	t->out.event(t->out.arg, event, status);
}

/* Covers what can change without an event. */
static uint64_t digest(const struct port_status *s)
{
	uint64_t small = (uint64_t)s->port.lid << 32 | (uint64_t)s->peer.num << 24 |
			 (uint64_t)s->state << 16 | (uint64_t)s->host_state << 8 | s->reason;

	return hash_mix(hash_mix(small) ^ s->peer.node_guid) ^
	       text_hash(s->peer.name, strlen(s->peer.name));
}

void node_publish(struct tracker *t, struct node *n, struct event *event)
{
	struct port_status status;
	uint64_t was = n->digest;

	node_status(t, n, &status);
	n->digest = digest(&status);
	if (event) {
		event->port = status.port;
		event->peer = status.peer;
		emit(t, event, &status);
	} else if (n->digest != was) {
		t->out.status(t->out.arg, &status);
	}
}

void tracker_republish(struct tracker *t)
{
	for (size_t i = 0; i < t->ports.count; i++) {
		struct node *n = t->ports.all[i];

		n->digest = 0;
		if (n->told)
			node_publish(t, n, NULL);
	}
}

void tracker_role(const struct tracker *t, struct tracker_summary *summary)
{
	summary->role = t->told_role;
	summary->view_reason = view_reason(t);
}

void tracker_summarise(struct tracker *t, struct tracker_summary *summary)
{
	*summary = t->counts;
	tracker_role(t, summary);
	summary->host_interval = hosts_interval(t);
	for (size_t i = 0; i < t->switches.count; i++) {
		const struct node *n = t->switches.all[i];

		summary->switches += n->told != STATE_UNKNOWN;
		summary->switches_down += n->told == STATE_DOWN;
		for (unsigned int num = 1; num < slot_count(n); num++) {
			const struct cable *c = n->slots[num].cable;

			if (!c || c->end[1].node != n || c->end[1].num != num)
				continue;
			summary->links += c->told != STATE_UNKNOWN;
			summary->links_down += c->told == STATE_DOWN;
			summary->flapping += c->told_flapping;
		}
	}
}
