/* SPDX-License-Identifier: BSD-2-Clause */
#include <poll.h>
#include <stdlib.h>

#include "common/ask/route_use.h"
#include "common/util/need.h"
#include "plugin/server/api/ways.h"

#define PAUSE_MS 50

bool ways_await_tables(struct history *h, int64_t deadline)
{
	bool is_stale = held_routes_take(&h->routes)->mode & ROUTE_IS_STALE;

	held_routes_release(&h->routes);
	if (!is_stale || clock_mono() >= deadline)
		return false;
	poll(NULL, 0, PAUSE_MS);
	return true;
}

static json_t *present_ways(struct history *h, const struct ways_query *query)
{
	json_t *answer = ways_of_map(query, held_routes_take(&h->routes));

	held_routes_release(&h->routes);
	return need(answer);
}

json_t *ways_answer(struct history *h, const struct filter *ports, const struct routes_query *q)
{
	int64_t deadline = clock_mono() + FRESH_TABLES_WAIT;
	struct port_list list;

	monitor_lock(&h->monitor);
	need_success(ports_select(&h->store.ports, ports, PORTS_ALL, &list));
	monitor_unlock(&h->monitor);
	struct routes_query own = *q;

	own.has_no_ports = !ports->items;
	struct ways_query query = ways_query_of(&own, &list);
	int folder = q->is_now ? -1 : history_open_journal(h);
	json_t *answer =
		q->is_now ? present_ways(h, &query) : need(ways_of_journal(&query, folder));

	/* Old tables are waited for only where they would blame something. */
	if (q->is_now && (json_array_size(json_object_get(answer, "cables")) ||
			  json_array_size(json_object_get(answer, "breaks")))) {
		while (ways_await_tables(h, deadline))
			continue;
		json_decref(answer);
		answer = present_ways(h, &query);
	}
	close_fd(&folder);
	free((void *)query.ends);
	port_list_free(&list);
	return answer;
}
