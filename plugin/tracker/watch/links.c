/* SPDX-License-Identifier: BSD-2-Clause */
#include <string.h>

#include "plugin/tracker/planes.h"
#include "plugin/tracker/watch/links.h"

/* A real link takes from 5 to 30 s to train. */
#define TRAINING_TIME_MIN (3 * SEC)
/* FLAP_FALLS within this time, apart from training, is flapping. A reboot makes at most four. */
#define FLAP_WINDOW_SECONDS 30
#define SETTLE_TIME (10 * SEC)
/*
 * Bounces of a port in Init leave no trace. So a flapping cable must last a
 * while after OpenSM has activated it, which may take until its next sweep.
 */
#define SETTLE_ACTIVE_TIME (2 * SEC)
#define SETTLE_INIT_TIME (25 * SEC)

/* OpenSM has two of its usual sweeps to activate a link that it has reset. */
#define RESET_TIME (25 * SEC)

/* Events wait at most this long for urgent reads. */
#define DOUBT_TIME SEC
/* With more switches in doubt than this, a whole part of the fabric may have gone. */
#define SUSPECTS_MAX 8

static bool is_own_cable(const struct link_watch *w, const struct cable *c)
{
	return own_cable(w->graph->root) == c;
}

/* Has announce.c look at @c and the end ports on it, and keeps the @evidence for it. */
static void note_change(struct link_watch *w, struct cable *c, unsigned int evidence)
{
	bool after_trap = traps_are_recent(w->traps, c->end[0].node) ||
			  traps_are_recent(w->traps, c->end[1].node);

	if (evidence == BY_PORT_INFO && after_trap)
		evidence |= BY_TRAP_128;
	for (int i = 0; i < 2; i++) {
		struct node *n = c->end[i].node;

		if (is_switch(n))
			continue;
		/* A bounce is told with the evidence of the reading that saw it fall. */
		if (!n->fell)
			n->evidence = (n->evidence & BY_TRAP_64) | evidence;
		graph_mark_node(w->graph, n);
	}
	if (!c->fell)
		c->evidence = evidence;
	graph_mark_cable(w->graph, c);
	if (joins_switches(c) || is_own_cable(w, c)) {
		w->graph->routes_outdated = true;
		w->reach_evidence = evidence;
	}
	w->graph->unsaved = true;
}

/* The link has come or gone, so each switch on it has sent a trap. */
static void note_traps(struct link_watch *w, const struct cable *c)
{
	for (int i = 0; i < 2; i++) {
		if (is_switch(c->end[i].node))
			traps_note_change(w->traps, c->end[i].node, c->end[i].num);
	}
}

static void start_flapping(struct link_watch *w, struct cable *c)
{
	if (c->flapping)
		return;
	c->flapping = true;
	note_change(w, c, c->evidence);
	graph_start_timer(w->graph, c->end[1].node);
}

static void count_fall(struct link_watch *w, struct cable *c)
{
	/* One is added, as 0 stands for no fall. */
	uint32_t now = (uint32_t)(w->now->mono / SEC) + 1;

	/* A switch that comes back brings all its cables up anew. */
	for (int i = 0; i < 2; i++) {
		if (is_switch(c->end[i].node) && c->end[i].node->told.state == STATE_DOWN)
			return;
	}
	memmove(c->falls + 1, c->falls, sizeof(c->falls) - sizeof(c->falls[0]));
	c->falls[0] = now;
	uint32_t oldest = c->falls[FLAP_FALLS - 1];

	if (oldest && now - oldest <= FLAP_WINDOW_SECONDS)
		start_flapping(w, c);
}

/* A link cannot fall while it trains, so that time is left out of the window for flapping. */
static void discount_training_time(struct link_watch *w, struct cable *c)
{
	int64_t training = MIN(w->now->mono - c->changed_at, TRAINING_TIME_MAX);

	c->trains_slowly = training >= TRAINING_TIME_MIN;
	for (size_t i = 0; c->trains_slowly && i < FLAP_FALLS && c->falls[i]; i++)
		c->falls[i] += (uint32_t)(training / SEC);
}

static void set_state(struct link_watch *w, struct cable *c, enum link_state state)
{
	if (c->state == LINK_DOWN)
		discount_training_time(w, c);
	if (state < c->state)
		c->rate_is_current = false;
	w->graph->changes += state != c->state;
	c->state = state;
}

static void begin_doubt(struct link_watch *w)
{
	if (w->now->mono < w->wait_until)
		return;
	w->wait_until = w->now->mono + DOUBT_TIME;
	w->suspects = w->edge_depth = 0;
}

bool links_are_in_doubt(struct link_watch *w)
{
	if (w->now->mono >= w->wait_until)
		return false;
	if (w->scheduler->has_prober &&
	    (schedule_has_urgent_reads(w->scheduler) || schedule_finds_great_loss(w->scheduler)))
		return true;
	links_end_doubt(w);
	return false;
}

void links_end_doubt(struct link_watch *w)
{
	w->wait_until = 0;
}

/* Reads @c, and has the events that depend on it wait for that. */
static void read_urgently(void *watch, struct cable *c)
{
	struct link_watch *w = watch;

	begin_doubt(w);
	schedule_cable(w->scheduler, c, READ_URGENT);
}

/*
 * In a great loss, what lies beyond @suspect would mostly time out, and hold up the reads that
 * decide.
 */
static enum urgency urgency_of(const struct link_watch *w, const struct node *suspect,
			       const struct node *asked)
{
	return w->now->mono >= w->scheduler->great_loss_until ||
			       asked->hub->depth < suspect->hub->depth ?
		       READ_URGENT :
		       READ_POLL;
}

/*
 * Either switch of a @fallen cable may have died. Reading its neighbours' ports that face it shows
 * that soonest. Only the @reporter is known to have answered after the cable fell.
 */
static void check_switches(struct link_watch *w, struct cable *fallen, const struct node *reporter)
{
	begin_doubt(w);
	if (reporter && !w->edge_depth)
		w->edge_depth = reporter->hub->depth;
	for (int i = 0; i < 2; i++) {
		struct node *sw = fallen->end[i].node;

		if (sw == w->graph->root || sw == reporter || sw->hub->checked_for == w->wait_until)
			continue;
		sw->hub->checked_for = w->wait_until;
		if (++w->suspects > SUSPECTS_MAX)
			w->scheduler->great_loss_until = w->now->mono + DOUBT_TIME;
		schedule_port(w->scheduler, sw, fallen->end[i].num, urgency_of(w, sw, sw));
		foreach_cable(c, sw) {
			const struct end *far = far_end(c, sw);

			if (c != fallen && far->node->hub)
				schedule_port(w->scheduler, far->node, far->num,
					      urgency_of(w, sw, far->node));
		}
	}
}

void links_note_unanswered(struct link_watch *w, const struct node *sw)
{
	int64_t now = w->now->mono;

	if (!role_reads_alone(w->role) || now >= w->wait_until || !w->edge_depth ||
	    now < w->scheduler->great_loss_until || sw->hub->checked_for == w->wait_until)
		return;
	w->scheduler->great_loss_until = now + DOUBT_TIME;
	foreach_node(near, &w->graph->switches) {
		if (!hub_is_routable(near) || near->hub->depth > w->edge_depth)
			continue;
		foreach_cable(c, near) {
			if (joins_switches(c) && nearer_end(c)->node == near)
				schedule_cable(w->scheduler, c, READ_SOON);
		}
	}
}

/* A cable that is pulled takes all its planes down, so the port is not called degraded first. */
static void check_planes(struct link_watch *w, const struct node *n)
{
	foreach_cable(c, n) {
		if (is_active(c))
			read_urgently(w, c);
	}
}

static void fall(struct link_watch *w, struct cable *c, const struct node *reporter)
{
	outages_note_fall(w->outages, c);
	for (int i = 0; i < 2; i++) {
		struct node *n = c->end[i].node;

		if (n->has_planes)
			check_planes(w, n);
		if (is_switch(n) || (n->has_planes && plane_works(own_cable(n))))
			continue;
		n->fell = true;
		hosts_reset(w->hosts, n);
	}
	c->fell_at = w->now->mono;
	if (is_own_cable(w, c))
		role_step(w->role, OWN_CABLE_FELL);
	if (!joins_switches(c))
		return;
	c->fell = true;
	w->switch_cable_fell_at = w->now->mono;
	if (role_sees_fabric(w->role) && w->scheduler->has_prober)
		check_switches(w, c, reporter);
}

/* Whether an SM may have activated @c since we last read it. */
static bool may_have_risen(void *watch, const struct cable *c)
{
	const struct link_watch *w = watch;
	const struct sweeps *sweeps = w->sweeps;

	/* Without probes the cable could not be checked, so it stays down. */
	if (!w->scheduler->has_prober || !role_traits(w->role)->may_probe)
		return false;
	if (is_active(c))
		return false;
	/* Another SM may have activated it since the last read, to replace a cable that fell. */
	if (role_reads_alone(w->role) && c->down_at < w->switch_cable_fell_at)
		return true;
	/* A standby has no sweeps, except the one with which it takes over as master. */
	if (role_reads_alone(w->role) && !sweeps->unsettled)
		return false;
	if (c->active_in == sweeps->routed && c->read_at < sweeps->routed_at)
		return true;
	/* The sweep under way found it trained, and it may have taken over from one that fell. */
	return sweeps->under_way && c->trained_in == sweeps->discovered &&
	       sweeps->discovered > sweeps->routed && c->read_at < w->switch_cable_fell_at;
}

void links_read_down(struct link_watch *w, struct cable *c, struct down_reading reading)
{
	enum link_state was = c->state;
	int64_t known_as_of = was == LINK_UP ? c->up_at : c->read_at;

	/* This reading may be older than what is known. If they differ, a new one settles it. */
	if (reading.from < known_as_of) {
		if (was != reading.state && (was == LINK_UP || reading.evidence != BY_SWEEP))
			schedule_cable(w->scheduler, c, READ_SOON);
		return;
	}
	if (joins_switches(c) && may_have_risen(w, c))
		w->graph->routes_outdated = true;
	c->read_at = MAX(c->read_at, reading.from);
	c->down_from = MAX(c->down_from, reading.from);
	c->down_at = MAX(c->down_at, reading.until);
	/* A link that OpenSM itself has taken back to Init has not failed. */
	if (was == reading.state || (c->reset_by_sm && reading.state == LINK_INIT))
		return;
	c->reset_by_sm = false;
	bool was_up = was == LINK_UP || c->doubted;

	c->doubted = false;
	set_state(w, c, reading.state);
	c->changed_at = w->now->mono;
	note_change(w, c, reading.evidence);
	note_traps(w, c);
	if (was_up)
		fall(w, c, reading.reporter);
	/* With nothing in view, the cable may have fallen at any earlier time. */
	if (was != LINK_DOWN && role_traits(w->role)->scope != SEES_NOTHING)
		count_fall(w, c);
}

void links_read_empty(struct link_watch *w, struct end end, enum port_state state)
{
	if (is_switch(end.node) && end.num && state != PORT_UNREAD)
		traps_note_empty_port(w->traps, end.node, end.num, state != PORT_DOWN);
}

void links_own_port_down(struct link_watch *w)
{
	const struct node *root = w->graph->root;
	const struct cable *c = own_cable(root);

	/* If its cable is still up, that reading was out of date. */
	if (!is_switch(root) && (!c || c->state != LINK_UP))
		role_step(w->role, OWN_PORT_READ_DOWN);
}

void links_raise(struct link_watch *w, struct cable *c, unsigned int evidence)
{
	if (c->state == LINK_UP)
		return;
	if (c->state == LINK_DOWN)
		note_traps(w, c);
	set_state(w, c, LINK_UP);
	c->doubted = false;
	c->up_at = w->now->mono;
	note_change(w, c, evidence);
	if (is_own_cable(w, c))
		role_step(w->role, OWN_CABLE_ROSE);
}

static void set_rising(struct link_watch *w, struct cable *c)
{
	if (c->state == LINK_RISING)
		return;
	if (c->state == LINK_DOWN)
		note_traps(w, c);
	set_state(w, c, LINK_RISING);
	note_change(w, c, BY_PORT_INFO);
}

/*
 * The last sweep found @c Active, and nothing can have changed that by @time.
 * If it has been down since, another SM has set it up, and it may lead anywhere.
 */
static bool is_as_swept(const struct link_watch *w, const struct cable *c, int64_t time)
{
	const struct sweeps *sweeps = w->sweeps;

	if (!sweeps->routed || c->active_in != sweeps->routed || sweeps->under_way)
		return false;
	return time >= sweeps->routed_at && c->down_from <= sweeps->routed_at;
}

void links_read_active(struct link_watch *w, struct cable *c, int64_t from)
{
	if (from < c->read_at) {
		if (!is_active(c))
			schedule_cable(w->scheduler, c, READ_SOON);
		return;
	}
	c->read_at = from;
	if (c->state == LINK_UP)
		return;
	if (!role_reads_alone(w->role) && is_as_swept(w, c, from))
		links_raise(w, c, BY_SWEEP | BY_PORT_INFO);
	else
		set_rising(w, c);
}

void links_note_reset(struct link_watch *w, struct cable *c)
{
	if (!c->reset_by_sm)
		c->reset_at = w->now->mono;
	c->reset_by_sm = true;
	graph_start_timer(w->graph, c->end[1].node);
}

void links_doubt(struct link_watch *w, struct cable *c)
{
	if (c->state != LINK_UP)
		return;
	set_rising(w, c);
	c->doubted = true;
}

void links_swept_active(struct link_watch *w, struct cable *c, int64_t from)
{
	/* If @c was read down after the sweep began, only a new read shows which is right. */
	if (c->down_at <= from)
		links_raise(w, c, BY_SWEEP);
	else if (c->state != LINK_UP)
		read_urgently(w, c);
}

void links_keep_down(struct link_watch *w, struct node *n)
{
	foreach_cable(c, n) {
		if (c->state != LINK_UP)
			c->down_at = w->now->mono;
	}
}

void links_pull_out(struct link_watch *w, struct end end)
{
	struct cable *c = graph_cable_at(end);
	int64_t now = w->now->mono;

	if (!c)
		return;
	links_read_down(w, c, (struct down_reading){ LINK_DOWN, now, now, BY_SWEEP, NULL });
	graph_unplug(w->graph, c);
}

struct cable *links_join(struct link_watch *w, struct end a, struct end b)
{
	if (!graph_can_join(a, b))
		return NULL;
	struct cable *c = graph_cable_between(a, b);

	if (c)
		return c;
	links_pull_out(w, a);
	links_pull_out(w, b);
	c = graph_join(w->graph, a, b);
	if (c)
		note_traps(w, c);
	return c;
}

static void on_opened(void *watch, struct node *sw, enum reach before)
{
	struct link_watch *w = watch;

	/*
	 * A switch that probes could not get to has had no reads after its traps, so it is read
	 * now. A switch that no path reached comes back with a sweep, which has read it, unless
	 * that sweep is older than this tracker.
	 */
	if (before == REACH_UNCERTAIN || w->role->state == CHECKING)
		schedule_switch(w->scheduler, sw, READ_SOON);
}

void links_reroute(struct link_watch *w)
{
	reach_update(w->reach,
		     &(struct reach_guide){ w, may_have_risen, read_urgently, on_opened });
}

void links_switch_returned(struct link_watch *w, struct node *sw)
{
	sw->hub->returned_at = w->now->mono;
	graph_start_timer(w->graph, sw);
}

static bool has_settled(const struct link_watch *w, const struct cable *c)
{
	int64_t quiet = w->now->mono - c->changed_at;

	if (c->state == LINK_UP)
		return quiet >= SETTLE_TIME && w->now->mono - c->up_at >= SETTLE_ACTIVE_TIME;
	if (c->state == LINK_DOWN)
		return quiet >= SETTLE_TIME + (c->trains_slowly ? TRAINING_TIME_MAX : 0);
	return quiet >= SETTLE_INIT_TIME;
}

/* Returns whether any cable of @n is still flapping. */
static bool settle_cables(struct link_watch *w, struct node *n)
{
	bool flapping = false;

	foreach_cable(c, n) {
		if (c->flapping && has_settled(w, c)) {
			c->flapping = false;
			memset(c->falls, 0, sizeof(c->falls));
			note_change(w, c, c->state == LINK_UP ? BY_SWEEP : c->evidence);
		}
		if (c->flapping)
			flapping = true;
	}
	return flapping;
}

/*
 * A cable can bounce faster than it is read. If a switch has sent a whole chain of traps, and only
 * one cable has been seen to change, that cable is taken to be flapping.
 */
static bool blame_traps(struct link_watch *w, struct node *sw)
{
	struct cable *c = traps_take_blamed_cable(w->traps, sw);

	if (!c || !c->falls[0] || c->state != LINK_INIT)
		return false;
	c->changed_at = w->now->mono;
	start_flapping(w, c);
	return true;
}

/* Returns whether OpenSM still has time to activate a cable of @n that it has reset. */
static bool await_activation(struct link_watch *w, struct node *n)
{
	bool awaits = false;

	foreach_cable(c, n) {
		if (c->reset_by_sm && w->now->mono - c->reset_at >= RESET_TIME) {
			c->reset_by_sm = false;
			schedule_cable(w->scheduler, c, READ_SOON);
		}
		awaits |= c->reset_by_sm;
	}
	return awaits;
}

/* Returns whether the planes of a port that has come back still have time to train. */
static bool await_planes(struct link_watch *w, struct node *n)
{
	struct plane_rates rates = plane_rates(n);

	n->planes_have_trained = rate_equal(rates.now, rates.could_be) ||
				 w->now->wall - n->told.since >= RETURN_TIME;
	if (n->planes_have_trained)
		graph_mark_node(w->graph, n);
	return !n->planes_have_trained;
}

bool links_tick(struct link_watch *w, struct node *n)
{
	bool flapping = settle_cables(w, n), is_reset = await_activation(w, n);

	if (n->has_planes && n->told.state == STATE_UP && !n->planes_have_trained)
		return await_planes(w, n) || flapping || is_reset;
	if (!is_switch(n))
		return flapping || is_reset;
	if (blame_traps(w, n))
		flapping = true;
	if (n->hub->returned_at && w->now->mono - n->hub->returned_at >= RETURN_TIME) {
		n->hub->returned_at = 0;
		graph_mark_node(w->graph, n);
	}
	if (flapping)
		traps_note_change(w->traps, n, 0);
	bool polling = traps_poll(w->traps, n);

	return polling || flapping || is_reset || n->hub->returned_at;
}
