/* SPDX-License-Identifier: BSD-2-Clause */
/* What the tracker is told and what it asks, as plain values in host order. */
#ifndef IBHERALD_TRACKER_OBSERVATION_H
#define IBHERALD_TRACKER_OBSERVATION_H

#include "common/model/event.h"

/* PortInfo's PortState. */
enum port_state { PORT_UNREAD, PORT_DOWN, PORT_INIT, PORT_ARMED, PORT_ACTIVE };

enum sweep_kind {
	SWEEP_DISCOVERED, /* OpenSM has read the fabric, and not yet set it up */
	SWEEP_ROUTED, /* it has set it up, as master */
	SWEEP_STANDBY, /* it has read the fabric and found another master */
	SWEEP_CUT_OFF, /* it found its own link down */
	SWEEP_NAMES, /* no sweep: only the nodes' names are valid */
};

/* A switch, or one port of an adapter or router. */
struct sweep_node {
	uint64_t guid, node_guid;
	uint32_t first_port; /* in the sweep's ports */
	uint16_t lid;
	uint8_t type, lmc;
	uint8_t num; /* the port's number, or a switch's count of ports */
	bool changed; /* SwitchInfo's PortStateChange */
	char name[NAME_LEN]; /* empty if not known */
};

struct sweep_port {
	uint64_t far_guid; /* 0 if OpenSM found nobody there */
	uint8_t far_num, state;
	struct rate rate;
};

/* OpenSM's tables. Each value was read at some time from @started to @ended. */
struct sweep {
	enum sweep_kind kind;
	bool errors;
	int64_t started, ended;
	uint64_t prefix;
	size_t node_count;
	struct sweep_node *nodes;
	struct sweep_port *ports;
};

enum probe_kind { PROBE_PORT_INFO, PROBE_NODE_INFO, PROBE_HOST, PROBE_KINDS };

#define HOPS_MAX 63

/* One Get. A host probe goes to @lid, and the others along @path. */
struct probe {
	uint64_t lane; /* the node that is asked; each has its own window */
	uint32_t token;
	uint16_t timeout_ms, lid;
	uint8_t kind, port, hops;
	bool urgent;
	uint8_t path[HOPS_MAX + 1]; /* from index 1, as in the datagram */
};

enum probe_result {
	PROBE_ANSWERED,
	PROBE_TIMED_OUT,
	PROBE_FAILED, /* see @error */
	PROBE_SKIPPED, /* not sent, as an earlier one in its lane timed out */
};

struct probe_reply {
	uint64_t guid; /* NodeInfo's PortGUID */
	uint32_t token;
	int32_t error; /* an errno */
	uint16_t mad_status, lid;
	uint8_t kind, result, port_state;
};

#endif
