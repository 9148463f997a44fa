/* SPDX-License-Identifier: BSD-2-Clause */
#include <errno.h>
#include <infiniband/mad.h>
#include <string.h>

#include "plugin/prober/datagram.h"
#include "plugin/prober/subscription.h"
#include "plugin/proto/sweep.h"

#define HEADER_LEN 24
#define HOST_ATTRIBUTE 1
/* This PortState is a passing error on a link that stays Active. */
#define PORT_ACTIVE_DEFER 5
#define SM_STATE_MASTER 3
/* Without this in the modifier, a switch may give any extended speed as QDR. */
#define KNOWS_EXTENDED_SPEEDS (UINT32_C(1) << 31)

/* These are bits of the two capability masks of the performance class. */
#define SUMS_PORTS (1 << 8)
#define HAS_WIDE_ERROR_COUNTERS (1 << 1)

_Static_assert(IB_PC_DATA_OFFS == IB_SMP_DATA_OFFS, "Each attribute that is read has one offset.");

static void read_port_info(uint8_t *data, struct probe_reply *reply)
{
	uint32_t state = mad_get_field(data, 0, IB_PORT_STATE_F);

	if (state == PORT_ACTIVE_DEFER)
		state = PORT_ACTIVE;
	reply->port = (struct port_reply){
		.state = state <= PORT_ACTIVE ? state : PORT_UNREAD,
		.prefix = mad_get_field64(data, 0, IB_PORT_GID_PREFIX_F),
		.lid = mad_get_field(data, 0, IB_PORT_LID_F),
		.lmc = mad_get_field(data, 0, IB_PORT_LMC_F),
		.master_lid = mad_get_field(data, 0, IB_PORT_SMLID_F),
		.sm_sl = mad_get_field(data, 0, IB_PORT_SMSL_F),
		.rate = rate_of_port_info(data, true),
		.ability = ability_of_port_info(data, true),
	};
}

static void read_node_info(uint8_t *data, struct probe_reply *reply)
{
	reply->node = (struct node_reply){
		.guid = mad_get_field64(data, 0, IB_NODE_PORT_GUID_F),
		.node_guid = mad_get_field64(data, 0, IB_NODE_GUID_F),
		.vendor = mad_get_field(data, 0, IB_NODE_VENDORID_F),
		.device = mad_get_field(data, 0, IB_NODE_DEVID_F),
		.type = mad_get_field(data, 0, IB_NODE_TYPE_F),
		.port_count = mad_get_field(data, 0, IB_NODE_NPORTS_F),
		.num = mad_get_field(data, 0, IB_NODE_LOCAL_PORT_F),
	};
}

static void read_description(uint8_t *data, struct probe_reply *reply)
{
	memcpy(reply->description, data, sizeof(reply->description));
}

static void read_guids(uint8_t *data, struct probe_reply *reply)
{
	for (size_t i = 0; i < GUIDS_PER_BLOCK; i++)
		reply->guids[i] = mad_get_field64(data + i * sizeof(uint64_t), 0, IB_GUID_GUID0_F);
}

static void read_switch_info(uint8_t *data, struct probe_reply *reply)
{
	reply->link_has_changed = mad_get_field(data, 0, IB_SW_STATE_CHANGE_F);
}

static void read_routes(uint8_t *data, struct probe_reply *reply)
{
	memcpy(reply->out_ports, data, sizeof(reply->out_ports));
}

static void read_sm_info(uint8_t *data, struct probe_reply *reply)
{
	reply->sm.guid = mad_get_field64(data, 0, IB_SMINFO_GUID_F);
	reply->sm.is_master = mad_get_field(data, 0, IB_SMINFO_STATE_F) == SM_STATE_MASTER;
}

static void read_counter_class(uint8_t *data, struct probe_reply *reply)
{
	reply->counter_class.sums_ports = !!(mad_get_field(data, 0, IB_CPI_CAPMASK_F) & SUMS_PORTS);
	reply->counter_class.is_wide =
		!!(mad_get_field(data, 0, IB_CPI_CAPMASK2_F) & HAS_WIDE_ERROR_COUNTERS);
}

static const struct {
	enum MAD_FIELDS narrow, wide;
} counter_fields[COUNTERS] = {
	[COUNTER_SYMBOL] = { IB_PC_ERR_SYM_F, IB_PC_EXT_ERR_SYM_F },
	[COUNTER_RECOVERY] = { IB_PC_LINK_RECOVERS_F, IB_PC_EXT_LINK_RECOVERS_F },
	[COUNTER_RECEIVE] = { IB_PC_ERR_RCV_F, IB_PC_EXT_ERR_RCV_F },
	[COUNTER_INTEGRITY] = { IB_PC_ERR_LOCALINTEG_F, IB_PC_EXT_ERR_LOCALINTEG_F },
	[COUNTER_OVERRUN] = { IB_PC_ERR_EXCESS_OVR_F, IB_PC_EXT_ERR_EXCESS_OVR_F },
	[COUNTER_LINK_DOWNED] = { IB_PC_LINK_DOWNED_F, IB_PC_EXT_LINK_DOWNED_F },
	[COUNTER_UPSTREAM] = { IB_PC_ERR_PHYSRCV_F, IB_PC_EXT_ERR_PHYSRCV_F },
	[COUNTER_DISCARDS] = { IB_PC_XMT_DISCARDS_F, IB_PC_EXT_XMT_DISCARDS_F },
};

static void read_counters(uint8_t *data, struct probe_reply *reply)
{
	for (int i = 0; i < COUNTERS; i++)
		reply->counters[i] = mad_get_field(data, 0, counter_fields[i].narrow);
}

static void read_wide_counters(uint8_t *data, struct probe_reply *reply)
{
	for (int i = 0; i < COUNTERS; i++)
		reply->counters[i] = mad_get_field64(data, 0, counter_fields[i].wide);
}

static const struct kind {
	uint8_t class;
	uint16_t attribute;
	/* Takes the attribute of a good reply; NULL if the reply itself is all that counts. */
	void (*read)(uint8_t *data, struct probe_reply *reply);
} kinds[PROBE_KINDS] = {
	[PROBE_PORT_INFO] = { IB_SMI_DIRECT_CLASS, IB_ATTR_PORT_INFO, read_port_info },
	[PROBE_NODE_INFO] = { IB_SMI_DIRECT_CLASS, IB_ATTR_NODE_INFO, read_node_info },
	[PROBE_NAME] = { IB_SMI_DIRECT_CLASS, IB_ATTR_NODE_DESC, read_description },
	[PROBE_GUIDS] = { IB_SMI_DIRECT_CLASS, IB_ATTR_GUID_INFO, read_guids },
	[PROBE_SWITCH_INFO] = { IB_SMI_DIRECT_CLASS, IB_ATTR_SWITCH_INFO, read_switch_info },
	[PROBE_ROUTES] = { IB_SMI_DIRECT_CLASS, IB_ATTR_LINEARFORWTBL, read_routes },
	[PROBE_SM_INFO] = { IB_SMI_DIRECT_CLASS, IB_ATTR_SMINFO, read_sm_info },
	[PROBE_COUNTER_CLASS] = { IB_PERFORMANCE_CLASS, CLASS_PORT_INFO, read_counter_class },
	[PROBE_COUNTERS] = { IB_PERFORMANCE_CLASS, IB_GSI_PORT_COUNTERS, read_counters },
	[PROBE_WIDE_COUNTERS] = { IB_PERFORMANCE_CLASS, IB_GSI_PORT_COUNTERS_EXT,
				  read_wide_counters },
	[PROBE_SUBSCRIBE] = { IB_SA_CLASS, IB_SA_ATTR_INFORMINFO, NULL },
	[PROBE_HOST] = { HOST_CLASS, HOST_ATTRIBUTE, NULL },
};

bool probe_is_directed(enum probe_kind kind)
{
	return kinds[kind].class == IB_SMI_DIRECT_CLASS;
}

static void set_route(uint8_t mad[MAD_LEN], const struct probe *p)
{
	mad_set_field64(mad, 0, IB_MAD_MKEY_F, p->m_key);
	mad_set_field(mad, 0, IB_DRSMP_HOPCNT_F, p->hops);
	mad_set_field(mad, 0, IB_DRSMP_DRSLID_F, PERMISSIVE_LID);
	mad_set_field(mad, 0, IB_DRSMP_DRDLID_F, PERMISSIVE_LID);
	mad_set_array(mad, 0, IB_DRSMP_PATH_F, (void *)p->path);
}

static uint32_t modifier_of(const struct probe *p)
{
	if (p->kind == PROBE_ROUTES)
		return p->lid / LIDS_PER_BLOCK;
	if (p->kind != PROBE_PORT_INFO)
		return p->kind == PROBE_GUIDS ? p->port : 0;
	return p->plain ? p->port : p->port | KNOWS_EXTENDED_SPEEDS;
}

void datagram_build(uint8_t mad[MAD_LEN], const struct probe *p)
{
	const struct kind *kind = &kinds[p->kind];

	memset(mad, 0, MAD_LEN);
	mad_set_field(mad, 0, IB_MAD_BASEVER_F, 1);
	mad_set_field(mad, 0, IB_MAD_CLASSVER_F, 1);
	mad_set_field(mad, 0, IB_MAD_METHOD_F, IB_MAD_METHOD_GET);
	mad_set_field(mad, 0, IB_MAD_MGMTCLASS_F, kind->class);
	mad_set_field(mad, 0, IB_MAD_ATTRID_F, kind->attribute);
	mad_set_field(mad, 0, IB_MAD_ATTRMOD_F, modifier_of(p));
	/* The kernel overwrites the upper half. */
	mad_set_field64(mad, 0, IB_MAD_TRID_F, p->token);
	if (probe_is_directed(p->kind))
		set_route(mad, p);
	if (kind->class == HOST_CLASS)
		mad_set_field(mad, 0, IB_VEND2_OUI_F, HOST_OUI);
	if (p->kind == PROBE_COUNTERS || p->kind == PROBE_WIDE_COUNTERS)
		mad_set_field(mad, IB_PC_DATA_OFFS, IB_PC_PORT_SELECT_F, p->port);
	if (p->kind == PROBE_SUBSCRIBE)
		subscription_build(mad, true);
}

/* Returns PROBE_KINDS if it is none of ours. */
static enum probe_kind kind_of(uint8_t *mad)
{
	uint32_t class = mad_get_field(mad, 0, IB_MAD_MGMTCLASS_F);
	uint32_t attribute = mad_get_field(mad, 0, IB_MAD_ATTRID_F);

	for (int i = 0; i < PROBE_KINDS; i++) {
		if (kinds[i].class == class &&
		    (kinds[i].attribute == attribute || class == HOST_CLASS))
			return i;
	}
	return PROBE_KINDS;
}

bool datagram_parse(uint8_t *mad, size_t len, int error, struct probe_reply *reply)
{
	enum probe_kind kind = len >= HEADER_LEN ? kind_of(mad) : PROBE_KINDS;

	if (kind == PROBE_KINDS)
		return false;
	memset(reply, 0, sizeof(*reply));
	reply->kind = kind;
	reply->token = (uint32_t)mad_get_field64(mad, 0, IB_MAD_TRID_F);
	if (error) {
		reply->result = error == ETIMEDOUT ? PROBE_TIMED_OUT : PROBE_FAILED;
		reply->error = error;
		return true;
	}
	if (!mad_get_field(mad, 0, IB_MAD_RESPONSE_F) || (kinds[kind].read && len < MAD_LEN))
		return false;
	reply->mad_status = mad_get_field(
		mad, 0, probe_is_directed(kind) ? IB_DRSMP_STATUS_F : IB_MAD_STATUS_F);
	if (!reply->mad_status && kinds[kind].read)
		kinds[kind].read(mad + IB_SMP_DATA_OFFS, reply);
	return true;
}
