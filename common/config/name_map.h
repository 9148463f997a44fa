/* SPDX-License-Identifier: BSD-2-Clause */
/* A node name map, as OpenSM and the diagnostic tools take it: a GUID and a name on each line. */
#ifndef IBHERALD_COMMON_CONFIG_NAME_MAP_H
#define IBHERALD_COMMON_CONFIG_NAME_MAP_H

#include "common/config/files.h"
#include "common/util/map.h"

#define NAME_MAP_FILE_MAX (32 * MIB)

/*
 * Gives a name for each node GUID, or NULL and the cause in @error. The file is left in @files,
 * which must begin zeroed.
 */
struct map *name_map_load(const char *path, struct files *files, const struct disk *disk,
			  char *error, size_t size);
/* @names may be NULL. */
void name_map_free(struct map *names);

#endif
