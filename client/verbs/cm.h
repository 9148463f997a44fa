/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Many rdma_cm programs take a flushed completion for part of a normal shutdown, and then wait for
 * RDMA_CM_EVENT_DISCONNECTED. This part gives them that event for each queue pair that we fail.
 */
#ifndef IBHERALD_CLIENT_VERBS_CM_H
#define IBHERALD_CLIENT_VERBS_CM_H

#include <infiniband/verbs.h>

/*
 * Notes that @qp was moved to the error state. It makes no call to librdmacm, so the caller may
 * hold its own locks. cm_announce_failed() then sends the events, and does call librdmacm.
 */
void cm_mark_failed(const struct ibv_qp *qp);
void cm_announce_failed(void);

#endif
