/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The file that says when the engine last ran. It is one line with a time, and
 * bounds how long nobody watched before a start that follows a crash.
 */
#ifndef IBHERALD_COMMON_JOURNAL_WATCHED_H
#define IBHERALD_COMMON_JOURNAL_WATCHED_H

#include "common/util/base.h"

#define WATCHED_INTERVAL SEC

/*
 * The file is not synced. After a power loss it has an earlier time, which only overstates how long
 * nobody watched.
 */
void watched_write(int dirfd, int64_t time);
/* Returns 0 if there is no such file, or it is damaged. */
int64_t watched_read(int dirfd);

#endif
