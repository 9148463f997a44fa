/* SPDX-License-Identifier: BSD-2-Clause */
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "plugin/server/feed/history.h"

#define RING_SIZE (128 * KIB)
#define RING_BYTES (32 * MIB)

int history_init(struct history *h, uint32_t run, struct event_id latest, int folder)
{
	monitor_init(&h->monitor);
	held_routes_init(&h->routes);
	store_init(&h->store);
	fault_record_init(&h->fault_record, &h->store);
	h->run = run;
	h->floor = h->latest = latest;
	h->folder = folder;
	h->ring = calloc(RING_SIZE, sizeof(void *));
	return h->ring ? 0 : -1;
}

struct item *history_at(const struct history *h, uint64_t place)
{
	return h->ring[place % RING_SIZE];
}

void history_add(struct history *h, struct item *item)
{
	while (h->end - h->first == RING_SIZE || h->bytes > RING_BYTES) {
		struct item *oldest = history_at(h, h->first++);

		h->floor = oldest->id;
		h->bytes -= oldest->len;
		item_release(oldest);
	}
	h->ring[h->end++ % RING_SIZE] = item_hold(item);
	h->bytes += item->len;
	h->latest = item->id;
}

void history_notify(struct history *h, bool closed)
{
	monitor_lock(&h->monitor);
	h->closed = closed;
	monitor_notify(&h->monitor);
	monitor_unlock(&h->monitor);
}

bool history_await_role(struct history *h, int64_t deadline)
{
	monitor_lock(&h->monitor);
	while (!h->has_role && !h->closed && clock_mono() < deadline)
		monitor_wait(&h->monitor, deadline);
	bool has_role = h->has_role;

	monitor_unlock(&h->monitor);
	return has_role;
}

void history_lines_after(struct history *h, uint64_t seq, struct buffer *lines)
{
	monitor_lock(&h->monitor);
	uint64_t place = h->end;

	while (place > h->first && history_at(h, place - 1)->id.seq > seq)
		place--;
	for (; place < h->end; place++) {
		const struct item *item = history_at(h, place);

		if (!item->note && item->id.run == h->run)
			buffer_add(lines, item->line, item->len);
	}
	monitor_unlock(&h->monitor);
}

int history_open_journal(struct history *h)
{
	struct stat st;

	/* The folder may have been removed since, and made anew. */
	if (h->folder >= 0 && fstat(h->folder, &st) == 0 && st.st_nlink)
		return fcntl(h->folder, F_DUPFD_CLOEXEC, 0);
	return open(h->path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
}

void history_write_excerpt(struct history *h, const struct excerpt_query *query, struct buffer *out)
{
	int folder = history_open_journal(h);
	struct excerpt *x = excerpt_read(query, folder);
	struct buffer unwritten = { 0 };

	if (x) {
		history_lines_after(h, excerpt_last_seq(x), &unwritten);
		excerpt_add(x, &unwritten);
		excerpt_finish(x, out);
	}
	out->failed |= !x;
	close_fd(&folder);
}

struct engine_view history_engine_view(const struct history *h)
{
	const struct fault *lost =
		fault_set_find(&h->fault_record.set, engine_topic(SUBJECT_VIEW, h->engine_view.sm));
	struct engine_view engine_view = h->engine_view;

	engine_view.lost_for = lost ? lost->event.reason : REASON_NONE;
	engine_view.lost_at = lost ? lost->from : 0;
	return engine_view;
}
