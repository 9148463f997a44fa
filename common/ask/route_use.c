/* SPDX-License-Identifier: BSD-2-Clause */
#include <stdlib.h>
#include <string.h>

#include "common/ask/route_use.h"
#include "common/model/json.h"
#include "common/util/need.h"
#include "common/util/text.h"

/* A subnet manager routes around a dead cable or switch in this time. If not, that is a finding. */
#define REROUTING_TIME (30 * SEC)
/* Old and new tables, read side by side, can show a break that never was for this long. */
#define MIXED_TABLES_TIME (3 * SEC)

struct ways_query ways_query_of(const struct routes_query *q, const struct port_list *ports)
{
	struct way_end *ends = need(calloc(ports->count + 1, sizeof(*ends)));
	int64_t now = clock_wall();
	size_t count = q->has_no_ports ? 0 : ports->count;

	for (size_t i = 0; i < count; i++) {
		const struct compact_port *port = &ports->records[i]->port;

		ends[i].guid = port->guid;
		ends[i].machine =
			*port->host ? text_hash(port->host, strlen(port->host)) : port->node_guid;
	}
	return (struct ways_query){ ends,
				    count,
				    q->through,
				    q->through_count,
				    q->is_now ? now : q->from,
				    q->is_now ? now : q->until,
				    q->has_no_ports };
}

static void add_switch(struct routes_query *q, const struct store *store, uint64_t node_guid)
{
	const struct switch_status *sw = node_guid ? store_switch(store, node_guid) : NULL;

	for (size_t i = 0; sw && i < q->through_count; i++) {
		if (q->through[i] == sw->port.guid)
			return;
	}
	if (sw && q->through_count < THROUGH_MAX)
		q->through[q->through_count++] = sw->port.guid;
}

void target_routes_ask(struct target_routes *routes, struct snapshot *snapshot,
		       struct timeline *timeline, const char *ports, struct span span, bool is_now)
{
	struct routes_query q = { .is_now = is_now,
				  .from = span.from,
				  .until = span.until,
				  .peer = ports,
				  .has_no_ports = ports && !*ports };

	for (const struct fault *f = timeline->faults; f < timeline->faults + timeline->fault_count;
	     f++) {
		if (fault_overlaps(f, span.from, span.until))
			add_switch(&q, &snapshot->store, f->event.port.node_guid);
	}
	*routes = (struct target_routes){ .snapshot = snapshot,
					  .ports = ports && *ports ? need(strdup(ports)) : NULL,
					  .has_no_ports = q.has_no_ports,
					  .coverage = &timeline->coverage,
					  .span = span,
					  .is_now = is_now };
	if (ports)
		routes->count = snapshot->origin->read_routes(snapshot, &q, routes->answers);
}

void target_routes_free(struct target_routes *routes)
{
	while (routes->count)
		json_decref(routes->answers[--routes->count].ways);
	free(routes->ports);
}

/* Whether the list @key has an entry in @span. A @guid or a @num of 0 stands for any. */
static bool has_entry(const struct target_routes *routes, const json_t *ways, const char *key,
		      uint64_t guid, unsigned int num, struct span span)
{
	json_t *entry;
	size_t i;

	json_array_foreach(json_object_get(ways, key), i, entry) {
		if ((!guid || json_get_guid(entry, "guid") == guid) &&
		    (!num || json_get_number(entry, "num") == num) &&
		    (routes->is_now || (json_get_time(entry, "from") <= span.until &&
					json_get_time(entry, "until") >= span.from)))
			return true;
	}
	return false;
}

/* An engine's tables say nothing of a time at which it did not watch. */
static bool was_watching(const struct target_routes *routes, uint64_t sm, struct span span)
{
	struct sm_set own = { 0 };

	sm_set_add(&own, sm);
	struct spans holes = coverage_holes(routes->coverage, &own, NEEDS_ANY_VIEW);
	bool was = !spans_within(&holes, span.from, span.until);

	free(holes.all);
	return was;
}

static bool knows_switch(const json_t *ways, uint64_t guid)
{
	char text[GUID_TEXT_LEN];
	json_t *known;
	size_t i;

	guid_format(text, guid);
	json_array_foreach(json_object_get(ways, "switches"), i, known) {
		if (!strcmp(json_string_value(known) ?: "", text))
			return true;
	}
	return false;
}

static enum route_use use_by_engine(const struct target_routes *routes,
				    const struct engine_routes *engine, const struct fault *f,
				    struct span span)
{
	const struct event *e = &f->event;
	bool is_break = fault_kinds[e->type].concerns == CONCERNS_ROUTES;
	bool is_cable = !is_break && event_subject(e) != SUBJECT_SWITCH;
	const struct switch_status *sw = store_switch(&routes->snapshot->store, e->port.node_guid);
	uint64_t guid = sw ? sw->port.guid : e->port.guid;

	if (routes->has_no_ports || !was_watching(routes, engine->sm, span) ||
	    (!is_break &&
	     (json_get_flag(engine->ways, "adaptive") || !knows_switch(engine->ways, guid))))
		return ROUTES_NOT_KNOWN;
	if (has_entry(routes, engine->ways, is_break ? "breaks" : "cables", guid,
		      is_cable ? e->port.num : 0, span))
		return ROUTES_USE;
	return has_entry(routes, engine->ways, "unknown", 0, 0, span) ? ROUTES_NOT_KNOWN :
									ROUTES_AVOID;
}

/* Engines read the tables at different times. Where they differ, @preferred counts. */
static enum route_use use_by_engines(const struct target_routes *routes, const struct fault *f,
				     struct span span, enum route_use preferred)
{
	enum route_use use = ROUTES_NOT_KNOWN;

	for (size_t i = 0; i < routes->count && use != preferred; i++) {
		enum route_use known = use_by_engine(routes, &routes->answers[i], f, span);

		use = known == ROUTES_NOT_KNOWN ? use : known;
	}
	return use;
}

/* Whether the routes met the break @f when it was told, by which time the tables had it. */
static enum route_use use_when_told(const struct target_routes *routes, const struct fault *f)
{
	struct target_routes later = *routes;
	struct routes_query q = { .from = f->from, .until = f->event.time, .peer = routes->ports };

	later.span = (struct span){ q.until, q.until };
	later.ports = NULL;
	later.count = routes->snapshot->origin->read_routes(routes->snapshot, &q, later.answers);
	enum route_use use = use_by_engines(&later, f, later.span, ROUTES_USE);

	target_routes_free(&later);
	return use == ROUTES_USE ? ROUTES_MAY_USE : use;
}

enum route_use target_routes_use(const struct target_routes *routes, const struct fault *f)
{
	struct span span = { MAX(f->from, routes->span.from), MIN(f->until, routes->span.until) };
	int64_t start = routes->is_now ? clock_wall() : routes->span.from;
	bool was_down = event_state(&f->event) == STATE_DOWN && f->from < start;

	if (was_down && f->from < start - REROUTING_TIME)
		return ROUTES_AVOID;
	/* What fails is taken out of the routes at once, so those of just before it count. */
	if (!routes->is_now && span.from > routes->span.from)
		span.from--;
	/* Of what was down already, the engine that has seen it routed around knows the most. */
	enum route_use use = use_by_engines(routes, f, span, was_down ? ROUTES_AVOID : ROUTES_USE);

	if (use != ROUTES_USE && fault_kinds[f->event.type].concerns == CONCERNS_ROUTES &&
	    !routes->is_now && !routes->has_no_ports && span.until < f->event.time)
		return use_when_told(routes, f);
	/* The routes over a flapping cable change more often than they are read. */
	return use == ROUTES_AVOID && f->event.type == EVENT_LINK_FLAPPING ? ROUTES_NOT_KNOWN : use;
}

bool target_routes_are_broken(const struct target_routes *routes)
{
	json_t *entry;
	size_t i;

	for (const struct engine_routes *e = routes->answers; e < routes->answers + routes->count;
	     e++) {
		json_array_foreach(json_object_get(e->ways, "breaks"), i, entry) {
			struct span span = { json_get_time(entry, "from"),
					     json_get_time(entry, "until") };
			bool is_passing = span.from > routes->span.from &&
					  span.until < routes->span.until &&
					  span.until - span.from < MIXED_TABLES_TIME;

			if ((routes->is_now || !is_passing) &&
			    was_watching(routes, e->sm, routes->is_now ? routes->span : span))
				return true;
		}
	}
	return false;
}

bool target_routes_are_known(const struct target_routes *routes)
{
	for (const struct engine_routes *e = routes->answers; e < routes->answers + routes->count;
	     e++) {
		if (was_watching(routes, e->sm, routes->span) &&
		    !has_entry(routes, e->ways, "unknown", 0, 0, routes->span))
			return true;
	}
	return false;
}

/* A stall that was open when its engine died has no end. */
static bool was_seen(const struct target_routes *routes, uint64_t sm, const json_t *tree)
{
	int64_t from = MAX(json_get_time(tree, "from"), routes->span.from);

	return was_watching(routes, sm, (struct span){ from, from });
}

static bool has_root(const json_t *trees, const json_t *tree)
{
	json_t *other;
	size_t i;

	json_array_foreach(trees, i, other) {
		if (json_equal(json_object_get(other, "root"), json_object_get(tree, "root")))
			return true;
	}
	return false;
}

/* The engines of a subnet see the same trees, so one that has watched all the span speaks for them.
 */
json_t *target_routes_congestion(const struct target_routes *routes,
				 const struct snapshot *snapshot)
{
	json_t *trees = need(json_array()), *tree;
	struct sm_set heard = { 0 };
	size_t i;

	for (const struct engine_routes *e = routes->answers; e < routes->answers + routes->count;
	     e++) {
		json_array_foreach(json_object_get(e->ways, "congestion"), i, tree) {
			uint64_t guid = json_get_guid(json_object_get(tree, "root"), "guid");
			const struct switch_status *sw = store_switch(&snapshot->store, guid);
			struct sm_set own = snapshot_engines_of(
				snapshot, sw ? sw->port.node_guid : guid, &snapshot->engines);

			if (!sm_sets_overlap(&own, &heard) && was_seen(routes, e->sm, tree) &&
			    !has_root(trees, tree))
				json_array_append(trees, tree);
		}
		if (json_get_flag(e->ways, "traffic") && was_watching(routes, e->sm, routes->span))
			sm_set_add(&heard, e->sm);
	}
	return trees;
}

const json_t *target_routes_traffic(const struct target_routes *routes)
{
	for (const struct engine_routes *e = routes->answers; e < routes->answers + routes->count;
	     e++) {
		if (json_get_flag(e->ways, "traffic") && was_watching(routes, e->sm, routes->span))
			return e->ways;
	}
	return NULL;
}

const json_t *target_routes_pkeys(const struct target_routes *routes, uint64_t guid)
{
	struct span end = { routes->span.until, routes->span.until };
	char text[GUID_TEXT_LEN];

	guid_format(text, guid);
	for (const struct engine_routes *e = routes->answers; e < routes->answers + routes->count;
	     e++) {
		const json_t *pkeys = json_object_get(json_object_get(e->ways, "pkeys"), text);

		if (pkeys && was_watching(routes, e->sm, end))
			return pkeys;
	}
	return NULL;
}
