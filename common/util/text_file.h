/* SPDX-License-Identifier: BSD-2-Clause */
/* The lines of a file that a person has written or pasted. Text is UTF-8. */
#ifndef IBHERALD_COMMON_UTIL_TEXT_FILE_H
#define IBHERALD_COMMON_UTIL_TEXT_FILE_H

#include "common/util/buffer.h"

struct text_file {
	struct buffer text;
	char *rest;
	unsigned int line; /* the number of the line that was returned last */
};

/*
 * Copies @data. Returns NULL, or a message on what is wrong with line number @file->line. The
 * caller must close @file in both cases.
 */
const char *text_file_open(struct text_file *file, const char *data, size_t len);
/* Gives the next line, with spaces for its tabs and none at its ends, or NULL at the end. */
char *text_file_next(struct text_file *file);
void text_file_close(struct text_file *file);

#endif
