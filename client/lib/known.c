/* SPDX-License-Identifier: BSD-2-Clause */
#include <stdlib.h>

#include "client/lib/known.h"
#include "common/model/apply.h"

/* Two servers may give times for one event that are this far apart. */
#define SAME_EVENT_TIME (5 * SEC)

void known_init(struct known_ports *k, struct watchlist *watchlist)
{
	*k = (struct known_ports){ .watchlist = watchlist };
	store_init(&k->store);
	TAILQ_INIT(&k->notes);
}

void known_free(struct known_ports *k)
{
	for (struct port_notes *notes = TAILQ_FIRST(&k->notes), *next; notes; notes = next) {
		next = TAILQ_NEXT(notes, link);
		free(notes);
	}
	index_free(&k->notes_by_guid);
	store_free(&k->store);
}

struct port_notes *known_notes(const struct known_ports *k, uint64_t guid)
{
	return index_get(&k->notes_by_guid, guid);
}

static const struct port_record *record_of(const struct known_ports *k,
					   const struct port_notes *notes)
{
	return ports_find(&k->store.ports, notes->entry.key);
}

struct port_status known_status(const struct known_ports *k, const struct port_notes *notes)
{
	return status_from(record_of(k, notes));
}

enum ibherald_state known_state(const struct known_ports *k, const struct port_notes *notes)
{
	const struct port_record *status = record_of(k, notes);

	if (notes->crashed || status->state == STATE_DOWN)
		return IBHERALD_DOWN;
	/* An up port has a reason only while its host is held as unknown. */
	if (status->state == STATE_UP && status->reason == REASON_NONE)
		return IBHERALD_UP;
	return IBHERALD_UNKNOWN;
}

/* A change may take a LID or a name away, so this is done before it as well as after. */
static void mark_peers(struct known_ports *k, uint64_t guid)
{
	const struct port_record *record = ports_find(&k->store.ports, guid);

	if (!record)
		return;
	struct port port = port_from(&record->port);

	watchlist_mark(k->watchlist, &port);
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

	/* It may have worked in between: behind its cut, or while no server was heard. */
	if (is_beyond_cut != notes->is_beyond_cut || status->island != notes->island ||
	    status->since > notes->since + SAME_EVENT_TIME)
		notes->link_down_at = 0;
	notes->island = status->island;
	notes->is_beyond_cut = is_beyond_cut;
	notes->since = status->since;
	run_timer(&notes->link_down_at, link_is_down && !(status->caveats & CAVEAT_RECOVERING));
	run_timer(&notes->crashed_at, status->host_state == STATE_DOWN && !is_beyond_cut &&
					      !(status->caveats & CAVEAT_HOST_ANSWERS));
	run_timer(&notes->silent_at, notes->crashed);
	if (!notes->has_been_known)
		notes->was_down_at_first = status->state == STATE_DOWN;
	notes->has_been_known |= status->state != STATE_UNKNOWN;
}

/* Brings a port's notes into line with the store, which has just changed. */
static struct port_notes *update_notes(struct known_ports *k, uint64_t guid)
{
	struct port_notes *notes = known_notes(k, guid);

	if (!notes) {
		notes = calloc(1, sizeof(*notes));
		if (!notes) {
			ports_forget(&k->store.ports, guid);
			return NULL;
		}
		notes->told = IBHERALD_UP;
		index_add(&k->notes_by_guid, &notes->entry, guid, notes);
		TAILQ_INSERT_TAIL(&k->notes, notes, link);
	}
	const struct port_record *status = record_of(k, notes);

	/* A crash outlasts a lost view, but not the end of all probing. */
	if (status->host_state != STATE_UNKNOWN || status->reason == REASON_NOT_PROBED)
		notes->crashed = status->host_state == STATE_DOWN;
	time_faults(notes, status);
	notes->is_listed = !status->forgotten;
	mark_peers(k, guid);
	return notes;
}

struct port_notes *known_apply(struct known_ports *k, const struct event *event)
{
	mark_peers(k, event->port.guid);
	int rc = store_apply(&k->store, event);

	/* Even after a failure the store may have the port, and then it needs its notes. */
	if (!ports_find(&k->store.ports, event->port.guid))
		return NULL;
	struct port_notes *notes = update_notes(k, event->port.guid);

	return rc < 0 ? NULL : notes;
}

struct port_notes *known_set(struct known_ports *k, const struct port_status *status)
{
	mark_peers(k, status->port.guid);
	if (ports_set(&k->store.ports, status) < 0)
		return NULL;
	return update_notes(k, status->port.guid);
}

void known_forget(struct known_ports *k, struct port_notes *notes)
{
	const struct kept_port *port = &record_of(k, notes)->port;

	mark_peers(k, port->guid);
	store_forget_link(&k->store, (struct link_end){ port->guid, port->num });
	ports_forget(&k->store.ports, port->guid);
	index_remove(&k->notes_by_guid, &notes->entry);
	TAILQ_REMOVE(&k->notes, notes, link);
	free(notes);
}
