/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Stands in for an InfiniBand adapter, as Soft-RoCE has no LIDs. A queue pair's
 * "handle" is the LID that it is connected to, and each failure is printed.
 */
#include <endian.h>
#include <errno.h>
#include <infiniband/verbs.h>
#include <stdio.h>
#include <stdlib.h>

#define UNUSED __attribute__((unused))

int ibv_modify_qp(struct ibv_qp *qp, struct ibv_qp_attr *attr, int attr_mask)
{
	if (attr_mask & IBV_QP_AV && attr->ah_attr.port_num != 1)
		return EINVAL;
	if (attr_mask & IBV_QP_AV)
		__atomic_store_n(&qp->handle, attr->ah_attr.dlid, __ATOMIC_SEQ_CST);
	if (attr_mask & IBV_QP_STATE && attr->qp_state == IBV_QPS_ERR)
		printf("{\"type\":\"failed\",\"qp\":%u,\"lid\":%u}\n", qp->qp_num,
		       __atomic_load_n(&qp->handle, __ATOMIC_SEQ_CST));
	return 0;
}

int ibv_destroy_qp(struct ibv_qp *qp)
{
	qp->handle = 0;
	free(qp);
	return 0;
}

int ibv_query_gid(struct ibv_context *context UNUSED, uint8_t port_num UNUSED, int index UNUSED,
		  union ibv_gid *gid)
{
	const char *guid = getenv("OWN_GUID");

	gid->global.interface_id = htobe64(strtoull(guid ? guid : "0", NULL, 16));
	return 0;
}
