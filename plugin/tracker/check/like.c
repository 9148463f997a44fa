/* SPDX-License-Identifier: BSD-2-Clause */
#include <stdlib.h>

#include "plugin/tracker/check/like.h"

/* A group with more different values than this has nothing usual. */
#define VALUES_MAX 8

struct like_group {
	uint32_t values[VALUES_MAX], counts[VALUES_MAX];
	uint32_t size;
};

void like_count(struct like *like, uint64_t group, uint32_t value)
{
	struct like_group *g = map_get(&like->groups, group);

	if (!g) {
		g = calloc(1, sizeof(*g));
		if (!g || map_put(&like->groups, group, g) < 0) {
			free(g);
			like->has_failed = true;
			return;
		}
	}
	g->size++;
	for (int i = 0; i < VALUES_MAX; i++) {
		if (!g->counts[i] || g->values[i] == value) {
			g->values[i] = value;
			g->counts[i]++;
			return;
		}
	}
}

bool like_differs(const struct like *like, uint64_t group, uint32_t value, uint32_t *usual)
{
	const struct like_group *g = map_get(&like->groups, group);
	uint32_t most = 0, own = 0;

	for (int i = 0; g && i < VALUES_MAX; i++) {
		if (g->values[i] == value) {
			own += g->counts[i];
		} else if (g->counts[i] > most) {
			most = g->counts[i];
			*usual = g->values[i];
		}
	}
	/* What over a quarter of a group has is a second model, and no fault. */
	return most >= 2 && 3 * most >= 2 * (g->size - 1) && own <= MAX(2, g->size / 4);
}

void like_free(struct like *like)
{
	map_free(&like->groups, free);
}
