/* SPDX-License-Identifier: BSD-2-Clause */
#include <errno.h>
#include <infiniband/mad.h>
#include <string.h>

#include "plugin/prober/datagram.h"

#define HEADER_LEN 24
#define HOST_ATTRIBUTE 1
#define PERMISSIVE_LID 0xffff

void datagram_build(uint8_t mad[MAD_LEN], const struct probe *p, uint64_t m_key)
{
	memset(mad, 0, MAD_LEN);
	mad_set_field(mad, 0, IB_MAD_BASEVER_F, 1);
	mad_set_field(mad, 0, IB_MAD_CLASSVER_F, 1);
	mad_set_field(mad, 0, IB_MAD_METHOD_F, IB_MAD_METHOD_GET);
	/* The kernel overwrites the upper half. */
	mad_set_field64(mad, 0, IB_MAD_TRID_F, p->token);
	if (p->kind == PROBE_HOST) {
		mad_set_field(mad, 0, IB_MAD_MGMTCLASS_F, HOST_CLASS);
		mad_set_field(mad, 0, IB_MAD_ATTRID_F, HOST_ATTRIBUTE);
		mad_set_field(mad, 0, IB_VEND2_OUI_F, HOST_OUI);
		return;
	}
	mad_set_field(mad, 0, IB_MAD_MGMTCLASS_F, IB_SMI_DIRECT_CLASS);
	mad_set_field(mad, 0, IB_MAD_ATTRID_F,
		      p->kind == PROBE_PORT_INFO ? IB_ATTR_PORT_INFO : IB_ATTR_NODE_INFO);
	mad_set_field(mad, 0, IB_MAD_ATTRMOD_F, p->kind == PROBE_PORT_INFO ? p->port : 0);
	mad_set_field64(mad, 0, IB_MAD_MKEY_F, m_key);
	mad_set_field(mad, 0, IB_DRSMP_HOPCNT_F, p->hops);
	mad_set_field(mad, 0, IB_DRSMP_DRSLID_F, PERMISSIVE_LID);
	mad_set_field(mad, 0, IB_DRSMP_DRDLID_F, PERMISSIVE_LID);
	mad_set_array(mad, 0, IB_DRSMP_PATH_F, (void *)p->path);
}

bool datagram_parse(uint8_t *mad, size_t len, int error, struct probe_reply *reply)
{
	if (len < HEADER_LEN)
		return false;
	uint32_t class = mad_get_field(mad, 0, IB_MAD_MGMTCLASS_F);
	uint32_t attribute = mad_get_field(mad, 0, IB_MAD_ATTRID_F);

	memset(reply, 0, sizeof(*reply));
	reply->token = (uint32_t)mad_get_field64(mad, 0, IB_MAD_TRID_F);
	if (class == HOST_CLASS)
		reply->kind = PROBE_HOST;
	else if (class == IB_SMI_DIRECT_CLASS && attribute == IB_ATTR_NODE_INFO)
		reply->kind = PROBE_NODE_INFO;
	else if (class != IB_SMI_DIRECT_CLASS || attribute != IB_ATTR_PORT_INFO)
		return false;
	if (error) {
		reply->result = error == ETIMEDOUT ? PROBE_TIMED_OUT : PROBE_FAILED;
		reply->error = error;
		return true;
	}
	if (!mad_get_field(mad, 0, IB_MAD_RESPONSE_F) || (class != HOST_CLASS && len < MAD_LEN))
		return false;
	reply->mad_status =
		mad_get_field(mad, 0, class == HOST_CLASS ? IB_MAD_STATUS_F : IB_DRSMP_STATUS_F);
	if (reply->mad_status)
		return true;
	if (reply->kind == PROBE_NODE_INFO) {
		reply->guid = mad_get_field64(mad, IB_SMP_DATA_OFFS, IB_NODE_PORT_GUID_F);
	} else if (reply->kind == PROBE_PORT_INFO) {
		uint32_t state = mad_get_field(mad, IB_SMP_DATA_OFFS, IB_PORT_STATE_F);

		/* 5 is ActiveDefer, a passing error on a link that stays Active. */
		reply->port_state = state <= 5 ? MIN(state, PORT_ACTIVE) : PORT_UNREAD;
		reply->lid = mad_get_field(mad, IB_SMP_DATA_OFFS, IB_PORT_LID_F);
	}
	return true;
}
