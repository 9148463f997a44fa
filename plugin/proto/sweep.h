/* SPDX-License-Identifier: BSD-2-Clause */
/* A copy of OpenSM's tables, as plain values in host order. */
#ifndef IBHERALD_PLUGIN_PROTO_SWEEP_H
#define IBHERALD_PLUGIN_PROTO_SWEEP_H

#include "common/model/address/address.h"
#include "common/model/terms.h"
#include "plugin/proto/probe.h"

#define ROUTING_NAME_LEN 32

enum sweep_kind {
	SWEEP_DISCOVERED, /* OpenSM has read the fabric, and not yet set it up */
	SWEEP_ROUTED, /* OpenSM has set the fabric up, as master */
	SWEEP_STANDBY, /* it has read the fabric and found another master */
	SWEEP_CUT_OFF, /* it found its own link down */
	SWEEP_NAMES, /* no sweep: only the nodes' names are valid */
};

/* A switch, or one port of an adapter or router. */
struct sweep_node {
	uint64_t guid, node_guid;
	uint64_t m_key; /* as the port last gave it to OpenSM */
	uint32_t first_port; /* in the sweep's ports */
	uint16_t lid, device;
	uint8_t type, lmc, sm_sl;
	uint8_t num; /* the port's number, or a switch's count of ports */
	bool has_sm; /* its CapabilityMask says that a subnet manager runs on it */
	bool changed; /* SwitchInfo's PortStateChange */
	char name[NAME_LEN]; /* empty if not known */
};

struct sweep_port {
	uint64_t far_guid; /* 0 if OpenSM found nobody there */
	uint8_t far_num, state;
	bool is_disabled;
	uint8_t mtu; /* as in struct port_reply */
	struct rate rate;
	struct port_capability ability; /* the widths and speeds that both ends have */
};

/* Each value was read at some time from @started to @ended. */
struct sweep {
	enum sweep_kind kind;
	bool errors;
	/* If OpenSM has not routed with its first routing engine: that one, and the one it took. */
	char failed_routing[ROUTING_NAME_LEN], used_routing[ROUTING_NAME_LEN];
	int64_t started, ended;
	uint64_t prefix;
	size_t node_count, port_count;
	struct sweep_node *nodes;
	struct sweep_port *ports;
};

/* The GUID of a virtual function, and that of its port. */
struct alias {
	uint64_t port, guid;
};

/* The rate in the 64 bytes of a PortInfo. Its extended speeds count only with @has_extended. */
struct rate rate_of_port_info(const uint8_t *info, bool has_extended);
struct port_capability ability_of_port_info(const uint8_t *info, bool has_extended);
/* The best rate that an ability allows. */
struct rate rate_of_ability(struct port_capability ability);

/* These three read PortInfo's NeighborMTU, its PortPhysicalState, and IsSM in its CapabilityMask.
 */
static inline uint8_t port_info_mtu(const uint8_t *info)
{
	return info[36] >> 4;
}

static inline bool port_info_is_disabled(const uint8_t *info)
{
	return info[33] >> 4 == 3;
}

static inline bool port_info_has_sm(const uint8_t *info)
{
	return info[23] & 2;
}

static inline struct port_capability ability_of_both(struct port_capability a,
						     struct port_capability b)
{
	return (struct port_capability){ a.widths & b.widths, a.speeds & b.speeds };
}

/* A sweep travels as one block of this size: the struct, its nodes, and then its ports. */
size_t sweep_size(size_t nodes, size_t ports);
/* Points the arrays of such a block to their places, by its count of nodes. */
void sweep_place_arrays(struct sweep *s);
/* Copies a block that need not be aligned. Returns NULL without memory, or if @len is wrong. */
struct sweep *sweep_copy(const void *block, size_t len);

#endif
