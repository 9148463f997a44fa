/* SPDX-License-Identifier: BSD-2-Clause */
#include <stdlib.h>

#include "plugin/server/feed/dispatch.h"

void dispatch_init(struct dispatcher *d)
{
	TAILQ_INIT(&d->all);
	TAILQ_INIT(&d->wide);
	STAILQ_INIT(&d->marked);
}

int dispatch_add(struct dispatcher *d, struct recipient *r)
{
	const struct key_set *set = filter_index_keys(&r->filter);

	if (set) {
		r->keys = calloc(set->count, sizeof(*r->keys));
		if (!r->keys)
			return -1;
		r->key_count = set->count;
		for (size_t i = 0; i < set->count; i++)
			index_add(&d->by_key, &r->keys[i], set->keys[i], r);
	} else {
		TAILQ_INSERT_TAIL(&d->wide, r, wide_link);
	}
	TAILQ_INSERT_TAIL(&d->all, r, link);
	d->count++;
	if (r->notes)
		d->wanting_port_notes++;
	if (r->notes & ~LIST_PORTS)
		d->wanting_other_notes++;
	return 0;
}

void dispatch_remove(struct dispatcher *d, struct recipient *r)
{
	for (size_t i = 0; i < r->key_count; i++)
		index_remove(&d->by_key, &r->keys[i]);
	if (!r->keys)
		TAILQ_REMOVE(&d->wide, r, wide_link);
	free(r->keys);
	TAILQ_REMOVE(&d->all, r, link);
	d->count--;
	if (r->notes)
		d->wanting_port_notes--;
	if (r->notes & ~LIST_PORTS)
		d->wanting_other_notes--;
}

bool recipient_wants(const struct recipient *r, const struct item *item)
{
	if (item->note)
		return r->notes & item->note && filter_match_keys(&r->filter, item->keys);
	return !item->is_repeat && filter_match(&r->filter, item->keys);
}

static void offer(struct dispatcher *d, struct recipient *r, const struct item *item)
{
	/* The index may yield the same recipient for several of the item's keys. */
	if (!r->up_to_date || r->offered == d->offers)
		return;
	r->offered = d->offers;
	if (!recipient_wants(r, item))
		return;
	if (!r->marks)
		STAILQ_INSERT_TAIL(&d->marked, r, marked_link);
	r->marks |= UINT64_C(1) << d->batch_count;
}

void dispatch_offer(struct dispatcher *d, struct item *item)
{
	const struct event_keys *keys = item->keys;
	struct recipient *r;

	d->offers++;
	if (event_types[keys->type].flags & EVENT_FOR_ALL) {
		TAILQ_FOREACH(r, &d->all, link)
			offer(d, r, item);
	} else {
		for (size_t i = 0; i < keys->count; i++) {
			index_foreach(e, &d->by_key, keys->keys[i])
				offer(d, e->item, item);
		}
		TAILQ_FOREACH(r, &d->wide, wide_link)
			offer(d, r, item);
	}
	d->batch[d->batch_count++] = item;
	if (d->batch_count == BATCH_ITEMS)
		dispatch_flush(d);
}

static void gather(const struct dispatcher *d, uint64_t marks, struct buffer *lines)
{
	buffer_consume(lines, lines->len);
	for (size_t i = 0; i < d->batch_count; i++) {
		if (marks & UINT64_C(1) << i)
			buffer_add(lines, d->batch[i]->line, d->batch[i]->len);
	}
}

void dispatch_flush(struct dispatcher *d)
{
	struct buffer lines = { 0 };
	uint64_t gathered = 0;
	struct recipient *r;

	while ((r = STAILQ_FIRST(&d->marked))) {
		STAILQ_REMOVE_HEAD(&d->marked, marked_link);
		/* Most recipients want the same lines as the one before. */
		if (r->marks != gathered)
			gather(d, r->marks, &lines);
		gathered = r->marks;
		r->marks = 0;
		r->deliver(r->arg, lines.failed ? NULL : lines.data, lines.len);
	}
	buffer_free(&lines);
	while (d->batch_count)
		item_release(d->batch[--d->batch_count]);
}
