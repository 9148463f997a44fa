/* SPDX-License-Identifier: BSD-2-Clause */
/* What the subcommands share. */
#ifndef IBHERALD_CLIENT_CMD_COMMAND_H
#define IBHERALD_CLIENT_CMD_COMMAND_H

#include "common/model/filter.h"
#include "common/model/json.h"
#include "ibherald/client.h"

enum { EXIT_NO = 1, EXIT_USAGE = 2, EXIT_UNREACHABLE = 3 };

struct options {
	const char *server, *token_file, *ca_file, *cert_file, *key_file;
	const char *state_dir, *conf_file, *exec, *after;
	struct buffer lists[FILTER_FIELDS]; /* each filter as it was written */
	struct filter filter;
	int64_t since, until, at; /* 0 if not given */
	bool json, follow, check, all, down;
	char **arguments;
	int argument_count;
};

int command_watch(struct options *o);
int command_ports(struct options *o);
int command_status(struct options *o);
int command_why(struct options *o);
int command_log(struct options *o);
int command_check_config(struct options *o);

/* main.c */
void options_add_filter(struct options *o, enum filter_field field, const char *list);

/* connect.c */
void die(int status, const char *format, ...) PRINTF_LIKE(2, 3) __attribute__((noreturn));
void die_unreachable(const char *why) __attribute__((noreturn));
/* Returns @pointer, unless it is NULL. */
void *need(void *pointer) __attribute__((returns_nonnull));
bool server_is_given(const struct options *o);
struct ibherald *client_open(const struct options *o);
void client_set(struct ibherald *client, const char *name, const char *value);
void client_set_filters(struct ibherald *client, const struct options *o);
/* Returns NULL if the server cannot be reached; ibherald_error() says why. */
json_t *client_get(struct ibherald *client, const char *target);

/* times.c */
#define LOCAL_TIME_LEN 64
/* A time as people write it: a date, a time of day, "10m" or "yesterday". */
bool when_parse(const char *text, int64_t now, int64_t *time);
const char *local_time(char out[LOCAL_TIME_LEN], int64_t time, bool milliseconds);

/* print.c */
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

void table_add(struct table *t, const char *format, ...) PRINTF_LIKE(2, 3);
void table_print(struct table *t);

/* hostlist.c */
/* Sorts @hosts, and appends them as "node[033-064],oss1". */
void hostlist_fold(struct buffer *out, char **hosts, size_t count);

/* exec.c */
void exec_handler(const char *program, struct ibherald_event *event);

/* past.c */
struct past_reader {
	void (*event)(void *arg, const struct event *event, const char *line);
	void (*gap)(void *arg);
	void (*idle)(void *arg); /* there is nothing more for now */
	void *arg;
};

/* Each gives the events that match the options, oldest first. */
void past_from_server(const struct options *o, const struct past_reader *reader);
/* Returns false if there is no journal, with the folder in @where. */
bool past_from_journal(const struct options *o, const struct past_reader *reader,
		       char where[PATH_MAX]);

#endif
