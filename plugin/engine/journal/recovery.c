/* SPDX-License-Identifier: BSD-2-Clause */
#include <stdlib.h>

#include "common/journal/segments.h"
#include "common/model/apply.h"
#include "plugin/engine/journal/recovery.h"
#include "plugin/engine/journal/state.h"
#include "plugin/proto/messages.h"

#define STATE_MAX (256 * MIB)

struct replay {
	struct store store;
	bool is_whole; /* half a history would be a wrong state, while none is only a first run */
	struct event_id latest;
};

static struct inventory *read_state(int dirfd, struct recovery *r)
{
	struct inventory *saved = NULL;
	struct buffer text = { 0 };
	int rc = buffer_read_file(&text, dirfd, STATE_FILE, STATE_MAX);
	bool is_missing = rc < 0 && errno == ENOENT;

	if (rc == 0)
		saved = state_decode(text.data, text.len);
	buffer_free(&text);
	if (saved || is_missing)
		return saved;
	renameat(dirfd, STATE_FILE, dirfd, STATE_FILE ".unreadable");
	r->warning = "the saved state is damaged or from a later version; it is kept as " STATE_FILE
		     ".unreadable, and this run starts afresh";
	return NULL;
}

/*
 * Finds where the events after the @saved state begin. Without a state that is
 * the last file, which is read only for its last id. Returns false if there are none.
 */
static bool find_start(int dirfd, const struct inventory *saved, struct position *at)
{
	struct segments list;

	if (saved && segments_find(dirfd, saved->id, at))
		return true;
	/* The state is ahead of the files, or they have rotated past it. */
	segments_list(dirfd, &list);
	size_t first = list.count;

	if (!saved && first)
		first--;
	while (saved && first && list.all[first - 1].first.seq > saved->id.seq)
		first--;
	if (first < list.count)
		*at = (struct position){ list.all[first].number, 0 };
	free(list.all);
	return first < list.count;
}

static bool apply(void *arg, const struct event *event, const char *line UNUSED, size_t len UNUSED)
{
	struct replay *replay = arg;

	replay->latest = event->id;
	if (replay->is_whole && store_apply(&replay->store, event) < 0)
		replay->is_whole = false;
	return true;
}

void recovery_read(int dirfd, struct recovery *r)
{
	struct inventory *saved = read_state(dirfd, r);
	struct replay replay = { .is_whole = false };
	struct position at;

	if (buffer_read_file(&r->cursors, dirfd, CURSORS_FILE, CURSORS_MAX) < 0)
		buffer_free(&r->cursors);
	store_init(&replay.store);
	if (saved) {
		replay.latest = saved->id;
		replay.is_whole = store_load(&replay.store, saved) == 0;
	}
	if (find_start(dirfd, saved, &at))
		segments_read(dirfd, &at, apply, &replay);
	inventory_free(saved);
	r->latest = replay.latest;
	r->told = replay.is_whole ? store_inventory(&replay.store) : NULL;
	store_free(&replay.store);
}

void recovery_free(struct recovery *r)
{
	inventory_free(r->told);
	buffer_free(&r->cursors);
	*r = (struct recovery){ 0 };
}
