/* SPDX-License-Identifier: BSD-2-Clause */
#include <stdlib.h>
#include <string.h>

#include "common/model/ports.h"
#include "common/util/array.h"

struct port_entry {
	TAILQ_ENTRY(port_entry) link, troubled_link;
	struct port_record *record;
	size_t key_count;
	struct index_entry keys[];
};

void ports_init(struct port_table *table)
{
	*table = (struct port_table){ 0 };
	TAILQ_INIT(&table->all);
	TAILQ_INIT(&table->troubled);
}

static bool is_troubled(const struct port_status *s)
{
	return s->state != STATE_UP || s->host_state == STATE_DOWN || s->reason != REASON_NONE;
}

static void record_release(struct port_record *record)
{
	if (--record->refs == 0)
		free(record);
}

static struct port_entry *entry_find(const struct port_table *table, uint64_t guid)
{
	index_foreach(e, &table->by_key, guid) {
		struct port_entry *entry = e->item;

		/* This may be another port of a node that has this GUID. */
		if (entry->record->status.port.guid == guid)
			return entry;
	}
	return NULL;
}

const struct port_status *ports_find(const struct port_table *table, uint64_t guid)
{
	const struct port_entry *entry = entry_find(table, guid);

	return entry ? &entry->record->status : NULL;
}

const struct port_status *ports_next_with_key(const struct port_table *table, uint64_t key,
					      const struct index_entry **place)
{
	*place = *place ? index_next(*place) : index_first(&table->by_key, key);
	if (!*place)
		return NULL;
	const struct port_entry *entry = (*place)->item;

	return &entry->record->status;
}

static void entry_remove(struct port_table *table, struct port_entry *entry)
{
	const struct port_status *s = &entry->record->status;

	table->count--;
	table->states[s->state]--;
	table->host_states[s->host_state]--;
	TAILQ_REMOVE(&table->all, entry, link);
	if (is_troubled(s))
		TAILQ_REMOVE(&table->troubled, entry, troubled_link);
	for (size_t i = 0; i < entry->key_count; i++)
		index_remove(&table->by_key, &entry->keys[i]);
	record_release(entry->record);
	free(entry);
}

void ports_forget(struct port_table *table, uint64_t guid)
{
	struct port_entry *entry = entry_find(table, guid);

	if (entry)
		entry_remove(table, entry);
}

void ports_free(struct port_table *table)
{
	for (struct port_entry *entry = TAILQ_FIRST(&table->all), *next; entry; entry = next) {
		next = TAILQ_NEXT(entry, link);
		record_release(entry->record);
		free(entry);
	}
	index_free(&table->by_key);
}

int ports_set(struct port_table *table, const struct port_status *s)
{
	uint64_t keys[PORT_KEYS_MAX];
	size_t key_count = port_keys(&s->port, keys);
	size_t alias_bytes = aliases_size(s->port.aliases);
	struct port_entry *old = entry_find(table, s->port.guid);
	struct port_entry *entry = malloc(sizeof(*entry) + key_count * sizeof(entry->keys[0]));
	struct port_record *record = malloc(sizeof(*record) + alias_bytes);

	if (!entry || !record) {
		free(entry);
		free(record);
		return -1;
	}
	atomic_init(&record->refs, 1);
	record->status = *s;
	record->status.port.aliases =
		alias_bytes ? memcpy(record->aliases, s->port.aliases, alias_bytes) : NULL;
	entry->record = record;
	entry->key_count = key_count;
	for (size_t i = 0; i < key_count; i++)
		index_add(&table->by_key, &entry->keys[i], keys[i], entry);
	if (old)
		TAILQ_INSERT_BEFORE(old, entry, link);
	else
		TAILQ_INSERT_TAIL(&table->all, entry, link);
	if (is_troubled(s))
		TAILQ_INSERT_TAIL(&table->troubled, entry, troubled_link);
	table->count++;
	table->states[s->state]++;
	table->host_states[s->host_state]++;
	if (old)
		entry_remove(table, old);
	return 0;
}

static int take_if_matching(struct snapshot *s, const struct filter *filter,
			    const struct port_entry *entry)
{
	if (!filter_match_port(filter, &entry->record->status.port, &entry->record->status.peer))
		return 0;
	struct port_record **added = ARRAY_APPEND(s->records, s->count);

	if (!added)
		return -1;
	*added = entry->record;
	entry->record->refs++;
	return 0;
}

static int record_compare(const void *a, const void *b)
{
	const struct port_record *const *x = a, *const *y = b;

	return compare_numbers((*x)->status.port.guid, (*y)->status.port.guid);
}

/* A filter may name one port in two ways. */
static void drop_repeats(struct snapshot *s)
{
	size_t kept = 0;

	if (s->count > 1)
		qsort(s->records, s->count, sizeof(void *), record_compare);
	for (size_t i = 0; i < s->count; i++) {
		if (kept && s->records[kept - 1] == s->records[i])
			s->records[i]->refs--;
		else
			s->records[kept++] = s->records[i];
	}
	s->count = kept;
}

int ports_snapshot(const struct port_table *table, const struct filter *filter,
		   enum port_choice choice, struct snapshot *s)
{
	const struct key_set *named = filter_index_keys(filter);
	const struct port_entry *entry;
	int rc = 0;

	*s = (struct snapshot){ 0 };
	if (choice == PORTS_TROUBLED) {
		TAILQ_FOREACH(entry, &table->troubled, troubled_link)
			rc |= take_if_matching(s, filter, entry);
	} else if (!named || filter->has_places) {
		TAILQ_FOREACH(entry, &table->all, link)
			rc |= take_if_matching(s, filter, entry);
	} else {
		for (size_t i = 0; i < named->count; i++) {
			index_foreach(e, &table->by_key, named->keys[i])
				rc |= take_if_matching(s, filter, e->item);
		}
		drop_repeats(s);
	}
	if (rc < 0)
		snapshot_free(s);
	return rc;
}

void snapshot_free(struct snapshot *s)
{
	for (size_t i = 0; i < s->count; i++)
		record_release(s->records[i]);
	free(s->records);
	*s = (struct snapshot){ 0 };
}
