/* SPDX-License-Identifier: BSD-2-Clause */
#include <errno.h>
#include <string.h>

#include "client/lib/session.h"
#include "common/model/event/event_json.h"
#include "common/model/json.h"
#include "common/util/text.h"

static void update_server_view(struct server_view *view, const struct event *event)
{
	if (event_subject(event) == SUBJECT_SM)
		view->role = event_types[event->type].role;
	else if (event_subject(event) == SUBJECT_VIEW)
		view->lost_for = event->reason;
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
	port_cache_free(&s->subnet->cache);
	*s->subnet = (struct subnet){ .phase = SUBNET_UNUSED };
	port_cache_init(&s->subnet->cache, &s->peers->watchlist);
	watchlist_mark_all(&s->peers->watchlist);
}

/* Queues a line from the server for the program, unchanged. */
static struct ibherald_event *pass_on(struct session *s, enum ibherald_kind kind,
				      enum ibherald_state state, json_t *object, const char *line)
{
	return event_queue_add(s->peers->queue, kind, state, json_incref(object), line);
}

static void queue_gap(struct session *s)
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
	struct port_notes *port = port_cache_apply(&s->subnet->cache, event);

	if (!port) {
		s->peers->queue->broken = true;
		return IBHERALD_UNKNOWN;
	}
	enum ibherald_state state = port_cache_state(&s->subnet->cache, port);

	/*
	 * A program may ignore replayed events, so only a live event counts as reported. The
	 * outcome of a replay is reported by the state frame that follows it.
	 */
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
		update_server_view(&server->view, &event);
	bool for_all = event_types[event.type].flags & EVENT_FOR_ALL;

	if (event_changes_port(&event) && event_state(&event) != STATE_UNKNOWN && event.port.guid)
		state = apply(s, &event);
	else if (event.type == EVENT_PORT_FORGOTTEN &&
		 port_cache_notes(&s->subnet->cache, event.port.guid))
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
	struct port_notes *port = port_cache_set(&s->subnet->cache, &status);

	if (!port) {
		s->peers->queue->broken = true;
		return;
	}
	enum ibherald_state state = port_cache_state(&s->subnet->cache, port);
	bool is_news = state != port->told || (!port->reported && s->options->all_states);
	/*
	 * Once live, the server sends a state frame in place of each event whose type is filtered
	 * out, and the program does not want those.
	 */
	bool filtered_out = is_live(s) && s->options->filter.types;

	port->listed_in = s->connection;
	port->told = state;
	port->reported = true;
	if (wanted && is_news && !filtered_out)
		pass_on(s, IBHERALD_STATE, state, object, line);
}

/* Handles a cached port that the server has left out of its full list. */
static void take_unlisted_port(struct session *s, struct port_notes *port)
{
	struct port_status status = port_cache_status(&s->subnet->cache, port);

	if (!watchlist_wants(&s->peers->watchlist, &status.port)) {
		port_cache_forget(&s->subnet->cache, port);
		return;
	}
	status.state = status.host_state = STATE_UNKNOWN;
	status.reason = REASON_NONE;
	status.caveats = 0;
	if (!port_cache_set(&s->subnet->cache, &status))
		s->peers->queue->broken = true;
	enum ibherald_state state = port_cache_state(&s->subnet->cache, port);

	port->is_listed = false;
	status = port_cache_status(&s->subnet->cache, port);
	if (state != port->told)
		event_queue_add(s->peers->queue, IBHERALD_STATE, state,
				json_port_status(&status, "state"), NULL);
	port->told = state;
}

static void take_synced(struct session *s, json_t *object, const char *line)
{
	for (struct port_notes *port = TAILQ_FIRST(&s->subnet->cache.notes), *next; port;
	     port = next) {
		next = TAILQ_NEXT(port, link);
		if (port->listed_in != s->connection)
			take_unlisted_port(s, port);
	}
	pass_on(s, IBHERALD_SYNCED, IBHERALD_UNKNOWN, object, line);
	s->ever_synced = true;
	s->subnet->phase = SUBNET_LIVE;
	s->subnet->covered_revision = s->asked_revision;
	watchlist_mark_all(&s->peers->watchlist);
}

/* A server that has just read the fabric has sent all its ports by its next heartbeat. */
static void take_heartbeat(struct session *s, struct server_state *server, const json_t *object)
{
	if (json_object_get(object, "role"))
		server->view = json_to_server_view(object);
	if (s->subnet->lists_all || server_view_is_empty(server->view))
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
		s->subnet->lists_all = !server_view_is_empty(server->view);
		pass_on(s, IBHERALD_HELLO, IBHERALD_UNKNOWN, object, line);
		if (s->other_server)
			queue_gap(s);
	} else if (!strcmp(type, "gap")) {
		queue_gap(s);
	} else if (!strcmp(type, "synced")) {
		advance_cursor(s, server, object);
		take_synced(s, object, line);
	} else if (!strcmp(type, "heartbeat") && is_live(s)) {
		advance_cursor(s, server, object);
		take_heartbeat(s, server, object);
	}
	s->subnet->is_stalled = server->view.lost_for == REASON_STALLED;
	/* Peers are not updated partway through a list of states, which may mix old and new. */
	if (is_live(s) || is_event)
		peers_update(s->peers);
	json_decref(object);
	return true;
}
