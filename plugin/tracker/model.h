/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The tracker's model, private to this folder: a graph of nodes and cables.
 *
 * Observations change what is known about cables and nodes (sweep.c, cables.c,
 * probes.c, hosts.c). graph.c derives what the SM can reach. announce.c alone
 * compares that with what has been told, so a change is told once, however
 * many observations saw it.
 */
#ifndef IBHERALD_TRACKER_MODEL_H
#define IBHERALD_TRACKER_MODEL_H

#include <sys/queue.h>

#include "common/util/index.h"
#include "plugin/tracker/tracker.h"

#define POLL_INTERVAL (100 * MSEC)
#define FLAP_FALLS 5
#define ASK_TRIES 3
#define FLIGHTS 1024
#define HOST_WINDOW 64

enum link_state {
	LINK_DOWN,
	LINK_INIT, /* trained, but it carries no data */
	LINK_RISING, /* read as Active, but no sweep has said where it leads */
	LINK_UP,
};

/* The best way from the SM to a switch. */
enum reach {
	REACH_GOOD,
	REACH_SHUNNED, /* over a cable that loses probes */
	REACH_SHAKY, /* over a cable that flaps */
	REACH_DOUBTFUL, /* past something that cannot be seen; no use to probes */
	REACH_NONE,
};

/* How soon a port is to be read. */
enum urgency { READ_NONE, READ_POLL, READ_SOON, READ_URGENT, URGENCIES };

struct end {
	struct node *node;
	uint8_t num;
};

struct cable {
	struct end end[2];
	int64_t read_at; /* the newest reading is no older than this */
	int64_t down_at; /* the newest one that was not Active is no newer */
	int64_t up_at, changed_at;
	uint32_t falls[FLAP_FALLS]; /* in seconds, the newest first */
	uint32_t routed_in, doubted_in, trained_in; /* numbers of sweeps */
	uint16_t evidence;
	uint8_t state, told;
	struct rate rate, told_rate;
	bool fell; /* it has been down since it was last told as up */
	bool disowned; /* OpenSM could not cross it; until a sweep has set it up again */
	bool flapping, told_flapping, shunned, retired, dirty;
	TAILQ_ENTRY(cable) dirty_link;
};

struct slot {
	struct cable *cable;
	uint8_t wanted;
};

/* What host probes have shown of the kernel behind an adapter's port. */
struct liveness {
	int64_t asked_at;
	int64_t quiet_from; /* the first probe that is still unanswered */
	int64_t silent_from; /* the first that nothing else explains */
	int64_t confirm_from;
	uint16_t misses;
	uint8_t state, told;
	bool answered; /* since its link came up */
	bool held, waiting, confirmed;
	TAILQ_ENTRY(node) link;
};

/* What only a switch, or the SM's own port, needs. */
struct hub {
	struct cable *via; /* the last hop of the route to it */
	struct cable *last_changed;
	int64_t trap_at, poll_until;
	int64_t returned_at; /* 0 once its cables have had time to follow it up */
	uint32_t walk;
	uint16_t depth, traps;
	uint8_t reach, next_reach;
	bool several_changed;
	bool suspected; /* the ports that face it have just been asked for */
};

/* A switch, or one port of an adapter or router: an "end port". */
struct node {
	/* What OpenSM found. Each sweep reads these and @port, so they share cache lines. */
	uint32_t swept_in;
	uint8_t type;
	bool routed;
	bool stale; /* not seen since the view was lost */
	bool silent; /* it has stopped answering, us or OpenSM */
	int64_t absent_from; /* 0 while it is in OpenSM's tables */
	size_t place; /* in its list of the tracker's */
	struct port port; /* for a switch, @num is its count of ports */

	struct index_entry by_guid;
	struct slot *slots; /* by port number; an end port has only slot 0 */
	struct hub *hub;

	/* What probes found. */
	int64_t answered_at, failed_at, failing_from;
	uint16_t failures, flights;
	uint8_t queued; /* its most urgent read */
	uint8_t ask; /* what an end port is asked next */
	bool timed;
	TAILQ_ENTRY(node) queue_link, timed_link;
	struct liveness host;

	/* What has been told. STATE_UNKNOWN is nothing yet. */
	uint8_t told, reason, peer_num;
	uint8_t shown; /* its state in /v1/ports */
	uint16_t evidence;
	bool fell, dirty;
	uint64_t peer_guid, digest;
	int64_t since;
	struct event_id cause; /* of a switch, its own switch.down */
	TAILQ_ENTRY(node) dirty_link;
};

TAILQ_HEAD(node_queue, node);

struct node_list {
	struct node **all;
	size_t count, size;
};

struct flight {
	struct node *node; /* NULL if this entry is free */
	int64_t sent;
	uint32_t token, routes;
	uint8_t num, kind, urgency;
};

/* A token bucket. It starts full. */
struct bucket {
	int64_t empty_at;
};

struct host_probing {
	int64_t interval, timeout;

	int64_t ran_at, paused_at, reviewed_at, round_from, round_time;
	int64_t others_from, others_at; /* hosts have been answering so long */
	double due;
	size_t cursor, held;
	struct bucket bucket, retries;
	struct node_queue waiting; /* by the time of asking */
	struct {
		int64_t sent; /* 0 if free */
		uint32_t token;
	} window[HOST_WINDOW];
	uint16_t serial;
	bool unattended; /* held for want of a prober */
};

struct tracker {
	struct tracker_output out;
	int64_t now, wall, tick_at, tidy_at;

	struct index nodes;
	struct node **by_lid;
	struct node_list switches, ports;
	struct node *root; /* the SM's own port or switch */
	struct node **search; /* room for every switch and the root */
	uint32_t routes, walks;
	bool reroute;
	bool routes_broken; /* OpenSM's routes cross something that has failed */
	int64_t cable_fell_at, confirm_until, survey_at;
	uint16_t reach_evidence;

	uint32_t sweeps, discovered_sweep, routed_sweep;
	int64_t routed_at;
	bool sweeping, sweep_errors;

	enum role role; /* never ROLE_ISOLATED; see @cut */
	enum role told_role;
	bool promoted; /* a sweep has ended as master, and @role is yet to follow */
	bool cut; /* the SM's own link is not up */
	bool known; /* the starting state has been taken */
	bool view_told_lost, unsaved;
	uint64_t master;
	size_t unknown; /* ports shown as unknown, apart from the root */

	struct node_queue dirty_switches, dirty_ports, timed, queues[URGENCIES];
	TAILQ_HEAD(, cable) dirty_cables;

	bool prober;
	int64_t heard_at;
	struct flight flights[FLIGHTS];
	uint32_t serial;
	size_t flying[URGENCIES];
	struct bucket bucket;
	struct host_probing hosts;

	struct index issuers;
	TAILQ_HEAD(, issuer) issuer_list;
	struct bucket notices;

	struct tracker_summary counts;
};

/* Takes a token if more than @reserve are left. One comes every @period. */
static inline bool bucket_take(struct bucket *b, int64_t now, int64_t period, int64_t size,
			       int64_t reserve)
{
	int64_t empty_at =
		b->empty_at ? MAX(b->empty_at, now - size * period) : now - size * period;

	if (now - empty_at < (reserve + 1) * period)
		return false;
	b->empty_at = empty_at + period;
	return true;
}

static inline bool is_switch(const struct node *n)
{
	return n->type == NODE_SWITCH;
}

static inline unsigned int slot_count(const struct node *n)
{
	return is_switch(n) ? n->port.num + 1U : 1;
}

static inline struct slot *slot_at(const struct node *n, uint8_t num)
{
	return &n->slots[is_switch(n) ? num : 0];
}

/* For a cable from a switch to itself, the two ends differ only in number. */
static inline const struct end *far_end(const struct cable *c, const struct node *n)
{
	return &c->end[c->end[0].node == n];
}

static inline const struct end *near_end(const struct cable *c, const struct node *n)
{
	return &c->end[c->end[0].node != n];
}

static inline bool is_trunk(const struct cable *c)
{
	return is_switch(c->end[0].node) && is_switch(c->end[1].node);
}

static inline struct cable *cable_from(const struct node *n, unsigned int *slot)
{
	while (*slot < slot_count(n) && !n->slots[*slot].cable)
		++*slot;
	return *slot < slot_count(n) ? n->slots[(*slot)++].cable : NULL;
}

#define foreach_cable(c, n) \
	for (unsigned int c##_slot = 0, c##_once = 1; c##_once; c##_once = 0) \
		for (struct cable * (c); ((c) = cable_from(n, &c##_slot));)

/* graph.c */
struct node *node_find(const struct tracker *t, uint64_t guid);
/* Finds or adds it. NULL without memory, or if the GUID is of another type. */
struct node *node_ensure(struct tracker *t, uint64_t guid, uint8_t type, uint8_t num);
void node_remove(struct tracker *t, struct node *n);
void node_set_lid(struct tracker *t, struct node *n, uint16_t lid);
void node_touch(struct tracker *t, struct node *n);
/* Has the timers look at @n until it needs them no more. */
void node_time(struct tracker *t, struct node *n);
/* The switch, or the SM's port, that an end port is cabled to; or NULL. */
struct node *node_uplink(const struct tracker *t, const struct node *n);
bool hub_routable(const struct node *n);
/* Whether what @n says about its ports is current. */
bool hub_seen(const struct node *n);
/* Joins two ends, and unplugs whatever else was in them. */
struct cable *cable_ensure(struct tracker *t, struct end a, struct end b);
void cable_touch(struct tracker *t, struct cable *c);
void graph_reroute(struct tracker *t);
void graph_free(struct tracker *t);

/* cables.c */
/* Applies a reading that was taken at some time from @from to @until. */
void cable_read_down(struct tracker *t, struct cable *c, enum link_state state, int64_t from,
		     int64_t until, unsigned int evidence);
void cable_read_active(struct tracker *t, struct cable *c, int64_t from);
/* The SM's own port is down, also where no cable is known in it yet. */
void root_read_down(struct tracker *t);
void cable_raise(struct tracker *t, struct cable *c, unsigned int evidence);
/* Whether the latest sweep may have activated it since we last read it. */
bool cable_may_have_risen(const struct tracker *t, const struct cable *c);
/* Reads such a cable, and has the events that depend on it wait a little. */
void cable_verify(struct tracker *t, struct cable *c);
void switch_trapped(struct tracker *t, struct node *sw);
void switch_changed(struct tracker *t, struct node *sw, struct cable *c);
/* Settles flapping cables and polls @n if need be. False once it needs neither. */
bool cables_tick(struct tracker *t, struct node *n);

/* probes.c */
void read_port(struct tracker *t, struct node *n, uint8_t num, enum urgency urgency);
void read_cable(struct tracker *t, struct cable *c, enum urgency urgency);
void read_switch(struct tracker *t, struct node *n, enum urgency urgency);
/* Asks an end port itself, a few times at most. */
void ask_port(struct tracker *t, struct node *n, enum probe_kind kind);
void node_set_silent(struct tracker *t, struct node *n, bool silent);
void probes_forget(struct tracker *t, struct node *n);
void probes_land(struct tracker *t, const struct probe_reply *reply);
/* Gives up on the requests sent before @before, and asks again. */
void probes_abandon(struct tracker *t, int64_t before);
bool probes_confirming(struct tracker *t);
int64_t probes_send(struct tracker *t);

/* sweep.c */
/* Looks into a node that OpenSM has dropped. False once that is settled. */
bool absence_tick(struct tracker *t, struct node *n);

/* hosts.c and silence.c */
void hosts_land(struct tracker *t, const struct probe_reply *reply);
int64_t hosts_send(struct tracker *t);
int64_t hosts_spacing(const struct tracker *t);
int64_t hosts_interval(const struct tracker *t);
/* Whether a probe can be expected to reach @n. */
bool host_askable(const struct tracker *t, const struct node *n);
void host_stop_waiting(struct tracker *t, struct node *n);
void host_hold(struct tracker *t, struct node *n, bool held);
/* Its link went down, so earlier answers say nothing. */
void host_reset(struct tracker *t, struct node *n);
/* We were not listening: the silence so far is our own. */
void hosts_distrust(struct tracker *t);
size_t hosts_count(const struct tracker *t, bool (*pick)(const struct node *n), size_t limit);
/* Reads the cables on the way to @n; true if all were read since @since. */
bool path_is_fresh(struct tracker *t, struct node *n, int64_t since);
void silence_review(struct tracker *t);

/* announce.c and status.c */
enum role current_role(const struct tracker *t);
enum reason view_reason(const struct tracker *t);
bool node_in_view(const struct tracker *t, const struct node *n);
void node_status(const struct tracker *t, const struct node *n, struct port_status *status);
/* Sends @n's entry if it has changed, with @event if there is one. */
void node_publish(struct tracker *t, struct node *n, struct event *event);
void emit(struct tracker *t, struct event *event, const struct port_status *status);
void announce(struct tracker *t);

/* notices.c */
void notice_tell(struct tracker *t, const struct notice *notice);
void notices_tick(struct tracker *t);
void notices_free(struct tracker *t);

#endif
