/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The nats subscriber. Each event is published to JetStream and acknowledged
 * before the next, under its own id, so a retry is neither late nor a duplicate.
 * The relay for the client library runs beside that, on the same connection.
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "plugin/server/push/relay.h"
#include "plugin/server/push/sink.h"

struct nats_sink {
	struct nats_link *link;
	struct relay *relay; /* or NULL */
};

static void nats_stop(void *lasting)
{
	struct nats_sink *sink = lasting;

	relay_stop(sink->relay);
	nats_link_free(sink->link);
	free(sink);
}

static void *nats_start(struct history *history, struct settings *settings,
			const struct destination *to)
{
	struct nats_sink *sink = calloc(1, sizeof(*sink));
	/* The library judges a peer by all its ports, and a filter is to keep some off the bus. */
	bool relays = !to->config->filter.items;

	if (!sink)
		return NULL;
	sink->link = nats_link_new(settings, to);
	if (sink->link && relays)
		sink->relay = relay_start(history, sink->link, to->config->name);
	if (relays ? sink->relay != NULL : sink->link != NULL)
		return sink;
	nats_stop(sink);
	return NULL;
}

static void *nats_open(const struct destination *to UNUSED, void *lasting, char *problem)
{
	struct nats_sink *sink = lasting;

	return nats_link_connect(sink->link, problem) < 0 ? NULL : sink;
}

/* The link replaces its own connection when that is of no more use. */
static void nats_close(void *sink UNUSED)
{
}

static int nats_send(void *arg, const struct subscriber_config *config UNUSED,
		     const struct push_message *message, char *problem)
{
	struct nats_sink *sink = arg;
	const char *fabric = nats_link_fabric(sink->link), *subjects[] = { "ibherald.>" };
	char subject[256], id[256], guid[GUID_TEXT_LEN];
	struct nats_message stored = { subject, message->id, message->line, message->len };
	jsStreamConfig stream;

	jsStreamConfig_Init(&stream);
	stream.Name = "ibherald";
	stream.Subjects = subjects;
	stream.SubjectsLen = 1;
	stream.Storage = js_FileStorage;
	stream.MaxAge = NANOSECONDS * 86400 * 7;
	stream.Duplicates = NANOSECONDS * 86400;
	snprintf(subject, sizeof(subject), "ibherald.%s.%s%s%s", fabric, message->type,
		 message->guid ? "." : "", message->guid ? guid_format(guid, message->guid) : "");
	/* All fabrics share one stream, which drops repeated ids, so the id includes the fabric. */
	snprintf(id, sizeof(id), "%s.%s", fabric, message->id);
	if (strcmp(fabric, "default") != 0)
		stored.id = id;
	return nats_link_store(sink->link, &stream, &stored, problem) < 0 ? -1 : 0;
}

const struct sink_ops nats_sink = { .start = nats_start,
				    .stop = nats_stop,
				    .open = nats_open,
				    .send = nats_send,
				    .close = nats_close };
