/* SPDX-License-Identifier: BSD-2-Clause */
/* The ports of the host that the program runs on, by which it is on one side of a cut. */
#ifndef IBHERALD_CLIENT_LIB_OWN_PORTS_H
#define IBHERALD_CLIENT_LIB_OWN_PORTS_H

#include "common/model/sight.h"

#define LOCAL_DEVICES "/sys/class/infiniband/"

struct own_ports {
	struct asker asker;
	struct buffer names; /* the same, with commas */
	bool are_from_kernel;
};

/* Asks the kernel. If that shows no adapter, as in some containers, the host's name stands in. */
void own_ports_find(struct own_ports *own);
/* The program has named a port to say which subnet it means, and that is mostly its own. */
void own_ports_suggest(struct own_ports *own, uint64_t guid);
void own_ports_free(struct own_ports *own);

#endif
