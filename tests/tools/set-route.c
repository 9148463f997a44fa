/* SPDX-License-Identifier: BSD-2-Clause */
/* Changes one entry of a forwarding table behind the SM's back: set-route DIRECTED-ROUTE LID PORT
 */
#include <infiniband/mad.h>
#include <stdlib.h>

#define LIDS_PER_BLOCK 64

int main(int argc, char **argv)
{
	int classes[] = { IB_SMI_CLASS, IB_SMI_DIRECT_CLASS };
	struct ibmad_port *own = argc == 4 ? mad_rpc_open_port(NULL, 0, classes, 2) : NULL;
	uint8_t block[IB_SMP_DATA_SIZE] = { 0 };
	ib_portid_t sw = { 0 };

	if (!own || str2drpath(&sw.drpath, argv[1], 0, 0) < 0)
		return 2;
	unsigned int lid = strtoul(argv[2], NULL, 10);

	if (!smp_query_via(block, &sw, IB_ATTR_LINEARFORWTBL, lid / LIDS_PER_BLOCK, 0, own))
		return 1;
	block[lid % LIDS_PER_BLOCK] = (uint8_t)strtoul(argv[3], NULL, 10);
	return !smp_set_via(block, &sw, IB_ATTR_LINEARFORWTBL, lid / LIDS_PER_BLOCK, 0, own);
}
