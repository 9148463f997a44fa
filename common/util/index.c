/* SPDX-License-Identifier: BSD-2-Clause */
#include <stdlib.h>

#include "common/util/index.h"

static void push(struct index_entry **head, struct index_entry *e)
{
	e->next = *head;
	e->prev = head;
	if (*head)
		(*head)->prev = &e->next;
	*head = e;
}

/* Without memory the chains grow longer, and the index still works. */
static void grow(struct index *ix)
{
	struct index_entry **old = ix->buckets ? ix->buckets : &ix->only;
	size_t mask = ix->mask * 4 + 3;
	struct index_entry **buckets = calloc(mask + 1, sizeof(void *));

	if (!buckets)
		return;
	for (size_t i = 0; i <= ix->mask; i++) {
		for (struct index_entry *e = old[i], *next; e; e = next) {
			next = e->next;
			push(&buckets[hash_mix(e->key) & mask], e);
		}
	}
	free(ix->buckets);
	ix->buckets = buckets;
	ix->mask = mask;
}

void index_add(struct index *ix, struct index_entry *e, uint64_t key, void *item)
{
	if (++ix->count > ix->mask + 1)
		grow(ix);
	e->key = key;
	e->item = item;
	push(ix->buckets ? &ix->buckets[hash_mix(key) & ix->mask] : &ix->only, e);
}

void index_remove(struct index *ix, struct index_entry *e)
{
	if (!e->prev)
		return;
	*e->prev = e->next;
	if (e->next)
		e->next->prev = e->prev;
	e->prev = NULL;
	ix->count--;
}

static struct index_entry *seek(struct index_entry *e, uint64_t key)
{
	while (e && e->key != key)
		e = e->next;
	return e;
}

struct index_entry *index_first(const struct index *ix, uint64_t key)
{
	return seek(ix->buckets ? ix->buckets[hash_mix(key) & ix->mask] : ix->only, key);
}

struct index_entry *index_next(const struct index_entry *e)
{
	return seek(e->next, e->key);
}

void *index_get(const struct index *ix, uint64_t key)
{
	struct index_entry *e = index_first(ix, key);

	return e ? e->item : NULL;
}

void index_free(struct index *ix)
{
	free(ix->buckets);
	*ix = (struct index){ 0 };
}
