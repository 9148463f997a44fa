/* SPDX-License-Identifier: BSD-2-Clause */
/* Numbers the events. Once there is a journal, it keeps them there, with the state and cursors. */
#ifndef IBHERALD_ENGINE_RECORDER_H
#define IBHERALD_ENGINE_RECORDER_H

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
	struct buffer lines; /* events on their way to it */
	struct buffer cursors;
	struct silences silences;
	bool has_read; /* what earlier runs have left */
	struct inventory *untaken; /* what they told, until the tracker can take it up; or NULL */
	bool has_role; /* this run has told one */
	int64_t watched_due_at;
	int64_t unwatched_since; /* for the next event about the role or the view, or 0 */
	int64_t save_at;
	uint64_t saved_seq; /* of the last event before this run saved the state */
	const char *warning; /* of what recovery found, or NULL */
	int64_t recovered_at;
	char problem[PROBLEM_LEN]; /* as it was last logged */
};

void recorder_init(struct recorder *r, uint64_t sm, struct logger *logger);
/*
 * The first call opens the journal. If @tracker has observed nothing yet, pass
 * it, and it gets what earlier runs have told; otherwise pass NULL.
 */
void recorder_configure(struct recorder *r, const struct settings *settings,
			struct tracker *tracker);

/*
 * Takes up what earlier runs left, if the disk was too late for the start. Returns
 * true once, when @tracker has got it. Every subscriber is then owed a gap.
 */
bool recorder_catch_up(struct recorder *r, struct tracker *tracker);

/* Gives @event its id, its silence, and its @unwatched_since if it is the first to tell of such a
 * time. */
void recorder_stamp(struct recorder *r, struct event *event);
/* Notes now and then that the engine is running. */
void recorder_note_watched(struct recorder *r, struct moment now);
/* Takes an event's line, which waits for recorder_flush(). */
void recorder_add(struct recorder *r, const char *line, size_t len);
void recorder_flush(struct recorder *r);
/* Saves the tracker's state if it has changed, and unless @at_once, only now and then. */
void recorder_save_state(struct recorder *r, struct tracker *tracker, bool at_once);
void recorder_save_silences(struct recorder *r);
void recorder_save_cursors(struct recorder *r, const char *text, size_t len);

/* Gives a new server its starting point, and the @lines that are in no file yet. */
struct history_start recorder_history(struct recorder *r, struct buffer *lines);
/* A descriptor of the journal's folder, which stays the recorder's; or -1. */
int recorder_folder(const struct recorder *r);
/* Fills in the journal's part of @health, and logs any change. */
void recorder_check(struct recorder *r, struct health *health);
void recorder_stop(struct recorder *r, int64_t deadline);

#endif
