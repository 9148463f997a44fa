/* SPDX-License-Identifier: BSD-2-Clause */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "common/util/array.h"
#include "common/util/need.h"
#include "tests/unit/world.h"

#define GUID_BASE UINT64_C(0x0002c90300000000)

#define PREFIX (UINT64_C(0xfe80) << 48)
#define ROUND_TRIP 100
#define HARDWARE_ROUND_TRIP (3 * MSEC)

uint32_t world_random(struct world *w, uint32_t below)
{
	return (uint32_t)(hash_mix(++w->random) % below);
}

uint64_t world_guid(int node)
{
	return GUID_BASE + (uint64_t)node;
}

int world_node_of(const struct port *port)
{
	return (int)(port->guid - GUID_BASE);
}

/* A restored tracker may know of ports that this world never had. */
static void set_status(struct world *w, uint64_t guid, struct port_status status)
{
	if (guid >= GUID_BASE && guid < world_guid(w->node_count))
		w->nodes[guid - GUID_BASE].status = status;
}

static void on_status(void *arg, const struct port_status *status)
{
	set_status(arg, status->port.guid, *status);
}

static void on_link(void *arg, const struct link_status *status)
{
	struct world *w = arg;

	if (!w->quiet && store_set_link(&w->published, status) < 0)
		abort();
}

static void on_switch(void *arg, const struct switch_status *status)
{
	struct world *w = arg;

	if (!w->quiet && store_set_switch(&w->published, status) < 0)
		abort();
}

static void on_finding(void *arg UNUSED, const struct event *finding UNUSED)
{
}

static void on_traffic(void *arg UNUSED, const struct traffic_reading *reading UNUSED)
{
}

static void on_route_record(void *arg UNUSED, const struct route_record *record UNUSED)
{
}

static void on_forget_node(void *arg, uint64_t guid)
{
	struct world *w = arg;

	set_status(w, guid, (struct port_status){ 0 });
	store_forget_switch(&w->published, guid);
}

static void on_forget_link(void *arg, struct link_end end)
{
	store_forget_link(&((struct world *)arg)->published, end);
}

static void on_event(void *arg, struct event *event, const struct port_status *status)
{
	struct world *w = arg;

	event->id = (struct event_id){ 1, ++w->seq };
	*(event_is_finding(event) ? &w->last_finding : &w->last) = *event;
	if (status)
		on_status(w, status);
	if (!w->quiet)
		buffer_printf(event_is_finding(event) ? &w->findings : &w->story, "%s%s%s; ",
			      event_types[event->type].name, *event->port.name ? " " : "",
			      event->port.name);
	if (w->on_event)
		w->on_event(w, event);
}

static void on_probe(void *arg, const struct probe *probe)
{
	struct world *w = arg;
	struct pending *pending = need(ARRAY_APPEND(w->pending, w->pending_count));

	for (int hop = 1; hop <= probe->hops; hop++)
		w->routes_by_port_0 += !probe->path[hop];
	if (probe->kind == PROBE_HOST) {
		w->host_probes++;
		w->hosts_waiting++;
		w->most_hosts_waiting = MAX(w->most_hosts_waiting, w->hosts_waiting);
	} else if (probe->is_background) {
		w->table_reads++;
		w->route_reads += probe->kind == PROBE_ROUTES;
	} else if (probe_is_for_counters(probe->kind)) {
		w->counter_reads++;
	} else {
		w->link_probes++;
	}
	*pending = (struct pending){
		.read_at = w->now + 1 + world_random(w, w->jitter + 1),
		.due = NEVER,
		.probe = *probe,
	};
}

int64_t world_wall(const struct world *w)
{
	return w->now + w->skipped + 1700000000 * SEC;
}

static struct moment moment_of(const struct world *w)
{
	return (struct moment){ w->now, world_wall(w) };
}

static void new_tracker(struct world *w, const struct inventory *told)
{
	struct tracker_output output = { w,	    on_event,	on_status,	on_link,
					 on_switch, on_finding, on_forget_node, on_forget_link,
					 on_probe,  on_traffic, on_route_record };

	tracker_free(w->tracker);
	store_free(&w->published);
	store_init(&w->published);
	w->tracker = need(tracker_new(world_guid(w->home), &output, moment_of(w)));
	if (told)
		tracker_restore(w->tracker, told);
	tracker_set_prober(w->tracker, true);
	w->pending_count = w->hosts_waiting = 0;
	w->wake = w->now;
}

void world_restart(struct world *w, const struct inventory *told)
{
	new_tracker(w, told);
	w->master = w->home;
	w->sweep_step = 0;
	w->last_report = SWEEP_NAMES;
}

void world_move_home(struct world *w, int home)
{
	w->home = home;
	world_restart(w, NULL);
}

void world_copy_fabric(struct world *to, const struct world *from)
{
	for (int i = 0; i < from->cable_count; i++) {
		uint8_t swept = to->cables[i].swept;

		to->cables[i] = from->cables[i];
		to->cables[i].swept = swept;
	}
	for (int i = 0; i < from->node_count; i++) {
		memcpy(to->nodes[i].cable, from->nodes[i].cable, sizeof(from->nodes[i].cable));
		to->nodes[i].crashed = from->nodes[i].crashed;
	}
}

static bool stands_by(const struct world *w)
{
	return w->master != w->home;
}

struct world *world_new(uint64_t seed, size_t nodes)
{
	struct world *w = need(calloc(1, sizeof(*w)));

	w->nodes = need(calloc(nodes, sizeof(*w->nodes)));
	w->cables = need(calloc(4 * nodes, sizeof(*w->cables)));
	w->random = seed << 32;
	w->now = 1000 * SEC;
	buffer_add(&w->story, "", 0);
	buffer_add(&w->findings, "", 0);
	store_init(&w->published);
	world_restart(w, NULL);
	return w;
}

void world_free(struct world *w)
{
	tracker_free(w->tracker);
	store_free(&w->published);
	buffer_free(&w->story);
	buffer_free(&w->findings);
	for (int i = 0; i < w->node_count; i++)
		free(w->nodes[i].table);
	free(w->nodes);
	free(w->cables);
	free(w->pending);
	free(w);
}

static int add_node(struct world *w, const char *prefix, int number, bool is_switch)
{
	struct world_node *n = &w->nodes[w->node_count];

	n->is_switch = is_switch;
	n->lid = w->node_count < LID_MAX ? (uint16_t)(w->node_count + 1) : 0;
	snprintf(n->name, sizeof(n->name), "%s%d", prefix, number);
	return w->node_count++;
}

int world_switch(struct world *w, const char *prefix, int number)
{
	return add_node(w, prefix, number, true);
}

int world_host(struct world *w, const char *prefix, int number, int on)
{
	int node = add_node(w, prefix, number, false);

	if (on >= 0)
		world_cable(w, node, on);
	return node;
}

int world_cable(struct world *w, int a, int b)
{
	struct world_cable *c = &w->cables[w->cable_count++];

	*c = (struct world_cable){ .node = { a, b }, .state = PORT_INIT, .rate = { 4, SPEED_NDR } };
	for (int i = 0; i < 2; i++) {
		c->num[i] = ++w->nodes[c->node[i]].ports;
		w->nodes[c->node[i]].cable[c->num[i]] = w->cable_count;
	}
	return w->cable_count - 1;
}

struct world *world_tree(int leaves, int hosts, int spines)
{
	struct world *w = world_new(0, (size_t)leaves * (size_t)(hosts + 1) + (size_t)spines);

	for (int i = 0; i < leaves * hosts; i++)
		world_host(w, "n", i, -1);
	for (int i = 0; i < leaves + spines; i++)
		world_switch(w, i < leaves ? "leaf" : "spine", i < leaves ? i : i - leaves);
	/* A host's cable has the host's own number. */
	for (int i = 0; i < leaves * hosts; i++)
		world_cable(w, i, leaves * hosts + i / hosts);
	for (int i = 0; i < leaves * spines; i++)
		world_cable(w, leaves * hosts + i / spines, leaves * hosts + leaves + i % spines);
	for (int i = 0; i < leaves; i++)
		w->nodes[leaves * hosts + i].ports += hosts + spines < WORLD_PORTS;
	return w;
}

struct world *world_at_random(uint64_t seed, size_t nodes, struct world_shape shape)
{
	struct world *w = world_new(seed, nodes);
	int switches = 1 + (int)world_random(w, shape.switches_max);

	world_host(w, "n", 0, -1);
	for (int i = 1; i <= switches; i++)
		world_cable(w, world_switch(w, "s", i),
			    i == 1 ? 0 : 1 + (int)world_random(w, i - 1));
	for (int i = (int)world_random(w, shape.spare_cables_max + 1); i; i--)
		world_cable(w, 1 + (int)world_random(w, switches),
			    1 + (int)world_random(w, switches));
	for (int i = 1; i <= shape.hosts; i++)
		world_host(w, "n", i, 1 + (int)world_random(w, switches));
	for (int i = 1; i <= switches; i++)
		w->nodes[i].ports += shape.free_ports;
	return w;
}

int world_find(const struct world *w, const char *name)
{
	for (int i = 0; i < w->node_count; i++) {
		if (!strcmp(w->nodes[i].name, name))
			return i;
	}
	abort();
}

static struct world_cable *cable_at(const struct world *w, int node, unsigned int num)
{
	int index = num <= WORLD_PORTS ? w->nodes[node].cable[num] : 0;

	return index ? &w->cables[index - 1] : NULL;
}

static int far_side(const struct world_cable *c, int node, unsigned int num)
{
	return c->node[0] == node && c->num[0] == num;
}

void world_search(struct world *w, enum port_state least)
{
	int *queue = need(calloc((size_t)w->node_count, sizeof(int))), count = 1;

	queue[0] = w->home;
	for (int i = 0; i < w->node_count; i++)
		w->nodes[i].found = i == w->home;
	for (int i = 0; i < count; i++) {
		for (unsigned int num = 1; num <= w->nodes[queue[i]].ports; num++) {
			const struct world_cable *c = cable_at(w, queue[i], num);

			if (!c)
				continue;
			int far = c->node[far_side(c, queue[i], num)];

			if (c->state >= least && !w->nodes[far].found && !w->nodes[far].mute) {
				w->nodes[far].found = true;
				queue[count++] = far;
			}
		}
	}
	free(queue);
}

void world_trap(struct world *w, int node)
{
	/* Switches send their traps to the master alone. */
	if (stands_by(w) || w->nodes[w->home].sm_is_dead)
		return;
	if (w->is_hardware && w->now - w->nodes[node].trap_at < SEC)
		return;
	w->nodes[node].trap_is_held = w->holds_traps && w->sweep_step % 5 == 3;
	if (w->nodes[node].trap_is_held)
		return;
	w->nodes[node].trap_at = w->now;
	tracker_notice(w->tracker, &(struct notice){ .generic = true,
						     .number = 128,
						     .issuer_guid = world_guid(node) });
	w->wake = w->now;
}

static void set_link(struct world *w, struct world_cable *c, enum port_state state)
{
	c->state = state;
	c->trained_at = 0;
	for (int i = 0; i < 2; i++) {
		w->nodes[c->node[i]].shows_change = true;
		if (w->nodes[c->node[i]].is_switch && (int)world_random(w, 100) >= w->trap_loss)
			world_trap(w, c->node[i]);
	}
}

void world_set(struct world *w, int cable, bool plugged)
{
	if (plugged && w->is_hardware)
		w->cables[cable].trained_at = w->now + 5 * SEC + world_random(w, 25 * SEC);
	else
		set_link(w, &w->cables[cable], plugged ? PORT_INIT : PORT_DOWN);
}

static void train_links(struct world *w)
{
	for (struct world_cable *c = w->cables; c < w->cables + w->cable_count; c++) {
		if (c->trained_at && c->trained_at <= w->now)
			set_link(w, c, PORT_INIT);
	}
}

void world_give_keys(struct world *w)
{
	struct port_keys keys = { 0 };

	for (int i = 0; i < w->node_count; i++) {
		for (unsigned int num = 0; num <= w->nodes[i].ports; num++) {
			const struct world_cable *c = cable_at(w, i, num);
			int owner = c ? c->node[far_side(c, i, num)] : i;

			if (c || !num)
				*(struct port_key *)need(ARRAY_APPEND(keys.all, keys.count)) =
					(struct port_key){ world_guid(i), w->nodes[owner].m_key,
							   num };
		}
	}
	tracker_set_keys(w->tracker, KEY_M, &keys);
}

static struct rate rate_as_read(const struct world *w, const struct world_cable *c, bool with_flag)
{
	bool is_hidden = w->hides_speeds && !with_flag && c->rate.speed >= SPEED_FDR;

	return (struct rate){ c->rate.lanes, is_hidden ? SPEED_QDR : c->rate.speed };
}

void world_move(struct world *w, int cable, int to)
{
	struct world_cable *c = &w->cables[cable];
	int end = w->nodes[c->node[1]].is_switch ? 1 : 0;
	uint8_t num = 1;

	while (w->nodes[to].cable[num])
		num++;
	if (num > w->nodes[to].ports)
		abort();
	world_set(w, cable, false);
	c->swept = PORT_DOWN;
	w->nodes[c->node[end]].cable[c->num[end]] = 0;
	c->node[end] = to;
	c->num[end] = num;
	w->nodes[to].cable[num] = cable + 1;
	world_set(w, cable, true);
}

/* The port by which a switch sends to @lid: the first of a shortest path, or 255. */
static uint8_t out_port(const struct world *w, int sw, uint16_t lid)
{
	if (w->nodes[sw].misrouted_lid == lid)
		return w->nodes[sw].wrong_port;
	int *queue = need(calloc((size_t)w->node_count, sizeof(int))), count = 1;
	uint8_t *ports = need(calloc((size_t)w->node_count, 1));

	queue[0] = lid - 1;
	for (int i = 0; i < count; i++) {
		for (unsigned int num = 1; num <= w->nodes[queue[i]].ports; num++) {
			const struct world_cable *c = cable_at(w, queue[i], num);
			int far = c ? far_side(c, queue[i], num) : 0;

			if (c && c->state == PORT_ACTIVE && w->nodes[c->node[far]].is_switch &&
			    !ports[c->node[far]]) {
				ports[c->node[far]] = c->num[far];
				queue[count++] = c->node[far];
			}
		}
	}
	uint8_t port = ports[sw] ? ports[sw] : UINT8_MAX;

	free(queue);
	free(ports);
	return port;
}

/* Only a wrong entry stops it, so without one there is no need to follow the route. */
static bool route_works(const struct world *w, int from, int to)
{
	bool any_wrong = false;

	for (int i = 0; w->has_wrong_routes && i < w->node_count; i++)
		any_wrong |= w->nodes[i].misrouted_lid == w->nodes[to].lid;
	for (int hops = 0; any_wrong && from != to; hops++) {
		uint8_t num = w->nodes[from].is_switch ? out_port(w, from, w->nodes[to].lid) : 1;
		const struct world_cable *c = cable_at(w, from, num);

		if (!c || hops > HOPS_MAX || (hops && !w->nodes[from].is_switch))
			return false;
		from = c->node[far_side(c, from, num)];
	}
	return true;
}

void world_misroute(struct world *w, int sw, int to, uint8_t port)
{
	w->has_wrong_routes = true;
	w->nodes[sw].misrouted_lid = w->nodes[to].lid;
	w->nodes[sw].wrong_port = port;
}

/* The node that a probe reaches, or -1. */
static int follow(const struct world *w, const struct probe *probe)
{
	int node = w->home;

	if (probe_is_for_counters(probe->kind) || probe_is_for_register(probe->kind))
		return w->nodes[probe->lid - 1].crashed || w->nodes[probe->lid - 1].mute ?
			       -1 :
			       probe->lid - 1;
	if (probe->kind == PROBE_HOST) {
		node = probe->lid - 1;
		bool has_lid = w->nodes[node].lid == probe->lid;
		bool linked = false;

		for (unsigned int plane = 1; plane <= w->nodes[node].ports; plane++)
			linked |= cable_at(w, node, plane)->state == PORT_ACTIVE;
		bool arrives = has_lid && linked && probe->sl == w->nodes[node].sl &&
			       route_works(w, w->home, node) && route_works(w, node, w->home);

		return arrives && !w->nodes[node].crashed ? node : -1;
	}
	bool drops_port_reads = false;

	for (int hop = 1; hop <= probe->hops; hop++) {
		const struct world_cable *c = cable_at(w, node, probe->path[hop]);

		if (!c || c->state == PORT_DOWN)
			return -1;
		drops_port_reads |= c->drops_port_reads;
		node = c->node[far_side(c, node, probe->path[hop])];
		if (w->nodes[node].mute)
			return -1;
	}
	return drops_port_reads && !w->nodes[node].is_switch ? -1 : node;
}

static bool runs_sm(const struct world *w, int node)
{
	return (node == w->home || node == w->master) && !w->nodes[node].sm_is_dead;
}

/* The port by which a directed probe comes to the node at its end. */
static uint8_t entry_port(const struct world *w, const struct probe *probe)
{
	struct probe shorter = *probe;

	if (!probe->hops)
		return 1;
	shorter.hops--;
	int before = follow(w, &shorter);
	const struct world_cable *c = cable_at(w, before, probe->path[probe->hops]);

	return c->num[far_side(c, before, probe->path[probe->hops])];
}

static void fill_counters(const struct world *w, int node, const struct probe *probe,
			  struct probe_reply *reply)
{
	static const uint64_t narrow_max[COUNTERS] = {
		65535, 255, 65535, 15, 15, 255, 65535, 65535
	};

	for (unsigned int num = 1; num <= w->nodes[node].ports; num++) {
		const struct world_cable *c = cable_at(w, node, num);

		for (int i = 0;
		     c && (probe->port == num || probe->port == ALL_PORTS) && i < COUNTERS; i++) {
			reply->counters[i] += c->counters[1 - far_side(c, node, num)][i];
			if (probe->kind == PROBE_COUNTERS)
				reply->counters[i] = MIN(reply->counters[i], narrow_max[i]);
		}
	}
}

static void fill_reply(const struct world *w, int node, const struct probe *probe,
		       struct probe_reply *reply)
{
	const struct world_node *n = &w->nodes[node];
	const struct world_cable *c =
		cable_at(w, node, probe->port || n->is_switch ? probe->port : 1);

	if (world_answer_physical(w, node, probe, reply))
		return;
	if (probe->kind == PROBE_PORT_INFO) {
		reply->port = (struct port_reply){ .prefix = PREFIX,
						   .can_have_virtual_ports = n->is_recent,
						   .lid = n->lid,
						   .sm_sl = n->sl,
						   .master_lid = w->nodes[w->master].lid };
		/* Port 0 is the switch itself, and any other port without a cable is down. */
		reply->port.state = probe->port ? PORT_DOWN : PORT_ACTIVE;
		if (n->is_switch && !probe->port && w->is_hardware)
			reply->port.state = PORT_UNREAD;
		if (c) {
			reply->port.state = c->state;
			reply->port.rate = rate_as_read(w, c, !probe->plain);
			reply->port.ability = c->ability;
		}
		if (n->refuses_flag && !probe->plain)
			reply->mad_status = 0x1c;
	} else if (probe->kind == PROBE_NODE_INFO) {
		reply->node = (struct node_reply){
			.guid = world_guid(node),
			.node_guid = world_guid(node),
			.device = n->device,
			.type = n->is_switch ? NODE_SWITCH : NODE_ADAPTER,
			.port_count = n->ports,
			.num = entry_port(w, probe),
		};
	} else if (probe->kind == PROBE_COUNTER_CLASS) {
		reply->counter_class.sums_ports = !n->cannot_sum;
		reply->counter_class.has_fec = n->is_recent;
		reply->counter_class.is_wide = n->has_wide_counters;
	} else if (probe_is_for_counters(probe->kind)) {
		fill_counters(w, node, probe, reply);
	} else if (probe->kind == PROBE_SWITCH_INFO) {
		reply->switch_info.link_has_changed = n->shows_change;
		reply->switch_info.top = (uint16_t)w->node_count;
	} else if (probe->kind == PROBE_PKEYS) {
		reply->pkeys[0] = probe->port ? 0 : DEFAULT_PKEY | PKEY_FULL;
	} else if (probe->kind == PROBE_ROUTES && n->table) {
		memcpy(reply->out_ports, n->table + (probe->lid & -LIDS_PER_BLOCK), LIDS_PER_BLOCK);
	} else if (probe->kind == PROBE_ROUTES) {
		reply->out_ports[probe->lid % LIDS_PER_BLOCK] = out_port(w, node, probe->lid);
	} else if (probe->kind == PROBE_NAME) {
		memcpy(reply->description, n->name, sizeof(n->name));
	} else if (probe->kind == PROBE_SM_INFO) {
		reply->sm.guid = world_guid(node);
		reply->sm.is_master = node == w->master;
		reply->sm.is_standby = node != w->master;
	}
}

static uint64_t key_for(const struct world_node *n, enum probe_kind kind)
{
	if (probe_is_for_counters(kind))
		return n->pm_key;
	if (probe_is_for_register(kind))
		return n->vs_key;
	return kind == PROBE_HOST ? 0 : n->m_key;
}

void world_answer(struct world *w, struct pending *p)
{
	int node = follow(w, &p->probe);
	bool local = p->probe.kind != PROBE_HOST && !p->probe.hops;

	p->reply = (struct probe_reply){ .token = p->probe.token, .kind = p->probe.kind };
	if (p->probe.kind == PROBE_HOST)
		w->nodes[p->probe.lid - 1].asked++;
	if (node >= 0 && probe_is_for_register(p->probe.kind)) {
		w->nodes[node].register_reads++;
		node = w->nodes[node].drops_registers ? -1 : node;
	}
	if (node >= 0 && key_for(&w->nodes[node], p->probe.kind) &&
	    key_for(&w->nodes[node], p->probe.kind) != p->probe.key) {
		w->nodes[node].refusals++;
		node = -1;
	}
	int64_t delay = node >= 0 && p->probe.kind == PROBE_HOST ? w->nodes[node].delay : 0;

	/* As on a real fabric, a timeout takes its time, and a later reply is discarded. */
	if (node < 0 || delay > p->probe.timeout_ms * MSEC ||
	    (p->probe.kind == PROBE_SM_INFO && !runs_sm(w, node)) ||
	    (!local && (int)world_random(w, 100) < w->loss)) {
		p->reply.result = PROBE_TIMED_OUT;
		p->due = w->now + p->probe.timeout_ms * MSEC;
		return;
	}
	fill_reply(w, node, &p->probe, &p->reply);
	p->due = w->now + (w->is_hardware ? HARDWARE_ROUND_TRIP : ROUND_TRIP) +
		 world_random(w, w->jitter + 1) + delay;
}

/* Returns when the prober next has something to do. */
static int64_t run_prober(struct world *w)
{
	int64_t next = NEVER;
	size_t kept = 0;

	for (size_t i = 0; i < w->pending_count; i++) {
		struct pending *p = &w->pending[i];

		if (p->due == NEVER && p->read_at <= w->now)
			world_answer(w, p);
		if (p->due <= w->now) {
			w->hosts_waiting -= p->probe.kind == PROBE_HOST;
			tracker_reply(w->tracker, &p->reply);
			w->wake = w->now;
			continue;
		}
		next = MIN(next, p->due == NEVER ? p->read_at : p->due);
		w->pending[kept++] = *p;
	}
	w->pending_count = kept;
	return next;
}

void world_run(struct world *w, int64_t duration)
{
	for (int64_t end = w->now + duration;;) {
		tracker_set_time(w->tracker, moment_of(w));
		if (w->is_hardware)
			train_links(w);
		int64_t next = w->frozen ? NEVER : run_prober(w);

		if (w->wake <= w->now) {
			size_t before = w->pending_count;

			int64_t began = clock_mono();

			w->wake = tracker_run(w->tracker);
			int64_t took = clock_mono() - began;

			w->tracker_time += took;
			w->longest_run = MAX(w->longest_run, took);
			if (w->pending_count > before && !w->frozen)
				next = w->now + 1;
		}
		if (w->now == end)
			return;
		w->now = MIN(MAX(MIN(next, w->wake), w->now + 1), end);
	}
}

static void report(struct world *w, enum sweep_kind kind)
{
	size_t nodes = (size_t)w->node_count, ports = 0, all_ports = 0;
	struct sweep s = {
		.kind = kind, .started = w->sweep_started, .ended = w->now, .prefix = PREFIX
	};

	if (stands_by(w) && kind != SWEEP_STANDBY)
		return;
	w->last_report = kind;
	for (size_t i = 0; i < nodes; i++)
		all_ports += w->nodes[i].ports;
	s.nodes = need(calloc(nodes + 1, sizeof(*s.nodes)));
	s.ports = need(calloc(all_ports + 1, sizeof(*s.ports)));
	for (size_t i = 0; i < nodes; i++) {
		const struct world_node *n = &w->nodes[i];
		struct sweep_node *out = &s.nodes[s.node_count];

		if (!n->swept)
			continue;
		s.node_count++;
		*out = (struct sweep_node){
			.guid = GUID_BASE + i,
			.node_guid = GUID_BASE + i,
			.m_key = n->m_key,
			.first_port = (uint32_t)ports,
			.lid = n->lid,
			.device = n->device,
			.type = n->is_switch ? NODE_SWITCH : NODE_ADAPTER,
			.sm_sl = n->sl,
			.num = n->ports,
		};
		memcpy(out->name, n->name, sizeof(n->name));
		for (unsigned int num = 1; num <= n->ports; num++) {
			const struct world_cable *c = cable_at(w, (int)i, num);

			if (!c) {
				s.ports[ports++].state = PORT_DOWN;
				continue;
			}
			int far = far_side(c, (int)i, num);
			bool linked = c->swept > PORT_DOWN && w->nodes[c->node[far]].swept;

			s.ports[ports++] =
				(struct sweep_port){ linked ? world_guid(c->node[far]) : 0,
						     c->num[far],
						     c->swept,
						     false,
						     0,
						     rate_as_read(w, c, false),
						     c->ability };
		}
	}
	if (w->before_report)
		w->before_report();
	w->tracker_time -= clock_mono();
	tracker_sweep(w->tracker, &s);
	w->tracker_time += clock_mono();
	free(s.nodes);
	free(s.ports);
	w->wake = w->now;
}

static void activate(struct world *w)
{
	world_search(w, PORT_INIT);
	for (struct world_cable *c = w->cables; c < w->cables + w->cable_count; c++) {
		const struct world_node *a = &w->nodes[c->node[0]], *b = &w->nodes[c->node[1]];

		if (c->swept == PORT_INIT && c->state == PORT_INIT && a->swept && b->swept &&
		    a->found && b->found)
			c->swept = c->state = PORT_ACTIVE;
		/* OpenSM resets a link whose other end it did not find. */
		if (c->swept == PORT_ACTIVE && c->state == PORT_ACTIVE && a->swept != b->swept)
			c->swept = c->state = PORT_INIT;
	}
}

static void discover(struct world *w)
{
	world_search(w, PORT_INIT);
	for (int i = 0; i < w->node_count; i++)
		w->nodes[i].swept = w->nodes[i].found;
	for (int i = 0; i < w->cable_count; i++)
		w->cables[i].swept = w->cables[i].state;
}

void world_stand_by(struct world *w, int master)
{
	w->sweep_started = w->now;
	w->sweep_step = 0;
	w->master = master;
	tracker_sweep_started(w->tracker);
	discover(w);
	tracker_standby(w->tracker, world_guid(master));
	report(w, SWEEP_STANDBY);
	world_run(w, 1);
}

void world_replace_engine(struct world *w, const struct inventory *told)
{
	w->now++;
	new_tracker(w, told);
	tracker_take_over(w->tracker);
	if (stands_by(w))
		tracker_standby(w->tracker, world_guid(w->master));
	/* The tap repeats the tables, unless a sweep is about to bring new ones. */
	if (!stands_by(w) && w->sweep_step % 5)
		tracker_sweep_started(w->tracker);
	else if (w->last_report != SWEEP_NAMES)
		report(w, w->last_report);
}

void world_take_over(struct world *w)
{
	w->last_report = SWEEP_NAMES;
	w->master = w->home;
	w->sweep_step = 0;
}

static void finish_routing(struct world *w)
{
	tracker_set_sm_routing(w->tracker, false);
	for (int i = 0; i < w->node_count; i++) {
		if (w->nodes[i].trap_is_held)
			world_trap(w, i);
	}
}

void world_sweep_step(struct world *w)
{
	switch (w->sweep_step++ % 5) {
	case 0:
		w->sweep_started = w->now;
		if (!stands_by(w))
			tracker_sweep_started(w->tracker);
		break;
	case 1:
		discover(w);
		if (cable_at(w, w->home, 1)->state == PORT_DOWN) {
			report(w, SWEEP_CUT_OFF);
			w->sweep_step = 0;
		}
		break;
	case 2:
		report(w, SWEEP_DISCOVERED);
		for (int i = 0; i < w->node_count; i++)
			w->nodes[i].shows_change = false;
		tracker_set_sm_routing(w->tracker, w->holds_traps && !stands_by(w));
		break;
	case 3:
		finish_routing(w);
		activate(w);
		if (w->has_tables)
			world_route(w);
		break;
	default:
		report(w, SWEEP_ROUTED);
	}
	world_run(w, 1);
}

void world_sweep(struct world *w)
{
	while (w->sweep_step % 5)
		world_sweep_step(w);
	do
		world_sweep_step(w);
	while (w->sweep_step % 5);
	world_run(w, MSEC);
}
