/* SPDX-License-Identifier: BSD-2-Clause */
#include <stdlib.h>

#include "common/model/json.h"
#include "common/routes/stalls.h"
#include "common/util/array.h"

#define TREES_MAX 256
#define SENDERS_MAX 256
#define CABLES_MAX 1024
#define STUCK_MAX 8

/* What the channels that were met have of one tree, and all the channels that it has. */
struct stall_tree {
	struct stall met;
	bool is_met;
	json_t *senders, *cables;
};

static uint64_t tree_key(const struct stall *stall)
{
	return hash_pair(egress_key(stall->root_guid, stall->root_num), stall->cause);
}

static void merge(struct stall *sum, const struct stall *more)
{
	if (more->from < sum->from)
		sum->first_seconds = more->first_seconds;
	sum->from = MIN(sum->from, more->from);
	sum->pauses = MAX(sum->pauses, more->pauses);
	sum->until = sum->until && more->until ? MAX(sum->until, more->until) : 0;
	sum->discards += more->discards;
	sum->percent = MAX(sum->percent, more->percent);
	sum->certainty = MAX(sum->certainty, more->certainty);
}

static void put_copy(struct stall_log *log, struct map *records, uint64_t key,
		     const struct route_record *r)
{
	struct route_record *copy = malloc(sizeof(*copy));

	if (copy && map_put(records, key, copy) == 0) {
		*copy = *r;
		return;
	}
	free(copy);
	log->has_failed = true;
}

static void keep(struct stall_log *log, const struct route_record *r)
{
	uint64_t key = hash_pair(egress_key(r->guid, r->num), tree_key(&r->stall));
	struct route_record *kept = map_get(&log->overlapping, key);

	if (r->stall.from > log->until || (r->stall.until && r->stall.until < log->from))
		return;
	if (!kept) {
		put_copy(log, &log->overlapping, key, r);
		return;
	}
	if (kept->stall.until && r->stall.from > kept->stall.until + MSEC &&
	    kept->stall.pauses < UINT16_MAX)
		kept->stall.pauses++;
	merge(&kept->stall, &r->stall);
}

static void end_open(struct stall_log *log, int64_t time)
{
	map_foreach(struct route_record, r, &log->open) {
		r->stall.until = time;
		keep(log, r);
	}
	map_free(&log->open, free);
}

void stall_log_take(struct stall_log *log, const struct route_record *record)
{
	uint64_t key = egress_key(record->guid, record->num);

	/* Nothing is known of the time between an engine's last record and its next start. */
	if (record->kind == RECORD_RESET)
		end_open(log, log->last_time);
	log->last_time = record->time;
	if (record->kind != RECORD_STALL)
		return;
	free(map_remove(&log->open, key));
	if (record->stall.until)
		keep(log, record);
	else
		put_copy(log, &log->open, key, record);
}

void stall_log_take_map(struct stall_log *log, const struct route_map *map)
{
	log->until = NEVER;
	map_foreach(struct route_record, r, &map->stalls)
		keep(log, r);
}

static json_t *json_channel(uint64_t guid, uint8_t num)
{
	return json_pack("{so si}", "guid", json_guid(guid), "num", num);
}

static json_t *json_cable(struct egress channel)
{
	const struct route_link *link = &channel.node->links[channel.out];
	json_t *entry = json_channel(channel.node->guid, channel.out);

	if (link->far)
		json_object_set_new(entry, "far", json_channel(link->far->guid, link->far_num));
	return entry;
}

static void add_to_tree(struct stall_tree *tree, const struct route_record *r,
			struct egress channel, bool is_met)
{
	if (is_met && tree->is_met)
		merge(&tree->met, &r->stall);
	else if (is_met)
		tree->met = r->stall;
	tree->is_met |= is_met;
	if (!r->num && json_array_size(tree->senders) < SENDERS_MAX)
		json_array_append_new(tree->senders, json_guid(r->guid));
	if (is_met && tree->cables && json_array_size(tree->cables) < CABLES_MAX)
		json_array_append_new(tree->cables, json_cable(channel));
}

static void free_tree(void *item)
{
	struct stall_tree *tree = item;

	json_decref(tree->senders);
	json_decref(tree->cables);
	free(tree);
}

static struct stall_tree *tree_of(struct map *trees, const struct stall *stall, bool has_cables)
{
	struct stall_tree *tree = map_get(trees, tree_key(stall));

	if (tree)
		return tree;
	tree = calloc(1, sizeof(*tree));
	if (!tree || map_put(trees, tree_key(stall), tree) < 0) {
		free(tree);
		return NULL;
	}
	tree->senders = json_array();
	tree->cables = has_cables ? json_array() : NULL;
	return tree;
}

static json_t *json_tree(const struct stall_tree *tree, const struct route_map *map)
{
	const struct stall *s = &tree->met;
	const struct route_node *n = route_map_find(map, s->root_guid);
	const struct route_node *far =
		n && s->root_num <= n->port_count ? n->links[s->root_num].far : NULL;

	return json_pack("{so so* ss sb so so so si sf sI sO sO*}", "root",
			 json_channel(s->root_guid, s->root_num), "far",
			 far ? json_guid(far->guid) : NULL, "reason", reason_names[stall_reason(s)],
			 "sure", s->certainty > ROOT_IS_LIKELY, "from", json_time(s->from),
			 "began_by", json_time(s->from + s->first_seconds * SEC), "until",
			 s->until ? json_time(s->until) : json_null(), "spells", s->pauses + 1,
			 "waiting", s->percent / 100.0, "discards", (json_int_t)s->discards,
			 "senders", tree->senders, "cables", tree->cables);
}

/* The best known come first, and then those that have cost the most time. */
static int compare_trees(const void *x, const void *y, void *span)
{
	const struct stall_log *log = span;
	const struct stall *stalls[2] = { &(*(struct stall_tree *const *)x)->met,
					  &(*(struct stall_tree *const *)y)->met };
	double costs[2];

	if (stalls[0]->certainty != stalls[1]->certainty)
		return stalls[1]->certainty - stalls[0]->certainty;
	for (int i = 0; i < 2; i++) {
		int64_t lasted = MIN(stalls[i]->until ?: NEVER, log->until) -
				 MAX(stalls[i]->from, log->from);

		costs[i] =
			(double)MAX(lasted, 1) * (stalls[i]->discards ? 100 : stalls[i]->percent);
	}
	return (costs[1] > costs[0]) - (costs[1] < costs[0]);
}

static json_t *list_trees(struct stall_log *log, const struct map *trees,
			  const struct route_map *map)
{
	struct stall_tree **met = calloc(trees->index.count + 1, sizeof(void *));
	json_t *list = met ? json_array() : NULL;
	size_t count = 0;

	map_foreach(struct stall_tree, tree, trees) {
		if (met && tree->is_met)
			met[count++] = tree;
	}
	if (count)
		qsort_r(met, count, sizeof(void *), compare_trees, log);
	for (size_t i = 0; i < MIN(count, TREES_MAX); i++)
		log->has_failed |= json_array_append_new(list, json_tree(met[i], map)) < 0;
	free(met);
	return list;
}

int stall_log_finish(struct stall_log *log, const struct route_map *map, egress_test *is_met,
		     void *arg, json_t *answer)
{
	json_t *stuck = json_array();
	struct map trees = { 0 };

	end_open(log, 0);
	map_foreach(struct route_record, r, &log->overlapping) {
		struct egress channel = { route_map_find(map, r->guid), r->num };
		bool passes = channel.node && r->num <= channel.node->port_count &&
			      (!is_met || is_met(arg, channel));

		if (stall_reason(&r->stall) == REASON_COUNTER_STUCK) {
			if (passes && json_array_size(stuck) < STUCK_MAX)
				json_array_append_new(stuck, json_channel(r->guid, r->num));
			continue;
		}
		struct stall_tree *tree = tree_of(&trees, &r->stall, !is_met);

		log->has_failed |= !tree;
		if (tree)
			add_to_tree(tree, r, channel, passes);
	}
	int result = json_merge(answer, json_pack("{so so}", "congestion",
						  list_trees(log, &trees, map), "stuck", stuck));

	map_free(&trees, free_tree);
	map_free(&log->overlapping, free);
	return log->has_failed ? -1 : result;
}

json_t *stalls_of_map(const struct route_map *map)
{
	json_t *answer = json_object();
	struct stall_log log = { 0 };

	stall_log_take_map(&log, map);
	if (stall_log_finish(&log, map, NULL, NULL, answer) == 0)
		return answer;
	json_decref(answer);
	return NULL;
}

void root_describe(struct buffer *text, enum reason reason, bool is_sure, bool is_past,
		   const char *port, const char *far)
{
	const char *is = is_past ? "was" : "is";

	if (!is_sure && reason != REASON_NO_FULL_LINK && reason != REASON_DISCARDS)
		buffer_printf(text, "most likely ");
	if (reason == REASON_SLOW_HOST)
		buffer_printf(text, "%s %s not take its data, though its link at %s %s not full",
			      far, is_past ? "did" : "does", port, is);
	else if (reason == REASON_MANY_SENDERS)
		buffer_printf(text, "many %s to %s at once, and its link at %s %s full",
			      is_past ? "sent" : "send", far, port, is);
	else if (reason == REASON_DISCARDS)
		buffer_printf(text, "packets %s discarded, as the link from %s to %s %s stalled",
			      is_past ? "were" : "are", port, far, is);
	else if (reason == REASON_NO_FULL_LINK)
		buffer_printf(text, "%s %s waiting to send to %s, where no link %s seen to be full",
			      port, is, far, is);
	else
		buffer_printf(text, "the link from %s to %s %s full, %s", port, far, is,
			      reason == REASON_SLOW_LINK    ? "and slower than its like" :
			      reason == REASON_LOST_UPLINKS ? "with uplinks beside it lost" :
							      "with too many routes on it");
}
