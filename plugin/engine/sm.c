/* SPDX-License-Identifier: BSD-2-Clause */
#include <stdlib.h>
#include <string.h>

#include "plugin/engine/sm.h"
#include "plugin/proto/child.h"

/* The tables of the largest subnet take less than half of this. */
#define MESSAGE_MAX (64 * MIB)
/* The limit keeps a storm of traps from delaying the prober's replies for long. */
#define READS_PER_TURN 256
#define OVERFLOW_LOG_INTERVAL (60 * SEC)

void sm_connect(struct sm *sm)
{
	struct message m;

	child_begin(&sm->channel, MESSAGE_MAX, &sm->start);
	/* A frozen OpenSM must not stop the engine. */
	sm->channel.blocking = false;
	child_expect(&sm->channel, MSG_PLUGIN, sizeof(sm->info), &m);
	memcpy(&sm->info, m.data, sizeof(sm->info));
	sm->options = strndup(m.data + sizeof(sm->info), m.len - sizeof(sm->info));
	if (!sm->options)
		child_give_up("out of memory");
}

static void take_overflow(struct sm *sm, struct tracker *tracker)
{
	int64_t now = clock_mono();

	if (now >= sm->overflow_logged_until) {
		logger_add(
			sm->logger,
			"traps came faster than they could be handled; reading every switch again");
		sm->overflow_logged_until = now + OVERFLOW_LOG_INTERVAL;
	}
	tracker_overflow(tracker);
}

static void take_facts(struct sm *sm, struct tracker *tracker, const struct sm_facts *facts)
{
	/* Losses under an earlier engine do not matter, as a new engine reads every switch. */
	bool lost_under_earlier = !sm->has_facts && sm->start.restarts;

	if (facts->observations_lost != sm->facts.observations_lost && !lost_under_earlier)
		take_overflow(sm, tracker);
	tracker_set_sm_key(tracker, facts->m_key);
	tracker_set_sm_routing(tracker, facts->is_routing);
	if (facts->standby)
		tracker_standby(tracker, facts->master);
	sm->facts = *facts;
	sm->has_facts = true;
}

static void take_sweep(struct tracker *tracker, const struct message *m)
{
	struct sweep *sweep = sweep_copy(m->data, m->len);

	if (!sweep)
		child_give_up("out of memory for OpenSM's tables");
	/* The sweep may have ended since the time was set, and must not lie in the future. */
	tracker_set_time(tracker, moment_now());
	tracker_sweep(tracker, sweep);
	free(sweep);
}

static void take_aliases(struct tracker *tracker, const struct message *m)
{
	struct alias *all = malloc(m->len + 1);

	if (!all)
		child_give_up("out of memory for OpenSM's tables");
	memcpy(all, m->data, m->len);
	tracker_aliases(tracker, all, m->len / sizeof(*all));
	free(all);
}

static void take_message(struct sm *sm, struct tracker *tracker, const struct message *m)
{
	struct sm_facts facts;
	struct notice notice;

	if (m->type == MSG_NOTICE && message_get(m, &notice, sizeof(notice)))
		tracker_notice(tracker, &notice);
	else if (m->type == MSG_FACTS && message_get(m, &facts, sizeof(facts)))
		take_facts(sm, tracker, &facts);
	else if (m->type == MSG_SWEEP_START)
		tracker_sweep_started(tracker);
	else if (m->type == MSG_SWEEP)
		take_sweep(tracker, m);
	else if (m->type == MSG_ALIASES)
		take_aliases(tracker, m);
	else if (m->type == MSG_STOP)
		sm->state = SM_EXITS;
}

bool sm_receive(struct sm *sm, struct tracker *tracker)
{
	struct message m;

	for (int i = 0; i < READS_PER_TURN; i++) {
		ssize_t n = channel_fill(&sm->channel);
		int rc;

		while ((rc = channel_next(&sm->channel, &m)) > 0)
			take_message(sm, tracker, &m);
		if (rc < 0)
			child_give_up("OpenSM's tables are too large");
		if (n < 0 && sm->state == SM_RUNS)
			sm->state = SM_DIED;
		/* A read that did not fill its room has emptied the socket. */
		if (n < (ssize_t)CHANNEL_READ_SIZE)
			return false;
	}
	return true;
}

void sm_send_alive(struct sm *sm, int64_t now)
{
	if (now < sm->alive_at)
		return;
	sm->alive_at = now + ALIVE_INTERVAL;
	/* While OpenSM is frozen the socket fills up, and more messages would only pile up. */
	if (!sm->channel.out.len)
		channel_put(&sm->channel, MSG_ALIVE, NULL, 0);
	channel_flush(&sm->channel);
}
