/* SPDX-License-Identifier: BSD-2-Clause */
#include <stdlib.h>
#include <string.h>

#include "common/journal/decoder.h"
#include "common/model/event_json.h"

#define KINDS 1024
/* Any host can rename itself without end, so no more spellings than this are remembered. */
#define ENDS_MAX 32768
#define BEFORE_TEXT ",\"text\":\""
#define LINE_END "\"}\n"

/* An event but for its id, its time and its ends. */
struct known_kind {
	uint64_t spelling;
	struct event event;
};

struct known_ends {
	struct port port;
	struct peer peer;
};

struct spelling {
	uint64_t kind, ends;
};

static bool find_spelling(const char *line, size_t len, struct glance *g, struct spelling *s)
{
	const char *end = line + len, *head = g->time + GLANCE_TIME_LEN;

	if (memcmp(end - strlen(LINE_END), LINE_END, strlen(LINE_END)) != 0 ||
	    glance_is_of_engine(g) || glance_is_notice(g) ||
	    !glance_find_ends(line, len, *g->type == 's' ? SUBJECT_SWITCH : SUBJECT_PORT, g))
		return false;
	const char *tail = g->ends + g->ends_len, *text = tail;

	if ((size_t)(end - tail) < sizeof(BEFORE_TEXT))
		return false;
	if (memcmp(tail, BEFORE_TEXT, strlen(BEFORE_TEXT)) != 0)
		text = memmem(tail, (size_t)(end - tail), BEFORE_TEXT, strlen(BEFORE_TEXT));
	if (!text)
		return false;
	s->ends = glance_hash(g->ends, g->ends_len);
	s->kind = glance_hash(head, (size_t)(g->ends - head));
	if (text != tail)
		s->kind = hash_mix(s->kind) + glance_hash(tail, (size_t)(text - tail));
	return true;
}

/* The seconds and microseconds of a time, which follow its minute as ":18.123456". */
static int64_t time_past_minute(const char *time)
{
	int64_t sum = 0;

	for (const char *c = time + sizeof("2026-01-31T04:00"); c < time + GLANCE_TIME_LEN - 1;
	     c++) {
		if (*c != '.')
			sum = 10 * sum + (*c - '0');
	}
	return sum;
}

static void note_minute(struct decoder *d, const struct glance *g)
{
	int64_t time = 0;

	memcpy(d->minute, g->time, sizeof(d->minute) - 1);
	d->minute_began = glance_time(g, &time) ? time - time_past_minute(g->time) : 0;
}

static bool recall(struct decoder *d, const struct glance *g, struct spelling s, struct event *e)
{
	const struct known_kind *kind = d->kinds ? &d->kinds[s.kind % KINDS] : NULL;
	const struct known_ends *ends = map_get(&d->ends, s.ends);

	if (!kind || kind->spelling != s.kind || !ends)
		return false;
	if (memcmp(d->minute, g->time, sizeof(d->minute) - 1) != 0)
		note_minute(d, g);
	*e = kind->event;
	e->port = ends->port;
	e->peer = ends->peer;
	e->id.seq = g->seq;
	e->time = d->minute_began + time_past_minute(g->time);
	return d->minute_began;
}

static void free_ends(void *ends)
{
	port_free_aliases(&((struct known_ends *)ends)->port);
	free(ends);
}

/* Without memory it only stays slow. */
static void remember(struct decoder *d, struct spelling s, const struct event *e)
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

bool decoder_read(struct decoder *d, const char *line, size_t len, struct glance *g,
		  struct event *e)
{
	struct spelling s = { 0 };
	bool is_plain = g && find_spelling(line, len, g, &s);

	s.kind += is_plain ? g->run : 0;
	if (is_plain && recall(d, g, s, e))
		return true;
	if (len > EVENT_LINE_MAX || !event_parse(line, len, e, &d->room))
		return false;
	if (is_plain && !e->notices_dropped && event_subject(e) != SUBJECT_REMINDER)
		remember(d, s, e);
	return true;
}

void decoder_free(struct decoder *d)
{
	free(d->kinds);
	map_free(&d->ends, free_ends);
}
