/* SPDX-License-Identifier: BSD-2-Clause */
#include "plugin/proto/sweep.h"
#include "plugin/tracker/watch/rates.h"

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
		      struct ability of_both)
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
	struct ability first = slot_at(c->end[0].node, c->end[0].num)->ability;
	struct ability second = slot_at(c->end[1].node, c->end[1].num)->ability;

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

void rates_take_ability(struct rate_watch *w, struct end end, struct ability ability)
{
	struct slot *slot = slot_at(end.node, end.num);

	slot->ability = ability;
	if (slot->cable)
		update_ceiling(w, slot->cable);
}
