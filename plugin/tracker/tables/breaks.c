/* SPDX-License-Identifier: BSD-2-Clause */
#include <stdlib.h>

#include "common/util/array.h"
#include "plugin/tracker/tables/breaks.h"

/* A subnet manager writes one block of all switches in less than this. */
#define CONFIRMATION_TIME (2 * SEC)

/* Breaks that have gone on for this long count, however often the fabric changes. */
#define DOUBT_TIME_MAX (2 * REPAIR_TIME)

void breaks_free(struct break_search *s)
{
	audit_free(&s->audit);
	for (size_t i = 0; i < TABLE_BLOCKS; i++)
		free(s->verdicts[i].breaks);
	free(s->draft.breaks);
	*s = (struct break_search){ s->mirror, s->forwarding, .resets = s->mirror->resets,
				    .version = s->version + 1 };
}

static uint64_t version_of(const struct break_search *s, unsigned int block)
{
	const struct column *columns = s->forwarding->columns;
	uint64_t versions[] = { s->mirror->cabling_version, columns[block].version,
				columns[COLUMN_OF_TOPS].version };

	return hash_numbers(versions, ARRAY_LEN(versions)) | 1;
}

bool breaks_are_judged(const struct break_search *s, bool ever)
{
	for (unsigned int i = 0; i < TABLE_BLOCKS; i++) {
		if (s->mirror->has_hosts_in[i] &&
		    (ever ? !s->verdicts[i].version : s->verdicts[i].version != version_of(s, i)))
			return false;
	}
	return s->mirror->has_tables && s->mirror->is_whole;
}

bool breaks_prepare_audit(struct break_search *s)
{
	if (!mirror_is_current(s->mirror) || s->resets != s->mirror->resets)
		return false;
	if (s->audit.map && s->audited_cabling == s->mirror->cabling_version)
		return true;
	s->audited_cabling = s->mirror->cabling_version;
	return audit_begin(&s->audit, &s->mirror->map);
}

static bool is_fresh(const struct break_search *s, const struct column *column)
{
	return column->is_whole && column->began_at >= s->mirror->cabling_changed_at;
}

static bool begin_column(struct break_search *s)
{
	const struct forwarding_reader *f = s->forwarding;

	for (unsigned int i = 0; is_fresh(s, &f->columns[COLUMN_OF_TOPS]) && i < TABLE_BLOCKS;
	     i++) {
		if (!is_fresh(s, &f->columns[i]) || (f->is_reading && f->current == i) ||
		    s->verdicts[i].version == version_of(s, i) ||
		    s->verdicts[i].doubted_at == f->columns[i].began_at)
			continue;
		s->draft.version = version_of(s, i);
		s->draft.count = 0;
		s->next_lid = i * LIDS_PER_BLOCK;
		return true;
	}
	return false;
}

static void end_column(struct break_search *s, unsigned int block)
{
	struct column *column = &s->forwarding->columns[block];
	struct column *tops = &s->forwarding->columns[COLUMN_OF_TOPS];
	struct column_verdict *verdict = &s->verdicts[block];
	int64_t calm_from = forwarding_calm_from(s->forwarding);
	int64_t sure_from =
		MAX(column->stable_from, s->mirror->cabling_changed_at) + CONFIRMATION_TIME;
	bool is_overdue =
		verdict->doubted_from && column->began_at - verdict->doubted_from > DOUBT_TIME_MAX;

	/* What a first reading finds may have been there since the cabling was first copied. */
	if (!verdict->doubted_from && s->draft.count > verdict->count)
		verdict->whole_at =
			MAX(column->read_before_change,
			    MAX(s->mirror->cabling_changed_at, tops->read_before_change));
	if (s->draft.count && !is_overdue &&
	    MIN(column->began_at, tops->began_at) < MAX(sure_from, calm_from)) {
		s->doubted_columns += !verdict->doubted_from;
		verdict->doubted_from = verdict->doubted_from ?: column->began_at;
		verdict->doubted_at = column->began_at;
		column->again_at =
			MAX(sure_from, calm_from == NEVER ? s->mirror->now->mono + SEC : calm_from);
		tops->again_at = column->again_at;
		s->draft.version = 0;
		return;
	}
	s->version += verdict->count || s->draft.count;
	if (s->draft.count > verdict->count)
		s->grown_version = s->version;
	s->doubted_columns -= verdict->doubted_from != 0;
	s->draft.whole_at = s->draft.count > verdict->count ? verdict->whole_at : 0;
	free(verdict->breaks);
	*verdict = s->draft;
	s->draft = (struct column_verdict){ 0 };
	s->has_judged_all = s->has_judged_all || breaks_are_judged(s, true);
}

/* Returns how many hops it has followed. */
static size_t judge_next_lid(struct break_search *s)
{
	struct route_break found[BREAKS_PER_LID];
	unsigned int block = s->next_lid / LIDS_PER_BLOCK;

	if (s->draft.version != version_of(s, block)) {
		s->draft.version = 0;
		return 1;
	}
	bool is_used = audit_follow(&s->audit, s->next_lid++);
	size_t count = is_used ? audit_find_breaks(&s->audit, found) : 0;

	for (size_t i = 0; i < count; i++) {
		struct route_break *added = ARRAY_APPEND(s->draft.breaks, s->draft.count);

		if (added)
			*added = found[i];
		else
			s->draft.version = 0;
	}
	if (s->draft.version && s->next_lid % LIDS_PER_BLOCK == 0)
		end_column(s, block);
	return is_used ? s->audit.tree.passed_count + 1 : 1;
}

int64_t breaks_run(struct break_search *s)
{
	int64_t now = s->mirror->now->mono;

	if (s->resets != s->mirror->resets)
		breaks_free(s);
	if (now < s->idle_until)
		return s->draft.version ? s->idle_until : NEVER;
	for (size_t hops = 0; hops < HOPS_AT_ONCE; hops += judge_next_lid(s)) {
		if (!s->mirror->has_tables || !s->mirror->is_whole ||
		    (!s->draft.version && !begin_column(s)) || !breaks_prepare_audit(s)) {
			s->idle_until = now + TICK / 2;
			return NEVER;
		}
	}
	s->idle_until = now + WORK_PAUSE;
	return s->idle_until;
}
