/* SPDX-License-Identifier: BSD-2-Clause */
#include <string.h>
#include <errno.h>

#include "client/lib/session.h"
#include "common/model/event_json.h"
#include "common/model/json.h"
#include "common/util/text.h"

static void update_sight(struct sight *sight, const struct event *event)
{
	if (event_subject(event) == SUBJECT_SM)
		sight->role = event_types[event->type].role;
	else if (event_subject(event) == SUBJECT_VIEW)
		sight->lost_for = event->reason;
}

static bool is_live(const struct session *s)
{
	return s->subnet->phase == SUBNET_LIVE;
}

void session_connect(struct session *s, uint64_t asked_revision, bool other_server)
{
	s->connection++;
	s->asked_revision = asked_revision;
	s->other_server = other_server;
	s->gap_told = false;
	if (s->subnet->phase != SUBNET_RENEWING || other_server)
		s->subnet->phase = SUBNET_CATCHING_UP;
}

void session_disconnect(struct session *s, bool to_renew)
{
	if (s->subnet->phase != SUBNET_LOST)
		s->subnet->phase = to_renew ? SUBNET_RENEWING : SUBNET_CATCHING_UP;
}

bool session_needs_new_request(const struct session *s)
{
	return is_live(s) && s->asked_revision < s->peers->watchlist.revision;
}

static const char *reason_for_loss(int error)
{
	if (error == EACCES || error == EBUSY)
		return "refused";
	return error == EPROTO ? "tls" : "unreachable";
}

void session_lose(struct session *s, int error, const char *why)
{
	if (s->subnet->phase == SUBNET_LOST && s->lost_for == error)
		return;
	json_t *object =
		json_pack("{ss so ss ss}", "type", "servers.lost", "time", json_time(clock_wall()),
			  "reason", reason_for_loss(error), "text", why);
	struct ibherald_event *event =
		event_queue_add(s->peers->queue, IBHERALD_LOST, IBHERALD_UNKNOWN, object, NULL);

	if (event)
		event->error = error;
	s->lost_for = error;
	s->subnet->phase = SUBNET_LOST;
	watchlist_mark_all(&s->peers->watchlist);
}

void session_abandon(struct session *s)
{
	known_free(&s->subnet->known);
	*s->subnet = (struct subnet){ .phase = SUBNET_UNUSED };
	known_init(&s->subnet->known, &s->peers->watchlist);
	watchlist_mark_all(&s->peers->watchlist);
}

/* Queues a line of the server's as it came. */
static struct ibherald_event *pass_on(struct session *s, enum ibherald_kind kind,
				      enum ibherald_state state, json_t *object, const char *line)
{
	return event_queue_add(s->peers->queue, kind, state, json_incref(object), line);
}

static void tell_gap(struct session *s)
{
	if (!s->gap_told)
		event_queue_add(s->peers->queue, IBHERALD_GAP, IBHERALD_UNKNOWN,
				json_pack("{ss}", "type", "gap"), NULL);
	s->gap_told = true;
}

static void advance_cursor(struct session *s, struct server_state *server, const json_t *object)
{
	const char *id = json_get_text(object, "id");

	if (!*id)
		return;
	text_copy(server->cursor, sizeof(server->cursor), id);
	text_copy(s->subnet->latest_id, sizeof(s->subnet->latest_id), id);
}

/* Applies the down or up of a port or its host, and returns the port's new state. */
static enum ibherald_state apply(struct session *s, const struct event *event)
{
	struct port_notes *port = known_apply(&s->subnet->known, event);

	if (!port) {
		s->peers->queue->broken = true;
		return IBHERALD_UNKNOWN;
	}
	enum ibherald_state state = known_state(&s->subnet->known, port);

	/* A program need not act on a replay, so its outcome is told again as state. */
	if (is_live(s)) {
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

	advance_cursor(s, server, object);
	s->gap_told = false;
	event_decode(object, &event, &room);
	if (is_live(s))
		update_sight(&server->sight, &event);
	bool for_all = event_types[event.type].flags & EVENT_FOR_ALL;

	if (event_changes_port(&event) && event_state(&event) != STATE_UNKNOWN && event.port.guid)
		state = apply(s, &event);
	else if (event.type == EVENT_PORT_FORGOTTEN &&
		 known_notes(&s->subnet->known, event.port.guid))
		apply(s, &event);
	if (!for_all && !watchlist_wants(&s->peers->watchlist, &event.port))
		return;
	struct ibherald_event *queued = pass_on(s, IBHERALD_EVENT, state, object, line);

	if (queued)
		queued->replayed = !is_live(s);
}

static void take_state(struct session *s, json_t *object, const char *line)
{
	struct port_status status;
	struct alias_room room;

	json_to_port_status(object, &status);
	status.port.aliases = json_get_aliases(object, &room);
	bool wanted = watchlist_wants(&s->peers->watchlist, &status.port);

	if (!status.port.guid)
		return;
	struct port_notes *port = known_set(&s->subnet->known, &status);

	if (!port) {
		s->peers->queue->broken = true;
		return;
	}
	enum ibherald_state state = known_state(&s->subnet->known, port);
	bool is_news = state != port->told || (!port->reported && s->options->all_states);
	/* Live, a state frame would stand in for each event that the program filters out. */
	bool filtered_out = is_live(s) && s->options->filters_types;

	port->listed_in = s->connection;
	port->told = state;
	port->reported = true;
	if (wanted && is_news && !filtered_out)
		pass_on(s, IBHERALD_STATE, state, object, line);
}

/* The server has listed every port, and left this one out. */
static void take_absence(struct session *s, struct port_notes *port)
{
	struct port_status status = known_status(&s->subnet->known, port);

	if (!watchlist_wants(&s->peers->watchlist, &status.port)) {
		known_forget(&s->subnet->known, port);
		return;
	}
	status.state = status.host_state = STATE_UNKNOWN;
	status.reason = REASON_NONE;
	status.caveats = 0;
	if (!known_set(&s->subnet->known, &status))
		s->peers->queue->broken = true;
	enum ibherald_state state = known_state(&s->subnet->known, port);

	port->is_listed = false;
	status = known_status(&s->subnet->known, port);
	if (state != port->told)
		event_queue_add(s->peers->queue, IBHERALD_STATE, state,
				json_port_status(&status, "state"), NULL);
	port->told = state;
}

static void take_synced(struct session *s, json_t *object, const char *line)
{
	for (struct port_notes *port = TAILQ_FIRST(&s->subnet->known.notes), *next; port;
	     port = next) {
		next = TAILQ_NEXT(port, link);
		if (port->listed_in != s->connection)
			take_absence(s, port);
	}
	pass_on(s, IBHERALD_SYNCED, IBHERALD_UNKNOWN, object, line);
	s->ever_synced = true;
	s->subnet->phase = SUBNET_LIVE;
	s->subnet->covered_revision = s->asked_revision;
	watchlist_mark_all(&s->peers->watchlist);
}

/* A server that has just come to see the fabric has sent all its ports once it falls quiet. */
static void take_heartbeat(struct session *s, struct server_state *server, const json_t *object)
{
	if (json_object_get(object, "role"))
		server->sight = json_to_sight(object);
	if (s->subnet->lists_all || sight_is_blind(server->sight))
		return;
	s->subnet->lists_all = true;
	watchlist_mark_all(&s->peers->watchlist);
}

bool session_take_line(struct session *s, struct server_state *server, const char *line)
{
	json_t *object = json_loads(line, 0, NULL);
	const char *type = json_get_text(object, "type");
	bool is_event = strchr(type, '.');

	if (!object)
		return false;
	if (is_event) {
		take_event(s, server, object, line);
	} else if (!strcmp(type, "state")) {
		take_state(s, object, line);
	} else if (!strcmp(type, "hello")) {
		s->subnet->lists_all = !sight_is_blind(server->sight);
		pass_on(s, IBHERALD_HELLO, IBHERALD_UNKNOWN, object, line);
		if (s->other_server)
			tell_gap(s);
	} else if (!strcmp(type, "gap")) {
		tell_gap(s);
	} else if (!strcmp(type, "synced")) {
		advance_cursor(s, server, object);
		take_synced(s, object, line);
	} else if (!strcmp(type, "heartbeat") && is_live(s)) {
		advance_cursor(s, server, object);
		take_heartbeat(s, server, object);
	}
	s->subnet->is_stalled = server->sight.lost_for == REASON_STALLED;
	/* Half of a list of states may show what has never been. */
	if (is_live(s) || is_event)
		peers_update(s->peers);
	json_decref(object);
	return true;
}
