/* SPDX-License-Identifier: BSD-2-Clause */
#include "plugin/tracker/watch/answers.h"

#define FAILURES_PER_ROUTE 3
/* Unresponsive is this many failures in a row, over at least this long. */
#define UNRESPONSIVE_FAILURES 8
#define UNRESPONSIVE_TIME (500 * MSEC)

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
	/* The count goes on past the limit, as it also takes the routes in turn. */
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
	/* It went by a route that is no longer the one, so it says nothing of the node. */
	if (read->route_version != w->reach->version || w->graph->routes_outdated)
		return;
	struct cable *last = reach_last_cable(w->reach, n);
	const struct end *hop = last ? far_end(last, n) : NULL;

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
	};

	/* One that OpenSM has dropped is back only with the next sweep. */
	if (!n->missing_since)
		answers_set_unresponsive(w, n, false);
	if (!is_switch(n) && state == PORT_ACTIVE)
		role_step(w->role, OWN_PORT_READ_ACTIVE);
	if (c && state == PORT_ACTIVE)
		links_read_active(w->links, c, read->sent);
	else if (c)
		links_read_down(w->links, c, down);
	else
		links_read_empty(w->links, (struct end){ n, read->num }, state);
	if (n == w->graph->root && state == PORT_DOWN)
		links_own_port_down(w->links);
}

/* The end port that was expected has said who it is. */
static void take_identity(struct answer_watch *w, struct node *n)
{
	struct cable *c = own_cable(n);

	if (role_traits(w->role)->raiser == RAISED_BY_READING && c && c->state == LINK_RISING)
		links_raise(w->links, c, BY_PORT_INFO | BY_NODE_INFO);
	schedule_question(w->scheduler, n, PROBE_PORT_INFO);
}

static void take_lid(struct answer_watch *w, const struct read *read, uint16_t lid)
{
	struct node *n = read->node;

	if (role_traits(w->role)->raiser == RAISED_BY_READING) {
		graph_set_lid(w->graph, n, lid);
		n->routed = n->port.lid != 0;
	} else if (lid != n->port.lid && read->sent >= w->sweeps->routed_at) {
		/* Nothing is routed to its new LID until OpenSM has seen it. */
		n->routed = false;
	}
	n->unseen = false;
	graph_mark_node(w->graph, n);
}

static bool is_usable(const struct read *read, const struct probe_reply *reply)
{
	if (reply->result != PROBE_ANSWERED || reply->mad_status || reply->kind != read->kind)
		return false;
	if (read->kind == PROBE_NODE_INFO)
		return reply->guid == read->node->port.guid;
	return reply->port_state >= PORT_DOWN && reply->port_state <= PORT_ACTIVE;
}

void answers_take(struct answer_watch *w, const struct probe_reply *reply)
{
	struct read read;

	if (!schedule_land_read(w->scheduler, reply, &read))
		return;
	struct node *n = read.node;

	if (!is_usable(&read, reply)) {
		if (reply->result != PROBE_SKIPPED)
			take_failure(w, &read);
		if (n->hub || n->failures < QUESTION_TRIES)
			schedule_port(w->scheduler, n, read.num, read.urgency);
		return;
	}
	n->answered_at = w->now->mono;
	n->failures = 0;
	if (n->hub)
		take_hubs_answer(w, &read, reply->port_state);
	else if (read.kind == PROBE_NODE_INFO)
		take_identity(w, n);
	else
		take_lid(w, &read, reply->lid);
}
