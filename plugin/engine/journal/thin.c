/* SPDX-License-Identifier: BSD-2-Clause */
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "common/model/event_json.h"
#include "common/util/base.h"
#include "common/util/buffer.h"
#include "plugin/engine/journal/thin.h"

#define DRAFT "thinned.new"
#define WRITE_SIZE (256 * KIB)
/* A quote within a text has a backslash before it, so this is found only as a field. */
#define FIELD ",\"notices_dropped\":"

struct thinning {
	int fd;
	bool has_failed;
	struct buffer out;
	struct buffer held; /* the last line, if it is a notice that may yet be dropped */
	uint64_t read_seq, kept_seq; /* of the last line that was read, and that was kept */
};

/* @dropped notices come just before this line. */
static void keep(struct thinning *t, const char *line, size_t len, uint64_t dropped)
{
	const char *field = memmem(line, len, FIELD, strlen(FIELD));
	const char *end = field ? field : memrchr(line, '}', len);

	if (dropped && end)
		buffer_printf(&t->out, "%.*s" FIELD "%llu}\n", (int)(end - line), line,
			      (unsigned long long)dropped);
	else
		buffer_add(&t->out, line, len);
}

static void keep_held(struct thinning *t)
{
	if (t->held.len)
		keep(t, t->held.data, t->held.len, t->read_seq - t->kept_seq - 1);
	t->kept_seq = t->read_seq;
}

static void write_out(struct thinning *t)
{
	if (t->out.failed || t->held.failed || write_all(t->fd, t->out.data, t->out.len) < 0)
		t->has_failed = true;
	buffer_consume(&t->out, t->out.len);
}

/* The lines at each end stay, also those beside a gap, so that no gap is made or hidden. */
static bool take_line(void *arg, const char *line, size_t len)
{
	const char *field = memmem(line, len, FIELD, strlen(FIELD));
	uint64_t dropped = field ? strtoull(field + strlen(FIELD), NULL, 10) : 0;
	struct thinning *t = arg;
	struct event_head head;

	/* A crash may have left a file beside the one that it was merged into. */
	if (!event_peek(line, len, &head) || head.id.seq <= t->read_seq)
		return true;
	bool follows = t->read_seq && head.id.seq - dropped <= t->read_seq + 1;

	if (!follows)
		keep_held(t);
	buffer_consume(&t->held, t->held.len);
	if (follows && head.type == EVENT_TRAP_NOTICE) {
		buffer_add(&t->held, line, len);
	} else {
		keep(t, line, len, follows ? head.id.seq - t->kept_seq - 1 : 0);
		t->kept_seq = head.id.seq;
	}
	t->read_seq = head.id.seq;
	if (t->out.len >= WRITE_SIZE)
		write_out(t);
	return !t->has_failed;
}

/* A file's time says up to when its events go. */
static bool take_time(int dirfd, const char *name, int fd)
{
	struct stat st;

	return !fstatat(dirfd, name, &st, 0) &&
	       !futimens(fd, (struct timespec[]){ st.st_atim, st.st_mtim });
}

int thin_files(int dirfd, const struct segment *files, size_t count)
{
	struct thinning t = { .fd = openat(dirfd, DRAFT,
					   O_WRONLY | O_CREAT | O_TRUNC | O_NOFOLLOW | O_CLOEXEC,
					   0644) };

	if (t.fd < 0)
		return -1;
	fchmod(t.fd, 0644);
	for (size_t i = 0; i < count; i++) {
		if (segment_read_lines(dirfd, files[i].name, &(int64_t){ 0 }, take_line, &t))
			t.has_failed = true;
	}
	keep_held(&t);
	write_out(&t);
	bool is_done = !t.has_failed && t.read_seq &&
		       take_time(dirfd, files[count - 1].name, t.fd) && !fdatasync(t.fd) &&
		       !renameat(dirfd, DRAFT, dirfd, files[0].name);

	close(t.fd);
	buffer_free(&t.out);
	buffer_free(&t.held);
	if (!is_done) {
		unlinkat(dirfd, DRAFT, 0);
		return -1;
	}
	for (size_t i = 1; i < count; i++)
		unlinkat(dirfd, files[i].name, 0);
	return 0;
}
