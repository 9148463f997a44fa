/* SPDX-License-Identifier: BSD-2-Clause */
#include <stdlib.h>

#include "common/model/store/store.h"

/* Each kind of entry begins with its status, so that a pointer to one is a pointer to both. */
struct link_entry {
	struct link_status status;
	TAILQ_ENTRY(link_entry) link;
	struct index_entry by_end[2];
};

struct switch_entry {
	struct switch_status status;
	TAILQ_ENTRY(switch_entry) link;
	struct index_entry by_port_guid, by_node_guid;
};

void store_init(struct store *store)
{
	*store = (struct store){ 0 };
	ports_init(&store->ports);
	TAILQ_INIT(&store->links);
	TAILQ_INIT(&store->switches);
}

void store_free(struct store *store)
{
	for (struct link_entry *entry = TAILQ_FIRST(&store->links), *next; entry; entry = next) {
		next = TAILQ_NEXT(entry, link);
		free(entry);
	}
	for (struct switch_entry *entry = TAILQ_FIRST(&store->switches), *next; entry;
	     entry = next) {
		next = TAILQ_NEXT(entry, link);
		free(entry);
	}
	index_free(&store->links_by_end);
	index_free(&store->switches_by_guid);
	map_free(&store->findings, free);
	ports_free(&store->ports);
}

static uint64_t end_key(struct link_end end)
{
	return hash_mix(end.guid) ^ end.num;
}

static struct link_entry *link_find(const struct store *store, struct link_end end)
{
	index_foreach(e, &store->links_by_end, end_key(end)) {
		struct link_entry *entry = e->item;

		if (link_end_equal(entry->status.end[0], end) ||
		    link_end_equal(entry->status.end[1], end))
			return entry;
	}
	return NULL;
}

const struct link_status *store_link(const struct store *store, struct link_end end)
{
	const struct link_entry *entry = link_find(store, end);

	return entry ? &entry->status : NULL;
}

const struct switch_status *store_far_switch(const struct store *store, struct link_end end)
{
	const struct link_status *link = store_link(store, end);

	return link ? store_switch(store, link_far_end(link, end).guid) : NULL;
}

const struct link_status *store_next_link(const struct store *store, const struct link_status *last)
{
	const struct link_entry *next = last ? TAILQ_NEXT((const struct link_entry *)last, link) :
					       TAILQ_FIRST(&store->links);

	return next ? &next->status : NULL;
}

void store_forget_link(struct store *store, struct link_end end)
{
	struct link_entry *entry = link_find(store, end);

	if (!entry)
		return;
	store->link_states[entry->status.state]--;
	for (int i = 0; i < DEFECTS; i++)
		store->link_defects[i] -= entry->status.has[i];
	for (int i = 0; i < 2; i++)
		index_remove(&store->links_by_end, &entry->by_end[i]);
	TAILQ_REMOVE(&store->links, entry, link);
	free(entry);
}

int store_set_link(struct store *store, const struct link_status *status)
{
	struct link_entry *entry = malloc(sizeof(*entry));

	if (!entry)
		return -1;
	entry->status = *status;
	for (int i = 0; i < 2; i++)
		store_forget_link(store, entry->status.end[i]);
	for (int i = 0; i < 2; i++)
		index_add(&store->links_by_end, &entry->by_end[i], end_key(entry->status.end[i]),
			  entry);
	TAILQ_INSERT_TAIL(&store->links, entry, link);
	store->link_states[entry->status.state]++;
	for (int i = 0; i < DEFECTS; i++)
		store->link_defects[i] += entry->status.has[i];
	return 0;
}

const struct switch_status *store_switch(const struct store *store, uint64_t guid)
{
	const struct switch_entry *entry = index_get(&store->switches_by_guid, guid);

	return entry ? &entry->status : NULL;
}

const struct switch_status *store_next_switch(const struct store *store,
					      const struct switch_status *last)
{
	const struct switch_entry *next =
		last ? TAILQ_NEXT((const struct switch_entry *)last, link) :
		       TAILQ_FIRST(&store->switches);

	return next ? &next->status : NULL;
}

static void switch_remove(struct store *store, struct switch_entry *entry)
{
	store->switch_states[entry->status.state]--;
	index_remove(&store->switches_by_guid, &entry->by_port_guid);
	index_remove(&store->switches_by_guid, &entry->by_node_guid);
	TAILQ_REMOVE(&store->switches, entry, link);
	free(entry);
}

void store_forget_switch(struct store *store, uint64_t guid)
{
	struct switch_entry *entry = index_get(&store->switches_by_guid, guid);

	if (entry)
		switch_remove(store, entry);
}

int store_set_switch(struct store *store, const struct switch_status *status)
{
	struct switch_entry *old = index_get(&store->switches_by_guid, status->port.guid);
	struct switch_entry *entry = malloc(sizeof(*entry));

	if (!entry)
		return -1;
	entry->status = *status;
	index_add(&store->switches_by_guid, &entry->by_port_guid, status->port.guid, entry);
	index_add(&store->switches_by_guid, &entry->by_node_guid, status->port.node_guid, entry);
	store->switch_states[status->state]++;
	if (old) {
		TAILQ_INSERT_BEFORE(old, entry, link);
		switch_remove(store, old);
	} else {
		TAILQ_INSERT_TAIL(&store->switches, entry, link);
	}
	return 0;
}

struct stored_finding *store_finding(const struct store *store, const struct event *event)
{
	return map_get(&store->findings, finding_key(event));
}

int store_take_finding(struct store *store, const struct event *event)
{
	free(map_remove(&store->findings, finding_key(event)));
	if (event->type == EVENT_CHECK_ENDED)
		return 0;
	struct stored_finding *added = calloc(1, sizeof(*added));

	if (!added || map_put(&store->findings, finding_key(event), added) < 0) {
		free(added);
		return -1;
	}
	added->event = *event;
	added->event.port.aliases = NULL;
	added->event.time = event_began_at(event);
	added->event.late_ms = 0;
	return 0;
}

int store_load(struct store *store, const struct inventory *inventory)
{
	int rc = 0;

	for (size_t i = 0; i < inventory->switch_count; i++)
		rc |= store_set_switch(store, &inventory->switches[i]);
	for (size_t i = 0; i < inventory->port_count; i++) {
		struct port_status p = inventory->ports[i];
		const struct switch_status *sw = store_switch(store, p.peer_guid);

		/* A state file has only the GUID of a port's switch. */
		if (sw && !p.peer.node_guid)
			p.peer = peer_of_port(&sw->port, p.peer.num);
		rc |= ports_set(&store->ports, &p);
	}
	for (size_t i = 0; i < inventory->link_count; i++)
		rc |= store_set_link(store, &inventory->links[i]);
	for (size_t i = 0; i < inventory->finding_count; i++)
		rc |= store_take_finding(store, &inventory->findings[i]);
	store->master_missing = inventory->master_missing;
	store->view_lost = inventory->view_lost;
	return rc;
}

static size_t sum(const size_t counts[STATES])
{
	return counts[STATE_UNKNOWN] + counts[STATE_UP] + counts[STATE_DOWN];
}

struct inventory *store_inventory(const struct store *store)
{
	struct inventory *all = inventory_new(store->ports.count, sum(store->link_states),
					      sum(store->switch_states));
	const struct switch_entry *sw;
	const struct link_entry *link;
	struct port_list ports;

	if (!all || ports_select(&store->ports, &(struct filter){ 0 }, PORTS_ALL, &ports) < 0) {
		inventory_free(all);
		return NULL;
	}
	bool is_whole = true;

	for (size_t i = 0; i < ports.count; i++) {
		struct port_status status = status_from(ports.records[i]);

		is_whole &= inventory_add_port(all, &status);
	}
	port_list_free(&ports);
	map_foreach(struct stored_finding, finding, &store->findings)
		is_whole &= inventory_add_finding(all, &finding->event);
	if (!is_whole) {
		inventory_free(all);
		return NULL;
	}
	TAILQ_FOREACH(link, &store->links, link)
		all->links[all->link_count++] = link->status;
	TAILQ_FOREACH(sw, &store->switches, link)
		all->switches[all->switch_count++] = sw->status;
	all->master_missing = store->master_missing;
	all->view_lost = store->view_lost;
	return all;
}

static bool has_key_of(const struct store *store, const struct key_set *set)
{
	for (size_t i = 0; set && i < set->count; i++) {
		if (ports_next_with_key(&store->ports, set->keys[i],
					&(const struct index_entry *){ NULL }))
			return true;
	}
	return false;
}

static bool has_match(const struct store *store, const struct filter *f)
{
	struct port_list ports = { 0 };

	if (has_key_of(store, filter_index_keys(f)))
		return true;
	foreach_stored_switch(sw, store) {
		struct event about = { .type = EVENT_SWITCH_UP, .port = sw->port };
		struct event_keys *keys = event_keys_new(&about);
		bool matches = !keys || filter_match_keys(f, keys);

		free(keys);
		if (matches)
			return true;
	}
	if (!f->pattern_count)
		return false;

	bool matches = ports_select(&store->ports, f, PORTS_ALL, &ports) < 0 || ports.count;

	port_list_free(&ports);
	return matches;
}

bool store_has_match(const struct store *store, enum filter_field field, const char *item)
{
	struct filter f = { 0 };
	char error[256];
	bool matches =
		filter_add(&f, field, item, error, sizeof(error)) < 0 || has_match(store, &f);

	filter_free(&f);
	return matches;
}
