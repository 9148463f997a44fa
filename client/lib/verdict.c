/* SPDX-License-Identifier: BSD-2-Clause */
#include <string.h>

#include "client/lib/verdict.h"
#include "common/util/text.h"

const char DOUBT_NOT_LISTED[] = "not_listed", DOUBT_AMBIGUOUS[] = "ambiguous",
	   DOUBT_IN_GRACE[] = "in_grace", DOUBT_SAME_CUT[] = "same_cut",
	   DOUBT_CUT_OFF[] = "cut_off", DOUBT_HOST_ANSWERS[] = "host_answers",
	   DOUBT_DOWN_AT_START[] = "down_at_start";

/*
 * A peer may have several ports, and the one with the strongest claim speaks
 * for it. It is up while any port is, but one port that finds the kernel dead
 * outweighs those whose probes never got an answer.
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

/* The ports of a host that crashes are all found silent within this time. */
#define CRASH_SPREAD (2 * SEC)

/* Among ports that count singly, the worst speaks. */
static const int single_strength[CLAIMS] = {
	[CLAIM_LINK_UP] = 1, [CLAIM_KERNEL_ANSWERS] = 2, [CLAIM_UNKNOWN] = 3,
	[CLAIM_CRASHED] = 3, [CLAIM_DOWN] = 4,
};

/* What one port says of its peer. */
struct witness {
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

bool was_down_at_start(const struct grounds *g, const struct candidate *c)
{
	return g->options->is_job && c->notes->was_down_at_first;
}

bool counts_singly(const struct grounds *g, const struct watched_peer *peer,
		   const struct candidate *c)
{
	if (!peer->any_port || was_down_at_start(g, c))
		return false;
	struct port port = port_from(&c->status->port), device = { 0 };
	const char *name = port_device(&port);

	text_copy(device.host, sizeof(device.host), *name ? name : port.host);
	device.host[strcspn(device.host, " ")] = '\0';
	return !g->options->single_ports.items ||
	       filter_match_port(&g->options->single_ports, &device, &(struct peer){ 0 });
}

static struct witness hear_from_beyond_cut(const struct cut *cut, const struct candidate *c)
{
	struct witness w = { c, CLAIM_DOWN, .link_down_at = cut_parted_at(cut, c) };
	enum side side = cut_side_of(cut, c);

	if (side == SIDE_OURS)
		return (struct witness){ c, CLAIM_UNKNOWN, .doubt = DOUBT_SAME_CUT };
	if (side == SIDE_NOT_KNOWN && c->status->state != STATE_DOWN)
		return (struct witness){ c, .claim = CLAIM_UNKNOWN };
	w.is_unsettled = side == SIDE_UNSETTLED;
	return w;
}

static struct witness hear(const struct grounds *g, const struct candidate *c,
			   enum target_kind kind)
{
	enum ibherald_state state = known_state(&c->subnet->known, c->notes);
	const struct port_record *status = c->status;
	struct witness w = { c, .link_down_at = c->notes->link_down_at };
	bool host_answers = status->caveats & CAVEAT_HOST_ANSWERS;

	if (!c->notes->is_listed && !c->notes->crashed) {
		w.claim = CLAIM_NO_LONGER_LISTED;
		return w;
	}
	if (was_down_at_start(g, c) && status->state == STATE_DOWN)
		return (struct witness){ c, CLAIM_DOWN_AT_START, DOUBT_DOWN_AT_START,
					 .link_down_at = w.link_down_at };
	if (host_answers && status->state == STATE_UP)
		return (struct witness){ c, CLAIM_UNKNOWN, .doubt = DOUBT_HOST_ANSWERS };
	if (c->notes->is_beyond_cut)
		w = hear_from_beyond_cut(&g->cut, c);
	else if (state == IBHERALD_UP && c->subnet->has_us_cut_off)
		w = (struct witness){ c, CLAIM_UNKNOWN, .doubt = DOUBT_CUT_OFF };
	else if (state == IBHERALD_UP && c->subnet->phase != SUBNET_LOST)
		w.claim = status->host_state == STATE_UP ? CLAIM_KERNEL_ANSWERS : CLAIM_LINK_UP;
	else
		w.claim = state == IBHERALD_DOWN ? CLAIM_DOWN : CLAIM_UNKNOWN;
	/* Two ports that share a LID are not of one host: it has passed from one to the other. */
	if (c->notes->crashed && !host_answers)
		w.claim = kind == TARGET_LID ? CLAIM_DOWN : CLAIM_CRASHED;
	return w;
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

	/* Whichever of two that have crashed is meant, it is gone. */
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

/* One that is recovering counts as the last to have gone down. */
static int64_t down_order(const struct witness *w)
{
	return w->link_down_at ? w->link_down_at : NEVER;
}

/* Of two that are down, it is the one with which the peer went down. */
static bool speaks_for_host(const struct witness *a, const struct witness *b)
{
	if (!b->port || a->claim != b->claim)
		return !b->port || a->claim > b->claim;
	if (a->claim == CLAIM_CRASHED && a->port->notes->crashed_at != b->port->notes->crashed_at)
		return a->port->notes->crashed_at > b->port->notes->crashed_at;
	return down_order(a) > down_order(b);
}

static bool speaks_singly(const struct witness *a, const struct witness *b)
{
	if (a->claim != b->claim)
		return single_strength[a->claim] > single_strength[b->claim];
	return down_order(a) < down_order(b);
}

/* A kernel that went on answering on other ports until their links fell has not crashed. */
static bool outlived_its_silence(const struct candidates *set, const struct candidate *silent)
{
	foreach_candidate(c, set) {
		if (c->status->state == STATE_DOWN && !c->notes->crashed &&
		    c->notes->link_down_at > silent->notes->silent_at + CRASH_SPREAD)
			return true;
	}
	return false;
}

static void weigh(struct verdict *v, const struct grounds *g, const struct candidates *set,
		  const struct watched_peer *peer)
{
	static const enum ibherald_state states[CLAIMS] = {
		[CLAIM_DOWN] = IBHERALD_DOWN,
		[CLAIM_CRASHED] = IBHERALD_DOWN,
		[CLAIM_LINK_UP] = IBHERALD_UP,
		[CLAIM_KERNEL_ANSWERS] = IBHERALD_UP,
	};
	struct witness host = { 0 }, single = { 0 };
	int64_t last_down_at = 0;

	foreach_candidate(c, set) {
		struct witness w = hear(g, c, set->meaning->kind);

		if (speaks_for_host(&w, &host))
			host = w;
		if (speaks_singly(&w, &single) && counts_singly(g, peer, c))
			single = w;
		if (w.claim == CLAIM_DOWN || w.claim == CLAIM_DOWN_AT_START)
			last_down_at = MAX(last_down_at, down_order(&w));
		v->is_current |= is_current(c->subnet, peer);
	}
	bool is_crash = host.port->notes->crashed && !outlived_its_silence(set, host.port);

	if (host.claim == CLAIM_CRASHED && !is_crash)
		host.claim = CLAIM_DOWN;
	/* A port that never counts against a host has still kept it on the fabric. */
	if (host.claim == CLAIM_DOWN)
		host.link_down_at = last_down_at == NEVER ? 0 : last_down_at;
	bool is_worse = single.claim == CLAIM_DOWN ||
			(single.claim == CLAIM_UNKNOWN && states[host.claim] == IBHERALD_UP);
	struct witness best = is_worse ? single : host;

	v->subnet = best.port->subnet;
	v->port = best.port->notes;
	v->state = states[best.claim];
	v->doubt = v->state == IBHERALD_UNKNOWN ? best.doubt : NULL;
	v->is_unsettled = best.is_unsettled;
	/* A port that is forgotten is as gone as ever. */
	if (best.port->status->forgotten && !was_down_at_start(g, best.port))
		v->state = IBHERALD_DOWN;
	if (v->state == IBHERALD_UNKNOWN && !v->port->is_listed && v->subnet->lists_all)
		v->doubt = DOUBT_NOT_LISTED;
	if (v->state != IBHERALD_DOWN)
		return;
	v->is_current = is_current(v->subnet, peer);
	v->has_crashed = states[host.claim] == IBHERALD_DOWN && is_crash &&
			 !(host.port->status->caveats & CAVEAT_HOST_ANSWERS);
	if (v->subnet->is_stalled)
		return;
	v->link_down_at = best.link_down_at;
	v->crashed_at = v->has_crashed ? host.port->notes->crashed_at : 0;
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
static bool stands_alone(const struct verdict *v, const struct grounds *g,
			 const struct candidates *set, const struct watched_peer *peer)
{
	if (!v->port || !v->is_current || set->meaning != peer->meanings)
		return false;
	if (set->meaning->kind == TARGET_HOST)
		return v->state == IBHERALD_UP && !peer->any_port && !g->options->is_job;
	return set->meaning->kind != TARGET_LID || peer->near;
}

struct verdict verdict_on(const struct grounds *g, const struct watched_peer *peer)
{
	struct verdict v = { .state = IBHERALD_UNKNOWN };
	struct candidates set;

	candidates_of_peer(&set, &g->subnets, peer);
	if (!set.count)
		weigh_absence(&v, &g->subnets, peer);
	else
		weigh(&v, g, &set, peer);
	if (is_ambiguous(&set))
		v = (struct verdict){ .doubt = DOUBT_AMBIGUOUS, .is_current = v.is_current };
	v.is_complete = have_all_answered(&g->subnets, peer) || stands_alone(&v, g, &set, peer);
	return v;
}
