/* SPDX-License-Identifier: BSD-2-Clause */
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/journal/line_layout.h"
#include "common/journal/segments.h"
#include "common/model/event/event_json.h"
#include "common/util/array.h"

/* Bisection stops at a range of this size, which is then read line by line. */
#define SCAN_MAX ((int64_t)(64 * KIB))

void segment_name(char name[SEGMENT_NAME_LEN], uint64_t number, struct event_id first)
{
	snprintf(name, SEGMENT_NAME_LEN, "%010" PRIu64 "-%08" PRIx32 "-%" PRIu64 ".v%d.jsonl",
		 number, first.run, first.seq, JOURNAL_VERSION);
}

static bool segment_parse(const char *name, struct segment *s)
{
	char *rest;

	s->number = strtoull(name, &rest, 10);
	if (*rest != '-')
		return false;
	s->first.run = (uint32_t)strtoul(rest + 1, &rest, 16);
	if (*rest != '-')
		return false;
	s->first.seq = strtoull(rest + 1, NULL, 10);
	segment_name(s->name, s->number, s->first);
	return !strcmp(name, s->name);
}

static int segment_compare(const void *a, const void *b)
{
	const struct segment *x = a, *y = b;

	return compare_numbers(x->number, y->number);
}

int segments_list(int dirfd, struct segments *list)
{
	int fd = openat(dirfd, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	DIR *dir = fd < 0 ? NULL : fdopendir(fd);
	int rc = 0;

	*list = (struct segments){ 0 };
	if (!dir) {
		if (fd >= 0)
			close(fd);
		return -1;
	}
	for (struct dirent *entry; (entry = readdir(dir));) {
		struct segment s;
		struct stat st;

		if (!segment_parse(entry->d_name, &s)) {
			if (fnmatch("*-*-*.v*.jsonl", entry->d_name, 0) == 0)
				list->foreign++;
			continue;
		}
		if (fstatat(fd, s.name, &st, 0) < 0 || !S_ISREG(st.st_mode))
			continue;
		struct segment *added = ARRAY_APPEND(list->all, list->count);

		if (!added) {
			free(list->all);
			*list = (struct segments){ 0 };
			rc = -1;
			break;
		}
		s.size = (uint64_t)st.st_size;
		s.modified = (st.st_mtime + 1) * SEC;
		*added = s;
	}
	closedir(dir);
	if (list->count > 1)
		qsort(list->all, list->count, sizeof(*list->all), segment_compare);
	return rc;
}

int segment_read_lines(int dirfd, const char *name, int64_t *offset, line_visitor *visit, void *arg)
{
	int fd = openat(dirfd, name, O_RDONLY | O_CLOEXEC);
	char block[4 * EVENT_LINE_MAX];
	int rc = 0;

	if (fd < 0)
		return errno == ENOENT ? 0 : -1; /* rotated away meanwhile */
	while (!rc) {
		ssize_t n = pread(fd, block, sizeof(block), *offset);
		const char *line = block, *end;

		if (n < 0) {
			rc = -1;
			break;
		}
		while (!rc && (end = memchr(line, '\n', (size_t)(block + n - line)))) {
			if (visit(arg, line, (size_t)(end + 1 - line)))
				line = end + 1;
			else
				rc = 1;
		}
		*offset += line - block;
		if ((size_t)n < sizeof(block))
			break;
		if (line == block && !rc)
			*offset += n; /* too long to be an event */
	}
	close(fd);
	return rc;
}

struct reading {
	event_visitor *visit;
	void *arg;
};

static bool visit_event(void *arg, const char *line, size_t len)
{
	struct reading *r = arg;
	struct alias_room room;
	struct event event;

	if (len > EVENT_LINE_MAX || !event_parse(line, len, &event, &room))
		return true;
	return r->visit(r->arg, &event, line, len);
}

int segments_read_lines(int dirfd, struct position *at, line_visitor *visit, void *arg)
{
	struct segments list;
	int rc = segments_list(dirfd, &list);

	for (size_t i = 0; !rc && i < list.count; i++) {
		if (list.all[i].number < at->number)
			continue;
		if (list.all[i].number > at->number)
			*at = (struct position){ list.all[i].number, 0 };
		rc = segment_read_lines(dirfd, list.all[i].name, &at->offset, visit, arg);
	}
	free(list.all);
	return MIN(rc, 0);
}

int segments_read(int dirfd, struct position *at, event_visitor *visit, void *arg)
{
	return segments_read_lines(dirfd, at, visit_event, &(struct reading){ visit, arg });
}

static bool note_first_number(void *seq, const struct event *event, const char *line UNUSED,
			      size_t len UNUSED)
{
	*(uint64_t *)seq = event->id.seq;
	return false;
}

/* Bisects the file for the start of a line shortly before the event with the number @seq. */
static int64_t offset_near(int dirfd, const struct segment *s, uint64_t seq)
{
	int64_t low = 0, high = (int64_t)s->size;

	while (high - low > SCAN_MAX) {
		int64_t middle = low + (high - low) / 2, offset = middle;
		uint64_t found = UINT64_MAX;

		/* The middle is within a line, whose remainder is skipped as a damaged line. */
		segment_read_lines(dirfd, s->name, &offset, visit_event,
				   &(struct reading){ note_first_number, &found });
		if (found <= seq)
			low = offset;
		else
			high = middle;
	}
	return low;
}

struct seq_search {
	uint64_t seq;
	bool found;
};

/* Stops before the first event after the one that is sought, which may have been dropped. */
static bool visit_until_past(void *arg, const char *line, size_t len)
{
	struct seq_search *s = arg;
	struct event_head head;
	struct event event;

	if (!event_peek(line, len, &head))
		return true;
	if (head.id.seq <= s->seq) {
		s->found = head.id.seq == s->seq;
		return true;
	}
	s->found = s->found || (event_parse(line, len, &event, NULL) && event.notices_dropped &&
				event_follows(&event, s->seq));
	return false;
}

bool segments_find(int dirfd, struct event_id id, struct position *at)
{
	struct seq_search search = { .seq = id.seq };
	struct segments list;
	bool found = false;

	segments_list(dirfd, &list);
	for (size_t i = list.count; i--;) {
		const struct segment *s = &list.all[i];

		if (s->first.run != id.run || s->first.seq > id.seq + 1)
			continue;
		*at = (struct position){ s->number, 0 };
		/*
		 * The event may be the last before this file, and then its own file is not needed.
		 */
		found = s->first.seq == id.seq + 1;
		if (found)
			break;
		at->offset = offset_near(dirfd, s, id.seq);
		segment_read_lines(dirfd, s->name, &at->offset, visit_until_past, &search);
		found = search.found;
		break;
	}
	free(list.all);
	return found;
}

struct position segments_since(int dirfd, int64_t time)
{
	struct position at = { 0 };
	struct segments list;

	segments_list(dirfd, &list);
	for (size_t i = 0; i + 1 < list.count && list.all[i].modified < time; i++)
		at.number = list.all[i + 1].number;
	free(list.all);
	return at;
}

struct position segments_tail(int dirfd, uint64_t bytes)
{
	struct position at = { 0 };
	struct segments list;

	segments_list(dirfd, &list);
	for (size_t i = list.count; i--;) {
		if (list.all[i].size >= bytes) {
			at = (struct position){ list.all[i].number,
						(int64_t)(list.all[i].size - bytes) };
			break;
		}
		bytes -= list.all[i].size;
	}
	free(list.all);
	return at;
}
