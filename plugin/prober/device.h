/* SPDX-License-Identifier: BSD-2-Clause */
/* The SM's own port, through libibumad. */
#ifndef IBHERALD_PLUGIN_PROBER_DEVICE_H
#define IBHERALD_PLUGIN_PROBER_DEVICE_H

#include <infiniband/umad.h>

#include "plugin/prober/datagram.h"
#include "plugin/prober/local_ports.h"
#include "plugin/prober/subscription.h"

struct device {
	/* Directed probes use the first, and all others the second. Mostly they are the same. */
	struct local_port management, general;
	int management_fd, general_fd;
	/* Each is negative if it is not registered. */
	int link_agent, host_agent, counter_agent, register_agent, sa_agent, notice_agent;
	int pkey_index;
	bool has_planes;
};

/* The kernel's header, and the datagram after it. */
struct packet {
	_Alignas(struct ib_user_mad) uint8_t bytes[sizeof(struct ib_user_mad) + MAD_LEN];
};

/* Opens the local port with this GUID. Returns -1 and errno. */
int device_open(struct device *d, uint64_t guid);
/* The present index of the default partition's P_Key, which OpenSM may move. Reads sysfs. */
int device_find_pkey(const struct device *d);
/* Whether the plane in use is not Active, while another is. Reads sysfs. */
bool device_has_better_plane(const struct device *d);
void device_prepare(const struct device *d, const struct probe *probe, struct packet *packet);
/* Returns 0 or an errno. */
int device_send(const struct device *d, const struct probe *probe, struct packet *packet);
/* Registers for the notices that an SM forwards. Returns false if another program has done so. */
bool device_take_notices(struct device *d);

enum arrival { DEVICE_FAILED = -1, NOTHING_CAME, REPLY_CAME, NOTICE_CAME };

/* A failure sets errno. A notice is acknowledged; @notice may be NULL if none is taken. */
enum arrival device_receive(const struct device *d, int timeout_ms, struct probe_reply *reply,
			    struct notice *notice);

#endif
