/* SPDX-License-Identifier: BSD-2-Clause */
/* The text of one chat message, in which many pieces of one kind become one line. */
#ifndef IBHERALD_SERVER_PAGING_DIGEST_H
#define IBHERALD_SERVER_PAGING_DIGEST_H

#include "common/model/event_text.h"
#include "common/util/buffer.h"

/* Slack takes 3,000 characters in a block. That is also well within the 28 KB of a Teams card. */
#define DIGEST_TEXT_MAX 2900

enum course {
	COURSE_BEGAN,
	COURSE_STILL, /* it began earlier, and was silenced or missed */
	COURSE_BRIEF, /* it began and ended */
	COURSE_ENDED,
	COURSE_NEWS, /* it is no fault, and ends none */
	COURSE_NONE, /* there is nothing to tell */
};

/* A zeroed struct has none. */
struct names {
	char **all;
	size_t count, nameless;
	bool has_failed; /* for want of memory */
};

void names_add(struct names *names, const char *name);
void names_free(struct names *names);

/* One thing to tell. */
struct piece {
	enum course course;
	char text[EVENT_TEXT_LEN];
	const char *many; /* what follows a count of its like, or NULL if it stands alone */
	char name[LABEL_LEN]; /* by which it is listed then */
	unsigned int times; /* that it began */
	int64_t lasted; /* of a brief one, the last time */
	int64_t time;
	bool is_critical;
	const struct names *ports; /* the hosts of those that its switch took along, or NULL */
	const char *ports_are; /* "down", "up" or "forgotten" */
};

/* The name of an event's subject as the command takes it: a host, a switch, or "leaf2:9". */
void digest_name(char name[LABEL_LEN], const struct event *event);
/* Sorts @pieces, and appends at most DIGEST_TEXT_MAX bytes. Returns -1 without memory. */
int digest_write(struct piece *pieces, size_t count, struct buffer *text);

#endif
