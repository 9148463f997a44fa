/* SPDX-License-Identifier: BSD-2-Clause */
/* A hash table from 64-bit keys to pointers, one each. A zeroed struct is an empty map. */
#ifndef IBHERALD_COMMON_UTIL_MAP_H
#define IBHERALD_COMMON_UTIL_MAP_H

#include <stdbool.h>
#include <sys/queue.h>

#include "common/util/index.h"

struct map_entry {
	struct index_entry by_key; /* its item is the value */
	LIST_ENTRY(map_entry) link;
};

struct map {
	struct index index;
	LIST_HEAD(, map_entry) all; /* the newest first */
};

/* Returns NULL if there is no such key. */
void *map_get(const struct map *m, uint64_t key);
/* Adds the key, or replaces its value. Returns -1 without memory. */
int map_put(struct map *m, uint64_t key, void *value);
/* Returns the value that @key had, or NULL. */
void *map_remove(struct map *m, uint64_t key);
/* @free_value may be NULL. */
void map_free(struct map *m, void (*free_value)(void *value));

/* The map must not change during the loop. */
#define map_foreach(type, value, m) \
	for (struct map_entry *value##_at = LIST_FIRST(&(m)->all); value##_at; \
	     value##_at = LIST_NEXT(value##_at, link)) \
		for (__typeof__(type) *(value) = value##_at->by_key.item; (value); (value) = NULL)

#endif
