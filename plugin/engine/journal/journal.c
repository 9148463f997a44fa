/* SPDX-License-Identifier: BSD-2-Clause */
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "common/ipc/control_socket.h"
#include "common/journal/state.h"
#include "common/journal/watched.h"
#include "common/routes/route_files.h"
#include "common/util/text.h"
#include "common/util/worker.h"
#include "plugin/engine/journal/folder.h"
#include "plugin/engine/journal/journal.h"
#include "plugin/proto/messages.h"

/* This is more than the events of a whole subnet that fails at once. */
#define BACKLOG_MAX (32 * MIB)
#define WRITE_MAX (256 * KIB)
#define SYNC_INTERVAL SEC
#define RETRY_INTERVAL SEC
#define HANG_TIME (3 * SEC)
/* An engine whose OpenSM has just died holds the folder's lock for a moment longer. */
#define LOCK_PATIENCE SEC
#define LOCK_PAUSE (10 * MSEC)

struct journal {
	struct worker worker;
	char path[PATH_MAX];
	struct folder folder; /* the thread's */
	int64_t sync_at; /* only the thread uses this and the next two */
	bool has_written; /* some event of this run has been written */
	bool is_unmarked; /* BEHIND_FILE is known not to exist */

	int routes_fd; /* the thread's too; -1 until a record begins a file */

	/* Under the lock. */
	struct buffer routes;
	int64_t routes_lost_at;
	uint64_t size, lost;
	struct buffer backlog;
	struct buffer files[SMALL_FILES]; /* each is empty once it has been written */
	size_t dropped; /* bytes dropped from the backlog's front during the current write */
	struct inventory *told;
	int64_t watched_until; /* 0 once it has been written */
	struct recovery recovery;
	enum { READING, UNREADABLE, READ, HANDED_OVER } recovered;
	int shared_fd; /* of the folder, for the server; or -1 */
	int error; /* the errno of the last failure, until all has been written */
	int64_t busy_since, checked_at;
};

/* Disk work is done between these two, without the lock. */
static void begin_disk_work(struct journal *j)
{
	j->busy_since = clock_mono();
	monitor_unlock(&j->worker.monitor);
}

/* Takes the result of the work, and returns its errno or 0. */
static int end_disk_work(struct journal *j, int rc)
{
	int error = 0;

	if (rc < 0)
		error = errno ? errno : EIO;
	monitor_lock(&j->worker.monitor);
	j->busy_since = 0;
	return error;
}

static int open_waiting_for_lock(struct folder *folder)
{
	struct timespec pause = to_timespec(LOCK_PAUSE);
	int64_t deadline = clock_mono() + LOCK_PATIENCE;
	int rc;

	while ((rc = folder_open(folder)) < 0 && errno == EWOULDBLOCK && clock_mono() < deadline)
		nanosleep(&pause, NULL);
	return rc;
}

/* Takes over @fd. The number of the shared descriptor stays, as the main thread may be using it. */
static void share_folder(struct journal *j, int fd)
{
	if (j->shared_fd < 0) {
		j->shared_fd = fd;
	} else if (fd >= 0) {
		dup3(fd, j->shared_fd, O_CLOEXEC);
		close(fd);
	}
}

static int open_folder(struct journal *j)
{
	struct recovery found = { 0 };
	bool first = j->recovered == READING, is_unread = j->recovered < READ;
	int unlocked_fd = -1;

	begin_disk_work(j);
	int rc = first ? open_waiting_for_lock(&j->folder) : folder_open(&j->folder);

	/* The server gets a separately opened descriptor, so that it does not share the flock. */
	if (rc == 0)
		unlocked_fd = openat(j->folder.dirfd, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	if (rc == 0 && is_unread)
		recovery_read(j->folder.dirfd, &found);
	int error = end_disk_work(j, rc);

	share_folder(j, unlocked_fd);
	if (is_unread) {
		j->recovery = found;
		j->recovered = error ? UNREADABLE : READ;
		monitor_notify(&j->worker.monitor);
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
	begin_disk_work(j);
	ssize_t n = folder_append(&j->folder, lines.data, lines.len, size);
	int error = end_disk_work(j, n < 0 ? -1 : 0);

	j->has_written |= n > 0;
	if (n > (ssize_t)j->dropped)
		buffer_consume(&j->backlog, (size_t)n - j->dropped);
	if (!j->backlog.len)
		buffer_free(&j->backlog);
	buffer_free(&lines);
	return error;
}

static int write_state(struct journal *j)
{
	struct inventory *told = j->told;
	struct buffer text = { 0 };

	j->told = NULL;
	monitor_unlock(&j->worker.monitor);
	int rc = state_encode(&text, told);

	monitor_lock(&j->worker.monitor);
	begin_disk_work(j);
	if (rc == 0) {
		folder_keep_spare(&j->folder, STATE_FILE, SPARE_STATE_FILE);
		rc = folder_replace(&j->folder, STATE_FILE, &text);
	}
	int error = end_disk_work(j, rc);

	buffer_free(&text);
	if (error && !j->told)
		j->told = told;
	else
		inventory_free(told);
	return error;
}

/* The routes are of less worth than the events, so their failure is not the journal's. */
static int write_routes(struct journal *j)
{
	struct buffer batch = { 0 };
	uint64_t size = j->size;
	int64_t lost_at = 0;

	buffer_move(&batch, &j->routes);
	begin_disk_work(j);
	struct route_record *records = (void *)batch.data,
			    *end = records + batch.len / sizeof(*records);

	while (records < end && !lost_at) {
		int64_t time = records->time;
		ssize_t written = route_files_append(j->folder.dirfd, &j->routes_fd, records,
						     (size_t)(end - records), size);

		lost_at = written < 0 ? time : 0;
		records += MAX(written, 0);
	}
	buffer_free(&batch);
	end_disk_work(j, 0);
	j->routes_lost_at = j->routes_lost_at ?: lost_at;
	return 0;
}

static enum small_file first_unwritten(const struct journal *j)
{
	enum small_file file = 0;

	while (file < SMALL_FILES && !j->files[file].len)
		file++;
	return file;
}

static int write_small_file(struct journal *j)
{
	static const char *const names[SMALL_FILES] = {
		[FILE_CURSORS] = CURSORS_FILE,
		[FILE_SILENCES] = SILENCES_FILE,
		[FILE_CONTROL] = CONTROL_FILE,
	};
	enum small_file file = first_unwritten(j);
	struct buffer text = { 0 };

	buffer_move(&text, &j->files[file]);
	begin_disk_work(j);

	int error = end_disk_work(j, folder_replace(&j->folder, names[file], &text));

	if (error && !j->files[file].len)
		buffer_move(&j->files[file], &text);
	buffer_free(&text);
	return error;
}

static int write_watched(struct journal *j)
{
	int64_t time = j->watched_until;

	j->watched_until = 0;
	begin_disk_work(j);
	watched_write(j->folder.dirfd, time);
	return end_disk_work(j, 0);
}

static int sync_events(struct journal *j)
{
	begin_disk_work(j);
	j->sync_at = clock_mono() + SYNC_INTERVAL;
	return end_disk_work(j, folder_sync(&j->folder));
}

/*
 * A run that finds BEHIND_FILE skips an event number. Once an event of that run is written, the
 * journal itself shows the gap, and the file can be removed.
 */
static bool may_unmark(const struct journal *j)
{
	return !j->is_unmarked && j->has_written && !j->backlog.len;
}

static int unmark(struct journal *j)
{
	begin_disk_work(j);
	unlinkat(j->folder.dirfd, BEHIND_FILE, 0);
	j->is_unmarked = true;
	return end_disk_work(j, 0);
}

/*
 * Events are delivered whether or not they can be written, so the next run has
 * to learn that some may be missing. A full disk still takes an empty file, or
 * else a new name for an old one.
 */
static void mark_as_behind(struct journal *j)
{
	int dirfd = j->folder.dirfd;

	begin_disk_work(j);
	int fd = openat(dirfd, BEHIND_FILE, O_RDONLY | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0644);

	if (fd < 0 && renameat(dirfd, SPARE_STATE_FILE, dirfd, BEHIND_FILE) < 0)
		linkat(dirfd, STATE_FILE, dirfd, BEHIND_FILE, 0);
	close_fd(&fd);
	j->is_unmarked = false;
	end_disk_work(j, 0);
}

/* A job returns 0 or an errno. */
typedef int job(struct journal *j);

/* The most pressing job, or NULL if there is none. */
static job *next_job(const struct journal *j)
{
	bool stopping = j->worker.stop;

	if (j->folder.dirfd < 0)
		return open_folder;
	if (j->folder.unsynced && !stopping && clock_mono() >= j->sync_at)
		return sync_events;
	if (j->backlog.len)
		return write_events;
	if (may_unmark(j))
		return unmark;
	/* A small file must not be overwritten before the engine has taken its old content. */
	if (first_unwritten(j) != SMALL_FILES && j->recovered == HANDED_OVER)
		return write_small_file;
	if (j->told)
		return write_state;
	if (j->watched_until)
		return write_watched;
	if (j->routes.len)
		return write_routes;
	return j->folder.unsynced && stopping ? sync_events : NULL;
}

/* The folder may have been removed, or its disk mounted anew, so it is opened again. */
static void pause_after_failure(struct journal *j)
{
	int64_t retry_at = clock_mono() + RETRY_INTERVAL;

	begin_disk_work(j);
	folder_close(&j->folder);
	end_disk_work(j, 0);
	while (!j->worker.stop && clock_mono() < retry_at)
		monitor_wait(&j->worker.monitor, retry_at);
}

static void *run(void *arg)
{
	struct journal *j = arg;

	monitor_lock(&j->worker.monitor);
	for (;;) {
		bool last_chance = j->worker.stop;
		job *work = next_job(j);
		int error = work ? work(j) : 0;

		if (work && !error)
			continue;
		j->error = error;
		/*
		 * Events may be delivered during the pause before the retry, unless we are
		 * stopping.
		 */
		if (error && j->folder.dirfd >= 0 && (j->backlog.len || !last_chance))
			mark_as_behind(j);
		if (last_chance)
			break;
		if (error)
			pause_after_failure(j);
		else
			monitor_wait(&j->worker.monitor, j->folder.unsynced ? j->sync_at : NEVER);
	}
	monitor_unlock(&j->worker.monitor);
	folder_close(&j->folder);
	return NULL;
}

struct journal *journal_start(const char *state_dir, uint64_t sm, uint64_t size)
{
	struct journal *j = calloc(1, sizeof(*j));
	char guid[GUID_TEXT_LEN];

	if (!j)
		return NULL;
	snprintf(j->folder.path, sizeof(j->folder.path), "%s/%s", state_dir, guid_format(guid, sm));
	text_copy(j->path, sizeof(j->path), j->folder.path);
	j->folder.dirfd = j->folder.fd = j->shared_fd = j->routes_fd = -1;
	j->size = size;
	if (!worker_start(&j->worker, "journal", run, j))
		return j;
	free(j);
	return NULL;
}

bool journal_recover(struct journal *j, int64_t deadline, struct recovery *r)
{
	monitor_lock(&j->worker.monitor);
	while (j->recovered == READING && clock_mono() < deadline)
		monitor_wait(&j->worker.monitor, deadline);
	bool ok = j->recovered == READ;

	*r = j->recovery;
	/* The disk has not answered yet, and may hold cursors, so report them as unreadable. */
	if (j->recovered == READING)
		buffer_printf(&r->cursors, CURSORS_UNREADABLE);
	j->recovery = (struct recovery){ 0 };
	if (ok) {
		j->recovered = HANDED_OVER;
		monitor_notify(&j->worker.monitor);
	}
	monitor_unlock(&j->worker.monitor);
	return ok;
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
	/* Drop the oldest events first, so that the backlog has no gap up to the present. */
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

void journal_append_routes(struct journal *j, const struct buffer *records)
{
	monitor_lock(&j->worker.monitor);
	if (j->routes.len > BACKLOG_MAX || buffer_add(&j->routes, records->data, records->len) < 0)
		j->routes_lost_at =
			j->routes_lost_at ?: ((const struct route_record *)records->data)->time;
	monitor_notify(&j->worker.monitor);
	monitor_unlock(&j->worker.monitor);
}

int64_t journal_take_route_loss(struct journal *j)
{
	monitor_lock(&j->worker.monitor);
	int64_t lost_at = j->routes_lost_at;

	j->routes_lost_at = 0;
	monitor_unlock(&j->worker.monitor);
	return lost_at;
}

void journal_save_state(struct journal *j, struct inventory *told)
{
	monitor_lock(&j->worker.monitor);
	inventory_free(j->told);
	j->told = told;
	monitor_notify(&j->worker.monitor);
	monitor_unlock(&j->worker.monitor);
}

void journal_save_file(struct journal *j, enum small_file file, const char *data, size_t len)
{
	monitor_lock(&j->worker.monitor);
	buffer_free(&j->files[file]);
	buffer_add(&j->files[file], data, len);
	monitor_notify(&j->worker.monitor);
	monitor_unlock(&j->worker.monitor);
}

void journal_note_watched(struct journal *j, int64_t time)
{
	monitor_lock(&j->worker.monitor);
	j->watched_until = time;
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
	int folder = j->shared_fd;

	monitor_unlock(&j->worker.monitor);
	return folder;
}

uint64_t journal_health(struct journal *j, char *problem, size_t size)
{
	monitor_lock(&j->worker.monitor);
	const char *what = j->error ? strerror(j->error) : NULL;
	uint64_t lost = j->lost;
	int64_t now = clock_mono();

	/* A late call means that the whole process was frozen, which is not the disk's fault. */
	if (j->busy_since && now - j->checked_at > HANG_TIME / 2)
		j->busy_since = now;
	j->checked_at = now;
	if (j->error == EWOULDBLOCK)
		what = "another OpenSM is using it";
	if (j->busy_since && now - j->busy_since > HANG_TIME)
		what = "the disk is hanging";
	monitor_unlock(&j->worker.monitor);
	*problem = '\0';
	if (what)
		text_format(problem, size, "%s (%s)", what, j->path);
	return lost;
}

bool journal_stop(struct journal *j, int64_t deadline)
{
	if (!worker_stop(&j->worker, deadline))
		return false;
	close_fd(&j->shared_fd);
	close_fd(&j->routes_fd);
	buffer_free(&j->routes);
	recovery_free(&j->recovery);
	inventory_free(j->told);
	buffer_free(&j->backlog);
	for (int file = 0; file < SMALL_FILES; file++)
		buffer_free(&j->files[file]);
	free(j);
	return true;
}
