/* SPDX-License-Identifier: BSD-2-Clause */
#include <errno.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "plugin/wire/channel.h"

#define READ_SIZE (64 * KIB)

void channel_put_parts(struct channel *c, enum message_type type, const void *head, size_t head_len,
		       const void *data, size_t len)
{
	uint32_t header[2] = { type, (uint32_t)(head_len + len) };

	if (!buffer_reserve(&c->out, sizeof(header) + header[1]))
		return;
	buffer_add(&c->out, header, sizeof(header));
	buffer_add(&c->out, head, head_len);
	buffer_add(&c->out, data, len);
}

void channel_put(struct channel *c, enum message_type type, const void *data, size_t len)
{
	channel_put_parts(c, type, NULL, 0, data, len);
}

int channel_flush(struct channel *c)
{
	if (c->out.failed)
		return -1;
	while (c->out.len) {
		ssize_t n = send(c->fd, c->out.data, c->out.len, MSG_NOSIGNAL);

		if (n < 0)
			return errno == EAGAIN || errno == EINTR ? 0 : -1;
		buffer_consume(&c->out, (size_t)n);
	}
	if (c->out.size > 2 * READ_SIZE)
		buffer_free(&c->out);
	return 0;
}

ssize_t channel_fill(struct channel *c)
{
	char *room = buffer_reserve(&c->in, READ_SIZE);
	ssize_t n = room ? recv(c->fd, room, READ_SIZE, MSG_DONTWAIT) : 0;

	if (n < 0 && (errno == EAGAIN || errno == EINTR))
		return 0;
	if (n <= 0)
		return -1;
	buffer_commit(&c->in, (size_t)n);
	return n;
}

int channel_next(struct channel *c, struct message *m)
{
	uint32_t header[2];

	if (c->in.len < sizeof(header))
		return 0;
	memcpy(header, c->in.data, sizeof(header));
	if (header[1] > c->limit)
		return -1;
	if (c->in.len - sizeof(header) < header[1])
		return 0;
	*m = (struct message){ header[0], header[1], c->in.data + sizeof(header) };
	buffer_consume(&c->in, sizeof(header) + header[1]);
	return 1;
}

void channel_close(struct channel *c)
{
	if (c->fd >= 0)
		close(c->fd);
	c->fd = -1;
	buffer_free(&c->in);
	buffer_free(&c->out);
}

bool message_get(const struct message *m, void *value, size_t size)
{
	if (m->len != size)
		return false;
	memcpy(value, m->data, size);
	return true;
}
