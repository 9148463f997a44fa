/* SPDX-License-Identifier: BSD-2-Clause */
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/journal/segments.h"
#include "common/model/event/event_json.h"
#include "plugin/engine/journal/drop_notices.h"
#include "plugin/engine/journal/folder.h"

/* The cap is shared among this many files, so that rotation drops little. */
#define FILES_PER_CAP 8
#define FILES_MAX 1000
/* The newest files keep their notices, as long as they take at most 1/NOTICES_SHARE of the cap. */
#define NOTICES_SHARE 4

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

/* ibherald's own readers skip an unfinished line. It is cut off for the sake of other programs. */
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

int folder_open(struct folder *f)
{
	struct segments list;

	if (make_folders(f->path) < 0)
		return -1;
	f->dirfd = open(f->path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	if (f->dirfd < 0)
		return -1;
	/* Some file systems have no locks; only a lock that is held is an error. */
	if ((flock(f->dirfd, LOCK_EX | LOCK_NB) < 0 && errno == EWOULDBLOCK) ||
	    segments_list(f->dirfd, &list) < 0) {
		close_fd(&f->dirfd);
		return -1;
	}
	if (list.count)
		cut_unfinished_line(f->dirfd, &list.all[list.count - 1]);
	free(list.all);
	return 0;
}

void folder_close(struct folder *f)
{
	close_fd(&f->fd);
	close_fd(&f->dirfd);
}

static uint64_t size_of(const struct segment *files, size_t count)
{
	uint64_t total = 0;

	for (size_t i = 0; i < count; i++)
		total += files[i].size;
	return total;
}

/*
 * Drops the notices of the oldest file that may still have some, and merges it into the file before
 * it if that one is small. Returns false if no file was rewritten.
 */
static bool thin_next(struct folder *f, const struct segments *list, uint64_t cap)
{
	const struct segment *all = list->all;
	size_t i = 0;

	while (i < list->count && all[i].number <= f->thinned_until)
		i++;
	if (i == list->count || size_of(all + i, list->count - i) <= cap / NOTICES_SHARE)
		return false;
	bool joins = i && all[i - 1].first.run == all[i].first.run &&
		     all[i - 1].size < cap / FILES_PER_CAP / 2;

	f->thinned_until = all[i].number;
	return drop_notices(f->dirfd, joins ? &all[i - 1] : &all[i], joins ? 2 : 1) == 0;
}

/* Drops old notices, and then the oldest files, until a full new file fits under @cap. */
static int make_room(struct folder *f, uint64_t cap, struct segments *list)
{
	uint64_t room = cap - cap / FILES_PER_CAP, total;

	for (;;) {
		if (segments_list(f->dirfd, list) < 0)
			return -1;
		total = size_of(list->all, list->count);
		if (total <= room || !thin_next(f, list, cap))
			break;
		free(list->all);
	}
	for (size_t i = 0; i < list->count && (total > room || list->count - i >= FILES_MAX); i++) {
		unlinkat(f->dirfd, list->all[i].name, 0);
		total -= list->all[i].size;
	}
	return 0;
}

static int begin_file(struct folder *f, const char *line, uint64_t cap)
{
	struct segments list;
	struct event first;

	if (!event_parse(line, strcspn(line, "\n"), &first, NULL) || make_room(f, cap, &list) < 0)
		return -1;
	segment_name(f->name, list.count ? list.all[list.count - 1].number + 1 : 1, first.id);
	free(list.all);
	f->fd = openat(f->dirfd, f->name, O_WRONLY | O_CREAT | O_EXCL | O_APPEND | O_CLOEXEC, 0644);
	f->written = 0;
	if (f->fd < 0)
		return -1;
	fchmod(f->fd, 0644);
	f->folder_unsynced = true;
	return 0;
}

static bool was_removed(int fd)
{
	struct stat st;

	return fstat(fd, &st) < 0 || st.st_nlink == 0;
}

ssize_t folder_append(struct folder *f, const char *lines, size_t len, uint64_t cap)
{
	uint64_t size = cap / FILES_PER_CAP, first = strcspn(lines, "\n") + 1;

	if (f->fd >= 0 && (f->written + first > size || was_removed(f->fd))) {
		folder_sync(f);
		close_fd(&f->fd);
	}
	if (f->fd < 0 && begin_file(f, lines, cap) < 0)
		return -1;
	/* Write the whole lines that fit in this file, and at least one line. */
	size_t fitting = MIN(len, size - f->written);
	const char *end = memrchr(lines, '\n', MAX(fitting, first));

	len = (size_t)(end + 1 - lines);
	if (write_all(f->fd, lines, len) < 0) {
		int error = errno;

		/* The lines are written again later, so none may stay half done. */
		if (ftruncate(f->fd, (off_t)f->written) < 0 || !f->written)
			close_fd(&f->fd);
		if (!f->written)
			unlinkat(f->dirfd, f->name, 0);
		errno = error;
		return -1;
	}
	f->written += len;
	f->unsynced = true;
	return (ssize_t)len;
}

int folder_sync(struct folder *f)
{
	bool failed = f->unsynced && f->fd >= 0 && fdatasync(f->fd) < 0;

	if (f->folder_unsynced && !failed)
		fsync(f->dirfd);
	f->unsynced = f->folder_unsynced = false;
	return failed ? -1 : 0;
}

int folder_replace(struct folder *f, const char *name, const struct buffer *content)
{
	char temp[SEGMENT_NAME_LEN];

	snprintf(temp, sizeof(temp), "%s.new", name);
	int fd =
		openat(f->dirfd, temp, O_WRONLY | O_CREAT | O_TRUNC | O_NOFOLLOW | O_CLOEXEC, 0644);

	if (fd < 0)
		return -1;
	fchmod(fd, 0644);
	bool ok = !write_all(fd, content->data, content->len) && !fdatasync(fd) &&
		  !renameat(f->dirfd, temp, f->dirfd, name);
	int error = errno;

	close(fd);
	if (!ok)
		unlinkat(f->dirfd, temp, 0);
	errno = error;
	return ok ? 0 : -1;
}

void folder_keep_spare(struct folder *f, const char *name, const char *spare)
{
	if (faccessat(f->dirfd, name, F_OK, 0) < 0)
		return;
	unlinkat(f->dirfd, spare, 0);
	linkat(f->dirfd, name, f->dirfd, spare, 0);
}
