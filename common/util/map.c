/* SPDX-License-Identifier: BSD-2-Clause */
#include <stdlib.h>

#include "common/util/map.h"

void *map_get(const struct map *m, uint64_t key)
{
	return index_get(&m->index, key);
}

int map_put(struct map *m, uint64_t key, void *value)
{
	struct index_entry *known = index_first(&m->index, key);

	if (known) {
		known->item = value;
		return 0;
	}
	struct map_entry *entry = malloc(sizeof(*entry));

	if (!entry)
		return -1;
	index_add(&m->index, &entry->by_key, key, value);
	LIST_INSERT_HEAD(&m->all, entry, link);
	return 0;
}

void *map_remove(struct map *m, uint64_t key)
{
	struct map_entry *entry = (struct map_entry *)index_first(&m->index, key);

	if (!entry)
		return NULL;
	void *value = entry->by_key.item;

	index_remove(&m->index, &entry->by_key);
	LIST_REMOVE(entry, link);
	free(entry);
	return value;
}

void map_free(struct map *m, void (*free_value)(void *value))
{
	for (struct map_entry *entry = LIST_FIRST(&m->all), *next; entry; entry = next) {
		next = LIST_NEXT(entry, link);
		if (free_value)
			free_value(entry->by_key.item);
		free(entry);
	}
	index_free(&m->index);
	*m = (struct map){ 0 };
}
