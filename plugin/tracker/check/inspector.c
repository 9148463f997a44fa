/* SPDX-License-Identifier: BSD-2-Clause */
#include <string.h>

#include "common/util/text.h"
#include "plugin/tracker/check/inspector.h"

/* The pause between two rounds grows with the fabric, so that they take a small share of the time.
 */
#define PAUSE SEC
#define PAUSE_FOR_EACH_PORT (SEC / 5000)
/* What has not answered within this time and two rounds of probes is not waited for. */
#define WAIT_MAX (5 * SEC)
#define SMALL_FABRIC 1000
/* The tables of a fabric with more ports take too long to be waited for. */
#define TABLES_AWAITED_MAX 1000

static const struct inspection {
	void (*run)(const struct inspected *in);
	bool reads_only_shape;
} inspections[] = {
	{ inspect_plan, true },	       { inspect_rails, true },	      { inspect_names, true },
	{ inspect_uplinks, true },     { inspect_rates, true },	      { inspect_kernels, false },
	{ inspect_ports, false },      { inspect_counters, false },   { inspect_managers, false },
	{ inspect_routes, false },     { inspect_partitions, false }, { inspect_congestion, false },
	{ inspect_bit_errors, false },
};

static uint64_t shape_of_node(const struct node *n)
{
	uint64_t sum = hash_pair(n->port.guid, text_hash(n->port.name, strlen(n->port.name)) +
						       is_listed(n) + 2U * n->is_aggregation_node);

	for (unsigned int num = 1; is_switch(n) && num < slot_count(n); num++) {
		const struct cable *c = n->slots[num].cable;
		uint64_t facts[] = { n->port.guid, num, n->slots[num].is_disabled, 0, 0 };

		if (c) {
			facts[3] = hash_pair(far_end(c, n)->node->port.guid, far_end(c, n)->num);
			facts[4] = (uint64_t)c->rate.lanes << 32 | (uint64_t)c->rate.speed << 24 |
				   (uint64_t)c->best.speed << 16 | (uint64_t)c->best.lanes << 8 |
				   (uint64_t)c->ceiling.speed << 2 |
				   (uint64_t)c->is_management << 1 | c->told.forgotten;
		}
		sum += hash_numbers(facts, ARRAY_LEN(facts));
	}
	return sum;
}

static uint64_t shape_of(const struct graph *g)
{
	uint64_t sum = 0;

	foreach_node(sw, &g->switches)
		sum += shape_of_node(sw);
	foreach_node(n, &g->ports)
		sum += shape_of_node(n);
	return sum;
}

static bool awaits_kernel(const struct inspector *x, const struct node *n)
{
	return hosts_are_probed(x->in.hosts) && n->told.state == STATE_UP && has_kernel(n) &&
	       n != x->in.graph->root && n->told.host_state != STATE_DOWN &&
	       n->host.state != STATE_UP &&
	       (n->host.has_ever_answered || n->host.misses < MISSES_FOR_UNHEARD ||
		x->in.now->mono - n->host.unanswered_from < x->in.hosts->timeout);
}

/* A node that has not answered, as when its kernel is down, is not waited for. */
static bool awaits_counters(const struct inspector *x, const struct cable *c)
{
	if (!counters_interval(x->counters) || c->state != LINK_UP || !is_cable_listed(c) ||
	    c->end[1].node->told.state != STATE_UP || c->end[0].node->told.state != STATE_UP)
		return false;
	for (int end = 0; end < 2; end++) {
		if (!c->counted_at[end] && !c->end[end].node->meter.turn_has_failed)
			return true;
	}
	return false;
}

static bool awaits_answers(const struct inspector *x)
{
	const struct graph *g = x->in.graph;
	const struct mirror *mirror = x->in.breaks->mirror;
	int64_t round = MAX(hosts_interval(x->in.hosts), counters_interval(x->counters) / 2);

	if (x->in.now->mono - x->in_view_from > WAIT_MAX + 2 * round)
		return false;
	/* After a change between switches the routes are not judged until they may have been
	 * mended. */
	if (mirror_wants_tables(mirror) && !mirror->trunk_changed_at &&
	    g->ports.count <= TABLES_AWAITED_MAX &&
	    (x->in.credits->verdict == CREDITS_NOT_JUDGED || !x->in.partitions->has_read_all))
		return true;
	foreach_node(n, &g->ports) {
		if (awaits_kernel(x, n))
			return true;
	}
	foreach_node(sw, &g->switches) {
		foreach_cable(c, sw) {
			if (is_first_end(c, sw) && awaits_counters(x, c))
				return true;
		}
	}
	return !managers_have_been_asked(x->managers);
}

static void run(struct inspector *x, size_t number)
{
	findings_begin(x->in.findings, (unsigned int)number);
	inspections[number].run(&x->in);
	findings_end(x->in.findings);
}

/* Returns false once the round is over. */
static bool run_next(struct inspector *x)
{
	if (!x->next) {
		uint64_t shape = shape_of(x->in.graph);

		x->shape_has_changed = shape != x->shape;
		x->shape = shape;
	}
	if (x->shape_has_changed || !inspections[x->next].reads_only_shape)
		run(x, x->next);
	x->next = (x->next + 1) % ARRAY_LEN(inspections);
	return x->next;
}

void inspector_set_plan(struct inspector *x, struct plan *plan)
{
	plan_free(x->in.plan);
	x->in.plan = plan;
	x->shape = 0;
}

void inspector_tick(struct inspector *x)
{
	const struct inspected *in = &x->in;
	int64_t now = in->now->mono;
	size_t ports = in->graph->ports.count;

	if (!x->announcer->has_baseline || !role_sees_fabric(in->role) || in->role->is_cut_off ||
	    links_are_in_doubt(x->announcer->links) ||
	    (now < x->due_at && !x->next && !congestion_has_news(in)))
		return;
	if (!x->in_view_from) {
		x->in_view_from = now;
		ask_inactive_ports(in);
		return;
	}
	if (!x->is_done_once && !x->next && awaits_answers(x))
		return;
	managers_settle(x->managers);
	in->findings->first_from = x->is_done_once ? 0 : x->in_view_from;
	/* On a large fabric each inspection has a tick of its own, so that no event waits for all.
	 */
	while (run_next(x)) {
		if (ports > SMALL_FABRIC)
			return;
	}
	findings_tell(in->findings);
	x->told_breaks = x->route_findings.version;
	x->is_done_once = true;
	x->due_at = now + PAUSE + (int64_t)ports * PAUSE_FOR_EACH_PORT;
}
