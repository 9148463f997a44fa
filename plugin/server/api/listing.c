/* SPDX-License-Identifier: BSD-2-Clause */
#include <stdlib.h>

#include "plugin/server/api/listing.h"

struct listing {
	struct answer answer;
	struct event_id id;
	struct snapshot snapshot;
	size_t sent; /* of the snapshot */
	bool begun;
};

static void send_slice(void *arg)
{
	struct listing *l = arg;
	struct buffer out = { 0 };
	char id[ID_TEXT_LEN];

	if (!l->begun)
		buffer_printf(&out, "{\"id\":\"%s\",\"ports\":[", id_format(id, l->id));
	l->begun = true;
	for (; l->sent < l->snapshot.count && out.len < SLICE_BYTES && !out.failed; l->sent++) {
		if (l->sent)
			buffer_add(&out, ",\n", 2);
		json_append(&out, json_port_status(&l->snapshot.records[l->sent]->status, NULL));
	}
	bool is_last = l->sent == l->snapshot.count;

	if (is_last)
		buffer_add(&out, "]}\n", 3);
	if (out.failed) {
		conn_close(l->answer.conn);
	} else if (answer_send(&l->answer, out.data, out.len)) {
		if (is_last)
			answer_end(&l->answer);
		else
			conn_ask_for_turn(l->answer.conn);
	}
	buffer_free(&out);
}

static void release(void *arg)
{
	struct listing *l = arg;

	snapshot_free(&l->snapshot);
	free(l);
}

static const struct responder responder = { .on_drained = send_slice, .release = release };

void listing_open(const struct history *history, struct answer answer, const struct filter *filter)
{
	struct listing *l = calloc(1, sizeof(*l));

	if (l)
		conn_set_responder(answer.conn, &responder, l);
	if (!l || ports_snapshot(&history->store.ports, filter, PORTS_ALL, &l->snapshot) < 0 ||
	    !conn_can_afford(answer.conn, snapshot_bytes(&l->snapshot))) {
		answer_refusal(answer.conn, 503, SHORT_OF_MEMORY);
		return;
	}
	l->answer = answer;
	l->id = history->latest;
	if (conn_charge(answer.conn, snapshot_bytes(&l->snapshot)) &&
	    answer_begin(&answer, "application/json"))
		send_slice(l);
}
