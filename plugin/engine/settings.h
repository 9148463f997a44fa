/* SPDX-License-Identifier: BSD-2-Clause */
/* What the engine needs of a configuration. The server loads its own from the bundle. */
#ifndef IBHERALD_ENGINE_SETTINGS_H
#define IBHERALD_ENGINE_SETTINGS_H

#include <limits.h>

#include "common/config/config.h"

struct settings {
	char path[PATH_MAX];
	/* "FILE:LINE: cause" lines. If there are any, nothing below is set. */
	struct buffer errors;
	bool is_empty; /* the file is, or is missing */
	char state_dir[PATH_MAX];
	uint64_t journal_size;
	int64_t host_interval, host_timeout;
	struct probe_limits limits;
	struct counter_limits counters;
	struct buffer addresses; /* on which this SM's server is to listen, as text */
	struct buffer bundle;
};

/* @config may be NULL. Returns NULL if it is, or without memory. */
struct settings *settings_new(const struct config *config, uint64_t sm);
void settings_free(struct settings *s);

#endif
