/* SPDX-License-Identifier: BSD-2-Clause */
#include <errno.h>
#include <infiniband/mad.h>
#include <string.h>

#include "plugin/prober/datagram.h"
#include "plugin/prober/physical.h"
#include "plugin/prober/subscription.h"
#include "plugin/proto/sweep.h"

#define HEADER_LEN 24
#define HOST_ATTRIBUTE 1
/* This PortState means a transient error on a link that stays Active. */
#define PORT_ACTIVE_DEFER 5
#define SM_STATE_STANDBY 2
#define SM_STATE_MASTER 3
/* Without this in the modifier, a switch may give any extended speed as QDR. */
#define KNOWS_EXTENDED_SPEEDS (UINT32_C(1) << 31)

/* These are bits of the two capability masks of the performance class. */
#define SUMS_PORTS (1 << 8)
#define HAS_WIDE_DATA_COUNTERS (1 << 9 | 1 << 10)
#define HAS_WAIT_COUNTER (1 << 12)
#define HAS_FEC_COUNTERS (1 << 14)
#define HAS_WIDE_ERROR_COUNTERS (1 << 1)

/* These are bits of PortInfo's two capability masks. */
#define HAS_SECOND_MASK (1 << 15)
#define HAS_VIRTUAL_PORTS (1 << 2)

#define MASK_MGID (1 << 0)
#define MASK_DLID (1 << 4)
#define MASK_SLID (1 << 5)

_Static_assert(IB_PC_DATA_OFFS == IB_SMP_DATA_OFFS, "These two classes have their data alike.");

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
		.is_disabled = port_info_is_disabled(data),
		.has_sm = port_info_has_sm(data),
		.can_have_virtual_ports =
			mad_get_field(data, 0, IB_PORT_CAPMASK_F) & HAS_SECOND_MASK &&
			mad_get_field(data, 0, IB_PORT_CAPMASK2_F) & HAS_VIRTUAL_PORTS,
		.mtu = port_info_mtu(data),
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

static void read_pkeys(uint8_t *data, struct probe_reply *reply)
{
	for (size_t i = 0; i < PKEYS_PER_BLOCK; i++)
		reply->pkeys[i] = (uint16_t)(data[2 * i] << 8 | data[2 * i + 1]);
}

static void read_group(uint8_t *data, struct probe_reply *reply)
{
	reply->group.mtu = mad_get_field(data, 0, IB_SA_MCM_MTU_F);
	reply->group.rate = mad_get_field(data, 0, IB_SA_MCM_RATE_F);
}

static void read_path(uint8_t *data, struct probe_reply *reply)
{
	reply->path_sl = mad_get_field(data, 0, IB_SA_PR_SL_F);
}

static void read_switch_info(uint8_t *data, struct probe_reply *reply)
{
	reply->switch_info.top = mad_get_field(data, 0, IB_SW_LINEAR_FDB_TOP_F);
	reply->switch_info.link_has_changed = mad_get_field(data, 0, IB_SW_STATE_CHANGE_F);
}

static void read_routes(uint8_t *data, struct probe_reply *reply)
{
	memcpy(reply->out_ports, data, sizeof(reply->out_ports));
}

static void read_sm_info(uint8_t *data, struct probe_reply *reply)
{
	reply->sm.guid = mad_get_field64(data, 0, IB_SMINFO_GUID_F);
	reply->sm.is_master = mad_get_field(data, 0, IB_SMINFO_STATE_F) == SM_STATE_MASTER;
	reply->sm.is_standby = mad_get_field(data, 0, IB_SMINFO_STATE_F) == SM_STATE_STANDBY;
	reply->sm.priority = mad_get_field(data, 0, IB_SMINFO_PRIO_F);
}

static void read_counter_class(uint8_t *data, struct probe_reply *reply)
{
	uint32_t mask = mad_get_field(data, 0, IB_CPI_CAPMASK_F);

	reply->counter_class.sums_ports = !!(mask & SUMS_PORTS);
	reply->counter_class.has_data = !!(mask & HAS_WIDE_DATA_COUNTERS);
	reply->counter_class.has_wait = !!(mask & HAS_WAIT_COUNTER);
	reply->counter_class.has_fec = !!(mask & HAS_FEC_COUNTERS);
	reply->counter_class.is_wide =
		!!(mad_get_field(data, 0, IB_CPI_CAPMASK2_F) & HAS_WIDE_ERROR_COUNTERS);
}

static const struct {
	enum MAD_FIELDS narrow, wide;
} counter_fields[PORT_COUNTERS] = {
	[COUNTER_SYMBOL] = { IB_PC_ERR_SYM_F, IB_PC_EXT_ERR_SYM_F },
	[COUNTER_RECOVERY] = { IB_PC_LINK_RECOVERS_F, IB_PC_EXT_LINK_RECOVERS_F },
	[COUNTER_RECEIVE] = { IB_PC_ERR_RCV_F, IB_PC_EXT_ERR_RCV_F },
	[COUNTER_INTEGRITY] = { IB_PC_ERR_LOCALINTEG_F, IB_PC_EXT_ERR_LOCALINTEG_F },
	[COUNTER_OVERRUN] = { IB_PC_ERR_EXCESS_OVR_F, IB_PC_EXT_ERR_EXCESS_OVR_F },
	[COUNTER_LINK_DOWNED] = { IB_PC_LINK_DOWNED_F, IB_PC_EXT_LINK_DOWNED_F },
	[COUNTER_UPSTREAM] = { IB_PC_ERR_PHYSRCV_F, IB_PC_EXT_ERR_PHYSRCV_F },
	[COUNTER_DISCARDS] = { IB_PC_XMT_DISCARDS_F, IB_PC_EXT_XMT_DISCARDS_F },
	[COUNTER_RELAY] = { IB_PC_ERR_SWITCH_REL_F, IB_PC_EXT_ERR_SWITCH_REL_F },
	[COUNTER_SENT_CONSTRAINT] = { IB_PC_ERR_XMTCONSTR_F, IB_PC_EXT_ERR_XMTCONSTR_F },
	[COUNTER_RECEIVED_CONSTRAINT] = { IB_PC_ERR_RCVCONSTR_F, IB_PC_EXT_ERR_RCVCONSTR_F },
	[COUNTER_VL15_DROPPED] = { IB_PC_VL15_DROPPED_F, IB_PC_EXT_VL15_DROPPED_F },
	[COUNTER_QP1_DROPPED] = { IB_PC_QP1_DROP_F, IB_PC_EXT_QP1_DROP_F },
	[COUNTER_WAIT] = { IB_PC_XMT_WAIT_F, IB_PC_EXT_XMT_WAIT_F },
	[COUNTER_SENT_DATA] = { .wide = IB_PC_EXT_XMT_BYTES_F },
	[COUNTER_RECEIVED_DATA] = { .wide = IB_PC_EXT_RCV_BYTES_F },
	[COUNTER_SENT_PACKETS] = { .wide = IB_PC_EXT_XMT_PKTS_F },
	[COUNTER_RECEIVED_PACKETS] = { .wide = IB_PC_EXT_RCV_PKTS_F },
	[COUNTER_SENT_UNICAST] = { .wide = IB_PC_EXT_XMT_UPKTS_F },
	[COUNTER_RECEIVED_UNICAST] = { .wide = IB_PC_EXT_RCV_UPKTS_F },
	[COUNTER_SENT_MULTICAST] = { .wide = IB_PC_EXT_XMT_MPKTS_F },
	[COUNTER_RECEIVED_MULTICAST] = { .wide = IB_PC_EXT_RCV_MPKTS_F },
};

static void read_counters(uint8_t *data, struct probe_reply *reply)
{
	for (int i = 0; i < NARROW_COUNTERS; i++)
		reply->counters[i] = mad_get_field(data, 0, counter_fields[i].narrow);
}

static void read_wide_counters(uint8_t *data, struct probe_reply *reply)
{
	for (int i = 0; i < PORT_COUNTERS; i++)
		reply->counters[i] = mad_get_field64(data, 0, counter_fields[i].wide);
}

static void read_tick(uint8_t *data, struct probe_reply *reply)
{
	reply->tick = mad_get_field(data, 0, IB_PSC_TICK_F);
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
	[PROBE_PKEYS] = { IB_SMI_DIRECT_CLASS, IB_ATTR_PKEY_TBL, read_pkeys },
	[PROBE_GROUP] = { IB_SA_CLASS, IB_SA_ATTR_MCRECORD, read_group },
	[PROBE_PATH] = { IB_SA_CLASS, IB_SA_ATTR_PATHRECORD, read_path },
	[PROBE_SM_INFO] = { IB_SMI_DIRECT_CLASS, IB_ATTR_SMINFO, read_sm_info },
	[PROBE_COUNTER_CLASS] = { IB_PERFORMANCE_CLASS, CLASS_PORT_INFO, read_counter_class },
	[PROBE_COUNTERS] = { IB_PERFORMANCE_CLASS, IB_GSI_PORT_COUNTERS, read_counters },
	[PROBE_WIDE_COUNTERS] = { IB_PERFORMANCE_CLASS, IB_GSI_PORT_COUNTERS_EXT,
				  read_wide_counters },
	[PROBE_TICK] = { IB_PERFORMANCE_CLASS, IB_GSI_PORT_SAMPLES_CONTROL, read_tick },
	[PROBE_FEC_MODE] = { IB_SMI_DIRECT_CLASS, IB_ATTR_PORT_INFO_EXT, read_fec_mode },
	[PROBE_FEC_COUNTERS] = { IB_PERFORMANCE_CLASS, IB_GSI_PORT_EXT_SPEEDS_COUNTERS,
				 read_fec_counters },
	[PROBE_PORT_USE] = { IB_SMI_DIRECT_CLASS, IB_ATTR_MLNX_EXT_PORT_INFO, read_port_use },
	[PROBE_VIRTUAL_PORT] = { IB_SMI_DIRECT_CLASS, VIRTUAL_PORT_ATTRIBUTE, read_virtual_port },
	[PROBE_BIT_ERRORS] = { REGISTER_CLASS, REGISTER_ATTRIBUTE, read_bit_errors },
	[PROBE_MODULE] = { REGISTER_CLASS, REGISTER_ATTRIBUTE, read_module },
	[PROBE_SUBSCRIBE] = { IB_SA_CLASS, IB_SA_ATTR_INFORMINFO, NULL },
	[PROBE_HOST] = { HOST_CLASS, HOST_ATTRIBUTE, NULL },
};

bool probe_is_directed(enum probe_kind kind)
{
	return kinds[kind].class == IB_SMI_DIRECT_CLASS;
}

static void set_route(uint8_t mad[MAD_LEN], const struct probe *p)
{
	mad_set_field(mad, 0, IB_DRSMP_HOPCNT_F, p->hops);
	mad_set_field(mad, 0, IB_DRSMP_DRSLID_F, PERMISSIVE_LID);
	mad_set_field(mad, 0, IB_DRSMP_DRDLID_F, PERMISSIVE_LID);
	mad_set_array(mad, 0, IB_DRSMP_PATH_F, (void *)p->path);
}

static uint32_t modifier_of(const struct probe *p)
{
	switch (p->kind) {
	case PROBE_ROUTES:
		return p->lid / LIDS_PER_BLOCK;
	case PROBE_PORT_INFO:
		return p->plain ? p->port : p->port | KNOWS_EXTENDED_SPEEDS;
	case PROBE_GUIDS:
	case PROBE_PKEYS:
	case PROBE_FEC_MODE:
	case PROBE_PORT_USE:
		return p->port;
	case PROBE_VIRTUAL_PORT:
		return (uint32_t)p->about[0] << 16;
	case PROBE_BIT_ERRORS:
		return REGISTER_PPCNT;
	case PROBE_MODULE:
		return REGISTER_PDDR;
	default:
		return 0;
	}
}

/* The mask has a bit for each field that is given. RFC 4391 has the address of the group. */
static void set_sa_query(uint8_t mad[MAD_LEN], const struct probe *p)
{
	uint8_t group[16] = {
		0xff,	     0x12, 0x40, 0x1b, (p->about[0] | PKEY_FULL) >> 8, p->about[0] & 0xff,
		[12] = 0xff, 0xff, 0xff, 0xff
	};

	mad_set_field(mad, 0, IB_MAD_CLASSVER_F, SA_CLASS_VERSION);
	if (p->kind == PROBE_GROUP) {
		mad_set_field64(mad, 0, IB_SA_COMPMASK_F, MASK_MGID);
		mad_set_array(mad, IB_SA_DATA_OFFS, IB_SA_MCM_MGID_F, group);
		return;
	}
	mad_set_field64(mad, 0, IB_SA_COMPMASK_F, MASK_DLID | MASK_SLID);
	mad_set_field(mad, IB_SA_DATA_OFFS, IB_SA_PR_SLID_F, p->about[0]);
	mad_set_field(mad, IB_SA_DATA_OFFS, IB_SA_PR_DLID_F, p->about[1]);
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
	/* The kernel overwrites the upper half of the transaction ID. */
	mad_set_field64(mad, 0, IB_MAD_TRID_F, p->token);
	/* Each class that has a key has it in the place of the M_Key. */
	if (kind->class != HOST_CLASS && kind->class != IB_SA_CLASS)
		mad_set_field64(mad, 0, IB_MAD_MKEY_F, p->key);
	if (probe_is_for_register(p->kind))
		register_select(mad + REGISTER_OFFSET, p);
	if (probe_is_directed(p->kind))
		set_route(mad, p);
	if (kind->class == HOST_CLASS)
		mad_set_field(mad, 0, IB_VEND2_OUI_F, HOST_OUI);
	if (probe_is_for_counters(p->kind) && p->kind != PROBE_COUNTER_CLASS)
		mad_set_field(mad, IB_PC_DATA_OFFS, IB_PC_PORT_SELECT_F, p->port);
	if (probe_is_for_sa(p->kind))
		set_sa_query(mad, p);
	if (p->kind == PROBE_SUBSCRIBE)
		subscription_build(mad, true);
}

/* Returns PROBE_KINDS if @mad is of no kind that the prober sends. */
static enum probe_kind kind_of(uint8_t *mad)
{
	uint32_t class = mad_get_field(mad, 0, IB_MAD_MGMTCLASS_F);
	uint32_t attribute = mad_get_field(mad, 0, IB_MAD_ATTRID_F);

	if (class == REGISTER_CLASS && mad_get_field(mad, 0, IB_MAD_ATTRMOD_F) == REGISTER_PDDR)
		return attribute == REGISTER_ATTRIBUTE ? PROBE_MODULE : PROBE_KINDS;
	for (int i = 0; i < PROBE_KINDS; i++) {
		if (kinds[i].class == class &&
		    (kinds[i].attribute == attribute || class == HOST_CLASS))
			return i;
	}
	return PROBE_KINDS;
}

static size_t data_offset(enum probe_kind kind)
{
	if (probe_is_for_register(kind))
		return REGISTER_OFFSET;
	return probe_is_for_sa(kind) ? IB_SA_DATA_OFFS : IB_SMP_DATA_OFFS;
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
	if (!mad_get_field(mad, 0, IB_MAD_RESPONSE_F) ||
	    (kinds[kind].read && len < (probe_is_for_sa(kind) ? IB_SA_DATA_OFFS : MAD_LEN)))
		return false;
	reply->mad_status = mad_get_field(
		mad, 0, probe_is_directed(kind) ? IB_DRSMP_STATUS_F : IB_MAD_STATUS_F);
	if (!reply->mad_status && kinds[kind].read)
		kinds[kind].read(mad + data_offset(kind), reply);
	return true;
}
