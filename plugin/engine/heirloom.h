/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * What an engine leaves for the next, should it crash: the settings that are in
 * force, which the files on disk may no longer give. They lie in a file in
 * memory that the tap holds open.
 */
#ifndef IBHERALD_ENGINE_HEIRLOOM_H
#define IBHERALD_ENGINE_HEIRLOOM_H

#include "plugin/engine/settings.h"

void heirloom_leave(int fd, const char *state_dir, const struct buffer *bundle);
/* Returns NULL if nothing whole was left. */
struct settings *heirloom_take(int fd, uint64_t sm);

#endif
