/* SPDX-License-Identifier: BSD-2-Clause */
#include <inttypes.h>
#include <string.h>
#include <sys/random.h>

#include "common/journal/watched.h"
#include "common/model/event/event_json.h"
#include "common/routes/route_files.h"
#include "common/util/text.h"
#include "plugin/engine/recorder.h"

#define RECOVERY_TIME (2 * SEC)
/* The journal holds the events in between, so the state need not be newer. */
#define SAVE_INTERVAL (10 * SEC)
/*
 * Notices change no state, but recovery must read every event since the last save. So the state is
 * saved after this many events even if it has not changed.
 */
#define UNSAVED_EVENTS_MAX 1000

/* A file of routes is full at this part of the journal's size, and at twice what it began with. */
#define ROUTE_FILES_PER_CAP 8
#define ROUTE_FILE_TIME_MIN (10 * SEC)

static uint32_t random_run(void)
{
	uint32_t run;

	/* Early in a boot the kernel may have no random numbers yet. */
	if (getrandom(&run, sizeof(run), GRND_NONBLOCK) < 0)
		run = (uint32_t)hash_mix((uint64_t)clock_wall() ^ (uint64_t)getpid() << 48);
	return MAX(run, 1);
}

void recorder_init(struct recorder *r, uint64_t sm, struct logger *logger)
{
	*r = (struct recorder){ .logger = logger, .sm = sm, .run = random_run() };
	r->latest.run = r->run;
	r->origin = r->latest;
}

/*
 * Restores the saved silences. Any that were added before the disk could be read are kept, and get
 * a new id if theirs may clash with a saved one.
 */
static void restore_silences(struct recorder *r, struct recovery *found)
{
	struct silences recent = r->silences;
	uint32_t saved_serial = found->silences.serial;
	char error[256];

	r->silences = found->silences;
	found->silences = (struct silences){ 0 };
	r->silences.serial = MAX(saved_serial, recent.serial);
	for (size_t i = 0; i < recent.count; i++) {
		json_t *entry = json_silence(&recent.all[i]);
		struct silence *added = silences_add(&r->silences, entry, error, sizeof(error));

		if (added && recent.all[i].id <= saved_serial)
			added->id = ++r->silences.serial;
		if (!added)
			logger_add(r->logger, "silence %" PRIu32 " has ended: %s", recent.all[i].id,
				   error);
		json_decref(entry);
	}
	if (found->silences_are_damaged)
		logger_add(r->logger,
			   "the saved silences are damaged; those that cannot be read have ended");
	if (found->silences_are_damaged || recent.serial)
		recorder_save_silences(r);
	silences_free(&recent);
}

static void restore_files(struct recorder *r, struct recovery *found)
{
	r->has_read = true;
	restore_silences(r, found);
	if (found->warning)
		logger_add(r->logger, "%s", found->warning);
	r->warning = found->warning;
	r->recovered_at = clock_mono();
}

/* This run has numbered its events without the journal, so the numbers leave a gap. */
static void restore_late(struct recorder *r, struct recovery *found)
{
	restore_files(r, found);
	if (!found->latest.seq)
		return;
	r->latest.seq += found->latest.seq + 1;
	r->late_state = found->told;
	found->told = NULL;
}

static void restore_at_start(struct recorder *r, struct recovery *found, struct tracker *tracker)
{
	restore_files(r, found);
	r->unwatched_since = found->watched_until;
	if (found->told)
		tracker_restore(tracker, found->told);
	if (found->latest.seq)
		r->latest = found->latest;
	/* A skipped number shows as a gap to a subscriber that resumes from before it. */
	if (found->has_gap)
		r->latest = (struct event_id){ r->run, found->latest.seq + 1 };
}

static void recover(struct recorder *r, struct tracker *tracker)
{
	struct recovery found;
	bool was_read = journal_recover(r->journal, clock_mono() + RECOVERY_TIME, &found);

	buffer_move(&r->cursors, &found.cursors);
	if (!was_read)
		logger_add(r->logger, "the saved state cannot be read now; starting without it");
	else if (tracker)
		restore_at_start(r, &found, tracker);
	else
		restore_late(r, &found);
	/* Events from before the first good settings are in no journal, so skip a number. */
	if (was_read && !tracker && !found.latest.seq)
		r->latest.seq++;
	recovery_free(&found);
}

bool recorder_catch_up(struct recorder *r, struct tracker *tracker)
{
	struct recovery found = { 0 };

	if (r->journal && !r->has_read && journal_recover(r->journal, 0, &found))
		restore_late(r, &found);
	recovery_free(&found);
	if (!r->late_state || !tracker_is_settled(tracker))
		return false;
	tracker_restore(tracker, r->late_state);
	inventory_free(r->late_state);
	r->late_state = NULL;
	logger_add(r->logger, "the saved state has been read, and what was open is taken up");
	/* Subscribers have not been told the restored state. Invalid cursors give each a gap. */
	if (r->cursors.len)
		recorder_save_cursors(r, CURSORS_UNREADABLE, strlen(CURSORS_UNREADABLE));
	return true;
}

static void open_journal(struct recorder *r, const struct engine_settings *settings,
			 struct tracker *tracker)
{
	text_copy(r->state_dir, sizeof(r->state_dir), settings->state_dir);
	r->journal = journal_start(r->state_dir, r->sm, settings->journal_size);
	if (r->journal)
		recover(r, tracker);
	else
		logger_add(r->logger, "cannot start the journal: out of memory or threads");
	r->origin = r->latest;
}

void recorder_configure(struct recorder *r, const struct engine_settings *settings,
			struct tracker *tracker)
{
	if (!*r->state_dir)
		open_journal(r, settings, tracker);
	else if (strcmp(r->state_dir, settings->state_dir) != 0)
		logger_add(r->logger, "the new state_dir takes effect when OpenSM is restarted");
	r->journal_size = settings->journal_size;
	if (r->journal)
		journal_set_size(r->journal, settings->journal_size);
}

void recorder_stamp(struct recorder *r, struct event *event)
{
	const struct silence *silence = silences_find(&r->silences, event, event->time);

	r->latest = (struct event_id){ r->run, r->latest.seq + 1 };
	event->id = r->latest;
	if (silence)
		memcpy(event->silenced, silence->reason, sizeof(event->silenced));
	if (!(event_types[event->type].flags & EVENT_FOR_ALL))
		return;
	if (event_subject(event) == SUBJECT_SM || event->reason == REASON_STALLED)
		event->unwatched_since = r->unwatched_since;
	r->unwatched_since = 0;
	r->has_role = true;
}

void recorder_note_watched(struct recorder *r, struct moment now)
{
	/* Keep the earlier run's time on disk until an event has reported it as unwatched_since. */
	if (!r->journal || !r->has_role || now.mono < r->watched_due_at)
		return;
	r->watched_due_at = now.mono + WATCHED_INTERVAL;
	journal_note_watched(r->journal, now.wall);
}

void recorder_add(struct recorder *r, const char *line, size_t len)
{
	buffer_add(&r->lines, line, len);
}

void recorder_add_route(struct recorder *r, struct route_record record)
{
	if (record.kind == RECORD_READ)
		return;
	if (record_begins_file(&record)) {
		r->route_bytes = 0;
		r->routes_begun_at = clock_mono();
	}
	/* What the older files say does not hold from the first record that was lost. */
	if (record_begins_file(&record) && r->routes_lost_at) {
		record = (struct route_record){ r->routes_lost_at, .kind = RECORD_RESET };
		r->routes_lost_at = 0;
	}
	r->route_bytes += sizeof(record);
	if (!r->routes_lost_at &&
	    (!r->journal || buffer_add(&r->routes, &record, sizeof(record)) < 0))
		r->routes_lost_at = record.time;
}

bool recorder_wants_routes_again(struct recorder *r, struct moment now, uint64_t whole_bytes)
{
	if (!r->journal || !r->routes_begun_at)
		return false;
	r->routes_lost_at = r->routes_lost_at ?: journal_take_route_loss(r->journal);
	if (now.mono - r->routes_begun_at < ROUTE_FILE_TIME_MIN)
		return false;
	return r->routes_lost_at ||
	       r->route_bytes > MAX(r->journal_size / ROUTE_FILES_PER_CAP, 2 * whole_bytes);
}

void recorder_flush(struct recorder *r)
{
	if (r->journal && r->routes.len)
		journal_append_routes(r->journal, &r->routes);
	buffer_free(&r->routes);
	if (r->journal && r->lines.len)
		journal_append(r->journal, r->lines.data, r->lines.len);
	buffer_free(&r->lines);
}

void recorder_save_state(struct recorder *r, struct tracker *tracker, bool at_once)
{
	int64_t now = clock_mono();

	bool is_far_behind = r->latest.seq - r->saved_seq >= UNSAVED_EVENTS_MAX;

	/* The saved state is not replaced before the tracker has all that is in it. */
	if (!r->has_read || r->late_state)
		return;
	if (!r->journal || (!at_once && now < r->save_at) || !tracker_has_baseline(tracker))
		return;
	if (!tracker_unsaved(tracker) && !is_far_behind)
		return;
	struct inventory *told = tracker_save(tracker);

	if (!told)
		return;
	told->id = r->latest;
	r->saved_seq = r->latest.seq;
	journal_save_state(r->journal, told);
	r->save_at = now + SAVE_INTERVAL;
}

void recorder_save_silences(struct recorder *r)
{
	struct buffer text = { 0 };

	if (r->journal && silences_encode(&text, &r->silences) == 0)
		journal_save_file(r->journal, FILE_SILENCES, text.data, text.len);
	buffer_free(&text);
}

void recorder_save_cursors(struct recorder *r, const char *text, size_t len)
{
	buffer_free(&r->cursors);
	buffer_add(&r->cursors, text, len);
	if (r->journal)
		journal_save_file(r->journal, FILE_CURSORS, text, len);
}

struct history_start recorder_history(struct recorder *r, struct buffer *lines)
{
	struct history_start start = { .run = r->run, .origin = r->origin, .latest = r->latest };
	struct event first;

	recorder_flush(r);
	if (r->journal)
		journal_unwritten(r->journal, lines);
	if (!lines->len || !event_parse(lines->data, strcspn(lines->data, "\n"), &first, NULL)) {
		buffer_free(lines);
		return start;
	}
	/* The server's history begins just before the first of those lines. */
	start.latest = (struct event_id){ first.id.run, first.id.seq - 1 };
	if (start.latest.seq == r->origin.seq)
		start.latest = r->origin;
	return start;
}

int recorder_folder(const struct recorder *r)
{
	return r->journal ? journal_folder(r->journal) : -1;
}

void recorder_check(struct recorder *r, struct health *health)
{
	char problem[PROBLEM_LEN] = "it could not be started";

	if (!*r->state_dir)
		return;
	if (r->journal)
		health->journal_lost = journal_health(r->journal, problem, sizeof(problem));
	if (r->warning && clock_mono() - r->recovered_at < DAMAGE_WARNING_TIME)
		text_copy(health->state_problem, PROBLEM_LEN, r->warning);
	memcpy(health->journal_problem, problem, PROBLEM_LEN);
	if (!strcmp(problem, r->problem))
		return;
	memcpy(r->problem, problem, PROBLEM_LEN);
	if (*problem)
		logger_add(r->logger,
			   "the journal is not being written: %s; events are still delivered",
			   problem);
	else
		logger_add(r->logger, "the journal is being written again");
}

void recorder_stop(struct recorder *r, int64_t deadline)
{
	if (r->journal && !journal_stop(r->journal, deadline))
		logger_add(
			r->logger,
			"the journal's disk is too slow to wait for; the last events may be missing from it");
	r->journal = NULL;
	inventory_free(r->late_state);
	r->late_state = NULL;
}
