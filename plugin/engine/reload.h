/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Watches the configuration file and the files that it names. A plugin is not
 * told of OpenSM's SIGHUP, so a thread looks at their sizes and times twice a
 * second. It reads a file only once that has changed and then stayed so for one
 * look. No other thread touches these files, so one that hangs stops nothing else.
 */
#ifndef IBHERALD_ENGINE_RELOAD_H
#define IBHERALD_ENGINE_RELOAD_H

#include "common/config/m_keys.h"
#include "plugin/engine/settings.h"

struct reload;

struct key_news {
	struct m_keys keys; /* for the taker to free */
	char error[512]; /* why there are none, or empty */
};

/*
 * @options is event_plugin_options or, with @is_path, the file's path, which is
 * empty for the usual one. Returns NULL without memory or a thread.
 */
struct reload *reload_start(const char *options, bool is_path, uint64_t sm);
const char *reload_path(const struct reload *r);
/* The newest settings, good or bad, for the caller to free; or NULL if none come by @deadline. */
struct settings *reload_take(struct reload *r, int64_t deadline);
/* Returns false if the files of M_Keys have not been read anew by @deadline. */
bool reload_take_keys(struct reload *r, int64_t deadline, struct key_news *news);
/* Returns whether one file has kept the thread waiting for @time, with its @path. */
bool reload_hangs(struct reload *r, int64_t time, char path[PATH_MAX]);

#endif
