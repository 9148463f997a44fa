/* SPDX-License-Identifier: BSD-2-Clause */
#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "common/config/config.h"
#include "common/util/array.h"
#include "common/util/text.h"

#define ERRORS_MAX (8 * KIB)

void config_error(struct config *c, unsigned int line, const char *format, ...)
{
	char cause[400], text[PATH_MAX / 4];
	va_list args;

	if (c->errors.len > ERRORS_MAX)
		return;
	va_start(args, format);
	text_vformat(cause, sizeof(cause), format, args);
	va_end(args);
	if (line)
		text_format(text, sizeof(text), "%.512s:%u: %s", c->path, line, cause);
	else
		text_format(text, sizeof(text), "%.512s: %s", c->path, cause);
	/* A [server GUID] section would repeat the errors of what it inherits. */
	if (!c->errors.len || !strstr(c->errors.data, text))
		buffer_printf(&c->errors, "%s\n", text);
}

void *config_alloc(struct config *c, size_t size)
{
	void **block = ARRAY_APPEND(c->blocks, c->block_count);

	if (block)
		*block = calloc(1, size);
	if (block && *block)
		return *block;
	config_error(c, 0, "out of memory");
	return NULL;
}

const struct server_config *config_server(const struct config *c, uint64_t sm)
{
	for (size_t i = 1; i < c->server_count; i++) {
		if (c->servers[i].guid == sm)
			return &c->servers[i];
	}
	return c->servers;
}

size_t config_first_with_same_ca(const struct config *c, size_t i)
{
	size_t first = 0;

	while (c->subscribers[first].ca_file.text != c->subscribers[i].ca_file.text)
		first++;
	return first;
}

void config_free(struct config *c)
{
	if (!c)
		return;
	for (size_t i = 0; i < c->subscriber_count; i++)
		filter_free(&c->subscribers[i].filter);
	for (size_t i = 0; i < c->block_count; i++)
		free(c->blocks[i]);
	free(c->blocks);
	free((char *)c->path);
	acceptances_free(&c->acceptances);
	text_file_close(&c->file_text);
	files_free(&c->files);
	buffer_free(&c->errors);
	free(c);
}

const char *header_next(const char **text, size_t *len)
{
	static const char byte_order_mark[] = "\xef\xbb\xbf";

	if (!strncmp(*text, byte_order_mark, strlen(byte_order_mark)))
		*text += strlen(byte_order_mark);
	while (*(*text += strspn(*text, " \t\r\n"))) {
		const char *line = *text;

		*len = strcspn(line, "\r\n");
		*text += *len;
		while (line[*len - 1] == ' ' || line[*len - 1] == '\t')
			--*len;
		if (*line != '#')
			return line;
	}
	return NULL;
}
