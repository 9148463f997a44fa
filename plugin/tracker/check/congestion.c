/* SPDX-License-Identifier: BSD-2-Clause */
/* Makes one finding of each tree of congestion: a note, or a warning if it lasts or discards. */
#include <stdlib.h>

#include "common/routes/stalls.h"
#include "common/util/text.h"
#include "plugin/tracker/check/inspections.h"

#define TREES_MAX 256
/* A finding ends after so many intervals without its tree. */
#define NOTE_QUIET_INTERVALS 1
#define WARNING_QUIET_INTERVALS 6
/* A warning is told anew once its root has been of another kind for so many. */
#define REASON_INTERVALS 3
/* Bursts must not push faults out of the journal. Those beyond this still show in "why". */
#define NOTE_LIMIT ((struct bucket_limit){ MINUTE, 128 })

struct found_tree {
	struct event event;
	struct link_end root, witness; /* as channels; the second has waited the most */
	int64_t began_at, seen_at, reason_seen_at;
	bool is_told;
};

bool congestion_has_news(const struct inspected *in)
{
	return in->congestion->version != in->trees->version &&
	       (in->congestion->trees.index.count || trees_diagnosis(in->trees)->root_count);
}

static struct link_end name_of_channel(struct egress channel)
{
	return (struct link_end){ channel.node->guid, channel.out };
}

static struct end end_at(const struct inspected *in, struct link_end channel)
{
	return trees_end_of(in->trees, channel.guid, channel.num);
}

static void describe(const struct inspected *in, struct found_tree *tree,
		     const struct tree_member *root, enum event_type type)
{
	struct end near = end_at(in, tree->root);
	const struct cable *c = graph_cable_at(near);
	char port[END_NAME_LEN], far[END_NAME_LEN];
	struct buffer text = { 0 };
	struct map senders = { 0 };

	map_foreach(struct tree_member, member, &trees_diagnosis(in->trees)->members) {
		struct node *n = member->root == root && member != root && !member->channel.out ?
					 graph_find(in->graph, member->channel.node->guid) :
					 NULL;

		if (n)
			map_put(&senders, n->port.guid, n);
	}
	root_describe(&text, root->reason, root->certainty > ROOT_IS_LIKELY, false,
		      end_name(port, near), end_name(far, whole(c->end[!end_index(c, near)].node)));
	if (senders.index.count) {
		buffer_printf(&text, "; that holds up ");
		name_hosts(&text, in->graph, &senders);
	}
	/* A host's cable is named by the host, as in every event. */
	tree->event = finding_about_cable(type, c, joins_switches(c) ? end_index(c, near) : 0);
	tree->event.evidence = BY_COUNTERS;
	tree->event.reason = root->reason;
	finding_say(&tree->event, "%s%s",
		    type == EVENT_CHECK_LASTING_CONGESTION ? "lasting congestion: " : "",
		    text.data ?: "");
	buffer_free(&text);
	map_free(&senders, NULL);
}

static struct found_tree *add_tree(const struct inspected *in, struct link_end root)
{
	struct map *trees = &in->congestion->trees;
	struct found_tree *tree = trees->index.count < TREES_MAX ? calloc(1, sizeof(*tree)) : NULL;

	if (!tree || map_put(trees, egress_key(root.guid, root.num), tree) < 0) {
		free(tree);
		return NULL;
	}
	tree->root = tree->witness = root;
	tree->began_at = tree->seen_at = tree->reason_seen_at = in->now->mono;
	return tree;
}

static bool is_warning(const struct event *e)
{
	return e->type == EVENT_CHECK_LASTING_CONGESTION || e->type == EVENT_CHECK_DISCARDS;
}

/* A warning of an earlier run goes on while its tree does, and ends as any other. */
static void take_up_warnings(const struct inspected *in)
{
	map_foreach(const struct event, told, &in->findings->told) {
		struct node *n = is_warning(told) ? graph_find(in->graph, told->port.guid) : NULL;
		const struct cable *c = n && !is_switch(n) ? own_cable(n) : NULL;
		struct link_end root = { told->port.guid, told->port.num };

		if (c)
			root = (struct link_end){ far_end(c, n)->node->port.guid,
						  far_end(c, n)->num };
		bool is_new =
			n && !map_get(&in->congestion->trees, egress_key(root.guid, root.num));
		struct found_tree *tree = is_new ? add_tree(in, root) : NULL;

		if (tree) {
			tree->event = *told;
			tree->is_told = true;
			/* It needs only as long to show again as any tree does. */
			tree->seen_at -= (WARNING_QUIET_INTERVALS - READINGS_KEPT - 1) *
					 counters_interval(in->trees->counters);
		}
	}
}

static enum event_type type_for(const struct inspected *in, const struct found_tree *tree,
				const struct tree_member *root)
{
	int64_t lasting = in->errors->limits.lasting;

	if (root->discards)
		return EVENT_CHECK_DISCARDS;
	if (tree->event.type == EVENT_CHECK_LASTING_CONGESTION ||
	    (lasting && in->now->mono - tree->began_at >= lasting))
		return EVENT_CHECK_LASTING_CONGESTION;
	return EVENT_CHECK_CONGESTION;
}

static void take_root(const struct inspected *in, const struct tree_member *root)
{
	struct link_end name = name_of_channel(root->channel);
	struct found_tree *tree = map_get(&in->congestion->trees, egress_key(name.guid, name.num));
	const struct egress_meters *meters = trees_meters_at(in->trees, end_at(in, name));

	if (tree && !root->is_settled)
		tree->seen_at = in->now->mono;
	if (!meters || !root->is_settled || (!tree && !(tree = add_tree(in, name))))
		return;
	enum event_type type = type_for(in, tree, root);
	int64_t began_at = meters->discards.read_at[JUDGED_READING + 1];

	/* Discards come in spells, and their finding outlasts the pauses. */
	if (tree->event.type == EVENT_CHECK_DISCARDS && type != EVENT_CHECK_DISCARDS)
		return;
	tree->seen_at = in->now->mono;
	if (tree->event.reason == root->reason)
		tree->reason_seen_at = in->now->mono;
	int64_t patience = is_warning(&tree->event) ?
				   REASON_INTERVALS * counters_interval(in->trees->counters) :
				   0;

	if (tree->event.type == type &&
	    (tree->event.reason == root->reason || in->now->mono - tree->reason_seen_at < patience))
		return;
	describe(in, tree, root, type);
	tree->event.late_ms =
		!tree->is_told && began_at ? (uint32_t)((in->now->mono - began_at) / MSEC) : 0;
	tree->is_told = is_warning(&tree->event);
}

static void note_witnesses(const struct inspected *in)
{
	map_foreach(struct tree_member, member, &trees_diagnosis(in->trees)->members) {
		struct link_end root = name_of_channel(member->root->channel);
		struct found_tree *tree =
			map_get(&in->congestion->trees, egress_key(root.guid, root.num));

		if (tree &&
		    (tree->event.type == EVENT_CHECK_DISCARDS ? member->load.discards > 0 :
								has_stalled(&member->load)) &&
		    (member == member->root || !has_stalled(&member->root->load)))
			tree->witness = name_of_channel(member->channel);
	}
}

/* A counter that is stuck, or is not being read, cannot show that a warning is over. */
static bool is_seen_to_be_over(const struct inspected *in, const struct found_tree *tree)
{
	struct end end = end_at(in, tree->witness);
	const struct cable *c = end.node ? graph_cable_at(end) : NULL;
	const struct egress_meters *meters = trees_meters_at(in->trees, end);

	if (!is_warning(&tree->event) || !c || c->state != LINK_UP)
		return true;
	if (!meters)
		return false;
	const struct meter *meter =
		tree->event.type == EVENT_CHECK_DISCARDS ? &meters->discards : &meters->waiting;

	return meter->rises[JUDGED_READING] >= 0 && !meter->is_stuck;
}

static void end_quiet_trees(const struct inspected *in)
{
	struct map *trees = &in->congestion->trees;
	int64_t interval = counters_interval(in->trees->counters);

	for (struct map_entry *at = LIST_FIRST(&trees->all), *next; at; at = next) {
		const struct found_tree *tree = at->by_key.item;
		int64_t quiet =
			is_warning(&tree->event) ? WARNING_QUIET_INTERVALS : NOTE_QUIET_INTERVALS;

		next = LIST_NEXT(at, link);
		if (in->now->mono - tree->seen_at > quiet * interval &&
		    is_seen_to_be_over(in, tree))
			free(map_remove(trees, at->by_key.key));
	}
}

static void note_unreadable(const struct inspected *in)
{
	struct end end = end_at(in, trees_unreadable(in->trees));
	char name[END_NAME_LEN];

	if (end.node)
		finding_at(
			in->findings, EVENT_CHECK_TRAFFIC_UNCHECKED, WHOLE_FABRIC, 0,
			"congestion cannot be seen where counters are stuck at their maximum or are not answered, as at %s",
			end_name(name, end));
}

void inspect_congestion(const struct inspected *in)
{
	const struct diagnosis *diagnosis = trees_diagnosis(in->trees);
	struct congestion_findings *found = in->congestion;

	if (!in->errors->limits.reads_traffic) {
		map_free(&found->trees, free);
		return;
	}
	if (in->findings->has_restored)
		take_up_warnings(in);
	if (found->version != in->trees->version &&
	    in->trees->resets == in->trees->mirror->resets) {
		found->version = in->trees->version;
		for (size_t i = 0; i < diagnosis->root_count; i++)
			take_root(in, diagnosis->roots[i]);
		note_witnesses(in);
		end_quiet_trees(in);
	}
	note_unreadable(in);
	map_foreach(struct found_tree, tree, &found->trees) {
		if (!tree->is_told &&
		    bucket_level(&found->budget, NOTE_LIMIT, in->now->mono) >= 1) {
			bucket_take(&found->budget, NOTE_LIMIT, in->now->mono);
			tree->is_told = true;
		}
		if (tree->is_told)
			finding_list(in->findings, &tree->event, 0);
	}
}
