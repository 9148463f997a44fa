/* SPDX-License-Identifier: BSD-2-Clause */
/* Text: making it safe to show, and cutting it up. */
#ifndef IBHERALD_COMMON_UTIL_TEXT_H
#define IBHERALD_COMMON_UTIL_TEXT_H

#include <stdarg.h>

#include "common/util/base.h"

/*
 * Copies at most @len bytes as valid UTF-8 that is safe in a log or on a
 * terminal: each invalid byte, control character or direction override becomes
 * '?'. Stops at a NUL, and never cuts a character in two.
 */
void text_clean(char *out, size_t size, const char *in, size_t len);
/* These two format like snprintf(), and then clean the result. */
void text_format(char *out, size_t size, const char *format, ...) PRINTF_LIKE(3, 4);
void text_vformat(char *out, size_t size, const char *format, va_list args) PRINTF_LIKE(3, 0);
/* Copies as much as fits, as it is. */
void text_copy(char *out, size_t size, const char *in);
/* Strips white space in place. */
char *text_trim(char *text);
/* Cuts the next item, trimmed, from a comma-separated list; NULL at its end. */
char *text_item(char **list);
/* Cuts the next token from the text of a token file; NULL at its end. */
const char *token_next(const char **text, size_t *len);
/* A hash that ignores letter case. */
uint64_t text_hash(const char *text, size_t len);
/* The index of @name in @names, or -1. */
int text_lookup(const char *name, const char *const *names, size_t count);

static inline const char *plural(uint64_t count, const char *one, const char *several)
{
	return count == 1 ? one : several;
}

#endif
