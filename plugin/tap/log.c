/* SPDX-License-Identifier: BSD-2-Clause */
#include <fcntl.h>
#include <string.h>

#include "common/util/text.h"
#include "plugin/tap/log.h"

/* osm_log() formats into 4,096 bytes without checking. */
#define LINE_LEN 2000

static void write_line(struct tap_log *l, const char *text, size_t len)
{
	char line[LINE_LEN + 1];

	text_clean(line, sizeof(line), text, len);
	osm_log(l->log, OSM_LOG_INFO, "ibherald: %s\n", line);
}

/* OpenSM itself flushes only errors. */
static void flush(struct tap_log *l)
{
	cl_spinlock_acquire(&l->log->lock);
	fflush(l->log->out_port);
	cl_spinlock_release(&l->log->lock);
}

void log_line(struct tap_log *l, const char *line)
{
	write_line(l, line, strlen(line));
	flush(l);
}

static void *run(void *arg)
{
	struct tap_log *l = arg;
	char text[16 * KIB];
	size_t len = 0;
	ssize_t n;

	while ((n = read(l->read_fd, text + len, sizeof(text) - len)) > 0 ||
	       (n < 0 && errno == EINTR)) {
		const char *line = text, *end = text + len + MAX(n, 0), *newline;

		while ((newline = memchr(line, '\n', (size_t)(end - line)))) {
			write_line(l, line, (size_t)(newline - line));
			line = newline + 1;
		}
		/*
		 * An unfinished line is kept for the next read, cut to the length that is logged.
		 */
		len = MIN((size_t)(end - line), LINE_LEN);
		memmove(text, line, len);
		flush(l);
	}
	return NULL;
}

int log_start(struct tap_log *l, osm_log_t *log)
{
	int ends[2];

	if (pipe2(ends, O_CLOEXEC) < 0)
		return -1;
	*l = (struct tap_log){ .log = log, .read_fd = ends[0], .write_fd = ends[1] };
	if (worker_start(&l->worker, "ibherald-log", run, l) == 0)
		return 0;
	close_fd(&l->read_fd);
	close_fd(&l->write_fd);
	return -1;
}

bool log_stop(struct tap_log *l, int64_t deadline)
{
	close_fd(&l->write_fd);
	if (!worker_stop(&l->worker, deadline))
		return false;
	close_fd(&l->read_fd);
	return true;
}
