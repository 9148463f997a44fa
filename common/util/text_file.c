/* SPDX-License-Identifier: BSD-2-Clause */
#include <string.h>

#include "common/util/text.h"
#include "common/util/text_file.h"

#define BYTE_ORDER_MARK "\xef\xbb\xbf"
#define NO_BREAK_SPACE "\xc2\xa0"

/* The search stops at a comment or a quoted name, as those may have any character. */
static bool has_no_break_space(const char *line)
{
	return memmem(line, strcspn(line, "#;\"\n"), NO_BREAK_SPACE, strlen(NO_BREAK_SPACE));
}

const char *text_file_open(struct text_file *file, const char *data, size_t len)
{
	*file = (struct text_file){ .line = 1 };
	if (buffer_add(&file->text, len ? data : "", len) < 0)
		return "out of memory";
	char *text = file->text.data;

	if (strlen(text) != len)
		return "this is not a text file in UTF-8; save it as UTF-8";
	if (!strncmp(text, BYTE_ORDER_MARK, strlen(BYTE_ORDER_MARK)))
		text += strlen(BYTE_ORDER_MARK);
	for (char *c = text; (c = strpbrk(c, "\t\r")); c++)
		*c = *c == '\r' && c[1] != '\n' ? '\n' : ' ';
	for (const char *line = text; *line; file->line++) {
		if (has_no_break_space(line))
			return "this line has a no-break space, as text from a web page may; type its spaces anew";
		line = strchrnul(line, '\n');
		line += *line == '\n';
	}
	file->rest = text;
	file->line = 0;
	return NULL;
}

char *text_file_next(struct text_file *file)
{
	if (!file->rest)
		return NULL;
	file->line++;
	return text_trim(strsep(&file->rest, "\n"));
}

void text_file_close(struct text_file *file)
{
	buffer_free(&file->text);
}
