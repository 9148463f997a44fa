/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Takes the notices out of old journal files, so that a storm of them does not
 * push out the faults. The event after those that are gone says how many they were.
 */
#ifndef IBHERALD_ENGINE_JOURNAL_THIN_H
#define IBHERALD_ENGINE_JOURNAL_THIN_H

#include "common/journal/segments.h"

/*
 * Rewrites @count files that follow each other in one run as one, under the
 * name of the first. Returns -1, with all as it was, if that cannot be done.
 */
int thin_files(int dirfd, const struct segment *files, size_t count);

#endif
