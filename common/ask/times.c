/* SPDX-License-Identifier: BSD-2-Clause */
#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "common/ask/times.h"
#include "common/util/quantity.h"
#include "common/util/text.h"
#include "common/util/timestamp.h"

/* Whether an ambiguous time, such as "10m" or "14:02", is before or after now. */
enum direction { BACK = -1, AHEAD = 1 };

static bool relative_parse(const char *text, int64_t now, enum direction direction, int64_t *time)
{
	char copy[64];
	int64_t span;

	if (*text == '-' || *text == '+')
		direction = *text++ == '-' ? BACK : AHEAD;
	if (!strncmp(text, "in ", strlen("in "))) {
		text += strlen("in ");
		direction = AHEAD;
	}
	text_copy(copy, sizeof(copy), text);
	char *ago = strstr(copy, " ago");

	if (ago && !ago[4]) {
		*ago = '\0';
		direction = BACK;
	}
	if (!duration_parse(copy, &span))
		return false;
	*time = now + direction * span;
	return true;
}

/* What is left out of a date is taken from the nearest such time in that direction. */
enum left_out { NOTHING_LEFT_OUT, YEAR_LEFT_OUT, DATE_LEFT_OUT };

static const struct date_form {
	const char *before, *after; /* the formats before and after the time of day */
	enum left_out left_out;
	int days_ago;
} date_forms[] = {
	{ "", "", DATE_LEFT_OUT, 0 },
	{ "today", "", NOTHING_LEFT_OUT, 0 },
	{ "yesterday", "", NOTHING_LEFT_OUT, 1 },
	{ "yesterday at", "", NOTHING_LEFT_OUT, 1 },
	{ "", " yesterday", NOTHING_LEFT_OUT, 1 },
	{ "tomorrow", "", NOTHING_LEFT_OUT, -1 },
	{ "", " tomorrow", NOTHING_LEFT_OUT, -1 },
	{ "i%m%d", "", YEAR_LEFT_OUT, 0 },
	{ "i%Y%m%d", "", NOTHING_LEFT_OUT, 0 },
	{ "%Y/%m/%d", "", NOTHING_LEFT_OUT, 0 },
	{ "%b %d", "", YEAR_LEFT_OUT, 0 },
	{ "%d %b", "", YEAR_LEFT_OUT, 0 },
	{ "%a %b %d", "", YEAR_LEFT_OUT, 0 },
	{ "%b %d", " %Y", NOTHING_LEFT_OUT, 0 },
	{ "%a %b %d", " %Y", NOTHING_LEFT_OUT, 0 },
	{ "%b %d %Y", "", NOTHING_LEFT_OUT, 0 },
	{ "%d %b %Y", "", NOTHING_LEFT_OUT, 0 },
};

/* Returns what follows the time of day, which may be missing; or NULL. */
static const char *read_clock(const char *text, struct tm *tm, struct when *when)
{
	static const struct {
		const char *format;
		int64_t lasts;
	} forms[] = { { " %I:%M:%S %p", SEC },
		      { " %I:%M %p", MINUTE },
		      { " %I %p", HOUR },
		      { " %H:%M:%S", SEC },
		      { " %H:%M", MINUTE } };

	*when = (struct when){ 0, DAY };
	for (size_t i = 0; i < ARRAY_LEN(forms); i++) {
		struct tm read = *tm;
		const char *rest = strptime(text, forms[i].format, &read);

		if (!rest)
			continue;
		*tm = read;
		when->lasts = forms[i].lasts;
		/* OpenSM's log has a space before the microseconds. */
		bool has_fraction = *rest == '.' || *rest == ',' ||
				    (*rest == ' ' && strspn(rest + 1, "0123456789") == 6);

		if (when->lasts != SEC || !has_fraction)
			return rest;
		for (rest++; isdigit((unsigned char)*rest); rest++) {
			when->time += when->lasts / 10 * (*rest - '0');
			when->lasts = MAX(when->lasts / 10, 1);
		}
		return rest;
	}
	return text;
}

static bool form_parse(const struct date_form *form, const char *text, int64_t now,
		       enum direction direction, struct when *when)
{
	time_t seconds = now / SEC;
	struct tm tm;

	localtime_r(&seconds, &tm);
	tm.tm_hour = tm.tm_min = tm.tm_sec = 0;
	tm.tm_isdst = -1;
	tm.tm_mday -= form->days_ago;
	const char *rest = strptime(text, form->before, &tm);

	rest = rest ? read_clock(rest, &tm, when) : NULL;
	rest = rest ? strptime(rest, form->after, &tm) : NULL;
	if (!rest || *rest || rest == text)
		return false;
	struct tm other = tm;
	int64_t whole = mktime(&tm) * SEC;
	bool fits = direction == BACK ? whole <= now : whole + when->time + when->lasts > now;

	other.tm_year += form->left_out == YEAR_LEFT_OUT ? direction : 0;
	other.tm_mday += form->left_out == DATE_LEFT_OUT ? direction : 0;
	when->time += fits ? whole : mktime(&other) * SEC;
	return true;
}

/* How exactly a time of RFC 3339 is written. */
static int64_t precision_of(const char *text)
{
	const char *clock = strpbrk(text, "Tt ");
	struct when when = { 0, DAY };

	if (clock)
		read_clock(clock + 1, &(struct tm){ 0 }, &when);
	return when.lasts;
}

/* "@1767225600", or with ten digits also without the sign, and with a fraction. */
static bool epoch_parse(const char *text, struct when *when)
{
	size_t digits = strspn(text + (*text == '@'), "0123456789");
	char *end;
	double seconds = strtod(text + (*text == '@'), &end);

	*when = (struct when){ (int64_t)(MIN(seconds, 1e11) * SEC), SEC };
	return !*end && digits && (*text == '@' ? digits < 12 : digits == 10);
}

static bool parse(const char *given, int64_t now, enum direction direction, struct when *when)
{
	char copy[LOCAL_TIME_LEN];

	/* A log may put the time in brackets. */
	text_copy(copy, sizeof(copy), given + (*given == '['));
	copy[strcspn(copy, "]")] = '\0';
	for (char *c = copy; *c; c++)
		*c = (char)tolower((unsigned char)*c);
	char *text = text_trim(copy);

	/* glog puts the first letter of the severity before the date. */
	if (*text && strchr("wef", *text) && isdigit((unsigned char)text[1]))
		*text = 'i';
	if (epoch_parse(text, when))
		return true;
	*when = (struct when){ now, 1 };
	if (!strcasecmp(text, "now") || relative_parse(text, now, direction, &when->time))
		return true;
	when->lasts = precision_of(text);
	if (time_parse(text, &when->time))
		return true;
	for (size_t i = 0; i < ARRAY_LEN(date_forms); i++) {
		if (form_parse(&date_forms[i], text, now, direction, when))
			return true;
	}
	return false;
}

bool when_parse(const char *text, int64_t now, struct when *when)
{
	return parse(text, now, BACK, when);
}

bool when_parse_ahead(const char *text, int64_t now, struct when *when)
{
	return parse(text, now, AHEAD, when);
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
