/* SPDX-License-Identifier: BSD-2-Clause */
/* The ports of this host's adapters. */
#ifndef IBHERALD_PLUGIN_PROBER_LOCAL_PORTS_H
#define IBHERALD_PLUGIN_PROBER_LOCAL_PORTS_H

#include <infiniband/umad.h>

#include "common/util/base.h"

#define LOCAL_PORTS_MAX 512

struct local_port {
	char name[UMAD_CA_NAME_LEN]; /* of its device */
	int num;
	uint64_t guid;
	unsigned int state; /* as in PortInfo */
	bool is_ethernet;
	bool is_virtual; /* it is a virtual function's */
	/*
	 * ConnectX-8 shows one port as two devices with one GUID. One can manage the
	 * subnet, and the other does everything else.
	 */
	bool manages_subnet;
};

struct local_ports {
	struct local_port all[LOCAL_PORTS_MAX];
	size_t count;
};

void local_ports_list(struct local_ports *ports);
/* The port with this GUID, for subnet management or for the rest; of several planes the best. May
 * be NULL. */
const struct local_port *local_ports_find(const struct local_ports *ports, uint64_t guid,
					  bool for_management);
/* The InfiniBand port that can manage the subnet and is furthest on its way up; or NULL. */
const struct local_port *local_ports_best(const struct local_ports *ports);

#endif
