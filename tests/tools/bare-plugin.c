/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The benchmark's baseline: an OpenSM plugin that only notes the time. For each
 * trap 128 it passes the switch's route to bare-reader. To the socket "notes" it
 * sends "WHAT TIME", and then what the sweep has taken so far: its time, OpenSM's
 * CPU time, the part of that which ibherald's callbacks took, and OpenSM's datagrams.
 */
#include <opensm/osm_config.h>

#include <opensm/osm_opensm.h>
#include <opensm/osm_version.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/un.h>

#include "plugin/proto/probe.h"

struct bare {
	osm_opensm_t *osm;
	int fd;
	int64_t sweep_started, cpu_before;
	int32_t sent_before;
	bool has_trap; /* in this phase of the sweep */
	int (*begin_routing)(void *context);
	void (*products_report)(void *data, osm_epi_event_id_t id, void *event);
	_Atomic int64_t callbacks_cpu;
};

static struct bare bare;

static void send_to(struct bare *b, const char *name, const void *data, size_t len)
{
	struct sockaddr_un to = { .sun_family = AF_UNIX };

	snprintf(to.sun_path, sizeof(to.sun_path), "%s", name);
	sendto(b->fd, data, len, *name == 'r' ? MSG_DONTWAIT : 0, (struct sockaddr *)&to,
	       sizeof(to));
}

static void note(struct bare *b, const char *what)
{
	long long now = clock_wall(), cpu = clock_read(CLOCK_PROCESS_CPUTIME_ID);
	char line[128];
	int len = snprintf(line, sizeof(line), "%s %lld %lld %lld %lld %d", what, now,
			   now - b->sweep_started, cpu - b->cpu_before, (long long)b->callbacks_cpu,
			   b->osm->stats.qp0_mads_sent - b->sent_before);

	send_to(b, "notes", line, (size_t)len);
}

static void on_trap(struct bare *b, const ib_mad_notice_attr_t *notice)
{
	int number = cl_ntoh16(notice->g_or_v.generic.trap_num);
	osm_port_t *port =
		number == 128 ? osm_get_port_by_lid(&b->osm->subn, notice->issuer_lid) : NULL;

	if (number == 65)
		note(b, "65");
	if (!port)
		return;
	struct probe probe = { .hops = port->p_physp->dr_path.hop_count,
			       .port = port->p_node->node_info.num_ports,
			       .timeout_ms = 1000 };

	memcpy(probe.path, port->p_physp->dr_path.path, sizeof(probe.path));
	send_to(b, "reader", &probe, sizeof(probe));
	/* A dead switch gives dozens, and OpenSM would wait until they had been read. */
	if (!__atomic_exchange_n(&b->has_trap, true, __ATOMIC_RELAXED))
		note(b, "128");
}

static int note_routing(void *context)
{
	note(&bare, "routing");
	return bare.begin_routing(context);
}

/* OpenSM has no event for the start of routing, so its engine's first step is wrapped. */
static void watch_routing(struct bare *b)
{
	struct osm_routing_engine *engine = b->osm->routing_engine_list;

	if (!engine || b->begin_routing)
		return;
	b->begin_routing = engine->build_lid_matrices;
	engine->build_lid_matrices = note_routing;
}

static void timed_report(void *data, osm_epi_event_id_t id, void *event)
{
	int64_t before = clock_read(CLOCK_THREAD_CPUTIME_ID);

	bare.products_report(data, id, event);
	bare.callbacks_cpu += clock_read(CLOCK_THREAD_CPUTIME_ID) - before;
}

/* ibherald, if it is loaded, is the first plugin. */
static void time_product(struct bare *b)
{
	osm_epi_plugin_t *first = (osm_epi_plugin_t *)cl_qlist_head(&b->osm->plugin_list);

	if (first->plugin_data == b || b->products_report || !getenv("TIME_CALLBACKS"))
		return;
	b->products_report = first->impl->report;
	first->impl->report = timed_report;
}

static void report(void *data, osm_epi_event_id_t id, void *event)
{
	struct bare *b = data;

	if (id == OSM_EVENT_ID_TRAP) {
		on_trap(b, event);
	} else if (id == OSM_EVENT_ID_HEAVY_SWEEP_START) {
		time_product(b);
		b->callbacks_cpu = 0;
		b->sweep_started = clock_wall();
		b->cpu_before = clock_read(CLOCK_PROCESS_CPUTIME_ID);
		b->sent_before = b->osm->stats.qp0_mads_sent;
	} else if (id == OSM_EVENT_ID_HEAVY_SWEEP_DONE) {
		b->has_trap = false;
		watch_routing(b);
	} else if (id == OSM_EVENT_ID_SUBNET_UP) {
		note(b, "sweep");
	}
}

static void *create(osm_opensm_t *osm)
{
	bare = (struct bare){ .osm = osm, .fd = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0) };
	return &bare;
}

osm_event_plugin_t osm_event_plugin = { OSM_VERSION, create, NULL, report };
