/* SPDX-License-Identifier: BSD-2-Clause */
#include "common/model/event_json.h"
#include "common/model/event_text.h"
#include "plugin/proto/entry.h"
#include "plugin/engine/outlets.h"

/* In a long burst of events, subscribers need not wait for its end. */
#define BURST_SIZE (32 * KIB)

void outlets_flush(struct outlets *o)
{
	helper_flush(o->server);
	helper_flush(o->prober);
	recorder_flush(o->recorder);
	logger_flush(o->logger);
}

void outlets_update_view(struct outlets *o)
{
	struct summary summary = tracker_summary(o->tracker);

	if (!view_equal(&summary.view, &o->view))
		helper_send(o->server, MSG_SUMMARY, &summary, sizeof(summary));
	o->view = summary.view;
}

/* These come in great bursts, so the server is spared the parsing of their lines. */
static void send_port_event(struct outlets *o, struct event event, const struct port_status *status,
			    const struct buffer *line)
{
	struct packed_entry packed;
	struct iovec parts[] = { { &packed, entry_pack(&packed, status) },
				 { &event, sizeof(event) },
				 { line->data, line->len } };

	/* Its aliases travel with the entry. */
	event.port.aliases = NULL;
	channel_put_parts(&o->server->channel, MSG_PORT_EVENT, parts, ARRAY_LEN(parts));
}

static void send_event(struct outlets *o, const struct event *event,
		       const struct port_status *status, const struct buffer *line)
{
	/* Whoever asks the server upon this event is to find the new role and view. */
	if (event_types[event->type].flags & EVENT_FOR_ALL)
		outlets_update_view(o);
	if (!status)
		helper_send(o->server, MSG_EVENT, line->data, line->len);
	else if (helper_is_connected(o->server))
		send_port_event(o, *event, status, line);
}

static void on_event(void *arg, struct event *event, const struct port_status *status)
{
	struct outlets *o = arg;
	struct buffer line = { 0 };
	char text[EVENT_TEXT_LEN], id[ID_TEXT_LEN];

	recorder_stamp(o->recorder, event);
	event_text(event, text);
	logger_add(o->logger, "%s: %s%s%s (%s)", event_types[event->type].name, text,
		   *event->silenced ? "; silenced: " : "", event->silenced,
		   id_format(id, event->id));
	if (event_encode(&line, event, text) == 0) {
		send_event(o, event, status, &line);
		recorder_add(o->recorder, line.data, line.len);
	} else {
		/* A new server tells its subscribers of the gap. */
		helper_kill(o->server, "missed an event for lack of memory");
	}
	buffer_free(&line);
	if (o->recorder->lines.len > BURST_SIZE)
		outlets_flush(o);
}

static void tell_server(void *arg, enum message_type type, const void *data, size_t len)
{
	struct outlets *o = arg;

	helper_send(o->server, type, data, len);
}

static void on_set_port(void *arg, const struct port_status *status)
{
	struct packed_entry packed;

	tell_server(arg, MSG_PORT, &packed, entry_pack(&packed, status));
}

static void on_set_link(void *arg, const struct link_status *status)
{
	tell_server(arg, MSG_LINK, status, sizeof(*status));
}

static void on_set_switch(void *arg, const struct switch_status *status)
{
	tell_server(arg, MSG_SWITCH, status, sizeof(*status));
}

static void on_forget_node(void *arg, uint64_t guid)
{
	tell_server(arg, MSG_FORGET_NODE, &guid, sizeof(guid));
}

static void on_forget_link(void *arg, struct link_end end)
{
	tell_server(arg, MSG_FORGET_LINK, &end, sizeof(end));
}

static void on_probe(void *arg, const struct probe *probe)
{
	struct outlets *o = arg;

	helper_send(o->prober, MSG_PROBE, probe, sizeof(*probe));
}

struct tracker_output outlets_for_tracker(struct outlets *o)
{
	return (struct tracker_output){
		.arg = o,
		.event = on_event,
		.set_port = on_set_port,
		.set_link = on_set_link,
		.set_switch = on_set_switch,
		.forget_node = on_forget_node,
		.forget_link = on_forget_link,
		.probe = on_probe,
	};
}
