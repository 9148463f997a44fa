/* SPDX-License-Identifier: BSD-2-Clause */
#include <string.h>

#include "client/lib/peer_state.h"
#include "common/util/text.h"

const char DOUBT_NOT_LISTED[] = "not_listed", DOUBT_AMBIGUOUS[] = "ambiguous",
	   DOUBT_IN_GRACE[] = "in_grace", DOUBT_SAME_CUT[] = "same_cut",
	   DOUBT_CUT_OFF[] = "cut_off", DOUBT_HOST_ANSWERS[] = "host_answers",
	   DOUBT_DOWN_AT_START[] = "down_at_start";

/*
 * What one port suggests about its peer, from the weakest claim to the strongest. Of a peer's
 * ports, the one with the strongest claim decides. So a peer is up while any port is, but a port
 * whose kernel has stopped answering outweighs ports whose probes were never answered.
 */
enum claim {
	CLAIM_NO_LONGER_LISTED,
	CLAIM_DOWN_AT_START,
	CLAIM_DOWN,
	CLAIM_UNKNOWN,
	CLAIM_LINK_UP,
	CLAIM_CRASHED,
	CLAIM_KERNEL_ANSWERS,
	CLAIMS
};

/* When a host crashes, its probes go unanswered on all its ports within this time. */
#define CRASH_SPREAD (2 * SEC)

/* Ranks the ports for which counts_singly() is true. Among them the worst state decides. */
static const int single_rank[CLAIMS] = {
	[CLAIM_LINK_UP] = 1, [CLAIM_KERNEL_ANSWERS] = 2, [CLAIM_UNKNOWN] = 3,
	[CLAIM_CRASHED] = 3, [CLAIM_DOWN] = 4,
};

/* What one port says of its peer. */
struct port_evidence {
	const struct candidate *port; /* NULL if there is none */
	enum claim claim;
	const char *doubt;
	int64_t link_down_at;
	bool is_unsettled;
};

static bool is_current(const struct subnet *s, const struct watched_peer *peer)
{
	return (s->phase == SUBNET_LIVE || s->phase == SUBNET_RENEWING) &&
	       s->covered_revision >= peer->revision;
}

bool was_down_at_start(const struct peer_evidence *evidence, const struct candidate *c)
{
	return evidence->options->is_job && c->notes->was_down_at_first;
}

bool counts_singly(const struct peer_evidence *evidence, const struct watched_peer *peer,
		   const struct candidate *c)
{
	if (!peer->any_port || was_down_at_start(evidence, c))
		return false;
	struct port port = port_from(&c->status->port), device = { 0 };
	const char *name = port_device(&port);

	text_copy(device.host, sizeof(device.host), *name ? name : port.host);
	device.host[strcspn(device.host, " ")] = '\0';
	return !evidence->options->single_ports.items ||
	       filter_match_port(&evidence->options->single_ports, &device, &(struct peer){ 0 });
}

static struct port_evidence evidence_beyond_cut(const struct cut *cut, const struct candidate *c)
{
	struct port_evidence e = { c, CLAIM_DOWN, .link_down_at = cut_parted_at(cut, c) };
	enum side side = cut_side_of(cut, c);

	if (side == SIDE_OURS)
		return (struct port_evidence){ c, CLAIM_UNKNOWN, .doubt = DOUBT_SAME_CUT };
	if (side == SIDE_NOT_KNOWN && c->status->state != STATE_DOWN)
		return (struct port_evidence){ c, .claim = CLAIM_UNKNOWN };
	e.is_unsettled = side == SIDE_UNSETTLED;
	return e;
}

static struct port_evidence evidence_of_port(const struct peer_evidence *evidence,
					     const struct candidate *c, enum target_kind kind)
{
	enum ibherald_state state = port_cache_state(&c->subnet->cache, c->notes);
	const struct port_record *status = c->status;
	struct port_evidence e = { c, .link_down_at = c->notes->link_down_at };
	bool host_answers = status->caveats & CAVEAT_HOST_ANSWERS;

	if (!c->notes->is_listed && !c->notes->crashed) {
		e.claim = CLAIM_NO_LONGER_LISTED;
		return e;
	}
	if (was_down_at_start(evidence, c) && status->state == STATE_DOWN)
		return (struct port_evidence){ c, CLAIM_DOWN_AT_START, DOUBT_DOWN_AT_START,
					       .link_down_at = e.link_down_at };
	if (host_answers && status->state == STATE_UP)
		return (struct port_evidence){ c, CLAIM_UNKNOWN, .doubt = DOUBT_HOST_ANSWERS };
	if (c->notes->is_beyond_cut)
		e = evidence_beyond_cut(&evidence->cut, c);
	else if (state == IBHERALD_UP && c->subnet->has_us_cut_off)
		e = (struct port_evidence){ c, CLAIM_UNKNOWN, .doubt = DOUBT_CUT_OFF };
	else if (state == IBHERALD_UP && c->subnet->phase != SUBNET_LOST)
		e.claim = status->host_state == STATE_UP ? CLAIM_KERNEL_ANSWERS : CLAIM_LINK_UP;
	else
		e.claim = state == IBHERALD_DOWN ? CLAIM_DOWN : CLAIM_UNKNOWN;
	/*
	 * Ports that share a LID are not of one host, as the LID has moved from one to the other.
	 * So a crash must not outweigh the port that has the LID now.
	 */
	if (c->notes->crashed && !host_answers)
		e.claim = kind == TARGET_LID ? CLAIM_DOWN : CLAIM_CRASHED;
	return e;
}

static bool are_of_two_machines(const struct port *a, const struct port *b)
{
	/* Some sites give the domain to only some of a host's adapters. */
	bool have_domains = strchr(a->host, '.') && strchr(b->host, '.');

	return !ports_are_of_one_host(a, b) && (have_domains || !strcasecmp(a->host, b->host));
}

static bool conflict(const struct candidate *a, const struct candidate *b, enum target_kind kind)
{
	if (!a->notes->is_listed || !b->notes->is_listed ||
	    a->status->port.guid == b->status->port.guid)
		return false;
	if (kind == TARGET_LID)
		return a->subnet != b->subnet;
	/* A machine that has been swapped for a spare is down, and no longer has the name. */
	if (kind != TARGET_HOST || a->status->state == STATE_DOWN || b->status->state == STATE_DOWN)
		return false;
	struct port first = port_from(&a->status->port), second = port_from(&b->status->port);

	/* If both machines have crashed, the peer is down whichever of them is meant. */
	return !(a->notes->crashed && b->notes->crashed) && are_of_two_machines(&first, &second);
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

/* A port that is recovering counts as the last to have gone down. */
static int64_t down_order(const struct port_evidence *e)
{
	return e->link_down_at ? e->link_down_at : NEVER;
}

/* Whether @a rather than @b decides the host's state. Of equal claims, the later failure does. */
static bool outranks_for_host(const struct port_evidence *a, const struct port_evidence *b)
{
	if (!b->port || a->claim != b->claim)
		return !b->port || a->claim > b->claim;
	if (a->claim == CLAIM_CRASHED && a->port->notes->crashed_at != b->port->notes->crashed_at)
		return a->port->notes->crashed_at > b->port->notes->crashed_at;
	return down_order(a) > down_order(b);
}

static bool outranks_singly(const struct port_evidence *a, const struct port_evidence *b)
{
	if (a->claim != b->claim)
		return single_rank[a->claim] > single_rank[b->claim];
	return down_order(a) < down_order(b);
}

/*
 * Whether another port of the host kept its link, with no crash seen on it, well after the probes
 * of @unanswered began to fail. Then the host has lost its links, and has not crashed.
 */
static bool other_port_lasted_longer(const struct candidates *set,
				     const struct candidate *unanswered)
{
	foreach_candidate(c, set) {
		if (c->status->state == STATE_DOWN && !c->notes->crashed &&
		    c->notes->link_down_at > unanswered->notes->unanswered_at + CRASH_SPREAD)
			return true;
	}
	return false;
}

static void state_from_ports(struct peer_state *result, const struct peer_evidence *evidence,
			     const struct candidates *set, const struct watched_peer *peer)
{
	static const enum ibherald_state states[CLAIMS] = {
		[CLAIM_DOWN] = IBHERALD_DOWN,
		[CLAIM_CRASHED] = IBHERALD_DOWN,
		[CLAIM_LINK_UP] = IBHERALD_UP,
		[CLAIM_KERNEL_ANSWERS] = IBHERALD_UP,
	};
	struct port_evidence host = { 0 }, single = { 0 };
	int64_t last_down_at = 0;

	foreach_candidate(c, set) {
		struct port_evidence e = evidence_of_port(evidence, c, set->meaning->kind);

		if (outranks_for_host(&e, &host))
			host = e;
		if (outranks_singly(&e, &single) && counts_singly(evidence, peer, c))
			single = e;
		if (e.claim == CLAIM_DOWN || e.claim == CLAIM_DOWN_AT_START)
			last_down_at = MAX(last_down_at, down_order(&e));
		result->is_current |= is_current(c->subnet, peer);
	}
	bool is_crash = host.port->notes->crashed && !other_port_lasted_longer(set, host.port);

	if (host.claim == CLAIM_CRASHED && !is_crash)
		host.claim = CLAIM_DOWN;
	/*
	 * A port that was down at the job's start may have carried traffic since, so the host has
	 * been down only since the last of all its ports went down.
	 */
	if (host.claim == CLAIM_DOWN)
		host.link_down_at = last_down_at == NEVER ? 0 : last_down_at;
	bool is_worse = single.claim == CLAIM_DOWN ||
			(single.claim == CLAIM_UNKNOWN && states[host.claim] == IBHERALD_UP);
	struct port_evidence best = is_worse ? single : host;

	result->subnet = best.port->subnet;
	result->port = best.port->notes;
	result->state = states[best.claim];
	result->doubt = result->state == IBHERALD_UNKNOWN ? best.doubt : NULL;
	result->is_unsettled = best.is_unsettled;
	/* A port that the server has forgotten is gone for good, so it counts as down. */
	if (best.port->status->forgotten && !was_down_at_start(evidence, best.port))
		result->state = IBHERALD_DOWN;
	if (result->state == IBHERALD_UNKNOWN && !result->port->is_listed &&
	    result->subnet->lists_all)
		result->doubt = DOUBT_NOT_LISTED;
	if (result->state != IBHERALD_DOWN)
		return;
	result->is_current = is_current(result->subnet, peer);
	result->has_crashed = states[host.claim] == IBHERALD_DOWN && is_crash &&
			      !(host.port->status->caveats & CAVEAT_HOST_ANSWERS);
	if (result->subnet->is_stalled)
		return;
	result->link_down_at = best.link_down_at;
	result->crashed_at = result->has_crashed ? host.port->notes->crashed_at : 0;
}

static void state_without_ports(struct peer_state *result, const struct subnets *subnets,
				const struct watched_peer *peer)
{
	result->doubt = DOUBT_NOT_LISTED;
	foreach_subnet(s, subnets) {
		result->is_current |= is_current(s, peer);
		if (s->phase != SUBNET_UNUSED && !(is_current(s, peer) && s->lists_all))
			result->doubt = NULL;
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

/* Whether the peer's state is final, whatever ports another subnet turns out to have. */
static bool is_final(const struct peer_state *result, const struct peer_evidence *evidence,
		     const struct candidates *set, const struct watched_peer *peer)
{
	if (!result->port || !result->is_current || set->meaning != peer->meanings)
		return false;
	if (set->meaning->kind == TARGET_HOST)
		return result->state == IBHERALD_UP && !peer->any_port &&
		       !evidence->options->is_job;
	return set->meaning->kind != TARGET_LID || peer->near;
}

struct peer_state peer_state_of(const struct peer_evidence *evidence,
				const struct watched_peer *peer)
{
	struct peer_state result = { .state = IBHERALD_UNKNOWN };
	struct candidates set;

	candidates_of_peer(&set, &evidence->subnets, peer);
	if (!set.count)
		state_without_ports(&result, &evidence->subnets, peer);
	else
		state_from_ports(&result, evidence, &set, peer);
	if (is_ambiguous(&set))
		result = (struct peer_state){ .doubt = DOUBT_AMBIGUOUS,
					      .is_current = result.is_current };
	result.is_complete = have_all_answered(&evidence->subnets, peer) ||
			     is_final(&result, evidence, &set, peer);
	return result;
}
