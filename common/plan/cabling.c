/* SPDX-License-Identifier: BSD-2-Clause */
#include <stdlib.h>

#include "common/plan/cabling.h"
#include "common/util/array.h"

int cabling_add(struct cabling *c, const struct cabling_entry *cable)
{
	struct cabling_entry *added = malloc(sizeof(*added));
	struct cabling_entry **slot = added ? ARRAY_APPEND(c->all, c->count) : NULL;

	if (!slot) {
		free(added);
		return -1;
	}
	*added = *cable;
	*slot = added;
	for (int i = 0; i < 2 && added->state != STATE_DOWN; i++) {
		const struct peer *end = &added->ends[i];

		index_add(&c->by_port, &added->by_port[i], hash_pair(end->node_guid, end->num),
			  added);
		index_add(&c->by_node, &added->by_node[i], end->node_guid, added);
	}
	return 0;
}

struct cabling_entry *cabling_at(const struct cabling *c, uint64_t node_guid, uint8_t num, int *far)
{
	const struct index_entry *entry = index_first(&c->by_port, hash_pair(node_guid, num));

	if (!entry)
		return NULL;
	struct cabling_entry *cable = entry->item;

	*far = entry == &cable->by_port[0];
	return cable;
}

void cabling_free(struct cabling *c)
{
	while (c->count)
		free(c->all[--c->count]);
	free(c->all);
	c->all = NULL;
	index_free(&c->by_port);
	index_free(&c->by_node);
}
