/* SPDX-License-Identifier: BSD-2-Clause */
/* The processes that descend from this one, in whatever group or session they are. */
#ifndef IBHERALD_CLIENT_CMD_DESCENDANTS_H
#define IBHERALD_CLIENT_CMD_DESCENDANTS_H

#include <sys/types.h>

struct pids {
	pid_t *all; /* for the caller to free */
	size_t count;
};

/* It leaves out those in @except, and all that descend from them. */
struct pids descendants_find(const struct pids *except);

#endif
