/* SPDX-License-Identifier: BSD-2-Clause */
#include "plugin/tracker/physical/reader.h"
#include "plugin/tracker/physical/readings.h"

/* These reads take this part of the rate. */
#define SHARE 20
#define MODULE_INTERVAL HOUR
/* A node that has never answered an attribute, not even to refuse it, is asked again after this. */
#define UNANSWERED_SECONDS (24 * 3600)
#define NEWS_INTERVAL_MIN (500 * MSEC)
#define PORTS_AT_ONCE 2048

static const enum probe_kind kinds[ATTRIBUTES] = {
	[OF_PORT_USE] = PROBE_PORT_USE,	    [OF_MODULE] = PROBE_MODULE,
	[OF_FEC_MODE] = PROBE_FEC_MODE,	    [OF_FEC_COUNTERS] = PROBE_FEC_COUNTERS,
	[OF_BIT_ERRORS] = PROBE_BIT_ERRORS,
};

/* These are the DeviceIDs of Switch-IB 1 and 2, ConnectX-4 and later, and BlueField. */
static bool is_nvidia(const struct node *n)
{
	if (is_switch(n))
		return n->device == 0xcb20 || n->device == 0xcf08 || is_quantum(n);
	return (n->device >= 0x1013 && n->device <= 0x102f) ||
	       (n->device >= 0xa2d2 && n->device <= 0xa2df);
}

static bool may_ask(const struct physical_reader *r, const struct node *n, enum attribute attribute)
{
	if (n->unanswered_attributes >> attribute & 1 &&
	    r->now->mono / SEC - n->unanswered_at < UNANSWERED_SECONDS)
		return false;
	if (attribute == OF_PORT_USE)
		return r->reads.scheduler->may_ask_vendor_attributes && is_quantum(n);
	if (probe_is_for_register(kinds[attribute]))
		return r->limits.reads_registers && is_nvidia(n);
	return r->limits.reads_fec;
}

static uint32_t trouble_of(const struct cable *c)
{
	uint64_t facts[] = { c->state == LINK_UP, (uint64_t)c->up_at, has_bit_errors(c), 0 };

	for (int i = 0; i < DEFECTS; i++)
		facts[3] = facts[3] << 1 | c->told.has[i];
	return (uint32_t)hash_numbers(facts, ARRAY_LEN(facts));
}

/* @round_from is when the round began, or 0 in a walk for news. */
static bool is_due(const struct cable *c, const struct physical_end *e, enum attribute attribute,
		   int64_t round_from)
{
	int64_t asked_at = e->asked_at[attribute];

	if (e->refused >> attribute & 1)
		return false;
	if (attribute == OF_MODULE)
		return !asked_at || asked_at < round_from - MODULE_INTERVAL ||
		       (!c->flapping && e->trouble != trouble_of(c));
	if (c->state != LINK_UP || c->flapping)
		return false;
	bool has_failed = !(e->answered >> attribute & 1) && asked_at < round_from;

	if (attribute == OF_PORT_USE)
		return !asked_at || has_failed;
	if (attribute == OF_FEC_MODE)
		return !asked_at || has_failed || asked_at < c->up_at;
	if (attribute == OF_FEC_COUNTERS &&
	    (e->fec_mode == FEC_OTHER || e->asked_at[OF_FEC_MODE] < c->up_at))
		return false;
	return !asked_at || asked_at < round_from || asked_at < c->up_at;
}

static void ask(struct physical_reader *r, struct cable *c, int end, enum attribute attribute)
{
	struct physical_end *e = &c->physical->ends[end];

	e->asked_at[attribute] = r->now->mono;
	if (attribute == OF_MODULE)
		e->trouble = trouble_of(c);
	if (attribute == OF_FEC_MODE)
		e->fec_mode = FEC_OTHER;
	table_reads_add(&r->reads, c->end[end].node->port.guid,
			(struct probe){ .kind = kinds[attribute], .port = c->end[end].num });
}

/* Whether @n is the first node of its model that has been met. */
static bool is_sampled(struct physical_reader *r, const struct node *n)
{
	for (size_t i = 0; i < SAMPLED_MODELS_MAX; i++) {
		if (!r->sampled[i])
			r->sampled[i] = n;
		if (r->sampled[i]->device == n->device)
			return r->sampled[i] == n;
	}
	return false;
}

/* Asks for the next attribute that is due at that port. Returns false if there is none. */
static bool ask_port(struct physical_reader *r, struct node *n, unsigned int slot,
		     int64_t round_from)
{
	struct cable *c = n->slots[slot].cable;

	if (!c || !n->meter.has_fec || !counters_can_ask(n) ||
	    (r->limits.reads_sample && !is_sampled(r, n)) || !ensure_physical(c))
		return false;
	int end = end_index(c, (struct end){ n, slot_num(n, slot) });

	for (int attribute = 0; attribute < ATTRIBUTES; attribute++) {
		if (may_ask(r, n, attribute) &&
		    is_due(c, &c->physical->ends[end], attribute, round_from)) {
			ask(r, c, end, attribute);
			return true;
		}
	}
	return false;
}

static void count_end(struct physical_reader *r, struct node *n, unsigned int slot)
{
	const struct cable *c = n->slots[slot].cable;

	if (!c || c->state != LINK_UP || c->is_management || c->end[0].node->is_aggregation_node)
		return;
	int end = end_index(c, (struct end){ n, slot_num(n, slot) });

	r->counting.all++;
	r->counting.read += c->physical && bit_errors_were_read(&c->physical->ends[end].shown.bits);
}

static void take_step(struct physical_reader *r, struct port_walk *walk)
{
	const struct node_list *switches = &r->graph->switches, *ports = &r->graph->ports;
	bool is_round = walk == &r->round;

	if (walk->node >= switches->count + ports->count) {
		walk->is_walking = false;
		if (is_round) {
			r->round_time = r->now->mono - walk->began_at;
			r->counted = r->counting;
		}
		return;
	}
	struct node *n = walk->node < switches->count ? switches->all[walk->node] :
							ports->all[walk->node - switches->count];

	if (walk->slot >= slot_count(n)) {
		walk->node++;
		walk->slot = 0;
	} else if (!ask_port(r, n, walk->slot, is_round ? walk->began_at : 0)) {
		if (is_round)
			count_end(r, n, walk->slot);
		walk->slot++;
	}
}

static void begin_walks(struct physical_reader *r)
{
	struct port_walk anew = { .is_walking = true, .began_at = r->now->mono };

	r->has_news |= r->nodes_with_fec != r->counters->nodes_with_fec;
	if (r->has_news && !r->news.is_walking &&
	    r->now->mono - r->news.began_at >= NEWS_INTERVAL_MIN) {
		r->news = anew;
		r->has_news = false;
		r->nodes_with_fec = r->counters->nodes_with_fec;
	}
	if (!r->round.began_at)
		r->round.began_at = r->now->mono;
	if (!r->round.is_walking && r->now->mono - r->round.began_at >= r->limits.interval) {
		r->round = anew;
		r->counting = (struct end_counts){ 0 };
	}
}

int64_t physical_send(struct physical_reader *r)
{
	bool has_failed = false;

	if (!r->limits.interval || !r->counters->is_running || !r->counters->nodes_with_fec)
		return NEVER;
	begin_walks(r);
	for (int steps = 0;
	     r->reads.count < TABLE_READS_MAX && (r->news.is_walking || r->round.is_walking);
	     steps++) {
		if (steps == PORTS_AT_ONCE)
			return MIN(table_reads_send(&r->reads, SHARE, &has_failed),
				   r->now->mono + MSEC);
		take_step(r, r->news.is_walking ? &r->news : &r->round);
	}
	return table_reads_send(&r->reads, SHARE, &has_failed);
}

static void take_port_use(struct physical_reader *r, struct cable *c,
			  const struct probe_reply *reply)
{
	struct node *far = c->end[0].node;

	c->is_management = reply->port_use.is_management && joins_switches(c);
	if (reply->port_use.leads_to_aggregation_node && !is_switch(far)) {
		far->is_aggregation_node = true;
		graph_mark_node(r->graph, far);
	}
}

static void take_answer(struct physical_reader *r, struct cable *c, int end,
			const struct probe_reply *reply)
{
	if (reply->kind == PROBE_PORT_USE) {
		take_port_use(r, c, reply);
	} else if (reply->kind == PROBE_MODULE) {
		readings_take_module(c, end, reply->module, r->now);
		r->graph->unsaved |= c->physical->has_new_module;
	} else if (reply->kind == PROBE_FEC_MODE) {
		c->physical->ends[end].fec_mode = reply->fec_mode;
		if (reply->fec_mode != FEC_OTHER)
			ask(r, c, end, OF_FEC_COUNTERS);
	} else if (reply->kind == PROBE_FEC_COUNTERS) {
		const struct bit_errors *bits = &c->physical->ends[end].shown.bits, before = *bits;

		readings_take_fec(c, end, &reply->fec, r->now);
		/* The next run judges by the saved count what came while none ran. */
		r->graph->unsaved |= bits->uncorrectable != before.uncorrectable;
	} else {
		readings_take_bits(c, end, &reply->bit_errors, r->now);
	}
	graph_mark_cable(r->graph, c);
}

/* A node drops what it has no agent for, and what comes with the wrong key. */
static void note_no_answer(struct physical_reader *r, struct node *n, const struct table_read *read,
			   unsigned int bit)
{
	if (probe_is_for_register(read->probe.kind) &&
	    read->probe.key == keyring_key_of(r->reads.scheduler->keyring, KEY_VS, n))
		keyring_try_other(r->reads.scheduler->keyring, KEY_VS, n);
	if (read->tries < TABLE_READ_TRIES ||
	    (n->answered_attributes | n->refused_attributes) & bit || n->meter.failures ||
	    !counters_can_ask(n))
		return;
	n->unanswered_attributes |= bit;
	n->unanswered_at = (uint32_t)(r->now->mono / SEC);
}

bool physical_take_reply(struct physical_reader *r, const struct probe_reply *reply)
{
	struct table_read read;
	unsigned int attribute = 0;

	if (!table_reads_take(&r->reads, reply, &read))
		return false;
	struct end place = { graph_find(r->graph, read.guid), read.probe.port };
	struct cable *c = place.node ? graph_cable_at(place) : NULL;

	if (!c || !c->physical)
		return true;
	struct physical_end *e = &c->physical->ends[end_index(c, place)];

	while (kinds[attribute] != reply->kind)
		attribute++;
	unsigned int bit = 1U << attribute;

	if (!read.is_used) {
		note_no_answer(r, place.node, &read, bit);
	} else if (!reply->mad_status) {
		e->answered |= bit;
		place.node->answered_attributes |= bit;
		take_answer(r, c, end_index(c, place), reply);
	} else if (!(e->answered & bit) && c->state == LINK_UP) {
		e->refused |= bit;
		place.node->refused_attributes |= bit;
	}
	return true;
}

void physical_retry_all(struct physical_reader *r)
{
	foreach_node(sw, &r->graph->switches)
		sw->unanswered_attributes = 0;
	foreach_node(n, &r->graph->ports)
		n->unanswered_attributes = 0;
}
