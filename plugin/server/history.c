/* SPDX-License-Identifier: BSD-2-Clause */
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "plugin/server/history.h"

#define RING_SIZE (128 * KIB)

static struct item **slot(const struct history *h, uint64_t place)
{
	return &h->ring[place % RING_SIZE];
}

int history_init(struct history *h, struct event_id latest, int folder)
{
	monitor_init(&h->sync.monitor);
	ports_init(&h->ports);
	h->floor = h->latest = latest;
	h->folder = folder;
	h->ring = calloc(RING_SIZE, sizeof(void *));
	return h->ring ? 0 : -1;
}

void history_add(struct history *h, struct item *item)
{
	while (h->end - h->first == RING_SIZE || h->bytes > HISTORY_BYTES) {
		struct item *oldest = *slot(h, h->first++);

		h->floor = oldest->id;
		h->bytes -= oldest->len;
		item_put(oldest);
	}
	item->refs++;
	*slot(h, h->end++) = item;
	h->bytes += item->len;
	h->latest = item->id;
}

static void drop_batch(struct feed *f)
{
	while (f->next < f->count)
		item_put(f->batch[f->next++]);
	free(f->batch);
	f->batch = NULL;
	f->count = f->next = 0;
}

void feed_seek(struct feed *f, struct event_id cursor)
{
	drop_batch(f);
	*f = (struct feed){ .cursor = cursor };
}

void feed_seek_end(struct history *h, struct feed *f)
{
	feed_seek(f, h->latest);
	f->place = h->end;
	f->in_ring = true;
}

int history_snapshot(struct history *h, const struct filter *f, bool all, struct snapshot *s,
		     struct feed *feed)
{
	monitor_lock(&h->sync.monitor);
	int rc = ports_snapshot(&h->ports, f, all ? PORTS_ALL : PORTS_TROUBLED, s);

	if (!rc)
		feed_seek_end(h, feed);
	monitor_unlock(&h->sync.monitor);
	return rc;
}

/* Moves the feed into the ring if its cursor is there. */
static void enter_ring(const struct history *h, struct feed *f)
{
	uint64_t low = h->first, high = h->end;

	if (f->in_ring && f->place < h->first)
		f->in_ring = f->in_journal = false;
	/* A replay by time has no cursor until it has read its first event. */
	if (f->in_ring || (f->by_time && !f->cursor.run && !f->cursor.seq))
		return;
	while (low < high) {
		uint64_t middle = low + (high - low) / 2;

		if ((*slot(h, middle))->id.seq <= f->cursor.seq)
			low = middle + 1;
		else
			high = middle;
	}
	f->place = low;
	f->in_ring = id_equal(f->cursor, low == h->first ? h->floor : (*slot(h, low - 1))->id);
}

static bool is_behind(const struct history *h, struct feed *f)
{
	enter_ring(h, f);
	return !f->in_ring && (f->by_time || f->cursor.seq < h->floor.seq);
}

bool feed_is_behind(struct history *h, struct feed *f)
{
	monitor_lock(&h->sync.monitor);
	bool behind = is_behind(h, f);

	monitor_unlock(&h->sync.monitor);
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
	drop_batch(f);
	if (f->gap) {
		f->gap = false;
		return FEED_GAP;
	}
	monitor_lock(&h->sync.monitor);
	if (is_behind(h, f)) {
		result = FEED_LOAD;
	} else if (!f->in_ring) {
		result = FEED_GAP;
	} else if (f->place == h->end) {
		result = FEED_END;
	} else {
		*item = *slot(h, f->place++);
		(*item)->refs++;
		f->cursor = (*item)->id;
	}
	monitor_unlock(&h->sync.monitor);
	return result;
}

static bool collect(void *arg, const struct event *event, const char *line, size_t len)
{
	struct feed *f = arg;
	uint64_t last = f->count ? f->batch[f->count - 1]->id.seq : f->cursor.seq;

	if (f->count == FEED_BATCH)
		return false;
	if (event->id.seq != last + 1 && (last || !f->by_time)) {
		/* First hand out what is whole; the next batch meets the gap again. */
		f->gap = !f->count;
		if (f->gap && f->by_time)
			f->cursor = (struct event_id){ 0 };
		return false;
	}
	f->batch[f->count] = item_new(event, line, len);
	return f->batch[f->count] && ++f->count;
}

static int open_folder(struct history *h)
{
	char path[PATH_MAX];
	struct stat st;

	if (h->folder >= 0 && !fstat(h->folder, &st) && st.st_nlink)
		return fcntl(h->folder, F_DUPFD_CLOEXEC, 0);
	monitor_lock(&h->sync.monitor);
	memcpy(path, h->path, sizeof(path));
	monitor_unlock(&h->sync.monitor);
	return open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
}

void feed_load(struct history *h, struct feed *f)
{
	int folder = open_folder(h);

	f->batch = calloc(FEED_BATCH, sizeof(void *));
	if (folder >= 0 && !f->in_journal) {
		f->at = f->by_time ? segments_since(folder, f->since) : f->at;
		f->in_journal =
			(f->by_time && !f->cursor.seq) || segments_find(folder, f->cursor, &f->at);
	}
	if (folder >= 0 && f->in_journal && f->batch)
		segments_read(folder, &f->at, collect, f);
	if (folder >= 0)
		close(folder);
	if (f->count || f->gap)
		return;
	/* The journal ends before the ring begins. */
	f->gap = true;
	if (f->by_time) {
		monitor_lock(&h->sync.monitor);
		f->gap = h->floor.seq > 0;
		f->cursor = h->floor;
		monitor_unlock(&h->sync.monitor);
	}
}

void feed_wait(struct history *h, const struct feed *f, int64_t deadline)
{
	monitor_lock(&h->sync.monitor);
	while (f->place == h->end && !h->sync.stop && monitor_wait(&h->sync.monitor, deadline))
		;
	monitor_unlock(&h->sync.monitor);
}
