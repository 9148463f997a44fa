/* SPDX-License-Identifier: BSD-2-Clause */
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>

#include "common/journal/excerpt.h"
#include "common/journal/line_layout.h"
#include "common/journal/segments.h"
#include "common/model/event/event_json.h"
#include "common/util/array.h"
#include "common/util/base.h"
#include "common/util/map.h"
#include "common/util/timestamp.h"

/* How many events a track keeps from before the span, from within it and from after it. */
#define BEFORE 10
#define WITHIN 16
#define AFTER 5
/* This is divided among the targets, so that with many of them each has a shorter history. */
#define HISTORY_EVENTS 2000
/* A fault that ended this long before the span is still worth a mention. */
#define RECENT_TIME HOUR
/* A host can rename itself without end, so the cache of subjects by their text has this limit. */
#define TEXTS_MAX 200000
#define OFFSET_BITS 44
#define NOWHERE UINT64_MAX

/*
 * A subject has one track for each series of events that alternate, such as down and up, or the
 * beginning and end of a defect.
 */
enum { TRACK_STATE, TRACK_HOST, TRACK_OTHER, TRACK_DEFECTS, TRACKS = TRACK_DEFECTS + DEFECTS };

/*
 * The places of a track's events. A place has the index of a file in its high bits, and the offset
 * of a line in its low OFFSET_BITS.
 */
struct track {
	uint64_t before[BEFORE], within[WITHIN], after[AFTER];
	size_t before_count, within_count, after_count;
	uint8_t last_before, first_after, last; /* the types of those events */
	bool is_recent; /* the last event before the span is within RECENT_TIME of it */
	/* The first event after the span tells of a fault that began before its end. */
	bool is_told_late;
};

/* A port, a cable between switches or a switch; or the subnet manager, its view and the master. */
struct excerpt_subject {
	bool is_target, is_around;
	struct track *tracks[TRACKS];
};

struct excerpt {
	const struct excerpt_query *query;
	int dirfd;
	struct segments files;
	struct buffer later; /* the lines from excerpt_add(), treated as one more file */
	char recent[TIME_TEXT_LEN], from[TIME_TEXT_LEN], until[TIME_TEXT_LEN];

	struct index types; /* by the hash of their names */
	struct index_entry type_entries[EVENT_TYPES];
	struct map subjects, by_text;
	struct excerpt_subject own;

	size_t file;
	int64_t block_offset;
	const char *expected; /* where the next line of the block begins */
	uint64_t place, last_seq;
	/* The places of the "bounds", which show when the engine ran. */
	uint64_t first, last_before, first_after;
	bool has_gap, has_failed;
	size_t omitted;
	uint64_t *chosen;
	size_t chosen_count;
};

static size_t track_number(enum event_type type)
{
	const struct event_type_info *info = &event_types[type];

	if (info->flags & (EVENT_BEGINS_DEFECT | EVENT_ENDS_DEFECT))
		return TRACK_DEFECTS + info->defect;
	if (info->subject == SUBJECT_HOST || info->subject == SUBJECT_VIEW)
		return TRACK_HOST;
	return info->state || info->flags & EVENT_FORGETS || info->subject == SUBJECT_SM ?
		       TRACK_STATE :
		       TRACK_OTHER;
}

static void classify(struct excerpt *x, struct excerpt_subject *subject, const struct event *e)
{
	struct event_keys *keys = event_keys_new(e);
	bool is_switch = event_subject(e) == SUBJECT_SWITCH;

	if (!keys) {
		x->has_failed = true;
		return;
	}
	bool is_near = x->query->near->items && filter_match_keys(x->query->near, keys);

	if (filter_match_keys(x->query->targets, keys) || (is_switch && is_near))
		subject->is_target = true;
	/*
	 * A link whose port has no host name counts as a cable between switches, as its events look
	 * the same.
	 */
	if (is_near || is_switch || event_is_finding(e) ||
	    (event_subject(e) == SUBJECT_LINK && !*e->port.host))
		subject->is_around = true;
	free(keys);
}

static struct excerpt_subject *subject_under(struct excerpt *x, uint64_t key, const struct event *e)
{
	struct excerpt_subject *subject = map_get(&x->subjects, key);

	if (!subject) {
		subject = calloc(1, sizeof(*subject));
		if (!subject || map_put(&x->subjects, key, subject) < 0) {
			free(subject);
			x->has_failed = true;
			return NULL;
		}
	}
	classify(x, subject, e);
	return subject;
}

static struct excerpt_subject *parse_subject(struct excerpt *x, const struct line_layout *layout,
					     enum event_type type)
{
	struct event e = { .type = type == EVENT_ADDRESS_CHANGED ? EVENT_PORT_UP : type };

	if (!line_layout_read_ends(layout, event_subject(&e), &e))
		return NULL;
	return subject_under(
		x, hash_numbers((uint64_t[]){ e.port.guid, e.port.node_guid, e.port.num }, 3), &e);
}

/* A host or a cable may have several findings at once, so each has a subject of its own. */
static struct excerpt_subject *subject_of_finding(struct excerpt *x, const char *line, size_t len)
{
	struct event e;

	return event_parse(line, len, &e, NULL) ? subject_under(x, finding_key(&e), &e) : NULL;
}

/* Most lines have the same text for their ends as an earlier line, and need no parsing. */
static struct excerpt_subject *subject_of_line(struct excerpt *x, const char *line, size_t len,
					       struct line_layout *layout, enum event_type type)
{
	enum subject kind = event_types[type].subject;
	struct event event;

	if (event_types[type].flags & EVENT_FOR_ALL)
		return &x->own;
	if (kind == SUBJECT_FINDING)
		return subject_of_finding(x, line, len);
	if (kind == SUBJECT_NOTICE || kind == SUBJECT_REMINDER || kind == SUBJECT_UNKNOWN ||
	    !line_layout_find_ends(line, len, kind, layout))
		return NULL;
	uint64_t text_key =
		line_layout_hash(layout->ends, layout->ends_len) + (kind == SUBJECT_LINK);
	struct excerpt_subject *subject = map_get(&x->by_text, text_key);

	if (!subject) {
		subject = parse_subject(x, layout, type);
		if (subject && x->by_text.index.count < TEXTS_MAX)
			map_put(&x->by_text, text_key, subject);
	}
	/* A target may be the port's old address, which only the fully parsed event has. */
	if (subject && !subject->is_target && type == EVENT_ADDRESS_CHANGED &&
	    event_parse(line, len, &event, NULL))
		classify(x, subject, &event);
	return subject;
}

static void add_to_track(struct excerpt *x, struct track *t, const struct line_layout *layout,
			 enum event_type type, int when)
{
	t->last = type;
	if (when < 0) {
		t->before[t->before_count++ % BEFORE] = x->place;
		t->last_before = type;
		t->is_recent = memcmp(layout->time, x->recent, LINE_LAYOUT_TIME_LEN) >= 0;
	} else if (when == 0) {
		/*
		 * The first half of the array keeps the oldest events, and the second the newest.
		 */
		t->within[t->within_count < WITHIN ? t->within_count :
						     WITHIN / 2 + t->within_count % (WITHIN / 2)] =
			x->place;
		t->within_count++;
	} else if (t->after_count < AFTER) {
		if (!t->after_count)
			t->first_after = type;
		t->after[t->after_count++] = x->place;
	}
}

/* Returns -1, 0 or 1 as the event is before the span, within it or after it. */
static int note_time(struct excerpt *x, const char *line, size_t len,
		     const struct line_layout *layout)
{
	bool is_before = memcmp(layout->time, x->from, LINE_LAYOUT_TIME_LEN) < 0;
	struct event event;

	if (x->first == NOWHERE)
		x->first = x->place;
	if (is_before) {
		x->last_before = x->place;
		return -1;
	}
	/*
	 * A skipped sequence number is a gap, even at the start of a run: there it marks what was
	 * lost with a damaged saved state.
	 */
	if (x->last_seq && layout->seq != x->last_seq + 1 && x->first_after == NOWHERE)
		x->has_gap |= !event_parse(line, len, &event, NULL) ||
			      !event_follows(&event, x->last_seq);
	if (memcmp(layout->time, x->until, LINE_LAYOUT_TIME_LEN) <= 0)
		return 0;
	if (x->first_after == NOWHERE)
		x->first_after = x->place;
	return 1;
}

static bool is_told_late(const struct excerpt *x, const char *line, size_t len)
{
	static const char key[] = "\"silent_ms\"";
	struct event e;

	return memmem(line, len, key, strlen(key)) && event_parse(line, len, &e, NULL) &&
	       event_began_at(&e) <= x->query->until;
}

static void take_event(struct excerpt *x, const char *line, size_t len, struct line_layout *layout)
{
	const struct event_type_info *info =
		index_get(&x->types, line_layout_hash(layout->type, layout->type_len));
	enum event_type type = info ? (enum event_type)(info - event_types) : EVENT_UNKNOWN;
	int when = note_time(x, line, len, layout);
	struct excerpt_subject *subject = subject_of_line(x, line, len, layout, type);

	x->last_seq = layout->seq;
	if (!subject)
		return;
	struct track **track = &subject->tracks[track_number(type)];

	if (!*track)
		*track = calloc(1, sizeof(**track));
	if (!*track) {
		x->has_failed = true;
		return;
	}
	if (when > 0 && !(*track)->after_count)
		(*track)->is_told_late = is_told_late(x, line, len);
	add_to_track(x, *track, layout, type, when);
}

/* A line that something else has written is brought into our own layout. */
static void take_foreign_line(struct excerpt *x, const char *line, size_t len)
{
	struct buffer own = { 0 };
	struct event event;
	struct line_layout layout;

	if (event_parse(line, len, &event, NULL) && event.type != EVENT_UNKNOWN &&
	    !event_encode(&own, &event, "") && line_layout_find(own.data, own.len, &layout))
		take_event(x, own.data, own.len, &layout);
	buffer_free(&own);
}

static bool take_line(void *excerpt, const char *line, size_t len)
{
	struct excerpt *x = excerpt;
	struct line_layout layout;

	if (line != x->expected)
		x->place = (uint64_t)x->file << OFFSET_BITS | (uint64_t)x->block_offset;
	if (line_layout_find(line, len, &layout))
		take_event(x, line, len, &layout);
	else
		take_foreign_line(x, line, len);
	x->place += len;
	x->expected = line + len;
	return true;
}

struct excerpt *excerpt_read(const struct excerpt_query *query, int dirfd)
{
	struct excerpt *x = calloc(1, sizeof(*x));

	if (!x)
		return NULL;
	x->query = query;
	x->dirfd = dirfd;
	x->first = x->last_before = x->first_after = NOWHERE;
	time_format(x->recent, MAX(query->from - RECENT_TIME, 0));
	time_format(x->from, MAX(query->from, 0));
	time_format(x->until, MAX(query->until, 0));
	for (int type = 0; type < EVENT_TYPES; type++) {
		const char *name = event_types[type].name;

		if (name)
			index_add(&x->types, &x->type_entries[type],
				  line_layout_hash(name, strlen(name)), (void *)&event_types[type]);
	}
	if (dirfd >= 0 && segments_list(dirfd, &x->files) < 0)
		x->has_gap = true;
	for (; x->file < x->files.count; x->file++) {
		x->block_offset = 0;
		x->expected = NULL;
		if (segment_read_lines(dirfd, x->files.all[x->file].name, &x->block_offset,
				       take_line, x) < 0)
			x->has_gap = true;
	}
	return x;
}

uint64_t excerpt_last_seq(const struct excerpt *x)
{
	return x->last_seq;
}

void excerpt_add(struct excerpt *x, struct buffer *lines)
{
	buffer_move(&x->later, lines);
	x->has_failed |= x->later.failed;
	x->block_offset = 0;
	x->expected = NULL;
	for (size_t at = 0, len; at < x->later.len; at += len) {
		len = strcspn(x->later.data + at, "\n") + 1;
		take_line(x, x->later.data + at, len);
	}
}

static void choose(struct excerpt *x, uint64_t place)
{
	uint64_t *added = ARRAY_APPEND(x->chosen, x->chosen_count);

	if (added)
		*added = place;
	x->has_failed |= !added;
}

static bool begins_fault(enum event_type type)
{
	const struct event_type_info *info = &event_types[type];

	return info->state == STATE_DOWN || info->flags & EVENT_BEGINS_DEFECT ||
	       (info->subject == SUBJECT_FINDING && type != EVENT_CHECK_ENDED);
}

/*
 * Chooses up to @before events from before the span and @after from after it, and the first and the
 * last @depth from within it.
 */
static void choose_from(struct excerpt *x, const struct track *t, size_t depth, size_t before,
			size_t after)
{
	size_t half = MIN(depth, WITHIN / 2);

	for (size_t i = t->before_count - MIN(before, t->before_count); i < t->before_count; i++)
		choose(x, t->before[i % BEFORE]);
	for (size_t i = 0; i < MIN(half, t->within_count); i++)
		choose(x, t->within[i]);
	for (size_t i = MAX(half, t->within_count - MIN(half, t->within_count));
	     i < t->within_count; i++)
		choose(x, t->within[i < WITHIN / 2 ? i : WITHIN / 2 + i % (WITHIN / 2)]);
	x->omitted += t->within_count - MIN(2 * half, t->within_count);
	/* A fault that is told late needs its end too. */
	after = t->is_told_late ? MAX(after, 2) : after;
	for (size_t i = 0; i < MIN(after, t->after_count); i++)
		choose(x, t->after[i]);
}

static void choose_around(struct excerpt *x, const struct track *t)
{
	bool was_faulty = t->before_count ? begins_fault(t->last_before) :
					    t->after_count && !begins_fault(t->first_after);

	/*
	 * A fault that is open now needs its first event too, to show that it began after the span.
	 */
	if (was_faulty || t->within_count || t->is_recent || t->is_told_late ||
	    begins_fault(t->last))
		choose_from(x, t, 2, t->is_recent && !was_faulty ? 2 : 1, 1);
}

static void choose_events(struct excerpt *x)
{
	size_t targets = 1;

	map_foreach(struct excerpt_subject, subject, &x->subjects)
		targets += subject->is_target;
	size_t depth = MIN(MAX(HISTORY_EVENTS / targets, 1), BEFORE);

	for (size_t i = 0; i < TRACKS; i++) {
		if (x->own.tracks[i])
			choose_from(x, x->own.tracks[i], BEFORE, 2, 1);
		map_foreach(struct excerpt_subject, subject, &x->subjects) {
			if (subject->tracks[i] && subject->is_target)
				choose_from(x, subject->tracks[i], depth, depth, (depth + 1) / 2);
			else if (subject->tracks[i] && subject->is_around)
				choose_around(x, subject->tracks[i]);
		}
	}
}

static int compare_places(const void *a, const void *b)
{
	return compare_numbers(*(const uint64_t *)a, *(const uint64_t *)b);
}

/* Gives the text from @offset of a file on, of which the first line is wanted. */
static size_t read_at(struct excerpt *x, size_t file, int fd, size_t offset,
		      char text[EVENT_LINE_MAX])
{
	if (file == x->files.count) {
		size_t len = MIN(x->later.len - offset, EVENT_LINE_MAX);

		memcpy(text, x->later.data + offset, len);
		return len;
	}
	ssize_t len = pread(fd, text, KIB, (off_t)offset);

	if (len > 0 && !memchr(text, '\n', (size_t)len))
		len = pread(fd, text, EVENT_LINE_MAX, (off_t)offset);
	return (size_t)MAX(len, 0);
}

/* Writes the chosen lines as a list, in order, and leaves none chosen. */
static void write_chosen(struct excerpt *x, const char *name, struct buffer *out)
{
	size_t open_file = SIZE_MAX, written = 0;
	char text[EVENT_LINE_MAX];
	struct event_head head;
	int fd = -1;

	if (x->chosen_count)
		qsort(x->chosen, x->chosen_count, sizeof(*x->chosen), compare_places);
	buffer_printf(out, "\"%s\":[", name);
	for (size_t i = 0; i < x->chosen_count && x->chosen[i] != NOWHERE; i++) {
		size_t file = x->chosen[i] >> OFFSET_BITS;

		if (file != open_file && file < x->files.count) {
			close_fd(&fd);
			fd = openat(x->dirfd, x->files.all[open_file = file].name,
				    O_RDONLY | O_CLOEXEC);
		}
		size_t len = read_at(x, file, fd, x->chosen[i] & ((UINT64_C(1) << OFFSET_BITS) - 1),
				     text);
		const char *end = memchr(text, '\n', len);

		/* The file may have had its notices dropped, or been removed, since it was read. */
		if (!end || *text != '{' || !event_peek(text, (size_t)(end - text), &head))
			x->has_gap = true;
		else
			buffer_printf(out, "%s\n%.*s", written++ ? "," : "", (int)(end - text),
				      text);
	}
	buffer_printf(out, "\n],");
	close_fd(&fd);
	x->chosen_count = 0;
}

static void free_tracks(struct excerpt_subject *subject)
{
	for (size_t i = 0; i < TRACKS; i++)
		free(subject->tracks[i]);
}

static void subject_free(void *subject)
{
	free_tracks(subject);
	free(subject);
}

void excerpt_finish(struct excerpt *x, struct buffer *out)
{
	buffer_printf(out, "{");
	choose(x, x->first);
	choose(x, x->last_before);
	choose(x, x->first_after);
	write_chosen(x, "bounds", out);
	choose_events(x);
	write_chosen(x, "events", out);
	buffer_printf(out, "\"omitted\":%zu,\"has_gap\":%s}\n", x->omitted,
		      x->has_gap ? "true" : "false");
	out->failed |= x->has_failed;
	free_tracks(&x->own);
	map_free(&x->subjects, subject_free);
	map_free(&x->by_text, NULL);
	index_free(&x->types);
	buffer_free(&x->later);
	free(x->files.all);
	free(x->chosen);
	free(x);
}
