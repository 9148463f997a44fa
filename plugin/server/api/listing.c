/* SPDX-License-Identifier: BSD-2-Clause */
#include <stdlib.h>

#include "common/faults/fault_text.h"
#include "common/model/host.h"
#include "common/util/array.h"
#include "common/util/map.h"
#include "plugin/server/api/listing.h"

struct listing {
	struct answer answer;
	const struct history *history;
	const struct kind *kind;
	struct event_id id;
	struct snapshot snapshot; /* of ports, also for hosts */
	struct map hosts; /* those that have been listed, by their first port */
	struct roster roster;
	uint64_t *topics; /* of faults */
	size_t topic_count;
	size_t passed, sent;
	bool begun;
};

static bool next_port(struct listing *l, json_t **entry)
{
	if (l->passed == l->snapshot.count)
		return false;
	struct port_status status = status_from(l->snapshot.records[l->passed++]);

	*entry = json_port_status(&status, NULL);
	return true;
}

static bool next_of_roster(struct listing *l, json_t **entry)
{
	return roster_next(&l->roster, &l->history->store, false, entry);
}

static bool next_host(struct listing *l, json_t **entry)
{
	struct host_view host;

	while (l->passed < l->snapshot.count) {
		struct port port = port_from(&l->snapshot.records[l->passed++]->port);

		host_find(&host, &l->history->store.ports, &port);
		if (!host.count || map_get(&l->hosts, host.ports[0]->port.guid))
			continue;
		*entry = map_put(&l->hosts, host.ports[0]->port.guid, l) ? NULL : json_host(&host);
		return true;
	}
	return false;
}

static bool next_fault(struct listing *l, json_t **entry)
{
	const struct fault *f = NULL;

	while (!f && l->passed < l->topic_count)
		f = fault_set_find(&l->history->ledger.set, l->topics[l->passed++]);
	if (f)
		*entry = json_fault(f, clock_wall());
	return f;
}

static int choose_ports(struct listing *l, enum listed listed UNUSED, const struct filter *filter)
{
	return ports_snapshot(&l->history->store.ports, filter, PORTS_ALL, &l->snapshot);
}

static int fill_roster(struct listing *l, enum listed listed, const struct filter *filter)
{
	return roster_fill(&l->roster, &l->history->store, listed, filter);
}

static int choose_faults(struct listing *l, enum listed listed UNUSED, const struct filter *filter)
{
	foreach_fault(f, &l->history->ledger.set) {
		if (!fault_is_open(f) || fault_is_absorbed(f) ||
		    !fault_matches(f, filter, &l->history->store))
			continue;
		uint64_t *added = ARRAY_APPEND(l->topics, l->topic_count);

		if (!added)
			return -1;
		*added = f->topic;
	}
	return 0;
}

static const struct kind {
	const char *name;
	int (*choose)(struct listing *l, enum listed listed, const struct filter *filter);
	/* Returns false if none is left. */
	bool (*next)(struct listing *l, json_t **entry);
} kinds[] = {
	[LIST_PORTS] = { "ports", choose_ports, next_port },
	[LIST_LINKS] = { "links", fill_roster, next_of_roster },
	[LIST_SWITCHES] = { "switches", fill_roster, next_of_roster },
	[LIST_HOSTS] = { "hosts", choose_ports, next_host },
	[LIST_FAULTS] = { "faults", choose_faults, next_fault },
};

static void send_slice(void *arg)
{
	struct listing *l = arg;
	struct buffer out = { 0 };
	char id[ID_TEXT_LEN];
	bool is_last = false;
	json_t *entry;

	if (!l->begun)
		buffer_printf(&out, "{\"id\":\"%s\",\"%s\":[", id_format(id, l->id), l->kind->name);
	l->begun = true;
	while (out.len < SLICE_BYTES && !out.failed) {
		is_last = !l->kind->next(l, &entry);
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
	map_free(&l->hosts, NULL);
	roster_free(&l->roster);
	free(l->topics);
	free(l);
}

static const struct responder responder = { .on_drained = send_slice, .release = release };

static size_t bytes_held(const struct listing *l)
{
	return snapshot_bytes(&l->snapshot) + roster_bytes(&l->roster) +
	       l->topic_count * sizeof(*l->topics);
}

void listing_open(const struct history *history, struct answer answer, enum listed listed,
		  const struct filter *filter)
{
	struct listing *l = calloc(1, sizeof(*l));

	if (l) {
		*l = (struct listing){ .answer = answer,
				       .history = history,
				       .kind = &kinds[listed],
				       .id = history->latest };
		conn_set_responder(answer.conn, &responder, l);
	}
	if (!l || l->kind->choose(l, listed, filter) < 0 ||
	    !conn_can_afford(answer.conn, bytes_held(l))) {
		answer_refusal(answer.conn, 503, SHORT_OF_MEMORY);
		return;
	}
	if (conn_charge(answer.conn, bytes_held(l)) && answer_begin(&answer, "application/json"))
		send_slice(l);
}
