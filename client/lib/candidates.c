/* SPDX-License-Identifier: BSD-2-Clause */
#include <string.h>

#include "client/lib/candidates.h"

static void add_with_key(struct candidates *set, const struct subnet *s, uint64_t key)
{
	const struct index_entry *place = NULL;
	const struct port_record *status;

	while (set->count < HOST_PORTS_MAX &&
	       (status = ports_next_with_key(&s->cache.store.ports, key, &place)))
		set->all[set->count++] =
			(struct candidate){ s, port_cache_notes(&s->cache, status->port.guid),
					    status };
}

static bool is_sought_in(const struct subnet *s, const struct watched_peer *peer)
{
	const struct index_entry *place = NULL;

	return s->phase != SUBNET_UNUSED &&
	       (!peer->near || ports_next_with_key(&s->cache.store.ports, peer->near, &place));
}

/* Adapters of one host may share a description, so between them a match proves no replacement. */
static bool has_description_of(const struct port_record *later, const struct port_record *old)
{
	if (later->port.num != old->port.num || strcmp(later->port.name, old->port.name) != 0)
		return false;
	struct port first = port_from(&old->port), second = port_from(&later->port);

	return !ports_are_of_one_host(&first, &second);
}

/* A replaced port may still be listed. Its successor has the same switch port or description. */
static bool has_successor(const struct candidates *set, const struct port_record *old)
{
	foreach_candidate(c, set) {
		const struct port_record *later = c->status;
		bool has_cable = old->peer_node_guid &&
				 later->peer_node_guid == old->peer_node_guid &&
				 later->peer_num == old->peer_num;

		if (later->since > old->since && (has_cable || has_description_of(later, old)))
			return true;
	}
	return false;
}

static void drop_replaced(struct candidates *set)
{
	for (size_t i = set->count; i--;) {
		const struct port_record *status = set->all[i].status;

		if (status->state == STATE_DOWN && has_successor(set, status))
			set->all[i] = set->all[--set->count];
	}
}

void candidates_of_peer(struct candidates *set, const struct subnets *subnets,
			const struct watched_peer *peer)
{
	set->count = 0;
	set->meaning = peer->meanings;
	for (size_t i = 0; !set->count && i < peer->meaning_count; i++) {
		set->meaning = &peer->meanings[i];
		foreach_subnet(s, subnets) {
			if (is_sought_in(s, peer))
				add_with_key(set, s, set->meaning->entry.key);
		}
	}
	drop_replaced(set);
}

void candidates_of_asker(struct candidates *set, const struct subnets *subnets,
			 const struct asker *asker)
{
	set->count = 0;
	set->meaning = NULL;
	foreach_subnet(s, subnets) {
		for (size_t i = 0; i < asker->count; i++)
			add_with_key(set, s, asker->keys[i]);
	}
}
