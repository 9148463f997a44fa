/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * A node of the graph, and its ports. Each group of fields is headed by the file that writes it.
 * A fabric has many nodes, so small fields stand together, where they need no padding.
 */
#ifndef IBHERALD_PLUGIN_TRACKER_NODE_H
#define IBHERALD_PLUGIN_TRACKER_NODE_H

#include <stdlib.h>
#include <sys/queue.h>

#include "common/config/port_keys.h"
#include "common/model/address/compact_port.h"
#include "common/model/event/event.h"
#include "common/model/store/status.h"
#include "common/util/index.h"
#include "plugin/proto/probe.h"
#include "plugin/tracker/cable.h"
#include "plugin/tracker/host_state.h"
#include "plugin/tracker/hub.h"

/* An XDR port is up to this many links with one GUID, each to a switch chip of its own. */
#define PLANES_MAX 4

/* How soon a port is to be read, from least to most. */
enum urgency { READ_NONE, READ_POLL, READ_SOON, READ_URGENT, URGENCIES };

/* What can be asked of a port. Several that wait are asked in this order. */
enum port_query {
	ASK_IDENTITY = 1 << 0, /* who its node is */
	ASK_NAME = 1 << 1,
	ASK_PORT = 1 << 2, /* its state, and the address of an end port or of a switch's port 0 */
	ASK_PEER = 1 << 3, /* who is at the other end of its cable */
	ASK_ALIASES = 1 << 4, /* the next block of its table of GUIDs */
	ASK_CHANGES = 1 << 5, /* whether any link of a switch has changed */
};

/* Of a port in which a node answers that has its cable in another. */
enum claim { CLAIM_NONE, CLAIM_OPEN, CLAIM_DUPLICATE };

/* One port of a node. */
struct slot {
	struct cable *cable;
	/* announce_links.c: where its cable led when it was last told as up; 0 if it never was. */
	uint64_t told_peer;
	uint8_t told_peer_num;
	uint8_t questions, wanted; /* schedule.c: the queued questions, and their urgency */
	bool read_active; /* explore.c, as are the next three */
	struct rate rate;
	uint8_t peer_failures;
	uint8_t peer_failed_at; /* the low 8 bits of the second of the last failure */
	uint8_t claim, claimed_at; /* explore.c; the second is as @peer_failed_at */
	bool has_unknown_link; /* watch/traps.c: it has a link, but no known cable */
	struct port_capability ability; /* watch/rates.c */
	bool counters_are_due, data_is_due; /* watch/counters.c */
	bool is_disabled, is_inactive; /* graph.c; the second has a link that is not Active */
	uint8_t mtu; /* graph.c: as in struct port_reply, or 0 */
	uint8_t inactive_tries; /* how often it has been asked who is there, since it became so */
};

/* A switch, or one port of an adapter or router, which is an "end port". */
struct node {
	/* reconcile.c. Each sweep reads these and @port, so they share cache lines. */
	uint32_t swept_in; /* the number of the last sweep that had it */
	uint8_t type;
	uint8_t sm_sl; /* the service level between it and the SM */
	uint16_t device; /* NodeInfo's DeviceID, or 0 */
	bool has_sm; /* by its CapabilityMask */
	bool has_m_key; /* a sweep has given @m_key; ask keyring.c which key to use */
	bool routed; /* it has a LID that OpenSM has routed */
	bool unseen; /* nothing has shown it since the view was lost */
	bool unresponsive; /* it does not answer the tracker or OpenSM; see watch/answers.c */
	uint32_t place; /* its index in the graph's list of switches or of ports */
	int64_t missing_since; /* from OpenSM's tables, or 0 while it is in them */
	uint64_t m_key;
	struct compact_port port; /* for a switch, @num is its count of ports */
	struct port *former; /* its address before a change that is yet to be told, or NULL */

	/* graph.c */
	struct slot *slots; /* by port number; an end port has slot 0, and more only for planes */
	bool has_planes; /* slot 0 is then the plane that @port has the number of */
	struct hub *hub; /* NULL unless it is a switch or the SM's own port */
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

	/* watch/links.c: since it was last told as up, all its planes have been, or have had time.
	 */
	bool planes_have_trained;

	/* keyring.c: it is asked with the key that it had before the files last changed. */
	bool has_former_key[KEY_CLASSES];

	/* physical/reader.c. Each mask has a bit for each enum attribute. */
	bool is_aggregation_node;
	uint8_t answered_attributes, refused_attributes, unanswered_attributes;
	uint32_t unanswered_at; /* in seconds */

	/* physical/virtual_ports.c */
	bool can_have_virtual_ports; /* by its PortInfo */
	bool has_virtual_ports; /* so its aliases are their GUIDs */

	/* check/plan.c: the plan has its cable, or a cable of it to another switch. */
	bool is_planned;

	/* explore.c */
	uint32_t description; /* a digest of the NodeDescription that it last gave, or 0 */
	bool awaits_address; /* it was found anew, and is not up until its address is read */

	/* tables/partitions.c: room for PKEYS_MAX that it had before they last changed; or NULL. */
	uint16_t *former_pkeys;
	bool has_saved_pkeys; /* those are all that an earlier run knew it to have */
	int64_t had_pkeys_at; /* when it was last known to have them; 0 once that is reported */

	/* aliases.c */
	uint8_t alias_block; /* the next to read */
	bool aliases_are_due;
	struct alias_room *aliases_read; /* so far, or NULL if none have been */

	/* watch/answers.c */
	uint16_t failures; /* in a row */
	uint8_t failed_routes; /* routes that failed since OpenSM dropped it */
	bool is_asked_plainly; /* it has refused the flag for extended speeds */
	int64_t answered_at, failed_at, failing_from;

	/* watch/counters.c */
	struct {
		bool is_known, sums_ports, is_wide, has_data,
			has_wait; /* what its counters can do */
		bool has_fec;
		bool is_queued, sums_are_due, tick_is_due;
		bool turn_has_failed; /* so some ports wait for its next turn */
		uint8_t tick; /* as in PortSamplesControl, or 0 if it has not said */
		uint8_t in_flight, failures, turns;
		uint64_t sums; /* a digest of the last sums of its ports' counters, or 0 */
		TAILQ_ENTRY(node) link;
	} meter;

	/* watch/hosts.c and watch/crashes.c */
	struct host_state host;

	/* announce.c and publish.c */
	struct {
		uint8_t state, host_state; /* STATE_UNKNOWN if nothing has been told yet */
		uint8_t shown; /* in /v1/ports, which is unknown while it is out of view */
		uint8_t reason;
		bool forgotten; /* it has no entry, and is kept so that its return can be told */
		bool by_event; /* this run has told its state in an event */
		uint64_t digest; /* of the entry that was published */
		int64_t since, crashed_at;
		/* When it came up as a node new to the fabric; 0 if it did not, or has moved. */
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
	return !n->is_aggregation_node && port_has_kernel(n->port.name, n->type, n->device);
}

/* These are the DeviceIDs of Quantum 1 to 3. */
static inline bool is_quantum(const struct node *n)
{
	return n->device >= 0xd2f0 && n->device <= 0xd2f4;
}

static inline bool has_been_told(const struct node *n)
{
	return n->told.state != STATE_UNKNOWN;
}

static inline bool is_listed(const struct node *n)
{
	return has_been_told(n) && !n->told.forgotten;
}

static inline void forget_former_pkeys(struct node *n)
{
	free(n->former_pkeys);
	n->former_pkeys = NULL;
	n->has_saved_pkeys = false;
}

static inline unsigned int slot_count(const struct node *n)
{
	return is_switch(n) ? n->port.num + 1U : n->has_planes ? PLANES_MAX : 1;
}

/* The number of the port or plane that has this slot. */
static inline uint8_t slot_num(const struct node *n, unsigned int index)
{
	if (is_switch(n))
		return (uint8_t)index;
	return n->has_planes ? (n->port.num - 1 + index) % PLANES_MAX + 1 : n->port.num;
}

static inline struct slot *slot_at(const struct node *n, uint8_t num)
{
	if (is_switch(n))
		return &n->slots[num];
	return &n->slots[n->has_planes && num ? (PLANES_MAX + num - n->port.num) % PLANES_MAX : 0];
}

/* Of the planes of an end port, the one that works best. */
struct cable *best_plane(const struct node *n);

/* The cable of an end port, or NULL. A switch has none in its port 0. */
static inline struct cable *own_cable(const struct node *n)
{
	return n->has_planes && !n->hub ? best_plane(n) : n->slots[0].cable;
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

/* Whether @c is a plane of the SM's own port that our probes do not leave by. */
static inline bool is_spare_plane(const struct cable *c)
{
	const struct node *n = c->end[0].node;

	return n->has_planes && n->hub && c != own_cable(n);
}

static inline bool is_disabled(const struct cable *c)
{
	return slot_at(c->end[0].node, c->end[0].num)->is_disabled ||
	       slot_at(c->end[1].node, c->end[1].num)->is_disabled;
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
