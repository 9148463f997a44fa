/* SPDX-License-Identifier: BSD-2-Clause */
#include "plugin/tracker/watch/answers.h"

#define FAILURES_PER_ROUTE 3
/* Unresponsive is this many failures in a row, over at least this long. */
#define UNRESPONSIVE_FAILURES 8
#define UNRESPONSIVE_TIME (500 * MSEC)
/* An end port is given up when it has failed by this many routes, or this often by its only one. */
#define FAILED_ROUTES_MAX 3

void answers_set_unresponsive(struct answer_watch *w, struct node *n, bool unresponsive)
{
	if (n->unresponsive == unresponsive)
		return;
	n->unresponsive = unresponsive;
	graph_mark_node(w->graph, n);
	if (!n->hub)
		return;
	w->graph->routes_outdated = true;
	if (unresponsive) {
		/* One read is kept going, to learn when it answers again. */
		schedule_cancel(w->scheduler, n);
		schedule_port(w->scheduler, n, 0, READ_POLL);
	} else {
		schedule_switch(w->scheduler, n, READ_SOON);
	}
}

static void note_loss(void *watch, struct cable *c)
{
	const struct answer_watch *w = watch;

	c->loss_seen_at = w->now->mono;
}

void answers_note_opensm_loss(struct answer_watch *w, struct node *n)
{
	if (w->now->mono - n->hub->loss_noted_at < SEC || w->graph->routes_outdated ||
	    !hub_is_routable(n))
		return;
	n->hub->loss_noted_at = w->now->mono;
	reach_walk_paths(w->reach, n, note_loss, w);
}

static void note_own_loss(struct answer_watch *w, const struct node *n)
{
	for (struct cable *c; (c = reach_last_cable(w->reach, n)); n = far_end(c, n)->node) {
		if (!far_end(c, n)->node->hub)
			return;
		note_loss(w, c);
	}
}

bool answers_confirm_unresponsive(struct answer_watch *w, struct node *n)
{
	const struct node *hub = graph_uplink(w->graph, n);

	if (is_being_read(n) || w->now->mono - n->answered_at < UNRESPONSIVE_TIME)
		return false;
	if (n->failures >= QUESTION_TRIES && n->failing_from >= n->missing_since) {
		/* A route that does not even reach the switch says nothing about the port. */
		if (hub->answered_at >= n->failing_from && ++n->failed_routes >= FAILED_ROUTES_MAX)
			return true;
		reach_avoid_route(w->reach, hub);
	}
	schedule_question(w->scheduler, n, ASK_PORT, READ_SOON);
	return false;
}

static void try_another_route(struct answer_watch *w, struct node *n, struct cable *last)
{
	/* A lossy cable is chosen only when all are, so each gets a new chance. */
	if (last->lossy) {
		foreach_cable(c, n)
			c->lossy = false;
	}
	last->lossy = true;
	w->graph->routes_outdated = true;
}

static void count_failure(struct answer_watch *w, struct node *n, struct cable *last)
{
	/* The count goes on past the limit, as it also decides when to try another route. */
	n->failures = n->failures < UINT16_MAX ? n->failures + 1 : UNRESPONSIVE_FAILURES;
	if (n->hub && last && n->failures % FAILURES_PER_ROUTE == 0)
		try_another_route(w, n, last);
	if (n->failures >= UNRESPONSIVE_FAILURES &&
	    w->now->mono - n->failing_from >= UNRESPONSIVE_TIME)
		answers_set_unresponsive(w, n, true);
}

static void take_failure(struct answer_watch *w, const struct read *read)
{
	struct node *n = read->node;

	w->timeouts++;
	keyring_try_other(w->scheduler->keyring, KEY_M, n);
	if (is_switch(n))
		links_note_unanswered(w->links, n);
	/* The routes have changed since the read was sent, so its loss says nothing of the node. */
	if (read->route_version != w->reach->version || w->graph->routes_outdated)
		return;
	struct cable *last = reach_last_cable(w->reach, n);
	const struct end *hop = last ? far_end(last, n) : NULL;

	note_own_loss(w, n);
	if (hop) {
		enum urgency urgency = n->unresponsive ? READ_POLL : MAX(read->urgency, READ_SOON);

		schedule_port(w->scheduler, hop->node, hop->num, urgency);
	}
	if (!n->failures)
		n->failing_from = w->now->mono;
	bool gets_that_far = !hop || hop->node->answered_at >= n->failed_at;

	n->failed_at = w->now->mono;
	if (!n->failures || gets_that_far)
		count_failure(w, n, last);
	else if (n->failures < QUICK_RETRIES)
		n->failures++; /* only so far that the retries slow down */
}

static void take_hubs_answer(struct answer_watch *w, const struct read *read, enum port_state state)
{
	struct node *n = read->node;
	struct cable *c = slot_at(n, read->num)->cable;
	struct down_reading down = {
		.state = state == PORT_DOWN ? LINK_DOWN : LINK_INIT,
		.from = read->sent,
		.until = w->now->mono,
		.evidence = BY_PORT_INFO,
		.reporter = n,
	};

	/* A hub that OpenSM has dropped stays unresponsive until a sweep finds it again. */
	if (!n->missing_since || role_reads_alone(w->role))
		answers_set_unresponsive(w, n, false);
	if (!is_switch(n) && state == PORT_ACTIVE)
		role_step(w->role, OWN_PORT_READ_ACTIVE);
	if (c && state == PORT_ACTIVE)
		links_read_active(w->links, c, read->sent);
	else if (c)
		links_read_down(w->links, c, down);
	else
		links_read_empty(w->links, (struct end){ n, read->num }, state);
	/* Without sweeps of our own, the SM's port counts as down until it is Active. */
	bool counts_as_down = role_reads_alone(w->role) ? state != PORT_ACTIVE : state == PORT_DOWN;

	if (n == w->graph->root && counts_as_down)
		links_own_port_down(w->links);
}

/* Nothing is routed to a new LID until OpenSM has seen it. */
static void check_lid(struct answer_watch *w, const struct read *read, uint16_t lid)
{
	struct node *n = read->node;

	if (lid != n->port.lid && read->sent >= w->sweeps->routed_at)
		n->routed = false;
	n->unseen = false;
	graph_mark_node(w->graph, n);
}

bool answer_is_usable(const struct read *read, const struct probe_reply *reply)
{
	if (reply->result != PROBE_ANSWERED || reply->mad_status ||
	    reply->kind != probe_kind_of(read->question))
		return false;
	if (reply->kind == PROBE_NODE_INFO)
		return reply->node.type >= NODE_ADAPTER && reply->node.type < NODE_TYPES;
	if (reply->kind != PROBE_PORT_INFO)
		return true;
	/* A switch's port 0 need not be a real port, and then its state means nothing. */
	bool needs_state = !is_switch(read->node) || read->num;

	return (reply->port.state >= PORT_DOWN || !needs_state) &&
	       reply->port.state <= PORT_ACTIVE && reply->port.rate.speed < SPEEDS;
}

bool answers_note(struct answer_watch *w, const struct read *read, const struct probe_reply *reply)
{
	struct node *n = read->node;

	if (answer_is_usable(read, reply)) {
		n->answered_at = w->now->mono;
		n->failures = n->failed_routes = 0;
		return true;
	}
	/*
	 * An old node may take the flag for extended speeds as a bad port number, so the next read
	 * omits the flag. If that read is refused too, the flag is used again.
	 */
	if (reply->result == PROBE_ANSWERED && reply->mad_status && read->question == ASK_PORT)
		n->is_asked_plainly = !read->plain;
	if (reply->result != PROBE_SKIPPED)
		take_failure(w, read);
	if (n->hub || n->failures < QUESTION_TRIES)
		schedule_ask(w->scheduler, (struct end){ n, read->num }, read->question,
			     w->now->mono < w->scheduler->great_loss_until ? READ_POLL :
									     read->urgency);
	return false;
}

void answers_take_port(struct answer_watch *w, const struct read *read,
		       const struct port_reply *port)
{
	graph_note_port(w->graph, (struct end){ read->node, read->num }, port->state,
			port->is_disabled, port->mtu);
	if (read->node->hub)
		take_hubs_answer(w, read, port->state);
	else if (!role_reads_alone(w->role))
		check_lid(w, read, port->lid);
}
