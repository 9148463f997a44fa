/* SPDX-License-Identifier: BSD-2-Clause */
#include <stdlib.h>
#include <string.h>

#include "common/faults/fault_text.h"
#include "common/faults/incidents.h"
#include "common/faults/totals.h"
#include "common/journal/decoder.h"
#include "common/journal/segments.h"
#include "common/model/json.h"
#include "common/util/array.h"
#include "plugin/server/api/past_faults.h"

#define REPORT_CABLES_MAX 100

struct fold {
	int64_t from, until;
	const struct filter *filter;
	struct store store; /* a copy, as the server's own goes on changing */
	struct engine_view engine_view;
	struct event_id latest; /* the last event before that copy */
	struct buffer unwritten;

	struct decoder decoder;
	struct fault_record record;
	struct event_id last;
	bool has_gap;

	/* The result: a list of faults, or their sums if @totals is set. */
	struct fault *found;
	size_t count;
	struct totals *totals;
};

static void keep_if_wanted(void *fold, const struct fault *f)
{
	struct fold *x = fold;

	if (x->count > RECORD_FAULTS_MAX || !fault_overlaps(f, x->from, x->until) ||
	    fault_is_redundant(f) || !fault_matches(f, x->filter, &x->store))
		return;
	struct fault *added = ARRAY_APPEND(x->found, x->count);

	x->record.set.has_failed |= !added;
	if (added)
		*added = *f;
}

/* When the list is full, drops the half that ended first. Open faults are visited last. */
static void keep_newest(void *fold, const struct fault *f)
{
	struct fold *x = fold;

	if (x->count == RECORD_FAULTS_MAX && !fault_is_open(f)) {
		x->count /= 2;
		x->from = MAX(x->from, x->found[x->count - 1].until + 1);
		memmove(x->found, x->found + x->count, x->count * sizeof(*x->found));
	}
	keep_if_wanted(x, f);
}

static void add_to_totals(void *fold, const struct fault *f)
{
	totals_take(((struct fold *)fold)->totals, f);
}

static bool take_line(void *fold, const char *line, size_t len)
{
	struct fold *x = fold;
	struct line_layout layout;
	struct event e;
	bool has_layout = line_layout_find(line, len, &layout);

	if (has_layout && line_layout_is_notice(&layout) && layout.seq == x->last.seq + 1) {
		x->last.seq++;
		return true;
	}
	if (!decoder_read(&x->decoder, line, len, has_layout ? &layout : NULL, &e) ||
	    (e.id.run == x->last.run && e.id.seq <= x->last.seq))
		return true;
	if (e.id.run == x->latest.run && e.id.seq > x->latest.seq)
		return false;
	x->has_gap |= x->last.seq && !event_follows(&e, x->last.seq) && e.time >= x->from;
	x->last = e.id;
	fault_record_take(&x->record, &e);
	if (x->totals)
		totals_note_event(x->totals, &e);
	return x->count <= RECORD_FAULTS_MAX;
}

static bool copy_present(struct fold *x, struct history *h)
{
	monitor_lock(&h->monitor);
	struct inventory *present = store_inventory(&h->store);

	x->engine_view = history_engine_view(h);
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
	fault_record_init(&x->record, &x->store);
	x->record.visit = visit;
	x->record.arg = x;
	bool is_whole = copy_present(x, h);
	int64_t now = clock_wall();

	read_events(x, h);
	fault_record_take_store(&x->record, true, now);
	fault_record_take_view(&x->record, &x->engine_view, now);
	fault_record_settle(&x->record, now);
	fault_record_finish(&x->record);
	is_whole = is_whole && !x->record.set.has_failed && !x->unwritten.failed;
	buffer_free(&x->unwritten);
	decoder_free(&x->decoder);
	fault_record_free(&x->record);
	return is_whole;
}

bool past_write_faults(struct history *h, const struct excerpt_query *q, struct buffer *out)
{
	struct fold x = { .from = q->from, .until = q->until, .filter = q->targets };

	out->failed |= !fold_journal(&x, h, keep_if_wanted);
	if (x.count <= RECORD_FAULTS_MAX)
		write_answer(&x, out, clock_wall());
	free(x.found);
	store_free(&x.store);
	return x.count <= RECORD_FAULTS_MAX;
}

void past_write_incidents(struct history *h, const struct excerpt_query *q, size_t limit,
			  struct buffer *out)
{
	struct fold x = { .from = q->from, .until = q->until, .filter = q->targets };
	struct fault_list faults = { 0 };

	out->failed |= !fold_journal(&x, h, keep_newest);
	for (size_t i = 0; i < x.count; i++) {
		/*
		 * The unwatched time before the journal began only moves "since" forward. An
		 * sm.isolated is left out, as its view.lost says the same.
		 */
		if (x.found[i].event.type == EVENT_SM_STOPPED && !x.found[i].from)
			x.from = MAX(x.from, x.found[i].until);
		else if (x.found[i].event.type != EVENT_SM_ISOLATED)
			out->failed |= !fault_list_add(&faults, &x.found[i]);
	}
	struct incidents set = incidents_by_time(&faults);

	json_append_line(out,
			 json_pack("{so so sI so sb}", "id", json_id(x.latest), "since",
				   json_time(x.from), "count", (json_int_t)set.count, "incidents",
				   json_incidents(&set, limit, &x.store), "has_gap", x.has_gap));
	incidents_free(&set);
	free(faults.all);
	free(x.found);
	store_free(&x.store);
}

void past_write_report(struct history *h, const struct excerpt_query *q, struct buffer *out)
{
	struct fold x = { .from = q->from };
	struct totals totals = { .since = q->from,
				 .until = MIN(q->until, clock_wall()),
				 .filter = q->targets,
				 .store = &x.store };

	x.totals = &totals;
	out->failed |= !fold_journal(&x, h, add_to_totals);
	totals_finish(&totals, NULL);
	out->failed |= totals.has_failed;
	json_append_line(out, json_pack("{so so sb}", "id", json_id(x.latest), "cables",
					json_worst_cables(&totals, REPORT_CABLES_MAX), "has_gap",
					x.has_gap));
	totals_free(&totals);
	store_free(&x.store);
}
