/* SPDX-License-Identifier: BSD-2-Clause */
#include "plugin/tracker/watch/hosts.h"
#include "common/model/store/host_set.h"

/* Host probes go out in batches, this often unless that would make a batch too large. */
#define BATCH_INTERVAL (10 * MSEC)
#define BATCH_SIZE (HOST_BURST / 2)
#define REPEATS_PER_TIMEOUT 30
/* A port that has never answered gets this many tries, and then one in each RARE_INTERVAL. */
#define EAGER_TRIES 5
#define RARE_INTERVAL (9 * SEC)
/* A probe with a long timeout waits for the configured timeout, within these bounds. */
#define LONG_TIMEOUT_MIN SEC
#define LONG_TIMEOUT_MAX (10 * SEC)
/*
 * This many probes with a long timeout may be in flight. Half of them are kept for hosts that need
 * such a probe before they can be called down.
 */
#define LONG_WAITS_MAX (HOST_WINDOW / 2)

/* The prober answers the poll of the SM's port on every tick. */
#define PROBER_LATE (3 * TICK)
#define PROBER_GONE (10 * SEC)

void hosts_init(struct host_watch *w)
{
	TAILQ_INIT(&w->awaited);
}

int64_t hosts_repeat_interval(const struct host_watch *w)
{
	return MAX(w->timeout / REPEATS_PER_TIMEOUT, BATCH_INTERVAL);
}

static int64_t planned_interval(const struct host_watch *w)
{
	return MAX(w->interval, (int64_t)w->graph->ports.count * SEC / w->scheduler->budget.rate);
}

static int64_t batch_interval(const struct host_watch *w)
{
	return MIN(BATCH_INTERVAL,
		   BATCH_SIZE * planned_interval(w) / (int64_t)w->graph->ports.count);
}

int64_t hosts_interval(const struct host_watch *w)
{
	int64_t planned = planned_interval(w);
	bool falls_behind = w->round_time > planned + planned / 4 + BATCH_INTERVAL;

	if (!w->interval)
		return 0;
	return falls_behind ? w->round_time : planned;
}

bool hosts_are_probed(const struct host_watch *w)
{
	const struct scheduler *s = w->scheduler;

	return w->interval && s->has_prober && w->now->mono - s->heard_at <= PROBER_LATE;
}

bool hosts_waited_long_enough(const struct host_watch *w, const struct node *n)
{
	return n->host.long_wait_from &&
	       w->now->mono - n->host.long_wait_from >= MIN(w->timeout, LONG_TIMEOUT_MAX);
}

bool hosts_can_ask(const struct host_watch *w, const struct node *n)
{
	const struct node *hub = graph_uplink(w->graph, n);

	if (n->told.shown != STATE_UP || !n->routed || !has_kernel(n))
		return false;
	return !hub || !hub->missing_since;
}

void hosts_stop_awaiting(struct host_watch *w, struct node *n)
{
	if (n->host.awaited)
		TAILQ_REMOVE(&w->awaited, n, host.awaited_link);
	n->host.awaited = false;
	n->host.misses = 0;
	n->host.route_is_broken = false;
	n->host.confirming_from = n->host.long_wait_from = n->host.route_checked_at = 0;
}

void hosts_hold(struct host_watch *w, struct node *n, enum reason reason)
{
	if (n->host.held_for == reason)
		return;
	if (n->host.held_for)
		w->held[n->host.held_for]--;
	if (reason)
		w->held[reason]++;
	n->host.held_for = reason;
	graph_mark_node(w->graph, n);
}

size_t hosts_held(const struct host_watch *w)
{
	return w->held[REASON_NO_PROBER] + w->held[REASON_HOSTS_SILENT] + w->held[REASON_NO_ROUTE];
}

enum reason hosts_hold_reason(const struct host_watch *w)
{
	if (w->held[REASON_NO_PROBER])
		return REASON_NO_PROBER;
	if (w->held[REASON_HOSTS_SILENT])
		return REASON_HOSTS_SILENT;
	return w->held[REASON_NO_ROUTE] ? REASON_NO_ROUTE : REASON_NONE;
}

int64_t hosts_unheard_until(const struct host_watch *w, const struct node *n)
{
	if (!has_kernel(n))
		return 0;
	return w->interval ? n->host.unheard_until : NEVER;
}

static void set_unheard_until(struct host_watch *w, struct node *n, int64_t time)
{
	n->host.unheard_until = time;
	w->graph->unsaved = true;
	graph_mark_node(w->graph, n);
}

bool hosts_are_unheard(const struct host_watch *w)
{
	foreach_node(n, &w->graph->ports) {
		if (w->interval && n->host.has_ever_answered && n->host.state == STATE_UNKNOWN &&
		    n != w->graph->root && hosts_can_ask(w, n))
			return true;
	}
	return false;
}

void hosts_lose_view(struct host_watch *w, struct node *n)
{
	hosts_stop_awaiting(w, n);
	hosts_hold(w, n, REASON_NONE);
	if (n->host.state == STATE_UP)
		n->host.state = STATE_UNKNOWN;
}

void hosts_reset(struct host_watch *w, struct node *n)
{
	hosts_lose_view(w, n);
	n->host.answered = false;
	n->host.asked_at = 0;
}

void hosts_restart_timeouts(struct host_watch *w)
{
	while (!TAILQ_EMPTY(&w->awaited))
		hosts_stop_awaiting(w, TAILQ_FIRST(&w->awaited));
	w->round_from = 0;
}

size_t hosts_count(const struct host_watch *w, bool (*pick)(const struct node *n), size_t limit)
{
	size_t most = MIN(limit, w->graph->ports.count);
	struct host_set hosts;

	host_set_init(&hosts, most);
	foreach_node(n, &w->graph->ports) {
		if (hosts.count == most)
			break;
		if (n != w->graph->root && pick(n))
			host_set_add(&hosts, &n->port);
	}
	host_set_free(&hosts);
	return hosts.count;
}

void hosts_take_reply(struct host_watch *w, const struct probe_reply *reply)
{
	struct node *n = graph_find_lid(w->graph, schedule_finish_host_probe(w->scheduler, reply));
	int64_t now = w->now->mono;

	/* Any reply shows that the kernel is alive, whatever its status and however late. */
	if (reply->result != PROBE_ANSWERED || !w->interval)
		return;
	if (!n || !n->host.asked_at || !hosts_can_ask(w, n))
		return;
	if (n != w->graph->root) {
		if (now - w->answers_until > 2 * planned_interval(w) + SEC)
			w->answers_from = now;
		w->answers_until = now;
	}
	hosts_stop_awaiting(w, n);
	hosts_hold(w, n, REASON_NONE);
	if (!n->host.has_ever_answered)
		w->graph->unsaved = true;
	n->host.answered = n->host.has_ever_answered = true;
	if (n->host.unheard_until == NEVER)
		set_unheard_until(w, n, w->now->wall);
	if (n->host.state != STATE_UP) {
		n->host.state = STATE_UP;
		graph_mark_node(w->graph, n);
	}
}

/* Returns false if the scheduler does not allow it yet. */
static bool ask(struct host_watch *w, struct node *n, enum probe_class class)
{
	struct host_state *host = &n->host;
	/* Our own kernel is alive, or we would not be asking. */
	bool is_expected =
		host->has_ever_answered && host->state != STATE_DOWN && n != w->graph->root;
	bool needs_long_wait = is_expected && !host->long_wait_from;
	bool waits_long = w->scheduler->host_window.long_wait_count <
			  (needs_long_wait ? LONG_WAITS_MAX : LONG_WAITS_MAX / 2);
	int64_t long_timeout =
		waits_long ? MIN(MAX(w->timeout, LONG_TIMEOUT_MIN), LONG_TIMEOUT_MAX) : 0;

	if (!schedule_host_probe(w->scheduler, n, class, long_timeout))
		return false;
	host->asked_at = w->now->mono;
	if (needs_long_wait && waits_long)
		host->long_wait_from = host->asked_at;
	if (host->awaited)
		TAILQ_REMOVE(&w->awaited, n, host.awaited_link);
	else
		host->unanswered_from = host->unexplained_from = host->asked_at;
	if (host->misses < UINT16_MAX)
		host->misses++;
	if (!host->has_ever_answered && host->misses == MISSES_FOR_UNHEARD)
		set_unheard_until(w, n, NEVER);
	host->awaited = is_expected;
	if (host->awaited)
		TAILQ_INSERT_TAIL(&w->awaited, n, host.awaited_link);
	return true;
}

/* Without traps, a probe that is not answered may be the first sign of a pulled cable. */
static void ask_again(struct host_watch *w)
{
	int64_t asked_before = w->now->mono - hosts_repeat_interval(w);
	struct node *n;

	while ((n = TAILQ_FIRST(&w->awaited)) && n->host.asked_at <= asked_before) {
		if (!hosts_can_ask(w, n))
			hosts_stop_awaiting(w, n);
		else if (!ask(w, n, CLASS_HOST_REPEAT))
			return;
		else if (n->host.misses == 2 && role_reads_alone(w->scheduler->role))
			schedule_cable(w->scheduler, own_cable(n), READ_POLL);
	}
}

static bool takes_its_turn(const struct host_watch *w, const struct node *n)
{
	int64_t next_turn = w->now->mono + planned_interval(w);

	if (!hosts_can_ask(w, n) || n->host.awaited)
		return false;
	if (n->host.has_ever_answered || n->host.misses < EAGER_TRIES)
		return true;
	return next_turn - n->host.asked_at > RARE_INTERVAL;
}

/*
 * Host probes pause at the start of a sweep, to stay out of OpenSM's way. The pause is short enough
 * that a crash is still told within two intervals past the timeout. A whole round comes between two
 * pauses.
 */
static bool pause_for_sweep(struct host_watch *w)
{
	int64_t pause = MIN(w->interval * 7 / 10, SEC), now = w->now->mono;

	if (!w->sweeps->under_way)
		return false;
	if (now - w->paused_at > pause + w->interval)
		w->paused_at = now;
	return now - w->paused_at < pause;
}

static void ask_in_turn(struct host_watch *w)
{
	const struct node_list *ports = &w->graph->ports;
	int64_t now = w->now->mono;
	double share_of_round = (double)(now - w->ran_at) / (double)planned_interval(w);
	/* Turns that were missed are not made up for in one great burst. */
	double most = (double)MIN(ports->count, 2 * HOST_BURST);

	w->turns_due = MIN(w->turns_due + (double)ports->count * share_of_round, most);
	while (w->turns_due >= 1) {
		if (w->next >= ports->count) {
			w->next = 0;
			w->round_time = w->round_from ? now - w->round_from : 0;
			w->round_from = now;
		}
		struct node *n = ports->all[w->next];

		if (takes_its_turn(w, n) && !ask(w, n, CLASS_HOST))
			return;
		w->next++;
		w->turns_due--;
	}
}

static void hold_all_if_prober_is_gone(struct host_watch *w)
{
	int64_t now = w->now->mono;

	if (now - w->scheduler->heard_at <= PROBER_GONE || now - w->prober_checked_at < SEC)
		return;
	w->prober_checked_at = now;
	foreach_node(n, &w->graph->ports) {
		if (n->host.state == STATE_UP && n != w->graph->root && hosts_can_ask(w, n))
			hosts_hold(w, n, REASON_NO_PROBER);
	}
}

static int64_t time_to_next_probe(const struct host_watch *w)
{
	double turn = (double)planned_interval(w) / (double)w->graph->ports.count;
	int64_t wait = (int64_t)((1 - w->turns_due) * turn) + 1;

	if (!TAILQ_EMPTY(&w->awaited))
		wait = MIN(wait, hosts_repeat_interval(w) / 2);
	return MAX(wait, batch_interval(w));
}

int64_t hosts_send(struct host_watch *w)
{
	int64_t now = w->now->mono;

	if (!w->interval || !w->graph->ports.count)
		return NEVER;
	if (!hosts_are_probed(w)) {
		hold_all_if_prober_is_gone(w);
		w->ran_at = now;
		return NEVER;
	}
	if (now - w->ran_at < batch_interval(w))
		return w->ran_at + batch_interval(w);
	ask_again(w);
	if (!pause_for_sweep(w))
		ask_in_turn(w);
	w->ran_at = now;
	return now + time_to_next_probe(w);
}

void hosts_configure(struct host_watch *w, int64_t interval, int64_t timeout)
{
	/* Every port must have had its turn, to show whether one host or many do not answer. */
	timeout = MAX(timeout, interval);
	if (interval == w->interval && timeout == w->timeout)
		return;
	if (!w->interval != !interval)
		w->graph->unsaved = true;
	bool was_off = w->timeout && !w->interval;

	w->interval = interval;
	w->timeout = timeout;
	w->ran_at = w->now->mono;
	w->round_time = 0;
	hosts_restart_timeouts(w);
	foreach_node(n, &w->graph->ports) {
		if (!interval)
			hosts_reset(w, n);
		if (was_off)
			n->host.unheard_until = NEVER;
		graph_mark_node(w->graph, n);
	}
}
