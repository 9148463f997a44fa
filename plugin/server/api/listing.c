/* SPDX-License-Identifier: BSD-2-Clause */
#include <stdlib.h>

#include "common/faults/fault_text.h"
#include "common/model/store/host.h"
#include "common/util/array.h"
#include "common/util/map.h"
#include "plugin/server/api/listing.h"
#include "plugin/server/http/sliced.h"

struct listing {
	struct sliced_answer sliced;
	const struct history *history;
	const struct kind *kind;
	struct event_id id;
	struct port_list snapshot; /* of ports, also for hosts */
	struct map hosts; /* the hosts already listed, by the GUID of their first port */
	struct pending_list pending;
	uint64_t *topics; /* of faults */
	size_t topic_count;
	size_t passed, sent;
};

static bool next_port(struct listing *l, json_t **entry)
{
	if (l->passed == l->snapshot.count)
		return false;
	struct port_status status = status_from(l->snapshot.records[l->passed++]);

	*entry = json_port_status(&status, NULL);
	return true;
}

static bool next_pending(struct listing *l, json_t **entry)
{
	return pending_list_next(&l->pending, &l->history->store, false, entry);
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
		f = fault_set_find(&l->history->fault_record.set, l->topics[l->passed++]);
	if (f)
		*entry = json_fault(f, clock_wall());
	return f;
}

static int choose_ports(struct listing *l, enum listed listed UNUSED, const struct filter *filter)
{
	return ports_select(&l->history->store.ports, filter, PORTS_ALL, &l->snapshot);
}

static int choose_pending(struct listing *l, enum listed listed, const struct filter *filter)
{
	return pending_list_fill(&l->pending, &l->history->store, listed, filter);
}

static int choose_faults(struct listing *l, enum listed listed UNUSED, const struct filter *filter)
{
	foreach_fault(f, &l->history->fault_record.set) {
		if (!fault_is_open(f) || fault_is_redundant(f) ||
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
	[LIST_LINKS] = { "links", choose_pending, next_pending },
	[LIST_SWITCHES] = { "switches", choose_pending, next_pending },
	[LIST_HOSTS] = { "hosts", choose_ports, next_host },
	[LIST_FAULTS] = { "faults", choose_faults, next_fault },
};

static bool write_next(struct sliced_answer *sliced, struct buffer *out)
{
	struct listing *l = (struct listing *)sliced;
	char id[ID_TEXT_LEN];
	json_t *entry;

	if (!l->sent)
		buffer_printf(out, "{\"id\":\"%s\",\"%s\":[", id_format(id, l->id), l->kind->name);
	if (!l->kind->next(l, &entry)) {
		buffer_add(out, "]}\n", 3);
		return false;
	}
	if (l->sent++)
		buffer_add(out, ",\n", 2);
	json_append(out, entry);
	return true;
}

static void release(struct sliced_answer *sliced)
{
	struct listing *l = (struct listing *)sliced;

	port_list_free(&l->snapshot);
	map_free(&l->hosts, NULL);
	pending_list_free(&l->pending);
	free(l->topics);
	free(l);
}

static size_t bytes_held(const struct listing *l)
{
	return port_list_bytes(&l->snapshot) + pending_list_bytes(&l->pending) +
	       l->topic_count * sizeof(*l->topics);
}

void listing_open(const struct history *history, struct answer answer, enum listed listed,
		  const struct filter *filter)
{
	struct listing *l = calloc(1, sizeof(*l));

	if (!l) {
		answer_refusal(answer.conn, 503, SHORT_OF_MEMORY);
		return;
	}
	*l = (struct listing){ .sliced = { answer, write_next, release },
			       .history = history,
			       .kind = &kinds[listed],
			       .id = history->latest };
	bool is_ready = l->kind->choose(l, listed, filter) == 0;

	sliced_answer_begin(&l->sliced, is_ready, bytes_held(l), "application/json");
}
