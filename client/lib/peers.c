/* SPDX-License-Identifier: BSD-2-Clause */
#include "client/lib/peers.h"
#include "common/model/event/event_text.h"
#include "common/model/json.h"
#include "common/model/store/links.h"

/* A change to one of a job's hosts may change which side of a cut another host is on. */
#define CUT_REVIEW_INTERVAL SEC

void peers_init(struct peers *p, struct event_queue *queue, const struct client_options *options)
{
	*p = (struct peers){ .queue = queue, .evidence.options = options, .due_at = NEVER };
	watchlist_init(&p->watchlist);
	for (size_t i = 0; i < SERVERS_MAX; i++)
		port_cache_init(&p->evidence.subnets.all[i].cache, &p->watchlist);
}

void peers_free(struct peers *p)
{
	for (size_t i = 0; i < SERVERS_MAX; i++)
		port_cache_free(&p->evidence.subnets.all[i].cache);
	watchlist_free(&p->watchlist);
}

static enum reason reason_of(const struct port_notes *port, const struct port_status *status)
{
	if (status->forgotten && !status->reason)
		return REASON_FORGOTTEN;
	return port->crashed && status->state != STATE_DOWN ? REASON_NO_ANSWER : status->reason;
}

/* Returns the sentence that the port.down or host.down event for this port would have. */
static json_t *explain_down(const struct port_status *status, enum reason reason)
{
	struct event down = port_as_event(status);
	bool has_crashed_too = status->host_state == STATE_DOWN && reason != REASON_NO_ANSWER;
	char text[EVENT_TEXT_LEN];

	down.type = reason == REASON_NO_ANSWER ? EVENT_HOST_DOWN : EVENT_PORT_DOWN;
	down.reason = reason;
	event_text(&down, text);
	return json_sprintf("%s%s", text,
			    has_crashed_too ? "; its kernel had stopped answering" : "");
}

/* Returns the fields that come from the port that decides the peer's state. */
static json_t *port_fields(const struct peer_state *result, const struct port_status *status)
{
	enum reason reason = reason_of(result->port, status);
	const char *id = result->subnet->latest_id;
	bool is_down = result->state == IBHERALD_DOWN;

	return json_pack("{so so ss* so* so*}", "port", json_port(&status->port), "peer",
			 json_peer(&status->peer), "id", *id ? id : NULL, "cause",
			 is_down ? json_cause(status->cause) : NULL, "detail",
			 is_down ? explain_down(status, reason) : NULL);
}

/* Returns how many of a host's ports count singly, and which were down when the job began. */
static json_t *job_fields(const struct peer_evidence *evidence, const struct watched_peer *peer)
{
	json_t *down = json_array();
	struct candidates set;
	int singles = 0;

	candidates_of_peer(&set, &evidence->subnets, peer);
	foreach_candidate(c, &set) {
		struct port_status status = status_from(c->status);

		singles += counts_singly(evidence, peer, c);
		if (was_down_at_start(evidence, c) && status.state == STATE_DOWN)
			json_array_append_new(down, explain_down(&status, status.reason));
	}
	return json_pack("{si so}", "single_ports", singles, "down_at_start", down);
}

static void report(struct peers *p, struct watched_peer *peer, const struct peer_state *result)
{
	struct port_status status =
		result->port ? port_cache_status(&result->subnet->cache, result->port) :
			       (struct port_status){ 0 };
	const char *word = state_names[result->state], *reason = result->doubt;
	bool has_time = status.since && result->state != IBHERALD_UNKNOWN &&
			status.reason != REASON_CUT_OFF;

	if (!reason && result->port)
		reason = reason_names[reason_of(result->port, &status)];
	json_t *text = reason ? json_sprintf("%s is %s: %s", peer->name, word, reason) :
				json_sprintf("%s is %s", peer->name, word);
	json_t *object = json_pack("{so ss ss ss* so sI so}", "type", json_sprintf("peer.%s", word),
				   "watched", peer->name, "state", word, "reason", reason, "time",
				   json_time(has_time ? status.since : clock_wall()), "downs",
				   (json_int_t)peer->downs, "text", text);

	if (result->port && json_merge(object, port_fields(result, &status)) < 0)
		p->queue->broken = true;
	if (p->evidence.options->is_job && json_merge(object, job_fields(&p->evidence, peer)) < 0)
		p->queue->broken = true;
	struct ibherald_event *event =
		event_queue_add(p->queue, IBHERALD_PEER, result->state, object, NULL);

	if (event)
		event->data = peer->data;
	peer->told = result->state;
	peer->told_doubt = result->doubt;
	peer->reported = true;
}

/* A peer that is down, then unknown and then down again has gone down once. */
static void count_downs(struct watched_peer *peer, enum ibherald_state state)
{
	if (state == IBHERALD_DOWN && !peer->is_down)
		peer->downs++;
	if (state != IBHERALD_UNKNOWN)
		peer->is_down = state == IBHERALD_DOWN;
}

static void schedule_update(struct peers *p, struct watched_peer *peer, int64_t time)
{
	peer->is_timed = true;
	p->due_at = MIN(p->due_at, time);
}

/* Returns when a grace time ends. With no grace it is over at once, even if @began_at is 0. */
static int64_t grace_end(int64_t grace, int64_t began_at)
{
	if (!grace)
		return 0;
	return began_at ? began_at + grace : NEVER;
}

static int64_t end_of_grace(const struct client_options *options, const struct peer_state *result)
{
	int64_t for_link = grace_end(options->grace, result->link_down_at);

	if (!result->has_crashed)
		return for_link;
	int64_t for_crash = grace_end(options->crash_grace, result->crashed_at);

	return result->link_down_at ? MIN(for_link, for_crash) : for_crash;
}

static bool is_beyond_cut(const struct peer_state *result)
{
	return result->port && result->port->is_beyond_cut;
}

static struct peer_state current_state(struct peers *p, const struct watched_peer *peer)
{
	struct peer_state result = peer_state_of(&p->evidence, peer);

	if (!is_beyond_cut(&result))
		return result;
	cut_refresh(&p->evidence.cut, &p->evidence.subnets, &p->watchlist, p->evidence.options);
	return peer_state_of(&p->evidence, peer);
}

static void update(struct peers *p, struct watched_peer *peer)
{
	struct peer_state result = current_state(p, peer);

	peer->is_timed = false;
	if (is_beyond_cut(&result))
		schedule_update(p, peer,
				clock_mono() + (result.is_unsettled ? CUT_SETTLE_TIME :
								      CUT_REVIEW_INTERVAL));
	if (result.is_unsettled)
		return;
	if (!peer->reported && !result.is_complete)
		return;
	/* Losing the servers changes no peer's state, but a new peer still needs a first event. */
	if (!peer->reported && !result.is_current)
		result = (struct peer_state){ .state = IBHERALD_UNKNOWN, .is_current = true };
	count_downs(peer, result.state);
	if (!result.is_current)
		return;
	int64_t grace_ends_at =
		result.state == IBHERALD_DOWN ? end_of_grace(p->evidence.options, &result) : 0;

	if (clock_mono() < grace_ends_at) {
		schedule_update(p, peer, grace_ends_at);
		if (peer->reported)
			return;
		result.state = IBHERALD_UNKNOWN;
		result.doubt = DOUBT_IN_GRACE;
	}
	/* When a cut heals, a peer may come up just before this host does. That needs no event. */
	bool has_new_doubt =
		result.doubt && result.doubt != peer->told_doubt && result.doubt != DOUBT_CUT_OFF;

	if (!peer->reported || result.state != peer->told || has_new_doubt)
		report(p, peer, &result);
}

void peers_update(struct peers *p)
{
	struct subnet *subnets = p->evidence.subnets.all;
	struct watched_peer *peer;

	for (struct subnet *s = subnets; s < subnets + SERVERS_MAX; s++) {
		if (s->phase == SUBNET_UNUSED)
			continue;
		bool has_us_cut_off = cut_hides_us(s, p->evidence.options);

		if (has_us_cut_off != s->has_us_cut_off)
			watchlist_mark_all(&p->watchlist);
		s->has_us_cut_off = has_us_cut_off;
	}
	while ((peer = watchlist_take_marked(&p->watchlist)))
		update(p, peer);
}

void peers_run_timers(struct peers *p)
{
	struct watched_peer *peer;

	if (clock_mono() < p->due_at)
		return;
	p->due_at = NEVER;
	TAILQ_FOREACH(peer, &p->watchlist.all, link) {
		if (peer->is_timed)
			update(p, peer);
	}
}

enum ibherald_state peers_state(const struct peers *p, const struct watched_peer *peer)
{
	if (peer->told != IBHERALD_UP)
		return peer->told;
	struct peer_state result = peer_state_of(&p->evidence, peer);

	return result.subnet && result.subnet->phase == SUBNET_LOST ? IBHERALD_UNKNOWN :
								      IBHERALD_UP;
}

int64_t peers_down_time(struct peers *p, const struct watched_peer *peer, enum ibherald_cause cause)
{
	struct peer_state result = current_state(p, peer);
	int64_t began_at = cause == IBHERALD_CRASH ? result.crashed_at : result.link_down_at;

	return began_at && result.is_current && !result.is_unsettled ? clock_mono() - began_at : -1;
}
