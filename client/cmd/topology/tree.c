/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Tier 0 has the groups of hosts that share their leaves. Tier N has what can reach each other
 * without going more than N switches above a leaf.
 */
#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "client/cmd/topology/cabling.h"
#include "client/cmd/topology/tree.h"
#include "common/util/need.h"

#define NO_LEVEL UINT_MAX

/* The hosts that have exactly the same leaves. */
struct pattern {
	const struct cabled_host *hosts;
	size_t count;
};

struct group {
	const struct switch_set *leaves; /* those of most of its hosts */
	json_t *hosts;
	json_t *top; /* the highest branch above it so far */
};

struct tree {
	struct host_cabling cabling;
	struct group *groups;
	size_t group_count;
	/* For each switch: how far it is above a leaf, and its parent in a union-find forest. */
	unsigned int *levels;
	size_t *joined_to;
	json_t *branches, *names;
};

static int compare_leaves(const void *x, const void *y)
{
	const struct switch_set *a = &((const struct cabled_host *)x)->leaves,
				*b = &((const struct cabled_host *)y)->leaves;
	int order = compare_numbers(b->count, a->count);

	for (size_t i = 0; !order && i < a->count; i++)
		order = compare_numbers(a->all[i], b->all[i]);
	return order;
}

static int compare_patterns(const void *x, const void *y)
{
	const struct pattern *a = x, *b = y;

	return compare_numbers(b->count, a->count) ?: compare_leaves(a->hosts, b->hosts);
}

/* Returns their number. The most common comes first. */
static size_t find_patterns(struct host_cabling *c, struct pattern *patterns)
{
	size_t count = 0;

	qsort(c->hosts, c->host_count, sizeof(*c->hosts), compare_leaves);
	for (size_t i = 0; i < c->host_count; i++) {
		if (!i || compare_leaves(&c->hosts[i - 1], &c->hosts[i]))
			patterns[count++].hosts = &c->hosts[i];
		patterns[count - 1].count++;
	}
	qsort(patterns, count, sizeof(*patterns), compare_patterns);
	return count;
}

/* A leaf that many hosts are on, as one for storage, says less about where a host is. */
static double weight_of_shared(const struct host_cabling *c, const struct switch_set *a,
			       const struct switch_set *b)
{
	double weight = 0;

	for (size_t i = 0; i < a->count; i++) {
		if (switch_set_has(b, a->all[i]))
			weight += 1 / (double)c->switches[a->all[i]].host_count;
	}
	return weight;
}

/* Hosts stay with their neighbours if they lack a rail, or have one that is cabled elsewhere. */
static bool fits(const struct host_cabling *c, const struct pattern *p, const struct group *g)
{
	const struct switch_set *own = &p->hosts->leaves;
	size_t shared = 0;

	for (size_t i = 0; i < own->count; i++)
		shared += switch_set_has(g->leaves, own->all[i]);
	if (shared == own->count ||
	    (p->count == 1 && shared == g->leaves->count && shared + 1 == own->count))
		return true;
	return shared && weight_of_shared(c, own, g->leaves) >
				 0.6 * MAX(weight_of_shared(c, own, own),
					   weight_of_shared(c, g->leaves, g->leaves));
}

/* Hosts that fit several groups, as a file server on the storage leaves does, get their own. */
static struct group *group_for(struct tree *t, const struct pattern *p)
{
	struct group *found = NULL;
	size_t fitting = 0;

	for (struct group *g = t->groups; g < t->groups + t->group_count; g++) {
		if (fits(&t->cabling, p, g)) {
			found = g;
			fitting++;
		}
	}
	if (fitting == 1)
		return found;
	t->groups[t->group_count] = (struct group){ &p->hosts->leaves, need(json_array()), NULL };
	return &t->groups[t->group_count++];
}

static int compare_groups(const void *x, const void *y)
{
	const struct switch_set *a = ((const struct group *)x)->leaves,
				*b = ((const struct group *)y)->leaves;
	int order = 0;

	for (size_t i = 0; !order && i < MIN(a->count, b->count); i++)
		order = compare_numbers(a->all[i], b->all[i]);
	return order ?: compare_numbers(b->count, a->count);
}

static void find_groups(struct tree *t)
{
	struct pattern *patterns = need(calloc(t->cabling.host_count, sizeof(*patterns)));
	size_t count = find_patterns(&t->cabling, patterns);

	t->groups = need(calloc(count + 1, sizeof(*t->groups)));
	for (const struct pattern *p = patterns; p < patterns + count; p++) {
		json_t *hosts = group_for(t, p)->hosts;

		for (size_t i = 0; i < p->count; i++)
			need_success(json_array_append(hosts, p->hosts[i].entry));
	}
	qsort(t->groups, t->group_count, sizeof(*t->groups), compare_groups);
	free(patterns);
}

/* A spine does not become a leaf by having a subnet manager's host on it. */
static bool is_leaf(const struct host_cabling *c, const struct cabled_switch *sw)
{
	size_t busier = 0;

	for (size_t i = 0; i < sw->neighbours.count; i++)
		busier += c->switches[sw->neighbours.all[i]].host_count > 2 * sw->host_count;
	return sw->host_count && busier < 2;
}

/* Returns the highest level. */
static unsigned int find_levels(struct tree *t)
{
	const struct host_cabling *c = &t->cabling;
	size_t *queue = need(calloc(c->switch_count, sizeof(*queue))), count = 0;
	unsigned int level = 0;

	for (size_t i = 0; i < c->switch_count; i++) {
		t->levels[i] = is_leaf(c, &c->switches[i]) ? 0 : NO_LEVEL;
		if (!t->levels[i])
			queue[count++] = i;
	}
	for (size_t next = 0; next < count; next++) {
		const struct switch_set *around = &c->switches[queue[next]].neighbours;

		level = t->levels[queue[next]];
		for (size_t i = 0; i < around->count; i++) {
			if (t->levels[around->all[i]] != NO_LEVEL)
				continue;
			t->levels[around->all[i]] = level + 1;
			queue[count++] = around->all[i];
		}
	}
	free(queue);
	return level;
}

static size_t part_of(struct tree *t, size_t sw)
{
	while (t->joined_to[sw] != sw)
		sw = t->joined_to[sw] = t->joined_to[t->joined_to[sw]];
	return sw;
}

static void join(struct tree *t, size_t a, size_t b)
{
	size_t part = part_of(t, b);

	t->joined_to[part_of(t, a)] = part;
}

static void join_up_to(struct tree *t, unsigned int level)
{
	for (size_t sw = 0; sw < t->cabling.switch_count; sw++) {
		const struct switch_set *around = &t->cabling.switches[sw].neighbours;

		for (size_t i = 0; t->levels[sw] <= level && i < around->count; i++) {
			if (t->levels[around->all[i]] <= level)
				join(t, sw, around->all[i]);
		}
	}
}

/* Names the branch after that switch, with a number if another branch has the name already. */
static json_t *add_branch(struct tree *t, size_t sw, unsigned int tier)
{
	const char *stem = t->cabling.switches[sw].name;
	json_t *name = need(json_string(stem));

	for (int n = 2; json_object_get(t->names, json_string_value(name)); n++) {
		json_decref(name);
		name = need(json_sprintf("%s_%d", stem, n));
	}
	need_success(json_object_set(t->names, json_string_value(name), json_true()));
	json_t *branch = need(json_pack("{so si}", "name", name, "tier", tier));

	need_success(json_array_append_new(t->branches, branch));
	return branch;
}

/* The first of its leaves that the fewest other groups are on. */
static size_t own_leaf(const struct tree *t, const struct group *g)
{
	size_t best = 0, fewest = SIZE_MAX;

	for (size_t i = 0; i < g->leaves->count; i++) {
		size_t users = 0;

		for (size_t k = 0; k < t->group_count; k++)
			users += switch_set_has(t->groups[k].leaves, g->leaves->all[i]);
		if (users < fewest)
			best = g->leaves->all[i];
		fewest = MIN(fewest, users);
	}
	return best;
}

static void add_groups(struct tree *t)
{
	for (struct group *g = t->groups; g < t->groups + t->group_count; g++) {
		json_t *leaves = need(json_array());

		for (size_t i = 0; i < g->leaves->count; i++) {
			join(t, g->leaves->all[i], g->leaves->all[0]);
			need_success(json_array_append_new(
				leaves, json_string(t->cabling.switches[g->leaves->all[i]].name)));
		}
		g->top = add_branch(t, own_leaf(t, g), 0);
		need_success(json_merge(g->top,
					json_pack("{so so}", "leaves", leaves, "hosts", g->hosts)));
	}
}

/* The first of the highest switches in that part. */
static size_t highest_switch(struct tree *t, size_t part)
{
	size_t best = SIZE_MAX;

	for (size_t sw = 0; sw < t->cabling.switch_count; sw++) {
		if (part_of(t, sw) == part && (best == SIZE_MAX || t->levels[sw] > t->levels[best]))
			best = sw;
	}
	return best;
}

/* Whether two groups that had different tops are now in one part. */
static bool has_joined_tops(struct tree *t)
{
	json_t **tops = need(calloc(t->cabling.switch_count, sizeof(void *)));
	bool has_joined = false;

	for (const struct group *g = t->groups; g < t->groups + t->group_count; g++) {
		json_t **top = &tops[part_of(t, g->leaves->all[0])];

		has_joined |= *top && *top != g->top;
		*top = g->top;
	}
	free(tops);
	return has_joined;
}

static void add_tier(struct tree *t, unsigned int tier)
{
	json_t **parents = need(calloc(t->cabling.switch_count, sizeof(void *)));

	for (struct group *g = t->groups; g < t->groups + t->group_count; g++) {
		size_t part = part_of(t, g->leaves->all[0]);

		if (!parents[part])
			parents[part] = add_branch(t, highest_switch(t, part), tier);
		need_success(
			json_object_set(g->top, "parent", json_object_get(parents[part], "name")));
		g->top = parents[part];
	}
	free(parents);
}

static void add_tiers(struct tree *t)
{
	unsigned int highest = MAX(find_levels(t), 1), tier = 0;

	for (unsigned int level = 1; level <= highest; level++) {
		join_up_to(t, level);
		if (has_joined_tops(t))
			add_tier(t, ++tier);
	}
}

json_t *topology_tree(const struct store *store)
{
	struct tree t = { .branches = need(json_array()), .names = need(json_object()) };

	host_cabling_read(&t.cabling, store);
	if (t.cabling.host_count) {
		t.levels = need(calloc(t.cabling.switch_count, sizeof(*t.levels)));
		t.joined_to = need(calloc(t.cabling.switch_count, sizeof(*t.joined_to)));
		for (size_t i = 0; i < t.cabling.switch_count; i++)
			t.joined_to[i] = i;
		find_groups(&t);
		add_groups(&t);
		add_tiers(&t);
	}
	free(t.groups);
	free(t.levels);
	free(t.joined_to);
	json_decref(t.names);
	host_cabling_free(&t.cabling);
	return t.branches;
}
