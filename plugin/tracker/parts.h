/* SPDX-License-Identifier: BSD-2-Clause */
/* The parts of a tracker. Only setup.c, tracker.c and timers.c see them all. */
#ifndef IBHERALD_PLUGIN_TRACKER_PARTS_H
#define IBHERALD_PLUGIN_TRACKER_PARTS_H

#include "plugin/tracker/check/inspector.h"
#include "plugin/tracker/explore.h"
#include "plugin/tracker/forget.h"
#include "plugin/tracker/notices.h"
#include "plugin/tracker/physical/virtual_ports.h"
#include "plugin/tracker/saved.h"
#include "plugin/tracker/watch/changes.h"
#include "plugin/tracker/watch/crashes.h"
#include "plugin/tracker/watch/membership.h"
#include "plugin/tracker/watch/patrol.h"
#include "plugin/tracker/watch/refusals.h"

/* A longer gap in our own time, or in the prober's replies, is a stall. */
#define STALL_TIME (3 * TICK)

/* Each part uses only those that stand before it. */
struct tracker {
	struct tracker_output out;
	struct moment now;
	struct graph graph;
	struct sweeps sweeps;
	struct role_machine role;
	struct reach_map reach;
	struct keyring keyring;
	struct scheduler scheduler;
	struct rate_watch rates;
	struct refusal_watch refusals;
	struct trap_watch traps;
	struct host_watch hosts;
	struct error_watch errors;
	struct load_watch loads;
	struct counter_watch counters;
	struct physical_reader physical;
	struct module_records records;
	struct virtual_port_reader virtual_ports;
	struct membership_watch membership;
	struct outage_watch outages;
	struct link_watch links;
	struct answer_watch answers;
	struct route_watch routes;
	struct crash_watch crashes;
	struct master_watch master;
	struct manager_watch managers;
	struct change_watch changes;
	struct patrol patrol;
	struct reconciler reconciler;
	struct explorer explorer;
	struct publisher publisher;
	struct link_announcer link_announcer;
	struct announcer announcer;
	struct forgetter forgetter;
	struct notice_limiter notices;
	struct mirror mirror;
	struct forwarding_reader forwarding;
	struct partition_reader partitions;
	struct break_search breaks;
	struct credit_search credits;
	struct tree_search trees;
	struct findings findings;
	struct inspector inspector;

	bool sm_stands_by;
	int64_t tick_at;
	int64_t took_over_at; /* from an earlier tracker, or 0 */
};

/* OpenSM does not report the end of a sweep if it hands over to another master, or freezes. */
static inline void drop_sweep(struct tracker *t)
{
	t->sweeps.under_way = false;
	t->sweeps.had_errors = false;
	t->sweeps.unfinished_from = t->sweeps.errors_from = 0;
}

static inline void read_every_switch(struct tracker *t, enum urgency urgency)
{
	foreach_node(sw, &t->graph.switches)
		schedule_switch(&t->scheduler, sw, urgency);
}

#endif
