/* SPDX-License-Identifier: BSD-2-Clause */
/* One subnet manager's events in order, from its journal's folder or from its server. */
#ifndef IBHERALD_CLIENT_CMD_FABRIC_EVENT_SOURCE_H
#define IBHERALD_CLIENT_CMD_FABRIC_EVENT_SOURCE_H

#include <pthread.h>

#include "client/cmd/cli/options.h"
#include "common/journal/decoder.h"
#include "common/journal/segments.h"
#include "common/util/json.h"
#include "common/util/timestamp.h"
#include "ibherald/client.h"

#define SOURCE_BATCH 4096

struct sourced_event {
	struct event event;
	size_t line_at; /* the offset of its line in the @lines of its batch */
	bool follows_gap;
};

struct batch {
	struct sourced_event *events;
	struct buffer lines;
	size_t count;
};

/*
 * From the first source_peek() until one returns NULL, a reader thread may be using these fields,
 * and the caller must leave them alone.
 */
struct event_source {
	uint64_t sm;
	int64_t ran_until; /* when its engine last ran: NEVER if it is running, or 0 if unknown */

	struct ibherald *client; /* NULL for a folder */
	bool synced;

	const char *path;
	int folder;
	struct position at;
	struct event_id last;
	struct decoder decoder;
	bool keeps_lines; /* the caller may set this, to use source_line() */
	/* The caller may set these three, so that most of a journal's lines are not decoded. */
	bool skips_notices, skips_fabric; /* @skips_fabric keeps only events about the engine */
	char skips_before[TIME_TEXT_LEN];
	char skipped_at[TIME_TEXT_LEN]; /* the time of the last line, if it was passed over */

	/* A thread reads a journal's next batch into @coming while the caller consumes @taken. */
	struct batch taken, coming;
	size_t next;
	pthread_t reader;
	bool has_reader;
	bool has_gap; /* events are missing before the next one to be read */
	bool drained; /* the last read reached the end; clear this to read again */
};

struct event_sources {
	struct event_source *all;
	size_t count;
};

/*
 * Adds a source for each server, which begins at about @since and applies the filters of @o. It
 * warns of servers that cannot be reached, and ends the command if none can.
 */
void sources_from_servers(struct event_sources *set, const struct options *o, int64_t since);
/* Returns the value of @ran_until for the server that has this @status. */
int64_t server_ran_until(const json_t *status);
/* Adds a source, which begins at about @since, for each journal in the folder @where, if any. */
void sources_from_journals(struct event_sources *set, const char *where, int64_t since);
/* Waits a moment, or until a server has more. */
void sources_wait(struct event_sources *set);
void sources_free(struct event_sources *set);

/* The next event, or NULL if there is none for now. */
const struct sourced_event *source_peek(struct event_source *s);
/* Returns the line of the next event, without its newline; or NULL unless @keeps_lines is set. */
const char *source_line(const struct event_source *s);
void source_advance(struct event_source *s);

#endif
