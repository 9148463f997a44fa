/* SPDX-License-Identifier: BSD-2-Clause */
/* What the engine needs of a configuration. The server loads its own from the bundle. */
#ifndef IBHERALD_PLUGIN_ENGINE_SETTINGS_H
#define IBHERALD_PLUGIN_ENGINE_SETTINGS_H

#include <limits.h>

#include "common/config/config.h"

struct engine_settings {
	char path[PATH_MAX];
	/* "FILE:LINE: cause" lines. If there are any, nothing below is set. */
	struct buffer errors;
	bool is_empty; /* the file is empty or missing */
	char state_dir[PATH_MAX];
	uint64_t journal_size;
	int64_t host_interval, host_timeout;
	struct probe_limits limits;
	struct counter_limits counters;
	struct cable_limits cables;
	struct route_limits routes;
	struct acceptances acceptances;
	struct buffer addresses; /* on which this SM's server is to listen, as text */
	struct buffer bundle;
};

/* Takes the acceptances out of @config, which may be NULL. Returns NULL if it is, or without
 * memory. */
struct engine_settings *settings_new(struct config *config, uint64_t sm);
void settings_free(struct engine_settings *s);

#endif
