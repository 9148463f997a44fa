/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Hands new items to the streams that are up to date. A stream that names its
 * ports is found through an index, so it costs nothing while others fail. Each
 * stream gets one write for a whole batch of items.
 */
#include <stdlib.h>

#include "plugin/server/stream.h"

int dispatch_add(struct server *s, struct stream *st)
{
	const struct key_set *set = filter_index_keys(&st->filter);

	if (set) {
		st->keys = calloc(set->count, sizeof(*st->keys));
		if (!st->keys)
			return -1;
		st->key_count = set->count;
		for (size_t i = 0; i < set->count; i++)
			index_add(&s->streams_by_key, &st->keys[i], set->keys[i], st);
	} else {
		TAILQ_INSERT_TAIL(&s->wide_streams, st, wide_link);
	}
	TAILQ_INSERT_TAIL(&s->streams, st, link);
	s->stream_count++;
	s->live_streams += st->states == STATES_LIVE;
	return 0;
}

void dispatch_remove(struct server *s, struct stream *st)
{
	if (!st->link.tqe_prev)
		return;
	for (size_t i = 0; i < st->key_count; i++)
		index_remove(&s->streams_by_key, &st->keys[i]);
	if (!st->keys)
		TAILQ_REMOVE(&s->wide_streams, st, wide_link);
	free(st->keys);
	TAILQ_REMOVE(&s->streams, st, link);
	s->stream_count--;
	s->live_streams -= st->states == STATES_LIVE;
}

static void offer(struct server *s, struct stream *st, const struct item *item)
{
	if (st->phase != STREAM_IDLE || st->offered == s->history.end)
		return;
	st->offered = s->history.end;
	if (!stream_wants(st, item))
		return;
	if (!st->marks) {
		st->next_woken = NULL;
		*s->woken_end = st;
		s->woken_end = &st->next_woken;
	}
	st->marks |= UINT64_C(1) << s->batch_count;
}

/* @item is the history's newest. The batch is flushed before the loop goes on. */
void streams_offer(struct server *s, struct item *item)
{
	const struct event_keys *subject = item->subject;
	struct stream *st;

	if (!s->batch_count) {
		s->woken = NULL;
		s->woken_end = &s->woken;
	}
	if (event_types[subject->type].flags & EVENT_FOR_ALL) {
		TAILQ_FOREACH(st, &s->streams, link)
			offer(s, st, item);
	} else {
		for (size_t i = 0; i < subject->count; i++) {
			index_foreach(e, &s->streams_by_key, subject->keys[i])
				offer(s, e->item, item);
		}
		TAILQ_FOREACH(st, &s->wide_streams, wide_link)
			offer(s, st, item);
	}
	s->batch[s->batch_count++] = item;
	if (s->batch_count == BATCH_ITEMS)
		streams_flush(s);
}

void streams_flush(struct server *s)
{
	struct buffer lines = { 0 };
	uint64_t gathered = 0;

	for (struct stream *st = s->batch_count ? s->woken : NULL, *next; st; st = next) {
		next = st->next_woken;
		if (st->marks != gathered) {
			gathered = st->marks;
			buffer_consume(&lines, lines.len);
			for (size_t i = 0; i < s->batch_count; i++) {
				if (gathered >> i & 1)
					buffer_add(&lines, s->batch[i]->line, s->batch[i]->len);
			}
		}
		st->marks = 0;
		if (lines.failed) {
			conn_close(st->conn);
		} else if (stream_send(st, lines.data, lines.len) && st->conn->out.len) {
			st->phase = STREAM_BEHIND;
			feed_seek_end(&s->history, &st->feed);
		}
	}
	buffer_free(&lines);
	while (s->batch_count)
		item_put(s->batch[--s->batch_count]);
}
