/* SPDX-License-Identifier: BSD-2-Clause */
#include <stdio.h>
#include <string.h>

#include "client/cmd/times.h"
#include "common/util/quantity.h"
#include "common/util/text.h"
#include "common/util/timestamp.h"

static bool relative_parse(const char *text, int64_t now, int64_t *time)
{
	char copy[64];
	int64_t span;

	text_copy(copy, sizeof(copy), *text == '-' ? text + 1 : text);
	char *ago = strstr(copy, " ago");

	if (ago && !ago[4])
		*ago = '\0';
	if (!duration_parse(copy, &span))
		return false;
	*time = now - span;
	return true;
}

/* What is left out is taken from the last such time before @now. */
static bool partial_parse(const char *text, int64_t now, int64_t *time)
{
	static const struct {
		const char *format;
		int days_ago;
		bool has_date;
	} forms[] = {
		{ "%H:%M:%S", 0, false },   { "%H:%M", 0, false }, { "%b %d %H:%M:%S", 0, true },
		{ "%b %d %H:%M", 0, true }, { "today", 0, false }, { "yesterday", 1, false },
	};
	time_t seconds = now / SEC;

	for (size_t i = 0; i < ARRAY_LEN(forms); i++) {
		struct tm tm;

		localtime_r(&seconds, &tm);
		tm.tm_hour = tm.tm_min = tm.tm_sec = 0;
		tm.tm_isdst = -1;
		tm.tm_mday -= forms[i].days_ago;
		const char *rest = strptime(text, forms[i].format, &tm);
		struct tm earlier = tm;

		if (!rest || *rest)
			continue;
		if (forms[i].has_date)
			earlier.tm_year--;
		else
			earlier.tm_mday--;
		*time = mktime(&tm) * SEC;
		if (*time > now)
			*time = mktime(&earlier) * SEC;
		return true;
	}
	return false;
}

bool when_parse(const char *text, int64_t now, int64_t *time)
{
	uint64_t seconds;

	*time = now;
	if (*text == '@' && number_parse(text + 1, 10, UINT64_C(1) << 36, &seconds)) {
		*time = (int64_t)seconds * SEC;
		return true;
	}
	return !strcmp(text, "now") || time_parse(text, time) || relative_parse(text, now, time) ||
	       partial_parse(text, now, time);
}

const char *local_time(char out[LOCAL_TIME_LEN], int64_t time, bool milliseconds)
{
	time_t seconds = time / SEC;
	struct tm tm;

	localtime_r(&seconds, &tm);
	size_t len = strftime(out, LOCAL_TIME_LEN, "%Y-%m-%d %H:%M:%S", &tm);

	if (milliseconds)
		snprintf(out + len, LOCAL_TIME_LEN - len, ".%03d", (int)(time % SEC / MSEC));
	return out;
}
