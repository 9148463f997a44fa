/* SPDX-License-Identifier: BSD-2-Clause */
#include <string.h>

#include "common/util/text.h"
#include "plugin/engine/options.h"

#define FLAG "--conf_file"
#define SEPARATORS " \t\r\""

static bool next_word(const char **text, char *word, size_t size)
{
	*text += strspn(*text, SEPARATORS);
	size_t len = strcspn(*text, SEPARATORS);

	text_copy(word, MIN(size, len + 1), *text);
	*text += len;
	return len > 0;
}

/* @word holds the option that follows our name, and @rest what follows that. */
static enum option_search read_option(const char *rest, char *word, size_t size)
{
	size_t len = strlen(FLAG "=");

	if (!strncmp(word, FLAG "=", len) && word[len]) {
		memmove(word, word + len, strlen(word + len) + 1);
		return OPTION_FOUND;
	}
	if (strcmp(word, FLAG) != 0)
		return OPTION_WRONG;
	if (next_word(&rest, word, size))
		return OPTION_FOUND;
	text_copy(word, size, FLAG);
	return OPTION_WRONG;
}

enum option_search options_find_path(const char *options, char *word, size_t size)
{
	while (next_word(&options, word, size)) {
		const char *rest = options;

		/* Without a dash, the word after our name is another plugin's name. */
		if (!strcmp(word, "ibherald") && next_word(&rest, word, size) && *word == '-')
			return read_option(rest, word, size);
	}
	return OPTION_ABSENT;
}
