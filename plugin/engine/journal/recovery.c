/* SPDX-License-Identifier: BSD-2-Clause */
#include <stdlib.h>

#include "common/journal/line_layout.h"
#include "common/journal/segments.h"
#include "common/journal/state.h"
#include "common/journal/watched.h"
#include "common/model/event/event_json.h"
#include "common/model/store/apply.h"
#include "plugin/engine/journal/recovery.h"
#include "plugin/proto/messages.h"

/* Without a state, only this much of the journal is read, so that the start has a bound. */
#define REBUILD_MAX (8 * MIB)

#define DAMAGED "the saved state is damaged, missing or from a later version"

struct recovery_replay {
	struct store store;
	bool lacks_memory;
	bool has_seen_fabric;
	struct event_id latest;
	int64_t latest_time;
	int64_t lost_at, master_missed_at; /* the store does not keep these two times */
	struct buffer last_notice; /* its line, if no other event has come since */
};

/* Finds the first file that begins after @id, for a saved state whose last event is in no file. */
static struct position first_file_after(int dirfd, struct event_id id)
{
	struct position at = { .number = UINT64_MAX };
	struct segments list;

	segments_list(dirfd, &list);
	for (size_t i = list.count; i-- && list.all[i].first.seq > id.seq;)
		at.number = list.all[i].number;
	free(list.all);
	return at;
}

/*
 * In the saved state, a host_state of "up" means that the port's kernel has answered at some time.
 * A change of the link must not reset that to unknown.
 */
static int apply_event(struct store *store, const struct event *event)
{
	const struct port_record *port = ports_find(&store->ports, event->port.guid);
	bool has_answered = port && port->host_state == STATE_UP;

	if (store_apply(store, event) < 0)
		return -1;
	port = ports_find(&store->ports, event->port.guid);
	if (!has_answered || !port || port->host_state != STATE_UNKNOWN)
		return 0;
	struct port_status status = status_from(port);

	status.host_state = STATE_UP;
	return ports_set(&store->ports, &status);
}

static bool apply_line(void *arg, const char *line, size_t len)
{
	struct recovery_replay *replay = arg;
	struct alias_room room;
	struct event_head head;
	struct event event;

	/* Notices change no state, and a storm makes many. Only the last one's id is needed. */
	if (event_peek(line, len, &head) && head.is_notice) {
		buffer_consume(&replay->last_notice, replay->last_notice.len);
		buffer_add(&replay->last_notice, line, len);
	} else if (event_parse(line, len, &event, &room)) {
		buffer_consume(&replay->last_notice, replay->last_notice.len);
		replay->latest = event.id;
		replay->latest_time = event.time;
		if (event.type == EVENT_SM_MASTER || event.type == EVENT_SM_OBSERVER ||
		    event.beside_master)
			replay->has_seen_fabric = true;
		if (event_subject(&event) == SUBJECT_VIEW)
			replay->lost_at = event.type == EVENT_VIEW_LOST ? event.time : 0;
		if (event_subject(&event) == SUBJECT_MASTER)
			replay->master_missed_at =
				event.type == EVENT_SM_MISSING ? event_began_at(&event) : 0;
		if (apply_event(&replay->store, &event) < 0)
			replay->lacks_memory = true;
	}
	return true;
}

/* Returns whether the journal has every event since @saved, which may be NULL. */
static bool replay_after(int dirfd, const struct inventory *saved, struct recovery_replay *replay)
{
	struct position at;
	struct event notice;
	bool is_unbroken = saved && segments_find(dirfd, saved->id, &at);

	if (!is_unbroken)
		at = saved ? first_file_after(dirfd, saved->id) : segments_tail(dirfd, REBUILD_MAX);
	if (saved) {
		replay->latest = saved->id;
		replay->lost_at = saved->lost_at;
		replay->master_missed_at = saved->master_missed_at;
		replay->lacks_memory = store_load(&replay->store, saved) < 0;
	}
	segments_read_lines(dirfd, &at, apply_line, replay);
	if (replay->last_notice.len &&
	    event_parse(replay->last_notice.data, replay->last_notice.len, &notice, NULL))
		replay->latest = notice.id;
	buffer_free(&replay->last_notice);
	return is_unbroken;
}

static void take_what_no_event_tells(struct inventory *told, struct inventory *saved)
{
	told->managers = saved->managers;
	told->records = saved->records;
	told->record_count = saved->record_count;
	saved->records = NULL;
	saved->record_count = 0;
	told->pkeys = saved->pkeys;
	told->pkeys_count = saved->pkeys_count;
	saved->pkeys = NULL;
	saved->pkeys_count = 0;
}

static void recover_state(int dirfd, struct recovery *r)
{
	struct inventory *saved = state_read(dirfd, STATE_FILE);
	bool is_newest = saved != NULL, is_damaged = !saved && errno != ENOENT;
	struct recovery_replay replay = { .lacks_memory = false };

	if (is_damaged)
		renameat(dirfd, STATE_FILE, dirfd, STATE_FILE ".unreadable");
	if (!saved)
		saved = state_read(dirfd, SPARE_STATE_FILE);
	store_init(&replay.store);
	bool is_unbroken = replay_after(dirfd, saved, &replay);
	/* A state is first saved once the whole fabric has been seen. Until then none is lost. */
	bool is_lost = !is_newest && (is_damaged || saved || replay.has_seen_fabric);

	r->latest = replay.latest;
	if (r->watched_until)
		r->watched_until = MAX(r->watched_until, replay.latest_time);
	r->told = replay.lacks_memory ? NULL : store_inventory(&replay.store);
	if (r->told) {
		r->told->is_partial = !saved;
		if (saved)
			take_what_no_event_tells(r->told, saved);
		r->told->lost_at = replay.lost_at;
		r->told->master_missed_at = replay.master_missed_at;
	}
	r->has_gap = !r->told || (is_lost && !is_unbroken);
	if (is_lost && r->has_gap)
		r->warning =
			DAMAGED "; the journal gives only a part of it, so subscribers get a gap";
	else if (is_lost)
		r->warning = DAMAGED "; it is rebuilt from " SPARE_STATE_FILE " and the journal";
	store_free(&replay.store);
	inventory_free(saved);
}

static void recover_silences(int dirfd, struct recovery *r)
{
	struct buffer text = { 0 };

	if (buffer_read_file(&text, dirfd, SILENCES_FILE, SILENCES_TEXT_MAX) == 0)
		r->silences_are_damaged = !silences_decode(&r->silences, text.data, text.len);
	else
		r->silences_are_damaged = errno != ENOENT;
	if (r->silences_are_damaged)
		renameat(dirfd, SILENCES_FILE, dirfd, SILENCES_FILE ".unreadable");
	buffer_free(&text);
}

void recovery_read(int dirfd, struct recovery *r)
{
	int rc = buffer_read_file(&r->cursors, dirfd, CURSORS_FILE, CURSORS_MAX);
	bool is_missing = rc < 0 && errno == ENOENT;

	if (rc < 0)
		buffer_free(&r->cursors);
	if (!is_missing && !r->cursors.len)
		buffer_printf(&r->cursors, CURSORS_UNREADABLE);
	r->watched_until = watched_read(dirfd);
	recover_silences(dirfd, r);
	recover_state(dirfd, r);
	if (r->has_gap || faccessat(dirfd, BEHIND_FILE, F_OK, 0) < 0)
		return;
	r->has_gap = true;
	r->warning =
		"the last run could not write to the journal as it ended, so subscribers get a gap";
}

void recovery_free(struct recovery *r)
{
	inventory_free(r->told);
	buffer_free(&r->cursors);
	silences_free(&r->silences);
	*r = (struct recovery){ 0 };
}
