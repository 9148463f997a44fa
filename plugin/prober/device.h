/* SPDX-License-Identifier: BSD-2-Clause */
/* The SM's own port, through libibumad. */
#ifndef IBHERALD_PROBER_DEVICE_H
#define IBHERALD_PROBER_DEVICE_H

#include <infiniband/umad.h>

#include "plugin/prober/datagram.h"

struct device {
	char name[UMAD_CA_NAME_LEN];
	int num, fd;
	int link_agent, host_agent; /* negative if it could not be registered */
	int pkey_index;
	uint64_t m_key;
};

/* The kernel's header, and the datagram after it. */
struct packet {
	_Alignas(struct ib_user_mad) uint8_t bytes[sizeof(struct ib_user_mad) + MAD_LEN];
};

/* Opens the local port with this GUID. Returns -1 and errno. */
int device_open(struct device *d, uint64_t guid);
/* Where the default partition's key is now; OpenSM may move it. Reads sysfs. */
int device_find_pkey(const struct device *d);
void device_prepare(const struct device *d, const struct probe *probe, struct packet *packet);
/* Returns 0 or an errno. */
int device_send(const struct device *d, const struct probe *probe, struct packet *packet);
/* Returns 1 with a reply, 0 if there is none in time, or -1 and errno. */
int device_receive(const struct device *d, int timeout_ms, struct probe_reply *reply);

#endif
