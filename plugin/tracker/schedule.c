/* SPDX-License-Identifier: BSD-2-Clause */
#include <string.h>

#include "plugin/tracker/schedule.h"

#define RETRY_TIMEOUT_FACTOR 4
#define RETRY_PAUSE (20 * MSEC)
/* A node that refuses our key sends a trap each time, so the pause grows with its silence. */
#define UNRESPONSIVE_PAUSE_MIN (500 * MSEC)
#define UNRESPONSIVE_PAUSE_MAX (10 * SEC)
/* The tokens of probes that go out without waiting here have this bit. Those of reads do not. */
#define DIRECT_TOKEN (UINT32_C(1) << 31)
#define SM_TIMEOUT_MS 900
/* When a limit holds a read back, it is tried again after this. */
#define LIMIT_PAUSE (4 * MSEC)
/* The prober's default window has room for the reads of so many. */
#define SWITCHES_AT_ONCE 4
#define HOST_BRIEF_TIMEOUT (50 * MSEC)
/* Repeats leave the rest of the window to the hosts whose turn it is. */
#define HOST_REPEATS_MAX (HOST_WINDOW * 7 / 8)

static const struct {
	enum probe_class class;
	size_t in_flight_max; /* of all reads, for one more of this urgency to go */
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
}

static void requeue(struct scheduler *s, struct node *n, enum urgency urgency)
{
	if (n->queued)
		TAILQ_REMOVE(&s->queues[n->queued], n, queue_link);
	n->queued = urgency;
	if (urgency)
		TAILQ_INSERT_TAIL(&s->queues[urgency], n, queue_link);
}

void schedule_ask(struct scheduler *s, struct end end, enum question question, enum urgency urgency)
{
	struct node *n = end.node;
	struct slot *slot = slot_at(n, end.num);

	/* Nothing is to wait for a node that will not answer. */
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
	bool use_second = !first || (second && is_nearer(second, first));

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

void schedule_question(struct scheduler *s, struct node *n, enum question question,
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

static struct read *free_entry(struct scheduler *s)
{
	struct read *entry;

	do {
		s->read_serial = (s->read_serial + 1) & ~DIRECT_TOKEN;
		entry = &s->reads[s->read_serial % READS_IN_FLIGHT];
	} while (entry->node);
	entry->token = s->read_serial;
	return entry;
}

enum probe_kind probe_kind_of(enum question question)
{
	if (question == ASK_PORT)
		return PROBE_PORT_INFO;
	if (question == ASK_ALIASES)
		return PROBE_GUIDS;
	if (question == ASK_CHANGES)
		return PROBE_SWITCH_INFO;
	return question == ASK_NAME ? PROBE_NAME : PROBE_NODE_INFO;
}

static enum question take_question(struct slot *slot)
{
	enum question first = slot->questions & -slot->questions;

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
	struct read *read = free_entry(s);

	read->node = n;
	read->sent = s->now->mono;
	read->route_version = s->reach->version;
	read->num = is_switch(n) ? slot : n->port.num;
	read->question = take_question(&n->slots[slot]);
	read->urgency = urgency;
	read->plain = n->is_asked_plainly;
	s->in_flight[urgency]++;
	n->in_flight++;

	/* A hub that can be reached leaves room for one more hop. */
	if (read->question == ASK_PEER) {
		probe.path[++probe.hops] = read->num;
		probe.m_key = keyring_key_beyond(s->keyring, (struct end){ n, read->num });
	}
	/* The poll of our own port crosses no cable, and shows that the prober is alive. */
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
	/* A node that OpenSM has dropped as well is back only with a sweep. */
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
 * When a switch dies all its neighbours are read, and in a tree most have it on
 * the same port. So those that are read side by side begin at different ports.
 * Returns how many ports of @n are left for last.
 */
static unsigned int take_head_start(struct scheduler *s, const struct node *n)
{
	if (!is_switch(n) || n->queued != READ_SOON)
		return 0;
	if (!s->in_flight[READ_SOON])
		s->switches_begun = 0;
	return s->switches_begun++ % SWITCHES_AT_ONCE * n->port.num / SWITCHES_AT_ONCE;
}

/* Sends the most urgent reads of @n. Returns false if a limit stopped it. */
static bool serve(struct scheduler *s, struct node *n)
{
	struct probe probe = { .lane = n->port.guid, .m_key = keyring_key_of(s->keyring, n) };
	enum urgency left = READ_NONE;
	bool allowed = true;

	if (!find_route(s, n, &probe)) {
		schedule_cancel(s, n);
		return true;
	}
	unsigned int head_start = take_head_start(s, n);

	for (unsigned int turn = 0; turn < slot_count(n); turn++) {
		/* Slot 0 has the questions about the node itself, which come first. */
		unsigned int i = turn ? 1 + (head_start + turn - 1) % n->port.num : 0;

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
		for (struct node *n = TAILQ_FIRST(&s->queues[urgency]), *next; n; n = next) {
			next = TAILQ_NEXT(n, queue_link);
			if (retry_time(n) > now)
				wake = MIN(wake, retry_time(n));
			else if (!serve(s, n))
				return MIN(wake, now + LIMIT_PAUSE);
		}
	}
	return wake;
}

static struct read land(struct scheduler *s, struct read *entry)
{
	struct read read = *entry;

	entry->node = NULL;
	s->in_flight[read.urgency]--;
	read.node->in_flight--;
	return read;
}

bool schedule_land_read(struct scheduler *s, const struct probe_reply *reply, struct read *read)
{
	struct read *entry = &s->reads[reply->token % READS_IN_FLIGHT];

	s->heard_at = s->now->mono;
	if (!entry->node || entry->token != reply->token)
		return false;
	*read = land(s, entry);
	return true;
}

void schedule_abandon(struct scheduler *s, int64_t before)
{
	for (size_t i = 0; reads_in_flight(s) && i < READS_IN_FLIGHT; i++) {
		if (!s->reads[i].node || s->reads[i].sent >= before)
			continue;
		struct read read = land(s, &s->reads[i]);

		schedule_ask(s, (struct end){ read.node, read.num }, read.question, read.urgency);
	}
}

void schedule_forget(struct scheduler *s, struct node *n)
{
	schedule_cancel(s, n);
	for (size_t i = 0; n->in_flight && i < READS_IN_FLIGHT; i++) {
		if (s->reads[i].node == n)
			land(s, &s->reads[i]);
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

/* Its lowest byte is left for the caller. */
static uint32_t direct_token(struct scheduler *s)
{
	return DIRECT_TOKEN | s->direct_serial++ << 8;
}

uint32_t schedule_route_read(struct scheduler *s, const struct node *sw, uint16_t lid)
{
	struct probe probe = {
		.kind = PROBE_ROUTES,
		.lane = sw->port.guid,
		.m_key = keyring_key_of(s->keyring, sw),
		.lid = lid,
		.token = direct_token(s),
		.timeout_ms = s->timeout / MSEC,
	};

	if (!find_route(s, sw, &probe) || !budget_take(&s->budget, CLASS_POLL, s->now->mono))
		return 0;
	s->reads_sent++;
	s->out->probe(s->out->arg, &probe);
	return probe.token;
}

void schedule_sm_probe(struct scheduler *s, const struct node *n, uint8_t tag)
{
	/* It is in no lane, as an SM may be slow while its node is not. */
	struct probe probe = {
		.kind = PROBE_SM_INFO,
		.m_key = keyring_key_of(s->keyring, n),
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
			 int64_t patience)
{
	struct host_window *window = &s->host_window;
	int64_t now = s->now->mono, timeout = patience ? patience : HOST_BRIEF_TIMEOUT;

	if (window->count >= (class == CLASS_HOST_REPEAT ? HOST_REPEATS_MAX : HOST_WINDOW) ||
	    host_window_is_sending(window, now, s->heard_at) ||
	    !budget_take(&s->budget, class, now))
		return false;
	struct probe probe = {
		.kind = PROBE_HOST,
		.lid = n->port.lid,
		.sl = n->sm_sl,
		.token = host_window_add(window, n->port.lid, now, timeout, patience != 0),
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

uint32_t schedule_land_host_probe(struct scheduler *s, const struct probe_reply *reply)
{
	s->heard_at = s->now->mono;
	return host_window_land(&s->host_window, reply->token);
}
