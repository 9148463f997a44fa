/* SPDX-License-Identifier: BSD-2-Clause */
#include <stdlib.h>
#include <string.h>

#include "common/journal/decoder.h"
#include "common/model/event/event_json.h"

#define KINDS 1024
/* A host can rename itself without end, so the cache of parsed ends has this limit. */
#define ENDS_MAX 32768
#define BEFORE_TEXT ",\"text\":\""
#define LINE_END "\"}\n"

/* A parsed event, to be reused for lines that differ only in their id, time and ends. */
struct known_kind {
	uint64_t hash;
	struct event event;
};

struct known_ends {
	struct port port;
	struct peer peer;
};

struct hashes {
	uint64_t kind, ends;
};

static bool hash_parts(const char *line, size_t len, struct line_layout *layout, struct hashes *s)
{
	const char *end = line + len, *head = layout->time + LINE_LAYOUT_TIME_LEN;

	if (memcmp(end - strlen(LINE_END), LINE_END, strlen(LINE_END)) != 0 ||
	    line_layout_is_of_engine(layout) || line_layout_is_notice(layout) ||
	    !line_layout_find_ends(line, len, *layout->type == 's' ? SUBJECT_SWITCH : SUBJECT_PORT,
				   layout))
		return false;
	const char *tail = layout->ends + layout->ends_len, *text = tail;

	if ((size_t)(end - tail) < sizeof(BEFORE_TEXT))
		return false;
	if (memcmp(tail, BEFORE_TEXT, strlen(BEFORE_TEXT)) != 0)
		text = memmem(tail, (size_t)(end - tail), BEFORE_TEXT, strlen(BEFORE_TEXT));
	if (!text)
		return false;
	s->ends = line_layout_hash(layout->ends, layout->ends_len);
	s->kind = line_layout_hash(head, (size_t)(layout->ends - head));
	if (text != tail)
		s->kind = hash_mix(s->kind) + line_layout_hash(tail, (size_t)(text - tail));
	return true;
}

/* The seconds and microseconds of a time, which follow its minute as ":18.123456". */
static int64_t time_past_minute(const char *time)
{
	int64_t sum = 0;

	for (const char *c = time + sizeof("2026-01-31T04:00"); c < time + LINE_LAYOUT_TIME_LEN - 1;
	     c++) {
		if (*c != '.')
			sum = 10 * sum + (*c - '0');
	}
	return sum;
}

static void note_minute(struct decoder *d, const struct line_layout *layout)
{
	int64_t time = 0;

	memcpy(d->minute, layout->time, sizeof(d->minute) - 1);
	d->minute_began =
		line_layout_time(layout, &time) ? time - time_past_minute(layout->time) : 0;
}

static bool cache_get(struct decoder *d, const struct line_layout *layout, struct hashes s,
		      struct event *e)
{
	const struct known_kind *kind = d->kinds ? &d->kinds[s.kind % KINDS] : NULL;
	const struct known_ends *ends = map_get(&d->ends, s.ends);

	if (!kind || kind->hash != s.kind || !ends)
		return false;
	if (memcmp(d->minute, layout->time, sizeof(d->minute) - 1) != 0)
		note_minute(d, layout);
	*e = kind->event;
	e->port = ends->port;
	e->peer = ends->peer;
	e->id.seq = layout->seq;
	e->time = d->minute_began + time_past_minute(layout->time);
	return d->minute_began;
}

static void free_ends(void *ends)
{
	port_free_aliases(&((struct known_ends *)ends)->port);
	free(ends);
}

/* Caches the parts of @e. Without memory nothing is cached, which only costs time. */
static void cache_put(struct decoder *d, struct hashes s, const struct event *e)
{
	if (!d->kinds)
		d->kinds = calloc(KINDS, sizeof(*d->kinds));
	if (d->kinds)
		d->kinds[s.kind % KINDS] = (struct known_kind){ s.kind, *e };
	if (d->ends.index.count == ENDS_MAX || map_get(&d->ends, s.ends))
		return;
	struct known_ends *ends = malloc(sizeof(*ends));

	if (!ends)
		return;
	*ends = (struct known_ends){ e->port, e->peer };
	if (!port_keep_aliases(&ends->port) || map_put(&d->ends, s.ends, ends) < 0)
		free_ends(ends);
}

bool decoder_read(struct decoder *d, const char *line, size_t len, struct line_layout *layout,
		  struct event *e)
{
	struct hashes s = { 0 };
	bool is_cacheable = layout && hash_parts(line, len, layout, &s);

	s.kind += is_cacheable ? layout->run : 0;
	if (is_cacheable && cache_get(d, layout, s, e))
		return true;
	if (len > EVENT_LINE_MAX || !event_parse(line, len, e, &d->room))
		return false;
	if (is_cacheable && !e->notices_dropped && event_subject(e) != SUBJECT_REMINDER)
		cache_put(d, s, e);
	return true;
}

void decoder_free(struct decoder *d)
{
	free(d->kinds);
	map_free(&d->ends, free_ends);
}
