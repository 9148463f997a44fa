/* SPDX-License-Identifier: BSD-2-Clause */
#include "client/lib/peers.h"
#include "common/model/event_text.h"
#include "common/model/json.h"
#include "common/model/links.h"

/* News of one peer may put another on the other side of a cut. */
#define CUT_REVIEW_INTERVAL SEC

void peers_init(struct peers *p, struct event_queue *queue, const struct client_options *options)
{
	*p = (struct peers){ .queue = queue, .grounds.options = options, .due_at = NEVER };
	watchlist_init(&p->watchlist);
	for (size_t i = 0; i < SERVERS_MAX; i++)
		known_init(&p->grounds.subnets.all[i].known, &p->watchlist);
}

void peers_free(struct peers *p)
{
	for (size_t i = 0; i < SERVERS_MAX; i++)
		known_free(&p->grounds.subnets.all[i].known);
	watchlist_free(&p->watchlist);
}

static enum reason reason_of(const struct port_notes *port, const struct port_status *status)
{
	if (status->forgotten && !status->reason)
		return REASON_FORGOTTEN;
	return port->crashed && status->state != STATE_DOWN ? REASON_NO_ANSWER : status->reason;
}

/* The sentence that the port's own down had. */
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

/* The fields that come from the port that speaks for the peer. */
static json_t *port_fields(const struct verdict *v, const struct port_status *status)
{
	enum reason reason = reason_of(v->port, status);
	const char *id = v->subnet->latest_id;
	bool is_down = v->state == IBHERALD_DOWN;

	return json_pack("{so so ss* so* so*}", "port", json_port(&status->port), "peer",
			 json_peer(&status->peer), "id", *id ? id : NULL, "cause",
			 is_down ? json_cause(status->cause) : NULL, "detail",
			 is_down ? explain_down(status, reason) : NULL);
}

/* What a job's owner is to know of a host's ports: which count singly, and which never will. */
static json_t *job_fields(const struct grounds *g, const struct watched_peer *peer)
{
	json_t *down = json_array();
	struct candidates set;
	int singles = 0;

	candidates_of_peer(&set, &g->subnets, peer);
	foreach_candidate(c, &set) {
		struct port_status status = status_from(c->status);

		singles += counts_singly(g, peer, c);
		if (was_down_at_start(g, c) && status.state == STATE_DOWN)
			json_array_append_new(down, explain_down(&status, status.reason));
	}
	return json_pack("{si so}", "single_ports", singles, "down_at_start", down);
}

static void report(struct peers *p, struct watched_peer *peer, const struct verdict *v)
{
	struct port_status status =
		v->port ? known_status(&v->subnet->known, v->port) : (struct port_status){ 0 };
	const char *word = state_names[v->state], *reason = v->doubt;
	bool has_time =
		status.since && v->state != IBHERALD_UNKNOWN && status.reason != REASON_CUT_OFF;

	if (!reason && v->port)
		reason = reason_names[reason_of(v->port, &status)];
	json_t *text = reason ? json_sprintf("%s is %s: %s", peer->name, word, reason) :
				json_sprintf("%s is %s", peer->name, word);
	json_t *object = json_pack("{so ss ss ss* so sI so}", "type", json_sprintf("peer.%s", word),
				   "watched", peer->name, "state", word, "reason", reason, "time",
				   json_time(has_time ? status.since : clock_wall()), "downs",
				   (json_int_t)peer->downs, "text", text);

	if (v->port && json_merge(object, port_fields(v, &status)) < 0)
		p->queue->broken = true;
	if (p->grounds.options->is_job && json_merge(object, job_fields(&p->grounds, peer)) < 0)
		p->queue->broken = true;
	struct ibherald_event *event =
		event_queue_add(p->queue, IBHERALD_PEER, v->state, object, NULL);

	if (event)
		event->data = peer->data;
	peer->told = v->state;
	peer->told_doubt = v->doubt;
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

static void look_again_at(struct peers *p, struct watched_peer *peer, int64_t time)
{
	peer->is_timed = true;
	p->due_at = MIN(p->due_at, time);
}

/* With no grace at all, a peer is down for as long as the server holds it so. */
static int64_t end_of(int64_t grace, int64_t began_at)
{
	if (!grace)
		return 0;
	return began_at ? began_at + grace : NEVER;
}

static int64_t end_of_grace(const struct client_options *options, const struct verdict *v)
{
	int64_t for_link = end_of(options->grace, v->link_down_at);

	if (!v->has_crashed)
		return for_link;
	int64_t for_crash = end_of(options->crash_grace, v->crashed_at);

	return v->link_down_at ? MIN(for_link, for_crash) : for_crash;
}

static bool is_beyond_cut(const struct verdict *v)
{
	return v->port && v->port->is_beyond_cut;
}

static struct verdict judge(struct peers *p, const struct watched_peer *peer)
{
	struct verdict v = verdict_on(&p->grounds, peer);

	if (!is_beyond_cut(&v))
		return v;
	cut_refresh(&p->grounds.cut, &p->grounds.subnets, &p->watchlist, p->grounds.options);
	return verdict_on(&p->grounds, peer);
}

static void update(struct peers *p, struct watched_peer *peer)
{
	struct verdict v = judge(p, peer);

	peer->is_timed = false;
	if (is_beyond_cut(&v))
		look_again_at(p, peer,
			      clock_mono() +
				      (v.is_unsettled ? CUT_SETTLE_TIME : CUT_REVIEW_INTERVAL));
	if (v.is_unsettled)
		return;
	if (!peer->reported && !v.is_complete)
		return;
	/* Losing the servers changes no peer, but a new one must get its first answer. */
	if (!peer->reported && !v.is_current)
		v = (struct verdict){ .state = IBHERALD_UNKNOWN, .is_current = true };
	count_downs(peer, v.state);
	if (!v.is_current)
		return;
	int64_t grace_ends_at = v.state == IBHERALD_DOWN ? end_of_grace(p->grounds.options, &v) : 0;

	if (clock_mono() < grace_ends_at) {
		look_again_at(p, peer, grace_ends_at);
		if (peer->reported)
			return;
		v.state = IBHERALD_UNKNOWN;
		v.doubt = DOUBT_IN_GRACE;
	}
	/* When a cut heals, a peer behind it may be told as up a moment before this host is. */
	bool has_new_doubt = v.doubt && v.doubt != peer->told_doubt && v.doubt != DOUBT_CUT_OFF;

	if (!peer->reported || v.state != peer->told || has_new_doubt)
		report(p, peer, &v);
}

void peers_update(struct peers *p)
{
	struct subnet *subnets = p->grounds.subnets.all;
	struct watched_peer *peer;

	for (struct subnet *s = subnets; s < subnets + p->grounds.options->server_count; s++) {
		bool has_us_cut_off = cut_hides_us(s, p->grounds.options);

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
	struct verdict v = verdict_on(&p->grounds, peer);

	return v.subnet && v.subnet->phase == SUBNET_LOST ? IBHERALD_UNKNOWN : IBHERALD_UP;
}

int64_t peers_down_time(struct peers *p, const struct watched_peer *peer, enum ibherald_cause cause)
{
	struct verdict v = judge(p, peer);
	int64_t began_at = cause == IBHERALD_CRASH ? v.crashed_at : v.link_down_at;

	return began_at && v.is_current && !v.is_unsettled ? clock_mono() - began_at : -1;
}
