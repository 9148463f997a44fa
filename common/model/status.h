/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The state of one port, one link and one switch, as subscribers have been told
 * it. One that is forgotten is kept only so that its return can be told.
 */
#ifndef IBHERALD_COMMON_MODEL_STATUS_H
#define IBHERALD_COMMON_MODEL_STATUS_H

#include "common/model/event.h"

/* One entry of /v1/ports. */
struct port_status {
	struct port port;
	struct peer peer;
	uint64_t peer_guid; /* of the peer's port, which JSON leaves out; 0 if not known */
	uint8_t type; /* NODE_ADAPTER or NODE_ROUTER; 0 if not known */
	uint8_t state, host_state, reason, caveats;
	bool forgotten;
	uint32_t silence; /* the id of one that covers it, or 0; the server fills that in */
	int64_t since;
	int64_t crashed_at; /* when its kernel fell silent, while its host.down holds; or 0 */
	struct event_id cause;
	/*
	 * Until then its kernel should have answered a probe and had not, or was not asked. It is
	 * NEVER while that lasts, and 0 if the kernel has answered from the start.
	 */
	int64_t unheard_until;
	/* If no path reaches its switch, the lowest GUID of those that are still joined to it. */
	uint64_t island;
};

/* One port of a switch, or the port of an adapter or router. */
struct link_end {
	uint64_t guid; /* of the port; a switch's ports all have that of its port 0 */
	uint8_t num;
};

/* So many failures of a cable in 12 hours make it unreliable. */
#define UNRELIABLE_FAILURES 3

/* The failures that were a cable's own. */
struct failures {
	uint32_t count; /* in the last 12 hours, and all since it became unreliable */
	uint32_t at[UNRELIABLE_FAILURES]; /* in seconds by the wall clock, the newest first; or 0 */
};

/* The error counters at one end of a cable, as they were last read. */
struct counters {
	bool were_read;
	uint8_t saturated; /* a bit for each that is stuck at its maximum */
	uint32_t values[COUNTERS];
};

/* Any cable, a host's too. */
struct link_status {
	struct link_end end[2]; /* the first is what events call "port", the second "peer" */
	/*
	 * What link.down or link.up last said. It stays STATE_UNKNOWN for a
	 * host's cable, and STATE_UP while a dead switch's event stands for it.
	 */
	uint8_t state;
	bool active; /* it carried data when it was last read */
	bool in_init; /* it had trained, and no SM had activated it */
	bool forgotten;
	bool has[DEFECTS];
	struct rate rate;
	struct rate best; /* that it has had */
	struct rate could_be; /* by that, and by what its ends can do */
	struct error_count errors; /* while it has that defect */
	struct failures failures;
	struct counters counters[2]; /* these are not saved */
	uint32_t silence;
	int64_t since; /* its last link.down or link.up, or its port's last down or up; or 0 */
	int64_t defect_since[DEFECTS]; /* the time of the event that began each that it has, or 0 */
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

/* All that has been told as of the event @id, in plain arrays. */
struct inventory {
	struct event_id id;
	bool view_lost, master_missing;
	int64_t lost_at, master_missed_at; /* the times of the events that began those, or 0 */
	bool is_partial; /* it lacks what has had no event, so a port that it lacks is no news */
	struct port_status *ports;
	struct link_status *links;
	struct switch_status *switches;
	size_t port_count, link_count, switch_count;
};

/* Has room for so many of each, and counts of 0. Returns NULL without memory. */
struct inventory *inventory_new(size_t ports, size_t links, size_t switches);
/* Adds a copy, with its aliases, for which there is room. Returns false without memory. */
bool inventory_add_port(struct inventory *inventory, const struct port_status *status);
void inventory_free(struct inventory *inventory);

static inline bool link_end_equal(struct link_end a, struct link_end b)
{
	return a.guid == b.guid && a.num == b.num;
}

#endif
