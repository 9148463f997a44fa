/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The past routes in a journal's folder. Each file is routes-NUMBER.v1, begins with RECORD_RESET or
 * RECORD_REPEAT, and holds records of 88 bytes: the fields of struct route_record, little-endian.
 * These are the only calls in this folder that do I/O.
 */
#ifndef IBHERALD_COMMON_ROUTES_ROUTE_FILES_H
#define IBHERALD_COMMON_ROUTES_ROUTE_FILES_H

#include "common/routes/route_record.h"

/* Visits the records that are needed from @time on, until @visit returns false. */
void route_files_read(int folder, int64_t time,
		      bool (*visit)(void *arg, const struct route_record *record), void *arg);
/*
 * Appends the records, from the first up to one that begins another file, to the file *@fd. If the
 * first begins a file, old files beyond @cap are removed, but never the last. Returns how many were
 * written, or -1 with *@fd closed.
 */
ssize_t route_files_append(int folder, int *fd, struct route_record *records, size_t count,
			   uint64_t cap);

static inline bool record_begins_file(const struct route_record *record)
{
	return record->kind == RECORD_RESET || record->kind == RECORD_REPEAT;
}

#endif
