/* SPDX-License-Identifier: BSD-2-Clause */
#include <string.h>

#include "common/util/text.h"
#include "plugin/tracker/aliases.h"
#include "plugin/tracker/explore.h"
#include "plugin/tracker/planes.h"

/* A switch that has said who it is counts as being at the end of its route for this long. */
#define IDENTITY_TIME SEC
/* After this many tries a peer is only asked when polled, with a pause that grows by 1 s a try. */
#define PEER_TRIES 8
#define PEER_FAILURES_MAX (PEER_TRIES + 16)

/* A place that has not said by then whether a node is still there is taken to have lost it. */
#define CLAIM_SECONDS_MAX 1

/* Each try with a wrong M_Key raises a trap, so all the retries that fail share this limit. */
static const struct bucket_limit peer_retry_limit = { SEC, 64 };

static void ask(struct explorer *x, struct node *n, uint8_t num, enum port_query question,
		enum urgency urgency)
{
	schedule_ask(x->scheduler, (struct end){ n, num }, question, urgency);
}

/*
 * Cables may have been swapped between two reads, and then a route leads to another switch. So a
 * change that a switch reports counts only if the switch has just said who it is. If it has not,
 * this asks for its identity, repeats @read and returns false.
 */
static bool check_identity(struct explorer *x, const struct read *read)
{
	struct node *n = read->node;

	if (n == x->graph->root || !n->hub || x->now->mono - n->hub->identified_at < IDENTITY_TIME)
		return true;
	ask(x, n, 0, ASK_IDENTITY, read->urgency);
	ask(x, n, read->num, read->question, read->urgency);
	return false;
}

/* Reads every port of @sw. All its cables are doubted, except the one by which it was @found. */
static void read_switch(struct explorer *x, struct node *sw, const struct cable *found)
{
	foreach_cable(c, sw) {
		if (c != found)
			links_doubt(x->links, c);
	}
	for (unsigned int num = 1; num < slot_count(sw); num++)
		schedule_port(x->scheduler, sw, num, READ_SOON);
}

static struct node *ensure_node(struct explorer *x, const struct node_reply *who)
{
	uint8_t num = who->type == NODE_SWITCH ? who->port_count : who->num;
	struct node *n = graph_ensure(x->graph, who->guid, who->type, num);

	if (!n)
		return NULL;
	n->port.node_guid = who->node_guid;
	n->device = who->device;
	return n;
}

static void take_identity(struct explorer *x, const struct read *read, const struct node_reply *who)
{
	struct node *n = read->node;

	if (n == x->graph->root) {
		planes_use(x->graph, who->num);
		ensure_node(x, who);
		ask(x, n, 0, ASK_NAME, READ_SOON);
		if (is_switch(n))
			read_switch(x, n, NULL);
	} else if (who->guid == n->port.guid) {
		n->hub->identified_at = x->now->mono;
	} else {
		/* One of the cables on the way leads somewhere else now. */
		for (const struct cable *c;
		     !x->graph->routes_outdated && (c = reach_last_cable(x->reach, n));) {
			const struct end *hop = far_end(c, n);

			ask(x, hop->node, hop->num, ASK_PEER, MAX(read->urgency, READ_SOON));
			n = hop->node;
		}
	}
}

/* OpenSM's name may come from its name map, so it is kept until the NodeDescription changes. */
static void take_name(struct explorer *x, const struct read *read, const char description[64])
{
	struct node *n = read->node;
	struct sweep_node found = { .node_guid = n->port.node_guid,
				    .lid = n->port.lid,
				    .lmc = n->port.lmc };

	text_clean(found.name, NAME_LEN, description, strnlen(description, 64));
	uint32_t digest = (uint32_t)text_hash(found.name, strlen(found.name)) | 1;
	bool has_changed = n->description && n->description != digest;

	if (has_changed || !*n->port.name || !x->role->has_opensm)
		reconcile_address(x->reconciler, n, &found, n->port.prefix);
	n->description = digest;
	n->aliases_are_due = n->type == NODE_ADAPTER && !n->has_virtual_ports;
	schedule_question(x->scheduler, n, ASK_PORT, read->urgency);
}

static void take_address(struct explorer *x, struct node *n, const struct port_reply *port)
{
	struct sweep_node found = { .node_guid = n->port.node_guid,
				    .lid = port->lid,
				    .lmc = port->lmc };
	bool routed = lid_is_unicast(port->lid);

	if (routed) {
		reconcile_address(x->reconciler, n, &found, port->prefix);
		/* Another port may have had its LID for a while. */
		graph_set_lid(x->graph, n, port->lid);
	}
	if (n->awaits_address || n->unseen || n->routed != routed)
		graph_mark_node(x->graph, n);
	n->routed = routed;
	n->sm_sl = port->sm_sl;
	n->awaits_address = n->unseen = false;
	if (n->aliases_are_due && role_reads_alone(x->role))
		aliases_ask(x->scheduler, n);
	n->aliases_are_due = false;
}

static bool is_settled(const struct node *n)
{
	return n->routed && !n->awaits_address && !n->unseen && !n->missing_since;
}

static uint8_t this_second(const struct explorer *x)
{
	return (uint8_t)(x->now->mono / SEC);
}

static void retry_peer(struct explorer *x, const struct read *read, enum urgency urgency)
{
	const struct slot *slot = slot_at(read->node, read->num);
	uint8_t paused_for = this_second(x) - slot->peer_failed_at;

	if (paused_for < slot->peer_failures - PEER_TRIES || slot->questions & ASK_PEER ||
	    bucket_level(&x->peer_retries, peer_retry_limit, x->now->mono) < 1)
		return;
	bucket_take(&x->peer_retries, peer_retry_limit, x->now->mono);
	ask(x, read->node, read->num, ASK_PEER,
	    slot->peer_failures < PEER_TRIES ? urgency : READ_POLL);
}

static void take_port(struct explorer *x, const struct read *read, const struct port_reply *port)
{
	struct node *n = read->node;
	struct slot *slot = slot_at(n, read->num);
	struct cable *c = slot->cable;

	slot->read_active = port->state == PORT_ACTIVE;
	if (!slot->read_active) {
		slot->peer_failures = 0;
		return;
	}
	slot->rate = port->rate;
	if (c)
		rates_take_read(x->rates, c, port->rate);
	if (slot->peer_failures)
		retry_peer(x, read, READ_SOON);
	else if (!c || c->state != LINK_UP || !is_settled(far_end(c, n)->node))
		ask(x, n, read->num, ASK_PEER, READ_SOON);
}

/* @far has answered over @c, which is up. */
static void note_peer_found(struct explorer *x, struct node *far, const struct cable *c,
			    bool is_new)
{
	bool was_hidden =
		is_switch(far) && (!hub_is_routable(far) || far->unseen || far->missing_since);

	if (far == x->graph->root)
		return;
	if (is_switch(far))
		far->hub->identified_at = x->now->mono;
	else if ((is_new && !(far->has_planes && far->told.shown == STATE_UP)) || !is_settled(far))
		far->awaits_address = true;
	if (was_hidden) {
		far->awaits_address = true;
		read_switch(x, far, c);
	}
	if (far->missing_since || !is_switch(far))
		answers_set_unresponsive(x->answers, far, false);
	far->missing_since = 0;
	far->unseen = false;
	/* The next replies may be about its other cables, and need it to be within reach. */
	if (was_hidden) {
		x->graph->routes_outdated = true;
		links_reroute(x->links);
	}
	if (far->awaits_address || !is_settled(far))
		schedule_question(x->scheduler, far, ASK_NAME, READ_SOON);
	else if (!is_new)
		schedule_question(x->scheduler, far, ASK_NAME, READ_POLL);
}

/*
 * @far has answered in @here, while its cable is up elsewhere. It may have been moved, or two nodes
 * may have one GUID, so the other place is asked too. Returns whether it may be taken as moved.
 */
static bool has_moved(struct explorer *x, struct end here, struct end far,
		      const struct node_reply *who)
{
	struct slot *slot = slot_at(here.node, here.num);
	struct cable *old = far.node && graph_can_join(here, far) ? graph_cable_at(far) : NULL;

	if (!old || old->state != LINK_UP || !is_switch(here.node) || is_switch(far.node))
		return true;
	const struct end *other = far_end(old, far.node);

	if (slot->claim == CLAIM_NONE) {
		links_pull_out(x->links, here);
		slot->claim = CLAIM_OPEN;
		slot->claimed_at = this_second(x);
		old->is_contested = true;
		ask(x, other->node, other->num, ASK_PORT | ASK_PEER, READ_SOON);
	}
	if (!old->is_contested) {
		slot->claim = CLAIM_DUPLICATE;
		graph_note_inactive_peer(x->graph, here, who);
		return false;
	}
	if ((uint8_t)(this_second(x) - slot->claimed_at) > CLAIM_SECONDS_MAX)
		return true;
	ask(x, here.node, here.num, ASK_PEER, READ_SOON);
	return false;
}

static void take_peer(struct explorer *x, const struct read *read, const struct node_reply *who)
{
	struct end here = { read->node, read->num };
	struct end far = { graph_find(x->graph, who->guid), who->num };

	if (far.node && far.node->port.node_guid == who->node_guid &&
	    planes_add(x->graph, far.node, who->num))
		planes_take_lowest(far.node, who->num);
	bool is_as_known = graph_can_join(here, far) && graph_cable_between(here, far);

	if (!is_as_known && !check_identity(x, read))
		return;
	if (!is_as_known && !has_moved(x, here, far, who))
		return;
	far.node = ensure_node(x, who);
	struct cable *c = links_join(x->links, here, far);

	if (!c)
		return;
	c->is_contested = false;
	graph_drop_claim(x->graph, here);
	bool is_new = c->state != LINK_UP;

	/* The peer was asked because the port was Active, unless a later reading says otherwise. */
	if (!is_as_known && slot_at(here.node, here.num)->read_active)
		links_read_active(x->links, c, read->sent);
	if (!is_active(c)) {
		schedule_port(x->scheduler, here.node, here.num, READ_SOON);
		return;
	}
	rates_take_read(x->rates, c, slot_at(here.node, here.num)->rate);
	links_raise(x->links, c, BY_PORT_INFO | BY_NODE_INFO);
	note_peer_found(x, far.node, c, is_new);
}

/* A peer that does not answer is not counted as a failure of the hub before it. */
static void take_peers_reply(struct explorer *x, const struct read *read,
			     const struct probe_reply *reply)
{
	struct slot *slot = slot_at(read->node, read->num);

	if (answer_is_usable(read, reply)) {
		/* A retry has worked, so the cause was a loss and not a wrong M_Key. */
		if (slot->peer_failures)
			x->peer_retries = (struct bucket){ 0 };
		slot->peer_failures = 0;
		take_peer(x, read, &reply->node);
		return;
	}
	if (reply->result == PROBE_SKIPPED) {
		ask(x, read->node, read->num, ASK_PEER, read->urgency);
		return;
	}
	/* The count also selects one of two M_Keys, so at its limit it alternates. */
	slot->peer_failures += slot->peer_failures < PEER_FAILURES_MAX ? 1 : -1;
	slot->peer_failed_at = this_second(x);
	if (slot->peer_failures < PEER_TRIES)
		retry_peer(x, read, read->urgency);
}

static bool takes_cable_down(const struct read *read, const struct port_reply *port)
{
	const struct cable *c = slot_at(read->node, read->num)->cable;

	return c && is_active(c) && port->state != PORT_ACTIVE;
}

static void take_port_reply(struct explorer *x, const struct read *read,
			    const struct port_reply *port)
{
	struct node *n = read->node;
	struct cable *c = slot_at(n, read->num)->cable;
	bool reads_alone = role_reads_alone(x->role);
	bool has_address = !is_switch(n) || read->num == 0;
	/* Our own port has no number until it has said who it is, and is read again then. */
	bool may_have_cable = read->num != 0;

	if (reads_alone && (has_address || takes_cable_down(read, port)) &&
	    !check_identity(x, read))
		return;
	answers_take_port(x->answers, read, port);
	if (reads_alone && port->state == PORT_ACTIVE && may_have_cable)
		rates_take_ability(x->rates, (struct end){ n, read->num }, port->ability);
	if (has_address)
		n->has_sm = port->has_sm;
	if (!is_switch(n))
		n->can_have_virtual_ports = port->can_have_virtual_ports;
	if (has_address && n == x->graph->root)
		x->role->master_lid = port->master_lid;
	if (has_address && (reads_alone || n->awaits_address))
		take_address(x, n, port);
	if (reads_alone && n->hub && may_have_cable)
		take_port(x, read, port);
	else if (c && c->speed_in_doubt && port->state == PORT_ACTIVE)
		rates_take_read(x->rates, c, port->rate);
}

void explore_take_reply(struct explorer *x, const struct probe_reply *reply)
{
	struct read read;

	if (!schedule_finish_read(x->scheduler, reply, &read))
		return;
	if (read.question == ASK_PEER && slot_at(read.node, read.num)->is_inactive) {
		if (answer_is_usable(&read, reply))
			graph_note_inactive_peer(x->graph, (struct end){ read.node, read.num },
						 &reply->node);
		return;
	}
	if (read.question == ASK_PEER) {
		if (role_sees_fabric(x->role) ? role_reads_alone(x->role) : role_surveys(x->role))
			take_peers_reply(x, &read, reply);
		return;
	}
	/* An adapter refuses a block beyond its table. A lost read is not repeated. */
	if (read.question == ASK_ALIASES) {
		if (reply->result == PROBE_ANSWERED && reply->kind == PROBE_GUIDS)
			aliases_take_block(x->scheduler, read.node,
					   reply->mad_status ? NULL : reply->guids);
		return;
	}
	if (!answers_note(x->answers, &read, reply))
		return;
	if (read.question == ASK_PORT)
		take_port_reply(x, &read, &reply->port);
	else if (read.question == ASK_IDENTITY && role_reads_alone(x->role))
		take_identity(x, &read, &reply->node);
	else if (read.question == ASK_NAME && check_identity(x, &read))
		take_name(x, &read, reply->description);
}

static void forget_failures(struct node *hub)
{
	hub->failing_from = hub->failed_at;
	for (unsigned int i = 0; i < slot_count(hub); i++)
		hub->slots[i].peer_failures = 0;
}

void explore_retry_all(struct explorer *x)
{
	forget_failures(x->graph->root);
	foreach_node(sw, &x->graph->switches)
		forget_failures(sw);
}

void explore_names_anew(struct explorer *x)
{
	if (!role_sees_fabric(x->role) || x->role->has_opensm)
		return;
	foreach_node(sw, &x->graph->switches)
		schedule_question(x->scheduler, sw, ASK_NAME, READ_POLL);
	foreach_node(n, &x->graph->ports)
		schedule_question(x->scheduler, n, ASK_NAME, READ_POLL);
}

static void begin_survey(struct explorer *x)
{
	foreach_node(sw, &x->graph->switches) {
		foreach_cable(c, sw)
			links_doubt(x->links, c);
	}
	if (own_cable(x->graph->root))
		links_doubt(x->links, own_cable(x->graph->root));
	ask(x, x->graph->root, 0, ASK_IDENTITY, READ_SOON);
}

void explore_survey(struct explorer *x)
{
	if (!role_surveys(x->role)) {
		x->surveyed_in = STARTING;
	} else if (x->surveyed_in != x->role->state) {
		x->surveyed_in = x->role->state;
		begin_survey(x);
	} else if (x->scheduler->has_prober && !schedule_is_busy(x->scheduler)) {
		x->surveyed_in = STARTING;
		role_step(x->role, SWITCHES_READ);
	}
}
