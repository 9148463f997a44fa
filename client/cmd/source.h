/* SPDX-License-Identifier: BSD-2-Clause */
/* One subnet manager's events in order, from its journal's folder or from its server. */
#ifndef IBHERALD_CLIENT_CMD_SOURCE_H
#define IBHERALD_CLIENT_CMD_SOURCE_H

#include "client/cmd/options.h"
#include "common/journal/segments.h"
#include "ibherald/client.h"

#define SOURCE_BATCH 256

struct sourced_event {
	struct event event;
	char *line; /* without its newline */
	bool follows_gap;
};

struct source {
	struct ibherald *client; /* NULL for a folder */
	bool synced;

	const char *path;
	int folder;
	struct position at;
	struct event_id last;

	struct sourced_event batch[SOURCE_BATCH];
	size_t count, next;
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
/* A host may have several journals. Finds none if the folder @where has none. */
void sources_from_journals(struct sources *set, const char *where, int64_t since);
/* Waits a moment, or until a server has more. */
void sources_wait(struct sources *set);
void sources_free(struct sources *set);

/* The next event, or NULL if there is none for now. */
const struct sourced_event *source_peek(struct source *s);
void source_advance(struct source *s);
/* Until when its engine is known to have run: NEVER if it still does, and 0 if it is not known. */
int64_t source_ran_until(const struct source *s);

#endif
