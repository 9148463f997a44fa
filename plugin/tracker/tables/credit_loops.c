/* SPDX-License-Identifier: BSD-2-Clause */
#include "plugin/tracker/tables/credit_loops.h"

#define RETRY_INTERVAL MINUTE
/* An uplink is overloaded with more than twice the usual routes, and this many more. */
#define OVERLOAD_MARGIN 8

static uint64_t present_version(const struct credit_search *s)
{
	return (uint64_t)s->breaks->mirror->cabling_version << 32 | s->breaks->forwarding->version;
}

static bool is_due(const struct credit_search *s)
{
	const struct mirror *m = s->breaks->mirror;
	bool is_retry = s->verdict == CREDITS_LEVELS_UNKNOWN &&
			m->now->mono - s->judged_at > RETRY_INTERVAL;

	return (s->version != present_version(s) || is_retry) && !(m->map.mode & ROUTE_IS_STALE) &&
	       m->now->mono >= forwarding_calm_from(s->breaks->forwarding) &&
	       breaks_are_judged(s->breaks, false);
}

static void conclude(struct credit_search *s, enum credit_verdict verdict)
{
	s->verdict = verdict;
	s->loop = s->suspect;
	s->judged_at = s->breaks->mirror->now->mono;
	s->stage = SEARCH_IS_IDLE;
}

static bool leads_to_spine(const struct route_link *link)
{
	if (!link->is_up || !route_is_switch(link->far))
		return false;
	for (unsigned int num = 1; num <= link->far->port_count; num++) {
		if (link->far->links[num].far && route_leaf_of(link->far->links[num].far))
			return false;
	}
	return true;
}

static void find_overload(struct credit_search *s, const struct route_node *leaf)
{
	struct overload most = { 0 };
	uint32_t sum = 0, count = 0;

	for (unsigned int num = 1; num <= leaf->port_count; num++) {
		struct egress uplink = { leaf, (uint8_t)num };
		uint32_t routes = credits_load(&s->credits, uplink);

		if (!leads_to_spine(&leaf->links[num]))
			continue;
		sum += routes;
		count++;
		if (routes > most.routes)
			most = (struct overload){ uplink, routes, 0 };
	}
	most.usual = count > 1 ? (sum - most.routes) / (count - 1) : most.routes;
	if (most.routes > 2 * most.usual + OVERLOAD_MARGIN && s->overload_count < OVERLOADS_MAX)
		s->overloads[s->overload_count++] = most;
}

static void end_following(struct credit_search *s)
{
	const struct route_nodes *leaves = &s->breaks->audit.leaves;

	s->overload_count = 0;
	for (size_t i = 0; i < leaves->count; i++)
		find_overload(s, leaves->all[i]);
	s->suspect.length = credits_find_loop(&s->credits, s->suspect.channels);
	s->stage = SEARCH_ASKS;
	s->turns_asked = s->levels = 0;
	s->has_failed = s->suspect.length < 0 || s->suspect.length > CREDIT_LOOP_MAX;
	if (!s->suspect.length)
		conclude(s, CREDITS_SAFE);
}

static void follow_some(struct credit_search *s)
{
	struct audit *audit = &s->breaks->audit;

	for (size_t hops = 0; hops < HOPS_AT_ONCE; hops++) {
		if (s->next_lid >= audit->lid_count) {
			end_following(s);
			return;
		}
		if (!audit_follow(audit, s->next_lid++))
			continue;
		credits_add(&s->credits, &audit->tree);
		hops += 2 * audit->tree.passed_count;
	}
}

static int64_t ask_for_levels(struct credit_search *s)
{
	const struct egress *channels = s->suspect.channels;
	struct probe probe = { .kind = PROBE_PATH };
	int turn = s->turns_asked;

	if (s->reads.count)
		return table_reads_send(&s->reads, QUICK_SHARE, &s->has_failed);
	if (s->levels & (s->levels - 1)) {
		conclude(s, CREDITS_HAVE_LEVELS);
	} else if (!s->has_failed && turn == s->suspect.length) {
		conclude(s, CREDITS_LOOP);
	} else if (s->has_failed || !credits_find_witness(&s->breaks->audit, channels[turn],
							  channels[(turn + 1) % s->suspect.length],
							  &probe.about[0], &probe.about[1])) {
		/* A master that does not answer has not mended a loop that is known. */
		conclude(s, s->verdict == CREDITS_LOOP ? CREDITS_LOOP : CREDITS_LEVELS_UNKNOWN);
	} else {
		s->turns_asked++;
		table_reads_add(&s->reads, 0, probe);
	}
	return s->breaks->mirror->now->mono + WORK_PAUSE;
}

int64_t credit_loops_run(struct credit_search *s)
{
	const struct mirror *m = s->breaks->mirror;
	int64_t now = m->now->mono;

	if (s->resets != m->resets) {
		credits_free(&s->credits);
		*s = (struct credit_search){ s->breaks, table_reads_anew(&s->reads),
					     .resets = m->resets };
	}
	if (now < s->idle_until)
		return s->stage == SEARCH_IS_IDLE ? NEVER : s->idle_until;
	s->idle_until = now + TICK / 2;
	if (s->version != present_version(s)) {
		s->stage = SEARCH_IS_IDLE;
		s->reads = table_reads_anew(&s->reads);
	}
	if ((s->stage == SEARCH_IS_IDLE && !is_due(s)) || !breaks_prepare_audit(s->breaks))
		return NEVER;
	if (s->stage == SEARCH_IS_IDLE && credits_begin(&s->credits, &m->map)) {
		s->stage = SEARCH_FOLLOWS;
		s->version = present_version(s);
		s->next_lid = 0;
	}
	s->idle_until = now + WORK_PAUSE;
	if (s->stage == SEARCH_FOLLOWS)
		follow_some(s);
	return s->stage == SEARCH_ASKS ? ask_for_levels(s) : s->idle_until;
}

const struct credits *credit_loops_turns(const struct credit_search *s)
{
	const struct mirror *m = s->breaks->mirror;
	bool is_current = s->resets == m->resets && s->version == present_version(s) &&
			  s->credits.map && s->next_lid >= s->breaks->audit.lid_count;

	return is_current && !(m->map.mode & (ROUTE_IS_ADAPTIVE | ROUTE_IS_STALE)) ? &s->credits :
										     NULL;
}

bool credit_loops_take_reply(struct credit_search *s, const struct probe_reply *reply)
{
	struct table_read read;

	if (!table_reads_take(&s->reads, reply, &read))
		return false;
	s->has_failed |= read.is_used && reply->mad_status;
	if (read.is_used && !reply->mad_status)
		s->levels |= 1U << (reply->path_sl & 15);
	return true;
}
