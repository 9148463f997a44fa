/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * What an engine leaves for the next, should it crash: the settings that are in
 * force, which the files on disk may no longer give. They lie in a file in
 * memory that the tap holds open.
 */
#ifndef IBHERALD_PLUGIN_ENGINE_SAVED_SETTINGS_H
#define IBHERALD_PLUGIN_ENGINE_SAVED_SETTINGS_H

#include "plugin/engine/settings.h"

void saved_settings_store(int fd, const char *state_dir, const struct buffer *bundle);
/* Returns NULL if nothing whole was left. */
struct engine_settings *saved_settings_load(int fd, uint64_t sm);

#endif
