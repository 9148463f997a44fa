/* SPDX-License-Identifier: BSD-2-Clause */
/* The processes that descend from this one, in whatever group or session they are. */
#ifndef IBHERALD_CLIENT_CMD_JOB_DESCENDANTS_H
#define IBHERALD_CLIENT_CMD_JOB_DESCENDANTS_H

#include <sys/types.h>

struct pids {
	pid_t *all; /* for the caller to free */
	size_t count;
};

/* Finds all descendants, except the processes in @except and their descendants. */
struct pids descendants_find(const struct pids *except);

#endif
