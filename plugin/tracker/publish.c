/* SPDX-License-Identifier: BSD-2-Clause */
#include <math.h>
#include <string.h>

#include "common/util/text.h"
#include "plugin/tracker/physical/physical.h"
#include "plugin/tracker/planes.h"
#include "plugin/tracker/publish.h"
#include "plugin/tracker/reach.h"
#include "plugin/tracker/watch/rates.h"

static enum state shown_host_state(const struct publisher *p, const struct node *n)
{
	/* Without probes, the end of a crash would not be seen. */
	if (n->told.shown == STATE_UNKNOWN || !p->hosts->interval)
		return STATE_UNKNOWN;
	if (n->told.host_state == STATE_DOWN)
		return STATE_DOWN;
	if (n->told.shown == STATE_UP && n->host.state == STATE_UP && !n->host.held_for)
		return STATE_UP;
	return STATE_UNKNOWN;
}

static enum reason shown_reason(const struct publisher *p, const struct node *n)
{
	enum reason unknown_reason = role_traits(p->role)->unknown_reason;

	if (n->told.shown == STATE_UNKNOWN && unknown_reason)
		return unknown_reason;
	if (n->told.shown == STATE_UNKNOWN)
		return role_is_cut_off_from(p->role, n) ? REASON_CUT_OFF :
							  REASON_SWITCH_NOT_RESPONDING;
	if (n->told.shown == STATE_DOWN)
		return n->told.reason;
	if (n->told.host_state == STATE_DOWN)
		return p->hosts->interval ? REASON_NO_ANSWER : REASON_NOT_PROBED;
	return n->host.held_for;
}

/* A port that is out of view may be answering, for all that we know. */
static bool host_may_answer_elsewhere(const struct publisher *p, const struct node *n)
{
	struct node *siblings[HOST_PORTS_MAX];

	for (size_t i = graph_siblings(p->graph, n, siblings); i--;) {
		const struct node *other = siblings[i];

		if (other->host.state != STATE_DOWN &&
		    (other->host.answered || other->told.shown == STATE_UNKNOWN))
			return true;
	}
	return false;
}

static unsigned int caveats_of(const struct publisher *p, const struct node *n,
			       const struct port_status *s)
{
	const struct cable *c = own_cable(n);
	unsigned int caveats = 0;

	if (s->host_state == STATE_DOWN && host_may_answer_elsewhere(p, n))
		caveats |= CAVEAT_HOST_ANSWERS;
	if (s->host_state == STATE_DOWN && s->state == STATE_UP && !n->host.answered)
		caveats |= CAVEAT_BOOTING;
	if (s->state != STATE_DOWN || !c)
		return caveats;
	const struct end *far = far_end(c, n);
	/* The entry names the port that the cable was in when it was last up. */
	bool has_moved = far->node->port.guid != n->slots[0].told_peer ||
			 far->num != n->slots[0].told_peer_num;
	bool is_reached = far->node->hub && far->node->hub->reach != REACH_NONE;

	if (s->reason == REASON_LINK_DOWN && c->state == LINK_INIT && !has_moved)
		caveats |= CAVEAT_NOT_ACTIVATED;
	if (s->reason == REASON_LINK_DOWN && is_disabled(c))
		caveats |= CAVEAT_DISABLED;
	if (s->reason != REASON_NOT_RESPONDING && is_active(c) && is_reached)
		caveats |= CAVEAT_RECOVERING;
	return caveats;
}

static void port_entry(const struct publisher *p, const struct node *n, struct port_status *s)
{
	const struct node *peer = graph_find(p->graph, n->slots[0].told_peer);
	const struct node *hub = graph_uplink(p->graph, n);

	/* The struct is sent to the server byte for byte, so its padding is cleared too. */
	memset(s, 0, sizeof(*s));
	s->port = port_from(&n->port);
	s->type = n->type;
	s->state = n->told.shown;
	s->host_state = shown_host_state(p, n);
	s->reason = shown_reason(p, n);
	s->since = n->told.since;
	s->crashed_at = n->told.crashed_at;
	s->unheard_until = hosts_unheard_until(p->hosts, n);
	if (s->reason == REASON_UNREACHABLE)
		s->cause = n->told.cause;
	if (hub && (s->reason == REASON_UNREACHABLE || s->reason == REASON_CUT_OFF))
		s->island = hub->hub->island;
	s->caveats = caveats_of(p, n, s) | (has_kernel(n) ? 0 : CAVEAT_NO_KERNEL);
	if (!peer)
		return;
	s->peer_guid = peer->port.guid;
	s->peer = peer_from(&peer->port, n->slots[0].told_peer_num);
}

static struct link_end link_end_of(struct end end)
{
	return (struct link_end){ end.node->port.guid, end.num };
}

static struct counters counters_at(const struct cable *c, int end)
{
	struct counters counters = { .were_read = c->counted_at[end] != 0 };

	if (!c->error_history)
		return counters;
	counters.saturated = c->error_history->saturated[end];
	for (int i = 0; i < COUNTERS; i++)
		counters.values[i] = (uint32_t)MIN(c->error_history->values[end][i], UINT32_MAX);
	return counters;
}

struct link_status link_entry(const struct cable *c)
{
	struct link_status status = {
		.end = { link_end_of(c->end[0]), link_end_of(c->end[1]) },
		.state = c->told.state,
		.active = c->state == LINK_UP || c->doubted,
		.in_init = c->state == LINK_INIT,
		.is_disabled = is_disabled(c),
		.forgotten = c->told.forgotten,
		.rate = c->told.rate,
		.best = c->best,
		.could_be = rate_highest(could_be(c), c->told.rate),
		.failures = c->failures,
		.counters = { counters_at(c, 0), counters_at(c, 1) },
		.since = c->told.since,
	};

	for (int end = 0; c->physical && end < 2; end++)
		status.health[end] = c->physical->ends[end].shown;
	status.is_management = c->is_management;
	status.is_plane = c->end[0].node->has_planes;
	if (is_lost_plane(c) && c->told.has[DEFECT_DEGRADED])
		status.could_be = plane_rates(c->end[0].node).could_be;
	memcpy(status.has, c->told.has, sizeof(status.has));
	memcpy(status.defect_since, c->told.defect_since, sizeof(status.defect_since));
	if (c->error_history && c->told.has[DEFECT_ERRORS])
		status.errors = c->error_history->errors;
	return status;
}

struct switch_status switch_entry(const struct node *sw)
{
	return (struct switch_status){
		.port = port_from(&sw->port),
		.state = sw->told.state,
		.forgotten = sw->told.forgotten,
		.since = sw->told.since,
		.event = sw->told.cause,
	};
}

/* A digest stands for the fields of an entry that can change without an event. */
static uint64_t digest_of(const uint64_t *fields, size_t count)
{
	/* The lowest bit is set, as 0 stands for an entry that was never published. */
	return hash_numbers(fields, count) | 1;
}

static uint64_t name_hash(const char *name)
{
	return text_hash(name, strlen(name));
}

static uint64_t port_digest(const struct port_status *s)
{
	uint64_t fields[] = { s->port.lid,
			      s->state,
			      s->host_state,
			      s->reason,
			      s->caveats,
			      s->island,
			      (uint64_t)s->since,
			      (uint64_t)s->crashed_at,
			      (uint64_t)s->unheard_until,
			      s->peer.node_guid,
			      s->peer.num,
			      name_hash(s->peer.name),
			      hash_numbers(s->port.aliases, aliases_count(s->port.aliases)) };

	return digest_of(fields, ARRAY_LEN(fields));
}

bool leaves_pushing_to_master(const struct publisher *p)
{
	const struct role_machine *role = p->role;

	return role->has_opensm && role_reads_alone(role) && !role->master_is_missing &&
	       role->master != p->graph->root->port.guid;
}

/*
 * Marks an event that a standby leaves to the master to push. When the standby takes over the
 * pushing, its next event says after which event the master may have stopped.
 */
static void mark_for_pushing(struct publisher *p, struct event *event)
{
	if (p->held_from < p->role->other_master_answered_at)
		p->held_after = (struct event_id){ 0 };
	if (!leaves_pushing_to_master(p)) {
		event->held_after = p->held_after;
		p->held_after = (struct event_id){ 0 };
		return;
	}
	/* The master cannot tell of its own port, nor of our role and view. */
	event->beside_master = !(event_types[event->type].flags & EVENT_FOR_ALL) &&
			       event->port.guid != p->role->master && role_sees_fabric(p->role);
	if (event->beside_master && !p->held_after.run) {
		p->held_after = p->latest;
		p->held_from = p->now->mono;
	}
}

static void put_event(struct publisher *p, struct event *event, const struct port_status *status)
{
	event->time = p->now->wall;
	event->sm = p->graph->root->port.guid;
	if (event_subject(event) != SUBJECT_NOTICE)
		p->graph->unsaved = true;
	/* Without sweeps, the tracker's own reads are the evidence in place of a sweep. */
	if (role_reads_alone(p->role) && event->evidence & BY_SWEEP)
		event->evidence = (event->evidence & ~BY_SWEEP) | BY_PORT_INFO;
	mark_for_pushing(p, event);
	p->out->event(p->out->arg, event, status);
	p->latest = event->id;
}

void publish_event(struct publisher *p, struct event *event)
{
	put_event(p, event, NULL);
}

void publish_port_event(struct publisher *p, struct node *n, struct event *event)
{
	struct port_status status;

	port_entry(p, n, &status);
	n->told.digest = port_digest(&status);
	event->port = status.port;
	event->peer = status.peer;
	event->caveats = status.caveats;
	put_event(p, event, &status);
}

void publish_port(struct publisher *p, struct node *n)
{
	struct port_status status;

	if (!is_listed(n))
		return;
	port_entry(p, n, &status);
	uint64_t digest = port_digest(&status);

	if (digest != n->told.digest)
		p->out->set_port(p->out->arg, &status);
	n->told.digest = digest;
}

void publish_crashed_siblings(struct publisher *p, const struct node *n)
{
	struct node *siblings[HOST_PORTS_MAX];

	for (size_t i = graph_siblings(p->graph, n, siblings); i--;) {
		if (siblings[i]->told.host_state == STATE_DOWN)
			publish_port(p, siblings[i]);
	}
}

/* A rate counts only by its power of two, so that its noise publishes nothing. */
static uint64_t health_digest(const struct link_health *h)
{
	const struct bit_errors *b = &h->bits;

	if (!link_health_is_known(h))
		return 0;
	uint64_t fields[] = { text_hash((const char *)&h->module, sizeof(h->module)),
			      b->has_raw + 2U * b->has_corrected_rates + 4U * b->has_blocks +
				      8U * b->is_past_limit,
			      (uint64_t)ilogbf(b->raw),
			      (uint64_t)ilogbf(b->effective),
			      (uint64_t)ilogbf(b->symbol),
			      b->uncorrectable,
			      (uint64_t)b->uncorrected_at };

	return hash_numbers(fields, ARRAY_LEN(fields));
}

static uint64_t link_digest(const struct link_status *s)
{
	uint64_t fields[10 + 2 * DEFECTS + 2 * (COUNTERS + 2)] = {
		s->state,
		s->active,
		s->rate.lanes,
		s->rate.speed,
		s->could_be.lanes,
		s->could_be.speed,
		s->errors.count,
		s->failures.count,
		s->in_init + 2U * s->is_disabled + 4U * s->is_plane + 8U * s->is_management,
		(uint64_t)s->since
	};
	size_t count = 10;

	for (int i = 0; i < DEFECTS; i++) {
		fields[count++] = s->has[i];
		fields[count++] = (uint64_t)s->defect_since[i];
	}
	for (int end = 0; end < 2; end++) {
		fields[count++] = health_digest(&s->health[end]);
		fields[count++] = s->counters[end].were_read;
		for (int i = 0; i < COUNTERS; i++)
			fields[count++] = s->counters[end].values[i];
	}
	return digest_of(fields, count);
}

void publish_link(struct publisher *p, struct cable *c)
{
	if (c->told.forgotten || !is_listed(c->end[0].node) || !is_listed(c->end[1].node))
		return;
	struct link_status status = link_entry(c);
	uint32_t digest = (uint32_t)link_digest(&status);

	if (digest != c->told.digest)
		p->out->set_link(p->out->arg, &status);
	c->told.digest = digest;
}

void publish_switch(struct publisher *p, struct node *sw)
{
	struct switch_status status = switch_entry(sw);

	status.is_unseen = !role_sees_fabric(p->role) || !hub_is_seen(sw);
	uint64_t fields[] = { status.state, status.is_unseen, status.event.seq, status.port.lid,
			      name_hash(status.port.name) };
	uint64_t digest = digest_of(fields, ARRAY_LEN(fields));

	if (!is_listed(sw))
		return;
	if (digest != sw->told.digest)
		p->out->set_switch(p->out->arg, &status);
	sw->told.digest = digest;
}

static void publish_links_again(struct publisher *p, const struct node *n)
{
	foreach_cable(c, n) {
		if (c->end[0].node != n || !c->told.digest)
			continue;
		c->told.digest = 0;
		publish_link(p, c);
	}
}

void publish_all_again(struct publisher *p)
{
	foreach_node(sw, &p->graph->switches) {
		sw->told.digest = 0;
		publish_switch(p, sw);
		publish_links_again(p, sw);
	}
	foreach_node(n, &p->graph->ports) {
		n->told.digest = 0;
		publish_port(p, n);
		publish_links_again(p, n);
	}
}

void unpublish_link(struct publisher *p, struct cable *c)
{
	if (c->told.digest)
		p->out->forget_link(p->out->arg, link_end_of(c->end[0]));
	c->told.digest = 0;
}

void unpublish_node(struct publisher *p, struct node *n)
{
	foreach_cable(c, n)
		unpublish_link(p, c);
	p->out->forget_node(p->out->arg, n->port.guid);
	n->told.digest = 0;
}
