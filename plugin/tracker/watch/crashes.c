/* SPDX-License-Identifier: BSD-2-Clause */
#include "plugin/tracker/watch/crashes.h"

/* With this many probes, even a path that loses half its packets does not lose them all. */
#define MISSES_FOR_DOWN 20
#define MISSES_FOR_UNANSWERED 3
/*
 * "Many hosts" are MANY_ALWAYS or more, or at least MANY_MIN if they are over a quarter of the
 * hosts that have been answering.
 */
#define MANY_MIN ((size_t)3)
#define MANY_ALWAYS ((size_t)32)
/* These three count from the end of a host's timeout. */
#define SWEEP_WAIT_MAX (5 * SEC)
#define HOLD_AFTER (10 * SEC)
#define HOLD_UNTIL (15 * SEC)
/* A reading of a host's link confirms a crash for this long. */
#define CONFIRMATION_AGE SEC

struct path_check {
	struct scheduler *scheduler;
	int64_t since;
	bool all_read;
};

static void check_cable(void *arg, struct cable *c)
{
	struct path_check *check = arg;

	if (c->read_at >= check->since)
		return;
	check->all_read = false;
	schedule_cable(check->scheduler, c, READ_SOON);
}

/* Whether every cable on the way to @n has been read since @since. Reads those that have not. */
static bool check_path(struct crash_watch *w, const struct node *n, int64_t since)
{
	struct path_check check = { w->scheduler, since, true };
	struct node *hub = graph_uplink(w->graph, n);

	if (!hub || !hub_is_routable(hub))
		return false;
	/* OpenSM's routes follow shortest paths, and any of them may be this host's. */
	reach_walk_paths(w->reach, hub, check_cable, &check);
	return check.all_read;
}

/* A port that has taken another LID cannot hear the probes that go to its old one. */
static bool check_lid(struct crash_watch *w, struct node *n)
{
	int64_t since = n->host.unexplained_from;

	if (n->answered_at > since && !is_being_read(n))
		return true;
	/* Some adapters need their kernel to answer even a Get of PortInfo. */
	if (n->failing_from > since && n->failures >= QUESTION_TRIES)
		return true;
	schedule_question(w->scheduler, n, ASK_PORT, READ_SOON);
	return false;
}

/*
 * This takes three reviews. The first has the link read and the second finds it
 * up. By the third, one more probe has gone unanswered.
 */
static bool confirm_link(struct crash_watch *w, struct node *n)
{
	int64_t age_max = MAX(CONFIRMATION_AGE, 5 * hosts_repeat_interval(w->hosts));
	struct host_state *host = &n->host;
	struct cable *c = own_cable(n);

	if (!host->confirming_from || w->now->mono - host->confirming_from > age_max) {
		host->confirming_from = w->now->mono;
		host->link_confirmed = false;
		schedule_cable(w->scheduler, c, READ_SOON);
		return false;
	}
	bool was_confirmed = host->link_confirmed;

	host->link_confirmed = c->state == LINK_UP && c->read_at >= host->confirming_from;
	return was_confirmed && host->link_confirmed;
}

static bool has_answered(const struct node *n)
{
	return n->host.answered && n->host.state != STATE_DOWN && n->told.shown == STATE_UP &&
	       has_kernel(n);
}

static bool is_unanswered(const struct node *n)
{
	return n->host.awaited && n->host.misses >= MISSES_FOR_UNANSWERED;
}

/* Hosts that boot together all miss probes, so only those that answered on this link count. */
static bool has_stopped_answering(const struct node *n)
{
	return n->host.answered && is_unanswered(n);
}

static int64_t unexplained_for(const struct crash_watch *w, const struct node *n)
{
	return w->now->mono - n->host.unexplained_from;
}

static int64_t past_timeout(const struct crash_watch *w, const struct node *n)
{
	return w->now->mono - n->host.unanswered_from - w->hosts->timeout;
}

static bool many_stopped_answering(const struct crash_watch *w)
{
	size_t unanswered = hosts_count(w->hosts, has_stopped_answering, MANY_ALWAYS);

	if (unanswered < MANY_MIN)
		return false;
	return unanswered >= MANY_ALWAYS ||
	       hosts_count(w->hosts, has_answered, 4 * unanswered) < 4 * unanswered;
}

/* The fault is not ours if other hosts have kept answering, or if there are too few to say. */
static bool fault_is_not_ours(const struct crash_watch *w)
{
	const struct host_watch *hosts = w->hosts;
	bool answer_now = w->now->mono - hosts->answers_until <= 2 * hosts_interval(hosts) + SEC;
	bool answered_long = hosts->answers_until - hosts->answers_from >= hosts->timeout;

	return (answer_now && answered_long) ||
	       hosts_count(hosts, has_answered, MANY_MIN) < MANY_MIN;
}

static enum sm_use use_by_another_master(const struct crash_watch *w, const struct cable *c)
{
	if (c->fell_at && w->role->master_answered_at - c->fell_at < REPAIR_TIME)
		return SM_USES_IN_VAIN;
	return c->state == LINK_UP ? SM_USES : SM_AVOIDS;
}

static enum sm_use use_by_sm(void *watch, const struct cable *c)
{
	const struct crash_watch *w = watch;
	bool was_routed = w->sweeps->routed && c->active_in == w->sweeps->routed;

	if (role_reads_alone(w->role))
		return use_by_another_master(w, c);
	if (c->end[0].node->missing_since || c->end[1].node->missing_since)
		return SM_AVOIDS;
	if (c->reset_by_sm || (was_routed && c->state != LINK_UP))
		return SM_USES_IN_VAIN;
	return c->state == LINK_UP ? SM_USES : SM_AVOIDS;
}

/* Whether an answer is overdue. A host is also awaited when its probe has only just gone out. */
static bool is_late(const struct crash_watch *w, const struct node *n)
{
	return w->now->mono - n->host.unanswered_from >= hosts_repeat_interval(w->hosts);
}

static bool route_crosses_failure(const struct crash_watch *w, const struct node *n)
{
	const struct node *hub = graph_uplink(w->graph, n);

	return hub && hub->hub->sm_route_broken;
}

/*
 * A sweep may be changing the routes, and one that had errors may have left them wrong. Discovery
 * changes no routes, and may itself be waiting for the crashed host, so it delays nothing.
 */
static bool sweeps_allow_host_down(const struct crash_watch *w, const struct node *n)
{
	const struct sweeps *sweeps = w->sweeps;
	bool is_routing = sweeps->under_way && sweeps->discovered > sweeps->routed;

	/* Two hosts back to back have no routes. */
	if (!w->graph->switches.count)
		return true;
	return !sweeps->had_errors && (!is_routing || past_timeout(w, n) >= SWEEP_WAIT_MAX);
}

static void judge(struct crash_watch *w, struct node *n, bool many, bool not_ours)
{
	struct host_state *host = &n->host;
	int64_t timeout = w->hosts->timeout;

	if ((many && is_unanswered(n)) || past_timeout(w, n) >= HOLD_AFTER)
		hosts_hold(w->hosts, n,
			   host->route_is_broken ? REASON_NO_ROUTE : REASON_HOSTS_SILENT);
	bool found_broken =
		host->route_is_broken && host->route_checked_at > host->unexplained_from;

	if (found_broken || (is_late(w, n) && route_crosses_failure(w, n))) {
		host->unexplained_from = w->now->mono;
		host->misses = 0;
	}
	bool hold_has_ended = not_ours && past_timeout(w, n) >= HOLD_UNTIL;
	bool may_be_judged = host->held_for ? hold_has_ended : !many;

	if (!may_be_judged || unexplained_for(w, n) < timeout / 2)
		return;
	/* These checks begin after half the timeout, so that they add nothing to the wait. */
	bool path_checked = check_path(w, n, host->unexplained_from);
	bool lid_checked = check_lid(w, n);
	bool route_checked = routes_check(w->routes, n);
	bool overdue = unexplained_for(w, n) >= timeout && host->misses >= MISSES_FOR_DOWN &&
		       hosts_waited_long_enough(w->hosts, n);

	if (!path_checked || !lid_checked || !route_checked || !overdue)
		return;
	if (!host->held_for && !sweeps_allow_host_down(w, n))
		return;
	if (!confirm_link(w, n))
		return;
	hosts_stop_awaiting(w->hosts, n);
	hosts_hold(w->hosts, n, REASON_NONE);
	host->state = STATE_DOWN;
	graph_mark_node(w->graph, n);
}

/*
 * Reads the paths to the hosts that do not answer. Without sweeps no trap says that their switch
 * has died, and the patrol may not reach it for seconds.
 */
static void check_unanswered_paths(struct crash_watch *w)
{
	const struct node *n, *checked = NULL;

	TAILQ_FOREACH(n, &w->hosts->awaited, host.awaited_link) {
		if (!is_unanswered(n) || n->host.held_for || graph_uplink(w->graph, n) == checked)
			continue;
		checked = graph_uplink(w->graph, n);
		check_path(w, n, n->host.unanswered_from + w->hosts->timeout / 4);
	}
}

void crashes_review(struct crash_watch *w)
{
	struct host_watch *hosts = w->hosts;
	bool any_late = false, any_half_way = false, any_timed_out = false;
	struct node *n, *next;

	if (!hosts_are_probed(hosts) ||
	    w->now->mono - w->reviewed_at < hosts_repeat_interval(hosts))
		return;
	w->reviewed_at = w->now->mono;
	TAILQ_FOREACH(n, &hosts->awaited, host.awaited_link) {
		if (is_late(w, n))
			any_late = true;
		if (is_unanswered(n) && unexplained_for(w, n) >= hosts->timeout / 2)
			any_half_way = true;
		if (unexplained_for(w, n) >= hosts->timeout)
			any_timed_out = true;
	}
	/* These take a pass over all switches or ports, so they are done only when it matters. */
	if (any_late)
		reach_mark_sm_routes(w->reach, use_by_sm, w);
	bool many = any_half_way && many_stopped_answering(w);
	bool not_ours = hosts_held(hosts) && fault_is_not_ours(w);

	if (many && role_reads_alone(w->role))
		check_unanswered_paths(w);
	/* Many hosts are shown as unknown only when the first would have been called down. */
	if (many && !any_timed_out)
		return;
	for (n = TAILQ_FIRST(&hosts->awaited); n; n = next) {
		next = TAILQ_NEXT(n, host.awaited_link);
		if (hosts_can_ask(hosts, n))
			judge(w, n, many, not_ours);
	}
}
