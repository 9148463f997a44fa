/* SPDX-License-Identifier: BSD-2-Clause */
/* Compares the rate of each cable with that of its like. */
#include "plugin/tracker/watch/rates.h"
#include "common/util/text.h"
#include "plugin/tracker/check/inspections.h"
#include "plugin/tracker/check/like.h"
#include "plugin/tracker/planes.h"

static uint32_t as_value(struct rate rate)
{
	return (uint32_t)rate.lanes << 8 | rate.speed;
}

/* A host's cable is like those of the same rail. One between switches has its like at each end. */
static uint64_t group_of(const struct cable *c, int end)
{
	return joins_switches(c) ? c->end[end].node->port.guid : rail_group(c->end[0].node);
}

static int group_count(const struct cable *c)
{
	if (!is_cable_listed(c) || !c->rate.lanes || c->is_management)
		return 0;
	return joins_switches(c) ? 2 : *c->end[0].node->port.host != '\0';
}

/* A cable that is degraded has a fault of its own. */
static bool is_slow(const struct like *like, const struct cable *c, struct rate *usual)
{
	uint32_t value;

	for (int end = 0; end < group_count(c) && !is_degraded(c); end++) {
		if (!like_differs(like, group_of(c, end), as_value(c->rate), &value))
			continue;
		*usual = (struct rate){ (uint8_t)(value >> 8), (uint8_t)value };
		if (rate_in_mbits(c->rate) < rate_in_mbits(*usual))
			return true;
	}
	return false;
}

struct slow_cables {
	unsigned int count;
	struct rate rate, usual; /* of the last of them */
	bool is_of_switch; /* they are so many that the switch is the finding */
};

static struct slow_cables find_slow(const struct like *like, const struct node *sw)
{
	struct slow_cables slow = { 0 };
	unsigned int all = 0, same = 0;
	struct rate usual;

	foreach_cable(c, sw) {
		all++;
		if (is_slow(like, c, &usual))
			slow = (struct slow_cables){ slow.count + 1, c->rate, usual, false };
	}
	foreach_cable(c, sw)
		same += rate_equal(c->rate, slow.rate);
	if (slow.count >= 2 && same == all)
		slow.count = all;
	slow.is_of_switch = slow.count >= 3 && 3 * slow.count >= all;
	return slow;
}

static void note_slow_cable(const struct inspected *in, const struct like *like,
			    const struct cable *c)
{
	char first[END_NAME_LEN], second[END_NAME_LEN];
	struct rate usual;

	if (!is_slow(like, c, &usual) ||
	    (joins_switches(c) && find_slow(like, c->end[0].node).is_of_switch))
		return;
	finding_on(in->findings, EVENT_CHECK_SLOW_LINK, c, SETTLING_DELAY,
		   "the link from %s to %s runs at %ux %s, and links like it at %ux %s",
		   end_name(first, c->end[0]), end_name(second, c->end[1]), c->rate.lanes,
		   speed_names[c->rate.speed], usual.lanes, speed_names[usual.speed]);
}

static void note_slow(const struct inspected *in, const struct like *like, struct node *sw)
{
	struct slow_cables slow = find_slow(like, sw);
	char name[END_NAME_LEN];

	if (slow.is_of_switch) {
		finding_at(in->findings, EVENT_CHECK_SLOW_LINK, whole(sw), SETTLING_DELAY,
			   "%u links of switch %s run at %ux %s, and links like them at %ux %s",
			   slow.count, node_name(name, sw), slow.rate.lanes,
			   speed_names[slow.rate.speed], slow.usual.lanes,
			   speed_names[slow.usual.speed]);
		return;
	}
	foreach_cable(c, sw) {
		if (slow.count && is_first_end(c, sw))
			note_slow_cable(in, like, c);
	}
}

static void note_limited(const struct inspected *in, struct node *sw)
{
	const struct cable *last = NULL;
	char name[END_NAME_LEN];
	unsigned int count = 0;

	foreach_cable(c, sw) {
		if (!is_cable_listed(c) || !is_first_end(c, sw))
			continue;
		/* A change of its neighbours may have made it usual, or an exception. */
		if (c->state == LINK_UP && !is_lost_plane(c) &&
		    c->told.has[DEFECT_DEGRADED] != is_degraded(c))
			graph_mark_cable(in->graph, c);
		if (is_limited_like_others(c)) {
			last = c;
			count++;
		}
	}
	if (last)
		finding_at(
			in->findings, EVENT_CHECK_LIMITED_LINKS, whole(sw), BOOT_DELAY,
			"switch %s has %u %s at %ux %s, like the others there, between ports that could do %ux %s",
			node_name(name, sw), count, plural(count, "link", "links"),
			last->rate.lanes, speed_names[last->rate.speed], last->ceiling.lanes,
			speed_names[last->ceiling.speed]);
}

static uint32_t count_planes(const struct node *n)
{
	uint32_t count = 0;

	foreach_cable(c, n)
		count++;
	return count;
}

/* A plane that was down before the first start has no cable that could be degraded. */
static void note_missing_planes(const struct inspected *in)
{
	char name[END_NAME_LEN];
	struct like like = { 0 };
	uint32_t usual;

	foreach_node(n, &in->graph->ports) {
		if (is_listed(n) && own_cable(n))
			like_count(&like, n->device, count_planes(n));
	}
	foreach_node(n, &in->graph->ports) {
		if (is_listed(n) && own_cable(n) &&
		    like_differs(&like, n->device, count_planes(n), &usual) &&
		    count_planes(n) < usual)
			finding_on(in->findings, EVENT_CHECK_SLOW_LINK, own_cable(n), RETURN_TIME,
				   "%s has %u of the %u planes that ports like it have",
				   end_name(name, (struct end){ n, 0 }), count_planes(n), usual);
	}
	like_free(&like);
}

void inspect_rates(const struct inspected *in)
{
	struct like like = { 0 };

	foreach_node(sw, &in->graph->switches) {
		foreach_cable(c, sw) {
			for (int end = 0; is_first_end(c, sw) && end < group_count(c); end++)
				like_count(&like, group_of(c, end), as_value(c->rate));
		}
	}
	foreach_node(sw, &in->graph->switches) {
		if (!is_listed(sw))
			continue;
		note_slow(in, &like, sw);
		note_limited(in, sw);
	}
	if (in->graph->has_planes)
		note_missing_planes(in);
	like_free(&like);
}
