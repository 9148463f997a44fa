/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Watches the configuration file and the files that it names. A plugin is not told of OpenSM's
 * SIGHUP, so a thread checks their sizes and times twice a second. It reads a changed file once two
 * checks in a row agree. No other thread touches these files, so a read that hangs stops nothing
 * else.
 */
#ifndef IBHERALD_PLUGIN_ENGINE_RELOAD_H
#define IBHERALD_PLUGIN_ENGINE_RELOAD_H

#include "common/config/port_keys.h"
#include "common/plan/plan.h"
#include "plugin/engine/settings.h"

struct reload;

struct key_update {
	struct port_keys keys; /* the caller of reload_take_keys() frees them */
	char error[512]; /* why there are none, or empty */
};

struct name_update {
	struct map *names; /* for the caller to free; NULL if there are none */
	char error[512];
};

struct plan_update {
	struct plan *plan; /* for the caller to free; NULL if there is none, or it is bad */
	char error[PLAN_ERROR_LEN];
};

/*
 * @options is event_plugin_options or, with @is_path, the file's path, which is
 * empty for the usual one. Returns NULL without memory or a thread.
 */
struct reload *reload_start(const char *options, bool is_path, uint64_t sm);
const char *reload_path(const struct reload *r);
/* The newest settings, good or bad, for the caller to free; or NULL if none come by @deadline. */
struct engine_settings *reload_take(struct reload *r, int64_t deadline);
/* Returns false if the files of that class of keys have not been read anew by @deadline. */
bool reload_take_keys(struct reload *r, enum key_class class, int64_t deadline,
		      struct key_update *update);
/* The same for the node name map. */
bool reload_take_names(struct reload *r, int64_t deadline, struct name_update *update);
/* The same for the plan. */
bool reload_take_plan(struct reload *r, int64_t deadline, struct plan_update *update);
/* Returns whether one file has kept the thread waiting for @time, with its @path. */
bool reload_hangs(struct reload *r, int64_t time, char path[PATH_MAX]);

#endif
