/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The rows that the fabric bears out take their cables first. Only then do the others look for
 * what is in their ports, since a host's name alone stands for any port that no other row took.
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "common/model/address/place.h"
#include "common/plan/compare_names.h"
#include "common/plan/port_label.h"
#include "common/util/text.h"

#define ROW_RANGES_MAX 12
#define ROWS_TEXT_LEN (ROW_RANGES_MAX * 24 + 32)

/* The kinds of cable that a table has for a node. */
enum { HOST_CABLES = 1 << 0, SWITCH_CABLES = 1 << 1 };

struct name_comparison {
	struct comparison *c;
	/* For each node of the plan, the fabric's nodes that it stands for, or NULL. */
	const struct index_entry **named;
	/* For each unknown name, a list of the ends that have it, by their numbers. */
	uint32_t *first_end, *next_end;
	bool *is_borne_out; /* for each cable of the plan */
};

static size_t count_switches(const struct index_entry *e)
{
	size_t count = 0;

	for (; e; e = index_next(e)) {
		const struct fabric_node *node = e->item;

		count += node->is_switch && node->has_link;
	}
	return count;
}

/* A host has many adapters, but a name that fits several switches does not say which is meant. */
static void look_up_names(struct name_comparison *n)
{
	for (uint32_t i = 0; i < n->c->plan->node_count; i++) {
		const struct index_entry *e =
			fabric_nodes_named(&n->c->nodes, planned_name(n->c->plan, i));

		n->named[i] = count_switches(e) > 1 ? NULL : e;
		n->first_end[i] = NO_NUMBER;
	}
}

static struct fabric_node *only_node(const struct index_entry *e)
{
	return e && !index_next(e) ? e->item : NULL;
}

static bool is_end_of(const struct name_comparison *n, const struct planned_cable *row, int i,
		      const struct peer *end)
{
	if (row->ports[i] && row->ports[i] != end->num)
		return false;
	for (const struct index_entry *e = n->named[row->nodes[i]]; e; e = index_next(e)) {
		if (((const struct fabric_node *)e->item)->by_guid.key == end->node_guid)
			return true;
	}
	return false;
}

/* Whether the cable, whose end @far is away from the row's end @i, is the one looked for. */
typedef bool cable_test(const struct name_comparison *n, const struct planned_cable *row, int i,
			const struct cabling_entry *cable, int far);

/* Returns a cable that passes @test, in one of the ports that the row's end @i may stand for. */
static struct cabling_entry *find_cable(const struct name_comparison *n,
					const struct planned_cable *row, int i, cable_test *test,
					int *far)
{
	for (const struct index_entry *e = n->named[row->nodes[i]]; e; e = index_next(e)) {
		uint64_t guid = ((const struct fabric_node *)e->item)->by_guid.key;
		struct cabling_entry *cable;

		if (row->ports[i]) {
			cable = cabling_at(n->c->fabric, guid, row->ports[i], far);
			if (cable && test(n, row, i, cable, *far))
				return cable;
			continue;
		}
		index_foreach(end, &n->c->fabric->by_node, guid) {
			cable = end->item;
			*far = end == &cable->by_node[0];
			if (test(n, row, i, cable, *far))
				return cable;
		}
	}
	return NULL;
}

static unsigned int kind_of(const struct cabling_entry *cable)
{
	return cable->is_on_switch[0] && cable->is_on_switch[1] ? SWITCH_CABLES : HOST_CABLES;
}

/* No table has the links between a director's chips, or that to a switch's aggregation node. */
static bool is_internal(const struct cabling_entry *cable)
{
	char chip[CHIP_LEN], blade[CHIP_LEN], names[2][NAME_LEN];

	for (int i = 0; i < 2; i++) {
		if (!cable->is_on_switch[i] && strstr(cable->ends[i].name, "Aggregation Node"))
			return true;
	}
	return director_chip(cable->ends[0].name, chip, blade) &&
	       director_chip(cable->ends[1].name, chip, blade) &&
	       !strcmp(switch_short_name(names[0], cable->ends[0].name),
		       switch_short_name(names[1], cable->ends[1].name));
}

/* A table covers a cable if it has one of that kind for each switch on it, or else for each host.
 */
static bool is_covered(const struct name_comparison *n, const struct cabling_entry *cable)
{
	for (int i = 0; i < 2; i++) {
		if (!cable->is_on_switch[i] && cable->is_on_switch[!i])
			continue;
		if (!(fabric_node_of(&n->c->nodes, cable->ends[i].node_guid)->planned &
		      kind_of(cable)))
			return false;
	}
	return !is_internal(cable);
}

static bool leads_as_planned(const struct name_comparison *n, const struct planned_cable *row,
			     int i, const struct cabling_entry *cable, int far)
{
	return is_end_of(n, row, !i, &cable->ends[far]);
}

/* Another row may have taken a host's cable, or the table may leave it out on purpose. */
static bool may_be_meant(const struct name_comparison *n, const struct planned_cable *row, int i,
			 const struct cabling_entry *cable, int far)
{
	const struct fabric_node *only = only_node(n->named[row->nodes[i]]);

	if (row->ports[i] && (only || cable->is_on_switch[!far]))
		return true;
	return !cable->is_claimed[!far] && ((only && !only->is_switch) || is_covered(n, cable));
}

static bool is_switch(const struct index_entry *named)
{
	return named && ((const struct fabric_node *)named->item)->is_switch;
}

static void mark_covered(const struct name_comparison *n, const struct planned_cable *row)
{
	const struct index_entry *ends[2] = { n->named[row->nodes[0]], n->named[row->nodes[1]] };
	unsigned int kind = is_switch(ends[0]) && is_switch(ends[1]) ? SWITCH_CABLES : HOST_CABLES;

	for (int i = 0; i < 2 && ends[0] && ends[1]; i++) {
		for (const struct index_entry *e = ends[i]; e; e = index_next(e))
			((struct fabric_node *)e->item)->planned |= kind;
	}
}

static struct peer end_of_row(const struct name_comparison *n, const struct planned_cable *row,
			      int i)
{
	const struct fabric_node *node = only_node(n->named[row->nodes[i]]);
	struct peer end = { .node_guid = node ? node->peer->node_guid : 0, .num = row->ports[i] };

	text_copy(end.name, NAME_LEN, planned_name(n->c->plan, row->nodes[i]));
	return end;
}

static void tell_row(const struct name_comparison *n, struct cable_check *check)
{
	struct plan_difference d = { 0 };

	for (int i = 0; i < 2; i++) {
		d.ends[i] = end_of_row(n, check->planned, i);
		if (check->found[i])
			d.ends[i].node_guid = check->found[i]->ends[!check->far[i]].node_guid;
		check->ends[i] = d.ends[i];
		check->is_on_switch[i] = is_switch(n->named[check->planned->nodes[i]]);
	}
	comparison_tell_cable(n->c, check, &d);
}

static bool take_planned_cable(const struct name_comparison *n, const struct planned_cable *row)
{
	/* The search is shortest from an end that is a single port. */
	int far, i = !row->ports[0] || !only_node(n->named[row->nodes[0]]);
	struct cabling_entry *cable = find_cable(n, row, i, leads_as_planned, &far);

	if (!cable)
		return false;
	cable->is_accounted_for = cable->is_claimed[0] = cable->is_claimed[1] = true;
	if (!comparison_is_sound(n->c, row, cable)) {
		struct cable_check check = { .planned = row, .found = { cable, cable } };

		check.far[i] = far;
		check.far[!i] = !far;
		tell_row(n, &check);
	}
	return true;
}

/* A row with an unknown name is told with that name, and what is in its other port is not told. */
static void check_other_row(const struct name_comparison *n, const struct planned_cable *row)
{
	struct cable_check check = { .planned = row };

	for (int i = 0; i < 2; i++) {
		check.found[i] = find_cable(n, row, i, may_be_meant, &check.far[i]);
		if (check.found[i])
			check.found[i]->is_accounted_for =
				check.found[i]->is_claimed[!check.far[i]] = true;
	}
	if (n->named[row->nodes[0]] && n->named[row->nodes[1]])
		tell_row(n, &check);
}

/* The adapters of a host that is absent are told under the host's name, and so are chips. */
static void list_unknown_ends(const struct name_comparison *n)
{
	const struct plan *plan = n->c->plan;

	for (uint32_t end = 2 * (uint32_t)plan->cable_count; end--;) {
		uint32_t node = plan->cables[end / 2].nodes[end % 2],
			 whole = plan->nodes[node].whole;

		if (n->named[node])
			continue;
		if (whole != node && !fabric_nodes_named(&n->c->nodes, planned_name(plan, whole)))
			node = whole;
		n->next_end[end] = n->first_end[node];
		n->first_end[node] = end;
	}
}

/* Writes "row 7" or "rows 2-9, 15 and 30 more". */
static const char *rows_text(char out[ROWS_TEXT_LEN], const struct name_comparison *n, uint32_t end)
{
	const struct planned_cable *rows = n->c->plan->cables;
	int used = sprintf(out, n->next_end[end] == NO_NUMBER ? "row" : "rows");
	unsigned int more = 0;

	for (int range = 0; end != NO_NUMBER && range < ROW_RANGES_MAX; range++) {
		unsigned int first = rows[end / 2].line, last = first;

		for (; end != NO_NUMBER && rows[end / 2].line <= last + 1; end = n->next_end[end])
			last = rows[end / 2].line;
		used += sprintf(out + used, "%s %u", range ? "," : "", first);
		if (last > first)
			used += sprintf(out + used, "-%u", last);
	}
	for (; end != NO_NUMBER; end = n->next_end[end])
		more++;
	if (more)
		sprintf(out + used, " and %u more", more);
	return out;
}

static void tell_unknown_name(const struct name_comparison *n, uint32_t node)
{
	uint32_t end = n->first_end[node];
	const struct planned_cable *row = &n->c->plan->cables[end / 2];
	const char *name = planned_name(n->c->plan, node);
	size_t switches = count_switches(fabric_nodes_named(&n->c->nodes, name));
	int far, i = (int)(end % 2);
	struct plan_difference d = { .kind = PLAN_UNKNOWN_NAME,
				     .ends = { end_of_row(n, row, i), end_of_row(n, row, !i) },
				     .row = row->line };
	const struct cabling_entry *cable =
		cabling_at(n->c->fabric, d.ends[1].node_guid, d.ends[1].num, &far);
	char rows[ROWS_TEXT_LEN], place[LABEL_LEN];

	rows_text(rows, n, end);
	d.found = cable ? &cable->ends[far] : NULL;
	if (switches > 1)
		comparison_tell(n->c, &d,
				"%s fits %zu switches (%s); give a blade, a whole name or a GUID",
				name, switches, rows);
	else if (d.found)
		comparison_tell(n->c, &d, "%s is not on the fabric (%s); %s is cabled to %s", name,
				rows, peer_label(place, &d.ends[1]), d.found->name);
	else
		comparison_tell(n->c, &d, "%s is not on the fabric (%s)", name, rows);
}

static void compare(struct name_comparison *n)
{
	const struct plan *plan = n->c->plan;
	const struct cabling *fabric = n->c->fabric;

	look_up_names(n);
	for (size_t i = 0; i < plan->cable_count; i++) {
		mark_covered(n, &plan->cables[i]);
		n->is_borne_out[i] = take_planned_cable(n, &plan->cables[i]);
	}
	for (size_t i = 0; i < plan->cable_count; i++) {
		if (!n->is_borne_out[i])
			check_other_row(n, &plan->cables[i]);
	}
	for (size_t i = 0; i < fabric->count; i++) {
		if (!fabric->all[i]->is_accounted_for && is_covered(n, fabric->all[i]))
			comparison_tell_unexpected(n->c, fabric->all[i]);
	}
	list_unknown_ends(n);
	for (uint32_t node = 0; node < plan->node_count; node++) {
		if (n->first_end[node] != NO_NUMBER)
			tell_unknown_name(n, node);
	}
}

int compare_names(struct comparison *c)
{
	struct name_comparison n = {
		.c = c,
		.named = calloc(c->plan->node_count, sizeof(void *)),
		.first_end = calloc(c->plan->node_count, sizeof(*n.first_end)),
		.next_end = calloc(2 * c->plan->cable_count, sizeof(*n.next_end)),
		.is_borne_out = calloc(c->plan->cable_count, sizeof(*n.is_borne_out)),
	};
	bool has_memory = n.named && n.first_end && n.next_end && n.is_borne_out &&
			  !fabric_nodes_index_names(&c->nodes);

	if (has_memory)
		compare(&n);
	free(n.named);
	free(n.first_end);
	free(n.next_end);
	free(n.is_borne_out);
	return has_memory ? 0 : -1;
}
