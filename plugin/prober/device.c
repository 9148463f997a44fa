/* SPDX-License-Identifier: BSD-2-Clause */
#include <endian.h>
#include <errno.h>
#include <infiniband/mad.h>
#include <poll.h>
#include <string.h>

#include "plugin/prober/device.h"
#include "plugin/prober/physical.h"

int device_find_pkey(const struct device *d)
{
	umad_port_t port;
	int index = -1;

	if (umad_get_port(d->general.name, d->general.num, &port) < 0)
		return 0;
	for (unsigned int i = 0; i < port.pkeys_size; i++) {
		bool has_full = index >= 0 && port.pkeys[index] & PKEY_FULL;

		if (!has_full && (port.pkeys[i] & ~PKEY_FULL) == DEFAULT_PKEY)
			index = (int)i;
	}
	umad_release_port(&port);
	return MAX(index, 0);
}

int device_open(struct device *d, uint64_t guid)
{
	uint8_t oui[3] = { HOST_OUI >> 16, HOST_OUI >> 8 & 0xff, HOST_OUI & 0xff };

	static struct local_ports ports;

	local_ports_list(&ports);
	const struct local_port *management = local_ports_find(&ports, guid, true);
	const struct local_port *general = local_ports_find(&ports, guid, false);

	if (!management) {
		errno = ENODEV;
		return -1;
	}
	d->management = *management;
	d->general = *general;
	d->has_planes = false;
	for (const struct local_port *p = ports.all; p < ports.all + ports.count; p++)
		d->has_planes |= p->guid == guid && p != management &&
				 p->manages_subnet == management->manages_subnet;
	d->management_fd = d->general_fd = umad_open_port(management->name, management->num);
	if (d->management_fd >= 0 && general != management)
		d->general_fd = umad_open_port(general->name, general->num);
	if (d->general_fd < 0) {
		errno = -d->general_fd;
		return -1;
	}
	/* Without a method mask these get replies only, never OpenSM's requests. */
	d->link_agent = umad_register(d->management_fd, IB_SMI_DIRECT_CLASS, 1, 0, NULL);
	d->host_agent = umad_register_oui(d->general_fd, HOST_CLASS, 0, oui, NULL);
	d->counter_agent = umad_register(d->general_fd, IB_PERFORMANCE_CLASS, 1, 0, NULL);
	d->sa_agent = umad_register(d->general_fd, IB_SA_CLASS, SA_CLASS_VERSION, 0, NULL);
	d->register_agent = umad_register(d->general_fd, REGISTER_CLASS, 1, 0, NULL);
	d->notice_agent = -1;
	d->pkey_index = device_find_pkey(d);
	return 0;
}

bool device_has_better_plane(const struct device *d)
{
	static struct local_ports ports;
	umad_port_t own;

	if (!d->has_planes || umad_get_port(d->management.name, d->management.num, &own) < 0)
		return false;
	unsigned int state = own.state;

	umad_release_port(&own);
	if (state == PORT_ACTIVE)
		return false;
	local_ports_list(&ports);
	const struct local_port *best = local_ports_find(&ports, d->management.guid, true);

	return best && best->state == PORT_ACTIVE && best->num != d->management.num;
}

void device_prepare(const struct device *d, const struct probe *probe, struct packet *packet)
{
	memset(packet, 0, sizeof(*packet));
	datagram_build(umad_get_mad(packet), probe);
	if (probe_is_directed(probe->kind)) {
		umad_set_addr(packet, PERMISSIVE_LID, 0, 0, 0);
	} else {
		umad_set_addr(packet, probe->lid, 1, probe->sl, (int)IB_DEFAULT_QP1_QKEY);
		umad_set_pkey(packet, d->pkey_index);
	}
}

int device_send(const struct device *d, const struct probe *probe, struct packet *packet)
{
	int fd = probe_is_directed(probe->kind) ? d->management_fd : d->general_fd;
	int agent = probe_is_directed(probe->kind) ? d->link_agent : d->host_agent;

	if (probe->kind == PROBE_SUBSCRIBE)
		agent = d->notice_agent;
	if (probe_is_for_counters(probe->kind))
		agent = d->counter_agent;
	if (probe_is_for_register(probe->kind))
		agent = d->register_agent;
	if (probe_is_for_sa(probe->kind))
		agent = d->sa_agent;
	if (agent < 0)
		return ENODEV;
	errno = 0;
	if (!umad_send(fd, agent, packet, MAD_LEN, probe->timeout_ms, 0))
		return 0;
	return errno ? errno : EIO;
}

bool device_take_notices(struct device *d)
{
	long methods[16 / sizeof(long)] = { 1 << IB_MAD_METHOD_REPORT };

	if (d->notice_agent < 0)
		d->notice_agent =
			umad_register(d->general_fd, IB_SA_CLASS, SA_CLASS_VERSION, 0, methods);
	return d->notice_agent >= 0;
}

/* Returns a descriptor that has a datagram, or -1. */
static int wait_for_datagram(const struct device *d, int timeout_ms)
{
	struct pollfd fds[] = { { .fd = d->management_fd, .events = POLLIN },
				{ .fd = d->general_fd, .events = POLLIN } };

	if (d->general_fd == d->management_fd)
		return umad_poll(d->general_fd, timeout_ms) < 0 ? -1 : d->general_fd;
	if (poll(fds, ARRAY_LEN(fds), timeout_ms) <= 0)
		return -1;
	return fds[0].revents ? d->management_fd : d->general_fd;
}

enum arrival device_receive(const struct device *d, int timeout_ms, struct probe_reply *reply,
			    struct notice *notice)
{
	struct packet packet = { 0 };
	uint8_t *mad = umad_get_mad(&packet);
	int len = MAD_LEN, fd = wait_for_datagram(d, timeout_ms);

	if (fd < 0)
		return NOTHING_CAME;
	errno = 0;
	int agent = umad_recv(fd, &packet, &len, 0);

	if (agent < 0)
		return errno == EAGAIN || errno == EINTR ? NOTHING_CAME : DEVICE_FAILED;
	if (notice && !umad_status(&packet) && subscription_take_report(mad, notice)) {
		/* The packet still has the sender's address, but not its Q_Key. */
		umad_get_mad_addr(&packet)->qkey = htobe32(IB_DEFAULT_QP1_QKEY);
		umad_send(fd, agent, &packet, MAD_LEN, 0, 0);
		return NOTICE_CAME;
	}
	return datagram_parse(mad, (size_t)len, umad_status(&packet), reply) ? REPLY_CAME :
									       NOTHING_CAME;
}
