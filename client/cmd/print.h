/* SPDX-License-Identifier: BSD-2-Clause */
/* Output for people: safe text, colour and tables. */
#ifndef IBHERALD_CLIENT_CMD_PRINT_H
#define IBHERALD_CLIENT_CMD_PRINT_H

#include "common/util/json.h"

/* Prints text from the fabric or a server so that no terminal acts on it. */
void print_clean(const char *text);
/* Coloured by what it says, and padded to @width. */
void print_word(const char *word, int width);
/* The time, the type and the text, without the newline. */
void print_event(int64_t time, const char *type, const char *text);
void print_json(json_t *value);

#define TABLE_COLUMNS 10
struct table {
	struct buffer cells;
	size_t columns, next;
	size_t widths[TABLE_COLUMNS];
};

/* Begins a table with these headings, which end with NULL. */
void table_head(struct table *t, const char *const *headings);
void table_add(struct table *t, const char *format, ...) PRINTF_LIKE(2, 3);
void table_print(struct table *t);

#endif
