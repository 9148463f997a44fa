/* SPDX-License-Identifier: BSD-2-Clause */
#include "plugin/prober/local_ports.h"

#include <endian.h>
#include <string.h>

#include "common/util/text.h"

#define DEVICES_MAX 256
/* A bit of PortInfo's CapabilityMask. */
#define IS_SM_DISABLED (1U << 10)

static void add_port(struct local_ports *ports, const char *name, int num, const umad_port_t *port)
{
	struct local_port *added = &ports->all[ports->count++];

	*added = (struct local_port){
		.num = num,
		.guid = be64toh(port->port_guid),
		.state = port->state,
		.is_ethernet = !strcmp(port->link_layer, "Ethernet"),
		.manages_subnet = !(be32toh(port->capmask) & IS_SM_DISABLED),
	};
	text_copy(added->name, sizeof(added->name), name);
}

void local_ports_list(struct local_ports *ports)
{
	char names[DEVICES_MAX][UMAD_CA_NAME_LEN];
	int count = umad_init() < 0 ? 0 : umad_get_cas_names(names, DEVICES_MAX);
	umad_ca_t ca;

	ports->count = 0;
	for (int i = 0; i < count; i++) {
		if (umad_get_ca(names[i], &ca) < 0)
			continue;
		for (int num = 0; num <= ca.numports && num < UMAD_CA_MAX_PORTS; num++) {
			if (ca.ports[num] && ports->count < LOCAL_PORTS_MAX)
				add_port(ports, names[i], num, ca.ports[num]);
		}
		umad_release_ca(&ca);
	}
}

const struct local_port *local_ports_find(const struct local_ports *ports, uint64_t guid,
					  bool for_management)
{
	const struct local_port *first = NULL;

	for (const struct local_port *p = ports->all; p < ports->all + ports->count; p++) {
		if (p->guid == guid && p->manages_subnet == for_management)
			return p;
		if (p->guid == guid && !first)
			first = p;
	}
	return first;
}

const struct local_port *local_ports_best(const struct local_ports *ports)
{
	const struct local_port *best = NULL;
	unsigned int best_state = 0;

	for (const struct local_port *p = ports->all; p < ports->all + ports->count; p++) {
		/* Of two devices, it is the other that shows whether the port is Active. */
		unsigned int state = local_ports_find(ports, p->guid, false)->state;

		if (!p->is_ethernet && p->manages_subnet && state > best_state) {
			best = p;
			best_state = state;
		}
	}
	return best;
}
