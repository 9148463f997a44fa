/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * A byte queue that grows at its end and is consumed from its front. A zeroed
 * struct is an empty buffer. A NUL always follows the content. It has no limit
 * of its own, so its user must set one.
 */
#ifndef IBHERALD_COMMON_UTIL_BUFFER_H
#define IBHERALD_COMMON_UTIL_BUFFER_H

#include "common/util/base.h"

struct buffer {
	char *data; /* the first unconsumed byte */
	size_t len;
	char *block;
	size_t size;
	bool failed; /* an allocation failed, so something is missing */
};

/* Returns room for @len bytes at the end, for buffer_commit(); or NULL. */
char *buffer_reserve(struct buffer *b, size_t len);
void buffer_commit(struct buffer *b, size_t len);
int buffer_add(struct buffer *b, const void *data, size_t len);
int buffer_printf(struct buffer *b, const char *format, ...) PRINTF_LIKE(2, 3);
void buffer_consume(struct buffer *b, size_t len);
bool buffer_equal(const struct buffer *a, const struct buffer *b);
/* Frees @to, gives it the content of @from and leaves @from empty. */
void buffer_move(struct buffer *to, struct buffer *from);
void buffer_free(struct buffer *b);

/* Appends a file of at most @max bytes. Returns -1 and errno on failure. */
int buffer_read_file(struct buffer *b, int dirfd, const char *path, size_t max);
/* Writes all @len bytes, however many calls that takes. Returns -1 and errno on failure. */
int write_all(int fd, const char *data, size_t len);

#endif
