/* SPDX-License-Identifier: BSD-2-Clause */
#include <string.h>

#include "plugin/tracker/watch/outages.h"

#define UNRELIABLE_TIME (12 * HOUR)
/* Falls are judged once nothing has changed for this long. */
#define STABLE_TIME (3 * SEC)
/* A link trains sooner than this, and a server takes longer to boot. */
#define REBOOT_TIME MINUTE
/* The ports of a host that goes down all fall within this time. */
#define TOGETHER_TIME (10 * SEC)
#define MISSES_FOR_UNANSWERED 3

enum fall_cause { BLAME_UNDECIDED, BLAME_CABLE, BLAME_OTHER };

static bool expects_kernel(const struct outage_watch *w, const struct node *n)
{
	return w->hosts->interval && n->host.has_ever_answered && n != w->graph->root;
}

/* Whether the kernel behind @n did not answer while its link was up. */
static bool kernel_is_unanswered(const struct outage_watch *w, const struct node *n)
{
	if (n->host.state == STATE_DOWN)
		return true;
	return expects_kernel(w, n) && !n->host.answered && n->host.misses >= MISSES_FOR_UNANSWERED;
}

static bool switch_explains(const struct outage_watch *w, const struct cable *c,
			    const struct node *n)
{
	int64_t fell_at = w->now->wall - (w->now->mono - c->falls_from);

	if (!is_switch(n))
		return false;
	return n->told.state != STATE_UP || n->told.since >= fell_at ||
	       n->hub->beyond_cut_at >= c->falls_from;
}

void outages_note_fall(struct outage_watch *w, struct cable *c)
{
	/* With nothing in view, the cable may have fallen at any earlier time. */
	if (role_traits(w->role)->scope == SEES_NOTHING)
		return;
	if (!c->unjudged_falls) {
		c->falls_from = w->now->mono;
		c->falls_are_excused = false;
	}
	c->unjudged_falls = MIN(c->unjudged_falls + 1, UINT8_MAX);
	for (int i = 0; i < 2; i++) {
		const struct node *n = c->end[i].node;

		if (is_switch(n) ? n->told.state != STATE_UP || n->hub->returned_at > c->up_at :
				   kernel_is_unanswered(w, n))
			c->falls_are_excused = true;
	}
	graph_start_timer(w->graph, c->end[1].node);
}

/* A host that kept another link did not reboot, and one that lost them all together did. */
static enum fall_cause blame_by_other_ports(const struct outage_watch *w,
					    const struct cable *fallen)
{
	struct node *siblings[HOST_PORTS_MAX];
	enum fall_cause blame = BLAME_UNDECIDED;

	for (size_t i = graph_siblings(w->graph, fallen->end[0].node, siblings); i--;) {
		const struct node *n = siblings[i];
		const struct cable *c = own_cable(n);

		if (!c)
			continue;
		if (c->fell_at && c->fell_at >= fallen->falls_from - TOGETHER_TIME)
			blame = BLAME_OTHER;
		else if (c->state == LINK_UP && n->host.state != STATE_DOWN)
			return BLAME_CABLE;
	}
	return blame;
}

static enum fall_cause judge_hosts_cable(struct outage_watch *w, const struct cable *c)
{
	const struct node *n = c->end[0].node;
	bool is_back = c->state == LINK_UP;
	bool is_long = (is_back ? c->up_at : w->now->mono) - c->fell_at >= REBOOT_TIME;
	bool awaits_kernel = expects_kernel(w, n) && !n->host.answered;

	if (kernel_is_unanswered(w, n))
		return BLAME_OTHER;
	if (!is_long && (!is_back || awaits_kernel))
		return BLAME_UNDECIDED;
	enum fall_cause blame = n == w->graph->root ? BLAME_CABLE : blame_by_other_ports(w, c);

	if (blame != BLAME_UNDECIDED)
		return blame;
	return is_long ? BLAME_OTHER : BLAME_CABLE;
}

static enum fall_cause judge(struct outage_watch *w, const struct cable *c)
{
	if (c->flapping || w->now->mono - MAX(c->fell_at, c->up_at) < STABLE_TIME ||
	    !role_sees_fabric(w->role))
		return BLAME_UNDECIDED;
	if (c->falls_are_excused || switch_explains(w, c, c->end[0].node) ||
	    switch_explains(w, c, c->end[1].node))
		return BLAME_OTHER;
	return joins_switches(c) ? BLAME_CABLE : judge_hosts_cable(w, c);
}

static void count_failure(struct outage_watch *w, struct cable *c)
{
	struct failures *f = &c->failures;
	uint32_t recent = 0;

	memmove(f->at + 1, f->at, sizeof(f->at) - sizeof(f->at[0]));
	f->at[0] = (uint32_t)(w->now->wall / SEC);
	while (recent < ARRAY_LEN(f->at) && w->now->wall - f->at[recent] * SEC <= UNRELIABLE_TIME)
		recent++;
	f->count = c->is_unreliable ? f->count + 1 : recent;
	c->is_unreliable = f->count >= UNRELIABLE_FAILURES;
	graph_mark_cable(w->graph, c);
	w->graph->unsaved = true;
}

static void judge_falls(struct outage_watch *w, struct cable *c)
{
	/* A spell of flapping is one failure. */
	if (c->flapping)
		c->unjudged_falls = 1;
	enum fall_cause blame = judge(w, c);

	for (; blame != BLAME_UNDECIDED && c->unjudged_falls; c->unjudged_falls--) {
		if (blame == BLAME_CABLE)
			count_failure(w, c);
	}
}

static bool has_stayed_up(const struct outage_watch *w, const struct cable *c)
{
	int64_t up_since = joins_switches(c) ? c->told.since : c->end[0].node->told.since;

	return c->state == LINK_UP && !c->unjudged_falls && role_sees_fabric(w->role) &&
	       w->now->wall - MAX(c->failures.at[0] * SEC, up_since) >= UNRELIABLE_TIME;
}

bool outages_tick(struct outage_watch *w, struct node *n)
{
	bool any = false;

	foreach_cable(c, n) {
		if (c->unjudged_falls)
			judge_falls(w, c);
		if (c->is_unreliable && has_stayed_up(w, c)) {
			c->is_unreliable = false;
			graph_mark_cable(w->graph, c);
		}
		any = any || c->unjudged_falls || c->is_unreliable;
	}
	return any;
}
