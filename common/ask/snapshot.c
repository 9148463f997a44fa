/* SPDX-License-Identifier: BSD-2-Clause */
#include <stdlib.h>
#include <string.h>

#include "common/ask/snapshot.h"
#include "common/util/need.h"

/* A longer query does not fit in a request. */
#define QUERY_MAX (48 * KIB)

void snapshot_init(struct snapshot *s, const struct snapshot_origin *origin)
{
	*s = (struct snapshot){ .origin = origin };
	store_init(&s->store);
}

void snapshot_free(struct snapshot *s)
{
	map_free(&s->listed_by, free);
	store_free(&s->store);
}

/* In place of too long a list, everything is asked for. */
static const char *within_limits(const char *query)
{
	size_t items = 0;

	for (const char *comma = query; (comma = strchr(comma, ',')); comma++)
		items++;
	return strlen(query) < QUERY_MAX && items < FILTER_ITEMS_MAX ? query : "";
}

void snapshot_load_ports(struct snapshot *s, const char *query)
{
	s->origin->load_ports(s, within_limits(query));
}

void snapshot_load_links(struct snapshot *s, const char *query)
{
	s->origin->load_links(s, within_limits(query));
}

void snapshot_note_listed(struct snapshot *s, uint64_t guid, size_t engine)
{
	uint64_t *bits = map_get(&s->listed_by, guid);

	if (!bits) {
		bits = need(calloc(1, sizeof(*bits)));
		need_success(map_put(&s->listed_by, guid, bits));
	}
	*bits |= engine < ENGINES_MAX ? UINT64_C(1) << engine : 0;
}

struct sm_set snapshot_engines_of(const struct snapshot *s, uint64_t guid, const struct sm_set *all)
{
	const uint64_t *bits = map_get(&s->listed_by, guid);
	struct sm_set found = { 0 };

	for (size_t i = 0; bits && i < s->engines.count; i++) {
		if (*bits >> i & 1)
			sm_set_add(&found, s->engines.sms[i]);
	}
	return found.count ? found : *all;
}

static void load_ports_of_engines(struct snapshot *s, const struct sm_set *all)
{
	struct buffer query = { 0 };
	char guid[GUID_TEXT_LEN];

	for (size_t i = 0; i < all->count; i++)
		buffer_printf(&query, "%s%s", i ? "," : "guid=", guid_format(guid, all->sms[i]));
	if (all->count > 1)
		snapshot_load_ports(s, need(query.data));
	buffer_free(&query);
}

/* Two engines are of one subnet if either lists the other's port. */
size_t snapshot_subnets(struct snapshot *s, const struct sm_set *all,
			struct sm_set subnets[ENGINES_MAX])
{
	size_t count = 0;

	load_ports_of_engines(s, all);
	for (size_t i = 0; i < all->count; i++) {
		struct sm_set subnet = snapshot_engines_of(s, all->sms[i], all);

		sm_set_add(&subnet, all->sms[i]);
		for (size_t k = count; k--;) {
			if (!sm_sets_overlap(&subnet, &subnets[k]))
				continue;
			sm_set_join(&subnet, &subnets[k]);
			subnets[k] = subnets[--count];
		}
		subnets[count++] = subnet;
	}
	return count;
}

void history_query_filters(const struct history_query *q, struct filter *targets,
			   struct filter *near)
{
	char error[256];

	*targets = *near = (struct filter){ 0 };
	if (q->peer && filter_add(targets, FILTER_PEER, q->peer, error, sizeof(error)) < 0)
		filter_free(targets);
	if (q->near)
		filter_add(near, FILTER_PEER, q->near, error, sizeof(error));
}

struct filter peer_filter(const char *items)
{
	struct filter targets, unused;

	history_query_filters(&(struct history_query){ .peer = items }, &targets, &unused);
	filter_free(&unused);
	return targets;
}
