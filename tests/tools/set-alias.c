/* SPDX-License-Identifier: BSD-2-Clause */
/* Asks the SM for a virtual function's GUID, as a host's driver does: set-alias GUID */
#include <infiniband/mad.h>
#include <infiniband/umad.h>
#include <stdlib.h>

#include "plugin/prober/device.h"
#include "plugin/prober/subscription.h"

/* The record's LID, its block, and the second GUID of that. */
#define COMPONENTS 0x23

int main(int argc, char **argv)
{
	struct packet packet = { 0 };
	int len = MAD_LEN;
	umad_port_t self;

	if (argc != 2 || umad_init() < 0 || umad_get_port(NULL, 0, &self) < 0)
		return 2;
	int fd = umad_open_port(NULL, 0);
	int agent = umad_register(fd, IB_SA_CLASS, SA_CLASS_VERSION, 0, NULL);
	uint8_t *mad = umad_get_mad(&packet), *record = mad + IB_SA_DATA_OFFS;

	mad_set_field(mad, 0, IB_MAD_BASEVER_F, 1);
	mad_set_field(mad, 0, IB_MAD_CLASSVER_F, SA_CLASS_VERSION);
	mad_set_field(mad, 0, IB_MAD_MGMTCLASS_F, IB_SA_CLASS);
	mad_set_field(mad, 0, IB_MAD_METHOD_F, IB_MAD_METHOD_SET);
	mad_set_field(mad, 0, IB_MAD_ATTRID_F, IB_SA_ATTR_GUIDINFORECORD);
	mad_set_field64(mad, 0, IB_SA_COMPMASK_F, COMPONENTS);
	record[0] = (uint8_t)(self.base_lid >> 8);
	record[1] = (uint8_t)self.base_lid;
	mad_set_field64(record, 16, IB_GUID_GUID0_F, strtoull(argv[1], NULL, 16));
	umad_set_addr(&packet, (int)self.sm_lid, 1, 0, (int)IB_DEFAULT_QP1_QKEY);
	if (umad_send(fd, agent, &packet, MAD_LEN, 10000, 0) < 0 ||
	    umad_recv(fd, &packet, &len, 10000) < 0)
		return 1;
	return mad_get_field(mad, 0, IB_MAD_STATUS_F) != 0;
}
