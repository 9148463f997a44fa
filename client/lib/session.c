/* SPDX-License-Identifier: BSD-2-Clause */
#include <string.h>

#include "client/lib/peers.h"
#include "client/lib/session.h"
#include "common/model/event_json.h"
#include "common/model/json.h"
#include "common/util/text.h"

static enum rank rank_of_role(const char *role)
{
	if (!strcmp(role, role_names[ROLE_MASTER]))
		return RANK_MASTER;
	if (!strcmp(role, role_names[ROLE_STANDBY]) || !strcmp(role, role_names[ROLE_OBSERVER]))
		return RANK_STANDBY;
	return RANK_BLIND;
}

static bool tells_of_stall(const json_t *object)
{
	return !strcmp(json_get_text(object, "reason"), reason_names[REASON_STALLED]);
}

enum rank rank_of_server(const json_t *self)
{
	return tells_of_stall(self) ? RANK_BLIND : rank_of_role(json_get_text(self, "role"));
}

static void update_rank(struct server_state *server, const json_t *event)
{
	const char *type = json_get_text(event, "type");

	if (event_types[event_type_named(type)].subject == SUBJECT_MASTER)
		return;
	/* By its name, so that a role which this version does not know counts too. */
	if (!strncmp(type, "sm.", strlen("sm.")))
		server->rank = server->role_rank = rank_of_role(type + strlen("sm."));
	else if (!strncmp(type, "view.", strlen("view.")))
		server->rank = tells_of_stall(event) ? RANK_BLIND : server->role_rank;
}

void session_init(struct session *s, const struct client_options *options)
{
	*s = (struct session){ .options = options };
	event_queue_init(&s->queue);
	watchlist_init(&s->watchlist);
	known_init(&s->known, &s->watchlist);
}

void session_free(struct session *s)
{
	known_free(&s->known);
	watchlist_free(&s->watchlist);
	event_queue_free(&s->queue);
}

void session_connect(struct session *s, uint64_t asked_revision, bool other_server)
{
	s->connection++;
	s->asked_revision = asked_revision;
	s->other_server = other_server;
	s->lost = false;
	s->gap_told = false;
}

void session_disconnect(struct session *s)
{
	s->synced = false;
}

bool session_needs_new_request(const struct session *s)
{
	return s->synced && s->asked_revision != s->watchlist.revision;
}

void session_lose(struct session *s, const char *why)
{
	struct watched_peer *peer;

	if (!s->lost) {
		json_t *object = json_pack("{ss so ss}", "type", "servers.lost", "time",
					   json_time(clock_wall()), "text", why);

		event_queue_add(&s->queue, IBHERALD_LOST, IBHERALD_UNKNOWN, object, NULL);
	}
	s->lost = true;
	/* Losing the servers changes no peer, but a new one must get its first answer. */
	TAILQ_FOREACH(peer, &s->watchlist.all, link) {
		if (!peer->reported)
			peer_report(&s->queue, peer, &s->known, NULL);
	}
}

static void report_if_news(struct session *s, struct watched_peer *peer)
{
	const struct port_notes *port = peer_deciding_port(&s->known, peer, s->connection);
	enum ibherald_state state = port ? known_state(&s->known, port) : IBHERALD_UNKNOWN;
	bool asked_about = peer->revision <= s->asked_revision;

	if (peer->reported ? state != peer->told : asked_about)
		peer_report(&s->queue, peer, &s->known, port);
}

/* Queues a line of the server's as it came. */
static struct ibherald_event *pass_on(struct session *s, enum ibherald_kind kind,
				      enum ibherald_state state, json_t *object, const char *line)
{
	return event_queue_add(&s->queue, kind, state, json_incref(object), line);
}

static void tell_gap(struct session *s)
{
	if (!s->gap_told)
		event_queue_add(&s->queue, IBHERALD_GAP, IBHERALD_UNKNOWN,
				json_pack("{ss}", "type", "gap"), NULL);
	s->gap_told = true;
}

static void advance_cursor(struct server_state *server, const json_t *object)
{
	const char *id = json_get_text(object, "id");

	if (*id)
		text_copy(server->cursor, sizeof(server->cursor), id);
}

/* Applies the down or up of a port or its host, and returns the port's new state. */
static enum ibherald_state apply(struct session *s, const struct event *event)
{
	struct port_notes *port = known_apply(&s->known, event);

	if (!port) {
		s->queue.broken = true;
		return IBHERALD_UNKNOWN;
	}
	enum ibherald_state state = known_state(&s->known, port);

	/* A program need not act on a replay, so its outcome is told again as state. */
	if (s->synced) {
		port->listed_in = s->connection;
		port->told = state;
		port->reported = true;
	}
	return state;
}

static void take_event(struct session *s, struct server_state *server, json_t *object,
		       const char *line)
{
	enum ibherald_state state = IBHERALD_UNKNOWN;
	struct alias_room room;
	struct event event;

	advance_cursor(server, object);
	s->gap_told = false;
	if (s->synced)
		update_rank(server, object);
	event_decode(object, &event, &room);
	bool for_all = event_types[event.type].flags & EVENT_FOR_ALL;

	if (!for_all && !watchlist_wants(&s->watchlist, &event.port))
		return;
	if (event_changes_port(&event) && event_state(&event) != STATE_UNKNOWN && event.port.guid)
		state = apply(s, &event);
	struct ibherald_event *queued = pass_on(s, IBHERALD_EVENT, state, object, line);

	if (queued)
		queued->replayed = !s->synced;
}

static void take_state(struct session *s, json_t *object, const char *line)
{
	struct port_status status;
	struct alias_room room;

	json_to_port_status(object, &status);
	status.port.aliases = json_get_aliases(object, &room);
	bool wanted = watchlist_wants(&s->watchlist, &status.port);

	/* A port that was wanted may just have lost the name under which it was. */
	if (!status.port.guid || (!wanted && !known_notes(&s->known, status.port.guid)))
		return;
	struct port_notes *port = known_set(&s->known, &status);

	if (!port) {
		s->queue.broken = true;
		return;
	}
	enum ibherald_state state = known_state(&s->known, port);
	bool is_news = state != port->told || (!port->reported && s->options->all_states);
	/* Live, a state frame would stand in for each event that the program filters out. */
	bool filtered_out = s->synced && s->options->filters_types;

	port->listed_in = s->connection;
	port->told = state;
	port->reported = true;
	if (wanted && is_news && !filtered_out)
		pass_on(s, IBHERALD_STATE, state, object, line);
}

/* The server has listed every port, and left this one out. */
static void take_absence(struct session *s, struct port_notes *port)
{
	struct port_status status = *known_status(&s->known, port);

	if (!watchlist_wants(&s->watchlist, &status.port)) {
		known_forget(&s->known, port);
		return;
	}
	status.state = status.host_state = STATE_UNKNOWN;
	status.reason = REASON_NONE;
	if (!known_set(&s->known, &status))
		s->queue.broken = true;
	enum ibherald_state state = known_state(&s->known, port);

	if (state != port->told)
		event_queue_add(&s->queue, IBHERALD_STATE, state,
				json_port_status(known_status(&s->known, port), "state"), NULL);
	port->told = state;
}

static void take_synced(struct session *s, json_t *object, const char *line)
{
	struct watched_peer *peer;

	for (struct port_notes *port = TAILQ_FIRST(&s->known.notes), *next; port; port = next) {
		next = TAILQ_NEXT(port, link);
		if (port->listed_in != s->connection)
			take_absence(s, port);
	}
	pass_on(s, IBHERALD_SYNCED, IBHERALD_UNKNOWN, object, line);
	s->synced = s->ever_synced = true;
	TAILQ_FOREACH(peer, &s->watchlist.all, link)
		report_if_news(s, peer);
}

bool session_take_line(struct session *s, struct server_state *server, const char *line)
{
	json_t *object = json_loads(line, 0, NULL);
	const char *type = json_get_text(object, "type");
	struct watched_peer *peer;

	if (!object)
		return false;
	if (strchr(type, '.')) {
		take_event(s, server, object, line);
	} else if (!strcmp(type, "state")) {
		take_state(s, object, line);
	} else if (!strcmp(type, "hello")) {
		server->role_rank = rank_of_role(json_get_text(object, "role"));
		pass_on(s, IBHERALD_HELLO, IBHERALD_UNKNOWN, object, line);
		if (s->other_server)
			tell_gap(s);
	} else if (!strcmp(type, "gap")) {
		tell_gap(s);
	} else if (!strcmp(type, "synced")) {
		advance_cursor(server, object);
		take_synced(s, object, line);
	} else if (!strcmp(type, "heartbeat") && s->synced) {
		advance_cursor(server, object);
	}
	while (s->synced && (peer = watchlist_take_marked(&s->watchlist)))
		report_if_news(s, peer);
	json_decref(object);
	return true;
}
