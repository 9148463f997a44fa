/* SPDX-License-Identifier: BSD-2-Clause */
#include <csv.h>
#include <stdlib.h>
#include <string.h>

#include "common/plan/table.h"
#include "common/plan/table_row.h"
#include "common/util/text.h"

#define TITLE_LINES_MAX 100
#define ROW_MAX (64 * KIB)
/* A cell that is cut to this length is still too long for a name, and so is refused as one. */
#define CELL_LEN (2 * NAME_LEN)
#define BYTE_ORDER_MARK "\xef\xbb\xbf"
#define NO_BREAK_SPACE "\xc2\xa0"

struct table_reader {
	struct reading *r; /* its line is the one on which the present row began */
	char separator;
	bool has_failed, is_in_row;
	struct columns columns;
	uint64_t headings_hash;
	size_t count;
	const char *cells[COLUMNS_MAX];
	char room[COLUMNS_MAX][CELL_LEN];
};

static size_t space_len(const char *text)
{
	if (*text && strchr(" \t\r\n", *text))
		return 1;
	return strncmp(text, NO_BREAK_SPACE, 2) ? 0 : 2;
}

/* Copies a cell as clean text, with one space for each run of them and none at its ends. */
static const char *tidy_cell(char out[CELL_LEN], const char *cell)
{
	size_t used = 0;

	while (*cell && used < CELL_LEN - 1) {
		size_t space = space_len(cell);

		if (!space)
			out[used++] = *cell;
		else if (used && out[used - 1] != ' ')
			out[used++] = ' ';
		cell += MAX(space, 1);
	}
	text_clean(out, CELL_LEN, out, used);
	return text_trim(out);
}

/* Two stray quotes, such as ditto marks, would hide the rows between them in one cell. */
static bool holds_rows(const struct table_reader *t, const char *cell)
{
	int separators = 0;

	for (cell += strcspn(cell, "\r\n"); *cell; cell++)
		separators += *cell == t->separator;
	return separators > MAX(2, t->columns.of[1][COLUMN_NAME]);
}

static void take_cell(void *cell, size_t len, void *reader)
{
	struct table_reader *t = reader;
	const char *text = len ? cell : "";

	if (!t->has_failed && t->r->plan->format == FORMAT_TABLE && holds_rows(t, text))
		t->has_failed =
			reading_fail(t->r, "a quote in this row is closed only in a later row");
	if (t->count == COLUMNS_MAX)
		return;
	t->cells[t->count] = tidy_cell(t->room[t->count], text);
	t->count++;
}

static bool has_digit(const struct table_reader *t)
{
	for (size_t i = 0; i < t->count; i++) {
		if (strpbrk(t->cells[i], "0123456789"))
			return true;
	}
	return false;
}

static uint64_t hash_names(const struct table_reader *t)
{
	uint64_t hash = 0;

	for (int i = 0; i < 2; i++) {
		size_t column = (size_t)t->columns.of[i][COLUMN_NAME];

		if (column < t->count)
			hash = hash_mix(hash) +
			       text_hash(t->cells[column], strlen(t->cells[column]));
	}
	return hash;
}

/*
 * Headings may come again, as on each page of a printed table, or differ for a further table. The
 * latter have no digit, which tells them from a row such as "leaf1,Port 1,leaf2,Port 2".
 */
static int read_row(struct table_reader *t)
{
	struct plan *plan = t->r->plan;

	if (plan->format != FORMAT_TABLE || !has_digit(t)) {
		int found = headings_find(t->r, t->cells, t->count, &t->columns);

		if (found > 0) {
			plan->format = FORMAT_TABLE;
			t->headings_hash = hash_names(t);
		}
		if (found || plan->format != FORMAT_TABLE)
			return MIN(found, 0);
	}
	if (hash_names(t) == t->headings_hash)
		return 0;
	return table_row_read(t->r, &t->columns, t->cells, t->count);
}

static void take_row(int terminator UNUSED, void *reader)
{
	struct table_reader *t = reader;

	if (!t->has_failed)
		t->has_failed = read_row(t) < 0;
	t->count = 0;
	t->is_in_row = false;
}

/* The length includes the line's end, which is LF, CR or both. */
static size_t line_len(const char *text, size_t len)
{
	size_t n = 0;

	while (n < len && text[n] != '\n' && text[n] != '\r')
		n++;
	n += n + 1 < len && text[n] == '\r' && text[n + 1] == '\n';
	return MIN(n + 1, len);
}

/* libcsv does not count lines, so it is given one at a time. */
static int read_lines(struct table_reader *t, struct csv_parser *csv, const char *text, size_t len)
{
	const struct plan *plan = t->r->plan;
	size_t row_start = 0, at = 0;

	for (unsigned int line = 1; at < len && !t->has_failed; line++) {
		size_t n = line_len(text + at, len - at);

		if (!t->is_in_row) {
			t->r->line = line;
			row_start = at;
		}
		bool is_too_long = at + n - row_start > ROW_MAX;

		if (plan->format != FORMAT_TABLE && (line > TITLE_LINES_MAX || is_too_long))
			return 0;
		if (is_too_long)
			return reading_fail(
				t->r, "this row is longer than %zu KiB; is a quote not closed?",
				ROW_MAX / KIB);
		t->is_in_row = true;
		if (csv_parse(csv, text + at, n, take_cell, take_row, t) != n)
			return reading_out_of_memory(t->r);
		at += n;
	}
	/* Until here a quote within a cell, as in 19" rack, was taken as text. */
	csv_set_opts(csv, csv_get_opts(csv) | CSV_STRICT | CSV_STRICT_FINI);
	if (!t->has_failed && csv_fini(csv, take_cell, take_row, t) && plan->format == FORMAT_TABLE)
		return reading_fail(t->r, "a quote in this row is never closed");
	return t->has_failed ? -1 : 0;
}

static int read_with(struct reading *r, char separator, const char *text, size_t len)
{
	struct table_reader *t = calloc(1, sizeof(*t));
	struct csv_parser csv;

	if (!t || csv_init(&csv, CSV_APPEND_NULL | CSV_REPALL_NL)) {
		free(t);
		return reading_out_of_memory(r);
	}
	t->r = r;
	t->separator = separator;
	csv_set_delim(&csv, (unsigned char)separator);
	int rc = read_lines(t, &csv, text, len);

	csv_free(&csv);
	free(t);
	return rc;
}

int table_read(struct reading *r, const char *text, size_t len)
{
	if (len >= 3 && !memcmp(text, BYTE_ORDER_MARK, 3)) {
		text += 3;
		len -= 3;
	}
	/* The separator is the one with which a row makes sense as headings. */
	for (const char *separator = ",;\t|"; *separator && r->plan->format != FORMAT_TABLE;
	     separator++) {
		if (read_with(r, *separator, text, len) < 0)
			return -1;
	}
	return 0;
}
