/* SPDX-License-Identifier: BSD-2-Clause */
#include "client/lib/peers.h"
#include "common/model/event_text.h"
#include "common/model/json.h"
#include "common/model/links.h"

void peers_init(struct peers *p, struct event_queue *queue, const int64_t *grace)
{
	*p = (struct peers){ .queue = queue, .grace = grace, .grace_ends_at = NEVER };
	watchlist_init(&p->watchlist);
	for (size_t i = 0; i < SERVERS_MAX; i++)
		known_init(&p->subnets.all[i].known, &p->watchlist);
}

void peers_free(struct peers *p)
{
	for (size_t i = 0; i < SERVERS_MAX; i++)
		known_free(&p->subnets.all[i].known);
	watchlist_free(&p->watchlist);
}

static enum reason reason_of(const struct port_notes *port, const struct port_status *status)
{
	return port->crashed && status->state != STATE_DOWN ? REASON_NO_ANSWER : status->reason;
}

/* The sentence that the port's own down had. */
static json_t *explain_down(const struct port_status *status, enum reason reason)
{
	struct event down = port_as_event(status);
	char text[EVENT_TEXT_LEN];

	down.type = reason == REASON_NO_ANSWER ? EVENT_HOST_DOWN : EVENT_PORT_DOWN;
	down.reason = reason;
	event_text(&down, text);
	return json_string(text);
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

static void report(struct peers *p, struct watched_peer *peer, const struct verdict *v)
{
	struct port_status status =
		v->port ? known_status(&v->subnet->known, v->port) : (struct port_status){ 0 };
	const char *word = state_names[v->state], *reason = v->doubt;
	bool has_time = status.since && v->state != IBHERALD_UNKNOWN;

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

static bool is_in_grace(struct peers *p, const struct verdict *v)
{
	if (v->state != IBHERALD_DOWN || v->has_crashed)
		return false;
	int64_t ends_at = v->port->down_at + *p->grace;

	if (clock_mono() >= ends_at)
		return false;
	p->grace_ends_at = MIN(p->grace_ends_at, ends_at);
	return true;
}

static void update(struct peers *p, struct watched_peer *peer)
{
	struct verdict v = verdict_on(&p->subnets, peer);

	if (!peer->reported && !v.is_complete)
		return;
	/* Losing the servers changes no peer, but a new one must get its first answer. */
	if (!peer->reported && !v.is_current)
		v = (struct verdict){ .state = IBHERALD_UNKNOWN, .is_current = true };
	count_downs(peer, v.state);
	if (!v.is_current)
		return;
	peer->is_in_grace = is_in_grace(p, &v);
	if (peer->is_in_grace && peer->reported)
		return;
	if (peer->is_in_grace) {
		v.state = IBHERALD_UNKNOWN;
		v.doubt = DOUBT_IN_GRACE;
	}
	if (!peer->reported || v.state != peer->told || (v.doubt && v.doubt != peer->told_doubt))
		report(p, peer, &v);
}

void peers_update(struct peers *p)
{
	struct watched_peer *peer;

	while ((peer = watchlist_take_marked(&p->watchlist)))
		update(p, peer);
}

void peers_end_grace(struct peers *p)
{
	struct watched_peer *peer;

	if (clock_mono() < p->grace_ends_at)
		return;
	p->grace_ends_at = NEVER;
	TAILQ_FOREACH(peer, &p->watchlist.all, link) {
		if (peer->is_in_grace)
			update(p, peer);
	}
}

enum ibherald_state peers_state(const struct peers *p, const struct watched_peer *peer)
{
	if (peer->told != IBHERALD_UP)
		return peer->told;
	struct verdict v = verdict_on(&p->subnets, peer);

	return v.subnet && v.subnet->phase == SUBNET_LOST ? IBHERALD_UNKNOWN : IBHERALD_UP;
}
