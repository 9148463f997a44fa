/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Finds the parts of an event's line by the order in which event_encode() writes them, so that
 * a search can pass over most lines about as quickly as grep. It takes only the id, the time and
 * the type from the line itself. All else, and any line in another layout, is left to jansson.
 */
#ifndef IBHERALD_COMMON_JOURNAL_LINE_LAYOUT_H
#define IBHERALD_COMMON_JOURNAL_LINE_LAYOUT_H

#include "common/model/event/event.h"

#define LINE_LAYOUT_TIME_LEN 27

struct line_layout {
	uint32_t run;
	uint64_t seq;
	const char *time; /* as time_format() gives it, so that times compare as text */
	const char *type, *ends; /* @ends is the JSON of the port and peer, or of the switch */
	size_t type_len, ends_len;
};

/* Returns false if the line is laid out otherwise. */
bool line_layout_find(const char *line, size_t len, struct line_layout *layout);
bool line_layout_time(const struct line_layout *layout, int64_t *time);
/* Whether the event is about the SM's role, the view or the master. */
bool line_layout_is_of_engine(const struct line_layout *layout);
bool line_layout_is_notice(const struct line_layout *layout);
/* Sets @layout->ends for an event with a port and a peer, or a switch. Returns false if it has
 * none. */
bool line_layout_find_ends(const char *line, size_t len, enum subject subject,
			   struct line_layout *layout);
/* Parses @layout->ends into @event, but for aliases. Returns false if the text is damaged. */
bool line_layout_read_ends(const struct line_layout *layout, enum subject subject,
			   struct event *event);

struct event_head {
	struct event_id id;
	bool is_notice;
};

/* Reads @head from a line of any layout. Returns false if the line is not an event. */
bool event_peek(const char *line, size_t len, struct event_head *head);

/* This is quicker than text_hash(), and is sensitive to letter case. */
uint64_t line_layout_hash(const char *text, size_t len);

#endif
