/* SPDX-License-Identifier: BSD-2-Clause */
#include <string.h>

#include "common/util/array.h"
#include "common/util/text.h"
#include "plugin/tracker/physical/physical.h"
#include "plugin/tracker/physical/records.h"
#include "plugin/tracker/watch/errors.h"

static uint64_t key_of(const struct module *m)
{
	return hash_pair(text_hash(m->vendor, strlen(m->vendor)),
			 text_hash(m->serial, strlen(m->serial)));
}

/* The map has the newest first, and the oldest makes room. */
static void put(struct module_records *r, const struct module_record *record)
{
	struct module_record *kept = map_remove(&r->by_serial, key_of(&record->module)),
			     *oldest = NULL;

	if (r->by_serial.index.count >= RECORDS_MAX) {
		map_foreach(struct module_record, other, &r->by_serial)
			oldest = other;
	}
	if (oldest)
		free(map_remove(&r->by_serial, key_of(&oldest->module)));
	kept = kept ?: malloc(sizeof(*kept));
	if (kept && map_put(&r->by_serial, key_of(&record->module), kept) == 0)
		*kept = *record;
	else
		free(kept);
}

static struct cable *cable_in(const struct graph *g, struct link_end place)
{
	struct node *n = graph_find(g, place.guid);

	return n && (!is_switch(n) || place.num <= n->port.num) ? slot_at(n, place.num)->cable :
								  NULL;
}

void records_note(struct module_records *r, const struct cable *c)
{
	for (int end = 0; c->physical && end < 2; end++) {
		struct module_record record = {
			.module = c->physical->ends[end].shown.module,
			.place = { c->end[end].node->port.guid, c->end[end].num },
			.failures = c->failures,
			.is_unreliable = c->is_unreliable,
			.is_erring = is_erring(c),
			.errors =
				is_erring(c) ? c->error_history->errors : (struct error_count){ 0 },
			.bit_errors_at = c->physical->erring_at,
		};
		const struct module_record *old = map_get(&r->by_serial, key_of(&record.module));

		/* A link that is down may have lost its module, whose record is then left as it
		 * was. */
		if (!*record.module.serial ||
		    (old && c->state != LINK_UP && c->failures.count <= old->failures.count))
			continue;
		if (record.failures.count || record.is_erring || record.bit_errors_at)
			put(r, &record);
		else if (old && cable_in(r->graph, old->place) == c)
			free(map_remove(&r->by_serial, key_of(&record.module)));
	}
}

/* The branches of a split cable share one module, and cheap modules may share a serial number. */
static bool is_in_use_at(const struct cable *c, const struct module *m)
{
	return c && c->physical && c->state == LINK_UP &&
	       (module_is_same(m, &c->physical->ends[0].shown.module) ||
		module_is_same(m, &c->physical->ends[1].shown.module));
}

static void leave(struct module_records *r, struct cable *former, const struct module *m)
{
	for (int end = 0; former && former->physical && end < 2; end++) {
		struct module *left = &former->physical->ends[end].shown.module;

		if (!module_is_same(m, left))
			continue;
		*left = (struct module){ 0 };
		former->physical->is_replaced = true;
		graph_mark_cable(r->graph, former);
	}
}

void records_bring_along(struct module_records *r, struct cable *c)
{
	for (int end = 0; end < 2; end++) {
		const struct module *m = &c->physical->ends[end].shown.module;
		const struct module_record *record =
			*m->serial ? map_get(&r->by_serial, key_of(m)) : NULL;
		struct cable *former = record ? cable_in(r->graph, record->place) : NULL;

		if (!record || former == c || is_in_use_at(former, m))
			continue;
		leave(r, former, m);
		if (record->failures.count >= c->failures.count)
			c->failures = record->failures;
		c->is_unreliable |= record->is_unreliable;
		if (record->is_erring && !is_erring(c))
			errors_restore(c, record->errors, r->now->mono);
		c->physical->brought_errors_at = record->bit_errors_at ? r->now->wall : 0;
		c->physical->erring_at = c->physical->brought_errors_at;
		graph_start_timer(r->graph, c->end[1].node);
	}
}

bool records_save(const struct module_records *r, struct inventory *all)
{
	map_foreach(struct module_record, record, &r->by_serial) {
		struct module_record *added = ARRAY_APPEND(all->records, all->record_count);

		if (!added)
			return false;
		*added = *record;
	}
	return true;
}

void records_restore(struct module_records *r, const struct inventory *told)
{
	for (size_t i = told->record_count; i--;) {
		if (!map_get(&r->by_serial, key_of(&told->records[i].module)))
			put(r, &told->records[i]);
	}
}
