/* SPDX-License-Identifier: BSD-2-Clause */
#include <string.h>

#include "common/ask/trace.h"
#include "common/model/address/place.h"
#include "common/model/event/event_text.h"
#include "common/model/json.h"
#include "common/model/store/host.h"
#include "common/routes/route_tree.h"
#include "common/util/need.h"
#include "common/util/text.h"

struct trace {
	struct snapshot *snapshot;
	const struct store *store;
	const struct route_map *map;
	const struct port_status *from, *to;
	unsigned int lid;
	json_t *hops, *narrowest;
	uint32_t least_rate;
	struct buffer problem; /* why it does not work, or is not known to */
	bool is_unknown;
};

bool trace_find_end(struct trace_end *end, struct snapshot *snapshot, const struct buffer *text,
		    struct buffer *problem)
{
	struct analysis *a = &end->analysis;
	const struct targets *t = &a->question.targets;
	char *word = text->data;

	*end = (struct trace_end){ .analysis.snapshot = snapshot };
	question_read(&a->question, &(struct why_request){ &word, 1, .text = text }, 0, snapshot);
	if (t->problem.len) {
		buffer_printf(problem, "%s", t->problem.data);
		return false;
	}
	analysis_find_present_ports(a);
	if (a->question.rails.count && analysis_lacks_rail(a, a->question.rails.all))
		a->port_count = 0;
	if (t->count == 1 && t->all->port && t->all->port->target.kind == TARGET_LID)
		end->lid = (uint16_t)t->all->port->target.value;
	if (a->machine_count > 1 || (!a->port_count && targets_have_switch(t)))
		buffer_printf(problem, "%.100s is %s; a path is between two hosts", word,
			      a->port_count ? "more than one host" : "a switch");
	return !problem->len;
}

/* The cable in that port, or NULL. */
static json_t *cross_cable(struct trace *t, struct link_end end, const char *place)
{
	const struct link_status *link = store_link(t->store, end);
	struct link_view view;

	if (!link || !link_view_of(t->store, link, &view))
		return NULL;
	json_t *whole = need(json_link(&view, NULL)), *cable = need(json_rate(link->rate));

	json_array_extend(json_object_get(whole, "problems"), json_object_get(whole, "findings"));
	json_object_set(cable, "state", json_object_get(whole, "state"));
	json_object_set(cable, "problems", json_object_get(whole, "problems"));
	json_decref(whole);
	if (!t->narrowest || rate_in_mbits(link->rate) < t->least_rate) {
		json_decref(t->narrowest);
		t->narrowest = need(json_rate(link->rate));
		t->least_rate = rate_in_mbits(link->rate);
		json_object_set_new(t->narrowest, "place", json_string(place));
	}
	return cable;
}

static void add_hop(struct trace *t, const struct switch_status *sw, uint8_t in, uint8_t out)
{
	char name[NAME_LEN], place[LABEL_LEN];

	text_format(place, sizeof(place), "%s:%u", switch_short_name(name, sw->port.name), out);
	json_array_append_new(
		t->hops,
		need(json_pack("{ss so si so so*}", "name", sw->port.name, "node_guid",
			       json_guid(sw->port.node_guid), "in", in, "out",
			       out == NO_PORT ? json_null() : json_integer(out), "cable",
			       cross_cable(t, (struct link_end){ sw->port.guid, out }, place))));
}

static void describe_end(struct trace *t, const struct switch_status *sw, enum outcome outcome,
			 uint8_t out)
{
	static const char *const endings[] = { [OUTCOME_NO_LINK] = "which has no link",
					       [OUTCOME_WRONG_NODE] = "which leads to another node",
					       [OUTCOME_LOOP] = "which closes a loop" };
	char room[NAME_LEN];
	const char *name = switch_short_name(room, sw->port.name);

	t->is_unknown = outcome == OUTCOME_UNKNOWN;
	if (outcome == OUTCOME_UNKNOWN)
		buffer_printf(&t->problem, "the table of %s has not been read", name);
	else if (outcome == OUTCOME_NO_ENTRY)
		buffer_printf(&t->problem, "%s has no route to LID %u", name, t->lid);
	else if (outcome != OUTCOME_ARRIVES)
		buffer_printf(&t->problem, "%s sends LID %u to port %u, %s", name, t->lid, out,
			      endings[outcome]);
}

static void walk(struct trace *t, const struct route_node *from, const struct route_node *to)
{
	const struct route_link *link = &from->links[0];
	struct map passed = { 0 };

	for (enum outcome outcome = OUTCOME_GOES_ON;
	     outcome == OUTCOME_GOES_ON && link->far != to;) {
		const struct route_node *at = link->far;
		const struct switch_status *sw = at ? store_switch(t->store, at->guid) : NULL;
		uint8_t out;

		if (!sw) {
			buffer_printf(&t->problem, "no switch joins them");
			break;
		}
		need_success(map_put(&passed, at->guid, t));
		outcome = route_step(at, to, t->lid, &out);
		add_hop(t, sw, link->far_num, out);
		if (outcome == OUTCOME_GOES_ON && map_get(&passed, at->links[out].far->guid))
			outcome = OUTCOME_LOOP;
		if (outcome == OUTCOME_GOES_ON)
			link = &at->links[out];
		else
			describe_end(t, sw, outcome, out);
	}
	map_free(&passed, NULL);
}

/* The partitions in which the two can talk, or NULL if that is not known. */
static json_t *shared_partitions(const struct route_map *map, const struct port_status *first,
				 const struct port_status *second)
{
	const struct route_node *a = route_map_find(map, first->port.guid),
				*b = route_map_find(map, second->port.guid);
	json_t *shared = a && b && a->pkeys && b->pkeys ? need(json_array()) : NULL;

	for (size_t i = 0; shared && i < a->pkey_count; i++) {
		for (size_t k = 0; k < b->pkey_count; k++) {
			if (pkeys_can_talk(a->pkeys[i], b->pkeys[k]))
				json_array_append_new(
					shared, json_sprintf("0x%04x", a->pkeys[i] & ~PKEY_FULL));
		}
	}
	return shared;
}

static void follow(struct trace *t)
{
	const struct route_node *from = route_map_find(t->map, t->from->port.guid),
				*to = route_map_find(t->map, t->to->port.guid);
	const struct port_status *worse =
		t->from->state == STATE_DOWN || t->to->state == STATE_UP ? t->from : t->to;

	t->is_unknown = worse->state != STATE_DOWN && (worse->state != STATE_UP || !from || !to);
	if (worse->state != STATE_UP)
		buffer_printf(&t->problem, "%s is %s", worse->port.name,
			      worse->state == STATE_DOWN ? "down" : "out of view");
	else if (!from || !to)
		buffer_printf(&t->problem, "the forwarding tables have not been read");
	else
		walk(t, from, to);
}

static json_t *trace_one(struct snapshot *snapshot, const struct route_map *map,
			 const struct port_status *from, const struct port_status *to,
			 unsigned int lid)
{
	struct trace t = { snapshot, &snapshot->store,		map, from, to,
			   lid,	     .hops = need(json_array()) };
	json_t *first = cross_cable(&t, (struct link_end){ from->port.guid, from->port.num },
				    from->port.name);
	json_t *partitions = shared_partitions(map, from, to);
	int64_t read_at = map->read_at[lid / LIDS_PER_BLOCK % TABLE_BLOCKS];

	follow(&t);
	if (!t.problem.len && partitions && !json_array_size(partitions))
		buffer_printf(&t.problem,
			      "they share no partition of which either is a full member");
	if (!t.problem.len && (from->host_state == STATE_DOWN || to->host_state == STATE_DOWN))
		buffer_printf(&t.problem,
			      "the route is whole, but the kernel behind %s does not answer",
			      (to->host_state == STATE_DOWN ? to : from)->port.name);
	json_t *works = t.is_unknown ? json_null() : json_boolean(!t.problem.len);

	return need(json_pack("{so so si so so* so* so so* so? so*}", "from",
			      json_port(&from->port), "to", json_port(&to->port), "lid", lid,
			      "works", works, "problem",
			      t.problem.len ? json_take_text(&t.problem) : NULL, "cable", first,
			      "hops", t.hops, "narrowest", t.narrowest, "partitions", partitions,
			      "read_at", read_at ? json_time(read_at) : NULL));
}

static bool are_apart(const struct route_map *map, const struct port_status *a,
		      const struct port_status *b)
{
	json_t *shared = shared_partitions(map, a, b);
	bool is_none = shared && !json_array_size(shared);

	json_decref(shared);
	return is_none;
}

/* The port of @other with the same device as @own; or else its best. @is_same says which. */
static const struct port_status *partner_of(const struct route_map *map,
					    const struct port_status *own,
					    const struct analysis *other, bool *is_same)
{
	const struct port_status *best = NULL;
	char rail[NAME_LEN], other_rail[NAME_LEN];
	int best_rank = -1;

	for (size_t i = 0; i < other->port_count; i++) {
		const struct port_status *p = &other->ports[i].status;
		int rank =
			4 * !strcmp(rail_name(rail, &own->port), rail_name(other_rail, &p->port)) +
			2 * !are_apart(map, own, p) + (p->state == STATE_UP);

		if (rank > best_rank && p->port.guid != own->port.guid) {
			best = p;
			best_rank = rank;
		}
	}
	*is_same = best_rank >= 4;
	return best;
}

static void trace_pair(json_t *paths, const struct trace_end ends[2], const struct route_map *map,
		       const struct port_status *a, const struct port_status *b)
{
	const struct port_status *ports[2] = { a, b };

	for (unsigned int offset = 0; offset < 1U << MAX(a->port.lmc, b->port.lmc); offset++) {
		for (int to = 1; to >= 0; to--) {
			const struct port *port = &ports[to]->port;

			if (ends[to].lid ? !offset : offset < 1U << port->lmc)
				json_array_append_new(
					paths,
					trace_one(ends->analysis.snapshot, map, ports[!to],
						  ports[to], ends[to].lid ?: port->lid + offset));
		}
	}
}

/* A rail that the other host lacks is left out if it is meant for another partition. */
static void trace_rails(json_t *paths, const struct trace_end ends[2], const struct route_map *map,
			bool takes_apart)
{
	struct map paired = { 0 };

	for (int side = 0; side < 2; side++) {
		const struct analysis *own = &ends[side].analysis;

		for (const struct target_port *p = own->ports; p < own->ports + own->port_count;
		     p++) {
			bool is_same;
			const struct port_status *other =
				partner_of(map, &p->status, &ends[!side].analysis, &is_same);

			if (!other || (side && map_get(&paired, p->status.port.guid)) ||
			    (!is_same && !takes_apart && are_apart(map, &p->status, other)))
				continue;
			need_success(map_put(&paired, other->port.guid, paths));
			trace_pair(paths, ends, map, side ? other : &p->status,
				   side ? &p->status : other);
		}
	}
	map_free(&paired, NULL);
}

json_t *trace_answer(const struct trace_end ends[2], const struct route_map *map)
{
	json_t *paths = need(json_array()), *unknown = need(json_array());

	for (int side = 0; side < 2; side++) {
		if (!ends[side].analysis.port_count)
			json_array_append_new(unknown, json_string(side ? "to" : "from"));
	}
	/* Any load looks through the whole fabric, so one for all is quicker than one for each hop.
	 */
	snapshot_load_ports(ends[0].analysis.snapshot, "");
	snapshot_load_links(ends[0].analysis.snapshot, "");
	trace_rails(paths, ends, map, false);
	if (!json_array_size(paths))
		trace_rails(paths, ends, map, true);
	return need(json_pack("{sb sb so so}", "adaptive", map->mode & ROUTE_IS_ADAPTIVE,
			      "outdated", map->mode & ROUTE_IS_STALE, "unknown", unknown, "paths",
			      paths));
}
