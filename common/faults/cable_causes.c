/* SPDX-License-Identifier: BSD-2-Clause */
#include <stdlib.h>

#include "common/faults/cable_causes.h"

/* A switch's death is told within this time of its first cable's fall. */
#define SWITCH_TIME (5 * SEC)

static void adopt_cables(struct fault_set *set, struct fault *sw)
{
	sw->blame = BLAME_SWITCH;
	foreach_fault_at(f, set, sw->event.port.node_guid) {
		bool is_unreachable =
			f != sw && f->event.reason == REASON_UNREACHABLE && fault_is_open(f);

		if (is_unreachable ||
		    (fault_is_fall(f) && !f->cause && fault_began_within(f, SWITCH_TIME, sw->from)))
			fault_explain(f, sw);
	}
}

static const struct topic *switch_topic(const struct fault_set *set, uint64_t node_guid)
{
	return fault_set_find_topic(set, switch_down_topic(node_guid));
}

/* Returns whether a switch on the cable is down, or has come back without this uplink. */
static bool blame_switch(struct fault_set *set, struct fault *f, uint64_t node_guid)
{
	const struct topic *sw = switch_topic(set, node_guid);

	if (sw && sw->open)
		fault_explain(f, sw->open);
	else if (sw && f->event.type == EVENT_LINK_DOWN &&
		 llabs(f->from - sw->ended_at) <= SETTLING_TIME)
		f->blame = BLAME_SWITCH;
	return f->blame == BLAME_SWITCH;
}

static bool is_cut(const struct fault *view)
{
	return view &&
	       (view->event.reason == REASON_CUT_OFF || view->event.reason == REASON_ISOLATED);
}

/* An engine that loses its way out cannot tell the cables from the switches behind them. */
static void excuse_cut(struct fault_set *set, const struct fault *view)
{
	foreach_fault(f, set) {
		if (f->event.type == EVENT_LINK_DOWN &&
		    fault_began_within(f, SWITCH_TIME, view->from) && !f->cause)
			f->blame = BLAME_UNKNOWN;
	}
}

struct fault *cables_find_down(const struct fault_set *set, const struct event *e)
{
	struct fault *port = fault_set_find(set, port_topic(EVENT_PORT_DOWN, &e->port));

	return port ? port : fault_set_find(set, port_topic(EVENT_LINK_DOWN, &e->port));
}

/* A flapping cable is held as down, which is no second fault. */
static void join_flapping(struct fault_set *set, const struct event *e)
{
	const struct fault *flapping =
		fault_set_find(set, port_topic(EVENT_LINK_FLAPPING, &e->port));
	struct fault *down = flapping ? cables_find_down(set, e) : NULL;

	if (down && !down->cause)
		fault_explain(down, flapping);
}

static void judge_cable(struct fault_set *set, struct fault *f)
{
	const struct event *e = &f->event;

	if (e->reason != REASON_NOT_RESPONDING && blame_switch(set, f, e->peer.node_guid))
		return;
	if (e->type == EVENT_LINK_DOWN && blame_switch(set, f, e->port.node_guid))
		return;
	if (fault_is_fall(f) && !is_cut(fault_set_find(set, engine_topic(SUBJECT_VIEW, e->sm))))
		f->blame = BLAME_CABLE;
}

void cables_judge(struct fault_set *set, struct fault *f)
{
	const struct event *e = &f->event;

	if (e->type == EVENT_SWITCH_DOWN)
		adopt_cables(set, f);
	else if (e->type == EVENT_VIEW_LOST && is_cut(f))
		excuse_cut(set, f);
	else if (event_begins_defect(e))
		f->blame = BLAME_CABLE;
	else if (e->type == EVENT_PORT_DOWN || e->type == EVENT_LINK_DOWN)
		judge_cable(set, f);
	if (e->type == EVENT_LINK_FLAPPING || fault_is_fall(f))
		join_flapping(set, e);
}
