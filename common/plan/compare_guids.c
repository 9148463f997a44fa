/* SPDX-License-Identifier: BSD-2-Clause */
#include <stdlib.h>

#include "common/plan/compare_guids.h"
#include "common/util/map.h"
#include "common/util/text.h"

/* What the fabric has for a node of the plan. */
struct counterpart {
	const struct fabric_node *node; /* NULL if it is gone */
	bool is_successor;
};

static int index_port_guids(const struct comparison *c, struct map *by_port_guid)
{
	for (size_t i = 0; i < 2 * c->fabric->count; i++) {
		const struct cabling_entry *cable = c->fabric->all[i / 2];
		const struct peer *end = &cable->ends[i % 2];
		uint64_t guid = cable->port_guids[i % 2];

		if (guid &&
		    map_put(by_port_guid, guid, fabric_node_of(&c->nodes, end->node_guid)) < 0)
			return -1;
	}
	return 0;
}

static int find_counterparts(const struct comparison *c, struct counterpart *now)
{
	struct map by_port_guid = { 0 };
	int rc = c->plan->format == FORMAT_PORTS ? index_port_guids(c, &by_port_guid) : 0;

	for (size_t i = 0; !rc && i < c->plan->node_count; i++) {
		uint64_t guid = c->plan->nodes[i].guid;
		struct fabric_node *node = map_get(&by_port_guid, guid);

		if (!node)
			node = fabric_node_of(&c->nodes, guid);
		if (node && node->has_link) {
			node->planned = true;
			now[i].node = node;
		}
	}
	map_free(&by_port_guid, NULL);
	return rc;
}

static struct peer planned_end(const struct comparison *c, const struct counterpart *now,
			       const struct planned_cable *cable, int i)
{
	uint32_t node = cable->nodes[i];
	struct peer end = { .node_guid = c->plan->nodes[node].guid, .num = cable->ports[i] };

	/* The file may have had the GUID of the port. */
	if (now[node].node && !now[node].is_successor)
		end.node_guid = now[node].node->peer->node_guid;
	text_copy(end.name, NAME_LEN, planned_name(c->plan, node));
	return end;
}

/* Returns an end of a planned cable, on the successor of its node if that node was replaced. */
static struct peer after_replacement(const struct comparison *c, const struct counterpart *now,
				     const struct planned_cable *cable, int i)
{
	if (!now[cable->nodes[i]].is_successor)
		return planned_end(c, now, cable, i);
	struct peer end = *now[cable->nodes[i]].node->peer;

	end.num = cable->ports[i];
	return end;
}

static struct cabling_entry *cable_in(const struct comparison *c, const struct counterpart *now,
				      const struct planned_cable *cable, int i, int *far)
{
	const struct fabric_node *node = now[cable->nodes[i]].node;

	return node ? cabling_at(c->fabric, node->peer->node_guid, cable->ports[i], far) : NULL;
}

/*
 * A node was replaced if it is absent from the fabric, and its cable now leads to a node of the
 * same kind that is not in the plan. @gone is the index of the end to check.
 */
static bool find_successor(const struct comparison *c, struct counterpart *now,
			   const struct planned_cable *cable, int gone)
{
	char guid[GUID_TEXT_LEN], new_guid[GUID_TEXT_LEN], place[LABEL_LEN];
	uint32_t old = cable->nodes[gone];
	int far;
	const struct cabling_entry *found =
		now[old].node ? NULL : cable_in(c, now, cable, !gone, &far);

	if (!found || found->is_on_switch[far] != c->plan->nodes[old].is_switch)
		return false;
	const struct fabric_node *successor = fabric_node_of(&c->nodes, found->ends[far].node_guid);

	if (successor->planned)
		return false;
	struct peer stayed = after_replacement(c, now, cable, !gone);
	struct plan_difference d = {
		.kind = PLAN_REPLACED,
		.ends = { planned_end(c, now, cable, 0), planned_end(c, now, cable, 1) },
		.found = &found->ends[far],
		.row = cable->line,
	};

	now[old] = (struct counterpart){ successor, true };
	comparison_tell(c, &d, "%s (%s) has taken the place of %s (%s) on %s", d.found->name,
			guid_format(new_guid, d.found->node_guid), d.ends[gone].name,
			guid_format(guid, d.ends[gone].node_guid), peer_label(place, &stayed));
	return true;
}

static void find_successors(const struct comparison *c, struct counterpart *now)
{
	/* A new switch may have new adapters on it, which are found in the next round. */
	for (bool found = true; found;) {
		found = false;
		for (size_t i = 0; i < c->plan->cable_count; i++) {
			if (find_successor(c, now, &c->plan->cables[i], 0) ||
			    find_successor(c, now, &c->plan->cables[i], 1))
				found = true;
		}
	}
}

static void check_cable(const struct comparison *c, const struct counterpart *now,
			const struct planned_cable *cable)
{
	struct cable_check check = { .planned = cable };

	for (int i = 0; i < 2; i++) {
		check.found[i] = cable_in(c, now, cable, i, &check.far[i]);
		if (check.found[i])
			check.found[i]->is_accounted_for = true;
	}
	if (check.found[0] && check.found[0] == check.found[1] &&
	    comparison_is_sound(c, cable, check.found[0]))
		return;
	struct plan_difference d = { 0 };

	for (int i = 0; i < 2; i++) {
		d.ends[i] = planned_end(c, now, cable, i);
		check.ends[i] = after_replacement(c, now, cable, i);
		check.is_on_switch[i] = c->plan->nodes[cable->nodes[i]].is_switch;
	}
	comparison_tell_cable(c, &check, &d);
}

int compare_guids(struct comparison *c)
{
	struct counterpart *now = calloc(c->plan->node_count, sizeof(*now));

	if (!now || find_counterparts(c, now) < 0) {
		free(now);
		return -1;
	}
	find_successors(c, now);
	for (size_t i = 0; i < c->plan->cable_count; i++)
		check_cable(c, now, &c->plan->cables[i]);
	for (size_t i = 0; i < c->fabric->count; i++) {
		if (!c->fabric->all[i]->is_accounted_for)
			comparison_tell_unexpected(c, c->fabric->all[i]);
	}
	free(now);
	return 0;
}
