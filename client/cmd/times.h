/* SPDX-License-Identifier: BSD-2-Clause */
/* Times as people write and read them. */
#ifndef IBHERALD_CLIENT_CMD_TIMES_H
#define IBHERALD_CLIENT_CMD_TIMES_H

#include "common/util/base.h"

#define LOCAL_TIME_LEN 64
/* A time as people write it: a date, a time of day, "10m" or "yesterday". */
bool when_parse(const char *text, int64_t now, int64_t *time);
const char *local_time(char out[LOCAL_TIME_LEN], int64_t time, bool milliseconds);

#endif
