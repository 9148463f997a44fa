/* SPDX-License-Identifier: BSD-2-Clause */
#include <stdlib.h>

#include "common/ask/paths.h"
#include "common/util/array.h"
#include "common/util/need.h"

/* The cables of the leaves alone show every path of up to this many hops between them. */
#define NEAR_HOPS 2

struct vertex {
	uint64_t guid;
	bool is_leaf, is_on_path;
	unsigned int hops; /* from the start of the search, plus 1; or 0 if it was not reached */
	struct edge {
		struct vertex *far;
		uint8_t num, far_num;
		bool is_taken;
	} * edges;
	size_t edge_count;
};

static struct vertex *vertex_of(struct map *graph, uint64_t guid)
{
	struct vertex *v = map_get(graph, guid);

	if (!v) {
		v = need(calloc(1, sizeof(*v)));
		v->guid = guid;
		need_success(map_put(graph, guid, v));
	}
	return v;
}

static void vertex_free(void *vertex)
{
	free(((struct vertex *)vertex)->edges);
	free(vertex);
}

static void build(struct map *graph, const struct store *store, const struct map *leaves)
{
	const struct map_entry *leaf;

	map_free(graph, vertex_free);
	LIST_FOREACH(leaf, &leaves->all, link)
		vertex_of(graph, leaf->by_key.key)->is_leaf = true;
	foreach_stored_link(link, store) {
		const struct switch_status *ends[2] = { store_switch(store, link->end[0].guid),
							store_switch(store, link->end[1].guid) };

		for (int i = 0; ends[0] && ends[1] && i < 2; i++) {
			struct vertex *v = vertex_of(graph, ends[i]->port.node_guid);
			struct edge edge = { vertex_of(graph, ends[1 - i]->port.node_guid),
					     link->end[i].num, link->end[1 - i].num, false };

			*(struct edge *)need(ARRAY_APPEND(v->edges, v->edge_count)) = edge;
		}
	}
}

/*
 * Marks the shortest paths from @start to the other leaves. Returns the hops to the furthest leaf,
 * or UINT_MAX if one cannot be reached.
 */
static unsigned int mark_paths(struct map *graph, struct vertex *start, struct vertex **queue)
{
	unsigned int most = 0;
	size_t count = 1;

	map_foreach(struct vertex, v, graph) {
		v->hops = v == start;
		v->is_on_path = v->is_leaf;
	}
	queue[0] = start;
	for (size_t i = 0; i < count; i++) {
		for (struct edge *e = queue[i]->edges; e < queue[i]->edges + queue[i]->edge_count;
		     e++) {
			if (!e->far->hops) {
				e->far->hops = queue[i]->hops + 1;
				queue[count++] = e->far;
			}
		}
	}
	while (count--) {
		struct vertex *v = queue[count];

		for (struct edge *e = v->edges; v->is_on_path && e < v->edges + v->edge_count;
		     e++) {
			if (e->far->hops + 1 == v->hops)
				e->is_taken = e->far->is_on_path = true;
		}
	}
	map_foreach(struct vertex, v, graph) {
		if (v->is_leaf)
			most = MAX(most, v->hops ? v->hops - 1 : UINT_MAX);
	}
	return most;
}

/* Returns false if two leaves are further apart than @hops_max. */
static bool mark_all_paths(struct map *graph, unsigned int hops_max)
{
	struct vertex **queue = need(calloc(graph->index.count + 1, sizeof(void *)));
	bool are_near = true;

	map_foreach(struct vertex, leaf, graph) {
		if (are_near && leaf->is_leaf)
			are_near = mark_paths(graph, leaf, queue) <= hops_max;
	}
	free(queue);
	return are_near;
}

static void load_cables_of(struct snapshot *snapshot, const struct map *leaves)
{
	const struct map_entry *leaf;
	struct buffer query = { 0 };
	char guid[GUID_TEXT_LEN];

	LIST_FOREACH(leaf, &leaves->all, link)
		buffer_printf(&query, "%sswitch:%s",
			      query.len ? "," : "peer=", guid_format(guid, leaf->by_key.key));
	if (query.len)
		snapshot_load_links(snapshot, query.data);
	buffer_free(&query);
}

void paths_find(struct paths *paths, struct snapshot *snapshot, const struct map *leaves,
		bool peer_is_unknown)
{
	struct map graph = { 0 };

	load_cables_of(snapshot, leaves);
	build(&graph, &snapshot->store, leaves);
	if (!peer_is_unknown && !mark_all_paths(&graph, NEAR_HOPS)) {
		snapshot_load_links(snapshot, "");
		build(&graph, &snapshot->store, leaves);
		mark_all_paths(&graph, UINT_MAX);
	}
	map_foreach(struct vertex, v, &graph) {
		for (const struct edge *e = v->edges; e < v->edges + v->edge_count; e++) {
			if (!e->is_taken && !(peer_is_unknown && v->is_leaf))
				continue;
			need_success(map_put(&paths->switches, v->guid, paths) |
				     map_put(&paths->switches, e->far->guid, paths));
			need_success(
				map_put(&paths->cables, end_key(v->guid, e->num), paths) |
				map_put(&paths->cables, end_key(e->far->guid, e->far_num), paths));
		}
	}
	map_free(&graph, vertex_free);
}

void paths_free(struct paths *paths)
{
	map_free(&paths->switches, NULL);
	map_free(&paths->cables, NULL);
}
