/* SPDX-License-Identifier: BSD-2-Clause */
/* A Notice attribute, which is what a trap carries. */
#ifndef IBHERALD_COMMON_MODEL_EVENT_NOTICE_H
#define IBHERALD_COMMON_MODEL_EVENT_NOTICE_H

#include "common/util/base.h"

enum {
	TRAP_PORT_NEW = 64,
	TRAP_PORT_GONE = 65,
	TRAP_LINK_CHANGED = 128,
	TRAP_LOCAL_CHANGE = 144,
};

/* Only @details is still in network byte order. */
struct notice {
	uint8_t generic; /* a flag; not a bool, as the prober may send any value */
	uint16_t number; /* of the trap; for a vendor's, the device id */
	uint16_t issuer_lid;
	uint32_t producer; /* node type, or vendor id */
	uint64_t issuer_guid;
	uint8_t details[54];
};

struct json_t;

/* A short name, such as "bad P_Key". */
const char *notice_name(const struct notice *notice);
/* The GUID of the port that trap 64 or 65 is about. */
uint64_t notice_port_guid(const struct notice *notice);
/* Whether the CapabilityMask in a trap 144 says that a subnet manager runs on its issuer. */
static inline bool notice_has_sm(const struct notice *notice)
{
	return notice->details[9] & 2;
}

/* Adds the fields of the notice's details to a JSON object. */
void notice_add_details(struct json_t *object, const struct notice *notice);

#endif
