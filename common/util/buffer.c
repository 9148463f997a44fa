/* SPDX-License-Identifier: BSD-2-Clause */
#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "common/util/buffer.h"

char *buffer_reserve(struct buffer *b, size_t len)
{
	size_t need = b->len + len + 1;
	size_t consumed = b->data ? (size_t)(b->data - b->block) : 0;

	if (b->data && consumed + need <= b->size)
		return b->data + b->len;
	/* Moving the content back pays only if it frees at least as much as it moves. */
	bool reuse_block = b->data && b->block && need <= b->size && consumed >= b->len;

	if (reuse_block) {
		memmove(b->block, b->data, b->len);
	} else {
		size_t size = MAX(need, 2 * b->len);
		char *block = malloc(size);

		if (!block) {
			b->failed = true;
			return NULL;
		}
		if (b->data)
			memcpy(block, b->data, b->len);
		free(b->block);
		b->block = block;
		b->size = size;
	}
	b->data = b->block;
	b->data[b->len] = '\0';
	return b->data + b->len;
}

void buffer_commit(struct buffer *b, size_t len)
{
	b->len += len;
	b->data[b->len] = '\0';
}

int buffer_add(struct buffer *b, const void *data, size_t len)
{
	char *room = buffer_reserve(b, len);

	if (!room)
		return -1;
	if (len)
		memcpy(room, data, len);
	buffer_commit(b, len);
	return 0;
}

int buffer_printf(struct buffer *b, const char *format, ...)
{
	va_list args;
	char *text;

	va_start(args, format);
	int len = vasprintf(&text, format, args);

	va_end(args);
	if (len < 0) {
		b->failed = true;
		return -1;
	}
	int rc = buffer_add(b, text, (size_t)len);

	free(text);
	return rc;
}

void buffer_consume(struct buffer *b, size_t len)
{
	if (!len)
		return;
	b->data += len;
	b->len -= len;
}

bool buffer_equal(const struct buffer *a, const struct buffer *b)
{
	return a->len == b->len && (!a->len || memcmp(a->data, b->data, a->len) == 0);
}

void buffer_move(struct buffer *to, struct buffer *from)
{
	free(to->block);
	*to = *from;
	*from = (struct buffer){ 0 };
}

void buffer_free(struct buffer *b)
{
	free(b->block);
	*b = (struct buffer){ 0 };
}

int buffer_read_file(struct buffer *b, int dirfd, const char *path, size_t max)
{
	int fd = openat(dirfd, path, O_RDONLY | O_CLOEXEC);
	size_t start = b->len;
	int error = 0;

	if (fd < 0)
		return -1;
	while (!error) {
		char *room = buffer_reserve(b, 8 * KIB);
		ssize_t n = room ? read(fd, room, 8 * KIB) : -1;

		if (n == 0)
			break;
		if (n > 0)
			buffer_commit(b, (size_t)n);
		else if (errno != EINTR)
			error = errno;
		if (b->len - start > max)
			error = EFBIG;
	}
	close(fd);
	errno = error;
	return error ? -1 : 0;
}

int write_all(int fd, const char *data, size_t len)
{
	while (len) {
		ssize_t n = write(fd, data, len);

		if (n < 0)
			return -1;
		data += n;
		len -= (size_t)n;
	}
	return 0;
}
