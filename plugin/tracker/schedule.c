/* SPDX-License-Identifier: BSD-2-Clause */
#include <string.h>

#include "plugin/tracker/schedule.h"

#define RETRY_TIMEOUT_FACTOR 4
#define RETRY_PAUSE (20 * MSEC)
/*
 * A node that refuses our M_Key sends a trap for each try, so the pause between tries grows with
 * the time for which the node has not answered.
 */
#define UNRESPONSIVE_PAUSE_MIN (500 * MSEC)
#define UNRESPONSIVE_PAUSE_MAX (10 * SEC)
/* This bit marks the tokens of probes that bypass the queues. Tokens of queued reads lack it. */
#define DIRECT_TOKEN (UINT32_C(1) << 31)
#define SM_TIMEOUT_MS 900
/* When a limit holds a read back, it is tried again after this. */
#define LIMIT_PAUSE (4 * MSEC)
/* The prober's default window has room for the reads of this many switches. */
#define SWITCHES_AT_ONCE 4
#define HOST_BRIEF_TIMEOUT (50 * MSEC)
/* Repeated host probes may fill this much of the window. The rest is kept for first probes. */
#define HOST_REPEATS_MAX (HOST_WINDOW * 7 / 8)

static const struct {
	enum probe_class class;
	size_t in_flight_max; /* a read is sent only while fewer of any urgency are in flight */
} urgencies[URGENCIES] = {
	[READ_POLL] = { CLASS_POLL, 64 },
	[READ_SOON] = { CLASS_SOON, 256 },
	[READ_URGENT] = { CLASS_URGENT, READS_IN_FLIGHT / 2 },
};

void schedule_init(struct scheduler *s)
{
	for (int i = 0; i < URGENCIES; i++)
		TAILQ_INIT(&s->queues[i]);
	s->heard_at = s->now->mono;
	schedule_set_limits(s, DEFAULT_PROBE_LIMITS);
}

void schedule_set_limits(struct scheduler *s, struct probe_limits limits)
{
	s->budget.rate = (int64_t)limits.rate;
	s->timeout = limits.timeout;
	s->may_subscribe = limits.subscribes;
	s->may_ask_vendor_attributes = limits.asks_vendor_attributes;
}

static void requeue(struct scheduler *s, struct node *n, enum urgency urgency)
{
	if (n->queued)
		TAILQ_REMOVE(&s->queues[n->queued], n, queue_link);
	n->queued = urgency;
	if (urgency)
		TAILQ_INSERT_TAIL(&s->queues[urgency], n, queue_link);
}

void schedule_ask(struct scheduler *s, struct end end, enum port_query question,
		  enum urgency urgency)
{
	struct node *n = end.node;
	struct slot *slot = slot_at(n, end.num);

	/* Events wait for more urgent reads, and must not wait for a node that will not answer. */
	if (n->unresponsive)
		urgency = READ_POLL;
	slot->questions |= question;
	slot->wanted = MAX(slot->wanted, urgency);
	if (urgency > n->queued)
		requeue(s, n, urgency);
}

void schedule_port(struct scheduler *s, struct node *n, uint8_t num, enum urgency urgency)
{
	schedule_ask(s, (struct end){ n, num }, ASK_PORT, urgency);
}

static bool is_nearer(const struct hub *a, const struct hub *b)
{
	return a->reach == b->reach ? a->depth < b->depth : a->reach < b->reach;
}

const struct end *nearer_end(const struct cable *c)
{
	const struct hub *first = c->end[0].node->hub, *second = c->end[1].node->hub;
	/* The nearer end is not reached over the cable itself. */
	bool use_second = !first || is_spare_plane(c) || (second && is_nearer(second, first));

	return use_second ? &c->end[1] : &c->end[0];
}

void schedule_cable(struct scheduler *s, struct cable *c, enum urgency urgency)
{
	const struct end *end = nearer_end(c);

	if (end->node->hub)
		schedule_port(s, end->node, end->num, urgency);
}

void schedule_switch(struct scheduler *s, struct node *sw, enum urgency urgency)
{
	for (unsigned int num = 1; num < slot_count(sw); num++) {
		if (sw->slots[num].cable)
			schedule_port(s, sw, num, urgency);
	}
}

void schedule_question(struct scheduler *s, struct node *n, enum port_query question,
		       enum urgency urgency)
{
	if (!n->hub && is_being_read(n))
		return;
	/* Each question to an end port gets its own few tries. */
	if (!n->hub)
		n->failures = 0;
	schedule_ask(s, (struct end){ n, 0 }, question, urgency);
}

void schedule_cancel(struct scheduler *s, struct node *n)
{
	for (unsigned int i = 0; i < slot_count(n); i++)
		n->slots[i].wanted = n->slots[i].questions = 0;
	requeue(s, n, READ_NONE);
}

static size_t reads_in_flight(const struct scheduler *s)
{
	return s->in_flight[READ_POLL] + s->in_flight[READ_SOON] + s->in_flight[READ_URGENT];
}

static struct read *claim_entry(struct scheduler *s)
{
	struct read *entry;

	do {
		s->read_serial = (s->read_serial + 1) & ~DIRECT_TOKEN;
		entry = &s->reads[s->read_serial % READS_IN_FLIGHT];
	} while (entry->node);
	entry->token = s->read_serial;
	return entry;
}

enum probe_kind probe_kind_of(enum port_query question)
{
	if (question == ASK_PORT)
		return PROBE_PORT_INFO;
	if (question == ASK_ALIASES)
		return PROBE_GUIDS;
	if (question == ASK_CHANGES)
		return PROBE_SWITCH_INFO;
	return question == ASK_NAME ? PROBE_NAME : PROBE_NODE_INFO;
}

static enum port_query take_question(struct slot *slot)
{
	enum port_query first = slot->questions & -slot->questions;

	slot->questions &= ~first;
	if (!slot->questions)
		slot->wanted = READ_NONE;
	return first;
}

/* @probe has the route to @n. Returns false if a limit holds the read back. */
static bool send_read(struct scheduler *s, struct node *n, unsigned int slot, struct probe probe)
{
	enum urgency urgency = n->slots[slot].wanted;

	if (reads_in_flight(s) >= urgencies[urgency].in_flight_max ||
	    !budget_take(&s->budget, urgencies[urgency].class, s->now->mono))
		return false;
	struct read *read = claim_entry(s);

	read->node = n;
	read->sent = s->now->mono;
	read->route_version = s->reach->version;
	read->num = slot_num(n, slot);
	read->question = take_question(&n->slots[slot]);
	read->urgency = urgency;
	read->plain = n->is_asked_plainly;
	s->in_flight[urgency]++;
	n->in_flight++;

	/* The route to a routable hub is shorter than HOPS_MAX, so one more hop fits. */
	if (read->question == ASK_PEER) {
		probe.path[++probe.hops] = read->num;
		probe.key = keyring_key_beyond(s->keyring, (struct end){ n, read->num });
	}
	/*
	 * The poll of the SM's own port crosses no cable and shows that the prober is alive, so it
	 * bypasses the prober's window.
	 */
	if (!probe.hops && !slot)
		probe.lane = 0;
	probe.plain = read->plain;
	probe.token = read->token;
	probe.kind = probe_kind_of(read->question);
	probe.port = read->question == ASK_ALIASES ? n->alias_block : read->num;
	probe.urgent = urgency == READ_URGENT;
	probe.timeout_ms = s->timeout * (n->failures ? RETRY_TIMEOUT_FACTOR : 1) / MSEC;
	s->reads_sent++;
	s->out->probe(s->out->arg, &probe);
	return true;
}

static bool find_route(const struct scheduler *s, const struct node *n, struct probe *probe)
{
	/* An unresponsive node that OpenSM has dropped is not read until a sweep finds it again. */
	if (n->unresponsive && n->missing_since && !role_reads_alone(s->role))
		return false;
	if (n != s->reach->graph->root && !role_traits(s->role)->may_probe)
		return false;
	return reach_route(s->reach, n, probe);
}

/* A node that has failed to answer gets one read at a time. */
static bool must_wait(const struct node *n)
{
	return n->failures && n->in_flight;
}

/*
 * When a switch dies all its neighbours are read, and in a tree most of them have it on the same
 * port number. To reach that port sooner, switches that are read at the same time begin at
 * different ports. Returns how many of the first ports of @n are left for last.
 */
static unsigned int take_port_offset(struct scheduler *s, const struct node *n)
{
	if (!is_switch(n) || n->queued != READ_SOON)
		return 0;
	if (!s->in_flight[READ_SOON])
		s->switches_begun = 0;
	return s->switches_begun++ % SWITCHES_AT_ONCE * n->port.num / SWITCHES_AT_ONCE;
}

/* Sends the most urgent reads of @n. Returns false if a limit stopped it. */
static bool send_node_reads(struct scheduler *s, struct node *n)
{
	struct probe probe = { .lane = n->port.guid, .key = keyring_key_of(s->keyring, KEY_M, n) };
	enum urgency left = READ_NONE;
	bool allowed = true;

	if (!find_route(s, n, &probe)) {
		schedule_cancel(s, n);
		return true;
	}
	unsigned int port_offset = take_port_offset(s, n);

	for (unsigned int turn = 0; turn < slot_count(n); turn++) {
		/* Slot 0 has the questions about the node itself, which come first. */
		unsigned int i = turn ? 1 + (port_offset + turn - 1) % n->port.num : 0;

		while (allowed && n->slots[i].wanted == n->queued && !must_wait(n))
			allowed = send_read(s, n, i, probe);
		left = MAX(left, n->slots[i].wanted);
	}
	if (left != n->queued)
		requeue(s, n, left);
	return allowed;
}

static int64_t retry_time(const struct node *n)
{
	if (n->failures < QUICK_RETRIES)
		return 0;
	if (!n->unresponsive)
		return n->failed_at + RETRY_PAUSE;
	int64_t pause = (n->failed_at - n->failing_from) / 4;

	return n->failed_at + MIN(MAX(pause, UNRESPONSIVE_PAUSE_MIN), UNRESPONSIVE_PAUSE_MAX);
}

int64_t schedule_send(struct scheduler *s)
{
	int64_t now = s->now->mono, wake = NEVER;

	if (!s->has_prober)
		return NEVER;
	for (int urgency = READ_URGENT; urgency > READ_NONE; urgency--) {
		if (urgency == READ_POLL && schedule_finds_great_loss(s))
			return MIN(wake, now + LIMIT_PAUSE);
		for (struct node *n = TAILQ_FIRST(&s->queues[urgency]), *next; n; n = next) {
			next = TAILQ_NEXT(n, queue_link);
			if (retry_time(n) > now)
				wake = MIN(wake, retry_time(n));
			else if (!send_node_reads(s, n))
				return MIN(wake, now + LIMIT_PAUSE);
		}
	}
	return wake;
}

static struct read finish_read(struct scheduler *s, struct read *entry)
{
	struct read read = *entry;

	entry->node = NULL;
	s->in_flight[read.urgency]--;
	read.node->in_flight--;
	return read;
}

bool schedule_finish_read(struct scheduler *s, const struct probe_reply *reply, struct read *read)
{
	struct read *entry = &s->reads[reply->token % READS_IN_FLIGHT];

	s->heard_at = s->now->mono;
	if (!entry->node || entry->token != reply->token)
		return false;
	*read = finish_read(s, entry);
	return true;
}

void schedule_abandon(struct scheduler *s, int64_t before)
{
	for (size_t i = 0; reads_in_flight(s) && i < READS_IN_FLIGHT; i++) {
		if (!s->reads[i].node || s->reads[i].sent >= before)
			continue;
		struct read read = finish_read(s, &s->reads[i]);

		schedule_ask(s, (struct end){ read.node, read.num }, read.question, read.urgency);
	}
}

void schedule_forget(struct scheduler *s, struct node *n)
{
	schedule_cancel(s, n);
	for (size_t i = 0; n->in_flight && i < READS_IN_FLIGHT; i++) {
		if (s->reads[i].node == n)
			finish_read(s, &s->reads[i]);
	}
}

void schedule_set_prober(struct scheduler *s, bool running)
{
	s->has_prober = running;
	schedule_abandon(s, NEVER);
	s->host_window = (struct host_window){ 0 };
}

/* A read of a switch that has since been cut off can only time out, or be dropped. */
static bool may_answer(const struct node *n)
{
	return n->hub && n->hub->reach != REACH_NONE;
}

bool schedule_has_urgent_reads(const struct scheduler *s)
{
	const struct node *waiting;

	for (size_t i = 0; s->in_flight[READ_URGENT] && i < READS_IN_FLIGHT; i++) {
		const struct read *read = &s->reads[i];

		if (read->node && read->urgency == READ_URGENT && may_answer(read->node))
			return true;
	}
	TAILQ_FOREACH(waiting, &s->queues[READ_URGENT], queue_link) {
		if (!waiting->hub || may_answer(waiting))
			return true;
	}
	return false;
}

bool schedule_is_busy(const struct scheduler *s)
{
	return s->in_flight[READ_SOON] || !TAILQ_EMPTY(&s->queues[READ_SOON]) ||
	       schedule_has_urgent_reads(s);
}

bool schedule_finds_great_loss(const struct scheduler *s)
{
	return s->now->mono < s->great_loss_until && schedule_is_busy(s);
}

/* The lowest byte of the token is left zero, for the caller's tag. */
static uint32_t direct_token(struct scheduler *s)
{
	return DIRECT_TOKEN | s->direct_serial++ << 8;
}

uint32_t schedule_route_read(struct scheduler *s, const struct node *sw, uint16_t lid)
{
	struct probe probe = {
		.kind = PROBE_ROUTES,
		.lane = sw->port.guid,
		.key = keyring_key_of(s->keyring, KEY_M, sw),
		.lid = lid,
		.token = direct_token(s),
		.timeout_ms = s->timeout / MSEC,
	};

	if (!find_route(s, sw, &probe) || !budget_take(&s->budget, CLASS_SOON, s->now->mono))
		return 0;
	s->reads_sent++;
	s->out->probe(s->out->arg, &probe);
	return probe.token;
}

void schedule_sm_probe(struct scheduler *s, const struct node *n, uint8_t tag)
{
	/* The probe has no lane, so that a slow SM does not hold up the reads of its node. */
	struct probe probe = {
		.kind = PROBE_SM_INFO,
		.key = keyring_key_of(s->keyring, KEY_M, n),
		.token = direct_token(s) | tag,
		.timeout_ms = SM_TIMEOUT_MS,
		.urgent = true,
	};

	if (!reach_route(s->reach, n, &probe) ||
	    !budget_take(&s->budget, CLASS_URGENT, s->now->mono))
		return;
	s->reads_sent++;
	s->out->probe(s->out->arg, &probe);
}

void schedule_subscription(struct scheduler *s, uint16_t lid)
{
	struct probe probe = { .kind = PROBE_SUBSCRIBE,
			       .lid = lid,
			       .sl = s->reach->graph->root->sm_sl,
			       .token = direct_token(s),
			       .timeout_ms = SM_TIMEOUT_MS };

	s->out->probe(s->out->arg, &probe);
}

bool schedule_host_probe(struct scheduler *s, const struct node *n, enum probe_class class,
			 int64_t long_timeout)
{
	struct host_window *window = &s->host_window;
	int64_t now = s->now->mono, timeout = long_timeout ? long_timeout : HOST_BRIEF_TIMEOUT;

	if (window->count >= (class == CLASS_HOST_REPEAT ? HOST_REPEATS_MAX : HOST_WINDOW) ||
	    host_window_is_sending(window, now, s->heard_at) ||
	    !budget_take(&s->budget, class, now))
		return false;
	struct probe probe = {
		.kind = PROBE_HOST,
		.lid = n->port.lid,
		.sl = n->sm_sl,
		.token = host_window_add(window, n->port.lid, now, timeout, long_timeout != 0),
		.timeout_ms = timeout / MSEC,
	};

	s->host_probes_sent++;
	s->out->probe(s->out->arg, &probe);
	return true;
}

bool schedule_counter_read(struct scheduler *s, struct probe probe)
{
	if (schedule_is_busy(s) || !budget_take(&s->budget, CLASS_COUNTERS, s->now->mono))
		return false;
	probe.timeout_ms = s->timeout * RETRY_TIMEOUT_FACTOR / MSEC;
	s->out->probe(s->out->arg, &probe);
	return true;
}

enum sending schedule_table_read(struct scheduler *s, const struct node *n, struct probe *probe)
{
	if (n ? n->unresponsive || !find_route(s, n, probe) : s->role->master_is_missing)
		return CANNOT_BE_SENT;
	if (schedule_is_busy(s) || !budget_take(&s->budget, CLASS_TABLES, s->now->mono))
		return MUST_WAIT;
	bool is_by_lid =
		n && (probe_is_for_counters(probe->kind) || probe_is_for_register(probe->kind));

	if (is_by_lid) {
		probe->lid = n->port.lid;
		probe->sl = n->sm_sl;
		probe->key = keyring_key_of(
			s->keyring, probe_is_for_counters(probe->kind) ? KEY_PM : KEY_VS, n);
	} else if (n) {
		probe->lane = n->port.guid;
		probe->key = keyring_key_of(s->keyring, KEY_M, n);
	} else {
		probe->lid = s->role->master_lid;
		probe->sl = s->reach->graph->root->sm_sl;
	}
	probe->is_background = true;
	probe->token = direct_token(s);
	probe->timeout_ms = n && !is_by_lid ? s->timeout / MSEC : SM_TIMEOUT_MS;
	s->table_reads_sent++;
	s->out->probe(s->out->arg, probe);
	return WAS_SENT;
}

uint32_t schedule_finish_host_probe(struct scheduler *s, const struct probe_reply *reply)
{
	s->heard_at = s->now->mono;
	return host_window_remove(&s->host_window, reply->token);
}
