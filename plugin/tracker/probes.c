/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Which ports to read, by which route and how fast, and what a timeout means.
 * A timeout never takes a cable down. It has the hop before it read, and only
 * when that hop keeps answering does it count against the node.
 */
#include "plugin/tracker/model.h"

/* 5,000 requests a second, after a burst of 1,024. */
#define READ_PERIOD (SEC / 5000)
#define READ_BURST 1024

#define FIRST_TIMEOUT_MS 100
#define RETRY_TIMEOUT_MS 400
#define QUICK_RETRIES 4
#define RETRY_PAUSE (20 * MSEC)
#define SILENT_PAUSE (500 * MSEC)
#define FAILURES_PER_ROUTE 3
/* Silent is this many failures in a row, over at least this long. */
#define SILENT_FAILURES 8
#define SILENT_TIME (500 * MSEC)

/* What each urgency must leave to those above it. */
static const struct {
	int64_t tokens;
	size_t flights;
} limits[URGENCIES] = {
	[READ_POLL] = { READ_BURST / 2, 64 },
	[READ_SOON] = { READ_BURST / 4, 256 },
	[READ_URGENT] = { 0, FLIGHTS / 2 },
};

static void enqueue(struct tracker *t, struct node *n, enum urgency urgency)
{
	if (n->queued)
		TAILQ_REMOVE(&t->queues[n->queued], n, queue_link);
	n->queued = urgency;
	if (urgency)
		TAILQ_INSERT_TAIL(&t->queues[urgency], n, queue_link);
}

void read_port(struct tracker *t, struct node *n, uint8_t num, enum urgency urgency)
{
	struct slot *slot = slot_at(n, num);

	if (n->silent)
		urgency = READ_POLL;
	slot->wanted = MAX(slot->wanted, urgency);
	if (urgency > n->queued)
		enqueue(t, n, urgency);
}

void read_cable(struct tracker *t, struct cable *c, enum urgency urgency)
{
	/* The end nearer to the SM is not reached over the cable itself. */
	const struct hub *a = c->end[0].node->hub, *b = c->end[1].node->hub;
	const struct end *e =
		&c->end[!a ||
			(b && (b->reach != a->reach ? b->reach < a->reach : b->depth < a->depth))];

	if (e->node->hub)
		read_port(t, e->node, e->num, urgency);
}

void read_switch(struct tracker *t, struct node *n, enum urgency urgency)
{
	for (unsigned int num = 1; num < slot_count(n); num++) {
		if (n->slots[num].cable)
			read_port(t, n, num, urgency);
	}
}

void ask_port(struct tracker *t, struct node *n, enum probe_kind kind)
{
	if (n->hub || n->queued || n->flights)
		return;
	n->ask = kind;
	n->failures = 0;
	read_port(t, n, 0, READ_SOON);
}

static void drop_wants(struct tracker *t, struct node *n)
{
	for (unsigned int i = 0; i < slot_count(n); i++)
		n->slots[i].wanted = READ_NONE;
	enqueue(t, n, READ_NONE);
}

void probes_forget(struct tracker *t, struct node *n)
{
	drop_wants(t, n);
	for (size_t i = 0; n->flights && i < FLIGHTS; i++) {
		if (t->flights[i].node == n) {
			t->flying[t->flights[i].urgency]--;
			t->flights[i].node = NULL;
		}
	}
}

void node_set_silent(struct tracker *t, struct node *n, bool silent)
{
	if (n->silent == silent)
		return;
	n->silent = silent;
	node_touch(t, n);
	t->reroute |= n->hub != NULL;
	if (silent && n->hub) {
		drop_wants(t, n);
		read_port(t, n, 0, READ_POLL);
	}
	if (!silent && is_switch(n))
		read_switch(t, n, READ_SOON);
}

/* The port that a request to @n leaves by on its last hop, or NULL. */
static const struct end *last_hop(const struct tracker *t, const struct node *n)
{
	const struct cable *c = n->hub ? n->hub->via : n->slots[0].cable;

	return c && n != t->root ? far_end(c, n) : NULL;
}

static bool route(const struct tracker *t, const struct node *n, struct probe *p)
{
	const struct node *hub = n->hub ? n : node_uplink(t, n);

	if (n == t->root)
		return true;
	/* A restored graph may be wrong until a sweep has checked it. */
	if (t->role == ROLE_STARTING || !hub || !hub_routable(hub))
		return false;
	if (!n->hub && n->slots[0].cable->state < LINK_RISING)
		return false;
	p->hops = hub->hub->depth + !n->hub;
	for (int hop = p->hops; hop > 0; hop--) {
		const struct end *from = last_hop(t, n);

		p->path[hop] = from->num;
		n = from->node;
	}
	return true;
}

static size_t flying(const struct tracker *t)
{
	return t->flying[READ_POLL] + t->flying[READ_SOON] + t->flying[READ_URGENT];
}

static bool launch(struct tracker *t, struct node *n, unsigned int slot, struct probe *p)
{
	enum urgency urgency = n->slots[slot].wanted;

	if (flying(t) >= limits[urgency].flights ||
	    !bucket_take(&t->bucket, t->now, READ_PERIOD, READ_BURST, limits[urgency].tokens))
		return false;
	while (t->flights[++t->serial % FLIGHTS].node)
		;
	p->token = t->serial;
	p->kind = n->hub ? PROBE_PORT_INFO : n->ask;
	p->port = is_switch(n) ? slot : n->port.num;
	p->urgent = urgency == READ_URGENT;
	p->timeout_ms = n->failures ? RETRY_TIMEOUT_MS : FIRST_TIMEOUT_MS;
	t->flights[t->serial % FLIGHTS] = (struct flight){
		.node = n,
		.sent = t->now,
		.token = p->token,
		.routes = t->routes,
		.num = p->port,
		.kind = p->kind,
		.urgency = urgency,
	};
	t->flying[urgency]++;
	n->flights++;
	n->slots[slot].wanted = READ_NONE;
	t->counts.link_probes++;
	t->out.probe(t->out.arg, p);
	return true;
}

/* Sends @n's most urgent reads. Returns false if a limit stopped it. */
static bool serve(struct tracker *t, struct node *n)
{
	struct probe probe = { .lane = n->port.guid };
	enum urgency left = READ_NONE;
	bool allowed = true;

	if (!route(t, n, &probe) || (n->silent && n->absent_from)) {
		drop_wants(t, n);
		return true;
	}
	for (unsigned int i = 0; i < slot_count(n); i++) {
		/* A node that has stopped answering gets one request at a time. */
		if (allowed && n->slots[i].wanted == n->queued && !(n->failures && n->flights))
			allowed = launch(t, n, i, &probe);
		left = MAX(left, n->slots[i].wanted);
	}
	if (left != n->queued)
		enqueue(t, n, left);
	return allowed;
}

static int64_t retry_time(const struct node *n)
{
	if (n->failures < QUICK_RETRIES)
		return 0;
	return n->failed_at + (n->silent ? SILENT_PAUSE : RETRY_PAUSE);
}

int64_t probes_send(struct tracker *t)
{
	int64_t wake = NEVER;

	for (int urgency = READ_URGENT; t->prober && urgency > READ_NONE; urgency--) {
		for (struct node *n = TAILQ_FIRST(&t->queues[urgency]), *next; n; n = next) {
			next = TAILQ_NEXT(n, queue_link);
			if (retry_time(n) > t->now)
				wake = MIN(wake, retry_time(n));
			else if (!serve(t, n))
				return MIN(wake, t->now + 4 * MSEC);
		}
	}
	return wake;
}

/* A request to a switch that has since been cut off can only time out. */
static bool urgent_reply_is_due(const struct tracker *t)
{
	for (size_t i = 0; t->flying[READ_URGENT] && i < FLIGHTS; i++) {
		const struct node *n = t->flights[i].node;

		if (n && t->flights[i].urgency == READ_URGENT && n->hub &&
		    n->hub->reach != REACH_NONE)
			return true;
	}
	return !TAILQ_EMPTY(&t->queues[READ_URGENT]);
}

bool probes_confirming(struct tracker *t)
{
	if (t->confirm_until &&
	    (!t->prober || t->now >= t->confirm_until || !urgent_reply_is_due(t)))
		t->confirm_until = 0;
	return t->now < t->confirm_until;
}

static void try_another_route(struct tracker *t, struct node *n)
{
	struct cable *via = n->hub ? n->hub->via : NULL;

	if (!via)
		return;
	/* A shunned cable is only chosen when all are: begin again. */
	if (via->shunned) {
		foreach_cable(c, n)
			c->shunned = false;
	}
	via->shunned = true;
	t->reroute = true;
}

static void failed(struct tracker *t, const struct flight *f)
{
	struct node *n = f->node;
	const struct end *hop = last_hop(t, n);

	t->counts.timeouts++;
	if (f->routes != t->routes || t->reroute)
		return;
	if (hop)
		read_port(t, hop->node, hop->num,
			  n->silent ? READ_POLL : MAX(f->urgency, READ_SOON));
	if (!n->failures)
		n->failing_from = t->now;
	bool counts = !n->failures || !hop || hop->node->answered_at >= n->failed_at;

	n->failed_at = t->now;
	if (!counts) {
		/* Nothing shows yet that the requests get as far as this node. */
		n->failures = MAX(n->failures, MIN(n->failures + 1, QUICK_RETRIES));
		return;
	}
	n->failures = n->failures < UINT16_MAX ? n->failures + 1 : SILENT_FAILURES;
	if (n->failures % FAILURES_PER_ROUTE == 0)
		try_another_route(t, n);
	if (n->failures >= SILENT_FAILURES && t->now - n->failing_from >= SILENT_TIME)
		node_set_silent(t, n, true);
}

static void hub_answered(struct tracker *t, const struct flight *f, enum port_state state)
{
	struct node *n = f->node;
	struct cable *c = slot_at(n, f->num)->cable;

	/* One that OpenSM has dropped is back only with the next sweep. */
	if (!n->absent_from)
		node_set_silent(t, n, false);

	/* Only a sweep ends a master's isolation, and a standby has none. */
	if (!is_switch(n) && state >= PORT_ACTIVE && t->role == ROLE_STANDBY)
		t->cut = false;
	if (c && state >= PORT_ACTIVE)
		cable_read_active(t, c, f->sent);
	else if (c)
		cable_read_down(t, c, state == PORT_DOWN ? LINK_DOWN : LINK_INIT, f->sent, t->now,
				BY_PORT_INFO);
	if (n == t->root && state == PORT_DOWN)
		root_read_down(t);
}

static void port_answered(struct tracker *t, const struct flight *f,
			  const struct probe_reply *reply)
{
	struct node *n = f->node;
	struct cable *c = n->slots[0].cable;

	if (f->kind == PROBE_NODE_INFO) {
		if (t->role == ROLE_STANDBY && c && c->state == LINK_RISING)
			cable_raise(t, c, BY_PORT_INFO | BY_NODE_INFO);

		ask_port(t, n, PROBE_PORT_INFO);
		return;
	}
	if (t->role == ROLE_STANDBY) {
		node_set_lid(t, n, reply->lid);
		n->routed = n->port.lid;
	} else if (reply->lid != n->port.lid && f->sent >= t->routed_at) {
		n->routed = false; /* until OpenSM has seen its new LID */
	}
	n->stale = false;
	node_touch(t, n);
}

static bool answer_is_usable(const struct flight *f, const struct probe_reply *reply)
{
	if (reply->result != PROBE_ANSWERED || reply->mad_status || reply->kind != f->kind)
		return false;
	return f->kind == PROBE_NODE_INFO ? reply->guid == f->node->port.guid :
					    reply->port_state != PORT_UNREAD;
}

static struct flight land(struct tracker *t, struct flight *slot)
{
	struct flight f = *slot;

	slot->node = NULL;
	t->flying[f.urgency]--;
	f.node->flights--;
	return f;
}

void probes_land(struct tracker *t, const struct probe_reply *reply)
{
	struct flight *slot = &t->flights[reply->token % FLIGHTS];

	if (!slot->node || slot->token != reply->token)
		return;
	struct flight f = land(t, slot);
	struct node *n = f.node;

	if (answer_is_usable(&f, reply)) {
		n->answered_at = t->now;
		n->failures = 0;
		if (n->hub)
			hub_answered(t, &f, reply->port_state);
		else
			port_answered(t, &f, reply);
		return;
	}
	if (reply->result != PROBE_SKIPPED)
		failed(t, &f);
	if (n->hub || n->failures < ASK_TRIES)
		read_port(t, n, f.num, f.urgency);
}

void probes_abandon(struct tracker *t, int64_t before)
{
	for (size_t i = 0; flying(t) && i < FLIGHTS; i++) {
		if (t->flights[i].node && t->flights[i].sent < before) {
			struct flight f = land(t, &t->flights[i]);

			read_port(t, f.node, f.num, f.urgency);
		}
	}
}
