/* SPDX-License-Identifier: BSD-2-Clause */
/* Turns the active server's lines into the program's events. */
#include <string.h>

#include "client/lib/private.h"
#include "common/util/text.h"

static void advance_cursor(struct ibherald *h, const json_t *object)
{
	const char *id = json_get_text(object, "id");

	if (*id)
		text_copy(h->active->cursor, sizeof(h->active->cursor), id);
}

static void tell_gap(struct ibherald *h)
{
	if (!h->gap_told)
		client_queue(h, IBHERALD_GAP, json_pack("{ss}", "type", "gap"), NULL);
	h->gap_told = true;
}

static void take_event(struct ibherald *h, json_t *object, const char *line)
{
	const char *type = json_get_text(object, "type");
	enum ibherald_state state = IBHERALD_UNKNOWN;
	struct event event;

	advance_cursor(h, object);
	h->gap_told = false;
	if (h->synced && !strncmp(type, "sm.", 3))
		h->active->rank = role_rank(type + 3);
	json_to_event(object, &event);
	if (!ports_take_event(h, &event, &state))
		return;
	struct ibherald_event *queued = client_queue(h, IBHERALD_EVENT, json_incref(object), line);

	if (queued) {
		queued->state = state;
		queued->replayed = !h->synced;
	}
}

static void take_state(struct ibherald *h, json_t *object, const char *line)
{
	struct ibherald_event *queued = NULL;
	struct port_status status;
	enum ibherald_state state;

	json_to_port_status(object, &status);
	/* Live, a state frame would stand in for each event that was filtered out. */
	if (ports_take_status(h, &status, &state) && !(h->synced && h->has_types))
		queued = client_queue(h, IBHERALD_STATE, json_incref(object), line);
	if (queued)
		queued->state = state;
}

bool frame_take(struct ibherald *h, const char *line)
{
	json_t *object = json_loads(line, 0, NULL);
	const char *type = json_get_text(object, "type");

	if (!object)
		return false;
	if (strchr(type, '.')) {
		take_event(h, object, line);
	} else if (!strcmp(type, "state")) {
		take_state(h, object, line);
	} else if (!strcmp(type, "hello")) {
		client_queue(h, IBHERALD_HELLO, json_incref(object), line);
		if (h->previous && h->previous != h->active)
			tell_gap(h);
		h->previous = h->active;
	} else if (!strcmp(type, "gap")) {
		tell_gap(h);
	} else if (!strcmp(type, "synced")) {
		advance_cursor(h, object);
		ports_finish_sync(h);
		client_queue(h, IBHERALD_SYNCED, json_incref(object), line);
		h->synced = true;
		h->since[0] = '\0';
		peers_report(h);
	} else if (!strcmp(type, "heartbeat") && h->synced) {
		advance_cursor(h, object);
	}
	if (h->synced)
		peers_report_changed(h);
	json_decref(object);
	return true;
}
