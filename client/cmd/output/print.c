/* SPDX-License-Identifier: BSD-2-Clause */
#include <ctype.h>
#include <fnmatch.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "client/cmd/cli/die.h"
#include "client/cmd/output/print.h"
#include "common/ask/times.h"
#include "common/util/text.h"

static bool use_colour(void)
{
	const char *off = getenv("NO_COLOR"), *terminal = getenv("TERM");

	return (!off || !*off) && (!terminal || strcmp(terminal, "dumb") != 0) &&
	       isatty(STDOUT_FILENO);
}

static int colour_of(const char *word)
{
	static const struct {
		const char *pattern;
		int code;
	} colours[] = {
		{ "?(*.)@(down|isolated|stopped|silent|missing|miswired|failed|critical|fault:|broken:|unsafe:)",
		  31 },
		{ "?(*.)@(up|master|restored|stable|clean|reliable|ok|healthy:|works:|safe:)", 32 },
		{ "?(*.)@(unknown?(:)|congested:|lost|flapping|degraded|errors|unreliable|slower|unexpected|standby|gap|warning?(:))",
		  33 },
	};

	for (size_t i = 0; i < ARRAY_LEN(colours); i++) {
		if (!fnmatch(colours[i].pattern, word, FNM_EXTMATCH))
			return use_colour() ? colours[i].code : 0;
	}
	return 0;
}

static size_t width_of(const char *text)
{
	size_t width = 0;

	for (; *text; text++) {
		bool continues_character = (*text & 0xc0) == 0x80;

		if (!continues_character)
			width++;
	}
	return width;
}

void print_clean(const char *text)
{
	size_t size = strlen(text) + 1;
	char *clean = need(malloc(size));

	text_clean(clean, size, text, size);
	fputs(clean, stdout);
	free(clean);
}

void print_word(const char *word, int width)
{
	int colour = colour_of(word);

	if (colour)
		printf("\033[%dm", colour);
	print_clean(word);
	printf("%s%*s", colour ? "\033[0m" : "", MAX(width - (int)width_of(word), 0), "");
}

void print_event(int64_t time, const char *type, const char *text)
{
	char when[LOCAL_TIME_LEN];

	printf("%s  ", local_time(when, time, true));
	print_word(type, (int)strlen("link.flapping"));
	printf("  ");
	print_clean(text);
}

void print_json(json_t *value)
{
	json_dumpf(value, stdout, JSON_FORM);
	putchar('\n');
}

/* A spreadsheet takes a field for a formula by its first character, also within quotes. */
void print_field(const char *text)
{
	size_t size = strlen(text) + 1;
	char *clean = need(malloc(size));

	text_clean(clean, size, text, size);
	char first = clean[strspn(clean, " ")];

	printf("\"%s", first && strchr("=+-@", first) ? "'" : "");
	for (const char *at = clean; *at; at++)
		printf("%s%c", *at == '"' ? "\"" : "", *at);
	putchar('"');
	free(clean);
}

void table_head(struct table *t, const char *const *headings)
{
	while (headings[t->columns])
		t->columns++;
	for (size_t i = 0; i < t->columns; i++)
		table_add(t, "%s", headings[i]);
	for (size_t i = 0; t->is_csv && i < t->cells.len; i++)
		t->cells.data[i] =
			(char)(t->cells.data[i] == ' ' ? '_' : tolower(t->cells.data[i]));
}

void table_add(struct table *t, const char *format, ...)
{
	size_t column = t->next++ % t->columns;
	char cell[1024];
	va_list args;

	va_start(args, format);
	text_vformat(cell, sizeof(cell), format, args);
	va_end(args);
	const char *text = *cell || t->is_csv ? text_trim(cell) : "-";

	t->widths[column] = MAX(t->widths[column], width_of(text));
	buffer_add(&t->cells, text, strlen(text) + 1);
}

void table_print(struct table *t)
{
	const char *cell = need(t->cells.failed ? NULL : t->cells.data);

	for (size_t i = 0; i < t->next; i++, cell += strlen(cell) + 1) {
		size_t column = i % t->columns;
		bool last = column + 1 == t->columns;

		if (t->is_csv)
			print_field(cell);
		else
			print_word(cell, last ? 0 : (int)t->widths[column] + 2);
		if (last || t->is_csv)
			putchar(last ? '\n' : ',');
	}
	buffer_free(&t->cells);
}
