/* SPDX-License-Identifier: BSD-2-Clause */
#include "client/lib/cut_off.h"

/* A refresh may visit every port of a large job, so it is not repeated for each port's event. */
#define REFRESH_PAUSE (CUT_SETTLE_TIME / 4)

/*
 * Returns 0 unless the port is beyond a cut. Events do not name the island, so the GUID of the
 * port's switch stands in until a state frame does.
 */
static uint64_t island_of(const struct candidate *c)
{
	if (!c->notes->is_beyond_cut)
		return 0;
	return c->status->island ? c->status->island : c->status->peer_node_guid;
}

static bool is_shared(const struct cut *cut, uint64_t island)
{
	for (size_t i = 0; i < cut->shared_count; i++) {
		if (cut->shared[i] == island)
			return true;
	}
	return false;
}

/* Narrows the shared islands to those on which the host with these @ports has a port too. */
static void intersect_islands(struct cut *cut, const struct candidates *ports)
{
	struct cut common = { 0 };

	foreach_candidate(c, ports) {
		uint64_t island = island_of(c);

		common.is_located |= island || c->status->state == STATE_UP;
		if (island && (!cut->is_located || is_shared(cut, island)))
			common.shared[common.shared_count++] = island;
	}
	if (common.is_located)
		*cut = common;
}

void cut_refresh(struct cut *cut, const struct subnets *subnets, const struct watchlist *watchlist,
		 const struct client_options *options)
{
	const struct watched_peer *peer = options->is_job ? TAILQ_FIRST(&watchlist->all) : NULL;
	int64_t now = clock_mono();
	struct candidates ports;

	if (now - cut->refreshed_at < REFRESH_PAUSE)
		return;
	struct cut found = { 0 };

	if (!options->is_job) {
		candidates_of_asker(&ports, subnets, &options->own.asker);
		intersect_islands(&found, &ports);
	}
	for (; peer && (!found.is_located || found.shared_count); peer = TAILQ_NEXT(peer, link)) {
		candidates_of_peer(&ports, subnets, peer);
		intersect_islands(&found, &ports);
	}
	found.parted_at = cut->parted_at;
	for (size_t i = 0; i < cut->shared_count; i++) {
		if (!is_shared(&found, cut->shared[i]))
			found.parted_at = now;
	}
	found.refreshed_at = now;
	*cut = found;
}

bool cut_hides_us(const struct subnet *s, const struct client_options *options)
{
	const struct asker *asker = &options->own.asker;
	bool is_hidden = false;

	for (size_t i = 0; !options->is_job && i < asker->count; i++) {
		const struct index_entry *place = NULL;
		const struct port_record *p;

		while ((p = ports_next_with_key(&s->cache.store.ports, asker->keys[i], &place))) {
			if (p->state == STATE_UP)
				return false;
			is_hidden |= p->reason == REASON_UNREACHABLE;
		}
	}
	return is_hidden;
}

int64_t cut_parted_at(const struct cut *cut, const struct candidate *c)
{
	return c->notes->link_down_at ? MAX(c->notes->link_down_at, cut->parted_at) : 0;
}

enum side cut_side_of(const struct cut *cut, const struct candidate *c)
{
	if (!cut->is_located)
		return SIDE_NOT_KNOWN;
	if (clock_mono() - cut_parted_at(cut, c) < CUT_SETTLE_TIME)
		return SIDE_UNSETTLED;
	/* A port that is recovering is about to be reachable from every side. */
	return !c->notes->link_down_at || is_shared(cut, island_of(c)) ? SIDE_OURS : SIDE_OTHER;
}
