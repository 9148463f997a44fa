/* SPDX-License-Identifier: BSD-2-Clause */
/* The journal's folder. These calls block; those that fail return -1 and errno. */
#ifndef IBHERALD_JOURNAL_STORE_H
#define IBHERALD_JOURNAL_STORE_H

#include "common/journal/segments.h"
#include "plugin/journal/journal.h"

struct store {
	char path[PATH_MAX];
	int dirfd; /* locked, so that one OpenSM alone writes here */
	int fd; /* the file being appended to, or -1 */
	char name[SEGMENT_NAME_LEN];
	uint64_t written; /* to that file */
	bool unsynced, folder_unsynced;
};

/* Makes the folder if need be, and cuts off a line that a crash left unfinished. */
int store_open(struct store *s);
void store_close(struct store *s);
void store_recover(struct store *s, struct recovery *r);
/* Writes some of @lines, whole, and returns how many bytes that was. */
ssize_t store_append(struct store *s, const char *lines, size_t len, uint64_t cap);
int store_sync(struct store *s);
/* Replaces a file as a whole, or not at all. */
int store_replace(struct store *s, const char *name, const struct buffer *content);

#define STATE_FILE "state"
#define CURSORS_FILE "cursors"

/* state.c: the text of the saved state. */
int state_encode(struct buffer *out, const struct saved *saved);
/* Returns NULL if @text is damaged or of a later format. */
struct saved *state_decode(const char *text, size_t len);

#endif
