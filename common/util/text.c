/* SPDX-License-Identifier: BSD-2-Clause */
#include <ctype.h>
#include <stdio.h>
#include <string.h>

#include "common/util/text.h"

/* Returns the length of the character at @s if it is valid UTF-8, or else 0. */
static size_t decode(const unsigned char *s, size_t len, uint32_t *code)
{
	/* A smaller code than this could have been written in fewer bytes. */
	static const uint32_t least[] = { [2] = 0x80, [3] = 0x800, [4] = 0x10000 };
	size_t width = 2;

	*code = s[0];
	if (s[0] < 0x80)
		return 1;
	if (s[0] >= 0xf0)
		width = 4;
	else if (s[0] >= 0xe0)
		width = 3;
	if (s[0] < 0xc0 || s[0] > 0xf4 || width > len)
		return 0;
	*code &= 0x7fU >> width;
	for (size_t i = 1; i < width; i++) {
		if ((s[i] & 0xc0) != 0x80)
			return 0;
		*code = *code << 6 | (s[i] & 0x3f);
	}
	bool surrogate = *code >= 0xd800 && *code <= 0xdfff;

	if (*code < least[width] || *code > 0x10ffff || surrogate)
		return 0;
	return width;
}

static bool is_harmless(uint32_t c)
{
	bool control = c < 0x20 || (c >= 0x7f && c <= 0x9f);
	bool breaks_line = c == 0x2028 || c == 0x2029;
	bool sets_direction = c == 0x61c || c == 0x200e || c == 0x200f ||
			      (c >= 0x202a && c <= 0x202e) || (c >= 0x2066 && c <= 0x2069);

	return !control && !breaks_line && !sets_direction;
}

void text_clean(char *out, size_t size, const char *in, size_t len)
{
	size_t used = 0;

	len = strnlen(in, len);
	for (size_t i = 0; i < len;) {
		uint32_t code;
		size_t n = decode((const unsigned char *)in + i, len - i, &code);
		bool keep = n && is_harmless(code);
		size_t width = keep ? n : 1;

		if (used + width >= size)
			break;
		memmove(out + used, keep ? in + i : "?", width);
		used += width;
		i += MAX(n, 1);
	}
	out[used] = '\0';
}

void text_vformat(char *out, size_t size, const char *format, va_list args)
{
	vsnprintf(out, size, format, args);
	text_clean(out, size, out, size);
}

void text_format(char *out, size_t size, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	text_vformat(out, size, format, args);
	va_end(args);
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

/* The length of the first item. A comma within brackets, as in "gpu[1,3]", does not end it. */
static size_t item_len(const char *list)
{
	size_t len = strcspn(list, ",[");

	while (list[len] == '[') {
		size_t inside = strspn(list + len + 1, "0123456789,-");

		len += list[len + 1 + inside] == ']' ? 1 + inside : 1;
		len += strcspn(list + len, ",[");
	}
	return len;
}

char *text_item(char **list)
{
	while (*list) {
		char *item = *list, *end = item + item_len(item);

		*list = *end ? end + 1 : NULL;
		*end = '\0';
		item = text_trim(item);
		if (*item)
			return item;
	}
	return NULL;
}

uint64_t text_hash(const char *text, size_t len)
{
	uint64_t hash = hash_mix(len);

	for (size_t at = 0; at < len; at += sizeof(hash)) {
		uint64_t word = 0;

		for (size_t i = at; i < MIN(at + sizeof(word), len); i++)
			word = word << 8 | (uint64_t)tolower((unsigned char)text[i]);
		hash = hash_mix(hash ^ word);
	}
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
	const char *token = *text;

	*len = strcspn(token, " \t\r\n");
	*text += *len;
	return *len ? token : NULL;
}
