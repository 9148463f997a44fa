/* SPDX-License-Identifier: BSD-2-Clause */
#include <ctype.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "common/text.h"

/* The length of the character at @s if it is valid UTF-8, else 0. */
static size_t decode(const unsigned char *s, size_t len, uint32_t *code)
{
	static const uint32_t least[] = { 0, 0, 0x80, 0x800, 0x10000 };
	size_t n = s[0] >= 0xf0 ? 4 : s[0] >= 0xe0 ? 3 : 2;

	*code = s[0];
	if (s[0] < 0x80)
		return 1;
	if (s[0] < 0xc0 || s[0] > 0xf4 || n > len)
		return 0;
	*code &= 0x7fU >> n;
	for (size_t i = 1; i < n; i++) {
		if ((s[i] & 0xc0) != 0x80)
			return 0;
		*code = *code << 6 | (s[i] & 0x3f);
	}
	if (*code < least[n] || *code > 0x10ffff || (*code >> 11) == 0x1b)
		return 0;
	return n;
}

static bool harmless(uint32_t c)
{
	return c >= 0x20 && (c < 0x7f || c > 0x9f) && c != 0x61c && c != 0x200e && c != 0x200f &&
	       (c < 0x2028 || c > 0x202e) && (c < 0x2066 || c > 0x2069);
}

void text_clean(char *out, size_t size, const char *in, size_t len)
{
	size_t used = 0;

	len = strnlen(in, len);
	for (size_t i = 0; i < len;) {
		uint32_t code;
		size_t n = decode((const unsigned char *)in + i, len - i, &code);
		bool keep = n && harmless(code);
		size_t width = keep ? n : 1;

		if (used + width >= size)
			break;
		memmove(out + used, keep ? in + i : "?", width);
		used += width;
		i += MAX(n, 1);
	}
	out[used] = '\0';
}

void text_copy(char *out, size_t size, const char *in)
{
	size_t len = strnlen(in, size - 1);

	memcpy(out, in, len);
	out[len] = '\0';
}

char *text_trim(char *text)
{
	while (isspace((unsigned char)*text))
		text++;
	for (size_t n = strlen(text); n && isspace((unsigned char)text[n - 1]);)
		text[--n] = '\0';
	return text;
}

char *text_item(char **list)
{
	while (*list) {
		char *item = text_trim(strsep(list, ","));

		if (*item)
			return item;
	}
	return NULL;
}

uint64_t text_hash(const char *text, size_t len)
{
	uint64_t hash = len;

	for (size_t i = 0; i < len; i++)
		hash = hash_mix(hash << 8 ^ hash >> 56 ^ (uint64_t)tolower((unsigned char)text[i]));
	return hash;
}

int text_lookup(const char *name, const char *const *names, size_t count)
{
	for (size_t i = 0; name && i < count; i++) {
		if (names[i] && !strcasecmp(name, names[i]))
			return (int)i;
	}
	return -1;
}

bool number_parse(const char *text, int base, uint64_t max, uint64_t *value)
{
	const char *digits = base == 16 ? "0123456789abcdefABCDEF" : "0123456789";

	if (!*text || text[strspn(text, digits)])
		return false;
	errno = 0;
	*value = strtoull(text, NULL, base);
	return !errno && *value <= max;
}

struct unit {
	const char *names; /* each between spaces */
	double factor;
};

static bool quantity_parse(const char *text, const struct unit *unit, double *value)
{
	double number = 0, scale = 1;
	char word[16];

	if (!isdigit((unsigned char)text[*text == '.']))
		return false;
	for (; isdigit((unsigned char)*text); text++)
		number = number * 10 + (*text - '0');
	if (*text == '.') {
		for (text++; isdigit((unsigned char)*text); text++) {
			scale /= 10;
			number += scale * (*text - '0');
		}
	}
	text += strspn(text, " \t");
	if (strchr(text, ' ') || strlen(text) > sizeof(word) - 3)
		return false;
	snprintf(word, sizeof(word), " %.13s ", text);
	for (; unit->names; unit++) {
		if (strcasestr(unit->names, word)) {
			*value = number * unit->factor + 0.5;
			return *value < 1e18;
		}
	}
	return false;
}

bool duration_parse(const char *text, int64_t *value)
{
	static const struct unit units[] = {
		{ " ms msec millisecond milliseconds ", 1e3 },
		{ " s sec secs second seconds ", 1e6 },
		{ " m min mins minute minutes ", 60e6 },
		{ " h hour hours ", 3600e6 },
		{ " d day days ", 86400e6 },
		{ NULL, 0 },
	};
	double quantity;

	if (!quantity_parse(text, units, &quantity))
		return false;
	*value = (int64_t)quantity;
	return true;
}

bool size_parse(const char *text, uint64_t *value)
{
	static const struct unit units[] = {
		{ "  b ", 1 },
		{ " k kb kib ", 1 << 10 },
		{ " m mb mib ", 1 << 20 },
		{ " g gb gib ", 1 << 30 },
		{ NULL, 0 },
	};
	double quantity;

	if (!quantity_parse(text, units, &quantity))
		return false;
	*value = (uint64_t)quantity;
	return true;
}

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

	*value = (local ? mktime(&tm) : timegm(&tm) - offset) * SEC + fraction;
	return tm.tm_mday == day; /* not 30 February */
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

const char *token_next(const char **text, size_t *len)
{
	if (!strncmp(*text, "\xef\xbb\xbf", 3))
		*text += 3;
	for (;;) {
		*text += strspn(*text, " \t\r\n");
		if (**text != '#')
			break;
		*text += strcspn(*text, "\r\n");
	}
	*len = strcspn(*text, " \t\r\n");
	*text += *len;
	return *len ? *text - *len : NULL;
}
