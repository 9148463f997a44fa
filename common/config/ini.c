/* SPDX-License-Identifier: BSD-2-Clause */
#include <ctype.h>
#include <string.h>

#include "common/config/ini.h"
#include "common/util/text.h"

/* Whether nothing but spaces and a comment is left of the line. */
static bool only_comment(const char *rest)
{
	return strchr("#;", rest[strspn(rest, " ")]);
}

static void read_header(char *line, struct ini_item *item)
{
	char *end = strchr(line, ']');

	if (!end || !only_comment(end + 1)) {
		item->error = "a section header is [NAME], alone on its line";
		return;
	}
	*end = '\0';
	char *rest = text_trim(line + 1);

	item->section = strsep(&rest, " ");
	item->argument = rest ? text_trim(rest) : end;
	size_t len = strlen(item->argument);

	if (len > 1 && *item->argument == '"' && item->argument[len - 1] == '"') {
		item->argument[len - 1] = '\0';
		item->argument++;
	}
}

/* Whether a comment begins at @at, within an unquoted @value. */
static bool begins_comment(const char *value, const char *at)
{
	if (*at != '#' && *at != ';')
		return false;
	if (at == value || at[-1] == ' ' || at[1] == ' ' || at[1] == '\0')
		return true;
	/* A path or a URL may itself hold these marks. */
	bool is_path = *value == '/' || strstr(value, "://");

	return *at == '#' && !is_path;
}

static void read_setting(char *line, struct ini_item *item)
{
	char *value = line + strcspn(line, "=:#;");

	if (value == line || (*value != '=' && *value != ':')) {
		item->error = "expected KEY = VALUE or [SECTION]";
		return;
	}
	*value++ = '\0';
	item->key = text_trim(line);
	value += strspn(value, " ");
	char *end = value;

	if (*value == '"' || *value == '\'') {
		end = strchr(value + 1, *value);
		if (!end || !only_comment(end + 1)) {
			item->error = "a quote must enclose the whole value";
			return;
		}
		value++;
	} else {
		while (*end && !begins_comment(value, end))
			end++;
	}
	*end = '\0';
	item->value = text_trim(value);
}

bool ini_next(struct text_file *file, struct ini_item *item)
{
	for (char *line; (line = text_file_next(file));) {
		*item = (struct ini_item){ .line = file->line };
		if (only_comment(line))
			continue;
		if (*line == '[')
			read_header(line, item);
		else
			read_setting(line, item);
		return true;
	}
	return false;
}
