/* SPDX-License-Identifier: BSD-2-Clause */
/* Events and port states as plain values, and the words that name their parts. */
#ifndef IBHERALD_COMMON_MODEL_EVENT_H
#define IBHERALD_COMMON_MODEL_EVENT_H

#include "common/model/fabric.h"

#define EVENT_VERSION 1
#define ID_TEXT_LEN 32
#define EVENT_LINE_MAX (16 * KIB)

/*
 * @run is drawn at random when OpenSM starts, so an event that was delivered
 * but never reached the disk keeps its id to itself. @seq goes on from the
 * journal's last event, so a missing event shows as a missing number.
 */
struct event_id {
	uint32_t run;
	uint64_t seq;
};

enum event_type {
	EVENT_PORT_DOWN,
	EVENT_PORT_UP,
	EVENT_HOST_DOWN,
	EVENT_HOST_UP,
	EVENT_LINK_DOWN,
	EVENT_LINK_UP,
	EVENT_LINK_FLAPPING,
	EVENT_LINK_STABLE,
	EVENT_LINK_DEGRADED,
	EVENT_SWITCH_DOWN,
	EVENT_SWITCH_UP,
	EVENT_SM_MASTER,
	EVENT_SM_STANDBY,
	EVENT_SM_ISOLATED,
	EVENT_SM_STOPPED,
	EVENT_VIEW_LOST,
	EVENT_VIEW_RESTORED,
	EVENT_TRAP_NOTICE,
	EVENT_ADDRESS_CHANGED,
	EVENT_TYPES,
};

enum state { STATE_UNKNOWN, STATE_UP, STATE_DOWN, STATES };

enum role { ROLE_STARTING, ROLE_MASTER, ROLE_STANDBY, ROLE_ISOLATED, ROLE_STOPPED, ROLES };

enum reason {
	REASON_NONE,
	REASON_LINK_DOWN,
	REASON_UNREACHABLE,
	REASON_NOT_RESPONDING,
	REASON_NO_ANSWER,
	REASON_STARTING,
	REASON_STANDBY,
	REASON_ISOLATED,
	REASON_SWITCH_SILENT,
	REASON_HOSTS_SILENT,
	REASON_NO_PROBER,
	REASONS,
};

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
};
#define EVIDENCES 9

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
	SPEEDS,
};

extern const char *const event_names[EVENT_TYPES];
extern const char *const state_names[STATES];
extern const char *const role_names[ROLES];
extern const char *const reason_names[REASONS];
extern const char *const evidence_names[EVIDENCES];
extern const char *const speed_names[SPEEDS];

struct rate {
	uint8_t lanes; /* 0 if not known */
	uint8_t speed;
};

/* A Notice attribute. Only @details is still in network byte order. */
struct notice {
	bool generic;
	uint16_t number; /* of the trap; for a vendor's, the device id */
	uint16_t issuer_lid;
	uint32_t producer; /* node type, or vendor id */
	uint64_t issuer_guid;
	uint8_t details[54];
};

struct event {
	enum event_type type;
	enum reason reason;
	unsigned int evidence;
	struct event_id id, cause;
	int64_t time;
	uint64_t sm;
	struct port port; /* or the switch, or the issuer of a trap */
	struct peer peer;
	union {
		struct {
			struct rate before, after;
		} degraded;
		struct {
			uint32_t ports, hosts;
		} held;
		struct {
			struct notice notice;
			uint32_t suppressed;
		} trap;
		struct port before; /* address.changed */
	};
};

/* One entry of /v1/ports. */
struct port_status {
	struct port port;
	struct peer peer;
	uint8_t state, host_state, reason;
	int64_t since;
	struct event_id cause;
};

const char *id_format(char out[ID_TEXT_LEN], struct event_id id);
bool id_parse(const char *text, struct event_id *id);

static inline bool id_equal(struct event_id a, struct event_id b)
{
	return a.run == b.run && a.seq == b.seq;
}

#endif
