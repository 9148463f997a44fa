/* SPDX-License-Identifier: BSD-2-Clause */
/* Reads the plan that a configuration names. It may be large, so it is in no bundle. */
#ifndef IBHERALD_COMMON_PLAN_PLAN_FILE_H
#define IBHERALD_COMMON_PLAN_PLAN_FILE_H

#include "common/config/files.h"
#include "common/plan/plan.h"

/* Reads the file into @files. Returns NULL with "FILE:LINE: cause" in @error. */
struct plan *plan_file_load(const char *path, struct files *files, const struct disk *disk,
			    char *error, size_t size);

#endif
