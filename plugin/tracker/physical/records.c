/* SPDX-License-Identifier: BSD-2-Clause */
#include <string.h>

#include "common/util/array.h"
#include "common/util/text.h"
#include "plugin/tracker/physical/readings.h"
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

static struct link_end place_of(struct end end)
{
	return (struct link_end){ end.node->port.guid, end.num };
}

/* The cable that joins the two ports between which the module was last seen, or NULL. */
static struct cable *cable_of(const struct graph *g, const struct module_record *record)
{
	struct end end = { graph_find(g, record->place.guid), record->place.num };

	if (!end.node || (is_switch(end.node) && end.num > end.node->port.num))
		return NULL;
	struct cable *c = slot_at(end.node, end.num)->cable;

	return c && link_end_equal(place_of(c->end[!end_index(c, end)]), record->far) ? c : NULL;
}

void records_note(struct module_records *r, const struct cable *c)
{
	for (int end = 0; c->physical && end < 2; end++) {
		struct module_record record = {
			.module = c->physical->ends[end].shown.module,
			.place = place_of(c->end[end]),
			.far = place_of(c->end[!end]),
			.failures = c->failures,
			.is_unreliable = c->is_unreliable,
			.is_erring = is_erring(c),
			.errors =
				is_erring(c) ? c->error_history->errors : (struct error_count){ 0 },
			.bit_errors_at = c->physical->erring_at,
			.brought_errors_at = c->physical->brought_errors_at,
		};
		const struct module_record *old = map_get(&r->by_serial, key_of(&record.module));

		/* A link that is down may have lost its module, whose record is then left as it
		 * was. */
		if (!*record.module.serial ||
		    (old && c->state != LINK_UP && c->failures.count <= old->failures.count))
			continue;
		if (record.failures.count || record.is_erring || record.bit_errors_at)
			put(r, &record);
		else if (old && cable_of(r->graph, old) == c)
			free(map_remove(&r->by_serial, key_of(&record.module)));
	}
}

static bool holds(const struct cable *c, const struct module *m)
{
	return c && c->physical &&
	       (module_is_same(m, &c->physical->ends[0].shown.module) ||
		module_is_same(m, &c->physical->ends[1].shown.module));
}

/* The branches of a split cable share one module, and cheap modules may share a serial number. */
static bool is_in_use_at(const struct cable *c, const struct module *m)
{
	return holds(c, m) && c->state == LINK_UP;
}

static void leave(struct module_records *r, struct cable *former, const struct module *m)
{
	for (int end = 0; former && former->physical && end < 2; end++) {
		struct module *left = &former->physical->ends[end].shown.module;

		if (!module_is_same(m, left))
			continue;
		readings_note_replaced(former->physical, NULL);
		*left = (struct module){ 0 };
		graph_mark_cable(r->graph, former);
	}
}

void records_bring_along(struct module_records *r, struct cable *c)
{
	for (int end = 0; end < 2; end++) {
		const struct module *m = &c->physical->ends[end].shown.module;
		const struct module_record *record =
			*m->serial ? map_get(&r->by_serial, key_of(m)) : NULL;
		struct cable *former = record ? cable_of(r->graph, record) : NULL;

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
		const struct module_record *record = &told->records[i];
		struct cable *c = cable_of(r->graph, record);

		if (map_get(&r->by_serial, key_of(&record->module)))
			continue;
		put(r, record);
		if (holds(c, &record->module)) {
			c->physical->erring_at = record->bit_errors_at;
			c->physical->brought_errors_at = record->brought_errors_at;
		}
	}
}
