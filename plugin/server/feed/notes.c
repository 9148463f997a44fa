/* SPDX-License-Identifier: BSD-2-Clause */
#include <stdlib.h>

#include "common/model/store/links.h"
#include "plugin/proto/child.h"
#include "plugin/server/feed/notes.h"

static void add_note(struct notes *n, enum listed kind, struct event about, json_t *frame)
{
	struct history *h = n->history;

	about.id = h->latest;
	struct item *note = note_new(kind, &about, frame);

	if (!note)
		child_give_up("out of memory");
	monitor_lock(&h->monitor);
	history_add(h, note);
	monitor_unlock(&h->monitor);
	dispatch_offer(n->dispatcher, note);
}

void notes_owe_link(struct notes *n, struct link_end end)
{
	const struct link_status *link =
		n->dispatcher->wanting_other_notes ? store_link(&n->history->store, end) : NULL;

	if (!link)
		return;
	uint64_t key = hash_pair(link->end[0].guid, link->end[0].num);

	if (map_get(&n->owed_links, key))
		return;
	struct link_end *owed = malloc(sizeof(*owed));

	if (!owed || map_put(&n->owed_links, key, owed) < 0)
		child_give_up("out of memory");
	*owed = link->end[0];
}

void notes_add_links(struct notes *n, size_t limit)
{
	const struct store *store = &n->history->store;

	for (; limit && n->owed_links.index.count; limit--) {
		struct link_end *end =
			map_remove(&n->owed_links, LIST_FIRST(&n->owed_links.all)->by_key.key);
		const struct link_status *link = store_link(store, *end);
		struct link_view view;

		if (link && link_view_of(store, link, &view))
			add_note(n, LIST_LINKS, link_as_event(&view), json_link(&view, "link"));
		free(end);
	}
}

void notes_add_port(struct notes *n, const struct port_status *status, const struct port *before)
{
	/* As an address.changed event, the note matches filters on the old and new addresses. */
	struct event about = { .type = EVENT_ADDRESS_CHANGED,
			       .port = status->port,
			       .peer = status->peer,
			       .before = *before };

	add_note(n, LIST_PORTS, about, json_port_status(status, "state"));
	notes_owe_link(n, (struct link_end){ status->port.guid, status->port.num });
}

void notes_add_switch(struct notes *n, const struct switch_status *sw)
{
	if (!n->dispatcher->wanting_other_notes)
		return;
	add_note(n, LIST_SWITCHES, switch_as_event(sw), json_switch(sw, "switch"));
	for (unsigned int num = 1; num <= sw->port.num; num++)
		notes_owe_link(n, (struct link_end){ sw->port.guid, num });
}
