/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Sends the prober's own host probe from a Soft-RoCE guest: host-probe OWN_GID
 * PEER_GID COUNT. Only the address differs, as RoCE has no LIDs.
 */
#include <endian.h>
#include <err.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "common/model/address/address.h"
#include "plugin/prober/device.h"

int main(int argc, char **argv)
{
	struct probe probe = { .kind = PROBE_HOST, .timeout_ms = 1000 };
	unsigned int answered = 0, silent = 0, status = 0;
	uint64_t prefix, own, peer;
	struct device device = { 0 };
	struct probe_reply reply;
	struct packet packet;

	if (argc != 4 || !gid_parse(argv[1], &prefix, &own) ||
	    !gid_parse(argv[2], &prefix, &peer) || device_open(&device, own) < 0)
		err(2, "usage: host-probe OWN_GID PEER_GID COUNT");
	for (probe.token = 1; probe.token <= strtoul(argv[3], NULL, 10); probe.token++) {
		device_prepare(&device, &probe, &packet);
		ib_mad_addr_t *address = umad_get_mad_addr(&packet);

		address->grh_present = 1;
		address->hop_limit = 64;
		memcpy(address->gid, (uint64_t[]){ htobe64(prefix), htobe64(peer) },
		       sizeof(address->gid));
		if (device_send(&device, &probe, &packet) ||
		    device_receive(&device, 30000, &reply, NULL) < 1 || reply.token != probe.token)
			err(1, "probe %u", probe.token);
		answered += reply.result == PROBE_ANSWERED;
		silent += reply.result == PROBE_TIMED_OUT;
		status |= reply.mad_status;
	}
	printf("%u answered with status 0x%04x, %u timed out\n", answered, status, silent);
	return 0;
}
