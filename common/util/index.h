/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * A hash table from 64-bit keys to items, where a key may have many. The
 * entries are the caller's, so adding and removing cannot fail. A zeroed
 * struct is an empty index.
 */
#ifndef IBHERALD_COMMON_UTIL_INDEX_H
#define IBHERALD_COMMON_UTIL_INDEX_H

#include "common/util/base.h"

struct index_entry {
	struct index_entry *next, **prev;
	uint64_t key;
	void *item;
};

struct index {
	struct index_entry **buckets;
	struct index_entry *only; /* the one bucket until there are more */
	size_t mask, count;
};

/* The most memory that an entry takes, with its share of buckets, which grow fourfold. */
#define INDEX_ENTRY_BYTES (sizeof(struct index_entry) + 4 * sizeof(struct index_entry *))

void index_add(struct index *ix, struct index_entry *e, uint64_t key, void *item);
void index_remove(struct index *ix, struct index_entry *e);
struct index_entry *index_first(const struct index *ix, uint64_t key);
struct index_entry *index_next(const struct index_entry *e);
/* Returns one item under @key, or NULL. */
void *index_get(const struct index *ix, uint64_t key);
void index_free(struct index *ix);

#define index_foreach(e, ix, key) \
	for (struct index_entry * (e) = index_first(ix, key); (e); (e) = index_next(e))

#endif
