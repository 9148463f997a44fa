/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Runs the inspections in turn, while the fabric is in view. The first findings of a run wait
 * until every kernel, counter and manager has been asked, so that they are told together.
 */
#ifndef IBHERALD_PLUGIN_TRACKER_CHECK_INSPECTOR_H
#define IBHERALD_PLUGIN_TRACKER_CHECK_INSPECTOR_H

#include "plugin/tracker/announce.h"
#include "plugin/tracker/check/inspections.h"
#include "plugin/tracker/watch/counters.h"

struct inspector {
	struct inspected in;
	const struct announcer *announcer;
	const struct counter_watch *counters;
	struct manager_watch *managers;

	struct route_findings route_findings;
	uint32_t told_breaks; /* the version of the breaks whose findings have been told */
	struct congestion_findings congestion;
	int64_t in_view_from; /* 0 until the fabric has been seen */
	int64_t due_at;
	size_t next; /* the inspection whose turn it is */
	uint64_t shape; /* a digest of the nodes, names, cables and rates, as they were last
			   compared */
	bool shape_has_changed;
	bool is_done_once;
};

/* Takes over @plan, which may be NULL. */
void inspector_set_plan(struct inspector *x, struct plan *plan);
void inspector_tick(struct inspector *x);

#endif
