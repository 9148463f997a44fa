/* SPDX-License-Identifier: BSD-2-Clause */
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/journal/segments.h"
#include "common/model/event_json.h"
#include "common/model/json.h"
#include "plugin/journal/store.h"
#include "plugin/wire/messages.h"

/* The cap is shared among this many files, so that rotation drops little. */
#define FILES_PER_CAP 8
#define FILES_MAX 1000
#define STATE_MAX (256 * MIB)
#define RECALL_MAX 200000

/* The server and "ibherald log" read here as other users, whatever the umask. */
static int make_folders(char *path)
{
	for (char *end = path; *end;) {
		end = strchrnul(end + 1, '/');
		char kept = *end;

		*end = '\0';
		int rc = mkdir(path, 0755) ? -1 : chmod(path, 0755);

		*end = kept;
		if (rc < 0 && errno != EEXIST)
			return -1;
	}
	return 0;
}

/* Readers pass over such a line, so this is only for other programs' sake. */
static int cut_unfinished_line(int dirfd, const struct segment *last)
{
	int rc = -1;
	int fd = openat(dirfd, last->name, O_RDWR | O_CLOEXEC | O_NOFOLLOW);
	char tail[EVENT_LINE_MAX];
	off_t end = (off_t)last->size;

	while (fd >= 0 && end > 0) {
		off_t from = MAX(end - (off_t)sizeof(tail), 0);

		if (pread(fd, tail, (size_t)(end - from), from) != end - from)
			goto out;
		const char *newline = memrchr(tail, '\n', (size_t)(end - from));

		end = newline ? from + (newline - tail) + 1 : from;
		if (newline)
			break;
	}
	if (fd >= 0 && !end)
		rc = unlinkat(dirfd, last->name, 0);
	else if (fd >= 0 && end < (off_t)last->size)
		rc = ftruncate(fd, end);
out:
	close_fd(&fd);
	return rc;
}

int store_open(struct store *s)
{
	struct segments list;

	if (make_folders(s->path) < 0)
		return -1;
	s->dirfd = open(s->path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	if (s->dirfd < 0)
		return -1;
	/* Some file systems have no locks; only a lock that is held is an error. */
	if ((flock(s->dirfd, LOCK_EX | LOCK_NB) < 0 && errno == EWOULDBLOCK) ||
	    segments_list(s->dirfd, &list) < 0) {
		close_fd(&s->dirfd);
		return -1;
	}
	if (list.count)
		cut_unfinished_line(s->dirfd, &list.all[list.count - 1]);
	free(list.all);
	return 0;
}

void store_close(struct store *s)
{
	close_fd(&s->fd);
	close_fd(&s->dirfd);
}

static bool recall(void *arg, const struct event *event, const char *line UNUSED, size_t len UNUSED)
{
	struct recovery *r = arg;
	size_t count = r->event_count;

	r->latest = event->id;
	if (!r->saved || event->type == EVENT_TRAP_NOTICE)
		return true;
	if (!(count & (count + 1))) {
		struct event *events = count < RECALL_MAX ? reallocarray(r->events, 2 * count + 2,
									 sizeof(*events)) :
							    NULL;

		/* Half a history would be a wrong state; none is only a first run. */
		if (!events) {
			saved_free(r->saved);
			r->saved = NULL;
			r->event_count = 0;
			return true;
		}
		r->events = events;
	}
	r->events[r->event_count++] = *event;
	return true;
}

static void recover_state(struct store *s, struct recovery *r)
{
	struct buffer text = { 0 };

	if (!buffer_read_file(&text, s->dirfd, STATE_FILE, STATE_MAX))
		r->saved = state_decode(text.data, text.len);
	else if (errno == ENOENT)
		return;
	buffer_free(&text);
	if (r->saved)
		return;
	renameat(s->dirfd, STATE_FILE, s->dirfd, STATE_FILE ".unreadable");
	snprintf(r->warning, sizeof(r->warning),
		 "the saved state is damaged or from a later version; it is kept as " STATE_FILE
		 ".unreadable, and this run starts afresh");
}

void store_recover(struct store *s, struct recovery *r)
{
	struct position at = { 0 };
	struct segments list;

	recover_state(s, r);
	if (buffer_read_file(&r->cursors, s->dirfd, CURSORS_FILE, CURSORS_MAX) < 0)
		buffer_free(&r->cursors);
	if (r->saved)
		r->latest = r->saved->id;
	if (r->saved && segments_find(s->dirfd, r->saved->id, &at)) {
		segments_read(s->dirfd, &at, recall, r);
		return;
	}
	/* The state is ahead of the files, or they have rotated past it. */
	segments_list(s->dirfd, &list);
	for (size_t i = list.count; i--;) {
		if (r->saved && list.all[i].first.seq <= r->saved->id.seq)
			break;
		at = (struct position){ list.all[i].number, 0 };
		if (!r->saved)
			break;
	}
	free(list.all);
	if (at.number)
		segments_read(s->dirfd, &at, recall, r);
}

static int write_all(int fd, const char *data, size_t len)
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

/* Removes the oldest files until a full new one fits, and begins that one. */
static int begin_file(struct store *s, const char *line, uint64_t cap)
{
	uint64_t total = cap / FILES_PER_CAP;
	struct segments list;
	struct event first;

	if (!event_parse(line, strcspn(line, "\n"), &first) || segments_list(s->dirfd, &list) < 0)
		return -1;
	for (size_t i = 0; i < list.count; i++)
		total += list.all[i].size;
	for (size_t i = 0; i < list.count && (total > cap || list.count - i >= FILES_MAX); i++) {
		unlinkat(s->dirfd, list.all[i].name, 0);
		total -= list.all[i].size;
	}
	segment_name(s->name, list.count ? list.all[list.count - 1].number + 1 : 1, first.id);
	free(list.all);
	s->fd = openat(s->dirfd, s->name, O_WRONLY | O_CREAT | O_EXCL | O_APPEND | O_CLOEXEC, 0644);
	s->written = 0;
	if (s->fd < 0)
		return -1;
	fchmod(s->fd, 0644);
	s->folder_unsynced = true;
	return 0;
}

ssize_t store_append(struct store *s, const char *lines, size_t len, uint64_t cap)
{
	uint64_t size = cap / FILES_PER_CAP, first = strcspn(lines, "\n") + 1;
	struct stat st;

	if (s->fd >= 0 && (s->written + first > size || fstat(s->fd, &st) < 0 || !st.st_nlink)) {
		store_sync(s);
		close_fd(&s->fd);
	}
	if (s->fd < 0 && begin_file(s, lines, cap) < 0)
		return -1;
	const char *end = memrchr(lines, '\n', MAX(MIN(len, size - s->written), first));

	len = (size_t)(end + 1 - lines);
	if (write_all(s->fd, lines, len) < 0) {
		int error = errno;

		/* The lines are written again later, so none may stay half done. */
		if (ftruncate(s->fd, (off_t)s->written) < 0 || !s->written)
			close_fd(&s->fd);
		if (!s->written)
			unlinkat(s->dirfd, s->name, 0);
		errno = error;
		return -1;
	}
	s->written += len;
	s->unsynced = true;
	return (ssize_t)len;
}

int store_sync(struct store *s)
{
	bool failed = s->unsynced && s->fd >= 0 && fdatasync(s->fd) < 0;

	if (s->folder_unsynced && !failed)
		fsync(s->dirfd);
	s->unsynced = s->folder_unsynced = false;
	return failed ? -1 : 0;
}

int store_replace(struct store *s, const char *name, const struct buffer *content)
{
	char draft[SEGMENT_NAME_LEN];

	snprintf(draft, sizeof(draft), "%s.new", name);
	int fd = openat(s->dirfd, draft, O_WRONLY | O_CREAT | O_TRUNC | O_NOFOLLOW | O_CLOEXEC,
			0644);

	if (fd < 0)
		return -1;
	fchmod(fd, 0644);
	bool ok = !write_all(fd, content->data, content->len) && !fdatasync(fd) &&
		  !renameat(s->dirfd, draft, s->dirfd, name);
	int error = errno;

	close(fd);
	if (!ok)
		unlinkat(s->dirfd, draft, 0);
	errno = error;
	return ok ? 0 : -1;
}
