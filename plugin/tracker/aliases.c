/* SPDX-License-Identifier: BSD-2-Clause */
#include "plugin/tracker/aliases.h"

#include <stdlib.h>
#include <string.h>

#define BLOCKS_MAX ((ALIASES_MAX + 1) / GUIDS_PER_BLOCK)

void aliases_set(struct graph *g, struct node *n, const uint64_t *aliases)
{
	size_t size = aliases_size(aliases);

	if (size == aliases_size(n->port.aliases) &&
	    (!aliases || !n->port.aliases || !memcmp(aliases, n->port.aliases, size)))
		return;
	struct port port = port_from(&n->port);

	port.aliases = aliases;
	if (!compact_port_set(&n->port, &port))
		return;
	graph_mark_node(g, n);
	g->may_have_aliases = g->unsaved = true;
}

static int compare_ports(const void *a, const void *b)
{
	return compare_numbers(((const struct alias *)a)->port, ((const struct alias *)b)->port);
}

static int compare_aliases(const void *a, const void *b)
{
	const struct alias *x = a, *y = b;

	return x->port == y->port ? compare_numbers(x->guid, y->guid) : compare_ports(a, b);
}

static bool is_present(const struct node *n)
{
	return !n->missing_since && own_cable(n) && own_cable(n)->state == LINK_UP;
}

void aliases_take_table(struct graph *g, struct alias *all, size_t count)
{
	struct alias_room room;

	qsort(all, count, sizeof(*all), compare_aliases);
	for (size_t i = 0; i < count;) {
		struct node *n = graph_find(g, all[i].port);
		size_t taken = 0;

		for (uint64_t port = all[i].port; i < count && all[i].port == port; i++) {
			if (taken < ALIASES_MAX)
				room.guids[taken++] = all[i].guid;
		}
		room.guids[taken] = 0;
		if (n && !is_switch(n))
			aliases_set(g, n, room.guids);
	}
	if (!g->may_have_aliases)
		return;
	foreach_node(n, &g->ports) {
		struct alias wanted = { .port = n->port.guid };

		if (n->port.aliases && is_present(n) &&
		    !bsearch(&wanted, all, count, sizeof(*all), compare_ports))
			aliases_set(g, n, NULL);
	}
}

void aliases_ask(struct scheduler *s, struct node *n)
{
	free(n->aliases_read);
	n->aliases_read = NULL;
	n->alias_block = 0;
	schedule_ask(s, (struct end){ n, 0 }, ASK_ALIASES, READ_POLL);
}

/* Adds a block's aliases to those read so far. Returns whether the block had any. */
static bool collect(struct node *n, const uint64_t *guids)
{
	size_t count = n->aliases_read ? aliases_count(n->aliases_read->guids) : 0, before = count;

	for (size_t i = 0; i < GUIDS_PER_BLOCK && count < ALIASES_MAX; i++) {
		if (!guids[i] || guids[i] == n->port.guid)
			continue;
		if (!n->aliases_read)
			n->aliases_read = calloc(1, sizeof(*n->aliases_read));
		if (n->aliases_read)
			n->aliases_read->guids[count++] = guids[i];
	}
	return count > before;
}

void aliases_take_block(struct scheduler *s, struct node *n, const uint64_t *guids)
{
	/* Virtual functions fill the table from its start, so an empty block ends it. */
	if (guids && collect(n, guids) && ++n->alias_block < BLOCKS_MAX) {
		schedule_ask(s, (struct end){ n, 0 }, ASK_ALIASES, READ_POLL);
		return;
	}
	if (!n->has_virtual_ports)
		aliases_set(s->reach->graph, n, n->aliases_read ? n->aliases_read->guids : NULL);
	free(n->aliases_read);
	n->aliases_read = NULL;
}
