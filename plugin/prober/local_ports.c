/* SPDX-License-Identifier: BSD-2-Clause */
#include "plugin/prober/local_ports.h"

#include <dirent.h>
#include <endian.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>

#include "common/util/text.h"

#define DEVICES_MAX 256
/* A bit of PortInfo's CapabilityMask. */
#define IS_SM_DISABLED (1U << 10)

static bool is_virtual_function(const char *name)
{
	char path[PATH_MAX];

	snprintf(path, sizeof(path), "/sys/class/infiniband/%.*s/device/physfn", UMAD_CA_NAME_LEN,
		 name);
	DIR *physical_function = opendir(path);

	if (physical_function)
		closedir(physical_function);
	return physical_function != NULL;
}

static void add_port(struct local_ports *ports, const char *name, int num, const umad_port_t *port)
{
	struct local_port *added = &ports->all[ports->count++];

	*added = (struct local_port){
		.num = num,
		.guid = be64toh(port->port_guid),
		.state = port->state,
		.is_ethernet = !strcmp(port->link_layer, "Ethernet"),
		.is_virtual = is_virtual_function(name),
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
	const struct local_port *best = NULL;

	for (const struct local_port *p = ports->all; p < ports->all + ports->count; p++) {
		if (p->guid != guid)
			continue;
		int is_fitter = best ? (p->manages_subnet == for_management) -
						(best->manages_subnet == for_management) :
				       1;

		if (is_fitter > 0 || (!is_fitter && p->state > best->state))
			best = p;
	}
	return best;
}

const struct local_port *local_ports_best(const struct local_ports *ports)
{
	const struct local_port *best = NULL;
	unsigned int best_worth = 0;

	for (const struct local_port *p = ports->all; p < ports->all + ports->count; p++) {
		/* If the port has two devices, the one that does not manage shows if it is Active.
		 */
		unsigned int state = local_ports_find(ports, p->guid, false)->state;
		/* A virtual function is taken only for want of any other, so that it can be
		 * explained. */
		unsigned int worth = p->is_virtual ? 1 : 1 + state;

		if (!p->is_ethernet && (p->manages_subnet || p->is_virtual) && worth > best_worth) {
			best = p;
			best_worth = worth;
		}
	}
	return best ? local_ports_find(ports, best->guid, true) : NULL;
}
