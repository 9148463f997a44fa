/* SPDX-License-Identifier: BSD-2-Clause */
/* What the engine asks of the prober and what comes back, as plain values in host order. */
#ifndef IBHERALD_PLUGIN_PROTO_PROBE_H
#define IBHERALD_PLUGIN_PROTO_PROBE_H

#include "common/model/address/address.h"
#include "common/model/store/link_health.h"
#include "common/model/terms.h"
#include "common/routes/route_record.h"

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
	PROBE_WIDE_COUNTERS, /* those of data, and on some nodes all, with 64 bits each */
	PROBE_TICK, /* the unit in which a switch counts waiting */
	PROBE_SWITCH_INFO,
	PROBE_ROUTES, /* the block of a switch's forwarding table that has @lid */
	PROBE_PKEYS,
	PROBE_GROUP, /* the IPoIB broadcast group of the partition @about[0] */
	PROBE_PATH, /* the service level from the LID @about[0] to @about[1] */
	PROBE_FEC_MODE,
	PROBE_FEC_COUNTERS,
	PROBE_PORT_USE, /* what NVIDIA's MlnxExtPortInfo says that a port is for */
	PROBE_VIRTUAL_PORT, /* the one with the index @about[0] */
	PROBE_BIT_ERRORS, /* NVIDIA's register PPCNT */
	PROBE_MODULE, /* NVIDIA's register PDDR */
	PROBE_KINDS
};

static inline bool probe_is_for_counters(enum probe_kind kind)
{
	return kind == PROBE_COUNTER_CLASS || kind == PROBE_COUNTERS ||
	       kind == PROBE_WIDE_COUNTERS || kind == PROBE_TICK || kind == PROBE_FEC_COUNTERS;
}

static inline bool probe_is_for_register(enum probe_kind kind)
{
	return kind == PROBE_BIT_ERRORS || kind == PROBE_MODULE;
}

/* What is asked of each end of a cable besides its state and counters, in this order. */
enum attribute { OF_PORT_USE, OF_MODULE, OF_FEC_MODE, OF_FEC_COUNTERS, OF_BIT_ERRORS, ATTRIBUTES };

/* Which layout the FEC counters of a port have. */
enum fec_mode { FEC_OTHER, FEC_FIRE_CODE, FEC_REED_SOLOMON };

/* Whether it is a Get to the master's subnet administrator. */
static inline bool probe_is_for_sa(enum probe_kind kind)
{
	return kind == PROBE_GROUP || kind == PROBE_PATH;
}

#define HOPS_MAX 63
#define GUIDS_PER_BLOCK 8
#define PKEYS_PER_BLOCK 32
/* In place of a port's number, this asks a switch for the sums of its counters. */
#define ALL_PORTS 0xff

/* The widths and speeds that a port supports and has enabled. A zeroed struct is not known. */
struct port_capability {
	uint8_t widths; /* the bits are PortInfo's */
	uint8_t speeds; /* a bit for each from SDR on, with none for FDR10 */
};

/* One Get, or the Set that subscribes. It goes along @path or to @lid, by its kind. */
struct probe {
	uint64_t lane; /* the asked node's GUID, to limit the probes per node; 0 for no limit */
	uint64_t key; /* that of its class */
	uint32_t token; /* comes back in the reply */
	uint16_t timeout_ms, lid;
	uint16_t about[2];
	uint8_t kind, hops;
	uint8_t port; /* or the block of GUIDs or P_Keys */
	uint8_t sl; /* the service level on the way to @lid */
	bool urgent, is_background;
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
			uint8_t is_disabled, has_sm, can_have_virtual_ports;
			uint8_t mtu; /* NeighborMTU: 1 is 256 bytes, and each more doubles that */
			struct rate rate;
			struct port_capability ability;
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
			uint8_t is_master, is_standby, priority;
		} sm;
		struct {
			uint16_t top; /* LinearFDBTop */
			uint8_t link_has_changed; /* PortStateChange */
		} switch_info;
		struct group_reply {
			uint8_t mtu, rate; /* their codes */
		} group;
		uint8_t path_sl;
		uint16_t pkeys[PKEYS_PER_BLOCK];
		uint64_t guids[GUIDS_PER_BLOCK];
		uint8_t out_ports[LIDS_PER_BLOCK];
		struct {
			uint8_t sums_ports, is_wide, has_data, has_wait, has_fec;
		} counter_class;
		uint8_t tick, fec_mode;
		struct fec_reply {
			uint32_t corrected_symbols, uncorrectable_blocks; /* with Reed-Solomon */
			uint32_t uncorrectable_in_lanes; /* with Fire code */
		} fec;
		struct {
			uint8_t is_management, leads_to_aggregation_node;
		} port_use;
		uint64_t virtual_guid;
		struct bit_reply {
			uint64_t bits, corrected_bits, symbol_errors;
			float raw, effective, symbol;
		} bit_errors;
		struct module module; /* its texts are as they came, and it has every lane */
		uint64_t counters[PORT_COUNTERS];
		char description[64]; /* as it came: any bytes, and perhaps no final NUL */
	};
};

#endif
