/* SPDX-License-Identifier: BSD-2-Clause */
/* The original functions of rdma-core, for the calls that this library intercepts. */
#ifndef IBHERALD_CLIENT_VERBS_RDMA_CORE_H
#define IBHERALD_CLIENT_VERBS_RDMA_CORE_H

#include <rdma/rdma_cma.h>

struct rdma_core {
	__typeof__(ibv_modify_qp) *modify_qp;
	__typeof__(ibv_destroy_qp) *destroy_qp;
	__typeof__(ibv_close_device) *close_device;
	__typeof__(rdma_get_cm_event) *get_cm_event;
	__typeof__(rdma_destroy_id) *destroy_id;
	__typeof__(rdma_migrate_id) *migrate_id;
};

const struct rdma_core *rdma_core(void);

#endif
