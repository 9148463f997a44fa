/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The journal's files. Each is NUMBER-RUN-SEQ.v1.jsonl: its place in the
 * order, the id of its first event and the format version. It holds events of
 * one run, one a line, and nothing else.
 */
#ifndef IBHERALD_COMMON_JOURNAL_SEGMENTS_H
#define IBHERALD_COMMON_JOURNAL_SEGMENTS_H

#include <stdio.h>

#include "common/model/event/event.h"

#define JOURNAL_VERSION 1
#define SEGMENT_NAME_LEN 64

struct segment {
	uint64_t number;
	struct event_id first;
	uint64_t size;
	int64_t modified;
	char name[SEGMENT_NAME_LEN];
};

struct segments {
	struct segment *all; /* oldest first; the caller frees it */
	size_t count;
	size_t foreign; /* journal files of another format version */
};

/* A place between two lines. All zero is the start of the journal. */
struct position {
	uint64_t number;
	int64_t offset;
};

/* Each returns false to stop, with the position left before this line. */
typedef bool line_visitor(void *arg, const char *line, size_t len);
typedef bool event_visitor(void *arg, const struct event *event, const char *line, size_t len);

void segment_name(char name[SEGMENT_NAME_LEN], uint64_t number, struct event_id first);
int segments_list(int dirfd, struct segments *list);
/*
 * Finds the place just after the event @id. Returns false if the journal no longer has that place.
 */
bool segments_find(int dirfd, struct event_id id, struct position *at);
/* The start of the first file that may hold an event from @time on. */
struct position segments_since(int dirfd, int64_t time);
/* The place @bytes before the journal's end, which may be within a line. */
struct position segments_tail(int dirfd, uint64_t bytes);
/*
 * Visits the events from @at on, and moves @at past them. @line ends with its
 * newline. A damaged line is passed over, and shows as a missing sequence
 * number; an unfinished one is left for a later call. Returns -1 and errno if
 * the journal cannot be read.
 */
int segments_read(int dirfd, struct position *at, event_visitor *visit, void *arg);
/* The same for every whole line, without parsing any. */
int segments_read_lines(int dirfd, struct position *at, line_visitor *visit, void *arg);

/* The same in one file. Returns 1 if @visit stopped it, 0 at the end of the file, or -1. */
int segment_read_lines(int dirfd, const char *name, int64_t *offset, line_visitor *visit,
		       void *arg);

#endif
