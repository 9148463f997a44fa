/* SPDX-License-Identifier: BSD-2-Clause */
#include "plugin/tracker/reach.h"
#include "plugin/tracker/watch/counters.h"
#include <string.h>

#define READS_PER_SWITCH 4
/* Hosts that do not answer must leave room for the switches. */
#define HOST_READS_MAX (COUNTER_WINDOW * 3 / 4)
/* After so many failures in a row, a node takes only one turn in RARE_TURNS. */
#define EAGER_TRIES 3
#define RARE_TURNS 8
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

/* Counters are read by LID, and on some adapters it is the kernel that answers. */
static bool can_ask(const struct node *n)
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

/* Returns false if a limit holds it back. */
static bool send_read(struct counter_watch *w, struct node *n, enum probe_kind kind, uint8_t num)
{
	if (w->in_flight >= (is_switch(n) ? COUNTER_WINDOW : HOST_READS_MAX))
		return false;
	while (w->reads[w->serial % COUNTER_WINDOW].guid)
		w->serial++;
	struct probe probe = {
		.kind = kind, .lid = n->port.lid, .sl = n->sm_sl, .port = num, .token = w->serial
	};

	if (!schedule_counter_read(w->scheduler, probe))
		return false;
	w->reads[w->serial++ % COUNTER_WINDOW] =
		(struct counter_read){ n->port.guid, w->now->mono, probe.token, kind, num };
	w->in_flight++;
	w->sent++;
	n->meter.in_flight++;
	return true;
}

/* Returns false if a limit stopped it. Each reply to @n has it served again. */
static bool serve(struct counter_watch *w, struct node *n)
{
	enum probe_kind kind = n->meter.is_wide ? PROBE_WIDE_COUNTERS : PROBE_COUNTERS;

	if (!n->meter.is_known)
		return n->meter.in_flight || send_read(w, n, PROBE_COUNTER_CLASS, 0);
	if (n->meter.sums_are_due && !n->meter.sums_ports)
		mark_every_port(n);
	else if (n->meter.sums_are_due && !send_read(w, n, kind, ALL_PORTS))
		return false;
	n->meter.sums_are_due = false;
	for (unsigned int i = 0; i < slot_count(n) && n->meter.in_flight < READS_PER_SWITCH; i++) {
		if (n->slots[i].counters_are_due &&
		    !send_read(w, n, kind, is_switch(n) ? i : n->port.num))
			return false;
		n->slots[i].counters_are_due = false;
	}
	return true;
}

static bool serve_queue(struct counter_watch *w, struct node_queue *queue)
{
	for (struct node *n; (n = TAILQ_FIRST(queue));) {
		if (can_ask(n) && !serve(w, n))
			return false;
		counters_forget(w, n);
	}
	return true;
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
		if (w->next >= count) {
			w->next = 0;
			w->pass_time = now - w->pass_from;
			w->pass_from = now;
		}
		struct node *n = w->next < switches->count ? switches->all[w->next] :
							     ports->all[w->next - switches->count];

		/* The reads have fallen a whole pass behind, and the turns wait for them. */
		if (n->meter.is_queued && has_been_counted(n) && n->meter.turns && !is_switch(n)) {
			w->turns_due = 0;
			return;
		}
		if (++n->meter.turns % RARE_TURNS == 0 || n->meter.failures < EAGER_TRIES)
			ask_for_all(w, n);
		w->next++;
		w->turns_due--;
	}
}

static void note_failure(struct node *n)
{
	n->meter.failures = MIN(n->meter.failures + 1, EAGER_TRIES);
	/* What its ports have not said is asked for on its next turn. */
	n->meter.sums = 0;
	for (unsigned int i = 0; i < slot_count(n); i++)
		n->slots[i].counters_are_due = false;
}

/* Returns the node that was asked, or NULL if it is gone. */
static struct node *land(struct counter_watch *w, struct counter_read *read)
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
					 land(w, &w->reads[i]) :
					 NULL;

		if (n)
			note_failure(n);
	}
}

/* The first pass does not wait for its turns. */
static void start(struct counter_watch *w)
{
	foreach_node(sw, &w->graph->switches)
		ask_for_all(w, sw);
	foreach_node(n, &w->graph->ports)
		ask_for_all(w, n);
	w->ran_at = w->pass_from = w->now->mono;
	w->next = 0;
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
	return serve_queue(w, &w->switches) && serve_queue(w, &w->ports) ? NEVER :
									   now + BATCH_INTERVAL;
}

static uint8_t saturated_in(const struct probe_reply *reply)
{
	static const uint64_t narrow_max[CABLE_COUNTERS] = {
		[COUNTER_SYMBOL] = UINT16_MAX,	[COUNTER_RECOVERY] = UINT8_MAX,
		[COUNTER_RECEIVE] = UINT16_MAX, [COUNTER_INTEGRITY] = 15,
		[COUNTER_OVERRUN] = 15,
	};
	uint8_t bits = 0;

	for (int i = 0; i < CABLE_COUNTERS; i++) {
		if (reply->counters[i] ==
		    (reply->kind == PROBE_COUNTERS ? narrow_max[i] : UINT64_MAX))
			bits |= 1 << i;
	}
	return bits;
}

static void take_sums(struct counter_watch *w, struct node *sw, const struct counter_read *read,
		      const struct probe_reply *reply)
{
	static const uint64_t zeros[COUNTERS];
	uint64_t sums = hash_numbers(reply->counters, COUNTERS) | 1;
	bool are_zero = !memcmp(reply->counters, zeros, sizeof(zeros));
	bool are_unchanged = sums == sw->meter.sums && !saturated_in(reply);
	/* One counter may have been cleared as another rose, so each port is read now and then. */
	unsigned int sampled = sw->meter.turns % slot_count(sw);

	sw->meter.sums = sums;
	for (unsigned int num = 1; num < slot_count(sw); num++) {
		struct cable *c = sw->slots[num].cable;
		int end = c ? end_index(c, (struct end){ sw, num }) : 0;

		if (!c)
			continue;
		if (are_zero || (are_unchanged && has_baseline(c, end) && num != sampled))
			errors_take(
				w->errors, c, end,
				(struct counter_reading){ read->sent, are_zero ? zeros : NULL, 0 });
		else
			sw->slots[num].counters_are_due = c->state == LINK_UP || !are_unchanged;
	}
}

static void take_answer(struct counter_watch *w, struct node *n, const struct counter_read *read,
			const struct probe_reply *reply)
{
	bool has_port = read->num < slot_count(n) || !is_switch(n);
	struct cable *c = has_port ? slot_at(n, read->num)->cable : NULL;

	if (read->kind == PROBE_COUNTER_CLASS) {
		n->meter.is_known = n->meter.sums_are_due = true;
		n->meter.sums_ports = is_switch(n) && reply->counter_class.sums_ports;
		n->meter.is_wide = reply->counter_class.is_wide;
	} else if (read->num == ALL_PORTS) {
		take_sums(w, n, read, reply);
	} else if (c) {
		errors_take(w->errors, c, end_index(c, (struct end){ n, read->num }),
			    (struct counter_reading){ read->sent, reply->counters,
						      saturated_in(reply) });
	}
}

/* A node may refuse what it has claimed that it can do. Returns whether there is a plainer way. */
static bool fall_back(struct node *n, const struct counter_read *read)
{
	if (read->kind == PROBE_COUNTER_CLASS) {
		n->meter.is_known = true;
	} else if (read->num == ALL_PORTS) {
		n->meter.sums_ports = false;
	} else if (read->kind == PROBE_WIDE_COUNTERS && n->meter.is_wide && !has_been_counted(n)) {
		n->meter.is_wide = false;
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
	struct node *n = is_awaited ? land(w, entry) : NULL;

	if (!n)
		return;
	if (reply->result != PROBE_ANSWERED || (reply->mad_status && !fall_back(n, &read))) {
		w->timeouts++;
		note_failure(n);
		return;
	}
	n->meter.failures = 0;
	if (!reply->mad_status)
		take_answer(w, n, &read, reply);
	if (is_switch(n) || n->meter.sums_are_due)
		enqueue(w, n);
}
