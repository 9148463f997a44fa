/* SPDX-License-Identifier: BSD-2-Clause */
/* Output for people: safe text, colour and tables. */
#ifndef IBHERALD_CLIENT_CMD_OUTPUT_PRINT_H
#define IBHERALD_CLIENT_CMD_OUTPUT_PRINT_H

#include "common/util/json.h"

/* Prints text from the fabric or a server so that no terminal acts on it. */
void print_clean(const char *text);
/* Prints @word padded to @width. On a terminal, a word such as "down" is coloured. */
void print_word(const char *word, int width);
/* Prints an event's time, type and text, without a newline. */
void print_event(int64_t time, const char *type, const char *text);
void print_json(json_t *value);
/* Prints one field of a CSV file, so that a spreadsheet takes it as text. */
void print_field(const char *text);

#define TABLE_COLUMNS 10
struct table {
	bool is_csv;
	struct buffer cells;
	size_t columns, next;
	size_t widths[TABLE_COLUMNS];
};

/* Begins a table with these headings, which end with NULL. For CSV they are made lower case. */
void table_head(struct table *t, const char *const *headings);
void table_add(struct table *t, const char *format, ...) PRINTF_LIKE(2, 3);
void table_print(struct table *t);

#endif
