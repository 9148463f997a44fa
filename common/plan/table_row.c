/* SPDX-License-Identifier: BSD-2-Clause */
#include <stdio.h>
#include <string.h>

#include "common/plan/port_label.h"
#include "common/plan/table_row.h"
#include "common/util/text.h"

static int add_name(struct reading *r, const char *name, int whole)
{
	size_t known = r->plan->node_count, len = strlen(name);

	if (len >= NAME_LEN)
		return reading_fail(r, "the name \"%.40s...\" is longer than %d bytes", name,
				    NAME_LEN - 1);
	int node = planned_add_node(r, text_hash(name, len), name);

	if (node >= 0 && (whole >= 0 || (size_t)node == known))
		r->plan->nodes[node].whole = (uint32_t)(whole >= 0 ? whole : node);
	return node;
}

/* An NDT file repeats a host's name before its adapter's, as in "node01 mlx5_0". */
static const char *without_name(const char *text, const char *name)
{
	size_t len = strlen(name);

	if (strncasecmp(text, name, len) != 0 || text[len] != ' ')
		return text;
	return text + len + 1;
}

static int check_numbering(struct reading *r, uint32_t number, enum port_numbering numbering)
{
	struct planned_node *node = &r->plan->nodes[number];

	node->has_plain_port |= numbering == NUMBERING_PLAIN;
	node->has_split_port |= numbering == NUMBERING_SPLIT;
	if (!node->has_plain_port || !node->has_split_port)
		return 0;
	return reading_fail(
		r,
		"%s has both split ports and plain numbers, which may count cages or ports; write a whole cage as 21/1",
		planned_name(r->plan, number));
}

static int read_end(struct reading *r, const char *const cells[COLUMN_ROLES],
		    struct planned_cable *cable, int i)
{
	const char *name = cells[COLUMN_NAME];
	struct port_label port, adapter;
	char part[2 * NAME_LEN];

	if (!*name)
		return reading_fail(
			r,
			"\"%s\" has no name beside it; write the name in every row, also where cells are merged",
			cells[*cells[COLUMN_PORT] ? COLUMN_PORT : COLUMN_ADAPTER]);
	if (!port_label_parse(without_name(cells[COLUMN_PORT], name), &port))
		return reading_fail(
			r,
			"\"%s\" is not a port; write it like 21, 11/2, Blade 3_Port 1/20 or mlx5_0",
			cells[COLUMN_PORT]);
	if (!port_label_parse(without_name(cells[COLUMN_ADAPTER], name), &adapter) ||
	    (adapter.num && !*adapter.adapter))
		return reading_fail(r, "\"%s\" is not an adapter; write it like mlx5_0 or HCA-1",
				    cells[COLUMN_ADAPTER]);
	const char *device = *adapter.adapter ? adapter.adapter : port.adapter;
	int node = add_name(r, name, -1);

	if (node >= 0 && (*device || *port.chip)) {
		snprintf(part, sizeof(part), "%s%s%s", name, *device ? " " : port.chip, device);
		node = add_name(r, part, node);
	}
	if (node < 0)
		return -1;
	cable->nodes[i] = (uint32_t)node;
	cable->ports[i] = port.num ? port.num : adapter.num;
	return check_numbering(r, cable->nodes[i], port.numbering);
}

static bool is_blank(const char *const cells[COLUMN_ROLES])
{
	for (int role = 0; role < COLUMN_ROLES; role++) {
		if (*cells[role] && strcmp(cells[role], "-") != 0)
			return false;
	}
	return true;
}

int table_row_read(struct reading *r, const struct columns *columns, const char *const *cells,
		   size_t count)
{
	struct planned_cable cable = { 0 };
	const char *ends[2][COLUMN_ROLES];

	for (int i = 0; i < 2; i++) {
		for (int role = 0; role < COLUMN_ROLES; role++) {
			int column = columns->of[i][role];

			ends[i][role] = column >= 0 && column < (int)count ? cells[column] : "";
		}
	}
	if (is_blank(ends[0]) || is_blank(ends[1]) || *ends[0][COLUMN_NAME] == '#')
		return 0;
	if (read_end(r, ends[0], &cable, 0) < 0 || read_end(r, ends[1], &cable, 1) < 0)
		return -1;
	if (!cable.ports[0] && !cable.ports[1])
		return reading_fail(r, "neither %s nor %s has the number of a port",
				    planned_name(r->plan, cable.nodes[0]),
				    planned_name(r->plan, cable.nodes[1]));
	return planned_add_cable(r, cable);
}
