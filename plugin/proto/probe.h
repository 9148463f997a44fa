/* SPDX-License-Identifier: BSD-2-Clause */
/* What the engine asks of the prober and what comes back, as plain values in host order. */
#ifndef IBHERALD_PROTO_PROBE_H
#define IBHERALD_PROTO_PROBE_H

#include "common/model/address.h"
#include "common/model/terms.h"

/* The values are those of PortInfo's PortState. */
enum port_state { PORT_UNREAD, PORT_DOWN, PORT_INIT, PORT_ARMED, PORT_ACTIVE };

enum probe_kind {
	PROBE_PORT_INFO,
	PROBE_NODE_INFO,
	PROBE_NAME,
	PROBE_SM_INFO,
	PROBE_HOST,
	PROBE_SUBSCRIBE,
	PROBE_GUIDS,
	PROBE_COUNTER_CLASS, /* what a node's counters can do */
	PROBE_COUNTERS,
	PROBE_WIDE_COUNTERS, /* the same with 64 bits each */
	PROBE_SWITCH_INFO,
	PROBE_ROUTES, /* the block of a switch's forwarding table that has @lid */
	PROBE_KINDS
};

static inline bool probe_is_for_counters(enum probe_kind kind)
{
	return kind == PROBE_COUNTER_CLASS || kind == PROBE_COUNTERS || kind == PROBE_WIDE_COUNTERS;
}

#define HOPS_MAX 63
#define GUIDS_PER_BLOCK 8
#define LIDS_PER_BLOCK 64
/* In place of a port's number, this asks a switch for the sums of its counters. */
#define ALL_PORTS 0xff

/* The widths and speeds that a port supports and has enabled. A zeroed struct is not known. */
struct ability {
	uint8_t widths; /* the bits are PortInfo's */
	uint8_t speeds; /* a bit for each from SDR on, with none for FDR10 */
};

/* One Get, or the Set that subscribes. It goes along @path or to @lid, by its kind. */
struct probe {
	uint64_t lane; /* the GUID of the node that is asked, which has its own window; or 0 */
	uint64_t m_key;
	uint32_t token; /* comes back in the reply */
	uint16_t timeout_ms, lid;
	uint8_t kind, hops;
	uint8_t port; /* or the block of GUIDs */
	uint8_t sl; /* the service level on the way to @lid */
	bool urgent;
	bool plain; /* PortInfo is asked for without the flag that admits extended speeds */
	uint8_t path[HOPS_MAX + 1]; /* from index 1, as in the datagram */
};

enum probe_result {
	PROBE_ANSWERED,
	PROBE_TIMED_OUT,
	PROBE_FAILED, /* see @error */
	PROBE_SKIPPED, /* not sent, as an earlier one in its lane timed out */
};

/* The member of the union that is set goes by @kind. */
struct probe_reply {
	uint32_t token;
	int32_t error; /* an errno */
	uint16_t mad_status;
	uint8_t kind, result;
	union {
		struct port_reply {
			uint64_t prefix;
			uint16_t lid, master_lid;
			uint8_t state, lmc, sm_sl;
			struct rate rate;
			struct ability ability;
		} port;
		struct node_reply {
			uint64_t guid, node_guid;
			uint32_t vendor;
			uint16_t device;
			uint8_t type, port_count;
			uint8_t num; /* the port by which the probe came in */
		} node;
		struct {
			uint64_t guid;
			uint8_t is_master;
		} sm;
		uint8_t link_has_changed; /* SwitchInfo's PortStateChange */
		uint64_t guids[GUIDS_PER_BLOCK];
		uint8_t out_ports[LIDS_PER_BLOCK];
		struct {
			uint8_t sums_ports, is_wide;
		} counter_class;
		uint64_t counters[COUNTERS];
		char description[64]; /* as it came: any bytes, and perhaps no end */
	};
};

#endif
