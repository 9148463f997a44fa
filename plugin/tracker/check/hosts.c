/* SPDX-License-Identifier: BSD-2-Clause */
/* Compares each host with those that are named like it. */
#include <string.h>

#include "common/model/store/host.h"
#include "common/util/text.h"
#include "plugin/tracker/check/inspections.h"
#include "plugin/tracker/check/like.h"

/* The ports of one host, with the lowest GUID first. */
struct host_ports {
	struct node *all[HOST_PORTS_MAX + 1];
	size_t count;
};

/* Returns false unless @n is the port that stands for its host. */
static bool find_host(const struct graph *g, struct node *n, struct host_ports *host)
{
	if (!has_been_told(n) || !*n->port.host || !has_kernel(n))
		return false;
	size_t others = graph_siblings(g, n, host->all + 1);
	bool is_any_listed = is_listed(n);

	host->all[0] = n;
	host->count = 1;
	for (size_t i = 1; i <= others; i++) {
		if (!has_been_told(host->all[i]))
			continue;
		if (host->all[i]->port.guid < n->port.guid)
			return false;
		is_any_listed |= is_listed(host->all[i]);
		host->all[host->count++] = host->all[i];
	}
	return is_any_listed;
}

uint64_t rail_group(const struct node *n)
{
	struct port port = port_from(&n->port);
	const char *device = port_device(&port);

	return hash_pair(host_family(port.host),
			 text_hash(device, strcspn(device, " ")) + port.num);
}

static const struct node *same_rail(const struct host_ports *host, const struct node *rail)
{
	for (size_t i = 0; i < host->count; i++) {
		if (rail_group(host->all[i]) == rail_group(rail))
			return host->all[i];
	}
	return NULL;
}

/* Finds a host with @usual ports that has the same rail as @n on the same switch. */
static bool find_neighbour(const struct graph *g, const struct node *n, uint32_t usual,
			   struct host_ports *found)
{
	const struct node *leaf = graph_uplink(g, n);

	if (!leaf)
		return false;
	foreach_cable(c, leaf) {
		struct node *other = far_end(c, leaf)->node;

		if (is_switch(other) || !is_listed(other) || rail_group(other) != rail_group(n))
			continue;
		found->all[0] = other;
		found->count = 1 + graph_siblings(g, other, found->all + 1);
		if (found->count == usual)
			return true;
	}
	return false;
}

static bool has_disabled_port(const struct node *sw)
{
	for (unsigned int num = 1; sw && num < slot_count(sw); num++) {
		if (sw->slots[num].is_disabled && !sw->slots[num].cable)
			return true;
	}
	return false;
}

/* Names the rails that @neighbour has and @host lacks. Returns false if all are out of service. */
static bool describe_missing(struct buffer *text, const struct graph *g,
			     const struct host_ports *host, const struct host_ports *neighbour)
{
	char rail[NAME_LEN], leaf[END_NAME_LEN];
	size_t missing = 0, disabled = 0;

	for (size_t i = 0; i < neighbour->count; i++) {
		const struct node *uplink = graph_uplink(g, neighbour->all[i]);
		struct port port = port_from(&neighbour->all[i]->port);

		if (same_rail(host, neighbour->all[i]) || !uplink)
			continue;
		disabled += has_disabled_port(uplink);
		buffer_printf(text, "%s%s on %s", missing++ ? ", " : "; its neighbours have ",
			      rail_name(rail, &port), node_name(leaf, uplink));
	}
	/* Its devices are numbered otherwise, so the names say nothing. */
	if (missing != neighbour->count - host->count)
		buffer_free(text);
	return !missing || disabled < missing;
}

/* Names the rails that @host lacks, by any host like it that has @usual ports. */
static void describe_by_family(struct buffer *text, const struct graph *g,
			       const struct host_ports *host, uint32_t usual)
{
	uint64_t family = host_family(host->all[0]->port.host);
	struct host_ports other = { .count = 0 };
	char rail[NAME_LEN];
	size_t missing = 0;

	foreach_node(n, &g->ports) {
		if (host_family(n->port.host) == family && find_host(g, n, &other) &&
		    other.count == usual)
			break;
	}
	for (size_t i = 0; other.count == usual && i < other.count; i++) {
		struct port port = port_from(&other.all[i]->port);

		if (!same_rail(host, other.all[i]))
			buffer_printf(text, "%s%s", missing++ ? ", " : "; it lacks ",
				      rail_name(rail, &port));
	}
	if (missing != usual - host->count)
		buffer_free(text);
}

static void note_missing_rails(const struct inspected *in, const struct host_ports *host,
			       uint32_t usual)
{
	struct host_ports neighbour;
	struct buffer which = { 0 };
	char name[END_NAME_LEN];
	bool has_neighbour = find_neighbour(in->graph, host->all[0], usual, &neighbour);

	if (!has_neighbour)
		describe_by_family(&which, in->graph, host, usual);
	struct event e = finding_about(EVENT_CHECK_MISSING_RAIL, whole(host->all[0]));

	if (has_neighbour && !describe_missing(&which, in->graph, host, &neighbour))
		e.caveats = CAVEAT_DISABLED;
	finding_say(&e, "%s has %zu %s, and hosts like it have %u%s%s",
		    node_name(name, host->all[0]), host->count,
		    plural(host->count, "port", "ports"), usual, which.len ? which.data : "",
		    e.caveats ? ", where a port is disabled" : "");
	finding_list(in->findings, &e, SETTLING_DELAY);
	buffer_free(&which);
}

/* A port that is down has its own fault, and one that was retired is not missed. */
void inspect_rails(const struct inspected *in)
{
	struct like like = { 0 };
	struct host_ports host;
	uint32_t usual;

	foreach_node(n, &in->graph->ports) {
		if (find_host(in->graph, n, &host))
			like_count(&like, host_family(n->port.host), (uint32_t)host.count);
	}
	foreach_node(n, &in->graph->ports) {
		if (!n->is_planned && find_host(in->graph, n, &host) &&
		    like_differs(&like, host_family(n->port.host), (uint32_t)host.count, &usual) &&
		    usual > host.count)
			note_missing_rails(in, &host, usual);
	}
	like_free(&like);
}

void inspect_names(const struct inspected *in)
{
	char name[END_NAME_LEN], place[END_NAME_LEN];

	foreach_node(n, &in->graph->ports) {
		const struct cable *c = own_cable(n);

		if (is_listed(n) && !*n->port.host && has_kernel(n) && c)
			finding_on(in->findings, EVENT_CHECK_DEFAULT_NAME, c, BOOT_DELAY,
				   "the adapter on %s is called \"%s\", which names no host",
				   end_name(place, *far_end(c, n)), node_name(name, n));
	}
}

static bool is_probed(const struct node *n)
{
	return is_listed(n) && has_kernel(n) && *n->port.host;
}

/* A port that has answered at some time gets a host.down instead. */
static bool has_never_answered(const struct node *n)
{
	return is_probed(n) && !n->host.has_ever_answered && n->host.misses >= MISSES_FOR_UNHEARD;
}

/* A probe that no route or partition lets through says nothing of the kernel. */
static bool probes_get_through(const struct inspected *in, const struct node *n)
{
	const struct route_map *map = &in->breaks->mirror->map;
	const struct route_node *own = route_map_find(map, in->graph->root->port.guid),
				*other = route_map_find(map, n->port.guid);
	int64_t fell_at = in->links->switch_cable_fell_at;

	if (fell_at && in->now->mono - fell_at < REPAIR_TIME && in->sweeps->routed_from < fell_at)
		return false;
	if (!own || !other)
		return true;
	bool are_limited = own->pkeys && other->pkeys &&
			   !port_has_pkey(own, DEFAULT_PKEY | PKEY_FULL) &&
			   !port_has_pkey(other, DEFAULT_PKEY | PKEY_FULL);

	return !are_limited && !route_is_broken(own, other) && !route_is_broken(other, own);
}

static void note_unanswered(const struct inspected *in, const struct like *like,
			    const struct host_ports *host)
{
	struct end subject = whole(host->all[0]);
	/* A host that has no like can be accepted too, so that it no longer counts as unchecked. */
	bool is_accepted = finding_is_accepted(in->findings, EVENT_CHECK_NO_KERNEL, subject);
	bool has_answered = false, is_exception = false;
	char name[END_NAME_LEN], rail[NAME_LEN];
	struct buffer rails = { 0 };
	uint32_t usual;

	for (size_t i = 0; i < host->count; i++) {
		const struct node *n = host->all[i];
		struct port port = port_from(&n->port);
		bool differs = has_never_answered(n) && probes_get_through(in, n) &&
			       like_differs(like, rail_group(n), false, &usual);

		has_answered |= n->host.has_ever_answered;
		is_exception |= differs;
		if (differs || (is_accepted && has_never_answered(n)))
			buffer_printf(&rails, "%s%s", rails.len ? ", " : " on ",
				      rail_name(rail, &port));
	}
	const char *told = finding_told(in->findings, EVENT_CHECK_NO_KERNEL, subject);

	if (rails.len)
		finding_at(in->findings, EVENT_CHECK_NO_KERNEL, subject,
			   is_exception ? BOOT_DELAY : 0,
			   "the kernel of %s has never answered%s, although its link is up%s",
			   node_name(name, host->all[0]), has_answered ? rails.data : "",
			   is_exception ? " and hosts like it answer" : "");
	/* Only an answer ends it, and not a new link or probes that are turned off. */
	else if (told && !has_answered)
		finding_at(in->findings, EVENT_CHECK_NO_KERNEL, subject, 0, "%s", told);
	buffer_free(&rails);
}

void inspect_kernels(const struct inspected *in)
{
	struct like like = { 0 };
	struct host_ports host;
	bool has_any = false;

	foreach_node(n, &in->graph->ports)
		has_any |= is_probed(n) && !n->host.has_ever_answered;
	if (!has_any)
		return;
	foreach_node(n, &in->graph->ports) {
		if (is_probed(n) && (n->host.has_ever_answered || has_never_answered(n)))
			like_count(&like, rail_group(n), n->host.has_ever_answered);
	}
	foreach_node(n, &in->graph->ports) {
		if (find_host(in->graph, n, &host))
			note_unanswered(in, &like, &host);
	}
	like_free(&like);
}
