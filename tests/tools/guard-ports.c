/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Preloaded into a program on the simulator, this gives the fabric what ibsim
 * lacks. Each port ignores a datagram without its own M_Key, which is its GUID
 * times 3, and notes that in the file "refusals". Each adapter's port has one
 * virtual function, whose GUID is its own with the top byte set.
 */
#include <dlfcn.h>
#include <errno.h>
#include <infiniband/mad.h>
#include <infiniband/umad.h>
#include <stdio.h>
#include <string.h>

#define ROUTES_MAX 4096

struct route {
	uint8_t path[64];
	uint64_t guid;
};

/* Where a route leads is learnt from the replies, also from those that are then kept back. */
static uint64_t guid_at_end(uint8_t *mad)
{
	static struct route routes[ROUTES_MAX];
	static size_t count;
	struct route route = { 0 };
	size_t i = 0;

	memcpy(route.path, mad + 128, mad_get_field(mad, 0, IB_DRSMP_HOPCNT_F) + 1);
	while (i < count && memcmp(routes[i].path, route.path, sizeof(route.path)) != 0)
		i++;
	if (i == count && count < ROUTES_MAX - 1)
		routes[count++] = route;
	if (mad_get_field(mad, 0, IB_MAD_ATTRID_F) == IB_ATTR_NODE_INFO)
		routes[i].guid = mad_get_field64(mad, IB_SMP_DATA_OFFS, IB_NODE_PORT_GUID_F);
	return routes[i].guid;
}

static void refuse(struct ib_user_mad *packet)
{
	FILE *log = fopen("refusals", "ae");

	packet->status = ETIMEDOUT;
	if (log) {
		fputc('\n', log);
		fclose(log);
	}
}

int umad_recv(int fd, void *packet, int *len, int timeout)
{
	int (*receive)(int, void *, int *, int) = dlsym(RTLD_NEXT, "umad_recv");
	int agent = receive(fd, packet, len, timeout);
	uint8_t *mad = umad_get_mad(packet);

	if (agent < 0 || umad_status(packet) ||
	    mad_get_field(mad, 0, IB_MAD_MGMTCLASS_F) != IB_SMI_DIRECT_CLASS)
		return agent;
	uint64_t guid = guid_at_end(mad);

	if (guid && mad_get_field64(mad, 0, IB_MAD_MKEY_F) != guid * 3)
		refuse(packet);
	else if (mad_get_field(mad, 0, IB_MAD_ATTRID_F) == IB_ATTR_GUID_INFO &&
		 !mad_get_field(mad, 0, IB_MAD_ATTRMOD_F))
		mad_set_field64(mad, IB_SMP_DATA_OFFS + 8, IB_GUID_GUID0_F,
				guid | UINT64_C(0xff) << 56);
	return agent;
}
