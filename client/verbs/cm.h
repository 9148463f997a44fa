/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Many rdma_cm programs take a flushed completion for their own shutdown, and
 * wait for RDMA_CM_EVENT_DISCONNECTED. This gives them one.
 */
#ifndef IBHERALD_CLIENT_VERBS_CM_H
#define IBHERALD_CLIENT_VERBS_CM_H

#include <infiniband/verbs.h>

/* Notes that @qp has been failed. It calls nothing of librdmacm's. */
void cm_mark_failed(const struct ibv_qp *qp);
void cm_announce_failed(void);

#endif
