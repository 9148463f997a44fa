/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Watches the configuration file and the files that it names. A plugin is not
 * told of OpenSM's SIGHUP, so a thread looks at their sizes and times twice a
 * second. It reads a file only once that has changed and then stayed so for one
 * look. No other thread touches these files, so one that hangs stops nothing else.
 */
#ifndef IBHERALD_ENGINE_RELOAD_H
#define IBHERALD_ENGINE_RELOAD_H

#include "plugin/engine/settings.h"

struct reload;

/* @options is event_plugin_options. Returns NULL without memory or a thread. */
/* With @is_path they are instead the file's path, or empty for the usual one. */
struct reload *reload_start(const char *options, bool is_path, uint64_t sm);
const char *reload_path(const struct reload *r);
/* The newest settings, good or bad, for the caller to free; or NULL if none come by @deadline. */
struct settings *reload_take(struct reload *r, int64_t deadline);
/* Returns whether one file has kept the thread waiting for @time, with its @path. */
bool reload_hangs(struct reload *r, int64_t time, char path[PATH_MAX]);

#endif
