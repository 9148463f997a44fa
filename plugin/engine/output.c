/* SPDX-License-Identifier: BSD-2-Clause */
#include "plugin/engine/output.h"
#include "common/model/event/event_json.h"
#include "common/model/event/event_text.h"
#include "plugin/proto/entry.h"

/*
 * Output is flushed after this many bytes of events, so that subscribers need not wait for the end
 * of a long burst.
 */
#define BURST_SIZE (32 * KIB)

void output_flush(struct output *o)
{
	helper_flush(o->server);
	helper_flush(o->prober);
	recorder_flush(o->recorder);
	logger_flush(o->logger);
}

void output_update_view(struct output *o)
{
	struct summary summary = tracker_summary(o->tracker);

	if (!view_equal(&summary.view, &o->view))
		helper_send(o->server, MSG_SUMMARY, &summary, sizeof(summary));
	o->view = summary.view;
}

/* Port events come in large bursts, so the struct is sent too, to spare the server the parsing. */
static void send_port_event(struct output *o, struct event event, const struct port_status *status,
			    const struct buffer *line)
{
	struct packed_entry packed;
	struct iovec parts[] = { { &packed, entry_pack(&packed, status) },
				 { &event, sizeof(event) },
				 { line->data, line->len } };

	/* The pointer is of no use to the server, which finds the aliases in the packed entry. */
	event.port.aliases = NULL;
	channel_put_parts(&o->server->channel, MSG_PORT_EVENT, parts, ARRAY_LEN(parts));
}

static void send_event(struct output *o, const struct event *event,
		       const struct port_status *status, const struct buffer *line)
{
	/* A client that queries the server on seeing this event must find the new role and view. */
	if (event_types[event->type].flags & EVENT_FOR_ALL)
		output_update_view(o);
	if (!status)
		helper_send(o->server, MSG_EVENT, line->data, line->len);
	else if (helper_is_connected(o->server))
		send_port_event(o, *event, status, line);
}

static void on_event(void *arg, struct event *event, const struct port_status *status)
{
	struct output *o = arg;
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
		/* Restart the server, as a new server tells its subscribers of the gap. */
		helper_kill(o->server, "missed an event for lack of memory");
	}
	buffer_free(&line);
	if (o->recorder->lines.len > BURST_SIZE)
		output_flush(o);
}

static void tell_server(void *arg, enum message_type type, const void *data, size_t len)
{
	struct output *o = arg;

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

static void on_set_finding(void *arg, const struct event *finding)
{
	tell_server(arg, MSG_FINDING, finding, sizeof(*finding));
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
	struct output *o = arg;

	helper_send(o->prober, MSG_PROBE, probe, sizeof(*probe));
}

static void on_route_record(void *arg, const struct route_record *record)
{
	struct output *o = arg;

	helper_send(o->server, MSG_ROUTES, record, sizeof(*record));
	recorder_add_route(o->recorder, *record);
}

static void on_traffic(void *arg, const struct traffic_reading *reading)
{
	tell_server(arg, MSG_TRAFFIC, reading, sizeof(*reading));
}

struct tracker_output output_for_tracker(struct output *o)
{
	return (struct tracker_output){
		.arg = o,
		.event = on_event,
		.set_port = on_set_port,
		.set_link = on_set_link,
		.set_switch = on_set_switch,
		.set_finding = on_set_finding,
		.forget_node = on_forget_node,
		.forget_link = on_forget_link,
		.probe = on_probe,
		.traffic = on_traffic,
		.route_record = on_route_record,
	};
}
