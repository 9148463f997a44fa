/* SPDX-License-Identifier: BSD-2-Clause */
/* The journal's folder. These calls block; those that fail return -1 and errno. */
#ifndef IBHERALD_PLUGIN_ENGINE_JOURNAL_FOLDER_H
#define IBHERALD_PLUGIN_ENGINE_JOURNAL_FOLDER_H

#include <limits.h>

#include "common/journal/segments.h"
#include "common/util/buffer.h"

struct folder {
	char path[PATH_MAX];
	int dirfd; /* locked, so that one engine alone writes here */
	int fd; /* the file being appended to, or -1 */
	char name[SEGMENT_NAME_LEN];
	uint64_t written; /* to that file */
	uint64_t thinned_until; /* the last file whose notices are known to be dropped */
	bool unsynced, folder_unsynced;
};

/* Makes the folder if need be, and cuts off a line that a crash left unfinished. */
int folder_open(struct folder *f);
void folder_close(struct folder *f);
/* Writes one or more whole lines from the start of @lines, and returns the bytes written. */
ssize_t folder_append(struct folder *f, const char *lines, size_t len, uint64_t cap);
int folder_sync(struct folder *f);
/* Replaces a file as a whole, or not at all. */
int folder_replace(struct folder *f, const char *name, const struct buffer *content);
/*
 * Makes @spare a hard link to @name, so that the content outlasts folder_replace(). A failure is
 * ignored.
 */
void folder_keep_spare(struct folder *f, const char *name, const char *spare);

#endif
