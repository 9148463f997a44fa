/* SPDX-License-Identifier: BSD-2-Clause */
/* Puts the breaks in the routes, a credit loop and overloaded uplinks into words. */
#include <stdlib.h>
#include <string.h>

#include "common/model/store/host.h"
#include "common/util/text.h"
#include "plugin/tracker/check/inspections.h"

/* The senders are those of this many of a cause's breaks. */
#define BREAKS_FOLLOWED 16
#define CHANNELS_LEN 170

/* The breaks that have one cause. */
struct cause {
	const struct route_node *subject;
	const struct route_break *first;
	size_t count;
	struct map senders, receivers; /* the graph's nodes, by GUID */
};

struct causes_of_breaks {
	struct cause all[ROUTE_FINDINGS_MAX + 1];
	size_t count;
	struct cause whole;
};

static const struct route_node *switch_beyond(const struct route_break *b)
{
	const struct route_node *far =
		b->outcome == OUTCOME_NO_LINK ? route_beyond(b->sw, b->out) : NULL;

	return far && route_is_switch(far) ? far : NULL;
}

/* A dead switch or cable that routes still lead to is one cause, at both its ends. */
static const struct route_node *subject_of(const struct route_break *b)
{
	const struct route_node *far = switch_beyond(b);

	if (far && (!(far->flags & ROUTE_IS_UP) || (!b->is_one_of_many && far->guid < b->sw->guid)))
		return far;
	return b->is_one_of_many ? b->to : b->sw;
}

static void add_host(const struct inspected *in, struct map *hosts, uint64_t guid)
{
	struct node *n = graph_find(in->graph, guid);

	if (n && is_listed(n) && has_kernel(n))
		map_put(hosts, guid, n);
}

static void add_break(const struct inspected *in, struct cause *cause, const struct route_break *b)
{
	struct audit *audit = &in->breaks->audit;

	cause->first = cause->first ?: b;
	add_host(in, &cause->receivers, b->to->guid);
	if (cause->count++ >= BREAKS_FOLLOWED || !audit_follow(audit, b->lid))
		return;
	for (size_t i = 0; i < audit->leaves.count; i++) {
		const struct route_node *leaf = audit->leaves.all[i],
					*blamed = audit_blame(audit, leaf);

		for (unsigned int num = 1;
		     blamed && (b->is_one_of_many || blamed == b->sw) && num <= leaf->port_count;
		     num++) {
			if (leaf->links[num].far && leaf->links[num].far != b->to)
				add_host(in, &cause->senders, leaf->links[num].far->guid);
		}
	}
}

static void sort_break(const struct inspected *in, struct causes_of_breaks *causes,
		       const struct route_break *b)
{
	size_t i = 0;

	add_break(in, &causes->whole, b);
	while (i < causes->count && causes->all[i].subject != subject_of(b))
		i++;
	if (i > ROUTE_FINDINGS_MAX)
		return;
	causes->count = MAX(causes->count, i + 1);
	causes->all[i].subject = subject_of(b);
	add_break(in, &causes->all[i], b);
}

static const char *name_by_guid(char out[END_NAME_LEN], const struct inspected *in, uint64_t guid)
{
	const struct node *n = graph_find(in->graph, guid);

	return n ? node_name(out, n) : guid_format(out, guid);
}

static void describe_entry(struct buffer *text, const struct inspected *in,
			   const struct route_break *b)
{
	const struct route_node *far = route_beyond(b->sw, b->out);
	char sw[END_NAME_LEN], to[END_NAME_LEN], other[END_NAME_LEN];

	buffer_printf(text, "switch %s%s %s LID %u of %s", name_by_guid(sw, in, b->sw->guid),
		      b->is_one_of_many ? ", like others," : "",
		      b->outcome == OUTCOME_NO_ENTRY ? "has no route to" : "sends", b->lid,
		      name_by_guid(to, in, b->to->guid));
	if (b->outcome == OUTCOME_NO_ENTRY)
		return;
	buffer_printf(text, " to port %u", b->out);
	if (b->outcome == OUTCOME_LOOP)
		buffer_printf(text, ", from where it comes back");
	else if (b->outcome == OUTCOME_WRONG_NODE)
		buffer_printf(text, ", which leads to %s",
			      far ? name_by_guid(other, in, far->guid) : "itself");
	else if (switch_beyond(b))
		buffer_printf(text, ", whose link to %s is down",
			      name_by_guid(other, in, far->guid));
	else
		buffer_printf(text, ", which has no link");
}

static struct event describe_cause(const struct inspected *in, const struct cause *cause)
{
	struct node *n = cause->subject ? graph_find(in->graph, cause->subject->guid) : NULL;
	struct event e =
		finding_about(cause->first->outcome == OUTCOME_LOOP ? EVENT_CHECK_ROUTE_LOOP :
								      EVENT_CHECK_BLACK_HOLE,
			      n ? whole(n) : WHOLE_FABRIC);
	struct buffer text = { 0 };

	describe_entry(&text, in, cause->first);
	if (cause->count > 1)
		buffer_printf(&text, ", and %zu more %s wrong; some routes from ", cause->count - 1,
			      plural(cause->count - 1, "entry is", "entries are"));
	else
		buffer_printf(&text, ", so ");
	name_hosts(&text, in->graph, &cause->senders);
	buffer_printf(&text, cause->count > 1 ? " to " : " cannot reach ");
	name_hosts(&text, in->graph, &cause->receivers);
	finding_say(&e, "%s%s", text.data ?: "", cause->count > 1 ? " are broken" : "");
	e.finding_number = cause->first->lid;
	buffer_free(&text);
	return e;
}

static void free_cause(struct cause *cause)
{
	map_free(&cause->senders, NULL);
	map_free(&cause->receivers, NULL);
}

/* More causes than a person would walk to are one finding about the fabric. */
static void describe_breaks(const struct inspected *in, struct route_findings *found)
{
	struct causes_of_breaks causes = { 0 };

	for (const struct column_verdict *v = in->breaks->verdicts;
	     v < in->breaks->verdicts + TABLE_BLOCKS; v++) {
		for (size_t i = 0; i < v->count; i++)
			sort_break(in, &causes, &v->breaks[i]);
	}
	found->version = in->breaks->version;
	found->count = causes.count > ROUTE_FINDINGS_MAX ? 1 : causes.count;
	for (size_t i = 0; i < found->count; i++)
		found->all[i] = describe_cause(in, found->count < causes.count ? &causes.whole :
										 &causes.all[i]);
	for (size_t i = 0; i < causes.count; i++)
		free_cause(&causes.all[i]);
	free_cause(&causes.whole);
}

static void note_credit_loop(const struct inspected *in)
{
	const struct credit_loop *loop = &in->credits->loop;
	struct buffer cables = { 0 };
	char name[END_NAME_LEN];
	int first = 0, named = 0;

	/* The same loop is to have the same sentence, wherever the search has come upon it. */
	for (int i = 0; i < loop->length && i < CREDIT_LOOP_MAX; i++)
		first = loop->channels[i].node->guid < loop->channels[first].node->guid ? i : first;
	for (; named < MIN(loop->length, CREDIT_LOOP_MAX) && cables.len < CHANNELS_LEN; named++) {
		struct egress channel =
			loop->channels[(first + named) % MIN(loop->length, CREDIT_LOOP_MAX)];

		buffer_printf(&cables, "%s%s:%u", named ? ", " : "",
			      name_by_guid(name, in, channel.node->guid), channel.out);
	}
	finding_at(in->findings, EVENT_CHECK_CREDIT_LOOP, WHOLE_FABRIC, 0,
		   "the routes form a credit loop, which can deadlock, over %d cables: %s%s",
		   loop->length, cables.data ?: "", named < loop->length ? " and more" : "");
	buffer_free(&cables);
}

static void note_overload(const struct inspected *in, const struct overload *o)
{
	struct node *leaf = graph_find(in->graph, o->uplink.node->guid);
	struct end uplink = { leaf, o->uplink.out };
	char name[END_NAME_LEN];

	if (leaf)
		finding_at(
			in->findings, EVENT_CHECK_IMBALANCE, uplink, SETTLING_DELAY,
			"the uplink in %s carries the routes to %u LIDs, and the others there to %u each",
			end_name(name, uplink), o->routes, o->usual);
}

static void inspect_credits(const struct inspected *in)
{
	enum credit_verdict verdict = in->credits->verdict;

	if (verdict == CREDITS_NOT_JUDGED) {
		findings_keep(in->findings, EVENT_CHECK_CREDIT_LOOP);
		findings_keep(in->findings, EVENT_CHECK_CREDITS_UNCHECKED);
		findings_keep(in->findings, EVENT_CHECK_IMBALANCE);
	} else if (verdict == CREDITS_LOOP) {
		note_credit_loop(in);
	} else if (verdict != CREDITS_SAFE) {
		finding_at(in->findings, EVENT_CHECK_CREDITS_UNCHECKED, WHOLE_FABRIC, 0,
			   "credit loops are unchecked: the routes form a circle, and %s",
			   verdict == CREDITS_HAVE_LEVELS ?
				   "depend on service levels to break it" :
				   "the master has not said which service levels they use");
	}
	for (size_t i = 0; i < in->credits->overload_count; i++)
		note_overload(in, &in->credits->overloads[i]);
}

void inspect_routes(const struct inspected *in)
{
	struct route_findings *found = in->route_findings;

	if (found->version != in->breaks->version && breaks_prepare_audit(in->breaks))
		describe_breaks(in, found);
	for (size_t i = 0; i < found->count; i++) {
		struct event e = found->all[i];
		int64_t whole_at = in->breaks->verdicts[e.finding_number / LIDS_PER_BLOCK].whole_at;

		/* It broke at some time after the last reading that found no break there. */
		e.late_ms = whole_at ? (uint32_t)((in->now->mono - whole_at) / MSEC) : 0;
		finding_list(in->findings, &e, 0);
	}
	if (!in->breaks->has_judged_all || found->version != in->breaks->version) {
		findings_keep(in->findings, EVENT_CHECK_BLACK_HOLE);
		findings_keep(in->findings, EVENT_CHECK_ROUTE_LOOP);
	}
	inspect_credits(in);
}
