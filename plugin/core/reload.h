/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Finds the configuration file and watches it, with the files that it names.
 * A plugin is not told of OpenSM's SIGHUP, so a thread reads them twice a
 * second, and a change counts once two readings agree.
 */
#ifndef IBHERALD_CORE_RELOAD_H
#define IBHERALD_CORE_RELOAD_H

#include "common/config/config.h"

struct reload;

/* Reads the file for the first time. @options is event_plugin_options. */
struct reload *reload_start(const char *options);
/* The newest configuration, good or bad, for the caller to free; or NULL. */
struct config *reload_take(struct reload *r);
void reload_stop(struct reload *r, int64_t deadline);

/*
 * Finds "ibherald --conf_file PATH" among the options of all plugins. Returns
 * 1 with the path, 0 if there is none, or -1 with the word that is wrong.
 */
int options_find_path(const char *options, char *path, size_t size);

#endif
