/* SPDX-License-Identifier: BSD-2-Clause */
/* Sends traps that ibsim cannot make: send-traps SM_LID NUMBER HEX_DETAILS COUNT */
#include <infiniband/mad.h>
#include <infiniband/umad.h>
#include <stdlib.h>
#include <string.h>

#include "common/util/text.h"
#include "plugin/prober/device.h"

#define DETAILS_OFFSET (IB_SMP_DATA_OFFS + 10)
/* The simulator stalls when about 168 datagrams wait for one program. */
#define BURST 32

static bool wait_for_opensm(int fd, int agent, struct packet packet)
{
	int len = MAD_LEN;

	mad_set_field(umad_get_mad(&packet), 0, IB_MAD_METHOD_F, IB_MAD_METHOD_GET);
	mad_set_field(umad_get_mad(&packet), 0, IB_MAD_ATTRID_F, IB_ATTR_SMINFO);
	return !umad_send(fd, agent, &packet, MAD_LEN, 10000, 0) &&
	       umad_recv(fd, &packet, &len, 10000) >= 0;
}

int main(int argc, char **argv)
{
	struct packet packet = { 0 };
	umad_port_t self;

	if (argc != 5 || umad_init() < 0 || umad_get_port(NULL, 0, &self) < 0)
		return 2;
	int fd = umad_open_port(NULL, 0), agent = umad_register(fd, IB_SMI_CLASS, 1, 0, NULL);
	uint8_t *mad = umad_get_mad(&packet), *notice = mad + IB_SMP_DATA_OFFS;

	mad_set_field(mad, 0, IB_MAD_BASEVER_F, 1);
	mad_set_field(mad, 0, IB_MAD_CLASSVER_F, 1);
	mad_set_field(mad, 0, IB_MAD_MGMTCLASS_F, IB_SMI_CLASS);
	mad_set_field(mad, 0, IB_MAD_METHOD_F, IB_MAD_METHOD_TRAP);
	mad_set_field(mad, 0, IB_MAD_ATTRID_F, NOTICE);
	mad_set_field(notice, 0, IB_NOTICE_IS_GENERIC_F, 1);
	mad_set_field(notice, 0, IB_NOTICE_TYPE_F, 2);
	mad_set_field(notice, 0, IB_NOTICE_PRODUCER_F, 1);
	mad_set_field(notice, 0, IB_NOTICE_TRAP_NUMBER_F, strtoul(argv[2], NULL, 10));
	mad_set_field(notice, 0, IB_NOTICE_ISSUER_LID_F, self.base_lid);
	for (size_t i = 0; i < strlen(argv[3]) / 2; i++) {
		char digits[3];

		text_copy(digits, sizeof(digits), argv[3] + 2 * i);
		mad[DETAILS_OFFSET + i] = (uint8_t)strtoul(digits, NULL, 16);
	}
	umad_set_addr(&packet, (int)strtol(argv[1], NULL, 10), 0, 0, 0);
	for (uint32_t n = 0, count = strtoul(argv[4], NULL, 10); n < count; n++) {
		/* OpenSM drops traps that are alike, so the last bytes differ. */
		memcpy(mad + DETAILS_OFFSET + 52, &n, 2);
		if (umad_send(fd, agent, &packet, MAD_LEN, 0, 0) < 0)
			return 1;
		if ((n % BURST == 0 || n + 1 == count) && !wait_for_opensm(fd, agent, packet))
			return 1;
	}
	return 0;
}
