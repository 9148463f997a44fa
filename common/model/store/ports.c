/* SPDX-License-Identifier: BSD-2-Clause */
#include <stdlib.h>
#include <string.h>

#include "common/model/store/ports.h"
#include "common/util/array.h"
#include "common/util/text.h"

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

static bool is_troubled(const struct port_record *s)
{
	return s->state != STATE_UP || s->host_state == STATE_DOWN || s->reason != REASON_NONE;
}

static struct port_record *record_new(const struct port_status *s)
{
	size_t name_bytes = strlen(s->peer.name) + 1;
	struct port_record *record = malloc(sizeof(*record) + name_bytes);

	if (!record)
		return NULL;
	*record = (struct port_record){
		.refs = 1,
		.silence = s->silence,
		.peer_guid = s->peer_guid,
		.peer_node_guid = s->peer.node_guid,
		.since = s->since,
		.crashed_at = s->crashed_at,
		.unheard_until = s->unheard_until,
		.cause = s->cause,
		.type = s->type,
		.state = s->state,
		.host_state = s->host_state,
		.reason = s->reason,
		.caveats = s->caveats,
		.island = s->island,
		.forgotten = s->forgotten,
		.peer_num = s->peer.num,
	};
	memcpy(record->peer_name, s->peer.name, name_bytes);
	if (compact_port_set(&record->port, &s->port))
		return record;
	free(record);
	return NULL;
}

struct port_status status_from(const struct port_record *record)
{
	struct port_status s = {
		.port = port_from(&record->port),
		.peer = { .node_guid = record->peer_node_guid, .num = record->peer_num },
		.peer_guid = record->peer_guid,
		.type = record->type,
		.state = record->state,
		.host_state = record->host_state,
		.reason = record->reason,
		.caveats = record->caveats,
		.island = record->island,
		.forgotten = record->forgotten,
		.silence = record->silence,
		.since = record->since,
		.crashed_at = record->crashed_at,
		.unheard_until = record->unheard_until,
		.cause = record->cause,
	};

	text_copy(s.peer.name, NAME_LEN, record->peer_name);
	return s;
}

static void record_release(struct port_record *record)
{
	if (--record->refs)
		return;
	compact_port_free(&record->port);
	free(record);
}

static struct port_entry *entry_find(const struct port_table *table, uint64_t guid)
{
	index_foreach(e, &table->by_key, guid) {
		struct port_entry *entry = e->item;

		/* This may be another port of a node that has this GUID. */
		if (entry->record->port.guid == guid)
			return entry;
	}
	return NULL;
}

const struct port_record *ports_find(const struct port_table *table, uint64_t guid)
{
	const struct port_entry *entry = entry_find(table, guid);

	return entry ? entry->record : NULL;
}

const struct port_record *ports_next_with_key(const struct port_table *table, uint64_t key,
					      const struct index_entry **place)
{
	*place = *place ? index_next(*place) : index_first(&table->by_key, key);
	if (!*place)
		return NULL;
	const struct port_entry *entry = (*place)->item;

	return entry->record;
}

static void entry_remove(struct port_table *table, struct port_entry *entry)
{
	const struct port_record *s = entry->record;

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
	struct port_entry *old = entry_find(table, s->port.guid);
	struct port_entry *entry = malloc(sizeof(*entry) + key_count * sizeof(entry->keys[0]));
	struct port_record *record = entry ? record_new(s) : NULL;

	if (!record) {
		free(entry);
		return -1;
	}
	entry->record = record;
	entry->key_count = key_count;
	for (size_t i = 0; i < key_count; i++)
		index_add(&table->by_key, &entry->keys[i], keys[i], entry);
	if (old)
		TAILQ_INSERT_BEFORE(old, entry, link);
	else
		TAILQ_INSERT_TAIL(&table->all, entry, link);
	if (is_troubled(record))
		TAILQ_INSERT_TAIL(&table->troubled, entry, troubled_link);
	table->count++;
	table->states[s->state]++;
	table->host_states[s->host_state]++;
	if (old)
		entry_remove(table, old);
	return 0;
}

static bool matches(const struct filter *filter, const struct port_record *record)
{
	if (!filter->items)
		return true;
	struct port_status status = status_from(record);

	return filter_match_port(filter, &status.port, &status.peer);
}

static int take_if_matching(struct port_list *s, const struct filter *filter,
			    const struct port_entry *entry)
{
	if (!matches(filter, entry->record))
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

	return compare_numbers((*x)->port.guid, (*y)->port.guid);
}

/* A filter may name one port in two ways. */
static void drop_duplicates(struct port_list *s)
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

int ports_select(const struct port_table *table, const struct filter *filter,
		 enum port_choice choice, struct port_list *s)
{
	const struct key_set *named = filter_index_keys(filter);
	const struct port_entry *entry;
	int rc = 0;

	*s = (struct port_list){ 0 };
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
		drop_duplicates(s);
	}
	if (rc < 0)
		port_list_free(s);
	return rc;
}

void port_list_free(struct port_list *s)
{
	for (size_t i = 0; i < s->count; i++)
		record_release(s->records[i]);
	free(s->records);
	*s = (struct port_list){ 0 };
}
