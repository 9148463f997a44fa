/* SPDX-License-Identifier: BSD-2-Clause */
#include <stdio.h>
#include <string.h>

#include "common/model/json.h"
#include "common/model/store/host.h"
#include "common/util/text.h"

const char *const condition_names[CONDITIONS] = { "unknown", "up", "partial", "down", "crashed" };

static void insert(struct host_view *host, const struct port_record *p)
{
	size_t place = host->count++;

	for (; place && host->ports[place - 1]->port.guid > p->port.guid; place--)
		host->ports[place] = host->ports[place - 1];
	host->ports[place] = p;
}

/* Returns false if more ports have that key than one host can. */
static bool find_by_key(struct host_view *host, const struct port_table *table,
			const struct port *port, uint64_t key)
{
	const struct index_entry *place = NULL;
	const struct port_record *p;

	host->count = 0;
	for (size_t seen = 0; (p = ports_next_with_key(table, key, &place)); seen++) {
		if (seen == HOST_PORTS_MAX)
			return false;
		struct port other = port_from(&p->port);

		if (!p->forgotten && ports_are_of_one_host(port, &other))
			insert(host, p);
	}
	return true;
}

void host_find(struct host_view *host, const struct port_table *table, const struct port *port)
{
	if (!*port->host ||
	    !find_by_key(host, table, port, text_hash(port->host, strlen(port->host))))
		find_by_key(host, table, port, port->node_guid);
}

/* A port from the saved state has its node type; one from a server has CAVEAT_NO_KERNEL instead. */
static bool has_kernel(const struct port_record *p)
{
	return !(p->caveats & CAVEAT_NO_KERNEL) &&
	       port_has_kernel(p->port.name, p->type ? p->type : NODE_ADAPTER, 0);
}

struct port_counts {
	size_t up, down, lost, unanswered, answering, with_kernel;
	size_t awaited; /* ports that answered before, but not since their link returned */
};

static struct port_counts count_ports(const struct host_view *host)
{
	struct port_counts c = { 0 };

	for (size_t i = 0; i < host->count; i++) {
		const struct port_record *p = host->ports[i];

		c.up += p->state == STATE_UP;
		c.down += p->state == STATE_DOWN;
		c.lost += port_is_lost(p);
		c.unanswered += p->host_state == STATE_DOWN && !(p->caveats & CAVEAT_HOST_ANSWERS);
		c.answering += p->host_state == STATE_UP;
		c.with_kernel += p->state == STATE_UP && has_kernel(p);
		c.awaited += p->state == STATE_UP && p->host_state == STATE_UNKNOWN && !p->reason &&
			     p->unheard_until != NEVER && has_kernel(p);
	}
	return c;
}

bool host_is_unheard(const struct host_view *host)
{
	struct port_counts c = count_ports(host);

	return (c.with_kernel && !c.answering) || c.awaited;
}

bool host_was_unheard(const struct host_view *host, int64_t from)
{
	for (size_t i = 0; i < host->count; i++) {
		if (host->ports[i]->unheard_until <= from)
			return false;
	}
	return host->count;
}

enum condition host_condition(const struct host_view *host)
{
	struct port_counts c = count_ports(host);

	if (c.down && c.down == host->count)
		return CONDITION_DOWN;
	if (c.unanswered && !c.answering)
		return CONDITION_CRASHED;
	if (c.lost && c.up)
		return CONDITION_PARTIAL;
	if (!c.up || c.up < host->count || host_is_unheard(host))
		return CONDITION_UNKNOWN;
	return CONDITION_UP;
}

size_t hosts_count_unheard(const struct port_table *table)
{
	struct port_list all;
	struct host_view host;
	size_t count = 0;

	if (ports_select(table, &(struct filter){ 0 }, PORTS_ALL, &all) < 0)
		return table->host_states[STATE_UNKNOWN];
	for (size_t i = 0; i < all.count; i++) {
		const struct port_record *p = all.records[i];

		if (p->host_state == STATE_UP)
			continue;
		struct port port = port_from(&p->port);

		host_find(&host, table, &port);
		count += host.count && host.ports[0] == p && host_is_unheard(&host) &&
			 host_condition(&host) != CONDITION_CRASHED;
	}
	port_list_free(&all);
	return count;
}

const char *host_name(char out[NAME_LEN], const struct port *port)
{
	text_copy(out, NAME_LEN, *port->host ? port->host : port->name);
	return *text_trim(out) ? text_trim(out) : guid_format(out, port->node_guid);
}

const char *rail_name(char out[NAME_LEN], const struct port *port)
{
	const char *device = *port->host ? port_device(port) : "";

	if (*device && port->num <= 1)
		text_copy(out, NAME_LEN, device);
	else
		text_format(out, NAME_LEN, "%s%sport %u", device, *device ? " " : "", port->num);
	return out;
}

static void describe_lost(struct buffer *text, const struct host_view *host)
{
	char rail[NAME_LEN];
	size_t lost = 0;

	for (size_t i = 0; i < host->count; i++) {
		struct port port = port_from(&host->ports[i]->port);

		if (port_is_lost(host->ports[i]))
			buffer_printf(text, "%s%s", lost++ ? ", " : "has lost ",
				      rail_name(rail, &port));
	}
	buffer_printf(text, " (%zu of %zu)", lost, host->count);
}

static void describe(struct buffer *text, const struct host_view *host, enum condition condition)
{
	struct port_counts c = count_ports(host);

	if (condition == CONDITION_UP)
		buffer_printf(text, "is up");
	else if (condition == CONDITION_DOWN && host->count == 1)
		buffer_printf(text, "is down: it has lost its only port");
	else if (condition == CONDITION_DOWN)
		buffer_printf(text, "is down: it has lost all its %zu ports", host->count);
	else if (condition == CONDITION_CRASHED)
		buffer_printf(text, "has crashed: it has a link, but its kernel does not answer");
	else if (c.lost)
		describe_lost(text, host);
	else if (c.up < host->count)
		buffer_printf(text, "is not in view");
	else
		buffer_printf(text, "has %s up, but its kernel has not been heard",
			      plural(c.up, "its link", "its links"));
}

json_t *json_host(const struct host_view *host)
{
	struct port first = port_from(&host->ports[0]->port);
	enum condition condition = host_condition(host);
	json_t *ports = json_array();
	struct buffer text = { 0 };
	char room[NAME_LEN];
	const char *name = host_name(room, &first);

	for (size_t i = 0; i < host->count; i++) {
		struct port_status status = status_from(host->ports[i]);

		json_array_append_new(ports, json_port_status(&status, NULL));
	}
	buffer_printf(&text, "%s ", name);
	describe(&text, host, condition);
	return json_pack("{ss ss so so}", "name", name, "state", condition_names[condition], "text",
			 json_take_text(&text), "ports", ports);
}
