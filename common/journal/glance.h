/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Reads what a search needs of an event's line, about as quickly as the line can
 * be copied. It knows the order in which event_encode() writes the fields.
 */
#ifndef IBHERALD_JOURNAL_GLANCE_H
#define IBHERALD_JOURNAL_GLANCE_H

#include "common/model/event.h"

#define GLANCE_TIME_LEN 27

struct glance {
	uint32_t run;
	uint64_t seq;
	const char *time; /* as time_format() gives it, so that times compare as text */
	const char *type, *ends; /* the second is the text of its port and peer, or of its switch */
	size_t type_len, ends_len;
};

/* Returns false if the line is laid out otherwise. */
bool glance_at(const char *line, size_t len, struct glance *g);
bool glance_time(const struct glance *g, int64_t *time);
/* Whether it is about a role, a view or the master. */
bool glance_is_of_engine(const struct glance *g);
bool glance_is_notice(const struct glance *g);
/* Finds the ends of an event that has them. Returns false if it has none. */
bool glance_find_ends(const char *line, size_t len, enum subject subject, struct glance *g);
/* Reads them into @event, but for aliases, and with any escape in a name left as it is. */
void glance_read_ends(const struct glance *g, struct event *event);

/* This is quicker than text_hash(), and minds the letter case. */
uint64_t glance_hash(const char *text, size_t len);

#endif
