/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The benchmark's baseline: an OpenSM plugin that only notes the time. For each
 * trap 128 it passes the switch's route to bare-reader. It sends "65 TIME 0" for
 * each port that is gone, and "sweep END START", to the socket "notes".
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
	int64_t sweep_started;
};

static void send_to(struct bare *b, const char *name, const void *data, size_t len)
{
	struct sockaddr_un to = { .sun_family = AF_UNIX };

	snprintf(to.sun_path, sizeof(to.sun_path), "%s", name);
	sendto(b->fd, data, len, *name == 'r' ? MSG_DONTWAIT : 0, (struct sockaddr *)&to,
	       sizeof(to));
}

static void note(struct bare *b, const char *what, int64_t from)
{
	char line[80];

	send_to(b, "notes", line,
		(size_t)snprintf(line, sizeof(line), "%s %lld %lld", what, (long long)clock_wall(),
				 (long long)from));
}

static void on_trap(struct bare *b, const ib_mad_notice_attr_t *notice)
{
	int number = cl_ntoh16(notice->g_or_v.generic.trap_num);
	osm_port_t *port =
		number == 128 ? osm_get_port_by_lid(&b->osm->subn, notice->issuer_lid) : NULL;

	if (number == 65)
		note(b, "65", 0);
	if (!port)
		return;
	struct probe probe = { .hops = port->p_physp->dr_path.hop_count,
			       .port = port->p_node->node_info.num_ports,
			       .timeout_ms = 1000 };

	memcpy(probe.path, port->p_physp->dr_path.path, sizeof(probe.path));
	send_to(b, "reader", &probe, sizeof(probe));
}

static void report(void *data, osm_epi_event_id_t id, void *event)
{
	struct bare *b = data;

	if (id == OSM_EVENT_ID_TRAP)
		on_trap(b, event);
	else if (id == OSM_EVENT_ID_HEAVY_SWEEP_START)
		b->sweep_started = clock_wall();
	else if (id == OSM_EVENT_ID_SUBNET_UP)
		note(b, "sweep", b->sweep_started);
}

static void *create(osm_opensm_t *osm)
{
	static struct bare b;

	b = (struct bare){ osm, socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0), 0 };
	return &b;
}

osm_event_plugin_t osm_event_plugin = { OSM_VERSION, create, NULL, report };
