/* SPDX-License-Identifier: BSD-2-Clause */
/* libFuzzer targets. $FUZZ_TARGET picks one, and its seeds are in the folder of that name. */
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "client/lib/servers.h"
#include "common/config/config.h"
#include "common/model/event_json.h"
#include "common/model/event_text.h"
#include "plugin/journal/store.h"
#include "plugin/prober/datagram.h"
#include "plugin/server/request.h"
#include "plugin/wire/channel.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t len);

static void require(bool condition)
{
	if (!condition)
		abort();
}

static void fuzz_config(struct buffer *input)
{
	struct buffer bundle = { 0 };
	uint32_t size = (uint32_t)input->len;

	buffer_add(&bundle, "/f", 3);
	buffer_add(&bundle, &size, sizeof(size));
	buffer_add(&bundle, input->data, size);
	config_free(config_unbundle(bundle.data, bundle.len));
	config_free(config_unbundle(input->data, input->len));
	buffer_free(&bundle);
}

static void fuzz_query(struct buffer *input)
{
	struct request r;

	require(request_head_len(input->data, input->len, 0) <= input->len);
	request_parse(input->data, &r);
	filter_match_port(&r.filter,
			  &(struct port){ .guid = 1, .lid = 1, .host = "node1.example.org" });
	json_t *error = json_string(r.error);

	require(error);
	json_decref(error);
	filter_free(&r.filter);
}

static void encode(struct event *event)
{
	struct buffer line = { 0 };
	char text[EVENT_TEXT_LEN];

	event_text(event, text);
	require(!event_encode(&line, event, text));
	buffer_free(&line);
}

static void ignore_event(void *arg UNUSED, struct event *event,
			 const struct port_status *status UNUSED)
{
	encode(event);
}

static void ignore_status(void *arg UNUSED, const struct port_status *status UNUSED)
{
}

static void ignore_probe(void *arg UNUSED, const struct probe *probe UNUSED)
{
}

static void ignore_guid(void *arg UNUSED, uint64_t guid UNUSED)
{
}

/* A saved state, and any events after it, all the way into a tracker. */
static void fuzz_journal(struct buffer *input)
{
	struct tracker *t = tracker_new(1,
					&(struct tracker_output){ NULL, ignore_event, ignore_status,
								  ignore_guid, ignore_probe },
					(struct moment){ SEC, SEC });
	struct saved *saved = state_decode(input->data, input->len);
	struct event event;

	if (saved)
		tracker_restore(t, saved);
	for (char *rest = input->data, *line; (line = strsep(&rest, "\n"));) {
		if (event_parse(line, strlen(line), &event))
			tracker_recall(t, &event);
	}
	tracker_sweep(t, &(struct sweep){ .kind = SWEEP_ROUTED });
	tracker_run(t);
	saved_free(tracker_save(t));
	saved_free(saved);
	tracker_free(t);
}

static void fuzz_messages(struct buffer *input)
{
	struct channel c = { .fd = -1, .limit = CURSORS_MAX };
	struct probe_reply reply;
	struct message m;

	for (size_t at = 0; at < input->len; at += 7) {
		buffer_add(&c.in, input->data + at, MIN(7, input->len - at));
		while (channel_next(&c, &m) > 0) {
			require(m.len <= CURSORS_MAX && text_hash(m.data, m.len) + 1);
			message_get(&m, &reply, sizeof(reply));
		}
	}
	channel_close(&c);
}

static void fuzz_mad(struct buffer *input)
{
	struct event event = { .type = EVENT_TRAP_NOTICE };
	uint8_t *exact = malloc(input->len + 1);
	struct probe_reply reply;

	memcpy(exact, input->data, input->len);
	for (int error = 0; error < 2; error++)
		require(!datagram_parse(exact, input->len, error, &reply) ||
			reply.port_state <= PORT_ACTIVE);
	free(exact);
	event.trap.notice.generic = input->len % 2;
	event.trap.notice.number = (uint16_t)(input->len / 2);
	memcpy(event.trap.notice.details, input->data,
	       MIN(input->len, sizeof(event.trap.notice.details)));
	text_clean(event.port.name, NAME_LEN, input->data, input->len);
	encode(&event);
}

/* A server's answer, through the parts of the client library. */
static void fuzz_client(struct buffer *input)
{
	static struct client_options options;
	static struct servers servers;
	struct ibherald_event *event;
	struct failure failure;
	struct session session;
	int pair[2];

	session_init(&session, &options);
	servers_init(&servers, &options, &session, -1);
	require(options.server_count || !options_add_servers(&options, "127.0.0.1", &failure));
	require(!watchlist_add(&session.watchlist, "node05", &failure));
	require(!socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, pair));
	require(send(pair[1], input->data, input->len, 0) >= 0);
	servers.all[0].exchange.fd = pair[0];
	servers.all[0].deadline = NEVER;
	servers.all[0].asked_revision = session.watchlist.revision;
	/* After a failure the client would dial, so it is run only once. */
	servers_run(&servers);
	while ((event = event_queue_take(&session.queue))) {
		ibherald_event_field(event, "port.lid");
		ibherald_event_free(event);
	}
	servers_free(&servers);
	session_free(&session);
	close(pair[1]);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t len)
{
	static const char *const names[] = { "config",	 "query", "journal",
					     "messages", "mad",	  "client" };
	static void (*const targets[])(struct buffer *) = {
		fuzz_config, fuzz_query, fuzz_journal, fuzz_messages, fuzz_mad, fuzz_client
	};
	int target = text_lookup(getenv("FUZZ_TARGET"), names, ARRAY_LEN(names));
	struct buffer input = { 0 };

	require(target >= 0 && !buffer_add(&input, data, len));
	targets[target](&input);
	buffer_free(&input);
	return 0;
}
