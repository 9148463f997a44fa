/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Sends the host probes: each adapter's port in turn, and one that misses a
 * probe again and again until it answers or silence.c has judged it.
 */
#include <stdlib.h>
#include <string.h>

#include "common/util/text.h"
#include "plugin/tracker/model.h"

/* Probes a second, of which repeats get at most half. */
#define HOST_RATE 5000
#define HOST_TICK (10 * MSEC)
#define REPEATS_PER_TIMEOUT 30
#define SWEEP_PAUSE(interval) MIN((interval)*7 / 10, SEC)
/* A port that has never answered gets a few tries, then one this often. */
#define EAGER_TRIES 5
#define RARE_INTERVAL (9 * SEC)
/* The kernel discards a reply that comes after the send's timeout. */
#define SEND_TIMEOUT_MAX (10 * SEC)
/* After this an unanswered probe has left the send queue. */
#define WINDOW_TIME (20 * MSEC)
/* The prober answers the poll of the SM's port more often than this. */
#define PROBER_LATE (3 * POLL_INTERVAL)
#define PROBER_GONE (10 * SEC)

int64_t hosts_spacing(const struct tracker *t)
{
	return MAX(t->hosts.timeout / REPEATS_PER_TIMEOUT, HOST_TICK);
}

static int64_t planned_interval(const struct tracker *t)
{
	return MAX(t->hosts.interval, (int64_t)t->ports.count * SEC / HOST_RATE);
}

int64_t hosts_interval(const struct tracker *t)
{
	int64_t planned = planned_interval(t);

	if (!t->hosts.interval)
		return 0;
	return t->hosts.round_time > planned + planned / 4 + HOST_TICK ? t->hosts.round_time :
									 planned;
}

bool host_askable(const struct tracker *t, const struct node *n)
{
	const struct node *hub = node_uplink(t, n);

	return n->type == NODE_ADAPTER && n->shown == STATE_UP && n->routed &&
	       (!hub || !hub->absent_from);
}

void host_stop_waiting(struct tracker *t, struct node *n)
{
	if (n->host.waiting)
		TAILQ_REMOVE(&t->hosts.waiting, n, host.link);
	n->host.waiting = false;
	n->host.misses = 0;
	n->host.confirm_from = 0;
}

void host_hold(struct tracker *t, struct node *n, bool held)
{
	if (n->host.held == held)
		return;
	n->host.held = held;
	t->hosts.held += held ? 1 : (size_t)-1;
	t->hosts.unattended &= t->hosts.held > 0;
	node_touch(t, n);
}

void host_reset(struct tracker *t, struct node *n)
{
	host_stop_waiting(t, n);
	host_hold(t, n, false);
	n->host.answered = false;
	n->host.asked_at = 0;
	if (n->host.state == STATE_UP)
		n->host.state = STATE_UNKNOWN;
}

void hosts_distrust(struct tracker *t)
{
	while (!TAILQ_EMPTY(&t->hosts.waiting))
		host_stop_waiting(t, TAILQ_FIRST(&t->hosts.waiting));
	t->hosts.round_from = 0;
}

size_t hosts_count(const struct tracker *t, bool (*pick)(const struct node *n), size_t limit)
{
	size_t size = 2 * MIN(limit, t->ports.count) + 1, count = 0;
	uint64_t *seen = calloc(size, sizeof(*seen));

	for (size_t i = 0; i < t->ports.count && count < limit; i++) {
		const struct node *n = t->ports.all[i];

		if (n == t->root || !pick(n))
			continue;
		uint64_t key = *n->port.host ? text_hash(n->port.host, strlen(n->port.host)) :
					       hash_mix(n->port.node_guid);
		size_t at = key % size;

		while (seen && seen[at] && seen[at] != (key | 1))
			at = (at + 1) % size;
		count += !seen || !seen[at];
		if (seen)
			seen[at] = key | 1;
	}
	free(seen);
	return count;
}

void hosts_land(struct tracker *t, const struct probe_reply *reply)
{
	struct host_probing *h = &t->hosts;
	uint32_t lid = reply->token >> 16;
	struct node *n = lid <= LID_MAX ? t->by_lid[lid] : NULL;

	if (h->window[reply->token % HOST_WINDOW].token == reply->token)
		h->window[reply->token % HOST_WINDOW].sent = 0;
	/* Any reply is the kernel's, whatever its status and however late. */
	if (reply->result != PROBE_ANSWERED || !n || !h->interval || !host_askable(t, n) ||
	    !n->host.asked_at)
		return;
	if (n != t->root) {
		if (t->now - h->others_at > 2 * planned_interval(t) + SEC)
			h->others_from = t->now;
		h->others_at = t->now;
	}
	host_stop_waiting(t, n);
	host_hold(t, n, false);
	t->unsaved |= !n->host.answered;
	n->host.answered = true;
	if (n->host.state != STATE_UP) {
		n->host.state = STATE_UP;
		node_touch(t, n);
	}
}

/* Returns false if the rate or the window does not allow it yet. */
static bool ask(struct tracker *t, struct node *n)
{
	struct host_probing *h = &t->hosts;
	uint16_t serial = h->serial + 1;
	int64_t sent = h->window[serial % HOST_WINDOW].sent;

	if (sent && (t->now - sent < WINDOW_TIME || t->heard_at <= sent))
		return false;
	if (!bucket_take(&h->bucket, t->now, SEC / HOST_RATE, HOST_WINDOW, 0))
		return false;
	struct probe probe = {
		.kind = PROBE_HOST,
		.lid = n->port.lid,
		.token = (uint32_t)n->port.lid << 16 | serial,
		.timeout_ms = MIN(MAX(h->timeout, SEC), SEND_TIMEOUT_MAX) / MSEC,
	};

	h->serial = serial;
	h->window[serial % HOST_WINDOW].sent = t->now;
	h->window[serial % HOST_WINDOW].token = probe.token;
	t->counts.host_probes++;
	t->out.probe(t->out.arg, &probe);

	n->host.asked_at = t->now;
	if (n->host.waiting)
		TAILQ_REMOVE(&h->waiting, n, host.link);
	else
		n->host.quiet_from = n->host.silent_from = t->now;
	n->host.misses += n->host.misses < UINT16_MAX;
	/* Our own kernel is alive, or we would not be asking. */
	n->host.waiting = n->host.answered && n->host.state != STATE_DOWN && n != t->root;
	if (n->host.waiting)
		TAILQ_INSERT_TAIL(&h->waiting, n, host.link);
	return true;
}

static void ask_again(struct tracker *t)
{
	struct host_probing *h = &t->hosts;
	struct node *n;

	while ((n = TAILQ_FIRST(&h->waiting)) && t->now - n->host.asked_at >= hosts_spacing(t)) {
		if (!host_askable(t, n))
			host_stop_waiting(t, n);
		else if (!bucket_take(&h->retries, t->now, 2 * SEC / HOST_RATE, HOST_WINDOW / 2,
				      0) ||
			 !ask(t, n))
			return;
	}
}

static bool is_due(const struct tracker *t, const struct node *n)
{
	if (!host_askable(t, n) || n->host.waiting)
		return false;
	if (n->host.answered || n->host.state == STATE_DOWN || n->host.misses < EAGER_TRIES)
		return true;
	return t->now + planned_interval(t) - n->host.asked_at > RARE_INTERVAL;
}

static void ask_in_turn(struct tracker *t)
{
	struct host_probing *h = &t->hosts;
	double count = (double)t->ports.count;

	/*
	 * Leave the fabric to a sweep, for as long as each port's turn can slip
	 * without its crash being told later than two intervals past the timeout.
	 */
	if (t->sweeping && t->now - h->paused_at > h->interval + SWEEP_PAUSE(h->interval))
		h->paused_at = t->now;
	if (t->sweeping && t->now - h->paused_at < SWEEP_PAUSE(h->interval))
		return;
	h->due += count * (double)(t->now - h->ran_at) / (double)planned_interval(t);
	h->due = MIN(h->due, MIN(count, 2 * HOST_WINDOW));
	while (h->due >= 1) {
		if (h->cursor >= t->ports.count) {
			h->cursor = 0;
			h->round_time = h->round_from ? t->now - h->round_from : 0;
			h->round_from = t->now;
		}
		struct node *n = t->ports.all[h->cursor];

		if (is_due(t, n) && !ask(t, n))
			return;
		h->cursor++;
		h->due--;
	}
}

static void hold_all(struct tracker *t)
{
	for (size_t i = 0; i < t->ports.count; i++) {
		struct node *n = t->ports.all[i];

		if (n->host.state == STATE_UP && n != t->root && host_askable(t, n))
			host_hold(t, n, true);
	}
	t->hosts.unattended = t->hosts.held > 0;
}

int64_t hosts_send(struct tracker *t)
{
	struct host_probing *h = &t->hosts;

	if (!h->interval || !t->ports.count)
		return NEVER;
	if (!t->prober || t->now - t->heard_at > PROBER_LATE) {
		if (t->now - t->heard_at > PROBER_GONE && t->now - h->reviewed_at >= SEC) {
			h->reviewed_at = t->now;
			hold_all(t);
		}
		h->ran_at = t->now;
		return NEVER;
	}
	if (t->now - h->ran_at < HOST_TICK)
		return h->ran_at + HOST_TICK;
	if (t->now - h->reviewed_at >= hosts_spacing(t)) {
		h->reviewed_at = t->now;
		silence_review(t);
	}
	ask_again(t);
	ask_in_turn(t);
	h->ran_at = t->now;

	int64_t wait =
		(int64_t)((1 - h->due) * (double)planned_interval(t) / (double)t->ports.count) + 1;

	if (!TAILQ_EMPTY(&h->waiting))
		wait = MIN(wait, hosts_spacing(t) / 2);
	return t->now + MAX(wait, HOST_TICK);
}

void tracker_set_host_probes(struct tracker *t, int64_t interval, int64_t timeout)
{
	/* Every port must have had its turn before one is judged alone. */
	timeout = MAX(timeout, interval);
	if (interval == t->hosts.interval && timeout == t->hosts.timeout)
		return;
	t->hosts.interval = interval;
	t->hosts.timeout = timeout;
	t->hosts.ran_at = t->now;
	t->hosts.round_time = 0;
	hosts_distrust(t);
	for (size_t i = 0; !interval && i < t->ports.count; i++) {
		host_reset(t, t->ports.all[i]);
		node_touch(t, t->ports.all[i]);
	}
}
