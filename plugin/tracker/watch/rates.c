/* SPDX-License-Identifier: BSD-2-Clause */
#include "plugin/tracker/watch/rates.h"
#include "plugin/proto/sweep.h"

static bool may_hide_speed(const struct cable *c, struct rate rate)
{
	return MAX(c->rate.speed, c->ceiling.speed) >= SPEED_FDR && rate.speed < SPEED_FDR;
}

static void update(struct rate_watch *w, struct cable *c, struct rate *field, struct rate rate)
{
	if (rate_equal(rate, *field))
		return;
	*field = rate;
	graph_mark_cable(w->graph, c);
	w->graph->unsaved = true;
}

static void take(struct rate_watch *w, struct cable *c, struct rate rate)
{
	if (may_hide_speed(c, rate) && c->rate_is_current)
		rate.speed = c->rate.speed;
	c->rate_is_current = true;
	c->speed_in_doubt = false;
	update(w, c, &c->rate, rate);
	if (!rate_is_lower(rate, c->best))
		update(w, c, &c->best, rate_highest(rate, c->best));
}

void rates_take_swept(struct rate_watch *w, struct cable *c, struct rate rate,
		      struct port_capability of_both)
{
	if (!rate.lanes)
		return;
	update(w, c, &c->ceiling, rate_of_ability(of_both));
	if (c->rate_is_current || !may_hide_speed(c, rate) || !w->scheduler->has_prober) {
		take(w, c, rate);
		return;
	}
	c->speed_in_doubt = true;
	c->swept_fdr10 = rate.speed == SPEED_FDR10;
	schedule_cable(w->scheduler, c, READ_SOON);
}

static void update_ceiling(struct rate_watch *w, struct cable *c)
{
	struct port_capability first = slot_at(c->end[0].node, c->end[0].num)->ability;
	struct port_capability second = slot_at(c->end[1].node, c->end[1].num)->ability;

	if (first.widths && second.widths)
		update(w, c, &c->ceiling, rate_of_ability(ability_of_both(first, second)));
}

void rates_take_read(struct rate_watch *w, struct cable *c, struct rate rate)
{
	/* PortInfo gives FDR10 as QDR. */
	if (rate.speed == SPEED_QDR && (c->rate.speed == SPEED_FDR10 || c->swept_fdr10))
		rate.speed = SPEED_FDR10;
	c->swept_fdr10 = false;
	if (!c->ceiling.lanes && !c->speed_in_doubt)
		update_ceiling(w, c);
	if (rate.lanes)
		take(w, c, rate);
}

void rates_take_ability(struct rate_watch *w, struct end end, struct port_capability ability)
{
	struct slot *slot = slot_at(end.node, end.num);

	slot->ability = ability;
	if (slot->cable)
		update_ceiling(w, slot->cable);
}

/* Two cables are of a kind if both join switches, or both lead to hosts that are named alike. */
static bool are_of_a_kind(const struct cable *a, const struct cable *b)
{
	if (joins_switches(a) || joins_switches(b))
		return joins_switches(a) == joins_switches(b) &&
		       a->is_management == b->is_management;
	return host_family(a->end[0].node->port.host) == host_family(b->end[0].node->port.host);
}

bool is_limited_like_others(const struct cable *c)
{
	size_t same_in_all = 0;

	if (!c->rate.lanes || rate_is_lower(c->rate, c->best) ||
	    !rate_is_lower(c->rate, c->ceiling))
		return false;
	for (int i = 0; i < 2; i++) {
		size_t same = 0, others = 0;

		foreach_cable(other, c->end[i].node) {
			if (other == c || !other->rate.lanes || !are_of_a_kind(c, other))
				continue;
			others++;
			same += rate_equal(other->rate, c->rate);
		}
		if (3 * same < 2 * others)
			return false;
		same_in_all += same;
	}
	return same_in_all >= 2;
}
