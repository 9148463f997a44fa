/* SPDX-License-Identifier: BSD-2-Clause */
#include <ctype.h>
#include <stdio.h>
#include <string.h>

#include "common/util/timestamp.h"

bool time_parse(const char *text, int64_t *value)
{
	struct tm tm = { .tm_isdst = -1 };
	const char *rest = strptime(text, "%Y-%m-%d", &tm);
	int64_t fraction = 0;

	if (rest && *rest && strchr("Tt ", *rest))
		rest = strptime(rest + 1, "%H:%M", &tm);
	if (rest && *rest == ':')
		rest = strptime(rest + 1, "%S", &tm);
	if (!rest)
		return false;
	if (*rest == '.' || *rest == ',') {
		int64_t scale = SEC;

		for (rest++; isdigit((unsigned char)*rest); rest++) {
			scale /= 10;
			fraction += scale * (*rest - '0');
		}
	}
	bool local = !*rest;

	if (!local && strcasecmp(rest, "z") != 0 && strcasecmp(rest, " UTC") != 0) {
		rest = strptime(rest, "%z", &tm);
		if (!rest || *rest)
			return false;
	}
	long offset = tm.tm_gmtoff;
	int day = tm.tm_mday;
	int64_t seconds = local ? mktime(&tm) : timegm(&tm) - offset;

	*value = seconds * SEC + fraction;
	/* A date such as 30 February has just been moved into the next month. */
	return tm.tm_mday == day;
}

const char *time_format(char out[TIME_TEXT_LEN], int64_t time)
{
	time_t seconds = time / SEC;
	struct tm tm;

	gmtime_r(&seconds, &tm);
	size_t len = strftime(out, TIME_TEXT_LEN, "%Y-%m-%dT%H:%M:%S", &tm);

	snprintf(out + len, TIME_TEXT_LEN - len, ".%06dZ", (int)(time % SEC));
	return out;
}
