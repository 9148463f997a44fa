/* SPDX-License-Identifier: BSD-2-Clause */
#include <ctype.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "common/util/base.h"
#include "common/util/quantity.h"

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
	const char *names; /* each with a space on either side; two spaces allow a bare number */
	double factor;
};

static bool quantity_parse(const char *text, const struct unit *unit, double *value)
{
	double number = 0, scale = 1;
	char word[16];
	const char *first_digit = *text == '.' ? text + 1 : text;

	if (!isdigit((unsigned char)*first_digit))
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
		{ " w week weeks ", 7 * 86400e6 },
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

const char *duration_format(char out[DURATION_TEXT_LEN], int64_t time)
{
	static const struct {
		int64_t from, size;
		const char *name;
	} units[] = { { 2 * DAY, DAY, "days" },
		      { 2 * HOUR, HOUR, "h" },
		      { 2 * MINUTE, MINUTE, "min" },
		      { SEC, SEC, "s" },
		      { INT64_MIN, MSEC, "ms" } };
	size_t i = 0;

	while (time < units[i].from)
		i++;
	double count = (double)time / (double)units[i].size;

	snprintf(out, DURATION_TEXT_LEN, count < 10 ? "%.2g %s" : "%.0f %s", count, units[i].name);
	return out;
}
