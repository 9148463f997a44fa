/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Compares the cables between switches. Two switches are alike if both have hosts or neither has,
 * and they have at least half of their neighbours in common.
 */
#include <stdlib.h>
#include <string.h>

#include "common/util/text.h"
#include "plugin/tracker/check/inspections.h"
#include "plugin/tracker/check/like.h"

/* A switch is compared with no more than this many others. */
#define LIKE_MAX 32
#define NAMED_MAX 4

struct switch_facts {
	uint16_t trunks, hosts, disabled, empty;
	uint16_t shared; /* its neighbours in common with the switch in hand */
	uint16_t own; /* its cables to the switch in hand */
	uint32_t counted_for; /* the serial number of the last count that has taken it */
	bool is_told; /* it has a finding */
};

struct uplink_search {
	const struct inspected *in;
	struct switch_facts *facts; /* by each switch's place in the graph's list */
	struct node *like[LIKE_MAX];
	size_t like_count;
	uint32_t serial;
};

/* The switch at the far end of @c, or NULL. A cable that is down or retired still counts. */
static struct node *neighbour_over(const struct cable *c, const struct node *sw)
{
	struct node *far = far_end(c, sw)->node;

	return is_switch(far) && far != sw && has_been_told(far) && !c->is_management ? far : NULL;
}

static unsigned int cables_between(const struct node *sw, const struct node *other)
{
	unsigned int count = 0;

	foreach_cable(c, sw)
		count += neighbour_over(c, sw) == other;
	return count;
}

static struct switch_facts count_ports(const struct node *sw)
{
	struct switch_facts facts = { 0 };

	for (unsigned int num = 1; num < slot_count(sw); num++) {
		const struct cable *c = sw->slots[num].cable;

		facts.empty += !c;
		if (!c)
			facts.disabled += sw->slots[num].is_disabled;
		else if (neighbour_over(c, sw))
			facts.trunks++;
		else
			facts.hosts += has_kernel(far_end(c, sw)->node);
	}
	return facts;
}

/* A spine may have a host or two, such as the subnet manager's. */
static bool is_leaf(const struct switch_facts *facts)
{
	return facts->hosts && 4 * facts->hosts > facts->trunks;
}

static void clear_counts(struct uplink_search *s, const struct node *sw)
{
	foreach_cable(c, sw) {
		const struct node *neighbour = neighbour_over(c, sw);

		if (!neighbour)
			continue;
		s->facts[neighbour->place].own = 0;
		foreach_cable(further, neighbour) {
			if (neighbour_over(further, neighbour))
				s->facts[neighbour_over(further, neighbour)->place].shared = 0;
		}
	}
}

/* Counts each of the switches beyond @neighbour once, however many cables lead to it. */
static void count_shared(struct uplink_search *s, const struct node *neighbour)
{
	s->serial++;
	foreach_cable(c, neighbour) {
		const struct node *other = neighbour_over(c, neighbour);

		if (other && s->facts[other->place].counted_for != s->serial) {
			s->facts[other->place].counted_for = s->serial;
			s->facts[other->place].shared++;
		}
	}
}

static void add_like(struct uplink_search *s, const struct node *sw, const struct node *neighbour,
		     unsigned int neighbours)
{
	foreach_cable(c, neighbour) {
		struct node *other = neighbour_over(c, neighbour);
		struct switch_facts *facts = other ? &s->facts[other->place] : NULL;

		if (!other || other == sw || 2U * facts->shared < neighbours ||
		    s->like_count == LIKE_MAX || other->port.num != sw->port.num ||
		    is_leaf(facts) != is_leaf(&s->facts[sw->place]))
			continue;
		facts->shared = 0;
		s->like[s->like_count++] = other;
	}
}

static void find_like(struct uplink_search *s, const struct node *sw)
{
	unsigned int neighbours = 0;

	s->like_count = 0;
	foreach_cable(c, sw) {
		const struct node *neighbour = neighbour_over(c, sw);

		if (neighbour && !s->facts[neighbour->place].own++) {
			neighbours++;
			count_shared(s, neighbour);
		}
	}
	foreach_cable(c, sw) {
		if (neighbour_over(c, sw))
			add_like(s, sw, neighbour_over(c, sw), neighbours);
	}
}

/* Whether most switches like @sw have more cables to @other than @sw has. */
static bool lacks_cable_to(const struct uplink_search *s, const struct node *other)
{
	size_t better = 0;

	for (size_t i = 0; i < s->like_count; i++)
		better += cables_between(s->like[i], other) > s->facts[other->place].own;
	return 3 * better >= 2 * s->like_count;
}

/*
 * Names the switches to which @sw lacks a cable. Returns false if each of those has a finding
 * already. @disabled gets how many of them have a port that is out of service.
 */
static bool describe_missing(struct buffer *text, struct uplink_search *s, const struct node *sw,
			     const struct node *model, unsigned int *disabled)
{
	char name[END_NAME_LEN];
	size_t missing = 0;

	s->serial++;
	foreach_cable(c, model) {
		const struct node *other = neighbour_over(c, model);
		struct switch_facts *facts = other ? &s->facts[other->place] : NULL;

		if (!other || other == sw || facts->counted_for == s->serial)
			continue;
		facts->counted_for = s->serial;
		if (facts->is_told || !lacks_cable_to(s, other))
			continue;
		*disabled += facts->disabled > 0;
		if (missing++ < NAMED_MAX)
			buffer_printf(text, "%s%s", text->len ? ", " : "; it lacks a cable to ",
				      node_name(name, other));
	}
	if (missing > NAMED_MAX)
		buffer_printf(text, " and %zu more", missing - NAMED_MAX);
	return missing;
}

static void judge_switch_cables(struct uplink_search *s, struct node *sw)
{
	struct switch_facts *own = &s->facts[sw->place];
	const struct node *model = NULL;
	unsigned int disabled = own->disabled;
	struct buffer which = { 0 };
	struct like like = { 0 };
	char name[END_NAME_LEN];
	uint32_t usual;

	find_like(s, sw);
	like_count(&like, 0, own->trunks);
	for (size_t i = 0; i < s->like_count; i++)
		like_count(&like, 0, s->facts[s->like[i]->place].trunks);
	/* A switch that has no room for the cables was not meant to have them. */
	if (like_differs(&like, 0, own->trunks, &usual) && usual > own->trunks &&
	    usual <= own->trunks + own->empty) {
		for (size_t i = 0; !model && i < s->like_count; i++)
			model = s->facts[s->like[i]->place].trunks == usual ? s->like[i] : NULL;
	}
	own->is_told = model && describe_missing(&which, s, sw, model, &disabled);
	if (own->is_told) {
		struct event e = finding_about(EVENT_CHECK_MISSING_UPLINK, whole(sw));

		e.caveats = own->trunks + disabled >= usual ? CAVEAT_DISABLED : 0;
		finding_say(
			&e,
			"switch %s has %u %s to other switches, and switches like it have %u%s%s",
			node_name(name, sw), own->trunks, plural(own->trunks, "cable", "cables"),
			usual, which.len ? which.data : "",
			e.caveats ? ", as a port is disabled" : "");
		finding_list(s->in->findings, &e, SETTLING_DELAY);
	}
	buffer_free(&which);
	like_free(&like);
	clear_counts(s, sw);
}

/* A missing cable is missing at both its ends, and is told at the leaf if one of them is. */
void inspect_uplinks(const struct inspected *in)
{
	const struct node_list *switches = &in->graph->switches;
	struct uplink_search s = { in, .facts = calloc(switches->count + 1, sizeof(*s.facts)) };

	if (!s.facts)
		return;
	foreach_node(sw, switches)
		s.facts[sw->place] = count_ports(sw);
	for (int leaves = 1; leaves >= 0; leaves--) {
		foreach_node(sw, switches) {
			if (is_listed(sw) && !sw->is_planned &&
			    is_leaf(&s.facts[sw->place]) == leaves)
				judge_switch_cables(&s, sw);
		}
	}
	free(s.facts);
}
