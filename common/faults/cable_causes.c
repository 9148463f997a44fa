/* SPDX-License-Identifier: BSD-2-Clause */
#include <stdlib.h>

#include "common/faults/cable_causes.h"

/* A switch.down comes within this time after the first of the switch's cables went down. */
#define SWITCH_TIME (5 * SEC)

static void explain_by_switch(struct fault_set *set, struct fault *sw)
{
	sw->blame = BLAME_SWITCH;
	foreach_fault_at(f, set, sw->event.port.node_guid) {
		bool is_unreachable =
			f != sw && f->event.reason == REASON_UNREACHABLE && fault_is_open(f);

		if (is_unreachable || (fault_is_link_loss(f) && !f->cause &&
				       fault_began_within(f, SWITCH_TIME, sw->from)))
			fault_explain(f, sw);
	}
}

static const struct topic *switch_topic(const struct fault_set *set, uint64_t node_guid)
{
	return fault_set_find_topic(set, switch_down_topic(node_guid));
}

/*
 * Blames @f on this switch if the switch is down, or has just come back, when its links may bounce.
 * Returns whether @f is now blamed on a switch.
 */
static bool blame_switch(struct fault_set *set, struct fault *f, uint64_t node_guid)
{
	const struct topic *sw = switch_topic(set, node_guid);

	if (sw && sw->open)
		fault_explain(f, sw->open);
	else if (sw && f->event.type == EVENT_LINK_DOWN && !f->event.late_ms &&
		 llabs(f->from - sw->ended_at) <= SETTLING_TIME)
		f->blame = BLAME_SWITCH;
	return f->blame == BLAME_SWITCH;
}

static bool is_cut_off(const struct fault *view)
{
	return view &&
	       (view->event.reason == REASON_CUT_OFF || view->event.reason == REASON_ISOLATED);
}

/*
 * An engine that is cut off cannot tell failed cables from failed switches behind them, so the
 * links that went down at that time are blamed on nothing.
 */
static void clear_blame_near_cut_off(struct fault_set *set, const struct fault *view)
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

/* A flapping cable is reported as down too. The flapping explains that down. */
static void explain_by_flapping(struct fault_set *set, const struct event *e)
{
	const struct fault *flapping =
		fault_set_find(set, port_topic(EVENT_LINK_FLAPPING, &e->port));
	struct fault *down = flapping ? cables_find_down(set, e) : NULL;

	if (down && !down->cause)
		fault_explain(down, flapping);
}

static void assign_cable_blame(struct fault_set *set, struct fault *f)
{
	const struct event *e = &f->event;

	if (e->reason != REASON_NOT_RESPONDING && blame_switch(set, f, e->peer.node_guid))
		return;
	if (e->type == EVENT_LINK_DOWN && blame_switch(set, f, e->port.node_guid))
		return;
	if (fault_is_link_loss(f) &&
	    !is_cut_off(fault_set_find(set, engine_topic(SUBJECT_VIEW, e->sm))))
		f->blame = BLAME_CABLE;
}

void cables_judge(struct fault_set *set, struct fault *f)
{
	const struct event *e = &f->event;

	if (e->type == EVENT_SWITCH_DOWN)
		explain_by_switch(set, f);
	else if (e->type == EVENT_VIEW_LOST && is_cut_off(f))
		clear_blame_near_cut_off(set, f);
	else if (event_begins_defect(e))
		f->blame = BLAME_CABLE;
	else if (e->type == EVENT_PORT_DOWN || e->type == EVENT_LINK_DOWN)
		assign_cable_blame(set, f);
	if (e->type == EVENT_LINK_FLAPPING || fault_is_link_loss(f))
		explain_by_flapping(set, e);
}
