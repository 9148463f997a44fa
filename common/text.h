/* SPDX-License-Identifier: BSD-2-Clause */
/* Conversions between text and values, strict in what they take. */
#ifndef IBHERALD_COMMON_TEXT_H
#define IBHERALD_COMMON_TEXT_H

#include "common/base.h"

#define TIME_TEXT_LEN 40

/*
 * Copies at most @len bytes as valid UTF-8 that is safe in a log or on a
 * terminal: each invalid byte, control character or direction override becomes
 * '?'. Stops at a NUL, and never cuts a character in two.
 */
void text_clean(char *out, size_t size, const char *in, size_t len);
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

/* Each parser returns whether all of @text was such a value. */
bool number_parse(const char *text, int base, uint64_t max, uint64_t *value);
/* "250ms", "1.5 s", "2h". A bare number has no unit and is refused. */
bool duration_parse(const char *text, int64_t *value);
/* "64M", "1 GiB": powers of 1,024. */
bool size_parse(const char *text, uint64_t *value);
/* RFC 3339; the seconds or the whole time may be missing. No zone is local. */
bool time_parse(const char *text, int64_t *value);
const char *time_format(char out[TIME_TEXT_LEN], int64_t time);

#endif
