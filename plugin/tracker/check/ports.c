/* SPDX-License-Identifier: BSD-2-Clause */
/* Finds the links that stay in Init, and the addresses that two ports have. */
#include "plugin/tracker/check/inspections.h"

/* Each try with a wrong M_Key raises a trap, so a port is not asked for ever. */
#define PEER_TRIES 3
#define SWEEP_PATIENCE (5 * SEC)

/* Where @n is plugged in, or else @n itself. */
static struct end place_of(struct node *n)
{
	return !is_switch(n) && own_cable(n) ? *far_end(own_cable(n), n) : whole(n);
}

/* A node that answers beyond @here is a duplicate if that same port of it is up elsewhere. */
static bool note_duplicate_guid(const struct inspected *in, struct end here,
				const struct node_reply *who)
{
	char first[END_NAME_LEN], second[END_NAME_LEN], name[END_NAME_LEN], guid[GUID_TEXT_LEN];
	struct node *n = graph_find(in->graph, who->guid);
	const struct cable *c = n && (!is_switch(n) || who->num < slot_count(n)) ?
					slot_at(n, who->num)->cable :
					NULL;

	if (!c || c->state != LINK_UP)
		return false;
	finding_at(in->findings, EVENT_CHECK_DUPLICATE, is_switch(n) ? here : whole(n),
		   SETTLING_DELAY, "the GUID %s of %s answers both on %s and on %s",
		   guid_format(guid, who->guid), node_name(name, n),
		   end_name(first, *far_end(c, n)), end_name(second, here));
	return true;
}

static void note_inactive(const struct inspected *in, struct end here)
{
	const struct cable *c = graph_cable_at(here);
	const struct node_reply *who = graph_inactive_peer(in->graph, here);
	char place[END_NAME_LEN], far[END_NAME_LEN], guid[GUID_TEXT_LEN];

	/* A link that has been up has a port.down or a link.down. */
	if (c &&
	    (joins_switches(c) ? c->told.state != STATE_UNKNOWN || !is_first_end(c, here.node) :
				 is_listed(c->end[0].node)))
		return;
	if (!c && who && note_duplicate_guid(in, here, who))
		return;
	const char *peer = c   ? end_name(far, *far_end(c, here.node)) :
			   who ? guid_format(guid, who->guid) :
				 "something that does not answer";

	finding_at(in->findings, EVENT_CHECK_NOT_ACTIVATED, here, SETTLING_DELAY,
		   "%s has a link to %s, which the subnet manager has not activated",
		   end_name(place, here), peer);
}

static bool has_lid_now(const struct node *n)
{
	return n->told.state == STATE_UP && n->routed && !n->unseen && !n->missing_since &&
	       n->port.lid;
}

static void note_duplicate_lid(const struct inspected *in, struct node *n)
{
	struct node *other = has_lid_now(n) ? graph_find_lid(in->graph, n->port.lid) : NULL;
	char names[2][END_NAME_LEN], places[2][END_NAME_LEN];

	if (!other || other == n || other->port.lid != n->port.lid || !has_lid_now(other))
		return;
	/* Each of the two has the finding, as it bears on a job on either. */
	for (int turn = 0; turn < 2; turn++) {
		struct node *own = turn ? other : n, *twin = turn ? n : other;

		/* Without sweeps, one of the two may have had another LID for long. */
		if (role_reads_alone(in->role))
			schedule_question(in->scheduler, own, ASK_PORT, READ_POLL);
		finding_at(in->findings, EVENT_CHECK_DUPLICATE, whole(own), SETTLING_DELAY,
			   "%s on %s has the LID %u, as has %s on %s", node_name(names[0], own),
			   end_name(places[0], place_of(own)), n->port.lid,
			   node_name(names[1], twin), end_name(places[1], place_of(twin)));
	}
}

/* A master learns of a new link from OpenSM's sweep, which never ends if it has a duplicate GUID.
 */
static void read_empty_ports(const struct inspected *in, struct node *sw)
{
	int64_t sweep_from = in->sweeps->unfinished_from;

	if (!sweep_from || in->now->mono - sweep_from < SWEEP_PATIENCE ||
	    sw->hub->trap_at < sweep_from - SWEEP_PATIENCE)
		return;
	for (unsigned int num = 1; num < slot_count(sw); num++) {
		if (!sw->slots[num].cable)
			schedule_port(in->scheduler, sw, num, READ_POLL);
	}
}

void ask_inactive_ports(const struct inspected *in)
{
	foreach_node(sw, &in->graph->switches) {
		read_empty_ports(in, sw);
		for (unsigned int num = 1; sw->told.state == STATE_UP && num < slot_count(sw);
		     num++) {
			struct end end = { sw, (uint8_t)num };

			if (sw->slots[num].is_inactive && !sw->slots[num].cable &&
			    !graph_inactive_peer(in->graph, end) &&
			    sw->slots[num].inactive_tries < PEER_TRIES) {
				sw->slots[num].inactive_tries++;
				schedule_ask(in->scheduler, end, ASK_PEER, READ_POLL);
			}
		}
	}
}

void inspect_ports(const struct inspected *in)
{
	ask_inactive_ports(in);
	foreach_node(sw, &in->graph->switches) {
		for (unsigned int num = 1; is_listed(sw) && num < slot_count(sw); num++) {
			struct end here = { sw, (uint8_t)num };

			if (sw->slots[num].is_inactive)
				note_inactive(in, here);
			else if (sw->slots[num].claim == CLAIM_DUPLICATE && !sw->slots[num].cable &&
				 graph_inactive_peer(in->graph, here))
				note_duplicate_guid(in, here, graph_inactive_peer(in->graph, here));
		}
		note_duplicate_lid(in, sw);
	}
	foreach_node(n, &in->graph->ports)
		note_duplicate_lid(in, n);
}
