/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The state of one port, one link and one switch, as it was told to subscribers. A forgotten entry
 * is kept only so that its return can be reported.
 */
#ifndef IBHERALD_COMMON_MODEL_STORE_STATUS_H
#define IBHERALD_COMMON_MODEL_STORE_STATUS_H

#include "common/model/event/event.h"
#include "common/model/store/link_health.h"

/* One entry of /v1/ports. */
struct port_status {
	struct port port;
	struct peer peer;
	uint64_t peer_guid; /* of the peer's port, which JSON leaves out; 0 if not known */
	uint8_t type; /* NODE_ADAPTER or NODE_ROUTER; 0 if not known */
	uint8_t state, host_state, reason, caveats;
	bool forgotten;
	uint32_t silence; /* the id of a silence that covers the port, or 0; set by the server */
	int64_t since;
	int64_t crashed_at; /* when the kernel stopped answering, while the host is down; or 0 */
	struct event_id cause;
	/*
	 * Until this time the port's kernel had not answered a probe, or had not been probed. The
	 * value is NEVER while that is still so, and 0 if the kernel has answered from the start.
	 */
	int64_t unheard_until;
	/*
	 * If no path reaches the port's switch, the lowest GUID among the switches of its island.
	 */
	uint64_t island;
};

/* One port of a switch, or the port of an adapter or router. */
struct link_end {
	uint64_t guid; /* of the port; a switch's ports all have that of its port 0 */
	uint8_t num;
};

/* This many failures of a cable in 12 hours make it unreliable. */
#define UNRELIABLE_FAILURES 3

/* The failures for which the cable itself was to blame, and not a switch or a host. */
struct failures {
	uint32_t count; /* in the last 12 hours, and all since it became unreliable */
	uint32_t at[UNRELIABLE_FAILURES]; /* in seconds by the wall clock, the newest first; or 0 */
};

/* The error counters at one end of a cable, as they were last read. */
struct counters {
	bool were_read;
	uint8_t saturated; /* a bit for each counter that is stuck at its maximum */
	uint32_t values[COUNTERS];
};

/* Any cable, a host's too. */
struct link_status {
	struct link_end end[2]; /* the first is what events call "port", the second "peer" */
	/*
	 * What link.down or link.up last said. This stays STATE_UNKNOWN for a host's cable, and
	 * stays STATE_UP if the cable went down with a switch, as only switch.down is sent then.
	 */
	uint8_t state;
	bool active; /* it carried data when it was last read */
	bool in_init; /* it had trained, and no SM had activated it */
	bool is_disabled; /* someone has turned off one of its ports */
	bool is_plane; /* its first end is one of several planes of a host's port */
	bool is_management; /* it joins two chips of one switch */
	bool forgotten;
	bool has[DEFECTS];
	struct rate rate;
	struct rate best; /* the highest rate that it has had */
	struct rate could_be; /* the rate to expect, from @best and from what its ends support */
	struct error_count errors; /* valid while it has DEFECT_ERRORS */
	struct failures failures;
	/* A saved state has only the errors in these that have been judged, or excused. */
	struct counters counters[2];
	struct link_health health[2];
	uint32_t silence;
	int64_t since; /* its last link.down or link.up, or its port's last down or up; or 0 */
	int64_t defect_since[DEFECTS]; /* when each present defect began, or 0 */
};

struct switch_status {
	struct port port; /* its port 0, but @num is its count of ports */
	uint8_t state;
	bool forgotten;
	int64_t since;
	struct event_id event; /* its last switch.down or switch.up */
	uint32_t silence;
	bool is_unseen; /* it is out of view, so that "up" is only what was last known */
};

/* What has been held against a module, so that it can follow the module to another place. */
struct module_record {
	struct module module;
	struct link_end place, far; /* where it was last seen, and where that led */
	struct failures failures;
	bool is_unreliable, is_erring;
	struct error_count errors;
	int64_t bit_errors_at; /* when its link last had too many, or 0 */
	int64_t brought_errors_at; /* when it came here with such a record, or 0 */
};

/* No more partitions of one port are kept than this. */
#define PKEYS_MAX 32

/* The P_Keys that a port is expected to have, and then zeros. */
struct port_pkeys {
	uint64_t guid;
	uint16_t pkeys[PKEYS_MAX];
};

#define MANAGERS_MAX 16

/* The ports on which a subnet manager is expected. The unused places are 0. */
struct known_managers {
	uint64_t guids[MANAGERS_MAX];
};

/* Everything that subscribers have been told up to the event @id, in plain arrays. */
struct inventory {
	struct event_id id;
	bool view_lost, master_missing;
	int64_t lost_at, master_missed_at; /* when the two conditions above began, or 0 */
	/* The inventory was rebuilt from events alone, so a port that it lacks need not be new. */
	bool is_partial;
	struct port_status *ports;
	struct link_status *links;
	struct switch_status *switches;
	size_t port_count, link_count, switch_count;
	struct event *findings; /* the events that began the open ones; this array grows */
	size_t finding_count;
	struct module_record *records; /* this array grows too */
	size_t record_count;
	struct port_pkeys *pkeys; /* and so does this one */
	size_t pkeys_count;
	struct known_managers managers;
};

/* Returns an empty inventory with room for that many entries, or NULL without memory. */
struct inventory *inventory_new(size_t ports, size_t links, size_t switches);
/*
 * Adds a copy of @status and its aliases. The inventory must have room. Returns false without
 * memory.
 */
bool inventory_add_port(struct inventory *inventory, const struct port_status *status);
/* Adds a copy of @event. Returns false without memory. */
bool inventory_add_finding(struct inventory *inventory, const struct event *event);
void inventory_free(struct inventory *inventory);

static inline bool link_end_equal(struct link_end a, struct link_end b)
{
	return a.guid == b.guid && a.num == b.num;
}

static inline struct link_end link_far_end(const struct link_status *link, struct link_end near)
{
	return link->end[link_end_equal(link->end[0], near)];
}

#endif
