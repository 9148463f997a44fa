/* SPDX-License-Identifier: BSD-2-Clause */
#include <stdlib.h>
#include <string.h>

#include "client/cmd/die.h"
#include "client/cmd/doubts.h"
#include "common/model/host.h"
#include "common/model/place.h"
#include "common/util/array.h"
#include "common/util/fold.h"
#include "common/util/text.h"

#define DOUBT_LEN 400

/* Many targets may have the same doubt, which is listed once. */
static void PRINTF_LIKE(2, 3) add(struct doubts *d, const char *format, ...)
{
	char text[DOUBT_LEN];
	json_t *other;
	va_list args;
	size_t i;

	va_start(args, format);
	text_vformat(text, sizeof(text), format, args);
	va_end(args);
	json_array_foreach(d->list, i, other) {
		if (!strcmp(json_get_text(other, "text"), text))
			return;
	}
	need_success(json_array_append_new(d->list, json_pack("{ss}", "text", text)));
}

/* Why an engine of that subnet has its view lost now, or NULL. */
static const char *lost_view_of(const struct inquiry *in, uint64_t guid)
{
	const struct coverage *c = &in->story.coverage;
	struct sm_set engines = atlas_engines_of(&in->atlas, guid, &c->engines);

	for (const struct lapse *l = c->lapses; l < c->lapses + c->count; l++) {
		if (l->reason && l->span.until == NEVER && sm_set_has(&engines, l->sm))
			return reason_names[l->reason];
	}
	return NULL;
}

static void doubt_coverage(struct doubts *d, struct inquiry *in, uint64_t guid)
{
	const struct question *q = &in->question;
	struct spans holes = inquiry_holes(in, guid, NEEDS_WHOLE_VIEW);
	struct span span = question_span(q);
	int64_t unwatched = spans_within(&holes, span.from, span.until);
	const char *lost_for = unwatched && q->is_now ? lost_view_of(in, guid) : NULL;
	char when[LOCAL_TIME_LEN];

	if (lost_for)
		add(d, "the view of the fabric is lost (%s)", lost_for);
	else if (span.from < spans_beginning(&holes))
		add(d, "the journal begins only at %s",
		    local_time(when, spans_beginning(&holes), false));
	else if (unwatched)
		add(d, "the fabric %s not watched%s", q->is_now ? "is" : "was",
		    unwatched < span.until - span.from ? " all that time" : "");
	free(holes.all);
}

static void doubt_view(struct doubts *d, struct inquiry *in)
{
	const struct question *q = &in->question;

	if (q->from > clock_wall()) {
		add(d, "that time is in the future");
		return;
	}
	for (size_t i = 0; i < in->port_count; i++)
		doubt_coverage(d, in, in->ports[i].status.port.guid);
	for (const struct named *n = q->targets.all; n < q->targets.all + q->targets.count; n++) {
		for (size_t i = 0; i < n->switch_count; i++)
			doubt_coverage(d, in, n->switches[i]);
	}
	if (in->story.has_gap && !(q->is_now && in->story.present_is_live))
		add(d, "the journal has a gap there");
	for (size_t i = 0; !json_array_size(d->list) && i < in->port_count; i++) {
		if (in->ports[i].status.state == STATE_UNKNOWN)
			add(d, "%s %s not in view", in->ports[i].status.port.name,
			    q->is_now ? "is" : "was");
	}
}

/* A link stays up when its kernel dies, so only the kernel's answer shows that it had not. */
static bool was_unheard(const struct inquiry *in, const struct port *port)
{
	struct host_view host;

	host_find(&host, &in->atlas.store.ports, port);
	bool is_unheard = host_is_unheard(&host) && host_condition(&host) != CONDITION_CRASHED;

	if (in->question.is_now && in->story.present_is_live)
		return is_unheard;
	/* A saved state says whether a kernel has ever answered. */
	return (is_unheard && !in->story.present_is_live) ||
	       host_was_unheard(&host, question_span(&in->question).from);
}

static void doubt_kernels(struct doubts *d, const struct inquiry *in)
{
	struct buffer folded = { 0 };
	char **names = NULL, name[NAME_LEN];
	size_t count = 0;

	for (const struct suspect *s = in->ports; s < in->ports + in->port_count; s++) {
		if ((s == in->ports || s->machine != s[-1].machine) &&
		    was_unheard(in, &s->status.port))
			*(char **)need(ARRAY_APPEND(names, count)) =
				need(strdup(host_name(name, &s->status.port)));
	}
	hostlist_fold(&folded, names, count);
	if (count)
		add(d, "the kernel of %.200s %s, so a crash would not show",
		    (char *)need(folded.data),
		    in->question.is_now ? "has not answered a probe" :
					  "is not known to have answered probes then");
	while (count)
		free(names[--count]);
	free(names);
	buffer_free(&folded);
}

/* The ways between the targets are those of today's cabling, which lacks what is forgotten. */
static void doubt_ways(struct doubts *d, const struct inquiry *in)
{
	const struct story *s = &in->story;
	const struct map *leaves = &in->concern.leaves;
	struct span span = question_span(&in->question);
	char name[NAME_LEN];

	for (const struct fault *f = s->faults; f < s->faults + s->fault_count; f++) {
		const struct event *e = &f->event;
		bool is_uplink =
			e->type == EVENT_LINK_DOWN &&
			(map_get(leaves, e->port.node_guid) || map_get(leaves, e->peer.node_guid));

		if ((is_uplink || e->type == EVENT_SWITCH_DOWN) && leaves->index.count > 1 &&
		    !fault_is_open(f) && event_types[f->ending].flags & EVENT_FORGETS &&
		    fault_overlaps(f, span.from, span.until))
			add(d, "%s %s was down and is gone now, so it may have been on the way",
			    is_uplink ? "a cable of" : "switch",
			    switch_short_name(name, e->port.name));
	}
}

/* A host whose adapters are described as mlx5_0 and mlx5_2 would have its mlx5_1 described so. */
static void doubt_rails(struct doubts *d, const struct inquiry *in)
{
	const struct rails *rails = &in->question.rails;

	for (const struct rail *r = rails->all; r < rails->all + rails->count; r++) {
		if (!inquiry_has_rail(in, r, rail_has_port) &&
		    inquiry_has_rail(in, r, rail_is_like))
			add(d, "%s of %s is not known on the fabric", r->device,
			    *r->host ? r->host : "those hosts");
	}
}

/* With a standby's server away, or with counters turned off, the rest may still be well. */
static void doubt_sources(struct doubts *d, const struct reached *reached)
{
	bool reads_counters = !reached->count;

	if (reached->count && reached->errors.len)
		add(d, "any further subnet that an absent server watches: %s",
		    reached->errors.data);
	for (size_t i = 0; i < reached->count; i++) {
		const json_t *counters = json_object_get(reached->all[i].status, "counters");

		reads_counters |= json_get_number(counters, "interval_ms") > 0;
	}
	if (!reads_counters)
		add(d, "the error counters of cables, which are not read");
}

struct doubts doubts_find(struct inquiry *in)
{
	struct doubts d = { need(json_array()), 0 };

	if (in->question.unchecked.len)
		add(&d, "%s", in->question.unchecked.data);
	doubt_view(&d, in);
	if (!json_array_size(d.list))
		doubt_kernels(&d, in);
	doubt_ways(&d, in);
	doubt_rails(&d, in);
	d.grave = json_array_size(d.list);
	doubt_sources(&d, &in->atlas.reached);
	return d;
}
