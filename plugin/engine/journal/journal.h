/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Keeps the events, the saved state and the subscribers' cursors on disk. A
 * thread does all the I/O: only journal_recover() and journal_stop() wait for
 * it, and only until their deadline.
 */
#ifndef IBHERALD_PLUGIN_ENGINE_JOURNAL_JOURNAL_H
#define IBHERALD_PLUGIN_ENGINE_JOURNAL_JOURNAL_H

#include "plugin/engine/journal/recovery.h"

struct journal;

struct journal *journal_start(const char *state_dir, uint64_t sm, uint64_t size);
/*
 * Fills in @r, which the caller frees. Returns false if what earlier runs left
 * has not been read by @deadline, and may then be called again.
 */
bool journal_recover(struct journal *j, int64_t deadline, struct recovery *r);
void journal_set_size(struct journal *j, uint64_t size);
/* @lines must be whole lines. While the disk fails they are queued, up to a limit. */
void journal_append(struct journal *j, const char *lines, size_t len);
/* @records holds struct route_record. They are dropped if they cannot be written. */
void journal_append_routes(struct journal *j, const struct buffer *records);
/* The time of the first record that has been dropped since the last call, or 0. */
int64_t journal_take_route_loss(struct journal *j);
/* Takes over @told. */
void journal_save_state(struct journal *j, struct inventory *told);

enum small_file { FILE_CURSORS, FILE_SILENCES, FILE_CONTROL, SMALL_FILES };

/* Replaces the whole content of @file. */
void journal_save_file(struct journal *j, enum small_file file, const char *data, size_t len);
/* Records that the engine watched until @time. This is written after all events appended so far. */
void journal_note_watched(struct journal *j, int64_t time);
/* Appends the lines that are not yet in a file. */
int journal_unwritten(struct journal *j, struct buffer *lines);
/* A descriptor of the folder, which stays the journal's; -1 if there is none yet. */
int journal_folder(struct journal *j);
/* Sets @problem to what is wrong, or to "". Returns how many events will never be written. */
uint64_t journal_health(struct journal *j, char *problem, size_t size);
/* Returns false if the thread is still waiting for the disk at @deadline. */
bool journal_stop(struct journal *j, int64_t deadline);

#endif
