/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Writes lines to OpenSM's log. The engine's lines come through a pipe, which a separate thread
 * reads, so that a slow disk delays no event.
 */
#ifndef IBHERALD_PLUGIN_TAP_LOG_H
#define IBHERALD_PLUGIN_TAP_LOG_H

#include "common/util/worker.h"
#include "plugin/tap/opensm.h"

struct tap_log {
	osm_log_t *log;
	struct worker worker;
	int read_fd;
	int write_fd; /* each engine gets it as its standard error */
};

/* Returns -1 if there is no pipe or thread to be had. */
int log_start(struct tap_log *l, osm_log_t *log);
/* Writes one line at once. It may block on OpenSM's disk. */
void log_line(struct tap_log *l, const char *line);
/* Waits for the lines in the pipe. Returns false if the thread still uses @l at @deadline. */
bool log_stop(struct tap_log *l, int64_t deadline);

#endif
