/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The text of the saved state: a line of JSON with the format version and the
 * counts, then one for each switch and port, and one for each cable.
 */
#ifndef IBHERALD_COMMON_JOURNAL_STATE_H
#define IBHERALD_COMMON_JOURNAL_STATE_H

#include "common/model/store/status.h"
#include "common/util/buffer.h"

int state_encode(struct buffer *out, const struct inventory *told);
/* Returns NULL if @text is damaged or of a later format. */
struct inventory *state_decode(const char *text, size_t len);

#define STATE_FILE "state"
/* Reads a state file. Returns NULL with errno, which is ENOENT only if the file is missing. */
struct inventory *state_read(int dirfd, const char *name);

#endif
