/* SPDX-License-Identifier: BSD-2-Clause */
/* Points in time as RFC 3339 text. */
#ifndef IBHERALD_COMMON_UTIL_TIMESTAMP_H
#define IBHERALD_COMMON_UTIL_TIMESTAMP_H

#include "common/util/base.h"

#define TIME_TEXT_LEN 40

/* The seconds, or the whole time of day, may be missing. A time without a zone is local. */
bool time_parse(const char *text, int64_t *value);
/* Always in UTC, with microseconds. */
const char *time_format(char out[TIME_TEXT_LEN], int64_t time);

#endif
