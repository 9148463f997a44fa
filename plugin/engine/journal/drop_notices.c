/* SPDX-License-Identifier: BSD-2-Clause */
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "common/journal/line_layout.h"
#include "common/model/event/event_json.h"
#include "common/util/base.h"
#include "common/util/buffer.h"
#include "plugin/engine/journal/drop_notices.h"

#define TEMP_FILE "thinned.new"
#define WRITE_SIZE (256 * KIB)

struct notice_dropper {
	int fd;
	bool has_failed;
	struct buffer out;
	struct buffer held; /* the last line, if it is a notice that may yet be dropped */
	uint64_t read_seq, kept_seq; /* of the last line that was read, and that was kept */
};

/* @dropped notices come just before this line. */
static void keep(struct notice_dropper *d, const char *line, size_t len, uint64_t dropped)
{
	json_t *event = dropped ? json_loadb(line, len, JSON_ALLOW_NUL, NULL) : NULL;

	if (!event) {
		buffer_add(&d->out, line, len);
		return;
	}
	d->has_failed |= json_object_set_new(event, "notices_dropped",
					     json_integer((json_int_t)dropped)) < 0;
	json_append_line(&d->out, event);
}

/* Whether nothing but dropped notices lies between the last line and this one. */
static bool follows_last(const struct notice_dropper *d, const char *line, size_t len, uint64_t seq)
{
	struct event e;

	return d->read_seq &&
	       (seq == d->read_seq + 1 ||
		(event_parse(line, len, &e, NULL) && seq - e.notices_dropped <= d->read_seq + 1));
}

static void keep_held(struct notice_dropper *d)
{
	if (d->held.len)
		keep(d, d->held.data, d->held.len, d->read_seq - d->kept_seq - 1);
	d->kept_seq = d->read_seq;
}

static void write_out(struct notice_dropper *d)
{
	if (d->out.failed || d->held.failed || write_all(d->fd, d->out.data, d->out.len) < 0)
		d->has_failed = true;
	buffer_consume(&d->out, d->out.len);
}

/*
 * The first line, the last line and the lines on either side of a gap are kept even if they are
 * notices, so that no gap is made or hidden.
 */
static bool take_line(void *arg, const char *line, size_t len)
{
	struct notice_dropper *d = arg;
	struct event_head head;

	/* A crash during a merge may have left the same events in two files. */
	if (!event_peek(line, len, &head) || head.id.seq <= d->read_seq)
		return true;
	bool follows = follows_last(d, line, len, head.id.seq);

	if (!follows)
		keep_held(d);
	buffer_consume(&d->held, d->held.len);
	if (follows && head.is_notice) {
		buffer_add(&d->held, line, len);
	} else {
		keep(d, line, len, follows ? head.id.seq - d->kept_seq - 1 : 0);
		d->kept_seq = head.id.seq;
	}
	d->read_seq = head.id.seq;
	if (d->out.len >= WRITE_SIZE)
		write_out(d);
	return !d->has_failed;
}

/*
 * Copies the times of the file @name to @fd. Readers take a file's mtime as the end of its events.
 */
static bool copy_times(int dirfd, const char *name, int fd)
{
	struct stat st;

	return !fstatat(dirfd, name, &st, 0) &&
	       !futimens(fd, (struct timespec[]){ st.st_atim, st.st_mtim });
}

int drop_notices(int dirfd, const struct segment *files, size_t count)
{
	struct notice_dropper d = {
		.fd = openat(dirfd, TEMP_FILE,
			     O_WRONLY | O_CREAT | O_TRUNC | O_NOFOLLOW | O_CLOEXEC, 0644)
	};

	if (d.fd < 0)
		return -1;
	fchmod(d.fd, 0644);
	for (size_t i = 0; i < count; i++) {
		if (segment_read_lines(dirfd, files[i].name, &(int64_t){ 0 }, take_line, &d))
			d.has_failed = true;
	}
	keep_held(&d);
	write_out(&d);
	bool is_done = !d.has_failed && d.read_seq &&
		       copy_times(dirfd, files[count - 1].name, d.fd) && !fdatasync(d.fd) &&
		       !renameat(dirfd, TEMP_FILE, dirfd, files[0].name);

	close(d.fd);
	buffer_free(&d.out);
	buffer_free(&d.held);
	if (!is_done) {
		unlinkat(dirfd, TEMP_FILE, 0);
		return -1;
	}
	for (size_t i = 1; i < count; i++)
		unlinkat(dirfd, files[i].name, 0);
	return 0;
}
