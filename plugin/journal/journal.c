/* SPDX-License-Identifier: BSD-2-Clause */
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "common/util/text.h"
#include "common/util/worker.h"
#include "plugin/journal/store.h"

/* More than the events of a whole subnet that fails at once. */
#define BACKLOG_MAX (32 * MIB)
#define WRITE_MAX (256 * KIB)
#define SYNC_INTERVAL SEC
#define RETRY_INTERVAL SEC
#define HANG_TIME (3 * SEC)

struct journal {
	struct worker worker;
	char path[PATH_MAX];
	struct store store; /* the thread's */
	int64_t sync_at; /* the thread's */

	/* Under the lock. */
	uint64_t size, lost;
	struct buffer backlog, cursors;
	size_t dropped; /* from the backlog's front, while it was being written */
	struct saved *saved;
	struct recovery recovery;
	enum { READING, READ, UNREADABLE } recovered;
	int folder, error;
	int64_t busy_since;
};

/* Disk work is done between these two, without the lock. */
static void leave(struct journal *j)
{
	j->busy_since = clock_mono();
	monitor_unlock(&j->worker.monitor);
}

static int come_back(struct journal *j, int rc)
{
	int error = rc < 0 ? (errno ? errno : EIO) : 0;

	monitor_lock(&j->worker.monitor);
	j->busy_since = 0;
	return error;
}

static int open_folder(struct journal *j)
{
	struct recovery r = { 0 };
	bool first = j->recovered == READING;

	leave(j);
	int rc = store_open(&j->store);
	/* Opened anew, so that the server does not share the lock. */
	int folder = rc < 0 ? -1 : openat(j->store.dirfd, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);

	if (!rc && first)
		store_recover(&j->store, &r);
	int error = come_back(j, rc);

	if (j->folder < 0)
		j->folder = folder;
	else if (folder >= 0)
		dup3(folder, j->folder, O_CLOEXEC);
	if (folder >= 0 && folder != j->folder)
		close(folder);
	if (first && j->recovered == READING) {
		j->recovery = r;
		j->recovered = error ? UNREADABLE : READ;
		monitor_notify(&j->worker.monitor);
	} else {
		recovery_free(&r);
	}
	return error;
}

static int write_events(struct journal *j)
{
	const char *end = memrchr(j->backlog.data, '\n', MIN(j->backlog.len, WRITE_MAX));
	struct buffer lines = { 0 };
	uint64_t size = j->size;

	if (buffer_add(&lines, j->backlog.data, (size_t)(end + 1 - j->backlog.data)) < 0)
		return ENOMEM;
	j->dropped = 0;
	leave(j);
	ssize_t n = store_append(&j->store, lines.data, lines.len, size);
	int error = come_back(j, n < 0 ? -1 : 0);

	if (n > (ssize_t)j->dropped)
		buffer_consume(&j->backlog, (size_t)n - j->dropped);
	if (!j->backlog.len)
		buffer_free(&j->backlog);
	buffer_free(&lines);
	return error;
}

static int write_state(struct journal *j)
{
	struct saved *saved = j->saved;
	struct buffer text = { 0 };

	j->saved = NULL;
	monitor_unlock(&j->worker.monitor);
	int rc = state_encode(&text, saved);

	monitor_lock(&j->worker.monitor);
	leave(j);
	int error = come_back(j, rc < 0 ? rc : store_replace(&j->store, STATE_FILE, &text));

	buffer_free(&text);
	if (error && !j->saved)
		j->saved = saved;
	else
		saved_free(saved);
	return error;
}

static int write_cursors(struct journal *j)
{
	struct buffer text = { 0 };

	buffer_move(&text, &j->cursors);
	leave(j);
	int error = come_back(j, store_replace(&j->store, CURSORS_FILE, &text));

	if (error && !j->cursors.len)
		buffer_move(&j->cursors, &text);
	buffer_free(&text);
	return error;
}

static int sync_events(struct journal *j)
{
	leave(j);
	j->sync_at = clock_mono() + SYNC_INTERVAL;
	return come_back(j, store_sync(&j->store));
}

/* Does the most pressing job. Returns an errno, 0, or -1 if there is none. */
static int step(struct journal *j)
{
	if (j->store.dirfd < 0)
		return open_folder(j);
	if (j->store.unsynced && clock_mono() >= j->sync_at && !j->worker.stop)
		return sync_events(j);
	if (j->backlog.len)
		return write_events(j);
	if (j->cursors.len)
		return write_cursors(j);
	if (j->saved)
		return write_state(j);
	return j->store.unsynced && j->worker.stop ? sync_events(j) : -1;
}

static void *run(void *arg)
{
	struct journal *j = arg;

	monitor_lock(&j->worker.monitor);
	for (;;) {
		bool last_chance = j->worker.stop;
		int error = step(j);
		int64_t retry_at = clock_mono() + RETRY_INTERVAL;

		if (error)
			j->error = MAX(error, 0);
		if (error && last_chance)
			break;
		if (error < 0 && !j->worker.stop)
			monitor_wait(&j->worker.monitor, j->store.unsynced ? j->sync_at : NEVER);
		if (error <= 0)
			continue;
		/* The folder may have been removed, or its disk mounted anew. */
		leave(j);
		store_close(&j->store);
		come_back(j, 0);
		while (!j->worker.stop && monitor_wait(&j->worker.monitor, retry_at))
			;
	}
	monitor_unlock(&j->worker.monitor);
	store_close(&j->store);
	return NULL;
}

struct journal *journal_start(const char *state_dir, uint64_t sm, uint64_t size)
{
	struct journal *j = calloc(1, sizeof(*j));
	char guid[GUID_TEXT_LEN];

	if (!j)
		return NULL;
	snprintf(j->store.path, sizeof(j->store.path), "%s/%s", state_dir, guid_format(guid, sm));
	text_copy(j->path, sizeof(j->path), j->store.path);
	j->store.dirfd = j->store.fd = j->folder = -1;
	j->size = size;
	if (!worker_start(&j->worker, "ibherald-disk", run, j))
		return j;
	free(j);
	return NULL;
}

bool journal_recover(struct journal *j, int64_t deadline, struct recovery *r)
{
	monitor_lock(&j->worker.monitor);
	while (j->recovered == READING && monitor_wait(&j->worker.monitor, deadline))
		;
	bool ok = j->recovered == READ;

	*r = j->recovery;
	j->recovery = (struct recovery){ 0 };
	j->recovered = UNREADABLE;
	monitor_unlock(&j->worker.monitor);
	return ok;
}

void recovery_free(struct recovery *r)
{
	saved_free(r->saved);
	free(r->events);
	buffer_free(&r->cursors);
	*r = (struct recovery){ 0 };
}

void journal_set_size(struct journal *j, uint64_t size)
{
	monitor_lock(&j->worker.monitor);
	j->size = size;
	monitor_unlock(&j->worker.monitor);
}

void journal_append(struct journal *j, const char *lines, size_t len)
{
	monitor_lock(&j->worker.monitor);
	/* The newest are kept, so that what waits leads up to the present. */
	while (j->backlog.len &&
	       (j->backlog.len + len > BACKLOG_MAX || !buffer_reserve(&j->backlog, len))) {
		size_t oldest = strcspn(j->backlog.data, "\n") + 1;

		buffer_consume(&j->backlog, oldest);
		j->dropped += oldest;
		j->lost++;
	}
	buffer_add(&j->backlog, lines, len);
	monitor_notify(&j->worker.monitor);
	monitor_unlock(&j->worker.monitor);
}

void journal_save_state(struct journal *j, struct saved *saved)
{
	monitor_lock(&j->worker.monitor);
	saved_free(j->saved);
	j->saved = saved;
	monitor_notify(&j->worker.monitor);
	monitor_unlock(&j->worker.monitor);
}

void journal_save_cursors(struct journal *j, const char *data, size_t len)
{
	monitor_lock(&j->worker.monitor);
	buffer_free(&j->cursors);
	buffer_add(&j->cursors, data, len);
	monitor_notify(&j->worker.monitor);
	monitor_unlock(&j->worker.monitor);
}

int journal_unwritten(struct journal *j, struct buffer *lines)
{
	monitor_lock(&j->worker.monitor);
	int rc = buffer_add(lines, j->backlog.data, j->backlog.len);

	monitor_unlock(&j->worker.monitor);
	return rc;
}

int journal_folder(struct journal *j)
{
	monitor_lock(&j->worker.monitor);
	int folder = j->folder;

	monitor_unlock(&j->worker.monitor);
	return folder;
}

uint64_t journal_health(struct journal *j, char *problem, size_t size)
{
	monitor_lock(&j->worker.monitor);
	const char *what = j->error == EWOULDBLOCK ? "another OpenSM is using it" :
			   j->error		   ? strerror(j->error) :
						     NULL;
	uint64_t lost = j->lost;

	if (j->busy_since && clock_mono() - j->busy_since > HANG_TIME)
		what = "the disk is hanging";
	monitor_unlock(&j->worker.monitor);
	*problem = '\0';
	if (what)
		snprintf(problem, size, "%s (%s)", what, j->path);
	text_clean(problem, size, problem, size);
	return lost;
}

bool journal_stop(struct journal *j, int64_t deadline)
{
	if (!worker_stop(&j->worker, deadline))
		return false;
	if (j->folder >= 0)
		close(j->folder);
	recovery_free(&j->recovery);
	saved_free(j->saved);
	buffer_free(&j->backlog);
	buffer_free(&j->cursors);
	free(j);
	return true;
}
