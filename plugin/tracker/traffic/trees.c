/* SPDX-License-Identifier: BSD-2-Clause */
#include <stdlib.h>

#include "common/routes/stalls.h"
#include "plugin/tracker/traffic/trees.h"

/* Looking up the meters of a port costs about as much as this many steps of the diagnosis. */
#define WORK_FOR_A_PORT 40
/* A stall that lasts is recorded again once it has grown by so many points. */
#define PERCENT_STEP 20
/*
 * At this rate the journal's default size holds a day. Beyond it a stall's end is recorded later,
 * with its true time, and one that comes back meanwhile is joined to it.
 */
#define RECORD_LIMIT ((struct bucket_limit){ SEC / 4, 20000 })

struct open_stall {
	struct route_record record; /* with the end of its last reading as @until */
	int64_t read_at; /* that time by the monotonic clock */
	uint32_t seen_in; /* the version of the diagnosis that last had it */
};

void trees_free(struct tree_search *s)
{
	diagnosis_free(&s->diagnoses[0]);
	diagnosis_free(&s->diagnoses[1]);
	map_free(&s->stalls, free);
}

static struct diagnosis *draft_of(struct tree_search *s)
{
	return &s->diagnoses[s->version % 2];
}

struct end trees_end_of(const struct tree_search *s, uint64_t guid, uint8_t out)
{
	struct node *n = graph_find(s->mirror->graph, guid);

	if (!n || out >= slot_count(n))
		return (struct end){ NULL, 0 };
	return (struct end){ n, is_switch(n) ? out : n->port.num };
}

const struct egress_meters *trees_meters_at(const struct tree_search *s, struct end end)
{
	int64_t since = s->mirror->now->mono - READINGS_KEPT * counters_interval(s->counters) - SEC;

	return end.node ? meters_at(end, since) : NULL;
}

static bool may_record(struct tree_search *s)
{
	if (bucket_level(&s->budget, RECORD_LIMIT, s->mirror->now->mono) < 1)
		return false;
	bucket_take(&s->budget, RECORD_LIMIT, s->mirror->now->mono);
	return true;
}

static void record_lasting(struct tree_search *s, struct route_record record)
{
	record.stall.until = 0;
	mirror_apply(s->mirror, record);
}

static void record_end(struct tree_search *s, struct open_stall *open)
{
	mirror_apply(s->mirror, open->record);
	free(map_remove(&s->stalls, egress_key(open->record.guid, open->record.num)));
}

static void extend(struct tree_search *s, struct open_stall *open, const struct stall *seen,
		   int64_t read_at)
{
	const struct route_record *told =
		map_get(&s->mirror->map.stalls, egress_key(open->record.guid, open->record.num));
	struct stall *stall = &open->record.stall;

	open->seen_in = s->version;
	if (read_at <= open->read_at)
		return;
	open->read_at = read_at;
	stall->until = seen->until;
	stall->discards += seen->discards;
	stall->percent = MAX(stall->percent, seen->percent);
	stall->certainty = MAX(stall->certainty, seen->certainty);
	if (told &&
	    (stall->percent >= told->stall.percent + PERCENT_STEP ||
	     stall->discards > 2 * told->stall.discards) &&
	    may_record(s))
		record_lasting(s, open->record);
}

static bool have_same_root(const struct stall *a, const struct stall *b)
{
	return a->root_guid == b->root_guid && a->root_num == b->root_num && a->cause == b->cause;
}

/* The stall has the span of the reading of @meter that is judged. Unless @is_settled, it only
 * extends one. */
static void note_stall(struct tree_search *s, struct egress channel, struct stall stall,
		       const struct meter *meter, bool is_settled)
{
	const struct moment *now = s->mirror->now;
	uint64_t key = egress_key(channel.node->guid, channel.out);
	struct open_stall *open = map_get(&s->stalls, key);
	int64_t read_at = meter->read_at[JUDGED_READING] ?: now->mono;

	stall.from = now->wall - (now->mono - (meter->read_at[JUDGED_READING + 1] ?: read_at));
	stall.until = now->wall - (now->mono - read_at);
	stall.first_seconds = (uint16_t)((stall.until - stall.from) / SEC);
	if (open && (!is_settled || have_same_root(&open->record.stall, &stall) ||
		     read_at <= open->read_at || !may_record(s))) {
		extend(s, open, &stall, read_at);
		return;
	}
	if (!is_settled)
		return;
	if (open)
		record_end(s, open);
	open = calloc(1, sizeof(*open));
	if (!open || map_put(&s->stalls, key, open) < 0) {
		free(open);
		return;
	}
	*open = (struct open_stall){
		{ .guid = channel.node->guid, .kind = RECORD_STALL, .num = channel.out },
		read_at,
		s->version
	};
	open->record.stall = stall;
	record_lasting(s, open->record);
}

static void note_member(struct tree_search *s, const struct tree_member *member)
{
	const struct tree_member *root = member->root;
	const struct egress_meters *meters = trees_meters_at(
		s, trees_end_of(s, member->channel.node->guid, member->channel.out));
	bool is_root = member == root && (root->waited > 0 || root->discards);

	if (meters && (is_root || has_stalled(&member->load)))
		note_stall(s, member->channel,
			   (struct stall){ .root_guid = root->channel.node->guid,
					   .discards = member->load.discards,
					   .root_num = root->channel.out,
					   .cause = root->reason - REASON_SLOW_HOST,
					   .percent = (uint8_t)(100 * member->load.waited),
					   .certainty = root->certainty },
			   &meters->discards, root->is_settled);
}

/* A root whose newest reading has discards is of that kind, and is not told as another first. */
static void await_discards(struct tree_search *s, struct tree_member *root)
{
	const struct egress_meters *meters =
		trees_meters_at(s, trees_end_of(s, root->channel.node->guid, root->channel.out));

	if (!root->discards && meters && discards_in(&meters->discards, 0))
		root->is_settled = false;
}

static void finish(struct tree_search *s)
{
	diagnosis_finish(draft_of(s));
	diagnosis_free(&s->diagnoses[(s->version + 1) % 2]);
	for (size_t i = 0; i < draft_of(s)->root_count; i++)
		await_discards(s, draft_of(s)->roots[i]);
	map_foreach(struct tree_member, member, &draft_of(s)->members)
		note_member(s, member);
	for (struct map_entry *at = LIST_FIRST(&s->stalls.all), *next; at; at = next) {
		struct open_stall *open = at->by_key.item;

		next = LIST_NEXT(at, link);
		if (open->seen_in != s->version && may_record(s))
			record_end(s, open);
	}
	s->version++;
}

/* A host that does not answer has a fault of its own, and its switch shows what it is sent. */
static bool is_unreadable(const struct tree_search *s, struct end end,
			  const struct egress_meters *meters)
{
	int64_t since =
		s->mirror->now->mono - 2 * READINGS_KEPT * counters_interval(s->counters) - SEC;

	if (meters && (meters->waiting.is_stuck || meters->discards.is_stuck))
		return true;
	if (!is_switch(end.node) || !hub_is_seen(end.node) ||
	    graph_cable_at(end)->state != LINK_UP ||
	    MAX(s->running_from, graph_cable_at(end)->up_at) > since)
		return false;
	return !meters || meters->discards.read_at[0] < since ||
	       (end.node->meter.has_data && meters->busy.read_at[0] < since);
}

static struct egress_load read_channel(struct tree_search *s, struct egress channel, struct end end,
				       struct rate rate)
{
	static const struct meter never_read;
	const struct egress_meters *meters = trees_meters_at(s, end);
	struct egress_load load = load_of(meters, rate);

	if (has_stalled(&load) || !is_unreadable(s, end, meters))
		return load;
	note_stall(s, channel, (struct stall){ .cause = REASON_COUNTER_STUCK - REASON_SLOW_HOST },
		   meters ? &meters->waiting : &never_read, true);
	if (!s->first_unreadable[s->version % 2].guid)
		s->first_unreadable[s->version % 2] =
			(struct link_end){ channel.node->guid, channel.out };
	return load;
}

static size_t add_switch(struct tree_search *s, const struct route_node *sw)
{
	struct egress_load in[NO_PORT], out[NO_PORT];
	struct node *n = graph_find(s->mirror->graph, sw->guid);

	for (unsigned int num = 1; num <= sw->port_count; num++) {
		struct end end = { n, (uint8_t)num };
		const struct cable *c = n && num < slot_count(n) && sw->links[num].is_up ?
						graph_cable_at(end) :
						NULL;

		in[num] = out[num] = (struct egress_load){ 0 };
		if (!c)
			continue;
		out[num] = read_channel(s, (struct egress){ sw, end.num }, end, c->rate);
		in[num] =
			read_channel(s, egress_into(sw, num), c->end[!end_index(c, end)], c->rate);
	}
	return (size_t)sw->port_count * WORK_FOR_A_PORT +
	       diagnosis_add_switch(draft_of(s), sw, in, out);
}

int64_t trees_run(struct tree_search *s)
{
	const struct mirror *m = s->mirror;
	int64_t now = m->now->mono;

	if (s->resets != m->resets) {
		trees_free(s);
		s->resets = m->resets;
	}
	if (!m->has_stalls || !m->is_whole || !s->counters->is_running) {
		s->running_from = now;
		return NEVER;
	}
	if (now < s->due_at)
		return s->due_at;
	if (!draft_of(s)->map) {
		draft_of(s)->map = &m->map;
		s->next_switch = 0;
		s->first_unreadable[s->version % 2].guid = 0;
	}
	draft_of(s)->turns = credit_loops_turns(s->credits);
	for (size_t work = 0; work < HOPS_AT_ONCE && s->next_switch < m->map.switches.count;)
		work += add_switch(s, m->map.switches.all[s->next_switch++]);
	s->due_at = now + WORK_PAUSE;
	if (s->next_switch == m->map.switches.count) {
		finish(s);
		s->due_at = now + counters_interval(s->counters) / 4;
	}
	return s->due_at;
}
