/* SPDX-License-Identifier: BSD-2-Clause */
/* One subnet manager's events in order, from its journal's folder or from its server. */
#ifndef IBHERALD_CLIENT_CMD_SOURCE_H
#define IBHERALD_CLIENT_CMD_SOURCE_H

#include <pthread.h>

#include "client/cmd/options.h"
#include "common/journal/decoder.h"
#include "common/journal/segments.h"
#include "common/util/json.h"
#include "common/util/timestamp.h"
#include "ibherald/client.h"

#define SOURCE_BATCH 2048

struct sourced_event {
	struct event event;
	size_t line_at; /* among the lines of its batch */
	bool follows_gap;
};

struct batch {
	struct sourced_event *events;
	struct buffer lines;
	size_t count;
};

/* Its fields are the reader's own from the first source_peek() until one gives NULL. */
struct source {
	uint64_t sm;
	int64_t ran_until; /* its engine, as far as is known: NEVER if it still does, or else 0 */

	struct ibherald *client; /* NULL for a folder */
	bool synced;

	const char *path;
	int folder;
	struct position at;
	struct event_id last;
	struct decoder decoder;
	/* These three may be set, to pass over most of a journal's lines unread. */
	bool skips_notices, skips_fabric; /* the second leaves what is about the engine itself */
	char skips_before[TIME_TEXT_LEN];
	char skipped_at[TIME_TEXT_LEN]; /* the time of the last line, if it was passed over */

	/* A journal's next batch is read by a thread while the last is taken. */
	struct batch taken, coming;
	size_t next;
	pthread_t reader;
	bool has_reader;
	bool has_gap; /* before the next event that comes */
	bool drained; /* there was no more when it was last read; clear it to read again */
};

struct sources {
	struct source *all;
	size_t count;
};

/*
 * Both begin at about @since. This one asks the servers to apply the filters
 * of @o. It warns of any that cannot be reached, and ends the command if none can.
 */
void sources_from_servers(struct sources *set, const struct options *o, int64_t since);
/* What @ran_until is for the server that has this status. */
int64_t server_ran_until(const json_t *status);
/* A host may have several journals. Finds none if the folder @where has none. */
void sources_from_journals(struct sources *set, const char *where, int64_t since);
/* Waits a moment, or until a server has more. */
void sources_wait(struct sources *set);
void sources_free(struct sources *set);

/* The next event, or NULL if there is none for now. */
const struct sourced_event *source_peek(struct source *s);
/* The line of that event, without its newline. */
const char *source_line(const struct source *s);
void source_advance(struct source *s);

#endif
