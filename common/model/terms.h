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
	REASONS,
};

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
};
#define EVIDENCES 10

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

extern const char *const state_names[STATES];
extern const char *const role_names[ROLES];
extern const char *const node_type_names[NODE_TYPES];
extern const char *const reason_names[REASONS]; /* NULL for REASON_NONE */
extern const char *const evidence_names[EVIDENCES]; /* by the number of the bit */
extern const char *const speed_names[SPEEDS];

static inline bool rate_equal(struct rate a, struct rate b)
{
	return a.lanes == b.lanes && a.speed == b.speed;
}

/* Whether @now is narrower or slower than @before. An unknown speed is not slower. */
bool rate_is_lower(struct rate now, struct rate before);

#endif
