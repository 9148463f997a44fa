/* SPDX-License-Identifier: BSD-2-Clause */
/* Starts a child process from one that may be large and have many threads. */
#ifndef IBHERALD_PLUGIN_PROTO_SPAWN_H
#define IBHERALD_PLUGIN_PROTO_SPAWN_H

#include <sys/types.h>

#include "common/util/base.h"

struct spawn_request {
	const char *path;
	bool keeps_preload; /* it inherits LD_PRELOAD, which a prober on the simulator needs */
	int output_fd; /* becomes its standard output and error */
	int channel_fd; /* becomes its CHANNEL_FD */
	int passed_fd; /* becomes its PASSED_FD, unless it is -1 */
};

/* The child has default signal handlers and none blocked. Returns 0 or an errno. */
int spawn(const struct spawn_request *request, pid_t *pid);

#endif
