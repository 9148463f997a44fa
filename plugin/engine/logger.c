/* SPDX-License-Identifier: BSD-2-Clause */
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "common/util/buffer.h"
#include "common/util/text.h"
#include "common/util/worker.h"
#include "plugin/engine/logger.h"

/* This is more than the lines for a whole subnet that fails at once. */
#define BACKLOG_MAX (16 * MIB)

struct logger {
	struct worker worker;
	struct buffer batch; /* lines not yet flushed; only the calling thread uses it */
	struct buffer backlog; /* under the lock */
	bool overflowed; /* under the lock */
};

static void *run(void *arg)
{
	struct logger *l = arg;

	monitor_lock(&l->worker.monitor);
	while (l->backlog.len || !l->worker.stop) {
		struct buffer lines = { 0 };

		if (!l->backlog.len) {
			monitor_wait(&l->worker.monitor, NEVER);
			continue;
		}
		buffer_move(&lines, &l->backlog);
		if (l->overflowed)
			buffer_printf(
				&lines,
				"this log fell behind and lacks some lines; the journal has every event\n");
		l->overflowed = false;
		monitor_unlock(&l->worker.monitor);
		write_all(STDERR_FILENO, lines.data, lines.len);
		buffer_free(&lines);
		monitor_lock(&l->worker.monitor);
	}
	monitor_unlock(&l->worker.monitor);
	return NULL;
}

struct logger *logger_start(void)
{
	struct logger *l = calloc(1, sizeof(*l));

	if (!l)
		return NULL;
	if (!worker_start(&l->worker, "log", run, l))
		return l;
	free(l);
	return NULL;
}

void logger_add(struct logger *l, const char *format, ...)
{
	char line[2000];
	va_list args;

	va_start(args, format);
	text_vformat(line, sizeof(line), format, args);
	va_end(args);
	buffer_printf(&l->batch, "%s\n", line);
}

void logger_flush(struct logger *l)
{
	if (!l->batch.len)
		return;
	monitor_lock(&l->worker.monitor);
	if (l->backlog.len > BACKLOG_MAX ||
	    buffer_add(&l->backlog, l->batch.data, l->batch.len) < 0)
		l->overflowed = true;
	monitor_notify(&l->worker.monitor);
	monitor_unlock(&l->worker.monitor);
	buffer_free(&l->batch);
}

void logger_stop(struct logger *l, int64_t deadline)
{
	logger_flush(l);
	if (!worker_stop(&l->worker, deadline))
		return;
	buffer_free(&l->backlog);
	free(l);
}
