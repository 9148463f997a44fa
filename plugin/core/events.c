/* SPDX-License-Identifier: BSD-2-Clause */
/* Takes the tracker's output to the prober, the server, the journal and the log. */
#include "common/model/event_json.h"
#include "common/model/event_text.h"
#include "plugin/core/parts.h"

/* In a long burst, subscribers need not wait for its end. */
#define BURST_SIZE (32 * KIB)

static void on_event(void *arg, struct event *event, const struct port_status *status)
{
	struct core *c = arg;
	struct buffer line = { 0 };
	char text[EVENT_TEXT_LEN], id[ID_TEXT_LEN];

	event->id = c->latest = (struct event_id){ c->run, c->latest.seq + 1 };
	event_text(event, text);
	logger_add(c->logger, "%s: %s (%s)", event_types[event->type].name, text,
		   id_format(id, event->id));
	if (event_encode(&line, event, text) < 0) {
		/* A new server tells its subscribers of the gap. */
		helper_kill(&c->server, "missed an event for lack of memory");
		buffer_free(&line);
		return;
	}
	if (event_types[event->type].flags & EVENT_FOR_ALL) {
		struct tracker_summary role = { 0 };

		tracker_role(c->tracker, &role);
		channel_put(&c->server.channel, MSG_ROLE, &role, sizeof(role));
	}
	channel_put_parts(&c->server.channel, status ? MSG_PORT_EVENT : MSG_EVENT, status,
			  status ? sizeof(*status) : 0, line.data, line.len);
	buffer_add(&c->lines, line.data, line.len);
	buffer_free(&line);
	if (c->lines.len > BURST_SIZE)
		core_flush(c);
}

static void on_status(void *arg, const struct port_status *status)
{
	channel_put(&((struct core *)arg)->server.channel, MSG_PORT, status, sizeof(*status));
}

static void on_forget(void *arg, uint64_t guid)
{
	channel_put(&((struct core *)arg)->server.channel, MSG_FORGET, &guid, sizeof(guid));
}

static void on_probe(void *arg, const struct probe *probe)
{
	channel_put(&((struct core *)arg)->prober.channel, MSG_PROBE, probe, sizeof(*probe));
}

struct tracker_output core_output(struct core *c)
{
	return (struct tracker_output){ c, on_event, on_status, on_forget, on_probe };
}

void core_flush(struct core *c)
{
	helper_flush(&c->server);
	helper_flush(&c->prober);
	if (c->journal && c->lines.len)
		journal_append(c->journal, c->lines.data, c->lines.len);
	buffer_free(&c->lines);
	logger_flush(c->logger);
}
