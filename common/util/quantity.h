/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Numbers, times and sizes as people write them. Each parser returns whether
 * all of @text was such a value.
 */
#ifndef IBHERALD_COMMON_UTIL_QUANTITY_H
#define IBHERALD_COMMON_UTIL_QUANTITY_H

#include "common/util/base.h"

/* Digits alone, with no sign, space or prefix. @base is 10 or 16. */
bool number_parse(const char *text, int base, uint64_t max, uint64_t *value);
/* "250ms", "1.5 s", "2h". A bare number has no unit and is refused. */
bool duration_parse(const char *text, int64_t *value);
/* "64M", "1 GiB": powers of 1,024. */
bool size_parse(const char *text, uint64_t *value);

#define DURATION_TEXT_LEN 32
/* "3.2 s", "14 min" or "2.5 days": near enough for a person. */
const char *duration_format(char out[DURATION_TEXT_LEN], int64_t time);

#endif
