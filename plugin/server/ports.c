/* SPDX-License-Identifier: BSD-2-Clause */
#include <stdlib.h>
#include <string.h>

#include "plugin/server/ports.h"

struct port_entry {
	TAILQ_ENTRY(port_entry) link, troubled_link;
	struct record *record;
	size_t key_count;
	struct index_entry keys[];
};

void ports_init(struct ports *p)
{
	TAILQ_INIT(&p->all);
	TAILQ_INIT(&p->troubled);
}

static bool is_troubled(const struct port_status *s)
{
	return s->state != STATE_UP || s->host_state == STATE_DOWN || s->reason;
}

static void record_put(struct record *r)
{
	if (!--r->refs)
		free(r);
}

static struct port_entry *entry_find(const struct ports *p, uint64_t guid)
{
	index_foreach(e, &p->by_key, guid) {
		struct port_entry *entry = e->item;

		if (entry->record->status.port.guid == guid)
			return entry;
	}
	return NULL;
}

const struct port_status *ports_find(const struct ports *p, uint64_t guid)
{
	struct port_entry *entry = entry_find(p, guid);

	return entry ? &entry->record->status : NULL;
}

static void entry_remove(struct ports *p, struct port_entry *entry)
{
	const struct port_status *s = &entry->record->status;

	p->count--;
	p->states[s->state]--;
	p->host_states[s->host_state]--;
	TAILQ_REMOVE(&p->all, entry, link);
	if (is_troubled(s))
		TAILQ_REMOVE(&p->troubled, entry, troubled_link);
	for (size_t i = 0; i < entry->key_count; i++)
		index_remove(&p->by_key, &entry->keys[i]);
	record_put(entry->record);
	free(entry);
}

void ports_forget(struct ports *p, uint64_t guid)
{
	struct port_entry *entry = entry_find(p, guid);

	if (entry)
		entry_remove(p, entry);
}

int ports_set(struct ports *p, const struct port_status *s)
{
	uint64_t keys[PORT_KEYS_MAX];
	size_t count = port_keys(&s->port, keys);
	struct port_entry *old = entry_find(p, s->port.guid);
	struct port_entry *entry = malloc(sizeof(*entry) + count * sizeof(entry->keys[0]));
	struct record *record = malloc(sizeof(*record));

	if (!entry || !record) {
		free(entry);
		free(record);
		return -1;
	}
	atomic_init(&record->refs, 1);
	record->status = *s;
	entry->record = record;
	entry->key_count = count;
	for (size_t i = 0; i < count; i++)
		index_add(&p->by_key, &entry->keys[i], keys[i], entry);
	if (old)
		TAILQ_INSERT_BEFORE(old, entry, link);
	else
		TAILQ_INSERT_TAIL(&p->all, entry, link);
	if (is_troubled(s))
		TAILQ_INSERT_TAIL(&p->troubled, entry, troubled_link);
	p->count++;
	p->states[s->state]++;
	p->host_states[s->host_state]++;
	if (old)
		entry_remove(p, old);
	return 0;
}

static void consider(struct snapshot *s, const struct filter *f, struct record *r)
{
	if (filter_match_port(f, &r->status.port)) {
		r->refs++;
		s->records[s->count++] = r;
	}
}

static int record_compare(const void *a, const void *b)
{
	uint64_t x = (*(struct record *const *)a)->status.port.guid;
	uint64_t y = (*(struct record *const *)b)->status.port.guid;

	return (x > y) - (x < y);
}

static int snapshot_by_keys(const struct ports *p, const struct filter *f,
			    const struct key_set *set, struct snapshot *s)
{
	size_t found = 0, kept = 0;

	for (size_t i = 0; i < set->count; i++) {
		index_foreach(e, &p->by_key, set->keys[i])
			found++;
	}
	s->records = calloc(found + 1, sizeof(void *));
	if (!s->records)
		return -1;
	for (size_t i = 0; i < set->count; i++) {
		index_foreach(e, &p->by_key, set->keys[i])
			consider(s, f, ((struct port_entry *)e->item)->record);
	}
	/* A port may have been named in two ways. */
	qsort(s->records, s->count, sizeof(void *), record_compare);
	for (size_t i = 0; i < s->count; i++) {
		if (kept && s->records[kept - 1] == s->records[i])
			s->records[i]->refs--;
		else
			s->records[kept++] = s->records[i];
	}
	s->count = kept;
	return 0;
}

int ports_snapshot(const struct ports *p, const struct filter *f, bool all, struct snapshot *s)
{
	const struct key_set *set = filter_index_keys(f);
	struct port_entry *entry;

	s->count = 0;
	if (all && set)
		return snapshot_by_keys(p, f, set, s);
	s->records = malloc((p->count + 1) * sizeof(void *));
	if (!s->records)
		return -1;
	for (entry = TAILQ_FIRST(all ? &p->all : &p->troubled); entry;
	     entry = all ? TAILQ_NEXT(entry, link) : TAILQ_NEXT(entry, troubled_link))
		consider(s, f, entry->record);
	struct record **fitted = realloc(s->records, (s->count + 1) * sizeof(void *));

	if (fitted)
		s->records = fitted;
	return 0;
}

void snapshot_free(struct snapshot *s)
{
	for (size_t i = 0; i < s->count; i++)
		record_put(s->records[i]);
	free(s->records);
	s->records = NULL;
	s->count = 0;
}
