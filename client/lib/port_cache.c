/* SPDX-License-Identifier: BSD-2-Clause */
#include <stdlib.h>

#include "client/lib/port_cache.h"
#include "common/model/store/apply.h"

/* Two servers may give times for one event that are this far apart. */
#define SAME_EVENT_TIME (5 * SEC)

void port_cache_init(struct port_cache *cache, struct watchlist *watchlist)
{
	*cache = (struct port_cache){ .watchlist = watchlist };
	store_init(&cache->store);
	TAILQ_INIT(&cache->notes);
}

void port_cache_free(struct port_cache *cache)
{
	for (struct port_notes *notes = TAILQ_FIRST(&cache->notes), *next; notes; notes = next) {
		next = TAILQ_NEXT(notes, link);
		free(notes);
	}
	index_free(&cache->notes_by_guid);
	store_free(&cache->store);
}

struct port_notes *port_cache_notes(const struct port_cache *cache, uint64_t guid)
{
	return index_get(&cache->notes_by_guid, guid);
}

static const struct port_record *record_of(const struct port_cache *cache,
					   const struct port_notes *notes)
{
	return ports_find(&cache->store.ports, notes->entry.key);
}

struct port_status port_cache_status(const struct port_cache *cache, const struct port_notes *notes)
{
	return status_from(record_of(cache, notes));
}

enum ibherald_state port_cache_state(const struct port_cache *cache, const struct port_notes *notes)
{
	const struct port_record *status = record_of(cache, notes);

	if (notes->crashed || status->state == STATE_DOWN)
		return IBHERALD_DOWN;
	/* A port that is up has a reason only while the server shows its host as unknown. */
	if (status->state == STATE_UP && status->reason == REASON_NONE)
		return IBHERALD_UP;
	return IBHERALD_UNKNOWN;
}

/*
 * Marks the peers that name this port. A change may take a LID or a name away from the port, so
 * callers do this both before and after the change.
 */
static void mark_peers(struct port_cache *cache, uint64_t guid)
{
	const struct port_record *record = ports_find(&cache->store.ports, guid);

	if (!record)
		return;
	struct port port = port_from(&record->port);

	watchlist_mark(cache->watchlist, &port);
}

static void run_timer(int64_t *started_at, bool runs)
{
	if (!runs)
		*started_at = 0;
	else if (!*started_at)
		*started_at = clock_mono();
}

static void time_faults(struct port_notes *notes, const struct port_record *status)
{
	bool is_beyond_cut =
		status->reason == REASON_UNREACHABLE || status->reason == REASON_CUT_OFF;
	bool link_is_down = status->state == STATE_DOWN || is_beyond_cut;

	/*
	 * The outage is timed anew if the port may have worked meanwhile, either on its island or
	 * while we had no server.
	 */
	if (is_beyond_cut != notes->is_beyond_cut || status->island != notes->island ||
	    status->since > notes->since + SAME_EVENT_TIME)
		notes->link_down_at = 0;
	notes->island = status->island;
	notes->is_beyond_cut = is_beyond_cut;
	notes->since = status->since;
	run_timer(&notes->link_down_at, link_is_down && !(status->caveats & CAVEAT_RECOVERING));
	run_timer(&notes->crashed_at, status->host_state == STATE_DOWN && !is_beyond_cut &&
					      !(status->caveats & CAVEAT_HOST_ANSWERS));
	run_timer(&notes->unanswered_at, notes->crashed);
	if (!notes->has_been_known)
		notes->was_down_at_first = status->state == STATE_DOWN;
	notes->has_been_known |= status->state != STATE_UNKNOWN;
}

/* Brings a port's notes into line with the store, which has just changed. */
static struct port_notes *update_notes(struct port_cache *cache, uint64_t guid)
{
	struct port_notes *notes = port_cache_notes(cache, guid);

	if (!notes) {
		notes = calloc(1, sizeof(*notes));
		if (!notes) {
			ports_forget(&cache->store.ports, guid);
			return NULL;
		}
		notes->told = IBHERALD_UP;
		index_add(&cache->notes_by_guid, &notes->entry, guid, notes);
		TAILQ_INSERT_TAIL(&cache->notes, notes, link);
	}
	const struct port_record *status = record_of(cache, notes);

	/*
	 * A host stays crashed while the server's view is lost, but not once probing is turned off.
	 */
	if (status->host_state != STATE_UNKNOWN || status->reason == REASON_NOT_PROBED)
		notes->crashed = status->host_state == STATE_DOWN;
	time_faults(notes, status);
	notes->is_listed = !status->forgotten;
	mark_peers(cache, guid);
	return notes;
}

struct port_notes *port_cache_apply(struct port_cache *cache, const struct event *event)
{
	mark_peers(cache, event->port.guid);
	int rc = store_apply(&cache->store, event);

	/* Even after a failure the store may have the port, and then it needs its notes. */
	if (!ports_find(&cache->store.ports, event->port.guid))
		return NULL;
	struct port_notes *notes = update_notes(cache, event->port.guid);

	return rc < 0 ? NULL : notes;
}

struct port_notes *port_cache_set(struct port_cache *cache, const struct port_status *status)
{
	mark_peers(cache, status->port.guid);
	if (ports_set(&cache->store.ports, status) < 0)
		return NULL;
	return update_notes(cache, status->port.guid);
}

void port_cache_forget(struct port_cache *cache, struct port_notes *notes)
{
	const struct compact_port *port = &record_of(cache, notes)->port;

	mark_peers(cache, port->guid);
	store_forget_link(&cache->store, (struct link_end){ port->guid, port->num });
	ports_forget(&cache->store.ports, port->guid);
	index_remove(&cache->notes_by_guid, &notes->entry);
	TAILQ_REMOVE(&cache->notes, notes, link);
	free(notes);
}
