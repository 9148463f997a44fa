/* SPDX-License-Identifier: BSD-2-Clause */
#include <stdlib.h>
#include <string.h>

#include "common/faults/fault_text.h"
#include "common/faults/tally.h"
#include "common/journal/decoder.h"
#include "common/journal/segments.h"
#include "common/model/json.h"
#include "common/util/array.h"
#include "plugin/server/api/record.h"

#define REPORT_CABLES_MAX 100

struct fold {
	int64_t from, until;
	const struct filter *filter;
	struct store store; /* a copy, as the server's own goes on changing */
	struct outlook outlook;
	struct event_id latest; /* the last event before that copy */
	struct buffer unwritten;

	struct decoder decoder;
	struct ledger ledger;
	struct event_id last;
	bool has_gap;

	/* What is made of the faults: a list of them, or a tally if that is set. */
	struct fault *found;
	size_t count;
	struct tally *tally;
};

static void keep_if_wanted(void *fold, const struct fault *f)
{
	struct fold *x = fold;

	if (x->count > RECORD_FAULTS_MAX || !fault_overlaps(f, x->from, x->until) ||
	    fault_is_absorbed(f) || !fault_matches(f, x->filter, &x->store))
		return;
	struct fault *added = ARRAY_APPEND(x->found, x->count);

	x->ledger.set.has_failed |= !added;
	if (added)
		*added = *f;
}

static void add_to_tally(void *fold, const struct fault *f)
{
	tally_take(((struct fold *)fold)->tally, f);
}

static bool take_line(void *fold, const char *line, size_t len)
{
	struct fold *x = fold;
	struct glance g;
	struct event e;
	bool has_glance = glance_at(line, len, &g);

	if (has_glance && glance_is_notice(&g) && g.seq == x->last.seq + 1) {
		x->last.seq++;
		return true;
	}
	if (!decoder_read(&x->decoder, line, len, has_glance ? &g : NULL, &e) ||
	    (e.id.run == x->last.run && e.id.seq <= x->last.seq))
		return true;
	if (e.id.run == x->latest.run && e.id.seq > x->latest.seq)
		return false;
	x->has_gap |= x->last.seq && !event_follows(&e, x->last.seq) && e.time >= x->from;
	x->last = e.id;
	ledger_take(&x->ledger, &e);
	if (x->tally)
		tally_note_event(x->tally, &e);
	return x->count <= RECORD_FAULTS_MAX;
}

static bool copy_present(struct fold *x, struct history *h)
{
	monitor_lock(&h->monitor);
	struct inventory *present = store_inventory(&h->store);
	const struct fault *lost =
		fault_set_find(&h->ledger.set, engine_topic(SUBJECT_VIEW, h->outlook.sm));

	x->outlook = h->outlook;
	x->outlook.lost_for = lost ? lost->event.reason : REASON_NONE;
	x->outlook.lost_at = lost ? lost->from : 0;
	x->latest = h->latest;
	monitor_unlock(&h->monitor);
	bool is_loaded = present && store_load(&x->store, present) == 0;

	inventory_free(present);
	return is_loaded;
}

static void read_events(struct fold *x, struct history *h)
{
	int folder = history_open_journal(h);

	if (folder < 0 || segments_read_lines(folder, &(struct position){ 0 }, take_line, x) < 0)
		x->has_gap = true;
	close_fd(&folder);
	history_lines_after(h, x->last.seq, &x->unwritten);
	for (size_t at = 0, len; at < x->unwritten.len; at += len) {
		len = strcspn(x->unwritten.data + at, "\n") + 1;
		take_line(x, x->unwritten.data + at, len);
	}
}

/* A cause comes before what it explains. */
static int compare_faults(const void *x, const void *y)
{
	const struct fault *a = x, *b = y;
	int order = compare_numbers((uint64_t)a->from, (uint64_t)b->from);

	if (!order)
		order = compare_numbers(a->cause != 0, b->cause != 0);
	return order ? order : compare_numbers(a->serial, b->serial);
}

static void write_answer(struct fold *x, struct buffer *out, int64_t now)
{
	char id[ID_TEXT_LEN];

	if (x->count)
		qsort(x->found, x->count, sizeof(*x->found), compare_faults);
	buffer_printf(out, "{\"id\":\"%s\",\"faults\":[", id_format(id, x->latest));
	for (size_t i = 0; i < x->count; i++) {
		buffer_printf(out, "%s", i ? ",\n" : "");
		json_append(out, json_fault(&x->found[i], now));
	}
	buffer_printf(out, "],\"has_gap\":%s}\n", x->has_gap ? "true" : "false");
}

/* Returns false without memory. The caller frees the store. */
static bool fold_journal(struct fold *x, struct history *h, fault_visitor *visit)
{
	store_init(&x->store);
	ledger_init(&x->ledger, &x->store);
	x->ledger.visit = visit;
	x->ledger.arg = x;
	bool is_whole = copy_present(x, h);
	int64_t now = clock_wall();

	read_events(x, h);
	standing_take_store(&x->ledger, true, now);
	standing_take_outlook(&x->ledger, &x->outlook, now);
	ledger_settle(&x->ledger, now);
	ledger_finish(&x->ledger);
	is_whole = is_whole && !x->ledger.set.has_failed && !x->unwritten.failed;
	buffer_free(&x->unwritten);
	decoder_free(&x->decoder);
	ledger_free(&x->ledger);
	return is_whole;
}

bool record_write_faults(struct history *h, const struct excerpt_query *q, struct buffer *out)
{
	struct fold x = { .from = q->from, .until = q->until, .filter = q->targets };

	out->failed |= !fold_journal(&x, h, keep_if_wanted);
	if (x.count <= RECORD_FAULTS_MAX)
		write_answer(&x, out, clock_wall());
	free(x.found);
	store_free(&x.store);
	return x.count <= RECORD_FAULTS_MAX;
}

void record_write_report(struct history *h, const struct excerpt_query *q, struct buffer *out)
{
	struct fold x = { .from = q->from };
	struct tally tally = { .since = q->from,
			       .until = MIN(q->until, clock_wall()),
			       .filter = q->targets,
			       .store = &x.store };

	x.tally = &tally;
	out->failed |= !fold_journal(&x, h, add_to_tally);
	tally_finish(&tally);
	out->failed |= tally.has_failed;
	json_append_line(out, json_pack("{so so sb}", "id", json_id(x.latest), "cables",
					json_worst_cables(&tally, REPORT_CABLES_MAX), "has_gap",
					x.has_gap));
	tally_free(&tally);
	store_free(&x.store);
}
