/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The records of the graph: nodes and the cables between them. Each group of
 * fields names the part that keeps it. Any part may read it. There are many of
 * each record, so small fields stand together, where they need no padding.
 */
#ifndef IBHERALD_TRACKER_NODE_H
#define IBHERALD_TRACKER_NODE_H

#include <sys/queue.h>

#include "common/model/event.h"
#include "common/model/kept_port.h"
#include "common/util/index.h"
#include "common/model/status.h"
#include "plugin/proto/probe.h"

/* A cable that falls this often in a short time is flapping. */
#define FLAP_FALLS 5

/* These are in order: each is further on the way up than the one before. */
enum link_state {
	LINK_DOWN,
	LINK_INIT, /* trained, but it carries no data */
	LINK_RISING, /* read as Active, but nothing has said where it leads */
	LINK_UP,
};

/* The best way from the SM to a switch, from best to worst. */
enum reach {
	REACH_GOOD,
	REACH_LOSSY, /* over a cable that loses probes */
	REACH_FLAPPING, /* over a cable that flaps */
	REACH_UNCERTAIN, /* past something that cannot be seen, so of no use to probes */
	REACH_NONE,
};

/* How soon a port is to be read, from least to most. */
enum urgency { READ_NONE, READ_POLL, READ_SOON, READ_URGENT, URGENCIES };

/* What can be asked of a port. Several that wait are asked in this order. */
enum question {
	ASK_IDENTITY = 1 << 0, /* who its node is */
	ASK_NAME = 1 << 1,
	ASK_PORT = 1 << 2, /* its state and, of an end port or a switch's port 0, its address */
	ASK_PEER = 1 << 3, /* who is at the other end of its cable */
	ASK_ALIASES = 1 << 4, /* the next block of its table of GUIDs */
	ASK_CHANGES = 1 << 5, /* whether any link of a switch has changed */
};

struct end {
	struct node *node;
	uint8_t num;
};

/* What the counters of a cable have shown. Only one that has had any but zeros has this. */
struct wear {
	uint64_t values[2][COUNTERS]; /* by its end */
	uint8_t saturated[2];
	struct rise {
		double excess; /* the errors that the limit has not yet allowed for */
		uint64_t count; /* all since @from, when there was no excess */
		int64_t from;
	} rises[2][CABLE_COUNTERS];
	struct error_count errors; /* the rise that passed its limit first */
	bool is_erring;
	int64_t suspected_at; /* while it is being checked that the link was not going down */
	int64_t erring_from, erred_at; /* the first and the last time that it was too fast */
	int64_t errors_from;
	int64_t quiet_from;
};

struct cable {
	/* graph.c */
	struct end end[2];
	TAILQ_ENTRY(cable) changed_link;
	bool changed;
	bool unplugged; /* it is in no port any more, and waits only to be told as gone */

	/* watch/links.c */
	uint8_t state;
	bool flapping;
	bool doubted; /* it is rising only to be checked, and has not been seen down */
	bool fell; /* it has been down since it was last told as up */
	bool trains_slowly; /* it took seconds to come back from its last fall */
	uint16_t evidence;
	int64_t read_at; /* the newest reading was taken no earlier than this */
	int64_t down_from, down_at; /* the newest that was not Active was taken between these */
	int64_t up_at, fell_at, changed_at;
	uint32_t falls[FLAP_FALLS]; /* in seconds, the newest first; see excuse_training() */

	/* reconcile.c: the numbers of the last sweeps that found it so. */
	uint32_t active_in, inactive_in, trained_in;
	bool reset_by_sm; /* OpenSM could not cross it, and so takes it back to Init */
	int64_t reset_at; /* when that began */

	/* watch/rates.c */
	struct rate rate;
	struct rate best; /* that it has had */
	struct rate ceiling; /* by what both ends can do, or zero if that is not known */
	bool rate_is_current; /* it cannot have trained since that was read */
	bool swept_fdr10; /* a sweep has found that speed, which our own read cannot tell */
	bool speed_in_doubt; /* our own read is to settle it */

	/* watch/answers.c */
	bool lossy;
	int64_t loss_seen_at; /* a datagram that may have crossed it was last lost then; or 0 */

	/* watch/outages.c */
	uint8_t unjudged_falls;
	bool falls_are_excused, is_unreliable;
	int64_t falls_from;
	struct failures failures;

	/* watch/counters.c and watch/errors.c */
	int64_t counted_at[2]; /* when the counters of each end were last asked for, or 0 */
	struct wear *wear; /* or NULL */

	/* announce_links.c and publish.c */
	struct {
		uint8_t state;
		bool forgotten, has[DEFECTS];
		struct rate rate;
		uint32_t digest; /* of the entry that is published, or 0 if none is */
		int64_t since, defect_since[DEFECTS];
	} told;
};

/* One port of a node. */
struct slot {
	struct cable *cable;
	/* announce_links.c: where its cable led when it was last told as up; 0 if it never was. */
	uint64_t told_peer;
	uint8_t told_peer_num;
	uint8_t questions, wanted; /* schedule.c: those that wait, and their urgency */
	bool read_active; /* explore.c, as are the next three */
	struct rate rate;
	uint8_t peer_failures;
	uint8_t peer_failed_at; /* the last 8 bits of that second */
	bool has_stranger; /* watch/traps.c: it has a link, but no cable that is known */
	struct ability ability; /* watch/rates.c */
	bool counters_are_due; /* watch/counters.c */
};

/*
 * What only a hub has. A hub is a node that probes pass through, and whose
 * ports are read to learn of cables: a switch, or the SM's own port.
 *
 * It names its cables by port number, as a pointer could outlive its cable.
 */
struct hub {
	/* reach.c */
	uint8_t reach, next_reach;
	uint8_t via; /* the port by which the route comes in, or 0 if there is none */
	uint16_t depth; /* the hops of that route */
	uint32_t visited_in; /* the number of the last walk that came by */
	uint16_t sm_depth; /* the hops of the SM's own routes, which may be out of date */
	bool sm_route_broken; /* one of those crosses something that has failed */
	uint64_t island; /* as in struct port_status, or 0 while a path may reach it */

	/* explore.c */
	int64_t identified_at;

	/* announce.c */
	int64_t beyond_cut_at; /* when it was last judged to be beyond the cut, or 0 */

	/* watch/traps.c */
	uint16_t traps; /* in the present chain */
	uint8_t changed_port; /* the last whose cable changed during that chain, or 0 */
	bool several_changed;
	int64_t trap_at, poll_until;
	int64_t last_look_at; /* it is polled until a poll has begun at this time or later; or 0 */

	/* watch/answers.c */
	int64_t loss_noted_at; /* on all the ways to it */

	/* watch/changes.c */
	bool shows_change; /* its PortStateChange, as it was last read */

	/* watch/links.c */
	int64_t checked_for; /* the ports that face it were read for the doubt that ends then */
	int64_t returned_at; /* it came back, and its cables may still be training; or 0 */
};

/* What host probes have shown of the kernel behind an adapter's port. */
struct host {
	uint8_t state;
	bool answered; /* since its link came up */
	bool has_ever_answered;
	uint8_t held_for; /* the reason why its silence cannot be judged, or REASON_NONE */
	bool awaited; /* it has answered before, and its last probe is unanswered */
	bool link_confirmed;
	bool route_is_broken; /* by the last look at the forwarding tables */
	uint16_t misses;
	int64_t unheard_until; /* as its entry has it, while probes are on */
	int64_t asked_at;
	int64_t patient_from; /* the first unanswered probe that waits for a slow reply, or 0 */
	int64_t unanswered_from; /* the first probe of those that are unanswered */
	int64_t unexplained_from; /* the first of those whose loss nothing else explains */
	int64_t confirming_from; /* when its link was last asked for, to confirm a crash */
	int64_t route_checked_at; /* when that look began, or 0 if there has been none */
	TAILQ_ENTRY(node) awaited_link;
};

/* A switch, or one port of an adapter or router, which is an "end port". */
struct node {
	/* reconcile.c. Each sweep reads these and @port, so they share cache lines. */
	uint32_t swept_in; /* the number of the last sweep that had it */
	uint8_t type;
	uint8_t sm_sl; /* the service level between it and the SM */
	uint16_t device; /* NodeInfo's DeviceID, or 0 */
	bool has_m_key; /* a sweep has given @m_key; ask keyring.c which key to use */
	bool routed; /* it has a LID that OpenSM has routed */
	bool unseen; /* nothing has shown it since the view was lost */
	bool unresponsive; /* it has stopped answering, us or OpenSM; see watch/answers.c */
	uint32_t place; /* in its list of the graph's */
	int64_t missing_since; /* from OpenSM's tables, or 0 while it is in them */
	uint64_t m_key;
	struct kept_port port; /* for a switch, @num is its count of ports */
	struct port *former; /* its address before a change that is yet to be told, or NULL */

	/* graph.c */
	struct slot *slots; /* by port number; an end port has only slot 0 */
	struct hub *hub; /* NULL if it is none */
	struct index_entry by_guid, by_host;
	TAILQ_ENTRY(node) changed_link, timed_link;
	bool changed, timed;

	/* What the watchers have seen since it was last told. */
	bool fell;
	uint16_t evidence;

	/* schedule.c */
	uint8_t queued; /* the urgency of its most urgent read */
	uint16_t in_flight;
	TAILQ_ENTRY(node) queue_link;

	/* explore.c */
	uint32_t description; /* a digest of the one that it last gave, or 0 */
	bool awaits_address; /* it has been found anew, and is not up until that has been read */

	/* aliases.c */
	uint8_t alias_block; /* the next to read */
	bool aliases_are_due;
	struct alias_room *aliases_read; /* so far, or NULL if none have been */

	/* watch/answers.c */
	uint16_t failures; /* in a row */
	uint8_t silent_routes; /* by which it has not answered since OpenSM dropped it */
	bool is_asked_plainly; /* it has refused the flag for extended speeds */
	int64_t answered_at, failed_at, failing_from;

	/* watch/counters.c */
	struct {
		bool is_known, sums_ports, is_wide; /* what its counters can do */
		bool is_queued, sums_are_due;
		uint8_t in_flight, failures, turns;
		uint64_t sums; /* a digest of those that its ports have been read for, or 0 */
		TAILQ_ENTRY(node) link;
	} meter;

	/* watch/hosts.c and watch/crashes.c */
	struct host host;

	/* announce.c and publish.c */
	struct {
		uint8_t state, host_state; /* STATE_UNKNOWN if nothing has been told yet */
		uint8_t shown; /* in /v1/ports, which is unknown while it is out of view */
		uint8_t reason;
		bool forgotten; /* it has no entry, and is kept so that its return can be told */
		bool by_event; /* this run has told its state in an event */
		uint64_t digest; /* of the entry that was published */
		int64_t since, crashed_at;
		/* When it came up as a newcomer to the fabric; 0 if it did not, or has moved since.
		 */
		int64_t joined_at;
		struct event_id cause; /* for a switch, its own last event */
	} told;
};

TAILQ_HEAD(node_queue, node);

static inline bool is_switch(const struct node *n)
{
	return n->type == NODE_SWITCH;
}

static inline bool has_kernel(const struct node *n)
{
	return port_has_kernel(n->port.name, n->type, n->device);
}

static inline bool has_been_told(const struct node *n)
{
	return n->told.state != STATE_UNKNOWN;
}

static inline bool is_listed(const struct node *n)
{
	return has_been_told(n) && !n->told.forgotten;
}

static inline unsigned int slot_count(const struct node *n)
{
	return is_switch(n) ? n->port.num + 1U : 1;
}

static inline struct slot *slot_at(const struct node *n, uint8_t num)
{
	return &n->slots[is_switch(n) ? num : 0];
}

/* The cable of an end port, or NULL. A switch has none in its port 0. */
static inline struct cable *own_cable(const struct node *n)
{
	return n->slots[0].cable;
}

/* For a cable from a switch to itself, the two ends differ only in number. */
static inline const struct end *near_end(const struct cable *c, const struct node *n)
{
	return c->end[0].node == n ? &c->end[0] : &c->end[1];
}

static inline const struct end *far_end(const struct cable *c, const struct node *n)
{
	return c->end[0].node == n ? &c->end[1] : &c->end[0];
}

static inline int end_index(const struct cable *c, struct end end)
{
	return c->end[0].node == end.node && (!is_switch(end.node) || c->end[0].num == end.num) ?
		       0 :
		       1;
}

static inline bool joins_switches(const struct cable *c)
{
	return is_switch(c->end[0].node) && is_switch(c->end[1].node);
}

static inline bool is_active(const struct cable *c)
{
	return c->state == LINK_RISING || c->state == LINK_UP;
}

/* Returns the first cable of @n from *@slot on, and moves *@slot past it. */
static inline struct cable *next_cable(const struct node *n, unsigned int *slot)
{
	while (*slot < slot_count(n)) {
		struct cable *c = n->slots[(*slot)++].cable;

		if (c)
			return c;
	}
	return NULL;
}

/* The outer loop runs once. It is there only to declare the counter. */
#define foreach_cable(c, n) \
	for (unsigned int c##_slot = 0, c##_once = 1; c##_once; c##_once = 0) \
		for (struct cable * (c); ((c) = next_cable(n, &c##_slot));)

#endif
