/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Removes trap.notice events from old journal files, so that a storm of traps does not push the
 * faults out of the journal. The next event that is kept counts them in "notices_dropped".
 */
#ifndef IBHERALD_PLUGIN_ENGINE_JOURNAL_DROP_NOTICES_H
#define IBHERALD_PLUGIN_ENGINE_JOURNAL_DROP_NOTICES_H

#include "common/journal/segments.h"

/*
 * Merges @count consecutive files of one run, without their notices, under the name of the first.
 * Returns -1 on failure, and then the files are unchanged.
 */
int drop_notices(int dirfd, const struct segment *files, size_t count);

#endif
