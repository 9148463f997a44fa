/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Judges a host that has stopped answering. It is down only when nothing else
 * explains its silence: not the routes, a sweep, its link, its LID, nor a
 * fault of ours that has silenced many at once.
 */
#include "plugin/tracker/model.h"

/* Enough that even a path that loses half its packets does not miss them all. */
#define MISSES_MIN 20
#define MISSES_SUSPECT 3
/* Many is this few and over a quarter of those that answer, or this many. */
#define MANY_MIN ((size_t)3)
#define MANY_ALWAYS ((size_t)32)
#define HOLD_TIME (15 * SEC)
/* Past its timeout, a host that cannot be judged is held after this. */
#define UNJUDGED_TIME (10 * SEC)
#define SWEEP_PATIENCE (5 * SEC)
#define CONFIRMATION_AGE SEC
/* A standby is not told when the master has repaired the routes. */
#define REPAIR_TIME (15 * SEC)

bool path_is_fresh(struct tracker *t, struct node *n, int64_t since)
{
	struct node *start = node_uplink(t, n);
	size_t found = 0;
	bool fresh = true;

	if (!start || !hub_routable(start))
		return false;
	/* Routes follow shortest paths, and any of them may be this host's. */
	start->hub->walk = ++t->walks;
	t->search[found++] = start;
	for (size_t i = 0; i < found; i++) {
		struct node *sw = t->search[i];

		foreach_cable(c, sw) {
			struct node *far = far_end(c, sw)->node;

			if (!far->hub || c->state != LINK_UP || !hub_seen(far) ||
			    far->hub->depth + 1 != sw->hub->depth)
				continue;
			if (c->read_at < since) {
				fresh = false;
				read_cable(t, c, READ_SOON);
			}
			if (far->hub->walk != t->walks) {
				far->hub->walk = t->walks;
				t->search[found++] = far;
			}
		}
	}
	return fresh;
}

/* A port that has taken another LID cannot hear probes sent to its old one. */
static bool lid_is_checked(struct tracker *t, struct node *n)
{
	int64_t since = n->host.silent_from;

	if (n->answered_at > since && !n->queued && !n->flights)
		return true;
	/* Some adapters need their kernel to answer even this. */
	if (n->failing_from > since && n->failures >= ASK_TRIES)
		return true;
	ask_port(t, n, PROBE_PORT_INFO);
	return false;
}

/* The link is read, and then one more probe must go unanswered. */
static bool link_is_confirmed(struct tracker *t, struct node *n)
{
	struct liveness *l = &n->host;
	struct cable *c = n->slots[0].cable;

	if (!l->confirm_from ||
	    t->now - l->confirm_from > MAX(CONFIRMATION_AGE, 5 * hosts_spacing(t))) {
		l->confirm_from = t->now;
		l->confirmed = false;
		read_cable(t, c, READ_SOON);
		return false;
	}
	bool was = l->confirmed;

	l->confirmed = c->state == LINK_UP && c->read_at >= l->confirm_from;
	return was && l->confirmed;
}

static bool has_answered(const struct node *n)
{
	return n->host.answered && n->host.state != STATE_DOWN && n->shown == STATE_UP;
}

static bool is_suspect(const struct node *n)
{
	return n->host.waiting && n->host.misses >= MISSES_SUSPECT;
}

static bool many_are_silent(const struct tracker *t)
{
	size_t silent = hosts_count(t, is_suspect, MANY_ALWAYS);

	return silent >= MANY_ALWAYS ||
	       (silent >= MANY_MIN && hosts_count(t, has_answered, 4 * silent) < 4 * silent);
}

/* Whether the fault can no longer be ours. */
static bool others_answer(const struct tracker *t)
{
	const struct host_probing *h = &t->hosts;

	if (t->now - h->others_at <= 2 * hosts_interval(t) + SEC &&
	    h->others_at - h->others_from >= h->timeout)
		return true;
	return hosts_count(t, has_answered, MANY_MIN) < MANY_MIN;
}

static bool routes_are_broken(const struct tracker *t)
{
	if (t->role == ROLE_STANDBY)
		return t->cable_fell_at && t->now - t->cable_fell_at < REPAIR_TIME;
	return t->routes_broken;
}

static bool is_overdue(const struct tracker *t, const struct node *n)
{
	return t->now - n->host.silent_from >= t->hosts.timeout && n->host.misses >= MISSES_MIN;
}

static bool may_judge(const struct tracker *t, const struct node *n, bool others)
{
	int64_t quiet = t->now - n->host.quiet_from;

	if (n->host.held)
		return others && quiet >= t->hosts.timeout + HOLD_TIME;
	return !t->sweep_errors && (!t->sweeping || quiet >= t->hosts.timeout + SWEEP_PATIENCE);
}

static void judge(struct tracker *t, struct node *n, bool many, bool others)
{
	struct liveness *l = &n->host;

	if ((many && is_suspect(n)) || t->now - l->quiet_from >= t->hosts.timeout + UNJUDGED_TIME)
		host_hold(t, n, true);
	if (routes_are_broken(t)) {
		l->silent_from = t->now;
		l->misses = 0;
	}
	if (t->now - l->silent_from < t->hosts.timeout / 2 ||
	    (l->held && !may_judge(t, n, others)) || (many && !l->held))
		return;
	/* These two start early, so that they add nothing to the time. */
	bool path = path_is_fresh(t, n, l->silent_from);
	bool lid = lid_is_checked(t, n);

	if (!path || !lid || !is_overdue(t, n) || !may_judge(t, n, others) ||
	    !link_is_confirmed(t, n))
		return;
	host_stop_waiting(t, n);
	host_hold(t, n, false);
	l->state = STATE_DOWN;
	node_touch(t, n);
}

void silence_review(struct tracker *t)
{
	bool due = false;
	struct node *n, *next;

	TAILQ_FOREACH(n, &t->hosts.waiting, host.link)
		due |= t->now - n->host.silent_from >= t->hosts.timeout / 2 && is_suspect(n);
	bool many = due && many_are_silent(t);
	bool others = t->hosts.held && others_answer(t);
	bool ripe = false;

	/* The hold begins when the first of them would have been called down. */
	TAILQ_FOREACH(n, &t->hosts.waiting, host.link)
		ripe |= many && t->now - n->host.silent_from >= t->hosts.timeout;
	if (many && !ripe)
		return;
	for (n = TAILQ_FIRST(&t->hosts.waiting); n; n = next) {
		next = TAILQ_NEXT(n, host.link);
		if (host_askable(t, n))
			judge(t, n, many, others);
	}
}
