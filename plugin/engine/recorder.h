/* SPDX-License-Identifier: BSD-2-Clause */
/* Numbers the events, and keeps them in the journal along with the state and the cursors. */
#ifndef IBHERALD_PLUGIN_ENGINE_RECORDER_H
#define IBHERALD_PLUGIN_ENGINE_RECORDER_H

#include "plugin/engine/journal/journal.h"
#include "plugin/engine/logger.h"
#include "plugin/engine/settings.h"
#include "plugin/proto/messages.h"
#include "plugin/tracker/tracker.h"

struct recorder {
	struct logger *logger;
	uint64_t sm;
	uint32_t run;
	struct event_id origin; /* the last event before this run */
	struct event_id latest;

	char state_dir[PATH_MAX]; /* empty until there are good settings */
	struct journal *journal; /* NULL until then, or if it could not be started */
	struct buffer lines; /* events not yet handed to the journal */
	struct buffer routes; /* records not yet handed to the journal */
	uint64_t journal_size, route_bytes; /* the second is of the newest file of routes */
	int64_t routes_begun_at;
	int64_t routes_lost_at; /* when a record could not be written, until a file is begun; or 0
				 */
	struct buffer cursors;
	struct silences silences;
	bool has_read; /* the files of earlier runs have been read */
	/*
	 * The state that earlier runs told, if it was read late and the tracker has yet to get it.
	 */
	struct inventory *late_state;
	bool has_role; /* this run has told a role */
	int64_t watched_due_at;
	int64_t unwatched_since; /* for the next event about the role or the view, or 0 */
	int64_t save_at;
	uint64_t saved_seq; /* the number of the last event that the saved state includes */
	const char *warning; /* about damage that recovery found, or NULL */
	int64_t recovered_at;
	char problem[PROBLEM_LEN]; /* as it was last logged */
};

void recorder_init(struct recorder *r, uint64_t sm, struct logger *logger);
/*
 * The first call opens the journal. If @tracker has observed nothing yet, pass
 * it, and it gets what earlier runs have told; otherwise pass NULL.
 */
void recorder_configure(struct recorder *r, const struct engine_settings *settings,
			struct tracker *tracker);

/*
 * Restores the state of earlier runs, if it could not be read at the start. Returns true once, when
 * @tracker has been given that state. Every subscriber must then be sent a gap.
 */
bool recorder_catch_up(struct recorder *r, struct tracker *tracker);

/*
 * Gives @event its id and the reason of any silence that covers it. The first event about the role
 * or the view after an unwatched time may also get @unwatched_since.
 */
void recorder_stamp(struct recorder *r, struct event *event);
/* Notes now and then that the engine is running. */
void recorder_note_watched(struct recorder *r, struct moment now);
/* Takes an event's line, which waits for recorder_flush(). */
void recorder_add(struct recorder *r, const char *line, size_t len);
void recorder_add_route(struct recorder *r, struct route_record record);
/* Whether the file of routes is to be begun anew, as it is full or lacks a record. Saying all that
 * is known again would take @whole_bytes. */
bool recorder_wants_routes_again(struct recorder *r, struct moment now, uint64_t whole_bytes);
void recorder_flush(struct recorder *r);
/* Saves the tracker's state if it has changed, and unless @at_once, only now and then. */
void recorder_save_state(struct recorder *r, struct tracker *tracker, bool at_once);
void recorder_save_silences(struct recorder *r);
void recorder_save_cursors(struct recorder *r, const char *text, size_t len);

/* Returns where a new server's history starts, and appends the unwritten events to @lines. */
struct history_start recorder_history(struct recorder *r, struct buffer *lines);
/* A descriptor of the journal's folder, which stays the recorder's; or -1. */
int recorder_folder(const struct recorder *r);
/* Fills in the journal's part of @health, and logs any change. */
void recorder_check(struct recorder *r, struct health *health);
void recorder_stop(struct recorder *r, int64_t deadline);

#endif
