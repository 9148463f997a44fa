/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The ports of the host that the program runs on. If the fabric splits, they show which part the
 * program is in.
 */
#ifndef IBHERALD_CLIENT_LIB_OWN_PORTS_H
#define IBHERALD_CLIENT_LIB_OWN_PORTS_H

#include "common/model/store/server_view.h"

#define LOCAL_DEVICES "/sys/class/infiniband/"

struct own_ports {
	struct asker asker;
	struct buffer names; /* the names of the ports in @asker, separated by commas */
	bool are_from_kernel;
};

/* Reads the ports from sysfs. If it shows none, as in some containers, the host's name is used. */
void own_ports_find(struct own_ports *own);
/*
 * Adds the GUID from a peer written as LID@GUID, which is usually a port of this host. It does
 * nothing if sysfs has shown the host's ports.
 */
void own_ports_suggest(struct own_ports *own, uint64_t guid);
void own_ports_free(struct own_ports *own);

#endif
