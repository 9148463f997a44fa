/* SPDX-License-Identifier: BSD-2-Clause */
#include <errno.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "plugin/proto/channel.h"

void channel_put_parts(struct channel *c, enum message_type type, const struct iovec *parts,
		       size_t count)
{
	struct message_header header = { .type = type };

	for (size_t i = 0; i < count; i++)
		header.len += (uint32_t)parts[i].iov_len;
	if (!buffer_reserve(&c->out, sizeof(header) + header.len))
		return;
	buffer_add(&c->out, &header, sizeof(header));
	for (size_t i = 0; i < count; i++)
		buffer_add(&c->out, parts[i].iov_base, parts[i].iov_len);
}

void channel_put(struct channel *c, enum message_type type, const void *data, size_t len)
{
	channel_put_parts(c, type, &(struct iovec){ (void *)data, len }, 1);
}

int channel_flush(struct channel *c)
{
	if (c->out.failed)
		return -1;
	while (c->out.len) {
		ssize_t n = send(c->fd, c->out.data, c->out.len,
				 MSG_NOSIGNAL | (c->blocking ? 0 : MSG_DONTWAIT));

		if (n < 0)
			return errno == EAGAIN || errno == EINTR ? 0 : -1;
		buffer_consume(&c->out, (size_t)n);
	}
	if (c->out.size > 2 * CHANNEL_READ_SIZE)
		buffer_free(&c->out);
	return 0;
}

ssize_t channel_fill(struct channel *c)
{
	/* The room that one large message took is not kept. */
	if (!c->in.len && c->in.size > 2 * CHANNEL_READ_SIZE)
		buffer_free(&c->in);
	char *room = buffer_reserve(&c->in, CHANNEL_READ_SIZE);
	ssize_t n = room ? recv(c->fd, room, CHANNEL_READ_SIZE, MSG_DONTWAIT) : 0;

	if (n < 0 && (errno == EAGAIN || errno == EINTR))
		return 0;
	if (n <= 0)
		return -1;
	buffer_commit(&c->in, (size_t)n);
	return n;
}

int channel_next(struct channel *c, struct message *m)
{
	struct message_header header;

	if (c->in.len < sizeof(header))
		return 0;
	memcpy(&header, c->in.data, sizeof(header));
	if (header.len > c->limit)
		return -1;
	if (c->in.len - sizeof(header) < header.len)
		return 0;
	*m = (struct message){ header.type, header.len, c->in.data + sizeof(header) };
	buffer_consume(&c->in, sizeof(header) + header.len);
	return 1;
}

void channel_close(struct channel *c)
{
	close_fd(&c->fd);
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
