/* SPDX-License-Identifier: BSD-2-Clause */
/* libFuzzer targets. $FUZZ_TARGET picks one, and its seeds are in the folder of that name. */
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "client/lib/servers.h"
#include "common/config/config.h"
#include "common/config/load.h"
#include "common/faults/fault_text.h"
#include "common/faults/subject_state.h"
#include "common/journal/decoder.h"
#include "common/journal/state.h"
#include "common/model/event/event_json.h"
#include "common/model/event/event_text.h"
#include "common/model/store/apply.h"
#include "common/plan/plan.h"
#include "common/util/text.h"
#include "plugin/engine/prober.h"
#include "plugin/prober/datagram.h"
#include "plugin/prober/subscription.h"
#include "plugin/server/api/parameters.h"
#include "tests/unit/world.h"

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
	struct parameters p = { 0 };
	struct request r;

	require(request_head_len(input->data, input->len, 0) <= input->len);
	request_parse(input->data, &r);
	parameters_parse(r.query, TAKES_FILTERS | TAKES_STREAM | TAKES_LIMIT, &p, &r.refusal);
	filter_match_port(&p.filter,
			  &(struct port){ .guid = 1, .lid = 1, .host = "node1.example.org" },
			  &(struct peer){ 2, 3, "MF0;a:b" });
	json_t *error = json_string(r.refusal.why);

	require(error);
	json_decref(error);
	parameters_free(&p);
}

static void encode(const struct event *event)
{
	struct buffer line = { 0 };
	char text[EVENT_TEXT_LEN];

	event_text(event, text);
	require(!event_encode(&line, event, text));
	buffer_free(&line);
}

static void encode_told(struct world *w UNUSED, const struct event *event)
{
	encode(event);
}

static void describe_fault(void *arg UNUSED, const struct fault *f)
{
	json_decref(json_fault(f, 0));
}

/* As the command does it, with the quick decoder. */
static void fold_into_faults(const struct buffer *input, const struct store *store)
{
	struct decoder decoder = { 0 };
	struct fault_record fault_record;
	struct event event;
	struct line_layout g;

	fault_record_init(&fault_record, store);
	fault_record.visit = describe_fault;
	for (const char *line = input->data, *end; (end = strchr(line, '\n')); line = end + 1) {
		size_t len = (size_t)(end + 1 - line);

		if (decoder_read(&decoder, line, len, line_layout_find(line, len, &g) ? &g : NULL,
				 &event))
			fault_record_take(&fault_record, &event);
	}
	fault_record_take_store(&fault_record, false, 0);
	fault_record_finish(&fault_record);
	fault_record_free(&fault_record);
	decoder_free(&decoder);
}

/* A saved state, and any events after it, all the way into a tracker that then sees a fabric. */
static void fuzz_journal(struct buffer *input)
{
	struct inventory *saved = state_decode(input->data, input->len);
	struct world *w = world_tree(1, 2, 0);
	struct alias_room room;
	struct event event;
	struct store store;

	store_init(&store);
	require(!saved || !store_load(&store, saved));
	fold_into_faults(input, &store);
	for (char *rest = input->data, *line; (line = strsep(&rest, "\n"));) {
		if (event_parse(line, strlen(line), &event, &room))
			require(!store_apply(&store, &event));
	}
	struct inventory *told = store_inventory(&store);

	w->on_event = encode_told;
	world_restart(w, told);
	world_sweep(w);
	inventory_free(tracker_save(w->tracker));
	inventory_free(told);
	inventory_free(saved);
	store_free(&store);
	world_free(w);
}

/* However the bytes arrive, each message is the next part of the input. */
static void check_framing(const struct buffer *input)
{
	struct channel c = { .fd = -1, .limit = CURSORS_MAX };
	size_t taken = 0;
	struct message m;

	for (size_t at = 0; at < input->len; at += 7) {
		buffer_add(&c.in, input->data + at, MIN(7, input->len - at));
		while (channel_next(&c, &m) > 0) {
			taken += sizeof(struct message_header);
			require(m.len <= CURSORS_MAX && taken + m.len <= input->len);
			require(!memcmp(m.data, input->data + taken, m.len));
			taken += m.len;
		}
	}
	channel_close(&c);
}

_Static_assert(sizeof(struct probe_reply) == 192, "The seeds for messages need this size.");

/* What a prober sends, through the engine's own code into a tracker that has probes in flight. */
static void fuzz_messages(struct buffer *input)
{
	struct world *w = world_tree(2, 2, 1);
	struct prober_helper prober;

	check_framing(input);
	w->on_event = encode_told;
	tracker_set_host_probes(w->tracker, 10 * MSEC, 30 * MSEC);
	world_sweep(w);
	w->frozen = true;
	tracker_overflow(w->tracker);
	/* A standby takes more from a reply than a master does. */
	if (input->len % 2)
		world_stand_by(w, 3);
	world_run(w, 100 * MSEC);

	prober_init(&prober, "", NULL);
	prober.is_known_running = true;
	buffer_add(&prober.helper.channel.in, input->data, input->len);
	prober_receive(&prober, w->tracker);
	channel_close(&prober.helper.channel);
	world_run(w, 100 * MSEC);
	world_free(w);
}

static void fuzz_mad(struct buffer *input)
{
	struct event event = { .type = EVENT_TRAP_NOTICE };
	uint8_t *exact = malloc(input->len + 1);
	struct probe_reply reply;

	memcpy(exact, input->data, input->len);
	for (int error = 0; error < 2; error++)
		require(!datagram_parse(exact, input->len, error, &reply) ||
			reply.kind != PROBE_PORT_INFO || reply.port.state <= PORT_ACTIVE);
	if (input->len >= MAD_LEN)
		subscription_take_report(exact, &event.trap.notice);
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
	struct last_error failure;
	static struct peers peers;
	struct event_queue queue;
	int pair[2];

	event_queue_init(&queue);
	peers_init(&peers, &queue, &options);
	servers_init(&servers, &options, &peers, -1);
	require(options.server_count || !options_add_servers(&options, "127.0.0.1", &failure));
	require(watchlist_add(&peers.watchlist, "node05", &failure));
	require(!socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, pair));
	require(send(pair[1], input->data, input->len, 0) >= 0);
	servers.all[0].exchange.connection.fd = pair[0];
	servers.all[0].deadline = NEVER;
	servers.all[0].asked_revision = peers.watchlist.revision;
	/* After a failure the client would dial, so it is run only once. */
	servers_run(&servers);
	while ((event = event_queue_take(&queue))) {
		ibherald_event_field(event, "port.lid");
		ibherald_event_free(event);
	}
	servers_free(&servers);
	peers_free(&peers);
	close(pair[1]);
}

/* What a NATS server sends, a line at a time so that the client can ask for each next step. */
static void fuzz_nats(struct buffer *input)
{
	static struct client_options options;
	static struct servers servers;
	struct last_error failure;
	static struct peers peers;
	struct event_queue queue;
	int pair[2];

	event_queue_init(&queue);
	peers_init(&peers, &queue, &options);
	servers_init(&servers, &options, &peers, -1);
	require(options.nats.count || !options_add_servers(&options, "nats://127.0.0.1", &failure));
	require(watchlist_add(&peers.watchlist, "node05", &failure));
	require(!socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, pair));
	servers.bus = bus_new(&options, -1);
	struct nats_connection *nats = &servers.bus->nats;

	nats->connection.fd = pair[0];
	nats->phase = NATS_AWAITS_INFO;
	nats->deadline = NEVER;
	/* After a failure the client would dial, so it is run no further. */
	for (size_t at = 0, len; at < input->len && nats->phase != NATS_CLOSED; at += len) {
		len = MIN(strcspn(input->data + at, "\n") + 1, input->len - at);
		require(send(pair[1], input->data + at, len, 0) >= 0);
		servers_run(&servers);
	}
	event_queue_free(&queue);
	servers_free(&servers);
	peers_free(&peers);
	close(pair[1]);
}

static void require_clean(const char *text)
{
	char clean[EVENT_TEXT_LEN];

	text_clean(clean, sizeof(clean), text, SIZE_MAX);
	require(*text && !strcmp(clean, text));
}

static void check_difference(void *arg UNUSED, const struct plan_difference *difference)
{
	require_clean(difference->text);
}

/* A plan of any format, which is then compared with the fabric that the seeds describe. */
static void fuzz_plan(struct buffer *input)
{
	static const struct cabling_entry cables[] = {
		{ .ends = { { 0x10, 1, "node1 mlx5_0" }, { 1, 1, "MF0;leaf1:MQM8700/U1" } },
		  .is_on_switch = { false, true },
		  .port_guids = { 0x11 },
		  .rate = { 4, SPEED_EDR },
		  .state = STATE_UP },
		{ .ends = { { 0x20, 1, "node1 mlx5_1" }, { 1, 2, "MF0;leaf1:MQM8700/U1" } },
		  .is_on_switch = { false, true },
		  .state = STATE_DOWN },
		{ .ends = { { 2, 20, "MF0;core:MCS8500/L16/U2" },
			    { 1, 21, "MF0;leaf1:MQM8700/U1" } },
		  .is_on_switch = { true, true } },
	};
	char error[PLAN_ERROR_LEN], *exact = malloc(MAX(input->len, 1));
	struct plan *plan = plan_parse(memcpy(exact, input->data, input->len), input->len, error,
				       sizeof(error));
	struct cabling fabric = { 0 };

	free(exact);
	if (!plan) {
		require_clean(error);
		return;
	}
	for (size_t i = 0; i < ARRAY_LEN(cables); i++)
		require(!cabling_add(&fabric, &cables[i]));
	require(!plan_compare(plan, &fabric, input->len % 2, check_difference, NULL));
	cabling_free(&fabric);
	plan_free(plan);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t len)
{
	static const char *const names[] = { "config", "query",	 "journal", "messages",
					     "mad",    "client", "plan",    "nats" };
	static void (*const targets[])(struct buffer *) = { fuzz_config,   fuzz_query, fuzz_journal,
							    fuzz_messages, fuzz_mad,   fuzz_client,
							    fuzz_plan,	   fuzz_nats };
	int target = text_lookup(getenv("FUZZ_TARGET"), names, ARRAY_LEN(names));
	struct buffer input = { 0 };

	require(target >= 0 && !buffer_add(&input, data, len));
	targets[target](&input);
	buffer_free(&input);
	return 0;
}
