/* SPDX-License-Identifier: BSD-2-Clause */
#include <stdlib.h>

#include "common/model/json.h"
#include "common/routes/route_files.h"
#include "common/routes/route_tree.h"
#include "common/routes/stalls.h"
#include "common/routes/ways.h"
#include "common/util/map.h"

/* Records that come within this time count as one change of the routes. */
#define BATCH_TIME SEC
/* After so many hops, which take a few seconds, the rest of a span is left unknown. */
#define HOPS_FOLLOWED_MAX 500000000

/* A stall is written up to three intervals of the counters after its beginning. */
#define STALL_DELAY_MAX (3 * HOUR)

enum stretch_kind { STRETCH_CABLE, STRETCH_BREAK, STRETCH_UNKNOWN, STRETCH_KINDS };

/* Something that has held in each look at the routes since @from. */
struct stretch {
	enum stretch_kind kind;
	uint64_t guid;
	uint8_t num;
	int64_t from;
	uint32_t seen_in;
};

struct sender {
	const struct route_node *leaf;
	uint64_t machine;
	bool has_several; /* machines */
};

/* The ports by which the routes leave one switch. */
struct exits {
	uint8_t bits[(NO_PORT + 1) / 8];
};

struct way_search {
	const struct ways_query *query;
	const struct route_map *map;
	struct map through, ends, open;
	json_t *lists[STRETCH_KINDS];
	struct route_tree tree;
	bool *is_of_interest; /* for each switch, during a look */
	struct exits *exits; /* the same */
	struct map all_exits; /* of every look, by the switch's GUID */
	struct stall_log stalls;
	bool is_one_machine, lacks_stalls, has_failed;
	uint32_t look;
	int64_t look_from;
	uint64_t hops_followed;
};

static void note(struct way_search *s, enum stretch_kind kind, uint64_t guid, uint8_t num)
{
	uint64_t key = hash_pair(guid, (uint64_t)kind << 8 | num);
	struct stretch *open = map_get(&s->open, key);

	if (!open) {
		open = malloc(sizeof(*open));
		if (!open || map_put(&s->open, key, open) < 0) {
			free(open);
			s->has_failed = true;
			return;
		}
		*open = (struct stretch){ kind, guid, num, s->look_from, 0 };
	}
	open->seen_in = s->look;
}

/* Ends each stretch that the last look has not seen. */
static void end_stretches(struct way_search *s, int64_t until)
{
	for (struct map_entry *at = LIST_FIRST(&s->open.all), *next; at; at = next) {
		const struct stretch *open = at->by_key.item;

		next = LIST_NEXT(at, link);
		if (open->seen_in == s->look)
			continue;
		json_t *entry = json_pack("{so* so* so so}", "guid",
					  open->guid ? json_guid(open->guid) : NULL, "num",
					  open->num ? json_integer(open->num) : NULL, "from",
					  json_time(open->from), "until", json_time(until));

		s->has_failed |= json_array_append_new(s->lists[open->kind], entry) < 0;
		free(map_remove(&s->open, at->by_key.key));
	}
}

static void note_hop(struct way_search *s, uint32_t place)
{
	const struct route_node *sw = s->map->switches.all[place];
	const struct route_hop *hop = &s->tree.hops[place];
	const struct route_link *link = hop->out <= sw->port_count ? &sw->links[hop->out] : NULL;
	const struct route_node *far =
		link && link->far && route_is_switch(link->far) ? link->far : NULL;

	s->exits[place].bits[hop->out / 8] |= 1U << hop->out % 8;
	if (far && s->is_of_interest[place])
		note(s, STRETCH_CABLE, sw->guid, hop->out);
	if (far && s->is_of_interest[far->place])
		note(s, STRETCH_CABLE, far->guid, link->far_num);
	if (hop->outcome == OUTCOME_UNKNOWN)
		note(s, STRETCH_UNKNOWN, 0, 0);
	if (!outcome_is_broken(hop->outcome) || (hop->end != place && hop->outcome != OUTCOME_LOOP))
		return;
	/* A finding may name the switch, the dead one beyond it, or the port that is not reached.
	 */
	note(s, STRETCH_BREAK, sw->guid, 0);
	note(s, STRETCH_BREAK, s->tree.to->guid, 0);
	if (far && !link->is_up)
		note(s, STRETCH_BREAK, far->guid, 0);
}

static void follow(struct way_search *s, const struct route_node *to, uint64_t machine,
		   const struct sender *senders, size_t count)
{
	for (unsigned int lid = to->lid; route_leaf_of(to) && lid < to->lid + route_lid_count(to);
	     lid++) {
		if (!route_tree_begin(&s->tree, s->map, to, lid)) {
			s->has_failed = true;
			return;
		}
		for (const struct sender *from = senders; from < senders + count; from++) {
			if (from->has_several || from->machine != machine)
				route_tree_follow(&s->tree, from->leaf);
		}
		for (size_t i = 0; i < s->tree.passed_count; i++)
			note_hop(s, s->tree.passed[i]);
		s->hops_followed += s->tree.passed_count + count;
	}
}

/* @places has, for each switch, its index among the senders plus 1. */
static size_t add_sender(struct sender *senders, size_t count, uint32_t *places,
			 const struct route_node *port, uint64_t machine)
{
	const struct route_node *leaf = port ? route_leaf_of(port) : NULL;

	if (leaf && !places[leaf->place]) {
		senders[count++] = (struct sender){ leaf, machine, false };
		places[leaf->place] = (uint32_t)count;
	} else if (leaf && senders[places[leaf->place] - 1].machine != machine) {
		senders[places[leaf->place] - 1].has_several = true;
	}
	return count;
}

static void follow_all(struct way_search *s, struct sender *senders, uint32_t *places)
{
	const struct way_end *first = s->query->ends, *end = first + s->query->end_count;
	const struct route_nodes *all = &s->map->ports;
	size_t count = 0;

	for (const struct way_end *e = first; e < end; e++)
		count = add_sender(senders, count, places, route_map_find(s->map, e->guid),
				   e->machine);
	size_t own = count;

	for (size_t i = 0; s->is_one_machine && i < all->count; i++) {
		if (map_get(&s->ends, all->all[i]->guid))
			continue;
		follow(s, all->all[i], ~first->machine, senders, own);
		count = add_sender(senders, count, places, all->all[i], ~first->machine);
	}
	for (const struct way_end *e = first; e < end; e++) {
		const struct route_node *to = route_map_find(s->map, e->guid);

		if (to)
			follow(s, to, e->machine, senders, count);
	}
}

static bool knows_an_end(const struct way_search *s)
{
	for (size_t i = 0; i < s->query->end_count; i++) {
		if (route_map_find(s->map, s->query->ends[i].guid))
			return true;
	}
	return false;
}

static void keep_exits(struct way_search *s)
{
	for (size_t i = 0; i < s->map->switches.count; i++) {
		uint64_t guid = s->map->switches.all[i]->guid;
		struct exits *all = map_get(&s->all_exits, guid);

		if (!all &&
		    (!(all = calloc(1, sizeof(*all))) || map_put(&s->all_exits, guid, all) < 0)) {
			free(all);
			s->has_failed = true;
			return;
		}
		for (size_t k = 0; k < sizeof(all->bits); k++)
			all->bits[k] |= s->exits[i].bits[k];
	}
}

/* A host alone has routes to everywhere, so only its own cables count. */
static bool is_on_their_way(void *search, struct egress channel)
{
	const struct way_search *s = search;
	const struct route_node *far = channel.node->links[channel.out].far;
	const struct exits *exits = map_get(&s->all_exits, channel.node->guid);

	if (map_get(&s->ends, channel.node->guid) || (far && map_get(&s->ends, far->guid)))
		return true;
	return !s->is_one_machine && exits && exits->bits[channel.out / 8] >> channel.out % 8 & 1;
}

/* The routes have changed at some time from @from to @until, so the old and the new both count. */
static void look(struct way_search *s, int64_t from, int64_t until)
{
	const struct route_nodes *switches = &s->map->switches;
	struct sender *senders = calloc(switches->count + 1, sizeof(*senders));
	uint32_t *places = calloc(switches->count + 1, sizeof(*places));

	s->look++;
	s->look_from = from;
	s->is_of_interest = calloc(switches->count + 1, sizeof(*s->is_of_interest));
	s->exits = calloc(switches->count + 1, sizeof(*s->exits));
	s->has_failed |= !senders || !places || !s->is_of_interest || !s->exits;
	s->lacks_stalls |= !(s->map->mode & ROUTE_HAS_STALLS);
	for (size_t i = 0; s->is_of_interest && i < switches->count; i++)
		s->is_of_interest[i] = map_get(&s->through, switches->all[i]->guid);
	if (!knows_an_end(s) || s->hops_followed > HOPS_FOLLOWED_MAX) {
		note(s, STRETCH_UNKNOWN, 0, 0);
	} else if (senders && places && s->is_of_interest && s->exits) {
		follow_all(s, senders, places);
		keep_exits(s);
	}
	end_stretches(s, until);
	free(senders);
	free(places);
	free(s->is_of_interest);
	free(s->exits);
}

static void begin(struct way_search *s, const struct ways_query *q, const struct route_map *map)
{
	*s = (struct way_search){ .query = q,
				  .map = map,
				  .stalls = { .from = q->from, .until = q->until },
				  .is_one_machine = q->end_count };
	for (int i = 0; i < STRETCH_KINDS; i++)
		s->lists[i] = json_array();
	for (size_t i = 0; i < q->through_count; i++)
		s->has_failed |= map_put(&s->through, q->through[i], s) < 0;
	for (size_t i = 0; i < q->end_count; i++) {
		s->has_failed |= map_put(&s->ends, q->ends[i].guid, s) < 0;
		s->is_one_machine &= q->ends[i].machine == q->ends->machine;
	}
}

static json_t *list_partitions(const struct way_search *s)
{
	json_t *ports = json_object();
	char guid[GUID_TEXT_LEN];

	for (size_t i = 0; i < s->query->end_count; i++) {
		const struct route_node *n = route_map_find(s->map, s->query->ends[i].guid);
		json_t *pkeys = n && n->pkeys ? json_array() : NULL;

		for (size_t k = 0; pkeys && k < n->pkey_count; k++)
			json_array_append_new(pkeys, json_integer(n->pkeys[k]));
		if (pkeys)
			json_object_set_new(ports, guid_format(guid, n->guid), pkeys);
	}
	return ports;
}

static json_t *finish(struct way_search *s)
{
	json_t *known = json_array();

	s->look++;
	end_stretches(s, s->query->until);
	for (size_t i = 0; i < s->query->through_count; i++) {
		if (route_map_find(s->map, s->query->through[i]))
			json_array_append_new(known, json_guid(s->query->through[i]));
	}
	json_t *answer =
		json_pack("{sb sb so so so so so}", "adaptive", s->map->mode & ROUTE_IS_ADAPTIVE,
			  "traffic", !s->lacks_stalls, "switches", known, "cables",
			  s->lists[STRETCH_CABLE], "breaks", s->lists[STRETCH_BREAK], "unknown",
			  s->lists[STRETCH_UNKNOWN], "pkeys", list_partitions(s));

	s->has_failed |=
		stall_log_finish(&s->stalls, s->map,
				 !s->query->has_no_ports ? is_on_their_way : NULL, s, answer) < 0;
	map_free(&s->all_exits, free);
	map_free(&s->through, NULL);
	map_free(&s->ends, NULL);
	map_free(&s->open, free);
	route_tree_free(&s->tree);
	if (!s->has_failed)
		return answer;
	json_decref(answer);
	return NULL;
}

json_t *ways_of_map(const struct ways_query *query, const struct route_map *map)
{
	struct way_search s;

	begin(&s, query, map);
	look(&s, query->from, query->from);
	stall_log_take_map(&s.stalls, map);
	return finish(&s);
}

struct way_replay {
	struct way_search search;
	struct route_map map;
	bool is_wanted[TABLE_BLOCKS], is_past_span;
	int64_t changed_from, changed_until; /* the records that no look has seen yet; or 0 */
};

static void look_at_changes(struct way_replay *r)
{
	int64_t from = r->search.query->from;

	if (!r->search.look)
		look(&r->search, from, from);
	else if (r->changed_from)
		look(&r->search, MAX(r->changed_from, from), MAX(r->changed_until, from));
	r->changed_from = 0;
}

static bool take_record(void *replay, const struct route_record *record)
{
	struct way_replay *r = replay;
	bool is_in_span = record->time > r->search.query->from;

	stall_log_take(&r->search.stalls, record);
	r->is_past_span |= record->time > r->search.query->until;
	if (r->is_past_span || record->kind == RECORD_STALL)
		return record->time - STALL_DELAY_MAX < r->search.query->until;
	if (is_in_span && (!r->search.look || record->time - r->changed_from > BATCH_TIME))
		look_at_changes(r);
	/* Only the blocks with the LIDs of the ports are kept, unless every host is a peer. */
	if (record->kind == RECORD_NODE && map_get(&r->search.ends, record->guid)) {
		r->is_wanted[record->number / LIDS_PER_BLOCK % TABLE_BLOCKS] = true;
		r->is_wanted[(record->number / LIDS_PER_BLOCK + 1) % TABLE_BLOCKS] |=
			record->detail;
	}
	if (record->kind == RECORD_BLOCK && !r->search.is_one_machine &&
	    !r->is_wanted[record->number % TABLE_BLOCKS])
		return true;
	int changed = route_map_apply(&r->map, record);

	r->search.lacks_stalls |=
		is_in_span && record->kind == RECORD_MODE && !(record->flags & ROUTE_HAS_STALLS);
	r->search.has_failed |= changed < 0;
	if (changed && is_in_span && record->kind != RECORD_MODE && record->kind != RECORD_PKEYS) {
		r->changed_from = r->changed_from ?: record->time;
		r->changed_until = record->time;
	}
	return changed >= 0;
}

json_t *ways_of_journal(const struct ways_query *query, int folder)
{
	struct way_replay *r = calloc(1, sizeof(*r));

	if (!r)
		return NULL;
	begin(&r->search, query, &r->map);
	route_files_read(folder, query->from, take_record, r);
	look_at_changes(r);
	json_t *answer = finish(&r->search);

	route_map_free(&r->map);
	free(r);
	return answer;
}
