/* SPDX-License-Identifier: BSD-2-Clause */
#include <string.h>

#include "plugin/tracker/reach.h"
#include "plugin/tracker/watch/counters.h"

#define READS_PER_SWITCH 4
/* Hosts that do not answer must leave room for the switches. */
#define HOST_READS_MAX (COUNTER_WINDOW * 3 / 4)
/* After so many failures in a row, a node takes only one turn in RARE_TURNS. */
#define EAGER_TRIES 3
#define RARE_TURNS 8
#define NARROW_BITS ((UINT32_C(1) << NARROW_COUNTERS) - 1)
#define DATA_BITS (((UINT32_C(1) << PORT_COUNTERS) - 1) & ~NARROW_BITS)
#define BATCH_INTERVAL (20 * MSEC)
/* The prober reports every timeout long before this. */
#define READ_TIME_MAX (10 * SEC)

void counters_init(struct counter_watch *w)
{
	TAILQ_INIT(&w->switches);
	TAILQ_INIT(&w->ports);
}

int64_t counters_interval(const struct counter_watch *w)
{
	int64_t interval = w->errors->limits.interval;

	return interval && w->pass_time > interval + interval / 4 + TICK ? w->pass_time : interval;
}

static struct node_queue *queue_of(struct counter_watch *w, const struct node *n)
{
	return is_switch(n) ? &w->switches : &w->ports;
}

static void enqueue(struct counter_watch *w, struct node *n)
{
	if (!n->meter.is_queued)
		TAILQ_INSERT_TAIL(queue_of(w, n), n, meter.link);
	n->meter.is_queued = true;
}

void counters_forget(struct counter_watch *w, struct node *n)
{
	if (n->meter.is_queued)
		TAILQ_REMOVE(queue_of(w, n), n, meter.link);
	n->meter.is_queued = n->meter.sums_are_due = false;
}

/* Whether the counters of any of its ports have been read. */
static bool has_been_counted(const struct node *n)
{
	foreach_cable(c, n) {
		if (c->counted_at[near_end(c, n) - c->end])
			return true;
	}
	return false;
}

bool counters_can_ask(const struct node *n)
{
	if (!n->routed || !n->port.lid)
		return false;
	if (is_switch(n))
		return n->told.state == STATE_UP && hub_is_seen(n);
	return n->told.shown == STATE_UP && n->host.state != STATE_DOWN;
}

static void ask_for_all(struct counter_watch *w, struct node *n)
{
	n->meter.sums_are_due = true;
	enqueue(w, n);
}

/* Data is counted at the switches, or at both of two hosts that are back to back. */
static void give_turn(struct counter_watch *w, struct node *n)
{
	bool reads_data =
		w->errors->limits.reads_traffic &&
		(is_switch(n) || (own_cable(n) && !is_switch(far_end(own_cable(n), n)->node)));

	n->meter.turn_has_failed = false;
	ask_for_all(w, n);
	for (unsigned int i = 0; reads_data && i < slot_count(n); i++)
		n->slots[i].data_is_due = n->slots[i].cable && n->slots[i].cable->state == LINK_UP;
}

void counters_read_anew(struct counter_watch *w)
{
	foreach_node(sw, &w->graph->switches)
		sw->meter.sums = 0;
}

void counters_note_up(struct counter_watch *w, const struct cable *c)
{
	for (int i = 0; w->is_running && i < 2; i++) {
		if (!has_baseline(c, i) && !c->end[i].node->meter.failures)
			ask_for_all(w, c->end[i].node);
	}
}

static void mark_every_port(struct node *n)
{
	for (unsigned int i = 0; i < slot_count(n); i++)
		n->slots[i].counters_are_due = n->slots[i].cable != NULL;
}

/* Returns false if a limit holds the read back. */
static bool send_read(struct counter_watch *w, struct node *n, enum probe_kind kind, uint8_t num)
{
	if (w->in_flight >= (is_switch(n) ? COUNTER_WINDOW : HOST_READS_MAX))
		return false;
	while (w->reads[w->serial % COUNTER_WINDOW].guid)
		w->serial++;
	struct probe probe = { .kind = kind,
			       .lid = n->port.lid,
			       .sl = n->sm_sl,
			       .port = num,
			       .token = w->serial,
			       .key = keyring_key_of(w->scheduler->keyring, KEY_PM, n) };

	if (!schedule_counter_read(w->scheduler, probe))
		return false;
	w->reads[w->serial++ % COUNTER_WINDOW] =
		(struct counter_read){ n->port.guid, w->now->mono, probe.token, kind, num };
	w->in_flight++;
	w->sent++;
	n->meter.in_flight++;
	return true;
}

/* A node with wide error counters gives those and its data in one reply. */
static bool send_port_reads(struct counter_watch *w, struct node *n, unsigned int index)
{
	struct slot *slot = &n->slots[index];
	uint8_t num = slot_num(n, index);

	if (n->meter.is_wide)
		slot->data_is_due |= slot->counters_are_due;
	else if (slot->counters_are_due && !send_read(w, n, PROBE_COUNTERS, num))
		return false;
	slot->counters_are_due = false;
	if (slot->data_is_due && (n->meter.is_wide || n->meter.has_data) &&
	    !send_read(w, n, PROBE_WIDE_COUNTERS, num))
		return false;
	slot->data_is_due = false;
	return true;
}

/*
 * Sends the reads of @n that are due. Returns false if a limit holds one back. A switch with more
 * to be read is queued again by each reply.
 */
static bool send_node_reads(struct counter_watch *w, struct node *n)
{
	bool reads_traffic = w->errors->limits.reads_traffic;
	bool is_read_anyway = n->meter.is_wide && reads_traffic;

	if (!n->meter.is_known)
		return n->meter.in_flight || send_read(w, n, PROBE_COUNTER_CLASS, 0);
	if (n->meter.tick_is_due && reads_traffic && !send_read(w, n, PROBE_TICK, 1))
		return false;
	n->meter.tick_is_due &= !reads_traffic;
	if (n->meter.sums_are_due && (!n->meter.sums_ports || is_read_anyway))
		mark_every_port(n);
	else if (n->meter.sums_are_due &&
		 !send_read(w, n, n->meter.is_wide ? PROBE_WIDE_COUNTERS : PROBE_COUNTERS,
			    ALL_PORTS))
		return false;
	n->meter.sums_are_due = false;
	for (unsigned int i = 0; i < slot_count(n) && n->meter.in_flight < READS_PER_SWITCH; i++) {
		if (!send_port_reads(w, n, i))
			return false;
	}
	return true;
}

static bool send_queued_reads(struct counter_watch *w, struct node_queue *queue)
{
	for (struct node *n; (n = TAILQ_FIRST(queue));) {
		if (counters_can_ask(n) && !send_node_reads(w, n))
			return false;
		counters_forget(w, n);
	}
	return true;
}

/*
 * A new pass would put the switches ahead of hosts that still wait. Nodes that do not answer hold
 * up no pass.
 */
static bool is_working_off_pass(const struct counter_watch *w)
{
	return (!TAILQ_EMPTY(&w->switches) || !TAILQ_EMPTY(&w->ports)) &&
	       w->now->mono - w->answered_at < TICK;
}

static void take_turns(struct counter_watch *w)
{
	const struct node_list *switches = &w->graph->switches, *ports = &w->graph->ports;
	size_t count = switches->count + ports->count;
	int64_t now = w->now->mono;

	w->turns_due += (double)count * (double)MIN(now - w->ran_at, 2 * TICK) /
			(double)w->errors->limits.interval;
	w->turns_due = MIN(w->turns_due, (double)count);
	w->ran_at = now;
	while (w->turns_due >= 1) {
		if (w->next >= count && is_working_off_pass(w))
			return;
		if (w->next >= count) {
			w->next = 0;
			w->pass_time = now - w->pass_from;
			w->pass_from = now;
			/* The first pass has the reads of the start too. */
			w->pass_reads = w->passes++ ? w->sent - w->sent_before_pass : 0;
			w->sent_before_pass = w->sent;
		}
		struct node *n = w->next < switches->count ? switches->all[w->next] :
							     ports->all[w->next - switches->count];

		/* The reads have fallen a whole pass behind, and the turns wait for them. */
		if (n->meter.is_queued && has_been_counted(n) && n->meter.turns && !is_switch(n)) {
			w->turns_due = 0;
			return;
		}
		if (++n->meter.turns % RARE_TURNS == 0 || n->meter.failures < EAGER_TRIES)
			give_turn(w, n);
		w->next++;
		w->turns_due--;
	}
}

static void note_failure(struct node *n)
{
	n->meter.failures = MIN(n->meter.failures + 1, EAGER_TRIES);
	/* The ports that were not read are left for the node's next turn. */
	n->meter.turn_has_failed = true;
	n->meter.sums = 0;
	for (unsigned int i = 0; i < slot_count(n); i++)
		n->slots[i].counters_are_due = n->slots[i].data_is_due = false;
}

/* Returns the node that was asked, or NULL if it is gone. */
static struct node *finish_read(struct counter_watch *w, struct counter_read *read)
{
	struct node *n = graph_find(w->graph, read->guid);

	read->guid = 0;
	w->in_flight--;
	if (n && n->meter.in_flight)
		n->meter.in_flight--;
	return n;
}

static void abandon_reads(struct counter_watch *w, int64_t before)
{
	for (size_t i = 0; w->in_flight && i < COUNTER_WINDOW; i++) {
		struct node *n = w->reads[i].guid && w->reads[i].sent < before ?
					 finish_read(w, &w->reads[i]) :
					 NULL;

		if (n)
			note_failure(n);
	}
}

/* The first pass queues every node at once, instead of spreading them over the interval. */
static void start(struct counter_watch *w)
{
	foreach_node(sw, &w->graph->switches)
		give_turn(w, sw);
	foreach_node(n, &w->graph->ports)
		give_turn(w, n);
	w->ran_at = w->pass_from = w->now->mono;
	w->next = 0;
	w->passes = 0;
}

int64_t counters_send(struct counter_watch *w)
{
	bool may_run =
		w->errors->limits.interval && w->scheduler->has_prober && role_sees_fabric(w->role);
	int64_t now = w->now->mono;

	if (may_run && !w->is_running)
		start(w);
	w->is_running = may_run;
	if (!may_run) {
		abandon_reads(w, NEVER);
		return NEVER;
	}
	if (now - w->ran_at >= BATCH_INTERVAL) {
		abandon_reads(w, now - READ_TIME_MAX);
		take_turns(w);
	}
	return send_queued_reads(w, &w->switches) && send_queued_reads(w, &w->ports) ?
		       NEVER :
		       now + BATCH_INTERVAL;
}

static uint32_t saturated_in(const struct probe_reply *reply)
{
	static const uint8_t narrow_bits[NARROW_COUNTERS] = {
		[COUNTER_SYMBOL] = 16,
		[COUNTER_RECOVERY] = 8,
		[COUNTER_RECEIVE] = 16,
		[COUNTER_INTEGRITY] = 4,
		[COUNTER_OVERRUN] = 4,
		[COUNTER_LINK_DOWNED] = 8,
		[COUNTER_UPSTREAM] = 16,
		[COUNTER_DISCARDS] = 16,
		[COUNTER_RELAY] = 16,
		[COUNTER_SENT_CONSTRAINT] = 8,
		[COUNTER_RECEIVED_CONSTRAINT] = 8,
		[COUNTER_VL15_DROPPED] = 16,
		[COUNTER_QP1_DROPPED] = 16,
		[COUNTER_WAIT] = 32,
	};
	uint32_t bits = 0;

	for (int i = 0; i < PORT_COUNTERS; i++) {
		bool is_narrow = reply->kind == PROBE_COUNTERS && i < NARROW_COUNTERS;

		if (reply->counters[i] ==
		    (is_narrow ? (UINT64_C(1) << narrow_bits[i]) - 1 : UINT64_MAX))
			bits |= UINT32_C(1) << i;
	}
	return bits;
}

static void take_reading(struct counter_watch *w, struct end end, enum probe_kind kind,
			 struct counter_reading reading)
{
	const struct node *n = end.node;
	struct cable *c = graph_cable_at(end);
	bool has_errors = kind == PROBE_COUNTERS || n->meter.is_wide;
	uint32_t has = (has_errors ? NARROW_BITS : 0) | (kind == PROBE_COUNTERS ? 0 : DATA_BITS);

	if (has_errors && errors_take(w->errors, c, end_index(c, end), reading))
		loads_note_fall(c, end_index(c, end));
	loads_take(w->loads, c, end_index(c, end), reading,
		   n->meter.has_wait ? has : has & ~(UINT32_C(1) << COUNTER_WAIT));
}

static bool was_zero(const struct counter_watch *w, const struct cable *c, int end)
{
	const struct egress_meters *meters = c->traffic ? &c->traffic[end] : NULL;

	return !has_counted(c, end) &&
	       (!w->errors->limits.reads_traffic ||
		(meters && meters->discards.read_at[0] && !meters->waiting.value));
}

static void take_sums(struct counter_watch *w, struct node *sw, const struct counter_read *read,
		      const struct probe_reply *reply)
{
	static const uint64_t zeros[PORT_COUNTERS];
	bool reads_traffic = w->errors->limits.reads_traffic;
	size_t count = reads_traffic ? NARROW_COUNTERS : COUNTERS;
	uint32_t watched = reads_traffic ? NARROW_BITS : (1U << CABLE_COUNTERS) - 1;
	uint64_t sums = hash_numbers(reply->counters, count) | 1;
	bool are_zero = !memcmp(reply->counters, zeros, count * sizeof(*zeros));
	bool are_unchanged = sums == sw->meter.sums && !(saturated_in(reply) & watched);
	/*
	 * One counter may have been cleared as another rose, and a switch may sum wrongly, so each
	 * port is read now and then.
	 */
	unsigned int sampled = sw->meter.turns % slot_count(sw);

	sw->meter.sums = sums;
	for (unsigned int num = 1; num < slot_count(sw); num++) {
		struct cable *c = sw->slots[num].cable;
		struct end end = { sw, (uint8_t)num };

		if (!c)
			continue;
		bool is_known = are_zero ? was_zero(w, c, end_index(c, end)) :
					   are_unchanged && has_baseline(c, end_index(c, end));

		if (is_known && num != sampled)
			take_reading(
				w, end, reply->kind,
				(struct counter_reading){ read->sent, are_zero ? zeros : NULL, 0 });
		else
			sw->slots[num].counters_are_due = c->state == LINK_UP || !are_unchanged;
	}
}

static void take_answer(struct counter_watch *w, struct node *n, const struct counter_read *read,
			const struct probe_reply *reply)
{
	bool has_port = read->num < slot_count(n) || !is_switch(n);

	if (read->kind == PROBE_COUNTER_CLASS) {
		n->meter.is_known = n->meter.sums_are_due = true;
		n->meter.sums_ports = is_switch(n) && reply->counter_class.sums_ports;
		n->meter.is_wide = reply->counter_class.is_wide;
		n->meter.has_fec = reply->counter_class.has_fec;
		w->nodes_with_fec += n->meter.has_fec;
		n->meter.has_data = reply->counter_class.has_data;
		n->meter.has_wait = reply->counter_class.has_wait || n->meter.is_wide;
		/* ibsim hands what it cannot answer to a subnet manager on that switch, which dies
		 * of it. */
		n->meter.tick_is_due =
			is_switch(n) && n->meter.has_wait && !n->has_sm && n != w->graph->root;
	} else if (read->num == ALL_PORTS) {
		take_sums(w, n, read, reply);
	} else if (has_port && slot_at(n, read->num)->cable) {
		take_reading(w, (struct end){ n, read->num }, read->kind,
			     (struct counter_reading){ read->sent, reply->counters,
						       saturated_in(reply) });
	}
}

/*
 * A node may refuse a kind of read that it claims to support. Switches to a simpler kind, and
 * returns false if there is none.
 */
static bool fall_back(struct node *n, const struct counter_read *read)
{
	if (read->kind == PROBE_COUNTER_CLASS) {
		n->meter.is_known = true;
	} else if (read->num == ALL_PORTS) {
		n->meter.sums_ports = false;
	} else if (read->kind == PROBE_WIDE_COUNTERS && n->meter.is_wide && !has_been_counted(n)) {
		n->meter.is_wide = false;
	} else if (read->kind == PROBE_WIDE_COUNTERS && !n->meter.is_wide) {
		n->meter.has_data = false;
	} else {
		return false;
	}
	n->meter.sums_are_due = true;
	return true;
}

void counters_take_reply(struct counter_watch *w, const struct probe_reply *reply)
{
	struct counter_read *entry = &w->reads[reply->token % COUNTER_WINDOW], read = *entry;
	bool is_awaited = read.guid && read.token == reply->token && read.kind == reply->kind;
	struct node *n = is_awaited ? finish_read(w, entry) : NULL;

	if (!n)
		return;
	if (reply->result == PROBE_ANSWERED)
		w->answered_at = w->now->mono;
	if (read.kind == PROBE_TICK) {
		n->meter.tick =
			reply->result == PROBE_ANSWERED && !reply->mad_status ? reply->tick : 0;
		enqueue(w, n);
		return;
	}
	/* The errors are still read where only the counters of data fail. */
	if (reply->result != PROBE_ANSWERED && read.kind == PROBE_WIDE_COUNTERS &&
	    !n->meter.is_wide) {
		w->timeouts++;
		for (unsigned int i = 0; i < slot_count(n); i++)
			n->slots[i].data_is_due = false;
		enqueue(w, n);
		return;
	}
	if (reply->result != PROBE_ANSWERED || (reply->mad_status && !fall_back(n, &read))) {
		w->timeouts++;
		if (!n->meter.turn_has_failed)
			keyring_try_other(w->scheduler->keyring, KEY_PM, n);
		note_failure(n);
		return;
	}
	n->meter.failures = 0;
	if (!reply->mad_status)
		take_answer(w, n, &read, reply);
	if (is_switch(n) || n->meter.sums_are_due)
		enqueue(w, n);
}
