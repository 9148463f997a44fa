/* SPDX-License-Identifier: BSD-2-Clause */
#include <stdlib.h>

#include "plugin/server/feed/feed.h"

#define BATCH_MAX 256

void feed_free(struct feed *f)
{
	while (f->next < f->count)
		item_release(f->batch[f->next++]);
	free(f->batch);
	f->batch = NULL;
	f->count = f->next = 0;
}

void feed_seek(struct feed *f, struct event_id cursor)
{
	feed_free(f);
	*f = (struct feed){ .cursor = cursor, .takes_notices = f->takes_notices };
}

void feed_seek_end(struct history *h, struct feed *f)
{
	feed_seek(f, h->latest);
	f->place = h->end;
	f->in_ring = true;
}

int feed_snapshot(struct history *h, struct feed *f, const struct filter *filter,
		  enum port_choice choice, struct port_list *snapshot)
{
	monitor_lock(&h->monitor);
	int rc = ports_select(&h->store.ports, filter, choice, snapshot);

	if (rc == 0)
		feed_seek_end(h, f);
	monitor_unlock(&h->monitor);
	return rc;
}

/* A replay by time has no cursor until it has read its first event, nor just after a gap. */
static bool lacks_cursor(const struct feed *f)
{
	return f->by_time && !f->cursor.run && !f->cursor.seq;
}

/* The first place in the ring whose item comes after the number @seq. */
static uint64_t place_after(const struct history *h, uint64_t seq)
{
	uint64_t low = h->first, high = h->end;

	while (low < high) {
		uint64_t middle = low + (high - low) / 2;

		if (history_at(h, middle)->id.seq <= seq)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

/* Moves the feed into the ring if its cursor is there, and out of it if the ring has moved on. */
static void find_place(const struct history *h, struct feed *f)
{
	if (f->in_ring && f->place < h->first)
		f->in_ring = f->in_journal = false;
	if (f->in_ring || lacks_cursor(f))
		return;
	f->place = place_after(h, f->cursor.seq);
	struct event_id before = f->place == h->first ? h->floor : history_at(h, f->place - 1)->id;

	f->in_ring = id_equal(f->cursor, before);
}

static bool needs_journal(const struct history *h, struct feed *f)
{
	find_place(h, f);
	return !f->in_ring && (f->by_time || f->cursor.seq < h->floor.seq);
}

bool feed_is_behind(struct history *h, struct feed *f)
{
	monitor_lock(&h->monitor);
	bool behind = needs_journal(h, f);

	monitor_unlock(&h->monitor);
	return behind;
}

enum feed_result feed_next(struct history *h, struct feed *f, struct item **item)
{
	enum feed_result result = FEED_ITEM;

	if (f->next < f->count) {
		*item = f->batch[f->next++];
		f->cursor = (*item)->id;
		return FEED_ITEM;
	}
	feed_free(f);
	if (f->gap) {
		f->gap = false;
		return FEED_GAP;
	}
	monitor_lock(&h->monitor);
	if (needs_journal(h, f)) {
		result = FEED_LOAD;
	} else if (!f->in_ring) {
		result = FEED_GAP;
	} else if (f->place == h->end) {
		result = FEED_END;
	} else {
		*item = item_hold(history_at(h, f->place++));
		f->cursor = (*item)->id;
	}
	monitor_unlock(&h->monitor);
	return result;
}

bool feed_next_in_ring(struct history *h, struct feed *f, struct item **item)
{
	monitor_lock(&h->monitor);
	bool has_next = f->place >= h->first && f->place < h->end;

	if (has_next)
		*item = item_hold(history_at(h, f->place++));
	monitor_unlock(&h->monitor);
	return has_next;
}

struct load {
	struct feed *feed;
	uint32_t run; /* the engine's */
	struct event_id latest; /* the history's, as the load began */
	bool caught_up;
};

/* The engine may write an event to the journal before the server has read it from the channel. */
static bool is_ahead_of_history(const struct load *load, struct event_id id)
{
	return id.run == load->run && id.seq > load->latest.seq;
}

static bool collect(void *arg, const struct event *event, const char *line, size_t len)
{
	struct load *load = arg;
	struct feed *f = load->feed;
	uint64_t last = f->count ? f->batch[f->count - 1]->id.seq : f->cursor.seq;
	bool may_begin_anywhere = f->by_time && !last;

	load->caught_up = is_ahead_of_history(load, event->id);
	if (f->count == BATCH_MAX || load->caught_up)
		return false;
	bool follows = f->takes_notices ? event->id.seq == last + 1 : event_follows(event, last);

	if (!follows && !may_begin_anywhere) {
		/* Hand out the events before the gap first. The next batch meets the gap again. */
		f->gap = !f->count;
		if (f->gap && f->by_time)
			f->cursor = (struct event_id){ 0 };
		return false;
	}
	struct item *item = item_new(event, line, len);

	if (item)
		f->batch[f->count++] = item;
	return item != NULL;
}

static void enter_journal(int folder, struct feed *f)
{
	if (f->by_time && !f->cursor.seq) {
		f->at = segments_since(folder, f->since);
		f->in_journal = true;
	} else {
		f->in_journal = segments_find(folder, f->cursor, &f->at);
	}
}

void feed_load(struct history *h, struct feed *f)
{
	struct load load = { .feed = f, .run = h->run };
	int folder = history_open_journal(h);

	monitor_lock(&h->monitor);
	load.latest = h->latest;
	monitor_unlock(&h->monitor);
	f->batch = calloc(BATCH_MAX, sizeof(void *));
	if (folder >= 0 && !f->in_journal)
		enter_journal(folder, f);
	if (folder >= 0 && f->in_journal && f->batch)
		segments_read(folder, &f->at, collect, &load);
	close_fd(&folder);
	if (f->count || f->gap)
		return;
	/* A replay by time has found nothing in the history that is new enough. */
	if (load.caught_up && lacks_cursor(f)) {
		f->cursor = load.latest;
		return;
	}
	/* The journal ends before the ring begins. */
	f->gap = true;
	if (f->by_time) {
		monitor_lock(&h->monitor);
		f->gap = h->floor.seq > 0;
		f->cursor = h->floor;
		monitor_unlock(&h->monitor);
	}
}

void feed_wait(struct history *h, const struct feed *f, int64_t deadline)
{
	monitor_lock(&h->monitor);
	while (f->place == h->end && !h->closed && clock_mono() < deadline)
		monitor_wait(&h->monitor, deadline);
	monitor_unlock(&h->monitor);
}
