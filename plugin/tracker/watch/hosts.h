/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Says whose turn it is for a host probe: each adapter's port in turn, and one
 * that misses a probe again and again, until it answers or crashes.c has
 * judged it.
 */
#ifndef IBHERALD_TRACKER_WATCH_HOSTS_H
#define IBHERALD_TRACKER_WATCH_HOSTS_H

#include "plugin/tracker/schedule.h"
#include "plugin/tracker/sweeps.h"

struct host_watch {
	const struct moment *now;
	struct graph *graph;
	const struct sweeps *sweeps;
	struct scheduler *scheduler;

	int64_t interval, timeout; /* as configured; the interval is 0 when off */

	/* The round of turns. */
	size_t next; /* the place of the port whose turn comes next */
	double turns_due;
	int64_t ran_at, paused_at;
	int64_t round_from, round_time;

	struct node_queue awaited; /* in the order in which they were last asked */
	/* Other hosts than the SM's have answered without a break from one time to the other. */
	int64_t answers_from, answers_until;

	size_t held[REASONS]; /* the ports that are shown as unknown, by why they are */
	struct peer misrouting_switch; /* the last in which a broken route was found */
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
bool hosts_were_patient(const struct host_watch *w, const struct node *n);
/* Whether a probe can be expected to reach @n. */
bool hosts_can_ask(const struct host_watch *w, const struct node *n);

/* Sends the probes that are due, and returns when more will be. */
int64_t hosts_send(struct host_watch *w);
void hosts_take_reply(struct host_watch *w, const struct probe_reply *reply);

void hosts_stop_awaiting(struct host_watch *w, struct node *n);
/* With REASON_NONE it is no longer held. */
void hosts_hold(struct host_watch *w, struct node *n, enum reason reason);
size_t hosts_held(const struct host_watch *w);
/* The widest of the reasons for which some are held, or REASON_NONE. */
enum reason hosts_hold_reason(const struct host_watch *w);
/* The field of that name in its entry. */
int64_t hosts_unheard_until(const struct host_watch *w, const struct node *n);
/* Whether a host that is expected to answer has neither done so nor been judged. */
bool hosts_are_unheard(const struct host_watch *w);
/* @n has left the view, so its kernel is no longer known to answer. */
void hosts_lose_sight(struct host_watch *w, struct node *n);
/* Its link went down, so it may be booting, and its silence does not suggest a fault of ours. */
void hosts_reset(struct host_watch *w, struct node *n);
/* We were not listening, so the silence of every host so far may be our own. */
void hosts_excuse_all(struct host_watch *w);

/* How many hosts, up to @limit, have a port that @pick takes. The SM's own port is left out. */
size_t hosts_count(const struct host_watch *w, bool (*pick)(const struct node *n), size_t limit);

#endif
