/* SPDX-License-Identifier: BSD-2-Clause */
/* Folds host names the way that Slurm and pdsh read them. */
#ifndef IBHERALD_COMMON_UTIL_HOSTLIST_FOLD_H
#define IBHERALD_COMMON_UTIL_HOSTLIST_FOLD_H

#include "common/util/buffer.h"

/* Sorts @hosts, and appends them as "node[033-064],oss1". */
void hostlist_fold(struct buffer *out, char **hosts, size_t count);

#endif
