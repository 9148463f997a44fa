/* SPDX-License-Identifier: BSD-2-Clause */
#include <stdlib.h>

#include "plugin/server/api/listing.h"

struct listing {
	struct answer answer;
	const struct store *store;
	const char *name;
	struct event_id id;
	struct snapshot snapshot; /* of ports; the roster has the others */
	struct roster roster;
	size_t sent;
	bool begun;
};

static bool next_entry(struct listing *l, json_t **entry)
{
	if (l->sent >= l->snapshot.count)
		return roster_next(&l->roster, l->store, false, entry);
	struct port_status status = status_from(l->snapshot.records[l->sent]);

	*entry = json_port_status(&status, NULL);
	return true;
}

static void send_slice(void *arg)
{
	struct listing *l = arg;
	struct buffer out = { 0 };
	char id[ID_TEXT_LEN];
	bool is_last = false;
	json_t *entry;

	if (!l->begun)
		buffer_printf(&out, "{\"id\":\"%s\",\"%s\":[", id_format(id, l->id), l->name);
	l->begun = true;
	while (out.len < SLICE_BYTES && !out.failed) {
		is_last = !next_entry(l, &entry);
		if (is_last)
			break;
		if (l->sent++)
			buffer_add(&out, ",\n", 2);
		json_append(&out, entry);
	}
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
	roster_free(&l->roster);
	free(l);
}

static const struct responder responder = { .on_drained = send_slice, .release = release };

static size_t bytes_held(const struct listing *l)
{
	return snapshot_bytes(&l->snapshot) + roster_bytes(&l->roster);
}

static int fill(struct listing *l, enum listed listed, const struct filter *filter)
{
	static const char *const names[] = {
		[LIST_PORTS] = "ports", [LIST_LINKS] = "links", [LIST_SWITCHES] = "switches"
	};

	l->name = names[listed];
	if (listed == LIST_PORTS)
		return ports_snapshot(&l->store->ports, filter, PORTS_ALL, &l->snapshot);
	return roster_fill(&l->roster, l->store, listed, filter);
}

void listing_open(const struct history *history, struct answer answer, enum listed listed,
		  const struct filter *filter)
{
	struct listing *l = calloc(1, sizeof(*l));

	if (l) {
		*l = (struct listing){ .answer = answer,
				       .store = &history->store,
				       .id = history->latest };
		conn_set_responder(answer.conn, &responder, l);
	}
	if (!l || fill(l, listed, filter) < 0 || !conn_can_afford(answer.conn, bytes_held(l))) {
		answer_refusal(answer.conn, 503, SHORT_OF_MEMORY);
		return;
	}
	if (conn_charge(answer.conn, bytes_held(l)) && answer_begin(&answer, "application/json"))
		send_slice(l);
}
