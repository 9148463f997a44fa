/* SPDX-License-Identifier: BSD-2-Clause */
#include "plugin/tracker/watch/rates.h"

static bool may_hide_speed(const struct cable *c, struct rate rate)
{
	return c->rate.speed >= SPEED_FDR && rate.speed < SPEED_FDR;
}

static void set_rate(struct rate_watch *w, struct cable *c, struct rate rate)
{
	if (!rate_equal(rate, c->rate))
		graph_mark_cable(w->graph, c);
	c->rate = rate;
}

static void take(struct rate_watch *w, struct cable *c, struct rate rate)
{
	if (may_hide_speed(c, rate) && c->rate_is_current)
		rate.speed = c->rate.speed;
	c->rate_is_current = true;
	c->speed_in_doubt = false;
	set_rate(w, c, rate);
}

void rates_take_swept(struct rate_watch *w, struct cable *c, struct rate rate)
{
	if (!rate.lanes)
		return;
	if (c->rate_is_current || !may_hide_speed(c, rate) || !w->scheduler->has_prober) {
		take(w, c, rate);
		return;
	}
	c->speed_in_doubt = true;
	schedule_cable(w->scheduler, c, READ_SOON);
}

void rates_take_read(struct rate_watch *w, struct cable *c, struct rate rate)
{
	/* PortInfo gives FDR10 as QDR. */
	if (rate.speed == SPEED_QDR && c->rate.speed == SPEED_FDR10)
		rate.speed = SPEED_FDR10;
	if (rate.lanes)
		take(w, c, rate);
}
