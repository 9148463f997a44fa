/* SPDX-License-Identifier: BSD-2-Clause */
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "common/buffer.h"
#include "common/text.h"
#include "common/worker.h"
#include "plugin/core/logger.h"

/* More than the lines for a whole subnet that fails at once. */
#define BACKLOG_MAX (16 * MIB)

struct logger {
	struct worker worker;
	struct tap *tap;
	struct buffer batch; /* the caller's */
	struct buffer backlog; /* under the lock */
	bool overflowed; /* under the lock */
};

static void *run(void *arg)
{
	struct logger *l = arg;

	worker_lock(&l->worker);
	while (l->backlog.len || !l->worker.stop) {
		struct buffer lines = { 0 };

		if (!l->backlog.len) {
			worker_wait(&l->worker, NEVER);
			continue;
		}
		buffer_move(&lines, &l->backlog);
		if (l->overflowed)
			buffer_printf(
				&lines,
				"this log fell behind and lacks some lines; the journal has every event\n");
		l->overflowed = false;
		worker_unlock(&l->worker);
		tap_log(l->tap, lines.data);
		buffer_free(&lines);
		worker_lock(&l->worker);
	}
	worker_unlock(&l->worker);
	return NULL;
}

struct logger *logger_start(struct tap *tap)
{
	struct logger *l = calloc(1, sizeof(*l));

	if (!l)
		return NULL;
	l->tap = tap;
	if (!worker_start(&l->worker, "ibherald-log", run, l))
		return l;
	free(l);
	return NULL;
}

void logger_add(struct logger *l, const char *format, ...)
{
	char line[2000];
	va_list args;

	va_start(args, format);
	vsnprintf(line, sizeof(line), format, args);
	va_end(args);
	text_clean(line, sizeof(line), line, sizeof(line));
	buffer_printf(&l->batch, "%s\n", line);
}

void logger_flush(struct logger *l)
{
	if (!l->batch.len)
		return;
	worker_lock(&l->worker);
	if (l->backlog.len > BACKLOG_MAX ||
	    buffer_add(&l->backlog, l->batch.data, l->batch.len) < 0)
		l->overflowed = true;
	worker_wake(&l->worker);
	buffer_free(&l->batch);
}

bool logger_stop(struct logger *l, int64_t deadline)
{
	logger_flush(l);
	if (!worker_stop(&l->worker, deadline))
		return false;
	buffer_free(&l->backlog);
	free(l);
	return true;
}
