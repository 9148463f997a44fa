/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The state of a cable, from readings of either end. Any reading can take a
 * cable down. Only a sweep brings it up, because only a sweep says what is at
 * the other end and that it is routed.
 */
#include <string.h>

#include "plugin/tracker/model.h"

/* FLAP_FALLS within this is flapping. A reboot makes at most four. */
#define FLAP_WINDOW_SECONDS 30
#define SETTLE_TIME (10 * SEC)
/*
 * Bounces of a port in Init leave no trace. So a flapping cable must last a
 * while after OpenSM has activated it, which may take until its next sweep.
 */
#define SETTLE_ACTIVE_TIME (2 * SEC)
#define SETTLE_INIT_TIME (25 * SEC)

/*
 * OpenSM drops a switch's traps after ten that came less than 5 s apart, until
 * it has sent none for 5 s. Polling starts a little early, in case some did
 * not reach us, and outlasts the next light sweep, which sees any change.
 */
#define TRAP_CHAIN_GAP (5 * SEC)
#define TRAPS_REPORTED 10
#define TRAPS_BEFORE_POLLING 8
#define POLL_TIME (12 * SEC)
#define TRAP_EVIDENCE_TIME SEC

/* How long events wait for the reads that tell a dead switch from a cable. */
#define CONFIRM_TIME SEC

/* The cables of a switch that comes back do not all train at once. */
#define RETURN_TIME (2 * SEC)

static bool is_roots(const struct tracker *t, const struct cable *c)
{
	return !is_switch(t->root) && t->root->slots[0].cable == c;
}

static void touch(struct tracker *t, struct cable *c, unsigned int evidence)
{
	for (int i = 0; i < 2; i++) {
		const struct hub *hub = c->end[i].node->hub;

		if (hub && hub->trap_at && evidence == BY_PORT_INFO &&
		    t->now - hub->trap_at < TRAP_EVIDENCE_TIME)
			evidence |= BY_TRAP_128;
	}
	for (int i = 0; i < 2; i++) {
		struct node *n = c->end[i].node;

		if (is_switch(n))
			continue;
		/* A bounce is told by the reading that saw it fall. */
		if (!n->fell)
			n->evidence = (n->evidence & BY_TRAP_64) | evidence;
		node_touch(t, n);
	}
	if (!c->fell)
		c->evidence = evidence;
	cable_touch(t, c);
	if (is_trunk(c) || is_roots(t, c)) {
		t->reroute = true;
		t->reach_evidence = evidence;
	}
	t->unsaved = true;
}

static void start_flapping(struct tracker *t, struct cable *c)
{
	if (c->flapping)
		return;
	c->flapping = true;
	touch(t, c, c->evidence);
	node_time(t, c->end[1].node);
}

static void count_fall(struct tracker *t, struct cable *c)
{
	uint32_t now = (uint32_t)(t->now / SEC) + 1;

	/* A switch that comes back brings all its cables up anew. */
	for (int i = 0; i < 2; i++) {
		if (is_switch(c->end[i].node) && c->end[i].node->told == STATE_DOWN)
			return;
	}
	memmove(c->falls + 1, c->falls, sizeof(c->falls) - sizeof(c->falls[0]));
	c->falls[0] = now;
	if (c->falls[FLAP_FALLS - 1] && now - c->falls[FLAP_FALLS - 1] <= FLAP_WINDOW_SECONDS)
		start_flapping(t, c);
}

static void await_reads(struct tracker *t)
{
	if (t->now >= t->confirm_until)
		t->confirm_until = t->now + CONFIRM_TIME;
}

bool cable_may_have_risen(const struct tracker *t, const struct cable *c)
{
	if (!t->prober || c->state >= LINK_RISING || t->role != ROLE_MASTER)
		return false;
	return (c->routed_in == t->routed_sweep && c->read_at < t->routed_at) ||
	       (t->sweeping && c->trained_in == t->discovered_sweep &&
		c->read_at < t->cable_fell_at);
}

void cable_verify(struct tracker *t, struct cable *c)
{
	await_reads(t);
	read_cable(t, c, READ_URGENT);
}

/* Either switch may have died. The ports that face them tell, and soonest. */
static void confirm_switches(struct tracker *t, struct cable *fallen)
{
	await_reads(t);
	for (int i = 0; i < 2; i++) {
		struct node *n = fallen->end[i].node;

		/* One that has just answered is alive, and one look is enough. */
		if (n == t->root || n->answered_at == t->now || n->hub->suspected)
			continue;
		n->hub->suspected = true;
		node_time(t, n);
		read_port(t, n, fallen->end[i].num, READ_URGENT);
		foreach_cable(c, n) {
			const struct end *far = far_end(c, n);

			if (c != fallen && far->node->hub)
				read_port(t, far->node, far->num, READ_URGENT);
		}
	}
}

static void fall(struct tracker *t, struct cable *c)
{
	/* What a standby saw in passing is old news by the time it is master. */
	bool remember = t->role != ROLE_STANDBY;

	c->fell |= remember && is_trunk(c);
	for (int i = 0; i < 2; i++) {
		struct node *n = c->end[i].node;

		if (is_switch(n))
			continue;
		n->fell |= remember || node_in_view(t, n);
		host_reset(t, n);
	}
	if (is_roots(t, c) && t->role != ROLE_STARTING)
		t->cut = true;
	if (is_trunk(c)) {
		t->cable_fell_at = t->now;
		if (current_role(t) == ROLE_MASTER && t->prober)
			confirm_switches(t, c);
	}
}

void cable_read_down(struct tracker *t, struct cable *c, enum link_state state, int64_t from,
		     int64_t until, unsigned int evidence)
{
	enum link_state was = c->state;

	/* A newer reading says otherwise, so this one may be out of date. */
	if (from < (was == LINK_UP ? c->up_at : c->read_at)) {
		if (was != state && (was == LINK_UP || evidence != BY_SWEEP))
			read_cable(t, c, READ_SOON);
		return;
	}
	t->reroute |= is_trunk(c) && cable_may_have_risen(t, c);
	c->read_at = MAX(c->read_at, from);
	c->down_at = MAX(c->down_at, until);
	/* OpenSM takes the link of a node that does not answer back to Init. */
	if (was == state || (c->disowned && state == LINK_INIT))
		return;
	c->disowned = false;
	c->state = state;
	c->changed_at = t->now;
	touch(t, c, evidence);
	for (int i = 0; i < 2; i++) {
		if (is_switch(c->end[i].node))
			switch_changed(t, c->end[i].node, c);
	}
	if (was == LINK_UP)
		fall(t, c);
	if (was != LINK_DOWN && t->role != ROLE_STARTING)
		count_fall(t, c);
}

void root_read_down(struct tracker *t)
{
	const struct cable *c = t->root->slots[0].cable;

	/* If its cable is still up, that reading was out of date. */
	if (!is_switch(t->root) && (!c || c->state != LINK_UP))
		t->cut = true;
}

void cable_raise(struct tracker *t, struct cable *c, unsigned int evidence)
{
	if (c->state == LINK_UP)
		return;
	c->state = LINK_UP;
	c->up_at = t->now;
	touch(t, c, evidence);
	if (is_roots(t, c))
		t->cut = false;
}

void cable_read_active(struct tracker *t, struct cable *c, int64_t from)
{
	if (from < c->read_at) {
		if (c->state < LINK_RISING)
			read_cable(t, c, READ_SOON);
		return;
	}
	c->read_at = from;
	if (c->state == LINK_UP)
		return;
	/* The last sweep found it Active, and no other can have changed that. */
	bool swept = c->routed_in && c->routed_in == t->routed_sweep && !t->sweeping &&
		     from >= t->routed_at;
	/* A standby has no sweeps. It trusts a switch, and asks a port who it is. */
	bool standby = t->role == ROLE_STANDBY;

	if (standby ? c->end[0].node->hub != NULL : swept) {
		cable_raise(t, c, standby ? BY_PORT_INFO : BY_SWEEP | BY_PORT_INFO);
		return;
	}
	if (c->state != LINK_RISING) {
		c->state = LINK_RISING;
		touch(t, c, BY_PORT_INFO);
	}
	if (standby)
		ask_port(t, c->end[0].node, PROBE_NODE_INFO);
}

void switch_changed(struct tracker *t, struct node *sw, struct cable *c)
{
	struct hub *hub = sw->hub;

	if (hub->poll_until > t->now)
		hub->poll_until = t->now + POLL_TIME;
	if (!c)
		return;
	hub->several_changed |= hub->last_changed && hub->last_changed != c;
	hub->last_changed = c;
}

void switch_trapped(struct tracker *t, struct node *sw)
{
	struct hub *hub = sw->hub;

	if (t->now - hub->trap_at > TRAP_CHAIN_GAP) {
		hub->traps = 0;
		hub->last_changed = NULL;
		hub->several_changed = false;
	}
	hub->trap_at = t->now;
	hub->traps = MIN(hub->traps + 1, TRAPS_REPORTED);
	if (hub->traps >= TRAPS_BEFORE_POLLING) {
		hub->poll_until = t->now + POLL_TIME;
		node_time(t, sw);
	}
	read_switch(t, sw, READ_SOON);
}

/*
 * A cable can bounce faster than any look. If a switch has sent a whole chain
 * of traps, and one cable alone has been seen to change, they were that one's.
 */
static void blame_traps(struct tracker *t, struct node *sw)
{
	struct hub *hub = sw->hub;
	struct cable *c = hub->last_changed;

	if (hub->traps < TRAPS_REPORTED || sw->queued > READ_POLL || sw->flights || !t->prober ||
	    !hub_seen(sw))
		return;
	hub->traps = TRAPS_REPORTED - 1;
	if (c && !hub->several_changed && c->falls[0] && c->state == LINK_INIT) {
		c->changed_at = t->now;
		start_flapping(t, c);
	}
}

static bool settled(const struct tracker *t, const struct cable *c)
{
	int64_t quiet = t->now - c->changed_at;

	if (c->state == LINK_UP)
		return quiet >= SETTLE_TIME && t->now - c->up_at >= SETTLE_ACTIVE_TIME;
	return quiet >= (c->state == LINK_DOWN ? SETTLE_TIME : SETTLE_INIT_TIME);
}

bool cables_tick(struct tracker *t, struct node *n)
{
	bool flapping = false;

	foreach_cable(c, n) {
		if (c->flapping && settled(t, c)) {
			c->flapping = false;
			memset(c->falls, 0, sizeof(c->falls));
			touch(t, c, c->state == LINK_UP ? BY_SWEEP : c->evidence);
		}
		flapping |= c->flapping;
	}
	if (!is_switch(n))
		return flapping;
	n->hub->suspected = false;
	blame_traps(t, n);
	if (n->hub->returned_at && t->now - n->hub->returned_at >= RETURN_TIME) {
		n->hub->returned_at = 0;
		node_touch(t, n);
	}
	if (n->hub->poll_until <= t->now)
		return flapping || n->hub->returned_at;
	if (flapping)
		switch_changed(t, n, NULL);
	if (!n->queued && !n->flights && !n->silent)
		read_switch(t, n, READ_POLL);
	return true;
}
