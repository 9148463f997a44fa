/* SPDX-License-Identifier: BSD-2-Clause */
#include <string.h>

#include "client/lib/verdict.h"

/* No one host has more. */
#define PORTS_MAX 256

const char DOUBT_NOT_LISTED[] = "not_listed", DOUBT_AMBIGUOUS[] = "ambiguous",
	   DOUBT_IN_GRACE[] = "in_grace";

/*
 * A peer may have several ports, and the one with the strongest claim speaks
 * for it. It is up while any port is, but one port that finds the kernel dead
 * outweighs those whose probes never got an answer.
 */
enum claim {
	CLAIM_NO_LONGER_LISTED,
	CLAIM_DOWN,
	CLAIM_UNKNOWN,
	CLAIM_LINK_UP,
	CLAIM_CRASHED,
	CLAIM_KERNEL_ANSWERS,
	CLAIMS
};

/* For a peer that needs all its ports, the worst speaks. */
static const int any_port_strength[CLAIMS] = {
	[CLAIM_LINK_UP] = 1, [CLAIM_KERNEL_ANSWERS] = 2, [CLAIM_UNKNOWN] = 3,
	[CLAIM_DOWN] = 4,    [CLAIM_CRASHED] = 5,
};

struct candidate {
	const struct subnet *subnet;
	const struct port_notes *notes;
	const struct port_record *status;
	enum claim claim;
};

struct candidates {
	const struct meaning *meaning;
	struct candidate all[PORTS_MAX];
	size_t count;
};

#define foreach_subnet(s, set) \
	for (const struct subnet *(s) = (set)->all; (s) < (set)->all + SERVERS_MAX; (s)++)
#define foreach_candidate(c, set) \
	for (const struct candidate *(c) = (set)->all; (c) < (set)->all + (set)->count; (c)++)

static bool is_current(const struct subnet *s, const struct watched_peer *peer)
{
	return (s->phase == SUBNET_LIVE || s->phase == SUBNET_RENEWING) &&
	       s->covered_revision >= peer->revision;
}

static enum claim claim_of(const struct candidate *c, enum target_kind kind)
{
	enum ibherald_state state = known_state(&c->subnet->known, c->notes);

	if (!c->notes->is_listed && !c->notes->crashed)
		return CLAIM_NO_LONGER_LISTED;
	if (state == IBHERALD_UP && c->subnet->phase == SUBNET_LOST)
		return CLAIM_UNKNOWN;
	if (state == IBHERALD_UP)
		return c->status->host_state == STATE_UP ? CLAIM_KERNEL_ANSWERS : CLAIM_LINK_UP;
	/* Two ports that share a LID are not of one host: it has passed from one to the other. */
	if (c->notes->crashed && kind != TARGET_LID)
		return CLAIM_CRASHED;
	return state == IBHERALD_UNKNOWN ? CLAIM_UNKNOWN : CLAIM_DOWN;
}

static void add_candidates(struct candidates *set, const struct subnet *s)
{
	const struct port_table *ports = &s->known.store.ports;
	const struct index_entry *place = NULL;
	const struct port_record *status;

	while (set->count < PORTS_MAX &&
	       (status = ports_next_with_key(ports, set->meaning->entry.key, &place))) {
		struct candidate *c = &set->all[set->count++];

		*c = (struct candidate){ .subnet = s,
					 .notes = known_notes(&s->known, status->port.guid),
					 .status = status };
		c->claim = claim_of(c, set->meaning->kind);
	}
}

static bool is_sought_in(const struct subnet *s, const struct watched_peer *peer)
{
	const struct index_entry *place = NULL;

	return s->phase != SUBNET_UNUSED &&
	       (!peer->near || ports_next_with_key(&s->known.store.ports, peer->near, &place));
}

/* Takes the likeliest meaning that names any port. */
static void find_candidates(struct candidates *set, const struct subnets *subnets,
			    const struct watched_peer *peer)
{
	set->count = 0;
	set->meaning = peer->meanings;
	for (size_t i = 0; !set->count && i < peer->meaning_count; i++) {
		set->meaning = &peer->meanings[i];
		foreach_subnet(s, subnets) {
			if (is_sought_in(s, peer))
				add_candidates(set, s);
		}
	}
}

/* An adapter that was replaced stays listed for days, on the cable that the new one has. */
static bool has_successor(const struct candidates *set, const struct candidate *old)
{
	const struct port_record *was = old->status;

	foreach_candidate(c, set) {
		if (c->status->since > was->since && was->peer_node_guid &&
		    c->status->peer_node_guid == was->peer_node_guid &&
		    c->status->peer_num == was->peer_num)
			return true;
	}
	return false;
}

static bool are_of_two_machines(const struct port *a, const struct port *b)
{
	/* Some sites give each adapter the bare name of its host, or the domain to only some. */
	bool names_adapter = strchr(a->name, ' ');
	bool have_domains = strchr(a->host, '.') && strchr(b->host, '.');

	if (ports_are_of_one_host(a, b))
		return false;
	return strcasecmp(a->host, b->host) != 0 ? have_domains : names_adapter;
}

static bool conflict(const struct candidate *a, const struct candidate *b, enum target_kind kind)
{
	if (a->claim == CLAIM_NO_LONGER_LISTED || b->claim == CLAIM_NO_LONGER_LISTED ||
	    a->status->port.guid == b->status->port.guid)
		return false;
	if (kind == TARGET_LID)
		return a->subnet != b->subnet;
	if (kind != TARGET_HOST)
		return false;
	struct port first = port_from(&a->status->port), second = port_from(&b->status->port);

	return are_of_two_machines(&first, &second);
}

static bool is_ambiguous(const struct candidates *set)
{
	foreach_candidate(a, set) {
		for (const struct candidate *b = set->all; b < a; b++) {
			if (conflict(a, b, set->meaning->kind))
				return true;
		}
	}
	return false;
}

/* Of two that are down, it is the one with which the peer went down. */
static bool outweighs(const struct candidate *a, const struct candidate *b, bool any_port)
{
	if (a->claim != b->claim)
		return any_port ? any_port_strength[a->claim] > any_port_strength[b->claim] :
				  a->claim > b->claim;
	return a->claim == CLAIM_DOWN && (a->notes->down_at < b->notes->down_at) == any_port;
}

static void weigh(struct verdict *v, const struct candidates *set, const struct watched_peer *peer)
{
	const struct candidate *best = set->all;
	bool kernel_answers = false;

	foreach_candidate(c, set) {
		if (outweighs(c, best, peer->any_port))
			best = c;
		kernel_answers |= c->claim == CLAIM_KERNEL_ANSWERS;
		v->is_current |= is_current(c->subnet, peer);
	}
	v->subnet = best->subnet;
	v->port = best->notes;
	if (best->claim != CLAIM_UNKNOWN)
		v->state = known_state(&best->subnet->known, best->notes);
	v->has_crashed = best->notes->crashed && !kernel_answers;
	if (v->state == IBHERALD_DOWN)
		v->is_current = is_current(best->subnet, peer);
	if (v->state == IBHERALD_UNKNOWN && !best->notes->is_listed && best->subnet->lists_all)
		v->doubt = DOUBT_NOT_LISTED;
}

static void weigh_absence(struct verdict *v, const struct subnets *subnets,
			  const struct watched_peer *peer)
{
	v->doubt = DOUBT_NOT_LISTED;
	foreach_subnet(s, subnets) {
		v->is_current |= is_current(s, peer);
		if (s->phase != SUBNET_UNUSED && !(is_current(s, peer) && s->lists_all))
			v->doubt = NULL;
	}
}

static bool have_all_answered(const struct subnets *subnets, const struct watched_peer *peer)
{
	foreach_subnet(s, subnets) {
		if (s->phase != SUBNET_UNUSED && s->phase != SUBNET_LOST && !is_current(s, peer))
			return false;
	}
	return !subnets->more_may_come;
}

/* Whether the ports of another subnet could not change the verdict. */
static bool stands_alone(const struct verdict *v, const struct candidates *set,
			 const struct watched_peer *peer)
{
	if (!v->port || !v->is_current || set->meaning != peer->meanings)
		return false;
	if (set->meaning->kind == TARGET_HOST)
		return v->state == IBHERALD_UP && !peer->any_port;
	return set->meaning->kind != TARGET_LID || peer->near;
}

struct verdict verdict_on(const struct subnets *subnets, const struct watched_peer *peer)
{
	struct verdict v = { .state = IBHERALD_UNKNOWN };
	struct candidates set;

	find_candidates(&set, subnets, peer);
	for (size_t i = 0; i < set.count; i++) {
		if (set.all[i].status->state == STATE_DOWN && has_successor(&set, &set.all[i]))
			set.all[i].claim = CLAIM_NO_LONGER_LISTED;
	}
	if (!set.count)
		weigh_absence(&v, subnets, peer);
	else
		weigh(&v, &set, peer);
	if (is_ambiguous(&set))
		v = (struct verdict){ .doubt = DOUBT_AMBIGUOUS, .is_current = v.is_current };
	v.is_complete = have_all_answered(subnets, peer) || stands_alone(&v, &set, peer);
	return v;
}
