/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Compares what is known with what has been told, and tells the difference. No
 * other part makes an event, which is why a change is told once, however many
 * observations saw it.
 */
#ifndef IBHERALD_PLUGIN_TRACKER_ANNOUNCE_H
#define IBHERALD_PLUGIN_TRACKER_ANNOUNCE_H

#include "plugin/tracker/announce_links.h"
#include "plugin/tracker/publish.h"
#include "plugin/tracker/watch/links.h"

struct announcer {
	const struct moment *now;
	struct graph *graph;
	struct role_machine *role;
	const struct scheduler *scheduler;
	struct host_watch *hosts;
	struct link_watch *links;
	struct publisher *publisher;
	struct link_announcer *cables;

	enum role told_role;
	enum scope shown_scope;
	bool told_view_lost, told_master_missing;
	uint64_t known_master; /* the last that answered in this run, or 0 */
	int64_t lost_at, master_missed_at; /* as in struct view */
	bool has_told_view, has_told_master; /* in an event of this run */
	bool loss_is_inherited; /* an earlier run told that the view is lost */
	bool has_baseline; /* there is a starting state, so each difference from it is an event */
	size_t unknown_ports; /* the ports shown as unknown, apart from the SM's own */
};

void announce(struct announcer *a);
/* Tells a notice as an event. This is the tell() callback of struct notice_limiter. */
void announce_notice(void *announcer, const struct notice *notice, uint32_t suppressed);
/* Why the view is lost, or REASON_NONE. */
enum reason announce_view_reason(const struct announcer *a);
/* Records that an earlier run told the end port @n as @state. It shows as unknown until judged. */
void announce_assume(struct announcer *a, struct node *n, enum state state, bool forgotten);
/* Marks every node, so that announce() compares it with what was told. */
void announce_review(struct announcer *a);
/* Tells a switch that a cut-off engine cannot reach as down, with its ports, to retire it. */
void announce_give_up(struct announcer *a, struct node *sw);
/* Tells that a node which is down is forgotten, and withdraws its entries. */
void announce_forget(struct announcer *a, struct node *n, enum reason reason);

#endif
