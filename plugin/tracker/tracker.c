/* SPDX-License-Identifier: BSD-2-Clause */
/* The tracker's entry points and its timers. */
#include <stdlib.h>

#include "plugin/tracker/model.h"

#define FORGET_TIME (7 * 86400 * SEC)
#define TIDY_INTERVAL (60 * SEC)
#define FLIGHT_TIME_MAX (10 * SEC)
/* A longer gap in our own time, or in the prober's replies, is a stall. */
#define STALL_TIME (3 * POLL_INTERVAL)
#define SURVEY_INTERVAL (10 * SEC)

struct tracker *tracker_new(uint64_t sm_guid, const struct tracker_output *out, struct moment now)
{
	struct tracker *t = calloc(1, sizeof(*t));

	if (!t)
		return NULL;
	t->out = *out;
	t->now = t->heard_at = now.mono;
	t->wall = now.wall;
	t->tidy_at = t->now + TIDY_INTERVAL;
	TAILQ_INIT(&t->dirty_switches);
	TAILQ_INIT(&t->dirty_ports);
	TAILQ_INIT(&t->dirty_cables);
	TAILQ_INIT(&t->timed);
	TAILQ_INIT(&t->hosts.waiting);
	TAILQ_INIT(&t->issuer_list);
	for (int i = 0; i < URGENCIES; i++)
		TAILQ_INIT(&t->queues[i]);
	t->by_lid = calloc(LID_MAX + 1, sizeof(void *));
	/* Port 0 of an adapter is the one that is asked. */
	t->root = t->by_lid ? node_ensure(t, sm_guid, NODE_ADAPTER, 0) : NULL;
	if (!t->root) {
		tracker_free(t);
		return NULL;
	}
	return t;
}

void tracker_free(struct tracker *t)
{
	if (!t)
		return;
	notices_free(t);
	graph_free(t);
	free(t->by_lid);
	free(t);
}

void tracker_set_time(struct tracker *t, struct moment now)
{
	if (now.mono - t->now > STALL_TIME)
		hosts_distrust(t);
	t->now = now.mono;
	t->wall = now.wall;
}

void tracker_set_prober(struct tracker *t, bool running)
{
	t->prober = running;
	probes_abandon(t, NEVER);
	hosts_distrust(t);
	for (size_t i = 0; i < HOST_WINDOW; i++)
		t->hosts.window[i].sent = 0;
	t->tick_at = t->now;
}

void tracker_standby(struct tracker *t, uint64_t master)
{
	if (t->role == ROLE_STANDBY && t->master == master)
		return;
	bool entering = t->role != ROLE_STANDBY;

	t->role = ROLE_STANDBY;
	t->master = master;
	t->sweeping = t->sweep_errors = t->promoted = false;
	t->survey_at = 0;
	for (size_t i = 0; i < t->ports.count; i++) {
		struct node *n = t->ports.all[i];

		/* Links will come and go unseen from now on. */
		if (entering) {
			host_reset(t, n);
			n->fell = false;
		}
		node_touch(t, n);
	}
}

void tracker_notice(struct tracker *t, const struct notice *notice)
{
	bool own = notice->issuer_guid == t->root->port.guid;
	struct node *n = node_find(t, notice->issuer_guid);

	if (notice->generic && notice->number == TRAP_LINK_CHANGED && n && is_switch(n)) {
		switch_trapped(t, n);
	} else if (notice->generic && own &&
		   (notice->number == TRAP_PORT_NEW || notice->number == TRAP_PORT_GONE)) {
		n = node_find(t, notice_port_guid(notice));
		if (!n || is_switch(n))
			return;
		if (notice->number == TRAP_PORT_NEW) {
			n->evidence |= n->told == STATE_UP ? 0 : BY_TRAP_64;
		} else if (n->told == STATE_UP && !t->cut) {
			n->evidence |= BY_TRAP_65;
			if (n->slots[0].cable)
				read_cable(t, n->slots[0].cable, READ_SOON);
		}
	} else {
		notice_tell(t, notice);
	}
}

void tracker_reply(struct tracker *t, const struct probe_reply *reply)
{
	if (t->now - t->heard_at > STALL_TIME)
		hosts_distrust(t);
	t->heard_at = t->now;
	if (reply->kind == PROBE_HOST)
		hosts_land(t, reply);
	else
		probes_land(t, reply);
}

void tracker_overflow(struct tracker *t)
{
	for (size_t i = 0; i < t->switches.count; i++)
		read_switch(t, t->switches.all[i], READ_POLL);
}

/* A standby has no traps and no sweeps, so it keeps an eye on the master. */
static void watch_master(struct tracker *t)
{
	struct node *n = node_find(t, t->master);
	struct cable *own = n && !n->hub ? n->slots[0].cable : NULL;

	if (!own || t->cut)
		return;
	if (t->now / POLL_INTERVAL % 5 == 0 || own->state != LINK_UP)
		read_cable(t, own, READ_POLL);
	if (t->now >= t->survey_at || !n->routed)
		ask_port(t, n, PROBE_NODE_INFO);
	if (t->now < t->survey_at)
		return;
	t->survey_at = t->now + (n->shown == STATE_UP ? SURVEY_INTERVAL : SURVEY_INTERVAL / 20);
	path_is_fresh(t, n, t->now);
	for (size_t i = 0; i < t->switches.count; i++) {
		foreach_cable(c, t->switches.all[i]) {
			if (is_trunk(c) && c->state != LINK_UP)
				read_cable(t, c, READ_POLL);
		}
	}
}

static bool is_forgettable(const struct tracker *t, const struct node *n)
{
	if (n == t->root || !n->absent_from)
		return false;
	return !n->told || (n->told == STATE_DOWN && t->wall - n->since >= FORGET_TIME);
}

static void tidy(struct tracker *t, struct node_list *list)
{
	for (size_t i = list->count; i--;) {
		struct node *n = list->all[i];

		if (!is_forgettable(t, n))
			continue;
		if (n->told && !is_switch(n))
			t->out.forget(t->out.arg, n->port.guid);
		node_remove(t, n);
	}
}

static void tick(struct tracker *t)
{
	t->tick_at = t->now + POLL_INTERVAL;
	/* Nothing else tells that the SM's own link is down. */
	if (!t->root->flights)
		read_port(t, t->root, 0, READ_URGENT);
	if (t->role == ROLE_STANDBY)
		watch_master(t);
	for (struct node *n = TAILQ_FIRST(&t->timed), *next; n; n = next) {
		bool cables = cables_tick(t, n), absence = absence_tick(t, n);

		next = TAILQ_NEXT(n, timed_link);
		if (cables || absence)
			continue;
		TAILQ_REMOVE(&t->timed, n, timed_link);
		n->timed = false;
	}
	notices_tick(t);
	probes_abandon(t, t->now - FLIGHT_TIME_MAX);
	/* A cable that waits to be told still points at its nodes. */
	if (t->now >= t->tidy_at && current_role(t) == ROLE_MASTER && t->told_role == ROLE_MASTER &&
	    TAILQ_EMPTY(&t->dirty_cables)) {
		t->tidy_at = t->now + TIDY_INTERVAL;
		tidy(t, &t->ports);
		tidy(t, &t->switches);
	}
}

/* The starting state is taken only once every doubt about that sweep is settled. */
static void promote(struct tracker *t)
{
	struct cable *own = is_switch(t->root) ? NULL : t->root->slots[0].cable;

	if (!t->promoted || probes_confirming(t))
		return;
	/* With no prober left to settle it, the sweep has the last word. */
	if (own && !t->prober && own->routed_in == t->routed_sweep)
		cable_raise(t, own, BY_SWEEP);
	if (own && own->state != LINK_UP)
		return;
	t->promoted = false;
	t->role = ROLE_MASTER;
}

int64_t tracker_run(struct tracker *t)
{
	promote(t);
	graph_reroute(t);
	if (t->now >= t->tick_at) {
		tick(t);
		graph_reroute(t);
	}
	int64_t wake = hosts_send(t);

	wake = MIN(wake, t->tick_at);
	int64_t retry = probes_send(t);

	announce(t);
	if (t->confirm_until > t->now)
		wake = MIN(wake, t->confirm_until);
	return MIN(wake, retry);
}

void tracker_stop(struct tracker *t)
{
	t->role = ROLE_STOPPED;
	announce(t);
}
