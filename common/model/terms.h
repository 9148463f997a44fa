/* SPDX-License-Identifier: BSD-2-Clause */
/* The small enumerations that events and states are made of, and the word for each value. */
#ifndef IBHERALD_COMMON_MODEL_TERMS_H
#define IBHERALD_COMMON_MODEL_TERMS_H

#include "common/util/base.h"

enum state { STATE_UNKNOWN, STATE_UP, STATE_DOWN, STATES };

enum role {
	ROLE_STARTING,
	ROLE_MASTER,
	ROLE_STANDBY,
	ROLE_OBSERVER,
	ROLE_ISOLATED,
	ROLE_STOPPED,
	ROLES
};

/* The values are those of NodeInfo's NodeType. */
enum node_type { NODE_ADAPTER = 1, NODE_SWITCH, NODE_ROUTER, NODE_TYPES };

/* Why something is down, unknown or forgotten. */
enum reason {
	REASON_NONE,
	REASON_LINK_DOWN,
	REASON_UNREACHABLE,
	REASON_NOT_RESPONDING,
	REASON_NO_ANSWER,
	REASON_STARTING,
	REASON_STANDBY, /* only earlier versions give this one */
	REASON_ISOLATED,
	REASON_SWITCH_NOT_RESPONDING,
	REASON_HOSTS_SILENT,
	REASON_NO_PROBER,
	REASON_STALLED,
	REASON_NOT_PROBED,
	REASON_REPLACED,
	REASON_FORGOTTEN,
	REASON_RETIRED, /* a person has had it forgotten */
	REASON_CUT_OFF,
	REASON_NO_ROUTE,
	REASON_TABLE_FULL,
	REASON_ACCEPTED,
	/* What is at the root of congestion. The order of these is stored. */
	REASON_SLOW_HOST,
	REASON_MANY_SENDERS,
	REASON_MANY_ROUTES,
	REASON_LOST_UPLINKS,
	REASON_SLOW_LINK,
	REASON_DISCARDS,
	REASON_NO_FULL_LINK,
	REASON_COUNTER_STUCK, /* whether the port waits cannot be read */
	REASONS,
};

/* What else is known of a port or a link. Each is a flag of its own in JSON. */
enum caveat {
	CAVEAT_NOT_ACTIVATED = 1 << 0, /* its link has trained, and is in Init */
	CAVEAT_RECOVERING = 1 << 1, /* its links carry data again, but it is not yet told as up */
	CAVEAT_HOST_ANSWERS = 1 << 2, /* its kernel may still answer on another port */
	CAVEAT_NO_KERNEL = 1 << 3, /* it is a router's, or has only firmware behind it */
	CAVEAT_BOOTING = 1 << 4, /* its kernel has not answered since its link came up */
	CAVEAT_DISABLED = 1 << 5, /* someone has turned off a port of its cable */
	CAVEAT_MANAGEMENT = 1 << 6, /* the link joins two chips of one switch, for management */
};
#define CAVEATS 7

/* What was observed. An event may rest on several of these. */
enum evidence {
	BY_TRAP_128 = 1 << 0,
	BY_TRAP_64 = 1 << 1,
	BY_TRAP_65 = 1 << 2,
	BY_SWEEP = 1 << 3,
	BY_HOST_PROBE = 1 << 4,
	BY_PORT_INFO = 1 << 5,
	BY_NODE_INFO = 1 << 6,
	BY_SM_STATE = 1 << 7,
	BY_TRAP = 1 << 8,
	BY_WATCHDOG = 1 << 9,
	BY_COUNTERS = 1 << 10,
	BY_ADMINISTRATOR = 1 << 11,
};
#define EVIDENCES 12

enum speed {
	SPEED_UNKNOWN,
	SPEED_SDR,
	SPEED_DDR,
	SPEED_QDR,
	SPEED_FDR10,
	SPEED_FDR,
	SPEED_EDR,
	SPEED_HDR,
	SPEED_NDR,
	SPEED_XDR,
	SPEEDS,
};

struct rate {
	uint8_t lanes; /* 0 if not known */
	uint8_t speed;
};

/* What can be wrong with a cable that is not down. Each has an event to begin it and one to end it.
 */
enum defect { DEFECT_FLAPPING, DEFECT_ERRORS, DEFECT_UNRELIABLE, DEFECT_DEGRADED, DEFECTS };

/* The error counters of a port. Those before CABLE_COUNTERS show faults of the port's own cable. */
enum counter {
	COUNTER_SYMBOL,
	COUNTER_RECOVERY,
	COUNTER_RECEIVE,
	COUNTER_INTEGRITY,
	COUNTER_OVERRUN,
	CABLE_COUNTERS,
	COUNTER_LINK_DOWNED = CABLE_COUNTERS,
	COUNTER_UPSTREAM,
	COUNTER_DISCARDS,
	COUNTERS,
};

/* The further counters of a port. PortCounters has those before NARROW_COUNTERS. */
enum traffic_counter {
	COUNTER_RELAY = COUNTERS,
	COUNTER_SENT_CONSTRAINT,
	COUNTER_RECEIVED_CONSTRAINT,
	COUNTER_VL15_DROPPED,
	COUNTER_QP1_DROPPED,
	COUNTER_WAIT,
	NARROW_COUNTERS,
	COUNTER_SENT_DATA = NARROW_COUNTERS,
	COUNTER_RECEIVED_DATA,
	COUNTER_SENT_PACKETS,
	COUNTER_RECEIVED_PACKETS,
	COUNTER_SENT_UNICAST,
	COUNTER_RECEIVED_UNICAST,
	COUNTER_SENT_MULTICAST,
	COUNTER_RECEIVED_MULTICAST,
	PORT_COUNTERS,
};

/* The two counters of data count words of this many bytes. */
#define DATA_WORD 4

/* How much one counter of a cable has risen. */
struct error_count {
	uint64_t count;
	uint32_t seconds;
	uint8_t counter;
	uint8_t end; /* 0 for what events call "port", and 1 for "peer" */
};

extern const char *const state_names[STATES];
extern const char *const role_names[ROLES];
extern const char *const node_type_names[NODE_TYPES];
extern const char *const reason_names[REASONS]; /* NULL for REASON_NONE */
extern const char *const caveat_names[CAVEATS]; /* by the number of the bit */
extern const char *const evidence_names[EVIDENCES]; /* by the number of the bit */
extern const char *const speed_names[SPEEDS];

extern const char *const defect_names[DEFECTS];
extern const char *const counter_names[COUNTERS]; /* as perfquery has them */
extern const char *const end_names[2];

static inline bool rate_equal(struct rate a, struct rate b)
{
	return a.lanes == b.lanes && a.speed == b.speed;
}

/* Whether @now is narrower or slower than @before. An unknown speed is not slower. */
bool rate_is_lower(struct rate now, struct rate before);

/* The data that a link carries each way, without the bits of its line code. */
uint32_t rate_in_mbits(struct rate rate);

/* The wider of the two widths, and the faster of the two speeds. */
struct rate rate_highest(struct rate a, struct rate b);

#define SHORTFALL_LEN 48
/* "1x, could be 4x", with the speeds if those differ. */
const char *rate_shortfall(char out[SHORTFALL_LEN], struct rate now, struct rate could_be);

#endif
