/* SPDX-License-Identifier: BSD-2-Clause */
#include <ctype.h>
#include <string.h>

#include "common/config/ini.h"
#include "common/util/text.h"

/* @code is from the basic plane, so it takes at most three bytes. */
static void add_utf8(struct buffer *out, unsigned int code)
{
	unsigned char bytes[3];
	size_t len = 0;

	if (code < 0x80) {
		bytes[len++] = code;
	} else if (code < 0x800) {
		bytes[len++] = 0xc0 | code >> 6;
		bytes[len++] = 0x80 | (code & 0x3f);
	} else {
		bytes[len++] = 0xe0 | code >> 12;
		bytes[len++] = 0x80 | (code >> 6 & 0x3f);
		bytes[len++] = 0x80 | (code & 0x3f);
	}
	buffer_add(out, bytes, len);
}

/* @in begins with a byte order mark. */
static void add_utf16(struct buffer *out, const unsigned char *in, size_t len)
{
	bool little_endian = in[0] == 0xff;

	for (size_t i = 2; i + 1 < len; i += 2) {
		unsigned int high = little_endian ? in[i + 1] : in[i];
		unsigned int low = little_endian ? in[i] : in[i + 1];

		add_utf8(out, high << 8 | low);
	}
}

/* Makes every line end in LF, and turns invisible characters into spaces. */
static void normalise(char *text)
{
	for (char *c = text; *c; c++) {
		if (*c == '\r')
			*c = c[1] == '\n' ? ' ' : '\n';
		else if (*c == '\t' || *c == '\x1a')
			*c = ' ';
		else if (!strncmp(c, "\xc2\xa0", 2))
			memset(c, ' ', 2);
		else if (!strncmp(c, "\xef\xbb\xbf", 3) || !strncmp(c, "\xe2\x80\x8b", 3))
			memset(c, ' ', 3);
	}
}

const char *ini_open(struct ini *ini, const char *data, size_t len)
{
	*ini = (struct ini){ 0 };
	buffer_add(&ini->text, "", 0);
	if (len >= 2 && (!memcmp(data, "\xff\xfe", 2) || !memcmp(data, "\xfe\xff", 2)))
		add_utf16(&ini->text, (const unsigned char *)data, len);
	else
		buffer_add(&ini->text, data, len);
	if (ini->text.failed)
		return "out of memory";
	if (strlen(ini->text.data) != ini->text.len)
		return "this is not a text file; save it as UTF-8";
	normalise(ini->text.data);
	ini->rest = ini->text.data;
	return NULL;
}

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

bool ini_next(struct ini *ini, struct ini_item *item)
{
	while (ini->rest) {
		char *line = text_trim(strsep(&ini->rest, "\n"));

		*item = (struct ini_item){ .line = ++ini->line };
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

void ini_close(struct ini *ini)
{
	buffer_free(&ini->text);
}
