/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Reads a configuration. Each call returns NULL only without memory; otherwise the caller must
 * check the result's @errors.
 */
#ifndef IBHERALD_COMMON_CONFIG_LOAD_H
#define IBHERALD_COMMON_CONFIG_LOAD_H

#include "common/config/config.h"

/* An @optional file may be missing. @disk is used only during the call. */
struct config *config_load_from(const char *path, bool optional, const struct disk *disk);
/* The same for a command, which may be given the file through a pipe. */
struct config *config_load(const char *path, bool optional);
/* Loads a configuration from a bundle that files_bundle() has made. */
struct config *config_unbundle(const char *bundle, size_t len);

#endif
