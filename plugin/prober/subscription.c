/* SPDX-License-Identifier: BSD-2-Clause */
#include <endian.h>
#include <infiniband/mad.h>
#include <string.h>

#include "plugin/prober/subscription.h"

#define ANY 0xffffffff
/* The SM waits about 4 µs times 2 to the power of this for our answer, which is 2 s. */
#define RESPONSE_TIME 19

/* libibmad has no fields for these two attributes, so they are laid out here. */
struct inform_info {
	uint8_t gid[16];
	uint16_t lid_from, lid_to, reserved;
	uint8_t is_generic, subscribe;
	uint16_t type, trap_number;
	uint32_t queue_pair_and_time, producer;
};

struct forwarded_notice {
	uint32_t type_and_producer;
	uint16_t trap_number, issuer_lid, count;
	uint8_t details[54];
	uint64_t issuer_prefix, issuer_guid;
};

void subscription_build(uint8_t *mad, bool subscribe)
{
	struct inform_info info = {
		.lid_from = (uint16_t)ANY,
		.is_generic = 1,
		.subscribe = subscribe,
		.type = (uint16_t)ANY,
		.trap_number = htobe16(TRAP_LINK_CHANGED),
		.queue_pair_and_time = htobe32(1 << 8 | RESPONSE_TIME),
		.producer = htobe32(ANY >> 8),
	};

	mad_set_field(mad, 0, IB_MAD_CLASSVER_F, SA_CLASS_VERSION);
	mad_set_field(mad, 0, IB_MAD_METHOD_F, IB_MAD_METHOD_SET);
	memcpy(mad + IB_SA_DATA_OFFS, &info, sizeof(info));
}

bool subscription_take_report(uint8_t *mad, struct notice *notice)
{
	struct forwarded_notice in;

	if (mad_get_field(mad, 0, IB_MAD_MGMTCLASS_F) != IB_SA_CLASS ||
	    mad_get_field(mad, 0, IB_MAD_METHOD_F) != IB_MAD_METHOD_REPORT ||
	    mad_get_field(mad, 0, IB_MAD_RESPONSE_F))
		return false;
	memcpy(&in, mad + IB_SA_DATA_OFFS, sizeof(in));
	memset(notice, 0, sizeof(*notice));
	notice->generic = be32toh(in.type_and_producer) >> 31;
	notice->number = be16toh(in.trap_number);
	notice->issuer_lid = be16toh(in.issuer_lid);
	notice->issuer_guid = be64toh(in.issuer_guid);
	mad_set_field(mad, 0, IB_MAD_RESPONSE_F, 1);
	return true;
}
