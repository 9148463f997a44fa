/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Sends the host probes. Each adapter's port is probed in turn. A port that misses a probe is
 * probed repeatedly, until it answers or crashes.c has judged it.
 */
#ifndef IBHERALD_PLUGIN_TRACKER_WATCH_HOSTS_H
#define IBHERALD_PLUGIN_TRACKER_WATCH_HOSTS_H

#include "plugin/tracker/schedule.h"
#include "plugin/tracker/sweeps.h"

/* When the third try is sent, the first two have gone unanswered. */
#define MISSES_FOR_UNHEARD 3

struct host_watch {
	const struct moment *now;
	struct graph *graph;
	const struct sweeps *sweeps;
	struct scheduler *scheduler;

	int64_t interval, timeout; /* as configured; the interval is 0 when off */

	/* The round of turns. */
	size_t next; /* the index of the port whose turn comes next */
	double turns_due;
	int64_t ran_at, paused_at;
	int64_t round_from, round_time;

	struct node_queue awaited; /* ports with an unanswered probe, in the order last asked */
	/* The latest period in which hosts other than the SM's have answered without a break. */
	int64_t answers_from, answers_until;

	size_t held[REASONS]; /* the count of ports that are shown as unknown, by reason */
	struct peer misrouting_switch; /* the last switch in which a route was broken */
	int64_t prober_checked_at;
};

void hosts_init(struct host_watch *w);
void hosts_configure(struct host_watch *w, int64_t interval, int64_t timeout);
/* Whether probes are on, and the prober is there to send them. */
bool hosts_are_probed(const struct host_watch *w);
/* The time between two turns of one port, as it really is; 0 when off. */
int64_t hosts_interval(const struct host_watch *w);
/* The time between two probes of a port that has missed one. */
int64_t hosts_repeat_interval(const struct host_watch *w);
/* Whether @n has been given the time that a slow answer takes. */
bool hosts_waited_long_enough(const struct host_watch *w, const struct node *n);
/* Whether a probe can be expected to reach @n. */
bool hosts_can_ask(const struct host_watch *w, const struct node *n);

/* Sends the probes that are due, and returns when more will be. */
int64_t hosts_send(struct host_watch *w);
void hosts_take_reply(struct host_watch *w, const struct probe_reply *reply);

void hosts_stop_awaiting(struct host_watch *w, struct node *n);
/* Shows the host of @n as unknown for @reason. REASON_NONE ends that. */
void hosts_hold(struct host_watch *w, struct node *n, enum reason reason);
size_t hosts_held(const struct host_watch *w);
/* Of the reasons for which hosts are shown as unknown, the most general; or REASON_NONE. */
enum reason hosts_hold_reason(const struct host_watch *w);
/* The value for @unheard_until in the struct port_status of @n. */
int64_t hosts_unheard_until(const struct host_watch *w, const struct node *n);
/* Whether a host that is expected to answer has neither done so nor been judged. */
bool hosts_are_unheard(const struct host_watch *w);
/* @n has left the view, so its kernel is no longer known to answer. */
void hosts_lose_view(struct host_watch *w, struct node *n);
/*
 * The link of @n went down, so its host may be booting. Its unanswered probes then do not count
 * towards many hosts failing at once.
 */
void hosts_reset(struct host_watch *w, struct node *n);
/* Replies could not be received for a while, so no probe so far counts as unanswered. */
void hosts_restart_timeouts(struct host_watch *w);

/* How many hosts, up to @limit, have a port that @pick takes. The SM's own port is left out. */
size_t hosts_count(const struct host_watch *w, bool (*pick)(const struct node *n), size_t limit);

#endif
