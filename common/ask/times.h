/* SPDX-License-Identifier: BSD-2-Clause */
/* Times as people and logs write them. */
#ifndef IBHERALD_COMMON_ASK_TIMES_H
#define IBHERALD_COMMON_ASK_TIMES_H

#include <stdbool.h>
#include <stdint.h>

#define LOCAL_TIME_LEN 64

/* A time, and how exactly it was written: "14:02" lasts a minute. */
struct when {
	int64_t time; /* 0 if none was given */
	int64_t lasts;
};

/* A date, a time of day, "10m" or "yesterday 14:02". */
bool when_parse(const char *text, int64_t now, struct when *when);
/* Like when_parse(), but looks ahead: "10m" is from now on, and "14:02" is the next such time. */
bool when_parse_ahead(const char *text, int64_t now, struct when *when);
const char *local_time(char out[LOCAL_TIME_LEN], int64_t time, bool milliseconds);

#endif
