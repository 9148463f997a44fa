/* SPDX-License-Identifier: BSD-2-Clause */
/* The events for one chat message, with one entry for each thing that has changed, and its text. */
#ifndef IBHERALD_SERVER_PAGING_DIGEST_H
#define IBHERALD_SERVER_PAGING_DIGEST_H

#include "common/model/event.h"
#include "common/util/buffer.h"
#include "common/util/map.h"

/* Slack takes 3,000 characters in a block. That is also well within the 28 KB of a Teams card. */
#define DIGEST_TEXT_MAX 2900

enum course {
	COURSE_BEGAN,
	COURSE_STILL, /* it began earlier, and was silenced or missed */
	COURSE_BRIEF, /* it began and ended */
	COURSE_ENDED,
	COURSE_NEWS, /* it is no fault, and ends none */
};

struct topic {
	struct event event; /* the last; of a brief one, that which began it */
	enum course course;
	unsigned int times; /* that it began */
	int64_t lasted; /* of a brief one, the last time */
	size_t order;
};

/* A zeroed struct is empty. */
struct digest {
	struct map topics; /* by event_topic() */
	size_t count;
	bool follows_gap;
};

/* With @is_old, it is a fault that began earlier. Returns -1 without memory. */
int digest_add(struct digest *d, const struct event *event, bool is_old);
void digest_drop(struct digest *d, uint64_t topic);
void digest_clear(struct digest *d);

/* Appends lines of plain text, at most DIGEST_TEXT_MAX bytes. Returns -1 without memory. */
int digest_write(const struct digest *d, struct buffer *text);

#endif
