/* SPDX-License-Identifier: BSD-2-Clause */
#include <stdlib.h>
#include <string.h>

#include "common/plan/scan.h"

bool scan_word(const char **at, const char *word)
{
	const char *start = *at + strspn(*at, " ");
	size_t len = strlen(word);

	if (strncasecmp(start, word, len) != 0)
		return false;
	*at = start + len;
	return true;
}

bool scan_number(const char **at, unsigned int *number)
{
	const char *start = *at + strspn(*at, " ");
	size_t len = strspn(start, "0123456789");

	if (!len || len > 5)
		return false;
	*number = (unsigned int)strtoul(start, NULL, 10);
	*at = start + len;
	return true;
}
