/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The verbs by which a queue pair gains or loses a destination. Posting and
 * polling go from the program straight to its provider.
 */
#include <arpa/inet.h>
#include <endian.h>
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>

#include "client/verbs/queue_pairs.h"
#include "client/verbs/rdma_core.h"
#include "client/verbs/watcher.h"

static bool is_connected_type(const struct ibv_qp *qp)
{
	return qp->qp_type == IBV_QPT_RC || qp->qp_type == IBV_QPT_UC ||
	       qp->qp_type == IBV_QPT_XRC_SEND || qp->qp_type == IBV_QPT_XRC_RECV;
}

/* A LID is unique only within a subnet, so the local port's GUID is added to name the subnet. */
static void name_destination(char name[PEER_NAME_LEN], struct ibv_context *context,
			     const struct ibv_ah_attr *path)
{
	char text[INET6_ADDRSTRLEN];
	union ibv_gid own;

	if (path->is_global)
		snprintf(name, PEER_NAME_LEN, "gid:%s",
			 inet_ntop(AF_INET6, path->grh.dgid.raw, text, sizeof(text)));
	else if (ibv_query_gid(context, path->port_num, 0, &own) == 0)
		snprintf(name, PEER_NAME_LEN, "lid:%u@0x%016" PRIx64, path->dlid,
			 be64toh(own.global.interface_id));
	else
		snprintf(name, PEER_NAME_LEN, "lid:%u", path->dlid);
}

static void change_route(struct route *route, struct ibv_context *context,
			 const struct ibv_qp_attr *attr, int mask)
{
	if (mask & IBV_QP_AV) {
		name_destination(route->peer, context, &attr->ah_attr);
		route->connected_at = clock_mono();
		route->peer_was_up = false;
	}
	if (mask & IBV_QP_TIMEOUT) {
		route->has_timeout = true;
		route->timeout = attr->timeout;
	}
	if (mask & IBV_QP_RETRY_CNT)
		route->retry_count = attr->retry_cnt;
}

static void track(struct ibv_qp *qp, const struct route *route)
{
	int error = errno;

	if (*route->peer && pairs_add(qp, route))
		watcher_notify();
	errno = error;
}

static bool ends_connection(const struct ibv_qp_attr *attr, int mask)
{
	return mask & IBV_QP_STATE &&
	       (attr->qp_state == IBV_QPS_RESET || attr->qp_state == IBV_QPS_ERR);
}

/*
 * A queue pair is not tracked while it is changed, so that a failure of its old peer cannot fail
 * its next connection. A queue pair that is given an alternate path stays untracked, as the adapter
 * may carry on over that path.
 */
int ibv_modify_qp(struct ibv_qp *qp, struct ibv_qp_attr *attr, int attr_mask)
{
	bool is_left_alone = ends_connection(attr, attr_mask) || attr_mask & IBV_QP_ALT_PATH;
	bool changes_route = attr_mask & (IBV_QP_AV | IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT);

	if (!is_connected_type(qp) || !(is_left_alone || changes_route))
		return rdma_core()->modify_qp(qp, attr, attr_mask);
	struct route route = pairs_remove(qp);
	int rc = rdma_core()->modify_qp(qp, attr, attr_mask);

	if (rc == 0 && is_left_alone)
		return 0;
	if (rc == 0)
		change_route(&route, qp->context, attr, attr_mask);
	track(qp, &route);
	return rc;
}

int ibv_destroy_qp(struct ibv_qp *qp)
{
	struct route route = pairs_remove(qp);
	int rc = rdma_core()->destroy_qp(qp);

	if (rc)
		track(qp, &route);
	return rc;
}

int ibv_close_device(struct ibv_context *context)
{
	pairs_remove_all_of(context);
	return rdma_core()->close_device(context);
}
