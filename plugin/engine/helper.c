/* SPDX-License-Identifier: BSD-2-Clause */
#include <fcntl.h>
#include <string.h>
#include <sys/socket.h>

#include "plugin/engine/helper.h"

/* This has room for the entry of every port, link and switch, and for an event about each. */
#define OUTGOING_MAX (128 * MIB)
#define LINES_PER_SECOND 200

/* What does not fit in a line is left out. */
static void add_to_line(struct helper *h, const char *text, size_t len)
{
	len = MIN(len, sizeof(h->line) - h->line_len);
	memcpy(h->line + h->line_len, text, len);
	h->line_len += len;
}

static void take_output(struct helper *h, const char *text, size_t len)
{
	const char *end = text + len;

	for (const char *newline; (newline = memchr(text, '\n', (size_t)(end - text)));
	     text = newline + 1) {
		add_to_line(h, text, (size_t)(newline - text));
		if (++h->lines <= LINES_PER_SECOND)
			logger_add(h->logger, "%s: %.*s", h->process.name, (int)h->line_len,
				   h->line);
		h->line_len = 0;
	}
	add_to_line(h, text, (size_t)(end - text));
}

static void read_output(struct helper *h)
{
	char text[16 * KIB];
	ssize_t n = read(h->output_fd, text, sizeof(text));

	if (n == 0)
		close_fd(&h->output_fd);
	if (n <= 0)
		return;
	take_output(h, text, (size_t)n);
	h->bytes += (size_t)n;
}

/* Logs the helper's remaining output, which belongs before the line that reports its end. */
static void close_output(struct helper *h)
{
	if (h->output_fd >= 0)
		read_output(h);
	close_fd(&h->output_fd);
	h->line_len = 0;
}

static void on_end(void *arg, const char *line)
{
	struct helper *h = arg;

	close_output(h);
	logger_add(h->logger, "%s", line);
}

void helper_init(struct helper *h, const char *folder, const char *name, struct logger *logger)
{
	*h = (struct helper){
		.process = { .name = name, .folder = folder, .report = on_end, .arg = h },
		.logger = logger,
		.channel = { .fd = -1, .limit = CURSORS_MAX },
		.output_fd = -1,
	};
}

bool helper_start(struct helper *h, uint64_t sm, int passed_fd)
{
	struct start start = { .sm = sm };
	int output[2] = { -1, -1 };

	/* If this fails, so does the start, which reports its errno. */
	if (pipe2(output, O_CLOEXEC | O_NONBLOCK) == 0)
		h->output_fd = output[0];
	h->channel.fd = supervisor_start(&h->process, output[1], passed_fd, &start);
	close_fd(&output[1]);
	h->bytes = 0;
	helper_send(h, MSG_START, &start, sizeof(start));
	return helper_is_connected(h);
}

static void disconnect(struct helper *h)
{
	supervisor_disconnect(&h->process);
	channel_close(&h->channel);
}

void helper_kill(struct helper *h, const char *kill_reason)
{
	supervisor_kill(&h->process, kill_reason);
	channel_close(&h->channel);
}

bool helper_check(struct helper *h, int64_t now)
{
	if (now - h->counted_from >= SEC) {
		if (h->lines > LINES_PER_SECOND)
			logger_add(h->logger, "%s: %zu more lines are left out", h->process.name,
				   h->lines - LINES_PER_SECOND);
		h->counted_from = now;
		h->bytes = h->lines = 0;
	}
	bool due = supervisor_check(&h->process, now);

	if (!helper_is_connected(h))
		channel_close(&h->channel);
	return due;
}

void helper_poll_on(const struct helper *h, struct pollfd fds[HELPER_POLL_FDS])
{
	fds[0] = (struct pollfd){ .fd = h->channel.fd, .events = POLLIN };
	if (h->channel.out.len)
		fds[0].events |= POLLOUT;
	fds[1] = (struct pollfd){ .fd = h->output_fd, .events = POLLIN };
}

void helper_read(struct helper *h, const struct pollfd fds[HELPER_POLL_FDS])
{
	if (fds[1].revents)
		read_output(h);
	if (fds[0].revents & ~POLLOUT) {
		ssize_t n = channel_fill(&h->channel);

		if (n < 0)
			disconnect(h);
		h->bytes += (size_t)MAX(n, 0);
	}
	if (h->bytes > HELPER_BYTES_PER_SECOND && !h->process.kill_reason)
		helper_kill(h, "sent too much");
}

bool helper_next(struct helper *h, struct message *m)
{
	int rc;

	while ((rc = channel_next(&h->channel, m)) > 0) {
		supervisor_heard(&h->process);
		if (m->type != MSG_ALIVE)
			return true;
	}
	if (rc < 0)
		helper_kill(h, "sent a malformed message");
	return false;
}

void helper_send(struct helper *h, enum message_type type, const void *data, size_t len)
{
	if (helper_is_connected(h))
		channel_put(&h->channel, type, data, len);
}

void helper_flush(struct helper *h)
{
	if (!helper_is_connected(h))
		return;
	if (channel_flush(&h->channel) < 0)
		disconnect(h);
	else if (h->channel.out.len > OUTGOING_MAX)
		helper_kill(h, "stopped reading");
}

void helper_dismiss(struct helper *h)
{
	helper_flush(h);
	if (helper_is_connected(h) && !h->channel.out.len)
		shutdown(h->channel.fd, SHUT_WR);
}

void helper_stop(struct helper *h, int64_t deadline)
{
	supervisor_stop(&h->process, deadline);
	channel_close(&h->channel);
	close_output(h);
}

struct process_health helper_health(const struct helper *h)
{
	const struct supervisor *p = &h->process;

	return (struct process_health){ p->alive, p->pid, p->starts ? p->starts - 1 : 0 };
}
